"""Faults that users of other tools have met, each on every generation and kernel driver."""

import errno

import pytest
from kernel_support import NO_B_OR_C, assert_exact
from support.harness import Script, program
from support.machines import GENERATIONS, on
from support.reference import assert_same, expected

everywhere = on(GENERATIONS)


def test_each_of_several_gpus_is_opened_by_its_address(sim):
    for index, (name, platform) in enumerate([("00:02.0", "adl"), ("0000:04:00.0", "bmg"),
                                              ("/dev/dri/card2", "acmgt1")]):
        with Script(*sim.command("adl,bmg,acmgt1"), program("drive")) as gpu:
            assert "0000:04:00.0, 0000:05:00.0" in gpu.attempt("open 00:09.0")["log"]
            assert gpu(f"open {name}")["platform"] == platform
            answer = gpu("context 0; begin 0 RenderBasic; draw 300; end 0; wait 0")
        assert {event["device"] for event in sim.ledger.events("config-add")} == {index}
        assert_same(answer["counters"], expected(sim.ledger.events("device")[index], "RenderBasic",
                                                 sim.ledger.span()))


@everywhere
def test_a_wrong_layout_does_not_give_the_ledgers_values(platform, kernel, drive, sim):
    """So the other tests, in which every field has a value of its own, can fail."""
    with drive(platform, "--kernel", kernel, "--script", "inject wrong-layout") as gpu:
        answer = gpu("begin 0 RenderBasic; draw 3000; end 0; wait 0")
    assert answer["counters"] != expected(sim.ledger.device, "RenderBasic", sim.ledger.span())


@pytest.mark.parametrize("platform, rate", [("hsw", "A0 50"), ("sklgt2", "A7 50"),
                                            ("bmg", "PEC24 400")])
def test_more_than_the_hardware_can_do_is_implausible(platform, rate, drive):
    with drive(platform, "--script", f"rate {rate}") as gpu:
        assert "implausible" in gpu("begin 0 RenderBasic; draw 3000; end 0; wait 0")["flags"]


@pytest.mark.parametrize("platform, kernel, fuse, eus", [
    ("sklgt3", "i915", 0b010_001, 32), ("sklgt4", "i915", 0b000_111_000, 48),
    ("icl", "i915", 0b0100_0001, 48), ("tglgt2", "xe", 0b10_0101, 48),
    ("acmgt3", "i915", 0x0f00_0012, 416), ("acmgt3", "xe", 0x0f00_0012, 416),
    ("bmg", "xe", 0xc0_001, 136)])
def test_a_saturated_gpu_with_holes_reads_100_percent(platform, kernel, fuse, eus, sim):
    load = f"draw-time 20ms; {f'rate PEC24 {eus}' if platform == 'bmg' else 'eu-active 1'}"
    options = ["--kernel", kernel, "--fuse", fuse, "--script", f"inject unknown-mask; {load}"]
    with Script(*sim.command(platform, *options), program("drive")) as gpu:
        assert gpu("open")["eus"] == eus
        answer = gpu("context 0; begin 0 RenderBasic; draw 3; end 0; wait 0")
    assert_exact(sim, answer)
    (active,) = {"EuActive", "XveActive", "XVE_ACTIVE"} & answer["counters"].keys()
    assert answer["counters"][active] == pytest.approx(100, abs=0.01)


def test_a_fused_unit_has_no_counters(drive):
    names = []
    for fuse in (0, 0b010):
        with drive("sklgt2", "--fuse", fuse) as gpu:
            names.append(set(gpu("begin 0 RenderBasic; end 0; wait 0")["counters"]))
    assert names[0] - names[1] == {"Sampler1Busy", "Sampler1Bottleneck"}


@on([machine for machine in GENERATIONS if machine[1] == "xe"])
def test_counters_wrap_on_xe(platform, kernel, drive, sim):
    with drive(platform, "--kernel", kernel, "--skip-waits", "--script",
               "draw-time 20s; eu-active 1") as gpu:
        answer = gpu("begin 0 RenderBasic; draw 3; end 0; wait 0")
    assert_exact(sim, answer)
    assert sim.ledger.span()["GPU_CLOCK"] > 2**32


@pytest.mark.parametrize("platform, start", [("tglgt2", 2**32), ("mtlgt3", 2**36), ("bmg", 2**36),
                                             ("bmg", 2**64)])
def test_timestamps_wrap_on_xe(platform, start, drive, sim):
    with drive(platform, "--kernel", "xe", "--timestamp", start - 2_000_000, "--script",
               "draw-time 500ms") as gpu:
        gpu("begin 0 RenderBasic; draw 3; flush")
        for _ in range(12):
            gpu("sim advance 40s; drain")
        answer = gpu("draw 3; end 0; flush; sim advance 1s; wait 0")
    assert_exact(sim, answer)


@everywhere
def test_a_second_reads_as_a_second_on_both_clocks(platform, kernel, drive):
    with drive(platform, "--kernel", kernel, "--skip-waits", "--script", "draw-time 1s") as gpu:
        gpu("begin 0 RenderBasic; begin 1 PipelineStatistics; draw 3; end 1; end 0")
        times = [gpu(f"wait {query}")["counters"]["GpuTime"] for query in (0, 1)]
    assert times == pytest.approx([1e9, 1e9], rel=1e-5)


@everywhere
def test_a_then_b_then_idle_then_a(platform, kernel, drive, sim):
    with drive(platform, "--kernel", kernel, "--script", "draw-time 25ms") as gpu:
        gpu("begin 0 RenderBasic; draw 800; flush; context 1; draw 80000; flush; sim advance 2s")
        answer = gpu("context 0; draw 1600; end 0; wait 0")
    assert_exact(sim, answer)
    if platform != "hsw":
        assert answer["counters"]["GpuTime"] == pytest.approx(50e6, rel=1e-3)
        assert "preempted" in answer["flags"]


@everywhere
@pytest.mark.parametrize("fault", ["lost-report 3", "overflow"])
def test_a_gap_is_flagged_and_the_next_query_is_exact(platform, kernel, fault, drive, sim):
    with drive(platform, "--kernel", kernel, "--script", "draw-time 100s") as gpu:
        gpu(f"begin 0 RenderBasic; draw 3; flush; sim advance 50ms; drain; sim inject {fault}")
        across = gpu("end 0; flush; sim advance 100s; wait 0")
        after = gpu("sim draw-time 1ms; begin 1 RenderBasic; draw 3; end 1; wait 1")
    assert "reports-lost" in across["flags"]
    assert_exact(sim, after, 2, 3)


@pytest.mark.unsanitized
@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_a_ring_that_nobody_drains_overflows_with_a_flag(platform, kernel, drive):
    with drive(platform, "--kernel", kernel, "--script", "draw-time 500s") as gpu:
        answer = gpu("begin 0 RenderBasic; draw 3; end 0; flush; sim advance 501s; wait 0")
    assert "reports-lost" in answer["flags"]


@everywhere
def test_a_busy_unit_and_a_denial_have_their_own_messages(platform, kernel, drive, sim):
    with drive(platform, "--kernel", kernel, "--script", "paranoid 1") as gpu:
        denied = gpu.attempt("begin 0 RenderBasic")
        gpu("sim paranoid 0; sim inject busy")
        busy = gpu.attempt("begin 0 RenderBasic")
        answer = gpu("sim inject busy 0; begin 0 RenderBasic; draw 3; end 0; wait 0")
    assert denied["status"] == -errno.EACCES and f"dev.{kernel}." in denied["log"]
    assert busy["status"] == -errno.EBUSY and "sysctl" not in busy["log"]
    assert_exact(sim, answer)


@on([("hsw", "i915"), ("tglgt2", "i915"), ("bmg", "xe")])
def test_every_call_can_be_interrupted(platform, kernel, sim):
    with Script(*sim.command(platform, "--kernel", kernel), program("drive")) as gpu:
        for line in "open, context 0, begin 0 RenderBasic, draw 3, flush, drain, end 0".split(","):
            gpu(f"sim inject eintr 3; {line}")
        answer = gpu("sim inject eintr 3; wait 0")
    assert_exact(sim, answer)


@everywhere
@pytest.mark.parametrize("set_name", ["RenderBasic", "PipelineStatistics"])
@pytest.mark.parametrize("steps", [
    "sim inject hang; begin 0 {}; draw 30; end 0; flush",
    "begin 0 {}; flush; sim advance 1ms; sim inject hang; draw 30; flush; draw 3; end 0; flush",
], ids=["around", "between"])
def test_a_hang_is_an_error(platform, kernel, set_name, steps, drive, sim):
    with drive(platform, "--kernel", kernel) as gpu:
        for line in steps.format(set_name).split(";"):
            gpu.attempt(line.strip())
        answer = gpu.attempt("wait 0")
        assert answer["status"] == -errno.EIO and "hung" in answer["log"]
        # i915 recovers the context, and xe bans the queue.
        gpu(f"context {int(kernel == 'xe')}; begin 1 RenderBasic; draw 3; flush; end 1")
        assert_exact(sim, gpu("wait 1; sim advance 0; wait 1"), -2, -1)
    assert len(sim.ledger.events("reset")) == 1


@everywhere
def test_an_unplugged_gpu_is_an_error(platform, kernel, drive):
    with drive(platform, "--kernel", kernel, "--allow-faults", "--script", "draw-time 5s") as gpu:
        gpu("begin 0 RenderBasic; draw 3; end 0; flush; sim inject unplug")
        answer = gpu.attempt("wait 0")
        assert answer["status"] == -errno.EIO and "unplugged" in answer["log"]
        assert gpu.attempt("begin 1 ComputeBasic")["status"] == -errno.ENODEV


@on(GENERATIONS[4:])
def test_without_privilege_gen12_counts_its_own_context(platform, kernel, drive, sim):
    with drive(platform, "--kernel", kernel) as gpu:
        gpu("begin 0 RenderBasic; end 0; wait 0; sim paranoid 1")
        gpu("begin 0; draw 800; flush; context 1; draw 80000; flush; context 0")
        answer = gpu("draw 800; end 0; wait 0")
    assert not sim.ledger.events("stream-open")[-1]["sampling"]
    # Only the global unit has these.
    raw = {**sim.ledger.span(2, 3), **NO_B_OR_C, "A36": None, "A37": None}
    assert_same(answer["counters"], expected(sim.ledger.device, "RenderBasic", raw))
    assert answer["counters"]["GpuCoreClocks"] > 0 and "separate-batch" in answer["flags"]


def test_without_privilege_a_long_span_is_unknown_not_small(drive):
    with drive("tglgt2", "--skip-waits") as gpu:
        gpu("begin 0 RenderBasic; end 0; wait 0; sim paranoid 1; sim draw-time 10s")
        counters = gpu("begin 0; draw 3; end 0; wait 0")["counters"]
    assert counters["GpuCoreClocks"] is None and counters["GpuTime"] > 10e9 - 1000
