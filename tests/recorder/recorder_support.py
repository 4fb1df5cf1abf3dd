"""What the recorder's tests share."""

from support.harness import program, report

SCENE = program("calls/calls-scene")
SURFACELESS = "EGL_PLATFORM=surfaceless"


def draws(count):
    """A shell command that makes that many draws."""
    return f"{SCENE} small-draws {count - 1}"


def count_draws(path):
    return sum(row["count"] for row in report(path, "--by", "function")["rows"]
               if row["function"] == "glDrawArrays")
