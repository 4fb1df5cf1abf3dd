"""Runs the cmocka programs, tests/TOPIC/unit-NAME.c."""

import pytest
from support.harness import ROOT, program, run

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in ROOT.glob("tests/*/unit-*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_unit(name, tmp_path):
    assert "[  PASSED  ]" in run(program(name), cwd=tmp_path).stderr
