"""`doctor`, and its self-test on sound and on faulty simulated GPUs."""

import json

import pytest
from support.harness import BUILD, CLI, cli, run

GENERATIONS = ["hsw", "bdw", "sklgt2", "icl", "tglgt2", "acmgt3", "arlgt2", "bmg", "ptl"]
EVERYWHERE = {"gpu", "command-clock", "stream-clock", "stream-period", "stream-layout",
              "stream-values", "known-batch", "query-time", "query-clock", "query-busy", "ranges",
              "query-flags"}
WITH_CONTEXTS = {"second-context", "long-query", "bracketed-batch"}


def doctor(sim, platform, script, *options, program=CLI, status=0):
    done = run(*sim.command(platform, "--script", script), program, "doctor", "--format", "json",
               *options, status=status, cwd=sim.ledger.path.parent)
    return json.loads(done.stdout)["rows"]


def having(status, rows):
    return {row["check"] for row in rows if row["status"] == status}


@pytest.mark.parametrize("platform", ["sklgt2", "bmg"])
def test_with_privilege_everything_works(platform, sim):
    rows = doctor(sim, platform, "paranoid 0")
    assert {"gpu", "sets", "statistics", "busy-time", "queries", "whole-gpu"} <= having("ok", rows)
    assert rows[0]["detail"].startswith("simulated ") and rows[0]["flags"] == ["simulated"]


@pytest.mark.parametrize("platform, sysctl", [("sklgt2", "i915.perf_stream"),
                                              ("bmg", "xe.observation")])
def test_without_it_the_rest_is_listed_as_locked_with_the_fix(platform, sysctl, sim):
    rows = [row for row in doctor(sim, platform, "paranoid 1") if "pci_address" in row]
    assert {"statistics", "busy-time"} <= having("ok", rows)
    assert having("locked", rows) == {"queries", "whole-gpu"}
    assert all(f"dev.{sysctl}_paranoid=0" in row["detail"]
               for row in rows if row["status"] == "locked")


def test_after_register_only_the_global_unit_is_locked(sim):
    script = f"{CLI} register >&2; {CLI} sim --control 'paranoid 1'; {CLI} doctor --format json"
    rows = json.loads(run(*sim.command("tglgt2"), "sh", "-ec", script).stdout)["rows"]
    assert "queries" in having("ok", rows)
    assert having("locked", rows) - {"trace-events"} == {"global-counters", "whole-gpu"}


def test_every_gpu_is_listed_and_a_sleeping_one_is_left_asleep(sim):
    rows = doctor(sim, "hsw,acmgt3", "gpu1 suspend 1; gpu0 inject busy")
    assert [row["status"] for row in rows if row["check"] == "gpu"] == ["ok", "asleep"]
    assert [row["status"] for row in rows if "is busy" in row["detail"]] == ["failed"] * 2
    assert not sim.ledger.events("wake")


def test_a_gpu_that_is_not_there_is_a_failure(sim):
    rows = doctor(sim, "hsw", "paranoid 0", "--device", "07:00.0", status=1)
    assert "this machine has: 0000:00:02.0" in rows[0]["detail"]


@pytest.mark.parametrize("platform", GENERATIONS)
def test_the_self_test_passes_and_leaves_a_small_recording(platform, sim, tmp_path):
    rows = doctor(sim, platform, "paranoid 0", "--selftest", "-o", "gpu.rec")
    assert having("ok", rows) == {row["check"] for row in rows} >= EVERYWHERE
    assert ("stream-ratios" in having("ok", rows)) == (platform not in ("hsw", "bmg", "ptl"))
    assert ("stream-events" in having("ok", rows)) == (platform not in ("bmg", "ptl"))
    assert (having("ok", rows) >= WITH_CONTEXTS) == (platform != "hsw")
    assert (having("ok", rows) >= {"compute-queue", "context-id"}) == (
        platform in ("acmgt3", "arlgt2", "bmg", "ptl"))
    assert (having("ok", rows) >= {"stream-cores", "mixed-reports"}) == (platform in ("bmg", "ptl"))
    assert not any("3DPRIMITIVE" in batch["commands"] or "IA_PRIMITIVES" in batch["counts"]
                   for batch in sim.ledger.events("batch"))

    recording = tmp_path / "gpu.rec"
    assert recording.stat().st_size < 1e6 and b"known-batch" in recording.read_bytes()
    assert (b"mixed-reports-spans" in recording.read_bytes()) == (platform in ("bmg", "ptl"))
    report = json.loads(cli("report", recording, "--by", "total", "--format", "json").stdout)
    assert report["rows"][0]["counters"]["GpuTime"] >= 300e6 and report["flags"] == ["simulated"]


@pytest.mark.parametrize("platform", GENERATIONS)
@pytest.mark.parametrize("fault, checks", [
    ("wrong-layout", {"stream-values", "query-busy"}),
    ("wrong-clock", {"stream-clock", "stream-period", "query-time"})])
def test_the_self_test_fails_on_a_faulty_gpu(platform, fault, checks, sim):
    assert having("failed", doctor(sim, platform, f"inject {fault}", "--selftest",
                                   status=1)) >= checks


@pytest.mark.parametrize("platform, fault, check", [
    ("acmgt3", "wrong-id", "second-context"), ("sklgt2", "wrong-id", "long-query"),
    ("mtlgt3", "wrong-id", "context-id"),
    ("acmgt3", "wrong-source", "compute-queue"), ("bmg", "late-snapshot", "long-query"),
    ("sklgt2", "wrong-context-clock", "bracketed-batch"),
    ("bmg", "wrong-context-clock", "bracketed-batch")])
def test_the_self_test_fails_where_contexts_cannot_be_told_apart(platform, fault, check, sim):
    assert check in having("failed", doctor(sim, platform, f"inject {fault}", "--selftest",
                                            status=1))


@pytest.mark.parametrize("platform, script, check", [
    ("lnl", "inject wrong-layout", "stream-cores"), ("bmg", "rate PEC22 0", "stream-cores"),
    ("bmg", "inject early-clock 100000", "mixed-reports")])
def test_the_self_test_fails_on_wrong_counts_of_xe2(platform, script, check, sim):
    assert check in having("failed", doctor(sim, platform, script, "--selftest", status=1))


def test_the_self_test_notices_a_slow_clock(sim):
    done = run(*sim.command("sklgt2", "--drift", "-300000"), CLI, "doctor", "--selftest", "-o",
               "/dev/null", status=1)
    assert "command-clock     failed" in done.stdout


def test_a_self_test_that_is_locked_out_does_not_pass(sim):
    rows = doctor(sim, "sklgt2", "paranoid 1", "--selftest", status=1)
    assert having("ok", rows) == {"gpu", "command-clock", "known-batch"}
    assert not having("failed", rows)


def test_a_kernel_with_no_i915_perf_is_named_and_is_no_fault_of_the_gpu(sim):
    start = [*sim.command("hsw", "--old-kernel"), CLI, "doctor", "--format", "json"]
    for options, status in (([], 0), (["--selftest", "-o", "/dev/null"], 1)):
        rows = json.loads(run(*start, *options, status=status).stdout)["rows"]
        assert not having("failed", rows) and having("ok", rows) & {"queries", "query-time"}
        assert any("no i915-perf" in row["detail"] for row in rows if row["status"] == "absent")


def test_the_self_test_needs_none_of_intels_sets(sim):
    rows = doctor(sim, "sklgt2", "paranoid 0", "--selftest",
                  program=BUILD / "tests/metrics/cli-without-intel")
    assert having("ok", rows) >= EVERYWHERE | {"stream-events", "query-events"}
