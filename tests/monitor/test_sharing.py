"""Monitors give the OA unit to verbs that measure, and whoever else holds it is named."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import types

import pytest
from monitor_support import eventually, running, value
from support.harness import BUILD, CLI, Sim, program

# Root's processes are closed to this user, who still gets at the build and the simulator.
OTHER_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
              "--inh-caps=+dac_override", "--ambient-caps=+dac_override"] * (os.getuid() == 0)
TOP = [CLI, "top", "-I", "50", "-e", "GpuTime"]
STAT = [CLI, "stat", "-a", "-e", "GpuBusy"]
QUERIES = "open\ncontext 0\nbegin 0 RenderBasic\n"


class Job:
    """A program in the background, whose input stays open until `finish`."""

    def __init__(self, shell, folder, command):
        folder.mkdir()
        self.folder = folder
        os.mkfifo(folder / "in")
        self.input = open(os.open(folder / "in", os.O_RDWR), "w")
        shell.stdin.write(f"(cd {shlex.quote(str(folder))}; exec 3<in >out 2>err; "
                          f"{shlex.join(map(str, command))} <&3 & echo $! >pid; "
                          "wait $!; echo $? >status) &\n")
        shell.stdin.flush()
        self.pid = int(eventually(lambda: self.read("pid")))

    def read(self, name):
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / name).read_text()
        return ""

    def lines(self):
        return [json.loads(line) for line in self.read("out").split("\n")[:-1]]

    def tell(self, text):
        """Returns the last answer of tests/programs/drive.c."""
        count = len(self.lines()) + text.count("\n")
        self.input.write(text)
        self.input.flush()
        eventually(lambda: len(self.lines()) == count)
        return self.lines()[-1]

    def finish(self, status=0):
        self.input.close()
        assert int(eventually(lambda: self.read("status"))) == status, self.read("err")
        return self

    def awaits(self, condition):
        """Waits for a new row of `top` that meets the condition."""
        seen = len(self.lines())
        eventually(lambda: any(condition(line["rows"][0]) for line in self.lines()[seen:]))


@contextlib.contextmanager
def machine(sim, folder, platform, *options):
    """Yields a function that starts a Job. All of them have the same simulated GPUs."""
    def start(*command):
        jobs.append(Job(shell, folder / f"job{len(jobs)}", command))
        return jobs[-1]

    jobs = []
    with running(*sim.command(platform, *options), "sh", stdin=subprocess.PIPE,
                 status=None) as shell:
        try:
            yield start
        finally:
            for job in jobs:
                job.input.close()
                if not job.read("status"):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(job.pid, signal.SIGKILL)


def counts(row):
    return row["counters"]["GpuTime"]


def gave_way_to(verb, job):
    reason = f"gave the OA unit to perfquery-cli {verb} (pid {job.pid})"
    return lambda row: counts(row) is None and row["reasons"]["GpuTime"] == reason


def openers(sim):
    return [event["pid"] for event in sim.ledger.events("stream-open")]


@pytest.mark.parametrize("platform, user", [("sklgt2", []), ("bmg", OTHER_USER)])
def test_top_gives_way_and_comes_back(platform, user, sim, tmp_path):
    with machine(sim, tmp_path, platform) as start:
        top = start(*TOP)
        top.awaits(counts)
        stat = start(*user, *STAT, "--", "cat")
        top.awaits(gave_way_to("stat", stat))
        stat.finish()
        top.awaits(counts)
    assert openers(sim) == [top.pid, stat.pid, top.pid]
    rows = [line["rows"][0] for line in top.lines()]
    assert not any(counts(row) == 0 or "waiting" in str(row["reasons"]) for row in rows)


def test_a_claim_between_two_samples_costs_that_whole_interval(sim, tmp_path):
    with machine(sim, tmp_path, "sklgt2") as start:
        top = start(CLI, "top", "-I", "3600000", "-e", "GpuTime")
        eventually(lambda: holds_stream(start, top))
        stat = start(*STAT, "--", "true").finish()
        start(CLI, "sim", "--control", "advance 3600s").finish()
        row = eventually(top.lines)[0]["rows"][0]
    assert gave_way_to("stat", stat)(row)


def holds_stream(start, job):
    return "anon_inode:[i915_perf]" in start(
        "sh", "-c", f'for fd in /proc/{job.pid}/fd/*; do readlink "$fd" || :; done'
    ).finish().read("out")


@pytest.mark.parametrize("verb", [
    ["stat", "-r", "4", "-e", "VsThreads,L3Misses", "--", "sleep", "0.1"],
    ["record", "-a", "--duration", "0.1"],
    ["analyze", "--", program("analyzer/scene"), "2", "0"],
    ["diff", "--run", "true", "true", "-r", "3", "--record=-a"],
    ["run", "--", BUILD / "examples/intel-query"],
    ["doctor", "--selftest"],
], ids=lambda verb: verb[0])
def test_each_verb_keeps_the_unit_from_its_first_stream_to_its_last(verb, sim, tmp_path):
    with machine(sim, tmp_path, "sklgt2") as start:
        top = start(*TOP)
        top.awaits(counts)
        job = start(CLI, *verb).finish()
        top.awaits(counts)
    assert "busy:" not in job.read("err") and "portable" not in job.read("err")
    assert re.fullmatch("tv+t", "".join("vt"[pid == top.pid] for pid in openers(sim)))


def test_serve_starts_amid_a_measurement_and_outlives_one_that_is_killed(sim, tmp_path):
    def is_left_out():
        return value(server, "oa_up") == 0 and value(server, "oa_events_total") is None

    with machine(sim, tmp_path, "tglgt2") as start:
        run = start(CLI, "run", "--", "sh", "-c", "echo; exec cat")
        eventually(lambda: run.read("out"))
        serve = start(*OTHER_USER, CLI, "serve", "--listen", "0", "-I", "50", "-e", "GpuTime")
        server = types.SimpleNamespace(
            address=eventually(lambda: re.search(r"http://(\S+)/metrics", serve.read("err")))[1])
        assert is_left_out()
        assert f"gave the OA unit to perfquery-cli run (pid {run.pid})" in serve.read("err")

        # Its command lives on, and must not have inherited the claim.
        os.kill(run.pid, signal.SIGKILL)
        before = eventually(lambda: value(server, "oa_events_total"))
        stat = start(*STAT, "--", "cat")
        eventually(is_left_out)
        stat.finish()
        assert eventually(lambda: value(server, "oa_events_total")) > before
        assert value(server, "flagged_intervals_total", "incomplete")
    assert openers(sim) == [serve.pid, stat.pid, serve.pid]


@pytest.mark.parametrize("user", [[], OTHER_USER])
def test_a_stopped_monitor_is_named_and_hinders_only_what_needs_the_unit(user, sim, tmp_path):
    with machine(sim, tmp_path, "sklgt2") as start:
        top = start(*TOP)
        top.awaits(counts)
        os.kill(top.pid, signal.SIGSTOP)
        said = start(*user, *STAT, "--", "true").finish(1).read("err")
        assert f"held by perfquery-cli top (pid {top.pid}), which is stopped" in said
        start(CLI, "run", "--", "true").finish()
        os.kill(top.pid, signal.SIGCONT)
        start(*STAT, "--", "true").finish()


def test_the_wait_for_a_monitor_that_is_stuck_comes_to_an_end(sim, tmp_path):
    """Nobody reads what this one writes, and the pipe is full from the start."""
    os.mkfifo(tmp_path / "full")
    with open(os.open(tmp_path / "full", os.O_RDWR | os.O_NONBLOCK), "wb", 0) as pipe, \
            machine(sim, tmp_path, "sklgt2") as start:
        while pipe.write(bytes(4096)):
            pass
        top = start("sh", "-c", 'exec "$@" >../full', "sh", *TOP)
        eventually(lambda: open(f"/proc/{top.pid}/syscall").read().split()[1:2] == ["0x1"])
        said = start(*STAT, "--", "true").finish(1).read("err")
    assert f"perfquery-cli top (pid {top.pid}) has not let go" in said


@pytest.mark.parametrize("platform", ["sklgt2", "bmg"])
def test_another_holder_is_named_and_not_that_of_another_gpu(platform, sim, tmp_path):
    def hold(device):
        job = start(program("drive"))
        assert job.tell(QUERIES.replace("open", f"open {device}"))["status"] == 0
        return job

    with machine(sim, tmp_path, f"{platform},{platform}") as start:
        hold("/dev/dri/renderD129")
        asker = start(program("drive"))
        asker.tell("open\ncontext 0\n")
        for _ in range(2):
            holder = hold("/dev/dri/renderD128")
            named = f"held by drive (pid {holder.pid}); wait"
            assert named in start(*STAT, "--", "true").finish(1).read("err")
            assert named in asker.tell("begin 0 RenderBasic\n")["log"]
            holder.finish()


def test_a_verb_and_a_monitor_are_named_to_other_users(sim, tmp_path):
    with machine(sim, tmp_path, "sklgt2") as start:
        stat = start(*STAT, "--", "sh", "-c", "echo; exec cat")
        eventually(lambda: stat.read("out"))
        said = start(*OTHER_USER, *STAT, "--", "true").finish(1).read("err")
        assert f" by perfquery-cli stat (pid {stat.pid}); wait" in said
        stat.finish()
        top = start(*TOP)
        top.awaits(counts)
        said = start(*OTHER_USER, program("drive")).tell(QUERIES)["log"]
        assert f"top (pid {top.pid}), which gives way" in said and "perfquery-cli run" in said


def test_a_holder_that_cannot_be_seen_gets_the_cause_and_the_remedy(sim, tmp_path):
    with machine(sim, tmp_path, "sklgt2", "--script", "inject busy") as start:
        said = start(CLI, "run", "--", *STAT, "--", "true").finish(1).read("err")
    assert "cannot be seen from here, since" in said and "sudo perfquery-cli doctor" in said


def test_a_claim_reaches_no_other_gpu_or_simulator_and_wakes_nothing(sim, tmp_path):
    (tmp_path / "b").mkdir()
    other = Sim(tmp_path / "b")
    with machine(sim, tmp_path, "sklgt2,bmg") as start, \
            machine(other, tmp_path / "b", "sklgt2,bmg", "--script", "suspend 1") as start_other:
        top = start(*TOP, "--device", "00:02.0")
        top.awaits(counts)
        for job in (start(*STAT, "--device", "04:00.0", "--", "sh", "-c", "echo; exec cat"),
                    start_other(CLI, "run", "--", "sh", "-c", "echo; exec cat")):
            eventually(lambda: job.read("out"))
        for _ in range(3):
            top.awaits(counts)
    assert openers(sim).count(top.pid) == 1
    assert not other.ledger.events("open") and not other.ledger.events("wake")
