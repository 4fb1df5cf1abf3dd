"""Writes the manual pages, or one shell's completions.

usage: manuals.py PERFQUERY-CLI man|bash|zsh|fish FOLDER
"""

import sys
from pathlib import Path

import completions
import manpages
from helptext import ask, read_verbs

SHELLS = {
    "bash": ("perfquery-cli", completions.bash),
    "zsh": ("_perfquery-cli", completions.zsh),
    "fish": ("perfquery-cli.fish", completions.fish),
}


def main(cli: Path, kind: str, folder: Path) -> None:
    verbs = read_verbs(str(cli))
    if kind == "man":
        files = manpages.pages(verbs, ask(str(cli), "--version").strip())
    else:
        name, write = SHELLS[kind]
        files = {name: write(verbs)}
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3]))
