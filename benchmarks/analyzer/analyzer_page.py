"""The analyzer's page for a million calls and a million samples: its size, and the time until a
browser has painted it and answered a click. The peer is the page of a hundred calls."""

import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from analyzer import analyzer_support as support

MOST_BYTES = 20e6
MOST_SECONDS = 2
ROUNDS = 5

# The second callback runs once the first frame has been painted.
CLICK_AND_PAINT = """
document.querySelector(".bar").click();
requestAnimationFrame(() => requestAnimationFrame(() => arguments[0](performance.now())));
"""


def seconds_until_usable(browser: Any, page: Path) -> tuple[float, float]:
    """By the wall clock, and in CPU time of the page's process, which a busy machine leaves be."""
    driver = browser.driver
    driver.switch_to.new_window("tab")
    driver.execute_cdp_cmd("Performance.enable", {})
    driver.get(page.as_uri())
    wall = driver.execute_async_script(CLICK_AND_PAINT) / 1000
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    driver.close()
    driver.switch_to.window(driver.window_handles[0])
    return wall, next(one["value"] for one in metrics if one["name"] == "ProcessTime")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        small = support.make_page(support.invent(Path(folder, "small"), 5, 19, 100))
        recording = support.invent(Path(folder, "large"), 1000, 999, 10**6)
        start = sum(os.times()[2:4])
        large = support.make_page(recording)
        writing = sum(os.times()[2:4]) - start
        size = large.stat().st_size
        browser = support.Browser()
        try:
            rounds = [[seconds_until_usable(browser, page) for page in (small, large)]
                      for _ in range(ROUNDS)]
        finally:
            browser.close()
    peer, ours = ([statistics.median(times) for times in zip(*side)] for side in zip(*rounds))
    print(f"page: {size / 1e6:.1f} MB (goal: under {MOST_BYTES / 1e6:.0f}), "
          f"written in {writing:.1f} s of CPU time")
    for clock, large_s, small_s in zip(("wall", "CPU"), ours, peer):
        print(f"usable after {large_s:.2f} s of {clock} time (goal: under {MOST_SECONDS}), "
              f"{large_s / small_s:.1f} times the {small_s:.2f} s of a tiny page")
    return int(size >= MOST_BYTES or min(ours) >= MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
