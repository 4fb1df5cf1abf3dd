"""Runs on a simulated xe GPU: makes right and wrong calls, and prints each one's errno as JSON."""

import ctypes
import errno
import fcntl
import json
import os
import struct

node = os.open("/dev/dri/renderD128", os.O_RDWR)
kept = []


def pointer(data):
    kept.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(kept[-1])


def ioctl(number, layout, *values):
    """Returns the call's result and the argument's fields."""
    data = bytearray(struct.pack("<" + layout, *values))
    result = fcntl.ioctl(node, 3 << 30 | len(data) << 16 | ord("d") << 8 | 0x40 + number, data)
    return result, struct.unpack("<" + layout, data)


def create(size=65536, placement=1, caching=1):
    return ioctl(1, "QQIIIIH22x", 0, size, placement, 0, 0, 0, caching)[1][5]


def bind(buffer, pat=2, address=1 << 20):
    ioctl(5, "8xII4xI8xIH2xQQQ40x32x", vm, 0, 1, buffer, pat, 0, 65536, address)


def observe(operation, data):
    return ioctl(11, "QQQQ", 0, 0, operation, data)[0]


def add_config(address, uuid=b"01234567-0123-0123-0123-0123456789ab"):
    registers = pointer(struct.pack("<II", address, 0))
    return observe(1, pointer(struct.pack("<8x36sIQ", uuid, 1, registers)))


def open_stream(**changes):
    ids = {"unit": 1, "sample": 2, "set": 3, "format": 4, "exponent": 5, "queue": 7}
    link = 0
    for name, value in {"sample": 1, "set": config, "format": 0x10105, **changes}.items():
        link = pointer(struct.pack("<Q8xI4xQ16x", link, ids[name], value))
    return observe(0, link)


def outcome(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


vm = ioctl(3, "8xII16x", 0, 0)[1][1]
config = add_config(0x13000)
outcomes = {
    "no caching mode": outcome(create, caching=0),
    "cached VRAM": outcome(create, placement=2),
    "part of a page": outcome(create, size=100),
    "coherent binding": outcome(bind, create()),
    "incoherent binding": outcome(bind, create(), pat=3),
    "reserved attribute": outcome(bind, create(caching=2), pat=16),
    "canonical address": outcome(bind, create(), address=2**64 - 2**32),
    "query of the wrong size": outcome(ioctl, 0, "8xIIQ16x", 0, 4096, pointer(bytes(4096))),
    "same uuid": outcome(add_config, 0x13000),
    "i915's mux register": outcome(add_config, 0x9888, b"11234567-0123-0123-0123-0123456789ab"),
    "Gen12's format": outcome(open_stream, format=0x500),
    "wrong unit": outcome(open_stream, unit=1),
    "unknown queue": outcome(open_stream, queue=9),
    "nothing to count": outcome(open_stream, sample=0),
}
stream = open_stream()
outcomes["second stream"] = outcome(open_stream)
outcomes["blocking read with no timer"] = outcome(os.read, stream, 4096)
outcomes["inherited"] = os.get_inheritable(stream) and os.get_blocking(stream)
print(json.dumps(outcomes))
