"""What the recorder's tests share."""

import subprocess
import time

from support.harness import TIMEOUT, environment, program, report

SCENE = program("calls/calls-scene")
SURFACELESS = "EGL_PLATFORM=surfaceless"


def draws(count):
    """A shell command that makes that many draws."""
    return f"{SCENE} small-draws {count - 1}"


def count_draws(path):
    return sum(row["count"] for row in report(path, "--by", "function")["rows"]
               if row["function"] == "glDrawArrays")


PUPPET = program("recorder/puppet")
# A frame of the puppet's has four draws, a flush and a swap.
PUPPET_CALLS = 6


class Puppet:
    """A recorder whose command is puppet.c, told line by line. Use it in a `with`."""

    def __init__(self, folder, *words, status=0, command=(PUPPET,)):
        self.status, self.log = status, folder / "stderr"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in (*words, "--", *command)], cwd=folder, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment())

    def __call__(self, line):
        """Returns the answer: the number of the next frame."""
        print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        assert answer, self.said
        return int(answer) if answer.isdigit() else answer

    @property
    def said(self):
        return self.log.read_text()

    def go_on_until(self, text, count=1, line="frames 2 10"):
        """Until the recorder has said that so often."""
        deadline = time.monotonic() + TIMEOUT
        while self.said.count(text) < count:
            assert time.monotonic() < deadline, self.said
            self(line) if line else time.sleep(0.02)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.terminate()
        self.process.communicate(timeout=TIMEOUT)
        assert failure or self.process.returncode == self.status, self.said
