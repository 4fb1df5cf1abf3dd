"""Pictures, as the model gives them to the page. scene.c says what they must show."""

import base64

import pytest
from PIL import Image

RED, BLUE = (255, 0, 0), (0, 0, 255)


def fullest_frame(analysis):
    pictures = analysis.pictures()
    frames = [picture["frame"] for picture in pictures]
    assert len({(picture["scene"], picture["frame"]) for picture in pictures}) == len(
        {picture["scene"] for picture in pictures})
    return [picture for picture in pictures if picture["frame"] == max(frames, key=frames.count)]


@pytest.mark.parametrize("api", ["core", "es"])
def test_each_pass_has_its_target_and_a_costly_draw_what_it_changed(pictured, api):
    analysis = pictured("passes", api)
    pictures = fullest_frame(analysis)
    passes = {picture["pass"]: picture for picture in pictures if not picture["is_draw"]}
    assert list(passes) == ["glow", "shadow", "ids", "smooth", "window"]

    window = Image.open(passes["window"]["path"])
    assert (window.size, passes["window"]["target"]) == ((256, 160), [320, 200])
    assert [window.getpixel(at) for at in [(9, 9), (200, 9), (99, 150)]] == [RED, BLUE, BLUE]
    assert Image.open(passes["glow"]["path"]).getcolors() == [(64 * 32, (0, 255, 128))]
    assert "colours" in passes["ids"]["reason"] and "multisampled" in passes["smooth"]["reason"]
    if api == "core":
        shadow = Image.open(passes["shadow"]["path"]).convert("L")
        assert shadow.getpixel((0, 9)) < shadow.getpixel((31, 9)) < shadow.getpixel((40, 9)) == 255

    calls = {row["call"]: row for row in analysis.rows("call", kind="draw")}
    (red,) = [picture for picture in pictures if picture["is_draw"]
              and calls[picture["call"]].get("features") == "blending"]
    image = Image.open(red["path"])
    assert red["changed"] == 160 * 100 and calls[red["call"]]["frame"] == red["frame"]
    assert image.getpixel((9, 9)) == RED and max(image.getpixel((200, 9))) < 128


def test_they_shrink_to_fit_the_page(pictured):
    analysis = pictured("noise", "core")
    shown = [picture for picture in fullest_frame(analysis) if picture["bytes"]]
    assert len(shown) >= 20 and Image.open(shown[0]["path"]).width < 256
    assert sum(len(base64.b64encode(picture["path"].read_bytes()))
               for picture in analysis.pictures() if picture["bytes"]) <= 3e6


def test_no_pictures_keeps_them_out_of_the_recording(analyze):
    analysis = analyze("passes core 14", "--no-pictures")
    assert analysis.pictures() == [] and analysis.first_calls(kind="draw")
    assert b"\xff\x00\x00\x00" * 16 not in analysis.path.read_bytes()
