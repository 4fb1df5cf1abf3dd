"""Completion scripts for bash, zsh and fish."""

import re
from shlex import quote

from helptext import Option, Verb

BASH = """\
_perfquery_cli() {
    local cur prev words cword i offer=
    _init_completion || return
    for ((i = 2; i < cword; i++)); do
        if [[ ${words[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    ((cword == 1)) && offer=%s
    case ${words[1]}:$prev:$cur in
%s
    esac
    if [[ $offer ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$cur")
    else
        _filedir
    fi
}
complete -F _perfquery_cli perfquery-cli"""

ZSH = """\
#compdef perfquery-cli
local -a verbs=(%s)
local -i dashes=${words[(i)--]}
if ((CURRENT == 2)); then
    _describe verb verbs
    return
elif ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi
shift words
((CURRENT--))
case $words[1] in
%s
esac"""


def bash(verbs: list[Verb]) -> list[str]:
    cases = []
    for verb in verbs:
        for option in verb.options:
            if option.choices:
                pattern = " | ".join(f"{verb.name}:{flag}:*" for flag in option.flags)
                cases.append(f"\t{pattern}) offer={quote(' '.join(option.choices))} ;;")
        flags = " ".join(flag for option in verb.options for flag in option.flags)
        cases.append(f"\t{verb.name}:*:-*) offer={quote(flags + ' --help')} ;;")
    names = " ".join(verb.name for verb in verbs)
    return [BASH % (quote(names + " --help --version"), "\n".join(cases))]


def zsh_option(option: Option, flag: str) -> str:
    text = re.sub(r"([][:\\])", r"\\\1", option.text)
    action = f"({' '.join(option.choices)})" if option.choices else "_files"
    return quote(f"*{flag}[{text}]" + (f":value:{action}" if option.value else ""))


def zsh(verbs: list[Verb]) -> list[str]:
    cases = []
    for verb in verbs:
        specs = [zsh_option(option, flag) for option in verb.options for flag in option.flags]
        cases.append(f"{verb.name}) _arguments {' '.join(specs)} --help '*:file:_files' ;;")
    names = " ".join(quote(f"{verb.name}:{verb.summary}") for verb in verbs)
    return [ZSH % (names, "\n".join(cases))]


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_option(option: Option) -> str:
    words = [f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in option.flags]
    if option.value:
        words.append(f"-xa '{' '.join(option.choices)}'" if option.choices else "-r")
    return " ".join([*words, "-d", fish_quote(option.text)])


def fish(verbs: list[Verb]) -> list[str]:
    lines = []
    for verb in verbs:
        lines.append(f"-n __fish_use_subcommand -fa {verb.name} -d {fish_quote(verb.summary)}")
        lines += [f"-n 'contains {verb.name} (commandline -opc)[2]' {fish_option(option)}"
                  for option in verb.options]
    return [f"complete -c perfquery-cli {line}" for line in lines]
