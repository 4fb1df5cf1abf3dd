"""What the OpenCL layer costs a kernel of a few milliseconds; the peer is the same program without
it. On PoCL this is the process's CPU time for a launch, the layer's own work included. With
OCL_ICD_VENDORS set to another driver, it is that driver's time for the kernel."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from common import BUILD, CLI, Command, output

CLOCK = "-t" if "pocl" in os.environ.get("OCL_ICD_VENDORS", "pocl") else "-p"
ROUNDS = 5
MOST_RATIO = 1.10

SOURCE = """kernel void k(global uint *out, int n)
{
    uint id = get_global_id(0);
    uint a = out[id] + id;
    for (int i = 0; i < n; i++)
        a = (a ^ a >> 7) * 2654435761u;
    uint b = a * 3;
    for (int i = 0; i < n; i++)
        b = (b ^ b >> 9) * 2246822519u;
    out[id] = a + b;
}
kernel void other(global uint *out, int n) { out[0] = n; }
"""


def kernel_ns(folder: Path, selection: str, arguments: list[str]) -> int:
    """The quickest of many launches, which is the one that nothing else interrupted."""
    record: Command = [CLI, "record", "--lines", selection, "-o", "out", "--"]
    host: Command = [BUILD / "tests/opencl/opencl-host", CLOCK, "-r40", "-l64", *arguments, "k.cl"]
    env = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_MAX_PTHREAD_COUNT": "1", **os.environ}
    answer = output(record + host if selection else host, env, cwd=folder)
    return int(min(json.loads(answer)["times_ns"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", default="16384")
    parser.add_argument("--turns", default="100", help="of each of the kernel's two loops")
    options = parser.parse_args()
    arguments = ["-x", options.items, "-n", options.turns]

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cl").write_text(SOURCE)
        rounds = [[kernel_ns(Path(folder), selection, arguments)
                   for selection in ("", "other", "k:4,5,7,8,10")] for _ in range(ROUNDS)]
    plain, unselected, watched = (min(times) for times in zip(*rounds))
    print(f"kernel: {plain / 1e6:.2f} ms")
    print(f"not selected: {unselected / plain:.3f} times as long")
    print(f"five watch points: {watched / plain:.3f} times as long (goal: under {MOST_RATIO})")
    return int(watched / plain >= MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
