"""The program gets each signal once, the recorder survives it, and nothing is left behind."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from support.harness import CLI, TIMEOUT, environment, program, report, run
from support.shell import drive, wait_for

NUMBERS = [signal.SIGUSR1, signal.SIGUSR2, signal.SIGQUIT, signal.SIGALRM, signal.SIGHUP,
           signal.SIGINT, signal.SIGTERM]


def start(*words):
    """In a shell's background job, the tests themselves ignore SIGINT and SIGQUIT."""
    return subprocess.Popen(["env", "--default-signal", *map(str, words)], stdout=subprocess.PIPE,
                            text=True, env=environment(), start_new_session=True)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", NUMBERS)
def test_each_signal_arrives_once(number, send, tmp_path):
    with start(CLI, "record", "--lines=k", "-o", tmp_path / "r", "--",
               program("recorder/signals")) as recorder:
        pid = int(recorder.stdout.readline())
        send(recorder.pid, number)
        assert int(recorder.stdout.readline()) == number
        # A second copy would be passed on before the last of these.
        for other in [other for other in NUMBERS if other != number][:2]:
            os.kill(recorder.pid, other)
            assert int(recorder.stdout.readline()) == other
        os.kill(pid, signal.SIGRTMIN)
        assert recorder.communicate(timeout=TIMEOUT)[0] == "" and recorder.returncode == 0
    assert report(tmp_path / "r", "--facts")["flags"] == []


def test_a_flight_recording_survives_sigquit(tmp_path):
    with start(CLI, "record", "--lines=k", "--last", 5, "-o", tmp_path / "r", "--", "sh", "-c",
               "ulimit -c 0; echo ready; exec sleep 600") as recorder:
        recorder.stdout.readline()
        os.killpg(recorder.pid, signal.SIGQUIT)
        assert recorder.wait(TIMEOUT) == 128 + signal.SIGQUIT
    assert report(tmp_path / "r", "--facts")["flags"] == []


def test_the_command_has_the_signal_mask_that_it_would_without_us(tmp_path):
    show = ["grep", "SigBlk", "/proc/self/status"]

    def block():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    alone = run(*show, preexec_fn=block).stdout
    assert run(CLI, "run", "--", *show, preexec_fn=block).stdout == alone


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_recorder_that_is_killed_leaves_no_folder(send, tmp_path):
    with start(CLI, "record", "--calls", "-o", tmp_path / "r", "--", "sh", "-c",
               "echo $$ $PERFQUERY_CAPTURE; exec sleep 600") as recorder:
        pid, block = recorder.stdout.readline().split()
        assert Path(block).exists()
        send(recorder.pid, signal.SIGKILL)
    if send is os.kill:
        os.kill(int(pid), signal.SIGKILL)
    run("sh", "-c", wait_for(f"[ ! -e {Path(block).parent} ]"))


def test_a_recorder_that_is_killed_leaves_no_tracing_instance(sim, tmp_path):
    instance = "/sys/kernel/tracing/instances/perfquery-$!"
    run(*sim.command("sklgt2"), "sh", "-c",
        f"{CLI} record -a --batches -o {tmp_path}/r & {wait_for(f'[ -d {instance} ]')}; "
        f"size=$(stat -c %s {tmp_path}/r); "
        f"{wait_for(f'[ $(stat -c %s {tmp_path}/r) -gt $size ]')}; "
        f"kill -KILL $!; {wait_for(f'[ ! -d {instance} ]')}", env={"PERFQUERY_SIM_CAPABLE": 1})


def test_a_child_that_survives_the_recorder_creates_no_file(sim, tmp_path):
    """Its queries fail, which the layer would like to log."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    shell = (f"kill -KILL $PPID; {wait_for('[ ! -e $PERFQUERY_CAPTURE ]')}; "
             f"{program('../examples/intel-query')}; {drive('draw 8; flush')}; echo survived")
    done = run(*sim.command("sklgt2", "--script", "inject busy"), "sh", "-c",
               f'TMPDIR={temporary} {CLI} run -- sh -c "$0" | cat', shell)
    assert "survived" in done.stdout and not list(temporary.iterdir())
