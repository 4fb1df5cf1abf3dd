"""Whether `experiment` foretells the gain from really editing the program, for the problems of
problems.c. That program sizes itself to the GPU, and times its own edits by turns."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, CLI, output

PROGRAM = BUILD / "benchmarks/experiment/problems"
ENVIRONMENT = {"EGL_PLATFORM": "surfaceless"}
MOST_ERROR = 5

# The edits of each problem, and the limit that it is built to have.
PROBLEMS = {
    "shader": (["flat-shader"], "arithmetic"),
    "texture": (["small-textures"], "texturing"),
    "overdraw": (["skip", "no-blend"], "fill"),
    "idle": (["skip"], "none"),
}


@dataclass
class Size:
    frame_ms: float
    edit_seconds: float
    least_seconds: float  # of an experiment, which takes what is left of its problem's time
    spare_seconds: float  # the program ends by itself this long after the experiment should have
    all_seconds: float


REAL_SIZE = Size(5, 1.2, 2.5, 3, 36)
SOFTWARE_SIZE = Size(12, 15, 30, 30, 0)


def describe(row: dict[str, float | None]) -> str:
    if row["gain"] is None:
        return "unknown"
    return f"{row['gain']:.1f} % ({row['low']:.1f} to {row['high']:.1f}, {row['rounds']} rounds)"


def check(problem: str, size: Size, problem_seconds: float, recording: Path) -> bool:
    edits, limit = PROBLEMS[problem]
    start = time.monotonic()
    base, amount, *gains, frame_ms = output(
        [PROGRAM, problem, "edit", str(size.frame_ms), str(size.edit_seconds), *edits],
        ENVIRONMENT).split()
    # Starting again and finding a steady scene takes about as long as the edits did.
    seconds = max(size.least_seconds, problem_seconds - 2 * (time.monotonic() - start))
    answer = json.loads(output(
        [CLI, "experiment", "--on", "shader:problem", "--duration", f"{seconds:.1f}",
         "--format", "json", "-o", recording, "--", PROGRAM, problem, "play", str(size.frame_ms),
         str(seconds + size.spare_seconds), base, amount], ENVIRONMENT))
    rows = {row["experiment"]: row for row in answer["rows"]}
    renderer = json.loads(output([CLI, "report", recording, "--by", "shader", "--format",
                                  "json"]))["renderer"]
    print(f"{problem}, on {renderer}: frames of {frame_ms} ms; the limit is "
          f"{rows['skip']['limit']} (built to be {limit}), by {rows['skip']['basis']} time")

    errors = []
    for name, row in rows.items():
        line = f"    {name}: {describe(row)}"
        if name in edits:
            true = float(gains[edits.index(name)])
            errors.append(100 if row["gain"] is None else abs(row["gain"] - true))
            line += f"; edited, {true:.1f} %; {errors[-1]:.1f} points apart (goal {MOST_ERROR})"
        print(line, flush=True)
    shows_gain = any(row["gain"] is not None and row["low"] > 1 for row in rows.values())
    return max(errors) <= MOST_ERROR and shows_gain == (limit != "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="the size for a real GPU: under 40 s")
    parser.add_argument("--only", choices=PROBLEMS, action="append")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the recordings")
    options = parser.parse_args()

    size = REAL_SIZE if options.real else SOFTWARE_SIZE
    problems = options.only or list(PROBLEMS)
    end = time.monotonic() + size.all_seconds * len(problems) / len(PROBLEMS)
    results: list[bool] = []
    with tempfile.TemporaryDirectory() as folder:
        for problem in problems:
            seconds = (end - time.monotonic()) / (len(problems) - len(results))
            try:
                results.append(check(problem, size, seconds,
                                     Path(options.keep or folder) / f"{problem}.record"))
            except SystemExit as failure:
                print(failure, flush=True)
                results.append(False)
    sys.exit(0 if all(results) else "a goal is missed")


if __name__ == "__main__":
    main()
