"""Our two declarations of xe's interface, and our i915 numbers, against the kernel's headers."""

import re

import pytest
from support.harness import NEWER_MESA_SOURCE, ROOT, run


def members_of(body):
    return re.findall(r"(\w+)(?:\[\d*\])?\s*[,;]", re.sub(r"[{}];?", "", body))


def checks_for(text, prefix):
    for name, body in re.findall(rf"^struct {prefix}_(\w+) {{(.*?)^}};", text, re.M | re.S):
        ours, theirs = f"struct {prefix}_{name}", f"struct drm_{name}"
        yield f"sizeof({ours}) == sizeof({theirs})"
        for member in members_of(body):
            yield f"offsetof({ours}, {member}) == offsetof({theirs}, {member})"
            if f"{member}[]" not in body:
                yield f"sizeof((({ours} *)0)->{member}) == sizeof((({theirs} *)0)->{member})"
    for name in set(re.findall(rf"\b{prefix.upper()}_(\w+)", text)):
        yield f"(long){prefix.upper()}_{name} == (long)DRM_{name}"


def compile_checks(headers, checks, *flags):
    source = "".join(f"#include <{header}>\n" for header in ["stddef.h", *headers])
    source += "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    run("cc", "-fsyntax-only", *flags, "-I", NEWER_MESA_SOURCE / "include/drm-uapi",
        "-I", ROOT / "src", "-x", "c", "-", input=source)


@pytest.mark.unsanitized
@pytest.mark.parametrize("prefix, header", [("pq", "perfquery/kernel/xe-uapi.h"),
                                            ("sim", "sim/kernel/xe-uapi.h")])
def test_every_size_offset_and_value_is_the_kernels(prefix, header):
    checks = list(checks_for((ROOT / "src" / header).read_text(), prefix))
    assert len(checks) > 300
    compile_checks(["xe_drm.h", header], checks)


@pytest.mark.unsanitized
def test_the_numbers_that_debians_i915_header_lacks():
    header = (ROOT / "src/perfquery/kernel/i915.h").read_text()
    checks = [f"{'DRM_' * ('PERF_PROP' in name)}{name} == {value}"
              for name, value in re.findall(r"#define PQ_(I915_\w+) (\d+)", header)]
    formats = (ROOT / "src/oa-metrics/report.c").read_text()
    for name, number in re.findall(r'\.name = "(\w+)",[^}]*?\.i915_id = (\d+)', formats):
        unit = {"OAR": "OAR", "MPE": "OAM"}.get(name[:3], "OA")
        checks.append(f"I915_{unit}_FORMAT_{name.removeprefix('OAR_')} == {number}")
    assert len(checks) >= 8
    compile_checks(["i915_drm.h"], checks)
