"""Where the built programs are, and how tests run them."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFQUERY_BUILD", ROOT / "build")).resolve()
DEPS = Path(os.environ.get("PERFQUERY_DEPS", ROOT / "build/deps")).resolve()
CLI = BUILD / "perfquery-cli"
MESA_SOURCE = DEPS / "mesa-25.0.7"
NEWER_MESA_SOURCE = DEPS / "mesa-newer"  # only its sets, its headers and what we patch
# Options of `sim` for stock Mesa 22.3, which on Debian 12 is the system's.
MESA_22 = ("--mesa", DEPS / "mesa-bookworm") if (DEPS / "mesa-bookworm").exists() else ()
INTEL_OPENCL = DEPS / "intel-opencl/usr/lib/x86_64-linux-gnu"
PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
TIMEOUT = 300  # only ends a hang
BUILD_TIMEOUT = 3600

# Goes before a command that runs i915-perf-recorder, which has one fixed FIFO for the machine.
ONE_IGT_RECORDER = ["flock", "/tmp/.perfquery-igt-recorder.lock"]

# The sanitizers' runtime, when BUILD has them: programs of others need it preloaded.
SANITIZER = os.environ.get("PERFQUERY_SANITIZER")


def program(name):
    return BUILD / "tests" / name


def environment(extra=None):
    env = {**os.environ, "PERFQUERY_DEPS": str(DEPS), "EGL_PLATFORM": "surfaceless",
           "PIGLIT_PLATFORM": "surfaceless_egl", "WAFFLE_PLATFORM": "surfaceless_egl"}
    # Under `sudo scripts/test`, commands would run as a user who cannot enter the tests' folders.
    env.pop("SUDO_UID", None)
    # Python's readline leaves these to pytest's workers, and they would fix a terminal's size.
    env.pop("COLUMNS", None)
    env.pop("LINES", None)
    if SANITIZER:
        env["LD_PRELOAD"] = SANITIZER
    return {**env, **{name: str(value) for name, value in (extra or {}).items()}}


def run(*command, status=0, env=None, **options):
    """Runs to the end, and checks the exit status unless that is None."""
    options.setdefault("text", True)
    options.setdefault("timeout", TIMEOUT)
    done = subprocess.run([str(word) for word in command], capture_output=True,
                          env=environment(env), **options)
    assert status is None or done.returncode == status, (done.returncode, done.stdout[-3000:],
                                                         done.stderr[-3000:])
    return done


def build(*command, **options):
    """For what compiles much, which a busy machine stretches many times."""
    return run(*command, timeout=BUILD_TIMEOUT, **options)


def cli(*arguments, **options):
    return run(CLI, *arguments, **options)


def report(path, *options, **keywords):
    return json.loads(cli("report", path, "--format", "json", *options, **keywords).stdout)


class Ledger:
    """The simulator's truth. Complete once the simulator has ended."""

    def __init__(self, path):
        self.path = path

    def events(self, kind, **wanted):
        lines = (json.loads(line) for line in self.path.read_text().splitlines())
        return [event for event in lines if event["event"] == kind
                and all(event[key] == value for key, value in wanted.items())]

    @property
    def device(self):
        return self.events("device")[0]

    def span(self, first=0, last=1, scope="own", **wanted):
        """The raw counts of a query: between two snapshots, numbered in order of execution."""
        begin, end = (self.events("snapshot", **wanted)[index] for index in (first, last))
        counts = difference(begin[scope], end[scope])
        # Without context-switch reports, time runs on while others have the GPU.
        if self.device["platform"] == "hsw" or not self.events("stream-open")[-1]["sampling"]:
            counts["GPU_TIME"] = end["all"]["GPU_TIME"] - begin["all"]["GPU_TIME"]
        return counts


def difference(before, after):
    return {name: count - before.get(name, 0) for name, count in after.items()}


class Sim:
    """Builds commands that run on a simulated GPU, and keeps their ledger."""

    def __init__(self, folder):
        self.ledger = Ledger(folder / "ledger.jsonl")

    def command(self, platform, *options):
        words = [CLI, "sim", "--platform", platform, "--ledger", self.ledger.path, *options, "--"]
        if SANITIZER and any("mesa-backports" in str(option) for option in options):
            # Stock iris 25.0.7 on xe aborts unless fresh heap memory is zero.
            words += ["env", f"ASAN_OPTIONS={os.environ['ASAN_OPTIONS']}:max_malloc_fill_size=0"]
        return words


class Script:
    """A running program of tests/programs that follows a script. Use it in a `with`."""

    def __init__(self, *command, env=None, status=0):
        self.status = status
        self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True, env=environment(env))

    def attempt(self, line):
        """Runs one command, and returns its answer whatever its status."""
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer.endswith("\n"), f"the program ended at: {line}"
        return json.loads(answer)

    def __call__(self, lines):
        """Runs commands separated by semicolons, which must succeed. Returns the last answer."""
        for line in lines.split(";"):
            answer = self.attempt(line.strip())
            assert answer["status"] >= 0, (line, answer)
        return answer

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.terminate()
        self.process.communicate(timeout=TIMEOUT)
        assert failure or self.status in (None, self.process.returncode)
