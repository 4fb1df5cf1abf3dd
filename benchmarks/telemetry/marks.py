"""What a telemetry mark costs the render thread, and that memory stays flat."""

import os
import subprocess
from pathlib import Path

if __name__ == "__main__":
    build = Path(os.environ.get("PERFQUERY_BUILD", Path(__file__).resolve().parents[2] / "build"))
    subprocess.run([build / "benchmarks/telemetry/marks"], check=True)
