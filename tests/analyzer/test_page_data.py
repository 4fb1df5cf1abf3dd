"""What the page holds, with no browser."""

import gzip

import pytest
from analyzer_support import SCENE, invent, make_page, page_data, rows, simulated, trace_events
from recordings.recording_files import DATA, save
from scenes.invented_frames import DETAILED, Frame, draw, write
from support.harness import CLI, cli, run


def unpack(packed):
    return [dict(zip(packed["fields"].split(), row)) for row in packed["rows"]]


def test_a_compressed_recording_from_a_pipe_gives_the_same_frames(tmp_path):
    recording = invent(tmp_path / "r")
    cli("report", "-", "--format", "html", "-o", tmp_path / "piped.html", text=False,
        input=gzip.compress(recording.read_bytes()))
    assert page_data(tmp_path / "piped.html")["frames"] == page_data(make_page(recording))["frames"]


def test_the_trace_marks_detailed_frames(tmp_path):
    recording = write(tmp_path / "r", [Frame(10), Frame(30, flags=DETAILED), Frame(10)])
    assert [event["name"] for event in trace_events(recording) if event.get("cat") == "frame"] == [
        "frame 0", "frame 1 (detailed)", "frame 2"]


def test_a_range_of_frames_makes_a_page_of_those(tmp_path):
    data = page_data(make_page(invent(tmp_path / "r"), "--frames", "68-71"))
    assert [row[1] for row in data["frames"]["rows"]] == [68, 69, 70, 71]
    assert len(data["calls"]["rows"]) == 4 * 21


@pytest.mark.unsanitized
@pytest.mark.parametrize("frames, calls", [(1, 400000), (60000, 2)])
def test_extreme_shapes_fit(frames, calls, tmp_path):
    page = make_page(invent(tmp_path / "r", frames=frames, calls=calls, frame_us=10000
                            if calls == 2 else 10**6))
    data = page_data(page)
    assert page.stat().st_size < 20e6
    assert data["calls"]["rows"] and data["summarised"]
    assert sum(scene["count"] for scene in data["scenes"]) == frames
    stutter = data["frames"]["fields"].split().index("stutter")
    assert sum(row[stutter] for row in data["frames"]["rows"]) == frames // 100


def test_the_reports_of_other_tools_are_judged_and_drawn(tmp_path):
    recording = save(tmp_path, (DATA / "hsw-10s.record").read_bytes())
    data = page_data(make_page(recording))
    (total,) = rows(recording, "total")
    (idle,) = [finding for finding in data["findings"]
               if data["rules"][finding["evidence"]["rule"]]["name"] == "idle"]
    assert idle["evidence"]["values"] == [pytest.approx(total["counters"]["GpuBusy"])]
    assert len(data["samples"]) == total["samples"]


@pytest.mark.parametrize("name", ["scene", "it's here/my scene"])
def test_what_gets_passed_around_has_no_arguments(name, tmp_path):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec "{SCENE}" 3 0\n')
    path.chmod(0o755)
    for side in "ab":
        run(*simulated("sklgt2"), CLI, "analyze", "-o", f"{side}.html", "--", path,
            f"--password=hunter2{side}", cwd=tmp_path)
    texts = [(tmp_path / "a.html").read_text()] + [cli(*words, cwd=tmp_path).stdout for words in [
        ("report", "a.record", "--format", "trace"),
        ("diff", "a.record", "b.record", "--format", "html")]]
    for text in texts:
        assert "hunter2" not in text and tmp_path.name not in text
    data = page_data(tmp_path / "a.html")
    assert data["facts"]["command"] == path.name and data["gaps"]
    assert "--password=hunter2a" in cli("report", tmp_path / "a.record", "--facts").stdout


def test_a_scopes_counters_are_those_of_its_row(scene):
    data = page_data(scene.with_suffix(".html"))
    at = [counter["name"] for counter in data["counters"]].index("VsThreads")
    shown = {scope["path"]: scope["measure"]["values"][at] for scope in data["scopes"]}
    assert len(shown) > 1
    assert shown == {row["scope"]: row["counters"]["VsThreads"] for row in rows(scene, "scope")}


@pytest.mark.unsanitized
def test_a_long_run_keeps_its_detailed_frames_its_extremes_and_each_scene(tmp_path):
    frames = [Frame(300), *[Frame(10, [draw(1)])] * 13000, *[Frame(1, [draw(0.5, 11)])] * 500]
    frames[5000] = Frame(2, [draw()] * 90, flags=DETAILED)
    frames[7001], frames[9001] = Frame(9.9, [draw(1.5)]), Frame(9.9, [draw(0.01)])
    data = page_data(make_page(write(tmp_path / "r", frames)))
    listed = unpack(data["frames"])
    kept = [listed[call["frame"]] for call in unpack(data["calls"])]
    assert len(listed) < 12000 and {row["scene"] for row in kept} == {0, 1, 2}
    assert sum(row["number"] == 5000 for row in kept) == 91
    assert {7001, 9001} <= {row["number"] for row in listed}
