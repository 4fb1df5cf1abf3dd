"""Our own batches and waits, beside a program's, on i915."""

import errno
import json

import pytest
from kernel_support import calls
from support.harness import CLI, Script, cli, program, run


def test_polling_never_raises_the_frequency(drive, sim):
    for ending, is_boosted in [("sim advance 500s", False), ("wait 0", True)]:
        with drive("sklgt2", "--skip-waits", "--script", "draw-time 100s") as gpu:
            gpu("draw 3; flush; draw 3; flush; begin 0 PipelineStatistics; draw 3; end 0; flush")
            assert gpu.attempt("poll 0")["status"] == -errno.EAGAIN
            gpu(ending)
        assert bool(sim.ledger.events("boost")) == is_boosted


@pytest.mark.unsanitized
@pytest.mark.parametrize("how", ["relocation", "indexed-relocation", "point", "next-point",
                                 "second-extension"])
def test_the_opening_batch_waits_for_all_that_the_programs_does(how, sim, tmp_path):
    run(*sim.command("sklgt2", "--script", "draw-time 100s"), CLI, "record", "--batches", "-o",
        tmp_path / "out", "--", *calls("i915"), "draw_after_blit", how, CLI)
    (draw,) = (batch for batch in sim.ledger.events("batch") if "draw" in batch["commands"])
    assert draw["started_ns"] - draw["submitted_ns"] > 50e9
    done = cli("report", tmp_path / "out", "--by", "batch", "--format", "json")
    (row,) = (row for row in json.loads(done.stdout)["rows"] if row["engine"] == "render")
    assert row["queued_ns"] > 50e9 and row["gpu_ns"] == pytest.approx(100e9, rel=0.01)


@pytest.mark.parametrize("platform", ["chv", "ehl", "dg1", "acmgt1", "mtlgt2"])
def test_the_layers_addresses_fit_each_size_of_address_space(platform, sim, tmp_path):
    with Script(*sim.command(platform), CLI, "record", "--batches", "-o", tmp_path / "out", "--",
                program("timeline/submit")) as gpu:
        gpu("lane 0 render; series 0 1")
    assert [batch["commands"].count("timestamp")
            for batch in sim.ledger.events("batch")] == [1, 0, 1]
