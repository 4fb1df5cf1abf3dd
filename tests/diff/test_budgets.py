"""`report --budget`, on made-up frames."""

import json

import pytest
from recordings.recording_files import DATA
from scenes.invented_frames import Call, Frame, draw, upload, write
from support.harness import cli


def check(path, *budgets, status=0, options=()):
    words = [word for budget in budgets for word in ("--budget", budget)]
    done = cli("report", path, "--format", "json", *words, *options, status=status)
    return json.loads(done.stdout)["rows"]


@pytest.fixture
def game(tmp_path):
    """Its start-up and loading are over every budget."""
    start = Frame(900, [Call("glLinkProgram", 800), *[draw()] * 50])
    loading = Frame(100, [upload(90, 1 << 26)])
    level = [Frame(16, [draw(shader=0xb << 60)] * 20)] * 200
    level[150] = Frame(80, [upload(60, 1 << 20), *level[0].calls, draw(shader=0xb << 60)])
    return write(tmp_path / "game", [start, *[Frame(5)] * 900, *[loading] * 9, *level])


@pytest.mark.parametrize("name, kept, passed, value", [
    ("frame_p50", "16ms", "15.99ms", 16e6), ("frame_p99", "0.016s", "15999us", 16e6),
    ("stutters", "1", "0", 1), ("draws", "21", "20", 21),
    ("uploaded_bytes", "1MiB", "1MB", 1 << 20)])
def test_the_worst_steady_scene_decides(name, kept, passed, value, game):
    for limit, verdict, status in [(kept, "within", 0), (passed, "over", 3)]:
        (row,) = check(game, f"{name}={limit}", status=status)
        assert [row[key] for key in ("budget", "value", "verdict", "scene")] == [
            name, value, verdict, 3]
        assert row.get("frame") == (None if name.startswith("frame") else 1060)


def test_over_comes_before_unknown(game):
    rows = check(game, "compiles=0", "IaVertices=1M", "draws=19", status=3)
    assert [row["verdict"] for row in rows] == ["within", "unknown", "over"]
    assert rows[1]["value"] is None and "no counter" in rows[1]["reasons"]["value"]
    assert rows[2]["frames_over"] == 200
    check(game, "compiles=0", "IaVertices=1M", status=4)
    check(game, "draws=19", options=("--frames", "0-900"))


def test_a_recording_that_cannot_tell(game, tmp_path):
    for path in [DATA / "hsw-10s.record", write(tmp_path / "one", [Frame(5)])]:
        assert all(row["value"] is None
                   for row in check(path, "frame_p50=1s", "draws=9", "stutters=9", status=4))
    game.write_bytes(game.read_bytes()[:-5000])
    check(game, "draws=1000", status=4)
    check(game, "draws=10", status=3)


def test_the_profilers_time_fails_no_budget(tmp_path):
    path = write(tmp_path / "slowed", [Frame(20, [draw(profiler=8)])] * 30)
    for limit, status in [("11ms", 3), ("16ms", 4), ("20ms", 0)]:
        check(path, f"frame_p50={limit}", status=status)


@pytest.mark.parametrize("budget, words", [
    ("draws", "NAME=LIMIT"), ("=3", "NAME=LIMIT"), ("draws=", "a number"), ("draws=-1", "a number"),
    ("draws=nan", "a number"), ("frame_p99=16.6", "needs a unit"), ("frame_p99=16,6ms", "may end"),
    ("draws=3ms", "not measured in")])
def test_a_wrong_budget_is_named(budget, words, game):
    error = cli("report", game, "--budget", budget, status=2).stderr
    assert f"--budget {budget}: " in error and words in error
