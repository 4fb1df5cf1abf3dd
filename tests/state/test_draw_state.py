"""Draw state, and the driver's messages. The expected values are those that scene.c sets."""

import re

import pytest
from support.harness import CLI, program, run

SCENE = program("state/state-scene")
UNCACHED = {"MESA_SHADER_CACHE_DISABLE": "true"}
CONTEXTS = {
    "compat": {},
    "core": {},
    "es": {},
    "compat-2.1": {"MESA_GL_VERSION_OVERRIDE": "2.1"},
    "core-3.3": {"MESA_GL_VERSION_OVERRIDE": "3.3",
                 "MESA_EXTENSION_OVERRIDE": "-GL_ARB_direct_state_access"},
    "es-2.0": {"MESA_GLES_VERSION_OVERRIDE": "2.0"},
    "es-3.0": {"MESA_GLES_VERSION_OVERRIDE": "3.0"},
    "core-threaded": {"mesa_glthread": "true"},
}


def simulator(platform, driver):
    return [CLI, "sim", "--platform", platform, "--driver", driver, "--"]


@pytest.mark.parametrize("context, debug", [*((context, "callback") for context in CONTEXTS),
                                            ("core", "log"), ("core", "")])
def test_pixels_state_errors_and_debug_messages_stay_as_they_were(pictured, context, debug):
    api, env = context.split("-")[0], CONTEXTS[context]
    analysis = pictured("passes", api, debug, env)
    alone = run(SCENE, "passes", api, analysis.frames, *debug.split(), env=env).stdout
    assert alone.count("errors 0x501\n") == analysis.frames
    assert alone.count("GL_INVALID_VALUE") == (analysis.frames if debug else 0)
    assert analysis.stdout == alone
    assert analysis.first_calls(label="ground")[0]["state"]["Texture unit 1"]["Anisotropy"] == "8"
    assert any(picture["bytes"] for picture in analysis.pictures())


def test_and_under_fixed_function(analyze):
    assert analyze("fixed compat 3 callback").stdout == run(SCENE, "fixed", "compat", 3,
                                                            "callback").stdout


@pytest.mark.unsanitized
def test_glmark2_validates_as_it_does_alone(analyze):
    command = ["xvfb-run", "--auto-servernum", "glmark2", "--validate", "-s", "800x600",
               "-b", "build", "-b", "texture", "-b", "shading",
               "-b", "desktop:effect=shadow:windows=4"]
    verdicts = re.findall(r"Validation: (\w+)", analyze(command).stdout)
    assert verdicts == ["Success"] * 4


@pytest.mark.parametrize("context", ["compat", "core-3.3", "es"])
def test_a_draw_has_its_arguments_target_textures_and_blending(analyze, context):
    analysis = analyze(f"passes {context.split('-')[0]} 1", "--detail", "all",
                       env=CONTEXTS[context])
    glow, shadow, smooth, red, ground, _ = (
        call["state"] for call in analysis.first_calls(kind="draw"))
    assert glow["Target"] == {"Framebuffer": '1 "glow"', "Size": "64 x 32", "Samples": "1",
                              "Colour 0": 'GL_RGBA16F, texture 1 "glow"', "Depth": "none"}
    assert shadow["Target"]["Depth"] == "GL_DEPTH_COMPONENT24, renderbuffer 1"
    assert shadow["Depth and stencil"] == {"Depth test": "GL_LESS", "Depth writes": "on",
                                           "Stencil test": "off"}
    assert smooth["Target"]["Samples"] == "4"
    assert (red["Target"]["Size"], red["Target"]["Depth"]) == ("320 x 200", "24 bits")
    assert red["Blending"]["Colour"] == "GL_SRC_ALPHA, GL_ZERO, GL_FUNC_ADD"
    assert red["Rasterizer"]["Viewport"] == "160 x 100 at 0, 100"
    assert not any(title.startswith("Texture") for title in red)  # bound, but not sampled
    assert ground["Call"] == {"Function": "glDrawElements", "mode": "GL_TRIANGLES", "count": "3",
                              "type": "GL_UNSIGNED_SHORT", "indices": "offset 2"}
    assert ground["Texture unit 1"] == {
        "Texture": '2 "road"', "Type": "GL_TEXTURE_2D", "Uniform": "maps[0]", "Size": "512 x 512",
        "Format": "GL_RGBA8", "Min filter": "GL_LINEAR_MIPMAP_LINEAR", "Mag filter": "GL_LINEAR",
        "Anisotropy": "8", "Wrap": "GL_REPEAT, GL_REPEAT"}
    assert ground["Texture unit 3"]["Min filter"] == "GL_NEAREST"  # its sampler's
    assert [call["state"]["Call"]["mask"] for call in analysis.first_calls(function="glClear")] == [
        "GL_DEPTH_BUFFER_BIT", "GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT"]


def test_what_an_old_context_does_not_tell_is_null(analyze):
    (ground, _) = analyze("passes es 1", "--detail", "all",
                          env=CONTEXTS["es-3.0"]).first_calls(label="ground")
    assert ground["state"]["Texture unit 1"]["Size"] is None


def test_fixed_function_draws_are_told_apart(analyze):
    point, triangle, *_ = analyze("fixed compat 1", "--detail", "all").first_calls(kind="draw")
    assert (point["features"], triangle["features"]) == ("lighting", 'texture 3 "grass", blending')
    assert point["state"]["Call"] == {"Function": "glEnd", "mode": "GL_POINTS"}
    assert point["state"]["Fixed function"]["Lights"] == "1"
    assert triangle["state"]["Texture unit 3"]["Environment"] == "GL_MODULATE"


@pytest.mark.parametrize("debug, threaded", [("", "false"), ("", "true"), ("callback", "false"),
                                             ("log", "false")])
def test_a_warning_goes_to_its_call_and_still_to_the_program(analyze, debug, threaded):
    warning = ("using glMapBufferRange(buffer 2, offset 0, length 4) to update a GL_STATIC_DRAW "
               "buffer")
    analysis = analyze(f"map core 1 {debug}", env={"mesa_glthread": threaded})
    calls = analysis.rows("call", "--sort", "time", function="glMapBufferRange")
    assert [call.get("state") for call in calls] == [
        None, None, None, None if debug == "log" else {"Driver warnings": {"Warning 1": warning}}]
    assert analysis.stderr.count(f"warned: {warning}") == bool(debug)


@pytest.mark.parametrize("platform, driver", [("sklgt2", "iris"), ("hsw", "crocus")])
def test_intels_compiler_gives_its_statistics(analyze, platform, driver):
    """The same compiler prints them for INTEL_DEBUG."""
    under = simulator(platform, driver)
    printed = run(*under, SCENE, "filters", "core", 1, env={**UNCACHED, "INTEL_DEBUG": "fs"}).stderr
    analysis = analyze("filters core 1", under=under, env=UNCACHED)
    (row,) = analysis.rows("shader", label="ground")
    given = re.search(r"Fragment, SIMD16: (\d+) instructions, 0 loops, (\d+) cycles, 0 spills",
                      row["compiled"])
    assert f"SIMD16 shader: {given[1]} instructions. 0 loops. {given[2]} cycles." in printed
    assert "Fragment, SIMD8" in analysis.first_calls(kind="draw")[0]["state"]["Compiled shader"]
