"""xml/platforms.xml against the PCI ids that Mesa knows."""

import re
import xml.etree.ElementTree as ElementTree
from collections import defaultdict

from support.harness import MESA_SOURCE, ROOT

# Mesa's families, and the metric files that its intel_perf.c gives them.
FAMILIES = {
    "hsw_gt.": "hsw", "bdw_gt.": "bdw", "chv": "chv", "bxt.*": "bxt", "glk.*": "glk",
    "(skl|kbl|cfl)_(gt[23])": r"\1\2", "skl_gt4": "sklgt4", "tgl_(gt.)": r"tgl\1",
    "icl_.*": "icl", "ehl_.*": "ehl",
    "rkl_.*": "rkl", "dg1|sg1": "dg1", "adl_.*|rpl.*": "adl", "dg2_g11|atsm_g11": "acmgt1",
    "dg2_g12": "acmgt2", "dg2_g10|atsm_g10": "acmgt3", "mtl_.": "mtlgt2 mtlgt3",
    "arl_.": "arlgt1 arlgt2", "lnl": "lnl", "bmg": "bmg",
}


def test_each_id_has_the_platform_that_mesa_gives_it():
    ours, mesas = defaultdict(set), {}
    for platform in ElementTree.parse(ROOT / "xml/platforms.xml").getroot():
        for pci_id in platform.get("pci_ids", "").split():
            ours[int(pci_id, 16)].add(platform.get("name"))
    for driver in ("crocus", "iris"):
        text = (MESA_SOURCE / f"include/pci_ids/{driver}_pci_ids.h").read_text()
        for pci_id, family in re.findall(r"^CHIPSET\((\w+), (\w+),", text, re.M):
            for pattern, names in FAMILIES.items():
                if match := re.fullmatch(pattern, family):
                    mesas[int(pci_id, 16)] = set(match.expand(names).split())
    assert len(mesas) > 250
    assert {f"{pci_id:04x}": (ours.get(pci_id), mesas.get(pci_id)) for pci_id in {*ours, *mesas}
            if ours.get(pci_id) != mesas.get(pci_id)} == {}
