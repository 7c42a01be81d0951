"""The static runtime on real models, beside other planners and runtimes."""

import argparse
import re
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mlir_smem import InputError, StaticModule, StaticRuntime
from smem_dev.cli import exit_status, format_table
from smem_dev.models import hub
from smem_dev.models.model import Model
from smem_dev.models.onnx_model import OnnxModel
from smem_dev.models.scratchpads import CAPACITIES, check_scratchpads
from smem_dev.models.tflite import TfliteModel
from smem_dev.tools import ToolError, run

_ROUNDS = 21
_ROUND_SECONDS = 0.05
_PLANNERS = ("TFLite Micro", "ONNX Runtime", "IREE", "Vela")
_KINDS: dict[str, Callable[[Path, Path], Model]] = {
    ".tflite": TfliteModel,
    ".onnx": OnnxModel,
}
_IREE = (
    "iree-compile",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--compile-to=stream",
    "--mlir-elide-elementsattrs-if-larger=1",
)


def _measure_iree(model: Model) -> int:
    streams = run([*_IREE, str(model.mlir)]).stdout
    sizes = re.findall(r"resource\.alloca .*<transient>\{%c(\d+)", streams)
    return max(map(int, sizes), default=0)


def _compare_times(*calls: Callable[[], object]) -> list[list[float]]:
    """The seconds of each call in each round. They take turns."""
    runs = max(1, int(_ROUND_SECONDS / timeit.timeit(calls[0], number=1)))
    return [
        [timeit.timeit(call, number=runs) / runs for call in calls]
        for _ in range(_ROUNDS)
    ]


def _measure(model: Model) -> list[str]:
    arenas = {**model.measure_arenas(), "IREE": _measure_iree(model)}
    start = time.process_time()
    runtime = StaticRuntime(StaticModule(model.mlir))
    compile_seconds = time.process_time() - start
    peer = model.start_peer()
    results = runtime(*model.inputs)
    outputs = results if isinstance(results, tuple) else (results,)
    difference = np.abs(outputs[0].astype(float) - peer()).max()
    rounds = _compare_times(lambda: runtime(*model.inputs), peer)

    slab = runtime.slab.size
    total = slab + sum(array.nbytes for array in (*model.inputs, *outputs))
    # TFLite Micro's arena holds the inputs and the outputs too.
    share = max(
        (total if name == "TFLite Micro" else slab) / max(size, 1)
        for name, size in arenas.items()
        if name != "Vela"
    )
    return [
        *(f"{size:,}" for size in (slab, total)),
        *(f"{arenas[name]:,}" if name in arenas else "" for name in _PLANNERS),
        f"{share:.2f}",
        f"{statistics.median(ours for ours, _ in rounds) * 1e3:.2f}",
        f"{statistics.median(ours / theirs for ours, theirs in rounds):.2f}",
        f"{difference:.1g}",
        f"{compile_seconds:.1f}",
    ]


def _list_files(arguments: argparse.Namespace, folder: Path) -> Iterator[Path]:
    for path in arguments.paths:
        found = sorted(path.iterdir()) if path.is_dir() else [path]
        if not path.exists() or not (known := [p for p in found if p.suffix in _KINDS]):
            raise ToolError(f"there is no .tflite or .onnx model at {path}")
        yield from known
    if not arguments.offline:
        for name, write in (
            ("ResNet-18", hub.write_resnet18),
            ("MiniLM", hub.write_minilm),
        ):
            write(file := folder / f"{name}.onnx")
            yield file


def _print_table(arguments: argparse.Namespace) -> None:
    if arguments.scratchpads:
        header = [f"{capacity >> 10} KiB" for capacity in CAPACITIES]
    else:
        header = ["slab", "with I/O", *_PLANNERS, "over best", "ms", "over peer"]
        header += ["difference", "compile (s)"]
    rows = [["model", *header]]
    with tempfile.TemporaryDirectory() as folder:
        for path in list(_list_files(arguments, Path(folder))):
            print(f"Measuring {path.stem}", file=sys.stderr)
            model = _KINDS[path.suffix](path, Path(folder))
            try:
                cells = (
                    [f"{share:.3f}" for share in check_scratchpads(model)]
                    if arguments.scratchpads
                    else _measure(model)
                )
            except InputError as error:
                raise ToolError(f"{path}: {error}") from None
            rows.append([model.name, *cells])
    print(format_table(rows, "<" + ">" * len(header)))


def main() -> int:
    parser = argparse.ArgumentParser("utils/static-benchmark.sh", description=__doc__)
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        help=".tflite and .onnx files, or folders of them",
    )
    parser.add_argument(
        "--offline", action="store_true", help="leave out the models of Hugging Face"
    )
    parser.add_argument(
        "--scratchpads",
        action="store_true",
        help="run the plans of --smem-assign-spaces, and print their simulated times",
    )
    arguments = parser.parse_args()
    return exit_status(parser.prog, lambda: _print_table(arguments))


if __name__ == "__main__":
    sys.exit(main())
