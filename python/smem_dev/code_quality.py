"""Compares the code of the examples with one arena and with separate globals."""

import argparse
import re
import sys
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

from smem_dev.cli import exit_status, format_table
from smem_dev.examples import EXAMPLES, Example
from smem_dev.lowering import Lowered, is_nvidia, lower, plan
from smem_dev.measure import shared_bytes
from smem_dev.tools import run

# On these two, every example's separate globals fit the static limit.
_TARGETS = ("sm_90a", "gfx950")
_HEADER = ("example", "target", "buffers", "bytes", "registers", "spilled")
_HEADER_OF_COUNTS = ("instructions", "shared accesses", "mean bits")
_SASS_INSTRUCTION_BYTES = 16

_WORKGROUP_TYPE = r"(memref<\w+, #gpu\.address_space<workgroup>>)"
_PTX_ACCESS = re.compile(r"\b(?:ld|st)\.shared(?:\.v(\d))?\.[a-z](\d+)")
_AMDGCN_ACCESS = re.compile(r"\bds_(?:read|write)(2)?(?:st64)?_[a-z](\d+)")


@dataclass(frozen=True)
class Cost:
    registers: int
    spilled_bytes: int
    instructions: int


def separate_globals(example: Example) -> str:
    """The example as stock MLIR can lower it, with a global for each allocation."""
    swizzles = any(argument.tensor_map_box for argument in example.arguments)
    alignment = 1024 if swizzles else 16
    declarations: list[str] = []

    def declare(allocation: re.Match[str]) -> str:
        name = f"@buffer{len(declarations)}"
        declarations.append(
            f'memref.global "private" {name} : {allocation[1]} '
            f"{{alignment = {alignment}}}\n"
        )
        return f"memref.get_global {name} : {allocation[1]}"

    # Printing in a local scope spells out the aliases of types.
    text = run(["mlir-opt", "--mlir-print-local-scope", str(example.source)]).stdout
    text = re.sub(rf"memref\.alloc\(\) : {_WORKGROUP_TYPE}", declare, text)
    text = re.sub(rf"memref\.dealloc \S+ : {_WORKGROUP_TYPE}", "", text)
    return re.sub(r"gpu\.module .*\n", lambda m: m[0] + "".join(declarations), text)


def _sum_of(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))


def _ptx_cost(ptx: str, target: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        cubin = str(Path(folder, "kernel.cubin"))
        log = run(["ptxas", "-v", f"-arch={target}", "-o", cubin, "/dev/stdin"], ptx)
        sections = run(["llvm-size", "-A", cubin]).stdout
    return Cost(
        _sum_of(r"Used (\d+) registers", log.stderr),
        _sum_of(r"(\d+) bytes spill stores", log.stderr),
        _sum_of(r"(?m)^\.text\.\S+ +(\d+)", sections) // _SASS_INSTRUCTION_BYTES,
    )


def _amdgcn_cost(assembly: str) -> Cost:
    return Cost(
        _sum_of(r"\.vgpr_count: +(\d+)", assembly),
        4 * _sum_of(r"\.vgpr_spill_count: +(\d+)", assembly),
        len(re.findall(r"(?m)^\t[a-z]+_\w+", assembly)),
    )


def _describe(lowered: Lowered) -> list[str]:
    [assembly] = lowered.assembly.values()
    [size] = shared_bytes(lowered).values()
    if is_nvidia(lowered.target):
        cost, access = _ptx_cost(assembly, lowered.target), _PTX_ACCESS
    else:
        cost, access = _amdgcn_cost(assembly), _AMDGCN_ACCESS
    widths = [int(count or 1) * int(bits) for count, bits in access.findall(assembly)]
    figures = (size.static + (size.dynamic or 0), *astuple(cost), len(widths))
    return [*map(str, figures), f"{sum(widths) / len(widths):.0f}"]


def _compare(example: Example, target: str) -> list[list[str]]:
    variants = {
        "separate": separate_globals(example),
        "arena": plan(example.source, f"target={target}", "strategy=no-reuse"),
        "reused": plan(example.source, f"target={target}"),
    }
    return [
        [example.name, target, name, *_describe(lower(module, target))]
        for name, module in variants.items()
    ]


def _print_table() -> None:
    rows = [[*_HEADER, *_HEADER_OF_COUNTS]]
    for target in _TARGETS:
        for example in (each for each in EXAMPLES.values() if each.is_upstream):
            if is_nvidia(target) or example.runs_on_amd:
                rows += _compare(example, target)
    print(format_table(rows, "<<<>>>>>>"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="code-quality.sh", description=__doc__)
    parser.parse_args()
    return exit_status(parser.prog, _print_table)


if __name__ == "__main__":
    sys.exit(main())
