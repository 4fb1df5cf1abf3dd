"""OA queries through the public API, against the simulator's ledger."""

import errno
import random

import pytest
from support.reference import assert_same, expected

GENERATIONS = ["hsw", "bdw", "sklgt2", "icl", "tglgt2", "acmgt3"]
everywhere = pytest.mark.parametrize("platform", GENERATIONS)


def assert_true_to_ledger(sim, answer, first=0, last=1, set_name="RenderBasic", may_wrap=False):
    ledger = sim.ledger
    wanted = expected(ledger.device, set_name, ledger.span(first, last))
    if may_wrap:
        wanted |= {name: None for name, value in answer["counters"].items() if value is None}
        assert wanted["VsThreads"] is not None
    assert_same(answer["counters"], wanted)
    assert "simulated" in answer["flags"]
    assert not {"reports-lost", "implausible"} & set(answer["flags"])


@everywhere
def test_a_query_gives_the_ledgers_values(platform, drive, sim):
    with drive(platform) as gpu:
        answer = gpu("draw 30; begin 0 RenderBasic; draw 3000; end 0; draw 30; wait 0")
    assert_true_to_ledger(sim, answer)
    assert answer["flags"] == ["simulated"]
    assert answer["counters"]["VsThreads"] == 3000 // 8


@everywhere
def test_ten_seconds_at_full_load_are_exact(platform, drive, sim):
    """From DG2 on, only xe gives a query the reports that count wraps."""
    with drive(platform, "--kernel", "xe" if platform == "acmgt3" else "i915", "--skip-waits",
               "--script", "draw-time 10s; eu-active 1") as gpu:
        answer = gpu("begin 0 RenderBasic; draw 3; end 0; wait 0")
    assert_true_to_ledger(sim, answer)
    assert answer["counters"]["GpuTime"] == pytest.approx(10e9, rel=1e-6)


@everywhere
def test_other_contexts_are_left_out(platform, drive, sim):
    with drive(platform, "--script", "draw-time 25ms") as gpu:
        gpu("begin 0 RenderBasic; draw 800; flush; context 1; draw 80000; flush; sim advance 1s")
        answer = gpu("context 0; draw 1600; end 0; wait 0")
    assert_true_to_ledger(sim, answer)
    assert answer["counters"]["VsThreads"] == 300
    assert ("separate-batch" if platform == "hsw" else "preempted") in answer["flags"]


@everywhere
def test_overlapping_queries_in_random_order(platform, drive, sim):
    chance = random.Random(platform)
    steps = [query for query in range(60) for _ in "ab"]
    chance.shuffle(steps)
    with drive(platform) as gpu:
        for index, query in enumerate(steps):
            gpu(f"end {query}" if query in steps[:index] else f"begin {query} RenderBasic")
            gpu(chance.choice(["draw 300", "draw 90000; flush", "flush; sim advance 70ms",
                               "flush; context 1; draw 9000; flush; context 0"]))
        answers = [gpu(f"wait {query}") for query in range(60)]
    for query, answer in enumerate(answers):
        assert_true_to_ledger(sim, answer, *(i for i, step in enumerate(steps) if step == query))


@everywhere
@pytest.mark.parametrize("start", [2**32 - 200_000, 2**36 - 200_000])
def test_timestamps_wrap_during_work_and_while_idle(platform, start, drive, sim):
    with drive(platform, "--timestamp", start, "--script", "draw-time 200ms") as gpu:
        gpu("begin 0 RenderBasic; draw 3; flush")
        for _ in range(20):
            gpu("sim advance 40s; drain")
        answer = gpu("draw 3; end 0; flush; sim advance 1s; wait 0")
    assert_true_to_ledger(sim, answer, may_wrap=platform == "acmgt3")


@everywhere
def test_polling_never_blocks_and_waiting_never_spins(platform, drive):
    with drive(platform, "--script", "draw-time 600s") as gpu:
        gpu("begin 0 RenderBasic; draw 3; end 0")
        assert gpu.attempt("poll 0")["status"] == -errno.EAGAIN
        gpu("flush")
        assert gpu.attempt("poll 0")["status"] == -errno.EAGAIN
        for _ in range(20):
            gpu("sim advance 29975ms; drain")
        waited = gpu("wait 0")
    assert waited["cpu_ns"] < waited["wall_ns"] / 2 or waited["wall_ns"] < 50e6


@everywhere
def test_results_survive_a_change_of_set_and_of_context(platform, drive, sim):
    with drive(platform) as gpu:
        gpu("begin 0 RenderBasic; draw 800; end 0; begin 1 ComputeBasic; draw 80; end 1; flush")
        gpu("context 1; begin 2 RenderBasic; draw 8; end 2")
        answers = [gpu(f"wait {query}") for query in (2, 1, 0)]
    assert_true_to_ledger(sim, answers[2], 0, 1)
    assert_true_to_ledger(sim, answers[1], 2, 3, "ComputeBasic")
    assert_true_to_ledger(sim, answers[0], 4, 5)
    assert len(sim.ledger.events("config-add")) == 2


def test_a_set_is_registered_only_when_used_and_the_unit_is_released(drive, sim):
    with drive("sklgt2") as gpu:
        gpu("begin 0 PipelineStatistics; draw 300; end 0")
        assert gpu("wait 0")["counters"]["IaVertices"] == 300
        gpu("sim advance 0")
        assert not sim.ledger.events("perf-ioctl")
        gpu("begin 1 Core; end 1; wait 1; sim advance 0")
        assert len(sim.ledger.events("stream-close")) == 1


def test_misuse_is_refused(drive):
    with drive("sklgt2") as gpu:
        gpu("begin 0 RenderBasic")
        assert gpu.attempt("begin 0")["status"] == -errno.EALREADY
        assert gpu.attempt("poll 0")["status"] == -errno.EINVAL
        assert "another set" in gpu.attempt("begin 1 ComputeBasic")["log"]
        assert gpu.attempt("end 1")["status"] == -errno.EINVAL
        assert "nearest: RenderBasic" in gpu.attempt("begin 2 RendrBasic")["log"]
