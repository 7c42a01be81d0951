"""Makes Triton's kernels fit, and plans their shared memory. See docs/triton.md.

import mlir_smem.triton

mlir_smem.triton.enable()
"""

from mlir_smem.triton._explain import explain
from mlir_smem.triton._explanation import Advice, Buffer, Configuration, Explanation
from mlir_smem.triton._measure import measure, prune
from mlir_smem.triton._pipeline import UnsupportedTriton
from mlir_smem.triton._replan import replan
from mlir_smem.triton._switch import Scope, disable, enable, is_enabled

__all__ = [
    "Advice",
    "Buffer",
    "Configuration",
    "Explanation",
    "Scope",
    "UnsupportedTriton",
    "disable",
    "enable",
    "explain",
    "is_enabled",
    "measure",
    "prune",
    "replan",
]
