"""Call sites and sampled stacks, on programs whose stalls are planted at known lines."""

import http.server
import re
import threading
from collections import Counter
from pathlib import Path

import pytest
from support.harness import CLI, ROOT, build, cli, program, report, run

HERE = Path(__file__).parent
WITHOUT_PERF = [program("stacks/without-perf")]
SIMULATOR = [CLI, "sim", "--platform", "sklgt2", "--driver", "iris", "--script", "draw-time 1ms",
             "--"]
FRAMES = 80
STALL_NS = 150e6

OPTIONS = {
    "c": ["gcc", "-O2", "-fomit-frame-pointer", HERE / "stalls.c"],
    "c++": ["g++", "-O2", "-fomit-frame-pointer", HERE / "stalls.cpp"],
    "clang": ["clang", "-O2", "-fomit-frame-pointer", HERE / "stalls.c"],
    "debug": ["gcc", "-O0", HERE / "stalls.c"],
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stalls")
    common = ["-g", "-D_GNU_SOURCE", f"-I{ROOT}/src"]
    build("gcc", *common, "-c", HERE / "../calls/stage.c", cwd=folder, env={"LD_PRELOAD": ""})

    def get(kind):
        if not (folder / kind).exists():
            build(*OPTIONS[kind], *common, "stage.o", "-o", kind, "-lEGL", "-lOpenGL", "-pthread",
                  cwd=folder, env={"LD_PRELOAD": ""})
        return folder / kind
    return get


def site_of(function, source="stalls.c", mark=None):
    lines = (HERE / source).read_text().splitlines()
    [line] = [at + 1 for at, text in enumerate(lines) if text.endswith(f"/* {mark or function} */")]
    return function, source, line


def brief(site):
    return site and (site["function"], site["file"] and Path(site["file"]).name, site["line"])


def analyze(folder, *command, before=(), options=(), **keywords):
    done = run(*before, CLI, "analyze", *options, "--", *command, cwd=folder, **keywords)
    return done, folder / "report.record"


def findings(recording):
    return [row for row in report(recording, "--by", "finding")["rows"] if row["status"] == "found"]


def folded(recording, *options):
    lines = cli("report", recording, "--format", "folded", *options).stdout.splitlines()
    return {tuple(stack.split(";")): int(ns)
            for stack, ns in (line.rsplit(" ", 1) for line in lines)}


def under(stacks, *names):
    return sum(ns for stack, ns in stacks.items()
               if f";{';'.join(names)};" in f";{';'.join(stack)};")


def sampling(recording):
    return re.search(r"stack-sampling +(\w+)", cli("report", recording, "--facts").stdout)[1]


@pytest.mark.real_time
@pytest.mark.parametrize("kind, stall, function, holder, before", [
    ("c", "spin", "find_paths", None, []),
    ("c", "spin", "find_paths", None, WITHOUT_PERF),
    ("c", "inlined", "collect_garbage", None, []),
    ("c", "lock", "read_world", "load_level", WITHOUT_PERF),
    ("c", "upload", "upload_atlas", None, []),
    ("c", "steady", "update", None, []),
    ("clang", "sleep", "save_game", None, []),
    ("debug", "lock", "read_world", "load_level", []),
    ("c++", "spin", "game::Solver<long>::relax", None, []),
    ("c++", "lock", "game::World::read", "game::World::load", []),
], ids=lambda value: "no-perf" if value == WITHOUT_PERF else str(value or ""))
def test_the_first_finding_has_the_function_and_line(kind, stall, function, holder, before,
                                                     compiled, tmp_path):
    source = "stalls.cpp" if kind == "c++" else "stalls.c"
    done, recording = analyze(tmp_path, compiled(kind), stall, 30 if stall == "steady" else FRAMES,
                              before=before)
    first = findings(recording)[0]
    assert brief(first.get("site")) == site_of(function, source), done.stderr
    assert brief(first.get("other_site")) == (holder and site_of(holder, source))
    assert "{} ({}:{})".format(*site_of(function, source)) in " ".join(done.stderr.split())
    assert not before or sampling(recording) != "perf"
    assert ("own code" in first["title"]) == (stall in ("spin", "inlined", "steady"))
    if stall == "inlined":
        caller = site_of("update", mark="calls collect_garbage")
        assert "called from {} ({}:{})".format(*caller) in first["where"]
    if kind == "debug":
        assert under(folded(recording), "main", "play", "update", "read_world")


@pytest.mark.real_time
def test_two_stalls_are_two_findings_and_flame_graphs_have_both(compiled, tmp_path):
    _, recording = analyze(tmp_path, compiled("c"), "two", FRAMES)
    assert {brief(row.get("site")) for row in findings(recording)[:2]} == {
        site_of("find_paths"), site_of("save_game")}

    whole = folded(recording)
    assert 0.3 < under(whole, "play", "update", "find_paths") / (4 * STALL_NS) < 1.2
    assert under(whole, "play", "save_game", "usleep") > 0.3 * 3 * STALL_NS
    assert all(stack[-1] == "[waiting]" for stack, ns in whole.items()
               if "save_game" in stack and ns > STALL_NS / 2)

    one = folded(recording, "--frames", 45, "--stutters")
    assert under(one, "find_paths") and not under(one, "save_game")
    assert under(folded(recording, "--stutters"), "play", "usleep") < under(whole, "play", "usleep")
    assert not under(folded(recording, "--frames", "51-59"), "find_paths")
    assert "no such frames" in cli("report", recording, "--format", "folded", "--scene", 99,
                                   status=1).stderr


@pytest.mark.real_time
def test_a_hang_has_its_line_and_that_of_the_locks_holder(compiled, tmp_path):
    done, recording = analyze(tmp_path, compiled("c"), "hang", FRAMES, status=3)
    sentence = "last at {} ({}:{}), waiting for a lock held at {} ({}:{}).".format(
        *site_of("read_world"), *site_of("hoard_world"))
    assert sentence in " ".join(done.stderr.split())
    assert report(recording, "--by", "frame")["advice"].endswith(sentence)


@pytest.mark.real_time
def test_gpu_time_goes_to_the_lines_that_drew(compiled, tmp_path):
    """Every draw takes the simulated GPU a millisecond. Two of the lines have one shader."""
    _, recording = analyze(tmp_path, compiled("c"), "draws", 40, before=SIMULATOR)
    rows = report(recording, "--by", "site")["rows"]
    by_site = {brief(row["site"]): row for row in rows}
    draws = {"draw_sky": 1, "draw_lake": 1, "draw_sea": 3}
    gpu = folded(recording, "--flame", "gpu")
    all_ns = sum(by_site[site_of(name)]["gpu_ns"] for name in draws)
    for name, count in draws.items():
        row = by_site[site_of(name)]
        assert (row["function"], row["count"]) == ("glDrawArrays", 40 * count)
        assert row["gpu_ns"] / all_ns == pytest.approx(count / 5, abs=0.05)
        assert under(gpu, "play", name) / sum(under(gpu, other) for other in draws) == \
            pytest.approx(count / 5, abs=0.05)

    pond = by_site[site_of("draw_pond")]
    assert (pond["function"], pond["count"]) == ("glDrawArraysInstanced", 40)

    functions = report(recording, "--by", "function")["rows"]
    for key in "count", "cpu_ns":
        assert sum(row[key] for row in rows) == pytest.approx(
            sum(row[key] for row in functions), abs=len(rows))
    calls = Counter(brief(row.get("site")) for row in report(recording, "--by", "call")["rows"]
                    if row["function"] == "glDrawArrays" and row["frame"] == 0)
    assert calls == {site_of(name): count for name, count in draws.items()}


def record_draws(folder, binary, *options, **keywords):
    cli("record", "--calls", "--stacks", *options, "--", binary, "draws", 2, cwd=folder, **keywords)
    return folder / "perfquery.record"


def sites_of_draws(recording):
    return [row["site"] for row in report(recording, "--by", "site")["rows"]
            if row.get("function") == "glDrawArrays"]


def test_symbols_come_from_a_debug_file_and_stay_in_the_recording(compiled, tmp_path):
    run("objcopy", "--only-keep-debug", compiled("c"), tmp_path / "game.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=game.debug", compiled("c"), "game",
        cwd=tmp_path)
    recording = record_draws(tmp_path, tmp_path / "game")
    (tmp_path / "game").unlink()
    (tmp_path / "game.debug").unlink()
    assert site_of("draw_sea") in map(brief, sites_of_draws(recording))


def test_a_stripped_program_has_offsets_and_nothing_is_downloaded_unasked(compiled, tmp_path):
    asked = []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    run("objcopy", "--strip-all", compiled("c"), tmp_path / "game")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1",
               "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        sites = sites_of_draws(record_draws(tmp_path, tmp_path / "game", env=env))
        assert not asked
        record_draws(tmp_path, tmp_path / "game", "--debuginfod", env=env)
        server.shutdown()
    assert asked
    assert {(brief(site), site["module"]) for site in sites} == {
        ((None, None, None), str(tmp_path / "game"))}
    lines = run("addr2line", "-s", "-e", compiled("c"), *(hex(site["offset"]) for site in sites))
    assert "{1}:{2}".format(*site_of("draw_sea")) in lines.stdout.split()


def test_a_function_without_lines_has_its_offset(compiled, tmp_path):
    run("objcopy", "--strip-debug", compiled("c"), tmp_path / "game")
    rows = report(record_draws(tmp_path, tmp_path / "game"), "--by", "site")["rows"]
    [offset] = re.findall(r"draw_sky \(game\+(0x\w+)\)", " ".join(row["place"] for row in rows))
    assert run("addr2line", "-s", "-e", compiled("c"), offset).stdout.split()[0] == \
        "{1}:{2}".format(*site_of("draw_sky"))


def test_generated_code_is_named_by_its_perf_map(compiled, tmp_path):
    done = cli("record", "--calls", "--stacks", "--", compiled("c"), "script", 61, cwd=tmp_path)
    Path(done.stdout.split()[0]).unlink()
    assert under(folded(tmp_path / "perfquery.record"), "script: a:b")


def test_a_program_whose_first_thread_has_ended_has_sites_and_samples(compiled, tmp_path):
    cli("record", "--calls", "--stacks", "--", compiled("c"), "sleep", 61, "thread", cwd=tmp_path)
    assert site_of("draw_sky") in map(brief, sites_of_draws(tmp_path / "perfquery.record"))
    assert under(folded(tmp_path / "perfquery.record"), "play", "update", "save_game")


def test_a_part_of_the_run_has_its_symbols(compiled, tmp_path):
    cli("record", "--calls", "--stacks", "--last", "30", "--", compiled("c"), "draws", 2,
        cwd=tmp_path)
    assert site_of("draw_sky") in map(brief, sites_of_draws(tmp_path / "perfquery.record"))
    cli("record", "--calls", "--stacks", "--duration", "300", "--", compiled("c"), "draws", 2,
        cwd=tmp_path)
    assert site_of("draw_sky") in map(brief, sites_of_draws(tmp_path / "perfquery.record"))


@pytest.mark.parametrize("before", [[], WITHOUT_PERF], ids=["perf", "no-perf"])
def test_sampling_breaks_off_no_system_call_and_sends_no_signal(before, tmp_path):
    run(*before, CLI, "record", "--calls", "--stacks", "--", program("stacks/undisturbed"),
        1500 if before else 300, cwd=tmp_path)
    assert not before or sampling(tmp_path / "perfquery.record") == "ptrace"
    assert under(folded(tmp_path / "perfquery.record"), "make_calls")


@pytest.mark.unsanitized
def test_a_program_under_a_debugger_runs_and_has_its_call_sites(compiled, tmp_path):
    done = run(*WITHOUT_PERF, CLI, "record", "--calls", "--stacks", "--", "gdb", "-nx", "-batch",
               "-ex", "break find_paths", "-ex", "run", "-ex", "continue", "--readnever", "--args",
               compiled("c"), "spin", 31, cwd=tmp_path)
    assert "Breakpoint 1, " in done.stdout and "exited normally" in done.stdout
    assert site_of("draw_sky") in map(brief, sites_of_draws(tmp_path / "perfquery.record"))


def test_without_stacks_the_reports_say_what_to_record(compiled, tmp_path):
    _, recording = analyze(tmp_path, compiled("c"), "draws", 2, options=["--no-stacks"])
    for options in ["--by", "site"], ["--format", "folded"]:
        assert "record --calls --stacks" in cli("report", recording, *options, status=1).stderr
    assert "--format folded" in cli("report", recording, "--stutters", status=2).stderr
    assert "--calls" in cli("record", "--stacks", "--", "true", status=2).stderr
