"""Queries around dispatches, which crocus and iris run in a queue of their own."""

from dataclasses import replace

import pytest
from support.gl import GL, Driver, Out, flags_of, layered, on_xe, patched, patched_on_xe
from support.harness import CLI, DEPS

MESA_25 = ("--mesa", DEPS / "mesa-backports")
DG2 = pytest.param(Driver("iris", "acmgt3", MESA_25), id="iris-acmgt3")
REGISTER = ("sh", "-c", f'PERFQUERY_SIM_CAPABLE=1 {CLI} register RenderBasic >&2; exec "$@"', "sh")
STATISTICS = "Pipeline Statistics Registers"
VS_THREADS, CS_THREADS = "VS Threads Dispatched", "CS Threads Dispatched"
TIME, CLOCKS = "GPU Time Elapsed", "GPU Core Clocks"

# Each draw and dispatch takes this long, which dwarfs the snapshots.
WORK_NS = 20e6


def measure(driver, sim, paranoid, work="draw 24; dispatch 500; draw 48; dispatch 70"):
    """RenderBasic and the statistics, both open around the work; then a draw by itself."""
    with GL(replace(driver, wrapper=REGISTER), sim, "--script",
            f"paranoid {paranoid}; draw-time 20ms", api="gles") as gl:
        statistics = gl.query_id(STATISTICS)
        outer = gl.CreatePerfQueryINTEL(statistics, Out("I"))
        gl.BeginPerfQueryINTEL(outer)
        inner = gl.measure(gl.render_basic, work)
        gl.EndPerfQueryINTEL(outer)
        after = gl.measure(gl.render_basic, "draw 24")
        return (gl.read(gl.render_basic, inner), gl.read(statistics, outer),
                gl.read(gl.render_basic, after))


def ledgers(sim, counter):
    return sum(batch["counts"].get(counter, 0) for batch in sim.ledger.events("batch")
               if "dispatch" in batch["commands"])


def work_clocks(sim):
    """Of one draw: the last, which has a batch to itself."""
    return [batch for batch in sim.ledger.events("batch")
            if "draw" in batch["commands"]][-1]["counts"]["GPU_CLOCK"]


def assert_time_and_statistics(sim, counted, statistics, after):
    assert dict(statistics)["N compute shader invocations"] == ledgers(sim, "CS_INVOCATIONS") > 0
    assert min(dict(values)[TIME] for values in (counted, statistics)) > 4 * WORK_NS
    assert "incomplete" not in flags_of(statistics)
    assert dict(after).get(VS_THREADS, 3) == 3 and dict(after).get(CS_THREADS, 0) == 0


@pytest.mark.parametrize("driver", [
    layered("i965", "sklgt2"), layered("crocus", "hsw"), layered("crocus", "chv"),
    layered("iris", "sklgt2"), layered("iris", "tglgt2"), on_xe("tglgt2"), DG2, on_xe("mtlgt3"),
    on_xe("bmg"), patched("crocus", "hsw"), patched("iris", "sklgt2"), patched("iris", "tglgt2"),
    *patched_on_xe("tglgt2", "mtlgt3", "bmg")])
def test_with_privilege_dispatches_are_counted(driver, sim):
    counted, statistics, after = measure(driver, sim, 0)
    assert_time_and_statistics(sim, counted, statistics, after)
    assert not (flags_of(counted) | flags_of(after)) - {"simulated", "separate-batch"}
    if driver.platform != "bmg":
        assert (dict(counted)[VS_THREADS], dict(counted)[CS_THREADS]) == (9, 570)
    # Haswell's time runs on between the batches.
    if driver.platform != "hsw":
        assert dict(counted)[TIME] == pytest.approx(4 * WORK_NS, rel=0.01)
        assert dict(counted)[CLOCKS] == pytest.approx(4 * work_clocks(sim), rel=0.01)


@pytest.mark.parametrize("driver", [layered("crocus", "hsw"), on_xe("tglgt2"), on_xe("bmg"),
                                    patched("crocus", "hsw"), *patched_on_xe("tglgt2", "bmg")])
def test_without_privilege_the_unit_follows_them_where_it_can(driver, sim):
    counted, statistics, after = measure(driver, sim, 1)
    assert_time_and_statistics(sim, counted, statistics, after)
    # What needs privilege makes both incomplete, or neither.
    assert flags_of(counted) - {"separate-batch"} == flags_of(after) - {"separate-batch"}
    if driver.platform == "bmg":
        assert dict(counted)[CLOCKS] == pytest.approx(4 * work_clocks(sim), rel=0.01)
    else:
        assert (dict(counted)[VS_THREADS], dict(counted)[CS_THREADS]) == (9, 570)


@pytest.mark.parametrize("driver", [layered("iris", "tglgt2"), DG2, on_xe("mtlgt3"),
                                    patched("iris", "tglgt2")])
def test_where_it_cannot_they_have_time_and_statistics_and_say_so(driver, sim):
    counted, statistics, after = measure(driver, sim, 1)
    assert_time_and_statistics(sim, counted, statistics, after)
    assert dict(counted)[VS_THREADS] == 9 and "incomplete" in flags_of(counted)


@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), patched("iris", "sklgt2")])
def test_a_context_that_runs_in_the_middle_of_a_dispatch_is_flagged(driver, sim):
    with GL(driver, sim, "--script", "draw-time 40s; timeslice 1ms", api="gles") as gl:
        handle = gl.measure(gl.render_basic, "dispatch 500")
        gl("call glFlush; context 1 gles; draw 24; call glFlush; sim advance 99s; context 0 gles")
        assert "shared-gpu" in flags_of(gl.read(gl.render_basic, handle))


@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), layered("crocus", "hsw")])
def test_a_hang_at_a_dispatch_gives_no_exact_result(driver, sim):
    with GL(driver, sim, api="gles") as gl:
        handle = gl.CreatePerfQueryINTEL(gl.render_basic, Out("I"))
        gl.BeginPerfQueryINTEL(handle)
        gl("call glFinish; sim advance 1s; sim inject hang; dispatch 500")
        gl.EndPerfQueryINTEL(handle, error=None)
        assert "incomplete" in flags_of(gl.read_anyway(gl.render_basic, handle, error=None)[0])


@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), layered("crocus", "hsw"),
                                    patched("iris", "tglgt2")])
def test_a_monitor_counts_them_too(driver, sim):
    with GL(driver, sim, api="gles") as gl:
        monitor = gl.monitor(gl.group("RenderBasic"))
        gl("dispatch 9")
        gl.BeginPerfMonitorAMD(monitor)
        gl("dispatch 500")
        gl.EndPerfMonitorAMD(monitor)
        values = gl.read_monitor(monitor)
    assert dict(values)[CS_THREADS] == 500 and "incomplete" not in flags_of(values)
