"""Short runs of the fuzzers, and input past the limits that docs/limits.md states."""

import gzip
import re
import resource
import struct

import pytest
from support.harness import CLI, ROOT, build, cli, run

pytestmark = pytest.mark.unsanitized

MEMORY_BYTES = 384 << 20
CPU_SECONDS = 5


def test_the_fuzzers_find_nothing_in_a_short_run(tmp_path):
    done = build(ROOT / "scripts/fuzz", "--runs", 1000, "--corpus", tmp_path)
    assert [int(runs) >= 1000 for runs in re.findall(r"Done (\d+) runs", done.stdout)] == [True] * 6


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def refusal(*arguments, status=1):
    message = run(CLI, *arguments, status=status, preexec_fn=capped).stderr
    assert "out of memory" not in message
    return message


def counter(name, equation):
    return (f'<counter symbol_name="{name}" name="n" description="d" data_type="uint64" '
            f'equation="{equation}"/>')


def metric_set(counters, name="Mine", base="Core"):
    return f'<set symbol_name="{name}" name="n" chipset="hsw" extends="{base}">{counters}</set>'


def metrics(sets):
    return f"<metrics>{sets}</metrics>"


def laughs():
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    return f'<!DOCTYPE metrics [<!ENTITY e0 "ha">{entities}]><metrics a="&e12;"/>'


XML_PAST_A_LIMIT = {
    "size": (lambda: metrics(" " * (33 << 20)), "32 MiB"),
    "depth": (lambda: metrics("<a>" * 10**6), "<a>|16"),
    "entities": (laughs, "DOCTYPE|DTD|entit"),
    "stack": (lambda: metrics(metric_set(counter("C", "1 " * 65 + "UADD " * 64))), "64"),
    "tokens": (lambda: metrics(metric_set(counter("C", "1" + " 1 UADD" * 10**6))), "4096"),
    "counters": (lambda: metrics(metric_set("".join(counter(f"C{i}", i) for i in range(50000)))),
                 "1024"),
    "operations": (lambda: metrics(metric_set("".join(
        counter(f"C{i}", f"A 1 READ {i} UADD" + " 3 UMUL" * 1000) for i in range(100)))), "16384"),
    "references": (lambda: metrics(metric_set("".join(
        counter(f"C{i}", f"$C{i + 1}") for i in range(900)) + counter("C900", 1))), "32"),
    "extends": (lambda: metrics(metric_set("", "S0") + "".join(
        metric_set("", f"S{i + 1}", f"S{i}") for i in range(5000))), "32"),
}


@pytest.mark.parametrize("name", XML_PAST_A_LIMIT)
def test_xml_past_a_limit_is_refused_quickly(tmp_path, name):
    make, words = XML_PAST_A_LIMIT[name]
    (tmp_path / "big.xml").write_text(make())
    message = refusal("list", "--platform", "hsw", "--xml", tmp_path / "big.xml")
    assert any(word in message.replace(str(tmp_path), "") for word in words.split("|")), message


@pytest.mark.parametrize("options, wanted", [([], "S49999 "), (["C49999"], "on hsw: S49999\n"),
                                             (["-s", "Base"], "C0 ")])
def test_many_sets_load_and_list_within_the_same_bounds(tmp_path, options, wanted):
    """Each extends a name that thousands of later sets take."""
    (tmp_path / "many.xml").write_text(metrics(
        '<set symbol_name="Base" chipset="hsw"/>'
        + "".join(metric_set(counter(f"C{i}", i), f"S{i}", "Base") for i in range(50000))
        + metric_set(counter("C0", 0), "Base", "S0") * 20000))
    assert wanted in run(CLI, "list", "--platform", "hsw", "--xml", tmp_path / "many.xml", *options,
                         preexec_fn=capped).stdout


def test_endless_xml_is_refused_quickly():
    assert "32 MiB" in refusal("list", "--platform", "hsw", "--xml", "/dev/zero")


def test_endless_zeros_are_no_recording():
    assert "recording" in refusal("report", "/dev/zero")


def test_a_record_that_never_ends_is_cut_off(tmp_path):
    whole = cli("record", "--lines=k", "-o", "-", "--", "true", text=False).stdout
    piece = struct.pack("<IHH", 0x20400, 1 << 15, 65528) + bytes(65520)
    # The file is a gigabyte when unpacked. The last 16 bytes of a recording mark its end.
    packed = gzip.compress(whole[:-16]) + gzip.compress(piece * 16) * 1024
    (tmp_path / "bomb.gz").write_bytes(packed)
    assert "damaged" in refusal("report", tmp_path / "bomb.gz", "--by", "launch")


def test_a_long_selection_is_refused_quickly():
    assert "64 KiB" in refusal("record", "--lines", "k:" + "1," * 40000 + "1", "--", "true",
                               status=2)
