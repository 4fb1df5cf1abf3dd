"""`analyze` on game.c: its first finding is the cause that was planted, in Vulkan's words."""

import pytest
from support.anv import with_anv
from support.harness import CLI
from support.vulkan import GAME, analyze, rows

pytestmark = [pytest.mark.real_time, pytest.mark.unsanitized]


def on_anv(script):
    return [CLI, "sim", "--platform", "tglgt2", "--script", script, "--", *with_anv("22.3")]


CAUSES = [
    ([], "20 shader", {"finding": "gpu", "pass": "colour", "label": "water"}, "Halve"),
    ([], "20 compute reused", {"finding": "gpu", "label": "particles"}, "work groups"),
    ([], "20 upload", {"finding": "upload", "label": "atlas", "size_bytes": 4 << 24}, "mapped"),
    ([], "20 program", {"finding": "program"}, "between Vulkan calls"),
    (on_anv("draw-time 1ms"), "25 idle program", {"finding": "program"}, "between Vulkan calls"),
]


@pytest.mark.parametrize("gpu, words, wanted, text", CAUSES, ids=[cause[1] for cause in CAUSES])
def test_the_first_finding_is_the_planted_cause(gpu, words, wanted, text, tmp_path):
    path, done = analyze(tmp_path, GAME, *words.split(), under=gpu)
    first = rows(path, "finding")[0]
    assert {key: first.get(key) for key in wanted} == wanted, done.stderr
    assert text in " ".join(done.stderr.split()) and "GL" not in done.stderr
