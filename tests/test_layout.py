"""The folders of src/ depend on each other one way, as docs/architecture.md says."""

import graphlib
import json
import re
from collections import defaultdict

import pytest
from support.harness import BUILD, ROOT, run


def includes():
    """{folder: the other folders whose headers it includes}"""
    graph = defaultdict(set)
    for path in (ROOT / "src").rglob("*.[ch]"):
        folder = str(path.parent.relative_to(ROOT / "src"))
        graph[folder] |= set(re.findall(r'#include "(.*)/[^/]*"', path.read_text())) - {folder}
    return graph


def tops(graph):
    merged = defaultdict(set)
    for folder, others in graph.items():
        top = folder.split("/")[0]
        merged[top] |= {other.split("/")[0] for other in others} - {top}
    return merged


def test_folders_have_no_circles():
    for graph in includes(), tops(includes()):
        order = list(graphlib.TopologicalSorter(graph).static_order())
        assert order.index("util") < order.index("recorder") < order.index("cli")


def test_data_goes_one_way():
    graph = tops(includes())
    assert graph["sim"] == {"util"}
    assert not graph["capture"] & {"layer", "opencl", "recorder", "analysis"}
    assert "analysis" not in graph["recorder"] and "recorder" not in graph["analysis"]


@pytest.mark.unsanitized
def test_the_command_has_no_mutable_globals():
    objects = [BUILD / entry["output"]
               for entry in json.loads((BUILD / "compile_commands.json").read_text())
               if "src/cli/" in entry["file"]]
    listing = run("objdump", "-t", *objects).stdout
    assert len(objects) > 20 and " O " in listing
    assert [name for name in re.findall(r" O \.(?:bss|data|data\.rel|data\.rel\.local)\s.* (\S+)$",
                                        listing, re.M) if not name.startswith(("__", "."))] == []
