"""Stock ANV on the simulator: times, batches and counters are the ledger's."""

import json

import pytest
from support.anv import on_anv, with_anv
from support.harness import CLI, report, run
from support.machines import total
from support.reference import expected
from support.vulkan import GAME, WORK, analyze, executed, keyed, record, rows

pytestmark = pytest.mark.unsanitized

DRAW_NS = 2e6


def simulated(sim, platform="tglgt2", kernel="i915", release="22.3"):
    return [*sim.command(platform, "--kernel", kernel, "--script", "draw-time 2ms"),
            *with_anv(release)]


def get_names(platform):
    return (("IA_VERTEX", "GPGPU_THREADGROUP_COUNT") if platform == "bmg"
            else ("VsThreads", "CsThreads"))


@on_anv
def test_each_pass_and_dispatch_of_one_buffer_has_its_counters(platform, kernel, release, sim,
                                                               tmp_path):
    path, _ = record(tmp_path, GAME, 3, "reused", options=["--batches", "-s", "RenderBasic"],
                     under=simulated(sim, platform, kernel, release))
    assert not sim.ledger.events("fault")
    shaded = [row for row in executed(path) if row["kind"] in ("draw", "dispatch")]
    assert [row["gpu_ns"] for row in shaded] == pytest.approx([DRAW_NS] * 3 * 7, rel=0.01)
    assert [row["batch"] - shaded[0]["batch"] for row in shaded[:7]] == [0, 0, 1, 2, 2, 2, 2]

    # Each frame has a batch for its shadows, its dispatch and its colour, in that order.
    batches = sim.ledger.events("batch")
    dispatches = [at for at, batch in enumerate(batches) if "dispatch" in batch["commands"]]
    drawing = [at for at, batch in enumerate(batches) if "draw" in batch["commands"]]
    wanted = {"dispatches": dispatches,
              "shadows": [max(at for at in drawing if at < each) for each in dispatches],
              "colour": [min(at for at in drawing if at > each) for each in dispatches]}
    passes = keyed(path, "pass", "pass")
    for name, indexes in wanted.items():
        truth = expected(sim.ledger.device, "RenderBasic", total(batches[at] for at in indexes))
        values = [passes[name]["counters"][counter] for counter in get_names(platform)]
        assert values == [truth[counter] for counter in get_names(platform)] and any(values)
        assert set(passes[name]["flags"]) == {"simulated", "separate-batch"}

    shaders = keyed(path, "shader", "label")
    vertices = get_names(platform)[0]
    assert shaders["depth"]["counters"][vertices] == passes["shadows"]["counters"][vertices]
    assert shaders["stone"]["counters"][vertices] is None

    start_ns = sim.ledger.events("batch")[dispatches[-1]]["started_ns"]
    first_ns = sim.ledger.events("batch")[dispatches[0]]["started_ns"]
    starts = [row["gpu_start_ns"] for row in shaded if row["kind"] == "dispatch"]
    assert starts[-1] - starts[0] == pytest.approx(start_ns - first_ns, abs=DRAW_NS)


@pytest.mark.parametrize("way, kernel, release", [
    ("", "xe", "25.0"), ("twice", "i915", "22.3"), ("secondary reused", "i915", "22.3"),
    ("suspended", "xe", "25.0"), ("newer submit2", "i915", "25.0")])
def test_light_frames_have_the_ledgers_times(way, kernel, release, sim, tmp_path):
    path, _ = analyze(tmp_path, GAME, 12, *way.split(),
                      under=simulated(sim, "tglgt2", kernel, release))
    times = 2 if way == "twice" else 1
    light = [row for row in rows(path, "frame") if row["draws"] and not row["detailed"]]
    for frames in ("0", str(light[0]["frame"])):
        shaders = keyed(path, "shader", "label", "--frames", frames)
        assert {label: row["gpu_ns"] for label, row in shaders.items()} == pytest.approx(
            {label: count * times * DRAW_NS for label, count in WORK.items()}, rel=0.01)
    scopes = keyed(path, "scope", "scope", "--frames", frames)
    assert scopes["frame/opaque"]["gpu_ns"] == pytest.approx(3 * times * DRAW_NS, rel=0.01)

    commands = [name for batch in sim.ledger.events("batch") for name in batch["commands"]]
    assert commands.count("dispatch") == 12 * times
    assert sum(row["gpu_ns"] or 0 for row in rows(path, "frame")) == pytest.approx(
        (commands.count("draw") + commands.count("dispatch")) * DRAW_NS, rel=0.02)


def test_a_pipeline_has_one_hash_on_every_driver_and_the_drivers_statistics(sim, tmp_path):
    path, _ = record(tmp_path, GAME, 1)
    on_lavapipe = {row["label"]: row["shader"] for row in rows(path, "shader")}
    path, _ = analyze(tmp_path, GAME, 1, under=simulated(sim))
    assert {row["label"]: row["shader"] for row in rows(path, "shader")} == on_lavapipe
    assert b"Instruction Count: " in path.read_bytes()


def test_batches_have_each_submissions_counters(sim, tmp_path):
    path, _ = record(tmp_path, GAME, 3, options=["--batches"], under=simulated(sim))
    numbers = [row["batch"] for row in executed(path) if row["kind"] == "dispatch"]
    batches = keyed(path, "batch", "batch")
    truth = [expected(sim.ledger.device, "RenderBasic", batch["counts"])["CsThreads"]
             for batch in sim.ledger.events("batch") if "dispatch" in batch["commands"]]
    assert [batches[number]["counters"]["CsThreads"] for number in numbers] == truth
    assert len(truth) == 3 and all(truth)


def test_a_lost_device_is_recorded(sim, tmp_path):
    path, done = record(tmp_path, GAME, 1000, "hang", under=simulated(sim), status=3,
                        env={"GAME_HANG": f"{CLI} sim --control 'inject hang'"})
    assert "the Vulkan device was lost" in done.stderr
    assert "incomplete" in report(path, "--by", "frame")["flags"]
    assert "the device was lost" in json.dumps(rows(path, "submission"))
    assert run(CLI, "report", path, "--by", "shader").stdout
