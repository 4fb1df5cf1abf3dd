"""What the shared objects show to programs."""

import re

import pytest
from support.harness import BUILD, ROOT, run

pytestmark = pytest.mark.unsanitized

LIBRARY = BUILD / "src/perfquery/libperfquery.so"
BASELINE = ROOT / "tests/packaging/libperfquery.abi"
SYSTEM = "/usr/lib/x86_64-linux-gnu/"


def exports(path):
    lines = run("nm", "-D", "--defined-only", "--extern-only", path).stdout.splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def names(path):
    return {name.split("@")[0] for name in exports(path)}


def compare(baseline, folder):
    """abidiff tells headers by their base names, which private ones share. Name what is opaque."""
    headers = "".join(path.read_text() for path in ROOT.glob("include/perfquery/*.h"))
    opaque = set(re.findall(r"^struct (\w+);", headers, re.M))
    opaque -= set(re.findall(r"^struct (\w+) {", headers, re.M))
    (folder / "opaque").write_text(f"[suppress_type]\nname_regexp = ^({'|'.join(opaque)})$\n")
    return run("abidiff", "--no-added-syms", "--no-default-suppression", "--drop-private-types",
               "--exported-interfaces-only", "--headers-dir2", ROOT / "include",
               "--suppressions", folder / "opaque", baseline, LIBRARY, status=None)


def test_abi_is_that_of_the_baseline(tmp_path):
    done = compare(BASELINE, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("old, new", [
    ("name='PQ_LOG_WARNING' value='1'", "name='PQ_LOG_WARNING' value='7'"),
    ("name='pq_sink' size-in-bits='", "name='pq_sink' size-in-bits='1"),
    ("pq_query_begin", "pq_query_start"),
])
def test_a_break_would_be_seen(old, new, tmp_path):
    (tmp_path / "other.abi").write_text(BASELINE.read_text().replace(old, new))
    abi_change = 4
    assert compare(tmp_path / "other.abi", tmp_path).returncode & abi_change


def test_library_exports_what_its_headers_declare():
    headers = "".join(path.read_text() for path in ROOT.glob("include/perfquery/*.h"))
    assert exports(LIBRARY) == {
        f"{name}@@PERFQUERY_{part.split()[0]}" for part in headers.split("@since ")[1:]
        for name in re.findall(r"^PQ_API [^(]*?(\w+)\(", part, re.MULTILINE)}


@pytest.mark.parametrize("archive", ["perfquery/libperfquery-private.a", "util/libutil.a",
                                     "oa-metrics/liboa-metrics.a", "oa-metrics/liboa-tables.a"])
def test_what_is_linked_statically_has_our_prefixes(archive):
    """No version script hides these from Mesa, or from a program."""
    listing = run("nm", "--extern-only", "--defined-only", BUILD / "src" / archive).stdout
    symbols = re.findall(r"^\w+ \w (\S+)$", listing, re.M)
    assert symbols and [name for name in symbols if not name.startswith(("pq_", "oa_"))] == []


def test_gl_layers_export_only_what_they_hook():
    registry = "".join(open(f"/usr/share/khronos-api/{api}.xml").read() for api in ("gl", "glx"))
    hookable = set(re.findall(r"<name>(gl\w+)</name></proto>", registry))
    hookable |= names(SYSTEM + "libEGL.so.1") | names(SYSTEM + "libX11.so.6")
    hookable |= names(SYSTEM + "libc.so.6")
    hookable |= set(re.findall(r"\begl[A-Z]\w+", open("/usr/include/EGL/eglext.h").read()))
    hookable |= set(
        re.findall(r"perfquery_layer_\w+", (ROOT / "src/perfquery/layer-hooks.h").read_text()))
    hookable.add("perfquery_vulkan_negotiate")
    layers = list(BUILD.glob("src/layer/**/*.so"))
    assert layers
    for layer in layers:
        assert names(layer)
        assert sorted(names(layer) - hookable) == [], layer


def test_opencl_layer_exports_only_what_it_hooks():
    exported = names(BUILD / "src/opencl/libperfquery-opencl.so")
    assert exported - names(SYSTEM + "libOpenCL.so.1") == {
        "clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer",
        "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve",
        "posix_spawn", "posix_spawnp"}


def test_simulator_exports_only_what_it_hooks():
    assert not names(BUILD / "src/sim/libperfquery-sim.so") - names(SYSTEM + "libc.so.6")
