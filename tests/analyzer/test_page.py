"""The page in a browser, against `report --format json`."""

import gzip
import json
import re
import struct

import pytest
from analyzer_support import SCENE, Browser, invent, make_page, page_data, rows, simulated
from recordings.recording_files import DATA, FACT, FLAGS, save, split
from selenium.webdriver import ActionChains, Keys
from support.harness import CLI, PIGLIT, cli, program, run

MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp;\"'"
ANALYZE_ALL = [CLI, "analyze", "--detail", "all"]
ON_IRIS = simulated("sklgt2", "--script", "draw-time 10ms")


@pytest.fixture(scope="module")
def session():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(session):
    yield session
    session.assert_quiet()


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A recording on simulated iris, with its page beside it."""
    folder = tmp_path_factory.mktemp("scene")
    run(*ON_IRIS, *ANALYZE_ALL, "-o", folder / "scene.html", "--", SCENE, 6, 1)
    return folder / "scene.record"


def pick_frame(browser, number):
    browser.find('input[aria-label="Frame number"]').send_keys(Keys.CONTROL, "a", Keys.NULL, number,
                                                               Keys.ENTER)
    assert browser.find(".frame h2").text.split()[1] == str(number)


def draws_of(recording, frame):
    calls = rows(recording, "call", "--frames", frame)
    return sorted((row for row in calls if row["function"] == "glDrawArrays"),
                  key=lambda row: row["call"])


def test_from_frame_to_draw_to_counter(browser, scene):
    browser.open(scene.with_suffix(".html"))
    browser.click(".tables button", "By frame")
    browser.click('[data-table="frames"] td button', "3")
    frame, = rows(scene, "frame", "--frames", 3)
    assert browser.value('.frame [data-name="Time"]') == frame["cpu_ns"]
    assert browser.value('.frame [data-name="GPU work"]') == frame["gpu_ns"]
    assert browser.value('.frame .tiles [data-name="Calls"]') == frame["count"]

    draws = draws_of(scene, 3)
    assert [draw["counters"]["VsThreads"] for draw in draws] == [240 // 8, 240 // 8, 480 // 8,
                                                                 720 // 8]
    for draw in draws:
        browser.find(f'.bar[data-call="{draw["call"]}"]').click()
        assert browser.value('.call [data-name="GPU time"]') == draw["gpu_ns"]
        assert browser.value('.call [data-name="CPU time"]') == draw["cpu_ns"]
        shown = browser.driver.execute_script(
            """return [...document.querySelectorAll(".call tbody tr")].map(
            row => [row.cells[0].textContent, (row.cells[1].firstChild.value || "null")])""")
        assert {name: json.loads(value) for name, value in shown} == draw["counters"]

    browser.click(".call td button", "EuActive")
    listed = json.loads(cli("list", "EuActive", "--platform", "sklgt2", "--set", "RenderBasic",
                            "--format", "json").stdout)
    counter = next(one for one in listed["platforms"][0]["sets"][0]["counters"]
                   if one["name"] == "EuActive")
    assert float(browser.find('.meaning [data-name="Value"]').text) == \
        draws[-1]["counters"]["EuActive"]
    assert browser.texts('.meaning [data-name="Equation"]') == [counter["equation"]]
    assert browser.texts('.meaning [data-name="Unit"]') == ["percent"]
    assert counter["description"] in browser.find(".meaning").text
    assert "vec4(0.75)" in browser.texts(".call pre")[0]
    assert browser.find('.call [data-name="Batch"]').text


def test_a_short_draw_has_its_batch(browser, tmp_path):
    page = tmp_path / "short.html"
    run(*simulated("sklgt2", "--script", "draw-time 1us"), *ANALYZE_ALL, "-o", page, "--", SCENE,
        4, 1)
    browser.open(page)
    pick_frame(browser, 2)
    draws = draws_of(page.with_suffix(".record"), 2)
    assert len({draw["batch"] for draw in draws}) == 4
    for draw in draws:
        browser.find(f'.bar[data-call="{draw["call"]}"]').click()
        assert f"batch {draw['batch']}," in browser.find('.call [data-name="Batch"]').text


def test_bars_take_any_counter_and_any_grouping(browser, scene):
    browser.open(scene.with_suffix(".html"))
    pick_frame(browser, 2)
    browser.choose("Height", "VsThreads")
    heights = [browser.find(f'.bar[data-call="{draw["call"]}"] span').size["height"]
               for draw in draws_of(scene, 2)]
    assert heights == pytest.approx([50, 50, 100, 150], abs=1)
    for grouping, names in [("Scope", {"shadow", "main"}), ("Shader", {"shadow", "main"}),
                            ("Render target", {"shadow map", "The window"})]:
        browser.choose("Group by", grouping)
        assert names <= set(browser.texts(".group p[title]"))


def test_it_opens_on_flags_and_findings(browser, scene):
    browser.open(scene.with_suffix(".html"))
    assert "simulated GPU" in browser.find("header .flags").text
    found = {row["finding"] for row in rows(scene, "finding") if row["status"] == "found"}
    assert "sampler" in found
    assert {one.get_attribute("data-rule") for one in browser.all(".summary [data-rule]")} == found
    assert "-s RasterizerAndPixelBackend" in browser.texts(".gaps")[0]
    browser.find('.summary [data-rule="sampler"] button').click()
    assert "% of the frame" in browser.find('.call [data-rule="sampler"]').text
    browser.click(".tables button", "Findings by scope")
    assert all("sampler" in text
               for text in browser.texts('[data-table="scope findings"] [data-name="Findings"]'))


def test_the_keyboard_moves_among_draws_and_zooms_the_timeline(browser, scene):
    browser.open(scene.with_suffix(".html"))
    bars = browser.all(".bar")
    browser.find('.bar[tabindex="0"]').send_keys(Keys.HOME)
    ActionChains(browser.driver).send_keys(Keys.RIGHT).perform()
    assert browser.find(".call h3").text.endswith("call " + bars[1].get_attribute("data-call"))

    timeline = browser.find(".timeline")
    timeline.send_keys("0")
    whole = float(timeline.get_attribute("data-span"))
    timeline.send_keys("++")
    assert float(timeline.get_attribute("data-span")) == pytest.approx(whole / 4)
    lanes = "\n".join(browser.texts(".timeline li"))
    assert all(name in lanes.lower()
               for name in ("frames", "scene", "gl calls on the gpu", "render"))
    assert len(browser.all(".track")) == 2


def test_tables_sort_and_search(browser, scene):
    browser.open(scene.with_suffix(".html"))
    browser.click(".tables button", "By function")
    table = '[data-table="function"]'
    functions = rows(scene, "function")
    browser.click(f"{table} th button", "count")
    assert browser.value(f'{table} td[data-name="count"]') == max(row["count"] for row in functions)
    browser.click(f"{table} th button", "count")
    assert browser.value(f'{table} td[data-name="count"]') == 1
    browser.find(f"{table} input").send_keys("debuggroup")
    assert set(browser.texts(f'{table} td[data-name="function"]')) == {"glPushDebugGroup",
                                                                       "glPopDebugGroup"}


def test_a_stutter_is_marked_and_a_click_on_the_graph_picks_it(browser, tmp_path):
    browser.open(make_page(invent(tmp_path / "r", frames=141)))
    assert browser.value('.frames [data-name="Stutters"]') == 1
    assert browser.value('.frames [data-name="Median"]') == 10e6
    assert "glUniform1f: +50 ms" in browser.find(".summary .causes").text
    pick_frame(browser, 5)
    graph = browser.find(".frames .graph")
    # Frame 70 is in the middle of the plot, between margins of 66 and 5 px.
    ActionChains(browser.driver).move_to_element_with_offset(graph, (66 - 5) // 2,
                                                             0).click().perform()
    assert browser.find(".frame h2").text == "Frame 70 stutter"


def test_text_from_the_program_stays_text(browser, tmp_path):
    run(*ANALYZE_ALL, "-o", tmp_path / "r.html", "--", SCENE, 3, 0, MARKUP)
    browser.open(tmp_path / "r.html")
    pick_frame(browser, 1)
    browser.find(f'.bar[data-call="{draws_of(tmp_path / "r.record", 1)[-1]["call"]}"]').click()
    assert browser.texts('.call [data-name="Shader"]') == [MARKUP]
    assert MARKUP in browser.texts(".call pre")[0]
    assert any(MARKUP[:15] in lane for lane in browser.texts(".timeline li"))
    for tab in browser.all(".tables > div > .controls > button"):
        tab.click()
        assert not browser.all("img")
    assert len(browser.all("script")) == 2


def test_rates_and_microseconds_have_their_units(browser, tmp_path):
    (tmp_path / "mine.xml").write_text(
        '<metrics><set symbol_name="Mine" chipset="sklgt2" extends="Core">'
        '<counter symbol_name="Rate" data_type="float" units="gbps" equation="0.0025"/>'
        '<counter symbol_name="Span" data_type="uint64" units="us" equation="1500"/>'
        '</set></metrics>')
    run(*simulated("sklgt2"), CLI, "record", "-a", "--xml", tmp_path / "mine.xml", "-s", "Mine",
        "-o", tmp_path / "r.record", "--", "sleep", 0.05)
    browser.open(make_page(tmp_path / "r.record"))
    assert [browser.driver.execute_script("return formatNumber(...arguments)", *one)
            for one in [(0.0025, "gbps"), (12.5, "gbps"), (1500, "us")]] == [
                "2.5 MB/s", "12.5 GB/s", "1.5 ms"]
    browser.click(".tables button", "Totals")
    browser.click(".tables td button", "Rate")
    assert browser.texts('.meaning [data-name="Unit"]') == ["GB/s"]


def test_counters_with_no_frames(browser, tmp_path):
    recording = invent(tmp_path / "r", frames=0, samples=5000)
    browser.open(make_page(recording))
    assert "perfquery-cli analyze" in browser.find(".frames").text
    browser.click(".tables button", "Totals")
    browser.click(".tables td button", "GpuCoreClocks")
    total = rows(recording, "total")[0]["counters"]
    assert float(browser.find('.meaning [data-name="Value"]').text) == total["GpuCoreClocks"]

    data = page_data(recording.with_suffix(".html"))
    clocks = [counter["name"] for counter in data["counters"]].index("GpuCoreClocks")
    assert sum(step["values"][clocks] for step in data["samples"]) == total["GpuCoreClocks"]
    assert "adds up 4 of the 5000 samples" in browser.texts(".summarised")[0]


def test_a_recording_of_nothing_says_what_to_record(browser, tmp_path):
    browser.open(make_page(invent(tmp_path / "r", frames=0)))
    assert "record --calls" in browser.find(".calls-needed").text


def test_a_cut_recording_says_so(browser, tmp_path):
    recording = invent(tmp_path / "r")
    recording.write_bytes(recording.read_bytes()[:50001])
    browser.open(make_page(recording))
    assert "truncated" in browser.find("header .flags").text
    assert browser.all(".bar")


def test_a_compressed_recording_from_a_pipe_gives_the_same_frames(tmp_path):
    recording = invent(tmp_path / "r")
    cli("report", "-", "--format", "html", "-o", tmp_path / "piped.html", text=False,
        input=gzip.compress(recording.read_bytes()))
    assert page_data(tmp_path / "piped.html")["frames"] == page_data(make_page(recording))["frames"]


def test_a_range_of_frames_makes_a_page_of_those(tmp_path):
    data = page_data(make_page(invent(tmp_path / "r"), "--frames", "68-71"))
    assert [row[1] for row in data["frames"]["rows"]] == [68, 69, 70, 71]
    assert len(data["calls"]["rows"]) == 4 * 21


@pytest.mark.unsanitized
def test_a_large_recording_keeps_its_worst_frames_whole(browser, tmp_path):
    page = make_page(invent(tmp_path / "r", frames=200, calls=999))
    browser.open(page)
    assert page.stat().st_size < 20e6
    assert "of the 200 frames keep their calls" in browser.texts(".summarised")[0]
    kept = [row[0] for row in page_data(page)["calls"]["rows"]]
    assert all(kept.count(frame) == 1000 for frame in (70, 170))
    pick_frame(browser, min(set(range(200)) - set(kept)))
    assert "--frames" in browser.find(".frame .notice").text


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


@pytest.mark.unsanitized
def test_opencl_source_has_heat_by_line(browser, tmp_path):
    cli("analyze", "--lines", "*", "-o", tmp_path / "r.html", "--",
        PIGLIT / "bin/cl-program-tester",
        PIGLIT / "tests/cl/program/execute/for-loop.cl")
    browser.open(tmp_path / "r.html")
    line = next(row for row in rows(tmp_path / "r.record", "line")
                if row["line"] and row["cycles"] is not None)
    browser.click(".kernels .controls button", line["kernel"])
    assert browser.value(f'.source [data-line="{line["line"]}"] [data-name="cycles"]') == \
        line["cycles"]
    assert line["source"].strip() in browser.texts(f'.source [data-line="{line["line"]}"]')[0]
    assert browser.texts(".timeline li")


def test_diff_puts_two_runs_side_by_side(browser, tmp_path):
    before, after = invent(tmp_path / "before"), invent(tmp_path / "after", frame_us=14000)
    cli("diff", before, after, "--format", "html", "-o", tmp_path / "diff.html")
    browser.open(tmp_path / "diff.html")
    left, right = browser.all(".run")
    assert left.location["y"] == right.location["y"] and left.location["x"] < right.location["x"]
    assert browser.texts('.frames [data-name="Median"]') == ["10 ms", "14 ms"]
    changes = json.loads(cli("diff", before, after, "--format", "json").stdout)["rows"]
    assert browser.texts('.comparison td[data-name="verdict"]') == [row["verdict"]
                                                                    for row in changes]


def test_the_page_follows_the_dark_scheme(browser, scene):
    browser.open(scene.with_suffix(".html"))
    brightness = {}
    for scheme in ("dark", "light"):
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                       {"features": [{"name": "prefers-color-scheme",
                                                      "value": scheme}]})
        brightness[scheme] = [int(re.search(r"\d+",
                                            browser.find("body").value_of_css_property(name))[0])
                              for name in ("background-color", "color")]
    assert brightness["dark"][0] < 50 < 200 < brightness["dark"][1]
    assert brightness["light"][1] < 50 < 200 < brightness["light"][0]


def test_it_says_what_is_missing(browser, scene, tmp_path):
    records = split(scene.read_bytes())
    records[-1:-1] = [(FLAGS, struct.pack("<II", 1024, 0)),
                      (FACT, b"missing.records\0" + MARKUP.encode() + b"\0")]
    browser.open(make_page(save(tmp_path, records)))
    assert browser.texts(".flags .missing") == ["Missing: " + MARKUP]
    assert not browser.all('[data-name="missing.records"]')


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
        run(*ON_IRIS, CLI, "analyze", "-o", f"{side}.html", "--", path, f"--password=hunter2{side}",
            cwd=tmp_path)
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


def test_an_engines_values_are_tracks_and_its_threads_lanes(browser, tmp_path):
    run(program("telemetry/workers"), tmp_path / "engine.record", 0)
    page = make_page(tmp_path / "engine.record")
    tracks = {track["name"]: [value for _, value in track["points"]]
              for track in page_data(page)["tracks"]}
    assert tracks == {f"job {number}": list(range(2000)) for number in range(8)}
    browser.open(page)
    browser.choose("Value", "job 7")
    assert len(browser.all(".track canvas")) >= 4
    assert any(name.startswith("Scopes of job ") for name in browser.texts("canvas.timeline li"))
