"""A custom B counter on Haswell, through both GL extensions on the real i965."""

import pytest
from support.gl import GL, Driver
from support.harness import CLI

XML = """<metrics><set symbol_name="Mine" chipset="hsw" extends="RenderBasic">
  <event symbol_name="Low" counter="0" comparison="lt" value="{}" mask="0xFC00"/>
  <counter symbol_name="LowShare" data_type="float" equation="$Low $GpuCoreClocks FDIV"/>
</set></metrics>"""


def test_it_reads_back_right_and_again_after_an_edit(sim, tmp_path):
    """The kernel still holds the registers of the file as it was before the edit."""
    old, path = tmp_path / "old.xml", tmp_path / "mine.xml"
    old.write_text(XML.format(256))
    driver = Driver("i965", "hsw", ("--script", "draw-time 5ms"), wrapper=(
        "sh", "-c", f'{CLI} register --xml {old} Mine >&2; exec "$@"', "sh"))
    for limit, configurations in ((256, 1), (768, 2)):
        path.write_text(XML.format(limit))
        with GL(driver, sim, env={"PERFQUERY_XML": path}) as gl:
            query = gl.query_id("Mine")
            intel = dict(gl.read(query, gl.measure(query)))
            monitor = gl.monitor(gl.group_names().index("Mine"))
            gl.BeginPerfMonitorAMD(monitor)
            gl("draw 2400")
            gl.EndPerfMonitorAMD(monitor)
            amd = dict(gl.read_monitor(monitor))
        assert len(sim.ledger.events("config-add")) == configurations
        for values, first in ((intel, 0), (amd, 2)):
            assert values["Low"] == sim.ledger.span(first, first + 1)["B0"]
            assert values["LowShare"] == pytest.approx(limit / 1024, abs=1e-3)
            assert "Sampler 0 Busy" not in values and "Sampler 1 Busy" in values
