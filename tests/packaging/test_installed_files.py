"""What `meson install` leaves: headers, the library's names, manual pages and completions."""

import re

import pytest
from support.harness import BUILD, MESA_SOURCE, cli, run

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    return folder / "usr/local"


@pytest.fixture(scope="module")
def verbs():
    """{verb: the long options that its help names before the examples}"""
    names = re.findall(r"^  (\w+) ", cli("--help").stdout, re.MULTILINE)
    assert "sim" in names
    return {name: set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", cli(name, "--help").stdout, re.M))
            for name in names}


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11"])
def test_each_header_compiles_alone(compiler, prefix):
    headers = sorted(prefix.glob("include/*/*.h"))
    assert prefix / "include/GL/perfquery.h" in headers
    for header in headers:
        run(*compiler.split(), "-Wall", "-Wextra", "-pedantic-errors", "-Werror", "-fsyntax-only",
            f"-I{prefix}/include", "-", input=f"#include <{header}>\n#include <{header}>\nint x;")


def test_cxx_links_every_function(prefix, tmp_path):
    library, = prefix.glob("lib/**/libperfquery.so")
    names = re.findall(r" T (\w+)@", run("nm", "-D", library).stdout)
    source = "".join(f"#include <{header}>\n" for header in prefix.glob("include/perfquery/*.h"))
    source += "void *all[] = {%s};\nint main() {}\n"
    assert "pq_query_begin" in names
    run("c++", "-x", "c++", "-", "-x", "none", library, f"-I{prefix}/include", "-o", tmp_path / "a",
        input=source % ", ".join(f"(void *){name}" for name in names))


def test_library_has_a_soname_and_few_needs(prefix):
    library, = prefix.glob("lib/**/libperfquery.so.0")
    dynamic = run("readelf", "-d", library).stdout
    assert "soname: [libperfquery.so.0]" in dynamic
    assert set(re.findall(r"Shared library: \[lib(\w+)", dynamic)) == {"c", "drm", "expat"}


def test_licence_and_mesas_notice(prefix):
    docs = prefix / "share/doc/perfquery"
    assert "the perfquery authors" in (docs / "LICENSE").read_text()
    first_line = (MESA_SOURCE / "src/intel/perf/gen_perf.py").read_text().splitlines()[0]
    assert first_line[2:] in (docs / "NOTICE-mesa").read_text()


def test_the_readmes_links_hold(prefix):
    docs = prefix / "share/doc/perfquery"
    links = re.findall(r"\]\((?!https?:)([^)#]+)", (docs / "README.md").read_text())
    assert links and not [link for link in links if not (docs / link).exists()]


def test_manual_has_every_verb_and_option(prefix, verbs):
    def show(page):
        done = run("man", "--warnings", page,
                   env={"MANPATH": prefix / "share/man", "MANWIDTH": 200, "LC_ALL": "C.UTF-8"})
        assert not done.stderr
        return done.stdout

    overview = show("perfquery-cli")
    for verb, options in verbs.items():
        assert f"perfquery-cli-{verb}(1)" in overview
        page = show(f"perfquery-cli-{verb}")
        assert options <= set(re.findall(r"--[a-z-]+", page)) and "EXAMPLES" in page


BASH = """. /usr/share/bash-completion/bash_completion
. "$1/share/bash-completion/completions/perfquery-cli"
while IFS= read -r COMP_LINE; do
    COMP_POINT=${#COMP_LINE} COMPREPLY=()
    read -ra COMP_WORDS <<<"${COMP_LINE}_"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    COMP_WORDS[COMP_CWORD]=${COMP_WORDS[COMP_CWORD]%_}
    _perfquery_cli
    echo "${COMPREPLY[@]}"
done"""
FISH = """source $argv[1]/share/fish/vendor_completions.d/perfquery-cli.fish
while read line; echo (complete -C $line | cut -f1); end"""
# zsh completes only at a terminal. This one prints each match that is offered, and ends the line.
ZSH = r"""zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "PS1=; fpath=($1/share/zsh/site-functions \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'compadd() { local -a m; (($@[(I)-[ODA]])) && { builtin compadd "$@"; return }
    builtin compadd -O m "$@"; offered+=($m) }'
zpty -w shell 'show() { offered=(); zle complete-word; BUFFER="echo BE\"\"GIN $offered E\"\"ND"
    zle accept-line }; zle -N show; bindkey "^I" show'
while IFS= read -r line; do
    zpty -n -w shell "$line"$'\t'
    zpty -r shell answer '*BEGIN*END*'
    print -r -- ${${answer##*BEGIN}%%END*}
done"""


@pytest.mark.parametrize("shell", [["bash", "-c", BASH, "-"], ["fish", "-N", "-c", FISH],
                                   ["zsh", "-f", "-c", ZSH, "-"]], ids=["bash", "fish", "zsh"])
def test_completion(shell, prefix, verbs, tmp_path):
    wanted = {"": set(verbs), "sim --driver ": {"i965", "crocus", "iris"},
              **{f"{verb} --": options for verb, options in verbs.items()}}
    lines = run(*shell, prefix, input="".join(f"perfquery-cli {line}\n" for line in wanted),
                env={"HOME": tmp_path, "TERM": "dumb"}, cwd=tmp_path).stdout.splitlines()
    assert len(lines) == len(wanted)
    for (typed, words), offered in zip(wanted.items(), lines):
        assert words <= set(offered.split()), typed
    assert "--ledger" not in lines[list(wanted).index("run --")]
