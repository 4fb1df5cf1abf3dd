"""What the timeline draws, against the simulator's ledger."""

import struct

import pytest
from analyzer_support import (ANALYZE_ALL, IN_BOTH, SCENE, invent, make_page, page_data, rows,
                              trace_events)
from invented_work import batch, write
from recordings.recording_files import FACT, FORMAT, SAMPLE, patched, save, split
from selenium.webdriver import Keys
from support.harness import CLI, Sim, program, run
from timeline_support import Timeline

MS = 10**6
OWN_CONTEXT = 0x20010


class Truth:
    """A recording with its page, and the ledger on the page's clock."""

    def __init__(self, folder, platform, script, *command):
        sim = Sim(folder)
        run(*sim.command(platform, "--ledger-reports", "--skip-waits", "--script", script),
            *command, cwd=folder)
        self.recording = folder / "r.record"
        self.page = make_page(self.recording)
        self.start_ns = next(struct.unpack("<IIQ", data[:16])[2]
                             for kind, data in split(self.recording.read_bytes()) if kind == FORMAT)
        self.batches = [{**one, "start": one["started_ns"] - self.start_ns,
                         "end": one["time_ns"] - self.start_ns}
                        for one in sim.ledger.events("batch") if "draw" in one["commands"]]
        times = [one["time_ns"] - self.start_ns for one in sim.ledger.events("report")]
        self.gaps = [pair for pair in zip(times, times[1:]) if pair[1] - pair[0] > 5 * MS]

    def around(self, browser, start, end, **address):
        margin = (end - start) // 2
        return Timeline(browser, self.page, span=f"{start - margin}_{end + margin}", **address)


def busy_ns(data, step):
    at = [one["name"] for one in data["sets"][data["sampled"]]["counters"]].index("GpuBusy")
    return (step["end"] - step["start"]) * step["values"][at] / 100 if "values" in step else 0


@pytest.fixture(scope="module")
def lossy(tmp_path_factory):
    """Some reports are lost, and then so many that counters could have wrapped."""
    steps = '''control() { "$0" sim --control "$1"; }
        control "advance 200ms"; "$1" 1 0; control "advance 50ms"
        control "inject lost-report 300"; control "advance 400ms"
        control "inject lost-report 2500"; control "advance 2s"'''
    return Truth(tmp_path_factory.mktemp("lossy"), "sklgt2", "draw-time 100ms", CLI, "record", "-a",
                 "--batches", "-o", "r.record", "--", "sh", "-c", steps, CLI, SCENE)


@IN_BOTH
def test_short_and_long_gaps_are_striped_and_unknown_beside_a_measured_zero(browser, lossy):
    assert len(lossy.gaps) == 2
    for start, end in lossy.gaps:
        timeline = lossy.around(browser, start, end)
        values, stripes = timeline.track()
        inside = slice(timeline.column(start) + 9, timeline.column(end) - 9)
        assert not any(values[inside]) and all(stripes[inside])
        assert timeline.describe((start + end) / 2) == "GpuBusy: unknown: reports were lost"

    start = lossy.batches[0]["start"]
    timeline = Timeline(browser, lossy.page, span=f"{start - 150 * MS}_{start - 20 * MS}")
    values, stripes = timeline.track()
    # The step at which the kernel told of a loss is in doubt too, and may be any earlier one.
    assert sum(0 < share < 0.1 for share in values) > 0.9 * len(values)
    assert sum(map(bool, stripes)) < 0.1 * len(stripes)
    assert any(timeline.describe(start - ms * MS) == "GpuBusy: 0.0 %" for ms in (30, 70, 110))


def test_the_trace_has_no_value_in_a_gap(lossy):
    points = [(event["ts"] * 1000 - lossy.start_ns, event["args"]["value"])
              for event in trace_events(lossy.recording, "-e", "GpuBusy") if event["ph"] == "C"]
    for start, end in lossy.gaps:
        assert [value for time, value in points if time < (start + end) / 2][-1] == -1


@IN_BOTH
def test_the_track_rises_and_falls_with_the_batch(browser, lossy):
    first = lossy.batches[0]
    timeline = lossy.around(browser, first["start"], first["end"])
    drawn = [at for at, share in enumerate(timeline.lane(0, "batch")) if share]
    assert drawn[0] == pytest.approx(timeline.column(first["start"]), abs=8)
    assert any(timeline.describe(first["start"] + ms * MS) == "GpuBusy: 100.0 %"
               for ms in (100, 200, 300))

    high = [at for at, share in enumerate(timeline.track()[0]) if share > 0.9]
    assert [high[0], high[-1]] == pytest.approx([drawn[0], drawn[-1]], abs=8)
    assert drawn[-1] == pytest.approx(timeline.column(first["end"]), abs=8)


def test_reports_from_before_the_recording_began_shift_nothing(lossy, tmp_path):
    late_ns = 150 * MS
    records = patched(split(lossy.recording.read_bytes()), FORMAT, 8,
                      struct.pack("<Q", lossy.start_ns + late_ns))
    recording = save(tmp_path, records)
    start = pytest.approx(lossy.batches[0]["start"] - late_ns, abs=10 * MS)
    assert next(row["time_ns"] for row in rows(recording, "sample", "-e", "VsThreads")
                if row["counters"]["VsThreads"]) == start
    data = page_data(make_page(recording))
    assert next(step["start"] for step in data["samples"] if busy_ns(data, step) > 1e5) == start


def test_time_without_the_programs_work_is_idle_and_counts_are_rates(browser, tmp_path):
    truth = Truth(tmp_path, "sklgt2", "draw-time 25ms", CLI, "record", "--batches", "-s",
                  "RenderBasic", "-o", "r.record", "--", SCENE, 2, 300)
    before, middle = truth.batches[:2]
    timeline = Timeline(browser, truth.page, span=f"{before['end']}_{middle['end']}")
    values, stripes = timeline.track()
    between = (before["end"] + middle["start"]) // 2
    assert timeline.describe(between).startswith("GpuBusy: idle")
    assert values[timeline.column(between)] == 0 and not any(stripes)

    timeline = truth.around(browser, middle["start"], middle["end"])
    high = [at for at, share in enumerate(timeline.track()[0]) if share > 0.9]
    assert [high[0], high[-1]] == pytest.approx(
        [timeline.column(middle["start"]), timeline.column(middle["end"])], abs=8)
    timeline = truth.around(browser, middle["start"], middle["end"], track1="GpuCoreClocks")
    rate = timeline.describe(middle["start"] + 70 * MS).split()
    assert int(rate[1].replace(",", "")) == pytest.approx(1.15e9, rel=0.01)
    assert rate[2] == "cycles/s"

    for time, name in (between, "idle"), (middle["start"] + 70 * MS, "context"):
        assert [event["cat"] for event in trace_events(truth.recording) if event["ph"] == "X"
                and 0 < time + truth.start_ns - event["ts"] * 1000 < event["dur"] * 1000
                and event["cat"] != "batch"] == [name]


def test_steps_that_join_many_batches_count_the_idle_time_between(tmp_path):
    """Made to be of a command that runs in every fifth of 20,000 reports."""
    records = split(invent(tmp_path / "r", frames=0, samples=20000).read_bytes())
    reports = [at for at, (kind, _) in enumerate(records) if kind == SAMPLE]
    for number, at in enumerate(reports):
        data = records[at][1]
        records[at] = SAMPLE, struct.pack("<I4sI", 1 << 19 | 1 << 16, data[4:8],
                                          1280 if number % 5 else 1024) + data[12:]
    records[reports[0]:reports[0]] = [(FACT, b"scope\0command\0"),
                                      (OWN_CONTEXT, struct.pack("<II", 1024, 0))]
    data = page_data(make_page(save(tmp_path, records)))
    assert any("idle time included" in text for text in data["summarised"])
    assert sum(busy_ns(data, step) for step in data["samples"]) == pytest.approx(1e9 / 10, rel=0.02)


@pytest.fixture(scope="module")
def two_programs(tmp_path_factory):
    return Truth(tmp_path_factory.mktemp("two"), "sklgt2", "draw-time 1us", *ANALYZE_ALL, "-o",
                 "r.html", "--", "sh", "-c", '"$0" 3 0 & "$0" 3 0; wait', SCENE)


@IN_BOTH
def test_a_short_draw_leads_to_its_batch_and_back(browser, two_programs):
    truth = two_programs
    draws = [row for row in rows(truth.recording, "call") if row["function"] == "glDrawArrays"]
    processes = {row["process"] for row in draws}
    assert len(processes) == 2
    for process in processes:
        own = sorted((row for row in draws if row["process"] == process), key=lambda r: r["call"])
        carriers = [one for one in truth.batches if one["pid"] == process
                    for command in one["commands"] if command == "draw"]
        draw, carrier = list(zip(own, carriers, strict=True))[6]
        browser.open(truth.page, view="frames", process=process, frame=1, call=draw["call"])
        browser.click('[data-name="Batch"] a')
        assert browser.value('.call [data-name="Process"]') == process
        earlier = [row["batch"] for row in rows(truth.recording, "batch")
                   if row["process"] == process and row["submitted_ns"] <= carrier["submitted_ns"]]
        assert browser.text(".call h2").split()[:2] == ["Batch", str(earlier[-1])]
        assert browser.column("calls", "Function").count("glDrawArrays") == \
            carrier["commands"].count("draw")
        browser.click('[data-name="Call"]', str(draw["call"]))
        assert browser.text(".call h2") == f"glDrawArrays, call {draw['call']}"
    browser.click("header a", "Timeline")
    assert sum(lane.startswith("render: scene") for lane in browser.texts(".timeline li")) == 2


def test_an_interrupted_batch_has_one_time_and_a_hole(browser, tmp_path):
    recording = write(tmp_path / "r", [batch(1, MS, 8 * MS), batch(2, 2 * MS, 5 * MS)])
    assert rows(recording, "batch")[0]["gpu_ns"] == 3 * MS
    timeline = Timeline(browser, make_page(recording))
    drawn = timeline.lane(0, "batch")
    assert drawn[timeline.column(5 * MS)] < 0.2 < 0.9 < drawn[timeline.column(8 * MS)]
    assert timeline.describe(8 * MS, lane=0).startswith("Batch 0 of batch: 3 ms, without")
    timeline.click(8 * MS, lane=0)
    assert browser.value('.call [data-name="Time"]') == 3 * MS
    browser.press(Keys.DOWN)
    assert browser.value('.call [data-name="Time"]') == 5 * MS


def test_every_process_has_a_lane(browser, tmp_path):
    recording = write(tmp_path / "r", [batch(1 + at, MS * at, MS // 2) for at in range(300)])
    browser.open(make_page(recording), view="timeline", batch=299)
    lanes = browser.texts(".timeline li")
    assert len(lanes) == 257 and lanes[-1] == "All others"
    assert browser.value('.call [data-name="Process"]') == 300


@pytest.mark.unsanitized
def test_calls_that_the_page_leaves_out_do_not_look_idle(browser, tmp_path):
    page = make_page(invent(tmp_path / "r", frames=200, calls=999))
    data = page_data(page)
    kept = [row[0] for row in data["calls"]["rows"]]
    assert page.stat().st_size < 20e6 and all(kept.count(frame) == 1000 for frame in (70, 170))
    number = max(set(range(199)) - set(kept))
    middle = data["frames"]["rows"][number][2] + 5 * MS

    timeline = Timeline(browser, page, frame=number)
    assert timeline.describe(middle, lane=1) == "The page leaves out calls here"
    assert any(timeline.lane(1, "idle")[timeline.column(middle):][:6])
    browser.click("header a", "Frames")
    assert f"--frames {number}" in browser.text(".left-out")
    browser.click("header a", "About")
    assert "of the 200 frames keep their calls" in browser.text(".summarised")


def test_steps_add_up_to_the_total(tmp_path):
    recording = invent(tmp_path / "r", frames=0, samples=5000)
    data = page_data(make_page(recording))
    clocks = [counter["name"] for counter in data["counters"]].index("GpuCoreClocks")
    assert sum(step["values"][clocks] for step in data["samples"]) == \
        rows(recording, "total")[0]["counters"]["GpuCoreClocks"]
    assert "adds up 4 of the 5000 samples" in data["summarised"][0]


def test_an_engines_values_are_tracks_and_its_threads_lanes(browser, tmp_path):
    run(program("telemetry/workers"), tmp_path / "engine.record", 0)
    page = make_page(tmp_path / "engine.record")
    tracks = {track["name"]: [value for _, value in track["points"]]
              for track in page_data(page)["tracks"]}
    assert tracks == {f"job {number}": list(range(2000)) for number in range(8)}
    browser.open(page, view="timeline")
    browser.click("button", "Whole run")
    browser.choose("Track 1", "job 7")
    assert browser.address()["track1"] == "job 7" and "up to 1,99" in browser.text(".track")
    assert any(name.startswith("Scopes of job ") for name in browser.texts(".timeline li"))
