"""What `diff` pairs, counts and decides, on made-up frames whose every time is known."""

import json
import re
from dataclasses import replace

import pytest
from recordings.recording_files import join, split
from scenes.invented_frames import DETAILED, LIGHT, Call, Frame, draw, upload, write
from support.harness import cli

A, B, C, D, E, F = (digit << 60 for digit in range(0xa, 0x10))
GATE = "--fail-above", 5
START = [Frame(300, [Call("glLinkProgram", 250), draw(1)])]


def frame_of(*draws, other=1):
    """The program waits for its draws."""
    gpu = sum(call.gpu for call in draws)
    return Frame(gpu + other + 0.1, [*draws, Call("glFinish", gpu)], program=other)


def save(path, frames, labels=None, sources=None):
    write(path, frames, labels)
    records = split(path.read_bytes())
    records[-1:-1] = [(0x2030a, shader.to_bytes(16, "little") + text.encode() + b"\0")
                      for shader, text in (sources or {}).items()]
    path.write_bytes(join(records))


class Pair:
    """With `runs`, each side is so many copies, so that small changes are beyond doubt."""

    def __init__(self, folder, before, after, runs=1, **names):
        self.paths = folder / "before", folder / "after"
        for path, frames in zip(self.paths, (before, after)):
            path.mkdir(exist_ok=True)
            save(path / "0", frames, **names)
            for run in range(1, runs):
                (path / str(run)).write_bytes((path / "0").read_bytes())

    def text(self, *options, status=0):
        return cli("diff", *self.paths, *options, status=status).stdout

    def diff(self, *options, status=0):
        self.answer = json.loads(self.text("--format", "json", *options, status=status))
        assert all(row["low"] is None or row["low"] >= -100 for row in self.answer["rows"])
        return self.answer

    def row(self, name, metric):
        (row,) = [row for row in self.answer["rows"]
                  if (row["name"], row["metric"], row.get("frames")) == (name, metric, None)]
        return row

    def shaders(self):
        return {row["name"]: (row["before"] / 1e6, row["after"] / 1e6, row.get("note"))
                for row in self.answer["rows"]
                if row["name"].startswith("shader") and row["metric"] == "gpu_ns"}


@pytest.fixture
def pair(tmp_path):
    return lambda *sides, **options: Pair(tmp_path, *sides, **options)


def assert_shaders(both, wanted):
    assert both.shaders().keys() == wanted.keys()
    for name, values in both.shaders().items():
        assert values == pytest.approx(wanted[name])


def test_an_edit_that_makes_the_frame_three_times_faster_passes(pair):
    both = pair(START + [frame_of(draw(3, A), draw(23, B))] * 60,
                START + [frame_of(draw(3, A), draw(4, C))] * 60, labels={B: "water", C: "water"},
                sources={B: "a\nb\nc\nslow();\nd\n", C: "a\nb\nc\nquick();\nd\n"})
    answer = both.diff(*GATE)
    assert_shaders(both, {"shader a0000000": (3, 3, None),
                          'shader b0000000 "water"': (23, 4, "edited")})
    assert answer["verdict"] == "faster"
    assert answer["summary"].startswith("faster: the frame time went from 27.10 ms to 8.10 ms")
    edit = "@@ -2,4 +2,4 @@\n b\n c\n-slow();\n+quick();\n d\n"
    assert both.row('shader b0000000 "water"', "gpu_ns")["source_diff"] == edit
    assert both.text().endswith(edit)


def test_the_sentence_leads_and_the_cause_stands_above_its_symptoms(pair):
    both = pair([frame_of(draw(2, A))] * 60, [frame_of(draw(20, B))] * 60,
                labels={A: "water", B: "water"})
    first, _, _, *rest = both.text(*GATE, status=3).splitlines()
    assert first.startswith("slower: the frame time went from 3.10 ms to 21.10 ms (+580.6 %), most "
                            'of all in shader a0000000 "water" on the GPU')
    names = [re.split("  +", line)[0] for line in rest[:rest.index("")]]
    parts = [name for name in names if name != "frame"]
    assert parts[0] == 'shader a0000000 "water"' and "glFinish" in parts
    assert len(parts) == len(set(parts)) and "glDrawArrays" not in parts


def test_shaders_without_labels_pair_by_place(pair):
    """As do a driver's binaries, of which no hash stays."""
    binary = "// a program binary of 9 bytes, hash {}\n".format
    both = pair([frame_of(draw(1, C, framebuffer=1), draw(2, B), draw(3, A))] * 20,
                [frame_of(draw(4, D, framebuffer=1), draw(5, F), draw(6, E))] * 20,
                sources={shader: binary(shader) for shader in (A, B, C, D, E, F)})
    both.diff()
    assert_shaders(both, {"shader c0000000": (1, 4, "replaced"),
                          "shader b0000000": (2, 5, "replaced"),
                          "shader a0000000": (3, 6, "replaced")})
    assert "binary" not in both.text()


def test_of_two_shaders_in_one_place_the_like_one_stayed(pair):
    both = pair([frame_of(draw(1, A), draw(2, B))] * 20, [frame_of(draw(3, C))] * 20,
                sources={A: "x\ny\nz\n", B: "p\nq\nr\n", C: "p\nq\ns\n"})
    both.diff()
    assert_shaders(both, {"shader a0000000": (1, 0, "removed"),
                          "shader b0000000": (2, 3, "edited")})


def test_labels_come_before_places_and_keep_things_apart(pair):
    labels = {A: "sky", B: "sea", C: "sea", D: "sky", E: "fog", F: "rain"}
    both = pair([frame_of(draw(1, A), draw(2, B), draw(3, E))] * 20,
                [frame_of(draw(4, C), draw(5, D), draw(6, F))] * 20, labels=labels)
    both.diff()
    assert_shaders(both, {'shader a0000000 "sky"': (1, 5, "replaced"),
                          'shader b0000000 "sea"': (2, 4, "replaced"),
                          'shader e0000000 "fog"': (3, 0, "removed"),
                          'shader f0000000 "rain"': (0, 6, "added")})


def test_an_upload_that_was_too_small_to_time_is_not_added(pair):
    small, large = upload(0.01, 1 << 14), replace(upload(2), gpu=8)
    both = pair([Frame(6, [small, draw(5)])] * 30, [Frame(16, [large, draw(5)])] * 30, runs=5)
    for note in "was too small to time", "is too small to time":
        both.diff()
        row = both.row("glTexSubImage2D texture 7", "gpu_ns")
        assert row["note"] == note and "estimated" in row["flags"]
        both.paths = both.paths[::-1]


@pytest.mark.parametrize("added, status", [(0.4, 0), (4, 3)])
def test_a_pass_that_appears_fails_only_through_the_totals(added, status, pair):
    usual = [draw(9, A), draw(9, B)]
    both = pair([frame_of(*usual)] * 30, [frame_of(*usual, draw(added, C, framebuffer=1))] * 30,
                runs=5)
    answer = both.diff(*GATE, status=status)
    assert both.row("shader c0000000", "gpu_ns")["note"] == "added"
    assert not status or "most of all in shader c0000000 on the GPU (added" in answer["summary"]
    both.paths = both.paths[::-1]
    both.diff(*GATE)
    row = both.row("shader c0000000", "gpu_ns")
    assert [row[key] for key in ("note", "low", "high")] == ["removed", -100, -100]


def test_waiting_longer_for_the_display_is_no_slowdown(pair):
    pair([Frame(16, program=10)] * 30, [Frame(16, program=4)] * 30, runs=5).diff(*GATE)
    both = pair([Frame(16, program=4)] * 30, [Frame(16, program=10)] * 30, runs=5)
    assert both.diff(*GATE, status=3)["summary"].startswith("slower: the program, between calls")


def test_a_file_against_itself_is_the_same(pair):
    frames = START + [frame_of(draw(1 + at % 7)) for at in range(50)]
    answer = pair(frames, frames).diff(*GATE)
    assert {row["verdict"] for row in answer["rows"]} == {"same"} == {answer["verdict"]}
    assert "warnings" not in answer


@pytest.mark.parametrize("unread, status", [(3, 0), (9, 4)])
def test_a_program_may_end_before_its_last_gpu_times_come(unread, status, pair):
    both = pair([frame_of(draw(20))] * 40, [frame_of(draw(2))] * 40)
    records = split((both.paths[1] / "0").read_bytes())
    for at in [at for at, (kind, _) in enumerate(records) if kind == 0x20306][:-unread - 1:-1]:
        del records[at]
    (both.paths[1] / "0").write_bytes(join(records))
    assert ("missing" in both.diff(*GATE, status=status)) == bool(status)
    assert status or both.row("frame", "gpu_ns")["after"] == pytest.approx(2e6)


def busy(draws):
    return Frame(10, [*[Call("glUniform1f"), draw(0.1)] * draws, upload(0.1, 1000 * draws),
                      Call("glFinish")])


def test_counts_are_for_each_frame_and_need_one_run(pair):
    both = pair(START + [busy(25)] * 200, START + [busy(36)] * 60)
    assert "draws went from 25 to 36 (+44.0 %)" in both.diff()["summary"]
    for metric, before, after in [("draws", 25, 36), ("uploaded_bytes", 25000, 36000),
                                  ("state_changes", 25, 36), ("syncs", 1, 1), ("compiles", 0, 0),
                                  ("dispatches", 0, 0)]:
        row = both.row("frame", metric)
        assert (row["before"], row["after"], row["verdict"]) == (
            before, after, "same" if before == after else "higher")
    answer = both.diff("-e", "syncs,draws", *GATE, status=3)
    assert [row["metric"] for row in answer["rows"]] == ["syncs", "draws"]
    both.diff("-e", "syncs,compiles", *GATE)
    both.diff("-e", "draws", "--fail-above", 45)
    assert "nearest: draws" in cli("diff", *both.paths, "-e", "drwas", status=1).stderr
    assert "leave out --by" in cli("diff", *both.paths, "-e", "draws", "--by", "shader",
                                   status=1).stderr


def test_a_detailed_frame_has_counts_like_any_other(pair):
    def frames(detailed):
        return [replace(busy(9 if at % 10 == 5 else 8), flags=DETAILED if at == detailed else LIGHT)
                for at in range(40)]
    both = pair(frames(15), frames(16))
    both.diff("-e", "draws", "--fail-above", 0)
    assert both.row("frame", "draws")["before"] == pytest.approx(8 + 4 / 39)


def test_a_compile_in_a_steady_scene_fails_a_gate_on_compiles(pair):
    after = [Frame(10)] * 99
    after[50] = Frame(10, [Call("glLinkProgram", 0.1), draw()])
    pair([Frame(10)] * 99, after).diff("-e", "compiles", *GATE, status=3)


def test_the_tail_and_the_stutters(pair):
    after = [Frame(60, [upload(50), draw()]) if at % 20 == 10 else Frame(10) for at in range(300)]
    both = pair([Frame(10)] * 300, after, runs=4)
    both.diff(*GATE, status=3)
    assert both.row("frame", "median_cpu_ns")["verdict"] == "same"
    assert (both.row("frame", "p99_cpu_ns")["after"], both.row("frame", "stutters")["after"]) == \
        pytest.approx((60e6, 15))
    for name, status in [("frame_p99", 3), ("stutters", 3), ("frame_p50", 0)]:
        both.diff("-e", name, *GATE, status=status)


MENU, LEVEL = frame_of(draw(1, A)), frame_of(*[draw(2, B)] * 8)
LOADING = Frame(100, [upload(90), draw(0.1, C)])


def test_scenes_weigh_the_same_however_long_they_last(pair):
    both = pair(START + [MENU] * 200 + [LOADING] * 5 + [LEVEL] * 50,
                START + [MENU] * 40 + [LOADING] * 20 + [LEVEL] * 120, runs=4)
    answer = both.diff(*GATE)
    row = both.row("frame", "cpu_ns")
    assert [row["before"], row["after"]] == pytest.approx([(2.1 * 200 + 17.1 * 50) / 250 * 1e6] * 2)
    assert both.row("frame", "uploaded_bytes")["after"] == 0
    row = both.row("start-up and loading", "cpu_ns")
    assert [row["before"], row["after"]] == pytest.approx([800e6, 2300e6])
    assert answer["verdict"] == "same" and "start-up and loading went" in answer["summary"]
    both.diff("-e", "loading", *GATE, status=3)


def test_one_slower_scene_fails_although_the_rest_got_faster(pair):
    both = pair([LEVEL] * 100 + [MENU] * 60,
                [frame_of(*[draw(1, B)] * 8)] * 100 + [frame_of(draw(3, A))] * 60, runs=4)
    assert both.diff(*GATE, status=3)["summary"].startswith(
        "slower: the frame time of scene 2 went from 2.10 ms to 4.10 ms")
    assert both.row("frame", "cpu_ns")["verdict"] == "faster"


def test_a_long_scene_does_not_dilute_the_counts_of_a_short_one(pair):
    more = frame_of(*[draw(2, B)] * 9)
    both = pair([MENU] * 2000 + [LEVEL] * 40, [MENU] * 900 + [more] * 40)
    answer = both.diff("-e", "draws,draws", *GATE, status=3)
    assert [(row["name"], row["verdict"]) for row in answer["rows"]] == [
        ("frame", "same"), ("scene 2", "higher")]


def test_a_scene_that_one_run_lacks_is_left_out(pair):
    both = pair([MENU] * 100 + [LEVEL] * 100, [LEVEL] * 70, runs=4, labels={A: "menu", B: "level"})
    answer = both.diff(*GATE)
    assert both.row("frame", "cpu_ns")["before"] == pytest.approx(17.1e6)
    assert "left out" in answer["summary"] and "scene 1 (frames 1-99)" in answer["warnings"][1]


@pytest.mark.parametrize("worse", [Frame(50), Frame(50, [draw()] * 30),
                                   Frame(50, [upload(40), draw()])])
def test_a_slowdown_cannot_hide_as_a_scene_of_its_own(worse, pair):
    both = pair([Frame(10)] * 700, [Frame(10)] * 250 + [worse] * 200 + [Frame(10)] * 250)
    both.diff(*GATE, status=3)
    assert both.row("frame", "cpu_ns")["after"] == pytest.approx((10 + 40 * 200 / 699) * 1e6)


def test_a_replay_that_was_cut_short_is_compared_as_far_as_it_goes(pair):
    frames = [frame_of(*[draw(0.2)] * (20 + at // 20)) for at in range(200)]
    both = pair(frames, frames[:80], runs=2)
    assert both.diff(*GATE)["verdict"] == "same" and both.row("frame", "draws")["change"] == 0


def test_markdown_keeps_names_and_sources_as_text(pair):
    label = "a|b <i>*c*</i> @me\n# d"
    both = pair([frame_of(draw(2, A))] * 20, [frame_of(draw(20, B))] * 20,
                labels={A: label, B: label}, sources={A: "\tx\n", B: "```\n\x1b[2J\n"})
    text = both.text("--format", "markdown", *GATE, status=3)
    assert text.startswith("**slower**: the frame time") and "The gate fails" in text
    assert r"a\|b \<i\>\*c\*\</i\> \@&#8203;me" in text and "\n# d" not in text
    assert text.endswith("````diff\n@@ -1,1 +1,2 @@\n-\tx\n+```\n+\\x1b[2J\n````\n")
    table = [line for line in text.splitlines() if line.startswith("|")]
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table}) == 1 and len(table) > 4
    path = both.paths[0].with_name("comment.md")
    both.text("-o", path, *GATE, status=3)
    assert path.read_text() == text
