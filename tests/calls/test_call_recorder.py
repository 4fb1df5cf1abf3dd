"""record --calls on llvmpipe, with the scenes of scene.c."""

import re
import statistics

import pytest
from support.gl import is_timed
from support.harness import SANITIZER, cli, program, run

DRAW = {"function": "glDrawArrays"}
SCREEN = 256 * 256
EMPTY_SPANS = 15  # with which a context finds what a timestamp costs


def test_every_call_has_its_number_frame_and_time(record):
    recording = record("uploads 5", "--thread-cpu")
    calls = recording.rows("call")
    assert [call["call"] for call in calls] == list(range(len(calls)))
    assert [call["function"] for call in calls if call["frame"] == 3] == [
        "glBindTexture", "glTexSubImage2D", "glBindTexture", "glTexSubImage2D", "glBufferData",
        "glDrawArrays", "eglSwapBuffers"]
    for call, following in zip(calls, calls[1:]):
        assert 0 < call["cpu_ns"] <= following["start_ns"] - call["start_ns"]
        assert call["thread_cpu_ns"] > 0
        assert ("gpu_ns" in call) == (call["kind"] not in ("other", "compile", "wait"))
        assert call.get("gpu_start_ns", call["start_ns"]) > call["start_ns"] - 10**9


def test_uploads_name_their_object_size_and_format(record):
    def describe(call):
        return [call.get(key)
                for key in ("object", "label", "size_bytes", "format", "width", "height")]

    calls = record("uploads 1").rows("call")
    assert [describe(call) for call in calls if call["kind"].endswith("upload")] == [
        [1, "font", 4096, "GL_RGBA8", 32, 32], [2, "atlas", 4096, "GL_RGBA8", 32, 32],
        [1, "font", 2048, "GL_RGBA", 32, 16], [2, "atlas", 2048, "GL_RGBA", 32, 16],
        [5, None, 100, "GL_STREAM_DRAW", None, None]]


@pytest.mark.parametrize("options", [[], ["--no-gpu-time"]])
def test_globs_and_frames_limit_what_is_recorded(record, options):
    recording = record("uploads 9", "--calls=glDraw*,glBufferData", "--frames", "2-4", *options)
    assert recording.counts() == {"glBufferData": 3, "glDrawArrays": 3}
    frames = recording.rows("frame")
    assert [frame["frame"] for frame in frames] == [2, 3, 4]
    assert frames[0]["program_ns"] is None
    assert all(is_timed(draw) != bool(options) for draw in recording.rows("call"))
    assert recording.rows("shader")[0]["shader"] != "none"


def test_a_heavy_draw_takes_its_wall_time_on_the_gpu(record):
    recording = record("heavy 300")
    walls = [int(line) for line in recording.stdout.split()]
    ratios = [draw["gpu_ns"] / wall for draw, wall in zip(recording.rows("call", **DRAW), walls)]
    assert 0.75 < statistics.median(ratios[1:]) <= 1


@pytest.mark.parametrize("options", [[], ["--pixels"]])
def test_the_programs_queries_and_errors_are_as_without_us(record, scene, options):
    alone = run(scene, "queries").stdout
    assert f"samples {2 * SCREEN}, timed 1, error 0" in alone and "error 500" in alone
    recording = record("queries", *options)
    assert recording.stdout == alone
    draws = recording.rows("call", **DRAW)
    assert all(is_timed(draw) for draw in draws)
    if options:
        assert [draw["pixels"] for draw in draws] == [SCREEN, None, None, SCREEN, SCREEN]


@pytest.mark.parametrize("options", [[], ["--pixels"], ["-s", "Portable"]])
def test_query_names_need_not_be_generated(record, scene, options):
    """The scene checks its own results."""
    run(scene, "made-up-names")
    draws = record("made-up-names", *options).rows("call", **DRAW)
    assert len(draws) == 93 and all(is_timed(draw) for draw in draws)
    if "Portable" in options:
        assert {draw["counters"]["IaVertices"] for draw in draws[:91]} == {3}


def test_begin_to_end_is_one_draw_and_lists_work(record):
    draws = record("lists", "--pixels").rows("call", kind="draw")
    assert [(draw["function"], draw.get("pixels", "no work")) for draw in draws] == [
        ("glEnd", SCREEN // 2), ("glEnd", "no work"), ("glEnd", None), ("glCallList", SCREEN // 2),
        ("glDrawArrays", SCREEN)]
    assert "display list" in draws[2]["reasons"]["gpu_ns"]
    assert [draw["program"] for draw in draws] == [0, 0, 0, 0, 1]


def test_threads_and_shared_contexts(record):
    recording = record("threads 500")
    draws = recording.rows("call", **DRAW)
    assert len({draw["thread"] for draw in draws}) == len({draw["context"] for draw in draws}) == 3
    assert all(is_timed(draw) for draw in draws)
    assert [(row["program"], row["count"]) for row in recording.rows("shader")] == [
        (1, 1000), (1, 1)]
    assert recording.rows("frame")[0]["other_threads_gl_ns"] > 0


def test_a_disjoint_time_is_null_and_the_program_hears_of_it(record):
    recording = record("disjoint 6", faults={"DISJOINT_FRAME": 3})
    assert recording.stdout == "001000"
    unknown = [call for call in recording.rows("call") if "gpu_ns" in call and not is_timed(call)]
    assert [call["frame"] for call in unknown] == [2]
    assert "disjoint" in unknown[0]["reasons"]["gpu_ns"]


@pytest.mark.parametrize("options", [[], ["--no-gpu-time"]])
def test_a_disjoint_time_is_null_among_the_counters_too(record, options):
    recording = record("disjoint 6", "-s", "Portable", *options, faults={"DISJOINT_FRAME": 3})
    assert recording.stdout == "001000"
    times = [draw["counters"]["GpuTime"] for draw in recording.rows("call", **DRAW)]
    assert times.count(None) == 1 and None in times[2:4]


def test_a_wrap_of_the_gpus_clock_costs_no_later_call_its_start(record):
    recording = record("uploads 5", faults={"WRAP_FRAME": 2}, env={"LP_NUM_THREADS": 0})
    swap, = recording.rows("call", function="eglSwapBuffers", frame=1)
    assert swap["gpu_ns"] is None and "wrapped" in swap["reasons"]["gpu_ns"]
    assert all(draw.get("gpu_start_ns") for draw in recording.rows("call", **DRAW))


def test_no_time_is_off_by_a_wrap_of_the_gpus_clock(record):
    recording = record("uploads 3", faults={"STALL_TEXTURE": 2}, env={"LP_NUM_THREADS": 0})
    read_late, stalled = recording.rows("call", function="glTexSubImage2D", frame=1)
    assert stalled["cpu_ns"] >= 70e9 and stalled["gpu_ns"] is None
    assert (read_late.get("gpu_start_ns") or 0) < read_late["start_ns"] + 60e9


@pytest.mark.unsanitized
def test_overhead_100000_draws_use_a_bounded_pool_and_never_wait(record):
    recording = record("never-swap 100000", faults={"COUNT": 1}, env={"LP_NUM_THREADS": 0})
    assert re.search("queries 16384, waits 0", recording.stdout)
    report = recording.report("function")
    draws = report["rows"][0]
    assert (draws["count"], draws["gpu_missing"]) == (100001, 0)
    assert report["profiler_ns"] > 0


def test_a_full_pool_costs_times_but_no_wait(record):
    recording = record("never-swap 9000", "--calls=glDrawArrays",
                       faults={"COUNT": 1, "GPU_BEHIND": 1}, env={"LP_NUM_THREADS": 0})
    assert int(re.search(r"queries (\d+), waits 0", recording.stdout)[1]) <= 16384
    draws, = recording.rows("function")
    assert (draws["count"], draws["gpu_missing"]) == (9001, 9001 - (8192 - EMPTY_SPANS))
    assert "incomplete" in draws["flags"]


def test_a_hung_gpu_does_not_end_the_program(record):
    draw, = record("uploads 1", faults={"GPU_HUNG": 1}).rows("call", **DRAW)
    assert draw["gpu_ns"] is None and "before the time was read" in draw["reasons"]["gpu_ns"]


def test_a_hung_gpu_does_not_end_a_program_whose_draws_are_counted(record):
    """The status is record's own, for a recording with no counters."""
    recording = record("uploads 1", "-s", "Portable", "--no-gpu-time", faults={"GPU_HUNG": 1},
                       status=1)
    assert "no draw has counters" in recording.stderr
    assert recording.counts()["glDrawArrays"] == 1


def test_a_crash_keeps_every_call(record):
    recording = record("crash 4", status=128 + 9)
    draws = recording.rows("call", **DRAW)
    assert [draw["frame"] for draw in draws] == [0, 1, 2, 3, 4]
    assert draws[-1]["gpu_ns"] is None
    assert len(recording.rows("frame")) == 4


def test_a_child_is_a_process_of_its_own(record):
    recording = record("fork 3")
    child, = recording.rows("call", function="eglGetError")
    draws = recording.rows("call", **DRAW)
    assert [draw["frame"] for draw in draws] == list(range(6))
    assert (child["call"], child["frame"]) == (0, 0) and child["process"] != draws[0]["process"]


def test_a_childs_exit_runs_the_programs_handlers_but_not_nvidias(record, scene):
    libraries = [SANITIZER, str(program("calls/libnvidia-glfake.so"))]
    env = {"LD_PRELOAD": ":".join(filter(None, libraries))}
    assert run(scene, "fork", env=env).stdout.count("torn down") == 2
    assert record("fork", env=env).stdout == "goodbye\ntorn down\ngoodbye\n"


def test_the_frames_of_a_program_that_is_executed_follow_the_earlier_ones(record):
    recording = record("restart 3")
    assert [draw["frame"] for draw in recording.rows("call", **DRAW)] == list(range(5))
    assert [frame["frame"] for frame in recording.rows("frame")] == list(range(5))


def test_a_program_that_never_swaps_has_one_unfinished_frame(record):
    frame, = record("never-swap 10").rows("frame")
    assert frame["unfinished"] and frame["gpu_ns"] > 0 and not frame["stutter"]


def test_a_context_destroyed_with_queries_open_keeps_its_times(record):
    draws = record("destroy 3").rows("call", **DRAW)
    assert [is_timed(draw) for draw in draws] == [True] * 4


def test_no_timer_queries_gives_cpu_times_and_says_so(record):
    recording = record("uploads 2", env={"MESA_EXTENSION_OVERRIDE": "-GL_ARB_timer_query"})
    assert "no timer queries" in recording.stderr
    row, = recording.rows("function", **DRAW)
    assert row["cpu_ns"] > 0 and row["gpu_ns"] is None
    assert "no timer queries" in row["reasons"]["gpu_ns"]


@pytest.mark.parametrize("command, options, status, message", [
    (["true"], [], 1, "made no GL call"),
    ("uploads 1", ["--calls=glNope*"], 1, "no call that matches"),
    ("uploads 1", ["--calls=glDraw*, glTexx*"], 0, 'matches "glTexx*"'),
    ("uploads 1", ["--calls="], 2, "needs functions"),
    ("uploads 1", ["--pixels", "--no-gpu-time"], 2, "--pixels needs"),
    ("uploads 1", ["-s", "RenderBasic"], 1, "-s Portable"),
])
def test_mistakes_are_named(record, command, options, status, message):
    assert message in record(command, *options, status=status).stderr


def test_an_option_of_calls_needs_calls(tmp_path):
    done = cli("record", "--pixels", "-o", tmp_path / "x", "true", status=2)
    assert "goes with --calls" in done.stderr


def test_a_flight_recording_begins_with_a_whole_frame(record):
    recording = record("uploads 262", "--last", "0.4", faults={"SLOW_TEXTURE": 2})
    frames = [frame for frame in recording.rows("frame") if "count" in frame]
    assert 200 < frames[0]["frame"] < frames[-1]["frame"] == 261
    assert {frame["count"] for frame in frames} == {7}


def test_calls_and_batches_share_one_layer(record, scene, sim):
    command = ["sh", "-c", f'echo "$LD_PRELOAD"; exec "{scene}" uploads 4']
    recording = record(command, "--batches", under=sim.command("sklgt2"))
    assert "libperfquery-layer" not in recording.stdout
    assert recording.counts()["eglSwapBuffers"] == 4
    assert recording.report("batch")["rows"]


def test_the_portable_set_counts_each_draw(record):
    draws = record("uploads 3", "-s", "Portable").rows("call", **DRAW)
    assert [draw["counters"]["IaVertices"] for draw in draws] == [3, 3, 3]


def test_the_portable_set_works_on_intel_drivers_too(record, sim):
    draws = record("uploads 2", "-s", "Portable", under=sim.command("sklgt2")).rows("call", **DRAW)
    assert [draw["counters"]["IaVertices"] for draw in draws] == [3, 3]


@pytest.mark.parametrize("platform", ["hsw", "sklgt2"])
def test_each_draw_has_oa_counters(record, sim, platform):
    recording = record("uploads 4", "-s", "RenderBasic", under=sim.command(platform))
    draws = recording.rows("call", **DRAW)
    clocks = [draw["counters"]["GpuCoreClocks"] for draw in draws]
    assert clocks == [sim.ledger.span(2 * index, 2 * index + 1)["GPU_CLOCK"] for index in range(4)]
    assert all("simulated" in draw["flags"] and draw["gpu_ns"] > 0 for draw in draws)
    for by in "shader", "frame":
        assert sum(row["counters"]["GpuCoreClocks"] for row in recording.rows(by)) == sum(clocks)


def test_a_context_that_is_destroyed_elsewhere_keeps_its_last_counters(record, sim):
    under = sim.command("sklgt2", "--script", "draw-time 100ms")
    draws = record("put-aside 2", "-s", "RenderBasic", under=under).rows("call", **DRAW)
    assert [draw["counters"]["GpuTime"] >= 100e6 for draw in draws] == [True, True]
