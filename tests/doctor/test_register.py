"""Working without root: `register`, and the advice when the kernel says no."""

import errno
import json
import shlex

import pytest
from support.harness import CLI, ROOT, Script, program, run

I915_SYSCTL = "dev.i915.perf_stream_paranoid"
XE_SYSCTL = "dev.xe.observation_paranoid"


def shell(sim, platform, script, **options):
    return run(*sim.command(platform), "sh", "-ec", script.replace("CLI", shlex.quote(str(CLI))),
               **options)


def states(done):
    """{set: state} for each JSON document that was printed."""
    text, documents = done.stdout.strip(), []
    while text:
        document, end = json.JSONDecoder().raw_decode(text)
        documents.append({row["set"]: row["state"] for row in document["rows"]})
        text = text[end:].strip()
    return documents


@pytest.mark.parametrize("platform", ["hsw", "tglgt2", "bmg"])
def test_sets_are_loaded_once_and_removed(platform, sim):
    done = shell(sim, platform, """CLI register --format json renderbasic
        CLI register --format json; CLI register --format json --remove RenderBasic
        CLI register --format json --remove; ls /sys/class/drm/card0/metrics/""")
    one, everything, removed, rest = states(done)
    assert (one, removed) == ({"RenderBasic": "loaded"}, {"RenderBasic": "removed"})
    assert everything["RenderBasic"] == "already loaded" and everything["Core"] == "loaded"
    assert rest["RenderBasic"] == "not loaded" and rest["Core"] == "removed"
    assert len(sim.ledger.events("config-add")) == list(everything.values()).count("loaded") + 1


def test_every_gpu_gets_a_users_set(sim):
    shell(sim, "hsw,tglgt2", f"CLI register --xml {ROOT}/xml/examples/events.xml HalfClock")
    assert len(sim.ledger.events("config-add")) == 2


@pytest.mark.parametrize("platform", ["hsw", "tglgt2", "acmgt3", "bmg"])
def test_a_registered_set_can_be_queried_without_privilege(platform, sim):
    start = f"{CLI} register RenderBasic >&2; {CLI} sim --control 'paranoid 1'; exec \"$0\""
    with Script(*sim.command(platform), "sh", "-c", start, program("drive")) as gpu:
        answer = gpu("open; context 0; begin 0 RenderBasic; draw 300; end 0; wait 0")
        refused = gpu.attempt("begin 1 ComputeBasic")
    assert answer["counters"]["GpuTime"] > 0
    assert refused["status"] == -errno.EACCES
    assert "`sudo perfquery-cli register ComputeBasic`" in refused["log"]


def test_registering_and_removing_need_privilege(sim):
    deny = "CLI register Core; CLI sim --control 'paranoid 1'; CLI register"
    assert shell(sim, "hsw", deny, status=1).stderr.count("needs privilege") == 1
    assert "with sudo" in shell(sim, "hsw", f"{deny} --remove", status=1).stderr


def refusal(drive, platform, script):
    with drive(platform) as gpu:
        gpu(script)
        return gpu.attempt("begin 1 RenderBasic")


@pytest.mark.parametrize("platform, named, other, may_register", [
    ("sklgt2", I915_SYSCTL, XE_SYSCTL, False), ("bmg", XE_SYSCTL, I915_SYSCTL, True)])
def test_a_denial_names_this_kernels_sysctl_and_only_fixes_that_help(platform, named, other,
                                                                     may_register, drive):
    log = refusal(drive, platform, "sim paranoid 1")["log"]
    assert f"{named}=0" in log and other not in log
    assert ("perfquery-cli register" in log) == may_register


@pytest.mark.parametrize("platform", ["sklgt2", "bmg"])
@pytest.mark.parametrize("fault, code, words", [("busy", errno.EBUSY, "close the other profiler"),
                                                ("unplug", errno.ENODEV, "unplugged")])
def test_other_refusals_have_their_own_advice(platform, fault, code, words, drive):
    answer = refusal(drive, platform,
                     f"begin 0 PipelineStatistics; end 0; wait 0; sim inject {fault}")
    assert answer["status"] == -code and words in answer["log"] and "sysctl" not in answer["log"]


@pytest.mark.parametrize("platform", ["hsw", "sklgt2", "bmg"])
def test_statistics_need_no_privilege(platform, drive):
    with drive(platform, "--script", "paranoid 1") as gpu:
        answer = gpu("begin 0 PipelineStatistics; draw 300; end 0; wait 0")
    assert answer["counters"]["IaVertices"] == 300
