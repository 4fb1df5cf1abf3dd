"""Custom events and derived metrics, from the XML to the counts."""

import json
import operator
import xml.etree.ElementTree as ElementTree

import pytest
from support.harness import MESA_SOURCE, ROOT, Script, cli, program

EXAMPLES = ROOT / "xml/examples"
COMPARISONS = {"gt": operator.gt, "eq": operator.eq, "ge": operator.ge, "lt": operator.lt,
               "ne": operator.ne, "le": operator.le}


def write_set(folder, platform, base, *children, name="mine.xml"):
    path = folder / name
    path.write_text(f'<metrics><set symbol_name="Mine" chipset="{platform}" extends="{base}">'
                    f'{"".join(children)}</set></metrics>')
    return path


def event(counter, comparison="eq", value=0, mask=0xFC00, source="noa"):
    return (f'<event symbol_name="E{counter}" counter="{counter}" comparison="{comparison}" '
            f'value="{value}" mask="{mask}" source="{source}"/>')


def listed(platform, set_name, *options):
    done = cli("list", "--platform", platform, "--set", set_name, "--format", "json", *options)
    return json.loads(done.stdout)["platforms"][0]["sets"][0]


def names(platform, set_name, *options):
    return {counter["name"] for counter in listed(platform, set_name, *options)["counters"]}


def measure(sim, platform, path, set_name):
    with Script(*sim.command(platform, "--script", "draw-time 5ms"), program("drive")) as gpu:
        gpu(f"xml {path}; open; context 0")
        return gpu(f"begin 0 {set_name}; draw 300; end 0; wait 0")["counters"]


@pytest.mark.parametrize("platform", ["hsw", "bdw", "sklgt2", "icl", "tglgt2", "acmgt3"])
def test_each_comparison_counts_its_share_of_the_cycles(platform, sim, tmp_path):
    """The simulator's signals 9:0 count the cycles, so each value comes once in 1,024."""
    path = write_set(tmp_path, platform, "RenderBasic",
                     *(event(i, name, 100) for i, name in enumerate(COMPARISONS)))
    counters = measure(sim, platform, path, "Mine")
    for i, holds in enumerate(COMPARISONS.values()):
        share = sum(holds(signal, 100) for signal in range(1024)) / 1024
        assert counters[f"E{i}"] == sim.ledger.span()[f"B{i}"]
        assert counters[f"E{i}"] == pytest.approx(counters["GpuCoreClocks"] * share, abs=256)


def test_an_edited_file_gets_a_new_uuid_and_a_renamed_one_keeps_it(tmp_path):
    def uuid(*children):
        return listed("hsw", "Mine", "--xml", write_set(tmp_path, "hsw", "Core", *children))["uuid"]

    edits = [[], [event(0)], [event(1)], [event(0, "ne")], [event(0, value=1)],
             [event(0, mask=1)], [event(0, source="previous")]]
    assert len({uuid(*edit) for edit in edits}) == len(edits)
    assert uuid(event(0)) == uuid(event(0).replace("E0", "Renamed"))
    assert uuid() == listed("hsw", "Core")["uuid"]


def lost(folder, platform, base, *children):
    path = write_set(folder, platform, base, *children)
    return names(platform, base.split()[0]) - names(platform, "Mine", "--xml", path)


def test_counters_of_a_reprogrammed_b_counter_are_left_out(tmp_path):
    assert lost(tmp_path, "hsw", "RenderBasic", event(0)) == {"Sampler0Busy", "SamplersBusy"}
    assert lost(tmp_path, "hsw", "Core", event(7)) == {
        "GpuCoreClocks", "AvgGpuCoreFrequency", "GpuBusy", "EuActive", "EuStall"}


def test_so_are_events_that_watch_it(tmp_path):
    """In TestOa, B6 and B7 watch B3 and B4, and B5 watches B4, which watches B5."""
    assert lost(tmp_path, "sklgt2", "TestOa", event(3)) == {"Counter3", "Counter6", "Counter7"}
    assert lost(tmp_path, "sklgt2", "TestOa", event(5)) == {f"Counter{n}" for n in (4, 5, 6, 7)}


def test_so_are_counters_whose_registers_or_routing_are_overwritten(tmp_path):
    def config(kind, address):
        return (f'<register_config type="{kind}"><register address="{address}" value="5"/>'
                "</register_config>")

    assert lost(tmp_path, "sklgt2", "TestOa", config("OA", 0x2778)) == {"Counter1"}
    assert len(lost(tmp_path, "sklgt2", "TestOa", config("NOA", 0x9888))) == 9
    assert "EuFpuBothActive" in lost(tmp_path, "sklgt2", "RenderBasic", config("FLEX", 0xE458))
    assert "Sampler0Busy" in lost(tmp_path, "hsw", "RenderBasic MemoryReads")
    assert "XVE_ACTIVE" in lost(tmp_path, "bmg", "RenderBasic", config("OA", 0x13000))


@pytest.mark.parametrize("platform, first", [("sklgt2", 0x2770), ("icl", 0x2770),
                                             ("tglgt2", 0xD940), ("acmgt1", 0xD940)])
def test_events_write_the_registers_that_intel_writes(platform, first, tmp_path):
    """Saying TestOa's events again by their fields changes no register, so it loses no counter."""
    root = ElementTree.parse(MESA_SOURCE / f"src/intel/perf/oa-{platform}.xml").getroot()
    values = {int(write.get("address"), 0): int(write.get("value"), 0)
              for write in root.find("set[@symbol_name='TestOa']").iter("register")}
    events = [event(n, ["any-equal", *COMPARISONS][control & 7], control >> 3 & 0xFFFF,
                    values[first + 8 * n + 4], ["noa", "previous", "boolean"][control >> 19])
              for n in (0, 1, 3, 4, 5, 6, 7) for control in [values[first + 8 * n]]]
    assert not lost(tmp_path, platform, "TestOa", *events)


@pytest.mark.parametrize("platform, file, set_name", [
    ("hsw", "events.xml", "HalfClock"), ("tglgt2", "events.xml", "HalfClock"),
    ("sklgt2", "registers.xml", "RawHalfClock")])
def test_the_examples_that_halve_the_clock(platform, file, set_name, sim):
    counters = measure(sim, platform, EXAMPLES / file, set_name)
    assert counters["EveryOtherCycle"] == pytest.approx(counters["GpuCoreClocks"] / 2, abs=1)


def test_the_other_examples(sim):
    assert (listed("icl", "HalfClock", "--xml", EXAMPLES / "events.xml")["uuid"]
            == listed("icl", "RawHalfClock", "--xml", EXAMPLES / "registers.xml")["uuid"])
    reads = measure(sim, "hsw", EXAMPLES / "events.xml", "UnitReads")
    assert reads["VertexFetchShare"] == pytest.approx(100 / 256, rel=0.01)
    derived = measure(sim, "sklgt2", EXAMPLES / "derived.xml", "Geometry")
    assert derived["ClocksPerPrimitive"] == derived["GpuCoreClocks"] / 100
