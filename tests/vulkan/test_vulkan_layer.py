"""The layer on lavapipe: what it counts and names, however a program records and submits."""

import json
import shutil

import pytest
from support.harness import CLI, cli, program, report, run
from support.vulkan import (ATLAS_BYTES, GAME, INVOCATIONS, VALIDATED, WORK, analyze, executed,
                            keyed, record, rows)

FRAMES = 16
WAYS = ["", "reused", "twice", "secondary", "secondary reused", "secondary repeated", "suspended",
        "views submit2", "queries masks", "aside early"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", WAYS)
def test_the_program_is_unharmed_and_the_validation_layer_silent(way, tmp_path):
    game = [GAME, FRAMES, *way.split()]
    _, done = analyze(tmp_path, *game, under=VALIDATED, env={"VK_LOADER_DEBUG": "layer"})
    stack = done.stderr.partition("vkCreateDevice layer callstack")[2]
    assert 0 < stack.find("VK_LAYER_PERFQUERY_calls") < stack.find("VK_LAYER_KHRONOS_validation")
    assert done.stdout == run(*game).stdout
    assert done.stdout.split()[2:] == (["8", str(INVOCATIONS)] if "queries" in way else ["0", "0"])


@pytest.mark.unsanitized
def test_the_validation_layer_checks_synchronization(tmp_path):
    assert "WRITE-AFTER-WRITE" in analyze(tmp_path, GAME, 1, "hazard", under=VALIDATED)[1].stdout


@pytest.mark.parametrize("way", WAYS)
def test_work_is_counted_in_the_frame_that_submits_it(way, tmp_path):
    path, _ = analyze(tmp_path, GAME, FRAMES, *way.split())
    times = 2 if way == "twice" else 1
    frames = [row for row in rows(path, "frame", "--sort", "time") if row["frame"] < FRAMES]
    assert [(row["draws"], row["uploaded_bytes"]) for row in frames] == [
        (6 * times, ATLAS_BYTES * times)] * FRAMES
    assert frames[0]["detailed"] and not all(row["detailed"] for row in frames)

    shaders = keyed(path, "shader", "label")
    assert {label: row["count"] for label, row in shaders.items()} == {
        label: count * times * FRAMES for label, count in WORK.items()}
    assert not any(row["gpu_missing"] for row in shaders.values())
    assert set(keyed(path, "pass", "pass")) == {"shadows", "colour", "dispatches", "transfers"}
    scopes = keyed(path, "scope", "scope")
    assert {name: row["count"] // times // FRAMES for name, row in scopes.items()
            if name.startswith("frame")} == {
        "frame": 1, "frame/casters": 1, "frame/transparent": 1,
        "frame/opaque": 3 if "secondary" in way else 1}


@pytest.mark.parametrize("way", ["", "reused", "secondary", "secondary reused", "suspended"])
def test_each_command_has_its_own_time_and_statistics(way, tmp_path):
    path, _ = record(tmp_path, GAME, 4, *way.split(), options=["-s", "Portable"])
    calls = executed(path, "--frames", "3")
    shaded = [row for row in calls if row["kind"] in ("draw", "dispatch")]
    assert [(row["label"], row["scope"], row["counters"]["IaVertices"],
             row["counters"]["CsInvocations"]) for row in shaded] == [
        *[("depth", "frame/casters", 4, 0)] * 2, ("particles", "frame", 0, INVOCATIONS),
        *[("stone", "frame/opaque", 4, 0)] * 3, ("water", "frame/transparent", 4, 0)]
    assert [(row["kind"], row.get("label"), row.get("size_bytes")) for row in calls[:2]] == [
        ("other", None, None), ("texture-upload", "atlas", ATLAS_BYTES)]

    (submission,) = rows(path, "submission", "--frames", "3")
    assert (submission["draws"], submission["dispatches"]) == (6, 1)
    assert sum(row["gpu_ns"] or 0 for row in calls) <= submission["gpu_ns"]
    starts = [row["gpu_start_ns"] for row in calls if row.get("gpu_start_ns")]
    assert starts and starts == sorted(starts) and starts[0] >= submission["start_ns"]


def test_executed_work_has_the_line_that_recorded_it(tmp_path):
    path, _ = analyze(tmp_path, GAME, 4, "reused")
    assert {row["site"]["function"] for row in executed(path) if row["kind"] == "draw"} == {"draw"}


def test_a_quick_allocation_has_its_line(tmp_path):
    path, _ = analyze(tmp_path, GAME, 1)
    assert {row["site"]["function"] for row in rows(path, "call", "--limit", "0")
            if row["function"] == "vkAllocateMemory"} == {"allocate"}


def test_stacks_end_at_wine(tmp_path):
    path, _ = analyze(tmp_path, GAME, 2, "wine", env={"GAME_NTDLL": program("vulkan/ntdll.so")})
    assert {row["site"]["function"] for row in executed(path) if row["kind"] == "draw"} == {"draw"}


def test_statistics_give_way_to_the_programs_own(tmp_path):
    path, _ = record(tmp_path, GAME, 2, "queries", options=["-s", "Portable"])
    vertices = {row["label"]: row["counters"]["IaVertices"] for row in rows(path, "shader")}
    assert vertices == {"depth": None, "particles": None, "stone": 24, "water": 8}


def test_calls_are_timed_on_every_thread(tmp_path):
    path, _ = record(tmp_path, GAME, 3, "secondary")
    draws = [row for row in rows(path, "call", "--limit", "0") if row["function"] == "vkCmdDraw"]
    assert len(draws) == 3 * 6 and len({row["thread"] for row in draws}) == 1 + 3 * 4
    assert all(row["cpu_ns"] is not None for row in draws)
    kinds = {name: row["kind"] for name, row in keyed(path, "function", "function").items()}
    assert (kinds["vkCreateGraphicsPipelines"], kinds["vkWaitForFences"]) == ("compile", "wait")


def test_a_program_that_marks_no_frames_has_one_for_each_submission(tmp_path):
    path, _ = record(tmp_path, GAME, 5, "unmarked")
    submissions = rows(path, "submission", "--sort", "time")
    assert [row["frame"] for row in submissions] == list(range(3 + 5 + 1))
    assert [row["draws"] for row in submissions] == [0] * 3 + [6] * 5 + [0]


def test_results_are_read_at_an_exit_that_destroys_nothing(tmp_path):
    path, _ = record(tmp_path, GAME, 3, "abrupt", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert [row["gpu_missing"] for row in rows(path, "shader")] == [0] * len(WORK)


def test_options_choose_what_is_recorded(tmp_path):
    path = tmp_path / "r"
    done = cli("record", "--calls=vkCmdDraw,vkQueue*", "--frames", "2-3", "-o", path, "--", GAME, 6)
    assert "no function" not in done.stderr
    assert {name: row["count"] for name, row in keyed(path, "function", "function").items()} == {
        "vkCmdDraw": 12, "vkCmdDraw (executed)": 12, "vkQueueSubmit": 2}

    path, _ = record(tmp_path, GAME, 3, options=["--no-gpu-time"])
    stone = keyed(path, "shader", "label")["stone"]
    assert stone["count"] == 9 and "--no-gpu-time" in stone["reasons"]["gpu_ns"]


def test_a_pipeline_is_named_by_its_code_and_its_constants(tmp_path):
    def hashes(*words):
        path, _ = record(tmp_path, GAME, 1, *words)
        return {row["label"]: row["shader"] for row in rows(path, "shader")}

    usual, other = hashes(), hashes("secondary", "compute")
    assert len(set(usual.values())) == len(WORK)
    assert [label for label in WORK if usual[label] != other[label]] == ["particles"]


def test_the_layer_is_on_only_for_a_recording_of_calls(tmp_path):
    env = {"VK_LOADER_DEBUG": "layer"}
    assert "PERFQUERY" not in run(GAME, 1, env=env).stderr
    assert "PERFQUERY" not in cli("run", "--", GAME, 1, env=env).stderr
    _, done = record(tmp_path, "sh", "-c", f"echo $XDG_DATA_DIRS; {GAME} 1",
                     env={"XDG_DATA_DIRS": ""})
    assert done.stdout.split()[0].endswith(":/usr/local/share:/usr/share")


@pytest.mark.parametrize("way", ["", "reused"])
def test_a_delayed_recording_has_whole_frames(way, tmp_path):
    path, _ = record(tmp_path, GAME, 12, "loading", *way.split(), options=["--delay", "0.5s"])
    assert {row["draws"] for row in rows(path, "frame") if row["draws"]} == {6}
    assert [row["label"] for row in executed(path, "--frames", "11") if row["kind"] == "draw"] == [
        "depth", "depth", "stone", "stone", "stone", "water"]


def test_a_paused_recording_begins_when_it_is_told_to(tmp_path):
    game = f'GAME_COMMAND="{CLI} capture $PPID" exec {GAME} 12 command'
    path, _ = analyze(tmp_path, "sh", "-c", game, options=["--paused", "--duration", "200"])
    assert [(row["frame"], row["draws"]) for row in rows(path, "frame", "--sort", "time")] == [
        (frame, 6) for frame in range(5, 12)]
    assert keyed(path, "shader", "label")["stone"]["count"] == 3 * 7


def test_diff_runs_a_program_with_the_layer(tmp_path):
    text = cli("diff", "--run", "-r", "2", "--format", "json", f"{GAME} 20", f"{GAME} 20 twice",
               status=None, cwd=tmp_path).stdout
    assert "all Vulkan calls" in text and "water" in text


def test_diff_and_budgets_see_the_work(tmp_path):
    for name, words in ("before", []), ("after", ["twice"]):
        shutil.move(analyze(tmp_path, GAME, 40, *words)[0], tmp_path / name)
    cli("report", tmp_path / "before", "--budget", "draws=6")
    assert "draws" in "".join(
        (done := cli("report", tmp_path / "after", "--budget", "draws=6", status=3)).stdout
        + done.stderr)
    text = cli("diff", tmp_path / "before", tmp_path / "after", "--format", "json",
               status=None).stdout
    assert "all Vulkan calls" in text and "GL calls" not in text and "water" in text


def test_the_trace_has_the_gpus_work(tmp_path):
    path, _ = record(tmp_path, GAME, 2, "shader")
    events = json.loads(run(CLI, "report", path, "--format", "trace").stdout)["traceEvents"]
    names = [event["name"] for event in events if event["ph"] == "X"]
    assert names.count("vkCmdDraw") == names.count("vkCmdDraw (executed)") == 12
    assert "llvmpipe" in json.dumps(report(path, "--by", "submission"))
