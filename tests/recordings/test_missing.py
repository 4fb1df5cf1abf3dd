"""Whatever is flagged `incomplete` says what it lacks."""

import json
import struct

import pytest
from analyzer.analyzer_support import SCENE, make_page, page_data, simulated
from recording_files import FACT, FLAGS, save, split
from support.harness import CLI, ROOT, cli, program, report, run

BATCH, CALL_GPU, CALL_COUNTERS, WATCHED_KERNEL = 0x20100, 0x20306, 0x20307, 0x20401
INCOMPLETE = (FLAGS, struct.pack("<II", 1024, 0))
SENTENCES = {"records": "9 records were dropped", "process.7": "process 7 was not followed"}
NOT_READ = "the context or the program ended before the time was read"

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    path = tmp_path_factory.mktemp("draws") / "recording"
    run(*simulated("sklgt2"), CLI, "record", "--calls", "--batches", "-sRenderBasic", "-o", path,
        "--", SCENE, 4, 0)
    return split(path.read_bytes())


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("lines") / "recording"
    cli("record", "--lines=k", "-o", path, "--", program("opencl/opencl-host"), "-r2",
        ROOT / "tests/opencl/kernels/ratio.cl", env={"OCL_ICD_VENDORS": "pocl.icd"})
    return split(path.read_bytes())


def flagged(records, sentences):
    facts = [(FACT, f"missing.{name}\0{text}\0".encode()) for name, text in sentences.items()]
    return [*records[:-1], INCOMPLETE, *facts, records[-1]]


def without(records, kind, calls):
    """Leaves out the records of that kind that are about these calls."""
    return [(own, data) for own, data in records
            if own != kind or struct.unpack_from("<Q", data, 8)[0] not in calls]


def missing(path, by):
    answer = report(path, "--by", by)
    assert ("incomplete" in answer["flags"]) == ("missing" in answer)
    return answer.get("missing")


def some_draws(records, folder):
    rows = report(save(folder, records), "--by", "call", "--sort", "time")["rows"]
    return [row["call"] for row in rows if row["function"] == "glDrawArrays"][:2]


def test_every_output_has_the_recorders_sentences(draws, lines, tmp_path):
    stream = split((ROOT / "tests/recordings/data/version-1.record").read_bytes())
    expected = list(SENTENCES.values())
    for records, views in [(draws, "frame scope call function shader batch process finding"),
                           (lines, "line source launch"), (stream, "total context sample")]:
        path = save(tmp_path, flagged(records, SENTENCES))
        for by in views.split():
            assert missing(path, by)[-2:] == expected
            assert "".join(f"missing: {text}\n" for text in expected) in cli(
                "report", path, "--by", by).stdout
        trace = json.loads(cli("report", path, "--format", "trace").stdout)
        assert trace["missing"] == expected and "incomplete" in trace["flags"]
        assert page_data(make_page(path))["missing"][:2] == expected


def test_an_earlier_recording_does_not_say(draws, tmp_path):
    assert missing(save(tmp_path, draws), "frame") is None
    assert "does not say" in missing(save(tmp_path, flagged(draws, {})), "frame")[0]


def test_calls_without_gpu_times_are_counted(draws, tmp_path):
    path = save(tmp_path, without(draws, CALL_GPU, some_draws(draws, tmp_path)))
    sentence = f"calls without a GPU time: 2 ({NOT_READ})"
    for by in "function", "frame":
        assert missing(path, by) == [sentence]
    assert f"by function: {sentence}" in page_data(make_page(path))["missing"]


def test_calls_without_counters_are_counted(draws, tmp_path):
    path = save(tmp_path, without(draws, CALL_COUNTERS, some_draws(draws, tmp_path)))
    assert missing(path, "function")[0].startswith("rows whose counters lack some work: 1 ")
    assert missing(path, "finding") == ["calls whose counters were not read, or only in part: 2"]


def test_frames_of_some_functions_say_so(tmp_path):
    cli("record", "--calls=glDraw*", "-o", tmp_path / "r", "--", SCENE, 3, 0)
    assert missing(tmp_path / "r", "frame") == [
        "frames whose GPU time may lack some calls: 3 (only some functions were recorded)"]


def test_batches_without_times_are_counted(draws, tmp_path):
    records = list(draws)
    for at in [at for at, (kind, _) in enumerate(records) if kind == BATCH][:2]:
        data = records[at][1]
        records[at] = BATCH, data[:19] + b"\4" + data[20:32] + bytes(16) + data[48:]
    assert missing(save(tmp_path, records), "process") == [
        "batches that were not timed: 2 (parallel submissions pass untouched)"]


def test_launches_of_an_unknown_kernel_are_counted(lines, tmp_path):
    (times, data), *_ = [one for one in lines if one[0] == WATCHED_KERNEL + 1]
    path = save(tmp_path, [*lines[:-1], (times, bytes(8) + data[8:]), lines[-1]])
    assert "launches of a kernel that is not described: 1" in missing(path, "line")
