#!/usr/bin/env python3
"""usage: embed.py OUTPUT.c SYMBOL FILE...: the files, joined, as one C string."""

import re
import sys
from pathlib import Path


def main(output: str, symbol: str, *inputs: str) -> None:
    data = b"\n".join(Path(name).read_bytes() for name in inputs)
    # A browser's debugger would ask for a file that is not there.
    data = re.sub(rb"//# sourceMappingURL=\S*", b"", data) + b"\0"
    rows = (",".join(map(str, data[at:at + 32])) for at in range(0, len(data), 32))
    body = ",\n".join(rows)
    Path(output).write_text(f"const unsigned char {symbol}[] = {{\n{body}\n}};\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
