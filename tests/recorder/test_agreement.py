"""Seeded mixes of processes, contexts, exits and faults: `stat`, `record` and the ledger agree."""

import json
import random
import shlex

import pytest
from support.harness import CLI, program, report, run
from support.machines import GENERATIONS, drawing, on, total
from support.reference import expected
from support.shell import drive

DOUBTS = {"reports-lost", "truncated", "incomplete", "implausible", "estimated"}
FAULTS = ["lost-report 3", "overflow", "hang", "eintr 3", "kill", "stranger"]
SIMULATOR = "PERFQUERY_SIM=$PERFQUERY_SIM LD_PRELOAD=$LD_PRELOAD ASAN_OPTIONS=$ASAN_OPTIONS"


def draw_process(dice, fault):
    steps = []
    for _ in range(dice.randint(1, 5)):
        steps += [f"context {dice.randrange(3)}", f"draw {8 * dice.randint(1, 2000)}", "flush",
                  *dice.choice([[], [], ["sleep 3"], ["sim advance 30ms"]])]
    if fault == "kill":
        # Each of its commands is answered, so it is killed with its last batch just submitted.
        lines = shlex.quote("\n".join(["open", *steps, "sleep 60000"]))
        return (f"echo {lines} | sh -c 'echo $$; exec {program('drive')}' | "
                f"(read pid; head -n {1 + len(steps)} >/dev/null; kill -KILL $pid)")
    if fault not in (None, "stranger"):
        steps.insert(dice.randrange(len(steps)), f"sim inject {fault}")
    return drive("; ".join(steps))


def draw_mix(dice, fault, is_privileged):
    """Without privilege the OA unit serves one process at a time, so a plain mix takes turns."""
    count = dice.randint(1, 4)
    faulty = dice.randrange(count)
    starts = ["{};", f"env -i {SIMULATOR} {{}};"]
    if is_privileged or fault:
        starts += ["{} &", "setsid -f {};"]
    shell = " ".join(
        dice.choice(starts).format(
            "sh -c " + shlex.quote(draw_process(dice, fault if index == faulty else None)))
        for index in range(count))
    if fault == "stranger":
        shell = (f"(echo open; echo context 0; echo draw 7000001; echo flush) | "
                 f"PERFQUERY_CAPTURE= {program('drive')} >/dev/null & {shell} wait;")
    return f"{shell} exit {dice.choice([0, 0, 3])}"


@on(GENERATIONS)
@pytest.mark.parametrize("seed", range(6))
def test_they_agree_or_say_why_not(platform, kernel, seed, sim, tmp_path):
    dice = random.Random(f"{platform} {kernel} {seed}")
    fault = dice.choice(FAULTS) if seed % 2 else None
    is_privileged = seed < 4 or platform in ("bdw", "sklgt2", "icl")
    shell = draw_mix(dice, fault, is_privileged)
    name = "IA_VERTEX" if platform == "bmg" else "VsThreads"
    draw_time = dice.choice(["0", "200us", "5ms"])
    # Where ids are reused, batches of one length that interleave cannot be told apart, and say so.
    if kernel == "i915" and platform in ("bdw", "sklgt2", "icl", "tglgt2") and not fault:
        draw_time = "0"
    machine = sim.command(platform, "--kernel", kernel, "--allow-faults", "--script",
                          f"draw-time {draw_time}")
    if not is_privileged:
        machine += ["sh", "-c", f'{CLI} register RenderBasic >/dev/null; '
                    f'{CLI} sim --control "paranoid 1"; exec "$@"', "sh"]

    counts = []
    for verb in ["stat"], ["record"], ["record", "--batches"]:
        out = tmp_path / "-".join(verb)
        done = run(*machine, CLI, *verb, "-s", "RenderBasic", "-o", out,
                   *["--format", "json"] * (verb == ["stat"]), "--", "sh", "-c", shell, status=None)
        own = [batch for batch in drawing(sim.ledger)
               if batch["counts"].get("IA_VERTICES", 0) < 7000001]
        truth = expected(sim.ledger.device, "RenderBasic", total(own))[name] if own else 0
        if fault and done.returncode and not (out.exists() and own):
            continue
        answer = json.loads(out.read_text()) if verb == ["stat"] else report(out, "--by", "total")
        (row,) = answer["rows"]
        # Haswell always says that another could have run unseen, and that is an excuse if one did.
        excuses = {"shared-gpu"} if platform != "hsw" or fault == "stranger" else set()
        doubts = set(row["flags"]) & (DOUBTS | excuses)
        assert row["counters"][name] == truth or doubts, (verb, shell)
        assert fault or not doubts, (verb, shell)
        counts.append(row["counters"][name])
    assert fault or len(set(counts)) == 1 and len(counts) == 3 and counts[0] > 0
