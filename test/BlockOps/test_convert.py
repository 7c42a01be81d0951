"""smem.indices and smem.convert_layout, against NumPy."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S %{pytest} %s

from random import Random

import numpy as np
import pytest
from kernels import Kernel, Share, make_conversion, pick_form, seeds

from smem_dev.tiles.layouts import Blocked, Cluster, DotOperand, Mfma, Mma
from smem_dev.tiles.sample import (
    Threads,
    permute_in_warps,
    pick_layout,
    pick_shape,
    pick_threads,
)

ELEMENTS = [
    *("i1", "i2", "i4", "i7", "i8", "f8E4M3FN", "f4E2M1FN", "f16", "bf16"),
    *("i24", "f32", "i48", "i64", "f64", "index", "!llvm.ptr<1>"),
]

NVIDIA, AMD = Threads(32, 4), Threads(64, 4)
ROWS = Blocked([1, 8], [4, 8], [4, 1], [1, 0])
COLUMNS = Blocked([8, 1], [8, 4], [1, 4], [0, 1])
ROWS_32 = Blocked([1, 8], [8, 4], [4, 1], [1, 0])
COLUMNS_32 = Blocked([8, 1], [4, 8], [1, 4], [0, 1])
WIDE_ROWS = Blocked([1, 8], [8, 8], [4, 1], [1, 0])
WIDE_COLUMNS = Blocked([8, 1], [8, 8], [1, 4], [0, 1])


@pytest.mark.parametrize("seed", seeds(8))
def test_indices(seed, tmp_path):
    random = Random(seed)
    threads = pick_threads(random)
    kernel = Kernel(threads)
    for _ in range(6):
        shape = pick_shape(random, threads)
        layout = pick_layout(random, threads, shape)
        places = layout.places(shape)
        for dim in range(len(shape)):
            share = Share("", places.shape[3], "index")
            share.name = kernel.define(
                f"smem.indices dim {dim} layout {layout} tile {shape} : {share.type}"
            )
            kernel.expect(share, places[..., dim].reshape(kernel.count, -1))
    kernel.check(tmp_path, pick_form(random))


def test_the_accumulator_is_that_of_the_ptx_manual():
    lane, i = np.indices((32, 4))
    expected = np.stack([lane // 4 + 8 * (i // 2), lane % 4 * 2 + i % 2], axis=-1)
    assert (Mma([1, 1]).places([16, 8])[0, 0] == expected).all()


@pytest.mark.parametrize("seed", seeds(64))
def test_random_conversions_are_right_and_have_no_conflicts(seed, tmp_path):
    random = Random(seed)
    threads = pick_threads(random)
    shape = pick_shape(random, threads)
    source, target = (pick_layout(random, threads, shape) for _ in range(2))
    element = ELEMENTS[seed % len(ELEMENTS)]
    kernel = make_conversion(random, threads, shape, source, target, element)
    assert kernel.check(tmp_path, pick_form(random)) == 0


@pytest.mark.parametrize("seed", seeds(24))
def test_what_stays_in_a_warp_needs_no_scratch(seed, tmp_path):
    random = Random(seed)
    threads = pick_threads(random)
    shape = pick_shape(random, threads)
    source = pick_layout(random, threads, shape)
    target = permute_in_warps(random, source, shape)
    element = random.choice(ELEMENTS)
    kernel = make_conversion(random, threads, shape, source, target, element)
    kernel.check(tmp_path, pick_form(random))
    assert kernel.scratch == 0


@pytest.mark.parametrize("element", ["i8", "f16", "f32", "f64"])
@pytest.mark.parametrize(
    ("threads", "source", "target"),
    [
        (NVIDIA, ROWS, COLUMNS),
        (NVIDIA, Mma([2, 2]), ROWS),
        (NVIDIA, Mma([4, 1], 64), ROWS),
        (AMD, WIDE_ROWS, WIDE_COLUMNS),
        (AMD, Mfma([2, 2], 32, transposed=True), WIDE_ROWS),
    ],
)
def test_common_conversions_have_no_conflicts(
    threads, source, target, element, tmp_path
):
    kernel = make_conversion(Random(0), threads, [64, 64], source, target, element)
    assert kernel.scratch > 0
    assert kernel.check(tmp_path) == 0


@pytest.mark.parametrize(
    ("element", "k_width", "shuffles"), [("f16", 2, False), ("f8E4M3FN", 4, True)]
)
def test_mma_to_operand_needs_no_scratch(element, k_width, shuffles, tmp_path):
    mma = Mma([4, 1])
    operand = DotOperand(0, k_width, mma)
    kernel = make_conversion(Random(0), NVIDIA, [64, 64], mma, operand, element)
    kernel.check(tmp_path)
    assert kernel.scratch == 0
    assert ("gpu.shuffle" in kernel.plan("--smem-lower")) == shuffles


@pytest.mark.parametrize(
    ("element", "bits"),
    [("i1", 1), ("i4", 4), ("f16", 16), ("!llvm.ptr<1>", 64), ("index", 64)],
)
def test_elements_have_their_true_sizes(element, bits):
    kernel = make_conversion(Random(0), NVIDIA, [32, 32], ROWS_32, COLUMNS_32, element)
    assert kernel.scratch == 32 * 32 * bits // 8


def test_a_larger_tile_takes_more_passes_and_no_more_bytes():
    sizes = [
        make_conversion(Random(0), NVIDIA, [n, 64], Mma([2, 2]), ROWS, "f32").scratch
        for n in (128, 256, 512)
    ]
    assert sizes == [sizes[0]] * 3
    assert sizes[0] <= 64 * 64 * 4


@pytest.mark.parametrize("crosses", [False, True])
def test_blocks_stage_their_whole_share_only_if_it_moves_between_them(
    crosses, tmp_path
):
    source = Cluster([2, 1], [2, 1], [1, 0], Mma([2, 2]))
    blocks = [1, 2] if crosses else [2, 1]
    target = Cluster(blocks, blocks, [1, 0], ROWS)
    threads = Threads(32, 4, 2)
    kernel = make_conversion(Random(0), threads, [128, 128], source, target, "f32")
    kernel.check(tmp_path)
    assert (kernel.scratch == 64 * 128 * 4) == crosses
    assert ("nvvm.mapa" in kernel.plan("--smem-lower")) == crosses
