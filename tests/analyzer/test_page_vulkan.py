"""A Vulkan program on the page: ANV on the simulator, against the ledger and the program's work."""

import pytest
from analyzer_support import make_page, rows, trace_events
from support.anv import with_anv
from support.harness import CLI, Sim, run
from support.machines import total
from support.reference import expected
from support.vulkan import GAME, WORK, executed

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """The ledger, the recording, and the first draw of "stone" in frame 1."""
    folder = tmp_path_factory.mktemp("game")
    sim, recording = Sim(folder), folder / "r.record"
    run(*sim.command("tglgt2", "--script", "draw-time 2ms"), *with_anv("22.3"), CLI, "record",
        "--calls", "--batches", "-s", "RenderBasic", "-o", recording, "--", "env", GAME, 4)
    make_page(recording)
    draws = [row for row in executed(recording, "--frames", 1) if row["kind"] == "draw"]
    return sim.ledger, recording, draws[WORK["depth"]]


@pytest.fixture
def opened(browser, game):
    _, recording, stone = game
    return browser.open(recording.with_suffix(".html"), view="frames", frame=1, call=stone["call"])


def test_it_speaks_of_pipelines_and_counts_no_command_as_a_call(opened, game):
    _, recording, _ = game
    assert opened.text("h1") == "env › game"
    (frame,) = rows(recording, "frame", "--frames", 1)
    assert opened.value('.tiles [data-name="Calls"]') == frame["count"]
    assert opened.value('.tiles [data-name="Executed"]') == len(executed(recording, "--frames", 1))
    assert opened.text('.call [data-name="Pipeline"]') == "stone"
    assert not opened.count(".bar.unknown, .left-out")
    opened.click(".frame nav a", "Pipelines")
    counts = dict(zip(opened.column("groups", "Pipeline"), opened.column("groups", "Count")))
    assert {name: int(counts[name]) for name in WORK} == WORK


def test_a_draw_shows_the_counters_of_its_pass_as_such(opened, game):
    ledger, _, _ = game
    batches = ledger.events("batch")
    dispatch = [at for at, one in enumerate(batches) if "dispatch" in one["commands"]][1]
    colour = next(one for one in batches[dispatch + 1:] if "draw" in one["commands"])
    opened.click(".call a", "Counters")
    opened.click('[data-name="Counter"]', "VsThreads")
    assert opened.value('.call [aria-selected="true"] [data-name="The pass"]') == \
        expected(ledger.device, "RenderBasic", total([colour]))["VsThreads"] > 0
    opened.click('.frame [data-name="Pass"]', "Outside")
    opened.script("""go(toCall(selection.calls.find(({executed}) => !executed)))""")
    assert "whole frame" in opened.text(".of-frame")


def test_a_command_leads_to_its_submission_and_back(opened, game):
    _, recording, stone = game
    (submission,) = rows(recording, "submission", "--frames", 1)
    opened.click('[data-name="Submission"] a')
    assert opened.text(".call h2").split() == ["Submission", str(submission["submission"])]
    assert opened.value('.call [data-name="Time"]') == submission["gpu_ns"]
    assert opened.value('.call [data-name="Queued for"]') == submission["queued_ns"]
    assert opened.of('[data-name="Call"] data', "+e.value") == [
        row["call"] for row in executed(recording, "--frames", 1)]
    opened.click('[data-name="Call"]', str(stone["call"]))
    assert opened.text(".call h2") == f"vkCmdDraw (executed), command {stone['call']}"

    opened.script('go({view: "tables", table: "submission"})')
    opened.click('[data-name="Submission"]', str(submission["submission"] + 1))
    assert opened.value('.call [data-name="Frame"]') == 2


def test_the_traces_submissions_lie_around_their_batches(game):
    ledger, recording, _ = game
    spans = [event for event in trace_events(recording)
             if event.get("cat") == "submission" and event["args"]["dispatches"]]
    middles = [(one["started_ns"] + one["time_ns"]) / 2000 for one in ledger.events("batch")
               if "dispatch" in one["commands"]]
    assert len(spans) == 4
    for span, middle in zip(spans, middles, strict=True):
        assert span["ts"] < middle < span["ts"] + span["dur"]
