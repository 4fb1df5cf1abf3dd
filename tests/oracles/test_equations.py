"""Every equation of Intel's sets: ours against Mesa's generated C, and against big integers."""

import importlib.util
import io
import json
import math
import random

import pytest
from support import reference
from support.harness import program, run

RAW_NAMES = ["GPU_TIME", "GPU_CLOCK", *(f"A{i}" for i in range(64)), *(f"B{i}" for i in range(8)),
             *(f"C{i}" for i in range(8)), "PERFCNT0", "PERFCNT1"]
STATISTICS = 20

# The little that Mesa's generated functions need around them.
PRELUDE = """
#include <inttypes.h>
#include <stdio.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNUSED
enum { INTEL_ENGINE_CLASS_COMPUTE, INTEL_ENGINE_CLASS_COPY };
struct info { uint64_t num_thread_per_eu, timestamp_frequency, engine_class_supported_count[2]; };
struct intel_perf_config {
    struct { uint64_t n_eus, n_eu_slices, n_eu_sub_slices, n_l3_banks, n_l3_nodes, n_sq_idis,
                      n_depth_pipes, n_color_pipes, n_geom_pipes; } sys_vars;
    struct info *devinfo;
};
#define intel_device_info_slice_available(info, s) ((s) < 2)
#define intel_device_info_subslice_available(info, s, n) ((s) < 2 && (n) < 3)
struct intel_perf_query_info {
    int gpu_time_offset, gpu_clock_offset, a_offset, pec_offset, b_offset, c_offset, perfcnt_offset;
};
struct intel_perf_query_result { uint64_t accumulator[%d]; };
""" % (len(RAW_NAMES) + STATISTICS)

MAIN = """
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ARGUMENTS struct intel_perf_config *, const struct intel_perf_query_info *, \\
                  const struct intel_perf_query_result *
static const struct { uint64_t (*integer)(ARGUMENTS); float (*real)(ARGUMENTS); } all[] = { %s };
int main(void) {
    struct info info = { %d, 19200000, { 1, 1 } };
    struct intel_perf_config perf = { { 47, 2, 6, 8, 2, 2, 4, 4, 2 }, &info };
    struct intel_perf_query_info query = { 0, 1, 2, 2, 66, 74, 82 };
    struct intel_perf_query_result raw;
    for (;;) {
        for (size_t i = 0; i < COUNT(raw.accumulator); i++)
            if (scanf("%%" SCNu64, &raw.accumulator[i]) != 1)
                return 0;
        for (size_t i = 0; i < COUNT(all); i++)
            all[i].real ? printf("%%.9e\\n", all[i].real(&perf, &query, &raw))
                        : printf("%%" PRIu64 "\\n", all[i].integer(&perf, &query, &raw));
    }
}
"""


def build_mesas_evaluator(platform, threads, executable):
    folder = reference.metrics_folder(platform)
    spec = importlib.util.spec_from_file_location("gen_perf", folder / "gen_perf.py")
    generator = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generator)
    generator.c_file = io.StringIO()
    gen = generator.Gen(str(folder / f"oa-{platform}.xml"))
    table = []
    for metric_set in gen.sets:
        for counter in metric_set.counters:
            generator.output_counter_read(gen, metric_set, counter)
            member = "real" if counter.get("data_type") == "float" else "integer"
            table.append(f"{{ .{member} = {counter.read_sym} }}")
    run("cc", "-w", "-xc", "-", "-o", executable,
        input=PRELUDE + generator.c_file.getvalue() + MAIN % (",\n".join(table), threads))


def overflows_in_mesa(counter, counters, variables, raw, monkeypatch):
    """Mesa keeps integers in 64 unsigned bits, and so the operands of FADD, FSUB and FMUL."""
    def checked(name, operate):
        def check(a, b):
            value = operate(a, b)
            if name[0] == "U" or name != "FDIV" and isinstance(a, int) and isinstance(b, int):
                if not 0 <= value < 2**64:
                    raise OverflowError
            return value
        return check

    with monkeypatch.context() as patch:
        patch.setattr(reference, "OPERATORS", {name: checked(name, operate) for name, operate
                                               in reference.OPERATORS.items()})
        try:
            reference.typed(counter, counters, variables, raw)
        except OverflowError:
            return True
    return False


@pytest.mark.parametrize("platform", reference.PLATFORMS)
def test_equations(platform, tmp_path, monkeypatch):
    per_slice = 6 if platform == "ptl" else 4 if platform in reference.FROM_DG2 else 3
    variables = reference.variables_of({
        "platform": platform, "subslices_per_slice": 3, "subslice_mask": 7 | 7 << per_slice,
        "eus": 47, "oa_timestamp_hz": 19_200_000, "max_mhz": 1150, "revision": 0})
    chance = random.Random(platform)
    # A short query, a second, and hours, where clocks * 1e9 is far past 64 bits.
    inputs = [[chance.randrange(1, 2**bits) for _ in RAW_NAMES] for bits in (14, 28, 46)]
    text = "".join(" ".join(map(str, row + [0] * STATISTICS)) + "\n" for row in inputs)

    build_mesas_evaluator(platform, variables["EuThreadsCount"], tmp_path / "mesa")
    mesas = iter(run(tmp_path / "mesa", input=text).stdout.split())
    ours = iter(run(program("oracles/evaluate"), platform, input=text).stdout.splitlines())
    compared = set()
    for row in inputs:
        raw = dict(zip(RAW_NAMES, row), **{f"PEC{i}": row[2 + i] for i in range(64)})
        for set_name, counters in reference.intel_sets(platform).items():
            for name, counter in counters.items():
                *names, value = next(ours).split()
                value, mesa = json.loads(value), json.loads(next(mesas))
                wanted = reference.value_of(counter, counters, variables, raw)
                assert names == [set_name, name]
                assert value == wanted or math.isclose(value, wanted, rel_tol=1e-12), names
                if value is None or overflows_in_mesa(counter, counters, variables, raw,
                                                      monkeypatch):
                    continue
                # Mesa's floats have 24 bits.
                assert value == mesa or isinstance(value, float) and math.isclose(
                    value, mesa, rel_tol=1e-6, abs_tol=1e-4), names
                compared.add((set_name, name))
    assert next(ours, None) is None
    # The rest subtract, and came out negative for each of the inputs.
    assert len(compared) > 0.9 * sum(map(len, reference.intel_sets(platform).values()))


def test_that_was_all_of_them():
    counts = {platform: sum(map(len, reference.intel_sets(platform).values()))
              for platform in reference.PLATFORMS}
    # Its file comes from whichever Mesa Debian has.
    assert counts.pop("ptl") > 500 and sum(counts.values()) == 35_943
