"""OACONTROL: derived by the kernel from a stream's properties, or loaded by a batch."""

import errno
import json
from collections import Counter

import pytest
from kernel_support import NO_B_OR_C
from support.harness import CLI, run
from support.machines import GENERATIONS, on
from support.reference import assert_same, expected


def field(value, high, low):
    return value >> low & (1 << high - low + 1) - 1


@on(GENERATIONS)
def test_the_kernel_derives_each_field(platform, kernel, drive, sim):
    with drive(platform, "--kernel", kernel) as gpu:
        gpu("begin 0 RenderBasic; draw 3; end 0; wait 0")
    (stream,) = sim.ledger.events("stream-open")
    on_, off = sim.ledger.events("oacontrol")
    value, timer, is_xe2 = on_["value"], on_["timer"], platform == "bmg"

    assert off["value"] == 0 and field(value, 0, 0) == 1
    assert field(value, 4, 2) == (1 if is_xe2 else 5)
    if platform == "hsw":
        assert on_["address"] == 0x2360
        assert (field(value, 1, 1), field(value, 31, 12)) == (1, stream["context"])
        has_timer, exponent = field(value, 5, 5), field(value, 11, 6)
    else:
        is_gen12 = platform not in ("bdw", "sklgt2", "icl")
        assert on_["address"] == (0xdaf4 if is_gen12 else 0x2b00)
        assert (field(value, 1, 1), field(value, 8, 8), field(value, 9, 9)) == (0, is_xe2, 0)
        assert on_["oar"] == (0x103 if is_xe2 else 0xb if is_gen12 else 0)
        has_timer, exponent = field(timer, 1, 1), field(timer, 7, 2)
    period_s = 2 ** (exponent + 1) / sim.ledger.device["oa_timestamp_hz"]
    assert has_timer and 0.002 < period_s <= 0.010


def counts_inside_batches(ledger):
    """From the query's first snapshot to its last, without the spans between batches."""
    snapshots = ledger.events("snapshot")[1:-1]
    counts = Counter()
    for before, after in zip(snapshots, snapshots[1:]):
        if before["batch"] == after["batch"]:
            counts.update(after["all"])
            counts.subtract(before["all"])
    return {**counts, **NO_B_OR_C}


def test_on_an_old_kernel_each_batch_loads_and_clears_it(drive, sim):
    with drive("hsw", "--old-kernel") as gpu:
        gpu("draw 30; flush; begin 0 RenderBasic; draw 800; flush; sim advance 1s")
        gpu("context 1; draw 80000; flush; sim advance 1s; context 0; draw 80; flush")
        answer = gpu("draw 720; end 0; draw 30; wait 0")
        gpu("draw 3; flush")

    def bracketed(*commands):
        return ["stall", "oa-on", "snapshot", *commands, "stall", "snapshot", "oa-off"]

    snapshot = ("stall", "snapshot")
    assert [batch["commands"] for batch in sim.ledger.events("batch")] == [
        ["draw"], bracketed(*snapshot, "draw"), ["draw"], bracketed("draw"),
        bracketed("draw", *snapshot, "draw"), ["draw"]]
    assert [event["value"] for event in sim.ledger.events("oacontrol")] == [0x15, 0] * 3
    assert_same(answer["counters"],
                expected(sim.ledger.device, "RenderBasic", counts_inside_batches(sim.ledger)))
    assert answer["counters"]["VsThreads"] == 200 and answer["flags"] == ["simulated"]


def test_batches_that_fill_up_are_bracketed_too(drive, sim):
    with drive("hsw", "--old-kernel") as gpu:
        gpu("begin 0 RenderBasic")
        for query in range(1, 900):
            gpu(f"begin {query} RenderBasic; draw 8; end {query}")
        assert gpu("end 0; wait 0")["counters"]["VsThreads"] == 899
        assert {gpu(f"wait {query}")["counters"]["VsThreads"] for query in range(1, 900)} == {1}
    assert len(sim.ledger.events("batch")) > 2


def test_a_batch_long_enough_to_wrap_gives_no_number(drive):
    with drive("hsw", "--old-kernel", "--skip-waits", "--script", "draw-time 1s") as gpu:
        counters = gpu("begin 0 RenderBasic; draw 8; end 0; wait 0")["counters"]
    assert counters["VsThreads"] is None and counters["GpuTime"] == pytest.approx(1e9, rel=1e-5)


def test_a_hung_batch_between_the_snapshots_is_an_error(drive):
    with drive("hsw", "--old-kernel") as gpu:
        gpu("begin 0 RenderBasic; flush; sim advance 1ms; sim inject hang; draw 8; flush; end 0")
        assert gpu.attempt("wait 0")["status"] == -errno.EIO


@pytest.mark.parametrize("options, message", [([], "does not allow register 0x2360"),
                                              (["--old-kernel"], "leaves OACONTROL set")])
def test_the_simulator_refuses_what_the_parser_does(options, message, drive, sim):
    with drive("hsw", *options, status=1) as gpu:
        gpu("emit 0x11000001 0x2360 0x15; flush")
    assert message in sim.ledger.events("fault")[0]["message"]


@pytest.mark.parametrize("kernel", ["i915", "xe"])
def test_a_media_set_goes_to_the_media_unit(kernel, sim):
    done = run(*sim.command("arlgt1", "--kernel", kernel), CLI, "stat", "-a", "-s", "TestOam",
               "--format", "json", "--", "sleep", "0.1")
    control = sim.ledger.events("oacontrol")[0]
    assert (control["address"], field(control["value"], 3, 1)) == (0x393194, 2)
    counters = json.loads(done.stdout)["rows"][0]["counters"]
    shares = [counters[f"Counter{index}"] / counters["GpuCoreClocks"] for index in range(7)]
    assert shares == pytest.approx([0, 1, 1, 1 / 2, 1 / 3, 1 / 3, 1 / 6], abs=1e-4)
