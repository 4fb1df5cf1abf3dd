"""The manual's commands run, and print what they and the manual say that they will."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.anv import installed_manifest
from support.harness import BUILD, CLI, ROOT, cli, program, run
from support.vulkan import XVFB

pytestmark = pytest.mark.unsanitized

# What cannot run here, and the tests that stand for it.
ELSEWHERE = {
    r"^scripts/(setup|demo|test)|meson|^ninja|dpkg-|apt-get|pkg-config": "tests/packaging",
    r"setcap": "tests/recorder/test_users.py",
    r"build[-/]mesa": "tests/mesa",
    r"base/bench|head/bench|head\.record": "tests/diff/test_real_gate.py",
    r"--paused|cli capture": "tests/recorder/test_ranges.py",
    r"cli serve": "tests/monitor",
    r"weston": "tests/desktop/test_compositor.py",
    r"mesa-demos|cuberender": None,  # the guide's program is not ours to ship
}

# In place of what is only on the reader's machine, or would go on for minutes.
REPLACED = {
    "/usr/lib/x86_64-linux-gnu/perfquery": str(BUILD / "src/opencl"),
    r"/home/you/(\.local/bin/)?": "",
    "%command%": "./game",
    r"--delay \d+ (--duration \d+)?": "--delay 1ms ",
    r"timeout \d+ | \|\| true": "",
    "diff --run ": "diff --run -r 2 ",
    "^perfquery-cli top ": "perfquery-cli top -n 1 ",
    "shader:water": "shader:ground",
    r"(experiment .*-- ).*": rf"\1{program('experiment/experiment-flight')} -1",
    r"vkcube --c \d+": "vkcube --width 64 --height 64 --c 20",
}
MUST_NOT_PRINT = r"\(null\)|\bnan\b|\binf\b|: warning|: cannot|unknown option|usage:"

GAME = f"exec {program('calls/calls-scene')} uploads 270"
STAND_INS = {"app": GAME, "game": GAME, "before": GAME, "after": GAME, "bin/adb": "",
             "bin/sudo": 'PERFQUERY_SIM_CAPABLE=1 "$@"', "bin/glretrace": 'exec eglretrace "$@"',
             "bin/apitrace": 'shift; exec /usr/bin/apitrace trace --api egl "$@"'}
MINE = '<metrics><set symbol_name="MySet" chipset="sklgt2" extends="RenderBasic"/></metrics>'

# One command: it goes on after a backslash, inside quotes, and to the end of a loop.
COMMAND = r"for (?s:.*?)^done|(?:\\\n|#.*|'[^']*'|[^\n'])+"


def commands_of(page):
    """Each command, and the lines that the page shows under it."""
    found = []
    for kind, block in re.findall(r"^```(console|sh)\n(.*?)^```", page.read_text(), re.M | re.S):
        pattern = rf"^\$ ({COMMAND})\n((?:[^$].*\n)*)" if kind == "console" else rf"^({COMMAND})()"
        found += [(command, shown.splitlines())
                  for command, shown in re.findall(pattern, block, re.M)]
    return found


def runnable_of(page):
    return [(command, shown) for command, shown in commands_of(page)
            if not any(re.search(elsewhere, command) for elsewhere in ELSEWHERE)]


MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in MANUAL
         if any("perfquery-cli" in command for command, _ in runnable_of(page))]


def machine_for(command):
    """A command that names no simulator runs in one, as on a machine with an Intel GPU."""
    simulator = [CLI, "sim", "--platform", "sklgt2"]
    if "cli sim " in command or "slow-map" in command:
        return []
    if "vkcube" in command:
        return [*XVFB, "env", f"VK_ICD_FILENAMES={installed_manifest('lvp')}"]
    if "cli experiment " in command:
        return [*simulator, "--skip-waits", "--script", "draw-time 50ms", "--"]
    return [*simulator, "--"]


def prepare(page, folder):
    """Makes the programs and files that the page takes for granted."""
    text, stand_ins = page.read_text(), dict(STAND_INS)
    if "blur" in text:
        stand_ins["app"] = (f"OCL_ICD_VENDORS=pocl.icd exec {program('opencl/opencl-host')} "
                            f"-k blur {Path(__file__).with_name('blur.cl')}")
    (folder / "bin").mkdir()
    for name, line in stand_ins.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "mine.xml").write_text(MINE)
    for name in set(re.findall(r"(?:report|diff) (app|old)\.record", text)):
        cli("record", "--calls", "-o", f"{name}.record", "--", "./app", cwd=folder)
    if "old-runs/" in text:
        for name in "new.record", "old-runs/1.record", "new-runs/1.record":
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(folder / "old.record", folder / name)


def pattern_of(line):
    """Numbers, their units and spacing vary from run to run. "…" stands for any text."""
    parts = re.split(r"(\d[\d.,]*(?: (?:[num]?s|[KMG]iB|B)\b)?|\s+|…)", line.strip())
    return "".join(re.escape(part) if index % 2 == 0 else ".*" if part == "…" else
                   r"\s+" if part.isspace() else r"\d[\d.,]*(?: \w{1,3})??"
                   for index, part in enumerate(parts))


def check(command, shown, done, folder):
    said = done.stdout + done.stderr
    last = command.split(" # ")[0].split("perfquery-cli ")[-1].split(" -- ")[0]
    output = re.search(r"-o (\S+)", last)
    result = (folder / output[1]).read_text(errors="replace") if output else done.stdout
    assert (result + done.stderr).strip() or last.startswith("run"), "it gave nothing"
    assert not re.search(MUST_NOT_PRINT, said, re.I)
    for line in shown:
        assert re.search(pattern_of(line), said), line
    if re.search(r"--format (json|trace)", last) and "|" not in last:
        assert [json.loads(part) for part in (result.splitlines() if " -I " in last else [result])]
    if (counters := re.search(r"^(?:stat|report) .*-e (\S+)", last)):
        assert [name for name in counters[1].split(",") if name not in result] == []
    if re.search(r"cli sim .* (stat|top) ", command):
        assert "simulated" in result.lower()


@pytest.mark.parametrize("page", [
    # What that page shows depends on how long an upload took.
    pytest.param(page, id=page.name, marks=[pytest.mark.real_time] * (page.name == "findings.md"))
    for page in PAGES])
def test_the_commands_of_a_page(page, tmp_path):
    prepare(page, tmp_path)
    folders = [tmp_path / "bin", BUILD, BUILD / "examples", os.environ["PATH"]]
    settings = []
    for command, shown in runnable_of(page):
        for pattern, replacement in REPLACED.items():
            command = re.sub(pattern, replacement, command)
        if re.match("export|set ", command):
            settings.append(command)
            continue
        done = run(*machine_for(command), "bash", "-ec", "\n".join([*settings, command]),
                   cwd=tmp_path, env={"PATH": os.pathsep.join(map(str, folders))})
        try:
            check(command, shown, done, tmp_path)
        except AssertionError as failure:
            raise AssertionError(f"{command}\n{done.stdout[:2000]}{done.stderr}") from failure


def test_each_exception_is_still_needed_and_its_tests_exist():
    commands = [command for page in MANUAL for command, _ in commands_of(page)]
    for pattern, tests in ELSEWHERE.items():
        assert any(re.search(pattern, command) for command in commands), pattern
        assert not tests or (ROOT / tests).exists()


def test_recordings_are_shown_with_one_suffix():
    for page in MANUAL:
        assert not re.findall(r"\w\.(?:pq|rec|perfquery)\b", page.read_text()), page.name


def test_a_shown_line_holds_for_other_numbers_only():
    pattern = pattern_of(" 1. Uploads to … (60 % of 13.94 ms)")
    assert re.search(pattern, "1. Uploads to a texture (7 % of 2.01 s)")
    assert not re.search(pattern, "1. Draws to a texture (60 % of 13.94 ms)")
