"""The inputs and expected outputs of one kernel in the kit for GPUs."""

import io

import numpy as np

from smem_dev import launcher
from smem_dev.examples import Array, Example


def _serialize(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def describe_data(example: Example) -> tuple[dict[str, bytes], launcher.Manifest]:
    """The files, and a manifest that has no variants yet."""
    inputs = example.make_inputs()
    outputs = example.compute_outputs(inputs)
    files = {f"input-{name}.npy": _serialize(data) for name, data in inputs.items()}
    files |= {
        f"expected-{name}.npy": _serialize(data) for name, data in outputs.items()
    }
    return files, {
        "target": example.target,
        "arguments": [argument.name for argument in example.arguments],
        "outputs": list(outputs),
        "tensor_map_boxes": {
            argument.name: list(argument.tensor_map_box)
            for argument in example.arguments
            if argument.tensor_map_box
        },
        "variants": {},
    }
