"""The profiler under other people's programs: apitrace's replayers, and glmark2."""

import collections
import json
import re
import struct

import pytest
from support.gl import is_timed
from support.harness import ROOT, run

pytestmark = pytest.mark.unsanitized

XVFB = ["xvfb-run", "--auto-servernum"]
X11 = {"EGL_PLATFORM": "x11", "WAFFLE_PLATFORM": "glx"}
REPLAY = ["eglretrace", "--headless", "-b"]


def trace(folder, *command, api="egl", under=(), env=None):
    path = folder / "calls.trace"
    run(*under, "apitrace", "trace", "--api", api, "-o", path, *command, env=env)
    return path


def calls_of(path):
    """apitrace's own list of a trace's calls, with shader source left out."""
    dump = run("apitrace", "dump", "-v", "--multiline=no", "--color=never", path).stdout
    return [(int(number), name)
            for number, name in re.findall(r"^(\d+) (\w+)\(", dump, re.MULTILINE)]


def check_replay(recording, path):
    ours = [(call["call"], call["function"]) for call in recording.rows("call")]
    assert sorted(ours) == sorted(calls_of(path))
    frame_count = json.loads(run("apitrace", "info", path).stdout)["FramesCount"]
    assert len(recording.rows("frame")) == frame_count
    assert re.fullmatch(r"Rendered \d+ frames.*\n", recording.stdout)


@pytest.mark.parametrize("name", ["kinds", "lists", "threads"])
def test_a_replay_has_the_traces_calls_numbers_and_frames(record, scene, tmp_path, name):
    path = trace(tmp_path, scene, name)
    live = record(name).rows("shader")
    recording = record([*REPLAY, path])
    check_replay(recording, path)
    assert {row["shader"]: row["count"] for row in recording.rows("shader")} == {
        row["shader"]: row["count"] for row in live}
    assert all(is_timed(draw) for draw in recording.rows("call", function="glDrawArrays"))


def test_a_live_recording_counts_what_apitrace_does(record, scene, tmp_path):
    path = trace(tmp_path, scene, "uploads", "10")
    theirs = collections.Counter(name for _, name in calls_of(path))
    # apitrace makes up these calls, for the window's size.
    theirs.subtract(["glViewport", "glScissor"])
    assert record("uploads 10").counts() == +theirs


def test_a_looping_replay_times_each_round(record, scene, tmp_path):
    path = tmp_path / "ends-with-a-swap.trace"
    run("apitrace", "trim", "--frames=0-1", "-o", path, trace(tmp_path, scene, "uploads", "2"))
    draws = record([*REPLAY, "--loop=3", path]).rows("call", function="glDrawArrays")
    assert len(draws) > 3 and len({draw["call"] for draw in draws}) == 2
    assert all(draw["gpu_start_ns"] >= draw["start_ns"] - 10**7 for draw in draws)


def test_counters_of_several_sets_take_a_replay_each(record, scene, sim, tmp_path):
    options = ["-e", "VsThreads,EuThreadOccupancy,GtiDepthThroughput"]
    under = sim.command("sklgt2")
    assert "only a replay" in record("uploads 3", *options, under=under, status=1).stderr

    recording = record([*REPLAY, trace(tmp_path, scene, "uploads", "3")], *options, under=under)
    draws = recording.rows("call", function="glDrawArrays")
    assert len(draws) == 3
    for draw in draws:
        assert list(draw["counters"]) == options[1].split(",")
        assert None not in draw["counters"].values() and "multi-pass" in draw["flags"]

    # The first draw's query of an earlier pass fails: its record gets an unknown type.
    assert "incomplete" not in recording.rows("shader")[0]["flags"]
    data, at = bytearray(recording.path.read_bytes()), 0
    while struct.unpack_from("<I", data, at)[0] != 0x20307:
        at += struct.unpack_from("<H", data, at + 6)[0]
    struct.pack_into("<I", data, at, 0x203FF)
    recording.path.write_bytes(data)
    assert "incomplete" in recording.rows("shader")[0]["flags"]


def test_glretrace_and_the_display_servers_time(record, tmp_path):
    path = trace(tmp_path, "glmark2", "-s", "64x64", "-b", "clear:nframes=30", api="gl",
                 under=XVFB, env=X11)
    recording = record(["timeout", "300", "glretrace", "-b", path], under=XVFB, env=X11)
    check_replay(recording, path)
    assert sum(frame["display_cpu_ns"] for frame in recording.rows("frame")[1:]) > 0


def test_a_wayland_client_has_frames_and_the_compositors_time(record, tmp_path):
    recording = record(["glmark2-wayland", "-s", "64x64", "-b", "clear:nframes=10"],
                       under=[ROOT / "tests/gl/with-weston.sh", "--use-pixman", "--"],
                       env={"XDG_RUNTIME_DIR": tmp_path})
    frames = recording.rows("frame")
    assert len(frames) == recording.counts()["eglSwapBuffers"] == 10
    assert all(frame["gpu_ns"] or "estimated" in frame["flags"] for frame in frames)
    assert sum(frame["display_cpu_ns"] for frame in frames[1:]) > 0


def test_a_program_that_ends_by_closing_the_display_keeps_its_last_times(record):
    recording = record([*XVFB, "glmark2", "-s", "64x64", "-b", "clear:nframes=5"], env=X11)
    assert [is_timed(swap) for swap in recording.rows("call", kind="swap")] == [True] * 5


@pytest.mark.parametrize("name", ["glmark2", "glmark2-es2"])
def test_glmark2_validates_as_it_does_alone(record, name):
    command = [*XVFB, name, "--validate"]
    alone = run(*command, env=X11).stdout
    recording = record(command, "--pixels", env=X11)
    assert alone.count("Validation: Success") > 20
    assert recording.stdout == alone
    draws, = recording.rows("function", function="glDrawArrays")
    assert draws["gpu_ns"] > 0 == draws["gpu_missing"]
