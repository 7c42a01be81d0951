"""Gluon kernels in which bytes change hands while an asynchronous access is in flight.

All are right under Triton's own placement.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from smem_dev.triton.cases import Case
from smem_dev.triton.reusing_kernels import OPERAND, PLAIN, PRODUCT, ROWS, N, idle, tile

# Triton has renamed these.
start_copy = getattr(async_copy, "async_load", async_copy.async_copy_global_to_shared)
tma_load = getattr(tma, "async_load", tma.async_copy_global_to_shared)
tma_store = getattr(tma, "async_store", None) or tma.async_copy_shared_to_global

# Triton 3.5 lacks it.
tdm = getattr(getattr(gl.amd, "gfx1250", None), "tdm", None)

UNSWIZZLED = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))
# For two warp groups.
WIDE_ROWS = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [8, 1], [1, 0]))
WIDE_PRODUCT = gl.constexpr(gl.NVMMADistributedLayout([3, 0], [4, 2], [16, 32, 16]))


@gluon.jit
def turn(buffer, layout: gl.constexpr):
    return buffer.permute([1, 0]).load(layout)


@gluon.jit
def wgmma_refill(x, y, n, BRANCH: gl.constexpr):
    """Two warp groups multiply by `b`, so a barrier must precede its refill. `first`
    passes its bytes to `second` before the wait, with `BRANCH` in some trips only."""
    a = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    b = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    first = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    second = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    a.store(gl.load(tile(x, 0, WIDE_ROWS)))
    b.store(gl.load(tile(x, 1, WIDE_ROWS)))
    total = gl.zeros([N, N], gl.float32, WIDE_PRODUCT)
    for i in range(n):
        first.store(gl.load(tile(x, 2 * i + 2, WIDE_ROWS)))
        following = gl.load(tile(x, 2 * i + 3, WIDE_ROWS))
        hopper.fence_async_shared()
        pending = hopper.warpgroup_mma(a, b, total, is_async=True)
        turned = turn(first, WIDE_ROWS)
        if BRANCH:
            if i % 3 == 0:
                second.store(turned)
            else:
                second.permute([1, 0]).store(turned)
        else:
            second.store(turned)
        total, _, _ = hopper.warpgroup_mma_wait(0, deps=[pending, a, b])
        b.store(following)
        gl.store(tile(y, i + 1, WIDE_ROWS), turn(second, WIDE_ROWS))
    gl.store(tile(y, 0, WIDE_PRODUCT), total.to(gl.float16))


@gluon.jit
def wgmma_displaced(x, y, n):
    """Triton has a barrier before `second` is stored, for the sake of `kept`. If it
    sees ours before that, it moves its own to where the wgmma is in flight."""
    b = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    first = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    second = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    kept = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    late = gl.allocate_shared_memory(gl.float16, [N, N], PLAIN)
    total = gl.zeros([N, N], gl.float32, WIDE_PRODUCT)
    for i in range(n):
        value = gl.load(tile(x, i, WIDE_ROWS))
        b.store(value)
        first.store(value)
        kept.store(value)
        late.store(value)
        hopper.fence_async_shared()
        value += turn(first, WIDE_ROWS) + turn(kept, WIDE_ROWS)
        second.store(value)
        value += turn(late, WIDE_ROWS)
        kept.store(value)
        pending = hopper.warpgroup_mma(b, b, total, is_async=True)
        late.store(value)
        total, _ = hopper.warpgroup_mma_wait(0, deps=[pending, b])
        b.store(value)
        value = turn(second, WIDE_ROWS) + turn(kept, WIDE_ROWS) + turn(late, WIDE_ROWS)
        gl.store(tile(y, i + 1, WIDE_ROWS), value + turn(b, WIDE_ROWS))
    gl.store(tile(y, 0, WIDE_PRODUCT), total.to(gl.float16))


@gluon.jit
def wgmma_in_worker(x, y, n):
    gl.warp_specialize([(idle, ()), (wgmma_refill, (x, y, n, False))], [8], [128])


@gluon.jit
def tdm_load(x, y, n):
    """Each wave waits only for its own part of `arriving`, and then reads all of it."""
    arriving = gl.allocate_shared_memory(gl.float16, [N, N], UNSWIZZLED)
    first = gl.allocate_shared_memory(gl.float16, [N, N], UNSWIZZLED)
    second = gl.allocate_shared_memory(gl.float16, [N, N], UNSWIZZLED)
    source = tdm.make_tensor_descriptor(x, [n * N, N], [N, 1], [N, N], UNSWIZZLED)
    for i in range(n):
        first.store(gl.load(tile(x, i, ROWS)))
        turned = turn(first, ROWS)
        tdm.async_load(source, [i * N, 0], arriving)
        second.store(turned)
        tdm.async_wait(0)
        gl.store(tile(y, i, ROWS), turn(arriving, ROWS))
        gl.store(tile(y, n + i, ROWS), turn(second, ROWS))


@gluon.jit
def copy_to_wgmma(source, x, y):
    """`a` needs a fence while the copy to `b` is in flight, and `b` one after it."""
    a = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    b = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    ready = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(ready, count=1)
    start_copy(b, tile(x, 0, ROWS))
    async_copy.commit_group()
    slot = gl.allocate_shared_memory(
        gl.float16, [N, N], PLAIN, gl.load(tile(y, 0, ROWS))
    )
    addend = slot.load(PRODUCT).to(gl.float32)
    mbarrier.expect(ready, N * N * 2)
    tma_load(source, [0, 0], ready, a)
    mbarrier.wait(ready, 0)
    async_copy.wait_group(0)
    product = hopper.warpgroup_mma(a, b, addend)
    mbarrier.invalidate(ready)
    gl.store(tile(y, 0, PRODUCT), product.to(gl.float16))


@gluon.jit
def start_store(source, x, outgoing):
    outgoing.store(gl.load(tile(x, 0, ROWS)))
    hopper.fence_async_shared()
    tma_store(source, [0, 0], outgoing)


@gluon.jit
def finish_store():
    tma.store_wait(0)


@gluon.jit
def worker_store(source, x, y):
    """The default warps wait for their own store, while a worker's is in flight."""
    outgoing = gl.allocate_shared_memory(gl.float16, [N, N], OPERAND)
    own = gl.allocate_shared_memory(
        gl.float16, [N, N], OPERAND, gl.load(tile(x, 1, ROWS))
    )
    hopper.fence_async_shared()
    tma_store(source, [N, 0], own)
    gl.warp_specialize([(idle, ()), (start_store, (source, x, outgoing))], [4], [128])
    tma.store_wait(0)
    own._keep_alive()
    later = gl.allocate_shared_memory(gl.float16, [2, N, N], OPERAND)
    later.index(0).store(gl.load(tile(x, 2, ROWS)))
    later.index(1).store(gl.load(tile(x, 3, ROWS)))
    gl.store(tile(y, 0, ROWS), turn(later.index(0), ROWS) + turn(later.index(1), ROWS))
    gl.warp_specialize([(idle, ()), (finish_store, ())], [4], [128])
    outgoing._keep_alive()


def make_case(function, target="sm90", warps=4, **constants):
    descriptor = f"tensordesc<fp16[64, 64],{OPERAND.value!r}>"
    types = {"*fp16": "x y", descriptor: "source"}
    config = {"num_warps": warps, **constants}
    return Case(function.__name__, function, types, config, target)
