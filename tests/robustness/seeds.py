"""Writes the first inputs for the fuzzers. usage: python3 -m robustness.seeds FOLDER TARGET..."""

import struct
import sys
import tempfile
import time
from pathlib import Path

from recordings.recording_files import SET, split
from support.harness import BUILD, CLI, ROOT, cli, program
from support.reference import intel_sets

I915 = """drm-driver:\ti915\ndrm-pdev:\t0000:00:02.0\ndrm-client-id:\t7
drm-engine-render:\t{0} ns\ndrm-engine-video:\t0 ns\ndrm-engine-capacity-video:\t2
drm-total-system0:\t180 MiB\ndrm-resident-system0:\t64 KiB\n"""
XE = """drm-driver:\txe\ndrm-client-id:\t3\ndrm-cycles-rcs:\t{0}\ndrm-total-cycles-rcs:\t{0}0
drm-engine-capacity-ccs:\t4\ndrm-total-vram0:\t23992 KiB\n"""


def xml():
    return [path.read_bytes() for path in sorted((ROOT / "xml").rglob("*.xml"))]


def equation():
    texts = {counter["equation"] for counter in intel_sets("sklgt2")["RenderBasic"].values()}
    texts |= {f"A 7 READ 3.5 {operator} $GpuTime {operator}" for operator in
              "UADD USUB UMUL UDIV UMIN UMAX FADD FSUB FMUL FDIV FMIN FMAX".split()}
    texts |= {f"GPU_CLOCK 0 READ 0x3f {operator}" for operator in
              "AND OR << >> UGT UGTE ULT ULTE == && ||".split()}
    return [bytes(range(248, 256)) + text.encode() for text in sorted(texts)]


def recording():
    """What the product itself records, kept short by a long period."""
    def simulated(platform, *options):
        return ["sim", "--platform", platform, "--", CLI, "record", *options]

    draws = BUILD / "examples/intel-query"
    runs = [
        (simulated("hsw", "-a", "--period=20ms"), ["sleep", "0.05"]),
        (simulated("tglgt2", "-a", "--period=50ms", "-sCore"), ["sleep", "0.1"]),
        (simulated("bmg", "-a", "--period=50ms", "-sCore"), ["sleep", "0.1"]),
        (simulated("sklgt2", "--batches"), [draws]),
        (["record", "--calls", "--stacks"], [draws]),
        (["record", "--lines=k"], [program("opencl/opencl-host"), "-r2",
                                   ROOT / "tests/opencl/kernels/ratio.cl"]),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for number, (verb, command) in enumerate(runs):
            path = Path(folder, str(number))
            cli(*verb, "-o", path, "--", *command, env={"OCL_ICD_VENDORS": "pocl.icd"})
            yield path.read_bytes()


def fdinfo():
    return [f"{text.format(1000)}\0{text.format(9000)}".encode() for text in (I915, XE)]


def selection():
    return [b"blur", b"blur_*:12,20-24;[a-c]?x:7", b"blur:2:10,11,4294967295"]


def spool():
    """Two batches with their brackets, and each other record that the recorder looks into."""
    def entry(kind, payload):
        return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)

    ring = entry(0x20003, b"name\0value\0") + entry(0x20004, bytes(4)) + entry(0x201ff, b"log")
    for ticks in 15000, 42000:
        now = time.monotonic_ns() + ticks
        batch = struct.pack("<IIQ4BI5Q", 7, 7, 1, 0, 0, 0, 0, 0, now, 0, 0, now + 10**7, 0)
        ring += entry(0x20180, batch) + entry(0x20182, batch + struct.pack(
            "<2Q4I3Q", ticks, ticks + 25000, 1, 9000, 0, 0, now, now, now) + bytes(1700))
    definition = next(data for kind, data in split(next(recording())) if kind == SET)
    return [bytes([mode]) + ring for mode in range(8)] + [b"\0" + entry(SET, definition)]


def main(corpus, *targets):
    for target in targets:
        folder = Path(corpus, target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(globals()[target]()):
            (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
