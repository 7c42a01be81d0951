"""Lets the Gluon of Triton 3.5 compile the tests' kernels."""

import dataclasses

from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language._core import builtin
from triton.experimental.gluon.language._core import warp_specialize as own_specialize
from triton.experimental.gluon.language._semantic import GluonSemantic


def transpose(semantic, buffer, order):
    """Of a matrix. Triton's own crashes when it reads the result's layout back."""
    layout = buffer.layout
    if isinstance(layout, gl.NVMMASharedLayout):
        layout = dataclasses.replace(layout, transposed=not layout.transposed)
    else:
        layout = dataclasses.replace(layout, order=layout.order[::-1])
    handle = semantic.builder.create_memdesc_trans(buffer.handle, order)
    shape = buffer.shape[::-1]
    return gl.shared_memory_descriptor(handle, buffer.dtype, shape, layout, shape)


@builtin
def specialize(partitions, warps, registers, _semantic=None, _generator=None):
    """With the later signature, for one worker."""
    (default, default_arguments), (worker, arguments) = partitions
    old = default_arguments, default, arguments, [worker], warps, registers
    return own_specialize(*old, _semantic=_semantic, _generator=_generator)


def update(monkeypatch):
    monkeypatch.setattr(GluonSemantic, "memdesc_trans", transpose)
    monkeypatch.setattr(gl, "warp_specialize", specialize)
