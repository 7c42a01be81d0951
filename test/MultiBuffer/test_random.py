"""Random kernels compute the same with rings, and get the best depths that fit."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import os
from collections import Counter

from smem_dev.loops.check import check_seed


def test_random_kernels():
    first = int(os.environ.get("SMEM_FIRST_SEED", "0"))
    count = int(os.environ.get("SMEM_SEEDS", "60"))
    results = [check_seed(seed) for seed in range(first, first + count)]
    assert not [fault for _, fault in results if fault]
    totals = sum((counts for counts, _ in results), Counter())
    assert totals["got rings"] >= count // 3
    assert totals["compared exhaustively, with rings"] >= count // 8
