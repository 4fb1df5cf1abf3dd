"""Stock ANV on the simulator: times, batches and counters are the ledger's."""

import json
import re

import pytest
from support.anv import on_anv, with_anv
from support.harness import CLI, program, report, run
from support.machines import total
from support.reference import expected
from support.vulkan import GAME, VALIDATED, WORK, analyze, executed, keyed, record, rows

pytestmark = pytest.mark.unsanitized

DRAW_NS = 2e6
QUEUES = program("vulkan/queues")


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
    ("", "xe", "25.0"), ("twice", "i915", "22.3"), ("secondary reused", "i915", "25.0"),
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


def test_a_pipeline_with_the_newer_kind_of_flags_has_statistics(sim, tmp_path):
    path, _ = record(tmp_path, GAME, 1, "newer", under=simulated(sim, release="25.0"))
    assert re.search(rb"// compute shader: .*\n\n// As the driver .*\n//   Instruction Count: ",
                     path.read_bytes())


def test_the_programs_own_timestamps_are_as_without_us(sim, tmp_path):
    runs = [run(*simulated(sim), GAME, 1, "queries"),
            *(analyze(tmp_path, GAME, frames, "queries", under=simulated(sim))[1]
              for frames in (1, 6))]
    alone, detailed, light = (int(re.findall(r"own time: (\d+)", done.stderr)[0]) for done in runs)
    assert alone > 3 * DRAW_NS and [detailed, light] == pytest.approx([alone] * 2, rel=0.01)


@pytest.mark.parametrize("way", ["once", "reused"])
def test_every_queue_is_timed_on_one_clock(way, sim, tmp_path):
    path, done = analyze(tmp_path, QUEUES, 6, way,
                         under=[*simulated(sim, "bmg", "xe", "25.0"), *VALIDATED])
    assert not done.stdout and not sim.ledger.events("fault")
    submissions = rows(path, "submission", "--sort", "time")
    assert [row["queue_family"] for row in submissions] == [0, 1, 2] * 6
    assert {row["uploaded_bytes"] for row in rows(path, "frame")} == {65536}
    if way == "reused":
        assert all("only copies" in row["reasons"]["gpu_ns"] for row in submissions[2::3])
        del submissions[2::3]
    assert [row["gpu_ns"] for row in submissions] == pytest.approx([DRAW_NS] * len(submissions),
                                                                   rel=0.01)
    # The program waits for each before it submits the next.
    for row, after in zip(submissions, submissions[1:]):
        assert row["start_ns"] <= row["gpu_start_ns"] < after["start_ns"] - DRAW_NS / 2
    assert keyed(path, "scope", "scope")["family 1"]["gpu_ns"] == pytest.approx(6 * DRAW_NS,
                                                                                rel=0.01)


def test_a_buffer_on_two_queues_at_once_is_flagged(sim, tmp_path):
    path, _ = record(tmp_path, QUEUES, 2, "shared", under=simulated(sim, "tglgt2", "xe", "25.0"),
                     env={"ANV_QUEUE_OVERRIDE": "gc=2"})
    assert [(row["queue"], row["dispatches"], row["reasons"]["gpu_ns"])
            for row in rows(path, "submission", "--sort", "time")] == [
        (queue, 1, "a command buffer ran on two queues at once") for queue in (0, 1, 0, 1)]


def test_batches_have_each_submissions_counters(sim, tmp_path):
    path = tmp_path / "batches.record"
    run(*simulated(sim), CLI, "record", "--batches", "-s", "RenderBasic", "-o", path, "--", GAME, 3)
    counts = [row["counters"]["CsThreads"] for row in rows(path, "batch")]
    truth = [expected(sim.ledger.device, "RenderBasic", batch["counts"])["CsThreads"]
             for batch in sim.ledger.events("batch") if "dispatch" in batch["commands"]]
    assert [count for count in counts if count] == truth and len(truth) == 3


@pytest.mark.real_time
@pytest.mark.parametrize("words, missing", [([], 0), (["wine"], 1)])
def test_an_exit_waits_for_results_unless_it_is_wines(words, missing, sim, tmp_path):
    slow = [*sim.command("tglgt2", "--script", "draw-time 40ms"), *with_anv("22.3")]
    path, _ = record(tmp_path, GAME, 1, "abrupt", *words, under=slow,
                     env={"GAME_NTDLL": program("vulkan/ntdll.so")})
    water = keyed(path, "shader", "label")["water"]
    assert (water["count"], water["gpu_missing"]) == (1, missing)


def test_a_lost_device_is_recorded(sim, tmp_path):
    path, done = record(tmp_path, GAME, 1000, "command", under=simulated(sim), status=3,
                        env={"GAME_COMMAND": f"{CLI} sim --control 'inject hang'"})
    assert "the Vulkan device was lost" in done.stderr
    assert "incomplete" in report(path, "--by", "frame")["flags"]
    assert "the device was lost" in json.dumps(rows(path, "submission"))
    assert run(CLI, "report", path, "--by", "shader").stdout
