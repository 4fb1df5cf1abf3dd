"""Summing, evaluating, reading and recording OA reports, beside Mesa and i915-perf-reader."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BUILD, CLI, DEPS, ROOT, Command, cpu_seconds, output, peak_kib, usage_of

HERE = Path(__file__).resolve().parent
MESA = DEPS / "mesa-22.3.6"
PROGRAMS = BUILD / "benchmarks/recordings"
PATTERNS = {name: ROOT / f"tests/recordings/data/{stem}.record" for name, stem in [
    ("Skylake", "skl-60s"), ("Haswell", "hsw-10s"),
    ("Tiger Lake", "tgl-switches-timestamp-wrap"), ("DG2", "dg2-lost")]}

# IGT's reader fails once the timestamp wraps, which a million reports at this period avoid.
PERIOD_NS = 100_000
MILLION = 1_000_000


def build_peer() -> Path:
    """Mesa's intel_perf at -O2. Sections that nothing reaches go, with what they need."""
    folder = PROGRAMS / "mesa"
    module = folder / "peer.so"
    source = HERE / "peer.c.in"
    if module.exists() and module.stat().st_mtime > source.stat().st_mtime:
        return module
    (folder / "perf").mkdir(parents=True, exist_ok=True)
    perf = MESA / "src/intel/perf"
    generated = folder / "perf/intel_perf_metrics.c"
    subprocess.run([sys.executable, perf / "gen_perf.py", "--code", generated,
                    "--header", generated.with_suffix(".h"),
                    *(perf / f"oa-{name}.xml" for name in ["hsw", "sklgt2", "tglgt2"])], check=True)
    # intel_perf.c names every platform, in a function that the linker then drops.
    with generated.with_suffix(".h").open("a") as header:
        for path in perf.glob("oa-*.xml"):
            name = path.stem.removeprefix("oa-")
            header.write(f"void intel_oa_register_queries_{name}(struct intel_perf_config *);\n")
    defines = ["_GNU_SOURCE", "NDEBUG", "HAVE_PTHREAD", "HAVE_STRUCT_TIMESPEC", "HAVE_ENDIAN_H",
               "MAJOR_IN_SYSMACROS", "HAVE_DIRENT_D_TYPE", "HAVE_FUNC_ATTRIBUTE_PACKED"]
    includes = [HERE, folder, MESA / "include", MESA / "src", MESA / "src/intel",
                MESA / "src/gallium/include"]
    subprocess.run(["gcc", "-O2", "-w", "-shared", "-fPIC", "-fvisibility=hidden",
                    "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections",
                    *(f"-D{name}" for name in defines), *(f"-I{path}" for path in includes),
                    "-o", module, generated, perf / "intel_perf.c", MESA / "src/util/ralloc.c",
                    MESA / "src/util/hash_table.c", "-x", "c", source], check=True)
    return module


def race(ours: Command, theirs: Command, rounds: int, their_rounds: int) -> str:
    """The best CPU time of each, taking turns."""
    mine, peer = [], []
    for index in range(rounds):
        mine.append(cpu_seconds(usage_of(ours)))
        if index < their_rounds:
            peer.append(cpu_seconds(usage_of(theirs)))
    return f"{min(peer) / min(mine):.1f}x ({min(mine) * 1e3:.3g} / {min(peer) * 1e3:.0f} ms)"


def ratio(times: dict[str, float], ours: str, peer: str) -> str:
    if not times[peer]:
        return f"{times[ours]:.1f} ns"
    return f"{times[peer] / times[ours]:.1f}x ({times[ours]:.1f} / {times[peer]:.0f} ns)"


def lengthen(pattern: Path, count: int) -> Command:
    return [PROGRAMS / "lengthen", pattern, str(PERIOD_NS), str(count)]


def peak_mib(pattern: Path, count: int) -> float:
    with subprocess.Popen(lengthen(pattern, count), stdout=subprocess.PIPE) as source:
        return peak_kib([CLI, "report", "-", "--by", "context"], stdin=source.stdout) / 1024


def measure(pattern: Path, peer: Path, folder: Path) -> dict[str, str]:
    times = json.loads(output([PROGRAMS / "blocks", pattern, peer]))
    long, short = folder / "long.record", folder / "short.record"
    for path, count in [(long, MILLION), (short, 10)]:
        with path.open("wb") as file:
            subprocess.run(lengthen(pattern, count), stdout=file, check=True)
    reader: Command = ["i915-perf-reader", "-c", "all"]
    return {
        "Totals, in cache": ratio(times, "sum", "sum_mesa"),
        "The same, portable path": ratio(times, "sum_portable", "sum_mesa"),
        "Totals from DRAM, over only reading":
            f"{times['dram_sum'] / times['dram_read']:.2f} "
            f"({times['dram_sum']:.1f} / {times['dram_read']:.1f} ns)",
        "Every counter of every report": ratio(times, "evaluate", "evaluate_mesa"),
        "Every counter, portable path": ratio(times, "evaluate_portable", "evaluate_mesa"),
        "`--by context`, 1M reports":
            race([CLI, "report", long, "--by", "context"], [*reader, long], 7, 7),
        "`--by sample --format csv`, 1M reports":
            race([CLI, "report", long, "--by", "sample", "--format", "csv"],
                 [*reader, "-r", long], 3, 1),
        "Start-up, 10 reports":
            race([CLI, "report", short, "--by", "context"], [*reader, short], 50, 50),
        "Peak memory, 1M and 10M reports":
            f"{peak_mib(pattern, MILLION):.1f}, {peak_mib(pattern, 10 * MILLION):.1f} MiB",
    }


def measure_recorder(folder: Path, period: str) -> str:
    path, seconds = folder / "fast.record", 5
    done = subprocess.run([CLI, "sim", "--platform", "sklgt2", "--", "sh", "-c",
                           'OWN_TIME_TELL=1 LD_PRELOAD=$0:$LD_PRELOAD exec "$@"',
                           BUILD / "benchmarks/libown-time.so", CLI, "record", "-qa", "--period",
                           period, "--duration", str(seconds), "-o", path],
                          capture_output=True, text=True, check=True,
                          env={**os.environ, "PERFQUERY_SIM_CAPABLE": "1"})
    report = json.loads(output([CLI, "report", path, "--format", "json"]))
    path.unlink()
    row = report["rows"][0]
    span_ns = row["counters"]["GpuTime"]
    own, calls = (100 * int(word) / span_ns for word in done.stderr.split()[-2:])
    return (f"{row['samples'] / span_ns * 1e9:,.0f} reports a second, {report.get('gaps', 0)} "
            f"gaps, {own:.1f} % of a core, and {calls:.1f} % in calls to the simulator")


def main() -> None:
    peer = build_peer()
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        columns = {gpu: measure(pattern, peer, folder) for gpu, pattern in PATTERNS.items()}
        print("| Work (ours / peer) |", " | ".join(columns), "|")
        print("|---" * (len(columns) + 1) + "|")
        for work in columns["Skylake"]:
            print(f"| {work} |", " | ".join(cells[work] for cells in columns.values()), "|")

        library = shutil.copy(BUILD / "src/perfquery/libperfquery.so", folder)
        subprocess.run(["strip", library], check=True)
        print(f"\nlibperfquery, stripped: {os.path.getsize(library) / 1e6:.2f} MB")
        # Skylake's periods on either side of 100,000 reports a second.
        for period in ["11us", "10us"]:
            print("record -a:", measure_recorder(folder, period))
        # The program makes no GL call, which `record` takes for a failure.
        cost = subprocess.run([CLI, "record", "-q", "--calls", "-o", "/dev/null", "--",
                               PROGRAMS / "spool"], text=True, capture_output=True).stdout
        print(f"spool: {float(cost):.1f} ns a record")


if __name__ == "__main__":
    main()
