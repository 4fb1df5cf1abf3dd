"""A recording says how its program ended, and why it has nothing if so."""

import signal
import time

import pytest
from recorder_support import PUPPET, Puppet
from support.harness import CLI, cli, report

each_verb = pytest.mark.parametrize("verb", [["record", "--calls", "-o", "report.record"],
                                             ["analyze"]], ids=lambda verb: verb[0])


def frames_of(folder):
    return report(folder / "report.record", "--by", "frame")


@each_verb
@pytest.mark.parametrize("end, status, wanted, words", [
    ("crash", 139, {"how": "signal", "signal": "SIGSEGV", "in_call": "glDebugMessageInsert"},
     "died of SIGSEGV in frame 12"),
    ("abort", 134, {"how": "signal", "signal": "SIGABRT", "in_call": None},
     "died of SIGABRT in frame 12"),
    ("exit 3", 3, {"how": "exit", "status": 3, "in_call": None},
     "exited with status 3 in frame 12")])
def test_a_bad_end_has_its_frame_and_last_calls(tmp_path, verb, end, status, wanted, words):
    done = cli(*verb, "--", PUPPET, "frames 12", "finish", "draws 3", end, status=status,
               cwd=tmp_path)
    result = frames_of(tmp_path)
    assert result["ending"].items() >= {**wanted, "frame": 12}.items()
    calls = ["glDrawArrays", "glDrawArrays", "glFlush", "eglSwapBuffers", "glFinish",
             *["glDrawArrays"] * 3]
    if end == "crash":
        calls += ["glEnable", "glEnable", "glDebugMessageCallback", "glDebugMessageInsert"]
    assert result["ending"]["last_calls"] == calls[-8:]
    assert words in result["ended"] and "glFinish, glDrawArrays (3 times)" in result["ended"]
    assert words in " ".join(done.stderr.split())
    assert len(done.stderr.splitlines()[-1]) <= 100
    assert f"ended: {result['ended']}" in cli("report", tmp_path / "report.record").stdout


@each_verb
@pytest.mark.parametrize("in_call", [True, False])
def test_a_hang_lasts_until_the_program_is_stopped(tmp_path, verb, in_call):
    with Puppet(tmp_path, CLI, *verb, status=130) as puppet:
        before_s = time.monotonic()
        puppet("frames 5")
        puppet("hang" if in_call else "draws 1")
        time.sleep(2)
        puppet.process.send_signal(signal.SIGINT)
        puppet.process.wait()
    most_ns = (time.monotonic() - before_s) * 1e9
    result = frames_of(tmp_path)
    ending, last = result["ending"], max(result["rows"], key=lambda row: row["frame"])
    assert (ending["signal"], ending["stopped_by"], ending["frame"]) == ("SIGINT", "SIGINT", 5)
    assert (last["frame"], last["unfinished"], last["cpu_ns"]) == (5, True, ending["frame_ns"])
    assert 2e9 <= last["cpu_ns"] < most_ns and ending["since_call_ns"] < most_ns
    assert (last.get("gl_ns", 0) >= ending["since_call_ns"] * 0.9) == in_call
    assert result["frame_max_ns"] <= 1.01 * max(row["cpu_ns"] for row in result["rows"]
                                                if row is not last)
    assert ("had been inside glDebugMessageInsert for" if in_call
            else "had made no GL call for") in result["ended"]


def test_the_thread_that_is_in_a_call_is_the_one_named(tmp_path):
    cli("analyze", "--", PUPPET, "frames 3", "worker", "frames 2", "abort", status=134,
        cwd=tmp_path)
    ending = frames_of(tmp_path)["ending"]
    assert (ending["in_call"], ending["frame"]) == ("glDebugMessageInsert", 5)
    assert ending["thread"] != ending["process"]


def test_a_crash_behind_a_shell_is_still_placed(tmp_path):
    cli("analyze", "--", "sh", "-c", f"{PUPPET} 'frames 4' crash; exit $?", status=139,
        cwd=tmp_path)
    ended = frames_of(tmp_path)["ended"]
    assert "status 139 (a shell's way to say SIGSEGV) in frame 4" in ended


def test_calls_from_before_the_end_of_the_frames_asked_for_are_not_the_last(tmp_path):
    cli("analyze", "--frames", "1-2", "--", PUPPET, "frames 6", "crash", status=139, cwd=tmp_path)
    assert frames_of(tmp_path)["ended"] == "The program died of SIGSEGV."


def test_a_plain_end_needs_no_words(tmp_path):
    done = cli("analyze", "--", PUPPET, "frames 3", cwd=tmp_path)
    result = frames_of(tmp_path)
    assert (result["ending"]["how"], result["ending"]["status"]) == ("exit", 0)
    assert not {"ended", "advice", "kept"} & result.keys() and "exited" not in done.stderr


@pytest.mark.parametrize("words, status, advice", [
    (["--", PUPPET, "draws 5"], 0, "never swapped buffers"),
    (["--", PUPPET, "swaps 5"], 0, "never drew"),
    (["--", "true"], 1, "true made no GL call"),
    (["--frames", "50-60", "--", PUPPET, "frames 5"], 1, "did not reach frame 50"),
    (["--delay", "1000", "--", PUPPET, "frames 5"], 1, "before the --delay of 1000 s"),
    (["--when-slower-than", "1000s", "--", PUPPET, "frames 60"], 0, "no frame was slower")])
def test_a_page_with_nothing_on_it_says_why(tmp_path, words, status, advice):
    done = cli("analyze", *words, status=status, cwd=tmp_path)
    assert advice in done.stderr and advice in (tmp_path / "report.html").read_text()
