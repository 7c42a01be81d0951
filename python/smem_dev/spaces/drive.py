"""Runs the pass, and runs its result on the CPU."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from smem_dev.tools import run

_BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map",
    "--buffer-results-to-out-params=modify-public-functions hoist-static-allocs",
    "--canonicalize",
)


def bufferize(text: str) -> str:
    """The result becomes the last argument."""
    return run(["smem-opt", *_BUFFERIZE], text).stdout


@dataclass(frozen=True)
class Assigned:
    text: str

    def _field(self, name: str) -> float:
        found = re.search(rf"\b{name} = (\S+) : [fi]64", self.text)
        assert found, name
        return _to_float(found[1])

    @property
    def time(self) -> float:
        """Simulated nanoseconds."""
        return self._field("ns")

    @property
    def time_before(self) -> float:
        return self._field("ns_before")

    @property
    def size(self) -> int:
        return int(self._field("smem.arena_size"))

    def lower(self, copies: str) -> str:
        return run(["smem-opt", f"--smem-lower=copies={copies}"], self.text).stdout


def _to_float(literal: str) -> float:
    """MLIR prints the bits of a number that has no short decimal form."""
    if literal.startswith("0x"):
        return float(struct.unpack(">d", bytes.fromhex(literal[2:]))[0])
    return float(literal)


def assign(text: str, capacity: int, options: str = "") -> Assigned:
    """Also has the verifier check the plan."""
    flag = f"--smem-assign-spaces=capacity={capacity} {options}"
    return Assigned(run(["smem-opt", flag, "--smem-verify"], text).stdout)


def _as_kernel(module: str) -> str:
    """One thread calls `@main` twice, with the kernel's arguments."""
    found = re.search(
        r"func\.func @main\((.*?)\) (attributes|\{$)", module, re.MULTILINE
    )
    assert found
    parameters = re.sub(r" \{[^}]*\}", "", found[1])
    names = ", ".join(re.findall(r"%\w+", parameters))
    types = re.sub(r"%\w+: ", "", parameters)
    call = f"func.call @main({names}) : ({types}) -> ()\n"
    kernel = (
        f"gpu.func @kernel({parameters}) kernel "
        f"attributes {{known_block_size = array<i32: 1, 1, 1>}} {{\n"
        f"{call * 2}gpu.return\n}}\n"
    )
    return module.replace("module {\n", f"gpu.module @host {{\n{kernel}", 1)


def digests(modules: Sequence[str]) -> list[str]:
    """Of what each module, as smem-opt prints it, leaves in seeded arguments."""
    parts = "// -----\n".join(map(_as_kernel, modules))
    output = run(["smem-run", "--split-input-file", "--digest", "-"], parts).stdout
    return [line.split()[-1] for line in output.splitlines()]
