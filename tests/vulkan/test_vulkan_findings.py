"""`analyze` on game.c: its first finding is the cause that was planted, in Vulkan's words."""

import pytest
from support.anv import with_anv
from support.harness import CLI
from support.vulkan import GAME, analyze, rows

pytestmark = [pytest.mark.real_time, pytest.mark.unsanitized]


def on_anv(script):
    return [CLI, "sim", "--platform", "tglgt2", "--script", script, "--", *with_anv("22.3")]


CAUSES = [
    ([], "20 shader", {"finding": "gpu", "pass": "colour", "label": "water"}, "draw", "Halve"),
    ([], "20 compute reused", {"finding": "gpu", "label": "particles"}, "record", "work groups"),
    ([], "20 upload", {"finding": "upload", "label": "atlas", "size_bytes": 4 << 24}, "upload",
     "mapped"),
    ([], "20 allocate", {"finding": "upload"}, "plant_on_cpu", "calls. At plant_on_cpu"),
    ([], "115 compile_hitch", {"finding": "compile", "stutter": True}, "make_graphics",
     "VkPipelineCache"),
    ([], "16 small_draws", {"finding": "driver", "label": "stone"}, "draw", "20,003 draws"),
    ([], "20 program", {"finding": "program"}, None, "between Vulkan calls"),
    (on_anv("draw-time 1ms"), "25 idle program", {"finding": "program"}, None,
     "between Vulkan calls"),
    (on_anv("draw-time 5ms"), "14 idle sleepy", {"finding": "sync", "function": "vkQueueWaitIdle"},
     "play_frame", "Remove the call"),
    (on_anv("draw-time 2ms"), "20 even", {"finding": "gpu", "pass": "colour"}, "draw",
     "in 6 draws"),
    (on_anv("draw-time 1ms"), "115 gpu_hitch",
     {"finding": "gpu", "stutter": True, "label": "water"}, "draw", "Spread that work"),
]


@pytest.mark.parametrize("gpu, words, wanted, site, text", CAUSES,
                         ids=[cause[1] for cause in CAUSES])
def test_the_first_finding_is_the_planted_cause(gpu, words, wanted, site, text, tmp_path):
    path, done = analyze(tmp_path, GAME, *words.split(), under=gpu)
    first = rows(path, "finding")[0]
    assert {key: first.get(key) for key in wanted} == wanted, done.stderr
    assert not site or first["site"]["function"] == site
    assert text in " ".join(done.stderr.split()) and "GL" not in done.stderr


def test_the_rules_judge_the_pass_that_limits_the_slower_scene(tmp_path):
    path, done = analyze(tmp_path, GAME, 110, "two_scenes",
                         under=on_anv("draw-time 1ms; eu-active 0.95"))
    assert [row["kind"] for row in rows(path, "scene")].count("steady") == 2, done.stderr
    found = rows(path, "finding")
    assert (found[0]["finding"], found[0]["label"]) == ("gpu", "water") and found[0]["frame"] >= 60
    assert "alu" in {row["finding"] for row in found if row.get("pass") == "colour"}, done.stderr
    assert not [row for row in found if row["status"] == "not checked" and row["command"]]
