"""`record` on the simulated GPU, and with none."""

import json
import os
import re
import shlex
import struct

import pytest
from recording_files import ORIGIN, SAMPLE, split
from support.harness import CLI, DEPS, ONE_IGT_RECORDER, cli, difference, program, report, run
from support.reference import assert_same, expected
from support.shell import wait_for

WORK = ["sh", "-c", "printf 'open\\ncontext 0\\ndraw 3000\\nflush\\n' | "
        f"{program('drive')} >/dev/null; sleep 0.03"]
SPOOLER = program("recordings/spooler")
USER = 0x30000
# The low 32 bits of the timestamps in reports then equal the ledger's times.
WITH_REPORTS = ["--ledger-reports", "--timestamp", 2**32]
CUSTOM = """<metrics><set symbol_name="Mine" name="Mine" chipset="sklgt2" extends="RenderBasic">
<counter symbol_name="Twice" name="Twice" description="Twice" units="threads" data_type="uint64"
 semantic_type="event" equation="$VsThreads 2 UMUL"/></set></metrics>"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "app.record"


def true_totals(ledger, path):
    """What the simulator counted between the file's first report and its last."""
    by_time = {event["all"]["GPU_TIME"] % 2**32: event["all"] for event in ledger.events("report")}
    times = [struct.unpack_from("<I", data, 4 if len(data) == 256 else 8)[0]
             for kind, data in split(path.read_bytes()) if kind == SAMPLE]
    return difference(by_time[times[0]], by_time[times[-1]])


def assert_true_to_ledger(sim, path):
    wanted = expected(sim.ledger.device, "RenderBasic", true_totals(sim.ledger, path))
    measured = report(path)["rows"][0]["counters"]
    known = {name: value for name, value in measured.items() if value is not None}
    assert len(known) > len(measured) // 2
    assert_same(known, {name: wanted[name] for name in known})
    return measured


@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "tglgt2", "acmgt3", "bmg"])
def test_the_whole_gpu_gives_the_ledgers_totals(platform, sim, path):
    run(*sim.command(platform, *WITH_REPORTS), CLI, "record", "-a", "-o", path, "--", *WORK)
    assert assert_true_to_ledger(sim, path)["GpuCoreClocks"] > 0
    assert report(path)["flags"] == ["simulated"]
    facts = {row["fact"]: row["value"] for row in report(path, "--facts")["rows"]}
    assert shlex.split(facts["command"]) == WORK and os.uname().release in facts["kernel"]
    assert facts["kernel_driver"] == ("xe" if platform == "bmg" else "i915")
    assert report(path, "--by", "sample")["rows"][0]["monotonic_ns"] > 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "tglgt2"])
def test_igt_reads_ours_and_agrees(platform, sim, path):
    run(*sim.command(platform), CLI, "record", "-a", "-o", path, "--", *WORK)
    text = run("i915-perf-reader", "-c", "all", "-r", path).stdout
    theirs = {}
    for block in re.split(r"^ report\d+ = .*$", text, flags=re.M)[1:]:
        for name, value in re.findall(r"^   (\w+): (\S+)$", block.split("Time: CPU")[0], re.M):
            theirs.setdefault(name, []).append(float(value))
    rows = report(path, "--by", "sample")["rows"]
    assert sum(theirs["VsThreads"]) > 0
    for name in ["GpuTime", "GpuCoreClocks", "VsThreads", "GpuBusy", "EuActive"]:
        ours = [row["counters"][name] or 0 for row in rows]
        assert theirs[name] == pytest.approx(ours, rel=1e-5, abs=1e-5), name


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "tglgt2"])
def test_we_read_igts_recorder(platform, sim, path):
    script = (f"i915-perf-recorder -m RenderBasic -o {path} >/dev/null & "
              + wait_for(f"[ $(stat -c %s {path} 2>/dev/null || echo 0) -gt 8000 ]")
              + "; kill -INT $!; wait $!")
    run(*ONE_IGT_RECORDER, *sim.command(platform, *WITH_REPORTS), "sh", "-c", script)
    assert assert_true_to_ledger(sim, path)["GpuTime"] > 0
    assert "truncated" not in report(path)["flags"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform", ["tglgt2", "bmg"])
def test_igts_xe_reader_reads_ours_and_agrees(platform, sim, path):
    libraries = DEPS / "igt-trixie/usr/lib/x86_64-linux-gnu"
    run(*sim.command(platform, "--kernel", "xe"), CLI, "record", "-a", "-o", path, "--", *WORK)
    text = run(libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
               DEPS / "igt-trixie/usr/bin/xe-perf-reader", "-c", "GpuCoreClocks", path).stdout
    theirs = sum(map(int, re.findall(r"GpuCoreClocks: (\d+)", text)))
    assert theirs == report(path)["rows"][0]["counters"]["GpuCoreClocks"] > 0


def test_a_custom_set_reads_back_without_its_xml(sim, path, tmp_path):
    xml = tmp_path / "mine.xml"
    xml.write_text(CUSTOM)
    run(*sim.command("sklgt2"), CLI, "record", "-a", "--xml", xml, "-e", "twice,VsThreads",
        "-o", path, "--", *WORK)
    counters = report(path)["rows"][0]["counters"]
    assert list(counters) == ["Twice", "VsThreads"]
    assert counters["Twice"] == 2 * counters["VsThreads"] > 0


def test_lost_reports_are_flagged(sim, path):
    run(*sim.command("sklgt2"), CLI, "record", "-a", "-o", path, "--",
        CLI, "sim", "--control", "inject overflow")
    assert "reports-lost" in report(path)["rows"][0]["flags"]


@pytest.mark.parametrize("signal, flags", [("INT", []), ("TERM", []), ("KILL", ["truncated"])])
def test_a_signal_loses_nothing_written(signal, flags, sim, path):
    script = (f"{CLI} record -a -o {path} & "
              + wait_for(f"[ $(stat -c %s {path} 2>/dev/null || echo 0) -gt 60000 ]")
              + f"; kill -{signal} $!; wait $!; true")
    run(*sim.command("sklgt2", *WITH_REPORTS), "sh", "-c", script)
    assert report(path)["flags"] == ["simulated", *flags]
    assert assert_true_to_ledger(sim, path)["GpuTime"] > 50e6


def test_the_command_ignores_the_signals_that_it_would_without_us(sim, path):
    show = "grep SigIgn /proc/self/status"
    script = (f"trap '' HUP INT PIPE; {show}; {CLI} record -a -o {path} -- {show}; "
              f"{CLI} stat -a -r 2 -o /dev/null -- {show}")
    lines = run(*sim.command("hsw"), "sh", "-c", script).stdout.splitlines()
    # Signals 32 and 33 are the C library's own.
    alone, *others = (int(line.split()[1], 16) % 2**31 for line in lines)
    assert alone & 3 == 3 and others == [alone] * 3


def test_recorded_counters_are_not_asked_of_views_that_have_none(sim, path):
    run(*sim.command("sklgt2"), CLI, "record", "-a", "--calls", "--batches", "--units", "-e",
        "GpuBusy", "-o", path, "--", program("analyzer/scene"), 1, 0,
        env={"PERFQUERY_SIM_CAPABLE": 1})
    assert list(report(path, "--by", "total")["rows"][0]["counters"]) == ["GpuBusy"]
    assert report(path, "--by", "function")["rows"]
    assert "VS" in report(path, "--by", "process-units")["rows"][0]["counters"]


def test_a_commands_sums_say_in_csv_that_the_file_is_cut(sim, path):
    run(*sim.command("sklgt2"), CLI, "record", "-o", path, "--", *WORK)
    path.write_bytes(path.read_bytes()[:-1])
    for by in "total", "process":
        assert "truncated" in cli("report", path, "--by", by, "--format", "csv").stdout


def test_a_full_disk_keeps_the_start_and_spares_the_command(sim, path, tmp_path):
    command = wait_for(f"[ $(stat -c %s {path}) = 65536 ]") + f"; sleep 0.1; echo > {tmp_path}/done"
    done = run(*sim.command("sklgt2"), "prlimit", "--fsize=65536", CLI, "record", "-a", "-o", path,
               "--", "sh", "-c", command, status=1)
    assert "cannot write the recording" in done.stderr and (tmp_path / "done").exists()
    (row,) = report(path)["rows"]
    assert row["samples"] > 100 and "truncated" in row["flags"]


def test_earlier_recordings_are_kept(sim, path, tmp_path):
    path.write_text("first")
    record = [*sim.command("hsw"), CLI, "record", "-a", "-o", path, "--"]
    run(*record, "true")
    second = path.read_bytes()
    run(*record, tmp_path / "no-such-command", status=127)
    assert path.read_bytes() == second
    assert "app.record.old.2" in run(*record, "false", status=1).stderr
    assert (tmp_path / "app.record.old").read_text() == "first"
    assert (tmp_path / "app.record.old.2").read_bytes() == second


def test_a_pipe_is_not_mixed_with_the_commands_output(sim):
    done = run(*sim.command("hsw"), "sh", "-c",
               f"{CLI} record -a -o - -- echo hello | {CLI} report - --format json")
    assert json.loads(done.stdout)["flags"] == ["simulated"] and "hello" in done.stderr


def test_the_flight_recorder_writes_on_a_signal(sim, path):
    command = f"sleep 1; kill -USR2 $PPID; {wait_for(f'[ -s {path}.1 ]')}"
    run(*sim.command("sklgt2"), CLI, "record", "-a", "--last", "0.2", "-o", path, "--",
        "sh", "-c", command)
    for name in [f"{path}.1", path]:
        answer = report(name, "--by", "sample", "-e", "GpuTime")
        assert answer["flags"] == ["simulated"]
        first, last = answer["rows"][0], answer["rows"][-1]
        assert first["time_ns"] > 0.1e9 and last["time_ns"] - first["time_ns"] > 0.15e9


def test_a_terminal_gets_a_status_line(sim, path):
    command = shlex.join(map(str, [*sim.command("hsw"), CLI, "record", "-a", "--duration", "1",
                                   "-o", path]))
    assert re.search(r"recording: .* samples", run("script", "-qec", command, "/dev/null").stdout)


def by_thread(path):
    threads, origin = {}, None
    for kind, data in split(path.read_bytes()):
        if kind == ORIGIN:
            origin = struct.unpack("<II", data)
        elif kind >= USER:
            threads.setdefault(origin, []).append((kind, data))
    return threads


def spool(path, *arguments, last=(), status=0):
    """--calls makes a recording that needs no GPU."""
    return cli("record", "--calls", *last, "-o", path, "--", SPOOLER, *arguments, status=status)


def test_threads_and_children_keep_every_record_through_a_crash(path):
    spool(path, 60000, status=137)
    threads = by_thread(path)
    assert len(threads) == 5 and len({pid for pid, _ in threads}) == 2
    wanted = [(USER, struct.pack("<I", i) + bytes(700000 if i == 1000 else i % 90))
              for i in range(60000)]
    for records in threads.values():
        assert records == [(USER + 1, b"name"), *wanted]
    assert report(path, "--facts")["flags"] == []


def test_the_flight_recorder_keeps_definitions(path):
    spool(path, 100, 10, last=["--last", "0.1"], status=None)
    threads = by_thread(path)
    assert len(threads) == 5
    assert all(records[0] == (USER + 1, b"name") for records in threads.values())
    assert 0 < sum(len(records) - 1 for records in threads.values()) < 500


def test_names_stay_text(path):
    spool(path, 1, status=137)
    assert {"fact": "from", "value": '=1+1\x1b[2J\ufffd"', "reasons": {}, "flags": []} in \
        report(path, "--facts")["rows"]
    assert '=1+1\\x1b[2J\\xff"' in cli("report", path, "--facts").stdout
    table = cli("report", path, "--facts", "--format", "csv").stdout
    assert 'from,"\'=1+1\\x1b[2J\\xff"""' in table


@pytest.mark.parametrize("words, cause", [
    ([], "needs a command"), (["-a", "--period", "fast"], "--period takes"),
    (["-a", "--frames", "1-2"], "needs --calls"), (["-a", "-s", "A", "-e", "B"], "not both")])
def test_mistakes(words, cause):
    assert cause in cli("record", *words, status=2).stderr
