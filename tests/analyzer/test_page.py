"""The page in a browser, against `report --format json`: from the answer down to a counter."""

import json
import re
import struct

import pytest
from analyzer_support import ANALYZE_ALL, IN_BOTH, SCENE, invent, make_page, rows, simulated
from browsers import assert_accessible
from recordings.recording_files import FACT, FLAGS, save, split
from selenium.webdriver import Keys
from support.harness import CLI, cli, run

MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp;\"'"


def page_of(recording):
    return recording.with_suffix(".html")


def draws_of(recording, frame):
    calls = rows(recording, "call", "--frames", frame)
    return sorted((row for row in calls if row["function"] == "glDrawArrays"),
                  key=lambda row: row["call"])


def bar(draw):
    return f'.bar[data-call="{draw["call"]}"]'


def test_from_frame_to_draw_to_counter(browser, scene):
    browser.open(page_of(scene), view="tables", table="frame")
    browser.click('[data-table="frames"] [data-name="Frame"]', "3")
    frame, = rows(scene, "frame", "--frames", 3)
    assert browser.value('.frame [data-name="Time"]') == frame["cpu_ns"]
    assert browser.value('.frame [data-name="GPU work"]') == frame["gpu_ns"]
    assert browser.value('.frame .tiles [data-name="Calls"]') == frame["count"]

    draws = draws_of(scene, 3)
    for draw in draws:
        browser.click(bar(draw))
        assert browser.value('.call [data-name="GPU time"]') == draw["gpu_ns"]
        assert browser.value('.call [data-name="CPU time"]') == draw["cpu_ns"]
        assert browser.value('.calls [aria-selected="true"]') == draw["call"]

    browser.click(".call a", "Counters")
    browser.click('[data-name="Counter"]', "VsThreads")
    for draw, vertices in zip(draws, [240, 240, 480, 720]):
        browser.click(bar(draw))
        assert browser.value('.call [aria-selected="true"] [data-name="This call"]') == vertices / 8
        assert browser.is_in_view(".meaning")
        shown = browser.of(".call .rows > *", "[e.children[0].textContent, "
                           "e.children[1].firstChild.value || 'null']")
        assert all(draw["counters"][name] == json.loads(value) for name, value in shown)

    browser.click("button", "Whole frame")
    assert browser.value('.call [aria-selected="true"] [data-name="The frame"]') == 1680 / 8
    browser.click(".call a", "Shader")
    browser.click(bar(draws[0]))
    assert "vec4(0.25)" in browser.text(".call pre"), "the tab stays open"


def test_counters_are_found_by_description_and_have_readable_equations(browser, scene):
    browser.open(page_of(scene), view="frames", tab="counters")
    listed = json.loads(cli("list", "EuActive", "--platform", "sklgt2", "--set", "RenderBasic",
                            "--format", "json").stdout)
    counter = next(one for one in listed["platforms"][0]["sets"][0]["counters"]
                   if one["name"] == "EuActive")
    browser.click(".call input")
    browser.press(counter["description"][-22:] + Keys.DOWN + Keys.DOWN)
    assert browser.column("counters", "Counter")[0] == "EuActive"
    assert counter["description"] in browser.text(".meaning")
    assert counter["equation"] == \
        "A 7 READ $EuCoresTotalCount UDIV 100 UMUL $GpuCoreClocks FDIV"
    assert browser.text(".equation") == "EuActive = ⌊A7 / EuCoresTotalCount⌋ × 100 / GpuCoreClocks"
    browser.click(".equation a", "GpuCoreClocks")
    assert browser.text(".equation") == "GpuCoreClocks = clock cycles"
    assert browser.is_in_view('.call [aria-selected="true"]', "GpuCoreClocks")

    for postfix, infix in [("1 2 3 FSUB FSUB", "1 − (2 − 3)"), ("1 2 FSUB 3 FSUB", "1 − 2 − 3"),
                           ("1 2 UADD 3 4 FMUL FDIV", "(1 + 2) / (3 × 4)"),
                           ("1 2 UADD 3 UMIN", "min(1 + 2, 3)"), ("1 UADD", "1 UADD")]:
        assert browser.script("return showEquation(arguments[0]).textContent", postfix) == infix


def test_bars_take_any_counter_and_the_frame_any_grouping(browser, scene):
    browser.open(page_of(scene), view="frames", frame=2)
    browser.choose("Height", "VsThreads")
    heights = [browser.box(bar(draw) + " span")["height"] for draw in draws_of(scene, 2)]
    assert [3 * height / heights[-1] for height in heights] == pytest.approx([1, 1, 2, 3], abs=0.05)
    for grouping, name in [("Scope", "main"), ("Shader", "main"), ("Pass", "window")]:
        browser.click(".frame nav a", grouping)
        browser.click(f'.frame [data-name="{grouping}"]', name)
        assert browser.column("calls", "Shader or object").count("main") == 3
        assert "shadow" not in browser.column("calls", "Shader or object")


def test_it_opens_on_the_answer(browser, scene):
    browser.open(page_of(scene))
    assert re.fullmatch(r"[\d.]+ frames/s.* stutters?.*|No steady frames", browser.text("h2"))
    assert "The program exited normally." in browser.text(".outcome")
    assert "simulated GPU" in browser.text(".flags") and browser.is_in_view(".findings h3")
    found = [row["finding"] for row in rows(scene, "finding") if row["status"] == "found"]
    shown = browser.of(".findings [data-rule]", "e.dataset.rule")
    assert set(shown) == set(found) and shown[0] == found[0] and "sampler" in found
    assert "back end" not in browser.text(".findings"), "it was not checked"
    browser.click(".unchecked a")
    assert "-s RasterizerAndPixelBackend" in browser.text(".gaps")
    browser.back()
    browser.click('[data-rule="sampler"] a', "Show")
    assert browser.is_in_view('[data-table="counters"] .head')
    browser.click(".call input")
    browser.press("SamplerBottleneck")
    value = browser.value('[data-name="This call"]')
    browser.click(".call a", "Details")
    assert f"SamplerBottleneck {value:.2f} %" in browser.text('.call [data-rule="sampler"]')
    browser.open(page_of(scene), view="tables", table="scope-findings")
    assert {"sampler" in text for text in browser.column("scope-findings", "Findings")} == {True}


@IN_BOTH
def test_a_link_a_reload_and_back_restore_the_selection(browser, scene):
    def shown():
        return browser.texts(".pane > h2") + browser.texts("[aria-current]")

    browser.open(page_of(scene), view="frames", frame=2, call=draws_of(scene, 2)[2]["call"])
    steps = [shown()]
    for target in [(bar(draws_of(scene, 2)[1]),), ('.frame [data-name="Pass"]', "shadow"),
                   (".call a", "Shader"), ("header a", "Timeline")]:
        browser.click(*target)
        steps.append(shown())
    assert len(set(map(tuple, steps))) == 5
    last = browser.address()
    for step in steps[-2::-1]:
        browser.back()
        assert shown() == step
    browser.open(page_of(scene), **last)
    assert shown() == steps[-1]


def test_an_address_that_names_nothing_shows_the_defaults(browser, scene):
    keys = "run process frame call by group tab counter height batch mark span zoom table kernel"
    browser.open(page_of(scene), **dict.fromkeys(["view", *keys.split()], "constructor"))
    for view, value in [("frames", "constructor"), ("timeline", "99999"), ("tables", "-1"),
                        ("timeline", "-1"), ("frames", "99999")]:
        browser.script("go(arguments[0])", {"view": view, **dict.fromkeys(keys.split(), value)})
        assert browser.count("main .card")


@IN_BOTH
def test_the_keyboard_leads_from_a_finding_to_a_shader_in_a_few_keys(browser, scene):
    browser.open(page_of(scene), view="frames", frame=1)
    browser.press("]p" + Keys.DOWN)
    assert browser.text(".frame h2").split()[1] == "2" and browser.text(".calls h2") == "window"
    browser.press(Keys.ENTER + Keys.END + Keys.HOME + Keys.DOWN)
    assert browser.focused() == "calls"
    assert browser.text(".call h2").endswith(f"call {browser.column('calls', 'Call')[1]}")
    browser.press("]")
    assert browser.focused() == "calls" and browser.text(".calls h2") == "window"
    browser.press(Keys.ENTER + Keys.TAB * browser.texts(".call nav a").index("Shader") + Keys.ENTER)
    assert browser.focused() == "tab shader" and "vec4(0.75)" in browser.text(".call pre")

    browser.press(str(1 + browser.texts("header a").index("Timeline")))
    assert browser.focused() == "timeline"
    browser.press("0")
    (whole,) = browser.of(".timeline", "e.dataset.to - e.dataset.from")
    browser.press("++")
    assert browser.of(".timeline", "e.dataset.to - e.dataset.from") == [
        pytest.approx(whole / 4, abs=4)]
    browser.press(Keys.RIGHT)
    assert browser.address()["frame"] == "4"
    browser.press("1")
    assert browser.script("return document.activeElement.closest('main') !== null")


@pytest.mark.unsanitized
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(scheme, browser, scene, tmp_path):
    cli("diff", invent(tmp_path / "before", 20), invent(tmp_path / "after", 20, frame_us=40000),
        "-o", tmp_path / "diff.html")
    browser.set_scheme(scheme)
    try:
        assert_accessible(browser.open(tmp_path / "diff.html"))
        browser.open(page_of(scene), tab="counters", counter="EuActive")
        for view in ["summary", "frames"] + ["timeline", "tables", "about"] * (scheme == "light"):
            browser.script("go(arguments[0])", {"view": view})
            assert_accessible(browser)
        (background,) = browser.of("body", "getComputedStyle(e).backgroundColor")
        red = int(re.search(r"\d+", background)[0])
        assert red < 50 if scheme == "dark" else red > 200
    finally:
        browser.set_scheme("light")


def test_text_from_the_program_stays_text(browser, tmp_path):
    run(*ANALYZE_ALL, "-o", tmp_path / "r.html", "--", SCENE, 3, 0, MARKUP)
    browser.open(tmp_path / "r.html", view="frames", frame=1, by="scope", group=MARKUP,
                 call=draws_of(tmp_path / "r.record", 1)[-1]["call"])
    assert browser.texts('.call [data-name="Shader"]') == browser.texts(".calls h2") == [MARKUP]
    browser.click(".call a", "Shader")
    assert MARKUP in browser.text(".call pre")
    browser.click("header a", "Timeline")
    assert any(MARKUP[:15] in lane for lane in browser.texts(".timeline li"))
    browser.click("header a", "Tables")
    for tab in browser.texts(".tables nav a"):
        browser.click(".tables nav a", tab)
        assert not browser.count('img[src="x"]')
    assert browser.count("script") == 2


def test_rates_and_microseconds_have_their_units(browser, tmp_path):
    (tmp_path / "mine.xml").write_text(
        '<metrics><set symbol_name="Mine" chipset="sklgt2" extends="Core">'
        '<counter symbol_name="Rate" data_type="float" units="gbps" equation="0.0025"/>'
        '<counter symbol_name="Span" data_type="uint64" units="us" equation="1500"/>'
        '<counter symbol_name="Area" data_type="uint64" units="pixels" equation="16800"/>'
        '</set></metrics>')
    run(*simulated("sklgt2"), CLI, "record", "-a", "--xml", tmp_path / "mine.xml", "-s", "Mine",
        "-o", tmp_path / "r.record", "--", "sleep", 0.05)
    browser.open(make_page(tmp_path / "r.record"), view="tables", counter="Area")
    assert browser.column("counters", "Total")[-3:] == ["2.5 MB/s", "1.5 ms", "16,800 pixels"]


def test_a_recording_without_frames_says_what_to_record(browser, tmp_path):
    browser.open(make_page(invent(tmp_path / "r", frames=0)))
    assert "perfquery-cli analyze" in browser.text(".no-frames")
    assert "record --calls" in browser.text(".calls-needed")


def test_a_cut_recording_says_so(browser, tmp_path):
    recording = invent(tmp_path / "r")
    recording.write_bytes(recording.read_bytes()[:50001])
    browser.open(make_page(recording), view="frames")
    assert "truncated" in browser.text("header") and browser.count(".bar")


def test_it_says_what_is_missing(browser, scene, tmp_path):
    records = split(scene.read_bytes())
    records[-1:-1] = [(FLAGS, struct.pack("<II", 1024, 0)),
                      (FACT, b"missing.records\0" + MARKUP.encode() + b"\0")]
    browser.open(make_page(save(tmp_path, records)))
    assert browser.texts(".flags .missing") == ["Missing: " + MARKUP]
    browser.click("header a", "About")
    assert not browser.count('[data-name="missing.records"]')
