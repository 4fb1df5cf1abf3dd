"""Intel's OpenCL runtime on the simulator, whose kernels take time and compute nothing."""

import json

import pytest
from support.harness import CLI, INTEL_OPENCL, program, report, run
from support.machines import total
from support.reference import expected

pytestmark = pytest.mark.unsanitized

RUNTIME = {"OCL_ICD_VENDORS": INTEL_OPENCL / "intel-opencl/libigdrcl.so",
           "LD_LIBRARY_PATH": INTEL_OPENCL}
KERNEL = """kernel void k(global uint *out, int n) {
    uint sum = get_global_id(0);
    for (int i = 0; i < n; i++)
        sum = sum * 3 + i;
    out[get_global_id(0)] = sum;
}
"""


def launch(sim, folder, platform, *verb):
    """Launches 4,096 work-items three times, 2 ms each. Returns what the program saw."""
    (folder / "k.cl").write_text(KERNEL)
    done = run(*sim.command(platform, "--script", "draw-time 2ms"), CLI, *verb, "-o",
               folder / "out", "--", program("opencl/opencl-host"), "-p", "-r", "3", "-x", "4096",
               "k.cl", cwd=folder, env=RUNTIME)
    return json.loads(done.stdout)


def test_stat_and_the_runtimes_events_agree_with_the_ledger(sim, tmp_path):
    seen = launch(sim, tmp_path, "sklgt2", "stat", "-s", "ComputeBasic", "--format", "json")
    counts = total(sim.ledger.events("batch"))
    (row,) = json.loads((tmp_path / "out").read_text())["rows"]
    assert counts["CS_INVOCATIONS"] == 3 * 4096
    assert row["counters"]["CsThreads"] == expected(sim.ledger.device, "ComputeBasic",
                                                    counts)["CsThreads"] > 0
    assert seen["times_ns"] == [pytest.approx(2e6, rel=0.01)] * 3


def test_lines_are_null_where_nothing_ran_and_launches_say_simulated(sim, tmp_path):
    launch(sim, tmp_path, "tglgt2", "record", "--lines", "k")
    launches = report(tmp_path / "out", "--by", "launch")["rows"]
    assert [(row["instrumented"], row["items"], row["gpu_ns"], row["flags"])
            for row in launches] == [(True, 4096, pytest.approx(2e6, rel=0.01), ["simulated"])] * 3

    lines = report(tmp_path / "out", "--by", "line")["rows"]
    assert sorted(row["line"] for row in lines) == [0, 2, 3, 4, 5]
    for row in lines:
        assert (row["cycles"], row["count"], row["timed_items"]) == (None, None, 0)
        assert row["reasons"]["cycles"] == "no work-item was timed"
        assert set(row["flags"]) == {"simulated", "incomplete"}
