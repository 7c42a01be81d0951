"""On the CPU, the examples turn the kit's inputs into its expected outputs."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import numpy as np
import pytest

from smem_dev.examples import EXAMPLES
from smem_dev.launcher import count_mismatches
from smem_dev.lowering import plan
from smem_dev.tools import run


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_lowered_kernel_matches_numpy(name, tmp_path):
    example = EXAMPLES[name]
    inputs = example.make_inputs()
    command = ["smem-run", "-"]
    for i, (argument, values) in enumerate(inputs.items()):
        path = tmp_path / argument
        np.save(f"{path}.npy", values)
        command += [f"--arg={i}={path}.npy", f"--output={i}={path}-after.npy"]
    run(command, plan(example.source, f"target={example.target}"))

    for argument, expected in (inputs | example.compute_outputs(inputs)).items():
        actual = np.load(tmp_path / f"{argument}-after.npy")
        assert count_mismatches(actual, expected) == 0, argument
