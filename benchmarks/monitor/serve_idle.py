"""The share of a core that `serve` takes while nobody scrapes it.

The cases run side by side, each on a simulated GPU, among 200 processes with 50 descriptors each.
The peer is the same work with no pacing: `top`, piped. Start-up counts, so that at least one search
through /proc does.
"""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from common import CLI, Command

SECONDS = 60
GOAL_PERCENT = 0.5
SERVE = ["serve", "--listen", "0"]
CASES = [SERVE, [*SERVE, "-s", "RenderBasic"], ["top", "--no-counters"]]


def cpu_seconds_so_far(pid: int) -> float:
    """Of all its threads, and not of the simulator."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def start(stack: contextlib.ExitStack, command: Command,
          descriptors: tuple[int, ...] = ()) -> "subprocess.Popen[bytes]":
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE,
                                                   stderr=subprocess.DEVNULL, pass_fds=descriptors))
    stack.callback(process.terminate)
    return process


def start_case(stack: contextlib.ExitStack, case: list[str]) -> int:
    process = start(stack, [CLI, "sim", "--platform", "tglgt2", "--", "sh", "-c",
                            'echo $$; exec "$@" >/dev/null', "sh", CLI, *case])
    assert process.stdout
    return int(process.stdout.readline())


def main() -> None:
    descriptors = tuple(os.open(os.devnull, os.O_RDONLY) for _ in range(50))
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            start(stack, ["sleep", str(2 * SECONDS)], descriptors)
        pids = [start_case(stack, case) for case in CASES]
        time.sleep(SECONDS)
        assert all(Path(f"/proc/{pid}").exists() for pid in pids), "a case has ended"
        shares = [100 * cpu_seconds_so_far(pid) / SECONDS for pid in pids]
    print(f"CPU time over {SECONDS} s on a simulated GPU; serve's goal: {GOAL_PERCENT} % of a core")
    for case, share in zip(CASES, shares):
        print(f"{' '.join(case):36}{share:7.3f} %{share / shares[-1]:7.2f} of top")


if __name__ == "__main__":
    main()
