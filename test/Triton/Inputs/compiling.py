"""Compiles no further than a test needs."""

import hashlib
from contextlib import contextmanager
from pathlib import Path

import pytest
import triton
from assembly import AMDGCN, PTX, read_assembly
from assembly_order import compare
from assembly_source import strip_locations
from triton._C.libtriton import amd, llvm, nvidia
from triton.backends import backends

from mlir_smem.triton import disable, enable
from mlir_smem.triton._backends import get_triton_backend
from mlir_smem.triton._passes import run
from mlir_smem.triton._pipeline import Pipeline
from mlir_smem.triton._usage import read_kernel_usage


class _Lowering(Exception):
    """Leaves `make_llir` with its pass manager."""


def _refuse_to_lower(manager, *arguments):
    raise _Lowering(manager)


def _note_size(module, metadata):
    metadata["shared"] = module.get_int_attr("ttg.shared")
    metadata["tmem_size"] = module.get_int_attr("ttg.tensor_memory_size")
    return ""


def _skip_assembly(backend, source, metadata, *rest):
    metadata["name"] = "kernel"
    return ""


def _skip_lowering(patch, backend_class, passes):
    add_stages = backend_class.add_stages

    def add_shorter_stages(backend, stages, *arguments):
        add_stages(backend, stages, *arguments)
        make_llir = stages["llir"]

        def make_plan(module, metadata):
            try:
                return make_llir(module, metadata)
            except _Lowering as stop:
                run(stop.args[0], module, "make_llir")
                return _note_size(module, metadata)

        stages["llir"] = make_plan

    patch.setattr(backend_class, "add_stages", add_shorter_stages)
    patch.setattr(passes.ttgpuir, "add_to_llvmir", _refuse_to_lower)


@contextmanager
def stop_at(stage):
    """Ends compiles at `"assembly"`, at `"llir"` before LLVM's optimiser, or at the
    `"plan"`, before Triton's lowering. Each has its own cache for the whole process."""
    cuda, hip = (get_triton_backend(backends[v].compiler) for v in ("nvidia", "amd"))
    with pytest.MonkeyPatch.context() as patch:
        root = triton.knobs.cache.dir.partition("/until-")[0]
        patch.setenv("TRITON_CACHE_DIR", f"{root}/until-{stage}")
        patch.setattr(cuda, "make_cubin", lambda *_: b"")
        patch.setattr(hip, "make_hsaco", lambda *_: b"")
        if stage != "assembly":
            patch.setattr(llvm, "optimize_module", lambda *_, **__: None)
            patch.setattr(cuda, "make_ptx", _skip_assembly)
            patch.setattr(hip, "make_amdgcn", _skip_assembly)
        if stage == "plan":
            _skip_lowering(patch, cuda, nvidia.passes)
            _skip_lowering(patch, hip, amd.passes)
            patch.setattr(Pipeline, "lower", lambda *a, **_: _note_size(*a[2:4]))
        yield


class Subject:
    """A kernel as a TTGIR file, so that a line in its assembly names one op."""

    def __init__(self, case, kernel=None):
        """`kernel` is a result of `case.compile`, if there is one at hand."""
        if kernel is None:
            with stop_at("plan"), enable(objective="bytes"):
                kernel = case.compile()
        self.options = case.options
        self.target = kernel.metadata.target
        self.is_cuda = self.target.backend == "cuda"
        self.ttgir = strip_locations(kernel.asm["ttgir"])
        name = hashlib.sha256(self.ttgir.encode()).hexdigest()[:16]
        self.path = Path(triton.knobs.cache.dir, f"{name}.ttgir")
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(self.ttgir, encoding="utf-8")

    def _compile(self):
        return triton.compile(str(self.path), self.target, self.options)

    def compile_stock(self, stage="assembly"):
        with stop_at(stage), disable():
            return self._compile()

    def compile_ours(self):
        """To machine code, which shows that the assembler accepts what we add."""
        with enable(objective="bytes"):
            return self._compile()

    def compile_assembly(self, **settings):
        with stop_at("assembly"), enable(**settings):
            return self._compile()

    def compile_racy(self):
        return self.compile_assembly(objective="bytes", insert_barriers=False)

    def get_assembly(self, kernel):
        return kernel.asm["ptx" if self.is_cuda else "amdgcn"]

    def read(self, assembly):
        return read_assembly(assembly, PTX if self.is_cuda else AMDGCN)

    def compare_with_stock(self, assembly):
        stock = self.get_assembly(self.compile_stock())
        return compare(self.read(stock), self.read(assembly))

    def check_order(self):
        """Requires a gain, and that no order of the stock assembly is lost."""
        ours = self.compile_ours()
        taken, stock = map(read_kernel_usage, (ours, self.compile_stock()))
        assert taken.shared < stock.shared or taken.tmem_size < stock.tmem_size
        found = self.compare_with_stock(self.get_assembly(ours))
        print(f"{found.accesses} accesses compared, and not {found.unmatched}")
        assert not found.lost, f"{found.lost}, in the lines of {self.path}"
        assert found.accesses > 4 * len(found.unmatched)
