"""What `experiment` really draws, by the pixels that tiles.c reads back on llvmpipe."""

import json
import subprocess

import pytest
from support.harness import CLI, TIMEOUT, cli, environment, program, report, run

TILES = program("experiment/experiment-tiles")

# As bytes R, G, B. The target's texture is green, and half transparent.
BACKGROUND = (0x40, 0, 0)
TEXEL = (0, 255, 0)
OTHER = [((255, 255, 0), 256)] * 2


def blend(colour, alpha):
    return tuple(alpha * own + (1 - alpha) * under for own, under in zip(colour, BACKGROUND))


# The colour in the middle of each of the target's tiles, and how many of its pixels are drawn.
PICTURES = {
    "ordinary": [(blend(TEXEL, 128 / 255), 256)] * 2,
    "skip": [(BACKGROUND, 0)] * 2,
    "one-pixel": [(BACKGROUND, 1), (BACKGROUND, 0)],
    "flat-shader": [(blend((127.5,) * 3, 0.75), 256)] * 2,
    "small-textures": [((0xa0,) * 3, 256)] * 2,
    "no-blend": [(TEXEL, 256)] * 2,
}
CHANGES = list(PICTURES)[1:]


def parse_pictures(output):
    """{hash: tiles}, in order of appearance."""
    lines = [line.split() for line in output.splitlines() if line.startswith("picture ")]
    return {words[2]: [(tuple(bytes.fromhex(colour)[:0:-1]), int(count))
                       for colour, count in zip(words[3::2], words[4::2])] for words in lines}


def is_alike(tiles, wanted):
    return all(count == right and colour == pytest.approx(tone, abs=1.5)
               for (colour, count), (tone, right) in zip(tiles, wanted))


def name_pictures(output):
    return [next((name for name, wanted in PICTURES.items() if is_alike(tiles, wanted + OTHER)),
                 tiles) for tiles in parse_pictures(output).values()]


def changed_frames(output):
    return {int(line.split()[1]) for line in output.splitlines() if line.startswith("changed ")}


def experiment(tmp_path, target, way, pictures):
    done = cli("experiment", "--on", target, "--duration", 250, "-o", tmp_path / "out.json", "--",
               TILES, way, pictures)
    rows = json.loads((tmp_path / "out.json").read_text())["rows"]
    return done, {row["experiment"]: row for row in rows}


@pytest.mark.parametrize("way, target, refused", [
    ("core", "shader:target", {}),
    ("es2", "shader:target", {}),
    ("es3", "scope:water", {}),
    ("pipeline", "shader:target", {}),
    ("fixed", "scope:world/water", {}),
    ("immediate", "scope:world", {"skip": "glBegin"}),
    ("lists", "scope:water", {name: "display lists" for name in CHANGES if name != "one-pixel"}),
    ("binary", "shader:target", {"flat-shader": "no GLSL source"}),
])
def test_each_change_is_drawn_and_nothing_else(tmp_path, way, target, refused):
    applied = [name for name in CHANGES if name not in refused]
    done, rows = experiment(tmp_path, target, way, 1 + len(applied))
    assert done.stderr.startswith("perfquery-cli: this changes what experiment-tiles draws")
    assert sorted(name_pictures(done.stdout), key=str) == sorted(["ordinary", *applied])
    alone = parse_pictures(run(TILES, way, 1, 1).stdout)
    assert list(alone) == list(parse_pictures(done.stdout))[:1]

    assert list(rows) == CHANGES
    for name in applied:
        row = rows[name]
        assert row["label"] == target.split(":")[1] and row["draws"] == pytest.approx(2)
        assert row["changed_draws"] == pytest.approx(2) and row["low"] <= row["gain"] <= row["high"]
    for name, reason in refused.items():
        row = rows[name]
        assert row["gain"] is row["low"] is row["high"] is None and reason in row["meaning"]
        assert row["changed_draws"] == 0


def test_a_draw_whose_samples_the_program_counts_is_left_alone(tmp_path):
    done, rows = experiment(tmp_path, "shader:target", "query", 6)
    counted = [is_alike(tiles[1:], PICTURES["ordinary"][1:] + OTHER)
               for tiles in parse_pictures(done.stdout).values()]
    assert counted.count(True) == 5 and "no-blend" in name_pictures(done.stdout)
    assert rows["skip"]["changed_draws"] == pytest.approx(1)
    assert "incomplete" in rows["skip"]["flags"] and "occlusion" in rows["skip"]["meaning"]
    assert rows["no-blend"]["changed_draws"] == pytest.approx(2)


def test_changed_frames_are_in_no_view_even_if_the_scene_changes(tmp_path):
    done, rows = experiment(tmp_path, "shader:target", "scenes", 6)
    assert all(row["gain"] is not None for row in rows.values())

    recording = tmp_path / "out.record"
    answer = report(recording, "--by", "frame", "--limit", 0)
    frames = {row["frame"] for row in answer["rows"]}
    assert frames and changed_frames(done.stdout) and not frames & changed_frames(done.stdout)
    draws = {row["function"]: row["count"] for row in report(recording, "--by", "function")["rows"]}
    assert draws["glDrawArrays"] <= 4 * len(frames)
    assert not set(answer["flags"]) & {"truncated", "incomplete"}
    assert {row["experiment"]: row for row in report(recording)["rows"]} == rows


def test_changes_end_with_the_recorder(tmp_path):
    command = [CLI, "experiment", "--duration", "250", "-o", tmp_path / "r", "--", TILES, "core",
               "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as verb:
        assert any(line.startswith("changed ") for line in verb.stdout)
        verb.kill()
        # The program holds the pipe until 150 frames in a row were ordinary.
        verb.communicate(timeout=TIMEOUT)
    assert verb.returncode == -9


def test_no_other_verb_changes_a_pixel(tmp_path):
    done = cli("record", "--calls", "--duration", "50ms", "-o", tmp_path / "r", "--", TILES, "core",
               1, 40, status=None)
    assert name_pictures(done.stdout) == ["ordinary"]
    cli("record", "--calls", "-o", tmp_path / "r", "--", TILES, "core", 1, 2)
    assert "has no experiments" in cli("report", tmp_path / "r", "--by", "experiment",
                                       status=1).stderr


def test_a_name_that_is_never_drawn_is_said_with_the_nearest(tmp_path):
    command = [CLI, "experiment", "--on", "shader:tagret", "-o", tmp_path / "r", "--", TILES,
               "core", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=environment()) as verb:
        assert any('no shader "tagret"; nearest: target' in line for line in verb.stderr)
        verb.terminate()
        output = verb.communicate(timeout=TIMEOUT)[0]
    assert verb.returncode and not changed_frames(output)


def test_a_program_that_ends_too_soon_gives_no_numbers(tmp_path):
    done = cli("experiment", "-o", tmp_path / "r", "--", TILES, "core", 1, 3, status=1)
    assert "ended before it had drawn a steady scene" in done.stderr and "%" not in done.stdout


@pytest.mark.parametrize("options, words", [
    (["--on", "water"], "shader:NAME, pass:NAME or scope:NAME"),
    (["--on", "pass:"], "shader:NAME, pass:NAME or scope:NAME"),
    (["-o", "-"], "must be a plain file"),
    (["--format", "trace"], "--format"),
])
def test_mistakes(options, words, tmp_path):
    assert words in cli("experiment", *options, "--", "true", status=2, cwd=tmp_path).stderr
