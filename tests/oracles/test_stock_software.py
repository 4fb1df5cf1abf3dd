"""Software known to work on hardware gets the ledger's numbers, with none of our library loaded."""

import re

import pytest
from support.gl import GL, Driver
from support.harness import CLI, ONE_IGT_RECORDER, difference, program, run
from support.reference import assert_same, expected, intel_sets

STOCK = [Driver(name, platform, ("--allow-faults",), has_layer=False) for name, platform in
         [("i965", "hsw"), ("i965", "sklgt2"), ("crocus", "hsw"), ("iris", "bdw"),
          ("iris", "sklgt2"), ("iris", "tglgt2")]]


@pytest.mark.parametrize("driver", STOCK, ids=lambda driver: f"{driver.name}-{driver.platform}")
def test_stock_drivers(driver, sim):
    with GL(driver, sim) as gl:
        (query,) = (query for query in gl.query_ids()
                    if re.fullmatch("Render Metrics Basic (set|Gen.*)", gl.query_info(query)[0]))
        values = gl.read(query, gl.measure(query))
    counters = intel_sets(driver.platform)["RenderBasic"]
    names = [counter["name"] for counter in counters.values()]
    wanted = expected(sim.ledger.device, "RenderBasic", sim.ledger.span())
    # Known faults: GPU time keeps only the last interval, and Haswell skips the PERFCNT stores.
    wanted = {counters[symbol]["name"]: value for symbol, value in wanted.items()
              if value is not None and names.count(counters[symbol]["name"]) == 1
              and symbol != "GpuTime" and "$GpuTime" not in counters[symbol]["equation"]}
    if driver.name == "i965":
        wanted.pop("L3 Shader Throughput", None)  # Intel has corrected its equation since
    common = wanted.keys() & dict(values).keys()
    assert len(common) > 0.8 * len(wanted) and wanted["VS Threads Dispatched"] == 300
    assert_same({name: dict(values)[name] for name in common},
                {name: wanted[name] for name in common}, tolerance=1e-6)
    faults = {event["message"][:39] for event in sim.ledger.events("fault")}
    assert faults == ({"Haswell's command parser does not allow"}
                      if driver.name == "crocus" else set())


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "tglgt2"])
def test_igts_recorder_and_reader(platform, sim, tmp_path):
    path = tmp_path / "igt.record"
    script = f"""i915-perf-recorder -m RenderBasic -p 0.002 -o {path} & recorder=$!
        for _ in $(seq 400); do
            {CLI} sim --control 'advance 10ms' && grep -q '"report"' {sim.ledger.path} && break
            sleep 0.05
        done
        printf 'open\\ncontext 0\\ndraw 2400\\nflush\\nsleep 300\\n' | {program('drive')}
        kill -INT $recorder; wait $recorder"""
    run(*ONE_IGT_RECORDER, *sim.command(platform, "--ledger-reports"), "bash", "-mc", script)
    output = run("i915-perf-reader", "-c", "all", path).stdout
    (busy,) = (span for span in output.split("Time: CPU=")[1:] if "VsThreads: 300" in span)
    read = {name: float(value) for name, value in re.findall(r"^   (\w+): ([\d.]+)$", busy, re.M)}

    # The reader names its first and last report by their timestamps, which start at a million.
    reports = {
        event["all"]["GPU_TIME"] + 10**6: event["all"]
        for event in sim.ledger.events("report")
    }
    first, last = (reports[int(ticks, 16)]
                   for ticks in re.search(r"GPU=(\w+)-(\w+)", busy).groups())
    wanted = expected(sim.ledger.device, "RenderBasic", difference(first, last))
    common = {name for name in read if wanted.get(name) is not None}
    assert len(common) > 30
    assert_same({name: read[name] for name in common}, {name: wanted[name] for name in common},
                tolerance=1e-5)
