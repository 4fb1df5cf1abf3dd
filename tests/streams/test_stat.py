"""perfquery-cli stat, as users run it."""

import csv
import json
import shlex
import signal
import statistics
import subprocess

import pytest
from support.harness import CLI, TIMEOUT, cli, environment, program, report, run
from support.machines import FAMILIES, GENERATIONS, WORK, drawing, on, total
from support.reference import assert_same, expected
from support.shell import drive

STATIC_PROGRAM = ["/sbin/ldconfig", "--version"]


def control(line):
    return f"{CLI} sim --control '{line}'"


def stat(sim, platform, options, shell, machine=(), before="", **keywords):
    command = shlex.join(
        [str(CLI), "stat", "--format", "json", *options.split(), "--", "sh", "-c", shell])
    return run(*sim.command(platform, *machine), "sh", "-c", f"{before}\n{command}", **keywords)


def row_of(done):
    (row,) = json.loads(done.stdout)["rows"]
    return row


def truth(sim, name, batches, set_name="RenderBasic"):
    return expected(sim.ledger.device, set_name, total(batches))[name]


def unprivileged(set_name="RenderBasic"):
    return f"{CLI} register {set_name} >/dev/null 2>&1 && {control('paranoid 1')}"


@on(GENERATIONS)
def test_a_command_and_its_children_are_counted_and_others_are_not(platform, kernel, sim):
    shell = (f"{drive('draw 800; flush; draw 1600; flush; context 1; draw 8; flush; sleep 5')};"
             f"{drive('draw 800000; flush; sim advance 1s', layer=False)};"
             f"({drive('draw 8000; flush')})")
    done = stat(sim, platform, "", shell, ["--kernel", kernel])
    row = row_of(done)
    batches = drawing(sim.ledger)
    own = batches[:3] + batches[4:]
    wanted = expected(sim.ledger.device, "RenderBasic", total(own))
    name = WORK.get(platform, "VsThreads")
    assert len(own) == 4 and row["counters"][name] == wanted[name] > 0
    # Each batch's brackets add a few microseconds, and on Haswell the time between submissions.
    assert row["counters"]["GpuTime"] >= wanted["GpuTime"]
    assert platform == "hsw" or row["counters"]["GpuTime"] < wanted["GpuTime"] + 4 * 10000
    assert set(
        row["flags"]) == {"simulated", "separate-batch", *["shared-gpu"] * (platform == "hsw")}
    assert done.stderr == ""


@on([("tglgt2", "i915"), ("acmgt3", "i915")])
def test_without_snapshots_every_counter_equals_the_contexts(platform, kernel, sim):
    shell = drive("; ".join(["draw 2400; flush"] * 12))
    row = row_of(stat(sim, platform, "", shell, ["--script", "draw-time 2ms"]))
    wanted = expected(sim.ledger.device, "RenderBasic", total(drawing(sim.ledger)))
    assert row["counters"].keys() == wanted.keys() and "estimated" not in row["flags"]
    assert row["counters"]["VsThreads"] == wanted["VsThreads"] == 3600
    assert row["counters"]["GpuTime"] == pytest.approx(wanted["GpuTime"], abs=12 * 10000)


@on(FAMILIES)
def test_ten_seconds_at_full_load(platform, kernel, sim):
    row = row_of(stat(sim, platform, "", drive("draw 3; flush; sim advance 10100ms"),
                      ["--script", "draw-time 10s; eu-active 1"]))
    active = "XVE_ACTIVE" if platform == "bmg" else "EuActive"
    assert row["counters"]["GpuTime"] == pytest.approx(10e9, rel=0.01)
    assert row["counters"][active] == pytest.approx(truth(sim, active, drawing(sim.ledger)),
                                                    rel=0.01)
    assert "reports-lost" not in row["flags"]


@on([("hsw", "i915"), ("tglgt2", "i915"), ("bmg", "xe")])
def test_without_privilege_a_command_counts_itself(platform, kernel, sim):
    shell = f"{drive('draw 800; flush; context 1; draw 1600; flush')}; {drive('draw 8000; flush')}"
    row = row_of(stat(sim, platform, "", shell, before=unprivileged()))
    assert row["counters"][WORK[platform]] == truth(sim, WORK[platform], drawing(sim.ledger)) > 0
    assert all(event["context"] for event in sim.ledger.events("stream-open"))
    assert set(row["flags"]) == {"simulated", "separate-batch"}


def test_without_privilege_a_second_process_is_flagged(sim, tmp_path):
    answers = tmp_path / "answers"
    answers.touch()
    first = "printf '%s\\n' open 'context 0' 'draw 800' flush 'sim draw-time 1ms'"
    wait = f"until [ $(wc -l < {answers}) = 5 ]; do sleep 0.02; done"
    second = drive("draw 8000; flush; sim advance 20s")
    done = stat(sim, "tglgt2", "", f"({first}; {wait}; {second}) | {program('drive')} > {answers}",
                ["--script", "draw-time 10s"], before=unprivileged())
    assert "incomplete" in row_of(done)["flags"] and "busy" in done.stderr


def test_batches_that_end_while_the_program_sleeps_are_all_counted(sim):
    """Two threads of the layer look for them. The slower gets a few, and must not hang."""
    shell = drive("; ".join(["draw 800; flush; sleep 6"] * 300))
    done = stat(sim, "tglgt2", "", shell, ["--script", "draw-time 1ms"],
                before=unprivileged())
    assert row_of(done)["counters"]["VsThreads"] == truth(sim, "VsThreads", drawing(sim.ledger))


@pytest.mark.parametrize("before", [control("paranoid 1"), unprivileged("Core")])
def test_locked_counters_are_null_with_the_fix_and_the_rest_work(before, sim):
    done = stat(sim, "sklgt2", "-s Core", drive("draw 3000; flush"), before=before)
    row = row_of(done)
    assert row["counters"]["GpuTime"] > 0 and row["counters"]["IaVertices"] == 3000
    assert row["counters"]["GpuBusy"] is None and "privilege" in row["reasons"]["GpuBusy"]
    assert done.stderr.count("perf_stream_paranoid=0") == 1


def test_only_locked_counters_is_a_failure(sim):
    stat(sim,
         "sklgt2",
         "-e GpuBusy",
         drive("draw 3000; flush"),
         before=control("paranoid 1"),
         status=1)


@on(FAMILIES)
def test_the_whole_gpu_with_a_command(platform, kernel, sim):
    row = row_of(stat(sim, platform, "-a", drive("draw 8000; flush; sim advance 1s")))
    assert row["counters"][WORK[platform]] == truth(sim, WORK[platform], drawing(sim.ledger))
    assert row["counters"]["GpuTime"] > 1e9 and row["flags"] == ["simulated"]


def test_by_context_and_by_process(sim):
    shell = f"{drive('draw 800; flush; sleep 5')}; {drive('draw 8000; flush; sleep 5')}"
    rows = json.loads(stat(sim, "adl", "-a --by context", shell).stdout)["rows"]
    assert [row["counters"]["VsThreads"] for row in rows] == [0, 100, 1000]
    assert rows[0]["context"] == "idle"
    assert_same(rows[2]["counters"],
                expected(sim.ledger.device, "RenderBasic", total(drawing(sim.ledger)[1:])))
    rows = json.loads(stat(sim, "sklgt2", "--by process", shell).stdout)["rows"]
    assert [(row["process"], row["counters"]["VsThreads"]) for row in rows
            ] == [(batch["pid"], threads)
                  for batch, threads in zip(drawing(sim.ledger), (100, 1000), strict=True)]


@pytest.mark.parametrize("scope", ["-a", ""])
def test_intervals_are_lines_that_add_up(scope, sim):
    shell = drive("; ".join(["draw 800; flush; sleep 60"] * 5))
    lines = stat(sim, "sklgt2", f"{scope} -I 50 -e VsThreads,GpuTime", shell).stdout.splitlines()
    rows = [row for line in lines for row in json.loads(line)["rows"]]
    assert len(rows) == len(lines) >= 3
    assert sum(row["counters"]["VsThreads"] or 0 for row in rows) == 500
    assert rows[0]["time_ns"] >= 50e6 and (not scope or rows[0]["counters"]["GpuTime"] >= 50e6)


def test_intervals_until_interrupted_or_counted(sim):
    command = [*sim.command("bmg"), CLI, "stat", "-a", "-I", "20", "-e", "GpuBusy", "--format"]
    assert len(list(csv.DictReader(run(*command, "csv", "--interval-count",
                                       3).stdout.splitlines()))) == 3
    with subprocess.Popen([*map(str, command), "json"], stdout=subprocess.PIPE,
                          env=environment()) as process:
        assert json.loads(process.stdout.readline())["rows"][0]["counters"] == {"GpuBusy": 0,
                                                                                "GPU_BUSY": 0}
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0


def test_counters_of_several_sets_take_passes(sim):
    done = stat(sim, "sklgt2",
                "-e vsthreads,L3Lookups -e GtiRingAccesses,VsThreads,Sampler00InputAvailable",
                drive("draw 8000; flush"))
    document = json.loads(done.stdout)
    assert len(document["sets"]) == len(sim.ledger.events("stream-open")) == len(drawing(
        sim.ledger)) > 1
    assert "multi-pass" in row_of(done)["flags"] and row_of(done)["counters"]["VsThreads"] == 1000
    assert None not in row_of(done)["counters"].values() and len(row_of(done)["counters"]) == 4


def test_repeats_give_mean_and_spread(sim, tmp_path):
    shell = f"echo 0 >> {tmp_path}/runs; n=$(wc -l < {tmp_path}/runs); " + drive(
        "draw N; flush").replace("N", "'$((n * n * 800))'", 1)
    row = row_of(stat(sim, "sklgt2", "-r 3 -e VsThreads,GpuBusy", shell))
    assert row["counters"]["VsThreads"] == pytest.approx(statistics.mean([100, 400, 900]))
    assert row["spread"]["VsThreads"] == pytest.approx(statistics.stdev([100, 400, 900]))
    assert row["counters"]["GpuBusy"] == pytest.approx(100)


@pytest.mark.parametrize("repeats, ending, status", [
    (5, "trap 'exit 0' TERM; kill -TERM $PPID; while sleep 0.02; do :; done", 0),
    (2, "kill -TERM $$", 128 + signal.SIGTERM)])
def test_a_signal_in_the_second_run_is_the_end_and_is_flagged(repeats, ending, status, sim,
                                                              tmp_path):
    once = tmp_path / "once"
    shell = f"{drive('draw 800; flush')}; if [ -e {once} ]; then {ending}; fi; touch {once}"
    done = stat(sim, "sklgt2", f"-r {repeats} -e VsThreads", shell, status=status)
    assert json.loads(done.stdout)["runs"] == 2 and "truncated" in row_of(done)["flags"]


def test_a_closed_pipe_does_not_orphan_the_command(sim, tmp_path):
    said = tmp_path / "said"
    script = (f"{CLI} stat -I 10 -- sh -c 'until [ -s {said} ] || ! kill -0 $PPID; "
              f"do sleep 0.02; done' 2> {said} | true")
    run(*sim.command("hsw"), "sh", "-c", script)
    assert "Broken pipe" in said.read_text()


def test_bad_rules_are_refused_before_the_command_runs(sim, tmp_path):
    done = run(*sim.command("hsw"), CLI, "stat", "--rules", tmp_path / "none.xml", "--", "echo",
               "ran", status=1)
    assert "none.xml" in done.stderr and not done.stdout


def test_a_table_goes_to_a_file_and_the_status_is_the_commands(sim, tmp_path):
    done = run(*sim.command("hsw"), CLI, "stat", "-o", tmp_path / "out", "--", "sh", "-c",
               drive("draw 8000; flush") + "; echo mine; exit 7", status=7)
    table = (tmp_path / "out").read_text()
    assert done.stdout == "mine\n" and "1,000  VsThreads" in table and "simulated" in table


@pytest.mark.unsanitized
def test_a_program_without_the_layer_gets_the_cause_and_the_whole_gpu(sim, tmp_path):
    command = [CLI, "stat", "--format", "json", "-o", tmp_path / "out", "--", *STATIC_PROGRAM]
    done = run(*sim.command("sklgt2"), *command)
    assert "never loaded" in done.stderr and "statically" in done.stderr and "-a" in done.stderr
    assert "shared-gpu" in json.loads((tmp_path / "out").read_text())["rows"][0]["flags"]
    assert "never loaded" in run(*sim.command("tglgt2", "--script", "paranoid 1"),
                                 *command,
                                 status=1).stderr


def test_another_gpu_than_the_commands(sim):
    done = stat(sim, "hsw,bmg", "--device /dev/dri/renderD129", drive("draw 8000; flush"))
    assert json.loads(done.stdout)["devices"][0]["platform"] == "bmg"
    assert "--device" in done.stderr and "shared-gpu" in row_of(done)["flags"]


def test_a_users_counter(sim, tmp_path):
    (tmp_path / "own.xml").write_text("""<metrics><set symbol_name="Own" name="Own" chipset="hsw"
        extends="RenderBasic"><counter symbol_name="Twice" name="Twice" data_type="uint64"
        units="threads" equation="$VsThreads 2 UMUL"/></set></metrics>""")
    for before in "", unprivileged():
        done = stat(sim,
                    "hsw",
                    f"--xml {tmp_path}/own.xml -e Twice",
                    drive("draw 8000; flush"),
                    before=before)
        assert row_of(done)["counters"] == {"Twice": 2000}


@pytest.mark.parametrize("scope", ["-a", ""])
@pytest.mark.parametrize("fault, flag, status", [("overflow", "reports-lost", 0),
                                                 ("lost-report 2", "reports-lost", 0),
                                                 ("unplug", "truncated", 1)])
def test_injected_faults_are_flagged(scope, fault, flag, status, sim):
    shell = drive(
        "draw 800; flush; sim advance 1s; sleep 50; "
        f"draw 8; flush; sim inject {fault}; sim advance 1s")
    done = stat(sim, "tglgt2", scope, shell, ["--script", "draw-time 900ms"], status=status)
    assert {flag, *["incomplete"] * (fault == "unplug")} & set(row_of(done)["flags"])


def test_a_batch_in_a_long_gap_has_no_counts_rather_than_zeros(sim, tmp_path):
    shell = drive("draw 800; flush; sleep 100; sim inject lost-report 20000; sim advance 5s; "
                  "draw 1600; flush; sim advance 30s")
    run(*sim.command("sklgt2"), CLI, "record", "--batches", "-e", "VsThreads", "-o", tmp_path / "r",
        "--", "sh", "-c", shell)
    rows = report(tmp_path / "r", "--by", "batch")["rows"]
    assert [row["counters"]["VsThreads"] for row in rows] == [100, None]
    assert "reports-lost" in rows[1]["flags"]


@on(GENERATIONS)
@pytest.mark.parametrize("fault", ["wrong-clock", "wrong-layout"])
def test_reports_that_we_misread_are_implausible(platform, kernel, fault, sim):
    done = stat(sim, platform, "-a", drive("draw 3000; flush; sleep 20"),
                ["--kernel", kernel, "--script", f"inject {fault}"])
    assert "implausible" in row_of(done)["flags"]


@pytest.mark.parametrize("before", ["", unprivileged()])
def test_a_commands_counts_by_a_wrong_clock_are_implausible(before, sim):
    done = stat(sim, "tglgt2", "", drive("draw 3000; flush; sim advance 1s"),
                ["--script", "inject wrong-clock; draw-time 50ms"], before=before)
    assert "implausible" in row_of(done)["flags"]


@pytest.mark.parametrize("options, status, words",
                         [("-s RenderBasik", 1, "RenderBasic"), ("-e EuActiv", 1, "EuActive"),
                          ("-s Core -e L3Misses", 1, "without -s"),
                          ("-I 10 -e L3Lookups,GtiRingAccesses", 1, "no one set"),
                          ("-r 2 -I 10", 2, "-r"), ("-I 0", 2, "-I"), ("--by context", 2, "-a"),
                          ("-e ,", 2, "-e"), ("-o /nonexistent/out", 1, "/nonexistent/out"),
                          ("-a -o /dev/full", 1, "No space"),
                          ("--device 0000:77:00.0", 1, "0000:77:00.0")])
def test_mistakes_name_their_cause(options, status, words, sim):
    assert words in stat(sim, "sklgt2", options, "true", status=status).stderr


def test_no_command_a_missing_one_a_busy_unit_and_no_permission(sim):
    assert "command" in cli("stat", status=2).stderr
    assert "cannot run" in run(*sim.command("hsw"), CLI, "stat", "--", "/nonexistent",
                               status=127).stderr
    assert "busy" in stat(sim, "hsw", "", "true", ["--script", "inject busy"], status=1).stderr
    assert "paranoid" in stat(sim, "hsw", "-a", "true", ["--script", "paranoid 1"], status=1).stderr
