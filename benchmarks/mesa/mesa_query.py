"""The CPU cost of a query in the patched Mesa 22.3.6, beside Debian's build of the same release.

Run scripts/build-mesa first.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import BUILD, CLI

RUNS = 9
GPUS = [("crocus", "hsw"), ("iris", "sklgt2"), ("iris", "tglgt2")]
FIGURES = [("query_ns", "begin, end and read", 0.5), ("first_ns", "to the first query", 1.0)]


def measure(driver: str, platform: str, *options: str | Path) -> dict[str, Any]:
    # Stock crocus stores registers that Haswell's command parser does not allow.
    command = [CLI, "sim", "--platform", platform, "--driver", driver,
               "--allow-faults", *options, "--", BUILD / "benchmarks/mesa/mesa-query"]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode or "Mesa Intel" not in done.stdout:
        sys.exit(f"{driver} did not run: {done.stdout}{done.stderr}")
    return dict(json.loads(done.stdout))


def main() -> None:
    print(f"CPU time on a simulated GPU, least of {RUNS} alternating runs")
    print(f"{'':36}{'stock':>12}{'patched':>12}{'ratio':>7}{'goal':>6}")
    for driver, platform in GPUS:
        stock, patched = zip(*((measure(driver, platform),
                                measure(driver, platform, "--mesa", BUILD / "mesa"))
                               for _ in range(RUNS)))
        for key, title, goal in FIGURES:
            theirs, ours = (min(run[key] for run in runs) / 1000 for runs in (stock, patched))
            print(f"{driver:7}{platform:7}{title:22}{theirs:9.1f} us{ours:9.1f} us"
                  f"{ours / theirs:7.2f}{goal:6.1f}")
        print(f"{driver:7}{platform:7}{'system calls a query':22}"
              f"{stock[0]['system_calls']:9.2f}{patched[0]['system_calls']:12.2f}")


if __name__ == "__main__":
    main()
