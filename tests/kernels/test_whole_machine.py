"""Other processes' batches from trace events, and the INSTDONE sampler."""

import json
import math
import os
import shlex

import pytest
from support.harness import CLI, cli, program, run
from support.machines import on

ROOT_USER = {"PERFQUERY_SIM_CAPABLE": 1}
DISPATCH = "emit 0x7105000d 0 0 0 0 0 0 1 0 0 1 0 1 0 0"
DISPATCH_FROM_DG2 = "emit 0x72080008 0 0 0 0 0 0 1 1 1"


def drive_command(script, device=""):
    lines = "\n".join([f"open {device}", "context 0", *map(str.strip, script.split(";"))])
    return f"echo {shlex.quote(lines)} | {program('drive')} >/dev/null"


def record(sim, folder, machine, options, inside="true", outside="true", env=ROOT_USER):
    """Records one shell command, while another runs beside the recorder. Returns its stderr."""
    for name in ("ready", "done"):
        os.mkfifo(folder / name)
    command = shlex.quote(f"echo >&3; {inside}; read _ <&4")
    script = (f"exec 3<>ready 4<>done; {CLI} record {options} -o out -- sh -c {command} || "
              f"{{ echo >&3; exit 1; }} & recorder=$!; read _ <&3; {outside}; echo >&4; "
              "wait $recorder && ls $PERFQUERY_SIM/sys/kernel/tracing/instances")
    done = run(*sim.command(*machine), "sh", "-c", script, cwd=folder, env=env)
    assert done.stdout == "", "a trace instance was left behind"
    return done.stderr


def report(folder, view):
    return json.loads(cli("report", folder / "out", "--by", view, "--format", "json").stdout)


def work(batches, command="draw 3"):
    """The last query waits until all has run."""
    return f"{command}; flush;" * batches + "begin 0 PipelineStatistics; end 0; wait 0"


@on([("hsw", "i915"), ("sklgt2", "i915"), ("tglgt2", "xe"), ("bmg", "xe")])
def test_other_processes_are_on_the_timeline(platform, kernel, sim, tmp_path):
    others = f"{drive_command(work(6))} & other=$!; {drive_command(work(4))}; wait $other"
    record(sim, tmp_path, (platform, "--kernel", kernel, "--script", "draw-time 5ms"),
           "-a --batches", outside=others)
    rows, truth = report(tmp_path, "batch")["rows"], sim.ledger.events("batch")

    assert len(rows) == len(truth) == 12
    origin_ns = truth[0]["time_ns"] - rows[0]["finished_ns"]
    for row, batch in zip(sorted(rows, key=lambda row: row["finished_ns"]), truth):
        assert (row["process"], row["engine"]) == (batch["pid"], "render")
        assert [row[key] + origin_ns for key in ("submitted_ns", "started_ns", "finished_ns")] == [
            batch[key] for key in ("submitted_ns", "started_ns", "time_ns")]
        assert {"estimated", "simulated"} <= set(row["flags"])
    assert [row["name"] for row in report(tmp_path, "process")["rows"]] == ["drive", "drive"]


@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_the_commands_own_batches_stay_exact_and_single(platform, kernel, sim, tmp_path):
    record(sim, tmp_path, (platform, "--script", "draw-time 2ms"), "-a --batches",
           inside=drive_command(work(3)), outside=drive_command(work(5)))
    rows = report(tmp_path, "process")["rows"]
    assert sorted((row["count"], "estimated" in row["flags"]) for row in rows) == [(4, False),
                                                                                   (6, True)]


@pytest.mark.parametrize("platforms", ["adl,acmgt1", "lnl,bmg"])
def test_another_gpus_batches_are_left_out(platforms, sim, tmp_path):
    others = f"{drive_command(work(1), '00:02.0')}; {drive_command(work(4), '04:00.0')}"
    record(sim, tmp_path, (platforms,), "-a --batches --device 04:00.0", outside=others)
    assert len(report(tmp_path, "batch")["rows"]) == 5


@on([("sklgt2", "i915"), ("bmg", "xe")])
def test_lost_events_are_told(platform, kernel, sim, tmp_path):
    said = record(sim, tmp_path, (platform,), "-a --batches",
                  outside=drive_command(f"{work(1)}; sim inject lost-event 2; {work(3)}"))
    assert "dropped trace events" in said
    assert "reports-lost" in report(tmp_path, "batch")["flags"]


def test_without_privilege_the_timeline_still_works(sim, tmp_path):
    said = record(sim, tmp_path, ("sklgt2",), "-a --batches --units", env={},
                  inside=drive_command(work(2)), outside=drive_command(work(5)))
    assert "trace events need root" in said and "registers needs root" in said
    assert len(report(tmp_path, "batch")["rows"]) == 3
    assert "--units" in cli("report", tmp_path / "out", "--by", "batch-units", status=1).stderr


def test_haswells_registers_are_never_touched(sim, tmp_path):
    said = record(sim, tmp_path, ("hsw",), "--batches --units", inside=drive_command(work(2)))
    assert "can hang the machine" in said
    assert not sim.ledger.events("registers-open")
    assert len(report(tmp_path, "batch")["rows"]) == 3


def assert_share(row, unit, percent):
    """Within five standard deviations. A few samples fall before or after the batch's work."""
    deviation = math.sqrt(percent * (100 - percent) / row["samples"])
    assert abs(row["counters"][unit] - percent) <= 5 * deviation + 300 / row["samples"] + 1, unit


def sample_two_processes(sim, folder, platform, draw_ms):
    """The rows of one that draws, and of one that dispatches."""
    dispatch = DISPATCH_FROM_DG2 if platform == "bmg" else DISPATCH
    record(sim, folder, (platform, "--script", f"draw-time {draw_ms}ms"), "-a --batches --units",
           inside=f"{drive_command(work(2))}; touch drawn",
           # In turn: a batch that slips between another's brackets is counted with that one too.
           outside=f"until [ -e drawn ]; do sleep 0.05; done; {drive_command(work(2, dispatch))}")
    pids = {batch["commands"][0]: batch["pid"] for batch in sim.ledger.events("batch")
            if batch["commands"]}
    rows = {row["process"]: row for row in report(folder, "process-units")["rows"]}
    return rows[pids["draw"]], rows[pids["dispatch"]]


@on([("sklgt2", "i915"), ("tglgt2", "i915"), ("bmg", "xe")])
def test_each_process_has_its_own_busy_units(platform, kernel, sim, tmp_path):
    # The sampler runs when the machine lets it, so the work grows until there are enough samples.
    for draw_ms in (50 * 4**step for step in range(6)):
        (folder := tmp_path / str(draw_ms)).mkdir()
        drawing, dispatching = sample_two_processes(sim, folder, platform, draw_ms)
        if min(drawing["samples"], dispatching["samples"]) >= 30:
            break
    else:
        pytest.fail("the sampler takes no samples")

    before_dg2 = {"VS": (100, 0), "CL": (50, 0), "GS": (0, 0), "RCC": (75, 0)}
    for unit, shares in {"CS": (100, 100), "VFE": (0, 100),
                         **({} if platform == "bmg" else before_dg2)}.items():
        assert_share(drawing, unit, shares[0])
        assert_share(dispatching, unit, shares[1])
    assert platform != "bmg" or set(drawing["counters"]) == {"VFG", "VFE", "RS", "CS", "RCCFBC"}
    assert ("GAM" in drawing["counters"]) == (platform == "sklgt2")
    batches = [row for row in report(folder, "batch-units")["rows"]
               if row["process"] == drawing["process"]]
    assert len(batches) == 3 and sum(row["samples"] for row in batches) == drawing["samples"]
    assert [event["writable"] for event in sim.ledger.events("registers-open")] == [False]


def test_samples_outside_any_batch_never_reach_the_disk(sim, tmp_path):
    sizes = []
    for seconds in (0, 0.5):
        (folder := tmp_path / str(seconds)).mkdir()
        record(sim, folder, ("sklgt2",), "--batches --units",
               inside=f"sleep {seconds}; {drive_command(work(1))}")
        assert sum(row["samples"] for row in report(folder, "batch-units")["rows"]) < 5
        sizes.append((folder / "out").stat().st_size)
    assert sizes[1] - sizes[0] < 1000


def test_units_can_be_chosen_and_times_selected(sim, tmp_path):
    record(sim, tmp_path, ("sklgt2",), "--batches --units", inside=drive_command(work(1)))
    command = ("report", tmp_path / "out", "--by", "batch-units", "--format", "csv")
    lines = cli(*command, "-e", "rcc,VS,vs").stdout.splitlines()
    assert ",samples,RCC,VS," in lines[0] + "," and len(lines) == 3
    assert len(cli(*command, "--time", "1000-2000").stdout.splitlines()) == 1
    assert "nearest: RCC" in cli(*command, "-e", "RCCX", status=None).stderr


def test_units_need_batches():
    assert "--batches" in cli("record", "--units", "-o", "/dev/null", "--", "true", status=2).stderr
