"""Kernels that are too large for their GPU, one or more for each lever of fitting."""

from typing import Any

from smem_dev.triton import kernels
from smem_dev.triton.cases import Case

_HALVES = {"*fp16": "a b c q k v out", "*fp32": "lse", "fp32": "scale"}


def _make(
    name: str, function: Any, target: str, warps: int, stages: int, **constants: Any
) -> Case:
    config = {"num_warps": warps, "num_stages": stages, **constants}
    return Case(f"{name}.{target}", function, _HALVES, config, target)


_MATMUL, _TMA, _ATTENTION = (
    kernels.matmul,
    kernels.matmul_tma,
    kernels.attention_forward,
)

OVERSIZED = {
    case.name: case
    for case in [
        _make("fewer_stages", _MATMUL, "sm86", 8, 4, BM=128, BN=256, BK=64),
        _make("one_load_deeper", _MATMUL, "sm86", 8, 3, BM=128, BN=128, BK=128),
        _make("one_load_deeper", _MATMUL, "sm90", 8, 4, BM=128, BN=128, BK=128),
        _make("one_load_deeper", _MATMUL, "sm100", 8, 4, BM=128, BN=128, BK=128),
        _make("one_load_pipelined", _MATMUL, "gfx942", 8, 2, BM=128, BN=256, BK=128),
        _make(
            "store_in_halves",
            _TMA,
            "sm90",
            8,
            4,
            BM=128,
            BN=256,
            BK=64,
            SPECIALIZE=False,
        ),
        _make("tile_in_rounds", _ATTENTION, "sm86", 4, 2, BM=64, BN=64, D=256),
        _make("tile_in_registers", _ATTENTION, "sm86", 8, 1, BM=128, BN=64, D=256),
    ]
}
"""Under names such as `fewer_stages.sm86`."""
