"""src/capture serves every graphics API, so it must know none."""

import json
import re
import shlex

from support.harness import BUILD, run


def test_capture_includes_no_header_of_an_api_and_nothing_of_the_layer():
    entries = [entry for entry in json.loads((BUILD / "compile_commands.json").read_text())
               if "src/capture/" in entry["file"] and entry["output"].startswith("src/capture/")]
    assert len(entries) >= 10
    for entry in entries:
        command = shlex.split(entry["command"])
        options = command[:command.index("-MD")]
        headers = run(*options, "-M", entry["file"], cwd=BUILD).stdout.split()
        assert any("capture/" in header and header.endswith(".h") for header in headers)
        assert [header for header in headers if re.search(
            r"(^|/)(GL|GLES\d?|EGL|KHR|CL|vulkan|libdrm|drm|layer|gl)/|drm\w*\.h$|/gl\.h$",
            header.removeprefix(str(BUILD.parent)))] == []
