"""Which sets the two extensions list, in what order, and under which ids and names."""

from dataclasses import replace

import pytest
from support.gl import GL, INVALID_VALUE, Driver, Out, layered, on_xe, patched
from support.harness import CLI, DEPS
from support.reference import PLATFORMS, intel_sets

STATISTICS, CORE = "Pipeline Statistics Registers", "Core counters"
RENDER_BASIC = "Render Metrics Basic set"


def titles(gl):
    listed = [gl.query_info(query)[0] for query in gl.query_ids()]
    assert gl.group_names() == listed
    return listed


@pytest.mark.unsanitized
@pytest.mark.parametrize("driver", [
    *(layered("crocus" if platform in ("hsw", "chv") else "iris", platform)
      for platform in PLATFORMS[:PLATFORMS.index("acmgt1")]),
    on_xe("bmg"), patched("iris", "sklgt2"), patched("iris", "tglgt2")])
def test_every_query_has_an_id_that_apitrace_takes(driver, sim):
    with GL(driver, sim) as gl:
        queries = gl.query_ids()
        assert sorted(queries) == list(range(1, len(intel_sets(driver.platform)) + 3))
        assert [query for query in queries if query >= gl.query_info(query)[2]] == []


def test_where_ids_run_short_the_first_sets_get_them_and_media_sets_are_left_out(sim):
    with GL(Driver("iris", "arlgt1", ("--kernel", "xe", "--mesa", DEPS / "mesa-backports")),
            sim) as gl:
        queries = gl.query_ids()
        assert len(set(queries)) == len(intel_sets("arlgt1")) + 2 - 3
        assert gl.query_id("MediaSet1") not in queries
        for name in ("Core", *list(intel_sets("arlgt1"))[:5]):
            assert gl.query_id(name) < gl.query_info(gl.query_id(name))[2]


@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), patched("iris", "sklgt2")])
def test_shared_names_fall_to_core_and_then_to_render_basic(driver, sim):
    with GL(driver, sim) as gl:
        listed = titles(gl)
    assert [listed[0], *listed[-2:]] == [STATISTICS, RENDER_BASIC, CORE]


@pytest.mark.parametrize("driver", [
    layered("crocus", "hsw"), layered("iris", "sklgt2"), layered("iris", "tglgt2"), on_xe("tglgt2"),
    patched("crocus", "hsw"), patched("iris", "sklgt2")])
def test_without_privilege_only_what_can_begin_is_listed(driver, sim):
    register = ("sh", "-c", f'PERFQUERY_SIM_CAPABLE=1 {CLI} register RenderBasic >&2; exec "$@"',
                "sh")
    with GL(replace(driver, wrapper=register), sim, "--script", "paranoid 1") as gl:
        assert titles(gl) == [STATISTICS, *[RENDER_BASIC] * (driver.platform != "sklgt2")]
        assert all(gl.read(query, gl.measure(query)) for query in gl.query_ids())


@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), patched("iris", "sklgt2")])
@pytest.mark.parametrize("program_has_it", [True, False])
def test_privilege_counts_whether_the_program_has_it_or_run(driver, program_has_it, sim):
    inner = () if program_has_it else (CLI, "run", "--", "env", "-u", "PERFQUERY_SIM_CAPABLE")
    driver = replace(driver, wrapper=("env", "PERFQUERY_SIM_CAPABLE=1", *inner),
                     has_layer=driver.has_layer and program_has_it)
    with GL(driver, sim, "--script", "paranoid 1") as gl:
        assert len(titles(gl)) == len(intel_sets("sklgt2")) + 2


@pytest.mark.parametrize("driver", [
    *(layered("i965", platform) for platform in ("hsw", "bdw", "sklgt2", "icl")),
    patched("crocus", "hsw")])
def test_the_titles_of_stock_i965_find_the_same_sets(driver, sim):
    with GL(Driver("i965", driver.platform, has_layer=False), sim) as gl:
        older = [gl.query_info(query)[0] for query in gl.query_ids()]
    older = [title for title in older if not title.startswith("Intel_Raw")]
    with GL(driver, sim) as gl:
        found = {title: gl.query_id(title) for title in older}
        assert len(set(found.values())) == len(older) > 6
        assert gl.render_basic == next(query for title, query in found.items()
                                       if title.startswith("Render Metrics Basic Gen"))
        gl.GetPerfQueryIdByNameINTEL(b"Render Metrics Gen9\0", Out("I"), error=INVALID_VALUE)
