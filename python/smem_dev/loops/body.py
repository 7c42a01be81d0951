"""Prints a kernel's loops and what they compute: a hash of all that a thread reads."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from .code import WORKGROUP, Code
from .fills import buffer_type, fill, fill_by_tma, in_source, source_type
from .generate import SIZES, Kernel, Tile


def marks(tile: Tile, stages: Mapping[str, int]) -> str:
    """The attributes of a tile's allocation."""
    return f"{{smem.stages = {stages[tile.name]}}}" if tile.name in stages else ""


def allocation(tile: Tile, stages: Mapping[str, int]) -> str:
    type = buffer_type(tile)
    if tile.home == "view":
        type = f"memref<{tile.bytes}xi8, {WORKGROUP}>"
    return f'memref.alloc() {marks(tile, stages)} : {type} loc("{tile.name}")'


class Body:
    def __init__(self, code: Code, kernel: Kernel, stages: Mapping[str, int]) -> None:
        self.code, self.kernel, self.stages = code, kernel, stages
        self.out = f"%out[%t] : memref<{kernel.threads}xi32>"
        amd = kernel.target.startswith("gfx") and code.pick([False, True])
        self.barrier = "amdgpu.lds_barrier" if amd else "gpu.barrier"
        self.in_memory = code.pick([False, False, True])
        self.hash = code.value("arith.index_cast %t : index to i32")

    def mix(self, value: str) -> None:
        code = self.code
        scaled = code.value(
            f"arith.muli {self.hash}, {code.constant(1000003, 'i32')} : i32"
        )
        self.hash = code.value(f"arith.addi {scaled}, {value} : i32")

    def read(self, tile: Tile) -> None:
        """Reads all of a tile backwards, so mostly what other threads wrote."""
        code, count, type = self.code, tile.rows * tile.columns, tile.element
        bounds = f"%t to {code.index(count)} step {code.index(self.kernel.threads)}"
        head = f"$ = scf.for $i = {bounds} iter_args($h = {self.hash}) -> i32"
        with code.region(head) as result:
            self.hash, i = f"{result}h", code.index(f"{count - 1} - {result}i")
            at = ", ".join(code.index(f"{i} {op} {tile.columns}") for op in ("//", "%"))
            value = code.value(f"memref.load %{tile.name}[{at}] : {buffer_type(tile)}")
            if type[0] == "f":
                value = code.value(
                    f"arith.mulf {value}, {code.constant(8, type)} : {type}"
                )
            if type != "i32":
                cast = "fptosi" if type[0] == "f" else "extui"
                value = code.value(f"arith.{cast} {value} : {type} to i32")
            self.mix(value)
            code.line(f"scf.yield {self.hash} : i32")
        self.hash = result

    def write(self, tile: Tile, k: str = "") -> None:
        """Writes all of the buffer, or else of tile `k` of its source."""
        code, count, type = self.code, tile.rows * tile.columns, tile.element
        value = code.value(f"arith.remui {self.hash}, {code.constant(61, 'i32')} : i32")
        if type != "i32":
            cast = "sitofp" if type[0] == "f" else "trunci"
            value = code.value(f"arith.{cast} {value} : i32 to {type}")
        for i in code.share(count, self.kernel.threads):
            i = code.index(f"({i} + 37) % {count}")
            at = f"{i} // {tile.columns}", f"{i} % {tile.columns}"
            to = ", ".join(map(code.index, in_source(tile, k, *at) if k else at))
            memref = source_type(self.kernel, tile) if k else buffer_type(tile)
            name = f"%{tile.name}_in" if k else f"%{tile.name}"
            code.line(f"memref.store {value}, {name}[{to}] : {memref}")

    def spare(self, name: str, words: int) -> Tile:
        """Allocates a buffer that is not filled from global memory."""
        tile = replace(self.kernel.tiles[0], name=name, element="i32", home="alloc")
        tile = replace(tile, rows=words // 16, columns=16, padding=0)
        self.code.line(f"%{name} = {allocation(tile, {})}")
        return tile

    def phase(self, tiles: list[Tile], k: str, parity: str, needed: bool) -> None:
        """`needed` says whether other code relies on the phase's barrier."""
        for _, alike in groupby(
            tiles, lambda t: t.form == "tma" or replace(t, name="", home="")
        ):
            group = list(alike)
            if group[0].form == "tma":
                fill_by_tma(self.code, group, k, parity)
            else:
                fill(self.code, self.kernel, group, k)
                needed = True
        if needed:
            self.code.line(self.barrier)
        for tile in tiles:
            self.read(tile)

    def iteration(self, k: str, parity: str) -> None:
        code, kernel = self.code, self.kernel
        if kernel.barrier == "start":
            code.line(self.barrier)
        if self.in_memory:
            self.mix(code.value(f"memref.load {self.out}"))
        for tile in kernel.tiles:
            if tile.home == "alloc in loop":
                code.line(f"%{tile.name} = {allocation(tile, self.stages)}")
        if kernel.scratch == "before":
            self.write(self.scratch)
        needed = kernel.scratch == "before" or kernel.barrier == "none"
        self.phase([t for t in kernel.tiles if not t.late], k, parity, needed)
        if kernel.scratch == "after":
            self.write(self.scratch)
            code.line(self.barrier)
        if kernel.scratch:
            self.read(self.scratch)
        if kernel.miss == "writes source":
            later = f"({k} + {code.pick([1, 2])}) % {max(kernel.trips, 1)}"
            self.write(kernel.tiles[0], code.index(later))
        if late := [tile for tile in kernel.tiles if tile.late]:
            self.phase(late, k, parity, kernel.barrier == "none")
        if self.in_memory:
            code.line(f"memref.store {self.hash}, {self.out}")
        if kernel.barrier == "end":
            code.line(self.barrier)

    def loop(self, first: str) -> None:
        """Goes through the tiles from number `first` on."""
        code, kernel, trips = self.code, self.kernel, self.kernel.trips
        if kernel.miss == "written before" and trips:
            self.write(
                kernel.tiles[0], code.index(f"{first} + {code.pick([0, trips // 2])}")
            )
        lower, step = code.pick([0, 0, 1, 5]), code.pick([1, 1, 3, 16])
        upper = lower + trips * step - code.pick([0, step - 1])
        type = "i32" if kernel.loop == "i32" else "index"
        bounds = [code.constant(bound, type) for bound in (lower, upper, step)]
        if kernel.dynamic:
            # The runner passes 3 for %n.
            bounds[1] = code.index(f"%n + {upper - 3}")
        if kernel.dynamic and type == "i32":
            bounds[1] = code.value(f"arith.index_cast {bounds[1]} : index to i32")
        head = "scf.for $i = {} to {} step {}".format(*bounds)
        if kernel.loop == "affine":
            symbolic = f"affine_map<()[n] -> (n + {upper - 3})>()[%n]"
            end = symbolic if kernel.dynamic else upper
            head = f"affine.for $i = {lower} to {end} step {step}"
        carried = f"$h = {self.hash}, $k = {code.index(first)}"
        head = f"$:2 = {head} iter_args({carried}) -> (i32, index)"
        with code.region(head + (" : i32" if kernel.loop == "i32" else "")) as name:
            self.hash, i, affine = f"{name}h", f"{name}i", kernel.loop == "affine"
            if kernel.loop == "i32":
                i = code.value(f"arith.index_cast {i} : i32 to index")
            j = (
                code.index(f"({i} - {lower}) // {step}", affine)
                if lower or step > 1
                else i
            )
            count = code.index(f"{j} + {first}", affine) if first != "0" else j
            k = count = f"{name}k" if kernel.order == "carried" else count
            if kernel.order == "backward":
                k = code.index(f"{first} + {trips - 1} - {j}", affine)
            elif kernel.order == "table":
                k = code.value(f"memref.load %table[{j}] : memref<{trips}xindex>")
                k = code.index(f"{k} % {max(trips, 1)} + {first}")
            odd = f"{code.index(f'{count} % 2')}, {code.index(1)}"
            self.iteration(k, code.value(f"arith.cmpi eq, {odd} : index"))
            results = f"{self.hash}, {code.index(f'{name}k + 1')} : i32, index"
            code.line(f"{'affine' if affine else 'scf'}.yield {results}")
        self.hash = f"{name}#0"

    def print(self) -> None:
        code, kernel, first = self.code, self.kernel, self.kernel.tiles[0]
        if kernel.scratch:
            self.scratch = self.spare("scratch", kernel.threads)
        if kernel.miss in ("partial", "read after"):
            self.write(first)
            code.line(self.barrier)
        if kernel.repeat == "outer loop":
            head = f"$ = affine.for $i = 0 to 2 iter_args($h = {self.hash}) -> i32"
            with code.region(head) as name:
                self.hash = f"{name}h"
                self.loop(code.index(f"{name}i * {kernel.trips}", affine=True))
                code.line(f"affine.yield {self.hash} : i32")
            self.hash = name
        else:
            self.loop("0")
        if kernel.repeat == "two loops":
            self.loop(str(kernel.trips))
        if kernel.miss == "read after":
            self.read(first)
        if kernel.epilogue == "large":
            size = sum(tile.bytes for tile in kernel.tiles) * code.pick([1, 2, 3])
            first = self.spare("large", max(size // SIZES["i32"], 16))
        elif kernel.epilogue and (kernel.barrier != "end" or kernel.miss):
            code.line(self.barrier)
        if kernel.epilogue:
            self.write(first)
            code.line(self.barrier)
            self.read(first)
        code.line(f"memref.store {self.hash}, {self.out}")
