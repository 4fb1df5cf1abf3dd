"""What -o names is never lost, and the spool is not trusted."""

import errno
import stat
import struct

import pytest
from recorder_support import draws
from support.harness import CLI, cli, program, report, run
from support.machines import FAMILIES, drawing, on
from support.shell import drive, wait_for

EARLIER = "what it held before\n"


@pytest.fixture
def recording(tmp_path):
    cli("record", "--calls", "-o", tmp_path / "app.record", "--", "sh", "-c", draws(3))
    return tmp_path / "app.record"


def failures(recording, sim):
    return [[CLI, "report", recording, "--by", "context"],
            [CLI, "diff", recording, recording, "-e", "Nothing"],
            [CLI, "diff", "--run", "true", "false"], [CLI, "analyze", "--", "/nonexistent"],
            [*sim.command("hsw"), CLI, "stat", "--", "/nonexistent"],
            [*sim.command("hsw", "--script", "inject busy"), CLI, "stat", "--", "true"]]


@pytest.mark.parametrize("exists", [True, False])
def test_a_verb_that_fails_leaves_its_output_as_it_was(exists, recording, sim, tmp_path):
    out = tmp_path / "out"
    if exists:
        out.write_text(EARLIER)
    for words in failures(recording, sim):
        at = max(index for index, word in enumerate(words) if word == CLI) + 2
        assert run(*words[:at], "-o", out, *words[at:], status=None).returncode
        assert out.read_text() == EARLIER if exists else not out.exists(), words


def test_a_verb_that_succeeds_replaces_the_text_and_keeps_the_file(recording, tmp_path):
    (tmp_path / "real").write_text(EARLIER * 10000)
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    cli("report", recording, "-o", tmp_path / "link")
    assert (tmp_path / "real").read_text() == cli("report", recording).stdout
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


@pytest.mark.parametrize("verb", ["diff", "analyze", "stat", "record"])
def test_the_path_is_checked_before_the_command_runs(verb, sim, tmp_path):
    command = f"touch {tmp_path}/ran"
    rest = ["--run", command, command] if verb == "diff" else ["--", "sh", "-c", command]
    done = run(*sim.command("hsw"), CLI, verb, "-o", tmp_path / "none/out", *rest, status=1)
    assert "none/out" in done.stderr and not (tmp_path / "ran").exists()


def test_only_its_owner_may_read_a_recording(recording):
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600


@on(FAMILIES)
@pytest.mark.parametrize("options", [[], ["--batches", "-s", "RenderBasic"]])
def test_ranges_of_a_commands_time_add_up_to_its_total(platform, kernel, options, sim, tmp_path):
    path = tmp_path / "app.record"
    # Totals are written ten times a second, and half a megabyte of reports takes far longer.
    size = f"$(stat -c %s {path})"
    later = f"size={size}; " + wait_for(f"[ {size} -gt $((size + 500000)) ]")
    run(*sim.command(platform), CLI, "record", *options, "-o", path, "--", "sh", "-c",
        f"{drive('draw 800; flush')}; {later}; {drive('draw 1600; flush')}")
    first, second = (batch["submitted_ns"] for batch in drawing(sim.ledger))
    (start_ns,) = struct.unpack_from("<Q", path.read_bytes(), 32)
    middle = f"{(first + second) // 2 - start_ns}ns"

    def row(*words):
        return report(path, "--by", "total", "-e", "GpuTime", *words)["rows"][0]
    assert row("--time", "0-5000") == row()
    parts = [row("--time", part)["counters"]["GpuTime"] for part in (f"-{middle}", f"{middle}-")]
    assert all(parts) and sum(parts) == pytest.approx(row()["counters"]["GpuTime"], abs=2)


@pytest.mark.parametrize("how, flags", [
    ("shrink-ring", ["incomplete"]), ("forge", ["incomplete"]), ("shrink-block", []),
    ("escape", []), ("stream", [])])
def test_a_program_cannot_break_the_recorder_or_the_recording(how, flags, tmp_path):
    done = cli("record", "--lines=k", "-o", tmp_path / "r", "--", program("recorder/vandal"), how)
    answer = report(tmp_path / "r", "--facts")
    assert {"before", "after"} <= {row["fact"] for row in answer["rows"]}
    assert answer["flags"] == flags and "\x1b" not in done.stderr
    assert how != "escape" or "a\\x1b[2Jb" in done.stderr
    assert how != "stream" or int(done.stdout) == -errno.EACCES
