"""Ranges and endings on the page."""

import pytest
from analyzer_support import Browser, make_page, page_data
from recorder.recorder_support import Puppet
from support.harness import CLI, cli


@pytest.fixture
def browser():
    session = Browser()
    yield session
    session.close()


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
    assert f"died of SIGSEGV in frame {last}, inside glDebug" in browser.find(".notice.ended").text
    assert browser.find(".notice.kept").text.endswith("of the run were kept.")
    assert len(page_data(page)["ranges"]) == 2

    rows = browser.driver.execute_script("""
        const view = makeView(JSON.parse(document.getElementById("data").textContent).runs[0]);
        return listGraphRows(view, view.frames, listPlotted(view.frames));""")
    assert [number for number, time, _ in rows[1:-1] if time is None] == [last - 4.5]
    browser.click("button", "Whole run")
    browser.assert_quiet()
