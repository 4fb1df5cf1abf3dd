"""What a telemetry mark costs, on one thread and on eight, and that memory stays flat."""

from common import BUILD, output

if __name__ == "__main__":
    print(output([BUILD / "benchmarks/telemetry/marks"]), end="")
