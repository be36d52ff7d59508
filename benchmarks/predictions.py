"""Time the predicting commands.

Usage: python benchmarks/predictions.py

Times are the wall and CPU seconds of the whole command on all cores, with the engine compiled.
"""

import tempfile
from pathlib import Path

from build import measure

COMMANDS = (
    (512, "run"),
    (512, "simulate --sizes 8..16G"),
    (16_384, "simulate --sizes 1G"),
    (512, "compare"),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        intent = Path(scratch) / "intent.yaml"
        for gpus, command in ((16, "simulate"), *COMMANDS):  # The first compiles the engine.
            intent.write_text(f"gpus: {gpus}\nfabric: roce\n")
            output = ("-o", Path(scratch) / "build") if command == "run" else ()
            usage = measure("-m", "fabricgen", *command.split(), intent, *output)
            times = f"{usage.wall_s:6.1f} s wall{usage.cpu_s:7.1f} s CPU"
            print(f"{gpus:>6} GPUs  {command:<24}{times}{usage.peak_mib:7.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
