"""GPU times around dispatches, which crocus and iris run beside GL's timestamps."""

import errno

import pytest
from support.gl import Driver
from support.harness import DEPS
from test_telemetry import catch_up, engine, frames_around

DISPATCHES, NO_DISPATCHES = 1, 2
WORK_NS = 20e6
FRAME = "begin a; draw 3; end; count b; dispatch 9; dispatch 9; end; begin c; draw 3; end"
DRIVERS = [Driver("crocus", "hsw", has_layer=False), Driver("iris", "sklgt2", has_layer=False),
           Driver("iris", "bmg", ("--mesa", DEPS / "mesa-backports"), has_layer=False)]


def scopes_of(game):
    (frame,) = (frame for frame in frames_around(game, FRAME) if frame["scopes"])
    return frame, {scope["name"]: scope for scope in frame["scopes"]}


def assert_each_has_its_work(frame, scopes):
    """A scope also holds the GPU's waits for the CPU, so there is no upper limit."""
    works = {"a": 1, "b": 2, "c": 1}
    assert all(scopes[name]["gpu"]["value"] >= works[name] * WORK_NS for name in works)
    assert frame["gpu"]["value"] >= sum(scope["gpu"]["value"] for scope in scopes.values())


@pytest.mark.parametrize("driver", DRIVERS, ids=lambda driver: driver.platform)
def test_times_are_unknown_when_dispatches_begin_and_then_include_them(driver, sim):
    with engine(*driver.prefix(sim, "--script", "draw-time 20ms")) as game:
        game("context 0; open gl poll - 0")
        frame, scopes = scopes_of(game)
        assert [frame["gpu"], *(scope["gpu"] for scope in scopes.values())] == [None] * 4
        assert_each_has_its_work(*scopes_of(game))


@pytest.mark.parametrize("start", ["context 0 gles", f"context 0; flags {DISPATCHES}"])
def test_on_gles_or_if_the_engine_says_so_they_do_from_the_start(start, sim):
    with engine(*DRIVERS[1].prefix(sim, "--script", "draw-time 20ms")) as game:
        game(f"{start}; open gl poll - 0")
        assert_each_has_its_work(*scopes_of(game))


@pytest.mark.parametrize("api", ["egl", "gles"])
def test_a_portable_query_has_their_time(api, sim):
    with engine(*DRIVERS[1].prefix(sim, "--script", "draw-time 20ms")) as game:
        game(f"context 0 {api}; flags {NO_DISPATCHES}; open gl poll - 0 GpuTime")
        assert scopes_of(game)[1]["b"]["counters"][0]["value"] >= 2 * WORK_NS


@pytest.mark.parametrize("start", ["context 0", f"context 0 gles; flags {NO_DISPATCHES}"])
def test_the_scopes_of_an_engine_that_never_dispatches_cause_no_flush(start, sim):
    with engine(*DRIVERS[1].prefix(sim)) as game:
        game(f"{start}; open gl poll - 0; {'begin a; draw 3; end; ' * 20} frame")
        catch_up(game)
    assert [batch["commands"].count("draw") for batch in sim.ledger.events("batch")
            if "draw" in batch["commands"]] == [20]


def test_flags_that_contradict_each_other_are_refused():
    with engine() as game:
        game(f"flags {DISPATCHES | NO_DISPATCHES}")
        answer = game.attempt("open none poll - 0")
    assert answer["status"] == -errno.EINVAL and "PQ_TELEMETRY_DISPATCHES" in answer["log"]
