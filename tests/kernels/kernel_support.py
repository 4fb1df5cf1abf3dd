"""What the tests of this folder share."""

import sys
from pathlib import Path

from support.reference import assert_same, expected

NO_B_OR_C = dict.fromkeys(f"{kind}{index}" for kind in "BC" for index in range(8))


def calls(kernel):
    """The command of a program that makes this kernel driver's ioctls itself."""
    return [sys.executable, "-B", Path(__file__).with_name(f"{kernel}_calls.py")]


def assert_exact(sim, answer, first=0, last=1, set_name="RenderBasic"):
    ledger = sim.ledger
    assert_same(answer["counters"], expected(ledger.device, set_name, ledger.span(first, last)))
    assert not {"reports-lost", "implausible"} & set(answer["flags"])
