"""`diff` on recordings in which not every frame is ordinary."""

import json
from dataclasses import replace

import pytest
from scenes.invented_frames import DETAILED, LIGHT, SHARED, Frame, draw, run_of_draws, write
from support.harness import cli


def compare(tmp_path, before, after, *options):
    paths = write(tmp_path / "before", before), write(tmp_path / "after", after)
    answer = json.loads(cli("diff", *paths, "--format", "json", *options).stdout)
    return {(row["name"], row["metric"], row.get("frames")): row for row in answer["rows"]}


def run_of(usual, detailed_at, count=200):
    return [Frame(900, [draw(300)], flags=DETAILED) if at in detailed_at else usual
            for at in range(count)]


def test_detailed_frames_are_in_no_reading(tmp_path):
    usual = Frame(10, [draw(8)])
    rows = compare(tmp_path, run_of(usual, {5}), run_of(usual, {20, *range(100, 130)}))
    assert rows["frame", "cpu_ns", None]["before"] == 10e6
    assert rows["frame", "gpu_ns", None]["before"] == 8e6
    assert all(row["change"] == 0 for row in rows.values())


def test_frames_that_were_not_recorded_took_no_zero_time(tmp_path):
    after = [replace(Frame(10), is_recorded=not 50 <= at < 120) for at in range(200)]
    rows = compare(tmp_path, [Frame(10)] * 200, after)
    assert rows and all(row["change"] == 0 for row in rows.values())


def test_a_slow_range_keeps_its_edges_across_detailed_frames(tmp_path):
    after = run_of(Frame(10), {70, 71})
    after[60:100] = [frame if frame.flags else Frame(200) for frame in after[60:100]]
    rows = compare(tmp_path, run_of(Frame(10), {80}), after)
    assert rows["frame", "median_cpu_ns", "60-99"]["verdict"] == "slower"


def test_light_frames_are_compared_by_their_runs(tmp_path):
    def light(gpu):
        return run_of(Frame(gpu + 3, [*run_of_draws(300, gpu, 0xb << 60),
                                      *run_of_draws(9, 2, 0xc << 60, doubt=SHARED)], flags=LIGHT),
                      {round(gpu)})
    rows = compare(tmp_path, light(5), light(50), "--by", "shader")
    slow, rough = (rows[f"shader {name}{0:015}", "gpu_ns", None] for name in "bc")
    assert (slow["before"], slow["after"]) == pytest.approx((5e6, 50e6))
    assert slow["verdict"] == "slower" and not slow.get("flags")
    assert rough["change"] == 0 and rough["flags"] == ["estimated"]
    assert not any("shader a" in name for name, _, _ in rows)
    window = compare(tmp_path, light(5), light(50), "--by", "pass")["window", "gpu_ns", None]
    assert (window["before"], window["after"]) == pytest.approx((7e6, 52e6))


def test_runs_that_were_measured_differently_are_refused(tmp_path):
    paths = write(tmp_path / "a", run_of(Frame(10), {5})), write(tmp_path / "b", [Frame(10)] * 200)
    assert "b has every call of every frame" in cli("diff", *paths, status=1).stderr
