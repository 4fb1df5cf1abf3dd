"""What the benchmarks share. `run` puts this folder and tests/ on their module path."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

from support.harness import BUILD, CLI, DEPS, ROOT

__all__ = ["BUILD", "CLI", "DEPS", "ROOT", "Command", "cpu_seconds", "output", "peak_kib",
           "usage_of"]

Command = list[str | Path]


def output(command: Command, env: dict[str, str] | None = None, **options: Any) -> str:
    """The standard output of a command that must succeed. @env adds to the environment."""
    done = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True,
                          text=True, **options)
    if done.returncode:
        sys.exit(f"failed: {command}\n{done.stderr}")
    return str(done.stdout)


def usage_of(command: Command) -> resource.struct_rusage:
    """What a command that must succeed used, with the children that it waited for."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage: resource.struct_rusage
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return usage


def peak_kib(command: Command, **options: Any) -> int:
    """GNU time is small enough not to count in its child's peak, as Python would."""
    done = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, check=True, **options)
    return int(done.stderr.split()[-1])


def cpu_seconds(usage: resource.struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime
