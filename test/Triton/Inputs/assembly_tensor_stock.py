"""Triton's own PTX, even for a kernel that asks for too much tensor memory."""

import pytest
import triton
from compiling import stop_at
from triton._C.libtriton import ir, nvidia
from triton.backends import backends

from mlir_smem.triton import disable
from mlir_smem.triton._backends import get_triton_backend
from mlir_smem.triton._passes import run

_MOST_COLUMNS = 512


class _Allocated(Exception):
    """Leaves `make_llir` with its pass manager."""


def _understate_size(patch) -> None:
    """Runs `make_llir` as far as the allocation, and then again without it."""
    backend = get_triton_backend(backends["nvidia"].compiler)
    passes, name = nvidia.passes.ttnvgpuir, "add_allocate_tensor_memory"
    make_llir, allocate = backend.make_llir, getattr(passes, name)

    def allocate_and_leave(manager):
        allocate(manager)
        raise _Allocated(manager)

    def make_llir_in_halves(self, module, *rest):
        patch.setattr(passes, name, allocate_and_leave)
        with pytest.raises(_Allocated) as stop:
            make_llir(self, module, *rest)
        run(stop.value.args[0], module, "make_llir")
        size = ir.builder(module.context).get_int32_attr(_MOST_COLUMNS)
        module.set_attr("ttg.tensor_memory_size", size)
        patch.setattr(passes, name, lambda manager: None)
        return make_llir(self, module, *rest)

    patch.setattr(backend, "make_llir", make_llir_in_halves)
    patch.setenv("TRITON_CACHE_DIR", f"{triton.knobs.cache.dir}-understated")


def compile_reference(subject) -> str:
    """Triton lowers a kernel that is too large to a trap. Such a one keeps its offsets
    here, but allocates only what there is."""
    stock = subject.compile_stock()
    if stock.metadata.tmem_size > _MOST_COLUMNS:
        with stop_at("assembly"), disable(), pytest.MonkeyPatch.context() as patch:
            _understate_size(patch)
            stock = triton.compile(str(subject.path), subject.target, subject.options)
    return stock.asm["ptx"]
