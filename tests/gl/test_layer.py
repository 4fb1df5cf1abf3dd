"""How the layer gets into programs, and that it leaves them unharmed."""

import os
import subprocess

import pytest
from support.gl import (AVAILABLE, DONOT_FLUSH, GL, INVALID_ENUM, INVALID_OPERATION, INVALID_VALUE,
                        LAYERED, LLVMPIPE, Driver, Out, assert_true_to_ledger, flags_of, layered,
                        on_xe)
from support.harness import BUILD, CLI, ROOT, cli, program, run
from support.reference import assert_same, expected, intel_sets

EXTENSIONS = {"GL_INTEL_performance_query", "GL_AMD_performance_monitor"}
VERTICES_SUBMITTED = 0x82EE


@pytest.fixture(scope="module")
def display():
    read_end, write_end = os.pipe()
    with subprocess.Popen(["Xvfb", "-displayfd", str(write_end), "-nolisten", "tcp"],
                          pass_fds=[write_end], env={"PATH": os.environ["PATH"]}) as server:
        os.close(write_end)
        with open(read_end) as pipe:
            yield {"DISPLAY": ":" + pipe.readline().strip()}
        server.terminate()


def assert_lists_both_extensions(gl):
    count = gl.GetIntegerv(0x821D, Out("i"))
    one_by_one = [gl.GetStringi(0x1F03, index) for index in range(count)]
    assert sorted(one_by_one) == sorted(gl.GetString(0x1F03).split())
    assert EXTENSIONS <= set(one_by_one) and len(set(one_by_one)) == count


@pytest.mark.parametrize("driver", LAYERED)
@pytest.mark.parametrize("api, executable", [("egl", "gl-drive-dlopen"), ("gles", "gl-drive")])
def test_gl_and_gles_linked_or_loaded(driver, api, executable, sim):
    with GL(driver, sim, api=api, executable=executable) as gl:
        assert_lists_both_extensions(gl)
        query = gl.query_id("RenderBasic")
        values = gl.read(query, gl.measure(query))
    assert_true_to_ledger(sim.ledger, values)
    assert dict(values)["VS Threads Dispatched"] == 300


@pytest.mark.parametrize("driver", [layered("iris", "acmgt3"), on_xe("mtlgt3"), on_xe("bmg"),
                                    on_xe("ptl")])
def test_the_newest_gpus(driver, sim):
    # Mesa 25.0 drives Panther Lake only on request.
    with GL(driver, sim, env={"INTEL_FORCE_PROBE": "b080"}) as gl:
        query = gl.query_id("RenderBasic")
        values = gl.read(query, gl.measure(query))
    assert_true_to_ledger(sim.ledger, values)


@pytest.mark.parametrize("executable", ["gl-drive", "gl-drive-dlopen"])
def test_glx(executable, display, sim):
    with GL(LLVMPIPE, sim, api="glx", executable=executable, env=display) as gl:
        assert_lists_both_extensions(gl)
        assert dict(gl.read(1, gl.measure(1, "draw 30")))["N vertices submitted"] == 30
        gl("context 1 glx; destroy-context 0")
        assert dict(gl.read(1, gl.measure(1, "draw 60")))["N vertices submitted"] == 60


@pytest.mark.unsanitized
@pytest.mark.parametrize("name, platform", [("i965", "hsw"), ("crocus", "hsw"), ("iris", "sklgt2")])
def test_glx_on_intel_drivers(name, platform, sim, tmp_path):
    driver = Driver(name, platform, wrapper=(ROOT / "tests/gl/with-weston.sh", "--use-gl", "--x11"))
    with GL(driver, sim, api="glx", executable="gl-drive-dlopen", env={"XDG_RUNTIME_DIR":
                                                                       tmp_path}) as gl:
        assert_lists_both_extensions(gl)
        values = gl.read(gl.render_basic, gl.measure(gl.render_basic))
    assert_true_to_ledger(sim.ledger, values)


@pytest.mark.parametrize("driver", LAYERED)
def test_two_contexts_take_turns_and_the_unit_is_released_when_idle(driver, sim):
    with GL(driver, sim) as gl:
        first = gl.measure(gl.render_basic, "draw 24")
        gl("context 1")
        second = gl.measure(gl.render_basic, "draw 48")
        assert dict(gl.read(gl.render_basic, second))["VS Threads Dispatched"] == 6
        gl("context 0; destroy-context 1")
        assert dict(gl.read(gl.render_basic, first))["VS Threads Dispatched"] == 3
        gl.read(gl.render_basic, gl.measure(gl.render_basic))
        for _ in range(200):
            gl("sleep 50; sim advance 0")
            if len(sim.ledger.events("stream-close")) == 3:
                return
    pytest.fail("the stream stayed open")


@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), LLVMPIPE])
def test_a_destroyed_context_works_while_it_is_current(driver, sim):
    with GL(driver, sim) as gl:
        handle = gl.measure(1, "draw 30")
        gl("destroy-context 0")
        assert dict(gl.read(1, handle))["N vertices submitted"] == 30
        gl("context 1; context 0")
        gl.DeletePerfQueryINTEL(handle, error=INVALID_VALUE)
        assert dict(gl.read(1, gl.measure(1, "draw 60")))["N vertices submitted"] == 60


def test_results_are_there_after_glfinish(sim):
    """It completes every earlier command, End among them."""
    with GL(Driver("iris", "sklgt2"), sim, "--script", "draw-time 20ms") as gl:
        gl.counters(gl.render_basic)
        monitor = gl.monitor(gl.group("RenderBasic"))
        for _ in range(3):
            handle = gl.measure(gl.render_basic)
            gl.Finish()
            assert gl.read(gl.render_basic, handle, DONOT_FLUSH)
            gl.BeginPerfMonitorAMD(monitor)
            gl.EndPerfMonitorAMD(monitor)
            gl.Finish()
            assert gl.GetPerfMonitorCounterDataAMD(monitor, AVAILABLE, 4, Out("I"), None)


def test_an_empty_buffer_takes_no_character_of_a_name(sim):
    with GL(LLVMPIPE, sim) as gl:
        assert gl.GetPerfMonitorGroupStringAMD(0, 0, Out("i"), Out("4s"))[0] == 0


def test_a_program_may_exit_with_snapshots_queued(sim):
    with GL(Driver("iris", "sklgt2"), sim, "--script", "draw-time 500ms") as gl:
        gl.measure(gl.render_basic)
    assert len(sim.ledger.events("snapshot")) == 2 and not sim.ledger.events("fault")


def test_portable_counts_are_exact_and_overlap(sim):
    with GL(LLVMPIPE, sim) as gl:
        assert gl.query_info(1)[0] == "Portable" and gl.query_ids() == [1]
        outer = gl.CreatePerfQueryINTEL(1, Out("I"))
        gl.BeginPerfQueryINTEL(outer)
        gl("draw 3")
        inner = gl.measure(1, "draw 30")
        gl.EndPerfQueryINTEL(outer)
        outer, inner = gl.read(1, outer), gl.read(1, inner)
    assert [dict(values)["N primitives submitted"] for values in (outer, inner)] == [11, 10]
    assert dict(outer)["GPU Time Elapsed"] >= dict(inner)["GPU Time Elapsed"] > 0
    assert not flags_of(outer)


def test_portable_stays_out_of_display_lists(sim):
    compile_only = 0x1300
    with GL(LLVMPIPE, sim) as gl:
        handle, begun = gl.measure(1, "draw 30"), gl.CreatePerfQueryINTEL(1, Out("I"))
        gl.BeginPerfQueryINTEL(begun)
        gl.NewList(1, compile_only)
        gl.BeginPerfQueryINTEL(handle, error=INVALID_OPERATION)
        gl.EndPerfQueryINTEL(begun, error=INVALID_OPERATION)
        gl.EndList()
        gl.CallList(1)
        gl("draw 60")
        gl.EndPerfQueryINTEL(begun)
        assert [dict(gl.read(1, each))["N vertices submitted"]
                for each in (handle, begun)] == [30, 60]


def test_portable_leaves_the_program_its_choice_of_query_names(sim):
    with GL(LLVMPIPE, sim) as gl:
        gl.measure(1, "draw 30")
        gl.BeginQuery(VERTICES_SUBMITTED, 1)
        gl("draw 6")
        gl.EndQuery(VERTICES_SUBMITTED)
        assert gl.GetQueryObjectuiv(1, 0x8866, Out("I")) == 6


def test_portable_time_covers_the_whole_draw(sim):
    """llvmpipe's own GL_TIME_ELAPSED covers about one tile. Its CPU time is a floor."""
    with GL(LLVMPIPE, sim, env={"LP_NUM_THREADS": 0}) as gl:
        gl("draw 3; call glFinish")
        handle = gl.CreatePerfQueryINTEL(1, Out("I"))
        gl.BeginPerfQueryINTEL(handle)
        cpu_ns = gl("draw 30000")["cpu_ns"]
        gl.EndPerfQueryINTEL(handle)
        cpu_ns += gl.last["cpu_ns"]
        assert dict(gl.read(1, handle))["GPU Time Elapsed"] > 0.75 * cpu_ns


@pytest.mark.parametrize("begin", ["BeginQuery", "BeginQueryARB"])
def test_the_programs_own_queries_errors_and_pixels_are_as_without_us(begin, sim):
    def observe(driver):
        with GL(driver, sim) as gl:
            own = gl.GenQueries(1, Out("I"))
            if driver.has_layer:
                handle = gl.CreatePerfQueryINTEL(1, Out("I"))
                gl.BeginPerfQueryINTEL(handle)
            getattr(gl, begin)(VERTICES_SUBMITTED, own)
            gl("draw 6")
            gl.EndQuery(VERTICES_SUBMITTED)
            gl.Enable(1, error=INVALID_ENUM)
            if driver.has_layer:
                gl.EndPerfQueryINTEL(handle)
                assert flags_of(gl.read(1, handle)) == {"incomplete"}
            return gl.GetQueryObjectuiv(own, 0x8866, Out("I")), gl("pixels")["status"]

    assert observe(LLVMPIPE) == observe(Driver("llvmpipe", has_layer=False))


@pytest.mark.parametrize("example", ["intel-query", "amd-monitor"])
def test_the_examples_print_the_ledgers_values_on_i965(example, sim):
    done = run(*Driver("i965", "hsw").prefix(sim), BUILD / "examples" / example)
    lines = done.stdout.splitlines()
    wanted = expected(sim.ledger.device, "RenderBasic", sim.ledger.span())
    names = intel_sets("hsw")["RenderBasic"]
    printed = [line.split(maxsplit=1) for line in lines[2:-2]]
    assert "Mesa DRI Intel" in lines[0] and "20.3.5" in lines[0] and "SIMULATED" in lines[-1]
    assert [name for _, name in printed] == [names[symbol]["name"] for symbol in wanted]
    assert_same({symbol: float(value) for symbol, (value, _) in zip(wanted, printed)},
                {symbol: value or 0 for symbol, value in wanted.items()}, tolerance=1e-3)
    assert not done.stderr and len(sim.ledger.events("config-add")) == 1


def test_the_example_without_gl(sim):
    assert "Flag: simulated" in run(*sim.command("tglgt2"), BUILD / "examples/own-batch").stdout
    assert len(sim.ledger.events("snapshot")) == 2


@pytest.mark.parametrize("script, advice", [("inject busy", "close the other profiler"),
                                            ("paranoid 1", "perf_stream_paranoid=0")])
def test_run_says_why_a_query_failed(script, advice, sim):
    done = run(*Driver("i965", "sklgt2").prefix(sim, "--script", script),
               BUILD / "examples/intel-query", status=1)
    assert advice in done.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("library", ["libperfquery-layer.so", "gl/calls/libperfquery-calls.so"])
def test_dlsym_finds_of_our_exports_what_it_would_without_us(library):
    path = BUILD / "src/layer" / library
    names = run("nm", "-D", "--defined-only", "--format=just-symbols", path).stdout
    # Only perfquery's own library looks for the hooks that are named after it.
    names = "".join(f"{name}\n" for name in names.split() if not name.startswith("perfquery_"))
    command = [program("gl/lookups"), program("gl/liblookups-module.so")]
    alone = run(*command, input=names).stdout.splitlines()
    assert {"bare: eglGetProcAddress absent,error absent,error absent,error",
            "module: eglGetProcAddress found found absent,error",
            "global: glFinish found found found"} <= set(alone)
    assert run(*command, input=names, env={"LD_PRELOAD": path}).stdout.splitlines() == alone


def test_run_passes_on_the_status_and_notices_a_static_program(tmp_path):
    assert not cli("run", "--", "sh", "-c", "exit 7", status=7).stderr
    assert "cannot run" in cli("run", "--", tmp_path / "missing", status=127).stderr
    run("cc", "-static", "-xc", "-", "-o", tmp_path / "static", input="int main(void) {}")
    assert "never loaded" in run(CLI, "run", "--", tmp_path / "static", status=1).stderr
