"""What xe has gained between Linux 6.12 and 7.2 is used where the OA unit offers it."""

import json

import pytest
from support.harness import CLI, Script, program, run

MEDIA_SET = """<metrics><set symbol_name="Mine" chipset="xe2" oa_format="128B_MPEC8_NOA16">
<counter symbol_name="Events" data_type="uint64" equation="A 2 READ"/>
<register_config type="OA">{}</register_config></set></metrics>"""


def stat(sim, machine, *options, status=0):
    return run(*sim.command(*machine), CLI, "stat", "-a", "--format", "json", *options, "--",
               "true", status=status)


def media_set(folder, *addresses):
    (folder / "mine.xml").write_text(MEDIA_SET.format(
        "".join(f'<register address="{address:#x}" value="3"/>' for address in addresses)))
    return "--xml", folder / "mine.xml", "-s", "Mine"


@pytest.mark.parametrize("name, unit", [("RenderBasic", 0), ("MediaSet1", 1), ("MediaSet2", 2)])
def test_panther_lakes_sets_go_to_the_unit_that_they_program(name, unit, sim):
    stat(sim, ["ptl"], "-s", name)
    assert [event["unit"] for event in sim.ledger.events("stream-open")] == [unit]


@pytest.mark.parametrize("addresses, unit, is_known", [
    ([0x39323c], 1, True), ([0x394200], 2, True), ([0x394a00], 3, True),
    ([0x394200, 0x394a00], 2, False)])
def test_so_do_a_users_sets_unless_they_program_several(addresses, unit, is_known, sim, tmp_path):
    done = stat(sim, ["bmg", "--linux", "7.2"], *media_set(tmp_path, *addresses),
                status=int(not is_known))
    assert [event["unit"] for event in sim.ledger.events("stream-open")] == [unit]
    assert (json.loads(done.stdout)["rows"][0]["counters"]["Events"] is not None) == is_known


def test_a_kernel_that_does_not_tell_the_media_units_apart_is_not_trusted(sim, tmp_path):
    done = stat(sim, ["bmg", "--linux", "6.12"], *media_set(tmp_path, 0x394200), status=1)
    assert "kernel is too old" in done.stderr and not sim.ledger.events("stream-open")


@pytest.mark.parametrize("release, flags", [("6.12", ["simulated", "reports-lost"]),
                                            ("7.2", ["simulated"])])
def test_a_fast_stream_gets_a_ring_that_outlasts_a_late_reader(release, flags, sim):
    """A report every 27 us fills the default ring of 16 MiB in 0.78 s."""
    with Script(*sim.command("bmg", "--linux", release), program("streams/stream")) as gpu:
        assert gpu("open RenderBasic 30000; sim advance 1s; sync; read")["flags"] == flags
    opened, = sim.ledger.events("stream-open")
    assert opened["ring_bytes"] >> 20 == (16 if release == "6.12" else 64)


@pytest.mark.parametrize("release, is_woken_early", [("6.12", True), ("7.2", False)])
def test_a_reader_can_ask_to_be_woken_rarely(release, is_woken_early, sim):
    """An hour's reports would not fit in the ring, whose quarter takes 6 minutes to fill."""
    with Script(*sim.command("bmg", "--linux", release), program("streams/stream")) as gpu:
        gpu(f"open RenderBasic 100000000 {3600 * 10**9}; drain; sim advance 1s")
        assert gpu("poll 30000" if is_woken_early else "poll 50")["status"] == is_woken_early
        assert gpu("sim advance 700s; poll 30000")["status"] == 1
        assert gpu("sync; read")["flags"] == ["simulated"]
