"""Programs that open and close OpenCL loaders as they run."""

import json
from pathlib import Path

import pytest
from support.harness import BUILD, cli, program, run

LOADING = program("opencl/opencl-loading")
LAYER = BUILD / "src/opencl/libperfquery-opencl.so"
SYSTEM = "libOpenCL.so.1"


@pytest.fixture
def launches(pocl, tmp_path):
    def record(*loaders, **env):
        done = cli("record", "--lines", "k", "-o", "r", "--", LOADING, *loaders,
                   env={**pocl, **env}, cwd=tmp_path)
        assert done.stdout == "7\n" * len(loaders)
        report = cli("report", "r", "--by", "launch", "--format", "json", cwd=tmp_path)
        return [row["instrumented"] for row in json.loads(report.stdout)["rows"]]
    return record


@pytest.fixture
def bundled(tmp_path):
    """A loader under another name, as Python's wheels bring one."""
    library = Path("/usr/lib/x86_64-linux-gnu", SYSTEM).read_bytes()
    (tmp_path / "libBundle.so.1").write_bytes(library.replace(SYSTEM.encode(), b"libBundle.so.1"))
    return tmp_path / "libBundle.so.1"


@pytest.mark.parametrize("times", [1, 3])
def test_a_loader_may_be_closed_and_opened_again(launches, times):
    assert launches(*[SYSTEM] * times) == [True] * times


def test_so_it_may_with_another_layer_in_between(launches):
    assert launches(SYSTEM, SYSTEM, OPENCL_LAYERS=program("opencl/libopencl-disguise.so"),
                    DISGUISE="itself") == [True, True]


def test_launches_through_a_second_loader_are_seen(launches, bundled):
    assert launches(SYSTEM, bundled) == [True, True]


def test_a_plug_in_with_a_loader_of_its_own(launches, bundled):
    assert launches(bundled, AS_PLUG_IN=1) == [True]


def test_started_and_ended_as_by_the_khronos_loader(pocl):
    done = run(LOADING, "--layer", LAYER, env={**pocl, "OCL_PROFILING_LINES": "k:1:3"})
    assert done.stdout.count("Launches: 1.") == 1 and done.stdout.endswith("ended\n")
    assert done.stderr == "perfquery: launches that had not finished at exit are left out\n"
