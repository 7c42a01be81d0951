"""Has `MLIR_SMEM=1` call `mlir_smem.triton.enable()` once Triton is imported.

mlir_smem.pth imports this when Python starts, and only if that variable is set. It is
outside the package so that a process which never uses Triton loads nothing else.
"""

import functools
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


def tell(message: str, category: type[Warning] = UserWarning) -> None:
    """A warning that cannot stop the program, even where warnings are errors."""
    import warnings

    try:
        warnings.warn(message, category, stacklevel=1)
    except Warning:
        print(message, file=sys.stderr)


def _enable() -> None:
    """This runs within `import triton`, which must not fail because of it."""
    try:
        from mlir_smem.triton._fallback import enable_or_fall_back

        enable_or_fall_back()
    except Exception as error:
        tell(f"MLIR_SMEM has no effect: {error}")


@functools.cache
def start() -> None:
    """In a virtual environment, Python reads a .pth file twice."""
    when_imported("triton", _enable)
