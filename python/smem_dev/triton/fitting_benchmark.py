"""Measures what fitting gains and costs, and how fast `measure` is."""

import argparse
import os
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from unittest import mock

import triton

from mlir_smem import SmemWarning
from mlir_smem.triton import _backends, enable
from smem_dev.cli import format_table
from smem_dev.triton.cases import CASES
from smem_dev.triton.oversized import OVERSIZED

Result = TypeVar("Result")


def _time(function: Callable[[], Result]) -> tuple[Result, float]:
    """In CPU seconds, with those of the assembler."""

    def read_clock() -> float:
        spent = os.times()
        return time.process_time() + spent.children_user + spent.children_system

    start = read_clock()
    return function(), read_clock() - start


def _read_stack(kernel: Any) -> int:
    """The bytes of a thread's frame, which holds what it spills."""
    if "amdgcn" in kernel.asm:
        return int(
            re.findall(r"private_segment_fixed_size: +(\d+)", kernel.asm["amdgcn"])[0]
        )
    with tempfile.NamedTemporaryFile() as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        usage = subprocess.check_output(command, text=True)
    return int(re.findall(r"STACK:(\d+)", usage)[0])


def _show_oversized(cases: Iterable[Any]) -> None:
    rows = [["kernel", "bytes", "fitted", "stages", "stack", "fitted", "time"]]
    for case in cases:
        own, own_seconds = _time(case.compile)
        with enable():
            ours, seconds = _time(case.compile)
        row = (
            f"{case.name} {own.metadata.arch}",
            own.metadata.shared,
            (ours.metadata.smem.get("nearest_bytes") and "no") or ours.metadata.shared,
            f"{own.metadata.num_stages} -> {ours.metadata.num_stages}",
            _read_stack(own),
            _read_stack(ours),
            f"{seconds / own_seconds:.2f}",
        )
        rows.append(list(map(str, row)))
        print(*row, file=sys.stderr, flush=True)
    print(format_table(rows, "<>>>>>>"), end="\n\n")


def _time_checks(case: Any) -> tuple[Any, float]:
    """Compiles, and gives the time that went into finding out whether it fits. Whole
    compiles vary by more than that."""
    spent = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            result, seconds = _time(lambda: function(*arguments, **options))
            spent.append(seconds)
            return result

        return call

    names = "may_exceed", "print_generic", "parse"
    checks = {name: timed(getattr(_backends, name)) for name in names}
    with enable(), mock.patch.multiple(_backends, **checks):  # type: ignore[call-overload]
        return case.compile(), sum(spent)


def _show_fitting(cases: Iterable[Any]) -> None:
    times = []
    for case in cases:
        own, seconds = _time(case.compile)
        size, measuring = _time(case.measure)
        if size != own.metadata.shared:
            raise SystemExit(f"measure gives {size} for {case.name}, and is wrong")
        ours, checking = _time_checks(case)
        if size <= ours.metadata.smem["limit"]:
            times.append((seconds, checking, measuring))
    rows = [[f"{len(times)} kernels that fit", "together", "median", "worst"]]
    for column, name in enumerate(["finding that out", "measure"], 1):
        shares = [row[column] / row[0] for row in times]
        total = sum(row[column] for row in times) / sum(row[0] for row in times)
        figures = total, statistics.median(shares), max(shares)
        rows.append([name, *(f"{share:.1%}" for share in figures)])
    print(format_table(rows, "<>>>"), end="\n\n")


def main() -> int:
    parser = argparse.ArgumentParser(prog="fitting-benchmark.sh", description=__doc__)
    parser.add_argument(
        "--oversized",
        metavar="FILE",
        help="a Python file whose CASES, each with a name and compile(), replace ours",
    )
    parser.add_argument("--every", type=int, default=5, help="of the kernels that fit")
    arguments = parser.parse_args()
    oversized = list(OVERSIZED.values())
    if arguments.oversized:
        oversized = runpy.run_path(arguments.oversized)["CASES"]
    warnings.filterwarnings("ignore", ".* It now takes", SmemWarning)

    with tempfile.TemporaryDirectory() as cache:
        triton.knobs.cache.dir = cache
        triton.knobs.compilation.always_compile = True
        # Once in a process, Triton hashes itself and loads each backend.
        with enable():
            for target in ("sm80", "sm100", "gfx942"):
                CASES[f"route_top_k.0.{target}"].compile()
        print(f"Triton {triton.__version__}")
        _show_fitting(list(CASES.values())[:: arguments.every])
        _show_oversized(oversized)
    return 0


if __name__ == "__main__":
    sys.exit(main())
