"""`report` on files that perfquery did not write."""

import csv
import gzip
import io
import json
import random
import struct

import pytest
from recording_files import (BUFFER_LOST, CORRELATION, DATA, DEVICE, FORMAT, SAMPLE, TOPOLOGY,
                             VERSION, fixture, join, patched, save, split)
from support.harness import CLI, cli, program, report, run
from support.reference import assert_same, expected

SKL, TGL, DG2 = "skl-60s", "tgl-switches-timestamp-wrap", "dg2-lost"
PLATFORMS = {"hsw-10s": "hsw", SKL: "sklgt2", TGL: "tglgt2", DG2: "acmgt3"}
every_file = pytest.mark.parametrize("name", PLATFORMS)


def truth(name):
    return json.loads((DATA / f"{name}.json").read_text())


def values(name, totals):
    """Intel's equations on the stated raw totals."""
    stated = truth(name)
    device = {"platform": PLATFORMS[name], "subslices_per_slice": stated["subslices"],
              "subslice_mask": 2 ** stated["subslices"] - 1, "eus": stated["eus"], "revision": 0,
              "oa_timestamp_hz": stated["timestamp_hz"], "max_mhz": 1100}
    return expected(device, "RenderBasic", totals)


def add(parts):
    return {name: sum(part[name] for part in parts) for name in parts[0]}


@every_file
@pytest.mark.parametrize("env", [{}, {"PERFQUERY_NO_AVX2": 1}], ids=["best", "portable"])
def test_files_give_their_stated_totals(name, env):
    answer = report(DATA / f"{name}.record", env=env)
    assert answer["devices"] == [{"platform": PLATFORMS[name], "simulated": False}]
    assert_same(answer["rows"][0]["counters"], values(name, truth(name)["totals"]))
    assert set(answer["flags"]) - {"implausible"} == ({"reports-lost"} if name == DG2 else set())


@every_file
def test_the_public_reader_gives_them_too(name):
    answer = json.loads(run(program("recordings/read-back"), DATA / f"{name}.record").stdout)
    assert_same(answer, values(name, truth(name)["totals"]))


def test_contexts_get_their_own_spans():
    rows = report(DATA / f"{TGL}.record", "--by", "context")["rows"]
    assert [row["context"] for row in rows] == [259, 258, 256, 257]
    for row in rows:
        own = [span["totals"] for span in truth(TGL)["spans"] if span["context"] == row["context"]]
        assert_same(row["counters"], values(TGL, add(own)))


def test_a_range_of_time_takes_the_spans_that_start_in_it():
    for span in truth(TGL)["spans"]:
        answer = report(DATA / f"{TGL}.record", "--time", f"{span['first']}ms-{span['last']}ms")
        assert_same(answer["rows"][0]["counters"], values(TGL, span["totals"]))


def test_samples_have_cpu_times_across_a_timestamp_wrap():
    rows = report(DATA / f"{TGL}.record", "--by", "sample")["rows"]
    for span in truth(TGL)["spans"]:
        assert rows[span["first"]]["monotonic_ns"] == pytest.approx(span["cpu_ns"][0], abs=100)
        assert {row["context"] for row in rows[span["first"]:span["last"]]} == {span["context"]}


@every_file
def test_a_sample_equals_the_total_over_its_time(name):
    path = DATA / f"{name}.record"
    rows = report(path, "--by", "sample")["rows"]
    assert rows == report(path, "--by", "sample", env={"PERFQUERY_NO_AVX2": 1})["rows"]
    table = list(csv.DictReader(io.StringIO(
        cli("report", path, "--by", "sample", "--format", "csv").stdout)))
    assert len(table) == len(rows) == truth(name)["reports_written"] - 1
    for row in random.Random(name).sample(rows, 8):
        (total,) = report(path, "--time", f"{row['time_ns']}ns-{row['time_ns'] + 1}ns")["rows"]
        assert row["counters"] == total["counters"]
        assert row["flags"] == total["flags"]
        line = table[row["sample"]]
        assert_same({key: float(line[key]) if line[key] else None for key in row["counters"]},
                    row["counters"], 1e-8)


def test_every_format_shows_the_gaps():
    path = DATA / f"{DG2}.record"
    gaps = [row for row in report(path, "--by", "sample")["rows"] if "reports-lost" in row["flags"]]
    assert len(gaps) == report(path)["gaps"] == 2
    for row, gap in zip(gaps, truth(DG2)["gaps"]):
        assert_same(row["counters"], values(DG2, gap["totals"]))
    for form in ["table", "csv", "trace"]:
        assert "reports-lost" in cli("report", path, "--format", form).stdout


def skylake(steps):
    """Reports, each (nanoseconds since the start, record before it), of a GPU at full load."""
    records = fixture(SKL)[:3]
    for ns, before in steps:
        dwords, ticks, active = [0] * 64, ns * 12 // 1000 + 2**32 - 5, ns * 24
        dwords[:4] = [0x90000, ticks % 2**32, 256, ns % 2**32]
        dwords[4], dwords[40] = ns % 2**32, (ns >> 32) % 256
        dwords[4 + 7], dwords[41] = active % 2**32, (active >> 32) % 256 << 24
        records += [(before, b"")] if before else []
        records += [(CORRELATION, struct.pack("<QQ", 10**9 + ns, ticks % 2**36)),
                    (SAMPLE, struct.pack("<64I", *dwords))]
    return records + records[-2:-1]


@pytest.mark.parametrize("times_ms", [(0, 1, 1, 1, 4), (0, 4, 4)])
def test_a_report_written_in_place_of_others_is_a_loss(times_ms, tmp_path):
    """As xe-perf-recorder of IGT 2.0 writes them."""
    records = skylake((ms * 10**6, None) for ms in times_ms)
    bare = records[:4] + [record for record in records if record[0] == SAMPLE] + records[-1:]
    answer = report(save(tmp_path, bare))
    assert "reports-lost" in answer["flags"]
    assert answer["rows"][0]["counters"]["GpuTime"] == 4 * 10**6


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("age_ms", [None, 1, 10, 60_000, 200_000, 350_000])
def test_zeroed_and_stale_reports_are_left_out_and_the_totals_hold(age_ms, count, tmp_path):
    """The timestamp wraps in 358 s, so the oldest seem to lie ahead."""
    start_ms = 400_000
    records = skylake(((start_ms + ms) * 10**6, None) for ms in range(50))
    wanted = report(save(tmp_path, records))["rows"][0]["counters"]
    samples = [at for at, (kind, _) in enumerate(records) if kind == SAMPLE]
    for index in range(20, 20 + count):
        old = age_ms and skylake([((start_ms + index - count - age_ms) * 10**6, None)])[-2][1]
        records[samples[index]] = (SAMPLE, old or bytes(256))
    (row,) = report(save(tmp_path, records))["rows"]
    assert row["flags"] == ["reports-lost"]
    assert row["counters"] == wanted and row["samples"] == 49 - count


def test_an_hour_is_exact(tmp_path):
    path = save(tmp_path, skylake((step * 500_000_000, None) for step in range(7201)))
    answer = report(path, "-e", "GpuTime,GpuCoreClocks,AvgGpuCoreFrequency,EuActive")
    assert answer["rows"][0]["counters"] == {"GpuTime": 3600 * 10**9, "GpuCoreClocks": 3600 * 10**9,
                                             "AvgGpuCoreFrequency": 10**9, "EuActive": 100}
    assert answer["flags"] == []


def test_a_gap_of_several_timestamp_wraps_keeps_its_length(tmp_path):
    later = 1000 * 10**9
    path = save(tmp_path, skylake([(0, None), (10**6, None), (later, BUFFER_LOST),
                                   (later + 10**6, None)]))
    rows = report(path, "--by", "sample")["rows"]
    assert [row["time_ns"] for row in rows] == [0, 10**6, later]
    assert rows[1]["counters"]["EuActive"] is None and "wrapped" in rows[1]["reasons"]["EuActive"]
    (total,) = report(path)["rows"]
    assert (total["counters"]["GpuTime"], total["counters"]["EuActive"]) == (2 * 10**6, 100)
    assert total["flags"] == ["reports-lost"]


def test_too_long_a_period_gives_no_small_numbers(tmp_path):
    (total,) = report(save(tmp_path, skylake([(0, None), (5 * 10**9, None)])))["rows"]
    assert total["counters"]["GpuTime"] == 5 * 10**9
    assert total["counters"]["GpuCoreClocks"] is None


def test_the_trace_has_contexts_and_counters():
    events = json.loads(cli("report", DATA / f"{TGL}.record", "--format", "trace",
                            "-e", "GpuTime").stdout)["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert len(slices) == len(truth(TGL)["spans"])
    for event, span in zip(slices, truth(TGL)["spans"]):
        assert event["name"] == f"context {span['context']}"
        assert [event["ts"] * 1000, (event["ts"] + event["dur"]) * 1000] == \
            pytest.approx(span["cpu_ns"], abs=100)
    assert [event["args"]["value"] for event in events if event["ph"] == "C"] == \
        [10**6] * 399 + [-1]


def test_spans_that_touch_do_not_cross_once_perfetto_has_cut_their_times(tmp_path):
    """After 19.4 hours of uptime, a quarter of all times come out a hair too low as doubles."""
    records = patched(fixture(TGL), CORRELATION, 0, struct.pack("<Q", 7 * 10**13))
    path = save(tmp_path, patched(records, DEVICE, 0, struct.pack("<Q", 19200123)))  # uneven times
    events = json.loads(cli("report", path, "--format", "trace", "-e", "GpuTime").stdout)
    starts, lengths = ([int(event[key] * 1000) for event in events["traceEvents"]
                        if event["ph"] == "X"] for key in ("ts", "dur"))
    assert [start + length for start, length in zip(starts, lengths)][:-1] == starts[1:] != []


def test_a_track_does_not_hold_its_value_where_that_is_unknown(tmp_path):
    path = save(tmp_path, skylake((ms * 10**6, None) for ms in (0, 1, 5000, 5001)))
    events = json.loads(cli("report", path, "--format", "trace", "-e", "EuActive").stdout)
    assert [event["args"]["value"] for event in events["traceEvents"]
            if event["ph"] == "C"] == [100, -1, 100, -1]


def test_lists_of_counters_add_up():
    (row,) = report(DATA / f"{SKL}.record", "-e", "GpuTime, EuActive,", "-e", "GpuBusy")["rows"]
    assert list(row["counters"]) == ["GpuTime", "EuActive", "GpuBusy"]


def zstd(data):
    return run("zstd", "-c", input=data, text=False).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
@pytest.mark.parametrize("form", ["json", "trace"])
def test_pipes_and_compression(pack, form, tmp_path):
    data = join(skylake((step * 10**6, None) for step in range(6000)))
    packed = pack(data[:1001]) + pack(data[1001:])

    def output(path, **keywords):
        return cli("report", path, "--format", form, "-e", "EuActive", text=False,
                   **keywords).stdout

    assert output("-", input=packed) == output(save(tmp_path, packed)) == \
        output(save(tmp_path, data))


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_compressed_files_that_are_cut(pack, tmp_path):
    packed = pack(join(skylake((step * 10**6, None) for step in range(6000))))
    (row,) = report(save(tmp_path, packed[:len(packed) // 2]))["rows"]
    assert row["flags"] == ["truncated"] and row["counters"]["EuActive"] == 100


@pytest.mark.parametrize("zeros", [0, 4096])
def test_a_cut_file_gives_its_whole_records(zeros, tmp_path):
    data = (DATA / f"{SKL}.record").read_bytes()
    samples = report(DATA / f"{SKL}.record", "--by", "sample")["rows"]
    for cut in [16, 400, 700, len(data) - 1, *random.Random(1).sample(range(len(data)), 25)]:
        if zeros and cut == 400:
            continue
        answer = report(save(tmp_path, data[:cut] + bytes(zeros)), "--by", "sample")
        whole = max(sum(kind == SAMPLE for kind, _ in split(data[:cut])) - 1, 0)
        assert "truncated" in answer["flags"]
        assert whole - bool(zeros) <= len(answer["rows"]) <= whole + bool(zeros)
        assert answer["rows"] == samples[:len(answer["rows"])]


def test_xe_perf_files(tmp_path):
    records = patched(fixture(TGL), DEVICE, 32, struct.pack("<I", 4))
    records = [(kind - VERSION + 4 if kind >= VERSION else kind, data) for kind, data in records]
    assert report(save(tmp_path, records)) == report(DATA / f"{TGL}.record")


def test_unknown_records_are_skipped_by_length(tmp_path):
    records = fixture(SKL)
    odd = struct.pack("<IHH", 0x10077, 0, 11) + b"abc"
    assert report(save(tmp_path, join(records[:9]) + odd + join(records[9:]))) == \
        report(DATA / f"{SKL}.record")


def test_missing_correlation_costs_only_cpu_times(tmp_path):
    path = save(tmp_path, [record for record in fixture(SKL) if record[0] != CORRELATION])
    assert report(path) == report(DATA / f"{SKL}.record")
    row = report(path, "--by", "sample")["rows"][0]
    assert row["monotonic_ns"] is None and "clock" in row["reasons"]["monotonic_ns"]


def test_another_uuid_is_read_with_a_warning(tmp_path):
    done = cli("report", save(tmp_path, patched(fixture(SKL), DEVICE, 292, b"\x1b2345678")))
    assert "warning" in done.stderr and "uuid ?2345678" in done.stderr
    assert done.stdout == cli("report", DATA / f"{SKL}.record").stdout


BAD = {
    "is empty": lambda records: b"",
    "too short": lambda records: join(records)[:9],
    "not a recording": lambda records: b"\x89PNG" * 99,
    "unknown device, PCI id 0x1234": lambda records: patched(records, DEVICE, 8, b"\x34\x12"),
    'unknown set "?[2JerBasic"': lambda records: patched(records, DEVICE, 36, b"\x1b[2J"),
    "version 2 of IGT": lambda records: patched(records, VERSION, 0, b"\2"),
    "format version 2": lambda records: [records[0], (FORMAT, b"\2" + bytes(15)), *records[1:]],
    "format 8": lambda records: patched(records, DEVICE, 32, b"\x08"),
    "impossible clock": lambda records: patched(records, DEVICE, 0, bytes(8)),
    "topology": lambda records: [record for record in records if record[0] != TOPOLOGY],
    "which GPU": lambda records: [record for record in records if record[0] != DEVICE],
    "report of 64 bytes": lambda records: [*records[:20], (SAMPLE, b"x" * 64), *records[20:]],
    "several recordings": lambda records: records + records,
}


def test_another_tools_file_lacks_the_engines_for_all_that_derives_from_them(sim, tmp_path):
    xml = tmp_path / "mine.xml"
    xml.write_text('<metrics><set symbol_name="Mine" chipset="bmg" extends="Core">' + "".join(
        f'<counter symbol_name="{name}" data_type="uint64" equation="{equation}"/>'
        for name, equation in [("Copiers", "$CopyEngineTotalCount"), ("More", "$Copiers 1 UADD"),
                               ("Five", "5")]) + "</set></metrics>")
    run(*sim.command("bmg"), CLI, "record", "-a", "--xml", xml, "-s", "Mine", "-o", tmp_path / "r",
        "--", "true")
    igts = [record for record in split((tmp_path / "r").read_bytes()) if record[0] < FORMAT]
    assert [report(path, "--by", "total", "--xml", xml, "-e", "Copiers,More,Five")["rows"][0][
        "counters"] for path in (tmp_path / "r", save(tmp_path, igts))] == [
            {"Copiers": 1, "More": 2, "Five": 5}, {"Copiers": None, "More": None, "Five": 5}]


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_name_the_cause(cause, tmp_path):
    done = cli("report", save(tmp_path, BAD[cause](fixture(SKL))), status=1)
    assert cause in done.stderr and "\x1b" not in done.stderr and not done.stdout


@pytest.mark.parametrize("name", [DG2, "version-1"])
def test_random_damage_never_crashes(name, tmp_path):
    data, chance = (DATA / f"{name}.record").read_bytes(), random.Random(name)
    first = data.index(struct.pack("<IHH", SAMPLE, 0, 264))
    for trial in range(100):
        damaged = bytearray(data[:first + 3000])
        for _ in range(4):
            damaged[chance.randrange(min(len(damaged), 500 << trial % 7))] = chance.randrange(256)
        options = [["--by", "sample"], ["--by", "context"], ["--format", "trace"]][trial % 3]
        done = cli("report", save(tmp_path, bytes(damaged)), *options, status=None)
        assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
        assert "runtime error" not in done.stderr


def test_the_kept_sample_of_format_1_reads_as_it_did():
    kept = json.loads((DATA / "version-1.json").read_text())
    answer = report(DATA / "version-1.record")
    assert answer["flags"] == ["simulated"]
    counters = answer["rows"][0]["counters"]
    wanted = expected(kept["device"], "RenderBasic", kept["totals"])
    names = ["GpuTime", "GpuCoreClocks", "VsThreads", "GpuBusy", "EuActive"]
    assert_same({name: counters[name] for name in names}, {name: wanted[name] for name in names})


def test_mistakes(tmp_path):
    path = save(tmp_path, fixture(SKL))
    assert "nearest: EuActive" in cli("report", path, "-e", "EuActiv", status=1).stderr
    assert "--time takes" in cli("report", path, "--time", "2-1", status=2).stderr
    assert "overwrite" in cli("report", path, "-o", path, status=1).stderr
    assert "No space" in cli("report", path, "-o", "/dev/full", status=1).stderr
    assert "cannot open" in cli("report", tmp_path / "none", status=1).stderr
    assert report(path)["rows"]


def test_the_help_lists_every_view():
    refusal = cli("report", DATA / "hsw-10s.record", "--by", "nothing", status=2).stderr
    views = refusal.partition("takes one of ")[2].partition(", not ")[0].split(", ")
    assert "Views: " + " ".join(views) in cli("report", "--help").stdout.splitlines()
