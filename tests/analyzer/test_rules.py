"""Each rule, on a simulated workload with that bottleneck and on a balanced one."""

import re
import shlex

import pytest
from analyzer_support import SCENE, invent, rows, simulated
from support.harness import ROOT, cli, program, run

# Events for each cycle, of the raw counters that the sets' equations read. Skylake GT2 has 24 EUs.
QUIET = "; ".join(f"rate {bank}{n} 0.02" for bank in "BC" for n in range(8))
BALANCED = f"draw-time 20ms; eu-active 0.6; {QUIET}; rate PERFCNT0 0.02"
STALLED = "eu-active 0.3"
BOTTLENECKS = [
    ("geometry", "sklgt2", "RenderPipeProfile", "rate C0 0.4"),
    ("geometry", "sklgt2", "RenderBasic", "rate A1 0.1; rate A6 0.01"),
    ("alu", "sklgt2", "RenderBasic", "eu-active 0.95"),
    ("alu", "hsw", "RenderBasic", "eu-active 0.95"),
    ("alu", "acmgt3", "RenderBasic", "eu-active 0.95"),
    ("occupancy", "sklgt2", "RenderBasic", "rate A7 2; rate A8 2"),
    ("occupancy", "sklgt2", "ComputeBasic", "eu-active 0.3; rate A13 3"),
    ("sampler", "sklgt2", "RenderBasic", "rate B2 0.5"),
    ("l3", "sklgt2", "L3_1", "rate B0 0.5"),
    ("l3", "sklgt2", "RenderBasic", f"{STALLED}; rate A32 2.5"),
    ("memory", "sklgt2", "RenderBasic", f"{STALLED}; rate C6 0.6"),
    ("memory", "sklgt2", "HDCAndSF", "rate PERFCNT0 0.6"),
    ("backend", "sklgt2", "RasterizerAndPixelBackend", "rate C7 0.6"),
]


def record(path, platform, set_name, script):
    run(*simulated(platform, "--driver", "crocus" if platform == "hsw" else "iris", "--script", script),
        "perfquery-cli", "record", "--calls", "-s", set_name, "-o", path, "--", SCENE, 2, 0)
    return path


def findings(recording, *options, status="found"):
    return {row["finding"]: row for row in rows(recording, "finding", *options) if row["status"] == status}


def test_placeholder():
    pass
