"""What the tests of this folder share."""

import pytest
from support.reference import assert_same, expected

# Every report format and scheme of context ids, on each kernel driver that has it.
GENERATIONS = [("hsw", "i915"), ("bdw", "i915"), ("sklgt2", "i915"), ("icl", "i915"),
               ("tglgt2", "i915"), ("acmgt3", "i915"), ("tglgt2", "xe"), ("mtlgt3", "xe"),
               ("bmg", "xe")]

NO_B_OR_C = dict.fromkeys(f"{kind}{index}" for kind in "BC" for index in range(8))


def on(machines):
    return pytest.mark.parametrize("platform, kernel", machines)


def assert_exact(sim, answer, first=0, last=1, set_name="RenderBasic"):
    ledger = sim.ledger
    assert_same(answer["counters"], expected(ledger.device, set_name, ledger.span(first, last)))
    assert not {"reports-lost", "implausible"} & set(answer["flags"])
