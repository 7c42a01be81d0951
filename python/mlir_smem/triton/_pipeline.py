"""Splits Triton's `make_llir` between its allocation and its lowering.

A barrier or fence of ours must not make Triton leave out one of its own. So its passes
for those run first, on its own placement. Before 3.9 the one for barriers is a part of
the lowering, and there we add ops that it does not take for barriers.
"""

import dis
import re
import sys
import tempfile
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from mlir_smem.errors import Error
from mlir_smem.triton._passes import (
    AddPass,
    Filter,
    Stop,
    filter_passes,
    get_pass_modules,
    resume_at,
    run,
)

_BARRIER_OPS = {
    "3.5": "gpu.barrier",
    "3.6": "gpu.barrier",
    "3.7": "ttg.barrier",
    "3.8": "ttg.barrier",
    "3.9": "ttg.barrier",
}
"""For each version whose ops are described in lib/Triton."""

_AMD_BARRIER = '"rocdl.barrier"()'
_HIDDEN_BARRIERS = {
    "3.5": {"cuda": '"nvvm.barrier0"()', "hip": _AMD_BARRIER},
    "3.6": {"cuda": '"nvvm.barrier0"()', "hip": _AMD_BARRIER},
    "3.7": {"cuda": '"nvvm.barrier0"()', "hip": _AMD_BARRIER},
    "3.8": {"cuda": '"ttg.barrier"() <{addrSpace = 0 : i32}>', "hip": _AMD_BARRIER},
}
"""These lower to the same instruction as Triton's own, in a partition too."""
_ADDED_BARRIER = re.compile(r'"\w+\.barrier"\(\)(?: <\{.*?\}>)?(?= \{smem\.inserted\})')

_ALLOCATION_PASSES = {"add_allocate_shared_memory", "add_allocate_shared_memory_nv"}
_TENSOR_ALLOCATION_PASS = "add_allocate_tensor_memory"
_LOWERING_PASS = "add_to_llvmir"
_HARMLESS_PASSES = {
    "add_allocate_global_scratch_memory",
    "add_check_matmul_two_cta",
    "add_cluster_barrier_mbar_allocator",
    "add_membar",
    "add_proxy_fence_insertion",
    "add_tmem_barrier_insertion",
    "add_tmem_wait_insertion",
    # These three run only under Triton's own race detector, when we change nothing.
    "add_canonicalizer",
    "add_concurrency_sanitizer",
    "add_cse",
}
"""Passes between those two that neither move an access nor place a buffer."""


class UnsupportedTriton(Error):
    """Triton is missing, or its pipeline is not one that is known to be safe."""


def _has_pass(module: object, name: str, depth: int = 2) -> bool:
    return isinstance(module, ModuleType) and (
        hasattr(module, name)
        or (
            depth > 0
            and any(_has_pass(m, name, depth - 1) for m in vars(module).values())
        )
    )


def find_version() -> str:
    """The major and minor version of Triton. Raises `UnsupportedTriton`."""
    try:
        import triton
    except ImportError as error:
        raise UnsupportedTriton(f"Triton cannot be imported: {error}") from error
    version = ".".join(triton.__version__.split(".")[:2])
    if version not in _BARRIER_OPS:
        raise UnsupportedTriton(
            f"Triton {triton.__version__} is not supported; "
            f"these are: {', '.join(_BARRIER_OPS)}"
        )
    return version


class Pipeline:
    """The `make_llir` of one backend."""

    def __init__(self, backend_class: Any) -> None:
        """Raises `UnsupportedTriton` unless it is known to be safe to split."""
        self._version = find_version()
        self._backend_class = backend_class
        self.barrier_op = _BARRIER_OPS[self._version]
        function = getattr(backend_class, "make_llir", None)

        def refuse(why: str) -> UnsupportedTriton:
            return UnsupportedTriton(
                f"the pipeline of {backend_class.__name__} is not recognised: {why}"
            )

        if not isinstance(function, FunctionType):
            raise refuse("it has no function make_llir")
        self._function = function
        self._is_method = function.__code__.co_varnames[:1] == ("self",)
        names = [
            instruction.argval
            for instruction in dis.get_instructions(function)
            if instruction.opcode in dis.hasname
            and instruction.argval.startswith("add_")
        ]
        found = [name for name in names if name in _ALLOCATION_PASSES]
        if len(found) != 1 or not any(
            _has_pass(module, found[0])
            for module in get_pass_modules(function).values()
        ):
            raise refuse("make_llir has no known allocation pass")
        after = names[names.index(found[0]) + 1 :]
        self._allocation_passes = found
        if after[:1] == [_TENSOR_ALLOCATION_PASS]:
            self._allocation_passes = [*found, after.pop(0)]
        if _LOWERING_PASS not in after:
            raise refuse("make_llir has no known lowering after its allocation")
        if unknown := set(after[: after.index(_LOWERING_PASS)]) - _HARMLESS_PASSES:
            raise refuse(f"{', '.join(sorted(unknown))} may undo a plan")

    def _call(self, passes_through: Filter, backend: Any, *arguments: Any) -> Any:
        copy = filter_passes(self._function, passes_through)
        return copy(backend, *arguments) if self._is_method else copy(*arguments)

    def is_instrumented(self, backend: Any, options: Any) -> bool:
        """Whether passes run that we have not checked, such as Proton's or those of a
        `make_llir` that has been replaced since, or that build on Triton's offsets."""
        from triton import knobs

        vendor = "nvidia" if backend.target.backend == "cuda" else "amd"
        # Triton 3.9 has its hooks in a table, and earlier versions on the class.
        hooks = getattr(sys.modules.get("triton._instrumentation"), "_callbacks", ())
        if self._version == "3.5":
            is_sanitized = knobs.compilation.enable_experimental_consan
        else:
            modes = options.instrumentation_mode, knobs.compilation.instrumentation_mode
            is_sanitized = any("consan" in mode for mode in modes)
        return (
            bool(getattr(self._backend_class, "instrumentation", None))
            or self._backend_class.make_llir is not self._function
            or any(owner == vendor for _, owner in hooks)
            or is_sanitized
        )

    def hide_barriers(self, backend: Any, text: str) -> str:
        """Makes the barriers that we have added to `text` unknown to the lowering."""
        hidden = _HIDDEN_BARRIERS.get(self._version)
        if not hidden:
            return text
        return _ADDED_BARRIER.sub(hidden[backend.target.backend], text)

    def allocate(self, backend: Any, module: Any, *arguments: Any) -> AddPass:
        """Runs the passes up to the allocation of both memories. Returns a function
        that adds the allocation to another pass manager. `arguments` are the rest of
        those of `make_llir`."""
        allocations: list[tuple[AddPass, tuple[Any, ...]]] = []

        def add_allocation(manager: Any) -> None:
            for add, rest in allocations:
                add(manager, *rest)

        def stop_in_time(name: str, add: AddPass, manager: Any, *rest: Any) -> None:
            add(manager, *rest)
            if name in self._allocation_passes:
                allocations.append((add, rest))
            if name == self._allocation_passes[-1]:
                raise Stop(manager)

        try:
            self._call(stop_in_time, backend, module, *arguments)
        except Stop as stop:
            run(stop.args[0], module, "make_llir")
            return add_allocation
        raise UnsupportedTriton("make_llir did not run its allocation pass")

    def synchronize(self, backend: Any, module: Any, *arguments: Any) -> None:
        """Runs the passes between the allocation and the lowering."""
        has_resumed = False

        def take_those_between(name: str, add: AddPass, *rest: Any) -> None:
            nonlocal has_resumed
            if name == _LOWERING_PASS:
                raise Stop(rest[0])
            if has_resumed:
                add(*rest)
            has_resumed |= name == self._allocation_passes[-1]

        try:
            self._call(take_those_between, backend, module, *arguments)
        except Stop as stop:
            run(stop.args[0], module, "make_llir")

    def lower(self, backend: Any, module: Any, *arguments: Any) -> Any:
        """Does the rest of `make_llir`."""
        resume = resume_at(_LOWERING_PASS)
        return self._call(resume, backend, module, *arguments)


def may_grow(module: Any) -> bool:
    """Whether the passes after the allocation may add bytes, as they do for the
    barriers of a cluster."""
    return bool(module.get_int_attr("ttg.num-ctas") > 1)


def parse(text: str, context: Any) -> Any:
    """Triton's binding reads only files."""
    from triton._C.libtriton import ir

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "module.mlir")
        path.write_text(text, encoding="utf-8")
        module = ir.parse_mlir_module(str(path), context)
    module.context = context
    return module


def print_generic(module: Any, *, locations: bool) -> str:
    """The binding has no flag for generic form, but MLIR falls back to it for a module
    that does not verify. So the kernel gets an impossible visibility for a moment."""
    from triton._C.libtriton import ir

    builder = ir.builder(module.context)
    kernel = module.get_function(module.get_entry_func_name())
    kernel.set_attr("sym_visibility", builder.get_string_attr("smem.generic"))
    try:
        text: str = module.str() if locations else module.str_nodebug()
    finally:
        kernel.set_attr("sym_visibility", builder.get_string_attr("public"))
    return text.replace('sym_visibility = "smem.generic"', 'sym_visibility = "public"')
