"""What a set's counters must read for given raw counts: Intel's XML, on Python's big integers.

It shares no code with the product. test_equations.py holds both against Mesa's own evaluator.
"""

import functools
import math
import operator
import re
import xml.etree.ElementTree as ElementTree

from .harness import MESA_SOURCE, NEWER_MESA_SOURCE

PLATFORMS = """hsw bdw chv sklgt2 sklgt3 sklgt4 bxt kblgt2 kblgt3 glk cflgt2 cflgt3 icl ehl tglgt1
    tglgt2 rkl dg1 adl acmgt1 acmgt2 acmgt3 mtlgt2 mtlgt3 arlgt1 arlgt2 lnl bmg ptl""".split()
BEFORE_GEN11 = PLATFORMS[:PLATFORMS.index("icl")]
FROM_DG2 = PLATFORMS[PLATFORMS.index("acmgt1"):]


def divide(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


OPERATORS = {
    "UADD": lambda a, b: int(a + b), "USUB": lambda a, b: int(a - b),
    "UMUL": lambda a, b: int(a * b), "UDIV": lambda a, b: divide(int(a), int(b)),
    "UMIN": lambda a, b: int(min(a, b)), "FMAX": lambda a, b: float(max(a, b)),
    "FADD": lambda a, b: float(a) + b, "FSUB": lambda a, b: float(a) - b,
    "FMUL": lambda a, b: float(a) * b, "FDIV": lambda a, b: float(a) / b,
    "AND": operator.and_, "<<": operator.lshift, "&&": lambda a, b: int(bool(a and b)),
    "UGT": lambda a, b: int(a > b), "UGTE": lambda a, b: int(a >= b),
    "ULT": lambda a, b: int(a < b),
}


def metrics_folder(platform):
    return (NEWER_MESA_SOURCE if platform == "ptl" else MESA_SOURCE) / "src/intel/perf"


@functools.lru_cache(maxsize=2)
def intel_sets(platform):
    """{set: {counter: its XML attributes}}"""
    root = ElementTree.parse(metrics_folder(platform) / f"oa-{platform}.xml").getroot()
    return {element.get("symbol_name"): {counter.get("symbol_name"): counter.attrib
                                         for counter in element.iter("counter")}
            for element in root}


def variables_of(device):
    """The equations' variables for the "device" event of a ledger."""
    platform = device["platform"]
    per_slice = (6 if platform == "ptl" else 4 if platform in FROM_DG2
                 else device["subslices_per_slice"])
    units = [divmod(bit, per_slice) for bit in range(64) if device["subslice_mask"] >> bit & 1]
    slices = {slice_ for slice_, _ in units}
    stride = 3 if platform in BEFORE_GEN11 else 8
    values = {
        "GpuTimestampFrequency": device["oa_timestamp_hz"],
        "GpuMaxFrequency": device["max_mhz"] * 10**6,
        "EuCoresTotalCount VectorEngineTotalCount": device["eus"],
        "EuThreadsCount VectorEngineThreadsCount":
            10 if platform == "ptl" else
            8 if platform in FROM_DG2 else 6 if platform in ("bxt", "glk") else 7,
        "EuSlicesTotalCount SliceTotalCount": len(slices),
        "EuSubslicesTotalCount XeCoreTotalCount": len(units),
        "SliceMask": sum(1 << slice_ for slice_ in slices),
        "SubsliceMask DualSubsliceMask XeCoreMask": sum(1 << s * stride + n for s, n in units),
        "SkuRevisionId": device["revision"],
        "QueryMode": platform != "hsw",  # its command parser forbids the stores
        "ComputeEngineTotalCount CopyEngineTotalCount": 1,
        # As Intel's metrics-discovery has them. The simulated GPUs have two nodes of four banks.
        "ColorPipeTotalCount DepthPipeTotalCount": 2 * len(slices),
        "GeometryPipeTotalCount": len(slices),
        "L3BankTotalCount": 8,
        "L3NodeTotalCount SqidiTotalCount": 2,
    }
    values.update({f"GtXeCore{n}": device["subslice_mask"] >> n & 1 for n in range(64)})
    values.update({f"GtSlice{s} GtSlice{s}XeCore{n}": 1 for s, n in units})
    return {name: value for names, value in values.items() for name in names.split()}


def evaluate(equation, counters, variables, raw):
    """Raises ZeroDivisionError, or LookupError for a raw count that is None."""
    stack = []
    for token in re.sub(r"(GPU_\w+) 0 READ|(\w+) (\d+) READ", r"@\1\2\3", equation).split():
        name = token[1:]
        if token in OPERATORS:
            stack[-2:] = [OPERATORS[token](*stack[-2:])]
        elif token[0] == "@":
            if raw.get(name, 0) is None:
                raise LookupError(name)
            stack.append(raw.get(name, 0))
        elif token[0] == "$" and name in counters:
            stack.append(typed(counters[name], counters, variables, raw))
        elif token[0] == "$":
            stack.append(variables.get(name, 0) if name.startswith("GtSlice") else variables[name])
        else:
            stack.append(1 if token == "true" else int(token, 0))
    (value,) = stack
    return value


def typed(counter, counters, variables, raw):
    value = evaluate(counter["equation"], counters, variables, raw)
    return float(value) if counter["data_type"] == "float" else int(value)


def value_of(counter, counters, variables, raw):
    try:
        value = typed(counter, counters, variables, raw)
    except (ZeroDivisionError, LookupError):
        return None
    return value if isinstance(value, float) or 0 <= value < 2**64 else None


def expected(device, set_name, raw):
    """{counter: value or None} for the counters that this GPU has."""
    counters = intel_sets(device["platform"])[set_name]
    variables = variables_of(device)
    if device["platform"] == "ptl":  # the ledger calls its media units' A counters PEC too
        raw = {**raw, **{f"A{i}": raw.get(f"PEC{i}", 0) for i in range(8)}}
    return {name: value_of(counter, counters, variables, raw) for name, counter in counters.items()
            if evaluate(counter.get("availability", "1"), {}, variables, {})}


def assert_same(measured, wanted, tolerance=1e-9):
    """Integers must be equal, and floats close."""
    def agree(a, b):
        if isinstance(b, float) and a is not None:
            return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
        return a == b

    assert measured.keys() == wanted.keys()
    assert not {name: (measured[name], value) for name, value in wanted.items()
                if not agree(measured[name], value)}
