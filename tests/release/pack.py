"""usage: python3 -m release.pack CHECKOUT ARCHIVE

Packs what a built release leaves with its users: recordings of every kind with what it reported of
them, and its headers, examples and XML. Run it in tests/ at each release.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SKYLAKE = "perfquery-cli sim --platform sklgt2 --script 'draw-time 2ms; eu-active 0.95' --"
RECORD = "perfquery-cli record -o $0"
COMMANDS = {
    "whole-gpu": f"{SKYLAKE} {RECORD} -a --period 10ms -- perfquery-cli run -- intel-query "
                 "PipelineStatistics",
    "xe": f"perfquery-cli sim --platform bmg -- {RECORD} -a --period 20ms -- sleep 0.1",
    "batches": f"{SKYLAKE} {RECORD} --batches -s RenderBasic -- intel-query PipelineStatistics",
    "units": f"PERFQUERY_SIM_CAPABLE=1 {SKYLAKE} {RECORD} --batches --units -- intel-query",
    "calls": f"{RECORD} --calls --pixels --frames 0-12 -s Portable -- engine-loop",
    "analyze": f"{SKYLAKE} perfquery-cli analyze --frames 0-5 -o analyze.html -- engine-loop",
    "telemetry": "engine-loop $0",
    "lines": f"OCL_ICD_VENDORS=pocl.icd {RECORD} --lines k -- opencl-host control.cl",
    "selftest": f"{SKYLAKE} perfquery-cli doctor --selftest -o $0",
}


def add_recordings(checkout, folder):
    folders = [checkout / "build" / name for name in ("", "examples", "tests/opencl")]
    env = {"PATH": os.pathsep.join([*map(str, folders), "/usr/bin"]), "HOME": "/nonexistent",
           "EGL_PLATFORM": "surfaceless", "POCL_CACHE_DIR": "cache"}

    def start(*command):
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    shutil.copy(checkout / "tests/opencl/kernels/control.cl", folder)
    views = re.search("^Views: (.*)", start("perfquery-cli", "report", "--help").stdout, re.M)[1]
    for name, command in COMMANDS.items():
        made = start("sh", "-c", command, f"{name}.record")
        if made.returncode:
            sys.exit(f"{name}: {made.stderr}")
        answers = {view: start("perfquery-cli", "report", f"{name}.record", "--by", view,
                               "--format", "json") for view in views.split()}
        (folder / f"{name}.json").write_text(json.dumps(
            {view: json.loads(done.stdout) for view, done in answers.items()
             if done.returncode == 0}))


def anonymous(entry):
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def main(checkout, path):
    with tempfile.TemporaryDirectory() as name, tarfile.open(path, "w:xz") as archive:
        add_recordings(checkout, Path(name))
        for file in sorted(Path(name).iterdir()):
            if file.suffix in (".record", ".json"):
                archive.add(file, f"recordings/{file.name}", filter=anonymous)
        for part in "include", "examples", "xml/examples", "xml/rules.xml":
            archive.add(checkout / part, part, filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
