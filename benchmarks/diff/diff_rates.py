"""How often `diff` raises a false alarm, and how often it finds 10 % more draws, on llvmpipe."""

import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("PERFQUERY_BUILD", Path(__file__).parents[2] / "build")).resolve()
CLI = BUILD / "perfquery-cli"
ROUNDS = 60
TRIALS = 100
ENVIRONMENT = {**os.environ, "EGL_PLATFORM": "surfaceless", "GALLIUM_DRIVER": "llvmpipe",
               "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0"}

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
        print("| Runs a side | False alarms, in turns | False alarms, one side after the other "
              "| 10 % found |\n|---|---|---|---|")
        for count in [1, 5, 10, 20]:
            in_turns = in_blocks = found = 0
            for _ in range(TRIALS):
                rounds = chance.sample(range(ROUNDS), count)
                before, same, slow = ([runs[i] for i in rounds] for runs in (first, second, slowed))
                in_turns += bool(verdicts(before, same) & {"slower", "faster"})
                found += "slower" in verdicts(before, slow)
                start = chance.randrange(ROUNDS - 2 * count + 1)
                earlier, later = chance.choice([first, second]), chance.choice([first, second])
                in_blocks += bool(verdicts(earlier[start:][:count], later[start + count:][:count])
                                  & {"slower", "faster"})
            print(f"| {count} |", " | ".join(f"{100 * hits / TRIALS:.0f} %"
                                             for hits in (in_turns, in_blocks, found)), "|")


if __name__ == "__main__":
    main()
