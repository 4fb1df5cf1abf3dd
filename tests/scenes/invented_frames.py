"""Writes recordings of made-up frames with exact times, from the documented records alone."""

import json
import struct
from dataclasses import dataclass, field

from recordings.recording_files import END, FACT, FORMAT, VERSION, join
from support.harness import cli

UNKNOWN = 2**64 - 1
START_NS = 10**9
ID = 4242  # of the process and its thread
DETAILED, LIGHT = 2, 4
KINDS = {"glUniform1f": 0, "glDrawArrays": 1, "glClear": 2, "glTexSubImage2D": 5,
         "eglSwapBuffers": 8, "glLinkProgram": 9, "glFinish": 10, "draws": 1}
SHARED = 3
IN_RUN = 1 << 4


def ns(ms):
    return UNKNOWN if ms is None else round(ms * 1e6)


@dataclass
class Call:
    """Times are in milliseconds, here and in a frame."""

    function: str
    cpu: float = 0.001
    gpu: float = None
    shader: int = 0
    framebuffer: int = 0
    texture: int = 0
    size: int = UNKNOWN
    profiler: float = 0
    count: int = None  # of a sum; 0 for a run
    doubt: int = 0
    idle: float = 0


def draw(gpu=None, shader=0xa << 60, **more):
    return Call("glDrawArrays", gpu=gpu, shader=shader, **more)


def run_of_draws(count, gpu, shader=0xa << 60, framebuffer=0, **more):
    """What a light frame has of them."""
    return [draw(None, shader, framebuffer=framebuffer, count=count),
            Call("draws", 0, gpu, shader, framebuffer, count=0, **more)]


def upload(cpu, size=1 << 22, texture=7):
    return Call("glTexSubImage2D", cpu, texture=texture, size=size)


@dataclass
class Frame:
    """Its swap takes what the calls and the program leave of `time`."""

    time: float
    calls: list = field(default_factory=lambda: [draw()])
    program: float = 0
    thread_cpu: float = None
    flags: int = 0
    window: int = 0
    context: int = 1
    is_recorded: bool = True


class Writer:
    def __init__(self, labels, renderer):
        self.now, self.number = START_NS, 0
        self.records = [(VERSION, struct.pack("<II", 1, 0)),
                        (FORMAT, struct.pack("<IIQ", 1, 0, START_NS)), (FACT, b"view\0function\0")]
        if renderer:
            self.records.append((FACT, f"GL_RENDERER\0{renderer}\0".encode()))
        self.add(0x20301, "IIII", ID, ID, 0, 0, text="invented")
        for index, (name, kind) in enumerate(KINDS.items()):
            self.add(0x20302, "IHH", ID, index, kind, text=name)
        for key, label in labels.items():
            self.add(0x20310, "Q", key, text=label)

    def add(self, kind, layout, *values, text=None):
        self.records.append((kind, struct.pack("<" + layout, *values)
                             + (b"" if text is None else text.encode() + b"\0")))

    def add_call(self, call):
        self.add(0x20311, "IIQQ", ID, 0, call.shader, call.framebuffer)
        head = ("IHHQQQ", ID, list(KINDS).index(call.function),
                (call.gpu is not None) | (IN_RUN if call.count else 0), self.number, self.now,
                ns(call.cpu))
        if call.count is not None:
            self.add(0x20315, head[0] + "IIIIQQQQ", *head[1:], call.count, 1, call.texture, 0,
                     call.shader, call.shader, call.size, ns(call.profiler))
        else:
            if call.texture or call.profiler:
                self.add(0x20305, "IIIIIIQQQ", ID, call.texture, 0, 0, 0, 0, call.size, UNKNOWN,
                         ns(call.profiler))
            self.add(0x20300, *head)
        gpu = ID, 0, self.number, self.now, ns(call.gpu), UNKNOWN
        if call.doubt or call.idle:
            self.add(0x20316, "IIQQQQIIQQ", *gpu, call.doubt, 0, ns(call.idle),
                     ns(call.gpu) if call.doubt else 0)
        elif call.gpu is not None:
            self.add(0x20306, "IIQQQQ", *gpu)
        self.now += ns(call.cpu) + ns(call.profiler)
        self.number += 1

    def add_frame(self, number, frame):
        start = self.now
        rest = frame.time - frame.program - sum(call.cpu + call.profiler for call in frame.calls)
        assert rest > -1e-9
        if frame.is_recorded:
            self.now += ns(frame.program)
            for at, call in enumerate([*frame.calls, Call("eglSwapBuffers", max(rest, 0))]):
                self.add(0x2030d if at else 0x20303, "IIIIIIQ", ID, frame.context, 1, number, 1,
                         call.framebuffer, call.shader)
                self.add_call(call)
            self.add(0x20308, "IIIIQQQQQQ", ID, ID, number, frame.flags | frame.window << 16, start,
                     ns(frame.time), UNKNOWN, ns(frame.thread_cpu), UNKNOWN, UNKNOWN)
        self.now = start + ns(frame.time)


def write(path, frames, labels=None, renderer=None):
    """`labels` names shaders and framebuffers, by their numbers."""
    writer = Writer(labels or {}, renderer)
    for number, frame in enumerate(frames):
        writer.add_frame(number, frame)
    path.write_bytes(join([*writer.records, (END, b"complete\0")]))
    return path


def report(path, by, *options):
    return json.loads(cli("report", path, "--by", by, "--sort", "time", "--format", "json",
                          *options).stdout)
