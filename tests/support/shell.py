"""Pieces of the shell commands that tests measure."""

import shlex

from support.harness import program


def drive(script, layer=True):
    """Runs batches with no GL."""
    lines = shlex.quote("open\ncontext 0\n" + script.replace("; ", "\n"))
    without = "" if layer else "PERFQUERY_CAPTURE= "
    return f"echo {lines} | {without}{program('drive')} >/dev/null"


def wait_for(condition):
    return f"until {condition}; do sleep 0.02; done"
