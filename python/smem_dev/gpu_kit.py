"""Writes a folder that checks our plans on a GPU, without MLIR or Triton."""

import argparse
import json
import sys
from pathlib import Path

from smem_dev import launcher
from smem_dev.cli import exit_status
from smem_dev.examples import EXAMPLES, ONE_STAGE_EXAMPLES, Example
from smem_dev.kit_data import describe_data
from smem_dev.lowering import lower, plan
from smem_dev.measure import find_launch, shared_bytes
from smem_dev.tools import ToolError, require_unused, write_folder

# For each set of examples, the option of `--smem-pipeline` that makes each variant.
_COMPARISONS = (
    (EXAMPLES, {"reuse": "strategy=auto", "no-reuse": "strategy=no-reuse"}),
    (
        ONE_STAGE_EXAMPLES,
        {"rings": "multi-buffer=true", "no-rings": "multi-buffer=false"},
    ),
)


def _compile(example: Example, option: str) -> tuple[str, launcher.Variant]:
    planned = plan(example.source, f"target={example.target}", option)
    lowered = lower(planned, example.target)
    [((module, kernel), size)] = shared_bytes(lowered).items()
    ptx = lowered.assembly[module]
    if ".extern .func" in ptx:
        raise ToolError(
            f"{example.source} needs libdevice: set CUDA_HOME to a CUDA toolkit"
        )
    launch = find_launch(lowered, module, kernel)
    if not launch or None in (*launch.grid, *launch.block, launch.dynamic_bytes):
        raise ToolError(f"{example.source} has no launch with constant sizes")
    return ptx, {
        "kernel": kernel,
        "grid": [size or 0 for size in launch.grid],
        "block": [size or 0 for size in launch.block],
        "static_bytes": size.static,
        "dynamic_bytes": launch.dynamic_bytes or 0,
    }


def _example_files(example: Example, options: dict[str, str]) -> dict[str, bytes]:
    files, manifest = describe_data(example)
    for variant, option in options.items():
        ptx, manifest["variants"][variant] = _compile(example, option)
        files[f"{variant}.ptx"] = ptx.encode()
    files["manifest.json"] = json.dumps(manifest, indent=2).encode() + b"\n"
    return files


def write_kit(folder: Path, *, with_triton: bool = False) -> None:
    """Fills an unused folder. Nothing is written until everything has compiled."""
    require_unused(folder)
    files = {"launcher.py": Path(launcher.__file__).read_bytes()}
    for examples, options in _COMPARISONS:
        for example in examples.values():
            for name, contents in _example_files(example, options).items():
                files[f"{example.name}/{name}"] = contents
    if with_triton:
        from smem_dev.triton.kit import make_files

        files |= make_files()
    write_folder(folder, files)
    count = sum(name.endswith("manifest.json") for name in files)
    print(f"Wrote {count} kernels to {folder}.")
    print("In that folder, on a machine with a GPU and CuPy, run:")
    print("  python3 launcher.py\n  python3 launcher.py --racecheck")


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-kit.sh", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path, help="empty or new")
    folder = parser.parse_args().folder
    return exit_status(parser.prog, lambda: write_kit(folder, with_triton=True))


if __name__ == "__main__":
    sys.exit(main())
