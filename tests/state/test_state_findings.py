"""What findings say of state, on made-up frames with exact times."""

import struct

import pytest
from recordings.recording_files import END, join
from scenes.invented_frames import (DETAILED, ID, LIGHT, START_NS, Frame, Writer, draw, report,
                                    run_of_draws, upload)
from support.harness import cli, program, run

SHADER = 0xa << 60
ROAD = ["TTexture unit 0", "NTexture", "V7", 'Ftexture 7 "road"', "NAnisotropy", "V16",
        "C16x anisotropic filtering"]
SKY = ["TTexture unit 0", "NTexture", "V8", "Ftexture 8", "NAnisotropy", "V1"]


def having(call, texts=None, warning=None):
    call.texts, call.warning = texts, warning
    return call


class StateWriter(Writer):
    def add_call(self, call):
        if getattr(call, "texts", None):
            self.add(0x29000, "Q", self.number + 1, text="\0".join(call.texts))
            self.add(0x29001, "IIQQ", ID, 0, self.now, self.number + 1)
        if getattr(call, "warning", None):
            self.add(0x29002, "IIQQ", ID, 0, self.now, 0, text=call.warning)
        super().add_call(call)


def write(path, light, detailed, extra=(), odd=None, renderer=None):
    """A hundred frames of 21 ms, of which every tenth is detailed."""
    writer = StateWriter({}, renderer)
    writer.add(0x20301, "IIII", ID, ID, 1 << 4, 0, text="invented")
    for number in range(100):
        frame = Frame(21, detailed, flags=DETAILED) if number % 10 == 2 else Frame(21, light,
                                                                                   flags=LIGHT)
        writer.add_frame(number, (odd or {}).get(number, frame))
    path.write_bytes(join([*writer.records, *extra, (END, b"complete\0")]))
    return path


def findings(path):
    return [row for row in report(path, "finding")["rows"] if row["status"] == "found"]


@pytest.mark.parametrize("shader, times, sentence", [
    (SHADER, [(ROAD, 9), (ROAD, 9), (SKY, 2)],
     "90 % of its draws' time is in those with 16x anisotropic filtering (texture 7 \"road\"): "
     "9.00 ms each, against 2.00 ms without."),
    (SHADER, [(ROAD, 10), (ROAD, 10)], "all its draws have 16x anisotropic filtering"),
    (0, [(ROAD, 2), (SKY, 18)], "90 % of its time is in draws with texture 8."),
    (SHADER, [(ROAD, 5), (ROAD, 5), (ROAD, 4), (SKY, 6)], None),
    (SHADER, [(SKY, 10), (SKY, 10)], None),
])
def test_state_is_named_only_where_it_sets_the_costly_draws_apart(tmp_path, shader, times,
                                                                  sentence):
    detailed = [having(draw(gpu, shader), texts) for texts, gpu in times]
    first, *_ = findings(write(tmp_path / "a.pq", run_of_draws(len(times), 20, shader), detailed))
    assert first["finding"] == "gpu"
    assert sentence in first["evidence"] if sentence else "detailed" not in first["evidence"]
    assert ("without 16x anisotropic" in first["advice"]) == ("anisotropic" in (sentence or ""))


def test_a_draw_that_stalls_is_set_against_like_draws(tmp_path):
    light = run_of_draws(1, 4)
    stall = Frame(1021, [*light, having(draw(cpu=1000), ROAD)], thread_cpu=1000, flags=LIGHT)
    rows = findings(write(tmp_path / "a.pq", light, [having(draw(4), SKY)], odd={57: stall}))
    (stutter,) = [row for row in rows if row["stutter"]]
    assert stutter["evidence"].endswith('The slow draw has 16x anisotropic filtering (texture 7 '
                                        '"road"); like draws without that take 4.00 ms.')


@pytest.mark.parametrize("earlier", [SKY, ROAD])
def test_a_hang_in_the_first_frame_with_costly_state_names_that(tmp_path, earlier):
    last = Frame(21, [having(draw(cpu=1), ROAD)], flags=LIGHT)
    start_ns = START_NS + 99 * 21 * 10**6
    killed_in_a_call = struct.pack("<4IQ4I3Q512s256s", 2, 9, 2, 0b11, start_ns + 10**10, ID, ID, 99,
                                   0, start_ns, 10**10, 10**10, b"glFinish", b"")
    path = write(tmp_path / "a.pq", run_of_draws(1, 20), [having(draw(20), earlier)],
                 [(0x20022, killed_in_a_call)], odd={99: last})
    advice = report(path, "call").get("advice", "")
    assert ('draw with 16x anisotropic filtering (texture 7 "road")' in advice) == (earlier is SKY)


@pytest.mark.parametrize("arguments, has_many", [
    (["VglDrawArrays", "Ncount", "V3"], False),
    (["VglDrawArrays", "Ncount", "V300000"], True),
    (["VglDrawArraysInstanced", "Ncount", "V3", "Ninstancecount", "V100000"], True),
    (["VglDrawArrays", "Nmode", "VGL_PATCHES", "Ncount", "V3"], True),
    (["VglDrawArraysIndirect"], True),
])
def test_a_software_renderers_slow_draw_of_one_triangle_has_not_too_many_vertices(
        tmp_path, arguments, has_many):
    call = having(draw(0.1, cpu=20), ["TCall", "NFunction", *arguments])
    first = findings(write(tmp_path / "a.pq", [draw(0.1, cpu=20)], [call], renderer="llvmpipe"))[0]
    assert first["title"].startswith("Too many vertices" if has_many else "The driver's work")


def test_the_drivers_warning_is_quoted(tmp_path):
    path = write(tmp_path / "a.pq", [upload(18), *run_of_draws(1, 1)],
                 [having(upload(18), warning='Stalling on "BO" <7>'), draw(1)])
    assert findings(path)[0]["evidence"].endswith('The driver warns: "Stalling on "BO" <7>"')


def test_a_draw_without_state_says_why(tmp_path):
    path = write(tmp_path / "a.pq", run_of_draws(2, 20), [having(draw(10), SKY), draw(10)])
    known, unknown = report(path, "call", "--frames", "2-2")["rows"][:2]
    assert known["state"] == {"Texture unit 0": {"Texture": "8", "Anisotropy": "1"}}
    assert unknown["state"] is None and "could not be asked" in unknown["reasons"]["state"]


def test_damaged_records_lose_nothing_else(tmp_path):
    picture = struct.pack("<4I4Q2I2H2BH", ID, ID, 1, 0, 0, 0, 10**9 + 43 * 10**6, 0, 9, 9, 200, 200,
                          0, 0, 0)
    damaged = [(kind, payload) for kind in range(0x29000, 0x29004)
               for payload in (b"", b"\xff" * 7, b"N" * 31, b"\xff" * 4000, picture)]
    path = write(tmp_path / "a.pq", run_of_draws(1, 20), [having(draw(20), ROAD)], damaged)
    assert "anisotropic" in findings(path)[0]["evidence"]
    assert run(program("state/state-pictures"), path).stdout == ""
    assert "anisotropic" in cli("report", path, "--by", "call", "--format", "csv").stdout
