"""Ranges and endings on the page."""

from analyzer_support import make_page, page_data
from recorder.recorder_support import Puppet
from support.harness import CLI, cli
from timeline_support import Timeline


def test_it_tells_of_a_crash_and_draws_no_line_between_ranges(browser, tmp_path):
    with Puppet(tmp_path, CLI, "record", "--calls", "--paused", "--duration", "2", "-o", "r.record",
                status=139) as puppet:
        puppet("frames 1")
        cli("capture", puppet.process.pid)
        puppet.go_on_until("wrote")
        puppet("frames 30")
        cli("capture", puppet.process.pid)
        last = puppet("frames 5")
        print("crash", file=puppet.process.stdin, flush=True)
    page = make_page(tmp_path / "r.record")
    browser.open(page)
    assert f"died of SIGSEGV in frame {last}, inside glDebug" in browser.text(".ended")
    assert browser.is_in_view(".ended") and "exited normally" not in browser.text(".outcome")
    assert browser.text(".notice.kept").endswith("of the run were kept.")

    rows = browser.script("""const {frames} = selection.model;
        return FrameGraph.prototype.listRows.call({model: selection.model, frames,
                                                   plotted: listPlotted(frames)});""")
    assert [number for number, time, _ in rows[1:-1] if time is None] == [last - 4.5]
    browser.click(".ended a")
    assert browser.text(".frame h2").split()[1] == str(last)

    first, second = page_data(page)["ranges"]
    timeline = Timeline(browser, page, span=f"{first['end']}_{second['start']}")
    assert timeline.describe((first["end"] + second["start"]) / 2, lane=0) == "Not recorded"
