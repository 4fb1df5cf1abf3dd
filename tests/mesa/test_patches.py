"""The patches themselves. These need no build of Mesa."""

import re
import shutil

import pytest
from support.harness import DEPS, ROOT, run

pytestmark = [pytest.mark.unsanitized, pytest.mark.parametrize("version", ["22.3.6", "25.0.7"])]


def patches_for(version):
    folder = ROOT / "src/mesa/patches"
    return sorted([*folder.glob("*.patch"), *folder.glob(f"{version}/*.patch")],
                  key=lambda path: path.name)


def files_of(patch):
    return re.findall(r"^\+\+\+ b/(.*)", patch.read_text(), re.MULTILINE)


def apply(patches, version, folder):
    for name in {name for patch in patches for name in files_of(patch)}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DEPS / f"mesa-{version}" / name, folder / name)
    for patch in patches:
        run("patch", "-p1", "--fuzz=0", "--batch", "--forward", "-i", patch, cwd=folder)


def test_they_apply_together_and_each_alone(version, tmp_path):
    patches = patches_for(version)
    assert len(patches) >= 8
    for selection in [patches, *([patch] for patch in patches)]:
        apply(selection, version, tmp_path)


def test_the_option_is_off_by_default_and_changes_no_source(version):
    option, *fixes = patches_for(version)
    assert all(re.search(r"meson(\.build|_options\.txt)$", name) for name in files_of(option))
    assert "+  value : false," in option.read_text()
    assert not any("libperfquery" in patch.read_text() for patch in fixes)
