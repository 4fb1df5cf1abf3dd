"""Every process of a command is measured, or named; and each starts as it would without us."""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest
from recorder_support import SCENE, SURFACELESS, count_draws, draws
from support.harness import CLI, ROOT, TIMEOUT, cli, environment, program, report, run
from support.machines import FAMILIES, WORK, drawing, on, total
from support.reference import expected
from support.shell import drive, wait_for

STATIC = program("recorder/static-starter")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "app.record"


def record(path, shell, **keywords):
    return cli("record", "--calls", "-o", path, "--", "sh", "-c", shell, **keywords)


def flags_of(path):
    """Draws may be too short for the GPU's timer."""
    return [flag for flag in report(path)["flags"] if flag != "estimated"]


def after_the_command(shell):
    """Starts only once the shell that this is given to has ended."""
    later = f"{wait_for('! kill -0 $0 2>/dev/null')}; {shell}"
    return f"setsid -f sh -c {shlex.quote(later)} $$"


@on(FAMILIES)
def test_a_childs_batch_that_outlives_the_command_counts_in_both_verbs(platform, kernel, sim, path):
    shell = f"{drive('draw 4000; flush')}; {after_the_command(drive('draw 4000; flush'))}"
    machine = sim.command(platform, "--script", "draw-time 100ms")
    stated = json.loads(
        run(*machine, CLI, "stat", "--format", "json", "--", "sh", "-c", shell).stdout)
    run(*machine, CLI, "record", "-o", path, "--", "sh", "-c", shell)
    batches, name = drawing(sim.ledger), WORK[platform]
    assert len(batches) == 2
    for answer in stated, report(path):
        assert answer["rows"][0]["counters"][name] == expected(
            sim.ledger.device, "RenderBasic", total(batches))[name]
        assert not {"truncated", "incomplete"} & set(answer["flags"])


def test_a_launchers_child_is_followed_to_its_end(path):
    record(path, f"{draws(3)}; {after_the_command(draws(500))}; exit 5", status=5)
    assert count_draws(path) == 503 and flags_of(path) == []


def test_ctrl_c_ends_the_wait_and_spares_the_child(path, tmp_path):
    child = tmp_path / "child"
    shell = f"{draws(3)}; setsid -f sh -c 'echo $$ > {child}; exec sleep 600' >/dev/null 2>&1"
    with subprocess.Popen([CLI, "record", "--calls", "-o", path, "--", "sh", "-c", shell],
                          stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True,
                          env=environment(), start_new_session=True) as recorder:
        assert "until Ctrl-C" in recorder.stderr.readline()
        run("sh", "-c", wait_for(f"[ -s {child} ]"))
        os.killpg(recorder.pid, signal.SIGINT)
        said = recorder.communicate(timeout=TIMEOUT)[1]
    os.kill(int(child.read_text()), signal.SIGKILL)
    assert f"(pid {int(child.read_text())}) runs on" in said
    assert count_draws(path) == 3 and flags_of(path) == ["truncated"]


def test_a_process_that_is_set_apart_is_neither_measured_nor_awaited(path, tmp_path):
    child = tmp_path / "child"
    record(path, f"{draws(3)}; export PERFQUERY_CAPTURE=; {draws(50)}; "
           f"sleep 600 >/dev/null 2>&1 & echo $! > {child}")
    os.kill(int(child.read_text()), signal.SIGKILL)
    assert count_draws(path) == 3 and flags_of(path) == []


def test_our_own_earlier_children_are_not_awaited(path):
    run("bash", "-c", f"exec {CLI} record --calls -o >(cat > {path}) -- {draws(3)}")
    assert count_draws(path) == 3


@pytest.mark.parametrize("start", [
    f"env -i {SURFACELESS}", "LD_PRELOAD=libm.so.6", "env -u LD_PRELOAD",
    "env -u PERFQUERY_CAPTURE",
    *(f"{program('recorder/starter')} {function} {SURFACELESS}" for function in [
        "execve", "execvpe", "execle", "fexecve", "execveat", "posix_spawn", "posix_spawnp",
        "execv", "execvp", "execl", "execlp"])], ids=lambda start: start.split("/")[-1])
def test_a_child_with_another_environment_is_measured(start, path):
    record(path, f"{draws(3)}; {start} {draws(100)}")
    assert count_draws(path) == 103 and flags_of(path) == []


def test_the_childs_own_preloads_stay(path):
    done = record(path, f"{draws(1)}; LD_PRELOAD=libm.so.6 printenv LD_PRELOAD")
    assert done.stdout.splitlines()[-1].endswith(":libm.so.6")


@pytest.mark.unsanitized
@pytest.mark.parametrize("others", [True, False])
def test_a_gl_program_out_of_reach_is_named(others, path):
    hidden = f"{STATIC} execve {SURFACELESS} {SCENE} small-draws 20000"
    done = record(path, f"{draws(3) if others else ':'}; {hidden}", status=0 if others else 1)
    facts = report(path, "--facts")
    (sentence,) = facts["missing"]
    assert re.match(r"calls-scene \(pid \d+\) used the GPU", sentence) and sentence in done.stderr
    assert facts["flags"] == ["incomplete"] and "made no GL call" not in done.stderr


@pytest.mark.unsanitized
def test_batches_out_of_reach_are_named_by_stat(sim):
    on_the_gpu = 'PERFQUERY_SIM=$PERFQUERY_SIM LD_PRELOAD=${LD_PRELOAD##*:}'
    hidden = drive("draw 8000; flush; sleep 1000").replace("| ", f"| {STATIC} execve {on_the_gpu} ")
    done = run(*sim.command("sklgt2"), CLI, "stat", "--format", "json", "--", "sh", "-c",
               f"{drive('draw 800; flush')}; {hidden}")
    answer = json.loads(done.stdout)
    assert "incomplete" in answer["rows"][0]["flags"]
    assert f"drive (pid {drawing(sim.ledger)[1]['pid']})" in answer["missing"][0]


@pytest.mark.unsanitized
def test_a_static_child_that_uses_no_gpu_is_no_loss(path):
    record(path, f"{draws(3)}; {STATIC} execve /bin/sleep 0.1 0.1")
    assert flags_of(path) == []


@pytest.mark.unsanitized
def test_programs_in_separate_pid_namespaces_are_separate_processes(path):
    boxed = f"unshare --user --map-root-user --pid --fork {SCENE} heavy"
    record(path, f"{boxed} & {boxed}; wait")
    frames = report(path, "--by", "frame")["rows"]
    by_process = {}
    for frame in frames:
        by_process.setdefault(frame["process"], []).append(frame["frame"])
    first, second = by_process.values()
    assert sorted(first) == sorted(second) == list(range(len(first))) and 1 not in by_process
    assert all(frame["gl_ns"] <= frame["cpu_ns"] for frame in frames)


@pytest.mark.unsanitized
def test_in_a_pid_namespace_a_process_has_the_id_that_the_kernel_gives_its_batches(sim):
    boxed = drive("draw 800; flush").replace("| ", "| unshare --user --map-root-user --pid --fork ")
    done = run(*sim.command("sklgt2"), CLI, "stat", "--by", "process", "--format", "json", "--",
               "sh", "-c", f"{boxed}; {boxed}")
    assert [row["process"] for row in json.loads(done.stdout)["rows"]] == [
        batch["pid"] for batch in drawing(sim.ledger)]


@pytest.mark.unsanitized
def test_a_program_built_with_asan_starts(path, tmp_path):
    sources = [ROOT / "tests/calls" / name for name in ("scene.c", "stage.c")]
    run("cc", "-D_GNU_SOURCE", "-fsanitize=address", "-rdynamic", f"-I{ROOT}/src", *sources, "-o",
        tmp_path / "app", "-lEGL", "-lOpenGL")
    record(path, f"ASAN_OPTIONS=detect_leaks=0 {tmp_path}/app small-draws 9")
    assert count_draws(path) == 10


@pytest.mark.unsanitized
def test_a_crash_before_the_layer_starts_is_not_blamed_on_linking(path, tmp_path):
    run("cc", "-xc", "-", "-o", tmp_path / "app", input="""
        static void fail(void) { __builtin_trap(); }
        __attribute__((section(".preinit_array"), used)) static void (*first)(void) = fail;
        int main(void) { return 0; }""")
    done = run(CLI, "record", "--calls", "-o", path, "--", tmp_path / "app",
               status=128 + signal.SIGILL)
    assert "died of SIGILL" in done.stderr and "statically" not in done.stderr


def test_a_limit_on_the_size_of_files_costs_the_program_nothing(path):
    record(path, f"ulimit -f 400; MESA_SHADER_CACHE_DISABLE=true {draws(20000)}")
    assert count_draws(path) == 20000 and flags_of(path) == []


def test_a_limit_that_leaves_no_room_is_named(path):
    done = record(path, f"{draws(3)}; ulimit -f 0; MESA_SHADER_CACHE_DISABLE=true {draws(5)}")
    assert "ulimit -f" in done.stderr and "incomplete" in report(path)["flags"]


def test_a_script_with_no_interpreter_line_runs(path, tmp_path):
    (tmp_path / "start").write_text(draws(7))
    (tmp_path / "start").chmod(0o755)
    cli("record", "--calls", "-o", path, "--", tmp_path / "start")
    assert count_draws(path) == 7
