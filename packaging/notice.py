"""Prints the notice that must travel with the tables built from Mesa's XML.

The XML files have no header of their own. Mesa's generator, which lies beside them, has theirs.

usage: notice.py MESA/src/intel/perf/gen_perf.py
"""

import itertools
import sys
from pathlib import Path

PREFACE = """\
This build of perfquery holds tables made from Intel's metric sets, the files
src/intel/perf/oa-*.xml of Mesa. Mesa gives this notice with them:
"""


def main(path: Path) -> None:
    lines = path.read_text(encoding="utf-8").splitlines()
    notice = "\n".join(line[2:] for line in itertools.takewhile(lambda x: x[:1] == "#", lines))
    if "Copyright" not in notice:
        sys.exit(f"{path} no longer begins with a copyright notice")
    print(PREFACE, notice, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
