"""Manual pages in roff."""

from helptext import Option, Verb

OVERVIEW = r""".SH SYNOPSIS
.B perfquery\-cli
.I VERB
.RI [ OPTION ...]
.SH DESCRIPTION
Lists, counts, records and compares the performance counters of Intel GPUs.
A value is exact, or carries a flag that says why it is not.
Data goes to standard output; progress and warnings go to standard error.
.SH EXIT STATUS
0 when done, 1 on failure, 2 on wrong usage.
3 if a limit given to diff or report is exceeded, and 4 if they cannot tell.
A verb that runs a command passes on its status.
.SH VERBS"""


def escape(text: str) -> str:
    """Keeps minus signs and quotes as typed, and lets no line start a request."""
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga")):
        text = text.replace(plain, roff)
    text = "".join(char if char.isascii() else rf"\[u{ord(char):04X}]" for char in text)
    return "\n".join(r"\&" + line for line in text.splitlines())


def heading(name: str, summary: str, version: str) -> list[str]:
    return [f'.TH {name.upper()} 1 "" "{version}" "perfquery manual"', ".nh", ".ad l", ".SH NAME",
            rf"{name} \- {summary}"]


def verbatim(lines: list[str]) -> list[str]:
    return [".nf", *map(escape, lines), ".fi"]


def describe(part: str | Option) -> list[str]:
    if isinstance(part, Option):
        return [".TP", rf"\fB{escape(part.syntax)}\fR", escape(part.text)]
    is_table = "\n " in "\n" + part
    return [".PP", *(verbatim(part.splitlines()) if is_table else [escape(part)])]


def verb_page(verb: Verb, version: str) -> list[str]:
    lines = heading(f"perfquery-cli-{verb.name}", verb.summary, version)
    lines += [".SH SYNOPSIS", *verbatim(verb.usage), ".SH DESCRIPTION"]
    for part in verb.body:
        lines += describe(part)
    if verb.examples:
        lines += [".SH EXAMPLES", *verbatim(verb.examples)]
    return [*lines, ".SH SEE ALSO", r".BR perfquery\-cli (1)"]


def pages(verbs: list[Verb], version: str) -> dict[str, list[str]]:
    overview = [*heading("perfquery-cli", "performance counters of Intel GPUs", version), OVERVIEW]
    for verb in verbs:
        overview += [".TP", rf".BR perfquery\-cli\-{verb.name} (1)", escape(verb.summary)]
    return {"perfquery-cli.1": overview,
            **{f"perfquery-cli-{verb.name}.1": verb_page(verb, version) for verb in verbs}}
