"""How `analyze` changes the frame of three-pipelines.c, and whether it finds the pipelines' shares.
Each ratio is the median of runs taken in turns with the program alone."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from common import BUILD, CLI, Command, output

PROGRAM = BUILD / "benchmarks/vulkan/three-pipelines"
DRAWS = 3000
WORKS = ["1", "4", "16"]
MOST_SHARE_ERROR = 3
FRAME_NS = 14e6
REAL_SECONDS = 38
OVERLAY = {"VK_INSTANCE_LAYERS": "VK_LAYER_MESA_overlay", "VK_LOADER_DEBUG": "layer",
           "VK_LAYER_MESA_OVERLAY_CONFIG": "gpu_timing=1"}


@dataclass
class Case:
    name: str
    side: int
    rounds: int
    seconds: float
    order: str = "sorted"

    def get_command(self) -> Command:
        return [PROGRAM, *map(str, [DRAWS, self.side, self.rounds, self.seconds]),
                *self.order.split()]


@dataclass
class Medians:
    frame_ns: float
    recording_ns: float
    submitting_ns: float
    gpu: str


def parse(text: str) -> list[Medians]:
    lines = [line.split(maxsplit=3) for line in text.splitlines()]
    return [Medians(float(frame), float(recording), float(submitting), gpu)
            for frame, recording, submitting, gpu in lines]


class Bench:
    def __init__(self, page: Path, seconds: float, most_rounds: int) -> None:
        self.page = page
        self.start = time.monotonic()
        self.seconds = seconds
        self.most_rounds = most_rounds
        self.round_seconds = 0.0
        self.has_overlay = True

    def get_left(self, part: float = 1) -> float:
        """Seconds until that part of the time is used."""
        return self.start + part * self.seconds - time.monotonic()

    def play(self, case: Case, measured: bool = False) -> list[Medians]:
        under: Command = [CLI, "analyze", "-o", self.page, "--"] if measured else []
        return parse(output([*under, *case.get_command()], timeout=self.get_left()))

    def play_under_overlay(self, case: Case) -> Medians | None:
        try:
            done = subprocess.run(case.get_command(), capture_output=True, text=True, check=True,
                                  env={**os.environ, **OVERLAY}, timeout=self.round_seconds + 1)
            self.has_overlay = 'Inserted device layer "VK_LAYER_MESA_overlay"' in done.stderr
        except subprocess.SubprocessError:
            self.has_overlay = False
        if not self.has_overlay:
            print("    Mesa's overlay does not run here")
        return parse(done.stdout)[0] if self.has_overlay else None

    def calibrate(self, case: Case) -> Case:
        """Sizes the work so that the frame takes about 14 ms."""
        for _ in range(3):
            factor = FRAME_NS / self.play(replace(case, seconds=0.2))[0].frame_ns
            rounds = max(1, round(case.rounds * min(factor, 30)))
            if 0.7 < factor < 1.4 or rounds == case.rounds:
                break
            case = replace(case, rounds=rounds)
            if self.get_left(0.2) < 0:
                break
        return case

    def compare(self, case: Case, until: float, goal: float | None, peer: bool = False) -> bool:
        """Runs at least one round, and others while they end within that part of the time."""
        runs: list[tuple[Medians, Medians]] = []
        overlaid: list[float] = []
        print(f"{DRAWS:,} draws, {case.name}")
        while not runs or (len(runs) < self.most_rounds
                           and self.get_left(until) > self.round_seconds):
            before = time.monotonic()
            alone, measured = self.play(case)[0], self.play(case, measured=True)[0]
            runs.append((alone, measured))
            self.round_seconds = time.monotonic() - before
            print(f"    {alone.frame_ns / 1e6:.3f} ms alone, {measured.frame_ns / 1e6:.3f} ms "
                  f"under analyze, on {alone.gpu}")
            if peer and self.has_overlay and (other := self.play_under_overlay(case)):
                overlaid.append(other.frame_ns / alone.frame_ns)
        ratio = statistics.median(measured.frame_ns / alone.frame_ns for alone, measured in runs)
        draw_ns = [statistics.median(run[i].recording_ns for run in runs) / DRAWS for i in (0, 1)]
        submit_us = [statistics.median(run[i].submitting_ns for run in runs) / 1e3 for i in (0, 1)]
        print(f"    analyze: {ratio:.3f} times the frame alone (goal {goal})")
        print(f"    recording a draw takes {draw_ns[0]:.0f} ns alone and {draw_ns[1]:.0f} under "
              f"analyze; the submission {submit_us[0]:.0f} and {submit_us[1]:.0f} us")
        if overlaid:
            print(f"    Mesa's overlay, which times only whole buffers: "
                  f"{statistics.median(overlaid):.3f} times")
        return not goal or ratio <= goal

    def check_shares(self, alone: list[float], goal: float | None) -> bool:
        """Of the last recording."""
        rows = json.loads(output([CLI, "report", self.page.with_suffix(".record"), "--by", "shader",
                                  "--format", "json"]))["rows"]
        times = {row.get("label"): row["gpu_ns"] for row in rows}
        found = [100 * times[f"work {work}"] / sum(times.values()) for work in WORKS]
        true = [100 * ns / sum(alone) for ns in alone]
        error: float = max(abs(a - b) for a, b in zip(found, true))
        print("    shares", " ".join(f"{share:.1f}" for share in found), "%; each alone",
              " ".join(f"{share:.1f}" for share in true),
              f"%; {error:.1f} points apart (goal {goal})")
        return not goal or error <= goal


def measure(bench: Bench, case: Case, goal: float) -> bool:
    """What has a goal comes first. The rest is left out if the time is nearly used."""
    each = replace(case, order=" ".join(WORKS), seconds=case.seconds / 3)
    alone = [medians.frame_ns for medians in bench.play(each)]
    results = [bench.compare(case, 0.58, goal, peer=True),
               bench.check_shares(alone, MOST_SHARE_ERROR)]
    if bench.get_left() > 1.5 * bench.round_seconds:
        results.append(bench.compare(replace(case, name="mixed", order="mixed"), 0.8, goal))
        # Draws that follow each other overlap, so a pipeline among others has no one true time.
        bench.check_shares(alone, None)
    if bench.get_left() > 1.5 * bench.round_seconds:
        bench.compare(Case("of one pixel", 1, 1, case.seconds / 3), 0.92, None)
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true",
                        help=f"for a real GPU: size the work for it, and end in {REAL_SECONDS} s")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[attr-defined]

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder) / "page.html", REAL_SECONDS if options.real else 3600,
                      options.rounds)
        try:
            if options.real:
                is_met = measure(bench, bench.calibrate(Case("sorted", 64, 5, 1.2)), 1.03)
            else:
                is_met = measure(bench, Case("sorted", 16, 4, 2), 1.15)
        except subprocess.TimeoutExpired as error:
            sys.exit(f"out of time in {error.cmd}")
    sys.exit(0 if is_met else "a goal is missed")


if __name__ == "__main__":
    main()
