"""The gains of `experiment`: on the simulator's scripted times, and from made-up rounds."""

import json
import random
import shlex
import struct

import pytest
from recordings.recording_files import END, FORMAT, VERSION, save
from support.harness import CLI, cli, program, report, run

FLIGHT = program("experiment/experiment-flight")
CHANGES = ["skip", "one-pixel", "flat-shader", "small-textures", "no-blend"]
TARGET, ROUND = 0x2a000, 0x2a001
PACED, HAS_LABEL = 1, 2
NO_BLENDING, NO_TEXTURES, IMMEDIATE, NO_SOURCE, ERROR = 1, 2, 5, 8, 12
UNKNOWN = 2**64 - 1


def simulate(sim, draw_time, *options):
    return sim.command("sklgt2", "--driver", "iris", *options, "--script", f"draw-time {draw_time}")


def test_it_finds_the_costliest_and_gains_their_share_with_frames_in_flight(sim, tmp_path):
    # Frames of 1 s: far more than a busy machine delays them, and less than the 1.4 s by which
    # this driver's clock steps back every few minutes.
    done = run(*simulate(sim, "50ms", "--skip-waits"), CLI, "experiment", "--format", "json",
               "--duration", 10**6, "-o", tmp_path / "r", "--", FLIGHT, -1)
    answer = json.loads(done.stdout)
    assert "simulated" in answer["flags"] and "ended" not in answer

    # The pass "shadow" is just the shader "depth", and "sky" is too small.
    shares = {("shader", "ground"): 50, ("shader", "depth"): 30, ("shader", "it's wet"): 15,
              ("pass", "window"): 70}
    assert [(row["target"], row["label"], row["experiment"]) for row in answer["rows"]] == [
        (*target, change) for target in shares for change in CHANGES]
    for row in answer["rows"]:
        if row["experiment"] in ("small-textures", "no-blend"):
            assert row["gain"] is None and row["rounds"]
            continue
        # A simulated draw takes as long whatever it covers.
        share = shares[row["target"], row["label"]] if row["experiment"] == "skip" else 0
        assert row["gain"] == pytest.approx(share, abs=3) and row["limit"] == "geometry"
        assert row["gpu_gain"] == pytest.approx(share, abs=3)
        assert row["ordinary_ns"] == pytest.approx(1e9, rel=0.1)

    findings = cli("report", tmp_path / "r", "--by", "shader").stdout
    assert 'Measured: shader "ground" is limited by geometry' in findings
    (tmp_path / "r").rename(tmp_path / "r.record")
    cli("analyze", "r.record", cwd=tmp_path)
    cli("analyze", "-o", "r.record", "r.record", cwd=tmp_path, status=1)
    assert report(tmp_path / "r.record")["rows"] == answer["rows"]
    assert "ground" in (tmp_path / "report.html").read_text()


def test_a_finding_gives_the_command_that_tries_its_shader(sim, tmp_path):
    run(*simulate(sim, "100ms", "--skip-waits"), CLI, "record", "--calls", "-o", tmp_path / "r",
        "--", FLIGHT, 30)
    first = report(tmp_path / "r", "--by", "finding")["rows"][0]
    assert shlex.split(first["command"]) == ["perfquery-cli", "experiment", "--on", "shader:ground",
                                             "--", str(FLIGHT), "30"]
    assert f"Measure the gain: {first['command']}\n" in cli("report", tmp_path / "r").stdout


def block(ms, gpu_ms=None, draws=100, changed=0, refusal=0, own_ms=0, shaders=0xff):
    """Of two frames, in each of which the target has 10 draws."""
    return struct.pack("<6I4Q", 2, 2 * draws, 20, 2 * changed, refusal, 0, shaders, round(2e6 * ms),
                       UNKNOWN if gpu_ms is None else round(2e6 * gpu_ms), round(2e6 * own_ms))


def round_of(change, before, changed, after=None):
    head = struct.pack("<II", 0, CHANGES.index(change))
    return ROUND, head + before + changed + (after or before)


def judge(tmp_path, rounds, flags=0):
    records = [(VERSION, struct.pack("<II", 1, 0)), (FORMAT, struct.pack("<IIQ", 1, 0, 10**9)),
               (TARGET, struct.pack("<6IQ", 0, 0, flags | HAS_LABEL, 42, 99, 0, 0xa1) + b"water\0"),
               *rounds, (END, b"complete")]
    answer = report(save(tmp_path, records), "--by", "experiment")
    return {row["experiment"]: row for row in answer["rows"]}, answer["verdict"][0]


@pytest.mark.parametrize("gains, limit, words", [
    ((60, 58, 55, 2, 1), "arithmetic", "with a flat shader the frame is 55 % shorter"),
    ((60, 58, 55, 50, 1), "texturing", "with small textures the frame is 50 % shorter"),
    ((60, 58, 5, 1, 30), "fill", "Cut overdraw"),
    ((60, 4, 2, 0, 0), "geometry", "60 % shorter, with one pixel 4 %"),
    ((82, 43, 21, 0, 0), "geometry", "82 % shorter, with one pixel 43 %"),
    ((-IMMEDIATE, 58, 5, 1, 30), "fill", "58 % shorter, with a flat shader 5 %"),
    # What it hid takes as long, as behind a game's ground.
    ((0, 0, 60, 58, 0), "texturing", "with small textures the frame is 58 % shorter"),
    ((10, 2, 60, 5, 0), "arithmetic", "with a flat shader the frame is 60 % shorter"),
    ((0, 0, 0, 0, 0), "none", "does not limit the frame"),
    ((60, 58, 55, -NO_TEXTURES, -NO_BLENDING), "arithmetic", "arithmetic"),
    ((60, 58, -NO_SOURCE, 2, 1), "pixels", "limited by its pixels"),
    ((60, -ERROR, 55, 2, 1), None, "unknown: the driver answered"),
])
def test_what_the_gains_say_of_the_limit(tmp_path, gains, limit, words):
    """A negative gain stands for a refusal."""
    rows, verdict = judge(tmp_path, [
        round_of(change, block(10), block(10, refusal=-gain) if gain < 0
                 else block(10 - gain / 10, changed=10))
        for change, gain in zip(CHANGES, gains)] * 5)
    assert [row["gain"] for row in rows.values()] == [None if gain < 0 else gain for gain in gains]
    assert rows["skip"]["limit"] == limit and words in verdict and 'shader "water"' in verdict


def test_drift_hitches_and_other_scenes_leave_the_gain_alone(tmp_path):
    # Each block is 5 % slower than the last.
    rounds = [round_of("skip", block(ms), block(0.7 * 1.05 * ms, changed=10), block(1.05**2 * ms))
              for ms in (10 * 1.05**(3 * i) for i in range(20))]
    rounds += [round_of("skip", block(10), block(200, changed=10))]
    others = [round_of("skip", block(10), block(1, draws=20, changed=10), block(1, draws=20)),
              round_of("skip", block(10, draws=900), block(10, draws=900, changed=10)),
              round_of("skip", block(10, shaders=0xff00), block(10, shaders=0xff00, changed=10))]
    skip = judge(tmp_path, rounds + others * 20)[0]["skip"]
    assert skip["gain"] == pytest.approx(30, abs=0.01) and skip["rounds"] == 21


def test_the_interval_holds_the_true_gain_in_most_runs(tmp_path):
    generator = random.Random(1)

    def noisy(ms, **more):
        return block(ms * generator.lognormvariate(0, 0.1), **more)

    rows = [row for _ in range(40) for row in judge(tmp_path, [
        round_of(change, noisy(10), noisy(8, changed=10), noisy(10))
        for change in CHANGES for _ in range(12)])[0].values()]
    assert 0.9 <= sum(row["low"] <= 20 <= row["high"] for row in rows) / len(rows) <= 0.99


def test_under_vsync_the_gain_is_of_the_gpus_time(tmp_path):
    rounds = [round_of("skip", block(16.67, 8), block(16.67, 2, changed=10))] * 5
    rows, _ = judge(tmp_path, rounds, PACED)
    assert (rows["skip"]["gain"], rows["skip"]["basis"]) == (75, "gpu")
    rows, verdict = judge(tmp_path, rounds)
    assert (rows["skip"]["gain"], rows["skip"]["gpu_gain"]) == (0, 75) and "75 % less" in verdict
    rows, _ = judge(tmp_path, [round_of("skip", block(16.67), block(16.67, changed=10))] * 5, PACED)
    assert rows["skip"]["gain"] is None and "could not be timed" in rows["skip"]["meaning"]


def test_what_a_change_itself_costs_widens_its_interval(tmp_path):
    row = judge(tmp_path, [round_of("flat-shader", block(10), block(11, changed=10, own_ms=2))]
                * 5)[0]["flat-shader"]
    assert row["gain"] == -10 and row["high"] == pytest.approx(10, abs=0.5)
    assert "cost of changing" in row["meaning"]


def test_too_few_and_damaged_rounds_give_no_number(tmp_path):
    good = round_of("skip", block(10), block(5, changed=10))
    damaged = [(ROUND, good[1][:40]), (ROUND, b"\7" + good[1][1:]), (TARGET, b"\1"),
               (ROUND, good[1][:4] + b"\x09" + good[1][5:]), (ROUND, bytes(len(good[1]))),
               round_of("skip", block(10), block(5, refusal=99))]
    rows, _ = judge(tmp_path, [good, good, *damaged])
    assert rows["skip"]["gain"] is None and "three rounds" in rows["skip"]["meaning"]
