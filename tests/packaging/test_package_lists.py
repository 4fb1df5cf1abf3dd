"""The lists of packages agree. A developer's machine has more than they name, and hides a gap."""

import re

import pytest
from support.harness import ROOT, run

pytestmark = pytest.mark.unsanitized

CONTROL = (ROOT / "debian/control").read_text()


def listed(name):
    return set(re.findall(r"^[^#\s]+", (ROOT / f"scripts/packages/{name}.txt").read_text(), re.M))


def test_build_depends_are_what_setup_installs():
    depends = set(re.findall(r"^ ([^ ,]+).*,$", CONTROL.split("\n\n")[0], re.M))
    implied = {"dpkg-dev", "gcc", "libc6-dev", "ninja-build", "xz-utils"}
    for_the_demo = {"ca-certificates", "curl", "libegl-mesa0", "libgl1-mesa-dri"}
    assert depends - {"debhelper-compat"} == listed("build") - implied - for_the_demo


def test_each_build_package_has_a_name_on_every_system():
    rows = re.findall(r"^[^#\s].*", (ROOT / "scripts/packages/build.txt").read_text(), re.M)
    assert rows and [row for row in rows if len(row.split()) != 3] == []


def test_the_command_depends_on_what_it_loads_on_demand():
    """dpkg-shlibdeps sees only what is linked."""
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.c"))
    sonames = re.findall(r'ON_DEMAND_LOAD\("(.*?)"', sources)
    owners = run("dpkg", "--search", *(f"*/x86_64-linux-gnu/{name}" for name in sonames)).stdout
    depends = re.search(r"^Depends: (.*)", CONTROL, re.M)[1].split(", ")
    # Debian 13's names with this suffix provide those without.
    packages = {line.split(":")[0].removesuffix("t64") for line in owners.splitlines()}
    assert sonames and packages <= set(depends)


def test_every_list_is_installed_by_a_script():
    scripts = "".join(path.read_text() for path in ROOT.glob("scripts/**/*") if path.is_file())
    used = " ".join(re.findall(r"install_packages ([a-z0-9 -]+)", scripts)).split()
    assert set(used) == {path.stem for path in ROOT.glob("scripts/packages/*")}
