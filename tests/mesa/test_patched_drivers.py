"""What only a driver with perfquery inside can do. tests/gl holds the conformance tests."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from support.gl import (GL, PATCHED, PATCHED_MESA, Out, assert_true_to_ledger, flags_of,
                        patched_on_xe)
from support.harness import DEPS, MESA_22, program, run
from support.reference import expected

pytestmark = pytest.mark.mesa

VS_THREADS = "VS Threads Dispatched"
ON_XE = patched_on_xe("tglgt2", "mtlgt3", "bmg", *["ptl"] * (PATCHED_MESA.name == "mesa-26.1.6"))


def batches_with_snapshots(ledger):
    return [batch for batch in ledger.events("batch") if "snapshot" in batch["commands"]]


@pytest.mark.parametrize("has_layer", [False, True], ids=["alone", "under-the-layer"])
@pytest.mark.parametrize("driver", PATCHED + ON_XE)
def test_snapshots_are_in_the_draws_own_batch(driver, has_layer, sim):
    with GL(replace(driver, has_layer=has_layer), sim) as gl:
        query_id = gl.query_id("RenderBasic")
        gl("draw 3; call glFinish")
        values = gl.read(query_id, gl.measure(query_id))
    batch, = batches_with_snapshots(sim.ledger)
    # A driver also stalls for reasons of its own.
    assert re.search("stall snapshot (stall )*draw (stall )+snapshot",
                     " ".join(word for word in batch["commands"] if word != "timestamp"))
    assert_true_to_ledger(sim.ledger, values)
    assert flags_of(values) == {"simulated"}


@pytest.mark.parametrize("driver", PATCHED)
def test_a_thousand_queries_submit_only_full_batches(driver, sim):
    """The driver's own log says how full each batch was, and which line of code submitted it."""
    with GL(driver, sim) as gl:
        script = f"context 0\nseries {gl.render_basic} 1000\ncall glFinish\n"
    log = run(*driver.prefix(sim), program("gl/gl-drive"), input=script,
              env={"INTEL_DEBUG": "submit"}).stderr
    submissions = re.findall(r"(\w+)\.[ch]:\d+ *: render batch .*? flush with .*?b \((.*?)%", log)
    assert len(sim.ledger.events("snapshot")) == 2000
    assert len(submissions) >= len(batches_with_snapshots(sim.ledger)) > 1
    assert not [place for place, _ in submissions if "perfquery" in place]
    # The first two and the last are those of starting up and of glFinish.
    assert all(float(percent) > 85 for _, percent in submissions[2:-1]), submissions


def measure_sets(driver, sim, titles):
    results = {}
    with GL(driver, sim, "--allow-faults", "--skip-waits") as gl:
        for query_id in gl.query_ids():
            title = gl.query_info(query_id)[0]
            # The simulator's counters start just short of a wrap, which stock iris misses on Gen12.
            for _ in range(2 if title in titles else 0):
                results[title] = gl.read(query_id, gl.measure(query_id, "draw 240000"))
    return results


@pytest.mark.parametrize("driver", PATCHED)
def test_values_equal_those_of_the_stock_driver(driver, sim):
    """The two count the same draw, in every set of Intel's."""
    path = DEPS / f"mesa-22.3.6/src/intel/perf/oa-{driver.platform}.xml"
    titles = {element.get("name") for element in ElementTree.parse(path).getroot()}
    stock = measure_sets(replace(driver, options=MESA_22), sim, titles)
    ours = measure_sets(driver, sim, titles)
    assert set(stock) == set(ours) == titles

    compared = 0
    for title in titles:
        is_incomplete = "incomplete" in flags_of(ours[title])
        values = dict(ours[title])
        for name, wanted in dict(stock[title]).items():
            # Stock crocus reads these from registers that Haswell's command parser refuses.
            if driver.platform == "hsw" and name.startswith("LLC GPU"):
                continue
            # Stock gives numbers for a set with no routing for this stepping, and wraps below 0.
            if (is_incomplete and values[name] == 0) or (values[name] < 0 and wanted > 1e9):
                continue
            # The two runs start at different points within a tick, and so differ by a count.
            assert values[name] == pytest.approx(wanted, rel=2e-4), (title, name)
            compared += 1
    assert compared > 0.9 * sum(len(dict(values)) for values in stock.values())


CUSTOM = """<metrics><set symbol_name="Mine" name="My set" chipset="{}" extends="RenderBasic">
<counter symbol_name="Twice" name="Twice the threads" data_type="uint64" units="threads"
         equation="$VsThreads 2 UMUL"/></set></metrics>"""


@pytest.mark.parametrize("driver", PATCHED)
def test_custom_sets(driver, sim, tmp_path):
    (tmp_path / "mine.xml").write_text(CUSTOM.format(driver.platform))
    (tmp_path / "broken.xml").write_text("<metrics>\n<set")
    with GL(driver, sim, env={"PERFQUERY_XML": f"{tmp_path}/broken.xml:{tmp_path}/mine.xml",
                              "PERFQUERY_LOG": tmp_path / "log"}) as gl:
        query_id = gl.query_id("My set")
        values = dict(gl.read(query_id, gl.measure(query_id)))
        assert "My set" in gl.group_names()
    assert values["Twice the threads"] == 2 * values[VS_THREADS] == 600
    assert "broken.xml:2" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("driver", PATCHED)
def test_gallium_hud_plots_counters(driver, sim, tmp_path):
    graphs = ["RenderBasic.VsThreads", "RenderBasic.EuActive", "RenderBasic.PerfqueryFlags"]
    output = run(*driver.prefix(sim), program("mesa/swap-frames"),
                 env={"GALLIUM_HUD": ",".join(graphs), "GALLIUM_HUD_PERIOD": 0,
                      "GALLIUM_HUD_DUMP_DIR": tmp_path}).stdout
    driver.check_renderer(output)
    threads, active, flags = ([float(line) for line in (tmp_path / graph).read_text().split()]
                              for graph in graphs)
    frames = [expected(sim.ledger.device, "RenderBasic", sim.ledger.span(first, first + 1))
              for first in range(0, len(sim.ledger.events("snapshot")), 2)]
    assert len(threads) >= 5 and set(threads) == {300} and all(int(bits) & 1 for bits in flags)
    assert all(any(abs(value - (frame["EuActive"] or 0)) < 0.002 for frame in frames)
               for value in active) and min(active) > 0


@pytest.mark.parametrize("driver", PATCHED)
def test_no_perf_ioctl_until_a_query_begins(driver, sim):
    with GL(driver, sim) as gl:
        gl("draw 300; pixels")
        gl.group_names()
        gl.CreatePerfQueryINTEL(gl.render_basic, Out("I"))
    assert sim.ledger.events("batch") and not sim.ledger.events("perf-ioctl")

    with GL(driver, sim) as gl:
        gl.measure(gl.render_basic)
    assert sim.ledger.events("perf-ioctl")
