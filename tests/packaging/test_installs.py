"""Each way to install, followed by the main job: as an ordinary user, with the checkout gone."""

import json
import os
import re
import shutil
import sysconfig

import pytest
from support.harness import BUILD, DEPS, MESA_SOURCE, ROOT, Ledger, build, run
from support.reference import expected
from support.vulkan import WORK, XVFB

pytestmark = pytest.mark.unsanitized

LIBDIR = "lib/" + sysconfig.get_config_var("MULTIARCH")
LEAST = ["-Dbuildtype=plain", f"--libdir={LIBDIR}", "-Dauto_features=disabled"]
PARTS = ["layer=enabled", "vulkan=enabled", "html=enabled", "stacks=enabled",
         f"mesa-source={MESA_SOURCE}"]
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.getuid() == 0)


def check_out(folder):
    """A repository of the working tree as it is now."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard",
                    cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in ("init -q -b main", "add .", "-c user.name=test -c user.email= commit -qm all"):
        run("git", *command.split(), cwd=folder)
    return folder


def build_example(prefix, name, *sources, options=()):
    """As a user would: from the installed sources, with what pkg-config says."""
    examples = prefix / "share/doc/perfquery/examples"
    flags = run("pkg-config", "--cflags", "--libs", f"--define-variable=prefix={prefix}",
                "perfquery", env={"PKG_CONFIG_PATH": prefix / LIBDIR / "pkgconfig"}).stdout
    run("cc", "-o", prefix / name, *(examples / source for source in (f"{name}.c", *sources)),
        *flags.split(), f"-Wl,-rpath,{prefix / LIBDIR}", *options)
    return prefix / name


def as_user(prefix, *command):
    home = prefix / "home"
    home.mkdir(exist_ok=True)
    home.chmod(0o777)
    return run(*AS_USER, "env", "-i", f"HOME={home}", f"XDG_RUNTIME_DIR={home}",
               f"PATH={prefix}/bin:/usr/bin", *command, cwd=home)


def perfquery(prefix, *arguments):
    done = as_user(prefix, "perfquery-cli", *arguments)
    assert not done.stderr
    return done.stdout


def rows(prefix, name, view):
    return json.loads(perfquery(prefix, "report", name, "--by", view, "--format", "json"))["rows"]


def simulate(prefix, *command):
    """The output of a command on a simulated Haswell, and the ledger."""
    output = perfquery(prefix, "sim", "--ledger", "ledger", "--", *command)
    return output, Ledger(prefix / "home/ledger")


def analyze(prefix, *command):
    """The shaders' rows, and the functions that call sites are in."""
    as_user(prefix, *XVFB, "perfquery-cli", "analyze", "--", *command)
    assert "</html>" in (prefix / "home/report.html").read_text()
    shaders = rows(prefix, "report.record", "shader")
    assert all(row["gpu_ns"] for row in shaders)
    sites = [row["site"] for row in rows(prefix, "report.record", "site")]
    return shaders, {site["function"] for site in sites if site}


def check_analyze(prefix):
    example = build_example(prefix, "engine-loop", "common.c", options=["-g", "-lEGL", "-lOpenGL"])
    shaders, functions = analyze(prefix, example)
    assert shaders and "main" in functions
    (cube,), _ = analyze(prefix, "vkcube", "--width", "64", "--height", "64", "--c", "30")
    assert cube["count"] == 30


def check_main_job(prefix):
    example = build_example(prefix, "intel-query", "common.c", options=["-lEGL", "-lOpenGL"])
    output, ledger = simulate(prefix, "perfquery-cli", "run", "--", example)
    truth = expected(ledger.device, "RenderBasic", ledger.span())
    assert truth["VsThreads"] > 0 and f" {truth['VsThreads']}  VS Threads Dispatched\n" in output
    assert f" {truth['GpuTime']}  GPU Time Elapsed\n" in output
    assert "SIMULATED" in output
    check_analyze(prefix)


def test_meson_dist_then_install(public):
    checkout = check_out(public / "checkout")
    run("meson", "setup", "build", *LEAST, cwd=checkout)
    run("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=checkout)
    run("tar", "-xf", *checkout.glob("build/meson-dist/*.tar.gz"), cwd=public)
    shutil.rmtree(checkout)

    release, prefix = *public.glob("perfquery-*"), public / "prefix"
    run("meson", "setup", "build", *LEAST, *(f"-D{part}" for part in PARTS), f"--prefix={prefix}",
        cwd=release)
    build("meson", "install", "-C", "build", cwd=release)
    shutil.rmtree(release)
    check_main_job(prefix)


PARENT = """\
project('game', 'c')
perfquery = dependency('perfquery')
executable('game', 'own-batch.c', dependencies: perfquery,
  install: true, install_rpath: get_option('prefix') / get_option('libdir'))
"""
WRAP = """\
[wrap-git]
url = file://{}
revision = main

[provide]
dependency_names = perfquery
"""


def test_subproject_through_git(public):
    checkout, parent, prefix = check_out(public / "checkout"), public / "game", public / "prefix"
    (parent / "subprojects").mkdir(parents=True)
    (parent / "subprojects/perfquery.wrap").write_text(WRAP.format(checkout))
    shutil.copy(ROOT / "examples/own-batch.c", parent)
    (parent / "meson.build").write_text(PARENT)
    run("meson", "setup", "build", *LEAST, "--force-fallback-for=perfquery", f"--prefix={prefix}",
        *(f"-Dperfquery:{part}" for part in PARTS), cwd=parent)
    build("meson", "install", "-C", "build", cwd=parent)
    shutil.rmtree(checkout)
    shutil.rmtree(parent)

    check_main_job(prefix)
    output, ledger = simulate(prefix, "game")
    assert len(ledger.events("snapshot")) == 2 and "simulated" in output.lower()


def test_debian_packages(public):
    checkout = check_out(public / "checkout")
    download = checkout / "build/deps/kept.orig"
    download.parent.mkdir(parents=True)
    download.touch()
    build("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=checkout,
          env={"DEB_BUILD_OPTIONS": f"noopt noautodbgsym parallel={os.cpu_count() + 2}",
               "DEB_CFLAGS_APPEND": "-g0", "PATH": "/usr/bin:/usr/sbin"})
    assert download.exists()
    shutil.rmtree(checkout)

    packages = {path.name.split("_")[0]: path for path in public.glob("*.deb")}
    assert set(packages) == {"perfquery", "libperfquery0", "libperfquery-dev"}
    # apt finds every dependency, and the system stays as it is.
    run("apt-get", "--simulate", "install", *packages.values())
    for package in packages.values():
        run("dpkg", "-x", package, public / "root")
    prefix = public / "root/usr"
    check_main_job(prefix)
    assert "Intel Corporation" in (prefix / "share/doc/libperfquery0/copyright").read_text()
    assert (prefix / "share/man/man1/perfquery-cli-run.1.gz").exists()
    run("dpkg", "--control", packages["perfquery"], public / "control")
    assert "purge 'perfquery-serve.service'" in (public / "control/postrm").read_text()
    assert "start" not in (public / "control/postinst").read_text()


LAUNCHER = """\
#!/bin/sh
# As games do: a 64-bit shell sets its own library path, and starts programs of both sizes.
export LD_LIBRARY_PATH=/nonexistent
for program; do "$program" || exit; done
"""


def build_narrow_game(prefix):
    tests = ROOT / "tests"
    run("cc", "-m32", "-g", "-D_GNU_SOURCE", "-o", prefix / "game", tests / "vulkan/game.c",
        tests / "vulkan/stage.c", tests / "support/script.c", f"-I{tests}", f"-I{ROOT}/src",
        f"-I{ROOT}/include", f"-I{BUILD}/tests/vulkan", "-l:libvulkan.so.1")
    return prefix / "game"


def test_one_launcher_starts_32_and_64_bit_programs(public):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", public)
    prefix = public / "usr/local"
    checkout = check_out(public / "checkout")
    build(checkout / "scripts/install-i386", prefix, "-Dbuildtype=plain", "-Dwerror=true",
          env={"PERFQUERY_DEPS": DEPS})
    # The example names the flags through the library, of which only the build has 32 bits.
    run("ninja", "-C", "build/i386", "examples/intel-query", cwd=checkout)
    for built in checkout.glob("build/i386/src/perfquery/libperfquery.so.0"):
        shutil.copy(built, prefix / "lib/i386-linux-gnu")
    examples = prefix / "share/doc/perfquery/examples"
    run("cc", "-m32", "-o", prefix / "narrow", examples / "intel-query.c", examples / "common.c",
        f"-I{prefix}/include", prefix / "lib/i386-linux-gnu/libperfquery.so.0",
        f"-Wl,-rpath,{prefix}/lib/i386-linux-gnu", "-lEGL", "-lOpenGL")
    shutil.rmtree(checkout)

    wide = build_example(prefix, "intel-query", "common.c", options=["-lEGL", "-lOpenGL"])
    (prefix / "launch").write_text(LAUNCHER)
    game = ["--", "sh", prefix / "launch", prefix / "narrow", wide]
    output = perfquery(prefix, "run", *game)
    assert re.findall(r"^Query: (\w+)", output, re.MULTILINE) == ["Portable"] * 2
    assert len(re.findall(r"^ +6000  .*vertices submitted", output, re.M | re.I)) == 2

    perfquery(prefix, "record", "-q", "--calls", "-o", "game.record", *game)
    draws = [row for row in rows(prefix, "game.record", "call")
             if row["function"] == "glDrawArraysInstanced"]
    assert len({row["process"] for row in draws}) == 2 and all(row["gpu_ns"] for row in draws)

    shaders, functions = analyze(prefix, prefix / "narrow")
    assert shaders and "main" in functions
    shaders, functions = analyze(prefix, build_narrow_game(prefix), 12)
    assert {row["label"]: row["count"] for row in shaders} == {
        label: 12 * count for label, count in WORK.items()}
    assert "play_frame" in functions
