"""report --by call, function, shader, scope and frame."""

import json
import re

import pytest
from support.harness import CLI, cli

KINDS = ["other", "draw", "clear", "blit", "dispatch", "texture_upload", "buffer_upload",
         "bind_framebuffer", "swap", "compile", "wait"]


def total(rows, key):
    return sum(row.get(key) or 0 for row in rows)


def test_frames_every_kind_of_work_has_a_row_and_the_rows_add_up(record):
    recording = record("kinds 3")
    frames = recording.rows("frame")
    for frame in frames:
        functions = recording.rows("function", "--frames", "{0}-{0}".format(frame["frame"]))
        assert total(functions, "cpu_ns") == frame["gl_ns"]
        assert sum(frame[f"{kind}_ns"] for kind in KINDS) == frame["gl_ns"]
        assert total(functions, "gpu_ns") == frame["gpu_ns"]
        assert total(functions, "count") == frame["count"]
        assert frame["gl_ns"] + frame["program_ns"] + frame["profiler_ns"] == frame["cpu_ns"]
        assert frame["program_ns"] > 0 and frame["profiler_ns"] > 0
        assert {"draw", "clear", "blit", "dispatch", "bind-framebuffer", "swap"} == {
            row["kind"] for row in functions if row.get("gpu_ns") is not None} - {"texture-upload"}
    assert frames[0]["compile_ns"] > 0 == frames[1]["compile_ns"]
    assert frames[0]["start_ns"] + frames[0]["cpu_ns"] == frames[1]["start_ns"]


@pytest.mark.real_time
def test_functions_are_sorted_by_cost_and_have_percentiles(record):
    recording = record("uploads 100", under=[CLI, "sim", "--platform", "hsw", "--script",
                                             "draw-time 200us", "--"])
    rows = recording.report("function")["rows"]
    costs = [row["cpu_ns"] + row.get("gpu_ns", 0) for row in rows]
    assert costs == sorted(costs, reverse=True)
    row, = recording.rows("function", function="glDrawArrays")
    draws = recording.rows("call", function="glDrawArrays")
    for side in "cpu", "gpu":
        times = sorted(draw[f"{side}_ns"] for draw in draws)
        assert (row[f"{side}_ns"], row[f"{side}_max_ns"]) == (sum(times), times[-1])
        for percent in 50, 95, 99:
            assert row[f"{side}_p{percent}_ns"] == pytest.approx(times[percent - 1], rel=0.01)

    calls = recording.report("call")["rows"]
    limited = recording.report("call", "--limit", "7")
    assert limited["rows"] == calls[:7] and limited["rows_left_out"] == len(calls) - 7


def test_shaders_and_scopes(record):
    recording = record("kinds 4", "--pixels")
    shaders = recording.rows("shader")
    assert [(row.get("label"), row["count"], row.get("pixels")) for row in shaders] == [
        (None, 8, 8 * 16 * 16), (None, 4, None), ("dear", 4, 4 * 256 * 256)]
    draws = recording.rows("call", frame=1, kind="draw")
    assert [draw["framebuffer"] for draw in draws] == [1, 1, 0]

    outer, inner = recording.rows("scope")
    assert (outer["scope"], inner["scope"]) == ("world", 'world/="light"\x1b')
    assert outer["count"] == inner["count"] == 4
    inside = [call for call in recording.rows("call") if "scope" in call]
    assert outer["calls"] == len(inside)
    unresolved = sum(call.get("gpu_ns", 0) is None for call in inside)
    assert 0 <= outer["gpu_ns"] - total(inside, "gpu_ns") <= (
        unresolved * recording.report("call").get("timestamp_cost_ns", 0))
    assert inner["gpu_ns"] == shaders[1]["gpu_ns"]
    assert "\x1b" not in cli("report", recording.path, "--by", "scope").stdout

    again = record("kinds 1").rows("shader")
    assert [row["shader"] for row in again] == [row["shader"] for row in shaders]


@pytest.mark.parametrize("options", [[], ["--no-gpu-time"]])
def test_each_combination_of_a_pipelines_stages_is_a_shader(record, options):
    recording = record("pipelines 50", *options)
    rows = recording.rows("shader")
    assert [(row.get("label"), row["count"]) for row in rows] == [
        ("dot + red", 50), ("dot + blue", 52), ("idle", 3), ("grass", 1), (None, 1)]
    assert rows[-1]["shader"] == "none"
    assert recording.path.read_bytes().count(b"// fragment shader: that of") < 10
    assert [row["shader"] for row in record("pipelines 1").rows("shader")] == [
        row["shader"] for row in rows]


def test_each_program_binary_is_a_shader(record, tmp_path):
    # Mesa has program binaries only if it has a cache.
    rows = record("binaries", env={"MESA_SHADER_CACHE_DIR": tmp_path}).rows("shader")
    assert [(row.get("label"), row["count"]) for row in rows] == [
        ("one", 2), ("two", 4), ("rebuilt", 1)]
    assert rows[2]["shader"] == record("uploads 1").rows("shader")[0]["shader"]


def test_a_failed_link_leaves_the_shader_as_it_was(record):
    assert [row["count"] for row in record("relink").rows("shader")] == [3, 1]


@pytest.mark.real_time
def test_a_slow_upload_in_frames_200_to_260_is_found_and_named(record):
    recording = record("uploads 400", faults={"SLOW_TEXTURE": 2}, env={"LP_NUM_THREADS": 0})
    report = recording.report("frame")
    blamed = {row["frame"] for row in report["rows"] if row["stutter"] and any(
        (cause.get("function"), cause.get("object"), cause["on"]) == ("glTexSubImage2D", 2, "cpu")
        and cause["excess_ns"] > 19e6 for cause in row["causes"])}
    # On a busy machine, any call may lose the CPU for that long.
    assert len(blamed ^ set(range(200, 261))) <= 3
    first, last = map(int, re.match(r'frames (\d+)-(\d+) .*glTexSubImage2D texture 2 "atlas"',
                                    report["stutters"][0]).groups())
    assert abs(first - 200) <= 3 and abs(last - 260) <= 3
    assert recording.rows("frame", "--frames", "230-230")[0]["stutter"]


@pytest.mark.real_time
def test_time_between_calls_is_the_programs(record):
    frames = record("idle").rows("frame")
    assert len(frames) == 20
    assert frames[10]["program_ns"] > 300e6 > frames[10]["thread_cpu_ns"]
    assert frames[10]["causes"][0]["what"] == "the program, between calls"


@pytest.mark.parametrize("options", [[], ["--calls=glFinish"]])
@pytest.mark.real_time
def test_the_drivers_threads_have_their_own_cpu_time(record, options):
    threaded = record("heavy 100", *options, env={"LP_NUM_THREADS": 2}).rows("frame")[3]
    assert threaded["driver_cpu_ns"] > 3 * threaded["thread_cpu_ns"]
    alone = record("heavy 100", *options, env={"LP_NUM_THREADS": 0}).rows("frame")[3]
    assert alone["thread_cpu_ns"] > 3 * alone["driver_cpu_ns"]


def test_a_trace_has_calls_gpu_work_scopes_and_frames(record):
    recording = record("kinds 2")
    events = json.loads(cli("report", recording.path, "--format", "trace").stdout)["traceEvents"]
    categories = [event.get("cat") for event in events]
    calls = recording.rows("call")
    assert categories.count("gl") == len(calls)
    assert categories.count("gpu") == sum(bool(call.get("gpu_start_ns")) for call in calls) > 0
    assert (categories.count("frame"), categories.count("scope")) == (2, 4)


def test_a_cut_recording_gives_its_whole_calls(record):
    recording = record("uploads 50")
    whole = recording.path.read_bytes()
    recording.path.write_bytes(whole[:len(whole) // 2 + 3])
    report = recording.report("frame")
    assert "truncated" in report["flags"] and 5 < len(report["rows"]) < 50


@pytest.mark.parametrize("options", [["--sort", "name"], ["--limit", "-1"], ["-e", "GpuTime"]])
def test_wrong_options_are_named(record, options):
    done = cli("report", record("uploads 1").path, "--by", "call", *options, status=None)
    assert done.returncode and options[1] in done.stderr


def test_an_empty_range_is_named(record):
    path = record("uploads 1").path
    for by in "frame", "function":
        assert "no row lies in" in cli("report", path, "--by", by, "--frames", "7-9").stderr
