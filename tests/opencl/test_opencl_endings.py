"""However a program waits and ends, its launches are in the recording or are counted as missing."""

import pytest
from support.harness import cli, program, report
from support.shell import wait_for

ITEMS = 16384
STATUS = {"exit": 0, "_exit": 0, "exec": 0, "interrupt": 130, "kill": 137}


def missing(path):
    facts = report(path, "--facts")
    return facts["flags"], [row["value"] for row in facts["rows"]
                            if row["fact"] == "missing.launches"]


@pytest.fixture
def record(pocl, tmp_path):
    def start(wait, end, selection="k"):
        env = {**pocl, "OPENCL_LAYERS": program("opencl/libopencl-disguise.so"),
               "DISGUISE": "itself"}
        cli("record", "--lines", selection, "-o", tmp_path / "r", "--",
            program("opencl/opencl-ending"), wait, end, env=env, status=STATUS[end])
        return tmp_path / "r"
    return start


@pytest.mark.parametrize("wait, end", [
    ("read", "interrupt"), ("read", "_exit"), ("read", "exec"),
    *((wait, "kill") for wait in (
        "read", "write", "read-rect", "write-rect", "map", "read-image", "write-image", "map-image",
        "copy-svm", "map-svm", "copy-usm", "finish", "event", "poll", "poll-times", "callback",
        "other-queue"))])
def test_launches_that_were_waited_for_are_all_there(record, wait, end):
    path = record(wait, end)
    assert len(report(path, "--by", "launch")["rows"]) == 20
    lines = report(path, "--by", "line")["rows"]
    assert [row["count"] for row in lines if row["line"]] == [20 * ITEMS]
    assert missing(path) == ([], [])


@pytest.mark.parametrize("wait", ["read", "poll", "callback"])
def test_so_are_those_of_a_kernel_that_is_not_selected(record, wait):
    path = record(wait, "kill", selection="other")
    assert len(report(path, "--by", "launch")["rows"]) == 20 and missing(path) == ([], [])


@pytest.mark.parametrize("end", ["exit", "kill"])
def test_launches_that_never_ran_are_counted(record, end):
    assert missing(record("none", end)) == (
        ["incomplete"], ["20 of 20 OpenCL launches were enqueued but not seen to finish"])


@pytest.mark.parametrize("wait", ["stuck-queue", "stuck-out-of-order"])
def test_launches_that_are_stuck_do_not_hide_later_ones(record, wait):
    path = record(wait, "kill")
    launches = report(path, "--by", "launch")
    assert (len(launches["rows"]), launches["flags"]) == (20, ["incomplete"])
    assert missing(path)[1] == ["30 of 50 OpenCL launches were enqueued but not seen to finish"]


def test_launches_from_a_command_buffer_are_counted_as_missing(record):
    assert missing(record("command-buffer", "exit")) == (
        ["incomplete"], ["6 of 26 OpenCL launches were enqueued but not seen to finish"])


def test_launches_that_outlast_a_range_are_not_missing(pocl, tmp_path):
    command = (f"{program('opencl/opencl-ending')} none stay & "
               f"{wait_for('tail -c 8 r | grep -q complete')}; touch done; wait")
    cli("record", "--lines", "k", "--duration", "3", "-o", "r", "--", "sh", "-c", command, env=pocl,
        cwd=tmp_path)
    assert missing(tmp_path / "r") == ([], [])
