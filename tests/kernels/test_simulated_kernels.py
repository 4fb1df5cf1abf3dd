"""The simulator is as strict as the kernel's source, and tells what the kernel tells."""

import json

import pytest
from kernel_support import calls
from support.harness import CLI, cli, run


@pytest.mark.unsanitized
@pytest.mark.parametrize("release, also_taken", [
    ("6.12", []), ("7.2", ["smallest ring", "ring of as many reports", "later register"])])
def test_xe_refuses_what_the_kernel_refuses(release, also_taken, sim):
    done = run(*sim.command("bmg", "--linux", release), *calls("xe"))
    refusals = {name: outcome for name, outcome in json.loads(done.stdout).items()
                if outcome != "EINVAL"}
    assert refusals == {"coherent binding": "ok", "same uuid": "EADDRINUSE", "inherited": True,
                        "unknown queue": "ENOENT", "second stream": "EBUSY",
                        "binding that signals": "ok", **dict.fromkeys(also_taken, "ok"),
                        "long-running binding that signals": "ENOTSUP"}


@pytest.mark.unsanitized
def test_i915_refuses_what_the_kernel_refuses(sim):
    done = run(*sim.command("sklgt2"), *calls("i915"), "refusals")
    refusals = {name: outcome for name, outcome in json.loads(done.stdout).items()
                if outcome != "EINVAL"}
    assert refusals == dict.fromkeys(["engines of a new context", "relocation", "signal a point"],
                                     "ok")


@pytest.mark.unsanitized
def test_haswells_parser_wants_the_end_within_the_length(sim):
    done = run(*sim.command("hsw"), *calls("i915"), "overrun", status=1)
    assert "end within its length" in done.stderr


def test_haswells_parser_refuses_an_interrupt(drive, sim):
    with drive("hsw", status=1) as gpu:
        gpu("emit 0x7a000003 0x100 0 0 0; flush")
    assert "PIPE_CONTROL flags 0x100" in sim.ledger.events("fault")[0]["message"]


@pytest.mark.parametrize("options, message", [
    (["--platform", "bmg", "--kernel", "i915"], "does not drive bmg"),
    (["--platform", "icl", "--kernel", "xe"], "does not drive icl"),
    (["--platform", "bdw", "--old-kernel"], "is for hsw"),
    (["--platform", "hsw,ptl", "--linux", "6.12"], "does not drive ptl"),
    (["--linux", "7"], "takes 6.12 or 7.2"),
    (["--platform", "bmgg"], "nearest: bmg"),
    (["--script", "inject nothing"], "the faults are")])
def test_wrong_options_are_named(options, message):
    assert message in cli("sim", *options, "--", "true", status=2).stderr


@pytest.mark.parametrize("platform, name", [("sklgt2", "gt_{}_freq_mhz"),
                                            ("bmg", "device/tile0/gt0/freq0/{}_freq")])
def test_frequencies_and_sleep_show_in_sysfs(platform, name, sim):
    show = "(cd $PERFQUERY_SIM/sys/class/drm/card0; cat {} {} device/power/runtime_status)".format(
        name.format("cur"), name.format("act"))
    script = f"{show}; {CLI} sim --control 'suspend 1'; {show}; : </dev/dri/card0; {show}"
    done = run(*sim.command(platform, "--script", "request 900; frequency 600"), "sh", "-c", script)
    assert done.stdout.split() == "900 600 active 900 0 suspended 900 600 active".split()
