"""Kernels that ask for more tensor memory than sm_100 has, one for each remedy."""

from typing import Any

import triton
import triton.language as tl

from smem_dev.triton import kernels
from smem_dev.triton.cases import Case
from smem_dev.triton.kernels import tile


@triton.jit
def products(x, w, y, n, M: tl.constexpr, D: tl.constexpr, LAYERS: tl.constexpr):
    """A loop with many small products, of which few are needed at once. Triton hoists
    an accumulator for each out of the loop."""
    state = tl.zeros((M, D), tl.float32)
    for step in range(n):
        given = tl.load(tile(x, step * M, 0, D, M, D))
        weight = tl.load(tile(w, step * D, 0, D, D, D))
        hidden = tl.dot(given, weight)
        for _ in tl.static_range(LAYERS):
            hidden = tl.dot(tl.maximum(hidden, 0).to(tl.bfloat16), weight, state * 0.5)
        state += hidden
    tl.store(tile(y, 0, 0, D, M, D), state.to(tl.bfloat16))


@triton.jit
def cast_left(ints, b, c, W, L, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """The accumulator takes all columns, and the left operand wants some too."""
    acc = tl.zeros((M, N), tl.float32)
    for at in range(0, L, K):
        left = tl.load(tile(ints, 0, at, L, M, K)).to(tl.bfloat16)
        acc = tl.dot(left, tl.load(tile(b, at, 0, W, K, N)), acc)
    tl.store(tile(c, 0, 0, W, M, N), acc.to(tl.bfloat16))


@triton.jit
def expert_mlp(
    x,
    gate,
    up,
    down,
    y,
    T: tl.constexpr,
    D: tl.constexpr,
    K: tl.constexpr,
    B: tl.constexpr,
    E: tl.constexpr,
):
    """It is close to both limits under Triton 3.6, and small under 3.9."""
    row, out = tl.program_id(0) * T, tl.zeros((T, D), tl.float32)
    for e in range(0, E, B):
        g, u = tl.zeros((T, B), tl.float32), tl.zeros((T, B), tl.float32)
        for d in tl.static_range(0, D, K):
            xs = tl.load(tile(x, row, d, D, T, K))
            g += tl.dot(xs, tl.load(tile(gate, d, e, E, K, B)))
            u += tl.dot(xs, tl.load(tile(up, d, e, E, K, B)))
        hidden = (g * tl.sigmoid(g) * u).to(tl.bfloat16)
        out += tl.dot(hidden, tl.load(tile(down, e, 0, D, B, D)))
    tl.store(tile(y, row, 0, D, T, D), out.to(tl.bfloat16))


_TYPES = {"*bf16": "a b c x w y gate up down", "*i16": "ints", "*fp32": "bias"}


def _make(name: str, function: Any, warps: int, stages: int, **constants: Any) -> Case:
    config = {"num_warps": warps, "num_stages": stages, **constants}
    return Case(f"{name}.sm100", function, _TYPES, config, "sm100")


SHORT_OF_COLUMNS = {
    case.name: case
    for case in [
        _make("products", products, 4, 2, M=128, D=128, LAYERS=4),
        _make("half_products", products, 4, 2, M=64, D=128, LAYERS=7),
        _make("cast_left", cast_left, 8, 3, M=256, N=256, K=32),
        _make("expert_mlp", expert_mlp, 8, 2, T=128, D=256, K=64, B=32, E=1280),
        _make("persistent", kernels.matmul_persistent, 8, 3, BM=256, BN=256, BK=32),
    ]
}
"""Under names such as `products.sm100`."""
