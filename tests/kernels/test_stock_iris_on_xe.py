"""Mesa works on real xe hardware, so it must get the ledger's numbers from the simulated one."""

import pytest
from support.gl import GL, Driver
from support.harness import DEPS
from support.reference import expected, intel_sets

TITLES = {"tglgt2": "Render Metrics Basic set", "acmgt3": "Render Metrics Basic",
          "mtlgt3": "Render Metrics Basic", "lnl": "RenderBasic", "bmg": "RenderBasic"}


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform", TITLES)
def test_mesas_own_queries_agree_with_the_ledger(platform, sim):
    options = ("--kernel", "xe", "--mesa", DEPS / "mesa-backports")
    with GL(Driver("iris", platform, options, has_layer=False), sim) as gl:
        query = gl.query_id(TITLES[platform])
        values = dict(gl.read(query, gl.measure(query)))

    titles = intel_sets(platform)["RenderBasic"]
    truth = expected(sim.ledger.device, "RenderBasic", sim.ledger.span())
    counts = {name: value for name, value in truth.items()
              if titles[name]["equation"].endswith("READ") and value}
    assert len(counts) >= 4
    assert {name: values[titles[name]["name"]] for name in counts} == counts
