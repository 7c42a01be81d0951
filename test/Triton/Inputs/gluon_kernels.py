"""Kernels in Gluon, where the author allocates and synchronises shared memory.

Each works on row-major matrices of fp16, in tiles of 128 by 64 or 64 by 64.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

# Triton has renamed these.
tma_load = getattr(tma, "async_load", None) or tma.async_copy_global_to_shared
tma_store = getattr(tma, "async_store", None) or tma.async_copy_shared_to_global

SWIZZLED = gl.constexpr(gl.NVMMASharedLayout(128, element_bitwidth=16, rank=2))
BARRIER = gl.constexpr(mbarrier.MBarrierLayout())


@gluon.jit
def describe(matrix, M, N, ROWS: gl.constexpr):
    return tma.make_tensor_descriptor(matrix, [M, N], [N, 1], [ROWS, 64], SWIZZLED)


@gluon.jit
def load_operands(a_desc, b_desc, k, arrived, a_tile, b_tile):
    mbarrier.expect(arrived, (128 * 64 + 64 * 64) * 2)
    tma_load(a_desc, [gl.program_id(0) * 128, k], arrived, a_tile)
    tma_load(b_desc, [k, gl.program_id(1) * 64], arrived, b_tile)


@gluon.jit
def store_result(c_desc, c_tile):
    hopper.fence_async_shared()
    tma_store(c_desc, [gl.program_id(0) * 128, gl.program_id(1) * 64], c_tile)
    tma.store_wait(0)


@gluon.jit
def wgmma_matmul(a, b, c, M, N, K):
    """For sm90 and four warps."""
    a_desc = describe(a, M, K, 128)
    b_desc = describe(b, K, N, 64)
    c_desc = describe(c, M, N, 128)
    a_tile = gl.allocate_shared_memory(gl.float16, [128, 64], SWIZZLED)
    b_tile = gl.allocate_shared_memory(gl.float16, [64, 64], SWIZZLED)
    arrived = gl.allocate_shared_memory(gl.int64, [1], BARRIER)
    mbarrier.init(arrived, count=1)

    layout: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16])
    total = gl.zeros([128, 64], gl.float32, layout)
    for step in range(K // 64):
        load_operands(a_desc, b_desc, step * 64, arrived, a_tile, b_tile)
        mbarrier.wait(arrived, step & 1)
        total = hopper.warpgroup_mma(a_tile, b_tile, total, is_async=True)
        total, _, _ = hopper.warpgroup_mma_wait(0, deps=[total, a_tile, b_tile])
    mbarrier.invalidate(arrived)

    c_tile = gl.allocate_shared_memory(gl.float16, [128, 64], SWIZZLED)
    c_tile.store(total.to(gl.float16))
    store_result(c_desc, c_tile)


@gluon.jit
def produce(a_desc, b_desc, a_ring, b_ring, full, empty, steps):
    for step in range(steps):
        slot = step % 2
        mbarrier.wait(empty.index(slot), (step // 2 & 1) ^ 1)
        a_tile, b_tile = a_ring.index(slot), b_ring.index(slot)
        load_operands(a_desc, b_desc, step * 64, full.index(slot), a_tile, b_tile)


@gluon.jit
def consume(a_ring, b_ring, full, empty, done, total, steps):
    for step in range(steps):
        slot = step % 2
        mbarrier.wait(full.index(slot), step // 2 & 1)
        a_tile, b_tile = a_ring.index(slot), b_ring.index(slot)
        blackwell.tcgen05_mma(a_tile, b_tile, total, use_acc=step > 0)
        blackwell.tcgen05_commit(empty.index(slot))
    blackwell.tcgen05_commit(done)


@gluon.jit
def specialized_matmul(a, b, c, M, N, K):
    """For sm100 and four warps. A fifth loads into a ring of two slots."""
    a_desc = describe(a, M, K, 128)
    b_desc = describe(b, K, N, 64)
    c_desc = describe(c, M, N, 128)
    a_ring = gl.allocate_shared_memory(gl.float16, [2, 128, 64], SWIZZLED)
    b_ring = gl.allocate_shared_memory(gl.float16, [2, 64, 64], SWIZZLED)
    full = gl.allocate_shared_memory(gl.int64, [2, 1], BARRIER)
    empty = gl.allocate_shared_memory(gl.int64, [2, 1], BARRIER)
    done = gl.allocate_shared_memory(gl.int64, [1], BARRIER)
    for slot in gl.static_range(2):
        mbarrier.init(full.index(slot), count=1)
        mbarrier.init(empty.index(slot), count=1)
    mbarrier.init(done, count=1)

    columns: gl.constexpr = blackwell.TensorMemoryLayout([128, 64], col_stride=1)
    total = blackwell.allocate_tensor_memory(gl.float32, [128, 64], columns)
    gl.warp_specialize(
        [
            (consume, (a_ring, b_ring, full, empty, done, total, K // 64)),
            (produce, (a_desc, b_desc, a_ring, b_ring, full, empty, K // 64)),
        ],
        worker_num_warps=[1],
        worker_num_regs=[40],
    )
    mbarrier.wait(done, 0, deps=[a_ring, b_ring])
    for slot in gl.static_range(2):
        mbarrier.invalidate(full.index(slot))
        mbarrier.invalidate(empty.index(slot))
    mbarrier.invalidate(done)

    row_per_thread: gl.constexpr = gl.BlockedLayout([1, 64], [32, 1], [4, 1], [0, 1])
    c_tile = gl.allocate_shared_memory(gl.float16, [128, 64], SWIZZLED)
    c_tile.store(total.load(row_per_thread).to(gl.float16))
    store_result(c_desc, c_tile)


@gluon.jit
def padded_transpose(x, y, PADDED: gl.constexpr):
    """For four wavefronts of 64 threads. `PADDED` is the layout of the tile."""
    by_rows: gl.constexpr = gl.BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0])
    rows = gl.arange(0, 64, gl.SliceLayout(1, by_rows))
    columns = gl.arange(0, 64, gl.SliceLayout(0, by_rows))
    offsets = gl.program_id(0) * 64 * 64 + rows[:, None] * 64 + columns[None, :]
    tile = gl.allocate_shared_memory(gl.float16, [64, 64], PADDED)
    tile.store(gl.load(x + offsets))
    gl.store(y + offsets, tile.permute([1, 0]).load(by_rows))


@gluon.jit
def padded_sum(x, y, steps, PADDED: gl.constexpr):
    """As above. The two tiles are never needed together, which Triton does not see."""
    by_rows: gl.constexpr = gl.BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0])
    rows = gl.arange(0, 64, gl.SliceLayout(1, by_rows))
    columns = gl.arange(0, 64, gl.SliceLayout(0, by_rows))
    offsets = rows[:, None] * 64 + columns[None, :]
    first = gl.allocate_shared_memory(gl.float16, [64, 64], PADDED)
    second = gl.allocate_shared_memory(gl.float16, [64, 64], PADDED)
    total = gl.zeros([64, 64], gl.float16, by_rows)
    for step in range(steps):
        first.store(gl.load(x + step * 64 * 64 + offsets))
        total += first.permute([1, 0]).load(by_rows)
        second.store(total)
        total = second.permute([1, 0]).load(by_rows)
    gl.store(y + offsets, total)
