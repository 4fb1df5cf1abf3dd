import json

import pytest
from support.harness import CLI, program, report, run

SCENE = program("state/state-scene")


class Analysis:
    def __init__(self, folder, done):
        self.folder = folder
        self.path = folder / "report.record"
        self.stdout = done.stdout
        self.stderr = done.stderr

    def rows(self, by, *options, **wanted):
        return [row for row in report(self.path, "--by", by, *options)["rows"]
                if all(row.get(key) == value for key, value in wanted.items())]

    def first_calls(self, **wanted):
        """Those of the first frame that have state, in order."""
        return [row for row in self.rows("call", "--sort", "time", "--frames", "0-0", **wanted)
                if row.get("state")]

    def pictures(self):
        lines = run(program("state/state-pictures"), self.path, cwd=self.folder).stdout.splitlines()
        return [{**json.loads(line), "path": self.folder / f"{index}.png"}
                for index, line in enumerate(lines)]


@pytest.fixture
def pictured(analyze):
    """Runs a scene until draws have pictures: on a busy machine, detailed frames have to wait."""
    def start(scene, api, debug="", env=None):
        for frames in 14, 50, 200, 1000, 5000:
            analysis = analyze(f"{scene} {api} {frames} {debug}", env=env)
            if any(picture["is_draw"] for picture in analysis.pictures()):
                analysis.frames = frames
                return analysis
        raise AssertionError("no draw has a picture")
    return start


@pytest.fixture
def analyze(tmp_path):
    """Runs a scene of scene.c, given as text, or any command."""
    def start(command, *options, under=(), env=None):
        command = [SCENE, *command.split()] if isinstance(command, str) else command
        return Analysis(tmp_path, run(*under, CLI, "analyze", *options, "--", *command,
                                      cwd=tmp_path, env=env))
    return start
