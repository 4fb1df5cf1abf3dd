"""A /proc of the tests' own making, and `top` and `serve` as running programs."""

import contextlib
import json
import re
import subprocess
import time
import urllib.request

from support.harness import CLI, TIMEOUT, environment, program

FIRST_GPU = "0000:00:02.0"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Proc:
    def __init__(self, folder):
        self.path = folder / "proc"
        self.path.mkdir()

    def set(self, pid, client, text, fd=3, name=b"game", node="/dev/dri/renderD128"):
        """Gives a process a descriptor on the first GPU. Readers never see half a change."""
        folder = self.path / str(pid)
        for part in ("fd", "fdinfo"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        if not (folder / "comm").exists():
            (folder / "comm").write_bytes(name + b"\n")
        (folder / "new").write_text(f"pos:\t0\ndrm-client-id:\t{client}\ndrm-pdev:\t{FIRST_GPU}\n"
                                    + "".join(f"drm-{line}\n" for line in text.split("; ")))
        (folder / "new").rename(folder / f"fdinfo/{fd}")
        with contextlib.suppress(FileExistsError):
            (folder / f"fd/{fd}").symlink_to(node)


def eventually(probe, seconds=60):
    """The first true value of probe()."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return value


@contextlib.contextmanager
def running(*command, status=0, **options):
    process = subprocess.Popen([str(word) for word in command], env=environment(), text=True,
                               **options)
    try:
        yield process
    finally:
        process.terminate()
        process.communicate(timeout=TIMEOUT)
    assert status in (None, process.returncode)


def beside_a_client(*command):
    """Runs the command while tests/programs/drive.c, on the same GPU, follows standard input."""
    return ["sh", "-c", 'exec 3<&0; "$0" <&3 >/dev/null & exec "$@" </dev/null',
            program("drive"), *command]


def tell(process, lines):
    process.stdin.write(lines.replace("; ", "\n") + "\n")
    process.stdin.flush()


def rows_of(top):
    """The first GPU's row of each interval."""
    return (json.loads(line)["rows"][0] for line in top.stdout)


@contextlib.contextmanager
def serving(start, *options):
    """Yields the process, with its `address`. @start puts the command on a simulated GPU."""
    with running(*start, CLI, "serve", "--listen", "0", "-I", "50", *options,
                 stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.said = ""
        while not (found := re.search(r"http://(\S+)/metrics", process.said)):
            line = process.stderr.readline()
            assert line, process.said
            process.said += line
        process.address = found[1]
        yield process


def fetch(address, path="/metrics", **headers):
    request = urllib.request.Request(f"http://{address}{path}", headers=headers)
    with DIRECT.open(request, timeout=TIMEOUT) as response:
        return response.read().decode()


def value(server, name, *labels):
    """The one sample of that name with those labels, or None."""
    found = [float(line.split()[-1]) for line in fetch(server.address).splitlines()
             if line.startswith(f"perfquery_{name}{{") and all(label in line for label in labels)]
    assert len(found) <= 1
    return found[0] if found else None
