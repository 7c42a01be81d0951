"""Makes Triton's kernels fit, and plans their on-chip memory. See docs/triton.md.

import mlir_smem.triton

mlir_smem.triton.enable()
"""

from mlir_smem.triton._buffers import Buffer, TensorBuffer
from mlir_smem.triton._explain import explain
from mlir_smem.triton._explanation import (
    Advice,
    Configuration,
    Explanation,
    TensorMemory,
)
from mlir_smem.triton._measure import measure, prune
from mlir_smem.triton._pipeline import UnsupportedTriton
from mlir_smem.triton._replan import replan
from mlir_smem.triton._switch import Scope, disable, enable, is_enabled
from mlir_smem.triton._usage import Usage

__all__ = [
    "Advice",
    "Buffer",
    "Configuration",
    "Explanation",
    "Scope",
    "TensorBuffer",
    "TensorMemory",
    "UnsupportedTriton",
    "Usage",
    "disable",
    "enable",
    "explain",
    "is_enabled",
    "measure",
    "prune",
    "replan",
]
