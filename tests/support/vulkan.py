"""What the frame of tests/vulkan/game.c holds, and how it is run."""

from .harness import CLI, program, report, run

GAME = program("vulkan/game")
XVFB = ["xvfb-run", "--auto-servernum"]

# Goes before a command. Ours is an implicit layer, and so lies above this one.
VALIDATED = ["env", "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation",
             "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"]

WORK = {"depth": 2, "particles": 1, "stone": 3, "water": 1}
ATLAS_BYTES = 128 * 128 * 4
INVOCATIONS = 16384


def record(folder, *command, options=(), under=(), **keywords):
    path = folder / "calls.record"
    done = run(*under, CLI, "record", "--calls", *options, "-o", path, "--", *command, **keywords)
    return path, done


def analyze(folder, *command, options=(), under=(), **keywords):
    done = run(*under, CLI, "analyze", *options, "-o", folder / "page.html", "--", *command,
               **keywords)
    return folder / "page.record", done


def rows(path, view, *options):
    return report(path, "--by", view, *options)["rows"]


def keyed(path, view, key, *options):
    return {row.get(key): row for row in rows(path, view, *options)}


def executed(path, *options):
    """The GPU's part of each command that was timed alone, in order."""
    return [row for row in rows(path, "call", "--sort", "time", "--limit", "0", *options)
            if row["function"].endswith(" (executed)")]
