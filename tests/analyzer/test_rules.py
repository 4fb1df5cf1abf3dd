"""Each rule, on a simulated workload with that bottleneck and on a balanced one."""

import re
import shlex
from xml.etree import ElementTree

import pytest
from analyzer_support import SCENE, invent, make_page, page_data, rows, simulated
from support.harness import CLI, ROOT, cli, program, run

# Events for each cycle, of the raw counters that the sets' equations read. Skylake GT2 has 24 EUs.
QUIET = "; ".join(f"rate {bank}{n} 0.02" for bank in "BC" for n in range(8))
BALANCED = f"draw-time 20ms; eu-active 0.6; {QUIET}; rate PERFCNT0 0.02"
STALLED = "eu-active 0.3"
BOTTLENECKS = [
    ("geometry", "sklgt2", "RenderPipeProfile", "rate C0 0.4"),
    ("geometry", "sklgt2", "RenderBasic", "rate A1 0.1; rate A6 0.01"),
    ("alu", "sklgt2", "RenderBasic", "eu-active 0.95"),
    ("alu", "hsw", "RenderBasic", "eu-active 0.95"),
    ("alu", "acmgt3", "RenderBasic", "eu-active 0.95"),
    ("occupancy", "sklgt2", "RenderBasic", "rate A7 2; rate A8 2"),
    ("occupancy", "sklgt2", "ComputeBasic", "eu-active 0.3; rate A13 3"),
    ("sampler", "sklgt2", "RenderBasic", "rate B2 0.5"),
    ("l3", "sklgt2", "L3_1", "rate B0 0.5"),
    ("l3", "sklgt2", "RenderBasic", f"{STALLED}; rate A32 2.5"),
    ("memory", "sklgt2", "RenderBasic", f"{STALLED}; rate C6 0.6"),
    ("memory", "sklgt2", "HDCAndSF", "rate PERFCNT0 0.6"),
    ("backend", "sklgt2", "RasterizerAndPixelBackend", "rate C7 0.6"),
]
WORK_RULES = {case[0] for case in BOTTLENECKS}


def record(path, platform, set_name, script):
    run(*simulated(platform, "--driver", "crocus" if platform == "hsw" else "iris", "--script",
                   script),
        CLI, "record", "--calls", "-s", set_name, "-o", path, "--", SCENE, 2, 0)
    return path


def findings(recording, *options, status="found"):
    return {row["finding"]: row for row in rows(recording, "finding", *options)
            if row["status"] == status}


@pytest.mark.parametrize("rule, platform, set_name, script", BOTTLENECKS)
def test_a_bottleneck_triggers_its_rule_and_no_other(rule, platform, set_name, script, tmp_path):
    found = findings(record(tmp_path / "r", platform, set_name, f"{BALANCED}; {script}"))
    assert set(found) & WORK_RULES == {rule}
    assert 0 < found[rule]["share"] <= 100
    assert found[rule]["advice"] and found[rule]["call"] > 0


@pytest.mark.parametrize("platform, set_name", sorted({case[1:3] for case in BOTTLENECKS}))
def test_a_balanced_workload_triggers_none(platform, set_name, tmp_path):
    recording = record(tmp_path / "r", platform, set_name, f"{BALANCED}; rate A13 15")
    assert not set(findings(recording)) & WORK_RULES
    assert "alu" not in findings(recording, status="not checked")


def test_an_impossible_percentage_is_no_finding(tmp_path):
    recording = record(tmp_path / "r", "sklgt2", "HDCAndSF", f"{BALANCED}; rate PERFCNT0 1.25")
    assert "memory" not in findings(recording)


def test_short_draws_are_not_taken_for_an_empty_gpu(tmp_path):
    recording = record(tmp_path / "r", "sklgt2", "RenderBasic", f"{BALANCED}; draw-time 2us")
    frame = rows(recording, "frame", "--frames", 1)[0]["counters"]
    assert frame["GpuCoreClocks"] > 20000 and frame["EuActive"] + frame["EuStall"] < 40
    data = page_data(make_page(recording))
    at = data["frames"]["fields"].split().index("rules")
    found = {data["rules"][rule]["name"] for row in data["frames"]["rows"] for rule in row[at]}
    assert "occupancy" not in found


def test_every_built_in_rule_has_a_test_and_a_source():
    rules = ElementTree.parse(ROOT / "xml/rules.xml").findall("rule")
    assert {rule.get("name") for rule in rules} == WORK_RULES | {"idle"}
    assert all(rule.get("source") and rule.get("advice") for rule in rules)


def test_the_evidence_is_the_scripted_value(tmp_path):
    row = findings(record(tmp_path / "r", "sklgt2", "RenderBasic",
                          f"{BALANCED}; eu-active 0.9"))["alu"]
    assert (row["value"], row["limit"], row["threshold"]) == (pytest.approx(90, abs=1), "above", 80)
    assert "$EuActive" in row["equation"]


def test_the_unit_stands_beneath_its_shader_with_the_numbers_of_its_table(tmp_path):
    run(*simulated("sklgt2", "--script", f"{BALANCED}; eu-active 0.95"), CLI,
        "record", "--calls", "-s", "RenderBasic", "-o", tmp_path / "r", "--",
        program("findings/planted"), "pass", 12)
    found = [row for row in rows(tmp_path / "r", "finding") if row["status"] == "found"]
    at = [(row["finding"], row.get("label")) for row in found].index(("gpu", "water"))
    assert [found[at + 1][key] for key in ("finding", "pass", "label")] == [
        "alu", found[at]["pass"], "water"]
    page = page_data(make_page(tmp_path / "r"))
    calls = [dict(zip(page["calls"]["fields"].split(), row)) for row in page["calls"]["rows"]]
    assert {page["strings"][call["function"]] for call in calls
            if call.get("measure", {}).get("evidence")} == {"glDrawArrays"}


def test_the_evidence_gives_the_counters_as_tables_do(tmp_path):
    recording = record(tmp_path / "r", "sklgt2", "RenderBasic",
                       f"{BALANCED}; draw-time 1ms; eu-active 0.95")
    row = findings(recording)["alu"]
    tables = [one["counters"] for by in ("call", "shader") for one in rows(recording, by)
              if "counters" in one]
    assert row["evidence"] in {
        f"{row['value']:.1f} % of the busy time, above 80 (EuActive {one['EuActive']:.2f} %, "
        f"GpuBusy {one['GpuBusy']:.2f} %)" for one in tables if one.get("EuActive")}


def test_the_command_for_a_missing_counter_records_it(tmp_path):
    script = f"{BALANCED}; rate C7 0.6"
    gaps = findings(record(tmp_path / "r", "sklgt2", "RenderBasic", script), status="not checked")
    words = shlex.split(gaps["backend"]["command"])
    assert words[:2] == ["perfquery-cli", "record"]
    run(*simulated("sklgt2", "--script", script), CLI, "record", "-o", "again", *words[2:],
        cwd=tmp_path)
    assert "backend" in findings(tmp_path / "again")


def test_the_tables_of_stat_and_report_end_with_findings(tmp_path):
    on_gpu = simulated("sklgt2", "--script", f"{BALANCED}; eu-active 0.95")
    stat = run(*on_gpu, CLI, "stat", "-a", "--", SCENE, 2, 200)
    run(*on_gpu, CLI, "record", "-a", "-o", tmp_path / "r", "--", SCENE, 2, 200)
    for text in (stat.stdout + stat.stderr, cli("report", tmp_path / "r", "--by", "total").stdout):
        assert "Findings (from simulated values)" in text
        assert re.search(r"Limited by shader arithmetic: \d+ % of the time\n.*above 80 \(EuActive",
                         text)
        assert "The GPU is mostly idle" in text
        assert re.search(r"Not checked: backend; run: .* -s RasterizerAndPixelBackend", text)


def test_users_add_replace_and_turn_off_rules(tmp_path):
    recording = invent(tmp_path / "r", frame_us=20000, gpu_us=3000)
    mine = tmp_path / "mine.xml"
    mine.write_text("""<rules><rule name="cpu" title="off"/>
        <rule name="budget" title="Over budget" level="frame">
          <when><test title="Frame" unit="ns" above="33e6" equation="$FrameTime"/></when>
        </rule></rules>""")
    run("xmllint", "--noout", "--schema", ROOT / "xml/rules.xsd", mine)
    found = findings(recording, "--rules", mine)
    assert list(found) == ["budget"]
    assert (found["budget"]["frame"], found["budget"]["count"], found["budget"]["value"]) == (70, 1,
                                                                                              70e6)
    assert found["budget"]["share"] == pytest.approx(100 * 70 / 2050)
    table = cli("report", recording, "--by", "frame", env={"PERFQUERY_RULES": mine}).stdout
    assert "Over budget" in table and "Frame: 70.00 ms, above 33.00 ms" in table


def test_rules_that_cannot_be_read_fail_the_report_but_leave_its_table(tmp_path):
    (tmp_path / "empty.xml").touch()
    done = cli("report", invent(tmp_path / "r", frames=1), "--by", "frame", "--rules",
               tmp_path / "empty.xml", status=1)
    assert "empty.xml: the file is empty" in done.stderr and done.stdout


def in_rule(test):
    return f'<rules><rule name="a" title="b"><when>{test}</when></rule></rules>'


def test_blanks_around_values_and_the_case_of_attributes_change_nothing(tmp_path):
    text = """<rules><source name="s" title="t" url="u"/><rule name="cpu" title="off"/>
        <rule name="long" title="Long" level="frame" source="s" min_clocks="1" fallback="false">
          <when><test title="Frame" unit="ns" above="33e6" equation="$FrameTime"/></when>
        </rule></rules>"""
    recording = invent(tmp_path / "r", frame_us=20000, gpu_us=3000)
    found = []
    for form in (text, re.sub('="(.*?)"', '=" \\1\n"', text), text.replace("unit=", "Unit=")):
        (tmp_path / "mine.xml").write_text(form)
        found.append(findings(recording, "--rules", tmp_path / "mine.xml"))
    assert list(found[0]) == ["long"] and found == [found[0]] * 3


@pytest.mark.parametrize("name, nearest", [
    ("EuActiv", "EuActive"), ("FrameTme", "FrameTime"), ("Minee", "Mine"),
    ("GtiReadThrouhput.Peak", "GtiReadThroughput"), ("Samplr*Busy", "Sampler"),
    ("euactive", None), ("XVE_ACTIVE", None), ("Sampler*Busy", None), ("Mine", None),
    ("Ours", None)])
def test_a_counter_that_no_set_has_is_named_with_the_nearest(name, nearest, tmp_path):
    (tmp_path / "rules.xml").write_text(in_rule(
        f'\n<test title="t" above="1" equation="${name} ${name} FADD"/>'))
    (tmp_path / "sets.xml").write_text(
        '<metrics><alias names="Mine Ours"/><set symbol_name="S" chipset="bmg">'
        '<counter symbol_name="Mine" data_type="uint64" equation="1"/></set></metrics>')
    said = cli("report", invent(tmp_path / "r", frames=1), "--by", "finding", "--rules",
               "rules.xml", "--xml", "sets.xml", cwd=tmp_path).stderr
    assert re.fullmatch(rf".*rules.xml:2: rule a reads \${re.escape(name.split('.')[0])}, .*"
                        rf"nearest: {nearest}.*\n" if nearest else "", said)


@pytest.mark.parametrize("text, cause", [
    ("<rules>", "broken XML"),
    ("<metrics/>", "<metrics> does not belong here"),
    ('<rules><rule name="a"/></rules>', 'needs the attribute "title"'),
    ('<rules><rule name="a" title="b" levle="frame"/></rules>', 'no attribute "levle"'),
    ('<rules><rule name="a" title="b" level="draw"/></rules>', 'level cannot be "draw"'),
    ('<rules><rule name="a" title="b" source="c"/></rules>', "no earlier <source>"),
    (in_rule(""), "<when> needs a <test>"),
    (in_rule('<test title="t" equation="$A"/>'), 'either "above" or "below"'),
    (in_rule('<test title="t" above="x" equation="$A"/>'), "not a number"),
    (in_rule('<test title="t" above="1" equation="$A $B"/>'), "unbalanced"),
    (in_rule('<test title="t" above="1" equation="A 7 READ"/>'), "not raw counters"),
    (in_rule('<test title="t" above="1" equation="2"/>'), "reads no $name"),
    (in_rule('<test title="t" above="1" equation="$FrameTime"/>'), 'level="frame"'),
])
def test_a_bad_rule_is_refused_with_its_place(text, cause, tmp_path):
    (tmp_path / "bad.xml").write_text(text)
    done = cli("report", invent(tmp_path / "r", frames=1), "--by", "finding", "--rules",
               tmp_path / "bad.xml",
               status=1)
    assert "bad.xml:1: " in done.stderr and cause in done.stderr
