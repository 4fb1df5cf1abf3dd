"""Recordings of made-up batches and OpenCL kernels, from the documented records alone."""

import struct

from recordings.recording_files import END, FORMAT, VERSION, join

START_NS = 10**9
BATCH, PROCESS = 0x20100, 0x20101
SOURCE_FILE, WATCHED_KERNEL, LINE_TIMES = 0x20400, 0x20401, 0x20402


def write(path, records):
    path.write_bytes(join([(VERSION, struct.pack("<II", 1, 0)),
                           (FORMAT, struct.pack("<IIQ", 1, 0, START_NS)), *records,
                           (END, b"complete\0")]))
    return path


def batch(process, start_ns, length_ns):
    start_ns += START_NS
    return BATCH, struct.pack("<IIQBBBBIQQQQQ", process, process, 1, 0, 0, 0, 0, 0, start_ns,
                              start_ns, start_ns + length_ns, start_ns + length_ns, 0)


def source_file(text):
    return SOURCE_FILE, struct.pack("<Q256s", 1, b"all.cl") + text.encode() + b"\0"


def kernel(number, cycles_by_line, items=1):
    """One work-item is timed."""
    name = f"kernel{number}".encode()
    lines = {0: 0, **cycles_by_line}
    return [
        (WATCHED_KERNEL, struct.pack("<Q256s128s", number, name, b"made up") + b"".join(
            struct.pack("<QII128s", bool(line), line, 0, name) for line in lines)),
        (LINE_TIMES, struct.pack("<QQQQd", number, START_NS, items, 1, 0) + b"".join(
            struct.pack("<dddQQQ", cycles, 0, 0, 1, 1, 0) for cycles in lines.values()))]
