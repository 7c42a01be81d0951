"""Runs a model from one slab, with no allocation. See docs/static-runtime.md."""

from __future__ import annotations

import codecs
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mlir_smem._bridge import MAX_UINT32, Source, check_integer, read_reply, read_source
from mlir_smem._optional import np, tools
from mlir_smem.errors import Finding, InputError, Location
from mlir_smem.reports import Report

if TYPE_CHECKING:
    from numpy.typing import NDArray

_T = TypeVar("_T")
_BYTECODE = b"ML\xefR"
_HOW_TO_IMPORT = (
    "A model must be TOSA or linalg. Convert TFLite with tosa-converter-for-tflite, "
    "and ONNX with torch-mlir-import-onnx. Lower the torch dialect with torch-mlir-opt "
    "--torch-onnx-to-torch-backend-pipeline "
    "--torch-backend-to-linalg-on-tensors-backend-pipeline, and StableHLO with "
    "stablehlo-opt --stablehlo-legalize-to-linalg."
)
_DTYPES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "bf16": "uint16",
    "f32": "float32",
    "f64": "float64",
    "ui8": "uint8",
    "ui16": "uint16",
    "ui32": "uint32",
    "ui64": "uint64",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: np.dtype[Any]
    """The bits of a `bf16` are passed as `uint16`."""
    shape: tuple[int | None, ...]
    is_number: bool
    is_written: bool
    is_bf16: bool = False


@dataclass(frozen=True)
class SlabFigures:
    size: int
    lower_bound: int
    output_size: int
    managed_bytes: int
    """The sum of the buffers in the slab."""
    buffers: int
    reused_buffers: int
    """Those that share bytes with another."""


@dataclass(frozen=True)
class OpTime:
    name: str
    location: Location | None
    seconds: float


@dataclass(frozen=True)
class Profile:
    """The times are means for one run."""

    ops: tuple[OpTime, ...]
    kinds: dict[str, float]
    """Seconds by the ops' names, the slowest first."""
    seconds: float
    set_up_seconds: float
    slab: SlabFigures


def _read_parameters(
    entries: list[tuple[str, str, list[int | None], bool, bool]],
) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(
            name,
            np.dtype(_DTYPES[element]),
            tuple(shape),
            is_number,
            is_written,
            element == "bf16",
        )
        for name, element, shape, is_number, is_written in entries
    )


def _read_model(source: Source | bytes) -> tuple[bytes, str]:
    """Bytecode or text, and the name for its locations."""
    if isinstance(source, bytes):
        return source.removeprefix(codecs.BOM_UTF8), "<text>"
    if not isinstance(source, str):
        if Path(source).suffix in (".onnx", ".tflite"):
            raise InputError(f"{Path(source)} is not MLIR. {_HOW_TO_IMPORT}")
        with Path(source).open("rb") as file:
            if file.peek(len(_BYTECODE)).startswith(_BYTECODE):
                return file.read(), str(Path(source))
    text, name = read_source(source)
    return text.encode(), name


class StaticModule:
    """One function, compiled once. It never changes, and any threads may share it."""

    def __init__(
        self,
        source: Source | bytes,
        *,
        function: str = "",
        manage_outputs: bool = False,
        copy_results: bool = True,
        reuse: bool = True,
        fuse: bool = False,
        rewrite: bool = True,
        strategy: str = "auto",
        effort: int = 1,
        check_overlap: bool = False,
        use_heap: bool = False,
    ) -> None:
        options = tools.StaticOptions()
        options.function = function
        options.manage_outputs = bool(manage_outputs)
        options.copy_results = bool(copy_results)
        options.strategy = strategy if reuse else "no-reuse"
        options.effort = check_integer("effort", effort, 0, MAX_UINT32)
        options.fuse = bool(fuse)
        options.rewrite = bool(rewrite)
        options.check_overlap = bool(check_overlap)
        options.use_heap = bool(use_heap)
        reply, self._compiled = tools.compile_static(*_read_model(source), options)
        try:
            read_reply(reply)
        except InputError as error:
            if re.search(r"unregistered dialect|Dialect `\w+' not found", str(error)):
                message = f"{error}\n{_HOW_TO_IMPORT}"
                raise InputError(message, error.diagnostics) from None
            raise
        self._manages_outputs = manage_outputs and not use_heap
        self._arguments = _read_parameters(self._compiled.get_arguments())
        self._results = _read_parameters(self._compiled.get_results())

    @property
    def arguments(self) -> tuple[Parameter, ...]:
        return self._arguments

    @property
    def results(self) -> tuple[Parameter, ...]:
        return self._results


class _Export:
    """Passes a DLPack array on, and notes the form in which it comes."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.is_versioned = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._producer.__dlpack__(**options)
        self.is_versioned = "dltensor_versioned" in repr(capsule)
        return capsule

    def __dlpack_device__(self) -> Any:
        return self._producer.__dlpack_device__()


class _Writable:
    """The memory of an array that NumPy only takes for read-only."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self.__array_interface__ = {
            **array.__array_interface__,
            "data": (array.ctypes.data, False),
        }


def _calls_itself_read_only(producer: Any, array: NDArray[Any]) -> bool:
    """Immutable arrays, such as JAX's and Arrow's, say so by NumPy's protocols."""
    try:
        own = np.asarray(producer)
    except (TypeError, ValueError, RuntimeError, BufferError):
        return False
    return not own.flags.writeable and np.may_share_memory(own, array)


def _import_for_writing(producer: Any) -> NDArray[Any]:
    """Unversioned DLPack has no flag for read-only, and NumPy assumes the worst."""
    export: Any = _Export(producer)
    array = np.from_dlpack(export)
    if export.is_versioned or _calls_itself_read_only(producer, array):
        return array
    return np.asarray(_Writable(array))


def _view(value: Any, parameter: Parameter) -> NDArray[Any]:
    """The caller's own memory, unless it is a number."""
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask")
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    if hasattr(value, "__dlpack__"):
        return (_import_for_writing if parameter.is_written else np.from_dlpack)(value)
    if parameter.shape or parameter.is_written or not isinstance(value, int | float):
        raise TypeError(f"it is a {type(value).__name__}")
    if isinstance(value, float) and parameter.dtype.kind != "f":
        raise TypeError(f"{value} is no {parameter.dtype}")
    if (parameter.is_bf16 and value != 0) or (
        parameter.dtype.kind == "b" and value not in (0, 1)
    ):
        raise TypeError(f"{value} is no {parameter.dtype}")
    return np.array(value, parameter.dtype)


def _convert(value: Any, parameter: Parameter) -> NDArray[Any]:
    try:
        array = value if type(value) is np.ndarray else _view(value, parameter)
    except (TypeError, BufferError, RuntimeError, OverflowError) as error:
        wanted = "a number" if parameter.is_number else "an array on the CPU"
        raise InputError(
            f"argument '{parameter.name}' needs {wanted}: {error}"
        ) from None
    if parameter.is_written and not array.flags.writeable:
        raise InputError(f"argument '{parameter.name}' is written, but is read-only")
    if array.dtype == parameter.dtype and array.flags.aligned:
        return array
    # NumPy calls int64 to float64 safe, though it rounds.
    is_exact = np.can_cast(array.dtype, parameter.dtype) and not (
        array.dtype.kind in "iu" and array.itemsize == 8 and parameter.dtype.kind == "f"
    )
    is_bits = parameter.is_bf16 and array.dtype.newbyteorder("=") != parameter.dtype
    if parameter.is_written or not is_exact or is_bits:
        aligned = "aligned " * (array.dtype == parameter.dtype)
        raise InputError(
            f"argument '{parameter.name}' needs {aligned}elements of type "
            f"{parameter.dtype}, but has {array.dtype}"
        )
    return array.astype(parameter.dtype)


class StaticRuntime:
    """Owns a slab, and serves one call at a time. An error leaves it usable."""

    def __init__(self, module: StaticModule) -> None:
        self._module = module
        self._runtime = tools.StaticRuntime(module._compiled)
        self._lock = threading.Lock()
        self._executor = ThreadPoolExecutor(1)

    def _serve(self, call: Callable[..., _T], *arguments: Any) -> _T:
        if not self._lock.acquire(blocking=False):
            raise InputError(
                "this runtime is in another call; give each thread its own"
            )
        try:
            return call(*arguments)
        except ValueError as error:
            raise InputError(str(error)) from None
        finally:
            self._lock.release()

    def _bind(
        self, values: tuple[Any, ...], named: dict[str, Any]
    ) -> list[NDArray[Any]]:
        parameters = self._module.arguments
        if len(values) > len(parameters):
            raise InputError(
                f"{len(parameters)} arguments are taken, but {len(values)} given"
            )
        rest = [parameter.name for parameter in parameters[len(values) :]]
        for name in named.keys() - rest:
            is_known = any(parameter.name == name for parameter in parameters)
            raise InputError(
                f"argument '{name}' is given twice"
                if is_known
                else f"there is no argument '{name}'"
            )
        if missing := [name for name in rest if name not in named]:
            raise InputError(f"argument '{missing[0]}' is missing")
        return list(map(_convert, (*values, *map(named.get, rest)), parameters))

    def _run(self, arrays: list[NDArray[Any]]) -> Any:
        results = self._runtime.run(arrays)
        if not self._module._manages_outputs:
            self._runtime.release()
        values = tuple(
            array[()] if parameter.is_number else array
            for array, parameter in zip(results, self._module.results, strict=True)
        )
        return values[0] if len(values) == 1 else values or None

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Returns None, the one result, or a tuple of them."""
        return self._serve(self._run, self._bind(arguments, named))

    def submit(self, /, *arguments: Any, **named: Any) -> Future[Any]:
        """Queues a call on another thread. Leave the arrays alone until it ends."""
        return self._executor.submit(
            self._serve, self._run, self._bind(arguments, named)
        )

    def release_outputs(self) -> None:
        """Lets the next call use their bytes, if no array refers to them by then."""
        self._serve(self._runtime.release)

    def check_for_leaks(self) -> None:
        """Raises `Finding` if a call has left heap memory that is no result."""

        def check() -> None:
            try:
                self._runtime.check_for_leaks()
            except ValueError as error:
                raise Finding(str(error)) from None

        self._serve(check)

    @property
    def slab(self) -> SlabFigures:
        """As planned for the largest inputs so far."""
        return SlabFigures(*self._serve(self._runtime.get_figures))

    def profile(self, /, *arguments: Any, runs: int = 10) -> Profile:
        arrays, count = (
            self._bind(arguments, {}),
            check_integer("runs", runs, 1, MAX_UINT32),
        )
        ops, kinds, *times = self._serve(self._runtime.profile, arrays, count)
        timed = (
            OpTime(name, Location(file, line, column) if line else None, seconds)
            for name, file, line, column, seconds in ops
        )
        return Profile(tuple(timed), dict(kinds), times[0], times[1], self.slab)

    def report(self) -> Report:
        return Report(self._serve(self._runtime.describe))
