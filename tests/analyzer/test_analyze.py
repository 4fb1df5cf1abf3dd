"""`analyze`, as a newcomer meets it."""

import pytest
from analyzer_support import SCENE, rows, simulated
from support.harness import CLI, cli, program, run


def counters_of_a_draw(recording):
    return next(row for row in rows(recording, "call")
                if row["function"] == "glDrawArrays")["counters"]


def test_without_an_intel_gpu_it_takes_portable_counters(tmp_path):
    done = cli("analyze", "--", SCENE, 2, 0, cwd=tmp_path)
    assert "portable counters" in done.stderr and "open report.html" in done.stderr
    assert counters_of_a_draw(tmp_path / "report.record")["GpuTime"] > 0


def test_without_privilege_it_prints_the_fix_and_goes_on(tmp_path):
    done = run(*simulated("tglgt2", "--script", "paranoid 1"), CLI, "analyze", "-o", "r.html", "--",
               SCENE, 2, 0, cwd=tmp_path)
    assert "sudo sysctl dev.i915.perf_stream_paranoid=0" in done.stderr
    assert "EuActive" not in counters_of_a_draw(tmp_path / "r.record")
    assert (tmp_path / "r.html").read_text().endswith("</html>\n")


def test_a_program_on_another_gpu_gets_portable_counters(tmp_path):
    run(*simulated("sklgt2"), CLI, "analyze", "--", "env", "LIBGL_ALWAYS_SOFTWARE=1",
        "MESA_LOADER_DRIVER_OVERRIDE=swrast", SCENE, 2, 0, cwd=tmp_path)
    counters = counters_of_a_draw(tmp_path / "report.record")
    assert counters["GpuTime"] > 0 and "EuActive" not in counters


def test_it_keeps_to_the_frames_asked_for(tmp_path):
    cli("analyze", "--frames", "2-3", "--", SCENE, 6, 0, cwd=tmp_path)
    assert {row["frame"] for row in rows(tmp_path / "report.record", "call")} == {2, 3}


@pytest.mark.parametrize("sets, error", [
    ("RenderBasic,ComputeBasik", "ComputeBasic"), ("RenderBasic,", "name is missing"),
    ("RenderBasic,Portable", "cannot take turns"), (",".join(["RenderBasic"] * 30), "fewer sets")])
def test_a_list_of_sets_is_checked_before_the_program_runs(tmp_path, sets, error):
    done = run(*simulated("sklgt2"), CLI, "analyze", "-s", sets, "--", "touch", "ran", status=1,
               cwd=tmp_path)
    assert error in done.stderr and not (tmp_path / "ran").exists()


def test_a_failing_program_keeps_its_status_and_gets_a_page(tmp_path):
    cli("analyze", "--", "sh", "-c", "exit 7", status=7, cwd=tmp_path)
    assert (tmp_path / "report.html").exists()


def test_a_page_that_cannot_be_written_is_refused_before_the_program_runs(tmp_path):
    done = cli("analyze", "-o", "no/such/folder.html", "--", "touch", "ran", status=1, cwd=tmp_path)
    assert "cannot write no/such/folder.html" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_program_leaves_an_earlier_page_alone(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    done = cli("analyze", "--", "no-such-program", status=None, cwd=tmp_path)
    assert done.returncode and "no-such-program" in done.stderr
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_findings_say_when_they_hold_the_whole_gpu(tmp_path):
    """Haswell's stream names no contexts."""
    for platform, is_shared in [("hsw", True), ("sklgt2", False)]:
        run(*simulated(platform), CLI, "record", "-o", tmp_path / platform, "--", SCENE, 2, 0)
        assert ("other programs' work" in cli("report", tmp_path / platform).stdout) == is_shared


@pytest.mark.unsanitized
def test_a_program_that_never_swaps_is_not_told_to_record_again(tmp_path):
    cli("record", "--calls", "-o", tmp_path / "r", "--", program("calls/calls-scene"),
        "never-swap", 3)
    text = cli("report", tmp_path / "r").stdout
    assert "Findings" in text and "vsync" not in text
