"""A game in a window, beside a compositor that draws on the same GPU, against the ledger."""

import json
import shutil

import pytest
from support.anv import with_anv
from support.harness import CLI, DEPS, ROOT, report, run
from support.machines import total
from support.reference import expected

pytestmark = pytest.mark.unsanitized

FRAMES, DRAW_NS = 12, 3e6
BACKPORTS = ["--mesa", DEPS / "mesa-backports"]
MACHINES = {
    "crocus": ["hsw", "--driver", "crocus"],
    "iris-gen9": ["sklgt2"],
    "iris-gen12": ["tglgt2"],
    "iris-dg2": ["acmgt3", *BACKPORTS],
    "iris-xe": ["tglgt2", "--kernel", "xe", *BACKPORTS],
    "iris-xe2": ["bmg", *BACKPORTS],
}
WAYLAND = ["--", "glmark2-wayland", "-s", "64x64", "--swap-mode", "immediate"]
PACED = [*WAYLAND[:-1], "fifo"]
X11 = ["--x11", "glmark2", "-s", "64x64"]
# Later releases have one program for every window system.
X11_CUBE, WAYLAND_CUBE = ((["vkcube"], ["vkcube-wayland"]) if shutil.which("vkcube-wayland") else
                          (["vkcube", "--wsi", "xcb"], ["vkcube", "--wsi", "wayland"]))
DOUBTS = {"reports-lost", "truncated", "incomplete", "implausible"}


def play(sim, folder, machine, game, *verb, is_privileged=True):
    """Returns the game's batches, and everyone else's from the game's first on."""
    protocol, *command = game
    prefix = sim.command(*MACHINES[machine], "--script", f"draw-time {DRAW_NS}; timeslice 1ms")
    if not is_privileged:
        prefix += ["sh", "-c", f'{CLI} register RenderBasic >/dev/null && '
                   f'{CLI} sim --control "paranoid 1" && exec "$@"', "sh"]
    run(*prefix, ROOT / "tests/gl/with-weston.sh", "--use-gl", protocol,
        "env", *["PERFQUERY_SIM_CAPABLE=1"] * ("-a" in verb), CLI, *verb, "-o", folder / "out",
        "--", *command, "-b", f"build:nframes={FRAMES}",
        env={"XDG_RUNTIME_DIR": folder, "WESTON_SHELL": "desktop" if game == PACED else ""})
    batches = sim.ledger.events("batch")
    pid = max(batches, key=lambda batch: batch["counts"].get("IA_VERTICES", 0))["pid"]
    own = [batch for batch in batches if batch["pid"] == pid]
    return own, [batch for batch in batches if batch["pid"] != pid
                 and batch["submitted_ns"] > own[0]["submitted_ns"]]


def check_total(sim, machine, row, own, is_privileged):
    truth = expected(sim.ledger.device, "RenderBasic", total(own))
    name = "IA_VERTEX" if machine == "iris-xe2" else "VsThreads"
    count, time_ns = row["counters"][name], row["counters"]["GpuTime"]
    assert not DOUBTS & set(row["flags"])
    if machine == "iris-gen9" and not is_privileged:
        assert count is None and "privilege" in row["reasons"][name]
    elif "shared-gpu" in row["flags"]:
        # Only where reports do not tell contexts apart, or the compositor's compute queue starts.
        assert count >= truth[name] and machine != "iris-xe" and is_privileged
    else:
        assert count == truth[name] > 0
    # Each bracket's own microseconds are in the ledger's time, and only some are in ours.
    assert time_ns > truth["GpuTime"] - 10000 * len(own)
    if machine != "crocus" and "shared-gpu" not in row["flags"]:
        assert time_ns < truth["GpuTime"] + DRAW_NS / 6


@pytest.mark.parametrize("is_privileged", [True, False])
@pytest.mark.parametrize("machine", MACHINES)
def test_stat_leaves_the_compositor_out(machine, is_privileged, sim, tmp_path):
    own, _ = play(sim, tmp_path, machine, WAYLAND, "stat", "-s", "RenderBasic", "--format", "json",
                  is_privileged=is_privileged)
    (row,) = json.loads((tmp_path / "out").read_text())["rows"]
    check_total(sim, machine, row, own, is_privileged)


@pytest.mark.parametrize("machine, is_privileged", [
    ("crocus", False), ("iris-gen9", True), ("iris-gen12", False), ("iris-xe2", True)])
def test_record_has_each_batch_of_an_x11_game(machine, is_privileged, sim, tmp_path):
    own, _ = play(sim, tmp_path, machine, X11, "record", "--batches", "-s", "RenderBasic",
                  is_privileged=is_privileged)
    (row,) = report(tmp_path / "out", "--by", "process")["rows"]
    assert row["process"] == own[0]["pid"] and 3 * row["count"] == len(own)
    check_total(sim, machine, report(tmp_path / "out", "--by", "total")["rows"][0], own,
                is_privileged)


@pytest.mark.parametrize("machine", ["crocus", "iris-gen12", "iris-xe"])
def test_the_whole_machine_has_the_compositors_batches(machine, sim, tmp_path):
    own, others = play(sim, tmp_path, machine, PACED, "record", "-a", "--batches")
    rows = {row["name"]: row for row in report(tmp_path / "out", "--by", "process")["rows"]}
    game, compositor = rows["glmark2-wayland"], rows["weston"]
    assert (game["process"], 3 * game["count"]) == (own[0]["pid"], len(own))
    # It also draws before the game, and after.
    meanwhile = [batch for batch in others if batch["time_ns"] < own[-1]["submitted_ns"]]
    assert len(meanwhile) <= compositor["count"] <= len(sim.ledger.events("batch")) - len(own)
    assert compositor["process"] == meanwhile[0]["pid"] and "estimated" in compositor["flags"]


@pytest.mark.parametrize("machine, protocol, cube", [("iris-gen12", "--x11", X11_CUBE),
                                                     ("iris-xe2", "--", WAYLAND_CUBE)])
def test_a_vulkan_program_presents(machine, protocol, cube, sim, tmp_path):
    run(*sim.command(*MACHINES[machine]), ROOT / "tests/gl/with-weston.sh", "--use-gl", protocol,
        *with_anv("25.0"), *cube, "--c", "4",
        env={"XDG_RUNTIME_DIR": tmp_path, "WESTON_SHELL": "desktop" if protocol == "--" else ""})
    cubes = [batch for batch in sim.ledger.events("batch")
             if batch["counts"].get("IA_VERTICES") == 36]
    assert len(cubes) == 4
