"""Every set of every platform, as a query, on each kernel driver."""

import errno

import pytest
from kernel_support import ON_I915, ON_XE, on
from support.harness import difference
from support.reference import assert_same, expected, intel_sets

MEDIA_SETS = {"MediaSet1", "MediaSet2", "TestOam"}


@pytest.mark.unsanitized
@on(sorted(ON_I915 + ON_XE))
def test_every_set_gives_the_ledgers_values(platform, kernel, drive, sim):
    media = MEDIA_SETS if platform.startswith("arl") else set()
    with drive(platform, "--kernel", kernel, "--skip-waits") as gpu:
        answers = {name: gpu(f"begin 0 {name}; draw {300 + 3 * index}; end 0; wait 0")
                   for index, name in enumerate(intel_sets(platform)) if name not in media}
        for name in media:
            refusal = gpu.attempt(f"begin 0 {name}")
            assert refusal["status"] == -errno.ENOTSUP and "stat -a" in refusal["log"]

    device, snapshots = sim.ledger.device, sim.ledger.events("snapshot")
    assert device["kernel"] == kernel and len(snapshots) == 2 * len(answers)
    for (name, answer), begin, end in zip(answers.items(), snapshots[::2], snapshots[1::2]):
        assert_same(answer["counters"],
                    expected(device, name, difference(begin["own"], end["own"])))
        assert answer["flags"] == ["simulated"], name
