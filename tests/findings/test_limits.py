"""What limits frames whose times are made up, and therefore exact."""

import re

import pytest
from scenes.invented_frames import Call, Frame, draw, write
from support.harness import CLI, cli, program, report, run


def invent(tmp_path, frame_us, swap_us, gpu_us, frames=60, calls=20):
    """Half of the time outside the swap is the program's, and half is in calls."""
    run(program("analyzer/invent"), tmp_path / "r", frames, calls, 0, frame_us, swap_us, gpu_us)
    return tmp_path / "r"


def found(recording):
    return [row for row in report(recording, "--by", "finding")["rows"] if row["status"] == "found"]


@pytest.mark.parametrize("frame_us, swap_us, gpu_us, shares", [
    (16667, 12000, 3000, {"vsync": 72}),
    (6944, 4000, 2000, {"vsync": 57.6}),
    (33333, 30000, 3000, {"vsync": 90}),
    (16667, 12000, 16000, {"gpu": 96}),  # the swap waits for the GPU
    (33333, 30000, 20000, {"gpu": 60, "driver": 30}),  # it misses every other refresh
    (10500, 100, 9500, {"gpu": 90.5}),  # the CPU's work is hidden behind the GPU's
    (25000, 22000, 3000, {"driver": 76}),  # a slow swap, at no display's rate
    (25000, 100, 100, {"program": 49.8, "driver": 49.8}),
    (400, 100, 100, {}),
])
def test_the_frame_time_is_shared_among_its_causes(frame_us, swap_us, gpu_us, shares, tmp_path):
    rows = found(invent(tmp_path, frame_us, swap_us, gpu_us))
    assert {row["finding"]: row["share"] for row in rows} == pytest.approx(shares, abs=0.3)
    assert [row["share"] for row in rows] == pytest.approx(list(shares.values()), abs=0.3)
    assert not any(row["stutter"] for row in rows)


def test_frames_whose_gpu_times_never_came_do_not_count(tmp_path):
    def frame_of(sky, sea):
        return Frame(10, [draw(sky, 0xa << 60), draw(sea, 0xb << 60)])

    write(tmp_path / "r", [frame_of(3, 6.5)] * 8 + [frame_of(3, None)] + [frame_of(None, None)] * 4,
          {0xb << 60: "sea"})
    first = found(tmp_path / "r")[0]
    assert (first["finding"], first["label"]) == ("gpu", "sea")
    assert "the GPU 6.50 ms" in first["evidence"]


def test_a_stall_says_what_not_waiting_can_gain(tmp_path):
    write(tmp_path / "r", [Frame(10.1, [draw(6.5), Call("glFinish", 6.5)], program=3.5)] * 30)
    first = found(tmp_path / "r")[0]
    assert first["finding"] == "sync" and "gains at most 3.60 ms" in first["evidence"]


def test_when_nothing_stands_out_it_says_where_the_time_goes(tmp_path):
    text = cli("report", invent(tmp_path, 400, 100, 100), "--by", "function").stdout
    assert "Nothing stands out." in text
    assert "program 150.00 us, GL calls 150.00 us, waiting 100.00 us; GPU 100.00 us." in text


def test_draws_too_short_to_time_are_too_many_and_not_the_gpus_fault(tmp_path):
    first = found(invent(tmp_path, 4000, 3000, 3900, frames=12, calls=16000))[0]
    assert first["finding"] == "driver" and "4,000 draws" in first["evidence"]


def test_a_gpu_that_falls_behind_has_no_more_than_the_whole_frame(tmp_path):
    text = cli("report", invent(tmp_path, 10000, 100, 12800), "--by", "shader").stdout
    assert re.findall(r"(\d+) % of the frame", text) == ["100"]


@pytest.mark.parametrize("count", [5, 80])
def test_repeats_are_one_finding_and_come_before_the_display(count, tmp_path):
    stutter, display = found(invent(tmp_path, 16667, 12000, 3000, frames=100 * count))
    assert (stutter["function"], stutter["count"]) == ("glUniform1f", count) and stutter["stutter"]
    assert stutter["lost_ns"] == count * 50e6 and "every 100 frames" in stutter["evidence"]
    assert (display["finding"], display["time_ns"]) == ("vsync", pytest.approx(12e6, rel=0.1))


def test_one_long_call_that_did_no_more_than_usual_is_no_finding(tmp_path):
    answer = report(invent(tmp_path, 16667, 12000, 3000, frames=150), "--by", "finding")
    assert [row["finding"] for row in answer["rows"] if row["status"] == "found"] == ["vsync"]
    assert answer["unexplained_stutters"] == 1


def test_without_calls_it_says_how_to_record_them(tmp_path):
    cli("sim", "--platform", "sklgt2", "--", CLI, "record", "-a", "-o", tmp_path / "r", "--",
        "true")
    rows = report(tmp_path / "r", "--by", "finding")["rows"]
    assert {row["finding"] for row in rows
            if row.get("command") == "perfquery-cli record --calls -- true"} == {
                "gpu", "upload", "compile", "sync", "driver", "program", "vsync"}
