"""The pass planner, against a search of every combination of sets."""

import errno
import itertools
import json
import random

import pytest
from support.harness import CLI, Script, cli, program, run


def counters_by_set(platform):
    listing = json.loads(cli("list", "--platform", platform, "--format", "json").stdout)
    return {entry["name"]: {counter["name"] for counter in entry["counters"]}
            for entry in listing["platforms"][0]["sets"]}


@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "tglgt2", "mtlgt3", "bmg"])
def test_no_fewer_sets_hold_the_counters(platform, sim):
    chance = random.Random(platform)
    sets = counters_by_set(platform)
    everything = sorted(set().union(*sets.values()))
    lengths = set()
    with Script(*sim.command(platform), program("streams/stream")) as gpu:
        for _ in range(25):
            # The platform's list has counters that this GPU of it lacks.
            names = {name for name in chance.sample(everything, chance.randint(1, 8))
                     if gpu.attempt(f"plan {name}")["status"] > 0} | {"GpuTime"}
            plan = gpu("plan " + " ".join(sorted(names)))
            assert all(plan[name][1] in sets[plan[name][0]] for name in names)
            assert len({plan[name][0] for name in names}) == plan["status"]
            parts = {frozenset(held & names) for held in sets.values()}
            assert not any(names <= set().union(*chosen)
                           for chosen in itertools.combinations(parts, plan["status"] - 1))
            lengths.add(plan["status"])
    assert max(lengths) >= 3


def test_names_in_any_case_and_mistakes(sim):
    with Script(*sim.command("sklgt2"), program("streams/stream")) as gpu:
        assert gpu("plan gputime")["gputime"][1] == "GpuTime"
        misspelt = gpu.attempt("plan GpuTime EuActiv")
        assert gpu.attempt("plan")["status"] == -errno.EINVAL
    assert misspelt["status"] == -errno.ENOENT and "EuActive" in misspelt["log"]


def whole_gpu_rows(sim, platform, folder, counters):
    start = [*sim.command(platform), CLI]
    run(*start, "record", "-a", "-e", counters, "-o", folder / "r", "--", "sleep", "0.01")
    return [json.loads(done.stdout)["rows"][0] for done in (
        run(*start, "stat", "-a", "-e", counters, "--format", "json", "--", "sleep", "0.01"),
        cli("report", folder / "r", "--by", "total", "--format", "json"),
        run(*start, "top", "-e", counters, "-n", "1", "-I", "500"))]


@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "bmg"])
def test_the_whole_gpu_gets_a_set_that_can_be_sampled(platform, sim, tmp_path):
    """PipelineStatistics comes first in the catalog, and has both counters."""
    for row in whole_gpu_rows(sim, platform, tmp_path, "GpuTime"):
        assert row["counters"]["GpuTime"] >= 5e6
    for row in whole_gpu_rows(sim, platform, tmp_path, "GpuTime,VsInvocations"):
        assert row["counters"]["GpuTime"] and "around a query" in row["reasons"]["VsInvocations"]


def test_the_whole_gpu_gets_a_set_whose_reports_hold_the_counter(sim, tmp_path):
    """Xe2 counts vertices in its OA unit too, but Core reads the statistics register."""
    for row in whole_gpu_rows(sim, "bmg", tmp_path, "IaVertices"):
        assert row["counters"]["IA_VERTEX"] == 0
