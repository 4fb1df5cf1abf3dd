"""The manual's commands work, its links lead somewhere, and the demo shows the truth."""

import json
import os
import re

import pytest
from support.harness import BUILD, ROOT, Ledger, cli, report, run
from support.reference import expected, intel_sets

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_of(page):
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return re.findall(r"^\$ ((?:.*\\\n)*.*)", "".join(blocks), re.M)


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", filter(commands_of, PAGES), ids=lambda page: page.name)
def test_the_commands_of_a_page(page, tmp_path):
    path = os.pathsep.join([str(BUILD), str(BUILD / "examples"), os.environ["PATH"]])
    run("bash", "-exc", "\n".join(commands_of(page)), cwd=tmp_path, env={"PATH": path})


@each_page
def test_links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]


def test_the_readme_lists_every_page():
    assert not [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()
    ]


@pytest.mark.unsanitized
def test_the_demo():
    done = run(ROOT / "scripts/demo")
    output = done.stdout
    ledger = Ledger(ROOT / "build/demo-ledger.jsonl")
    wanted = expected(ledger.device, "RenderBasic", ledger.span())
    printed = [float(line.split()[0]) for line in output.splitlines()[2:2 + len(wanted)]]
    assert "Mesa 20.3.5" in output and "SIMULATED" in output
    assert printed == pytest.approx([value or 0 for value in wanted.values()], abs=1e-3)
    sets = intel_sets("hsw")["RenderBasic"]
    assert [line.split(maxsplit=2)[1:] for line in output.splitlines()[2:2 + len(wanted)]] == [
        [sets[name]["units"], sets[name]["name"]] for name in wanted]
    assert "simulated" in (ROOT / "build/demo.html").read_text()

    assert ' 1. Uploads to texture "tile atlas"' in done.stderr and "16.00 MiB" in done.stderr
    frames = report(ROOT / "build/demo.record", "--by", "frame")["rows"]
    assert not [row for row in frames if row["stutter"] and row["detailed"]]
    assert "profiler" not in json.dumps([row.get("causes") for row in frames]).lower()


def test_the_mended_example_uploads_only_its_tile(tmp_path):
    cli("record", "--calls=glTexSubImage2D", "--no-gpu-time", "--frames", "1-3", "-o",
        tmp_path / "r", "--", BUILD / "examples/slow-map", "mended")
    assert [row["size_bytes"] for row in report(tmp_path / "r", "--by", "call")["rows"]] == [
        64 * 64 * 4] * 3
