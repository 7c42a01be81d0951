"""Compiles each kernel with Triton's placement and with ours, for both objectives."""

import argparse
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import triton

from mlir_smem.passes import Objective
from mlir_smem.triton import _backends, disable, enable
from smem_dev.cli import format_table
from smem_dev.triton.cases import CASES, TARGETS, Case

_OBJECTIVES: tuple[Objective, ...] = ("occupancy", "bytes")
_BARRIER = re.compile(r"^\s*(?:bar\.sync|barrier\.sync|s_barrier)\b", re.MULTILINE)


@dataclass
class Compile:
    shared: int
    barriers: int
    """In the assembly."""
    seconds: float
    our_seconds: float = 0
    """The part of `seconds` that went into re-planning, Triton's help included."""


def _measure(case: Case) -> Compile:
    spent = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return call

    planning = _backends._Planning
    with (
        mock.patch.object(_backends, "_may_gain", timed(_backends._may_gain)),
        mock.patch.object(planning, "_improve", timed(planning._improve)),
    ):
        start = time.perf_counter()
        kernel = case.compile()
        seconds = time.perf_counter() - start
    assembly = kernel.asm.get("ptx") or kernel.asm["amdgcn"]
    barriers = len(_BARRIER.findall(assembly))
    return Compile(kernel.metadata.shared, barriers, seconds, sum(spent))


def _compile_each_way(case: Case, turn: int) -> dict[str, Compile]:
    """The first compile of a kernel is the slowest, so the ways take turns at it."""
    ways: list[Objective | None] = [None, *_OBJECTIVES]
    results: dict[str, Compile] = {}
    for objective in ways[turn % 3 :] + ways[: turn % 3]:
        with enable(objective=objective, fit=False) if objective else disable():
            results[objective or "triton"] = _measure(case)
    return results


def _summarize(name: str, pairs: list[tuple[Compile, Compile]]) -> list[str]:
    changed = [(own, ours) for own, ours in pairs if ours.shared < own.shared]
    total = sum(own.seconds for own, _ in pairs)
    shares = [ours.our_seconds / own.seconds for own, ours in pairs]
    return [
        name,
        str(len(pairs)),
        str(len(pairs) - len(changed)),
        f"{sum(own.shared - ours.shared for own, ours in changed):,}",
        f"{max((1 - b.shared / a.shared for a, b in changed), default=0):.1%}",
        f"{sum(ours.barriers - own.barriers for own, ours in changed):+}",
        f"{sum(own.barriers for own, _ in changed)}",
        f"{sum(ours.our_seconds for _, ours in pairs) / total:.1%}",
        f"{statistics.median(shares):.1%}",
        f"{max(shares):.1%}",
        f"{sum(ours.seconds for _, ours in pairs) / total:.3f}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="triton-benchmark.sh", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of kernels' names")
    only = parser.parse_args().only
    cases = [case for case in CASES.values() if only in case.name]
    if not cases:
        parser.error(f"no kernel has {only!r} in its name")

    with tempfile.TemporaryDirectory() as cache:
        triton.knobs.cache.dir = cache
        triton.knobs.compilation.always_compile = True
        # Once in a process, Triton hashes itself and loads each backend.
        for case in {case.target: case for case in cases}.values():
            _compile_each_way(case, 0)
        results = [(c, _compile_each_way(c, turn)) for turn, c in enumerate(cases)]

    header = ["", "kernels", "no gain", "bytes saved", "most", "barriers", "before"]
    header += ["our time", "median", "worst", "whole compile"]
    for objective in _OBJECTIVES:
        rows = [header]
        for target in [*TARGETS, "all"]:
            pairs = [
                (ways["triton"], ways[objective])
                for case, ways in results
                if target in (case.target, "all")
            ]
            if pairs:
                rows.append(_summarize(target, pairs))
        print(f"Triton {triton.__version__}, objective={objective}")
        print(format_table(rows, "<" + ">" * (len(header) - 1)), end="\n\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
