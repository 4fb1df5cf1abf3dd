"""The command and the GL layer, with each of their own allocations failed in turn."""

import itertools
import json

import pytest
from support.harness import BUILD, CLI, cli, program, run

pytestmark = pytest.mark.unsanitized

SCENE = [program("analyzer/scene"), 2, 0]


@pytest.fixture
def starved(tmp_path):
    def each(file, *command):
        mark = tmp_path / "mark"
        for nth in itertools.count():
            done = run(*command, status=None,
                       env={"LD_PRELOAD": BUILD / "tests/robustness/libstarve.so",
                            "STARVE_FILE": file, "STARVE_NTH": nth, "STARVE_MARK": mark})
            if not mark.exists():
                assert nth and done.returncode == 0
                return
            mark.unlink()
            yield done
    return each


def test_a_report_is_whole_or_says_that_memory_ran_out(starved, tmp_path):
    cli("record", "--calls", "-o", tmp_path / "r", "--", *SCENE)
    command = [CLI, "report", tmp_path / "r", "--by", "shader", "--format", "json"]
    whole = run(*command).stdout
    for done in starved("perfquery-cli", *command):
        assert ((done.returncode, done.stdout) == (0, whole)
                or (done.returncode == 1 and "memory" in done.stderr))


def test_the_program_runs_on_and_its_draws_are_right_or_flagged(starved, tmp_path):
    def draws():
        answer = json.loads(cli("report", tmp_path / "r", "--by", "shader", "--format",
                                "json").stdout)
        return {row["shader"]: row["count"] for row in answer["rows"]}, answer["flags"]

    command = [CLI, "record", "--calls", "-o", tmp_path / "r", "--", *SCENE]
    run(*command)
    wanted, _ = draws()
    for done in starved("libperfquery-calls.so", *command):
        if "made no GL call" not in done.stderr:
            counts, flags = draws()
            assert done.returncode == 0 and (counts == wanted or "incomplete" in flags)


def test_a_gpu_that_the_layer_cannot_open_leaves_a_flag(starved, sim, tmp_path):
    """The later allocations are the library's, which has its own test."""
    command = [*sim.command("sklgt2"), CLI, "stat", "-e", "VsThreads", "-o", tmp_path / "s.json",
               "--", *SCENE]
    for done in itertools.islice(starved("libperfquery-layer.so", *command), 16):
        row, = json.loads((tmp_path / "s.json").read_text())["rows"]
        assert done.returncode == 0
        assert (row["counters"]["VsThreads"] == 2 * (240 + 240 + 480 + 720) // 8
                or "incomplete" in row["flags"])
