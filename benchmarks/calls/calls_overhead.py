"""What the call profiler costs, beside apitrace, and how its memory and reports scale. All times
are CPU times, the least of several interleaved rounds."""

import re
import sys
import tempfile
from pathlib import Path

from common import BUILD, CLI, Command, cpu_seconds, output, peak_kib, usage_of

SCENE = BUILD / "tests/calls/calls-scene"
ROUNDS = 5
DRAWS = 20000


def run(command: Command) -> str:
    return output(command, {"EGL_PLATFORM": "surfaceless", "WAFFLE_PLATFORM": "surfaceless_egl"})


def record(folder: Path, *options: str) -> Command:
    return [CLI, "record", *options, "-o", folder / "calls.record", "--"]


def scene_cost(prefix: Command, scene: str, count: int) -> tuple[float, int]:
    """Nanoseconds for each call on the program's thread, and its peak memory in KiB."""
    words = run([*prefix, SCENE, scene, str(count)]).split()
    return float(words[0]), int(words[2])


def process_cost(prefix: Command, command: Command, folder: Path) -> float:
    """CPU seconds of @command, less whatever @prefix runs it under."""
    usage = folder / "usage"
    run([*prefix, sys.executable, __file__, usage, *command])
    return float(usage.read_text())


def measure_child(usage_file: str, *command: str) -> None:
    Path(usage_file).write_text(str(cpu_seconds(usage_of([*command]))))


def cpu_timing(folder: Path) -> bool:
    prefixes: dict[str, Command] = {
        "alone": [],
        "apitrace trace": ["apitrace", "trace", "--api", "egl", "-o", folder / "calls.trace"],
        "record --calls": record(folder, "--calls"),
        "analyze": [CLI, "analyze", "-o", folder / "page.html", "--"],
        "paused": record(folder, "--calls", "--paused"),
        "a function left out": record(folder, "--calls=glFinish"),
    }
    rounds = [{name: scene_cost(prefix, "cheap-calls", 10**6)[0]
               for name, prefix in prefixes.items()}
              for _ in range(ROUNDS)]
    least = {name: min(costs[name] for costs in rounds) for name in prefixes}
    added = {name: cost - least["alone"] for name, cost in least.items() if name != "alone"}
    for name, cost in added.items():
        print(f"{name:24} adds {cost:7.1f} ns a call, "
              f"{cost / added['apitrace trace']:.3f} of apitrace's")
    return added["record --calls"] <= added["apitrace trace"] / 10 and added["paused"] < 5


def gpu_timing(folder: Path) -> bool:
    """The recorder's own process counts too. The simulator's does not."""
    trace = folder / "draws.trace"
    sim: Command = [CLI, "sim", "--platform", "sklgt2", "--driver", "iris", "--"]
    replay: Command = ["eglretrace", "--headless", "-b", trace]
    program: Command = [SCENE, "small-draws", str(DRAWS)]
    run(["apitrace", "trace", "--api", "egl", "-o", trace, *program])
    commands: dict[str, Command] = {
        "replay": replay,
        "eglretrace --pgpu": [*replay, "--pgpu"],
        "record --calls, replay": [*record(folder, "--calls"), *replay],
        "live": program,
        "record --calls, live": [*record(folder, "--calls"), *program],
    }
    rounds = [{name: process_cost(sim, command, folder) for name, command in commands.items()}
              for _ in range(ROUNDS)]
    least = {name: min(costs[name] for costs in rounds) for name in commands}
    added = {name: (least[name] - least["live" if "live" in name else "replay"]) / DRAWS * 1e6
             for name in commands if " " in name}
    for name, cost in added.items():
        print(f"{name:24} adds {cost:7.2f} us a draw on simulated iris, "
              f"{cost / added['eglretrace --pgpu']:.2f} of --pgpu's")
    return added["record --calls, live"] < added["eglretrace --pgpu"]


def scaling(folder: Path) -> bool:
    peaks = []
    for count in 10**6, 10**7:
        peak = {"program": scene_cost(record(folder, "--calls"), "cheap-calls", count)[1]}
        recorded = re.search(r"^glClearColor,\w+,(\d+)", run(
            [CLI, "report", folder / "calls.record", "--format", "csv"]), re.MULTILINE)
        print(f"{count:,} calls, {int(recorded[1]) - 1 if recorded else 0:,} recorded: "
              f"the program peaks at {peak['program'] / 1024:.1f} MiB")
        for by in "function", "frame", "call":
            command: Command = [CLI, "report", folder / "calls.record", "--by", by,
                                "--format", "json"]
            seconds, peak[by] = cpu_seconds(usage_of(command)), peak_kib(command)
            print(f"  report --by {by:9} {seconds:5.2f} s, {peak[by] / 1024:5.1f} MiB")
        peaks.append(peak)
    # The spool's ring may grow, up to a limit, whenever the recorder falls behind.
    return all(peaks[1][name] < peaks[0][name] + (40 if name == "program" else 4) * 1024
               for name in peaks[0])


def main() -> int:
    if len(sys.argv) > 2:
        measure_child(*sys.argv[1:])
        return 0
    missed = []
    for part in cpu_timing, gpu_timing, scaling:
        with tempfile.TemporaryDirectory() as folder:
            if not part(Path(folder)):
                missed.append(part.__name__)
    if missed:
        print("targets missed:", ", ".join(missed))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
