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
WORKS = ["1", "4", "16"]
MOST_SHARE_ERROR = 3
FRAME_NS = 14e6
OVERLAY = {"VK_INSTANCE_LAYERS": "VK_LAYER_MESA_overlay", "VK_LAYER_MESA_OVERLAY_CONFIG": "gpu_timing=1"}


@dataclass
class Case:
    side: int
    rounds: int
    seconds: float
    order: str = "sorted"

    def get_command(self) -> Command:
        return [PROGRAM, *map(str, [3000, self.side, self.rounds, self.seconds]), self.order]


def play(case: Case, page: Path | None = None, env: dict[str, str] | None = None) -> float:
    """The median frame."""
    under: Command = [CLI, "analyze", "-o", page, "--"] if page else []
    return float(output([*under, *case.get_command()], env, timeout=120).split()[0])


def calibrate(case: Case) -> Case:
    """Sizes the work so that the frame takes about 14 ms."""
    for _ in range(4):
        factor = FRAME_NS / play(replace(case, seconds=0.1))
        if 0.7 < factor < 1.4:
            break
        case = replace(case, rounds=max(1, round(case.rounds * min(factor, 30))))
    return case


def has_overlay(case: Case) -> bool:
    done = subprocess.run(replace(case, seconds=0).get_command(), capture_output=True, text=True,
                          env={**os.environ, **OVERLAY, "VK_LOADER_DEBUG": "layer"}, timeout=120)
    return not done.returncode and "Inserted device layer \"VK_LAYER_MESA_overlay\"" in done.stderr


def check_shares(case: Case, recording: Path, alone: list[float]) -> bool:
    rows = json.loads(output([CLI, "report", recording, "--by", "shader", "--format", "json"]))
    times = {row["label"]: row["gpu_ns"] for row in rows["rows"]}
    found = [100 * times[f"work {work}"] / sum(times.values()) for work in WORKS]
    true = [100 * ns / sum(alone) for ns in alone]
    error: float = max(abs(a - b) for a, b in zip(found, true))
    # Draws that follow each other overlap, so a pipeline among others has no one true time.
    goal = MOST_SHARE_ERROR if case.order == "sorted" else None
    print("    shares", " ".join(f"{share:.1f}" for share in found), "%; each alone",
          " ".join(f"{share:.1f}" for share in true),
          f"%; {error:.1f} points apart (goal {goal})", flush=True)
    return not goal or error <= goal


def check_ratio(case: Case, page: Path, goal: float, rounds: int, end: float) -> bool:
    runs: list[tuple[float, float]] = []
    while not runs or (len(runs) < rounds and time.monotonic() < end):
        runs.append((play(case), play(case, page)))
    ratio = statistics.median(measured / alone for alone, measured in runs)
    print(f"3,000 draws, {case.order}: {statistics.median(run[0] for run in runs) / 1e6:.2f} ms "
          f"alone, {ratio:.3f} times that under analyze in {len(runs)} rounds (goal {goal})",
          flush=True)
    return ratio <= goal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true",
                        help="for a real GPU: size the work for it, and end within about 35 s")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    start = time.monotonic()
    ends = [start + (seconds if options.real else 3600) for seconds in (14, 26, 31)]
    case = calibrate(Case(64, 5, 1)) if options.real else Case(16, 4, 2)
    goal = 1.03 if options.real else 1.15
    print(output(replace(case, seconds=0).get_command()).split(maxsplit=2)[2].strip(),
          f"with {case.rounds} rounds of work", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        results = [check_ratio(case, page, goal, options.rounds, ends[0])]
        alone = [play(replace(case, order=work, seconds=case.seconds / 2)) for work in WORKS]
        results.append(check_shares(case, page.with_suffix(".record"), alone))
        mixed = replace(case, order="mixed")
        results.append(check_ratio(mixed, page, goal, options.rounds, ends[1]))
        check_shares(mixed, page.with_suffix(".record"), alone)
    if time.monotonic() < ends[2] and has_overlay(case):
        print(f"Mesa's overlay, which times only whole buffers: "
              f"{play(case, env=OVERLAY) / play(case):.3f} times the frame alone")
    else:
        print("Mesa's overlay was not run")
    sys.exit(0 if all(results) else "a goal is missed")


if __name__ == "__main__":
    main()
