#!/usr/bin/env python3
"""From the Khronos registry, writes a table with one name for each value of a GL enum."""

import argparse
import xml.etree.ElementTree as ElementTree
from pathlib import Path

LEAST_VALUE = 0x100
MOST_VALUE = 0xFFFFF


def read_names(path: Path) -> dict[int, str]:
    """Of a value's names it takes core GL's, else one that all vendors share, else the first."""
    root = ElementTree.parse(path).getroot()
    core = {enum.get("name") for enum in root.iterfind("feature/require/enum")}
    found = [(enum.attrib["name"], int(enum.attrib["value"], 0))
             for block in root.iterfind("enums") if block.get("type") != "bitmask"
             for enum in block.iterfind("enum")]
    found.sort(key=lambda pair: (pair[0] not in core, not pair[0].endswith(("KHR", "ARB", "EXT"))))
    return {value: name for name, value in reversed(found) if LEAST_VALUE <= value <= MOST_VALUE}


def write_source(names: dict[int, str]) -> str:
    rows, texts, offset = [], [], 0
    for value, name in sorted(names.items()):
        rows.append(f"\t{{{value:#x}, {offset}}},\n")
        texts.append(f'\t"{name}\\0"\n')
        offset += len(name) + 1
    return "".join([
        '/* Made by enum-names.py. */\n#include "perfquery/gl/enum-names.h"\n\n',
        "const struct pq_gl_enum pq_gl_enums[] = {\n", *rows, "\t{0},\n};\n",
        f"const size_t pq_gl_enum_count = {len(names)};\n",
        'const char pq_gl_enum_names[] = ""\n', *texts, ";\n",
    ])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("registry", type=Path, nargs="?", help="gl.xml; without it, no names")
    options = parser.parse_args()
    options.output.write_text(
        write_source(read_names(options.registry) if options.registry else {}))


if __name__ == "__main__":
    main()
