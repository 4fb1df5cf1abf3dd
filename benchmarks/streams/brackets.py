"""What `record --batches` adds to each batch: submissions, and the program's own CPU time."""

import statistics
import sys
import tempfile
from pathlib import Path

from support.harness import CLI, Script, Sim, program

BATCHES = 500
ROUNDS = 5
MOST_ADDED = 2


def measure(folder: Path, platform: str, options: list[str]) -> tuple[float, float]:
    """Submissions for each batch, and the submitting thread's CPU time for each, in ns."""
    sim = Sim(folder)
    recorder = [CLI, "record", "-q", *options, "-o", folder / "out.record", "--"] if options else []
    with Script(*sim.command(platform), *recorder, program("timeline/submit")) as gpu:
        gpu("lane 0 render; series 0 10")
        cpu_ns = gpu(f"series 0 {BATCHES}")["cpu_ns"]
    return len(sim.ledger.events("batch")) / (BATCHES + 10), cpu_ns / BATCHES


def main() -> int:
    modes: list[list[str]] = [[], ["--batches"], ["--batches", "-s", "RenderBasic"]]
    most_added = 0.0
    print("On the simulator, where every ioctl is a round trip to another process.")
    with tempfile.TemporaryDirectory() as folder:
        for platform in "hsw", "sklgt2", "tglgt2", "bmg":
            rounds = [[measure(Path(folder), platform, mode) for mode in modes]
                      for _ in range(ROUNDS)]
            for index, mode in enumerate(modes[1:], 1):
                added = max(runs[index][0] - runs[0][0] for runs in rounds)
                ratio = statistics.median(runs[index][1] / runs[0][1] for runs in rounds)
                most_added = max(most_added, added)
                print(f"{platform:7} {' '.join(mode):25} {added:.2f} more submissions a batch, "
                      f"{ratio:.1f} times the CPU time of a bare submit and wait")
    return most_added > MOST_ADDED


if __name__ == "__main__":
    sys.exit(main())
