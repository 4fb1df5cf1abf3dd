"""Reads the verbs and their options out of what perfquery-cli prints for --help."""

import re
import subprocess
from dataclasses import dataclass, field

FLAG = re.compile(r"(?<![^ ,])--?[A-Za-z][\w-]*")
CHOICES = re.compile(r"[a-z0-9-]+((, |\||,? or )[a-z0-9-]+)+")


@dataclass
class Option:
    """One line of a verb's option table."""

    syntax: str  # "-s, --set NAME"
    text: str

    @property
    def flags(self) -> list[str]:
        return FLAG.findall(self.syntax)

    @property
    def value(self) -> str:
        """The placeholder of the value that must follow as the next word, if any."""
        rest = FLAG.sub("", self.syntax).strip(", ")
        return "" if rest.startswith("[") else rest.lstrip("=")

    @property
    def choices(self) -> list[str]:
        """The values, where the placeholder or the text is a plain list of them."""
        text = re.sub(r" ?\(.*?\)", "", self.text).split(";")[0].split(": ")[-1]
        for listed in (self.value, text):
            if self.value and CHOICES.fullmatch(listed):
                return re.split(r",? or |, |\|", listed)
        return []


@dataclass
class Verb:
    name: str
    summary: str
    usage: list[str] = field(default_factory=list)
    body: list[str | Option] = field(default_factory=list)  # paragraphs and options, in order
    examples: list[str] = field(default_factory=list)

    @property
    def options(self) -> list[Option]:
        return [part for part in self.body if isinstance(part, Option)]


def ask(cli: str, *arguments: str) -> str:
    return subprocess.run([cli, *arguments], check=True, stdout=subprocess.PIPE,
                          encoding="utf-8").stdout


def parse_paragraph(paragraph: str) -> list[str | Option]:
    parts: list[str | Option] = []
    for line in paragraph.splitlines():
        last = parts[-1] if parts else None
        if re.match(r" {2,6}--?[A-Za-z]", line):
            syntax, _, text = line.strip().partition("  ")
            parts.append(Option(syntax, text.strip()))
        elif isinstance(last, Option) and line.startswith("   "):
            last.text = f"{last.text} {line.strip()}".strip()
        elif isinstance(last, str):
            parts[-1] = f"{last}\n{line}"
        else:
            parts.append(line)
    return parts


def parse_verb(name: str, summary: str, text: str) -> Verb:
    verb = Verb(name, summary)
    usage, *paragraphs = text.rstrip().split("\n\n")
    verb.usage = [line[len("usage: "):] for line in usage.splitlines()]
    for paragraph in paragraphs:
        if re.match(r"[Ee]xamples?:\n", paragraph):
            verb.examples += [line[2:] for line in paragraph.splitlines()[1:]]
        else:
            verb.body += parse_paragraph(paragraph)
    return verb


def read_verbs(cli: str) -> list[Verb]:
    return [parse_verb(name, summary, ask(cli, name, "--help"))
            for name, summary in re.findall(r"^  (\w+) +(.*)$", ask(cli, "--help"), re.MULTILINE)]
