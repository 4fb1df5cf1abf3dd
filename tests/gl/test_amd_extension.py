"""GL_AMD_performance_monitor, against its Khronos text and the ledger."""

import pytest
from support.gl import (AVAILABLE, COUNTER_RANGE, COUNTER_TYPE, GL, INTEL, INVALID_ENUM,
                        INVALID_OPERATION, INVALID_VALUE, LLVMPIPE, PERCENTAGE, RESULT, RESULT_SIZE,
                        Out, assert_true_to_ledger, ids)

on_intel = pytest.mark.parametrize("driver", INTEL)
on_all = pytest.mark.parametrize("driver", [*INTEL, pytest.param(LLVMPIPE, id="llvmpipe")])


def state(gl, monitor):
    return [gl.GetPerfMonitorCounterDataAMD(monitor, name, 4, Out("I"), None)
            for name in (AVAILABLE, RESULT_SIZE)]


@on_intel
def test_a_group_has_its_whole_set_with_the_ledgers_values(driver, sim):
    """Stock fault 6: groups drop shared counters, and percentages are typed as floats."""
    with GL(driver, sim) as gl:
        group = gl.group("RenderBasic")
        monitor = gl.monitor(group)
        gl.BeginPerfMonitorAMD(monitor)
        gl("draw 2400")
        gl.EndPerfMonitorAMD(monitor)
        values = gl.read_monitor(monitor)
        busy = [name for name, _ in values].index("GPU Busy")
        assert gl.GetPerfMonitorCounterInfoAMD(group, busy, COUNTER_TYPE, Out("I")) == PERCENTAGE
        assert gl.GetPerfMonitorCounterInfoAMD(group, busy, COUNTER_RANGE, Out("2f")) == [0, 100]
    assert_true_to_ledger(sim.ledger, values)


@on_all
def test_negative_sizes_are_refused(driver, sim):
    with GL(driver, sim) as gl:
        gl.GetPerfMonitorGroupsAMD(None, -1, Out("I"), error=INVALID_VALUE)
        gl.GetPerfMonitorCountersAMD(0, None, None, -1, Out("I"), error=INVALID_VALUE)
        gl.GetPerfMonitorGroupStringAMD(0, -1, None, Out("4s"), error=INVALID_VALUE)
        gl.GetPerfMonitorCounterStringAMD(0, 0, -1, None, Out("4s"), error=INVALID_VALUE)
        gl.GetPerfMonitorCounterDataAMD(gl.monitor(0), AVAILABLE, -1, Out("I"), None,
                                        error=INVALID_VALUE)


@on_all
def test_strings_and_lists_stay_within_their_buffers(driver, sim):
    with GL(driver, sim) as gl:
        name = gl.group_names()[0]
        assert gl.GetPerfMonitorGroupStringAMD(0, 0, Out("i"), None) == len(name)
        assert gl.GetPerfMonitorGroupStringAMD(0, 4, Out("i"),
                                               Out("4s")) == [3, name[:3].encode() + b"\0"]
        assert gl.GetPerfMonitorCounterStringAMD(0, 0, 4, Out("i"), Out("4s")) == [3, b"GPU\0"]
        assert gl.GetPerfMonitorGroupsAMD(None, 1, Out("I")) == 0
        assert gl.GetPerfMonitorCountersAMD(0, None, None, 2, Out("2I")) == [0, 1]


@on_all
def test_results_come_and_go_as_the_text_says(driver, sim):
    with GL(driver, sim) as gl:
        monitor = gl.GenPerfMonitorsAMD(1, Out("I"))
        gl.SelectPerfMonitorCountersAMD(monitor, True, 0, 3, ids(0, 1, 1))
        assert state(gl, monitor) == [0, 0]
        assert gl.GetPerfMonitorCounterDataAMD(monitor, RESULT, 32, Out("32s"), Out("i"))[1] == 0
        gl.BeginPerfMonitorAMD(monitor)
        gl("draw 30")
        gl.EndPerfMonitorAMD(monitor)
        assert dict(gl.read_monitor(monitor))["N vertices submitted"] == 30
        assert state(gl, monitor) == [1, 32]
        for room, whole in ((0, 0), (12, 0), (20, 16), (31, 16)):
            assert gl.GetPerfMonitorCounterDataAMD(monitor, RESULT, room, Out(f"{room}s"),
                                                   Out("i"))[1] == whole
        gl.SelectPerfMonitorCountersAMD(monitor, False, 0, 1, ids(0))
        assert state(gl, monitor) == [0, 0]


@on_all
def test_errors(driver, sim):
    with GL(driver, sim) as gl:
        bad = len(gl.group_names())
        first, second = gl.monitor(0), gl.monitor(0)
        gl.GetPerfMonitorCountersAMD(bad, None, None, 0, None, error=INVALID_VALUE)
        gl.GetPerfMonitorGroupStringAMD(bad, 0, None, None, error=INVALID_VALUE)
        gl.GetPerfMonitorCounterStringAMD(0, 9999, 0, None, None, error=INVALID_VALUE)
        gl.GetPerfMonitorCounterInfoAMD(0, 9999, COUNTER_TYPE, Out("I"), error=INVALID_VALUE)
        gl.GetPerfMonitorCounterInfoAMD(0, 0, RESULT, Out("I"), error=INVALID_ENUM)
        gl.GenPerfMonitorsAMD(-1, Out("I"), error=INVALID_VALUE)
        gl.DeletePerfMonitorsAMD(1, ids(77), error=INVALID_VALUE)
        for wrong in ((77, 1, 0, 1), (first, 1, bad, 1), (first, 1, 0, -1)):
            gl.SelectPerfMonitorCountersAMD(*wrong, ids(0), error=INVALID_VALUE)
        gl.GetPerfMonitorCounterDataAMD(first, RESULT, 4, None, None, error=INVALID_OPERATION)
        gl.EndPerfMonitorAMD(first, error=INVALID_OPERATION)
        gl.BeginPerfMonitorAMD(first)
        gl.BeginPerfMonitorAMD(first, error=INVALID_OPERATION)
        gl.BeginPerfMonitorAMD(second, error=INVALID_OPERATION)
        gl.DeletePerfMonitorsAMD(1, ids(first))
        gl.BeginPerfMonitorAMD(second)


@on_intel
def test_two_configurations_at_once_are_refused_at_begin(driver, sim):
    with GL(driver, sim) as gl:
        monitor, another = gl.monitor(gl.group("RenderBasic")), gl.group("ComputeBasic")
        gl.SelectPerfMonitorCountersAMD(monitor, True, another, 1, ids(0))
        gl.BeginPerfMonitorAMD(monitor, error=INVALID_OPERATION)
        gl.SelectPerfMonitorCountersAMD(monitor, False, another, 1, ids(0))
        gl.BeginPerfMonitorAMD(monitor)
