"""From a finding to its cause on the page: state, pictures, stacks and experiments."""

import base64
import io

import pytest
from analyzer_support import make_page, page_data, simulated
from browsers import assert_accessible
from PIL import Image
from recordings.recording_files import END, join
from scenes.invented_frames import DETAILED, ID, LIGHT, Call, Frame, Writer, draw, ns, run_of_draws
from selenium.webdriver import Keys
from support.harness import CLI, program, report, run

ROAD = ["TTexture unit 0", "NTexture", "V7", "NFormat", "VGL_RGBA8", "NAnisotropy", "V16",
        "C16x anisotropic filtering"]
SKY = ["TTexture unit 0", "NTexture", "V8", "NFormat", "VGL_RGBA8", "NAnisotropy", "V1"]
LIT = ["TFixed function", "NLighting", "Von", "Flighting"]

FUNCTIONS = ["main", "draw_road", "draw_sky", "update", "load<Level>"]
IN_ROAD, IN_SKY, IN_UPDATE, IN_LOAD = 2, 3, 4, 5  # stacks, each of a function under main


def having(item, **more):
    vars(item).update(more)
    return item


class CauseWriter(Writer):
    def add_call(self, call):
        if hasattr(call, "state"):
            self.add(0x29000, "Q", self.number + 1, text="\0".join(call.state))
            self.add(0x29001, "IIQQ", ID, 0, self.now, self.number + 1)
        if hasattr(call, "stack"):
            self.add(0x28000, "IIQ", ID, self.number, call.stack)
        super().add_call(call)

    def add_frame(self, number, frame):
        start = self.now
        for stack, ms in getattr(frame, "samples", {}).items():
            for _ in range(ms):
                self.add(0x28001, "IIIIQQQ", ID, ID, 0, 0, start + 500000, ns(1), stack)
                start += ns(1)
        super().add_frame(number, frame)

    def add_stacks(self):
        texts = [*FUNCTIONS, "/home/someone/game", "/home/someone/game.c"]
        for number, text in enumerate(texts, 1):
            self.add(0x28002, "I", number, text=text)
        for number in range(1, 6):
            self.add(0x28003, "IIIIIIQ", number, 0, 6, number, 7, 10 * number, 0x1000 * number)
        for stack in IN_ROAD, IN_SKY, IN_UPDATE, IN_LOAD:
            self.add(0x28004, "QIIII", stack, 2 * (stack < IN_UPDATE), 2, stack, 1)


def write(path, frames):
    writer = CauseWriter({}, None)
    writer.add(0x20301, "IIII", ID, ID, 1 << 4, 0, text="invented")
    for number, frame in enumerate(frames):
        writer.add_frame(number, frame)
    writer.add_stacks()
    path.write_bytes(join([*writer.records, (END, b"complete\0")]))
    return make_page(path)


def test_the_page_alone_leads_to_anisotropic_filtering(browser, tmp_path):
    detailed = Frame(30, [having(draw(1), state=SKY), having(draw(18), state=ROAD),
                          having(draw(1, shader=0), state=LIT)], flags=DETAILED)
    light = Frame(21, run_of_draws(3, 20), flags=LIGHT)
    browser.open(write(tmp_path / "r", [*[light] * 9, detailed] * 6))
    assert "16x anisotropic filtering" in browser.text(".finding")
    browser.click(".finding a", "Show its costliest draw")
    browser.click('[data-name="Costly state"] a', "16x anisotropic filtering")
    assert browser.of(".differences [data-name]", "[...e.cells].map((c) => c.textContent)") == [
        ["GPU time", "18 ms", "1 ms"], ["Anisotropy", "16", "1"], ["Texture", "7", "8"]]
    assert browser.text(".costly").endswith("16x anisotropic filtering, in Texture unit 0.")
    assert browser.is_in_view(".differences mark") and "GL_RGBA8" in browser.text(".whole")
    assert_accessible(browser)

    browser.click("button", "Pin")
    browser.click('[data-name="Shader or object"]', "Fixed function: lighting")
    assert browser.texts('.differences [data-name="Lighting"] td') == ["on", "none"]
    assert browser.texts('.differences [data-name="Anisotropy"] td') == ["none", "16"]


@pytest.fixture(scope="module")
def stalled(tmp_path_factory):
    calls = [having(draw(3, cpu=0.1), stack=IN_ROAD), having(draw(1, 0xb << 60), stack=IN_SKY)]
    usual = having(Frame(10, calls, program=9), samples={IN_UPDATE: 10})
    stall = having(Frame(70, calls, program=69), samples={IN_UPDATE: 10, IN_LOAD: 60})
    return write(tmp_path_factory.mktemp("stalled") / "r",
                 [Frame(300, [Call("glLinkProgram", 200)]), *([usual] * 29 + [stall]) * 4, usual])


def boxes(browser):
    return dict(browser.of(".flame div",
                           "[e.textContent, e.offsetWidth / e.parentNode.offsetWidth]"))


def test_a_stutters_flame_graph_has_what_its_neighbours_lack(browser, stalled):
    browser.open(stalled)
    assert "load<Level> (game.c:50)" in browser.text(".finding.stutter .site")
    assert "someone" not in stalled.read_text()
    browser.click(".finding.stutter a", "Show the flame graph")
    assert boxes(browser) == {"all": 1, "main": 1, "load<Level>": 1}
    assert browser.texts(".flame .picked") == ["load<Level>"]
    assert browser.value('[aria-selected="true"] [data-name="Itself"]') == 60e6
    browser.click("main nav a", "Frame")
    assert boxes(browser)["update"] == pytest.approx(1 / 7, abs=0.01)
    browser.press("]")
    assert "load<Level>" not in boxes(browser) and not browser.count(".sparse")
    assert_accessible(browser)


def test_gpu_time_stands_under_its_stack_and_leads_to_the_call_and_back(browser, stalled):
    browser.open(stalled, view="stacks", time="gpu", of="scene", frame=5)
    assert [boxes(browser)[name] for name in ("draw_road", "draw_sky")] == pytest.approx(
        [0.75, 0.25], abs=0.01)
    assert "draw_road" in browser.texts(".of-call") and "draw_sky" not in browser.texts(".of-call")
    browser.click(".flame div", "draw_sky")
    assert boxes(browser)["draw_sky"] == 1 and "draw_road" not in boxes(browser)
    browser.click(".meaning a", "Its costliest call")
    assert browser.texts(".locations li") == ["draw_sky (game.c:30)", "main (game.c:10)"]
    browser.click(".frame nav a", "Sites")
    assert browser.column("groups", "Site")[1:3] == ["draw_road (game.c:20)",
                                                     "draw_sky (game.c:30)"]
    browser.click(".locations a", "draw_sky")
    browser.press(Keys.HOME)
    assert browser.focused() == "flame" and browser.count(".flame .picked") == 1


def test_samples_that_cover_little_give_shares_and_no_times(browser, tmp_path):
    frame = having(Frame(10, program=9), samples={IN_UPDATE: 2})
    browser.open(write(tmp_path / "r", [frame] * 20), view="stacks")
    assert "20 %" in browser.text(".sparse") and browser.column("flame", "Itself")[0] == "100.0 %"


@pytest.mark.unsanitized
def test_passes_and_costly_draws_have_their_pictures(browser, tmp_path):
    # On a busy machine, detailed frames have to wait.
    for frames in 14, 50, 200, 1000, 5000:
        run(CLI, "analyze", "--", program("state/state-scene"), "passes", "core", frames,
            cwd=tmp_path)
        pictures = page_data(tmp_path / "report.html")["pictures"]
        if drawn := [one for one in pictures if one["ofDraw"] and one["changed"] == 160 * 100]:
            break
    browser.open(tmp_path / "report.html", view="frames", frame=drawn[0]["frame"],
                 call=drawn[0]["call"])
    assert "holds pictures" in browser.text("header")
    assert "16,000 pixels of 320 × 200" in browser.text("figcaption")
    browser.wait_for(lambda: all(browser.of("img", "e.complete")))
    assert all(browser.of("img", "e.naturalWidth")) and browser.count(".thumbnail img") >= 2
    (source,) = browser.of("figure img", "e.src")
    picture = Image.open(io.BytesIO(base64.b64decode(source.split(",")[1], validate=True)))
    assert picture.getpixel((9, 9)) == (255, 0, 0)
    assert page_data(make_page(tmp_path / "report.record", "--no-pictures"))["pictures"] == []


@pytest.mark.unsanitized
def test_an_experiment_stands_beside_its_finding(browser, tmp_path):
    run(*simulated("sklgt2", "--driver", "iris", "--skip-waits", "--script", "draw-time 50ms"), CLI,
        "experiment", "--on", "shader:ground", "--on", "shader:depth", "--duration", 10**6, "-o",
        tmp_path / "r", "--", program("experiment/experiment-flight"), -1)
    skip = report(tmp_path / "r", "--by", "experiment")["rows"][0]
    browser.open(make_page(tmp_path / "r"))
    assert (skip["label"], skip["experiment"]) == ("ground", "skip")
    beside = '.finding .experiment [data-name="{}"]'.format
    assert browser.value(beside("skip")) == pytest.approx(skip["gain"], abs=0.1)
    assert "unknown" in browser.text(beside("no-blend"))
    assert browser.count(".experiment") == 2


def test_an_upload_has_the_label_of_its_time_and_its_formats_name(tmp_path):
    run(CLI, "record", "--calls", "-o", tmp_path / "r", "--", program("calls/calls-names"), "reuse")
    data = page_data(make_page(tmp_path / "r"))
    at = data["calls"]["fields"].split().index("upload")
    uploads = [data["strings"][row[at]] for row in data["calls"]["rows"]
               if len(row) > at and row[at] is not None]
    textures = [text for text in uploads if text.startswith("Texture 5")]
    assert [text.split(",")[0] for text in textures] == [
        'Texture 5 "grass"', 'Texture 5 "snow"', "Texture 5", 'Texture 5 "rock"']
    assert all(", GL_RGB" in text for text in textures)
