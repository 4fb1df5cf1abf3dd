"""The line profiler, with kernels that PoCL really runs."""

import json
import re
import time
from pathlib import Path

import pytest
from support.harness import BUILD, INTEL_OPENCL, ROOT, cli, program, run

KERNELS = Path(__file__).parent / "kernels"
HOST = program("opencl/opencl-host")
LAYER = BUILD / "src/opencl/libperfquery-opencl.so"
DISGUISE = program("opencl/libopencl-disguise.so")
RATIO = KERNELS / "ratio.cl"
CONTROL = KERNELS / "control.cl"


class Recording:
    def __init__(self, path, done):
        self.path = path
        self.seen = json.loads(done.stdout)
        self.messages = re.findall(r"^perfquery: (.*)", done.stderr, re.MULTILINE)

    def report(self, *options):
        return json.loads(cli("report", self.path, "--format", "json", *options).stdout)

    @property
    def lines(self):
        return {row["line"]: row for row in self.report("--by", "line")["rows"]}


@pytest.fixture
def record(pocl, tmp_path):
    def start(selection, *arguments, options=(), env=None):
        path = tmp_path / "lines.record"
        return Recording(path, cli("record", "--lines", selection, *options, "-o", path, "--",
                                   HOST, *arguments, env={**pocl, **(env or {})}, cwd=tmp_path))
    return start


@pytest.fixture
def plain(pocl, tmp_path):
    return lambda *arguments: json.loads(run(HOST, *arguments, env=pocl, cwd=tmp_path).stdout)


@pytest.fixture
def beignet(pocl):
    def start(selection, *arguments, way="OPENCL_LAYERS"):
        done = run(HOST, *arguments, env={**pocl, way: LAYER, "OCL_PROFILING_LINES": selection})
        return done.stdout.splitlines()[1:], done.stderr
    return start


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def annotated_counts():
    return {number: int(found[1]) for number, line in enumerate(CONTROL.read_text().split("\n"), 1)
            if (found := re.search(r"/\* = (\d+)", line))}


def typical_shares(start, lines):
    """Of the run that the machine disturbed least, in its work and in timing a watch point."""
    def total(rows, *keys):
        return sum(row[key] for row in rows.values() for key in keys)

    runs = sorted((start().lines for _ in range(9)),
                  key=lambda rows: total(rows, "cycles", "subtracted"))
    calmest = min(runs[:5], key=lambda rows: total(rows, "subtracted"))
    return [calmest[line]["share"] for line in lines]


@pytest.mark.parametrize("kernel, selection, lines", [
    ("ratio.cl", "k", (7, 8, 9)), ("ratio.cl", "k:7-9", (7, 8, 9)),
    ("straight.cl", "k", (15, 16, 7)), ("straight.cl", "k:15,16,17", (15, 16, 17)),
    ("barriers.cl", "k", (8, 12, 14))])
@pytest.mark.real_time
def test_shares_follow_the_work(record, kernel, selection, lines):
    shares = typical_shares(lambda: record(selection, "-x64", "-l16", "-n150", KERNELS / kernel),
                            lines)
    assert shares == pytest.approx([100 / 21, 400 / 21, 1600 / 21], rel=0.15)


def test_counts_are_exact_and_results_unchanged(record, plain):
    recording = record("k", CONTROL)
    rows = recording.lines
    assert {line: row["count"] for line, row in rows.items() if line} == annotated_counts()
    assert (rows[18]["reached"], rows[38]["reached"], rows[30]["reached"]) == (25, 12.5, 100)
    assert (rows[12]["function"], rows[63]["timestamp"]) == ("place", None)
    assert rows[30]["source"].strip().startswith("break;")
    assert all(row["flags"] == [] and row["point_cycles"] > 0 for row in rows.values())
    assert recording.seen == plain(CONTROL) and not recording.messages


def test_chosen_lines_alone_are_watched(record, plain):
    recording = record("[jk]:12,30-32,52,59", CONTROL)
    counts = annotated_counts()
    assert {line: row.get("count") for line, row in recording.lines.items()} == {
        0: None, **{line: counts[line] for line in (12, 30, 31, 32, 52, 59)}}
    assert recording.seen == plain(CONTROL)
    listing = recording.report("--by", "source")["rows"]
    assert [row["source"] for row in listing[1:]] == CONTROL.read_text().expandtabs(4).splitlines()


def test_time_of_an_unwatched_line_is_not_charged_to_the_one_before(record):
    shares = typical_shares(lambda: record("k:8", "-x64", "-l16", "-n150", RATIO), (8, 0))
    assert shares == pytest.approx([400 / 21, 1700 / 21], rel=0.15)


@pytest.mark.parametrize("items", [16, 64], ids=["one-group-timed", "all-timed"])
def test_barriers_do_not_multiply_the_code_to_compile(record, pocl, tmp_path, items):
    """PoCL's time to build follows the size of the code that it makes of a work-group."""
    def code_bytes(cache):
        (library,) = (tmp_path / cache).rglob("k.so")
        return int(run("size", library).stdout.splitlines()[1].split()[0])

    arguments = ("-x64", "-l16", KERNELS / "sweeps.cl")
    unwatched = run(HOST, *arguments, env={**pocl, "POCL_CACHE_DIR": tmp_path / "plain"})
    recording = record("k", *arguments, options=[f"--lines-items={items}"],
                       env={"POCL_CACHE_DIR": tmp_path / "watched"})
    assert recording.seen == json.loads(unwatched.stdout) and not recording.messages
    assert [recording.lines[line]["count"] for line in (23, 27, 30)] == [128, 32, 256]
    assert code_bytes("watched") < 6 * code_bytes("plain")


def test_values_of_every_type_survive_a_watch_point(record, plain, tmp_path):
    types = ["bool", "char", "ushort", "long", "float", "double", "size_t", *(
        f"{name}{width}" for name in ("uchar", "short", "int", "float", "ulong", "double")
        for width in (2, 3, 4, 8, 16))]
    lines = [f"{{ {name} a = n + get_global_id(0);\na += a;\n"
             f"out[get_global_id(0)] += a{'.y' * name[-1].isdigit()}; }}\n" for name in types]
    source = write(tmp_path, "k.cl",
                   "kernel void k(global uint *out, int n) {\n" + "".join(lines) + "}")
    recording = record("k", source)
    assert recording.seen == plain(source) and not recording.messages


def test_a_pattern_selects_kernels_and_no_other_function(record):
    assert record("*:59", CONTROL).messages == [
        "store has no statement that starts on line 59; nearest: 19"]


def test_launches_on_several_queues_add_up_and_join_the_timeline(record, plain):
    arguments = ("-x64", "-l16", "-r5", "-q2", "-u", "-c", "-N", RATIO)
    before = time.monotonic_ns()
    recording = record("k", *arguments)
    after = time.monotonic_ns()
    assert recording.lines[8]["count"] == 5 * 64 * 40
    assert recording.seen == plain(*arguments)

    launches = recording.report("--by", "launch")["rows"]
    assert [row["queue"] for row in launches] == [1, 2, 1, 2, 1]
    for row in launches:
        times = [row[f"{step}_ns"] for step in ("queued", "submitted", "started", "finished")]
        assert [before, *times, after] == sorted([before, *times, after])
    trace = json.loads(cli("report", recording.path, "--format", "trace").stdout)["traceEvents"]
    assert [event["dur"] * 1000 for event in trace if event.get("cat") == "opencl"] == \
        pytest.approx([row["gpu_ns"] for row in launches], abs=1)


def test_a_large_launch_is_sampled_and_says_so(record, tmp_path):
    source = write(tmp_path, "k.cl", "kernel void k(global uint *out, int n) {\n"
                   "if (get_global_id(0) >= 5 + 256)\n out[0] = 1;\n}")
    rows = record("k:2,3", "-x1024", "-y1024", "-f5", source).lines
    assert (rows[2]["items"], rows[2]["timed_items"], rows[2]["count"]) == (2**20, 256, 2**20)
    assert rows[3]["reached"] == pytest.approx(75, abs=10) and rows[3]["flags"] == ["estimated"]

    rows = record("k:2,3", "-x1024", "-y16", "-f5", source, options=["--lines-items=16384"]).lines
    assert (rows[3]["count"], rows[3]["flags"]) == (768 * 16, [])


def test_options_includes_and_the_drivers_macros(record, plain, tmp_path):
    (tmp_path / "inc").mkdir()
    write(tmp_path, "inc/a.h", "#define NEEDED cl_khr_fp64\n#if NEEDED && defined __x86_64__\n"
          "int add(int x) {\n return x + EXTRA;\n}\n#else\n#error\n#endif\n")
    source = write(tmp_path, "k.cl", '#include "a.h"\n#warning here\n#ifndef max\n'
                   "#define max(a, b) 0\n#endif\nkernel void k(global uint *out, int n) {\n"
                   "#if __OPENCL_VERSION__ >= 120 && __FAST_RELAXED_MATH__\n"
                   "out[0] = max(add(n), __LINE__) + (INT_MAX & __LINE__);\n#endif\n}")
    arguments = ("-o", "-I inc -D EXTRA=5 -cl-fast-relaxed-math", source)
    recording, unwatched = record("k", *arguments), plain(*arguments)
    assert {(row.get("file"), line) for line, row in recording.lines.items()} == {
        (None, 0), ("<source>", 8), ("inc/a.h", 4)}
    assert recording.seen == unwatched and ":2:2: here" in unwatched["log"]


def test_units_compiled_apart_and_linked(record, plain, tmp_path):
    header = write(tmp_path, "h", "int triple(int x);\n")
    first = write(tmp_path, "a.cl", '#include "embedded/header.h"\n'
                  "kernel void k(global uint *out, int n) {\n out[0] = triple(n);\n}")
    second = write(tmp_path, "b.cl", "int triple(int x) {\n return 3 * x;\n}")
    recording = record("k", "-H", header, first, second)
    assert {(row["file"], line, row["count"]) for line, row in recording.lines.items() if line} == {
        ("<source 1>", 3, 64), ("<source 2>", 2, 64)}
    assert recording.seen == plain("-H", header, first, second)


def test_work_that_cannot_be_held_in_place_is_flagged(record, tmp_path):
    source = write(tmp_path, "k.cl", "kernel void k(global uint *out, int n) {\n"
                   "int many[64] = { n };\nout[0] = many[0];\nout[1] = n;\n}")
    rows = record("k", source).lines
    assert [rows[line]["flags"] for line in (2, 3, 4)] == [["estimated"], ["estimated"], []]


@pytest.mark.parametrize("way", ["OPENCL_LAYERS",
                                 pytest.param("LD_PRELOAD", marks=pytest.mark.unsanitized)])
def test_beignet_mode_1(beignet, way):
    output, errors = beignet("k:1:7,9,10", "-x64", "-l16", "-n150", RATIO, way=way)
    rows = [[int(word) for word in line.split()[:3]] for line in output[-3:]]
    assert [(line, threads) for line, _, threads in rows] == [(7, 64), (9, 64), (10, 64)]
    assert rows[0][1] < rows[1][1] < rows[2][1] and not errors


def test_beignet_mode_2(beignet):
    output, _ = beignet("k:2:7,9,10", "-x64", "-l16", RATIO)
    source = RATIO.read_text().splitlines()
    listing = output[-len(source):]
    assert [line[32:] for line in listing] == source
    assert [int(line.split()[0]) for line in listing if line[:32].endswith(" 64  ")] == [7, 9, 10]


def test_beignet_mode_3(beignet):
    output, _ = beignet("k:3:7,9,10", "-x64", "-l16", RATIO)
    log = [dict(word.split("=") for word in line.split()) for line in output if "prolog=" in line]
    assert [entry["x"] for entry in log] == [f"{i}-{i}" for i in range(64)]
    for entry in log:
        assert 0 < int(entry["L10"]) < int(entry["epilog"]) - int(entry["prolog"])
        for key in ("simd", "mask", "thread", "eu", "subslice", "slice"):
            assert entry[key] == "null"


@pytest.mark.parametrize("selection, arguments, message", [
    ("kk", [], 'no kernel matches "kk"; nearest: k'),
    ("k:5", [], "k has no statement that starts on line 5; nearest: 6"),
    ("k", ["-b"], "k runs unchanged: its program is a binary or SPIR-V, not source")])
def test_what_cannot_be_watched_runs_unchanged(record, plain, selection, arguments, message):
    recording = record(selection, *arguments, "-l16", RATIO)
    assert message in recording.messages and recording.seen == plain("-l16", RATIO)
    assert [row["instrumented"] for row in recording.report("--by", "launch")["rows"]] == [False]
    refused = cli("report", recording.path, "--by", "line", status=1)
    assert "no watched OpenCL kernel" in refused.stderr


def test_source_that_cannot_be_instrumented_runs_unchanged(record, tmp_path):
    source = write(tmp_path, "k.cl", "kernel void k(global uint *out, int n) {\n"
                   "__builtin_ia32_lfence();\nout[0] = n;\n}")
    recording = record("k", "-r3", source)
    (message,) = recording.messages
    assert message.startswith("k runs unchanged: libclang cannot parse it: line 2")
    assert recording.seen["first"] == 10


def test_a_build_that_is_refused_does_not_change_the_kernel(record, tmp_path):
    source = write(tmp_path, "k.cl", "kernel void other(void) {}\n"
                   "kernel void k(global uint *out, int n) {\nout[0] = VALUE;\n}")
    recording = record("k", "-o", "-DVALUE=1", "-R", "-DVALUE=2", source)
    assert recording.seen["first"] == 1
    assert recording.messages == ["k runs unchanged: the driver refused to build its program again"]


@pytest.mark.parametrize("selection",
                         ["", "k:", "k:0", "k:9-3", "k:1,,2", "k:x", "k:4294967296", "a b"])
def test_a_malformed_selection_is_a_usage_error(selection, tmp_path):
    done = cli("record", "--lines", selection, "-o", tmp_path / "x", "--", "true", status=2)
    assert "write KERNEL[:L0,L1,...]" in done.stderr


def test_a_malformed_variable_is_told_and_ignored(beignet):
    output, errors = beignet("k:7,9", "-l16", RATIO)
    assert not output and "the mode must be 1 (lines), 2 (listing) or 3 (threads)" in errors


def disguised(name, **more):
    return {"OPENCL_LAYERS": DISGUISE, "DISGUISE": name, **more}


def test_a_device_with_no_clock(record, plain):
    recording = record("k", "-l16", RATIO, env=disguised("none"))
    assert recording.messages == [
        "k runs unchanged: the device has no clock that a kernel can read"]
    assert recording.seen == plain("-l16", RATIO)


def test_the_standard_clock_and_values_that_wrap(record):
    """A clock of 20 bits wraps about every tenth work-item."""
    clock = "#define clock_read_device() ((ulong)__builtin_readcyclecounter() % 0x100000)\n"
    rows = record("k", "-x256", "-l16", "-n1000", RATIO,
                  env=disguised("kernel-clock", DISGUISE_PREFIX=clock)).lines
    assert rows[9]["discarded"] > 0 and rows[9]["flags"] == ["incomplete"]
    assert 0 < rows[9]["cycles"] < 256 * 2**20 and rows[9]["count"] == 256 * 16000


@pytest.mark.unsanitized
def test_the_intel_variant_compiles_and_reads_its_registers(record, tmp_path):
    record("k", CONTROL, env=disguised("intel", DISGUISE_FOLDER=tmp_path))
    # ocloc looks for the disassembler by a name that only the development package has.
    (tmp_path / "libiga64.so").symlink_to(INTEL_OPENCL / "libiga64.so.1")
    ocloc = ["env", f"LD_LIBRARY_PATH={tmp_path}:{INTEL_OPENCL}", INTEL_OPENCL / "../../bin/ocloc"]
    for device in ("skl", "tgllp", "dg2-g10"):
        run(*ocloc, "compile", "-file", "twin.cl", "-device", device, "-out_dir", device,
            "-options", "-w", cwd=tmp_path)
        (binary,) = (tmp_path / device).glob("*.bin")
        run(*ocloc, "disasm", "-file", binary, "-device", device, "-dump", f"{device}/text",
            cwd=tmp_path)
        assembly = (tmp_path / device / "text/k_KernelHeap.asm").read_text()
        assert assembly.count("tm0") > 2 * 30 and "sr0" in assembly
        # A builtin that does not exist compiles too: to a jump through a register, and a table.
        assert not re.search(r"\b(calla?|jmpi) +r\d", assembly)
        assert not list((tmp_path / device).glob("text/Intel_Symbol_Table*"))


@pytest.mark.unsanitized
def test_a_sample_of_piglit():
    names = ["atomic_add-local.cl", "calls-struct.cl", "switch-case.cl", "kernel_exec.cl",
             "vstore_half-float-local.cl"]
    done = run(ROOT / "tests/opencl/piglit_programs.py", "--layer", LAYER, *names)
    assert done.stdout.splitlines()[-1] == f"{len(names)} timed"
