"""An ONNX model with static shapes, imported through torch-mlir."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from smem_dev.models.model import Model, Peer, make_input
from smem_dev.tools import run

_TO_LINALG = (
    "builtin.module(torch-onnx-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


def _make_inputs(path: Path) -> dict[str, np.ndarray]:
    graph = onnx.load(path).graph
    constants = {tensor.name for tensor in graph.initializer}
    return {
        value.name: make_input(
            [dim.dim_value for dim in value.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type),
        )
        for value in graph.input
        if value.name not in constants
    }


def _make_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


class OnnxModel(Model):
    def __init__(self, path: Path, folder: Path) -> None:
        self.name, self._path = path.stem, path.resolve()
        self.mlir = folder / f"{self.name}.mlir"
        imported = self.mlir.with_suffix(".torch")
        flags = [f"--temp-dir={folder}", f"-o={imported}"]
        run(["torch-mlir-import-onnx", str(self._path), *flags])
        flags = [f"--pass-pipeline={_TO_LINALG}", f"-o={self.mlir}"]
        run(["torch-mlir-opt", str(imported), *flags])
        self._feed = _make_inputs(path)
        self.inputs = list(self._feed.values())

    def start_peer(self) -> Peer:
        session = onnxruntime.InferenceSession(self._path, _make_options())
        return lambda: session.run(None, self._feed)[0]

    def measure_arenas(self) -> dict[str, int]:
        log = run([sys.executable, "-m", __name__, str(self._path)]).stderr
        requests = re.findall(r"num_bytes: (\d+)", log.rpartition("next run")[2])
        return {"ONNX Runtime": max(map(int, requests))}


def _log_allocations(path: Path) -> None:
    """From its second run on, ONNX Runtime takes one planned block. An arena that is
    emptied after each run has to grow for that block, and logs its size."""
    onnxruntime.set_default_logger_severity(1)
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu",
        onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR,
        0,
        onnxruntime.OrtMemType.DEFAULT,
    )
    exactly = onnxruntime.OrtArenaCfg({"arena_extend_strategy": 1})
    onnxruntime.create_and_register_allocator(memory, exactly)
    options = _make_options()
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(path, options)
    emptied = onnxruntime.RunOptions()
    emptied.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    feed = _make_inputs(path)
    for _ in range(3):
        print("next run", file=sys.stderr, flush=True)
        session.run(None, feed, emptied)


if __name__ == "__main__":
    _log_allocations(Path(sys.argv[1]))
