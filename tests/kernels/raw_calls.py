"""Ioctls on the simulated GPU, for the programs of this folder that stand in for a driver."""

import ctypes
import errno
import fcntl
import os
import struct

DRIVER = 0x40

node = os.open("/dev/dri/renderD128", os.O_RDWR)
kept = []


def pointer(data):
    kept.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(kept[-1])


def pack(layout, *values):
    return struct.pack("<" + layout, *values)


def ioctl(number, layout, *values):
    """Returns the call's result and the argument's fields."""
    data = bytearray(pack(layout, *values))
    result = fcntl.ioctl(node, 3 << 30 | len(data) << 16 | ord("d") << 8 | number, data)
    return result, struct.unpack("<" + layout, data)


def outcome(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"
