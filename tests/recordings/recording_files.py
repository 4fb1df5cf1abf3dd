"""Takes recordings apart and makes new ones, from docs/recording-format.md alone."""

import struct
from pathlib import Path

DATA = Path(__file__).parent / "data"
SAMPLE, REPORT_LOST, BUFFER_LOST = 1, 2, 3
VERSION, DEVICE, TOPOLOGY, CORRELATION = range(0x10000, 0x10004)
FORMAT, SET, STREAM, FACT, FLAGS, ORIGIN, END = range(0x20000, 0x20007)


def split(data):
    """[(type, payload)] of the whole records, with continued ones joined."""
    records, at, pieces = [], 0, b""
    while at + 8 <= len(data):
        kind, marks, size = struct.unpack_from("<IHH", data, at)
        if at + size > len(data):
            break
        pieces += data[at + 8:at + size - (marks & 7)]
        at += size
        if not marks & 0x8000:
            records.append((kind, pieces))
            pieces = b""
    return records


def join(records):
    return b"".join(struct.pack("<IHH", kind, -len(payload) % 8, 8 + (len(payload) + 7) // 8 * 8)
                    + payload + bytes(-len(payload) % 8) for kind, payload in records)


def fixture(name):
    return split((DATA / f"{name}.record").read_bytes())


def save(folder, records, name="made.record"):
    (folder / name).write_bytes(records if isinstance(records, bytes) else join(records))
    return folder / name


def patched(records, wanted, offset, new):
    return [(kind, data[:offset] + new + data[offset + len(new):] if kind == wanted else data)
            for kind, data in records]
