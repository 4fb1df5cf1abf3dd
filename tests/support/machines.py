"""Simulated machines, and what their ledgers say of a program's own batches."""

from collections import Counter

import pytest

# Every report format and scheme of context ids, on each kernel driver that has it.
GENERATIONS = [("hsw", "i915"), ("bdw", "i915"), ("sklgt2", "i915"), ("icl", "i915"),
               ("tglgt2", "i915"), ("acmgt3", "i915"), ("tglgt2", "xe"), ("mtlgt3", "xe"),
               ("bmg", "xe")]

# One for each way in which a command's counts are told from others'.
FAMILIES = [("hsw", "i915"), ("sklgt2", "i915"), ("tglgt2", "i915"), ("bmg", "xe")]

# A count of vertices, or of the threads that shade them, in each family's RenderBasic.
WORK = {"hsw": "VsThreads", "sklgt2": "VsThreads", "tglgt2": "VsThreads", "bmg": "IA_VERTEX"}


def on(machines):
    return pytest.mark.parametrize("platform, kernel", machines)


def total(batches):
    """The raw counts of some of the ledger's batches."""
    return dict(sum((Counter(batch["counts"]) for batch in batches), Counter()))


def drawing(ledger, **wanted):
    return [batch for batch in ledger.events("batch", **wanted) if "draw" in batch["commands"]]
