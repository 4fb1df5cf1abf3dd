"""The library with many threads, many queries, and failures below it."""

import json
import shutil

import pytest
from support.harness import CLI, ROOT, build, cli, program, run

THREADS_BUILD = ROOT / "build/threads"
FAULTS = program("robustness/faults")
# Blocks in glibc's per-thread cache would count as held.
EXACT_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
GPUS = ["hsw", "tglgt2", "bmg"]
RESOURCES = ("heap", "descriptors", "mappings", "configs")


def passes(gpu, *arguments):
    done = cli("sim", "--platform", gpu, "--skip-waits", "--", FAULTS, *arguments, env=EXACT_HEAP)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize("kind, steps", [
    ("allocation", {"context", "xml", "device", "query", "plan", "sample", "record"}),
    ("ioctl", {"device", "query", "sample"})])
def test_failing_each_call_gives_an_error_or_the_right_result(gpu, kind, steps):
    rows = passes(gpu, kind, ROOT / "xml/examples/derived.xml")
    failed = [row for row in rows if row["status"]]
    assert rows[0]["status"] == rows[-1]["status"] == 0
    assert {row["step"] for row in failed} == steps
    assert not [row for row in failed if row["status"] > 0], "a wrong value, with no flag"
    assert not [row for row in failed if not row["logged"] and row["step"] != "context"]
    assert len({tuple(row[name] for name in RESOURCES) for row in rows}) == 1


@pytest.mark.unsanitized
def test_a_million_queries_leak_nothing():
    rows = passes("hsw", "queries", 10**6)
    early, late = rows[:100], rows[100:]
    assert rows[-1]["pass"] == 10**6 and rows[0]["configs"] > 0
    for resource in RESOURCES:
        assert max(row[resource] for row in late) <= max(row[resource] for row in early)


@pytest.mark.unsanitized
def test_eight_threads_and_contexts_under_thread_sanitizer(tmp_path):
    build(ROOT / "scripts/build-checked", "threads")
    for gpu in GPUS:
        done = cli("sim", "--platform", gpu, "--", THREADS_BUILD / "tests/robustness/load", 4)
        assert (done.stdout, done.stderr) == (f"{8 * 4 * 3}\n", "")

    # The call profiler has the GL layer built in. This copy of the command finds the checked one.
    recorder = shutil.copy(CLI, tmp_path)
    (tmp_path / "src").symlink_to(THREADS_BUILD / "src")
    # The telemetry, with its own recording, and then under the recorder too.
    for prefix in [[], [recorder, "record", "--calls", "-o", "/dev/null", "--"]]:
        done = run(*prefix, THREADS_BUILD / "tests/telemetry/workers", tmp_path / "frames.pq", 0)
        assert '"jobs": 16000' in done.stdout and "ThreadSanitizer" not in done.stderr

    iris = [CLI, "sim", "--platform", "tglgt2", "--driver", "iris", "--"]
    for prefix, counters in [([], "Portable"), (iris, "RenderBasic")]:
        done = run(*prefix, recorder, "record", "--calls", "-s", counters, "-o", "/dev/null", "--",
                   THREADS_BUILD / "tests/robustness/gl-load", 2,
                   env={"TSAN_OPTIONS": "ignore_noninstrumented_modules=1"})
        assert done.stdout == f"{8 * 2 * 3}\n" and "ThreadSanitizer" not in done.stderr
        assert "is busy" not in done.stderr and "only the Portable set" not in done.stderr
