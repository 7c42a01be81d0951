"""What a Triton user can do without: NumPy, and the module with all of MLIR."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["np", "tools"]


class _Deferred:
    """Stands for a module, and imports it at its first use."""

    def __init__(self, module: str, advice: str) -> None:
        self._module = module
        self._advice = advice

    def __getattr__(self, name: str) -> Any:
        # Tools that inspect a module's values ask for such names.
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            value = getattr(importlib.import_module(self._module), name)
        except ModuleNotFoundError as error:
            if error.name != self._module:
                raise
            raise ModuleNotFoundError(self._advice, name=error.name) from None
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import numpy as np

    from mlir_smem import _tools as tools
else:
    np = _Deferred("numpy", "this part of mlir_smem needs NumPy: pip install numpy")
    tools = _Deferred(
        "mlir_smem._tools",
        "this part of mlir_smem needs MLIR's passes: install the wheel mlir_smem_tools",
    )
