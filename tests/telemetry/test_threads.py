"""Scopes on many threads."""

import json
from collections import Counter

import pytest
from support.harness import CLI, program, run

WORKERS = program("telemetry/workers")
JOBS, TASKS = 2000, 200
ALL = {"frames": 66, "truncated": 0, "jobs": 8 * JOBS, "steps": 8 * JOBS, "tasks": TASKS,
       "wrong": 0, "warnings": 0}
SCOPES = {"render": 66, "task": TASKS,
          **{f"job {number}{inner}": JOBS for number in range(8) for inner in ("", "/step")}}


@pytest.mark.parametrize("is_recorded", [False, True])
def test_each_thread_has_its_own_scopes_and_lane(recording, tmp_path, is_recorded):
    command = [CLI, "record", "--calls", "-o", recording.path, "--", WORKERS, tmp_path / "own"] \
        if is_recorded else [WORKERS, recording.path]
    assert json.loads(run(*command, 0).stdout) == ALL
    assert {name: row["count"] for name, row in recording.rows("scope").items()} == SCOPES
    assert len(recording.rows("frame")) == 66

    names = {event["tid"]: event["args"]["name"] for event in recording.events("M")}
    lanes = Counter((names[event["tid"]], event["name"]) for event in recording.events("X")
                    if event["name"].startswith("job"))
    assert lanes == {(name[:5], name): JOBS for name in SCOPES if name.startswith("job")}


def test_threads_that_do_not_fit_are_left_out_and_all_say_so(recording):
    counts = json.loads(run(WORKERS, recording.path, 4).stdout)
    assert (counts["jobs"], counts["wrong"], counts["warnings"]) == (3 * JOBS, 0, 1)
    assert counts["truncated"] and recording.report("scope")["flags"] == ["incomplete"]


def test_a_workers_scope_belongs_to_the_frame_in_which_it_ends(play):
    recording = play("worker begin load; worker begin file; worker end; frame; sleep 5; frame; "
                     "worker end; frame")
    for frame, scopes in enumerate([["load/file"], [], ["load"]]):
        rows = recording.report("scope", "--frames", f"{frame}-{frame}")["rows"]
        assert [row["scope"] for row in rows] == scopes
    assert rows[0]["cpu_ns"] > recording.rows("frame")[1]["cpu_ns"]


def test_a_workers_scope_makes_no_gl_call(play):
    scopes = play("begin a; draw 3; end; worker begin b; worker end; frame").rows("scope")
    assert scopes["a"]["gpu_ns"] > 0 and scopes["b"]["gpu_ns"] is None
