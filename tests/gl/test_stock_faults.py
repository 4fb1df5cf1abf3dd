"""Faults of Mesa's own implementation, which ours must not share.

The missing counters of AMD groups are in test_amd_extension.py.
"""

import pytest
from support.gl import (DONOT_FLUSH, GL, INTEL, INVALID_OPERATION, INVALID_VALUE, WAIT, Out,
                        assert_true_to_ledger, flags_of, ids)

pytestmark = pytest.mark.parametrize("driver", INTEL)


def test_gpu_time_spans_every_interval_in_the_right_layout(driver, sim):
    """Mesa keeps the last interval only, reads Gen8-11 as Haswell, and stores PERFCNT there."""
    with GL(driver, sim, "--skip-waits", "--script", "draw-time 402ms") as gl:
        query = gl.render_basic
        values = gl.read(query, gl.measure(query))
    assert_true_to_ledger(sim.ledger, values)
    assert dict(values)["GPU Time Elapsed"] >= 402e6 and dict(values)["GPU Busy"] <= 100
    assert not sim.ledger.events("fault")


def test_a_short_buffer_is_not_overrun(driver, sim):
    with GL(driver, sim) as gl:
        handle = gl.measure(gl.render_basic)
        _, written = gl.GetPerfQueryDataINTEL(handle, WAIT, 8, Out("8s"), Out("I"),
                                              error=INVALID_VALUE)
    assert written == 0


def test_unread_queries_block_no_other_set(driver, sim):
    with GL(driver, sim) as gl:
        first, second = gl.render_basic, gl.query_id("ComputeBasic")
        unread = gl.measure(first, "draw 24")
        again = gl.measure(first, "draw 24")
        gl.BeginPerfQueryINTEL(again)
        gl.EndPerfQueryINTEL(again)
        gl.DeletePerfQueryINTEL(again)
        assert dict(gl.read(second, gl.measure(second, "draw 48")))["VS Threads Dispatched"] == 6
        assert dict(gl.read(first, unread))["VS Threads Dispatched"] == 3


def test_reading_does_not_spin(driver, sim):
    """Mesa reads the stream in a loop until the next report, 168 ms away on Haswell."""
    with GL(driver, sim) as gl:
        query = gl.render_basic
        size = gl.query_info(query)[1]
        handle = gl.measure(query)
        gl.Finish()
        gl.GetPerfQueryDataINTEL(handle, DONOT_FLUSH, size, Out(f"{size}s"), Out("I"))
        polled = gl.last
        gl("sim draw-time 400ms")
        gl.GetPerfQueryDataINTEL(gl.measure(query), WAIT, size, Out(f"{size}s"), Out("I"))
        waited = gl.last
    assert polled["cpu_ns"] < 20e6 and waited["cpu_ns"] < 100e6


def test_deleting_a_monitor_keeps_the_stream_until_its_snapshots_ran(driver, sim):
    with GL(driver, sim, "--script", "draw-time 300ms") as gl:
        monitor = gl.monitor(gl.group("RenderBasic"))
        gl.BeginPerfMonitorAMD(monitor)
        gl("draw 3")
        gl.EndPerfMonitorAMD(monitor)
        gl.DeletePerfMonitorsAMD(1, ids(monitor))
        gl.Finish()
    assert len(sim.ledger.events("snapshot")) == 2 and not sim.ledger.events("fault")


def test_a_refused_begin_raises_its_error_at_once(driver, sim):
    with GL(driver, sim) as gl:
        gl("sim inject busy")
        handle = gl.CreatePerfQueryINTEL(gl.render_basic, Out("I"))
        gl.BeginPerfQueryINTEL(handle, error=INVALID_OPERATION)


def test_the_opens_that_the_kernel_allows_anyone_are_used(driver, sim):
    with GL(driver, sim) as gl:
        never_registered, query = gl.query_id("Core"), gl.render_basic
        gl.read(query, gl.measure(query))
        gl("sim paranoid 1")
        gl.BeginPerfQueryINTEL(gl.CreatePerfQueryINTEL(never_registered, Out("I")),
                               error=INVALID_OPERATION)
        if driver.platform not in ("hsw", "tglgt2"):
            return
        gl("sleep 300")
        values = gl.read(query, gl.measure(query))
    assert dict(values)["VS Threads Dispatched"] == 300
    assert ("incomplete" in flags_of(values)) == (driver.platform == "tglgt2")
    assert len(sim.ledger.events("stream-open")) >= 2
