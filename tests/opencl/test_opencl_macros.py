"""A watched kernel computes what the driver alone makes of it, however it uses the driver's macros.

Each case sets VALUE. PoCL defines cl_khr_fp64 as 1 and __OPENCL_VERSION__ as 300.
"""

import json

import pytest
from support.harness import cli, program, run

HOST = program("opencl/opencl-host")
PASTE = """#define JOIN(a, b) a##b
#define CAT(a, b) JOIN(a, b)
#define QUOTE(x) #x
#define STRING(x) QUOTE(x)
"""


def branch(condition, directive="#if"):
    return f"{directive} {condition}\n#define VALUE 1\n#else\n#define VALUE 2\n#endif\n"


HAS_FP64 = "#define HAS(name) cl_khr_##name\n" + branch("HAS(fp64)")

CASES = {
    "pasted": (HAS_FP64, 1),
    "pasted-into-defined": ("#define HAS(x) defined(cl_khr_ ## x)\n" + branch("HAS(fp64)"), 1),
    "pasted-in-steps": (PASTE + branch("CAT(CAT(cl_, khr), _fp64 + 1) == 2"), 1),
    "pasted-into-ours": (PASTE + "#define A_B cl_khr_fp64\n" + branch("CAT(A, _B)"), 1),
    "pasted-behind-another": (PASTE + "#if CAT(__OPENCL_, VERSION__)\n" + HAS_FP64 + "#endif\n", 1),
    "value-pasted": (PASTE + "#define VALUE CAT(1, __OPENCL_VERSION__)\n", 1300),
    "value-quoted": (PASTE + "#define VALUE sizeof(STRING(__OPENCL_VERSION__))\n", 4),
    "function-quoted": (PASTE + "#define VALUE max(sizeof(STRING(max)), 1ul)\n", 8),  # "_cl_max"
    "function-pasted": (PASTE + "#ifdef cl_khr_fp64\n#ifdef vload\n"
                        "constant uint pair[] = { 4, 5 };\n"
                        "#define VALUE CAT(vload, 2)(0, pair).y\n#endif\n#endif\n", 5),
    # Linux's IS_ENABLED(), which needs no directive and leaves no trace of the name.
    "no-condition": (PASTE + "#define MARK_1 0,\n#define SECOND(a, b, ...) b\n"
                     "#define CHOOSE(x) SECOND(x 1, 2, 0)\n"
                     "#define VALUE CHOOSE(CAT(MARK_, CAT(cl_khr_, fp64)))\n", 1),
    "keyword": (branch("true"), 1),
    # PoCL's clang is newer than ours, and has this one.
    "operator": (branch("__has_builtin(__builtin_reduce_add) && !__has_builtin(none)"), 1),
    "operator-not-reached": ("#ifdef __CUDACC__\n#if __has_include(<a.h>)\n#endif\n#endif\n"
                             + branch("defined __has_include"), 1),
    "digraph": (branch("cl_khr_fp64", "%:if"), 1),
    "trigraph": (branch("cl_khr_??/\nfp64", "??=if"), 1),
    "quote-in-a-character": ("#define Q '\"' /* \"\n*/ + cl_khr_fp64\n" + branch("Q == 35"), 1),
    "redefined-type": ("#define int uint\n#define VALUE (as_int(-1) >> 31)\n", 1),
}


@pytest.fixture
def watch(pocl, tmp_path):
    """Checks the result with and without the layer. Gives what the layer said."""
    def start(head, expected, options=""):
        (tmp_path / "k.cl").write_text(head + "kernel void k(global uint *out, int n)\n"
                                       "{\nout[0] = VALUE;\n}\n")
        command = (HOST, "-x1", "-o", options, "k.cl")
        assert json.loads(run(*command, env=pocl, cwd=tmp_path).stdout)["first"] == expected
        done = cli("record", "-q", "--lines", "k", "-o", "r", "--", *command, env=pocl,
                   cwd=tmp_path)
        assert json.loads(done.stdout)["first"] == expected
        said = [line for line in done.stderr.splitlines() if line.startswith("perfquery")]
        report = cli("report", "r", "--by", "launch", "--format", "json", cwd=tmp_path)
        assert [row["instrumented"] for row in json.loads(report.stdout)["rows"]] == [not said]
        return said
    return start


@pytest.mark.parametrize("case", CASES)
def test_the_drivers_macros_count(watch, case):
    assert watch(*CASES[case]) == []


def test_pasted_in_a_header_whose_name_is_escaped(watch, tmp_path):
    (tmp_path / "größe.h").write_text(HAS_FP64)
    assert watch('#include "größe.h"\n', 1, "-I .") == []


def test_pasted_in_an_option(watch):
    assert watch(branch("HAS(fp64)"), 1, "-DHAS(x)=cl_khr_##x") == []


@pytest.mark.parametrize("name, expected", [("CHAR_BIT", 8), ("__clang_minor__", 3)])
def test_an_option_wins_over_the_compiler_but_not_over_its_header(watch, name, expected):
    assert watch(f"#define VALUE {name}\n", expected, f"-w -D{name}=3") == []


def test_what_only_the_driver_can_evaluate_runs_unchanged(watch):
    assert watch(branch("!__has_include(<none.h>)"), 1) == [
        "perfquery: k runs unchanged: it has an operator like __has_include, which only the "
        "driver can evaluate"]
