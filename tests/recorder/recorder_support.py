"""What the recorder's tests share."""

import json
import shlex

from support.harness import cli, program

SCENE = program("calls/calls-scene")
SURFACELESS = "EGL_PLATFORM=surfaceless"


def draws(count):
    """A shell command that makes that many draws."""
    return f"{SCENE} small-draws {count - 1}"


def drive(script):
    """A shell command that runs batches with no GL."""
    lines = shlex.quote("open\ncontext 0\n" + script.replace("; ", "\n"))
    return f"echo {lines} | {program('drive')} >/dev/null"


def report(path, *options):
    return json.loads(cli("report", path, "--format", "json", *options).stdout)


def count_draws(path):
    return sum(row["count"] for row in report(path, "--by", "function")["rows"]
               if row["function"] == "glDrawArrays")


def wait_for(condition):
    return f"until {condition}; do sleep 0.02; done"
