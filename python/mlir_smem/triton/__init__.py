"""Has Triton's kernels use our plan of their shared memory. See docs/triton.md.

import mlir_smem.triton

mlir_smem.triton.enable()
"""

from mlir_smem.triton._backends import Scope, disable, enable, is_enabled
from mlir_smem.triton._explain import explain
from mlir_smem.triton._explanation import Buffer, Explanation
from mlir_smem.triton._pipeline import UnsupportedTriton
from mlir_smem.triton._replan import replan

__all__ = [
    "Buffer",
    "Explanation",
    "Scope",
    "UnsupportedTriton",
    "disable",
    "enable",
    "explain",
    "is_enabled",
    "replan",
]
