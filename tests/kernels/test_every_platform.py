"""Every set of every platform, as a query, on each kernel driver."""

import errno

import pytest
from kernel_support import NO_B_OR_C
from support.gl import GL, Driver
from support.harness import DEPS, MESA_22, MESA_SOURCE, difference
from support.reference import PLATFORMS, assert_same, expected, intel_sets

pytestmark = pytest.mark.unsanitized

ON_I915 = PLATFORMS[:PLATFORMS.index("lnl")]
ON_XE = PLATFORMS[PLATFORMS.index("tglgt1"):]
MEDIA_SETS = {"MediaSet1", "MediaSet2", "TestOam"}


@pytest.fixture(scope="module", params=PLATFORMS)
def platform(request):
    """A platform's tests run together, so its XML is read once."""
    return request.param


def check_every_set(platform, kernel, drive, sim):
    media = MEDIA_SETS & intel_sets(platform).keys() if platform[:3] in ("arl", "ptl") else set()
    with drive(platform, "--kernel", kernel) as gpu:
        answers = {name: gpu(f"begin 0 {name}; draw {300 + 3 * index}; end 0; flush;"
                             "sim advance 6ms; wait 0")
                   for index, name in enumerate(intel_sets(platform)) if name not in media}
        for name in media:
            refusal = gpu.attempt(f"begin 0 {name}")
            assert refusal["status"] == -errno.ENOTSUP and "stat -a" in refusal["log"]

    device, snapshots = sim.ledger.device, sim.ledger.events("snapshot")
    assert device["kernel"] == kernel and len(snapshots) == 2 * len(answers) > 0
    for (name, answer), begin, end in zip(answers.items(), snapshots[::2], snapshots[1::2]):
        raw = difference(begin["own"], end["own"])
        # Intel gives no routing for this one on Skylakes from revision 5 on.
        if (platform, name) == ("sklgt2", "MemoryWrites"):
            raw.update(NO_B_OR_C)
        assert_same(answer["counters"], expected(device, name, raw))
        # In some sets the simulator's fixed rates make a ratio exceed its maximum.
        assert [flag for flag in answer["flags"]
                if flag != "implausible" or name == "RenderBasic"] == ["simulated"], name


def test_every_set_gives_the_ledgers_values(platform, drive, sim):
    for kernel in ["i915"] * (platform in ON_I915) + ["xe"] * (platform in ON_XE):
        check_every_set(platform, kernel, drive, sim)


def stock_driver(platform):
    """Mesa 25 misreads the reports of Gen8 to Gen11, and Mesa 22 does not know xe."""
    if platform in ON_XE:
        options = ("--kernel", "xe", "--mesa", DEPS / "mesa-backports")
        return Driver("iris", platform, options, has_layer=False)
    if platform in ("hsw", "chv"):
        # On Haswell it stores registers that the command parser does not list.
        return Driver("crocus", platform, (*MESA_22, "--allow-faults"), has_layer=False)
    return Driver("iris", platform, MESA_22, has_layer=False)


def title_of_render_basic(platform):
    with open(MESA_SOURCE / f"src/intel/perf/oa-{platform}.xml") as xml:
        head = xml.read(4096)
    assert 'symbol_name="RenderBasic"' in head
    return head.split('<set name="')[1].split('"')[0]


@pytest.mark.parametrize("platform", PLATFORMS[:PLATFORMS.index("ptl")], indirect=True)
def test_mesas_own_queries_agree_with_the_ledger(platform, sim):
    """Mesa works on real hardware, so this checks the simulator. 25.0 has no sets for ptl."""
    with GL(stock_driver(platform), sim) as gl:
        query = gl.query_id(title_of_render_basic(platform))
        values = dict(gl.read(query, gl.measure(query)))

    counters = intel_sets(platform)["RenderBasic"]
    truth = expected(sim.ledger.device, "RenderBasic", sim.ledger.span())
    counts = {name: value for name, value in truth.items()
              if counters[name]["equation"].endswith("READ") and value}
    assert len(counts) >= 3
    assert {name: values[counters[name]["name"]] for name in counts} == counts
