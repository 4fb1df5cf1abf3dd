"""Runs on a simulated xe GPU: makes right and wrong calls, and prints each one's errno as JSON."""

import json
import os
import struct

from raw_calls import DRIVER, ioctl, outcome, pointer


def create(size=65536, placement=1, caching=1):
    return ioctl(DRIVER + 1, "QQIIIIH22x", 0, size, placement, 0, 0, 0, caching)[1][5]


def bind(buffer, pat=2, address=1 << 20):
    ioctl(DRIVER + 5, "8xII4xI8xIH2xQQQ40x32x", vm, 0, 1, buffer, pat, 0, 65536, address)


def bind_and_signal(vm_flags):
    space = ioctl(DRIVER + 3, "8xII16x", vm_flags, 0)[1][1]
    syncobj = ioctl(0xBF, "II", 0, 0)[1][0]
    sync = pointer(struct.pack("<8xIIQ24x", 0, 1, syncobj))
    ioctl(DRIVER + 5, "8xII4xI8xIH2xQQQ40x4xIQ16x", space, 0, 1, create(), 2, 0, 65536, 1 << 20, 1,
          sync)


def observe(operation, data):
    return ioctl(DRIVER + 11, "QQQQ", 0, 0, operation, data)[0]


def add_config(address, uuid=b"01234567-0123-0123-0123-0123456789ab"):
    registers = pointer(struct.pack("<II", address, 0))
    return observe(1, pointer(struct.pack("<8x36sIQ", uuid, 1, registers)))


def open_stream(**changes):
    ids = {"unit": 1, "sample": 2, "set": 3, "format": 4, "exponent": 5, "queue": 7,
           "ring": 12, "wake": 13}
    link = 0
    for name, value in {"sample": 1, "set": config, "format": 0x10105, **changes}.items():
        link = pointer(struct.pack("<Q8xI4xQ16x", link, ids[name], value))
    return observe(0, link)


def try_stream(**changes):
    os.close(open_stream(**changes))


vm = ioctl(DRIVER + 3, "8xII16x", 0, 0)[1][1]
config = add_config(0x13000)
outcomes = {
    "no caching mode": outcome(create, caching=0),
    "cached VRAM": outcome(create, placement=2),
    "part of a page": outcome(create, size=100),
    "coherent binding": outcome(bind, create()),
    "incoherent binding": outcome(bind, create(), pat=3),
    "reserved attribute": outcome(bind, create(caching=2), pat=16),
    "Lunar Lake's attribute": outcome(bind, create(), pat=30),
    "canonical address": outcome(bind, create(), address=2**64 - 2**32),
    "binding that signals": outcome(bind_and_signal, 0),
    "long-running binding that signals": outcome(bind_and_signal, 2),
    "query of the wrong size": outcome(ioctl, DRIVER, "8xIIQ16x", 0, 4096,
                                       pointer(bytes(4096))),
    "same uuid": outcome(add_config, 0x13000),
    "i915's mux register": outcome(add_config, 0x9888, b"11234567-0123-0123-0123-0123456789ab"),
    "Gen12's format": outcome(open_stream, format=0x500),
    "wrong unit": outcome(open_stream, unit=1),
    "unknown queue": outcome(open_stream, queue=9),
    "nothing to count": outcome(open_stream, sample=0),
    "smallest ring": outcome(try_stream, ring=2**17),
    "smaller ring": outcome(try_stream, ring=2**16),
    "ring of an odd size": outcome(try_stream, ring=3 * 2**17),
    "ring of as many reports": outcome(try_stream, ring=2**17, wake=2**17 // 576),
    "ring of fewer reports": outcome(try_stream, ring=2**17, wake=2**17 // 576 + 1),
    "no reports to wait for": outcome(try_stream, wake=0),
    "later register": outcome(add_config, 0x145194, b"21234567-0123-0123-0123-0123456789ab"),
}
stream = open_stream()
outcomes["second stream"] = outcome(open_stream)
outcomes["blocking read with no timer"] = outcome(os.read, stream, 4096)
outcomes["inherited"] = os.get_inheritable(stream) and os.get_blocking(stream)
print(json.dumps(outcomes))
