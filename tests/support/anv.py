"""Mesa's Vulkan driver for Intel GPUs: the system's, and that of Debian 12's backports."""

from pathlib import Path

import pytest

from .harness import DEPS

MANIFESTS = "usr/share/vulkan/icd.d"
BACKPORTS = DEPS / "anv-backports"


def installed_manifest(driver):
    """Debian 12 has one for each architecture."""
    return max(Path("/", MANIFESTS).glob(f"{driver}_icd*.json"))


def with_anv(release):
    """Goes before a command, inside the simulator's. 22.3 knows neither xe nor Meteor Lake."""
    if release == "22.3":
        return ["env", f"VK_ICD_FILENAMES={installed_manifest('intel')}"]
    return ["env", f"VK_ICD_FILENAMES={BACKPORTS / MANIFESTS}/intel_icd.json",
            f"LD_LIBRARY_PATH={BACKPORTS}/usr/lib/x86_64-linux-gnu"]


on_anv = pytest.mark.parametrize("platform, kernel, release", [
    ("sklgt2", "i915", "22.3"), ("tglgt2", "i915", "22.3"), ("acmgt3", "i915", "25.0"),
    ("tglgt2", "xe", "25.0"), ("bmg", "xe", "25.0")])
