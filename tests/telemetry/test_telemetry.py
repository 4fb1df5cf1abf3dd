"""Engine telemetry."""

import errno
import json
import math

import pytest
from support.gl import FLAGS, Driver
from support.harness import BUILD, Script, cli, program, run

GL_QUERY, KERNEL, OA_QUERY, OA_STREAM = 1, 2, 3, 4
LIBRARY = {"LD_LIBRARY_PATH": BUILD / "src/perfquery"}
STOCK_IRIS = Driver("iris", "sklgt2", has_layer=False)
FRAME = "begin world; draw 2400; begin shadows; draw 240; end; end; frame"


def engine(*prefix):
    return Script(*prefix, program("telemetry/engine"), env=LIBRARY)


def flags(measure):
    return {flag for bit, flag in enumerate(FLAGS) if measure["flags"] >> bit & 1}


def collect(game, count):
    """Marks empty frames until the first `count` have been delivered."""
    frames = []
    for _ in range(2000):
        answer = game("poll")
        frames += [answer] * answer["status"]
        if len(frames) == count:
            return frames
        if not answer["status"]:
            game("sleep 15; frame")
    pytest.fail("the frames never came")


def catch_up(game):
    """Ends a frame, and gives all up to that one. What is sampled has then been sampled past it."""
    last, frames = game("frame")["status"], []
    while not frames or frames[-1]["number"] < last:
        frames += collect(game, 1)
    return frames


def frames_around(game, work):
    """Every frame that can get a share of the work, however late the telemetry's thread runs."""
    catch_up(game)
    game(work)
    return catch_up(game) + catch_up(game)


def test_scopes_and_statistics_on_llvmpipe():
    with engine() as game:
        game(f"context 0; open gl poll - 0 IaVertices; {FRAME}; {FRAME}")
        frames = collect(game, 2)
    for number, frame in enumerate(frames):
        world, shadows = frame["scopes"]
        assert [(scope["name"], scope["depth"]) for scope in frame["scopes"]] == [("world", 0),
                                                                                  ("shadows", 1)]
        assert frame["number"] == number and frame["frame_ns"] > world["cpu_ns"] > shadows["cpu_ns"]
        assert frame["gpu"]["value"] >= world["gpu"]["value"] > shadows["gpu"]["value"] > 0
        assert frame["counters"] == [{"value": 2640, "source": GL_QUERY, "flags": 0}]
        assert frame["busy"] is None


def test_by_default_timers_and_busy_time_leave_the_oa_unit_alone(sim):
    with engine(*STOCK_IRIS.prefix(sim, "--script", "draw-time 20ms")) as game:
        game("context 0; open gl poll - 0")
        frames = frames_around(game, FRAME)
    (shadows,) = (frame["scopes"][1]["gpu"] for frame in frames if frame["scopes"])
    assert shadows["value"] == pytest.approx(20e6, rel=0.01) and flags(shadows) == {"simulated"}
    busy = [frame["busy"] for frame in frames if frame["busy"]]
    assert sum(part["value"] for part in busy) == pytest.approx(40e6, rel=0.05)
    assert busy[0]["source"] == KERNEL and flags(busy[0]) == {"simulated", "estimated"}
    assert not sim.ledger.events("stream-open")


def test_oa_counters_are_exact_through_the_layer(sim):
    with engine(*Driver("iris", "sklgt2").prefix(sim)) as game:
        game(f"context 0; gl-error; open gl poll - 0 VsThreads EuActive; {FRAME}")
        threads, active = collect(game, 1)[0]["counters"]
    assert (threads["value"], threads["source"]) == (330, OA_QUERY) and 0 < active["value"] <= 60


def test_counted_scopes_nest_and_those_past_the_limit_are_unknown():
    with engine() as game:
        game("context 0; open gl poll - 0 IaVertices")
        # More than the ring of queries holds, in all.
        for _ in range(20):
            game(f"count all; {'count one; draw 3; end; ' * 32} end; begin plain; end")
            scopes = next(frame["scopes"] for frame in catch_up(game) if frame["scopes"])
            assert [[value and value["value"] for value in scope["counters"]]
                    for scope in scopes] == [[96], *[[3]] * 31, [None], []]


def test_with_nothing_preloaded_oa_counters_are_the_whole_gpus(sim):
    with engine(*STOCK_IRIS.prefix(sim)) as game:
        game("context 0; open gl poll - 0 VsThreads")
        threads = [frame["counters"][0] for frame in frames_around(game, FRAME)]
    assert sum(part["value"] for part in threads) == pytest.approx(330, abs=len(threads))
    assert threads[0]["source"] == OA_STREAM and flags(
        threads[0]) == {"simulated", "shared-gpu", "estimated"}


def test_without_gl_the_time_alone_comes_from_a_set_that_can_be_sampled(sim):
    with engine(*sim.command("sklgt2")) as game:
        game("open none poll - 0 GpuTime")
        assert catch_up(game)[-1]["counters"][0]["source"] == OA_STREAM


def test_counters_are_unknown_once_the_stream_has_ended(sim):
    with engine(*sim.command("sklgt2", "--allow-faults")) as game:
        game("open none poll - 0 VsThreads")
        assert catch_up(game)[-1]["counters"][0]["source"] == OA_STREAM
        assert frames_around(game, "sim inject unplug")[-1]["counters"] == [None]


def test_a_wrap_of_the_drivers_timestamps_gives_no_small_time(sim):
    with engine(*Driver("i965", "hsw", has_layer=False).prefix(sim, "--timestamp", 1000)) as game:
        game("context 0; open gl poll - 0 GpuTime")
        frames = frames_around(game, "begin long; draw 3; sim advance 70s; end")
    (frame,) = (frame for frame in frames if frame["scopes"])
    assert [frame["gpu"], frame["scopes"][0]["gpu"], *frame["counters"]] == [None] * 3


def test_counters_that_cannot_be_had_are_unknown_and_the_rest_works(sim):
    with engine(*STOCK_IRIS.prefix(sim, "--script", "inject busy")) as game:
        assert "busy" in game("context 0; open gl poll - 0 EuActive")["log"]
        (frame,) = collect(game, 1)
    assert frame["counters"] == [None] and frame["gpu"]["source"] == GL_QUERY


def test_without_gl_and_with_too_many_scopes():
    with engine() as game:
        game(f"open none poll - 2; end; begin {'é' * 40}; begin b; begin c; frame")
        game("begin d; end; frame")
        first, second = collect(game, 2)
    assert [scope["name"] for scope in first["scopes"]] == ["é" * 31, "b"]
    assert flags(first) == {"truncated"} and first["gpu"] is None
    assert [(scope["name"], scope["depth"]) for scope in second["scopes"]] == [("d", 0)]
    assert not flags(second)


def test_percentiles_are_nearest_ranks():
    with engine() as game:
        game("open none poll - 0")
        assert game.attempt("percentile 50")["status"] == -errno.ENODATA
        for pause in range(20):
            game(f"sleep {pause * 7 % 5}; frame")
        answers = {percent: game(f"percentile {percent}")["status"] for percent in (0, 50, 91, 100)}
        times = sorted(frame["frame_ns"] for frame in collect(game, 20))
        assert game.attempt("percentile 101")["status"] == -errno.EINVAL
    assert answers == {percent: times[max(math.ceil(percent / 5), 1) - 1] for percent in answers}


def test_closing_delivers_and_records_every_frame(tmp_path):
    path = tmp_path / "frames.pq"
    with engine() as game:
        game(f"context 0; open gl callback {path} 0; {FRAME}; {FRAME}; {FRAME}")
        assert game("close")["status"] == 3
        assert game.attempt(f"open gl poll {path}/no 0")["status"] == -errno.ENOTDIR
    frames, scopes = (json.loads(cli("report", path, "--by", view, "--format", "json").stdout)
                      for view in ("frame", "scope"))
    assert sorted(row["frame"] for row in frames["rows"]) == [0, 1, 2] and not frames["flags"]
    assert {row["scope"]: row["count"]
            for row in scopes["rows"]} == {
                "world": 3,
                "world/shadows": 3
            }


def test_a_slash_in_a_scopes_name_is_no_nesting(tmp_path):
    path = tmp_path / "frames.pq"
    with engine() as game:
        game(f"open none poll {path} 0; begin ui; begin a; end; end")
        game("begin ui/a; end; begin ui/a; end; frame; close")
    rows = json.loads(cli("report", path, "--by", "scope", "--format", "json").stdout)["rows"]
    assert sorted((row["scope"], row["count"]) for row in rows) == [
        ("ui", 1), ("ui/a", 1), ("ui/a", 2)]


def test_a_recording_says_that_scopes_did_not_fit(tmp_path):
    path = tmp_path / "frames.pq"
    with engine() as game:
        assert "65536" in game.attempt("open none poll - 65537")["log"]
        game(f"open none poll {path} 1; begin a; end; begin a; end; frame; close")
    report = json.loads(cli("report", path, "--by", "scope", "--format", "json").stdout)
    assert report["flags"] == ["incomplete"]


def test_a_stalled_callback_costs_frames_and_the_recording_says_so(tmp_path):
    path = tmp_path / "frames.pq"
    with engine() as game:
        game(f"open none callback {path} 0; hold 1; {'frame; ' * 130} hold 0")
        assert game("close")["status"] == 128
    report = json.loads(cli("report", path, "--by", "frame", "--format", "json").stdout)
    assert report["flags"] == ["incomplete"]


def test_a_game_starts_where_the_library_is_absent():
    with Script(program("telemetry/engine"), env={"LD_LIBRARY_PATH": ""}) as game:
        assert game.attempt("open none poll - 0")["status"] == -errno.ENOSYS
        assert game("begin a; end; frame; poll")["status"] == 0


@pytest.mark.unsanitized
def test_the_render_thread_makes_no_allocation_and_no_system_call(tmp_path):
    run(program("telemetry/render-thread"), tmp_path / "frames.pq")
    # It exits with the file open, so up to a ring of its 300 frames may be unwritten.
    assert (tmp_path / "frames.pq").stat().st_size > (300 - 128) * 100


def test_the_example():
    output = run(BUILD / "examples/engine-loop").stdout
    assert output.count("240 vertices") == 3 and "99th percentile" in output
