"""A Gluon kernel in which Triton holds a buffer's columns while its contents are dead.

It has no loop and initialises each mbarrier once, so that SentryWard can judge it.
"""

import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier

from smem_dev.triton.reusing_kernels import OPERAND, N

M = gl.constexpr(128)
# The second field is `unpacked` in Triton 3.5, and a stride of columns later.
_WHOLE = True if triton.__version__.startswith("3.5.") else 1
ACCUMULATOR = gl.constexpr(blackwell.TensorMemoryLayout((128, 64), _WHOLE))
WIDE_ACCUMULATOR = gl.constexpr(blackwell.TensorMemoryLayout((128, 128), _WHOLE))
# Each of two warp groups takes half of the columns.
LANES = gl.constexpr(gl.BlockedLayout([1, 32], [32, 1], [4, 2], [0, 1]))
WIDE_LANES = gl.constexpr(gl.BlockedLayout([1, 64], [32, 1], [4, 2], [0, 1]))
ROWS = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [8, 1], [1, 0]))


@gluon.jit
def tile(base, height: gl.constexpr, width: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, height, gl.SliceLayout(1, layout))[:, None]
    columns = gl.arange(0, width, gl.SliceLayout(0, layout))[None, :]
    return base + rows * width + columns


@gluon.jit
def make_operand(x, height: gl.constexpr, width: gl.constexpr):
    value = gl.load(tile(x, height, width, ROWS))
    return gl.allocate_shared_memory(gl.float16, [height, width], OPERAND, value)


@gluon.jit
def make_mbarrier():
    made = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(made, count=1)
    return made


@gluon.jit
def two_products(x, y):
    """For 8 warps. `wide` is allocated early, and filled only after the load of
    `narrow`. If the two share columns, one warp group stores where the other loads."""
    narrow = blackwell.allocate_tensor_memory(gl.float32, [M, N], ACCUMULATOR)
    wide = blackwell.allocate_tensor_memory(gl.float32, [M, M], WIDE_ACCUMULATOR)
    a = make_operand(x, M, N)
    b = make_operand(x, N, N)
    c = make_operand(x, N, M)
    narrow_done = make_mbarrier()
    wide_done = make_mbarrier()
    blackwell.fence_async_shared()

    blackwell.tcgen05_mma(a, b, narrow, use_acc=False, mbarriers=[narrow_done])
    mbarrier.wait(narrow_done, 0)
    first = narrow.load(LANES)
    wide.store(gl.full([M, M], 1, gl.float32, WIDE_LANES))
    blackwell.tcgen05_mma(a, c, wide, mbarriers=[wide_done])
    mbarrier.wait(wide_done, 0)
    second = wide.load(WIDE_LANES)

    gl.store(tile(y, M, N, LANES), first.to(gl.float16))
    gl.store(tile(y + M * N, M, M, WIDE_LANES), second.to(gl.float16))
    mbarrier.invalidate(narrow_done)
    mbarrier.invalidate(wide_done)
