"""Other people's programs on lavapipe."""

import re

import pytest
from support.harness import DEPS, run
from support.vulkan import VALIDATED, XVFB, analyze, keyed, record, rows

pytestmark = pytest.mark.unsanitized

CUBE = ["vkcube", "--width", "64", "--height", "64", "--c"]
GFXRECONSTRUCT = DEPS / "gfxreconstruct/usr"
REPLAY = [GFXRECONSTRUCT / "bin/gfxrecon-replay", "--sync"]


def complaints(done):
    return set(re.findall(r"Validation \w+: \[ (\S+) ", done.stdout + done.stderr))


def test_vkcube_runs_its_recorded_buffers_in_every_frame(tmp_path):
    path, done = analyze(tmp_path, *CUBE, 30, under=[*XVFB, *VALIDATED])
    assert not complaints(done)
    assert "Vulkan calls" in done.stderr and "GL" not in done.stderr
    (cube,) = rows(path, "shader")
    assert (cube["count"], cube["gpu_missing"]) == (30, 0)
    assert cube["counters"]["IaVertices"] % 36 == 0 < cube["counters"]["IaVertices"]
    assert "window" in keyed(path, "pass", "pass")
    assert [row["draws"] for row in rows(path, "frame", "--sort", "time")][:30] == [1] * 30


def test_a_replay_has_the_frames_and_the_pipeline_of_its_program(tmp_path):
    capture = tmp_path / "cube.gfxr"
    live, _ = record(tmp_path, *CUBE, 5, under=XVFB)
    (cube,) = rows(live, "shader")
    run(*XVFB, *CUBE, 5, env={"VK_INSTANCE_LAYERS": "VK_LAYER_LUNARG_gfxreconstruct",
                              "VK_LAYER_PATH": GFXRECONSTRUCT / "share/vulkan/explicit_layer.d",
                              "LD_LIBRARY_PATH": GFXRECONSTRUCT / "lib/x86_64-linux-gnu",
                              "GFXRECON_CAPTURE_FILE": capture,
                              "GFXRECON_CAPTURE_FILE_TIMESTAMP": "false"})
    path, done = record(tmp_path, *REPLAY, capture, under=[*XVFB, *VALIDATED])
    assert complaints(done) <= complaints(run(*XVFB, *VALIDATED, *REPLAY, capture))
    assert [(row["shader"], row["count"]) for row in rows(path, "shader")] == [(cube["shader"], 5)]
    assert keyed(path, "function", "function")["vkQueuePresentKHR"]["count"] == 5


@pytest.mark.parametrize("calls", ["*", "glDraw*,glXSwap*,vk*"])
def test_gl_on_zink_is_counted_once(calls, tmp_path):
    path, done = record(tmp_path, "glmark2", "-s", "64x64", "-b", "build:nframes=5",
                        options=[f"--calls={calls}"], under=XVFB,
                        env={"MESA_LOADER_DRIVER_OVERRIDE": "zink", "LIBGL_ALWAYS_SOFTWARE": "1",
                             "GALLIUM_DRIVER": "zink"})
    assert "zink" in done.stdout
    functions = keyed(path, "function", "function")
    assert not [name for name in functions if name.startswith("vk")]
    assert functions["glDrawArrays"]["count"] == functions["glXSwapBuffers"]["count"] == 5
