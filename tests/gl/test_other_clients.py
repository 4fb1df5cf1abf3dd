"""Other people's clients of the two extensions: piglit and apitrace."""

import pytest
from support.gl import INTEL, LAYERED, Driver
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


@pytest.mark.unsanitized
@pytest.mark.parametrize("driver", LAYERED)
@pytest.mark.parametrize("backend", ["GL_INTEL_performance_query", "GL_AMD_performance_monitor"])
def test_apitrace_profiles_each_draw(driver: Driver, backend, trace, sim):
    output = run(*driver.prefix(sim), "eglretrace", "--headless",
                 f"--pdrawcalls={backend}:VS Threads Dispatched", trace).stdout
    draws = [line.split() for line in output.splitlines() if "glDrawArrays" in line]
    assert [int(words[-1]) for words in draws] == [300, 6]
