"""GPU times and counters of dispatches, which crocus and iris run in a queue of their own."""

import pytest
from support.harness import CLI, DEPS, program, report, run

MESA_25 = ["--mesa", DEPS / "mesa-backports"]

# The starts and ends of the batch and of its brackets, on the simulator.
BRACKETS_NS = 12000


def record_dispatches(record, sim, platform, machine, *options, **keywords):
    """Two dispatches in a row, among draws. The larger takes about twice as long."""
    script = "context 0 egl\ndraw 30000\ndispatch 10000\ndispatch 20000\ndraw 3\ncall glFinish\n"
    recording = record(["sh", "-c", f"printf '{script}' | {program('gl/gl-drive')}"], *options,
                       under=sim.command(platform, *machine), **keywords)
    return recording, recording.rows("call", kind="dispatch")


@pytest.mark.parametrize("platform, machine, engine, glthread", [
    ("chv", ["--driver", "crocus"], "render", "false"),
    ("bdw", [], "render", "false"), ("icl", [], "render", "false"),
    ("tglgt2", [], "render", "true"), ("tglgt2", ["--kernel", "xe", *MESA_25], "render", "false"),
    ("acmgt3", MESA_25, "compute", "false"), ("bmg", MESA_25, "compute", "false")])
def test_each_dispatch_has_its_own_time(platform, machine, engine, glthread, record, sim):
    recording, calls = record_dispatches(record, sim, platform,
                                         [*machine, "--script", "paranoid 1"],
                                         env={"mesa_glthread": glthread})
    batches = [batch for batch in sim.ledger.events("batch") if "dispatch" in batch["commands"]]
    assert [batch["engine"] for batch in batches] == [engine] * 2
    for call, batch in zip(calls, batches, strict=True):
        assert call["flags"] == ["simulated"]
        assert call["gpu_ns"] == pytest.approx(batch["time_ns"] - batch["started_ns"],
                                               abs=BRACKETS_NS)
    assert 1e6 < calls[0]["gpu_ns"] < calls[1]["gpu_ns"]
    assert calls[0]["gpu_start_ns"] < calls[1]["gpu_start_ns"]


def test_a_dispatch_on_crocus_has_its_time(record, sim):
    """Haswell's brackets take in the CPU's time for submitting, which must not matter here."""
    script = "context 0 egl\ndispatch 1\ndraw 3\ncall glFlush\nsim advance 300s\ncall glFinish\n"
    recording = record(["sh", "-c", f"printf '{script}' | {program('gl/gl-drive')}"],
                       under=sim.command("hsw", "--driver", "crocus", "--script", "draw-time 100s"))
    (call,) = recording.rows("call", kind="dispatch")
    assert call["gpu_ns"] == pytest.approx(100e9, rel=0.05) and call["flags"] == ["simulated"]


@pytest.mark.parametrize("platform, machine", [
    ("hsw", ["--driver", "crocus"]), ("sklgt2", []), ("tglgt2", []), ("acmgt3", MESA_25)])
def test_each_dispatch_has_its_counters(platform, machine, record, sim):
    recording, calls = record_dispatches(record, sim, platform, machine, "-s", "RenderBasic")
    assert [(call["counters"]["CsThreads"], call["counters"]["VsThreads"]) for call in calls] == [
        (10000, 0), (20000, 0)]
    assert not {flag for call in calls for flag in call["flags"]} - {"simulated", "separate-batch"}
    assert [call["counters"]["CsThreads"] for call in recording.rows("call", kind="draw")] == [0, 0]


def test_counters_that_need_privilege_for_a_dispatch_are_null(sim, tmp_path):
    run(*sim.command("tglgt2"), "sh", "-ec",
        f"{CLI} register Core; {CLI} sim --control 'paranoid 1';"
        f"{CLI} record --calls -s Core -o out -- {program('gl/gl-drive')}",
        input="context 0 egl\ndraw 24\ndispatch 10000\ncall glFinish\n", cwd=tmp_path)
    rows = {row["kind"]: row for row in report(tmp_path / "out", "--by", "call")["rows"]}
    assert rows["draw"]["counters"]["VsThreads"] == 3
    counters = rows["dispatch"]["counters"]
    assert counters["CsThreads"] is None and "privilege" in rows["dispatch"]["reasons"]["CsThreads"]
    assert counters["CsInvocations"] == sum(batch["counts"].get("CS_INVOCATIONS", 0)
                                            for batch in sim.ledger.events("batch")) > 0


def test_a_dispatch_whose_queue_hangs_has_no_time(record, sim):
    script = "context 0 egl\ndispatch 9000\nsim advance 1s\nsim inject hang\ndispatch 9000\n"
    recording = record(["sh", "-c", f"printf '{script}' | {program('gl/gl-drive')}"],
                       under=sim.command("sklgt2"))
    assert [call["gpu_ns"] is None for call in recording.rows("call", kind="dispatch")] == [
        False, True]


def test_analyze_finds_a_compute_shader_on_iris_in_light_frames(sim, tmp_path):
    run(*sim.command("tglgt2", "--script", "draw-time 5ms"), CLI, "analyze", "--",
        program("findings/planted"), "compute", 20, cwd=tmp_path)
    count = sum(batch["commands"].count("dispatch") for batch in sim.ledger.events("batch"))
    (row,) = [row for row in report(tmp_path / "report.record", "--by", "shader")["rows"]
              if row["label"] == "particles"]
    assert count >= 20 and row["gpu_ns"] == pytest.approx(count * 5e6, rel=0.01)
