"""xml/platforms.xml against the PCI ids that Mesa knows."""

import re
import xml.etree.ElementTree as ElementTree
from collections import defaultdict

from support.harness import MESA_SOURCE, NEWER_MESA_SOURCE, ROOT

# Mesa's families, and the metric files that its intel_perf.c gives them.
FAMILIES = {
    "hsw_gt.": "hsw", "bdw_gt.": "bdw", "chv": "chv", "bxt.*": "bxt", "glk.*": "glk",
    "(skl|kbl|cfl)_(gt[23])": r"\1\2", "skl_gt4": "sklgt4", "tgl_(gt.)": r"tgl\1",
    "icl_.*": "icl", "ehl_.*": "ehl",
    "rkl_.*": "rkl", "dg1|sg1": "dg1", "adl_.*|rpl.*": "adl", "dg2_g11|atsm_g11": "acmgt1",
    "dg2_g12": "acmgt2", "dg2_g10|atsm_g10": "acmgt3", "mtl_.": "mtlgt2 mtlgt3",
    "arl_.": "arlgt1 arlgt2", "lnl": "lnl", "bmg": "bmg",
    "ptl|wcl": "ptl",  # Wildcat Lake by Intel's metrics-discovery
}
# In Linux 7.2's pciids.h, but not in Mesa 25.0.
LATER = {"bmg": "e209 e220 e221 e222 e223", "ptl": "b084 b085 b086 b087 fd80 fd81", "rkl": "4c80",
         "icl": "8a70"}


def read_mesas(source):
    found = {}
    for driver in ("crocus", "iris"):
        text = (source / f"include/pci_ids/{driver}_pci_ids.h").read_text()
        for pci_id, family in re.findall(r"^CHIPSET\(0x(\w+), (\w+),", text, re.M):
            for pattern, names in FAMILIES.items():
                if match := re.fullmatch(pattern, family):
                    found[pci_id.lower()] = set(match.expand(names).split())
    assert len(found) > 250
    return found


def test_each_id_has_the_platform_that_mesa_gives_it():
    ours = defaultdict(set)
    for platform in ElementTree.parse(ROOT / "xml/platforms.xml").getroot():
        for pci_id in platform.get("pci_ids", "").split():
            ours[pci_id].add(platform.get("name"))
    assert ours == {**read_mesas(MESA_SOURCE),
                    **{pci_id: {name} for name, ids in LATER.items() for pci_id in ids.split()}}
    # This one moves on with Debian, and may know more.
    newer = read_mesas(NEWER_MESA_SOURCE)
    assert {pci_id for pci_id in ours if ours[pci_id] != newer.get(pci_id)} <= {"4c80", "8a70"}
