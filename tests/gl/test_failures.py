"""What a client gets when a query cannot count, whether or not it looks for GL errors."""

import pytest
from support.gl import (AVAILABLE, GL, INVALID_OPERATION, NO_ERROR, PATCHED, Out, assert_failed,
                        layered)

pytestmark = pytest.mark.parametrize(
    "driver", [layered("i965", "hsw"), layered("iris", "sklgt2"), *PATCHED])


def test_a_query_that_never_began_says_so_in_its_data(driver, sim):
    with GL(driver, sim, "--script", "inject busy") as gl:
        handle = gl.CreatePerfQueryINTEL(gl.render_basic, Out("I"))
        gl.BeginPerfQueryINTEL(handle, error=INVALID_OPERATION)
        gl.EndPerfQueryINTEL(handle, error=INVALID_OPERATION)
        values, is_written = gl.read_anyway(gl.render_basic, handle, error=INVALID_OPERATION)
    assert not is_written
    assert_failed(values)


def test_a_refused_begin_keeps_the_result_unless_the_program_goes_on(driver, sim):
    with GL(driver, sim) as gl:
        query = gl.render_basic
        read, unread = gl.measure(query, "draw 24"), gl.measure(query, "draw 48")
        before = gl.read(query, read)
        other = gl.CreatePerfQueryINTEL(gl.query_id("ComputeBasic"), Out("I"))
        gl.BeginPerfQueryINTEL(other)
        for handle in (read, unread):
            gl.BeginPerfQueryINTEL(handle, error=INVALID_OPERATION)
        assert gl.read(query, read) == before
        assert dict(gl.read(query, unread))["VS Threads Dispatched"] == 6

        gl.EndPerfQueryINTEL(read, error=INVALID_OPERATION)
        assert_failed(gl.read_anyway(query, read, error=INVALID_OPERATION)[0])
        gl.EndPerfQueryINTEL(other)
        gl.BeginPerfQueryINTEL(read)
        gl("draw 72")
        gl.EndPerfQueryINTEL(read)
        assert dict(gl.read(query, read))["VS Threads Dispatched"] == 9


def test_a_monitor_on_a_busy_unit_has_an_incomplete_result(driver, sim):
    with GL(driver, sim) as gl:
        monitor = gl.monitor(gl.group("RenderBasic"))
        results = []
        for is_busy in (False, True, False):
            if is_busy:
                # This takes the unit from RenderBasic, whatever the clock does.
                other = gl.CreatePerfQueryINTEL(gl.query_id("ComputeBasic"), Out("I"))
                gl.BeginPerfQueryINTEL(other)
            gl.BeginPerfMonitorAMD(monitor)
            gl("draw 24")
            gl.EndPerfMonitorAMD(
                monitor, error=INVALID_OPERATION if is_busy and driver.has_layer else NO_ERROR)
            results.append(gl.read_monitor(monitor))
            if is_busy:
                gl.EndPerfQueryINTEL(other)
    assert [dict(values)["VS Threads Dispatched"] for values in results] == [3, 0, 3]
    assert_failed(results[1])


def test_a_hang_gives_whole_results_that_are_incomplete(driver, sim):
    with GL(driver, sim, status=None) as gl:
        handle = gl.CreatePerfQueryINTEL(gl.render_basic, Out("I"))
        monitor = gl.monitor(gl.group("RenderBasic"))
        gl("draw 3")
        gl.BeginPerfQueryINTEL(handle)
        gl.BeginPerfMonitorAMD(monitor)
        gl("call glFinish; sim inject hang; draw 3")
        gl.EndPerfMonitorAMD(monitor, error=None)
        gl.EndPerfQueryINTEL(handle, error=None)
        values, is_written = gl.read_anyway(gl.render_basic, handle, error=INVALID_OPERATION)
        assert gl.GetPerfMonitorCounterDataAMD(monitor, AVAILABLE, 4, Out("I"), None, error=None)
        assert gl.read_monitor(monitor) == values
    assert is_written
    assert_failed(values)
