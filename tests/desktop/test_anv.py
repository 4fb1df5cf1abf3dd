"""Stock ANV runs on the simulator, and reads from it what the ledger says."""

import json

import pytest
from support.anv import MANIFESTS, on_anv, with_anv
from support.harness import CLI, MESA_22, Script, program, run
from support.machines import total
from support.reference import expected, intel_sets

pytestmark = pytest.mark.unsanitized


def start(sim, platform, kernel, release, *options, **keywords):
    driver = with_anv(release)
    if release == "22.3" and MESA_22:
        options += MESA_22
        driver = ["env", f"VK_ICD_FILENAMES={MESA_22[1] / MANIFESTS}/intel_icd.x86_64.json"]
    client = Script(*sim.command(platform, "--kernel", kernel, *options), *driver,
                    program("desktop/anv-client"), **keywords)
    client.about = client("open")
    assert client.about["vendor"] == 0x8086
    return client


@on_anv
def test_queries_count_direct_indirect_and_conditional_work(platform, kernel, release, sim):
    with start(sim, platform, kernel, release, "--script", "draw-time 2ms") as client:
        answer = client("begin; draw 300; draw 30 5; dispatch 16; dispatch 8 indirect;"
                        "if 0; draw 3000; dispatch 1000; end-if; if 1; draw 6; end-if;"
                        "submit; finish")
    assert answer["vertices"] == 300 + 30 * (1 + 2 + 3 + 4 + 5) + 6
    assert answer["invocations"] == (16 + 8) * 64
    (batch,) = (batch for batch in sim.ledger.events("batch") if "dispatch" in batch["commands"])
    work = batch["commands"].count("draw") + batch["commands"].count("dispatch")
    assert work == 9
    assert answer["ticks"] * client.about["tick_ns"] == pytest.approx(work * 2e6, rel=0.005)
    assert total([batch])["IA_VERTICES"] == answer["vertices"]


@on_anv
def test_a_timeline_is_reached_point_by_point(platform, kernel, release, sim):
    hour = 3600
    with start(sim, platform, kernel, release) as client:
        client(f"sim draw-time {hour}s; begin; dispatch 1; submit 1 10")
        client("begin; dispatch 1; submit 2 20")
        assert client("await 10 1")["point"] == 0
        client("signal 2")
        # The driver's thread submits both in its own time.
        while (answer := client("await 10 10"))["status"]:
            client(f"sim advance {hour // 4}s")
        assert answer["point"] == 10
        assert client("await 20 1")["status"] == 2
        while (answer := client("await 20 10"))["status"]:
            client(f"sim advance {hour // 4}s")
        assert answer["point"] == 20


@on_anv
def test_a_performance_query_gives_the_ledgers_counts(platform, kernel, release, sim):
    sets = intel_sets(platform)
    symbols = (["IA_VERTEX", "GPGPU_THREADGROUP_COUNT", "GpuCoreClocks"] if platform == "bmg"
               else ["VsThreads", "CsThreads", "GpuCoreClocks"])
    names = [sets["RenderBasic"][symbol]["name"].replace(" ", "_") for symbol in symbols]
    with start(sim, platform, kernel, release, env={"WITH_COUNTERS": 1}) as client:
        assert client("counters " + " ".join(names))["status"] == 1
        answer = client("begin; draw 2400; dispatch 16; submit; finish")
    truth = expected(sim.ledger.device, "RenderBasic", sim.ledger.span())
    values = [answer[f"counter{index}"] for index in range(len(symbols))]
    assert values == [truth[symbol] for symbol in symbols] and all(values)


@on_anv
def test_stat_counts_a_vulkan_program(platform, kernel, release, sim, tmp_path):
    name = "IA_VERTEX" if platform == "bmg" else "VsThreads"
    run(*sim.command(platform, "--kernel", kernel), *with_anv(release), CLI, "stat", "-s",
        "RenderBasic", "-o", tmp_path / "stat.json", "--", program("desktop/anv-client"),
        input="open\nbegin\ndraw 2400\nsubmit 1 1\nbegin\ndraw 24 8\nsubmit 2 2\nsignal 2\n"
              "finish\n")
    (row,) = json.loads((tmp_path / "stat.json").read_text())["rows"]
    counts = total(sim.ledger.events("batch"))
    assert counts["IA_VERTICES"] >= 2400 + 24 * 36
    assert row["counters"][name] == expected(sim.ledger.device, "RenderBasic", counts)[name]
    assert not set(row["flags"]) - {"simulated", "separate-batch"}
