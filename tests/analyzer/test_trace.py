"""`report --format trace` in Catapult, the viewer of chrome://tracing."""

import json
import struct
from collections import Counter, defaultdict

import pytest
from analyzer_support import SCENE, rows, simulated
from recordings.recording_files import save, split
from support.harness import CLI, DEPS, ROOT, cli, program, run

KERNEL_LAUNCH = 0x20403
CATAPULT = DEPS / "catapult/usr/share/go-1.19/src/cmd/trace/static"
IMPORT = """
const model = new tr.Model();
const options = Object.assign(new tr.importer.ImportOptions(), {shiftWorldToZero: false});
new tr.importer.Import(model, options).importTraces([arguments[0]]);
return {
  warnings: model.importWarnings.map(warning => warning.message),
  slices: model.getAllThreads().flatMap(thread => thread.sliceGroup.slices.map(slice =>
    ({track: thread.name, category: slice.category, name: slice.title, ns: slice.duration * 1e6}))),
  counters: model.getAllCounters().map(counter =>
    [counter.name, counter.series[0].samples.map(sample => sample.value)]),
  arrows: model.flowEvents.map(flow => [flow.startSlice.args.batch, flow.endSlice.args.batch]),
};
"""


@pytest.fixture(scope="module")
def browser(chromium, tmp_path_factory):
    page = tmp_path_factory.mktemp("catapult") / "viewer.html"
    head = f'<meta charset="utf-8"><script src="{CATAPULT}/webcomponents.min.js"></script>'
    page.write_bytes(head.encode() + (CATAPULT / "trace_viewer_full.html").read_bytes())
    chromium.navigate(page.as_uri())
    yield chromium
    chromium.driver.get_log("browser")  # the viewer's own complaints


def assert_spans_nest(events):
    """Perfetto cuts times down to whole nanoseconds, and drops a span that crosses another."""
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            start = int(event["ts"] * 1000)
            tracks[event["pid"], event["tid"]].append((start, start + int(event["dur"] * 1000)))
    for spans in tracks.values():
        ends = []
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            ends = [other for other in ends if other > start]
            assert not ends or end <= ends[-1]
            ends.append(end)


def view(browser, recording, *options):
    text = cli("report", recording, "--format", "trace", *options).stdout
    events = json.loads(text)["traceEvents"]
    assert_spans_nest(events)
    model = browser.script(IMPORT, text)
    assert not model["warnings"]
    assert len(model["slices"]) == sum(event["ph"] in "Xi" for event in events)
    return model


def slices(model, category):
    return [one for one in model["slices"] if one["category"] == category]


def record(path, *options):
    run(*simulated("sklgt2", "--script", "draw-time 1ms"), CLI, "record", *options, "-o", path,
        "--", SCENE, 4, 0)
    return path


def test_counters(browser, tmp_path):
    recording = record(tmp_path / "r", "-a")
    model = view(browser, recording, "-e", "VsThreads,GpuBusy")
    tracks = dict(model["counters"])
    assert set(tracks) == {"VsThreads", "GpuBusy"}
    assert tracks["VsThreads"][-1] == -1, "nothing is known after the last report"
    assert sum(tracks["VsThreads"][:-1]) == 4 * (240 + 240 + 480 + 720) // 8
    assert {(one["track"], one["name"]) for one in slices(model, "context")} >= {
        ("contexts", f"context {row['context']}") for row in rows(recording, "context")
        if row["context"] is not None} != set()


def test_calls(browser, tmp_path):
    recording = record(tmp_path / "r", "--calls")
    model = view(browser, recording)
    assert Counter(one["name"] for one in slices(model, "gl")) == {
        row["function"]: row["count"] for row in rows(recording, "function")}
    assert [one["ns"] for one in slices(model, "gpu") if one["name"] == "glDrawArrays"] == \
        pytest.approx([1e6] * 16, rel=0.01)
    assert [one["name"] for one in slices(model, "frame")] == [f"frame {n}" for n in range(4)]
    assert [one["name"] for one in slices(model, "scope")
            if one["track"] == "scene"] == ["shadow", "main"] * 4


def test_batches(browser, tmp_path):
    recording = record(tmp_path / "r", "--batches")
    model, batches = view(browser, recording), rows(recording, "batch")
    assert sorted(model["arrows"]) == [[row["batch"]] * 2 for row in batches] != []
    assert {one["track"] for one in slices(model, "batch")} == {"render"}


@pytest.mark.unsanitized
def test_gl_and_opencl_have_tracks_of_their_own(browser, tmp_path):
    both = '"$0" 1 0 && "$1" -r3 -q3 "$2"'
    cli("record", "--calls", "--lines", "k", "-o", tmp_path / "r", "--", "sh", "-c", both, SCENE,
        program("opencl/opencl-host"), ROOT / "tests/opencl/kernels/ratio.cl",
        env={"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": tmp_path})
    assert len({one["track"] for one in slices(view(browser, tmp_path / "r"), "opencl")}) == 3
    events = json.loads(cli("report", tmp_path / "r", "--format", "trace").stdout)["traceEvents"]
    tracks = [event["tid"] for event in events if event["name"] == "thread_name"]
    assert len(tracks) == len(set(tracks))

    def and_again_later(kind, data):
        times = struct.unpack_from("<4Q", data) if kind == KERNEL_LAUNCH else ()
        return [(kind, data)] + [(kind, struct.pack("<4Q", *(ns + 1 for ns in times)) + data[32:])
                                 for _ in times[:1]]

    side_by_side = save(tmp_path, [one for record in split((tmp_path / "r").read_bytes())
                                   for one in and_again_later(*record)])
    assert len(slices(view(browser, side_by_side), "opencl")) == 2 * len(rows(tmp_path / "r",
                                                                              "launch"))
    for by in "line", "launch":
        assert "no frame" in cli("report", tmp_path / "r", "--by", by, "--frames", 0,
                                 status=1).stderr
