"""Plans on-chip memory at compile time. See docs/python.md.

`mlir_smem.triton` is imported on its own, and needs Triton only once it is used.
"""

from mlir_smem._core import VERSION
from mlir_smem.errors import (
    Diagnostic,
    DoesNotFit,
    Error,
    Finding,
    InputError,
    Location,
    PeakBuffer,
    SmemWarning,
)
from mlir_smem.passes import FunctionPlan, Plan, PlannedBuffer, plan, report, run_passes
from mlir_smem.reports import Report
from mlir_smem.runner import run
from mlir_smem.solver import Buffer, Problem, Solution, solve
from mlir_smem.static import StaticModule, StaticRuntime

__version__ = VERSION

__all__ = [
    "Buffer",
    "Diagnostic",
    "DoesNotFit",
    "Error",
    "Finding",
    "FunctionPlan",
    "InputError",
    "Location",
    "PeakBuffer",
    "Plan",
    "PlannedBuffer",
    "Problem",
    "Report",
    "SmemWarning",
    "Solution",
    "StaticModule",
    "StaticRuntime",
    "plan",
    "report",
    "run",
    "run_passes",
    "solve",
]
