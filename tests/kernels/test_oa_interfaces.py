"""Where IGT's tests, which scripts/conformance runs, have shown what the kernels do."""

import json

import pytest
from kernel_support import calls
from support.harness import CLI, run

pytestmark = pytest.mark.unsanitized


def test_i915(sim):
    assert json.loads(run(*sim.command("sklgt2"), *calls("oa"), "i915", CLI).stdout) == {
        "registers at null": "EINVAL", "subslices of each engine": ["ok", "EINVAL"],
        "3 kHz": ["ok", "EACCES"], "node opened afresh": 128,
        "formats": [[72, True], [72, None], [136, True], [264, True]], "Haswell's format": "EINVAL",
        "module's references": [1, 2],
        "short reads": [264, "EFAULT", 264], "ticks between them": pytest.approx(2**15, abs=1)}


@pytest.mark.parametrize("drift", [0, -300])
def test_haswells_timer_fires_as_the_exponents_bit_rises(drift, sim):
    start = sim.command("hsw", "--timestamp", 12345, "--drift", drift)
    assert json.loads(run(*start, *calls("oa"), "haswell", CLI).stdout) == [2**14] * 300


def test_xe(sim):
    start = sim.command("bmg", "--linux", "7.2", "--fuse", "2")
    assert json.loads(run(*start, *calls("oa"), "xe", CLI).stdout) == {
        "user fence": ["ETIME", "ok"], "wrong maps": ["EINVAL", "EINVAL", "EACCES"],
        "media trigger": ["EINVAL", "ok", "EINVAL", "ok", True], "core 0 in other formats": [1] * 4,
        "test events a clock": [19, 1, 0], "read reports are zeroed": True, "overflows": [2, 0, 2],
        "short reads": [576, "EFAULT", 576], "ticks between them": pytest.approx(2**24, abs=1)}
