"""The analyzer's page for a million calls and a million samples: its size, the time until a browser
has painted it, and the time of each action. The peer is the page of a hundred calls."""

import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from analyzer import analyzer_support as support
from analyzer.browsers import Chromium

MOST_BYTES = 20e6
MOST_SECONDS = 2
MOST_ACTION_SECONDS = 0.1
ROUNDS = 3

# The second callback runs once the first frame has been painted.
AND_PAINT = """;
return new Promise((done) =>
    requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))));
"""
ACTIONS = {
    "open the frames": 'go({view: "frames"})',
    "pick a draw": 'document.querySelector(".bar").click()',
    "sort the calls": 'go({"calls-sort": "Function"})',
    "sort them by time": 'go({"calls-sort": "-CPU"})',
    "search them": 'go({"calls-search": "139 ms"})',
    "end the search": 'go({"calls-search": null})',
    "scroll them": 'document.querySelector(".calls .grid").scrollTop += 9000',
    "split by function": 'go({by: "function"})',
    "go to a stutter": "stepFrames(1, (frame) => frame.stutter)",
    "zoom the graph": 'go({zoom: "10-200"})',
    "open the timeline": 'go({view: "timeline"})',
    "show the whole run": 'document.querySelector("[data-focus=\'Whole run\']").click()',
    "zoom in": 'document.querySelector("[data-focus=\'Zoom in\']").click()',
    "change a track": 'go({track1: "VsThreads"})',
    "open the table of frames": 'go({view: "tables", table: "frame"})',
    "go to the summary": 'go({view: "summary"})',
}


def cpu_seconds(driver: Any, clock: str) -> float:
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(one["value"] for one in metrics if one["name"] == clock))


def measure(browser: Any, page: Path) -> list[float]:
    """Opening by the wall clock, and in CPU time of the page's process, which a busy machine leaves
    be. Then each action, in CPU time of the page's thread."""
    driver = browser.driver
    driver.switch_to.new_window("tab")
    driver.execute_cdp_cmd("Performance.enable", {})
    driver.get(page.as_uri())
    times = [browser.script(AND_PAINT) / 1000, cpu_seconds(driver, "ProcessTime")]
    for action in ACTIONS.values():
        start = cpu_seconds(driver, "ThreadTime")
        browser.script(action + AND_PAINT)
        times.append(cpu_seconds(driver, "ThreadTime") - start)
    browser.assert_quiet()
    driver.close()
    driver.switch_to.window(driver.window_handles[0])
    return times


def report(browser: Any, name: str, recording: Path) -> bool:
    start = sum(os.times()[2:4])
    page = support.make_page(recording)
    writing, size = sum(os.times()[2:4]) - start, page.stat().st_size
    recording.unlink()
    rounds = [measure(browser, page) for _ in range(ROUNDS)]
    wall, cpu, *actions = [float(statistics.median(times)) for times in zip(*rounds)]
    slowest = sorted(zip(actions, ACTIONS), reverse=True)[:4]
    print(f"{name}: {size / 1e6:.1f} MB, written in {writing:.1f} s of CPU time; "
          f"painted after {wall:.2f} s, or {cpu:.2f} s of CPU time\n  slowest actions: "
          + ", ".join(f"{what} {1000 * seconds:.0f} ms" for seconds, what in slowest), flush=True)
    return size < MOST_BYTES and min(wall, cpu) < MOST_SECONDS and \
        max(actions) < MOST_ACTION_SECONDS


def main() -> int:
    print(f"goals: under {MOST_BYTES / 1e6:.0f} MB, painted in {MOST_SECONDS} s, "
          f"each action in {1000 * MOST_ACTION_SECONDS:.0f} ms")
    shapes = {"a hundred calls": (5, 19, 100), "1,000 frames of 1,000 calls": (1000, 999, 10**6),
              "10 frames of 100,000 calls": (10, 99999, 100, 10**6)}
    browser = Chromium()
    try:
        with tempfile.TemporaryDirectory() as folder:
            met = [report(browser, name, support.invent(Path(folder, "r"), *shape))
                   for name, shape in shapes.items()]
    finally:
        browser.close()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
