"""Whole-GPU streams through the library, against the simulator's ledger."""

import errno
import json
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from recordings.recording_files import (DEVICE, REPORT_LOST, SAMPLE, TOPOLOGY, VERSION, fixture,
                                        save, split)
from support.harness import CLI, Script, Sim, difference, program, report, run
from support.machines import FAMILIES, GENERATIONS, on, total
from support.reference import PLATFORMS, assert_same, expected, intel_sets

KERNELS = {
    platform: [
        kernel for kernel, first, last in (("i915", "hsw", "arlgt2"), ("xe", "tglgt1", "ptl"))
        if PLATFORMS.index(first) <= index <= PLATFORMS.index(last)
    ]
    for index, platform in enumerate(PLATFORMS)
}


def start(sim, platform, kernel, *options, timestamp=1000):
    return Script(*sim.command(platform, "--kernel", kernel, "--ledger-reports", "--timestamp",
                               timestamp, *options), program("streams/stream"))


class Truth:
    """The ledger's counts between the two reports that an answer names."""

    def __init__(self, ledger, timestamp=1000):
        first, *lines = ledger.path.read_text().splitlines()
        self.device = json.loads(first)
        epoch = timestamp * self.device["oa_timestamp_hz"] // self.device["timestamp_hz"]
        # There are thousands of reports, so only those that are needed are parsed.
        self.reports = {(epoch + int(re.search(r'"GPU_TIME": (\d+)', line)[1])) % 2**32: line
                        for line in lines if line.startswith('{"event": "report"')}

    def check(self, answer, set_name="RenderBasic"):
        raw = difference(*(json.loads(self.reports[ticks])["all"] for ticks in answer["ticks"]))
        # Intel gives no routing for this one on Skylakes from revision 5 on.
        if (self.device["platform"], set_name) == ("sklgt2", "MemoryWrites"):
            raw.update({f"{bank}{index}": None for bank in "BC" for index in range(8)})
        raw.update(PERFCNT0=None, PERFCNT1=None)  # no report holds these
        assert_same(answer["counters"], expected(self.device, set_name, raw))


def contexts_of(gpu, *kinds):
    parts = []
    while (answer := gpu.attempt(f"context {len(parts)}"))["status"] == 0:
        parts.append(answer)
    assert answer["status"] == -errno.ENOENT
    return [part for part in parts if not kinds or part["who"] in kinds]


def stream_every_set(folder, platform, kernel, names):
    folder.mkdir()
    sim = Sim(folder)
    with start(sim, platform, kernel) as gpu:
        return sim, {name: gpu(f"open {name}; draw 0 {3000 + 3 * index}; sync; read")
                     for index, name in enumerate(names)}


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_set_gives_the_ledgers_values_as_a_stream(platform, tmp_path):
    names = list(intel_sets(platform))
    # A run mostly waits for the kernel's poll timer, so several simulators share the sets.
    shares = [(tmp_path / f"{kernel}{first}", platform, kernel, names[first:first + 40])
              for kernel in KERNELS[platform] for first in range(0, len(names), 40)]
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda share: stream_every_set(*share), shares))
    assert sum(len(answers) for _, answers in runs) == len(names) * len(KERNELS[platform])
    for sim, answers in runs:
        truth = Truth(sim.ledger)
        for name, answer in answers.items():
            truth.check(answer, name)
            # In some sets the simulator's fixed rates make a difference negative.
            assert [flag for flag in answer["flags"]
                    if flag != "implausible" or name == "RenderBasic"] == ["simulated"], name


@on(GENERATIONS[1:])
def test_other_contexts_are_exact_and_add_up_to_the_whole(platform, kernel, sim):
    # Under execlists the two have different ids only if the first has not ended.
    ms = 500 if kernel == "i915" and platform != "acmgt3" else 3
    with start(sim, platform, kernel, "--script", f"draw-time {ms}ms") as gpu:
        whole = gpu(f"open RenderBasic; draw 0 800; draw 1 80000; sim advance {3 * ms}ms;"
                    f"draw 0 1600; sim advance {2 * ms}ms; sync; read")
        rest, busy = contexts_of(gpu, "idle", "unknown"), contexts_of(gpu, "context")
    Truth(sim.ledger).check(whole)
    first, second, third = sim.ledger.events("batch")
    assert rest[-1]["who"] == "idle"
    assert all(part["counters"].get("GpuBusy", part["counters"].get("GPU_BUSY")) == 0
               for part in rest)
    for part, batches in zip(busy, ([first, third], [second]), strict=True):
        raw = {**total(batches), "PERFCNT0": None, "PERFCNT1": None}
        assert_same(part["counters"], expected(sim.ledger.device, "RenderBasic", raw))
    for name, rounding in ("GpuTime", 4), ("GpuCoreClocks", 0):
        assert sum(part["counters"][name] for part in rest + busy) == pytest.approx(
            whole["counters"][name], abs=rounding)


@pytest.mark.parametrize("platform, kernel, who", [
    ("tglgt2", "i915", "context"), ("acmgt3", "i915", "unknown"), ("bmg", "xe", "unknown")])
@pytest.mark.parametrize("steps", [
    "draw 0 3; sim advance 1s; open RenderBasic 50000000",
    "open RenderBasic 50000000; draw 0 3; sim advance 1s; sync; sim inject lost-report 1;"
    "sim advance 1s; sync; sync; read"], ids=["start", "loss"])
def test_time_with_no_switch_report_is_charged_to_no_one(platform, kernel, who, steps, sim):
    """From DG2 on, only switch reports name a context, and one may be among those lost."""
    with start(sim, platform, kernel, "--script", "draw-time 600s", "--allow-faults") as gpu:
        gpu(f"{steps}; sim advance 1s; sync; read")
        assert [part["who"] for part in contexts_of(gpu)] == [who]
        gpu("close; sim advance 600s")


def test_haswell_says_that_it_names_no_contexts(sim):
    with start(sim, "hsw", "i915") as gpu:
        gpu("open RenderBasic; sync; read")
        answer = gpu.attempt("context 0")
    assert answer["status"] == -errno.ENOTSUP and "which context" in answer["log"]


@pytest.mark.parametrize("platform, kernel, seconds", [
    ("hsw", "i915", 10), ("sklgt2", "i915", 30), ("acmgt3", "i915", 10), ("bmg", "xe", 10)])
def test_counter_wraps_are_undone_whatever_period_is_asked(platform, kernel, seconds, sim):
    script = f"draw-time {seconds}s; eu-active 1"
    with start(sim, platform, kernel, "--script", script) as gpu:
        answer = gpu(
            f"open RenderBasic {60 * 10**9}; draw 0 3; sim advance {seconds + 1}s; sync; read")
    Truth(sim.ledger).check(answer)
    widest = max(sim.ledger.events("batch")[0]["counts"].values())
    assert widest > (2**32 if platform in ("hsw", "bmg") else 2**39)
    assert answer["flags"] == ["simulated"]


@on(FAMILIES)
@pytest.mark.parametrize("bits", [32, 36, 64])
def test_a_stream_crosses_the_timestamps_wrap(platform, kernel, bits, sim):
    timestamp = 2**bits - 100_000_000
    with start(sim, platform, kernel, timestamp=timestamp) as gpu:
        answer = gpu("open RenderBasic 20000000; draw 0 3000; sim advance 10s; sync; read")
    assert answer["ticks"][1] < answer["ticks"][0]
    Truth(sim.ledger, timestamp).check(answer)


@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_an_idle_gap_of_several_timestamp_wraps(platform, kernel, sim):
    with start(sim, platform, kernel) as gpu:
        gpu("open RenderBasic 100000000")
        answer = gpu("sim advance 750s; sync; read")
    assert 750e9 <= answer["counters"]["GpuTime"] < 800e9
    assert answer["flags"] == ["simulated"]


@on([("acmgt3", "i915"), ("mtlgt3", "i915"), ("mtlgt3", "xe"), ("bmg", "xe")])
def test_a_second_reads_as_a_second(platform, kernel, sim):
    with start(sim, platform, kernel, "--script", "draw-time 1s") as gpu:
        gpu("open RenderBasic 20000000; draw 0 3; sim advance 2s; sync; read")
        (busy,) = contexts_of(gpu, "context")
    assert busy["counters"]["GpuTime"] == pytest.approx(1e9, rel=1e-5)


@on(FAMILIES)
def test_intervals_leave_no_gap_and_the_descriptor_polls(platform, kernel, sim):
    with start(sim, platform, kernel) as gpu:
        period_ns = gpu("open RenderBasic 300000")["period_ns"]
        answers = []
        for vertices in 300, 6000, 90000:
            assert gpu(f"draw 0 {vertices}; poll 20000")["status"] == 1
            answers.append(gpu("drain; sync; read"))
    assert 150000 < period_ns <= 300000
    for answer in answers:
        Truth(sim.ledger).check(answer)


@on(FAMILIES)
@pytest.mark.parametrize("fault", ["lost-report 3", "overflow"])
def test_loss_is_flagged_until_it_is_past(platform, kernel, fault, sim):
    with start(sim, platform, kernel) as gpu:
        across = gpu(
            f"open RenderBasic; sim inject {fault}; draw 0 3000; sim advance 20ms; sync; read")
        parts = contexts_of(gpu) if platform != "hsw" else []
        after = gpu("sync; read; draw 0 3000; sync; read")
    assert all("reports-lost" in answer["flags"] for answer in (across, *parts))
    assert after["flags"] == ["simulated"]
    Truth(sim.ledger).check(after)


@on([("hsw", "i915"), ("bmg", "xe")])
def test_a_ring_that_really_overflows_is_flagged(platform, kernel, sim):
    with Script(*sim.command(platform, "--kernel", kernel, "--script", "draw-time 9s; eu-active 1"),
                program("streams/stream")) as gpu:
        answer = gpu("open RenderBasic 100000; draw 0 3; sim advance 8s; sync; read")
    assert "reports-lost" in answer["flags"] and "implausible" not in answer["flags"]


@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_faults_end_in_a_clear_error_or_a_true_result(platform, kernel, sim):
    with start(sim, platform, kernel, "--allow-faults") as gpu:
        gpu("sim inject busy 1")
        busy = gpu.attempt("open RenderBasic")
        gpu("sim inject busy 0; sim paranoid 1")
        denied = gpu.attempt("open RenderBasic")
        interrupted = gpu("sim paranoid 0; sim inject eintr 5; open RenderBasic; draw 0 3000;"
                          "sim inject eintr 5; sync; read")
        hung = gpu("sim inject hang; draw 1 3000; sim advance 100ms; sync; read")
        gpu("sim inject unplug")
        unplugged = gpu.attempt("sync")
        rest = gpu("read")
    assert busy["status"] == -errno.EBUSY and "busy" in busy["log"]
    assert denied["status"] == -errno.EACCES and f"dev.{kernel}." in denied["log"]
    Truth(sim.ledger).check(interrupted)
    Truth(sim.ledger).check(hung)
    assert unplugged["status"] < 0 and "unplugged" in unplugged["log"]
    assert "truncated" in rest["flags"]


@on([("arlgt2", "i915"), ("arlgt2", "xe")])
def test_a_media_set_is_recorded_in_its_own_format(platform, kernel, sim, tmp_path):
    path = tmp_path / "media.record"
    run(*sim.command(platform, "--kernel", kernel, "--ledger-reports", "--timestamp", 1000), CLI,
        "record", "-a", "-s", "MediaSet1", "-o", path, "--", "true")
    reports = [data for kind, data in split(path.read_bytes()) if kind == SAMPLE]
    ticks = [int.from_bytes(data[8:12], "little") for data in (reports[0], reports[-1])]
    (row,) = report(path)["rows"]
    Truth(sim.ledger).check({**row, "ticks": ticks}, "MediaSet1")
    samples = report(path, "--by", "sample")["rows"]
    assert (sum(sample["counters"]["GpuCoreClocks"] for sample in samples)
            == row["counters"]["GpuCoreClocks"] > 0)
    assert {(sample["context"], sample["monotonic_ns"]) for sample in samples} == {(None, None)}


def test_a_recording_charges_no_one_between_a_loss_and_the_next_switch(tmp_path):
    header = [record for record in fixture("dg2-lost") if record[0] in (VERSION, DEVICE, TOPOLOGY)]
    timer, switch = 1 << 19, 1 << 22 | 1 << 16
    reports = [(SAMPLE, struct.pack("<3I244x", reason, 1000 * index, 0x100))
               for index, reason in enumerate([switch, timer, timer, switch, timer])]
    path = save(tmp_path, header + reports[:2] + [(REPORT_LOST, b"")] + reports[2:])
    rows = report(path, "--by", "sample")["rows"]
    assert [row["context"] for row in rows] == [0x100, None, None, 0x100]


def test_a_change_of_frequency_is_flagged(sim):
    with start(sim, "sklgt2", "i915") as gpu:
        answer = gpu("open RenderBasic; sim frequency 600; sync; read")
    assert "frequency-changed" in answer["flags"]
