"""--delay, --duration, --when-slower-than, --paused and `capture`."""

import json
import re
import time
from pathlib import Path

import pytest
from recorder_support import PUPPET, PUPPET_CALLS, Puppet
from support.harness import CLI, cli, program, report, run
from support.machines import FAMILIES, WORK, drawing, on, total
from support.reference import expected
from support.shell import drive

RECORD = ["record", "--calls", "-o", "report.record"]
# Goes before a recorder that is not the test's own child.
WITH_PID = ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh"]
each_verb = pytest.mark.parametrize("verb", [RECORD, ["analyze"]], ids=lambda verb: verb[0])


def read_frames(folder):
    """Checks that each is whole, and that nothing reads as lost."""
    result = report(folder / "report.record", "--by", "frame")
    assert not {"incomplete", "truncated", "reports-lost"} & set(result["flags"])
    assert "missing" not in result
    rows = sorted(result["rows"], key=lambda row: row["frame"])
    assert {(row["count"], row["gpu_missing"]) for row in rows if row["frame"]} == {
        (PUPPET_CALLS, 0)}
    return result, [row["frame"] for row in rows]


def count_stretches(frames):
    return 1 + sum(after != before + 1 for before, after in zip(frames, frames[1:]))


@each_verb
def test_a_range_is_written_while_the_program_goes_on(tmp_path, verb):
    with Puppet(tmp_path, CLI, *verb, "--delay", "0.5", "--duration", "2", status=7) as puppet:
        puppet.go_on_until("runs on")
        result, frames = read_frames(tmp_path)
        written = (tmp_path / "report.record").read_bytes()
        if verb != RECORD:
            assert (tmp_path / "report.html").read_text().endswith("</html>\n")
        assert puppet("frames 3") > frames[-1] + 3
        print("exit 7", file=puppet.process.stdin, flush=True)
    [kept] = result["ranges"]
    assert kept["start_ns"] >= 0.5e9 and kept["end_ns"] - kept["start_ns"] >= 2e9
    assert all(kept["start_ns"] <= row["start_ns"] + row["cpu_ns"] <= kept["end_ns"]
               for row in result["rows"])
    assert count_stretches(frames) == 1 and result["ending"]["how"] == "running"
    assert (tmp_path / "report.record").read_bytes() == written
    assert "exited with status 7" in puppet.said


@each_verb
def test_each_capture_adds_to_the_recording(tmp_path, verb):
    with Puppet(tmp_path, CLI, *verb, "--paused", "--duration", "1.5") as puppet:
        seen = []
        for count in (1, 2):
            first = puppet("frames 20")
            assert "recording 1.5 s of puppet" in cli("capture", puppet.process.pid).stderr
            puppet.go_on_until("wrote" if verb == RECORD else "in a browser", count)
            result, frames = read_frames(tmp_path)
            assert len(result["ranges"]) == count_stretches(frames) == count
            assert frames[:len(seen)] == seen and frames[len(seen)] >= first
            seen = frames
    result, frames = read_frames(tmp_path)
    assert frames == seen and result["ending"]["how"] == "exit"
    # The label was given while the recorder was paused.
    shaders = report(tmp_path / "report.record", "--by", "shader")["rows"]
    assert [row["label"] for row in shaders] == ["grey"]
    assert sorted(path.name for path in tmp_path.glob("report.record*")) == ["report.record"]


def test_a_frame_that_outlasts_its_range_is_kept_whole(tmp_path):
    with Puppet(tmp_path, CLI, *RECORD, "--paused", "--duration", "1.5") as puppet:
        puppet("frames 3")
        cli("capture", puppet.process.pid)
        puppet("frames 1")
        slow = puppet("frames 1 2000") - 1
        puppet.go_on_until("wrote")
    result, frames = read_frames(tmp_path)
    assert frames == [slow] and result["rows"][0]["cpu_ns"] >= 2e9


def test_a_capture_of_an_idle_program_says_so_until_the_next(tmp_path):
    with Puppet(tmp_path, CLI, "analyze", "--paused", "--duration", "1.5") as puppet:
        puppet("frames 3")
        cli("capture", puppet.process.pid)
        puppet.go_on_until("in a browser", line=None)
        assert "has no frame, since puppet began none" in (tmp_path / "report.html").read_text()
        cli("capture", puppet.process.pid)
        puppet("frames 3")
    assert "advice" not in report(tmp_path / "report.record", "--by", "frame")


def test_a_range_that_ends_in_a_hang_says_so(tmp_path):
    with Puppet(tmp_path, CLI, *RECORD, "--paused", "--duration", "1.5", status=143) as puppet:
        puppet("frames 3")
        cli("capture", puppet.process.pid)
        puppet("frames 3")
        puppet("hang")
        puppet.go_on_until("wrote", line=None)
        result = report(tmp_path / "report.record", "--by", "frame")
        puppet.process.terminate()
        puppet.process.wait()
    assert "still in frame 6" in result["ended"]
    assert "inside glDebugMessageInsert" in result["ended"]
    assert [row["cpu_ns"] >= 3e9 for row in result["rows"] if row["frame"] == 6] == [True]


def test_a_program_that_never_swaps_is_recorded_too(tmp_path):
    with Puppet(tmp_path, CLI, *RECORD, "--paused", "--duration", "100") as puppet:
        puppet("draws 50")
        cli("capture", puppet.process.pid)
        for line in ("finish", "draws 7", "finish"):
            puppet(line)
    rows = report(tmp_path / "report.record", "--by", "function")["rows"]
    assert [row["count"] for row in rows if row["function"] == "glDrawArrays"] == [7]


def test_slow_frames_keep_their_neighbours_and_start_up_is_none(tmp_path):
    with Puppet(tmp_path, CLI, *RECORD, "--when-slower-than", "1.5s", "--last", "0.3") as puppet:
        puppet("frames 1 1600")
        puppet("frames 40 20")
        slow = puppet("frames 1 1600") - 1
        puppet.go_on_until("wrote")
        last = puppet("frames 10 10")
    result, frames = read_frames(tmp_path)
    assert [kept["slow_frames"] for kept in result["ranges"]] == [1]
    assert "around 1 frame slower than 1500 ms" in result["kept"]
    assert count_stretches(frames) == 1 and slow - 17 <= frames[0] < slow < frames[-1] < last - 10


def test_a_hang_is_a_slow_frame(tmp_path):
    with Puppet(tmp_path, CLI, *RECORD, "--when-slower-than", "1s", "--last", "0.1",
                status=143) as puppet:
        puppet("frames 40 5")
        puppet("hang")
        time.sleep(1.2)
        puppet.process.terminate()
        puppet.process.wait()
    rows = report(tmp_path / "report.record", "--by", "frame")["rows"]
    [hang] = [row for row in rows if row["unfinished"]]
    assert hang["frame"] == 40 and hang["cpu_ns"] >= 1.2e9


@pytest.mark.unsanitized
def test_waiting_for_a_slow_frame_takes_no_more_memory_as_time_passes(tmp_path):
    def peak_kib():
        status = Path(f"/proc/{puppet.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0])

    with Puppet(tmp_path, CLI, *RECORD, "--no-gpu-time", "--when-slower-than", "100s", "--last",
                "0.05") as puppet:
        puppet("frames 2")
        before_kib = peak_kib()
        # 40 bytes a call make 40 MB.
        for _ in range(100):
            puppet("enables 10000")
            puppet("frames 1 20")
        assert peak_kib() - before_kib < 20_000
    assert (tmp_path / "report.record").stat().st_size < 20_000


@on(FAMILIES)
def test_the_time_between_captures_is_neither_idle_nor_lost(tmp_path, sim, platform, kernel):
    """What is drawn during a pause is in no count."""
    (tmp_path / "draw").write_text(drive("draw 3000; flush") + "; sleep 0.05")
    with Puppet(tmp_path, *sim.command(platform, "--kernel", kernel), *WITH_PID, CLI, "record",
                "-a", "--paused", "--duration", "0.2", "-o", "gpu.record",
                command=["sh", "-c", "while read x; do $x; echo 0; done"]) as shell:
        for count in (1, 2):
            shell("sh draw")
            cli("capture", (tmp_path / "pid").read_text().strip())
            shell.go_on_until("wrote", count, None)
    whole = report(tmp_path / "gpu.record")
    samples = report(tmp_path / "gpu.record", "--by", "sample", "-e", "GpuTime")
    assert whole["flags"] == samples["flags"] == ["simulated"]
    assert whole["rows"][0]["counters"][WORK[platform]] == 0
    assert any("draw" in batch["commands"] for batch in sim.ledger.events("batch"))

    first, second = whole["ranges"]
    times = [row["counters"]["GpuTime"] for row in samples["rows"]]
    assert max(times) < min(second["start_ns"] - first["end_ns"], 5e6)
    assert whole["rows"][0]["counters"]["GpuTime"] == pytest.approx(sum(times), rel=1e-3)
    assert sum(times) >= 0.39e9

    events = json.loads(cli("report", tmp_path / "gpu.record", "--format", "trace", "-e",
                            "GpuTime").stdout)["traceEvents"]
    assert [event["dur"] * 1000 for event in events if event.get("cat") == "gap"] == [
        pytest.approx(second["start_ns"] - first["end_ns"], abs=1)]
    page = cli("report", tmp_path / "gpu.record", "--format", "html").stdout
    steps = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["runs"][0]["samples"]
    middle = (first["end_ns"] + second["start_ns"]) / 2
    assert steps and not [step for step in steps if step["start"] < middle < step["end"]]


def test_a_capture_on_an_intel_gpu_has_its_batches_and_counters(tmp_path, sim):
    with Puppet(tmp_path, *sim.command("sklgt2", "--script", "draw-time 10ms"), *WITH_PID, CLI,
                "analyze", "--detail", "all", "--paused", "--duration", "1.5") as puppet:
        puppet("frames 30")
        cli("capture", (tmp_path / "pid").read_text().strip())
        puppet.go_on_until("in a browser", line="frames 1 20")
        puppet("frames 30")
    _, frames = read_frames(tmp_path)
    draws = [row for row in report(tmp_path / "report.record", "--by", "call")["rows"]
             if row["function"] == "glDrawArrays"]
    assert frames[0] >= 30 and len(draws) == 4 * len(frames)
    assert all(row["batch"] is not None and row["counters"]["VsThreads"] for row in draws)
    assert "warning" not in puppet.said


def test_the_whole_gpu_with_a_delay(tmp_path, sim):
    run(*sim.command("sklgt2"), CLI, "record", "-a", "--delay", "0.3", "--duration", "0.1", "-o",
        tmp_path / "r")
    rows = report(tmp_path / "r", "--by", "sample", "-e", "GpuTime")["rows"]
    assert rows[0]["time_ns"] >= 0.29e9 and rows[-1]["time_ns"] - rows[0]["time_ns"] >= 0.09e9


def test_capture_finds_the_one_recorder_and_lists_several(tmp_path):
    """In a network namespace of its own, which has no sockets of other tests."""
    script = f"""
        start() {{
            {CLI} record --calls --paused -o $1.record -- \\
                sh -c 'echo $$ > $0; exec sleep 300' $1.pid 2>$1.log &
            until [ -s $1.pid ]; do sleep 0.02; done
        }}
        ask() {{ {CLI} capture "$@"; echo "status $?"; }}
        exec 2>&1
        ask; start a; a=$!; ask; start b; b=$!; ask; ask $(cat b.pid); ask 1
        kill $a $b; wait; echo $a $b"""
    *answers, pids = run("unshare", "-rn", "sh", "-c", script, cwd=tmp_path).stdout.split("status ")
    statuses = [answer[0] for answer in [*answers[1:], pids]]
    assert statuses == ["1", "0", "1", "0", "1"]
    assert "no paused recorder is running" in answers[0] and "for a.record" in answers[1]
    assert all(f"capture {pid} " in answers[2] for pid in pids.split()[1:])
    assert "for b.record" in answers[3] and "neither a paused recorder" in answers[4]


def test_without_a_capture_it_says_what_to_do(tmp_path):
    done = cli("analyze", "--paused", "--", PUPPET, "frames 5", cwd=tmp_path)
    assert "no capture was asked for" in done.stderr and "made no GL call" not in done.stderr


@pytest.mark.parametrize("words, error", [
    ("--when-slower-than 50ms", "needs --calls"), ("--calls --when-slower-than 50", "such as 50ms"),
    ("--calls --paused --last 2", "SIGUSR2"), ("--calls --delay 1 --last 2", "not both"),
    ("--calls --delay soon", "--delay")])
def test_mistakes(tmp_path, words, error):
    assert error in cli("record", *words.split(), "--", "true", status=2, cwd=tmp_path).stderr


@on(FAMILIES)
@pytest.mark.parametrize("options", [[], ["--batches", "-s", "RenderBasic"]], ids=len)
def test_a_commands_totals_are_those_of_its_ranges(tmp_path, sim, platform, kernel, options):
    """The draws are of different sizes, so that no other choice of them gives the total."""
    with Puppet(tmp_path, *sim.command(platform, "--kernel", kernel), *WITH_PID, CLI, "record",
                *options, "--paused", "--duration", "2", "-o", "r",
                command=[program("drive")]) as batches:
        def draw(vertices):
            batches(f"draw {vertices}")
            batches("flush")

        batches("open")
        batches("context 0")
        for count in (1, 2):
            draw(2400 * 4**count)
            time.sleep(0.3)
            cli("capture", (tmp_path / "pid").read_text().strip())
            draw(4800 * 4**count)
            batches.go_on_until("wrote", count, None)
        draw(2400)
    result = report(tmp_path / "r", "--by", "total")
    wanted = expected(sim.ledger.device, "RenderBasic", total(drawing(sim.ledger)[1:4:2]))
    assert result["rows"][0]["counters"][WORK[platform]] == wanted[WORK[platform]] > 0
    assert not {"incomplete", "truncated", "reports-lost"} & set(result["flags"])
    assert "warning" not in batches.said
