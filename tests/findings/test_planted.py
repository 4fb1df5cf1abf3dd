"""`analyze` on the games of planted.c: its first finding is the cause that was planted."""

import math

import pytest
from support.harness import CLI, program, report, run

PLANTED = program("findings/planted")
SIMULATOR = [CLI, "sim", "--platform", "sklgt2", "--driver", "iris", "--"]
LLVMPIPE = []
ATLAS_BYTES = 2048 * 2048 * 4
STEADY_FRAMES, HITCH_FRAMES = 40, 150


def planted(gpu, cause, finding, **wanted):
    return pytest.param(gpu, cause, {"finding": finding, "stutter": "hitch" in cause, **wanted},
                        id=f"{cause}-{'iris' if gpu else 'llvmpipe'}")


def on_both(*arguments, **wanted):
    return [planted(gpu, *arguments, **wanted) for gpu in (LLVMPIPE, SIMULATOR)]


def in_pass(name, label):
    return {"pass": name, "label": label}


CAUSES = [
    *on_both("shader", "gpu", **in_pass("window", "water")),
    *on_both("pass", "gpu", **in_pass("reflection", "water")),
    *on_both("finished_shader", "gpu", **in_pass("window", "water")),
    *on_both("compute", "gpu", **in_pass("dispatches", "particles")),
    planted(LLVMPIPE, "mipmaps", "gpu", function="glGenerateMipmap", label="atlas"),
    planted(LLVMPIPE, "texture", "upload", label="atlas", size_bytes=2 * ATLAS_BYTES),
    planted(LLVMPIPE, "buffer", "upload", label="mesh", size_bytes=2 * ATLAS_BYTES),
    planted(LLVMPIPE, "read_back", "sync", function="glReadPixels"),
    planted(SIMULATOR, "finish", "sync", function="glFinish"),
    planted(SIMULATOR, "query", "sync", function="glGetQueryObjectuiv"),
    *on_both("small_draws", "driver", label="plain"),
    planted(LLVMPIPE, "vertices", "gpu", **in_pass("window", "water")),
    planted(LLVMPIPE, "state_calls", "driver", function="glGetUniformLocation"),
    *on_both("program", "program"),
    *on_both("compile_hitch", "compile"),
    planted(LLVMPIPE, "upload_hitch", "upload", label="atlas", size_bytes=12 * ATLAS_BYTES),
    planted(LLVMPIPE, "program_hitch", "program"),
    planted(LLVMPIPE, "blocked_hitch", "program"),
    planted(LLVMPIPE, "lone_hitch", "program"),
    *on_both("gpu_hitch", "gpu", **{"pass": "reflection"}),
]


def check_fits_a_screen(summary):
    """A command is left for the terminal to wrap, so that it can be copied."""
    lines = summary.splitlines()
    assert all(len(line) <= 100 for line in lines if "Measure the gain: " not in line), summary
    assert sum(max(1, math.ceil(len(line) / 100)) for line in lines) <= 24, summary


def analyze(tmp_path, gpu, cause, frames):
    """The summary, and the findings."""
    done = run(*gpu, CLI, "analyze", "--", PLANTED, cause, frames, cwd=tmp_path)
    check_fits_a_screen(done.stderr)
    assert ("simulated" in done.stderr) == bool(gpu)
    rows = report(tmp_path / "report.record", "--by", "finding")["rows"]
    return done.stderr, [row for row in rows if row["status"] == "found"]


@pytest.mark.parametrize("gpu, cause, wanted", CAUSES)
@pytest.mark.real_time
def test_the_first_finding_is_the_planted_cause(gpu, cause, wanted, tmp_path):
    summary, found = analyze(tmp_path, gpu, cause,
                             HITCH_FRAMES if wanted["stutter"] else STEADY_FRAMES)
    assert found and {key: found[0].get(key) for key in wanted} == wanted, summary
    assert " 1. " + found[0]["title"][:40] in summary
    assert sum(row.get("stutter", False) for row in found) == wanted["stutter"], summary
    assert sum(row["share"] for row in found if "stutter" in row) <= 100.001


@pytest.mark.parametrize("gpu, cause, wanted", [case for case in CAUSES if case.id in (
    "pass-llvmpipe", "texture-llvmpipe", "mipmaps-llvmpipe", "finish-iris", "gpu_hitch-iris")])
@pytest.mark.real_time
def test_a_recording_of_every_call_gives_the_same(gpu, cause, wanted, tmp_path):
    run(*gpu, CLI, "record", "--calls", "-o", tmp_path / "r", "--", PLANTED, cause,
        HITCH_FRAMES if wanted["stutter"] else STEADY_FRAMES // 2)
    first = report(tmp_path / "r", "--by", "finding")["rows"][0]
    assert {key: first.get(key) for key in wanted} == wanted, first


@pytest.mark.parametrize("gpu", [LLVMPIPE, SIMULATOR], ids=["llvmpipe", "iris"])
@pytest.mark.parametrize("cause", ["nothing", "paced", "loading", "two_scenes"])
@pytest.mark.real_time
def test_an_even_game_has_no_stutter_finding(cause, gpu, tmp_path):
    summary, found = analyze(tmp_path, gpu, cause, 100)
    assert "frames/s" in summary and "Findings" in summary
    assert not [row for row in found if row.get("stutter")], summary
    assert not {row["finding"] for row in found} & {"compile", "upload"}, summary
    if cause == "two_scenes":
        assert (found[0]["finding"], found[0]["label"]) == ("gpu", "water"), summary
        assert found[0]["frame"] >= 50


@pytest.mark.parametrize("platform, script, unit", [
    ("sklgt2", "rate C7 0.6", "backend"), ("tglgt2", "eu-active 0.95", "alu")])
@pytest.mark.real_time
def test_one_run_checks_every_rule(platform, script, unit, tmp_path):
    run(CLI, "sim", "--platform", platform, "--script", script, "--", CLI, "analyze", "--", PLANTED,
        "pass", 60, cwd=tmp_path)
    rows = report(tmp_path / "report.record", "--by", "finding")["rows"]
    assert not [row for row in rows if row["status"] == "not checked" and row["command"]]
    assert rows[0]["finding"] == "gpu"
    assert unit in {row["finding"] for row in rows if row.get("pass") == "reflection"}


def test_the_summary_fits_a_screen_whatever_the_labels_hold(tmp_path):
    label = "\x1b[2J" + "W" * 200
    done = run(*SIMULATOR[:-1], "--script", "draw-time 5ms; eu-active 0.95", "--", CLI, "analyze",
               "--", program("analyzer/scene"), 30, 0, label, cwd=tmp_path)
    assert "WWW" in done.stderr and "\x1b" not in done.stderr
    check_fits_a_screen(done.stderr)
