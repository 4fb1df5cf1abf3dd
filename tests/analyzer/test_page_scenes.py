"""Scenes, windows and the two kinds of frame on the page."""

from dataclasses import replace

import pytest
from analyzer_support import SCENE, Browser, make_page, page_data, rows, simulated
from scenes.invented_frames import (DETAILED, LIGHT, SHARED, Call, Frame, draw, run_of_draws,
                                    upload, write)
from selenium.webdriver import ActionChains
from support.harness import CLI, run

START = Frame(300, [Call("glLinkProgram", 200), upload(50)])
WATER = 0xb << 60


@pytest.fixture(scope="module")
def session():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def show(session, tmp_path):
    def open_page(frames):
        session.open(make_page(write(tmp_path / "r", frames, {WATER: "water", 3: "reflection"})))
        return session
    yield open_page
    session.assert_quiet()


def title(browser):
    return browser.find(".frame h2").text.split()[1:]


def test_it_opens_in_the_main_scene_and_leads_to_the_others(show):
    browser = show([START, *[Frame(3)] * 200, START, *[Frame(100, [draw(shader=WATER)])] * 20])
    number, = title(browser)
    assert 202 <= int(number) <= 221
    assert browser.texts('select[aria-label="Scene"] option') == [
        "Start-up: frame 0, 300 ms", "Scene 1: frames 1-200, 3 ms", "Loading: frame 201, 300 ms",
        "Scene 3: frames 202-221, 100 ms"]
    assert browser.value('.frames [data-name="Longest"]') == 100e6
    browser.choose("Scene", "Scene 1: frames 1-200, 3 ms")
    assert browser.value('.frames [data-name="Median"]') == 3e6
    assert browser.value('.frame [data-name="Time"]') == 3e6
    browser.choose("Scene", "Loading: frame 201, 300 ms")
    assert title(browser) == ["201", "loading"]


def test_a_detailed_frame_is_marked_at_the_graphs_foot_and_in_no_figure(show):
    browser = show([START, *[Frame(10)] * 49, Frame(400, flags=DETAILED), *[Frame(10)] * 50])
    assert browser.value('.frames [data-name="Longest"]') == 10e6
    graph = browser.find(".frames .graph")
    # The plot lies between margins of 66 and 5 px, above an axis of 20.
    for y, is_detailed in (0, False), (graph.size["height"] // 2 - 25, True):
        ActionChains(browser.driver).move_to_element_with_offset(graph, (66 - 5) // 2,
                                                                 y).click().perform()
        assert (title(browser) == ["50", "detailed"]) == is_detailed
    browser.find(".frame .detail button").click()
    assert browser.value('.frame [data-name="Time"]') == 10e6


def test_a_light_frame_shows_its_passes_and_leads_to_a_detailed_one(show):
    light = Frame(10, [*run_of_draws(500, 6, WATER, 3), *run_of_draws(20, 2, doubt=SHARED)],
                  flags=LIGHT)
    detailed = Frame(90, [draw(0.5)] * 5, flags=DETAILED)
    browser = show([START, *[light] * 5, detailed, *[light] * 50, detailed, *[light] * 30])
    assert browser.texts('[data-table="passes"] td') == ["reflection", "500", "6 ms", "75.0 %",
                                                         "window", "20", "≈ 2 ms", "25.0 %"]
    assert browser.texts('.frame [data-name="GPU work"]') == ["8 ms"]
    assert browser.texts('.call [data-name="Shader"]') == ["water"]
    assert not browser.all(".frame .notice")
    exact, rough = browser.all(".bar")
    rough.click()
    assert "estimated" in rough.get_attribute("class")
    assert exact.get_attribute("aria-pressed") == "false"
    assert browser.texts('.call [data-name="GPU time"]') == ["≈ 2 ms"]
    assert "together with other shaders" in browser.find(".call").text
    browser.find(".frame .detail button").click()
    assert title(browser) == ["57", "detailed"] and len(browser.all(".bar")) == 5


def test_a_stutter_leads_to_the_frame_whose_work_it_waited_for(show):
    usual = [Frame(5, [draw(4, WATER)])] * 40
    browser = show([START, *usual, Frame(5, [draw(54, WATER)]), replace(usual[0], time=55), *usual])
    browser.click(".frame button", "Next stutter")
    browser.find(".frame .earlier button").click()
    assert title(browser) == ["41"] and browser.value('.call [data-name="GPU time"]') == 54e6


def test_each_detailed_frame_shows_its_own_set_and_why_two_gpu_times_differ(session, tmp_path):
    run(*simulated("sklgt2", "--script", "draw-time 20us"), CLI, "analyze", "-s",
        "RenderBasic,ComputeBasic", "--", SCENE, 40, 1, cwd=tmp_path)
    browser, seen = session, set()
    browser.open(tmp_path / "report.html")
    assert "incomplete" not in browser.find("header").text
    for _ in range(3):
        browser.click(".frame button", "Next detailed frame")
        number = browser.find(".call h3").text.split()[-1]
        call, = (row for row in rows(tmp_path / "report.record", "call", "--frames",
                                     title(browser)[0]) if row["call"] == int(number))
        shown = dict(browser.driver.execute_script(
            """return [...document.querySelectorAll(".call tbody tr")].map(
            row => [row.cells[0].textContent, row.cells[1].firstChild.value])"""))
        assert all(float(value) == call["counters"][name] for name, value in shown.items() if value)
        assert call["counters"]["GpuTime"] > 1.1 * call["gpu_ns"]
        assert "stalls" in browser.find(".call .times").text
        seen.add(frozenset(shown))
    assert len(seen) > 1
    browser.assert_quiet()


def test_each_window_has_its_own_frames(show):
    browser = show([Frame(15, window=1), Frame(5, window=2)] * 50)
    browser.choose("Scene", "Scene 3: window 2, frames 3-99, 20 ms")
    assert browser.value('.frame [data-name="Time"]') == 20e6
    assert "Other windows 15 ms" in browser.find(".frame").text
    assert "Frames, window 2" in browser.texts(".timeline li")


@pytest.mark.unsanitized
def test_a_long_run_keeps_its_detailed_frames_and_a_usual_one_of_each_scene(tmp_path):
    frames = [START, *[Frame(10)] * 13000, *[Frame(1, [draw(shader=WATER)])] * 500]
    frames[5000] = Frame(2, [draw()] * 90, flags=DETAILED)
    data = page_data(make_page(write(tmp_path / "r", frames)))
    listed = [dict(zip(data["frames"]["fields"].split(), row))
              for row in data["frames"]["rows"]]
    kept = [listed[call[0]] for call in data["calls"]["rows"]]
    assert len(listed) < 12000 and {row["scene"] for row in kept} == {0, 1, 2}
    assert sum(row["number"] == 5000 for row in kept) == 91
