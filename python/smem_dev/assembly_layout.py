"""Checks the layout of shared memory in the code that stock MLIR and LLVM make.

`find_faults` takes the output of `--smem-lower`. It shares nothing with the
planner, and needs `mlir-opt`, and `ptxas` for NVIDIA or `llvm-dis` for AMD.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from smem_dev.lowering import Lowered, is_nvidia, lower, lower_to_llvm
from smem_dev.measure import find_launches, static_bytes
from smem_dev.shared_accesses import Access, Kernel, read_amd_ir, read_ptx
from smem_dev.tools import ToolError

_KIB_PER_BLOCK = {
    "sm_70": 96,
    "sm_75": 64,
    "sm_80": 163,
    "sm_86": 99,
    "sm_89": 99,
    "sm_90": 227,
    "sm_100": 227,
    "sm_120": 99,
    "gfx90a": 64,
    "gfx942": 64,
    "gfx950": 160,
    "gfx1100": 64,
}
_SWIZZLE_ALIGNMENTS = {"none": 128, "32b": 256, "64b": 512, "128b": 1024}
_TOO_MUCH = re.compile(
    r"Entry function '(\S+)' uses too much shared data.*"
    r"|local memory \(\d+\) exceeds limit \(\d+\) in function '(\S+)'"
)


class Kind(Enum):
    OVERLAP = "overlap"
    ALIGNMENT = "alignment"
    LIMIT = "limit"


@dataclass(frozen=True)
class Fault:
    kernel: str
    kind: Kind
    message: str


_Findings = Iterator[tuple[Kind, str]]


def _tile_alignment(module: str, kernel: str) -> int:
    """The least that the tiles of a kernel need. Only its IR names their swizzles."""
    own = re.search(rf"gpu\.func @{re.escape(kernel)}\(.*?gpu\.return", module, re.S)
    pattern = r"swizzle = (?:swizzle_)?(none|\d+b)"
    swizzles = re.findall(pattern, own[0] if own else "") or re.findall(pattern, module)
    return min((_SWIZZLE_ALIGNMENTS[swizzle] for swizzle in swizzles), default=128)


def _arena_bytes(module: str, kernel: Kernel) -> int:
    """What the IR tells a launcher to pass for the kernel's arena."""
    names = [variable.name for variable in kernel.variables if variable.size is None]
    sizes = [
        int(size)
        for name in names
        for size in re.findall(rf"@{re.escape(name)} : .*smem\.size = (\d+)", module)
    ]
    return min(sizes, default=0)


def _check_access(access: Access, tile: int, launched: int | None) -> _Findings:
    variable, offset = access.variable, access.offset
    needed = access.alignment or tile
    what = f"{access.instruction} on {variable.name}"
    if variable.alignment < needed:
        has = variable.alignment
        yield Kind.ALIGNMENT, f"{what} needs alignment {needed}, but that has {has}"
    elif offset.rest % min(offset.step or needed, needed) != 0:
        yield Kind.ALIGNMENT, f"{what} needs alignment {needed}, at byte {offset.rest}"

    size = launched if variable.size is None else variable.size
    first = offset.rest if offset.step == 0 else 0
    # Only in PTX does the alignment of an access tell its width.
    width = (access.alignment or 1) if "." in access.instruction else 1
    if size is not None and not 0 <= first <= size - width:
        yield Kind.OVERLAP, f"{what} goes past its {size} bytes"


def _check_variables(kernel: Kernel, static: int) -> _Findings:
    dynamic = [variable for variable in kernel.variables if variable.size is None]
    if len(dynamic) > 1:
        names = " and ".join(variable.name for variable in dynamic)
        yield Kind.OVERLAP, f"{names} start at the same byte, but are two objects"
    # The dynamic part starts where the static one ends.
    for variable in dynamic:
        if static % variable.alignment != 0:
            yield Kind.ALIGNMENT, f"{variable.name} starts at byte {static}"


def _check_kernel(
    module: str, lowered: Lowered, key: tuple[str, str], kernel: Kernel, static: int
) -> _Findings:
    yield from _check_variables(kernel, static)
    arena = _arena_bytes(module, kernel)
    sizes = [launch.dynamic_bytes for launch in find_launches(lowered, *key)]
    launched = [size for size in sizes if size is not None]
    if min(launched, default=arena) < arena:
        yield Kind.OVERLAP, f"a launch passes {min(launched)} of {arena} arena bytes"

    total = static + max([arena, *launched])
    name = lowered.target.rstrip("af") if is_nvidia(lowered.target) else lowered.target
    if total > (limit := 1024 * _KIB_PER_BLOCK[name]):
        yield Kind.LIMIT, f"it takes {total} bytes, and the limit is {limit}"

    tile = _tile_alignment(module, key[1])
    largest = max(launched) if sizes and None not in sizes else None
    for access in kernel.accesses:
        yield from _check_access(access, tile, largest)


def find_faults(module: str, target: str) -> list[Fault]:
    """Compiles a lowered module, and finds what is wrong with any kernel's layout.

    An access is a fault only where its address is known well enough to prove one.
    Where the assembler refuses a kernel for its size, that is the only fault.
    """
    try:
        lowered = lower(module, target)
        statics = static_bytes(lowered)
    except ToolError as error:
        refusals = [
            Fault(found[1] or found[2], Kind.LIMIT, found[0])
            for found in _TOO_MUCH.finditer(str(error))
        ]
        if not refusals:
            raise
        return refusals
    if is_nvidia(target):
        kernels = {name: read_ptx(ptx) for name, ptx in lowered.assembly.items()}
    else:
        modules = lower_to_llvm(module, target)
        kernels = {name: read_amd_ir(ir) for name, ir in modules.items()}
    faults = [
        Fault(key[1], kind, message)
        for key, static in statics.items()
        for kind, message in _check_kernel(
            module, lowered, key, kernels[key[0]][key[1]], static
        )
    ]
    return list(dict.fromkeys(faults))
