"""What recordings hold of an engine: its own, and those of record and analyze."""

import json
import re

import pytest
from support.gl import Driver
from support.harness import BUILD, CLI, ROOT, cli, run

FRAME = "begin world; draw 2400; count shadows; draw 240; end; end; frame"


@pytest.mark.parametrize("by", ["record --calls", "analyze"])
def test_an_engines_scopes_hold_its_calls(play, by):
    recording = play("; ".join([FRAME] * 8), by)
    scopes = recording.rows("scope")
    assert {name: row["count"] for name, row in scopes.items()} == {"world": 8, "world/shadows": 8}
    assert scopes["world"]["calls"] > scopes["world/shadows"]["calls"] >= 8
    assert [row["draws"] for row in recording.rows("frame").values()] == [2] * 8


def test_plain_record_has_the_scopes_too(play, sim):
    recording = play(f"{FRAME}; {FRAME}", "record",
                     under=Driver("iris", "sklgt2", has_layer=False).prefix(sim))
    assert recording.rows("scope")["world/shadows"]["count"] == 2
    assert sorted(recording.rows("frame")) == [0, 1]


def test_where_an_engine_swaps_its_marks_end_no_more_frames(recording):
    run(CLI, "record", "--calls", "-o", recording.path, "--", BUILD / "examples/engine-loop")
    assert len(recording.rows("frame")) == 120
    assert recording.rows("scope")["world/shadows"]["count"] == 120


@pytest.mark.parametrize("script, scopes", [
    ("begin a; push b; begin c; draw 3; end; pop; end", ["a", "a/b", "a/b/c"]),
    ("begin a; push a; draw 3; pop; end", ["a"]),
    ("push a; begin a; push b; begin b; draw 3; pop; end; pop; end", ["a", "a/b"]),
    ("begin a; push b; draw 3; end; pop; begin c; draw 3; end", ["a", "a/b", "c"]),
])
def test_debug_groups_and_scopes_nest_in_one_path_and_count_once(play, script, scopes):
    rows = play(f"{script}; frame", "record --calls").rows("scope")
    assert {name: row["count"] for name, row in rows.items()} == dict.fromkeys(scopes, 1)
    assert all(row["calls"] for row in rows.values())


def test_counters_of_frames_and_counted_scopes_are_recorded(play):
    recording = play(f"{FRAME}; count world; draw 30; end; {FRAME}", counters="IaVertices")
    assert [row["IaVertices"] for _, row in sorted(recording.rows("frame").items())] == [2640, 2670]
    scopes = recording.rows("scope")
    assert scopes["world/shadows"]["IaVertices"] == 480 and not scopes["world/shadows"]["flags"]
    # Only one of its three passes was counted.
    assert scopes["world"]["IaVertices"] == 30 and scopes["world"]["flags"] == ["incomplete"]
    assert "IaVertices" in cli("report", recording.path, "--by", "frame", "-e", "IaVertices").stdout
    assert [event["args"]["value"] for event in recording.events("C")
            if event["name"] == "IaVertices in world/shadows"] == [240, 240]


def test_scopes_have_oa_counters_through_the_layer(play, sim):
    recording = play(f"{FRAME}; {FRAME}", under=Driver("iris", "sklgt2").prefix(sim),
                     counters="VsThreads EuActive")
    frames, shadows = recording.rows("frame"), recording.rows("scope")["world/shadows"]
    assert [row["VsThreads"] for row in frames.values()] == [330, 330]
    assert "estimated" not in frames[0]["flags"]
    assert shadows["VsThreads"] == 60 and 0 < shadows["EuActive"] <= 60
    assert set(shadows["flags"]) >= {"simulated", "estimated"}  # a mean of ratios


def test_the_whole_gpus_counters_are_no_scopes(play, sim):
    recording = play(FRAME, under=Driver("iris", "sklgt2", has_layer=False).prefix(sim),
                     counters="VsThreads")
    assert recording.rows("scope")["world/shadows"]["VsThreads"] is None


@pytest.mark.parametrize("by", ["itself", "record --calls"])
def test_values_become_columns_and_tracks(play, by):
    odd = '</script>"frame'
    recording = play(f"value entities 5; value entities 7; worker value {odd} -1.5; frame; frame; "
                     "value entities 9; frame", by)
    frames = recording.rows("frame")
    assert [frames[number].get("value:entities") for number in range(3)] == [7, None, 9]
    assert frames[0][f"value:{odd}"] == -1.5
    wanted = {"entities": [5, 7, 9], odd: [-1.5]}
    assert {name: [event["args"]["value"] for event in recording.events("C")
                   if event["name"] == name] for name in wanted} == wanted


def test_an_earlier_recording_is_set_aside(play, recording):
    recording.path.write_text("precious")
    play("frame")
    play("frame; frame")
    assert len(recording.rows("frame")) == 2
    assert recording.path.with_suffix(".record.old").read_text() == "precious"
    kept = cli("report", f"{recording.path}.old.2", "--by", "frame", "--format", "json")
    assert len(json.loads(kept.stdout)["rows"]) == 1


@pytest.mark.unsanitized
def test_the_manuals_sample_builds_as_cpp_with_sdl_and_runs(tmp_path):
    (sample,) = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs/telemetry.md").read_text(),
                           re.M | re.S)
    (tmp_path / "game.cpp").write_text(sample)
    flags = run("pkg-config", "--cflags", "--libs", "perfquery", "sdl2", "gl",
                env={"PKG_CONFIG_PATH": BUILD / "meson-uninstalled"}).stdout.split()
    run("c++", "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "game.cpp", *flags,
        cwd=tmp_path)
    env = {"SDL_VIDEODRIVER": "offscreen", "LD_LIBRARY_PATH": BUILD / "src/perfquery"}
    assert "frame 0: " in run(tmp_path / "a.out", cwd=tmp_path, env=env).stdout
    assert "entities" in cli("report", tmp_path / "game.record").stdout

    (tmp_path / "game.record").unlink()
    (tmp_path / "game.record").mkdir()
    assert "no telemetry" in run(tmp_path / "a.out", cwd=tmp_path, env=env).stderr
