"""The recordings and pages that the analyzer's tests and benchmark share."""

import json
import re

import pytest
from support.harness import CLI, cli, program, run

SCENE = program("analyzer/scene")
ANALYZE_ALL = [CLI, "analyze", "--detail", "all"]

# Firefox takes long to start, and runs none of our C.
IN_BOTH = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.unsanitized)], indirect=True)


def simulated(platform, *options):
    return [CLI, "sim", "--platform", platform, *options, "--"]


def invent(path, frames=100, calls=20, samples=0, frame_us=10000, swap_us=100, gpu_us=9000):
    """tests/analyzer/invent.c says what is in it."""
    run(*(simulated("sklgt2") if samples else []), program("analyzer/invent"), path, frames, calls,
        samples, frame_us, swap_us, gpu_us)
    return path


def rows(recording, by, *options):
    return json.loads(cli("report", recording, "--by", by, "--format", "json",
                          *options).stdout)["rows"]


def trace_events(recording, *options):
    return json.loads(cli("report", recording, "--format", "trace", *options).stdout)["traceEvents"]


def make_page(recording, *options):
    page = recording.with_suffix(".html")
    cli("report", recording, "--format", "html", "-o", page, *options)
    return page


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])["runs"][0]
