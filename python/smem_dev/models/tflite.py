"""A TFLite model, imported through TOSA."""

import csv
import re
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from smem_dev.models.model import Model, Peer, make_input
from smem_dev.tools import run

_TO_LINALG = (
    "builtin.module(func.func(tosa-optional-decompositions,canonicalize,"
    "tosa-infer-shapes,tosa-make-broadcastable,tosa-to-linalg-named,canonicalize,"
    "tosa-to-linalg,tosa-to-arith{include-apply-rescale},tosa-to-tensor,"
    "canonicalize,cse))"
)
# It prints from C++, so it gets a process of its own.
_PRINT_ARENA = """
import sys
from tflite_micro.python.tflite_micro import runtime
runtime.Interpreter.from_file(sys.argv[1], arena_size=1 << 26).print_allocations()
"""


class TfliteModel(Model):
    def __init__(self, path: Path, folder: Path) -> None:
        self.name, self._path, self._folder = path.stem, path.resolve(), folder
        tosa = run(["tosa-converter-for-tflite", "--text", str(self._path)]).stdout
        self.tosa = tosa.replace("tensor<?x", "tensor<1x")
        """With a batch of 1."""
        self.mlir = folder / f"{self.name}.mlir"
        flags = [f"--pass-pipeline={_TO_LINALG}", f"-o={self.mlir}"]
        run(["smem-opt", *flags], self.tosa)
        self._interpreter = Interpreter(str(path), num_threads=1)
        self._interpreter.allocate_tensors()
        self.inputs = [
            make_input(each["shape"], np.dtype(each["dtype"]))
            for each in self._interpreter.get_input_details()
        ]

    def start_peer(self) -> Peer:
        interpreter = self._interpreter
        places = [each["index"] for each in interpreter.get_input_details()]
        output = interpreter.get_output_details()[0]["index"]

        def invoke() -> np.ndarray:
            for place, array in zip(places, self.inputs, strict=True):
                interpreter.set_tensor(place, array)
            interpreter.invoke()
            return np.asarray(interpreter.get_tensor(output))

        return invoke

    def measure_arenas(self) -> dict[str, int]:
        log = run([sys.executable, "-c", _PRINT_ARENA, str(self._path)]).stderr
        arenas = {"TFLite Micro": int(re.findall(r"allocation head (\d+)", log)[0])}
        if self.inputs[0].itemsize == 1:
            arenas["Vela"] = self._measure_vela()
        return arenas

    def _measure_vela(self) -> int:
        output = self._folder / f"{self.name}.vela"
        flags = ["--accelerator-config=ethos-u55-128", "--optimise=Size"]
        run(["vela", str(self._path), *flags, f"--output-dir={output}"])
        with next(output.glob("*summary*.csv")).open() as summary:
            return round(
                1024 * float(next(csv.DictReader(summary))["sram_memory_used"])
            )
