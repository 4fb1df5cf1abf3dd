import json

import pytest
from support.harness import CLI, SANITIZER, cli, program, run

SCENE = program("calls/calls-scene")


class Recording:
    def __init__(self, path, done):
        self.path = path
        self.stdout = done.stdout
        self.stderr = done.stderr

    def report(self, by, *options):
        return json.loads(cli("report", self.path, "--by", by, "--format", "json", *options).stdout)

    def rows(self, by, *options, **wanted):
        """In order of time."""
        return [row for row in self.report(by, "--sort", "time", *options)["rows"]
                if all(row.get(key) == value for key, value in wanted.items())]

    def counts(self):
        return {row["function"]: row["count"] for row in self.rows("function")}


def make_starter(verb, output, path):
    def start(command, *options, faults=None, under=(), env=None, status=0):
        if isinstance(command, str):
            command = [SCENE, *command.split()]
        env = dict(env or {})
        if faults:
            libraries = [SANITIZER, str(program("calls/libfaulty-driver.so"))]
            env.update({f"FAULT_{name}": value for name, value in faults.items()},
                       LD_PRELOAD=":".join(filter(None, libraries)))
        return Recording(path, run(*under, CLI, *verb, *options, "-o", output, "--", *command,
                                   env=env, status=status))
    return start


@pytest.fixture
def record(tmp_path):
    """Records a scene of scene.c, given as text, or any command. Faults are faulty-driver.c's."""
    return make_starter(["record", "--calls"], tmp_path / "calls.pq", tmp_path / "calls.pq")


@pytest.fixture
def analyze(tmp_path):
    return make_starter(["analyze"], tmp_path / "page.html", tmp_path / "page.record")


@pytest.fixture
def scene():
    return SCENE
