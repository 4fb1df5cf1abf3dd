import json

import pytest
from support.harness import BUILD, CLI, Script, cli, program

LIBRARY = {"LD_LIBRARY_PATH": BUILD / "src/perfquery"}


class Recording:
    def __init__(self, path):
        self.path = path

    def report(self, by, *options):
        return json.loads(cli("report", self.path, "--by", by, "--format", "json", *options).stdout)

    def rows(self, by):
        return {row[by]: row for row in self.report(by)["rows"]}

    def events(self, phase):
        trace = json.loads(cli("report", self.path, "--format", "trace").stdout)
        return [event for event in trace["traceEvents"] if event["ph"] == phase]


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path / "frames.record")


@pytest.fixture
def play(recording):
    """Has engine.c follow a script, and records that: by itself, or under a verb."""
    def play(script, by="itself", under=(), counters=""):
        prefix = {
            "itself": [],
            "record": [CLI, "record", "-o", recording.path, "--"],
            "record --calls": [CLI, "record", "--calls", "-o", recording.path, "--"],
            "analyze": [CLI, "analyze", "-o", recording.path.with_suffix(".html"), "--"],
        }[by]
        has_gl = "draw" in script
        with Script(*under, *prefix, program("telemetry/engine"), env=LIBRARY) as game:
            game(f"{'context 0; open gl' if has_gl else 'open none'} poll "
                 f"{'-' if prefix else recording.path} 0 {counters}")
            game(f"{script}; close")
        return recording
    return play
