"""Privilege stays with the recorder."""

import json
import os
import pwd
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest
from recorder_support import SCENE, Puppet, count_draws
from support.harness import BUILD, CLI, cli, report, run
from support.machines import FAMILIES, WORK, drawing, on, total
from support.reference import expected

USER = pwd.getpwnam("nobody")
SUDO = ["env", f"SUDO_UID={USER.pw_uid}"]
AS_USER = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--init-groups"]
CAP_PERFMON = 38
# The simulated kernel's privilege, for the verb and not for its program.
CAPABLE, INCAPABLE = ["env", "PERFQUERY_SIM_CAPABLE=1"], ["env", "-u", "PERFQUERY_SIM_CAPABLE"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change users")


@pytest.fixture
def public():
    """A copy of the build, where another user can run it and write."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        for file in [CLI, SCENE, *BUILD.glob("src/layer/**/*.so"), *BUILD.glob("src/sim/*.so"),
                     BUILD / "src/sim/perfquery-sim"]:
            copy = Path(name) / file.relative_to(BUILD)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        os.chmod(name, 0o777)
        yield Path(name)


SCENE_HERE = f"./{SCENE.relative_to(BUILD)} small-draws 9"
WHO = "echo $(id -u) $(id -G) $HOME $USER $(grep CapEff /proc/self/status) > who; " + SCENE_HERE


def identity(user):
    groups = " ".join(map(str, os.getgrouplist(user.pw_name, user.pw_gid)))
    return f"{user.pw_uid} {groups} {user.pw_dir} {user.pw_name} CapEff: {0:016}\n"


@needs_root
@pytest.mark.parametrize("words, files", [
    (["record", "--calls", "-o", "a.record", "--", "sh", "-c", WHO], ["a.record"]),
    (["analyze", "-o", "a.html", "--", "sh", "-c", WHO], ["a.html", "a.record"]),
    (["run", "--", "sh", "-c", WHO], []),
    (["diff", "-o", "a.csv", "--keep", "runs", "-r", "2", "--run", WHO, WHO],
     ["a.csv", "runs", "runs/after", "runs/after/001.record"]),
    (["sim", "--ledger", "ledger", "--", "./perfquery-cli", "stat", "-o", "a.csv", "--", "sh", "-c",
      WHO], ["ledger", "a.csv"])], ids=lambda value: value[0] if value else "")
def test_under_sudo_the_program_and_the_files_are_the_callers(words, files, public):
    run(*SUDO, "./perfquery-cli", *words, cwd=public)
    assert (public / "who").read_text() == identity(USER)
    assert [(public / name).stat().st_uid for name in files] == [USER.pw_uid] * len(files)
    assert "a.record" not in files or count_draws(public / "a.record") == 10


@needs_root
@pytest.mark.parametrize("name", ["root", "daemon"])
def test_another_user_can_be_chosen(name, public):
    run(*SUDO, "./perfquery-cli", "record", "--user", name, "--calls", "--", "sh", "-c", WHO,
        cwd=public)
    uid = pwd.getpwnam(name).pw_uid
    assert int((public / "who").read_text().split()[0]) == uid
    assert (public / "perfquery.record").stat().st_uid == uid


@needs_root
def test_a_command_may_drop_to_a_user_itself(public):
    run("./perfquery-cli", "record", "--calls", "--", *AS_USER, *SCENE_HERE.split(), cwd=public)
    assert count_draws(public / "perfquery.record") == 10


@needs_root
def test_others_cannot_find_the_spool(public):
    shell = ('name=${PERFQUERY_CAPTURE##*/}; ! grep $name /proc/net/unix && '
             f'! {" ".join(AS_USER)} ls ${{PERFQUERY_CAPTURE%/*}} && '
             f'! {" ".join(AS_USER)} touch $PERFQUERY_CAPTURE.mine')
    done = run("./perfquery-cli", "run", "--", "sh", "-c", shell, cwd=public)
    assert done.stderr.count("denied") == 2


@needs_root
@pytest.mark.unsanitized
def test_a_capability_of_the_file_does_not_change_the_programs_environment(public):
    effective_revision_2 = 0x02000001
    os.setxattr(public / "perfquery-cli", "security.capability",
                struct.pack("<5I", effective_revision_2, 0, 0, 1 << CAP_PERFMON - 32, 0))
    shell = ("grep -h CapEff /proc/$PPID/status /proc/self/status > who; "
             f"echo $LD_LIBRARY_PATH $TMPDIR ${{LD_PRELOAD##*:}} >> who; {SCENE_HERE}")
    run(*AS_USER, "env", "LD_LIBRARY_PATH=/mine", "TMPDIR=/theirs", "LD_PRELOAD=libm.so.6",
        "./perfquery-cli", "analyze", "--", "sh", "-c", shell, cwd=public)
    assert (public / "who").read_text().split() == [
        "CapEff:", f"{1 << CAP_PERFMON:016x}", "CapEff:", f"{0:016}", "/mine", "/theirs",
        "libm.so.6"]
    assert count_draws(public / "report.record") == 10


@needs_root
def test_a_set_user_id_child_is_named(public):
    shutil.copy("/bin/sleep", public / "privileged")
    (public / "privileged").chmod(0o4755)
    done = run(*AS_USER, "./perfquery-cli", "record", "--calls", "--", "sh", "-c",
               f"{SCENE_HERE}; ./privileged 1", cwd=public)
    assert "privileged (pid" in done.stderr
    assert set(report(public / "perfquery.record")["flags"]) - {"estimated"} == {"incomplete"}


def test_mistakes_name_their_cause():
    done = cli("run", "--user", "nobody at all", "--", "true", status=1)
    assert 'no user "nobody at all"' in done.stderr


@on([("hsw", "i915"), ("sklgt2", "i915"), ("tglgt2", "i915")])
def test_analyze_counts_draws_with_the_recorders_privilege_alone(platform, kernel, sim, tmp_path):
    run(*sim.command(platform, "--script", "paranoid 1"), *CAPABLE, CLI, "analyze", "-o",
        tmp_path / "a.html", "--detail", "all", "--", *INCAPABLE, SCENE, "small-draws", 9)
    rows = [row for row in report(tmp_path / "a.record", "--by", "call")["rows"]
            if row["function"] == "glDrawArrays"]
    assert len(rows) == 10
    assert all(row["counters"]["VsThreads"] > 0 and row["counters"]["SamplerTexels"] is not None
               for row in rows)


@on(FAMILIES)
def test_run_lends_its_privilege_to_a_program_that_links_the_library(platform, kernel, sim):
    script = "open\ncontext 0\nbegin 0 RenderBasic\ndraw 8000\nend 0\nflush\nwait 0\n"
    done = run(*sim.command(platform, "--script", "paranoid 1"), *CAPABLE, CLI, "run", "--",
               *INCAPABLE, BUILD / "tests/drive", input=script)
    name = WORK[platform]
    assert json.loads(done.stdout.splitlines()[-1])["counters"][name] == expected(
        sim.ledger.device, "RenderBasic", total(drawing(sim.ledger)))[name]
    assert all(event["context"] for event in sim.ledger.events("stream-open"))


# As `capture` does once the recorder has said that it may, and then waits out a capture.
ASK_DIRECTLY = """import socket, sys, time
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as end:
    end.bind("")
    end.sendto((2).to_bytes(4, "little"), "\\0" + sys.argv[1])
    assert not any(end.recv(4096))
time.sleep(0.5)"""


@needs_root
@pytest.mark.parametrize("prefix", [SUDO, AS_USER], ids=["sudo", "plain"])
def test_only_its_user_can_ask_a_paused_recorder_for_a_capture(public, prefix):
    stranger = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
    with Puppet(public, *prefix, "./perfquery-cli", "record", "--calls", "--paused", "--duration",
                "0.1", status=1, command=["sh", "-c", "while read x; do echo 0; done"]) as shell:
        shell("")
        ask = ["./perfquery-cli", "capture", shell.process.pid]
        assert "another user's" in run(*stranger, *ask, status=1, cwd=public).stderr
        name = re.search(rf"@(perfquery-paused-{shell.process.pid}-\w+)",
                         Path("/proc/net/unix").read_text())[1]
        run(*stranger, "/usr/bin/python3", "-c", ASK_DIRECTLY, name, cwd=public)
        shell("")
        assert "wrote" not in shell.said
        run(*AS_USER, *ask, cwd=public)
        shell.go_on_until("wrote")
    assert shell.said.count("wrote") == 1
    assert (public / "perfquery.record").stat().st_uid == USER.pw_uid
