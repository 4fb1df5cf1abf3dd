"""What a telemetry mark costs the render thread, and that memory stays flat."""

from common import BUILD, output

if __name__ == "__main__":
    print(output([BUILD / "benchmarks/telemetry/marks"]), end="")
