"""What the build makes of our XML and Intel's, and how `list` shows it."""

import csv
import io
import json
import re
import xml.etree.ElementTree as ElementTree

import pytest
from support.harness import BUILD, CLI, DEPS, MESA_SOURCE, ROOT, cli, run
from support.reference import PLATFORMS, intel_sets, metrics_folder

OUR_XML = [ROOT / f"xml/{name}.xml" for name in ("platforms", "aliases", "statistics", "core")]


def catalog(*options, program=CLI):
    """{platform: {set: {counter: its JSON}}}"""
    listing = json.loads(run(program, "list", "--format", "json", *options).stdout)
    assert listing["schema"] == 1
    return {platform["name"]: {s["name"]: {c["name"]: c for c in s["counters"]}
                               for s in platform["sets"]} for platform in listing["platforms"]}


@pytest.fixture(scope="module")
def everything():
    return catalog("--platform", "all")


def test_every_counter_of_intels_is_listed_as_intel_wrote_it(everything):
    assert list(everything) == PLATFORMS
    total = 0
    for platform in PLATFORMS:
        for name, counters in intel_sets(platform).items():
            total += len(counters) * (platform != "ptl")
            assert ([(c["name"], c["unit"], c["equation"].split())
                     for c in everything[platform][name].values()]
                    == [(symbol, c["units"], c["equation"].split())
                        for symbol, c in counters.items()])
    assert total == 35943


# Other names of Intel's for the same event, and its sets for the media engines' own OA unit.
SAME_EVENT = {"SamplerTexels": "SamplerAccesses SAMPLER_2X2_READ", "SamplesWritten": "PIXEL_WRITE",
              "CsThreads": "XVE_COMPUTE_THREAD_COUNT", "SamplesBlended": "PIXEL_BLEND",
              "RasterizedPixels": "RASTERIZER_SAMPLE_OUTPUT",
              "SamplesKilledInPs": "SHADER_PIX_KILL",
              "ShaderAtomics": "XVE_ATOMIC_ACCESS_COUNT",
              "ShaderBarriers": "XVE_BARRIER_MESSAGE_COUNT"}
MEDIA_SETS = {"MediaSet1", "MediaSet2", "TestOam"}


def reads(counter):
    return set(re.findall(r"\b(?:A|PEC|B|C) \d+ READ", counter["equation"]))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_core_reads_only_what_means_the_same_in_all_of_intels_sets(platform, everything):
    # The smallest DG2 has no graphics sets of its own, so its larger sibling's count too.
    intels = [(reads(c), c["name"], c["equation"])
              for other in {platform, platform.replace("acmgt1", "acmgt3")}
              for name, counters in everything[other].items() if name not in {"Core", *MEDIA_SETS}
              for c in counters.values()]
    core = everything[platform]["Core"]
    assert {"GpuTime", "GpuCoreClocks", "IaVertices"} <= core.keys()
    for counter in (c for c in core.values() if reads(c) - {"B 7 READ"}):  # Core programs B7
        own, synonyms = reads(counter), SAME_EVENT.get(counter["name"], "").split()
        assert {(name, equation) for raw, name, equation in intels
                if raw == own and name not in synonyms} == {(counter["name"], counter["equation"])}


@pytest.mark.parametrize("platform", ["bdw", "sklgt2", "icl"])
def test_core_chooses_the_eu_events_as_intels_sets_do(platform):
    flex = ".//register[@address='{}']"
    intels = ElementTree.parse(MESA_SOURCE / f"src/intel/perf/oa-{platform}.xml")
    wanted = intels.find("set[@symbol_name='RenderBasic']").find(flex.format("0x0000E458"))
    ours = ElementTree.parse(ROOT / "xml/core.xml").find(flex.format("0xE458"))
    assert int(ours.get("value"), 0) == int(wanted.get("value"), 0)


def test_aliases_are_intels_names_of_one_unit_and_never_meet_in_a_set(everything):
    for alias in ElementTree.parse(ROOT / "xml/aliases.xml").getroot():
        names = set(alias.get("names").split())
        found = [[c for c in counters.values() if c["name"] in names]
                 for sets in everything.values() for counters in sets.values()]
        assert {c["name"] for counters in found for c in counters} == names
        assert max(map(len, found)) == 1
        units = {c["unit"] for counters in found for c in counters}
        assert len(units) == 1 or not units & {"percent", "bytes"}, (names, units)


def test_search_finds_aliases_descriptions_and_globs():
    def found(*options):
        return {name for sets in catalog(*options).values() for s in sets.values() for name in s}

    assert found("euactive", "--platform", "bmg") == {"XVE_ACTIVE"}
    assert "GpuTime" in found("time elapsed on the gpu", "--platform", "hsw")
    assert found("?sthreads", "--platform", "hsw") == {f"{s}sThreads" for s in "VHDGPC"}


def test_the_tables_show_platforms_then_sets_then_counters():
    assert re.search(r"^bmg +\d+ +\d+ +Battlemage", cli("list", "--platform=all").stdout, re.M)
    assert re.search(r"^RenderBasic +70 ", cli("sim", "--", CLI, "list").stdout, re.M)
    assert cli("list", "sampler0busy", "--platform", "HSW").stdout.splitlines() == [
        "Sampler0Busy (percent)",
        "    " + intel_sets("hsw")["RenderBasic"]["Sampler0Busy"]["description"],
        "    = B 0 READ 100 UMUL $GpuCoreClocks FDIV", "    on hsw: RenderBasic"]


def test_platforms_that_share_pci_ids_are_told_apart_unless_the_gpu_sleeps():
    def listed(*options):
        done = cli("sim", "--platform", "mtlgt3", *options, "--", CLI, "list", "-s", "Core",
                   "--format", "json")
        return [platform["name"] for platform in json.loads(done.stdout)["platforms"]]

    assert listed() == ["mtlgt3"]
    assert listed("--script", "suspend 1") == ["mtlgt2", "mtlgt3"]


def test_csv_holds_what_json_does(everything):
    rows = csv.DictReader(io.StringIO(cli("list", "--platform=tglgt2", "--format=csv").stdout))
    assert [(row["set"], row["counter"], row["description"]) for row in rows] == [
        (name, c["name"], c["description"])
        for name, counters in everything["tglgt2"].items() for c in counters.values()]


def test_a_device_lacks_its_fused_off_counters():
    def shown(*options):
        return cli("sim", "--platform", "sklgt2", *options, "--", CLI, "list", "--device",
                   "00:02.0", "-s", "RenderBasic").stdout

    assert "Sampler1Busy (" in shown() and "Sampler1Busy (" not in shown("--fuse", "2")


@pytest.mark.parametrize("options, nearest", [
    (["--platform", "skl2"], "sklgt2"), (["EuActiev", "--platform", "hsw"], "EuActive"),
    (["--platform", "hsw", "-s", "RendrBasic"], "RenderBasic"),
    (["--platform", "all", "-s", "RendrBasic"], "RenderBasic")])
def test_a_misspelt_name_gets_the_nearest(options, nearest):
    assert f"nearest: {nearest}" in cli("list", *options, status=1).stderr


@pytest.mark.parametrize("platform",
                         "hsw bdw chv bxt icl tglgt2 acmgt1 mtlgt2 arlgt2 bmg ptl".split())
def test_intels_registers_pass_the_allow_list_as_a_users_file(platform):
    path = metrics_folder(platform) / f"oa-{platform}.xml"
    assert "RenderBasic" in cli("list", "--xml", path, "--platform", platform).stdout


def test_a_build_without_intels_sets_offers_core_and_names_the_option():
    bare = BUILD / "tests/metrics/cli-without-intel"
    offered = {name: set(sets) for name, sets in catalog("--platform=all", program=bare).items()}
    assert offered == dict.fromkeys(PLATFORMS, {"Core", "PipelineStatistics"})
    for options in (["--platform=hsw", "-s", "RenderBasic"], ["--platform=all", "-s", "TestOa"],
                    ["--xml", ROOT / "xml/examples/events.xml"]):
        assert "-Dmesa-source" in run(bare, "list", *options, status=1).stderr


def test_the_xml_of_mesa_22_compiles_and_links(tmp_path):
    files = sorted((DEPS / "mesa-22.3.6/src/intel/perf").glob("oa-*.xml"))
    assert len(files) >= 19
    run(BUILD / "src/oa-metrics/oa-generate", tmp_path / "tables.c", *OUR_XML, "--intel", *files)
    run("cc", "-c", "-iquote", ROOT / "src", "tables.c", cwd=tmp_path)
    assert b"RenderPipeProfile" in (tmp_path / "tables.o").read_bytes()
