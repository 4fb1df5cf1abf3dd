"""The gate on a real driver, and the manual's recipe for CI."""

import json
import os
import re

import pytest
from support.harness import BUILD, ROOT, cli, run

STEADY = BUILD / "benchmarks/diff/steady"
pytestmark = pytest.mark.unsanitized


def diff(*arguments, status=0):
    return json.loads(cli("diff", "--format", "json", *arguments, status=status).stdout)


def test_counters_are_for_each_frame(tmp_path):
    """A draw has three vertices. The shader is edited too."""
    before, after = tmp_path / "before", tmp_path / "after"
    cli("record", "--calls", "-s", "Portable", "-o", before, "--", STEADY, 25, 1, 40)
    cli("record", "--calls", "-s", "Portable", "-o", after, "--", STEADY, 36, 2, 12)
    for by in [[], ["--by", "shader"], ["--by", "function"]]:
        answer = diff(before, after, "-e", "IaVertices", "--fail-above", 5, *by, status=3)
        (row,) = [row for row in answer["rows"] if row["metric"] == "IaVertices"]
        assert (row["before"], row["after"], row["verdict"]) == (75, 108, "higher")
    for limit, status in [(108, 0), (107, 3)]:
        cli("report", after, "--budget", f"IaVertices={limit}", status=status)


def test_run_stops_when_it_knows():
    commands = f"{STEADY} 10 1 4", f"{STEADY} 11 1 4"
    answer = diff("--run", "-e", "draws", "--fail-above", 5, *commands, status=3)
    assert answer["rounds"] == 3 and answer["verdict"] == "higher"


def test_run_stops_at_its_time_limit():
    done = cli("diff", "--run", "--time-limit", "1ms", "--fail-above", 0.1, "-e", "frame_p50",
               *[f"{STEADY} 1 1 4"] * 2, status=None)
    assert "rounds: 2" in done.stdout
    assert "stopped at the limit" in done.stderr or done.returncode != 4
    assert "not both" in cli("diff", "--run", "-r", 3, "--time-limit", 9, "a", "b", status=2).stderr


@pytest.mark.parametrize("draws, status, words", [
    (9, 0, "**lower**"), (12, 3, "**higher**"), (2001, 3, None)])
def test_the_recipe_for_ci(draws, status, words, tmp_path):
    """Its limits on time are widened, since this machine may be busy."""
    section = (ROOT / "docs/ci.md").read_text()
    recipe = re.search(r"```sh\n(.*?)```", section, re.S)[1]
    for limit, wider in [("frame_p99=16.6ms", "frame_p99=100s"),
                         ("--fail-above 5 ", "--fail-above 1e6 -r 2 ")]:
        assert limit in recipe
        recipe = recipe.replace(limit, wider)
    for name, count in [("base", 10), ("head", draws)]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "bench").write_text(f"#!/bin/sh\nexec '{STEADY}' {count} 1 3\n")
        (tmp_path / name / "bench").chmod(0o755)
    done = run("sh", "-c", recipe, cwd=tmp_path, status=status,
               env={"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"})
    if words:
        assert (tmp_path / "counts.md").read_text().startswith(words)
    else:
        assert "over budget" in done.stderr
    assert status or "| frame |" in (tmp_path / "times.md").read_text()
