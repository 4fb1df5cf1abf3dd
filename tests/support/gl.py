"""GL drivers to test, and both counter extensions as Python calls on tests/gl/gl-drive."""

import os
import struct
from dataclasses import dataclass
from functools import cached_property

import pytest

from .harness import BUILD, CLI, DEPS, Script, program
from .reference import assert_same, expected, intel_sets

PATCHED_MESA = BUILD / os.environ.get("PERFQUERY_TEST_MESA", "mesa")

NO_ERROR, INVALID_ENUM, INVALID_VALUE, INVALID_OPERATION = 0, 0x500, 0x501, 0x502
DONOT_FLUSH, FLUSH, WAIT = 0x83F9, 0x83FA, 0x83FB
DATA_FORMATS = {0x94F8: "I", 0x94F9: "Q", 0x94FA: "f", 0x94FB: "d", 0x94FC: "I"}
COUNTER_TYPE, COUNTER_RANGE, UINT64, PERCENTAGE, AVAILABLE, RESULT_SIZE, RESULT = range(
    0x8BC0, 0x8BC7)
FLAGS = """simulated reports-lost truncated preempted shared-gpu frequency-changed multi-pass
    separate-batch estimated implausible incomplete""".split()


@dataclass(frozen=True)
class Driver:
    name: str
    platform: str = None  # None for llvmpipe, which needs no simulator
    options: tuple = ()
    has_layer: bool = True
    wrapper: tuple = ()  # runs on the simulator too, without the layer

    def prefix(self, sim, *options):
        layer = [CLI, "run", "--"] if self.has_layer else []
        if not self.platform:
            return layer
        simulator = sim.command(self.platform, "--driver", self.name, *self.options, *options)
        return [*simulator, *self.wrapper, *layer]

    def check_renderer(self, renderer):
        """A driver that fails to load falls back to llvmpipe."""
        start = {"i965": "Mesa DRI Intel", "llvmpipe": "llvmpipe"}.get(self.name, "Mesa Intel")
        assert renderer.startswith(start)


def layered(name, platform):
    return pytest.param(Driver(name, platform), id=f"{name}-{platform}")


def on_xe(platform):
    options = ("--kernel", "xe", "--mesa", DEPS / "mesa-backports")
    return pytest.param(Driver("iris", platform, options), id=f"iris-xe-{platform}")


def patched(name, platform):
    return pytest.param(Driver(name, platform, ("--mesa", PATCHED_MESA), has_layer=False),
                        id=f"patched-{name}-{platform}", marks=pytest.mark.mesa)


def patched_on_xe(*platforms):
    """None for 22.3.6, which does not run on xe."""
    return [pytest.param(Driver("iris", platform, ("--kernel", "xe", "--mesa", PATCHED_MESA),
                                has_layer=False),
                         id=f"patched-iris-xe-{platform}", marks=pytest.mark.mesa)
            for platform in platforms if PATCHED_MESA.name != "mesa"]


LLVMPIPE = Driver("llvmpipe")
LAYERED = [layered("i965", "hsw"), layered("i965", "sklgt2"), layered("crocus", "hsw"),
           layered("iris", "bdw"), layered("iris", "sklgt2"), layered("iris", "tglgt2"),
           on_xe("tglgt2")]
PATCHED = [patched("crocus", "hsw"), patched("iris", "sklgt2"), patched("iris", "tglgt2")]
INTEL = LAYERED + PATCHED


class Out:
    """An output argument, in the struct module's notation."""

    def __init__(self, layout):
        self.layout = "<" + layout
        self.size = struct.calcsize(self.layout)

    def decode(self, data):
        values = struct.unpack(self.layout, data)
        return values[0] if len(values) == 1 else list(values)


def text_of(data):
    return data[:data.index(0)].decode()


def ids(*values):
    return struct.pack(f"<{len(values)}I", *values)


class GL(Script):
    """gl.Name(arguments) calls glName, checks the GL error, and returns the outputs."""

    def __init__(self, driver, sim, *options, api="egl", executable="gl-drive", **keywords):
        super().__init__(*driver.prefix(sim, *options), program("gl/" + executable), **keywords)
        self.about = self(f"context 0 {api}")
        driver.check_renderer(self.about["renderer"])
        self.layouts = {}

    def __getattr__(self, name):
        def call(*arguments, error=NO_ERROR):
            words = [f"out{value.size}" if isinstance(value, Out) else
                     f"in{value.hex()}" if isinstance(value, bytes) else str(int(value or 0))
                     for value in arguments]
            self.last = self(" ".join(["call", "gl" + name, *words]))
            assert not self.last["overran"], f"gl{name} wrote past a buffer"
            assert error is None or self.last["error"] == error, (name, self.last["error"])
            outputs = [value.decode(bytes.fromhex(data)) for value, data
                       in zip(arguments, self.last["buffers"]) if isinstance(value, Out)]
            return self.last.get("text") or (outputs[0] if len(outputs) == 1 else outputs)
        return call

    def query_ids(self):
        """In the order of listing."""
        found = [self.GetFirstPerfQueryIdINTEL(Out("I"))]
        while found[-1]:
            found.append(self.GetNextPerfQueryIdINTEL(found[-1], Out("I")))
        return found[:-1]

    def query_id(self, name):
        return self.GetPerfQueryIdByNameINTEL(name.encode() + b"\0", Out("I"))

    @cached_property
    def render_basic(self):
        return self.query_id("RenderBasic")

    def group(self, symbol):
        return self.group_names().index(self.query_info(self.query_id(symbol))[0])

    def query_info(self, query_id):
        """Name, data size, counters, instances, capabilities."""
        name, *rest = self.GetPerfQueryInfoINTEL(query_id, 256, Out("256s"), *[Out("I")] * 4)
        return [text_of(name), *rest]

    def counters(self, query_id):
        """[(name, offset, size, type, data type, maximum)]"""
        if query_id not in self.layouts:
            described = (self.GetPerfCounterInfoINTEL(query_id, counter, 256, Out("256s"), 4,
                                                      Out("4s"), *[Out("I")] * 4, Out("Q"))
                         for counter in range(1, self.query_info(query_id)[2] + 1))
            self.layouts[query_id] = [(text_of(name), *rest) for name, _, *rest in described]
        return self.layouts[query_id]

    def measure(self, query_id, work="draw 2400"):
        """Returns the handle of an ended query."""
        handle = self.CreatePerfQueryINTEL(query_id, Out("I"))
        self.BeginPerfQueryINTEL(handle)
        self(work)
        self.EndPerfQueryINTEL(handle)
        return handle

    def read(self, query_id, handle, flags=WAIT):
        """[(name, value)], or None if not ready. Names repeat in some sets."""
        values, is_written = self.read_anyway(query_id, handle, flags)
        return values if is_written else None

    def read_anyway(self, query_id, handle, flags=WAIT, error=NO_ERROR):
        """What the buffer then holds, and whether GL says that it wrote that."""
        size = self.query_info(query_id)[1]
        counters = self.counters(query_id)
        data, written = self.GetPerfQueryDataINTEL(handle, flags, size, Out(f"{size}s"), Out("I"),
                                                   error=error)
        assert written in (0, size)
        return [(name, struct.unpack_from("<" + DATA_FORMATS[data_type], data, offset)[0])
                for name, offset, _, _, data_type, _ in counters], bool(written)

    def group_names(self):
        count = self.GetPerfMonitorGroupsAMD(Out("i"), 0, None)
        return [text_of(self.GetPerfMonitorGroupStringAMD(group, 256, None, Out("256s")))
                for group in range(count)]

    def monitor(self, group):
        """A monitor with all of the group's counters selected."""
        count = self.GetPerfMonitorCountersAMD(group, Out("i"), None, 0, None)
        monitor = self.GenPerfMonitorsAMD(1, Out("I"))
        self.SelectPerfMonitorCountersAMD(monitor, True, group, count, ids(*range(count)))
        return monitor

    def read_monitor(self, monitor):
        data, size = self.GetPerfMonitorCounterDataAMD(monitor, RESULT, 4096, Out("4096s"),
                                                       Out("i"))
        values, at = [], 0
        while at < size:
            group, counter = struct.unpack_from("<II", data, at)
            kind = self.GetPerfMonitorCounterInfoAMD(group, counter, COUNTER_TYPE, Out("I"))
            name = self.GetPerfMonitorCounterStringAMD(group, counter, 256, None, Out("256s"))
            layout = "<Q" if kind == UINT64 else "<f"
            values.append((text_of(name), struct.unpack_from(layout, data, at + 8)[0]))
            at += 8 + struct.calcsize(layout)
        assert at == size == self.GetPerfMonitorCounterDataAMD(monitor, RESULT_SIZE, 4, Out("I"),
                                                               None)
        return values


def flags_of(values):
    name, bits = values[-1]
    assert name == "PerfqueryFlags"
    return {flag for bit, flag in enumerate(FLAGS) if bits >> bit & 1}


def assert_failed(values):
    assert flags_of(values) == {"incomplete"} and not any(value for _, value in values[:-1])


def assert_true_to_ledger(ledger, values, first=0, last=1, set_name="RenderBasic"):
    """Every counter, under Mesa's name for it and in the XML's order. GL has 0 for unknown."""
    wanted = expected(ledger.device, set_name, ledger.span(first, last))
    counters = intel_sets(ledger.device["platform"])[set_name]
    assert [name for name, _ in values[:-1]] == [counters[name]["name"] for name in wanted]
    assert_same({symbol: value for symbol, (_, value) in zip(wanted, values)},
                {symbol: value or 0 for symbol, value in wanted.items()}, tolerance=1e-6)
    assert "simulated" in flags_of(values)
    assert not flags_of(values) & {"reports-lost", "implausible", "incomplete"}


def is_timed(call):
    """Whether a row of --by call has a GPU time, or one that is too short to give."""
    return (call["gpu_ns"] or 0) > 0 or "resolve" in call["reasons"]["gpu_ns"]
