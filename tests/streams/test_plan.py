"""The pass planner, against a search of every combination of sets."""

import errno
import itertools
import json
import random

import pytest
from support.harness import Script, cli, program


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
