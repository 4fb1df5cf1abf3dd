"""Scenes, stutters, windows and the two kinds of frame on the page."""

from dataclasses import replace

import pytest
from analyzer_support import SCENE, invent, make_page, rows, simulated
from scenes.invented_frames import (DETAILED, LIGHT, SHARED, Call, Frame, draw, run_of_draws,
                                    upload, write)
from support.harness import CLI, run

START = Frame(300, [Call("glLinkProgram", 200), upload(50)])
WATER = 0xb << 60


@pytest.fixture
def show(browser, tmp_path):
    def open_page(frames, view="frames", **address):
        page = make_page(write(tmp_path / "r", frames, {WATER: "water", 3: "reflection"}))
        return browser.open(page, view=view, **address)
    return open_page


def title(browser):
    return browser.text(".frame h2").split()[1:]


def click_middle_of_graph(browser, from_foot):
    """The plot lies between margins of 62 and 5 px, above an axis of 20."""
    box = browser.box(".graph")
    browser.click_at((box["left"] + 62 + box["right"] - 5) / 2, box["bottom"] - 20 - from_foot)


def test_a_heavier_scene_has_no_stutters_and_its_finding_leads_to_its_draw(show):
    heavy = Frame(100, [draw(2), draw(93, WATER, framebuffer=3), Call("glFinish", 95, 95)])
    browser = show([START, *[Frame(3)] * 200, START, *[heavy] * 20], view="summary")
    assert browser.text("h2") == "10 frames/s in the longest of 2 scenes, and no stutters"
    assert browser.column("scenes", "Scene") == [
        "Start-up: frame 0", "Scene 1: frames 1-200", "Loading: frame 201",
        "Scene 3: frames 202-221"]
    assert browser.text(".finding h3").startswith("GPU-bound")
    browser.click(".finding a")
    assert 202 <= int(*title(browser)) <= 221 and browser.text(".calls h2") == "reflection"
    assert browser.text('.call [data-name="Shader"]') == "water"

    browser.choose("Scene", "Scene 1")
    assert browser.value('.frames [data-name="Median"]') == 3e6
    assert browser.value('.frame [data-name="Time"]') == 3e6
    browser.choose("Scene", "Loading")
    assert title(browser) == ["201", "loading"]


def test_a_finding_about_a_clear_leads_to_it_and_not_to_a_dearer_draw(show):
    frame = Frame(13, [*[Call("glClear", gpu=2)] * 5, draw(2.5), Call("glFinish", 12.5, 12.5)])
    browser = show([START, *[frame] * 50], view="summary")
    assert "glClear" in browser.text(".finding h3")
    browser.click(".finding a")
    assert browser.text(".call h2").startswith("glClear")


def test_a_frame_that_waits_for_the_gpu_opens_in_its_scene_on_its_costliest_draw(show):
    browser = show([START] * 3 + [Frame(10, [draw(1), draw(8, WATER), Call("glFinish", 9.5)])] * 50)
    assert int(*title(browser)) >= 3 and browser.text('.call [data-name="Shader"]') == "water"


def test_repeated_stalls_after_loading_are_one_finding_one_click_from_the_call(show):
    stall = Frame(60, [draw(), upload(50)])
    browser = show([START] * 20 + ([Frame(10)] * 99 + [stall]) * 5 + [Frame(10)] * 20,
                   view="summary")
    assert browser.text("h2") == f"{520 / 5.45:.1f} frames/s, and 5 stutters"
    assert browser.count(".finding.stutter") == 1
    browser.click(".finding.stutter a")
    assert title(browser)[1] == "stutter" and browser.is_in_view(".call h2", "glTexSubImage2D")
    assert browser.column("calls", "Shader or object")[0].startswith("Texture 7, 4.00 MiB")


def test_the_profiler_causes_no_stutter(show):
    frames = [START, *[Frame(10)] * 50, Frame(90, [draw(profiler=80)]), *[Frame(10)] * 50]
    assert show(frames, view="summary").text("h2").endswith("no stutters")


def test_a_click_on_the_graph_picks_the_stutter_and_zooming_rescales(browser, tmp_path):
    def axis():
        return browser.texts(".dygraph-axis-label-y")[-1]

    browser.open(make_page(invent(tmp_path / "r", frames=141)))
    assert "glUniform1f: +50 ms" in browser.text(".findings .causes")
    assert int(axis().split()[0]) <= 20
    click_middle_of_graph(browser, 30)
    assert title(browser) == ["70", "stutter"] and browser.is_in_view(".frame .causes")
    assert browser.focused() == "graph"
    browser.press("+")
    assert int(axis().split()[0]) >= 50 and browser.address()["zoom"] == "35-105"

    box = browser.box(".graph")
    x, y = box["x"] + box["width"] * 0.7, box["y"] + 30
    down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
    browser.point(x, y, down, {"type": "pointerMove", "x": round(x) + 200, "y": round(y)}, up)
    assert 70 < int(browser.address()["zoom"].split("-")[0]) < 105 and int(axis().split()[0]) <= 20
    browser.script("""document.querySelectorAll(".plot canvas").forEach((canvas) =>
        ["mousedown", "mouseup", "dblclick"].forEach((kind) => canvas.dispatchEvent(new MouseEvent(
            kind, {bubbles: true, clientX: arguments[0], clientY: arguments[1]}))))""", x, y)
    assert "zoom" not in browser.address() and browser.is_in_view(".legend", "Above the scale")


def test_a_scene_above_the_scale_is_marked_and_is_no_line_at_its_top(show):
    browser = show([START, *[Frame(2)] * 200, *[Frame(100)] * 100], frame=50)
    assert browser.is_in_view(".legend", "Above the scale")
    # The line is blue and the mark brown, on grey.
    line, mark = browser.script("""const canvas = document.querySelector(".plot canvas");
        const {width, height} = canvas;
        const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
        const found = [Array(width).fill(false), Array(width).fill(false)];
        for (let at = 0; at < data.length; at += 4) {
          const blue = data[at + 2] - data[at];
          found[+(blue < 0)][at / 4 % width] ||= Math.abs(blue) > 60;
        }
        return found;""")
    light, heavy = (slice(len(line) * at // 10, len(line) * (at + 1) // 10) for at in (3, 8))
    assert all(line[light]) and not any(mark[light])
    assert all(mark[heavy]) and not any(line[heavy])


def test_a_detailed_frame_is_marked_at_the_graphs_foot_and_in_no_figure(show):
    browser = show([START, *[Frame(10)] * 49, Frame(400, flags=DETAILED), *[Frame(10)] * 50])
    assert browser.value('.frames [data-name="Longest"]') == 10e6
    for from_foot, is_detailed in (30, False), (5, True):
        click_middle_of_graph(browser, from_foot)
        assert (title(browser) == ["50", "detailed"]) == is_detailed
    browser.click(".frame .detail a")
    assert browser.value('.frame [data-name="Time"]') == 10e6


def test_a_light_frame_shows_its_passes_and_leads_to_a_detailed_one(show):
    light = Frame(10, [*run_of_draws(500, 6, WATER, 3), *run_of_draws(20, 2, doubt=SHARED)],
                  flags=LIGHT)
    detailed = Frame(90, [draw(0.5)] * 5, flags=DETAILED)
    browser = show([START, *[light] * 5, detailed, *[light] * 50, detailed, *[light] * 30])
    assert list(zip(*(browser.column("groups", name) for name in ("Pass", "Calls", "GPU"))))[1:3] \
        == [("reflection", "500", "6 ms"), ("window", "20", "≈ 2 ms")]
    assert browser.texts('.frame [data-name="GPU work"]') == ["8 ms"]
    assert browser.texts('.call [data-name="Shader"]') == ["water"]
    assert not browser.count(".left-out")
    browser.click(".bar.estimated")
    assert browser.of(".bar", "e.classList.contains('picked')") == [False, True]
    assert browser.text('.call [data-name="GPU time"]').startswith("≈ 2 ms: it was timed together")
    browser.click(".frame .detail a")
    assert title(browser) == ["57", "detailed"] and browser.count(".bar") == 5


def test_of_many_draws_the_picked_one_is_in_view_and_fixed_function_has_its_name(show):
    draws = [draw(0.01, shader=0)] * 600
    draws[577] = draw(2, WATER)
    browser = show([START, *[Frame(10, draws)] * 3], by="shader", frame=2)
    assert browser.column("groups", "Shader")[1:3] == ["Fixed function", "water"]
    assert browser.is_in_view(".bar.picked") and browser.is_in_view('.calls [aria-selected="true"]')
    browser.click(".bar")
    assert browser.is_in_view(".bar.picked") and browser.is_in_view('.calls [aria-selected="true"]')
    assert browser.count(".calls .rows > *") < 30


def test_a_stutter_leads_to_the_frame_whose_work_it_waited_for(show):
    usual = [Frame(5, [draw(4, WATER)])] * 40
    browser = show([START, *usual, Frame(5, [draw(54, WATER)]), replace(usual[0], time=55), *usual])
    browser.click("button", "Next stutter")
    browser.click(".frame .earlier a")
    assert title(browser) == ["41"] and browser.value('.call [data-name="GPU time"]') == 54e6


def test_each_detailed_frame_shows_its_own_set_and_why_two_gpu_times_differ(browser, tmp_path):
    recording = tmp_path / "report.record"
    # On a busy machine, detailed frames have to wait.
    for frames in 20, 100, 1000:
        run(*simulated("sklgt2", "--script", "draw-time 20us"), CLI, "analyze", "-s",
            "RenderBasic,ComputeBasic", "--", SCENE, frames, 1, cwd=tmp_path)
        detailed = sorted(row["frame"] for row in rows(recording, "frame", "--limit", 0)
                          if row["detailed"] and row["draws"])
        if len(detailed) > 1:
            break
    browser.open(tmp_path / "report.html", view="frames", tab="counters")
    assert "incomplete" not in browser.text("header")
    seen = set()
    for frame in detailed[:2]:
        call = next(row for row in rows(recording, "call", "--frames", frame)
                    if any(row.get("counters", {}).values()))
        browser.script("go(arguments[0])", {"frame": frame, "call": call["call"]})
        browser.script("""const grid = document.querySelector(".call .grid");
                          grid.scrollTop = 1e6; grid.dispatchEvent(new Event("scroll"));""")
        shown = dict(browser.of(".call .rows > *",
                                "[e.children[0].textContent, e.children[1].firstChild.value]"))
        assert all(float(value) == call["counters"][name] for name, value in shown.items() if value)
        assert call["counters"]["GpuTime"] > 1.1 * call["gpu_ns"]
        assert "stalls" in browser.text(".call .times")
        seen.add(frozenset(shown))
    assert len(seen) > 1


def test_each_window_has_its_own_frames(show):
    browser = show([Frame(15, window=1), Frame(5, window=2)] * 50)
    browser.choose("Scene", "Scene 3: window 2, frames 3-99")
    assert browser.value('.frame [data-name="Time"]') == 20e6
    assert "Other windows 15 ms" in browser.text(".frame")
    browser.click("header a", "Timeline")
    assert "Frames, window 2" in browser.texts(".timeline li")
