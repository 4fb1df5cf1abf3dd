"""`top`: its JSON lines, and its screen in a real terminal."""

import contextlib
import csv
import io
import itertools
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from monitor_support import Proc, beside_a_client, eventually, rows_of, running, tell
from support.harness import CLI, run

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
HOSTILE_NAME = b'a"b\\\x1b[2J\xff'


def top(sim, platform, script, *options, **keywords):
    return run(*sim.command(platform, "--script", script), CLI, "top", "-I", "200", "-n", "1",
               *options, **keywords)


def until(rows, condition):
    """The rows up to the first that meets the condition."""
    seen = []
    for row in itertools.islice(rows, 600):
        seen.append(row)
        if condition(row):
            return seen
    raise AssertionError(seen[-3:])


def test_the_first_line_is_the_golden_one_and_spans_a_whole_interval(sim, tmp_path):
    """The client has hours behind it, which must not show as a spike."""
    proc = Proc(tmp_path)
    proc.set(70, 1, "engine-render: 9000000000000 ns; engine-video: 5 ns; total-system0: 3 MiB; "
             "total-local0: 1 KiB; resident-system0: 2048", name=HOSTILE_NAME)
    line, = top(sim, "sklgt2,bmg", "gpu0 frequency 600; gpu0 request 900; gpu1 suspend 1",
                "--proc", proc.path, "-e", "GpuBusy").stdout.splitlines()
    interval = json.loads(line)
    assert interval["rows"][0].pop("average_hz") == pytest.approx(600e6, rel=1e-4)
    assert interval["rows"][1].pop("average_hz") is None
    for row in interval["rows"]:
        assert row.pop("time_ns") == row.pop("interval_ns") >= 200e6
    assert interval == json.loads(Path(__file__).with_name("top.golden.json").read_text())
    assert not sim.ledger.events("wake") and not sim.ledger.events("open", device=1)


@pytest.mark.parametrize("platform", ["sklgt2", "bmg"])
def test_without_privilege_it_has_busy_time_and_says_what_counters_need(platform, sim):
    with running(*sim.command(platform, "--script", "paranoid 1; draw-time 1000s"),
                 *beside_a_client(CLI, "top", "-I", "100", "-e", "GpuTime"), **PIPES) as process:
        tell(process, "open; context 0; draw 3; flush")
        rows = until(rows_of(process), lambda row: (row["engines"] or {}).get("render", 0) > 95)
        tell(process, "sim advance 1001s")
    row = rows[-1]
    assert [entry["name"] for entry in row["processes"]] == ["drive"]
    assert 95 < row["processes"][0]["engines"]["render"] <= 100 and row["engines"]["copy"] == 0
    assert row["counters"] == {"GpuTime": None} and "paranoid=0" in row["reasons"]["GpuTime"]


def test_a_node_is_known_by_its_number_whatever_a_container_calls_it(sim, tmp_path):
    """Only root can make a node, so the simulated GPU is given the number of /dev/null."""
    proc = Proc(tmp_path)
    for pid, node in ((70, "/dev/null"), (71, "/dev/zero")):
        proc.set(pid, pid, "engine-render: 0 ns", node=node)
    done = run(*sim.command("sklgt2"), "sh", "-c",
               'echo 1:3 >"${PERFQUERY_SIM:?}/sys/class/drm/renderD128/dev"; exec "$@"', "sh",
               CLI, "top", "-I", "50", "-n", "1", "--no-counters", "--proc", proc.path)
    assert [entry["pid"] for entry in json.loads(done.stdout)["rows"][0]["processes"]] == [70]


def test_intervals_add_up_to_the_work_that_was_done(sim):
    with running(*sim.command("hsw"), *beside_a_client(CLI, "top", "-I", "50"), **PIPES) as process:
        rows = rows_of(process)
        next(rows)
        tell(process, "open; context 0; draw 8000; flush")
        seen = until(rows, lambda row: row["counters"]["VsThreads"]) + [next(rows), next(rows)]
    assert sum(row["counters"]["VsThreads"] or 0 for row in seen) == 1000
    assert "does not tell busy time" in seen[-1]["reasons"]["engines"]


def test_busy_time_is_shared_by_capacity_counted_once_and_never_runs_backwards(sim, tmp_path):
    proc = Proc(tmp_path)

    def step(busy, total):
        text = f"cycles-vcs: {busy}; total-cycles-vcs: {total}; engine-capacity-vcs: 2"
        proc.set(70, 1, text + f"; total-gtt: {total}")
        seen = until(rows, lambda row: row["processes"][0]["total_bytes"] == total)
        assert len(seen[-1]["processes"]) == 1
        return seen[-1]["engines"]["video"]

    proc.set(70, 1, "cycles-vcs: 5000; total-cycles-vcs: 9000; engine-capacity-vcs: 2")
    (proc.path / "70/fd/4").symlink_to("/dev/dri/card0")
    (proc.path / "70/fdinfo/4").symlink_to("3")
    (proc.path / "71").symlink_to("70")
    with running(*sim.command("tglgt2"), CLI, "top", "-I", "30", "--no-counters", "--proc",
                 proc.path, **PIPES) as process:
        rows = rows_of(process)
        next(rows)
        assert step(6000, 10000) == 50
        assert step(5500, 11000) == 0
        assert step(6200, 12000) == 10
        assert step(90000, 13000) == 100
    assert not sim.ledger.events("open")


def test_a_gpu_that_wakes_is_picked_up_and_a_busy_unit_is_tried_again(sim):
    with running(*sim.command("bmg", "--script", "suspend 1; inject busy"),
                 *beside_a_client(CLI, "top", "-I", "30", "-e", "GpuTime"), **PIPES) as process:
        rows = rows_of(process)
        assert next(rows)["state"] == "asleep"
        tell(process, "open")
        until(rows, lambda row: "is busy" in row["reasons"]["GpuTime"])
        tell(process, "sim inject busy 0")
        until(rows, lambda row: row["counters"]["GpuTime"])
        tell(process, "sim inject unplug")
        until(rows, lambda row: "unplugged" in row["reasons"].get("GpuTime", ""))


def test_the_clients_of_a_sleeping_gpu_are_not_read(sim):
    """On xe, reading their fdinfo would wake it."""
    with running(*sim.command("bmg"), *beside_a_client(CLI, "top", "-I", "500", "--no-counters"),
                 **PIPES) as process:
        rows = rows_of(process)
        tell(process, "open")
        until(rows, lambda row: row["processes"])
        until(rows, lambda row: row["state"] == "asleep" or tell(process, "sim suspend 1"))
        assert next(rows)["state"] == "asleep"


def test_csv_has_one_header_and_the_chosen_gpu(sim):
    done = top(sim, "hsw,tglgt2", "paranoid 0", "--format", "csv", "-n", "2", "--device", "04:00.0")
    assert [row["pci_address"] for row in csv.DictReader(io.StringIO(done.stdout))] == [
        "0000:04:00.0"] * 2


@pytest.mark.parametrize("options, words", [
    (["-e", "EuActiv"], "nearest: EuActive"), (["-s", "Rendr"], "no set"),
    (["-e", "Sampler0Busy,TypedAtomics"], "one set at a time"),
    (["-s", "PipelineStatistics"], "cannot be sampled"), (["--device", "9:0.0"], "0000:00:02.0")])
def test_a_wrong_choice_is_refused_at_once(options, words, sim):
    assert words in top(sim, "hsw", "paranoid 0", *options, status=1).stderr


@contextlib.contextmanager
def terminal(folder, *command):
    """A tmux server of the test's own. Yields a function that gives it commands."""
    def tmux(*words, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *words, cwd=folder,
                   env={"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"},
                   **options).stdout

    tmux("new-session", "-d", "-x", "100", "-y", "30",
         f"{shlex.join(map(str, command))}; echo ended with $?; read line")
    try:
        yield tmux
    finally:
        tmux("kill-server")


@pytest.mark.unsanitized
def test_in_a_terminal(sim, tmp_path):
    def shows(pattern):
        return eventually(lambda: re.search(pattern, tmux("capture-pane", "-p"), re.S))

    proc = Proc(tmp_path)
    proc.set(70, 1, "engine-render: 0 ns; resident-system0: 3 MiB", name=HOSTILE_NAME)
    with terminal(tmp_path, *sim.command("sklgt2,bmg", "--script", "gpu1 suspend 1"), CLI, "top",
                  "-I", "50", "--proc", proc.path) as tmux:
        shows(r"\[simulated\] Skylake GT2.*requested 1150, actual 1150.*render +0\.0%.*"
              r"Set RenderBasic, counters 1 to.*GpuBusy .* ▁▁▁.* 70 a\"b\\\?\[2J\? +3\S* MiB.*"
              r"Battlemage, xe: asleep")
        tmux("send-keys", "Down")
        shows("RenderBasic, counters 2 to")
        tmux("send-keys", "s")
        shows("Set ComputeBasic, counters 1 to")
        tmux("resize-window", "-x", "20", "-y", "4")
        shows(r"^([^\n]{0,20}\n){3}q quit  s/S set  c c\n$")
        tmux("resize-window", "-x", "160", "-y", "120")
        shows(r"counters 1 to (\d+) of \1\n")
        tmux("send-keys", "c")
        shows("OA counters are off")
        tmux("send-keys", "q")
        shows("ended with 0")
    assert len(sim.ledger.events("stream-open")) == len(sim.ledger.events("stream-close")) == 2
