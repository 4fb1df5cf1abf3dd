"""How often `diff` is right: each trial is a whole `diff --run`, or a pair of new recordings.

usage: benchmarks/run diff_rates [-- [--real] [--seconds N]]

On llvmpipe for 20 minutes, with the default settings. With --real, on the GPU that EGL chooses for
135 s, and a trial's time is limited so that all of it ends within 150 s.
"""

import argparse
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import BUILD, CLI, cpu_seconds

LLVMPIPE = {"GALLIUM_DRIVER": "llvmpipe", "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0"}
CHANGED = {"slower", "faster", "higher", "lower"}

Answer = dict[str, Any]


@dataclass
class Scene:
    draws: int = 10
    loops: float = 1
    frames: int = 48
    glow_draws: int = 0


@dataclass
class Case:
    title: str
    wanted: str
    before: Scene
    after: Scene
    is_right: Callable[[Answer], bool]
    options: list[str] = field(default_factory=list)
    is_run: bool = True
    answers: list[Answer] = field(default_factory=list)


def has_no_alarm(answer: Answer) -> bool:
    return not CHANGED & {row["verdict"] for row in answer["rows"]}


def is_slower(answer: Answer) -> bool:
    return bool(answer["verdict"] == "slower")


def blames_the_edit(answer: Answer) -> bool:
    return is_slower(answer) and '"water"' in answer["summary"] and "edited" in answer["summary"]


def ends_with(status: int) -> Callable[[Answer], bool]:
    return lambda answer: bool(answer["status"] == status)


COUNTS = ["-e", "draws,syncs,state_changes", "--fail-above", "5"]
CASES = [
    Case("Nothing", "no row changed", Scene(), Scene(), has_no_alarm),
    Case("Half as many frames", "no row changed", Scene(), Scene(frames=24), has_no_alarm),
    Case("10 % more draws", "`slower`", Scene(), Scene(draws=11), is_slower),
    Case("A shader loops 10 % longer", "`slower`, in that shader", Scene(), Scene(loops=1.1),
         blames_the_edit),
    Case("A pass is removed", "`--fail-above 5` passes", Scene(glow_draws=3), Scene(),
         ends_with(0), ["--fail-above", "5"]),
    Case("Counts, one run a side: half as many frames", "`-e` passes", Scene(), Scene(frames=24),
         ends_with(0), COUNTS, is_run=False),
    Case("The same, with 10 % more draws", "`-e` fails", Scene(), Scene(draws=11, frames=24),
         ends_with(3), COUNTS, is_run=False),
]


def try_once(case: Case, is_real: bool) -> Answer:
    """A GPU needs a longer loop for its shader to be most of a draw."""
    env = {**os.environ, "EGL_PLATFORM": "surfaceless", **({} if is_real else LLVMPIPE)}
    commands = [[str(BUILD / "benchmarks/diff/steady"), str(scene.draws),
                 str(round(scene.loops * (4000 if is_real else 40))), str(scene.frames),
                 str(scene.glow_draws)] for scene in (case.before, case.after)]
    with tempfile.TemporaryDirectory() as folder:
        if case.is_run:
            sides = ["--run", *(["--time-limit", "8s"] if is_real else []),
                     *(f"exec {shlex.join(command)}" for command in commands)]
        else:
            sides = [str(Path(folder, name)) for name in ("before", "after")]
            for path, command in zip(sides, commands):
                subprocess.run([CLI, "record", "-q", "--calls", "-o", path, "--", *command],
                               env=env, check=True)
        done = subprocess.run([CLI, "diff", "--format", "json", *case.options, *sides], env=env,
                              capture_output=True, text=True)
    if done.returncode not in (0, 3, 4):
        sys.exit(f"{case.title}: {done.stderr}")
    return {**json.loads(done.stdout), "status": done.returncode}


def print_table() -> None:
    print("\n| Change | Right if | Right, of trials | Left open | Median rounds |")
    print("|---|---|---|---|---|")
    for case in CASES:
        right = sum(map(case.is_right, case.answers))
        undecided = sum(answer["verdict"] in ("too noisy", "unknown") for answer in case.answers)
        rounds = statistics.median([answer.get("rounds", 1) for answer in case.answers] or [0])
        print(f"| {case.title} | {case.wanted} | {right} of {len(case.answers)} | {undecided} "
              f"| {rounds:g} |")
    print(f"\nload average {os.getloadavg()[2]:.1f} on {os.cpu_count()} cores; "
          f"{cpu_seconds(resource.getrusage(resource.RUSAGE_CHILDREN)):.0f} s of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--seconds", type=float, help="start no trial after this long")
    options = parser.parse_args()
    end = time.monotonic() + (options.seconds or (135 if options.real else 1200))
    trial = 0
    while time.monotonic() < end:
        case = CASES[trial % len(CASES)]
        answer = try_once(case, options.real)
        case.answers.append(answer)
        trial += 1
        print("right" if case.is_right(answer) else "WRONG", f"| {case.title} |",
              answer.get("rounds", 1), "|", answer["summary"], flush=True)
        if not case.is_right(answer):
            print("     ", [(row["name"], row["metric"], row.get("frames"), row["change"])
                            for row in answer["rows"] if row["verdict"] in CHANGED], flush=True)
    print_table()


if __name__ == "__main__":
    main()
