"""The patches themselves. These need no build of Mesa."""

import re
import shutil

import pytest
from support.harness import DEPS, NEWER_MESA_SOURCE, ROOT, run

SOURCES = {version: DEPS / f"mesa-{version}" for version in ("22.3.6", "25.0.7")}
# Debian's suites move on, and a later release is no fault of these patches.
if (NEWER_MESA_SOURCE / "VERSION").read_text().strip() == "26.1.6":
    SOURCES["26.1.6"] = NEWER_MESA_SOURCE

pytestmark = [pytest.mark.unsanitized, pytest.mark.parametrize("version", SOURCES)]


def patches_for(version):
    folder = ROOT / "src/mesa/patches"
    return sorted([*folder.glob("*.patch"), *folder.glob(f"{version}/*.patch")],
                  key=lambda path: path.name)


def files_of(patch):
    return re.findall(r"^\+\+\+ b/(.*)", patch.read_text(), re.MULTILINE)


def apply(patches, version, folder):
    for name in {name for patch in patches for name in files_of(patch)}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCES[version] / name, folder / name)
    for patch in patches:
        run("patch", "-p1", "--fuzz=0", "--batch", "--forward", "-i", patch, cwd=folder)


def test_they_apply_together_and_each_alone(version, tmp_path):
    patches = patches_for(version)
    assert len(patches) >= 8
    for selection in [patches, *([patch] for patch in patches)]:
        apply(selection, version, tmp_path)


def test_the_option_is_off_by_default_and_changes_no_source(version):
    option, *fixes = patches_for(version)
    assert all(re.search(r"meson(\.build|\.options|_options\.txt)$", name)
               for name in files_of(option))
    assert "+  value : false," in option.read_text()
    assert not any("libperfquery" in patch.read_text() for patch in fixes)
