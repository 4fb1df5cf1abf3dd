"""The CPU cost of a query in the patched Mesa 22.3.6, beside Debian's build of the same release.

Run scripts/build-mesa first.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import BUILD, CLI

GPUS = [("crocus", "hsw"), ("iris", "sklgt2"), ("iris", "tglgt2")]
# Making the context takes most of the time to the first query, and varies more than the rest takes.
FIGURES: list[tuple[str, str, float, int, list[str]]] = [
    ("query_ns", "begin, end and read", 0.5, 7, []),
    ("first_ns", "to the first query", 1.0, 101, ["first"])]


def measure(driver: str, platform: str, words: list[str], *options: str | Path) -> dict[str, Any]:
    # Stock crocus stores registers that Haswell's command parser does not allow.
    command = [CLI, "sim", "--platform", platform, "--driver", driver,
               "--allow-faults", *options, "--", BUILD / "benchmarks/mesa/mesa-query", *words]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode or "Mesa Intel" not in done.stdout:
        sys.exit(f"{driver} did not run: {done.stdout}{done.stderr}")
    return dict(json.loads(done.stdout))


def main() -> None:
    print("CPU time on a simulated GPU: medians of alternating runs, and of each pair's ratio")
    print(f"{'':36}{'stock':>12}{'patched':>12}{'ratio':>7}{'goal':>6}")
    for driver, platform in GPUS:
        for key, title, goal, runs, words in FIGURES:
            pairs = [(measure(driver, platform, words),
                      measure(driver, platform, words, "--mesa", BUILD / "mesa"))
                     for _ in range(runs)]
            theirs, ours = (statistics.median(run[key] for run in side) / 1000
                            for side in zip(*pairs))
            ratio = statistics.median(patched[key] / stock[key] for stock, patched in pairs)
            print(f"{driver:7}{platform:7}{title:22}{theirs:9.1f} us{ours:9.1f} us"
                  f"{ratio:7.2f}{goal:6.1f}")
            if not words:
                print(f"{driver:7}{platform:7}{'system calls a query':22}"
                      f"{pairs[0][0]['system_calls']:9.2f}{pairs[0][1]['system_calls']:12.2f}")


if __name__ == "__main__":
    main()
