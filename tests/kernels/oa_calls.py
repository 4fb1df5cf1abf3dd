"""Runs on a simulated GPU, and prints as JSON how its OA interface answers.

usage: oa_calls.py i915|haswell|xe PERFQUERY-CLI
"""

import ctypes
import errno
import fcntl
import json
import mmap
import os
import struct
import subprocess
import sys

from raw_calls import DRIVER, ioctl, node, outcome, pack, pointer

UUID = b"01234567-0123-0123-0123-0123456789ab"
libc = ctypes.CDLL(None, use_errno=True)


def control(line):
    subprocess.run([sys.argv[2], "sim", "--control", line], check=True)


def read_before_a_hole(stream, room):
    """Offers far more than the @room that can be written."""
    pages = mmap.mmap(-1, 8192)
    hole = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + 4096
    libc.mprotect(ctypes.c_void_p(hole), 4096, 0)
    length = libc.read(stream, ctypes.c_void_p(hole - room), 4096)
    return pages[4096 - room:4096][:length] if length >= 0 else errno.errorcode[ctypes.get_errno()]


def check_short_reads(stream, size, timestamp_at):
    reads = [read_before_a_hole(stream, room) for room in (size + 100, 16, size)]
    first, third = (struct.unpack_from("<I", reads[i], timestamp_at)[0] for i in (0, 2))
    return {"short reads": [len(reads[0]), reads[1], len(reads[2])],
            "ticks between them": (third - first) % 2**32}


def grown(reports, size, at):
    first, second = (struct.unpack_from("<I", reports, start + at)[0] for start in (0, size))
    return (second - first) % 2**32


def i915():
    def add_config(registers):
        return ioctl(DRIVER + 0x37, "36sIIIQQQ", UUID, 1, 0, 0, registers, 0, 0)[0]

    def open_stream(exponent, *more, layout=10):
        pairs = (2, 1, 3, config, 4, layout, 5, exponent, *more)
        return ioctl(DRIVER + 0x36, "IIQ", 0, len(pairs) // 2,
                     pointer(pack(f"{len(pairs)}Q", *pairs)))[0]

    def try_stream(*properties):
        return outcome(lambda: os.close(open_stream(*properties)))

    def on_engine(engine_class):
        return try_stream(14, 7, pointer(pack("HHIQQHH4x", engine_class, 0, 0, 1, 1, 8, 8)))

    def read_format(layout):
        """The size of a record, and whether B1 counts as the clock does."""
        stream = open_stream(14, layout=layout)
        control("advance 20ms")
        records = os.read(stream, 4096)
        os.close(stream)
        size = struct.unpack_from("<H", records, 6)[0]
        at = {7: 32, 8: None, 9: 64, 10: 192}[layout]
        return [size, at and grown(records, size, 8 + at + 4) == grown(records, size, 8 + 12) > 0]

    def count_references():
        with open("/proc/modules") as modules:
            return int(modules.read().split()[2])

    found = {"registers at null": outcome(add_config, 0)}
    # B1 compares with "at least 0".
    config = ioctl(DRIVER + 0x37, "36sIIIQQQ", UUID, 0, 2, 0, 0,
                   pointer(pack("4I", 0x2778, 3, 0x277c, 0)), 0)[0]
    found["formats"] = [read_format(layout) for layout in (7, 8, 9, 10)]
    found["Haswell's format"] = outcome(open_stream, 14, layout=5)
    found["module's references"] = [count_references()]
    found["subslices of each engine"] = [on_engine(0), on_engine(1)]
    found["3 kHz"] = [try_stream(11)]
    with open("/proc/sys/dev/i915/oa_max_sample_rate", "w") as limit:
        limit.write("1000")
    found["3 kHz"].append(try_stream(11))
    stream = open_stream(14)
    found["module's references"].append(count_references())
    control("advance 20ms")
    found["node opened afresh"] = os.minor(os.fstat(os.open(f"/proc/self/fd/{node}", 0)).st_rdev)
    return {**found, **check_short_reads(stream, 264, 12)}


def haswell():
    """The low 15 bits of the timestamps of timer reports."""
    config = ioctl(DRIVER + 0x37, "36sIIIQQQ", UUID, 0, 1, 0, 0, pointer(pack("2I", 0x2778, 3)),
                   0)[0]
    stream = ioctl(DRIVER + 0x36, "IIQ", 0, 4, pointer(pack("8Q", 2, 1, 3, config, 4, 5, 5, 14)))[0]
    control("advance 1s")
    records = os.read(stream, 300 * 264)
    return [struct.unpack_from("<I", records, at + 12)[0] % 2**15
            for at in range(0, len(records), 264)]


def xe():
    def observe(operation, data):
        return ioctl(DRIVER + 11, "QQQQ", 0, 0, operation, data)[0]

    def open_stream(*pairs, layout=0x10105):
        link = 0
        for name, value in ((2, 1), (3, config), (4, layout), (5, 23), *pairs):
            link = pointer(pack("Q8xI4xQ16x", link, name, value))
        return observe(0, link)

    def wait(address, value, timeout=0):
        ioctl(DRIVER + 10, "8xQHH4xQQq24x", address, 0, 0, value, 2**64 - 1, timeout)

    def map_ring(size, flags=mmap.MAP_PRIVATE):
        libc.mmap.restype = ctypes.c_long
        address = libc.mmap(None, ctypes.c_size_t(size), mmap.PROT_READ, flags, stream,
                            ctypes.c_long(0))
        return errno.errorcode[ctypes.get_errno()] if address == -1 else address

    def take_status():
        if outcome(os.read, stream, 576) != "EIO":
            return 0
        status = bytearray(40)
        fcntl.ioctl(stream, ord("i") << 8 | 3, status)
        return status[8]

    def read_format(layout, size, at):
        """How often the counter at this place counts in a clock."""
        stream = open_stream(layout=layout)
        control("advance 3s")
        reports = os.read(stream, 2 * size + 1)
        os.close(stream)
        return len(reports) == 2 * size and grown(reports, size, at) / grown(reports, size, 24)

    def trigger_media_unit():
        """From a batch in our own memory, which writes a user fence there."""
        memory = mmap.mmap(-1, 8192)
        address, gpu_address = ctypes.addressof(ctypes.c_char.from_buffer(memory)), 1 << 20
        memory.write(pack("4I", 0x11000001, 0x3941d0, 0xc0ffee, 0x05000000))
        vm = ioctl(DRIVER + 3, "8xII16x", 1, 0)[1][1]
        binder, video = (ioctl(DRIVER + 6, "8xHHIIIQ16x", 1, 1, vm, 0, 0,
                               pointer(pack("4H", *engine, 0)))[1][4]
                         for engine in ((5, 0, 0), (2, 0, 1)))

        def bind(queue):
            ioctl(DRIVER + 5, "8xII4xI8xIH2xQQQI36x32x", vm, queue, 1, 0, 2, address, 8192,
                  gpu_address, 2)

        def execute(queue):
            ioctl(DRIVER + 9, "8xIIQQH22x", queue, 1,
                  pointer(pack("8xIIQQ16x", 2, 1, gpu_address + 4096, 9)), gpu_address, 1)

        stream = open_stream((1, 2), layout=0x204)
        outcomes = [outcome(bind, video), outcome(bind, binder), outcome(execute, binder),
                    outcome(execute, video)]
        wait(address + 4096, 9, -1)
        reports = os.read(stream, 2**16)
        os.close(stream)
        return [*outcomes, 0xc0ffee in [struct.unpack_from("<Q", reports, at + 16)[0]
                                        for at in range(0, len(reports), 128)]]

    # PEC 2 counts the test event of all cores, 3 that of core 0, and 4 that of core 1.
    registers = pack("6I", 0x13010, 0x3e00, 0x13018, 0x13e00, 0x13020, 0x113e00)
    config = observe(1, pointer(pack("8x36sIQ", UUID, 3, pointer(registers))))
    fence = pointer(bytes(8))
    found = {"user fence": [outcome(wait, fence, 7)], "media trigger": trigger_media_unit(),
             "core 0 in other formats": [read_format(*layout) for layout in (
                 (0x1010105, 640, 56), (0x105, 320, 44), (0x505, 192, 44), (0x10405, 320, 56))]}
    stream = open_stream((12, 2**17), (10, 1), (11, pointer(pack("8xIIQQ16x", 2, 1, fence, 7))))
    found["user fence"].append(outcome(wait, fence, 7))

    found["wrong maps"] = [map_ring(4096), map_ring(2**17, mmap.MAP_SHARED)]
    ring = map_ring(2**17)
    control("advance 3s")
    first, second = (struct.unpack("<9Q", ctypes.string_at(ring + at, 72)) for at in (0, 576))
    found["test events a clock"] = [(second[at] - first[at]) / (second[3] - first[3])
                                    for at in (6, 7, 8)]
    found.update(check_short_reads(stream, 576, 8))
    found["read reports are zeroed"] = ctypes.string_at(ring, 2 * 576) == bytes(2 * 576)

    # A lap of the ring takes 199 s.
    found["overflows"] = []
    for seconds in (210, 5, 210):
        control(f"advance {seconds}s")
        found["overflows"].append(take_status())
    control("paranoid 1")
    found["wrong maps"].append(map_ring(2**17))
    return found


print(json.dumps(globals()[sys.argv[1]]()))
