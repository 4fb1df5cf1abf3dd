"""How `analyze` changes the frame of three-shaders.c, and whether it finds the shaders' shares.
Each ratio is the median of runs taken in turns with the program alone."""

import argparse
import json
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, CLI, Command, output

PROGRAM = BUILD / "benchmarks/analyzer/three-shaders"
WORKS = ["1", "4", "16"]
MOST_SHARE_ERROR = 3
MOST_ADDED_PERCENT = 10


@dataclass
class Case:
    name: str
    draws: int
    side: int
    rounds: int
    order: str
    goal: float | None
    has_shares: bool = True
    script: str | None = None


REAL_CASES = [
    Case("30 large draws", 30, 512, 8, "sorted", None),
    Case("3,000 draws", 3000, 64, 5, "sorted", 1.03),
    Case("3,000 draws, shaders mixed", 3000, 64, 5, "mixed", 1.03),
    Case("9,000 tiny draws", 9000, 2, 1, "sorted", 1.3, has_shares=False),
    Case("9,000 tiny draws, shaders mixed", 9000, 2, 1, "mixed", 1.3, has_shares=False),
]
SOFTWARE_CASES = [
    Case("llvmpipe, 30 draws", 30, 128, 2, "sorted", 1.15),
    Case("llvmpipe, 3,000 draws", 3000, 16, 4, "sorted", 1.15),
    Case("llvmpipe, 3,000 draws, shaders mixed", 3000, 16, 4, "mixed", 1.15),
    Case("simulated iris, 600 draws of 20 us", 600, 2, 1, "sorted", 1.15, False, "draw-time 20us"),
]


def play(case: Case, seconds: float, page: Path | None, order: str = "") -> list[float]:
    """The median frame and the mean one."""
    command: Command = [PROGRAM, *map(str, [case.draws, case.side, case.rounds, seconds]),
                        order or case.order]
    if page:
        command = [CLI, "analyze", "-o", page, "--", *command]
    if case.script:
        command = [CLI, "sim", "--platform", "sklgt2", "--script", case.script, "--", *command]
    words = output(command, {"EGL_PLATFORM": "surfaceless"}).split()
    return [float(word) for word in words[:2]]


def check_shares(case: Case, seconds: float, recording: Path) -> bool:
    rows = json.loads(output([CLI, "report", recording, "--by", "shader", "--format", "json"]))
    times = {row["label"]: row["gpu_ns"] for row in rows["rows"]}
    found = [100 * times[f"work {work}"] / sum(times.values()) for work in WORKS]
    alone = [play(case, seconds, None, work)[0] for work in WORKS]
    true = [100 * time / sum(alone) for time in alone]
    error: float = max(abs(a - b) for a, b in zip(found, true))
    # Draws that follow each other overlap, so a shader among others has no one true time.
    goal = MOST_SHARE_ERROR if case.order == "sorted" else None
    print("    shares", " ".join(f"{share:.1f}" for share in found), "%; each alone",
          " ".join(f"{share:.1f}" for share in true),
          f"%; {error:.1f} points apart (goal {goal})")
    return not goal or error <= goal


def get_sampling(recording: Path) -> str:
    """A run without stacks would be cheaper than the default."""
    found = re.search(r"stack-sampling +(\w+)", output([CLI, "report", recording, "--facts"]))
    return found[1] if found else "none"


def check(case: Case, options: argparse.Namespace, page: Path) -> bool:
    pairs = [(play(case, options.seconds, None)[0], play(case, options.seconds, page)[0])
             for _ in range(options.rounds)]
    ratio = statistics.median(measured / alone for alone, measured in pairs)
    sampling = get_sampling(page.with_suffix(".record"))
    print(f"{case.name}: {statistics.median(alone for alone, _ in pairs) / 1e6:.2f} ms alone, "
          f"{ratio:.3f} times that under analyze (goal {case.goal}); stacks by {sampling}",
          flush=True)
    has_shares = not case.has_shares or check_shares(case, options.seconds,
                                                     page.with_suffix(".record"))
    return has_shares and sampling != "none" and (not case.goal or ratio <= case.goal)


def check_long(case: Case, seconds: float, page: Path) -> bool:
    """The mean frame has the detailed ones in it, but also whatever else delayed the program."""
    median, mean = play(case, seconds, page)
    frames = json.loads(output([CLI, "report", page.with_suffix(".record"), "--by", "frame",
                                "--sort", "time", "--format", "json"]))["rows"][1:]
    added: float = sum(max(frame["cpu_ns"] - median, 0) for frame in frames if frame["detailed"])
    share = 100 * added / (seconds * 1e9 - added)
    print(f"{case.name}, {seconds:.0f} s: detailed frames add {share:.1f} % "
          f"(goal {MOST_ADDED_PERCENT}); the mean frame is {mean / median:.3f} times the median")
    return share <= MOST_ADDED_PERCENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="the cases for a real GPU")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--long", type=float, default=30, help="seconds of the long runs")
    options = parser.parse_args()

    cases = REAL_CASES if options.real else SOFTWARE_CASES
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        results = [check(case, options, page) for case in cases]
        results += [check_long(case, options.long, page) for case in (cases[1], cases[3])
                    if options.long]
    sys.exit(0 if all(results) else "a goal is missed")


if __name__ == "__main__":
    main()
