"""scripts/demo shows the truth, and its set-up goes on with whatever a system can deliver."""

import json
import os
import re
import tarfile

import pytest
from support.harness import BUILD, DEPS, ROOT, Ledger, cli, report, run
from support.reference import expected, intel_sets

pytestmark = pytest.mark.unsanitized

# Every run writes the same files.
ONE_DEMO = ["flock", ROOT / "build/demo.lock"]


@pytest.mark.real_time
def test_the_demo(tmp_path):
    done = run(*ONE_DEMO, "sh", "-c", 'scripts/demo && cp build/demo* "$0"', tmp_path, cwd=ROOT)
    output = done.stdout
    ledger = Ledger(tmp_path / "demo-ledger.jsonl")
    wanted = expected(ledger.device, "RenderBasic", ledger.span())
    printed = [float(line.split()[0]) for line in output.splitlines()[2:2 + len(wanted)]]
    assert "Mesa 20.3.5" in output and "SIMULATED" in output
    assert printed == pytest.approx([value or 0 for value in wanted.values()], abs=1e-3)
    sets = intel_sets("hsw")["RenderBasic"]
    assert [line.split(maxsplit=2)[1:] for line in output.splitlines()[2:2 + len(wanted)]] == [
        [sets[name]["units"], sets[name]["name"]] for name in wanted]
    assert "simulated" in (tmp_path / "demo.html").read_text()

    assert ' 1. Uploads to texture "tile atlas"' in done.stderr and "16.00 MiB" in done.stderr
    frames = report(tmp_path / "demo.record", "--by", "frame")["rows"]
    assert not [row for row in frames if row["stutter"] and row["detailed"]]
    assert "profiler" not in json.dumps([row.get("causes") for row in frames]).lower()


def test_the_mended_example_uploads_only_its_tile(tmp_path):
    cli("record", "--calls=glTexSubImage2D", "--no-gpu-time", "--frames", "1-3", "-o",
        tmp_path / "r", "--", BUILD / "examples/slow-map", "mended")
    assert [row["size_bytes"] for row in report(tmp_path / "r", "--by", "call")["rows"]] == [
        64 * 64 * 4] * 3


@pytest.mark.parametrize("platform, sysctl", [
    ("hsw", "i915.perf_stream"), ("sklgt2", "i915.perf_stream"), ("tglgt2", "i915.perf_stream"),
    ("bmg", "xe.observation")])
def test_without_privilege_it_ends_with_a_result_and_the_command_for_more(platform, sysctl, sim):
    mesa = ["--mesa", DEPS / "mesa-backports"] * (platform == "bmg")
    done = run(*ONE_DEMO, *sim.command(platform, "--script", "paranoid 1", *mesa),
               ROOT / "scripts/demo")
    assert "this machine's Intel GPU" in done.stderr and "Findings" in done.stderr
    assert re.search(r"^ +6000 .*vertices submitted", done.stdout, re.M | re.I)
    assert done.stderr.splitlines()[-1].strip() == f"sudo sysctl dev.{sysctl}_paranoid=0"


def set_up(folder, release, **commands):
    """scripts/setup on a made-up system, whose commands are these lines of shell."""
    (folder / "bin").mkdir()
    for name, line in {"sudo": 'exec "$@"', "curl": "exit 22", **commands}.items():
        path = folder / "bin" / name.replace("_", "-")
        path.write_text(f"#!/bin/sh\n{line}\n")
        path.chmod(0o755)
    (folder / "os-release").write_text(release.replace("; ", "\n"))
    return run(ROOT / "scripts/setup", cwd=folder, env={
        "PATH": f"{folder}/bin:{os.environ['PATH']}", "PERFQUERY_DEPS": folder / "deps",
        "PERFQUERY_OS_RELEASE": folder / "os-release"}).stderr


DEBIAN = "ID=debian; VERSION_CODENAME=bookworm"
ALL_INSTALLED = "echo installed"
APT = """case $* in
indextargets*) echo bookworm file:///mirror ;;
*deb-src-bookworm/*--download-only*) {} ;;
*update) ;;
*) exit 100 ;;
esac"""


def test_with_no_archive_it_says_what_is_left_out(tmp_path):
    said = set_up(tmp_path, DEBIAN, dpkg_query=ALL_INSTALLED, apt_get=APT.format("exit 100"))
    assert "Core remains" in said and "runs crocus" in said
    assert not [name for name in ("mesa", "i965") if (tmp_path / "deps" / name).exists()]


def test_it_takes_whichever_mesa_a_suite_has(tmp_path):
    with tarfile.open(tmp_path / "archive", "w:xz") as archive:
        archive.add(ROOT / "LICENSE", "mesa-22.9.1/VERSION")
    said = set_up(tmp_path, DEBIAN, dpkg_query=ALL_INSTALLED,
                  apt_get=APT.format(f"cp {tmp_path}/archive mesa_22.9.1.orig.tar.xz"))
    assert "Core remains" not in said
    assert (tmp_path / "deps/mesa/VERSION").resolve() == tmp_path / "deps/mesa-22.9.1/VERSION"


@pytest.mark.parametrize("release, query, installer, wanted", [
    ("ID=linuxmint; ID_LIKE='ubuntu debian'", "dpkg-query", "apt-get", "libexpat1-dev"),
    ("ID=fedora", "rpm", "dnf", "expat-devel"),
    ("ID=manjaro; ID_LIKE=arch", "", "pacman", "expat")])
def test_other_systems_install_what_they_lack(release, query, installer, wanted, tmp_path):
    has = 'case $* in *expat*) exit 1 ;; *) echo installed ;; esac'
    install = f'case $1 in -T) {has} ;; *) echo "$@" >installed ;; esac'
    said = set_up(tmp_path, release, **{query or "unused": has, installer: install})
    assert (tmp_path / "installed").read_text().split()[-1] == wanted
    assert f"Installing: {wanted}\n" in said and "Core remains" in said
