"""Gluon kernels in which a buffer is dead for a while between its allocation and its
last use. Triton holds its bytes throughout, and we give them to another buffer."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper

N = gl.constexpr(64)
ROWS = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0]))
COLUMNS = gl.constexpr(gl.BlockedLayout([8, 1], [8, 4], [1, 4], [0, 1]))
PLAIN = gl.constexpr(gl.SwizzledSharedLayout(8, 1, 8, [1, 0]))
OPERAND = gl.constexpr(gl.NVMMASharedLayout(128, 16, 2))
PRODUCT = gl.constexpr(gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16]))

# Triton has renamed it.
tma_load = getattr(hopper.tma, "async_load", hopper.tma.async_copy_global_to_shared)


@gluon.jit
def tile(base, index, layout: gl.constexpr):
    """The addresses of one N x N tile in an array of them."""
    rows = gl.arange(0, N, gl.SliceLayout(1, layout))[:, None]
    columns = gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]
    return base + index * N * N + rows * N + columns


@gluon.jit
def refill(x, y, n):
    """A layout conversion runs between the load of a slot and its refill."""
    slot = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    slot.store(gl.load(tile(x, 0, ROWS)))
    for i in range(n):
        turned = gl.convert_layout(slot.load(COLUMNS), ROWS)
        gl.store(tile(y, i, ROWS), turned)
        slot.store(gl.load(tile(x, i + 1, ROWS)))
    gl.store(tile(y, n, COLUMNS), slot.load(COLUMNS))


@gluon.jit
def branch(x, y, n):
    """Only some iterations use the second buffer."""
    slot = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    slot.store(gl.load(tile(x, 0, ROWS)))
    for i in range(n):
        value = slot.load(COLUMNS)
        if i % 3 == 0:
            other = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN, value)
            value = other.permute([1, 0]).load(COLUMNS)
        gl.store(tile(y, i, COLUMNS), value)
        slot.store(gl.load(tile(x, i + 1, ROWS)))
    gl.store(tile(y, n, COLUMNS), slot.load(COLUMNS))


@gluon.jit
def to_tma(source, x, y, n):
    """TMA fills the bytes of the slot, and wgmma reads them."""
    slot = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    slot.store(gl.load(tile(x, 0, ROWS)))
    ready = gl.allocate_shared_memory(gl.int64, [1], hopper.mbarrier.MBarrierLayout())
    hopper.mbarrier.init(ready, count=1)
    for i in range(n):
        addend = slot.load(PRODUCT).to(gl.float32)
        operand = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
        hopper.mbarrier.expect(ready, N * N * 2)
        tma_load(source, [i * N, 0], ready, operand)
        hopper.mbarrier.wait(ready, i & 1)
        pending = hopper.warpgroup_mma(operand, operand, addend, is_async=True)
        product = hopper.warpgroup_mma_wait(0, deps=[pending])
        slot.store(product.to(gl.float16))
    hopper.mbarrier.invalidate(ready)
    gl.store(tile(y, 0, ROWS), slot.load(ROWS))


@gluon.jit
def from_wgmma(x, y, n):
    """The operand of a wgmma takes turns with a layout conversion."""
    slot = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    for i in range(n):
        slot.store(gl.load(tile(x, i, ROWS)))
        hopper.fence_async_shared()
        zeros = gl.zeros([N, N], gl.float32, PRODUCT)
        pending = hopper.warpgroup_mma(slot, slot, zeros, is_async=True)
        product = hopper.warpgroup_mma_wait(0, deps=[pending])
        gl.store(
            tile(y, i, COLUMNS), gl.convert_layout(product.to(gl.float16), COLUMNS)
        )


@gluon.jit
def idle():
    pass


@gluon.jit
def specialized(x, y, n):
    """The bytes change hands among the warps of one partition."""
    gl.warp_specialize([(idle, ()), (refill, (x, y, n))], [4], [128])
