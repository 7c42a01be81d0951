"""Prints the ways to bring a tile from its source into its buffer."""

from .code import WORKGROUP, Code
from .generate import PLAIN, Kernel, Tile

MBARRIER = f"!nvgpu.mbarrier.group<memorySpace = {WORKGROUP}>"


def source_shape(kernel: Kernel, tile: Tile) -> tuple[int, int]:
    """It ends with the last tile, so that a read of one more is out of bounds."""
    count = kernel.trips * (2 if kernel.repeat else 1)
    if tile.across:
        return tile.rows, tile.skew + max(count * tile.columns - tile.edge, tile.width)
    return max(count * tile.rows - tile.edge, 1), tile.skew + tile.columns


def source_type(kernel: Kernel, tile: Tile) -> str:
    rows, columns = source_shape(kernel, tile)
    return f"memref<{rows}x{columns}x{tile.element}>"


def buffer_type(tile: Tile) -> str:
    shape = f"{tile.rows}x{tile.columns + tile.padding}"
    return f"memref<{shape}x{tile.element}, {WORKGROUP}>"


def map_type(tile: Tile) -> str:
    modes = "swizzle = none, l2promo = none, oob = zero, interleave = none"
    return f"!nvgpu.tensormap.descriptor<tensor = {buffer_type(tile)}, {modes}>"


def in_source(tile: Tile, k: str, row: str, column: str) -> tuple[str, str]:
    """The formulas for where an element of tile `k` lies."""
    column += f" + {tile.skew}" if tile.skew else ""
    if tile.across:
        return row, f"{k} * {tile.columns} + {column}"
    return f"{k} * {tile.rows} + {row}", column


def window(code: Code, tile: Tile, at: str, shape: str, whole: str) -> tuple[str, str]:
    """A subview of a memref of type `whole`, and its own type."""
    stride, space = whole.split("x")[1], f", {WORKGROUP}" * (WORKGROUP in whole)
    type = f"memref<{shape}x{tile.element}, strided<[{stride}, 1], offset: ?>{space}>"
    sizes = f"[{shape.replace('x', ', ')}] [1, 1]"
    return code.value(f"memref.subview {at} {sizes} : {whole} to {type}"), type


def copy(code: Code, source: tuple[str, str], target: tuple[str, str]) -> None:
    plain = f"memref.copy {source[0]}, {target[0]} : {source[1]} to {target[1]}"
    linalg = f"linalg.copy ins({' : '.join(source)}) outs({' : '.join(target)})"
    code.line(code.pick([plain, linalg]))


def copy_tile(code: Code, kernel: Kernel, tile: Tile, k: str) -> None:
    shape, zero = f"{tile.rows}x{tile.columns}", code.index(0)
    far = ", ".join(map(code.index, in_source(tile, k, "0", "0")))
    at, target = f"%{tile.name}_in[{far}]", (f"%{tile.name}", buffer_type(tile))
    if tile.padding:
        target = window(code, tile, f"{target[0]}[{zero}, {zero}]", shape, target[1])
    copy(code, window(code, tile, at, shape, source_type(kernel, tile)), target)


def is_affine(kernel: Kernel, tile: Tile) -> bool:
    """Whether the fill uses the affine dialect's loops, loads and stores."""
    in_order = kernel.order in ("forward", "backward")
    return tile.form == kernel.loop == "affine" and in_order


def pieces(tile: Tile) -> int:
    height = 2 if tile.form == "transfer 2-D" else 1
    return tile.rows // height * tile.columns // tile.width


class Piece:
    """What one thread moves at once: piece `i` of tile `k`."""

    def __init__(self, code: Code, kernel: Kernel, tile: Tile, k: str, i: str) -> None:
        self.code, self.tile, self.i = code, tile, i
        affine, width = is_affine(kernel, tile), tile.width
        per_row, tall = tile.columns // width, tile.form == "transfer 2-D"
        row = code.index(f"{i} // {per_row}" + " * 2" * tall, affine)
        column = code.index(f"{i} % {per_row} * {width}", affine)
        self.far = [code.index(x, affine) for x in in_source(tile, k, row, column)]
        if tile.swizzled:
            column = code.index(f"({i} % {per_row} ^ {row} % {per_row}) * {width}")
        self.to = f"%{tile.name}[{row}, {column}]"
        self.source, self.buffer = source_type(kernel, tile), buffer_type(tile)
        self.limit = source_shape(kernel, tile)[tile.across]
        self.type = f"vector<{'2x' * tall}{width}x{tile.element}>"
        self.prefix = "affine.vector_" if affine else "vector."
        self.suffix = f", {self.type}"
        if width == 1 and tile.form in ("scalar", "affine", "if", "select", "gather"):
            self.prefix = "affine." if affine else "memref."
            self.type, self.suffix = tile.element, ""

    @property
    def at(self) -> str:
        return f"%{self.tile.name}_in[{', '.join(self.far)}]"

    def filler(self, type: str) -> str:
        return self.code.constant(self.code.pick([0, 0, 0, 0, 1]), type)

    def load(self) -> str:
        op = f"{self.prefix}load {self.at} : {self.source}{self.suffix}"
        return self.code.value(op)

    def transfer(self, inside: list[bool], mask: str = "") -> str:
        operands = f"{self.at}, {self.filler(self.tile.element)}{mask}"
        rest = f"{{in_bounds = {str(inside).lower()}}} : {self.source}, {self.type}"
        return self.code.value(f"vector.transfer_read {operands} {rest}")

    def masked(self) -> str:
        code, tile = self.code, self.tile
        left = f"{self.limit} - {self.far[tile.across]}"
        left = code.index(left if tile.across else f"({left}) * {tile.width}")
        bits = f"vector<{tile.width}xi1>"
        mask = code.value(f"vector.create_mask {left} : {bits}")
        if tile.form == "mask":
            return self.transfer([True], f", {mask}")
        operands = f"{self.at}, {mask}, {self.filler(self.type)}"
        types = f"{self.source}, {bits}, {self.type} into {self.type}"
        return code.value(f"vector.maskedload {operands} : {types}")

    def guarded(self) -> str:
        code, type, axis = self.code, self.type, self.tile.across
        guard = code.below(self.far[axis], self.limit)
        if self.tile.form == "select":
            select = f"arith.select {guard}"
            clamp = f"{select}, {self.far[axis]}, {code.index(0)} : index"
            self.far[axis] = code.value(clamp)
            return code.value(f"{select}, {self.load()}, {self.filler(type)} : {type}")
        with code.region(f"$ = scf.if {guard} -> {type}", "") as value:
            code.line(f"scf.yield {self.load()} : {type}")
        with code.region("} else"):
            code.line(f"scf.yield {self.filler(type)} : {type}")
        return value

    def value(self) -> str:
        tile = self.tile
        inside = [not tile.edge or tile.across, not tile.edge or not tile.across]
        if tile.form == "transfer 2-D":
            return self.transfer(inside)
        if tile.form == "transfer" and inside[0]:
            return self.transfer(inside[1:])
        if tile.form in ("mask", "masked load"):
            return self.masked()
        return self.load() if tile.form in PLAIN else self.guarded()

    def move(self) -> None:
        code, tile, source, buffer = self.code, self.tile, self.source, self.buffer
        if tile.form == "copy part":
            part = window(code, tile, self.at, f"1x{tile.width}", source)
            copy(code, part, window(code, tile, self.to, f"1x{tile.width}", buffer))
        elif tile.form == "async":
            operands = f"{self.at}, {self.to}, {tile.width}"
            code.value(f"nvgpu.device_async_copy {operands} : {source} to {buffer}")
        elif tile.form == "gather":
            # The op takes the place of the wave's first lane.
            row = code.index(f"{self.i} // 64 * {64 * tile.width // tile.columns}")
            ends = f"{self.at}, %{tile.name}[{row}, {code.index(0)}]"
            code.line(f"amdgpu.gather_to_lds {ends} : {self.type}, {source}, {buffer}")
        elif tile.form in ("transfer", "transfer 2-D", "mask"):
            inside = "true, true" if tile.form == "transfer 2-D" else "true"
            rest = f"{{in_bounds = [{inside}]}} : {self.type}, {buffer}"
            code.line(f"vector.transfer_write {self.value()}, {self.to} {rest}")
        else:
            operands = f"{self.value()}, {self.to}"
            code.line(f"{self.prefix}store {operands} : {buffer}{self.suffix}")


def fill_by_tma(code: Code, tiles: list[Tile], k: str, parity: str) -> None:
    full = f"%{tiles[0].name}_full[{code.index(0)}]"
    with code.region("scf.if %leader"):
        size = code.index(sum(tile.bytes for tile in tiles))
        code.line(f"nvgpu.mbarrier.arrive.expect_tx {full}, {size} : {MBARRIER}")
        for tile in tiles:
            row, column = map(code.index, in_source(tile, k, "0", "0"))
            operands = f"%{tile.name}_map[{column}, {row}], {full} to %{tile.name}"
            types = f"{map_type(tile)}, {MBARRIER} -> {buffer_type(tile)}"
            code.line(f"nvgpu.tma.async.load {operands} : {types}")
    operands = f"{full}, {parity}, {code.index(10000)}"
    code.line(f"nvgpu.mbarrier.try_wait.parity {operands} : {MBARRIER}")


def fill(code: Code, kernel: Kernel, tiles: list[Tile], k: str) -> None:
    """Fills tiles of one form and shape, in one inner loop."""
    first = tiles[0]
    if first.form == "copy":
        for tile in tiles:
            copy_tile(code, kernel, tile, k)
        return
    affine = is_affine(kernel, first)
    style = "affine" if affine else code.pick(["strided", "strided", "unrolled"])
    for i in code.share(pieces(first), kernel.threads, style):
        for tile in tiles:
            miss = kernel.miss if tile.name == "tile0" else ""
            if miss == "partial":
                wanted = code.below(code.pick([f"({i} + {k}) % 3", f"{i} % 3"]), 2)
                with code.region(f"scf.if {wanted}"):
                    Piece(code, kernel, tile, k, i).move()
                continue
            if miss == "twice":
                Piece(code, kernel, tile, code.index(f"{k} // 2", affine), i).move()
            Piece(code, kernel, tile, k, i).move()
    if first.form == "async":
        # Without the attribute, MLIR would parse the next result as an operand.
        group = code.value("nvgpu.device_async_create_group {no_operands}")
        code.line(f"nvgpu.device_async_wait {group}")
    elif first.form == "gather":
        code.line("amdgpu.memory_counter_wait load(0)")
