"""Variables that stand for a GPU's units, and the forms that other tools' metric files take."""

import json

import pytest
from support.harness import CLI, cli, run

UNKNOWN = "it depends on units of this GPU whose number or place is not known"


def write_set(folder, platform, counters, attributes='extends="Core"'):
    path = folder / "mine.xml"
    path.write_text(f'<metrics><set symbol_name="Mine" chipset="{platform}" {attributes}>'
                    + "".join(f'<counter symbol_name="{name}" data_type="uint64" {rest}/>'
                              for name, rest in counters.items()) + "</set></metrics>")
    return path


def measure(sim, folder, platform, options, counters, *attributes):
    """The row of `stat`, which a recording must give too, with no file to load."""
    start = [*sim.command(platform, *options), CLI]
    chosen = ["-a", "--xml", write_set(folder, "all", counters, *attributes), "-s", "Mine"]
    run(*start, "record", *chosen, "-o", folder / "r", "--", "true")
    rows = [json.loads(done.stdout)["rows"][0] for done in (
        run(*start, "stat", *chosen, "--format", "json", "--", "true"),
        cli("report", folder / "r", "--by", "total", "--format", "json"))]
    live, recorded = ({name: row["reasons"].get(name, row["counters"][name])
                       for name in counters if name in row["counters"]} for row in rows)
    assert live == recorded
    return live


def reading(*names):
    return {f"X{name}": f'equation="${name}"' for name in names}


@pytest.mark.parametrize("platform, fused", [("lnl", 0), ("bmg", 0x21), ("bmg", 0xf0)])
def test_xe2_has_intels_numbers_of_units(platform, fused, sim, tmp_path):
    """metrics-discovery: four cores, two pixel pipes and one geometry pipe to a slice, four banks
    to a node, and an SQIDI for each node. The simulated kernel reports eight banks."""
    cores = [f"GtXeCore{n}" for n in range(24)]
    found = measure(sim, tmp_path, platform, ["--fuse", str(fused)], reading(
        "DepthPipeTotalCount", "ColorPipeTotalCount", "GeometryPipeTotalCount", "L3BankTotalCount",
        "L3NodeTotalCount", "SqidiTotalCount", "VectorEnginePerXeCoreCount", *cores))
    mask = sim.ledger.device["subslice_mask"]
    slices = len({n // 4 for n in range(64) if mask >> n & 1})
    assert list(found.values()) == [2 * slices, 2 * slices, slices, 8, 2, 2,
                                    sim.ledger.device["eus"] / bin(mask).count("1"),
                                    *(mask >> n & 1 for n in range(24))]


@pytest.mark.parametrize("platform, fused, wanted", [
    ("ptl", 0, [2, 4, 2, 8, 2, 2, 10, 1, 1]), ("ptl", 0xfc0, [1, 2, 1, 8, 2, 2, 10, 1, 0]),
    ("ptl", 0x20, [2, 4, 2, 8, 2, 2, 10, 0, 1]), ("wcl", 0, [1, 2, 1, 4, 1, 2, 10, 0, 0])])
def test_xe3_has_intels_numbers_of_units(platform, fused, wanted, sim, tmp_path):
    """metrics-discovery: six cores to a slice, and two SQIDIs even where there is one node."""
    found = measure(sim, tmp_path, platform, ["--fuse", str(fused)], reading(
        "SliceTotalCount", "DepthPipeTotalCount", "GeometryPipeTotalCount", "L3BankTotalCount",
        "L3NodeTotalCount", "SqidiTotalCount", "VectorEngineThreadsCount", "GtXeCore5",
        "GtXeCore6"))
    assert list(found.values()) == wanted


def test_what_the_kernel_does_not_tell_costs_only_the_counters_that_need_it(sim, tmp_path):
    unknown = {**reading("DepthPipeTotalCount", "L3BankTotalCount", "SqidiTotalCount"),
               "Derived": 'equation="$GpuTime $XL3BankTotalCount UMUL 1 UADD"',
               "Perhaps": 'equation="5" availability="$GtXeCore1"'}
    known = {"Five": 'equation="5"', "Second": 'equation="$GtSlice0DualSubslice1"',
             "Absent": 'equation="5" availability="$GtSlice0DualSubslice9"'}
    assert measure(sim, tmp_path, "tglgt2", [], {**unknown, **known}) == {
        **dict.fromkeys(unknown, UNKNOWN), "Five": 5, "Second": 1}


def test_a_media_set_of_xe2_loads_and_takes_no_counts_from_the_wrong_unit(sim, tmp_path):
    assert measure(sim, tmp_path, "bmg", [], {"Video": 'equation="A 2 READ"'},
                   'extends="Core" oa_format="128B_MPEC8_NOA16"') == {"Video": UNKNOWN}


def test_intels_sets_for_an_unknown_gpu_are_left_out_with_one_warning(tmp_path):
    (tmp_path / "new.xml").write_text("<metrics>" + "".join(
        f'\n<set symbol_name="S{i}" chipset="{chipset}" hw_config_guid="{i}">'
        f'<counter symbol_name="C" data_type="uint64" equation="{equation}"/></set>'
        for i, (chipset, equation) in enumerate([("XYZ", "$NewUnits"), ("XYZ", 1), ("HSW", 1)]))
        + "</metrics>")
    done = cli("list", "--xml", "new.xml", "--platform", "hsw", cwd=tmp_path)
    warning, = done.stderr.splitlines()
    assert 'new.xml:2: unknown platform "XYZ", whose sets are left out' in warning
    assert "\nS2 " in done.stdout and "\nS1 " not in done.stdout
