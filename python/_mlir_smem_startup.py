"""Has `MLIR_SMEM=1` call `mlir_smem.triton.enable()` once Triton is imported.

mlir_smem.pth imports this when Python starts, and only if that variable is set. It is
outside the package so that a process which never uses Triton loads nothing else.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Watcher:
    """A finder that lets the others find one module, and acts once that has run."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name = name
        self._action = action
        self._is_searching = False

    def find_spec(self, name: str, *rest: object) -> ModuleSpec | None:
        if name != self._name or self._is_searching:
            return None
        from importlib.util import find_spec

        self._is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    self._action()

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


def when_imported(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


def _enable() -> None:
    import warnings

    from mlir_smem import Error, SmemWarning
    from mlir_smem.triton import enable

    try:
        enable()
    except Error as error:
        warnings.warn(f"MLIR_SMEM has no effect: {error}", SmemWarning, stacklevel=1)


def start() -> None:
    when_imported("triton", _enable)
