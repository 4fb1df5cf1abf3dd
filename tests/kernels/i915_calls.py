"""Runs on a simulated i915 GPU. The first argument names what it does."""

import json
import mmap
import subprocess
import sys

from raw_calls import DRIVER, ioctl, node, outcome, pack, pointer

RENDER, COPY = 1, 3
HANDLE_LUT, FENCE_ARRAY, USE_EXTENSIONS = 1 << 12, 1 << 19, 1 << 21
WAIT, SIGNAL = 1, 2
RENDER_DOMAIN = 2
END = 0x05000000
DRAW = (0x784b0000, 4, 0x7b000005, 4, 2400, 0, 1, 0, 0, END)
BLIT = (0x54000000, 0, END)


def create(*dwords):
    handle = ioctl(DRIVER + 0x1b, "QI4x", 4096, 0)[1][1]
    offset = ioctl(DRIVER + 0x24, "I4xQQ8x", handle, 0, 2)[1][1]
    mmap.mmap(node, 4096, offset=offset).write(pack(f"{len(dwords)}I", *dwords))
    return handle


def create_syncobj():
    return ioctl(0xbf, "II", 0, 0)[1][0]


def entry(handle, alignment=0, relocation=b""):
    return pack("IIQQ32x", handle, bool(relocation), pointer(relocation), alignment)


def writing(target, domain=RENDER_DOMAIN):
    """A relocation that lands after the batch's end."""
    return pack("IIQQII", target, 0, 2048, 2**64 - 1, domain, domain)


def timeline(syncobj, flags, point, following=0):
    return pointer(pack("Q24xQQQ", following, 1, pointer(pack("II", syncobj, flags)),
                        pointer(pack("Q", point))))


def execute(*entries, flags=RENDER, fences=0, fence_count=0, length=0):
    ioctl(DRIVER + 0x29, "QI4xI8xIQQ16x", pointer(b"".join(entries)), len(entries), length,
          fence_count, fences, flags)


def set_engines(context):
    ioctl(DRIVER + 0x35, "IIQQ", context, 12, 0xa, pointer(bytes(12)))


def refusals():
    batch, other, syncobj = create(END), create(), create_syncobj()
    fresh, asked = (ioctl(DRIVER + 0x2d, "II", 0, 0)[1][0] for _ in range(2))
    ioctl(DRIVER + 0x34, "IIQQ", asked, 0, 3, 0)

    def with_timeline(flags, point):
        execute(entry(batch), flags=USE_EXTENSIONS, fences=timeline(syncobj, flags, point))

    print(json.dumps({
        "engines of a new context": outcome(set_engines, fresh),
        "engines again": outcome(set_engines, fresh),
        "engines after a question": outcome(set_engines, asked),
        "engines of the default context": outcome(set_engines, 0),
        "relocation": outcome(execute, entry(other), entry(batch, relocation=writing(other))),
        "two domains": outcome(execute, entry(other), entry(batch, relocation=writing(other, 6))),
        "odd alignment": outcome(execute, entry(batch, alignment=3 << 12)),
        "video ring on another engine": outcome(execute, entry(batch), flags=RENDER | 1 << 13),
        "array with no fence yet": outcome(execute, entry(batch), flags=FENCE_ARRAY, fence_count=1,
                                           fences=pointer(pack("II", syncobj, WAIT | SIGNAL))),
        "signal a point": outcome(with_timeline, SIGNAL, 1),
        "wait for a later point": outcome(with_timeline, WAIT, 2),
        "wait for the point to signal": outcome(with_timeline, WAIT | SIGNAL, 2),
        "wait with flags": outcome(ioctl, DRIVER + 0x2c, "IIq", batch, 1, 0),
    }))


def overrun():
    execute(entry(create(0, 0, END)), length=8)


def draw_after_blit(how, cli):
    """The draw must wait for the blit. Only `how` tells so."""
    shared, syncobj, unrelated = create(), create_syncobj(), create_syncobj()
    execute(entry(shared), entry(create(*BLIT)), flags=COPY | USE_EXTENSIONS,
            fences=timeline(syncobj, SIGNAL, 1))
    if how in ("relocation", "indexed-relocation"):
        is_indexed = how != "relocation"
        batch = entry(create(*DRAW), relocation=writing(0 if is_indexed else shared))
        execute(entry(shared), batch, flags=RENDER | HANDLE_LUT * is_indexed)
    else:
        fences = {"point": timeline(syncobj, WAIT, 1), "next-point": timeline(syncobj, SIGNAL, 2),
                  "second-extension": timeline(unrelated, WAIT | SIGNAL, 0,
                                               timeline(syncobj, WAIT, 1))}
        execute(entry(create(*DRAW)), flags=RENDER | USE_EXTENSIONS, fences=fences[how])
    subprocess.run([cli, "sim", "--control", "advance 201s"], check=True)


globals()[sys.argv[1]](*sys.argv[2:])
