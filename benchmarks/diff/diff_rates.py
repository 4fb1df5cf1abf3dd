"""How often `diff` raises a false alarm, and how often it finds 10 % more draws.

usage: benchmarks/run diff_rates [-- --gpu]      on llvmpipe, or on the GPU that EGL chooses
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BUILD, CLI

ROUNDS = 100
LLVMPIPE = {"GALLIUM_DRIVER": "llvmpipe", "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0"}
ENVIRONMENT = {**os.environ, "EGL_PLATFORM": "surfaceless",
               **({} if "--gpu" in sys.argv else LLVMPIPE)}

Runs = list[Path]


def record(path: Path, draws: int) -> None:
    subprocess.run([CLI, "record", "-q", "--calls", "-o", path, "--",
                    BUILD / "benchmarks/diff/steady", str(draws)], env=ENVIRONMENT, check=True)


def verdicts(before: Runs, after: Runs) -> set[str]:
    with tempfile.TemporaryDirectory() as name:
        sides = [Path(name, "before"), Path(name, "after")]
        for side, runs in zip(sides, [before, after]):
            side.mkdir()
            for path in runs:
                (side / path.name).symlink_to(path)
        answer = json.loads(subprocess.check_output([CLI, "diff", "--format", "json", *sides]))
    return {row["verdict"] for row in answer["rows"]}


def rates(count: int, first: Runs, second: Runs, slowed: Runs) -> list[float]:
    """A trial starts at every other round. The later side begins `delay` rounds on."""
    shares = []
    for others, alarms in [(second, {"slower", "faster"}), (slowed, {"slower"})]:
        for delay in [0, count]:
            starts = range(0, ROUNDS - count - delay + 1, 2)
            hits = sum(bool(alarms & verdicts(first[start:][:count],
                                              others[start + delay:][:count])) for start in starts)
            shares.append(hits / len(starts))
    return shares


def main() -> None:
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as name:
        first, second, slowed = ([Path(name, f"{kind}{index}") for index in range(ROUNDS)]
                                 for kind in "abc")
        record(Path(name, "warm-up"), 10)
        for index in range(ROUNDS):
            for runs, draws in chance.sample([(first, 10), (second, 10), (slowed, 11)], 3):
                record(runs[index], draws)

        print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores\n")
        print("| Runs a side | False alarms, in turns | One side after the other "
              "| 10 % found, in turns | One side after the other |\n|---|---|---|---|---|")
        for count in [1, 5, 10, 20, 40]:
            shares = rates(count, first, second, slowed)
            print(f"| {count} |", " | ".join(f"{100 * share:.0f} %" for share in shares), "|")


if __name__ == "__main__":
    main()
