"""Compares the code of planned kernels with the code that stock MLIR makes.

Fails if a kernel in which nothing shares has more shared loads, stricter waits or
more spills than under stock MLIR.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from smem_dev.cli import exit_status, format_table
from smem_dev.examples import EXAMPLES, FOLDER
from smem_dev.lowering import Lowered, is_nvidia, lower, plan
from smem_dev.measure import shared_bytes
from smem_dev.tools import ToolError, run

KERNELS = FOLDER.parent / "test/Examples/Inputs/code-quality"

# On these two, every example's separate globals fit the static limit.
_TARGETS = ("sm_90a", "gfx950")
_HEADER = ("kernel", "target", "buffers", "bytes", "registers", "spilled")
_HEADER_OF_COUNTS = ("instructions", "loads", "stores", "full waits", "mean bits")
_SASS_INSTRUCTION_BYTES = 16

_WORKGROUP_TYPE = r"memref<[^?\n]*?, (?:3|#gpu\.address_space<workgroup>)>"
_ALLOCATION = rf"memref\.alloca?\(\)( \{{.*\}})? : ({_WORKGROUP_TYPE})"
_PTX_ACCESS = re.compile(r"\b(ld|st)\.shared(?:\.v(\d))?\.[a-z](\d+)")
_AMDGCN_ACCESS = re.compile(r"\bds_(read|write)(2)?(?:st64)?_[a-z](\d+)")
_WAIT = re.compile(r"\b(vmcnt|lgkmcnt|wait_group)[( \t]+(\d+)")


@dataclass(frozen=True)
class Cost:
    shared_bytes: int
    registers: int
    spilled_bytes: int
    instructions: int
    loads: list[int]
    """The bits of each load from shared memory."""
    stores: list[int]
    waits: list[tuple[str, int]]
    """The counter of each wait, and how many accesses it lets stay in flight."""

    def count_waits(self, counter: str, in_flight: int) -> int:
        """Counts the waits that are at least this strict."""
        return sum(name == counter and n <= in_flight for name, n in self.waits)


def separate_globals(source: Path) -> str:
    """The module as stock MLIR can lower it, with a global for each allocation."""
    # Printing in a local scope spells out the aliases of types.
    text = run(["mlir-opt", "--mlir-print-local-scope", str(source)]).stdout
    default = 1024 if "swizzle_" in text else 16

    def rewrite(module: str) -> str:
        declarations: list[str] = []

        def declare(allocation: re.Match[str]) -> str:
            name, type_ = f"@buffer{len(declarations)}", allocation[2]
            declared = re.search(r"alignment = (\d+)", allocation[1] or "")
            declarations.append(
                f'memref.global "private" {name} : {type_} '
                f"{{alignment = {declared[1] if declared else default}}}\n"
            )
            return f"memref.get_global {name} : {type_}"

        module = re.sub(_ALLOCATION, declare, module)
        module = re.sub(rf"memref\.dealloc \S+ : {_WORKGROUP_TYPE}", "", module)
        head, _, body = module.partition("\n")
        return f"{head}\n{''.join(declarations)}{body}"

    return "".join(map(rewrite, re.split(r"(?m)^(?= *gpu\.module )", text)))


def _sum_of(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))


def _read_ptxas(ptx: str, target: str) -> tuple[int, int, int]:
    with tempfile.TemporaryDirectory() as folder:
        cubin = str(Path(folder, "kernel.cubin"))
        log = run(["ptxas", "-v", f"-arch={target}", "-o", cubin, "/dev/stdin"], ptx)
        sections = run(["llvm-size", "-A", cubin]).stdout
    return (
        _sum_of(r"Used (\d+) registers", log.stderr),
        _sum_of(r"(\d+) bytes spill stores", log.stderr),
        _sum_of(r"(?m)^\.text\.\S+ +(\d+)", sections) // _SASS_INSTRUCTION_BYTES,
    )


def _read_amdgcn(assembly: str) -> tuple[int, int, int]:
    return (
        _sum_of(r"\.vgpr_count: +(\d+)", assembly),
        4 * _sum_of(r"\.[sv]gpr_spill_count: +(\d+)", assembly),
        len(re.findall(r"(?m)^\t[a-z]+_\w+", assembly)),
    )


def measure_cost(lowered: Lowered) -> Cost:
    """For a module with one `gpu.module`. Its kernels are added up."""
    if len(lowered.assembly) != 1:
        raise ToolError("the input must have exactly one gpu.module")
    [assembly] = lowered.assembly.values()
    sizes = shared_bytes(lowered).values()
    if is_nvidia(lowered.target):
        figures, access = _read_ptxas(assembly, lowered.target), _PTX_ACCESS
    else:
        figures, access = _read_amdgcn(assembly), _AMDGCN_ACCESS
    loads: list[int] = []
    stores: list[int] = []
    for kind, count, bits in access.findall(assembly):
        widths = loads if kind in ("ld", "read") else stores
        widths.append(int(count or 1) * int(bits))
    return Cost(
        sum(size.static + (size.dynamic or 0) for size in sizes),
        *figures,
        loads,
        stores,
        [(counter, int(number)) for counter, number in _WAIT.findall(assembly)],
    )


def find_regressions(stock: Cost, ours: Cost) -> Iterator[str]:
    if len(ours.loads) > len(stock.loads):
        yield f"{len(ours.loads)} shared loads against {len(stock.loads)}"
    if ours.spilled_bytes > stock.spilled_bytes:
        yield f"{ours.spilled_bytes} spilled bytes against {stock.spilled_bytes}"
    for counter, in_flight in sorted(set(ours.waits)):
        count, known = (cost.count_waits(counter, in_flight) for cost in (ours, stock))
        if count > known:
            yield f"{count} waits for {counter} <= {in_flight} against {known}"


def _describe(cost: Cost) -> list[str]:
    widths = cost.loads + cost.stores
    figures = (
        cost.shared_bytes,
        cost.registers,
        cost.spilled_bytes,
        cost.instructions,
        len(cost.loads),
        len(cost.stores),
        sum(in_flight == 0 for _, in_flight in cost.waits),
        round(sum(widths) / max(len(widths), 1)),
    )
    return [*map(str, figures)]


def _compare(source: Path, target: str) -> tuple[list[list[str]], list[str]]:
    """Returns the rows of the table, and the regressions."""
    plans = {
        "no-reuse": plan(source, f"target={target}", "strategy=no-reuse"),
        "default": plan(source, f"target={target}"),
    }
    costs = {
        name: measure_cost(lower(module, target))
        for name, module in {"stock": separate_globals(source), **plans}.items()
    }
    sizes = {n: _sum_of(r"smem\.arena_size = (\d+)", text) for n, text in plans.items()}
    return (
        [[source.stem, target, name, *_describe(cost)] for name, cost in costs.items()],
        [
            f"{source.stem} for {target}, {name}: {regression}"
            for name, size in sizes.items()
            if size >= sizes["no-reuse"]
            for regression in find_regressions(costs["stock"], costs[name])
        ],
    )


def _suits(source: Path, target: str) -> bool:
    other = "AMD" if is_nvidia(target) else "NVIDIA"
    if f"lowers this for {other} only" in source.read_text():
        return False
    foreign = r"\b(amdgpu|rocdl)\." if is_nvidia(target) else r"\b(nvgpu|nvvm)\."
    return not re.search(foreign, re.sub(r"//.*", "", source.read_text()))


def _check(sources: Sequence[Path], targets: Sequence[str]) -> None:
    rows = [[*_HEADER, *_HEADER_OF_COUNTS]]
    regressions = []
    for target in targets:
        for source in sources:
            if _suits(source, target):
                own_rows, own_regressions = _compare(source, target)
                rows += own_rows
                regressions += own_regressions
    print(format_table(rows, "<<<>>>>>>>>"))
    if regressions:
        heading = "nothing shares, yet the code is worse than stock MLIR's:"
        raise ToolError("\n  ".join([heading, *regressions]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="code-quality.sh", description=__doc__)
    parser.add_argument(
        "sources",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="a module that stock MLIR can lower once its allocations are globals "
        f"(default: the examples, and those in {KERNELS.relative_to(FOLDER.parent)})",
    )
    parser.add_argument(
        "--target",
        action="append",
        help=f"may be repeated (default: {' and '.join(_TARGETS)})",
    )
    options = parser.parse_args()
    sources = options.sources or [
        *(example.source for example in EXAMPLES.values() if example.is_upstream),
        *sorted(KERNELS.glob("*.mlir")),
    ]
    targets = options.target or _TARGETS
    return exit_status(parser.prog, lambda: _check(sources, targets))


if __name__ == "__main__":
    sys.exit(main())
