"""What users have from a release still works: see pack.py for what the archives hold."""

import json
import re
from pathlib import Path

import pytest
from support.harness import BUILD, CLI, cli, report, run
from support.reference import expected

RECORDINGS = ["whole-gpu", "xe", "batches", "units", "calls", "analyze", "telemetry", "lines",
              "selftest"]

# Judgements, which CHANGELOG.md lists as corrected, and words. Every measured value must be equal.
MAY_CHANGE = {"stutter", "cause", "causes", "usual_ns", "reasons"}


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")),
                ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    run("tar", "-xf", request.param, "-C", folder)
    return folder


def correct_times(samples, last_row):
    """0.1.0 counted from the first report, which can come a moment before the recording begins."""
    lead_ns = samples[-1]["time_ns"] - last_row["time_ns"]
    assert 0 <= lead_ns < 2e6
    for sample in samples:
        sample["time_ns"] = max(0, sample["time_ns"] - lead_ns)


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_opens_whole_in_every_view_that_it_had(release, name):
    path = release / f"recordings/{name}.record"
    views = json.loads(path.with_suffix(".json").read_text())
    assert views.pop("finding") and report(path, "--by", "finding")["rows"] and views
    for view, then in views.items():
        rows = report(path, "--by", view)["rows"]
        assert len(rows) == len(then["rows"]), view
        if view == "sample":
            correct_times(then["rows"], rows[-1])
        for row, old in zip(rows, then["rows"]):
            kept = old.keys() - MAY_CHANGE
            assert {key: row.get(key, "gone") for key in kept} == {key: old[key] for key in kept}
        table = cli("report", path, "--by", view, "--format", "csv").stdout
        assert len(table.splitlines()) >= len(rows)
    assert cli("report", path, "--format", "html").stdout.endswith("</html>\n")
    assert json.loads(cli("report", path, "--format", "trace").stdout)["traceEvents"]


def test_its_xml_loads(release):
    for path in release.glob("xml/examples/*.xml"):
        name, chipset = (re.search(rf'<set [^>]*?{key}="(\w+)', path.read_text())[1]
                         for key in ("symbol_name", "chipset"))
        platform = "hsw" if chipset in ("hsw", "gen75") else "sklgt2"
        assert name in cli("list", "--platform", platform, "--xml", path).stdout
    rows = report(release / "recordings/analyze.record", "--by", "finding", "--rules",
                  release / "xml/rules.xml")["rows"]
    assert "alu" in {row["finding"] for row in rows if row["status"] == "found"}


def build_example(release, name):
    """Against that release's headers and today's library, as a binary of that time would be."""
    library, examples = BUILD / "src/perfquery", release / "examples"
    run("cc", "-o", release / name, examples / f"{name}.c", examples / "common.c",
        f"-I{release}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lperfquery", "-lEGL",
        "-lOpenGL")
    return release / name


@pytest.mark.unsanitized
@pytest.mark.parametrize("name, before", [("intel-query", [CLI, "run", "--"]),
                                          ("amd-monitor", [CLI, "run", "--"]), ("own-batch", [])])
def test_its_examples_read_the_true_counters(release, name, before, sim):
    output = run(*sim.command("hsw"), *before, build_example(release, name)).stdout
    truth = expected(sim.ledger.device, "RenderBasic", sim.ledger.span())
    assert re.search(rf"\b{truth['GpuCoreClocks']}\b", output) and "simulated" in output.lower()


@pytest.mark.unsanitized
def test_its_engine_records_its_frames(release, tmp_path):
    run(build_example(release, "engine-loop"), tmp_path / "r")
    then = json.loads((release / "recordings/telemetry.json").read_text())["scope"]["rows"]
    assert {row["scope"]: row["count"] for row in report(tmp_path / "r", "--by", "scope")["rows"]
            } == {row["scope"]: row["count"] for row in then}
