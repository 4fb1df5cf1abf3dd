"""record --batches and its views, against the simulator's ledger."""

import errno
import json
import os
import select
import shlex
import signal

import pytest
from support.harness import CLI, DEPS, SANITIZER, Script, cli, program, run
from support.machines import FAMILIES, WORK, drawing, on, total
from support.reference import expected

# The brackets' own batches start and end within this of the program's, on the simulator.
BRACKETS_NS = 6000

# The ledger's clock is the CPU's, but reading the GPU's takes a call that a busy machine delays.
CORRELATION_NS = 50000

MESA_25 = ["--mesa", DEPS / "mesa-backports"]


class Recording:
    def __init__(self, sim, folder):
        self.sim = sim
        self.path = folder / "batches.pq"

    def command(self, platform, machine, options):
        return [
            *self.sim.command(platform, *machine), CLI, "record", *options, "-o", self.path, "--"
        ]

    def submit(self, platform, *machine, options=("--batches",), **keywords):
        return Script(*self.command(platform, machine, options), program("timeline/submit"),
                      **keywords)

    def report(self, *options):
        return json.loads(cli("report", self.path, "--format", "json", *options).stdout)

    def rows(self, by="batch", *options):
        return self.report("--by", by, *options)["rows"]


@pytest.fixture
def recording(sim, tmp_path):
    return Recording(sim, tmp_path)


def between_brackets(ledger, pid):
    """A process's own batches: in each of its contexts, the middle one of every three."""
    batches = ledger.events("batch", pid=pid)
    own = [batch for context in {batch["context"] for batch in batches}
           for batch in [other for other in batches if other["context"] == context][1::3]]
    assert len(batches) == 3 * len(own)
    return sorted(own, key=lambda batch: batch["batch"])


def duration(batch):
    return batch["time_ns"] - batch["started_ns"]


def assert_ordered(row):
    assert row["submitted_ns"] <= row["started_ns"] <= row["finished_ns"] <= row["retired_ns"]


def assert_timed(row, batch, platform):
    """Without a context's own clock, an idle GPU's waits for the CPU add time, which is flagged."""
    assert_ordered(row)
    assert row["engine"] == batch["engine"] and row["process"] == batch["pid"]
    if "estimated" in row["flags"] and (platform == "hsw" or row["engine"] != "render"):
        assert row["gpu_ns"] >= duration(batch) - 1000
    elif duration(batch) < 1e9:
        assert row["gpu_ns"] == pytest.approx(duration(batch), abs=BRACKETS_NS)
    else:
        assert row["gpu_ns"] == pytest.approx(duration(batch), abs=2 * CORRELATION_NS)


def gl_program(draws, *more):
    lines = ["context 0 egl", *more] + [f"draw {vertices}\ncall glFlush"
                                        for vertices in draws] + ["call glFinish"]
    return f"echo {shlex.quote(chr(10).join(lines))} | {program('gl/gl-drive')} >/dev/null"


@pytest.mark.parametrize("platform, machine", [("hsw", ["--driver", "i965"]),
                                               ("hsw", ["--driver", "crocus"]),
                                               ("sklgt2", ["--driver", "iris"]),
                                               ("sklgt2", ["--driver", "i965"]),
                                               ("tglgt2", ["--driver", "iris"]),
                                               ("bmg", ["--driver", "iris", *MESA_25])])
def test_two_gl_programs_are_each_charged_their_own_batches(platform, machine, recording, sim):
    small, large = (gl_program(range(step, 21 * step, step)) for step in (24, 2400))
    shell = f"{small} & {large}; wait"
    done = run(*recording.command(platform, [*machine, "--script", "draw-time 10ms"],
                                  ["--batches", "-s", "RenderBasic"]), "sh", "-c", shell)
    assert "warning" not in done.stderr
    ledger, rows, processes = sim.ledger, recording.rows(), recording.rows("process")
    counter = WORK[platform]
    assert len(processes) == 2
    for process in processes:
        batches = between_brackets(ledger, process["process"])
        own = sorted((row for row in rows if row["process"] == process["process"]),
                     key=lambda row: row["submitted_ns"])
        for row, batch in zip(own, batches, strict=True):
            assert_timed(row, batch, platform)
            if row["engine"] != "render":
                continue
            assert ("shared-gpu" in row["flags"]) == (platform == "hsw")
            # Tiger Lake's batches can neither read nor mark the global counters.
            if platform != "tglgt2" or "estimated" not in row["flags"]:
                assert row["counters"][counter] == expected(ledger.device, "RenderBasic",
                                                            batch["counts"])[counter]
        assert process["name"] == "gl-drive" and process["count"] == len(batches)
        assert process["gpu_ns"] == sum(row["gpu_ns"] for row in own)
        assert process["counters"][counter] == expected(ledger.device, "RenderBasic",
                                                        total(batches))[counter] > 0
    assert len(drawing(ledger)) == 40


@pytest.mark.parametrize("platform, machine", [("tglgt2", []), ("bmg", MESA_25)])
def test_stat_counts_a_dispatch_in_whichever_context_it_runs(platform, machine, sim):
    def stat(*more):
        done = run(*sim.command(platform, *machine), CLI, "stat", "--format", "json", "--", "sh",
                   "-c", gl_program([2400], *more))
        (row,) = json.loads(done.stdout)["rows"]
        wanted = expected(sim.ledger.device, "RenderBasic", total(sim.ledger.events("batch")))
        active = "XVE_ACTIVE" if platform == "bmg" else "EuActive"
        assert row["counters"][WORK[platform]] == wanted[WORK[platform]]
        assert row["counters"][active] > 0
        return row

    assert set(stat()["flags"]) == {"simulated", "separate-batch"}
    row = stat("dispatch 64")
    counter = "GPGPU_THREADGROUP_COUNT" if platform == "bmg" else "CsThreads"
    assert set(row["flags"]) == {"simulated", "separate-batch"}
    assert row["counters"][counter] == expected(sim.ledger.device, "RenderBasic",
                                                total(sim.ledger.events("batch")))[counter] > 0


@pytest.mark.parametrize("platform, kernel, how", [
    *((*machine, "") for machine in FAMILIES), ("sklgt2", "i915", "file"),
    ("sklgt2", "i915", "buffer"), ("hsw", "i915", "buffer")
])
def test_waiting_on_a_fence_is_queued_not_running(platform, kernel, how, recording, sim):
    with recording.submit(platform, "--script", "draw-time 100s") as gpu:
        pid = gpu("lane 0 copy; lane 1 render")["pid"]
        gpu(f"work 0; work 1 0 {how}; sim advance 201s; wait 1")
    copy, render = rows = sorted(recording.rows(), key=lambda row: row["submitted_ns"])
    for row, batch in zip(rows, between_brackets(sim.ledger, pid), strict=True):
        assert_timed(row, batch, platform)
    assert (copy["engine"], render["engine"], render["thread"]) == ("copy", "render", pid)
    assert render["queued_ns"] > 90e9
    assert render["gpu_ns"] == pytest.approx(100e9, abs=2 * CORRELATION_NS)


@pytest.mark.parametrize("platform", ["hsw", "bmg"])
def test_a_batch_that_ran_between_anothers_brackets_is_left_out(platform, recording, sim):
    """The long batch's brackets are submitted first, but its own turn comes when the copy ends."""
    with recording.submit(platform, "--script", "draw-time 50s") as gpu:
        gpu("lane 0 copy; lane 1 render; lane 2 render; work 0; work 1 0")
        gpu("sim draw-time 100s; work 2; sim advance 300s; wait 1")
    rows = sorted(recording.rows(), key=lambda row: row["submitted_ns"])
    assert "preempted" in rows[2]["flags"] and "preempted" not in rows[1]["flags"]
    assert [row["gpu_ns"] for row in rows[1:]] == pytest.approx([100e9, 100e9], rel=0.02)


@on([("bdw", "i915"), ("icl", "i915"), ("acmgt3", "i915"), ("bmg", "xe")])
def test_short_batches_on_an_idle_gpu_get_their_own_time(platform, kernel, recording, sim):
    with recording.submit(platform, "--script", "draw-time 20us") as gpu:
        pid = gpu("lane 0 render")["pid"]
        gpu("series 0 30")
    for row, batch in zip(recording.rows(), between_brackets(sim.ledger, pid), strict=True):
        assert_timed(row, batch, platform)


@pytest.mark.parametrize("platform, ppm", [("hsw", 100), ("tglgt2", -100), ("acmgt3", 100),
                                           ("bmg", 100)])
def test_an_hour_of_drift(platform, ppm, recording, sim):
    with recording.submit(platform, "--drift", ppm, "--timestamp", 2**36 - 10**9,
                          "--script", "draw-time 50ms") as gpu:
        pid = gpu("lane 0 render")["pid"]
        for _ in range(4):
            gpu("work 0; sim advance 900s; wait 0; sleep 30")
    rows = recording.rows()
    for row, batch in zip(rows, between_brackets(sim.ledger, pid), strict=True):
        assert_ordered(row)
        assert row["finished_ns"] == pytest.approx(batch["time_ns"], abs=CORRELATION_NS)
        assert row["started_ns"] == pytest.approx(batch["started_ns"], abs=CORRELATION_NS) or (
            platform == "hsw" and "estimated" in row["flags"])
    assert rows[-1]["retired_ns"] - rows[0]["submitted_ns"] > 3500e9


@on([("hsw", "i915"), ("bmg", "xe")])
def test_a_crash_keeps_what_was_recorded(platform, kernel, recording):
    with recording.submit(platform, status=128 + signal.SIGKILL) as gpu:
        gpu("lane 0 render; series 0 3; sim advance 1s; wait 0; sim draw-time 1000s; work 0; crash")
    *finished, last = recording.rows()
    assert len(finished) == 3 and all(row["gpu_ns"] > 0 for row in finished)
    assert last["gpu_ns"] is None and "truncated" in last["flags"]
    assert "ended" in last["reasons"]["gpu_ns"]
    assert "incomplete" in recording.rows("process")[0]["flags"]


@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_forks_execs_and_closed_descriptors(platform, kernel, recording, sim):
    with recording.submit(platform,
                          "--script",
                          "draw-time 20ms",
                          options=["--batches", "-s", "RenderBasic"]) as gpu:
        parent = gpu("lane 0 render")["pid"]
        child = gpu("work 0; fork")["pid"]
        gpu("series 0 1; sim advance 1s; wait 0; exec a\x1b[2Jb")
        gpu("lane 0 render; series 0 2; sim advance 1s")
        gpu("work 0; close; lane 0 render; series 0 2")
    rows = recording.rows()
    assert sorted(row["process"] for row in rows) == sorted([parent] * 7 + [child])
    assert sum(row["gpu_ns"] is not None and row["counters"][WORK[platform]] > 0
               for row in rows) >= 7
    assert {row["name"] for row in recording.rows("process")} == {"submit", "a\x1b[2Jb"}
    assert "\x1b" not in cli("report", recording.path).stdout


@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_brackets_stop_when_the_recorder_dies(platform, kernel, recording, sim, tmp_path):
    """A snapshot with the OA unit off can hang the GPU, and fails the simulator."""
    submit = f"echo $PPID > {tmp_path}/recorder; exec {program('timeline/submit')}"
    record = shlex.join([str(CLI), "record", "-o", str(recording.path), "--", "sh", "-c", submit])
    # The pipe stays open, and so the simulator running, until the orphan has ended too.
    with Script(*sim.command(platform), "sh", "-c", f"{record} | cat",
                env={"TMPDIR": tmp_path}) as gpu:
        gpu("lane 0 render; series 0 2; sim advance 1s")
        recorder = int((tmp_path / "recorder").read_text())
        handle = os.pidfd_open(recorder)
        os.kill(recorder, signal.SIGKILL)
        select.select([handle], [], [])
        os.close(handle)
        gpu("series 0 3")
    assert len(sim.ledger.events("batch")) == 2 * 3 + 3


def assert_counts_are_exact(recording, ledger, platform, count):
    (row,) = recording.rows("process")
    wanted = expected(ledger.device, "RenderBasic", total(drawing(ledger)))[WORK[platform]]
    assert (row["count"], row["counters"][WORK[platform]]) == (count, wanted)
    assert "incomplete" not in row["flags"]


@on(FAMILIES)
def test_a_submission_that_stalls_holds_up_no_other_context(platform, kernel, recording, sim):
    """It ends only once the others have."""
    libraries = [SANITIZER, str(program("timeline/libslow-kernel.so"))]
    with recording.submit(platform, options=["--batches", "-s", "RenderBasic"],
                          env={"LD_PRELOAD": ":".join(filter(None, libraries))}) as gpu:
        gpu("lane 0 render; lane 1 render; stall; series 1 5; resume; wait 0")
    assert_counts_are_exact(recording, sim.ledger, platform, 6)
    if platform == "hsw":
        assert len({row["counters"]["VsThreads"] for row in recording.rows()}) == 1


@pytest.mark.parametrize("platform, is_locked", [*((platform, False) for platform, _ in FAMILIES),
                                                 ("hsw", True), ("tglgt2", True)])
def test_two_threads_that_submit_at_once_have_exact_counts(platform, is_locked, recording, sim):
    lock_down = f"{CLI} register RenderBasic >&2; {CLI} sim --control 'paranoid 1';"
    record = shlex.join([str(CLI), "record", "--batches", "-s", "RenderBasic", "-o",
                         str(recording.path), "--", str(program("timeline/submit"))])
    with Script(*sim.command(platform), "sh", "-c", lock_down * is_locked + record) as gpu:
        gpu("lane 0 render; lane 1 render; race 40")
    assert_counts_are_exact(recording, sim.ledger, platform, 80)


def test_long_running_queues_pass_untouched(recording, sim):
    with recording.submit("bmg") as gpu:
        gpu("lane 0 render long-running; work 0; sim advance 1s")
    (row,) = recording.rows()
    assert len(sim.ledger.events("batch")) == 1
    assert "incomplete" in row["flags"] and "long-running" in row["reasons"]["gpu_ns"]


@on([("tglgt2", "i915"), ("bmg", "xe")])
def test_a_program_that_takes_the_layers_addresses_is_left_alone(platform, kernel, recording, sim):
    with recording.submit(platform, "--script", "draw-time 30ms") as gpu:
        gpu("lane 0 render; work 0; intrude 0; series 0 2")
    first, *rest = sorted(recording.rows(), key=lambda row: row["submitted_ns"])
    assert len(drawing(sim.ledger)) == 3 and len(sim.ledger.events("batch")) == 5
    assert first["gpu_ns"] >= 30e6 and ["addresses" in row["reasons"]["gpu_ns"]
                                        for row in rest] == [True] * 2


def test_stat_gives_the_whole_gpu_for_work_that_passes_untouched(sim, tmp_path):
    with Script(*sim.command("bmg"), CLI, "stat", "--format", "json", "-o", tmp_path / "out", "--",
                program("timeline/submit")) as gpu:
        gpu("lane 0 render long-running; work 0; sim advance 1s")
    (row,) = json.loads((tmp_path / "out").read_text())["rows"]
    assert "shared-gpu" in row["flags"] and row["counters"][WORK["bmg"]] > 0


def test_refused_interrupted_and_hung_batches(recording, sim):
    with recording.submit("sklgt2", "--allow-faults") as gpu:
        gpu("lane 0 render; series 0 1")
        assert gpu.attempt("work 0 0 invalid")["status"] == -errno.EINVAL
        gpu("sim inject eintr 3; series 0 1; sim advance 1s; sim inject hang; series 0 1")
    rows = recording.rows()
    assert [row["gpu_ns"] is None for row in rows] == [False, False, True]
    assert "hung" in rows[2]["reasons"]["gpu_ns"]


@on(FAMILIES)
def test_batches_need_no_privilege_and_two_submissions_each(platform, kernel, recording, sim):
    with recording.submit(platform, "--script", "paranoid 1") as gpu:
        gpu("lane 0 render; series 0 50")
    document = recording.report("--by", "batch")
    assert document["devices"] == [{"platform": platform, "simulated": True}]
    assert [row["batch"] for row in document["rows"]] == list(range(50))
    assert len(sim.ledger.events("batch")) == 150 and not sim.ledger.events("stream-open")


def test_a_trace_has_engine_tracks_and_arrows(recording):
    with recording.submit("sklgt2") as gpu:
        pid = gpu("lane 0 copy; lane 1 render")["pid"]
        gpu("series 0 2; series 1 3")
    events = json.loads(cli("report", recording.path, "--format", "trace").stdout)["traceEvents"]
    tracks = {(event["pid"], event["tid"]): event["args"]["name"] for event in events
              if event["name"] == "thread_name"}
    spans = [event for event in events if event.get("cat") == "batch" and event["ph"] == "X"]
    assert [tracks[span["pid"], span["tid"]] for span in spans] == ["copy"] * 2 + ["render"] * 3
    ends = {event["id"]: event for event in events if event["ph"] == "f"}
    starts = [event for event in events if event["ph"] == "s"]
    for start, span in zip(starts, spans, strict=True):
        end = ends[start["id"]]
        assert (start["pid"], start["tid"]) == (pid, pid) and start["ts"] <= end["ts"]
        assert (end["tid"], end["ts"]) == (span["tid"], span["ts"])


def test_a_range_of_time(recording):
    with recording.submit("sklgt2") as gpu:
        gpu("lane 0 render; series 0 2; sim advance 100s; series 0 3")
    assert [row["batch"] for row in recording.rows("batch", "--time", "90-200")] == [2, 3, 4]
    assert recording.rows("process", "--time", "0-90")[0]["count"] == 2
    assert "frames" in cli("report", recording.path, "--frames", "1-2", status=1).stderr


@on(FAMILIES)
@pytest.mark.parametrize("is_privileged", [True, False])
def test_a_recording_of_counters_totals_the_command_alone(platform, kernel, is_privileged,
                                                          recording, sim):
    submit = f"printf 'lane 0 render\\nseries 0 %d\\n' N | {program('timeline/submit')} >/dev/null"
    shell = f"{submit.replace('N', '3')}; export PERFQUERY_CAPTURE=; {submit.replace('N', '5')}"
    lock_down = f"{CLI} register RenderBasic; {CLI} sim --control 'paranoid 1';"
    prefix = "" if is_privileged else lock_down
    run(*sim.command(platform), "sh", "-c", prefix + shlex.join(
        [str(CLI), "record", "-o", str(recording.path), "--", "sh", "-c", shell]))
    own = expected(sim.ledger.device, "RenderBasic", total(drawing(sim.ledger)[:3]))[WORK[platform]]
    is_locked = platform == "sklgt2" and not is_privileged
    for by in "total", "process":
        (row,) = recording.rows(by)
        assert row["counters"][WORK[platform]] == (None if is_locked else own)
    assert "--batches" in cli("report", recording.path, "--by", "batch", status=1).stderr


def test_a_command_that_uses_no_gpu_is_a_failure(recording):
    assert "no work" in run(*recording.command("hsw", [], ["--batches"]), "true", status=1).stderr
