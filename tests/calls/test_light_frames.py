"""Light and detailed frames, and the limits of the GPU's timer, with the scenes of light.c."""

import statistics

import pytest
from support.harness import cli, program

SCENE = program("calls/calls-light")
DRAW_NS = 50_000
HITCH_FRAME = 30
DRAW = {"function": "glDrawArrays"}


def simulate(sim, script, driver="iris", platform="sklgt2"):
    return sim.command(platform, "--driver", driver, "--script", script)


def by(rows, key, value):
    return {row[key]: row[value] for row in rows}


@pytest.mark.parametrize("platform, driver", [("sklgt2", "iris"), ("hsw", "crocus"),
                                              ("hsw", "i965")])
@pytest.mark.real_time
def test_light_frames_have_the_time_of_each_pass_shader_and_scope(analyze, sim, platform, driver):
    recording = analyze([SCENE, "passes", 40], under=simulate(sim, "draw-time 50us", driver,
                                                              platform))
    frames = recording.rows("frame")
    assert 2 <= sum(frame["detailed"] for frame in frames) <= 10
    assert not frames[HITCH_FRAME]["detailed"]

    for frame, depth in (HITCH_FRAME - 1, 20), (HITCH_FRAME, 120):
        only = "--frames", f"{frame}-{frame}"
        for view, key, draws in [("pass", "pass", {"shadow": depth, "window": 40}),
                                 ("shader", "label", {"depth": depth, "sky": 10, "ground": 30}),
                                 ("scope", "scope", {"terrain": 30})]:
            assert by(recording.rows(view, *only), key, "gpu_ns") == pytest.approx(
                {name: count * DRAW_NS for name, count in draws.items()}, rel=0.01)
    shares = by(recording.rows("pass", "--frames", "29-29"), "pass", "gpu_share")
    assert shares == pytest.approx({"shadow": 100 / 3, "window": 200 / 3}, abs=0.5)


@pytest.mark.real_time
def test_light_frames_count_what_full_ones_record(analyze, record):
    light, full = analyze([SCENE, "passes", 40]), record([SCENE, "passes", 40])
    assert {name: count for name, count in light.counts().items() if count} == full.counts()
    for view, key, value in [("frame", "frame", "count"), ("pass", "pass", "count"),
                             ("shader", "label", "count"), ("scope", "scope", "calls")]:
        assert by(light.rows(view), key, value) == by(full.rows(view), key, value)
    assert light.rows("function", function="glBufferData")[0]["size_bytes"] == 40 * 100

    functions = by(full.rows("call"), "call", "function")
    calls = light.report("call", "--limit", "0")
    assert all(functions[call["call"]] == call["function"] for call in calls["rows"])
    assert len(calls["rows"]) + calls["calls_only_in_sums"] == len(functions)
    assert calls["calls_only_in_sums"] > len(functions) / 3
    for frame in light.rows("frame"):
        assert frame["gl_ns"] + frame["program_ns"] + frame["profiler_ns"] == frame["cpu_ns"]


def test_detail_all_has_every_call_and_marks_no_frame(analyze):
    recording = analyze([SCENE, "passes", 6], "--detail", "all")
    assert not any(frame["detailed"] for frame in recording.rows("frame"))
    assert [draw["counters"]["IaVertices"] for draw in recording.rows("call", **DRAW)] == [3] * 360


def test_detail_all_refuses_several_sets(tmp_path):
    done = cli("analyze", "--detail", "all", "-s", "RenderBasic,ComputeBasic", "--", "true",
               status=2, cwd=tmp_path)
    assert "one set" in done.stderr


def test_another_threads_calls_are_not_lost(analyze):
    assert analyze([SCENE, "loader", 3]).counts()["glLineWidth"] == 500


def test_each_window_has_its_own_frames(analyze):
    recording = analyze([SCENE, "windows", 20])
    frames = recording.rows("frame")
    assert [frame["window"] for frame in frames] == [frames[0]["window"], frames[1]["window"]] * 20
    assert len({scene["window"] for scene in recording.report("scene")["rows"]}) == 2
    assert all(frame["cpu_ns"] >= 5e6 for frame in frames[1:])


@pytest.mark.real_time
def test_detailed_frames_take_turns_with_the_sets(analyze, sim):
    recording = analyze([SCENE, "passes", 20], "-s", "RenderBasic,ComputeBasic",
                        under=simulate(sim, "draw-time 50us"))
    detailed = [frame["frame"] for frame in recording.rows("frame") if frame["detailed"]]
    assert len(detailed) >= 3
    for turn, frame in enumerate(detailed[:3]):
        counters = next(draw["counters"] for draw in recording.rows(
            "call", "--frames", f"{frame}-{frame}", **DRAW) if "counters" in draw)
        assert counters["VsThreads"] is not None
        assert (counters.get("TypedBytesRead") is not None) == (turn == 1)
    of_second = [draw["counters"] for draw in recording.rows("call", **DRAW)
                 if draw.get("counters", {}).get("TypedBytesRead") is not None]
    assert of_second and all(counters["VsThreads"] is not None for counters in of_second)
    report = recording.report("shader")
    assert all("incomplete" in row["flags"] for row in report["rows"])
    assert "GpuTime" in report["gpu_times"]


@pytest.mark.real_time
def test_shaders_that_change_too_often_get_their_share_of_the_run(analyze, record, sim):
    under = simulate(sim, "draw-time 0")
    true = by(record([SCENE, "mixed", 2], "--batches", under=under).rows("shader"),
              "label", "gpu_share")
    assert true["large"] > 1.5 * true["small"]
    rows = analyze([SCENE, "mixed", 6], under=under).rows("shader", "--frames", "3-5")
    assert by(rows, "label", "gpu_share") == pytest.approx(true, abs=3)
    assert all("estimated" in row["flags"] for row in rows)


@pytest.mark.real_time
def test_a_stall_in_a_long_row_of_quick_draws_is_that_draws(analyze):
    recording = analyze([SCENE, "row", 4], faults={"STALL_DRAW": 2500})
    slowest = recording.report("call", "--frames", "2-2")["rows"][0]
    assert slowest["function"] == "glDrawArrays" and slowest["cpu_ns"] >= 200e6
    assert recording.counts()["glDrawArrays"] == recording.counts()["glLineWidth"] == 4000


@pytest.mark.parametrize("options", [[], ["--batches"]])
@pytest.mark.parametrize("driver", ["iris", "i965"])
@pytest.mark.real_time
def test_the_wait_for_the_next_batch_is_no_draws_time(record, sim, driver, options):
    recording = record([SCENE, "pauses", 1], *options, under=simulate(sim, "draw-time 1us", driver))
    times = [draw["gpu_ns"] for draw in recording.rows("call", **DRAW)]
    exact = [time for time in times if time is not None]
    assert len(exact) > 0.98 * len(times) == 0.98 * 16000
    assert max(exact) < 1e6 and statistics.median(exact) == pytest.approx(1000, abs=100)


@pytest.mark.real_time
def test_brackets_are_the_profilers_time_and_not_that_of_the_call_that_submits(record, sim):
    def median_profiler_ns(*options):
        recording = record([SCENE, "heavy", 40], "--no-gpu-time", *options,
                           under=simulate(sim, "draw-time 1us", "i965"))
        return statistics.median(frame["profiler_ns"] for frame in recording.rows("frame"))

    assert median_profiler_ns("--batches") > 2 * median_profiler_ns()


@pytest.mark.real_time
def test_a_run_says_how_much_of_it_may_be_idle(analyze, sim):
    row, = analyze([SCENE, "pauses", 2], under=simulate(sim, "draw-time 1us")).rows(
        "shader", "--frames", "1-1")
    assert row["gpu_ns"] > 20e6 and "estimated" in row["flags"]
    assert row["gpu_idle_ns"] > 20e6


@pytest.mark.real_time
def test_a_draw_too_short_for_the_timer_has_no_time_of_its_own(record):
    recording = record([SCENE, "row", 1], faults={"STALL_DRAW": 10**6}, env={"LP_NUM_THREADS": 0})
    report = recording.report("call")
    draws = [row for row in report["rows"] if row["function"] == "glDrawArrays"]
    short = [draw for draw in draws if draw["gpu_ns"] is None]
    assert len(short) > len(draws) / 2 and "too short" in short[0]["reasons"]["gpu_ns"]
    assert all(draw["gpu_ns"] >= report["timestamp_cost_ns"] > 0
               for draw in draws if draw["gpu_ns"] is not None)
    (shader,) = recording.rows("shader")
    assert shader["gpu_p50_ns"] is None and "too short" in shader["reasons"]["gpu_p50_ns"]


@pytest.mark.parametrize("options", [["--detail", "all"], []])
@pytest.mark.real_time
def test_rendering_that_our_timestamp_sets_off_is_not_the_profilers_time(analyze, options):
    """With no threads of its own, llvmpipe renders inside the flush that a timestamp needs."""
    frames = analyze([SCENE, "heavy", 7], *options, env={"LP_NUM_THREADS": 0}).rows("frame")[1:]
    assert statistics.median(frame["profiler_ns"] / frame["cpu_ns"] for frame in frames) < 0.1
    assert 0.7 < statistics.median(frame["gpu_ns"] / frame["cpu_ns"] for frame in frames) <= 1


@pytest.mark.parametrize("scene", ["stall", "late-wait"])
@pytest.mark.real_time
def test_rendering_that_a_call_inside_a_run_sets_off_is_gpu_time(analyze, scene):
    frames = analyze([SCENE, scene, 9], env={"LP_NUM_THREADS": 0}).rows("frame")
    assert 0.7 < statistics.median(frame["gpu_ns"] / frame["cpu_ns"] for frame in frames
                                   if not frame["detailed"]) <= 1
