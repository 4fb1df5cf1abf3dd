"""Each call goes to what it used, under the name that this had. The scenes are names.c's."""

import struct

import pytest
from support.harness import cli, program, run

NAMES = program("calls/calls-names")
DRAW = {"function": "glDrawArrays"}


@pytest.fixture(params=["false", "true"])
def record_with_errors(record, request):
    """The scenes check their GL errors. Mesa's own thread believes in binds that have failed."""
    def start(scene):
        env = {"mesa_glthread": request.param}
        run(NAMES, scene, env=env)
        return record([NAMES, scene], env=env)
    return start


def labels_and_counts(recording):
    return [(row.get("label"), row["count"]) for row in recording.rows("shader")]


def test_a_program_that_gl_refuses_gets_no_draw(record_with_errors):
    assert labels_and_counts(record_with_errors("refused-programs")) == [
        ("good", 6), ("feeder", 2), ("last", 1)]


def test_nor_does_a_pipeline_a_stage_or_a_framebuffer(record_with_errors):
    draws = record_with_errors("refused-pipelines").rows("call", **DRAW)
    assert [(draw["label"], draw["framebuffer"]) for draw in draws] == [("stage", 1)] * 4


def test_a_push_or_pop_that_gl_refuses_changes_no_scope(record_with_errors):
    recording = record_with_errors("refused-groups")
    assert [draw.get("scope") for draw in recording.rows("call", **DRAW)] == [
        "a", "a", None, "/".join("n" * int(recording.stdout)), "n"]


@pytest.mark.parametrize("options", [[], ["--no-gpu-time"], ["--calls=glCallList*"]])
def test_a_display_list_goes_to_the_programs_that_draw_in_it(record, options):
    calls = record([NAMES, "lists"], *options).rows("call", kind="draw")
    assert [call.get("label") for call in calls if "List" in call["function"]] == [
        "c",  # only compiled
        "a", "c", "b", None, "a + b", "a", "c"]


def test_programs_that_share_a_source_are_a_row_for_each_label(record):
    recording = record([NAMES, "twins", 20])
    assert labels_and_counts(recording) == [("sky", 40), ("sea", 60), (None, 100), ("night", 1)]
    rows, draws = recording.rows("shader"), recording.rows("call", **DRAW)
    assert {row["shader"] for row in rows} == {record("uploads 1").rows("shader")[0]["shader"]}
    times = sorted(draw["cpu_ns"] for draw in draws if "label" not in draw)
    assert (rows[2]["cpu_ns"], rows[2]["cpu_max_ns"]) == (sum(times), times[-1])
    assert rows[2]["cpu_p50_ns"] == pytest.approx(times[49], rel=0.01)


def test_diff_keeps_such_programs_apart(record):
    path = record([NAMES, "twins", 20]).path
    compared = cli("diff", path, path, "--by", "shader", "--format", "csv").stdout
    assert '""sky""' in compared and '""sea""' in compared


def test_a_slash_in_a_name_is_no_nesting(record):
    rows = record([NAMES, "slashes"], "--calls=glDrawArrays").rows("scope")
    assert sorted((row["scope"], row["count"], row["calls"]) for row in rows) == [
        ("ui", 3, 1 + 8 + 16), ("ui/font.png", 2, 2 + 4), ("ui/font.png/a", 1, 16),
        ("ui/font.png/a/b", 1, 4), ("ui/icons", 1, 8)]


def test_an_object_has_the_label_that_it_had_at_the_time(record):
    calls = record([NAMES, "reuse"]).rows("call", object=5)
    assert [(call["function"], call.get("label")) for call in calls] == [
        ("glTexImage2D", "grass"), ("glGenerateMipmap", "grass"), ("glTexImage2D", "snow"),
        ("glTexImage2D", None), ("glTexImage2D", "rock"), ("glGenerateTextureMipmap", "rock"),
        ("glBufferData", "floor"), ("glBufferData", "walls")]


def test_a_flight_recording_keeps_only_what_still_lives(record):
    """Another process came and went before, with objects that it never deleted."""
    command = ["sh", "-c", f'"{NAMES}" twins; exec "{NAMES}" churn 1000']
    recording = record(command, "--last", "0.3")
    data = recording.path.read_bytes()
    # What ended since the last sweep stays: up to 64 KiB, and as much again as was live.
    assert data.count(b"passing 0") < 400 and data.count(b"eglGetError") < 200
    assert b"night" not in data and b"precision highp float" in data
    assert data.count(b"GL_RENDERER") == 1
    assert {call.get("label") for call in recording.rows("call") if call["kind"] != "other"} == {
        "lasting", "lasting program", None}


def test_labels_and_scopes_of_an_earlier_version(record):
    """That gave no ids, only the last label of each GL name, and took each slash for nesting."""
    def add(kind, layout, *values):
        payload = struct.pack("<" + layout, *values)
        payload += bytes(-len(payload) % 8)
        return struct.pack("<IHH", kind, 0, 8 + len(payload)) + payload

    recording = record([NAMES, "reuse"], "--frames", "9-9", status=1)
    whole = recording.path.read_bytes()
    end = whole.rindex(struct.pack("<I", 0x20006))
    records = [add(0x20301, "4I", 7, 7, 0, 0), add(0x20302, "IHH4s", 7, 0, 1, b"draw"),
               add(0x20302, "IHH6s", 7, 1, 5, b"upload"), add(0x20303, "6IQ", 7, 1, 1, 0, 3, 0, 9),
               add(0x2030b, "4IQ5s", 0, 0, 0, 0, 9, b"first"),
               add(0x20304, "I2s", 7, b"ui"), add(0x20300, "IHH3Q", 7, 0, 0, 0, 10, 1),
               add(0x20304, "I4s", 7, b"ui/a"), add(0x20305, "6I3Q", 7, 4, *[0] * 7),
               add(0x20300, "IHH3Q", 7, 1, 0, 1, 20, 1),
               add(0x2030b, "4IQ4s", 0, 0, 0, 0, 9, b"last"),
               add(0x2030b, "4IQ5s", 7, 1, 1, 0, 4, b"atlas")]
    recording.path.write_bytes(whole[:end] + b"".join(records) + whole[end:])
    assert [call["label"] for call in recording.rows("call")] == ["last", "atlas"]
    assert [(row["scope"], row["calls"]) for row in recording.rows("scope")] == [
        ("ui", 2), ("ui/a", 1)]
