"""Scenes, stutters and their causes, on frames whose truth is known because they are made up."""

import csv
import io
import random
from dataclasses import replace

import pytest
from scenes.invented_frames import (DETAILED, LIGHT, SHARED, Call, Frame, draw, report,
                                    run_of_draws, upload, write)
from support.harness import cli

WATER, SKY = 0xb << 60, 0xc << 60
START = Frame(300, [Call("glLinkProgram", 200), upload(50)])
STARTUP = ("start-up", 0, 0)


@pytest.fixture
def analyse(tmp_path):
    """Gives the scenes as (kind, first frame, last frame), and the stutters' rows by frame."""
    def run(frames, *options):
        path = write(tmp_path / "r", frames, {WATER: "water", 3: "reflection"})
        return ([(row["kind"], row["first_frame"], row["last_frame"])
                 for row in report(path, "scene", *options)["rows"]],
                {row["frame"]: row for row in report(path, "frame", *options)["rows"]
                 if row["stutter"]})
    return run


def same(count, *arguments, **more):
    return [Frame(*arguments, **more) for _ in range(count)]


def causes(row):
    return [(cause["what"], cause["on"], round(cause["excess_ns"] / 1e6, 1))
            for cause in row["causes"]]


@pytest.mark.parametrize("heavy", [Frame(100), Frame(100, [draw(shader=WATER)]),
                                   Frame(5, [draw()] * 40)])
def test_a_heavier_scene_is_a_scene_and_its_loading_frame_is_set_apart(analyse, heavy):
    assert analyse([START, *same(900, 3), START, *[heavy] * 75]) == (
        [STARTUP, ("steady", 1, 900), ("loading", 901, 901), ("steady", 902, 976)], {})


def test_a_scene_may_come_back(analyse):
    assert analyse([START, *same(200, 10), *same(100, 30), *same(200, 10)]) == (
        [STARTUP, ("steady", 1, 200), ("steady", 201, 300), ("steady", 301, 500)], {})


@pytest.mark.parametrize("loading", [
    Frame(60, [upload(50), draw()]), Frame(60, [Call("glLinkProgram", 50), draw()]),
    Frame(60, program=55), Frame(10, [upload(2), draw()]), Frame(10, [])])
def test_stalls_after_loading_are_the_stutters(analyse, loading):
    stall = Frame(45, [upload(35), draw()])
    scenes, stutters = analyse([START, *[loading] * 20, *(same(99, 10) + [stall]) * 5, Frame(10)])
    assert scenes == [STARTUP, ("loading", 1, 20), ("steady", 21, 521)]
    assert list(stutters) == [120, 220, 320, 420, 520]
    assert all(causes(row) == [("glTexSubImage2D texture 7", "cpu", 35)]
               for row in stutters.values())


def test_uploads_in_every_frame_are_no_loading(analyse):
    assert analyse([START, *same(100, 30, [upload(25), draw()])]) == (
        [STARTUP, ("steady", 1, 100)], {})


@pytest.mark.parametrize("count, slow", [(61, Frame(30, [upload(20), draw()])),
                                         (15, Frame(30, program=20))])
def test_a_burst_inside_a_scene_is_stutters(analyse, count, slow):
    scenes, stutters = analyse([START, *same(199, 10), *[slow] * count, *same(200, 10)])
    assert scenes == [STARTUP, ("steady", 1, 399 + count)]
    assert list(stutters) == list(range(200, 200 + count))
    assert {row["usual_ns"] for row in stutters.values()} == {10e6}


def test_no_busy_machine_explains_a_hundred_times_the_frame_time(tmp_path):
    quick, slow = (Frame(ms, [upload(0.9 * ms, size=64)], thread_cpu=0.1) for ms in (0.05, 20))
    path = write(tmp_path / "r", [START, *[quick] * 199, *[slow] * 61, *[quick] * 139],
                 renderer="llvmpipe")
    assert [row["frame"] for row in report(path, "frame")["rows"]
            if row["stutter"]] == list(range(200, 261))


@pytest.mark.parametrize("period", [5, 8, 12])
def test_frequent_periodic_stalls_stay_stutters(analyse, period):
    frames = [Frame(9, program=7) if at % period == 4 else Frame(2) for at in range(1, 300)]
    scenes, stutters = analyse([START, *frames])
    assert scenes == [STARTUP, ("steady", 1, 299)]
    assert list(stutters) == list(range(4, 300, period))


@pytest.mark.parametrize("times", [
    [10] * 4, [1000, 2600], [500, 520, 480, 510, 490, 505], [8, 25] * 200, [8, 8, 30] * 200,
    [5 * 1.002**at for at in range(1000)], [40 / 1.01**at for at in range(200)],
], ids=["few", "two", "slow", "alternating", "every third", "drifting up", "drifting down"])
def test_one_scene_without_stutters(analyse, times):
    assert analyse([START, *map(Frame, times)]) == ([STARTUP, ("steady", 1, len(times))], {})


def test_five_frames_may_have_a_stutter(analyse):
    scenes, stutters = analyse([START, *map(Frame, [10, 10, 200, 10])])
    assert (scenes, list(stutters)) == ([STARTUP, ("steady", 1, 4)], [3])


def test_a_few_slow_frames_are_a_scene(analyse):
    assert analyse([START, *same(100, 5), *same(4, 500)]) == (
        [STARTUP, ("steady", 1, 100), ("steady", 101, 104)], {})


def test_under_vsync_work_tells_scenes_apart_and_each_missed_refresh_is_a_stutter(analyse):
    frames = [START, *same(200, 16.7), *same(300, 16.7, [draw(shader=WATER)] * 30)]
    missed = sorted(random.Random(1).sample(range(210, 500), 20))
    for at in missed:
        frames[at].time *= 2
    scenes, stutters = analyse(frames)
    assert scenes == [STARTUP, ("steady", 1, 200), ("steady", 201, 500)]
    assert list(stutters) == missed


@pytest.mark.parametrize("seed", range(20))
def test_planted_scenes_and_stalls_are_found_exactly(analyse, seed):
    chance = random.Random(seed)
    frames, scenes, stalls = [START], [STARTUP], []
    time, spread = chance.uniform(2, 20), chance.uniform(0, 0.2)
    for scene in range(chance.randint(1, 5)):
        first, count = len(frames), chance.randint(160, 400)
        calls = [draw(shader=WATER + scene)] * chance.randint(1, 6)
        time *= chance.choice([1, 3, 1 / 3] if time > 6 else [1, 3])
        frames += [Frame(time * chance.uniform(1 - spread, 1 + spread), calls)
                   for _ in range(count)]
        scenes.append(("steady", first, first + count - 1))
        places = chance.sample(range(first + 5, first + count - 5), 10)
        for at in places[:chance.randint(0, 5)]:
            frames[at] = Frame(4 * time, [upload(3 * time), *calls])
            stalls.append(at)
        for at in places[5:]:
            frames[at] = Frame(30 * time, calls, flags=DETAILED)
    found, stutters = analyse(frames)
    assert (found, list(stutters)) == (scenes, sorted(stalls))


@pytest.mark.parametrize("seed", range(20))
def test_a_busy_machine_makes_no_scenes_and_few_stutters(analyse, seed):
    """A thread runs for 3 ms, and then each of the other runnable ones may."""
    chance = random.Random(seed)
    work = chance.choice([0.5, 2, 10, 30])
    frames, others, ran = [START], 1, 0
    for _ in range(1000):
        if chance.random() < work / 1000:
            others = chance.randint(0, 4)
        cpu = work * chance.uniform(0.9, 1.2)
        turns, ran = divmod(ran + cpu, 3)
        waited = sum(chance.uniform(0, 6) for _ in range(int(turns) * others))
        frames.append(Frame(cpu + waited, thread_cpu=cpu))
    stall = 100 + 12 * work
    frames[500] = Frame(frames[500].time + stall, program=stall, thread_cpu=work)
    scenes, stutters = analyse(frames)
    assert [scene[0] for scene in scenes] == ["start-up", "steady"]
    assert 500 in stutters and len(stutters) <= 20


def test_irregular_stalls_of_the_program_are_no_noise(analyse):
    frames = [START, *same(300, 2)]
    stalls = sorted(random.Random(2).sample(range(5, 300), 25))
    for at in stalls:
        frames[at] = Frame(10, program=8)
    assert list(analyse(frames)[1]) == stalls


@pytest.mark.parametrize("renderer, expected", [("llvmpipe", [60]), ("Iris", [30, 60])])
def test_a_software_renderer_stutters_only_by_work(tmp_path, renderer, expected):
    frames = [START, *same(100, 2, [draw(1)], thread_cpu=2)]
    frames[30], frames[60] = (Frame(12, [draw(11)], thread_cpu=cpu) for cpu in (2, 12))
    rows = report(write(tmp_path / "r", frames, renderer=renderer), "frame")["rows"]
    assert [row["frame"] for row in rows if row["stutter"]] == expected


def test_detailed_frames_are_marked_and_in_no_statistics(tmp_path):
    path = write(tmp_path / "r", [Frame(400, flags=DETAILED) if at % 10 == 5 else Frame(10)
                                  for at in range(101)])
    scene = report(path, "scene")["rows"][1]
    assert (scene["frames"], scene["ordinary_frames"], scene["detailed_frames"]) == (100, 90, 10)
    assert (scene["frame_max_ns"], scene["fps"], scene["stutters"]) == (10e6, 100, 0)
    frames = report(path, "frame")
    assert frames["frame_max_ns"] == 10e6
    assert [row["frame"] for row in frames["rows"] if row["detailed"]] == list(range(5, 100, 10))


def test_the_profiler_makes_no_stutter(analyse):
    frames = [START, *same(100, 10)]
    frames[20] = Frame(50, [draw(profiler=40)])
    frames[40:42] = Frame(50, flags=DETAILED), Frame(50)
    frames[60] = Frame(80, [draw(profiler=40)], program=30)
    _, stutters = analyse(frames)
    assert list(stutters) == [60]
    assert causes(stutters[60]) == [("the program, between calls", "cpu", 30)]


def rendered(water=2, sky=2, wait=4, program=0):
    calls = [draw(water, WATER, framebuffer=3), draw(sky, SKY, framebuffer=3), draw(1)]
    return Frame(wait + program + 1, [*calls, Call("glFinish", wait)], program)


SHADER = 'shader b0000000 "water" in pass "reflection"'


@pytest.mark.parametrize("frames, expected", [
    ([rendered(), rendered(water=32, wait=34)], [(SHADER, "gpu", 30)]),
    ([rendered(water=32), rendered(wait=34)], [(SHADER, "gpu", 30)]),
    ([rendered(), rendered(water=17, sky=17, wait=34)], [('pass "reflection"', "gpu", 30)]),
    ([rendered(), rendered(water=22, wait=34)], [(SHADER, "gpu", 20), ("glFinish", "cpu", 10)]),
    ([rendered(), rendered(water=32, program=30)], [("the program, between calls", "cpu", 30)]),
    ([rendered(), rendered(wait=34)], [("glFinish", "cpu", 30)]),
], ids=["shader", "a frame late", "pass", "in part", "not waited for", "only a wait"])
def test_a_wait_for_the_gpu_counts_once_and_for_the_work(analyse, frames, expected):
    _, stutters = analyse([START, *[rendered()] * 50, *frames, *[rendered()] * 50])
    assert list(stutters) == [52] and causes(stutters[52]) == expected
    assert stutters[52]["causes"][0].get("pass") == ("reflection" if "gpu" in expected[0] else None)


def test_work_that_two_frames_wait_for_is_shared_between_them(analyse):
    hitch = [rendered(water=42, wait=14), rendered(wait=34), rendered(wait=24)]
    _, stutters = analyse([START, *[rendered()] * 50, *hitch, *[rendered()] * 50])
    assert [causes(row) for row in stutters.values()] == [
        [(SHADER, "gpu", 10)], [(SHADER, "gpu", 30)], [("glFinish", "cpu", 20)]]
    assert stutters[52]["causes"][0]["frame"] == 51


@pytest.mark.parametrize("doubt, idle, expected", [
    (0, 0, (SHADER, "gpu", 30)), (SHARED, 0, ('pass "reflection"', "gpu", 30)),
    (0, 30, ("eglSwapBuffers", "cpu", 30))], ids=["exact", "estimated", "idle"])
def test_a_gpu_hitch_in_a_light_frame_is_placed_in_its_pass(analyse, doubt, idle, expected):
    def light(gpu, idle=0):
        return Frame(gpu + 3, [*run_of_draws(500, gpu, WATER, 3, doubt=doubt, idle=idle),
                               *run_of_draws(20, 2, SKY)], flags=LIGHT)
    _, stutters = analyse([START, *[light(5)] * 50, light(35, idle), *[light(5)] * 50])
    row, = stutters.values()
    assert causes(row) == [expected]
    assert (row["count"], row["draws"], row["gpu_ns"]) == (521, 520, 37e6)
    assert ("estimated" in row.get("flags", [])) == bool(idle)


@pytest.mark.parametrize("key", ["window", "context"])
def test_each_window_has_its_own_frames(tmp_path, key):
    path = write(tmp_path / "r", [Frame(15, **{key: 1}), Frame(1, **{key: 2}),
                                  Frame(4, **{key: 1})] * 100)
    scenes = [row for row in report(path, "scene")["rows"] if row["kind"] == "steady"]
    assert [(row["window"], row["frames"], row["frame_max_ns"], row["stutters"])
            for row in scenes] == [(1, 199, 15e6, 0), (2, 99, 20e6, 0)]
    row, = report(path, "frame", "--frames", 31)["rows"]
    assert (row["window"], row["cpu_ns"], row["other_windows_ns"]) == (2, 20e6, 19e6)
    assert row["cpu_ns"] == sum(row[part + "_ns"]
                                for part in ("gl", "program", "profiler", "other_windows"))


def test_a_detailed_frame_of_one_window_is_no_stutter_of_another(analyse):
    frames = [Frame(5, window=1 + at % 2) for at in range(200)]
    frames[50] = Frame(90, window=1, flags=DETAILED)
    frames[100] = Frame(45, [upload(40), draw()], window=1)
    assert {frame: causes(row) for frame, row in analyse(frames)[1].items()} == {
        100: [("glTexSubImage2D texture 7", "cpu", 40)],
        101: [("the frames of other windows", "cpu", 40)]}


def test_a_new_context_goes_on_with_the_window(analyse):
    assert analyse([START, *same(50, 10), *same(50, 10, context=2)]) == (
        [STARTUP, ("steady", 1, 100)], {})


@pytest.mark.parametrize("windows", [1, 2])
def test_frames_that_were_not_recorded_are_no_stutter_and_no_start_up(analyse, windows):
    frames = [Frame(10, window=1 + at % windows, is_recorded=at // 100 % 2) for at in range(400)]
    frames[350] = replace(frames[350], time=60)
    scenes, stutters = analyse(frames)
    assert scenes == [("steady", 100 + at, 400 - windows + at) for at in range(windows)]
    assert list(stutters) == list(range(350, 350 + windows))


def test_a_range_keeps_the_scenes_and_stutters_of_the_whole(analyse):
    frames = [START, *same(100, 5), *same(100, 20)]
    frames[150].time = 70
    scenes, stutters = analyse(frames, "--frames", "149-150")
    assert (scenes, list(stutters)) == ([("steady", 149, 150)], [150])


def test_the_figures_of_a_scene_in_each_format(tmp_path):
    path = write(tmp_path / "r", [START, *(Frame(10 + at / 100, [draw(3), draw(4), upload(1, 100)])
                                           for at in range(200))])
    expected = {"scene": 1, "kind": "steady", "frames": 200, "duration_ns": 2199e6,
                "frame_p50_ns": 10.99e6, "frame_p99_ns": 11.97e6, "frame_max_ns": 11.99e6,
                "gpu_p50_ns": 7e6, "draws": 2, "uploaded_bytes": 20000, "compiles": 0,
                "start_ns": 300e6}
    startup, steady = report(path, "scene")["rows"]
    assert {key: steady[key] for key in expected} == expected
    assert startup["gpu_p50_ns"] is None and startup["reasons"]["gpu_p50_ns"]
    _, row = csv.DictReader(io.StringIO(cli("report", path, "--by", "scene", "--format",
                                            "csv").stdout))
    assert all(int(row[key]) == value for key, value in expected.items() if key != "kind")
    assert cli("report", path, "--by", "scene").stdout.splitlines()[2].split()[:4] == [
        "1", "steady", "1", "200"]
