"""How often `report` reads its file, and how much memory it takes."""

import os
import resource
import struct
import subprocess
from pathlib import Path

import pytest
from analyzer_support import SCENE, invent, simulated
from recordings.recording_files import save, split
from support.harness import CLI, ROOT, cli, environment, program, run

USER_RECORD = 0x30000
SCOPE = 0x20309
RECORDINGS = {
    "draws": [*simulated("sklgt2"), CLI, "record", "--calls", "--batches", "-sRenderBasic"],
    "command": [*simulated("sklgt2"), CLI, "record", "--batches", "-sRenderBasic"],
    "stream": [*simulated("sklgt2"), CLI, "record", "-a", "--calls"],
    "calls": [CLI, "record", "--calls"],
    "lines": [CLI, "record", "--lines=k"],
}


def count_passes(recording, *options):
    """Padding makes the file far larger than all else that the process reads."""
    records = split(recording.read_bytes())
    records[-1:-1] = [(USER_RECORD, b"x" * 60000)] * 200
    padded = save(recording.parent, records)
    with subprocess.Popen([CLI, "report", padded, *options], stdout=subprocess.DEVNULL,
                          env=environment()) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        read_bytes = int(Path(f"/proc/{process.pid}/io").read_text().split()[1])
    assert process.returncode == 0
    return round(read_bytes / padded.stat().st_size)


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind, page, trace, tables", [
    ("draws", 2, 1, {"frame": 1, "function": 1, "process": 1, "finding": 1, "batch": 2}),
    ("command", 2, 2, {"total": 1, "process": 1, "context": 1, "sample": 2}),
    ("stream", 2, 2, {"total": 2, "frame": 2, "context": 1, "sample": 1}),
    ("calls", 2, 1, {"frame": 1, "call": 1, "shader": 1, "scope": 1}),
    ("lines", 2, 1, {"line": 2, "launch": 1}),
])
def test_passes(kind, page, trace, tables, tmp_path):
    """Tables come with findings, which take a second pass to give OA reports to frames."""
    command = [SCENE, 4, 0] if kind != "lines" else [
        program("opencl/opencl-host"), "-r2", ROOT / "tests/opencl/kernels/ratio.cl"]
    recording = tmp_path / "recording"
    run(*RECORDINGS[kind], "-o", recording, "--", *command,
        env={"OCL_ICD_VENDORS": "pocl.icd", "PERFQUERY_SIM_CAPABLE": 1})
    assert count_passes(recording, "--format", "html") == page
    assert count_passes(recording, "--format", "trace") == trace
    assert {by: count_passes(recording, "--by", by) for by in tables} == tables


def test_a_large_page_takes_a_third_pass_only_to_judge_oa_reports_by_frame(tmp_path):
    for samples, passes in [(0, 2), (100, 3)]:
        recording = invent(tmp_path / "recording", frames=2500, calls=2, samples=samples)
        assert count_passes(recording, "--format", "html") == passes


def report_within(limit_bytes, *arguments):
    return cli("report", *arguments, preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_DATA, (limit_bytes + (4 << 20),) * 2)).stdout


@pytest.mark.unsanitized
def test_a_table_and_its_findings_take_little_for_each_frame(tmp_path):
    recording = invent(tmp_path / "recording", frames=100000, calls=4)
    for by in "function", "shader", "scene":
        text = report_within(100000 * 380, recording, "--by", by)
        assert ("99,999" if by == "scene" else "100,000") in text and "Findings" in text


@pytest.mark.unsanitized
def test_scopes_of_a_few_passes_take_little(tmp_path):
    records = split(invent(tmp_path / "recording", frames=1).read_bytes())
    records[-1:-1] = [
        (SCOPE, struct.pack("<4I4Q", 1, 1, 0, 0, 1, ns, 1, ns) + b"chunk %d\0" % number)
        for number in range(50000) for ns in (100, 10000, 1000000)]
    text = report_within(50000 * 550, save(tmp_path, records), "--by", "scope", "--format", "csv")
    assert text.count(",3,1010100,") == 50000
