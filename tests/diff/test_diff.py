"""`diff` on recordings made up with known noise, and on real ones."""

import json
import random
import struct

import pytest
from recordings.recording_files import DATA, FLAGS, save, split
from support.harness import BUILD, CLI, ROOT, cli, program, run

SCENE = program("calls/calls-scene")
FAULTY = BUILD / "tests/calls/libfaulty-driver.so"
FUNCTIONS = {"glClear": 20e3, "glDrawArrays": 300e3, "glFlush": 80e3, "glGetError": 50}
UNKNOWN = 2**64 - 1
POOL_FULL = 2
INCOMPLETE = 1024


def record(kind, payload):
    padding = -len(payload) % 8
    return struct.pack("<IHH", kind, padding, 8 + len(payload) + padding) + payload + bytes(padding)


def make(path, chance, factor=lambda name, frame: 1, noise=0.02, frames=128, facts=(),
         flags=0, gpu=lambda frame: UNKNOWN):
    """Each run has a speed of its own, and drifts; so its calls are far from independent."""
    facts = {"view": "frame", "recorder": "a test", **dict(facts)}
    parts = [record(0x10000, struct.pack("<II", 1, 0)),
             record(0x20000, struct.pack("<IIQ", 1, 0, 1))]
    parts += [record(0x20003, f"{name}\0{value}\0".encode()) for name, value in facts.items()]
    parts += [record(0x20004, struct.pack("<II", flags, 0))]
    parts += [record(0x20301, struct.pack("<4I", 7, 7, 0, 0) + b"main\0")]
    parts += [record(0x20302, struct.pack("<IHH", 7, index, 0) + name.encode() + b"\0")
              for index, name in enumerate(FUNCTIONS)]
    speeds = {name: chance.lognormvariate(0, noise) for name in FUNCTIONS}
    now, drift = 1000, 0
    for frame in range(frames):
        start, drift = now, 0.9 * drift + chance.gauss(0, noise / 4)
        parts.append(record(0x20303, struct.pack("<6IQ", 7, 1, 1, frame, 0, 0, 0)))
        for index, (name, cost) in enumerate(FUNCTIONS.items()):
            ns = int(cost * speeds[name] * factor(name, frame) * chance.lognormvariate(drift, 0.03))
            gap = POOL_FULL if name == "glDrawArrays" and gpu(frame) is None else 0
            call = struct.pack("<IHH3Q", 7, index, gap << 8, frame * 4 + index, now, ns)
            parts.append(record(0x20300, call))
            now += ns + 1000
        parts.append(record(0x20308, struct.pack("<4I6Q", 7, 7, frame, 0, start, now - start,
                                                 gpu(frame) or UNKNOWN, *[UNKNOWN] * 3)))
    path.write_bytes(b"".join([*parts, record(0x20006, b"complete")]))
    return path


def side(folder, chance, runs, **options):
    folder.mkdir(exist_ok=True)
    for index in range(runs):
        make(folder / f"{index}.record", chance, **options)
    return folder


def diff(*arguments, status=0):
    return json.loads(cli("diff", "--format", "json", *arguments, status=status).stdout)


def alarms(answer):
    return [row for row in answer["rows"] if row["verdict"] in ("slower", "faster")]


def row_of(answer, name, metric="cpu_ns"):
    (row,) = [row for row in answer["rows"]
              if (row["name"], row["metric"], row.get("frames")) == (name, metric, None)]
    return row


def draws_take(factor, frames=range(10**6)):
    return lambda name, frame: factor if name == "glDrawArrays" and frame in frames else 1


@pytest.fixture
def sides(tmp_path):
    chance = random.Random(1)

    def make_both(runs=(10, 10), noise=0.02, **after):
        return (side(tmp_path / "before", chance, runs[0], noise=noise),
                side(tmp_path / "after", chance, runs[1], noise=noise, **after))
    return make_both


@pytest.mark.parametrize("runs, noise", [((1, 1), 0.2), ((1, 4), 0.1), ((5, 5), 0.1)])
def test_false_alarms_are_rare(runs, noise, sides):
    assert sum(bool(alarms(diff(*sides(runs, noise)))) for _ in range(100)) <= 5


def test_a_slowdown_of_ten_percent_is_found(sides):
    for _ in range(10):
        answer = diff(*sides(factor=draws_take(1.1)), "--fail-above", 3, status=3)
        row = row_of(answer, "glDrawArrays")
        assert row["verdict"] == "slower" and row["low"] < 10 < row["high"]
        assert not {"glClear", "glFlush"} & {row["name"] for row in alarms(answer)}


def test_ten_percent_is_found_although_some_runs_are_disturbed(tmp_path):
    chance = random.Random(2)
    for name, factor in [("before", 1), ("after", 1.1)]:
        (tmp_path / name).mkdir()
        for index in range(10):
            speed = factor * (1.5 if index in (2, 3, 7) else 1)
            make(tmp_path / name / str(index), chance, draws_take(speed), noise=0.01)
    answer = diff(tmp_path / "before", tmp_path / "after")
    assert row_of(answer, "glDrawArrays")["verdict"] == "too noisy"
    row = row_of(answer, "glDrawArrays", "quickest_cpu_ns")
    assert row["verdict"] == "slower" and row["low"] < 10 < row["high"]


def test_drift_between_two_sittings_is_no_change(tmp_path):
    """Each run is 1 % slower than the last. Without dates, the runs pass for taken in turns."""
    for name, dates in [("dated", True), ("undated", False)]:
        chance = random.Random(3)
        for index in range(20):
            folder = tmp_path / name / ("before", "after")[index // 10]
            folder.mkdir(parents=True, exist_ok=True)
            facts = {"date": f"2020-01-01T00:00:{index:02}Z"} if dates else {}
            make(folder / str(index), chance, lambda *_: 1.01**index, noise=0.02, facts=facts)
    answer = diff(tmp_path / "dated/before", tmp_path / "dated/after")
    assert not alarms(answer) and "drifted" in answer["warnings"][0]
    assert alarms(diff(tmp_path / "undated/before", tmp_path / "undated/after"))


def test_same_is_shown_and_not_assumed(sides):
    answer = diff(*sides(noise=0.01), "--fail-above", 5)
    assert {row["verdict"] for row in answer["rows"]} == {"same"}
    answer = diff(*sides(noise=0.2), "--fail-above", 5, status=4)
    assert row_of(answer, "frame")["verdict"] == "too noisy"


def test_faster_and_small_changes_pass(sides):
    answer = diff(*sides(factor=draws_take(0.5)), "--fail-above", 8, "--by", "function")
    assert row_of(answer, "glDrawArrays")["verdict"] == "faster"
    diff(*sides(noise=0.002, factor=draws_take(1.03)), "--fail-above", 10)


def test_a_range_of_frames_is_named(sides):
    before, after = sides(factor=draws_take(1.5, range(37, 71)))
    assert ("glDrawArrays", "37-70") in [(row["name"], row.get("frames"))
                                         for row in alarms(diff(before, after))]
    assert not alarms(diff(before, after, "--frames", "71-"))


def test_what_differed_is_shown(sides):
    answer = diff(*sides((2, 2), frames=100, facts={"env.MESA_DEBUG": "1", "date": "later"}))
    assert answer["differences"] == ["env.MESA_DEBUG: (none) -> 1"]
    assert answer["frames"] == "0-99" and "has frames 0-99" in answer["warnings"][0]


def test_a_run_that_was_cut_cannot_pass(sides):
    before, after = sides(noise=0.005)
    (after / "3.record").write_bytes((after / "3.record").read_bytes()[:-3000])
    assert_no_verdicts(diff(before, after, "--fail-above", 5, status=4), "truncated")


def assert_no_verdicts(answer, flag):
    assert answer["rows"] and flag in answer["flags"]
    for row in answer["rows"]:
        assert row["verdict"] == "unknown" and row["low"] is None and flag in row["flags"]


@pytest.mark.parametrize("factor", [1, 0.5, 2])
def test_a_run_that_lost_records_gets_no_verdict(factor, sides):
    before, after = sides(noise=0.005, factor=draws_take(factor))
    make(after / "3.record", random.Random(2), draws_take(factor), 0.005, flags=INCOMPLETE,
         facts={"missing.records": "9 records were dropped"})
    for pair in [(before, after), (after, before)]:
        answer = diff(*pair, "--fail-above", 5, status=4)
        assert_no_verdicts(answer, "incomplete")
        assert answer["missing"] == [f"{after}/3.record: 9 records were dropped"]
        assert "differences" not in answer and "warnings" not in answer
    assert "data is missing" in cli("diff", before, after, "--fail-above", 5, status=4).stderr


def test_lost_reports_get_no_verdict():
    whole, lost = DATA / "hsw-10s.record", DATA / "dg2-lost.record"
    assert row_of(diff(whole, whole), "total", "VsThreads")["verdict"] == "same"
    assert_no_verdicts(diff(lost, lost, "--fail-above", 1e5, status=4), "reports-lost")


@pytest.mark.unsanitized
def test_lost_launches_are_not_faster(tmp_path):
    whole = tmp_path / "whole"
    cli("record", "--lines=k", "-o", whole, "--", program("opencl/opencl-host"), "-r20",
        ROOT / "tests/opencl/kernels/ratio.cl", env={"OCL_ICD_VENDORS": "pocl.icd"})
    records = split(whole.read_bytes())
    lost = [at for at, (kind, _) in enumerate(records) if kind == 0x20402][1:]
    rest = [one for at, one in enumerate(records) if at not in lost]
    rest.insert(-1, (FLAGS, struct.pack("<II", INCOMPLETE, 0)))
    assert_no_verdicts(diff(whole, save(tmp_path, rest), "--fail-above", 5, status=4), "incomplete")


def test_frames_without_gpu_times_are_not_free(tmp_path):
    chance = random.Random(1)
    before = side(tmp_path / "before", chance, 10, noise=0.005, gpu=lambda frame: 300000)
    after = side(tmp_path / "after", chance, 10, noise=0.005,
                 gpu=lambda frame: 300000 if frame < 64 else None)
    answer = diff(before, after, "--fail-above", 5, status=4)
    row = row_of(answer, "frame", "gpu_ns")
    assert (row["verdict"], row["flags"]) == ("unknown", ["incomplete"]) and not alarms(answer)
    assert row_of(answer, "frame")["verdict"] == "same"
    assert "0.record: frames that lack some GPU times: 64 (among 64-127" in answer["missing"][0]
    answer = diff(before, after, "--fail-above", 5, "--frames", "0-63")
    assert row_of(answer, "frame", "gpu_ns")["verdict"] == "same" and "missing" not in answer

    untimed = side(tmp_path / "untimed", chance, 10, noise=0.005, gpu=lambda frame: None)
    diff(before, untimed, "--fail-above", 5, status=4)
    assert "missing" not in diff(untimed, untimed, "--fail-above", 5)


def test_refusals(sides, tmp_path):
    before, after = sides((1, 1), facts={"calls": "glDraw*"})
    assert "the functions that were timed" in cli("diff", before, after, status=1).stderr
    counters = ROOT / "tests/recordings/data/hsw-10s.record"
    assert "no OA reports" in cli("diff", counters, before, status=1).stderr
    (tmp_path / "empty").mkdir()
    assert "has no recordings" in cli("diff", before, tmp_path / "empty", status=1).stderr
    assert "two sides" in cli("diff", before, status=2).stderr
    assert "percentage" in cli("diff", before, after, "--fail-above", "x", status=2).stderr
    assert "ended with status 1" in cli("diff", "--run", "false", "true", status=1).stderr


@pytest.mark.unsanitized
def test_a_slow_texture_is_found_in_one_recording_a_side(tmp_path):
    for name, texture in [("before", 0), ("after", 2)]:
        cli("record", "--calls", "-o", tmp_path / name, "--", SCENE, "uploads", 400,
            env={"LD_PRELOAD": FAULTY, "FAULT_SLOW_TEXTURE": texture})
    answer = diff(tmp_path / "before", tmp_path / "after", "--fail-above", 10, status=3)
    (row,) = [row for row in alarms(answer) if '"atlas"' in row["name"]
              and row["metric"] == "median_cpu_ns"]
    first, last = map(int, row["frames"].split("-"))
    assert row["verdict"] == "slower" and abs(first - 200) <= 2 and abs(last - 260) <= 2
    cli("diff", tmp_path / "before", tmp_path / "after", "-o", tmp_path / "diff.html")
    assert "atlas" in (tmp_path / "diff.html").read_text()


def test_two_commands_are_run_and_their_counters_compared(sim, tmp_path):
    commands = [f"(echo open; echo context 0; echo draw {count}; echo flush) | {program('drive')}"
                for count in (8000, 8800)]
    done = run(*sim.command("sklgt2"), CLI, "diff", "--run", "-r", 2, "--record", "-a", "--keep",
               tmp_path / "kept", "-e", "VsThreads,CsThreads", "--format", "json", *commands)
    answer = json.loads(done.stdout)
    row = row_of(answer, "total", "VsThreads")
    assert [row[key] for key in ("before", "after", "change")] == pytest.approx([1000, 1100, 10])
    assert row["verdict"] == "higher" and row_of(answer, "total", "CsThreads")["verdict"] == "same"
    assert "simulated" in answer["flags"] and len(list(tmp_path.glob("kept/*/*.record"))) == 4
    real = ROOT / "tests/recordings/data/skl-60s.record"
    assert "simulated and real" in cli("diff", tmp_path / "kept/before", real, status=1).stderr
