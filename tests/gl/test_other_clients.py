"""Other people's clients of the two extensions: piglit and apitrace."""

from dataclasses import replace

import pytest
from support.gl import GL, INTEL, LAYERED, PATCHED, Driver, layered, on_xe, patched_on_xe
from support.harness import BUILD, PIGLIT, run


@pytest.mark.parametrize("driver", INTEL)
@pytest.mark.parametrize("test", ["amd_performance_monitor_api", "amd_performance_monitor_measure",
                                  "intel_performance_query-issue_2235"])
def test_piglit(driver, test, sim):
    output = run(*driver.prefix(sim), PIGLIT / "bin" / test, "-auto", "-fbo",
                 env={"MESA_GLES_VERSION_OVERRIDE": "3.2"}).stdout
    assert '{"result": "pass" }' in output and '"skip"' not in output and '"fail"' not in output
    # Only an Intel driver submits batches, so llvmpipe did not stand in.
    assert sim.ledger.events("batch") or test.endswith("api")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "draws.trace"
    run("apitrace", "trace", "--api", "egl", "-o", path, BUILD / "tests/gl/gl-drive",
        input="context 0\ndraw 2400\ndraw 48\ncall glFinish\n")
    return path


BACKENDS = pytest.mark.parametrize("backend", ["GL_INTEL_performance_query",
                                               "GL_AMD_performance_monitor"])
GENERATIONS = [*LAYERED, layered("iris", "icl"), layered("iris", "acmgt1"), on_xe("mtlgt3"),
               on_xe("bmg"), *PATCHED, *patched_on_xe("mtlgt3", "bmg")]


def replay(driver, sim, trace, script, backend, *counters):
    """The counters of each draw by name, and what went to stderr."""
    done = run(*driver.prefix(sim, "--script", script), "timeout", "120", "eglretrace",
               "--headless", f"--pdrawcalls={backend}:{','.join(counters)}", trace)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    names = next((row for row in rows if row[0].startswith("#")), [])
    draws = [dict(zip(names, row)) for row in rows if "glDrawArrays" in row]
    return {name: [int(draw[name]) for draw in draws] for name in counters
            if name in names}, done.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("driver", GENERATIONS)
@BACKENDS
def test_apitrace_profiles_each_draw(driver: Driver, backend, trace, sim):
    work = "GPU Core Clocks" if driver.platform == "bmg" else "VS Threads Dispatched"
    values, _ = replay(driver, sim, trace, "paranoid 0", backend, work, "N vertices submitted")
    assert values["N vertices submitted"] == [2400, 48]
    assert values[work] == ([300, 6] if driver.platform != "bmg" else
                            [sim.ledger.span(at, at + 1)["GPU_CLOCK"] for at in (-4, -2)])


@pytest.mark.unsanitized
@pytest.mark.parametrize("driver", [layered("iris", "acmgt1"), *patched_on_xe("mtlgt3")])
def test_apitrace_takes_a_query_whose_id_is_above_its_number_of_counters(driver, trace, sim):
    with GL(driver, sim) as gl:
        queries = gl.query_ids()
        owners = {counter[0]: query for query in queries for counter in gl.counters(query)}
        name = next(name for name, query in owners.items() if query >= gl.query_info(query)[2]
                    and all(counter[4] == 0x94F9 for counter in gl.counters(query)
                            if counter[0] == name) and not {",", ";", "["} & set(name))
    values, said = replay(driver, sim, trace, "paranoid 0", "GL_INTEL_performance_query", name)
    assert len(values[name]) == 2 and "not enabled" not in said


@pytest.mark.unsanitized
@pytest.mark.parametrize("driver", GENERATIONS)
@BACKENDS
def test_without_privilege_it_gets_the_statistics_and_no_false_zeros(driver, backend, trace, sim):
    values, said = replay(replace(driver, has_layer=True), sim, trace, "paranoid 1; draw-time 1ms",
                          backend, "GPU Time Elapsed", "N vertices submitted", "GPU Core Clocks")
    assert values["N vertices submitted"] == [2400, 48] and min(values["GPU Time Elapsed"]) > 0.99e6
    assert "GPU Core Clocks" not in values and "paranoid=0" in said


@pytest.mark.unsanitized
@pytest.mark.parametrize("driver", [layered("iris", "sklgt2"), PATCHED[1]])
@BACKENDS
def test_on_a_busy_unit_it_ends_with_the_flag_and_the_cause(driver, backend, trace, sim):
    values, said = replay(replace(driver, has_layer=True), sim, trace, "inject busy", backend,
                          "VS Threads Dispatched", "PerfqueryFlags")
    assert values == {"VS Threads Dispatched": [0, 0], "PerfqueryFlags": [1024, 1024]}
    assert "close the other profiler" in said
