"""Backends that fit and re-plan, to take the place of Triton's own.

Triton makes a backend for each compile, and asks that one both for its part of the
cache key and for the lowering. So the two agree, even if another thread calls
`disable` in between. The hook that Triton offers is left to the user.
"""

import abc
import contextvars
import dataclasses
import functools
import hashlib
import re
from pathlib import Path
from typing import Any

from mlir_smem import _core
from mlir_smem.errors import Error
from mlir_smem.triton._bound import may_exceed
from mlir_smem.triton._buffers import Buffer
from mlir_smem.triton._candidates import Candidate, Compiler
from mlir_smem.triton._explanation import Explanation
from mlir_smem.triton._fit import Search
from mlir_smem.triton._limit import add_column_limit, find_limit, get_chip
from mlir_smem.triton._passes import AddPass
from mlir_smem.triton._pipeline import Pipeline, may_grow, parse, print_generic
from mlir_smem.triton._replan import Settings, copy_module, replan_copy
from mlir_smem.triton._usage import (
    Limits,
    Usage,
    read_metadata_usage,
    read_module_usage,
)
from mlir_smem.triton._warnings import warn, warn_of_fit

METADATA_KEY = "smem"
"""In a kernel's metadata: the settings that it was compiled with, and the gain."""

is_bypassed = contextvars.ContextVar("is_bypassed", default=False)
"""While it is set, this thread's compiles get Triton's own backends."""


@functools.cache
def _hash_package() -> str:
    """Two builds of one version may plan differently."""
    digest = hashlib.sha256()
    for path in [Path(_core.__file__), *sorted(Path(__file__).parent.glob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def get_cache_key(settings: Settings) -> str:
    return f"-mlir-smem-{_core.VERSION}-{_hash_package()}-{settings}"


def _may_gain(module: Any, target: Any, settings: Settings, limit: int | None) -> bool:
    """Spares most small kernels the printing of their IR."""
    warps = module.get_int_attr("ttg.total-num-warps")
    threads = (warps or module.get_int_attr("ttg.num-warps")) * target.warp_size
    usage = read_module_usage(module)
    answer = _core.may_gain(
        get_chip(target),
        limit,
        settings.objective == "occupancy",
        usage.shared,
        usage.tmem_size,
        threads,
    )
    if answer is None:
        warn(
            f"the shared memory of {get_chip(target)} is not known, so no kernel is "
            "re-planned; give enable() a capacity, or objective='bytes'"
        )
    return bool(answer)


def _note_triton_usage(record: dict[str, Any], usage: Usage) -> None:
    record.setdefault("triton_bytes", usage.shared)
    if usage.tmem_size:
        record.setdefault("triton_columns", usage.tmem_size)
        record.setdefault("waits_added", 0)


class _Planning:
    """What we add to a backend."""

    triton_backend: Any
    settings: Settings
    pipeline: Pipeline
    target: Any

    _allocated: tuple[str, Any, AddPass] | None = None
    """The text of TTGIR that fits, and its module after `Pipeline.allocate`."""
    _as_written: str | None = None
    """Triton's own TTGIR, if a fitted kernel has taken its place."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if is_bypassed.get():
            return cls.triton_backend(*args, **kwargs)
        return super().__new__(cls)

    @functools.cached_property
    def limit(self) -> int | None:
        return find_limit(self.target, self.settings.capacity)

    def hash(self) -> str:
        from triton import knobs

        own = self.triton_backend.hash(self)
        # Triton 3.5 leaves this out of its key.
        consan = getattr(knobs.compilation, "enable_experimental_consan", False)
        return f"{own}{get_cache_key(self.settings)}-{self.limit}-{consan}"

    def _replan(self, module: Any, add: AddPass) -> tuple[str | None, Explanation]:
        settings = dataclasses.replace(self.settings, capacity=self.limit)
        ours = copy_module(module, add)
        return replan_copy(ours, module, add, settings, self.pipeline, self)

    def _improve(self, module: Any, add: AddPass, record: dict[str, Any]) -> Any:
        """The module to lower. Whatever goes wrong, Triton's own is still whole."""
        try:
            text, outcome = self._replan(module, add)
            if text is None:
                return module
            replanned = parse(text, module.context)
        except (Error, RuntimeError) as error:
            warn(f"{module.get_entry_func_name()} keeps Triton's placement: {error}")
            return module
        record["barriers_added"] = outcome.barriers_added
        record["fences_added"] = outcome.fences_added
        if outcome.tensor_memory:
            record["waits_added"] = outcome.tensor_memory.waits_added
        return replanned

    def _get_record(self, metadata: dict[str, Any]) -> dict[str, Any]:
        record: dict[str, Any] = metadata.setdefault(
            METADATA_KEY,
            {
                "settings": dataclasses.asdict(self.settings),
                "limit": self.limit,
                "barriers_added": 0,
                "fences_added": 0,
                "changes": [],
            },
        )
        return record

    def _measure(
        self, module: Any, add: AddPass, limits: Limits, *arguments: Any
    ) -> tuple[Usage, tuple[Buffer, ...]]:
        """What a module takes that has just been allocated and, if Triton's placement
        is too large, its buffers. Triton's passes for barriers are slow, and so run
        only where they can add bytes."""
        if may_grow(module):
            self.pipeline.synchronize(self, module, {}, *arguments)
        if limits.admit(usage := read_module_usage(module)):
            return usage, ()
        found = self._replan(module, add)[1]
        # A plan that would fit, but is not made, counts for nothing.
        is_near = not limits.admit(found.least_usage)
        return found.least_usage if is_near else found.usage, found.buffers

    def make_ttgir(
        self, module: Any, metadata: dict[str, Any], options: Any, *rest: Any
    ) -> Any:
        make_ttgir = super().make_ttgir  # type: ignore[misc]
        limit = self.limit
        if (
            not self.settings.fit
            or limit is None
            or self.pipeline.is_instrumented(self, options)
        ):
            return make_ttgir(module, metadata, options, *rest)
        # The usual form would lose the locations of the values that loops carry.
        ttir = print_generic(module, locations=True)
        module = make_ttgir(module, metadata, options, *rest)
        if not may_exceed(module, limit):
            return module

        # Triton goes on with a copy, and `place` with the module that was measured.
        text = print_generic(module, locations=True)
        copy = parse(text, module.context)
        add = self.pipeline.allocate(self, module, {}, options, *rest)
        limits = add_column_limit(self.target, limit)
        written = read_module_usage(module)
        if limits.admit(written) and not may_grow(module):
            self._allocated = text, module, add
            return copy

        def measure(module: Any, options: Any) -> tuple[Usage, tuple[Buffer, ...]]:
            add = self.pipeline.allocate(self, module, {}, options, *rest)
            return self._measure(module, add, limits, options, *rest)

        try:
            usage, buffers = self._measure(module, add, limits, options, *rest)
            if limits.admit(usage):
                return copy
            compiler = Compiler(make_ttgir, options, rest, module.context, measure)
            stages = max(options.num_stages, 1)
            stock = Candidate(_core.TritonProgram(text), stages, usage, buffers)
            best = Search(compiler, ttir, stock, limits).run()
            if not limits.admit(best.usage):
                self._get_record(metadata)["nearest_bytes"] = best.bytes
                if best.columns:
                    self._get_record(metadata)["nearest_columns"] = best.columns
                return copy
            fitted = compiler.load(best.program)
        except (Error, RuntimeError) as error:
            warn(f"{copy.get_entry_func_name()} cannot be fitted: {error}")
            return copy
        self._as_written = text
        _note_triton_usage(self._get_record(metadata), written)
        self._get_record(metadata).update(
            changes=list(dict.fromkeys(best.changes)),
            written_num_stages=options.num_stages,
            bytes_in_flight=best.bytes_in_flight,
        )
        metadata["num_stages"] = best.stages
        if "tensordesc_meta" in metadata:
            metadata["tensordesc_meta"] = fitted.get_tensordesc_metadata()
        return fitted

    def place(self, module: Any, metadata: dict[str, Any], *arguments: Any) -> Any:
        """Does `make_llir` up to the lowering, and returns the module to lower."""
        record = self._get_record(metadata)
        allocated, self._allocated = self._allocated, None
        # A hook of the user's may have changed the module since.
        if allocated and print_generic(module, locations=True) == allocated[0]:
            module, add = allocated[1:]
        else:
            add = self.pipeline.allocate(self, module, metadata, *arguments)
        self.pipeline.synchronize(self, module, metadata, *arguments)
        _note_triton_usage(record, read_module_usage(module))
        if _may_gain(module, self.target, self.settings, self.limit):
            return self._improve(module, add, record)
        return module

    def _lower(self, module: Any, *arguments: Any) -> Any:
        module = self.place(module, *arguments)
        return self.pipeline.lower(self, module, *arguments)

    def make_llir(
        self, module: Any, metadata: dict[str, Any], options: Any, *rest: Any
    ) -> Any:
        arguments = metadata, options, *rest
        record = self._get_record(metadata)
        if self.pipeline.is_instrumented(self, options):
            warn(
                "kernels keep Triton's placement while they are instrumented: the "
                "added passes may undo a plan"
            )
            lowered = super().make_llir(module, *arguments)  # type: ignore[misc]
            _note_triton_usage(record, read_metadata_usage(metadata))
            return lowered
        if self._as_written is None:
            return self._lower(module, *arguments)

        name = module.get_entry_func_name()
        try:
            lowered = self._lower(module, *arguments)
        except RuntimeError as error:
            # An autotuner skips a kernel that is too large, but not one that fails.
            warn(f"{name} cannot be fitted: {error}")
            del metadata[METADATA_KEY]
            metadata["num_stages"] = options.num_stages
            return self._lower(parse(self._as_written, module.context), *arguments)
        needed = Usage(record["triton_bytes"], record.get("triton_columns", 0))
        limits = add_column_limit(self.target, record["limit"])
        warn_of_fit(
            name, needed, limits, read_metadata_usage(metadata), record["changes"]
        )
        return lowered

    def make_ptx(self, llir: str, metadata: dict[str, Any], *rest: Any) -> str:
        """Where `ptxas` cannot avoid spills, it may keep a thread to 32 registers so
        that more blocks are resident, for which a fitted kernel has no room."""
        ptx: str = super().make_ptx(llir, metadata, *rest)  # type: ignore[misc]
        if not self._get_record(metadata)["changes"] or "\n.maxnreg " in ptx:
            return ptx
        return re.sub(r"(?m)^\.reqntid .*", r"\g<0>\n.minnctapersm 1", ptx)


class _SharesInstrumentation(abc.ABCMeta):
    """Before Triton 3.9, Proton sets its passes on the class in the table of backends,
    and Triton reads them from its own class, which is the base of ours."""

    @property
    def instrumentation(cls) -> Any:
        return get_triton_backend(cls).instrumentation

    @instrumentation.setter
    def instrumentation(cls, passes: Any) -> None:
        get_triton_backend(cls).instrumentation = passes

    @instrumentation.deleter
    def instrumentation(cls) -> None:
        cls.instrumentation = None


def make_backend_class(base: Any, settings: Settings) -> Any:
    """Raises `UnsupportedTriton`."""
    members = {"triton_backend": base, "settings": settings, "pipeline": Pipeline(base)}
    return _SharesInstrumentation("Planning", (_Planning, base), members)


def get_triton_backend(backend_class: Any) -> Any:
    """Triton's own class, whether or not we have taken its place."""
    return getattr(backend_class, "triton_backend", backend_class)


def get_record(compiled: Any) -> dict[str, Any]:
    """Empty for a kernel that was compiled without us."""
    return getattr(compiled.metadata, METADATA_KEY, {})


def get_settings(compiled: Any) -> Settings | None:
    record = get_record(compiled)
    return Settings(**record["settings"]) if record else None
