"""Which batch each call went into, against the simulator's ledger."""

import collections

import pytest
from support.harness import DEPS, program

LONGEST = 1500
MESA_25 = ["--mesa", DEPS / "mesa-backports"]


def group(items, key):
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [groups[name] for name in sorted(groups)]


def list_contexts(recording, ledger, pid):
    """For each of the process's contexts, its batches' numbers and what they truly held."""
    rows = [row for row in recording.report("batch")["rows"] if row["process"] == pid]
    contexts = group(rows, lambda row: row["context"])
    # The ledger has a context for each engine. In each, the brackets surround every third batch.
    queues = [queue[1::3] for queue in group(ledger.events("batch", pid=pid),
                                             lambda batch: batch["context"])]
    width = len(queues) // len(contexts)
    for index, own in enumerate(contexts):
        batches = sum(queues[index * width:(index + 1) * width], [])
        yield [(row["batch"], batch["commands"]) for row, batch in zip(
            *(sorted(side, key=lambda item: item["submitted_ns"]) for side in (own, batches)),
            strict=True)]


def list_holders(context, command):
    return [number for number, commands in context for _ in range(commands.count(command))]


@pytest.mark.parametrize("platform, driver, machine, glthread", [
    ("hsw", "i965", [], "false"), ("sklgt2", "i965", [], "false"), ("hsw", "crocus", [], "false"),
    ("sklgt2", "iris", [], "false"), ("tglgt2", "iris", [], "true"),
    ("bmg", "iris", MESA_25, "false")])
def test_short_draws_of_two_processes_and_two_contexts(platform, driver, machine, glthread, record,
                                                       scene, sim):
    """The GPU's clock has passed 2^32 ticks, from where on drivers scale it wrongly."""
    under = sim.command(platform, "--driver", driver, *machine, "--timestamp", 5 * 2**32,
                        "--script", "draw-time 1us")
    recording = record(["sh", "-c", f'"{scene}" runs {LONGEST} & "{scene}" runs {LONGEST}; wait'],
                       "--batches", under=under, env={"mesa_glthread": glthread})
    calls = [call for call in recording.rows("call") if "gpu_ns" in call]
    processes = group(calls, lambda call: call["process"])
    assert len(processes) == 2
    for own in processes:
        contexts = list(list_contexts(recording, sim.ledger, own[0]["process"]))
        draws_by_count = {len(holders): holders for context in contexts
                          if (holders := list_holders(context, "draw"))}
        dispatches = [list_holders(context, "dispatch") for context in contexts]
        for stream in group(own, lambda call: call["context"]):
            draws = [call for call in stream if call["kind"] == "draw"]
            truth = draws_by_count.pop(len(draws))
            assert len(set(truth)) > 12, "the driver must fill a batch"
            for at, draw in enumerate(draws):
                if draw["batch"] is None:
                    assert "another batch" in draw["reasons"]["batch"]
                    assert len(set(truth[at - 1:at + 2])) > 1
                else:
                    assert draw["batch"] == truth[at]
            assert sum(draw["batch"] is None for draw in draws) <= len(set(truth)) - 12

            found = [call["batch"] for call in stream if call["kind"] == "dispatch"]
            if driver != "i965":
                assert len(found) == 3 and found in dispatches
            else:
                assert found in dispatches
        assert not draws_by_count


def test_a_jump_of_the_drivers_clock_costs_only_the_calls_around_it(record, sim):
    """At 12 MHz, the ticks pass 2^32 after 20 s."""
    step = "draw 3\ncall glFinish\ncall glFinish\n"
    script = f"context 0 egl\n{step}draw 3\nsim advance 21s\n{step}{step}"
    recording = record(["sh", "-c", f"printf '{script}' | {program('gl/gl-drive')}"], "--batches",
                       under=sim.command("sklgt2", "--timestamp", 2**32 - 20 * 12 * 10**6))
    draws = recording.rows("call", kind="draw")
    context, = list_contexts(recording, sim.ledger, draws[0]["process"])
    truth = list_holders(context, "draw")
    assert [draw["batch"] for draw in draws] == [truth[0], None, None, truth[3]]
    assert "clock jumped" in draws[1]["reasons"]["batch"]


def test_without_batches_there_is_no_such_key(record):
    assert not any("batch" in call for call in record("uploads 1").rows("call"))
