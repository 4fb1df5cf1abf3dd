"""Counts stay right, or say why not, while contexts and engines share the GPU as on hardware."""

import errno
import json
import os
import shlex
from types import SimpleNamespace

import pytest
from support.harness import CLI, SANITIZER, Script, program, report, run
from support.machines import WORK, on, total
from support.reference import assert_same, expected

WITH_COMPUTE_ENGINE = [("acmgt3", "i915"), ("mtlgt3", "xe"), ("bmg", "xe")]
SUBMIT = program("timeline/submit")


def draws(vertices, count=1):
    return f"0x784b0000 4 0x7b000005 4 {vertices} 0 1 0 0 " * count


def work_of(platform):
    return WORK.get(platform, "VsThreads")


def counts_of(sim, batches):
    return expected(sim.ledger.device, "RenderBasic", total(batches))


def counts_between(sim, first, last):
    return expected(sim.ledger.device, "RenderBasic", sim.ledger.span(first, last))


def doing(sim, command):
    return sorted((batch for batch in sim.ledger.events("batch") if command in batch["commands"]),
                  key=lambda batch: batch["batch"])


class Pair(Script):
    """Runs a command, and beside it `other`: a submit.c that is not measured."""

    def __init__(self, sim, folder, machine, *command, **keywords):
        pipes = [folder / "to-other", folder / "from-other"]
        for pipe in pipes:
            os.mkfifo(pipe)
        shell = f"{SUBMIT} <{pipes[0]} >{pipes[1]} & {shlex.join(map(str, command))}"
        super().__init__(*sim.command(*machine), "sh", "-c", shell, **keywords)
        self.other = Script.__new__(Script)
        self.other.process = SimpleNamespace(stdin=pipes[0].open("w"), stdout=pipes[1].open())

    def __exit__(self, *failure):
        self.other.process.stdin.close()
        super().__exit__(*failure)
        self.other.process.stdout.close()


def recording(folder):
    return [CLI, "record", "--batches", "-s", "RenderBasic", "--period", "10ms", "-o",
            folder / "out", "--"]


def batches_in(folder):
    return sorted(report(folder / "out", "--by", "batch")["rows"],
                  key=lambda row: row["submitted_ns"])


@pytest.mark.parametrize("platform", ["tglgt2", "acmgt3"])
def test_brackets_lie_outside_the_range_of_sparse_resources(platform, sim, tmp_path):
    """The first command is ANV's at a first sparse binding."""
    with Script(*sim.command(platform), *recording(tmp_path), SUBMIT) as gpu:
        gpu(f"lane 0 render; commands 0 0x11000003 0x4404 0xff 0x4400 1 {draws(800)}; series 0 3")
    assert [row["counters"]["VsThreads"] for row in batches_in(tmp_path)] == [100] * 3


@pytest.mark.parametrize("platform", ["tglgt2", "adl"])
def test_without_privilege_a_second_render_slot_is_not_counted_as_nothing(platform, sim):
    def stat(counter, work):
        lines = "\n".join(["context 0 egl", "draw 2400", *work, "call glFinish"])
        done = run(*sim.command(platform), "sh", "-c",
                   f"{CLI} register Core >&2; {CLI} sim --control 'paranoid 1';"
                   f"{CLI} stat --format json -e {counter} {program('gl/gl-drive')} | tail -n +"
                   f"{len(work) + 4}", input=lines + "\n")
        return json.loads(done.stdout)["rows"][0], done.stderr

    row, said = stat("CsThreads", ["dispatch 500"])
    assert "incomplete" in row["flags"] and "dispatches" in said and "privilege" in said
    assert "incomplete" not in stat("CsThreads", [])[0]["flags"]
    row, _ = stat("CsInvocations", ["dispatch 500"])
    assert row["counters"]["CsInvocations"] == total(doing(sim, "dispatch"))["CS_INVOCATIONS"]
    assert "incomplete" not in row["flags"]


def run_between_brackets(sim, folder, platform, own, others):
    """The other process draws on an idle GPU after the opening bracket, and before the batch."""
    libraries = ":".join(filter(None, [SANITIZER, str(program("timeline/libslow-kernel.so"))]))
    with Pair(sim, folder, [platform], *recording(folder), SUBMIT,
              env={"LD_PRELOAD": libraries}) as gpu:
        gpu(f"lane 0 render; commands 0 {draws(own)}; stall; sim advance 10ms")
        gpu.other("lane 0 render")
        for vertices in others:
            gpu.other(f"commands 0 {draws(vertices)}; series 0 1; sim advance 10ms")
        gpu("resume; wait 0")
    (row,) = batches_in(folder)
    return row


@pytest.mark.parametrize("platform", ["bdw", "sklgt2", "icl", "tglgt2", "adl"])
def test_work_under_the_same_reused_id_is_left_out(platform, sim, tmp_path):
    row = run_between_brackets(sim, tmp_path, platform, 2400, [88000, 800, 24000])
    assert row["counters"]["VsThreads"] == 300
    assert "preempted" in row["flags"] and "shared-gpu" not in row["flags"]


def test_work_that_the_contexts_clock_cannot_tell_apart_is_flagged(sim, tmp_path):
    """The two take turns at the engine, and every turn is as long as the others."""
    with Pair(sim, tmp_path, ["sklgt2", "--script", "timeslice 1ms; draw-time 10s"],
              *recording(tmp_path), SUBMIT) as gpu:
        gpu.other(f"lane 0 render; commands 0 {draws(80000, 3)}")
        gpu(f"lane 0 render; commands 0 {draws(800, 3)}; work 0; sim advance 1s")
        gpu.other("work 0; sim advance 70s")
        gpu("wait 0")
    row = batches_in(tmp_path)[0]
    assert {"shared-gpu", "estimated"} <= set(row["flags"])
    assert row["counters"]["VsThreads"] >= 80000 // 8  # of the turns that fit, those with most work


@on([("sklgt2", "i915"), ("tglgt2", "i915"), ("acmgt3", "i915"), ("bmg", "xe")])
def test_a_batch_that_is_preempted_keeps_its_own_counts(platform, kernel, sim, tmp_path):
    with Pair(sim, tmp_path, [platform, "--script", "timeslice 1ms; draw-time 10s"],
              *recording(tmp_path), SUBMIT) as gpu:
        gpu.other(f"lane 0 render; commands 0 {draws(80000)}")
        gpu(f"lane 0 render; commands 0 {draws(800, 3)}; work 0; sim advance 1s; sim draw-time 7s")
        gpu.other("work 0; sim advance 10s; sim draw-time 5s; sim advance 40s")
        gpu("wait 0")
    (row,) = batches_in(tmp_path)
    own, counter = doing(sim, "draw")[0], work_of(platform)
    assert sim.ledger.events("preempt", batch=own["batch"])
    assert row["counters"][counter] == counts_of(sim, [own])[counter]
    assert row["gpu_ns"] == pytest.approx(20e9, rel=1e-3)
    assert "preempted" in row["flags"] and "shared-gpu" not in row["flags"]


@pytest.mark.parametrize("platform, is_reused", [("sklgt2", True), ("tglgt2", True),
                                                 ("adl", False)])
def test_rows_by_context_say_when_an_id_stands_for_many(platform, is_reused, sim, tmp_path):
    with Script(*sim.command(platform), CLI, "record", "-a", "-o", tmp_path / "out", "--",
                SUBMIT) as gpu:
        gpu("lane 0 render; lane 1 render; series 0 1; sim advance 10ms; series 1 1")
    rows = [row for row in report(tmp_path / "out", "--by", "context")["rows"] if row["context"]]
    assert [row["counters"]["VsThreads"] for row in rows] == ([600] if is_reused else [300, 300])
    assert all(("shared-gpu" in row["flags"]) == is_reused for row in rows)
    assert "shared-gpu" not in report(tmp_path / "out", "--by", "total")["rows"][0]["flags"]


@pytest.mark.parametrize("platform", ["acmgt3", "mtlgt3"])
def test_a_query_needs_no_timer_reports_where_i915_drops_them(platform, drive, sim):
    """The context keeps the GPU long after the query's end, so no switch comes either."""
    with drive(platform, "--script", "draw-time 10s") as gpu:
        gpu("begin 0 RenderBasic; draw 2400; end 0; draw 3; flush; sim advance 1s")
        long = gpu("sim draw-time 600s; sim advance 10s; wait 0")
        gpu("sim advance 600s; sim draw-time 30ms; begin 1 RenderBasic; draw 2400; end 1")
        short = gpu("wait 1")
    assert short["flags"] == ["simulated"] and "reports-lost" not in long["flags"]
    assert_same(short["counters"], counts_between(sim, 2, 3))
    # No report tells how often the narrow counters wrapped in ten seconds.
    wanted = counts_between(sim, 0, 1)
    known = {name: value for name, value in long["counters"].items() if value is not None}
    assert_same(known, {name: wanted[name] for name in known})
    assert "GpuTime" in known and "GpuCoreClocks" not in known


@on(WITH_COMPUTE_ENGINE)
def test_a_compute_context_that_leaves_does_not_end_a_query(platform, kernel, sim, tmp_path):
    with Pair(sim, tmp_path, [platform, "--kernel", kernel, "--script", "draw-time 100s"],
              program("drive")) as gpu:
        gpu.other("lane 0 compute")
        gpu("open; context 0; begin 0 RenderBasic; draw 2400; end 0; flush; sim advance 1s")
        gpu.other("sim draw-time 1ms; series 0 1")
        answer = gpu("sim advance 100s; wait 0")
    assert answer["counters"]["GpuTime"] == pytest.approx(100e9, rel=1e-6)
    assert set(answer["flags"]) & {"shared-gpu", "reports-lost", "preempted"} == {"shared-gpu"}


@on(WITH_COMPUTE_ENGINE)
def test_a_compute_context_that_leaves_does_not_end_a_batch(platform, kernel, sim, tmp_path):
    with Pair(sim, tmp_path, [platform, "--kernel", kernel, "--script", "draw-time 10s"],
              *recording(tmp_path), SUBMIT) as gpu:
        gpu.other("lane 0 compute")
        gpu("lane 0 render; work 0; sim advance 1s")
        gpu.other("sim draw-time 1ms; series 0 1")
        gpu("sim advance 10s; wait 0; series 0 1")
    shared, alone = batches_in(tmp_path)
    assert shared["counters"]["GpuTime"] == pytest.approx(10e9, rel=1e-3)
    assert set(shared["flags"]) & {"shared-gpu", "reports-lost", "preempted"} == {"shared-gpu"}
    assert "shared-gpu" not in alone["flags"]


@on(WITH_COMPUTE_ENGINE)
def test_each_engines_context_has_a_row(platform, kernel, sim, tmp_path):
    def rows(steps):
        with Script(*sim.command(platform, "--kernel", kernel), CLI, "record", "-a", "-o",
                    tmp_path / "out", "--", SUBMIT) as gpu:
            gpu(f"lane 0 render; lane 1 compute; {steps}")
        return [(round(row["counters"]["GpuTime"] / 1e9), set(row["flags"]) - {"simulated"})
                for row in report(tmp_path / "out", "--by", "context")["rows"] if row["context"]]

    draw = "sim draw-time 9s; work 0; sim advance 1s; sim draw-time 2s"
    assert rows(f"{draw}; sim advance 9s; work 1; sim advance 3s") == [(9, set()), (2, set())]
    assert [row[0] for row in rows(f"{draw}; work 1; sim advance 9s")] == [9]
    assert "shared-gpu" in rows(f"{draw}; work 1; sim advance 9s")[0][1]


@on(WITH_COMPUTE_ENGINE)
@pytest.mark.parametrize("wait", ["sim advance 3s", "sim advance 1ms"], ids=["apart", "at-once"])
def test_a_commands_compute_engine_is_counted_once(wait, platform, kernel, sim, tmp_path):
    with Pair(sim, tmp_path, [platform, "--kernel", kernel, "--script", "draw-time 2s"],
              *recording(tmp_path), SUBMIT) as gpu:
        gpu(f"lane 0 render; lane 1 compute; work 0; {wait}; work 1; sim advance 5s; wait 1")
        gpu.other("lane 0 compute; work 0; sim advance 5s")
    (row,) = report(tmp_path / "out", "--by", "total")["rows"]
    own = [doing(sim, "draw")[0], doing(sim, "dispatch")[0]]
    wanted = counts_of(sim, own)
    for name in {work_of(platform), "CsThreads", "GPGPU_THREADGROUP_COUNT"} & set(wanted):
        assert row["counters"][name] == pytest.approx(wanted[name], rel=1e-6), name
    assert not {"shared-gpu", "incomplete"} & set(row["flags"])
    assert [batch["gpu_ns"] for batch in batches_in(tmp_path)] == pytest.approx([2e9] * 2, rel=0.5)


@pytest.mark.parametrize("late_bytes", [576, 48])
def test_a_snapshot_whose_report_lands_late_is_awaited(late_bytes, drive, sim):
    """The slots are used twice, so that they hold old counters."""
    with drive("bmg", "--script", "draw-time 1ms") as gpu:
        gpu("begin 0 RenderBasic; draw 300; end 0; wait 0")
        gpu(f"sim inject late-snapshot {late_bytes}; sim draw-time 100s")
        gpu("begin 0 RenderBasic; draw 3000; end 0; draw 3; flush; sim advance 150s")
        assert gpu.attempt("poll 0")["status"] == -errno.EAGAIN
        answer = gpu("sim advance 100s; wait 0")
    assert_same(answer["counters"], counts_between(sim, 2, 3))


@pytest.mark.parametrize("platform", ["mtlgt3", "bmg"])
def test_a_full_batch_survives_the_engines_prefetch(platform, drive, sim):
    with drive(platform, "--kernel", "xe") as gpu:
        gpu(";".join(["emit" + " 0" * 30] * 533) + "; draw 3; flush; sim advance 1s")
    assert len(sim.ledger.events("batch")) == 1 and not sim.ledger.events("fault")
