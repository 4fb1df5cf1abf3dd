"""A planted spike is traced to its scope."""

import struct

import pytest
from recordings.recording_files import END, join
from scenes.invented_frames import Writer

FRAME, SCOPE = 0x20308, 0x20309

QUIET = "begin update; begin ai; end; begin physics; sleep 15; end; end; begin draw; {} end; frame"

# A busy machine may begin a new scene at any one of them. `analyze` details none.
SPIKES = [10, 20, 30, 40]


def plant(play, by, quiet, spike, first=()):
    """Gives the row of the least disturbed spike that is a stutter, and their first finding."""
    frames = [spike if number in SPIKES else quiet for number in range(50)]
    recording = play("; ".join([*first, *frames]), by)
    rows = recording.rows("frame")
    return (min((rows[number] for number in SPIKES if rows[number]["stutter"]),
                key=lambda row: row["cpu_ns"]),
            next((row for row in recording.report("finding")["rows"]
                  if row.get("stutter") and row["frame"] in SPIKES), None))


@pytest.mark.parametrize("by, draw", [("itself", ""), ("itself", "draw 3;"), ("analyze", ""),
                                      ("record --calls", "draw 3;")])
@pytest.mark.real_time
def test_the_innermost_scope_that_holds_the_time_is_named(play, by, draw):
    frame, finding = plant(play, by, QUIET.format(draw), "begin update; begin ai; begin path; "
                           f"sleep 600; end; begin aim; end; end; end; {draw} frame")
    assert 'scope "update/ai/path"' in frame["cause"]
    assert frame["causes"][0]["scope"] == finding["scope"] == "update/ai/path"
    assert frame["causes"][0]["excess_ns"] > 400e6
    assert finding["finding"] == "program" and '"update/ai/path"' in finding["title"]


@pytest.mark.real_time
def test_time_that_two_scopes_share_is_their_parents(play):
    frame, _ = plant(play, "itself", QUIET.format(""), "begin update; begin ai; sleep 300; end; "
                     "begin physics; sleep 300; end; end; frame")
    assert frame["causes"][0]["scope"] == "update"


@pytest.mark.parametrize("by, draw", [("itself", ""), ("record --calls", "draw 3;")])
@pytest.mark.real_time
def test_a_wait_names_the_job_that_ran_meanwhile(play, by, draw):
    frame, finding = plant(play, by, QUIET.format(draw), "begin wait; worker begin job; worker "
                           f"begin bake; sleep 600; worker end; worker end; end; {draw} frame")
    assert (frame["causes"][0]["scope"], frame["causes"][0]["other_scope"]) == ("wait", "job/bake")
    assert '"job/bake"' in frame["cause"] and '"job/bake"' in finding["evidence"]


@pytest.mark.real_time
def test_time_outside_all_scopes_is_blamed_on_no_job_in_the_background(play):
    frame, _ = plant(play, "itself", QUIET.format(""), "sleep 600; worker end; worker begin "
                     "stream; frame", first=["worker begin stream"])
    assert frame["cause"].startswith("unknown") and "causes" not in frame


@pytest.mark.real_time
def test_a_scope_around_the_swap_holds_the_time_of_the_frame_before(play):
    script = "begin all; draw 3; sleep {}; swap; end; frame"
    frame, _ = plant(play, "record --calls", script.format(15), script.format(600))
    assert frame["causes"][0]["scope"] == "all"


@pytest.mark.parametrize("spike, is_around_swap", [(60, False), (2500, False), (2500, True)])
def test_one_spike_of_400_ms_is_a_finding(recording, spike, is_around_swap):
    """Invented, as in docs/calls.md. After 2,048 frames only a sample keep their details."""
    unknown, records, start = 2**64 - 1, [], 10**9
    for number in range(spike + 60):
        work = (405 if number == spike else 5) * 10**6
        duration = work + 5 * 10**6
        records += [
            (SCOPE, struct.pack("<4I4Q", 7, 7, number + is_around_swap, 0, start,
                                duration + 1000 if is_around_swap else work, unknown, unknown) +
             b"update\0\0"),
            (FRAME, struct.pack("<4I6Q", 7, 7, number, 0, start, duration, *[unknown] * 4)),
        ]
        start += duration
    header = Writer({}, None).records[:2]
    recording.path.write_bytes(join([*header, *records, (END, b"complete\0")]))
    finding = recording.report("finding")["rows"][0]
    assert (finding["frame"], finding["scope"], finding["lost_ns"]) == (spike, "update", 400e6)
