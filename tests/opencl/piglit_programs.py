#!/usr/bin/python3
"""Runs piglit's OpenCL program tests with every line of every kernel watched.

Prints a line for each file. Fails if watching breaks a test that passes without it, or if fewer
than 95 % of the passing tests that launch a kernel had all their kernels timed.
"""

import argparse
import collections
import concurrent.futures
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LAYER = Path(__file__).resolve().parents[2] / "build/src/opencl/libperfquery-opencl.so"


def run(piglit: Path, test: Path, extra: dict[str, str]) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as cache:
        env = {"OCL_ICD_VENDORS": "pocl.icd", **os.environ, "POCL_CACHE_DIR": cache, **extra}
        done = subprocess.run([piglit / "bin/cl-program-tester", test], env=env, cwd=piglit,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              errors="replace")
    return 'PIGLIT: {"result": "pass" }' in done.stdout, done.stdout


def judge(piglit: Path, layer: Path, test: Path) -> tuple[str, str]:
    passed, output = run(piglit, test, {"OPENCL_LAYERS": str(layer), "OCL_PROFILING_LINES": "*:1"})
    if not passed:
        return "broken" if run(piglit, test, {})[0] else "not-passing-anyway", ""
    if "Running the kernel" not in output:
        return "launches-nothing", ""

    counts = re.findall(r"Work-items: (\d+), of which (\d+) were timed", output)
    complaints = re.findall(r"^perfquery: (.*)", output, re.MULTILINE)
    if counts and all(int(timed) for _, timed in counts) and not complaints:
        return "timed", ""
    return "not-timed", complaints[0] if complaints else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--piglit", type=Path, default=Path("/usr/lib/x86_64-linux-gnu/piglit"))
    parser.add_argument("--layer", type=Path, default=LAYER)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("names", nargs="*", help="file names; all by default")
    options = parser.parse_args()

    tests = sorted((test for test in options.piglit.rglob("*.cl")
                    if not options.names or test.name in options.names), reverse=True)
    totals: collections.Counter[str] = collections.Counter()
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(lambda test: judge(options.piglit, options.layer, test), tests)
        for test, (verdict, detail) in zip(tests, verdicts):
            print(verdict, test.relative_to(options.piglit), detail, flush=True)
            totals[verdict] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in totals.most_common()))
    is_mostly_timed = totals["timed"] > 0 and totals["timed"] >= 19 * totals["not-timed"]
    return 0 if is_mostly_timed and not totals["broken"] else 1


if __name__ == "__main__":
    sys.exit(main())
