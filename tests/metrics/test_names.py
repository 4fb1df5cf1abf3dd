"""One command line on GPUs that call a counter differently, and how units read."""

import csv
import io
import json
import re

import pytest
from support.harness import CLI, cli, program, run

PLATFORMS = {"tglgt2": ["GpuBusy", "EuActive"], "mtlgt3": ["GpuBusy", "XveActive"],
             "lnl": ["GPU_BUSY", "XVE_ACTIVE"]}
ASKED = ["GpuBusy", "EuActive"]
WORK = ["sh", "-c",
        'printf "open\\ncontext 0\\ndraw 3000\\nflush\\n" | "$0" >/dev/null; sleep 0.02',
        program("drive")]


def output(sim, platform, folder, verb, form, asked=",".join(ASKED)):
    start = [*sim.command(platform, "--script", "draw-time 2ms"), CLI]
    chosen = ["-e", asked, "--format", form]
    if verb == "report":
        run(*start, "record", "-a", "-o", folder / "r", "--", *WORK)
        return cli("report", folder / "r", "--by", "total", *chosen).stdout
    if verb == "top":
        return run(*start, "top", "-n", 1, "-I", 500, *chosen).stdout
    return run(*start, "stat", "-a", "-r", 2, *chosen, "--", *WORK).stdout


@pytest.mark.parametrize("verb", ["stat", "report", "top"])
def test_csv_has_one_header_with_the_names_asked_for_and_each_gpus_own(verb, sim, tmp_path):
    headers = set()
    for platform, own in PLATFORMS.items():
        header, values = csv.reader(io.StringIO(output(sim, platform, tmp_path, verb, "csv")))
        row = dict(zip(header, values, strict=True))
        assert len(row) == len(header) and header[-1] == "flags"
        assert header.index("EuActive") == header.index("GpuBusy") + 1
        for suffix in ["", "_spread"][:1 + (verb == "stat")]:
            assert [row[name + suffix] for name in ASKED] == [row[name + suffix] for name in own]
        assert verb == "top" or 0 < float(row["EuActive"]) < float(row["GpuBusy"])
        headers.add(tuple(header))
    assert len(headers) == 1


@pytest.mark.parametrize("verb", ["stat", "report", "top"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_json_has_the_names_asked_for_and_the_gpus_own(verb, platform, sim, tmp_path):
    row, = json.loads(output(sim, platform, tmp_path, verb, "json", "gpubusy,EuActive"))["rows"]
    for values in [row["counters"], *([row["spread"]] if verb == "stat" else [])]:
        assert values.keys() == {*ASKED, *PLATFORMS[platform]}
        assert [values[name] for name in ASKED] == [values[name] for name in PLATFORMS[platform]]


def test_two_gpus_share_the_columns_of_top(sim, tmp_path):
    header, *rows = csv.reader(io.StringIO(output(sim, "tglgt2,bmg", tmp_path, "top", "csv")))
    assert len(set(header)) == len(header)
    assert [float(row[header.index(name)]) for row in rows
            for name in ("GpuBusy", "GPU_BUSY")] == [0] * 4


def test_an_alias_does_not_cover_another_counter_of_the_set(sim, tmp_path):
    (tmp_path / "mine.xml").write_text(
        '<metrics><set symbol_name="Mine" chipset="hsw" extends="Core">'
        '<counter symbol_name="GPU_BUSY" data_type="uint64" equation="7"/></set></metrics>')
    text = run(*sim.command("hsw"), CLI, "stat", "-a", "--xml", tmp_path / "mine.xml", "-s", "Mine",
               "-e", "GpuBusy,GPU_BUSY", "--format", "csv", "--", "true").stdout
    header, values = csv.reader(io.StringIO(text))
    assert header[1:-1] == ["GpuBusy", "GPU_BUSY"] and list(map(float, values[1:-1])) == [0, 7]


def test_intels_gbps_read_as_bytes_a_second_and_programs_still_get_the_word(sim, tmp_path):
    shown = {"12.5": "12.50 GB/s", "0.0025": "2.50 MB/s", "1500": "1.50 TB/s", "0": "0.00 B/s"}
    (tmp_path / "mine.xml").write_text(
        '<metrics><set symbol_name="Mine" chipset="bmg" extends="Core">' + "".join(
            f'<counter symbol_name="Rate{i}" data_type="float" units="gbps" equation="{value}"/>'
            for i, value in enumerate(shown)) + "</set></metrics>")
    table = run(*sim.command("bmg"), CLI, "stat", "-a", "--xml", tmp_path / "mine.xml", "-s",
                "Mine", "--", "true").stdout
    assert re.findall(r"(\S+ \S+)  Rate\d", table) == list(shown.values())

    listing = ["list", "GPU_MEMORY_BYTE_READ_RATE", "--platform", "bmg"]
    assert "GPU_MEMORY_BYTE_READ_RATE (GB/s)" in cli(*listing).stdout
    assert '"unit": "gbps"' in cli(*listing, "--format", "json").stdout
