"""Software known to work on hardware gets the ledger's numbers, with none of our library loaded."""

import json
import re
import struct

import pytest
from support.gl import GL, Driver
from support.harness import CLI, DEPS, MESA_22, ONE_IGT_RECORDER, cli, difference, program, run
from support.reference import assert_same, expected, intel_sets

STOCK = [Driver(name, platform, ("--allow-faults", *MESA_22 * (name != "i965")), has_layer=False)
         for name, platform in [("i965", "hsw"), ("i965", "sklgt2"), ("crocus", "hsw"),
                                ("iris", "bdw"), ("iris", "sklgt2"), ("iris", "tglgt2")]]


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


def report_times(data):
    """The low 32 bits of each report's timestamp, which is its second word."""
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<I2xH", data, at)
        if kind == 1:
            yield struct.unpack_from("<I", data, at + (12 if size == 8 + 256 else 16))[0]
        at += size


@pytest.mark.unsanitized
@pytest.mark.parametrize("platform, fuse, work", [
    ("tglgt2", 0b100, "VsThreads"), ("adl", 0, "VsThreads"),
    ("acmgt3", 0x0f00_0012, "VsThreads"), ("bmg", 0xc0_001, "GPU_BUSY")])
def test_we_read_igts_xe_recorder(platform, fuse, work, sim, tmp_path):
    path, libraries = tmp_path / "igt.record", DEPS / "igt-trixie/usr/lib/x86_64-linux-gnu"
    script = f"""{libraries}/ld-linux-x86-64.so.2 --library-path {libraries} \\
            {DEPS}/igt-trixie/usr/bin/xe-perf-recorder -m RenderBasic -o {path} & recorder=$!
        await() {{
            until {CLI} report {path} --format json 2>&1 | grep -Eq "$1"; do
                kill -0 $recorder || exit; sleep 0.05
            done
        }}
        await '"GpuTime": [1-9]'
        printf 'open\\ncontext 0\\ndraw 2400\\nflush\\n' | {program('drive')}
        await '"{work}": [0.]*[1-9]'
        kill -INT $recorder; wait $recorder"""
    options = ["--kernel", "xe", "--fuse", fuse, "--ledger-reports", "--timestamp", 2**32]
    run(*ONE_IGT_RECORDER, *sim.command(platform, *options), "bash", "-mc", script)
    answer = json.loads(cli("report", path, "--format", "json").stdout)
    known = {name: value for name, value in answer["rows"][0]["counters"].items()
             if value is not None}

    reports = {event["all"]["GPU_TIME"] % 2**32: event["all"]
               for event in sim.ledger.events("report")}
    times = list(report_times(path.read_bytes()))
    assert ("reports-lost" in answer["flags"]) == (len(set(times)) < len(times))
    first, last = reports[times[0]], reports[times[-1]]
    wanted = expected(sim.ledger.device, "RenderBasic", difference(first, last))
    assert len(known) > len(wanted) // 2 and known[work] > 0 and "truncated" not in answer["flags"]
    assert_same(known, {name: wanted[name] for name in known})
