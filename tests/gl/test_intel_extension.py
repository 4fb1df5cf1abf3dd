"""GL_INTEL_performance_query, against its Khronos text and the ledger."""

import pytest
from support.gl import (DONOT_FLUSH, FLUSH, GL, INTEL, INVALID_OPERATION, INVALID_VALUE, LLVMPIPE,
                        WAIT, Out, assert_true_to_ledger, flags_of)

on_intel = pytest.mark.parametrize("driver", INTEL)
on_all = pytest.mark.parametrize("driver", [*INTEL, pytest.param(LLVMPIPE, id="llvmpipe")])


@on_intel
def test_values_are_the_ledgers(driver, sim):
    with GL(driver, sim) as gl:
        query = gl.render_basic
        gl("draw 300")
        handle = gl.measure(query)
        gl("draw 300")
        values = gl.read(query, handle)
        assert gl.read(query, handle, DONOT_FLUSH) == values
    assert_true_to_ledger(sim.ledger, values)
    assert dict(values)["VS Threads Dispatched"] == 2400 // 8
    assert ("separate-batch" in flags_of(values)) == driver.has_layer


@on_intel
@pytest.mark.parametrize("glthread", ["false", "true"])
def test_each_of_many_queries_in_flight_counts_only_its_own_draw(driver, glthread, sim):
    with GL(driver, sim, env={"mesa_glthread": glthread}) as gl:
        query = gl.render_basic
        gl(f"series {query} 100")
        threads = [
            dict(gl.read(query, handle))["VS Threads Dispatched"] for handle in range(1, 101)
        ]
    assert threads == [3 * handle for handle in range(1, 101)]


@on_all
def test_enumeration(driver, sim):
    with GL(driver, sim) as gl:
        queries = gl.query_ids()
        for query in queries[:4]:
            name, size, _, instances, capabilities = gl.query_info(query)
            assert (gl.query_id(name), instances, capabilities & 1) == (query, 0, 0)
            end = 0
            for _, offset, length, *_ in gl.counters(query):
                assert offset >= end and offset % length == 0
                end = offset + length
            assert end == size and gl.counters(query)[-1][0] == "PerfqueryFlags"

        gl.GetPerfQueryInfoINTEL(queries[0], 0, None, None, None, None, None)
        gl.GetPerfCounterInfoINTEL(queries[0], 1, 0, None, 0, None, None, None, None, None, None)
        short = gl.GetPerfCounterInfoINTEL(queries[0], 1, 4, Out("4s"), 1, Out("1s"), *[None] * 5)
        assert short == [b"GPU\0", b"\0"]
        assert [gl.GetIntegerv(name, Out("i"))
                for name in (0x94FD, 0x94FE, 0x94FF)] == [256, 256, 1024]
        assert gl.GetBooleanv(0x9500, Out("B")) in (0, 1)


@on_all
def test_errors(driver, sim):
    with GL(driver, sim) as gl:
        query, bad = gl.query_ids()[0], max(gl.query_ids()) + 1
        size, counters = gl.query_info(query)[1:3]
        gl.GetFirstPerfQueryIdINTEL(None, error=INVALID_VALUE)
        gl.GetNextPerfQueryIdINTEL(query, None, error=INVALID_VALUE)
        gl.GetPerfQueryIdByNameINTEL(b"nothing\0", Out("I"), error=INVALID_VALUE)
        for wrong in (0, bad):
            assert gl.GetNextPerfQueryIdINTEL(wrong, Out("I"), error=INVALID_VALUE) == 0
            gl.GetPerfQueryInfoINTEL(wrong, 0, *[None] * 5, error=INVALID_VALUE)
            gl.CreatePerfQueryINTEL(wrong, Out("I"), error=INVALID_VALUE)
        for wrong in (0, counters + 1):
            gl.GetPerfCounterInfoINTEL(query, wrong, 0, None, 0, *[None] * 6, error=INVALID_VALUE)
        for call in (gl.BeginPerfQueryINTEL, gl.EndPerfQueryINTEL, gl.DeletePerfQueryINTEL):
            call(77, error=INVALID_VALUE)

        handle = gl.CreatePerfQueryINTEL(query, Out("I"))
        data = (handle, WAIT, size, Out(f"{size}s"), Out("I"))
        gl.EndPerfQueryINTEL(handle, error=INVALID_OPERATION)
        assert gl.GetPerfQueryDataINTEL(*data, error=INVALID_OPERATION)[1] == 0
        gl.BeginPerfQueryINTEL(handle)
        gl.BeginPerfQueryINTEL(handle, error=INVALID_OPERATION)
        assert gl.GetPerfQueryDataINTEL(*data, error=INVALID_OPERATION)[1] == 0
        gl.EndPerfQueryINTEL(handle)
        gl.GetPerfQueryDataINTEL(handle, WAIT, size, None, Out("I"), error=INVALID_VALUE)
        gl.GetPerfQueryDataINTEL(handle, WAIT, size, Out(f"{size}s"), None, error=INVALID_VALUE)
        assert gl.GetPerfQueryDataINTEL(*data)[1] == size
        gl.BeginPerfQueryINTEL(handle)
        gl.DeletePerfQueryINTEL(handle)
        gl.DeletePerfQueryINTEL(handle, error=INVALID_VALUE)


@on_intel
def test_queries_of_one_type_overlap_and_others_do_not(driver, sim):
    with GL(driver, sim) as gl:
        statistics, render, other = 1, gl.render_basic, gl.query_id("ComputeBasic")
        outer, refused = (gl.CreatePerfQueryINTEL(query, Out("I")) for query in (render, other))
        gl.BeginPerfQueryINTEL(outer)
        gl.BeginPerfQueryINTEL(refused, error=INVALID_OPERATION)
        inner = gl.measure(render, "draw 240")
        counted = gl.measure(statistics, "draw 48")
        gl.EndPerfQueryINTEL(outer)
        assert dict(gl.read(render, outer))["VS Threads Dispatched"] == 36
        assert dict(gl.read(render, inner))["VS Threads Dispatched"] == 30
        assert dict(gl.read(statistics, counted))["N vertices submitted"] == 48
        assert dict(gl.read(statistics, counted))["N fragment shader invocations"] == 16 * 256


@on_intel
def test_only_waiting_waits(driver, sim):
    with GL(driver, sim, "--script", "draw-time 100s") as gl:
        query = gl.render_basic
        handle = gl.measure(query)
        assert gl.read(query, handle, DONOT_FLUSH) is None
        assert gl.read(query, handle, FLUSH) is None
        gl("sim advance 50s")
        assert gl.read(query, handle, DONOT_FLUSH) is None
        gl("sim advance 51s")
        values = gl.read(query, handle)
    assert_true_to_ledger(sim.ledger, values)
