"""Prints the templates in which an engine or another warp works ahead."""

from . import templates as t
from .print_hopper import (
    print_parity_wait,
    print_store_wait,
    print_tile_store,
    tensor_map,
)
from .print_templates import Buffer, Index, Surroundings, TemplatePrinter
from .printer import COMMIT
from .program import TileStore, Wait
from .values import THREADS, WARP, Ref, Type

TILE = Type(THREADS, "i32")
# How many elements apart the tiles start in the input. TMA needs 16 bytes.
TILE_STRIDE = 4


class PipelinePrinter(TemplatePrinter[t.Pipeline]):
    def __init__(self, around: Surroundings, s: t.Pipeline) -> None:
        super().__init__(around, s)
        self.ahead = s.stages - 1
        # Waits that count groups need one from each trip, even past the last tile.
        self.counts_groups = s.engine in ("cp.async", "gather")
        self.ring = self.alloc(s.stages, THREADS)
        # The mbarriers or the tags.
        self.keys = Buffer("", "")
        self.token = ""

    def start(self, tile: Index, slot: Index) -> None:
        """With TMA and DMA, this is for the leader."""
        out, ring, keys = self.out, self.ring, self.keys
        first = self.op("muli", tile, TILE_STRIDE)
        if self.s.engine == "tma":
            map, map_type = tensor_map(out, TILE)
            key, target = self.place(keys, slot), self.row(ring, slot)
            size = out.constant(TILE.size)
            out.line(f"nvgpu.mbarrier.arrive.expect_tx {key}, {size} : {keys.type}")
            operands = f"{map}[{first}], {key} to {target.name}"
            types = f"{map_type}, {keys.type} -> {target.type}"
            return out.line(f"nvgpu.tma.async.load {operands} : {types}")
        source = Buffer(*out.input(Type(2 * THREADS, "i32")))
        if self.s.engine == "gather":
            self.gather(source, first, ring, slot, 0)
        elif self.s.engine == "dma":
            ends = f"{self.place(source, first)}, {self.place(ring, slot, 0)}"
            operands = f"{ends}, {out.constant(THREADS)}, {self.place(keys, slot)}"
            types = f"{source.type}, {ring.type}, {keys.type}"
            out.line(f"memref.dma_start {operands} : {types}")
        else:
            element = self.place(source, self.op("addi", first, self.thread()))
            operands = f"{element}, {self.place(ring, slot, self.thread())}, 1"
            types = f"{source.type} to {ring.type}"
            copy = out.value(f"nvgpu.device_async_copy {operands} : {types}")
            self.token = out.value(f"nvgpu.device_async_create_group {copy}")

    def load(self, tile: Index, slot: Index, total: str | None) -> None:
        """Loads `tile`, unless that is past `total`."""
        if self.counts_groups:
            return self.start(tile, slot)
        with self.when(total and self.compare("ult", tile, total)), self.leader():
            self.start(tile, slot)

    def consume(self, slot: str, parity: str, pending: int) -> None:
        out, engine, keys = self.out, self.s.engine, self.keys
        if engine == "tma":
            odd = self.cast(parity, "index", "i1")
            print_parity_wait(out, self.place(keys, slot), keys.type, odd)
        elif engine == "dma":
            with self.leader():
                operands = f"{self.place(keys, slot)}, {out.constant(THREADS)}"
                out.line(f"memref.dma_wait {operands} : {keys.type}")
        elif engine == "gather":
            self.wait_for_gathers(pending)
        else:
            groups = f"{{numGroups = {pending} : i32}}"
            out.line(f"nvgpu.device_async_wait {self.token} {groups}")
        if engine != "tma":
            self.barrier()
        self.read(self.ring, slot, self.mirror())
        self.barrier()

    def position(self, tile: Index) -> list[str]:
        """The slot of `tile`, and the parity of its round."""
        round = self.op("divui", tile, self.s.stages)
        return [self.op("remui", tile, self.s.stages), self.op("remui", round, 2)]

    def advance(self, slot: str, parity: str) -> list[str]:
        after = self.op("addi", slot, 1)
        wraps = self.compare("eq", after, self.s.stages)
        flipped = self.op("xori", parity, 1)
        return [self.select(wraps, 0, after), self.select(wraps, flipped, parity)]

    def main_loop(self, end: str, total: str | None) -> None:
        out, stages = self.out, self.s.stages
        if not self.s.counters:
            with self.loop(end) as step:
                tile = self.op("addi", step, self.ahead)
                self.load(tile, self.op("remui", tile, stages), total)
                slot, parity = self.position(step)
                self.consume(slot, parity, self.ahead)
            return
        step, slot, parity, free = (out.fresh("%i") for _ in range(4))
        zero, one, ahead = map(out.constant, (0, 1, self.ahead))
        types = "index, index, index"
        carried = f"iter_args({slot} = {zero}, {parity} = {zero}, {free} = {ahead})"
        bounds = f"{step} = {zero} to {end} step {one}"
        with out.region(f"{out.fresh()}:3 = scf.for {bounds} {carried} -> ({types})"):
            self.load(self.op("addi", step, self.ahead), free, total)
            self.consume(slot, parity, self.ahead)
            values = ", ".join([*self.advance(slot, parity), slot])
            out.line(f"scf.yield {values} : {types}")

    def prologue(self, total: str) -> None:
        # No constant number of tiles is less than the prologue loads.
        limit = None if self.s.tiles.source == "constant" else total
        if self.s.prologue == "unrolled":
            for tile in range(self.ahead):
                self.load(tile, tile, limit)
        else:
            with self.loop(self.ahead) as step:
                self.load(step, step, limit)

    def print(self) -> None:
        s, out = self.s, self.out
        if s.engine == "tma":
            self.keys = self.make_mbarriers(s.stages, 1)
        elif s.engine == "dma":
            type = f"memref<{s.stages}xi32>"
            self.keys = Buffer(out.value(f"memref.alloca() : {type}"), type)
        tiles = out.number(s.tiles)
        total = self.op("addi", tiles, 1) if s.near_miss else tiles
        self.prologue(total)
        if s.peeled and not self.counts_groups:
            loading = self.op("subi", self.op("maxui", total, self.ahead), self.ahead)
            self.main_loop(loading, None)
            with self.loop(tiles, loading) as step:
                slot, parity = self.position(step)
                self.consume(slot, parity, 0)
        else:
            self.main_loop(tiles, total)
        if s.engine == "gather":
            self.wait_for_gathers(s.near_miss)
        self.block()
        if s.near_miss:
            if s.engine == "cp.async":
                self.token = out.value(COMMIT)
            slot, parity = self.position(tiles)
            self.consume(slot, parity, 0)
        if s.engine == "tma" and s.invalidates:
            self.invalidate(self.keys, s.stages)


class LateStoreWaitPrinter(TemplatePrinter[t.LateStoreWait]):
    def wait(self) -> None:
        print_store_wait(self.out, Wait(0, "stores"))
        self.barrier()

    def print(self) -> None:
        with self.trips():
            tile = self.alloc(THREADS)
            if self.s.near_miss:
                self.block()
            self.wait()
            if not self.s.near_miss:
                self.block()
            self.write(tile, self.thread())
            ref = Ref(-1, TILE)
            self.out.refs[ref] = tile.name
            print_tile_store(self.out, TileStore(ref, self.s.place))
        self.wait()


class StagingPrinter(TemplatePrinter[t.Staging]):
    FULL, EMPTY = 0, 1

    def has_flaw(self, flaw: str) -> bool:
        return self.s.near_miss and self.s.flaw == flaw

    def arrive(self, group: Buffer, number: int) -> None:
        types = f"{group.type} -> !nvgpu.mbarrier.token"
        self.out.value(f"nvgpu.mbarrier.arrive {self.place(group, number)} : {types}")

    def wait(self, group: Buffer, number: int, round: str) -> None:
        parity = self.cast(round, "index", "i1")
        print_parity_wait(self.out, self.place(group, number), group.type, parity)

    def produce(self, group: Buffer, input: Buffer) -> None:
        with self.loop(self.s.rounds) as round:
            with self.when(self.compare("ugt", round, 0)):
                self.wait(group, self.EMPTY, self.op("subi", round, 1))
            self.write_all(input, THREADS)
            self.arrive(group, self.FULL)
        if self.has_flaw("goes on"):
            self.read_own(input)

    def read_own(self, buffer: Buffer) -> None:
        with self.loop(THREADS, self.thread(), WARP) as index:
            self.read(buffer, index)

    def consume(self, group: Buffer, input: Buffer, staging: Buffer) -> None:
        # Only a concurrent region has a barrier of its own.
        with self.loop(self.s.rounds - self.has_flaw("too few waits")) as round:
            self.wait(group, self.FULL, round)
            if self.s.concurrent:
                self.read_all(input, THREADS)
            else:
                self.read_own(input)
            self.arrive(group, self.EMPTY)
        self.write_all(staging, THREADS)
        if self.s.concurrent:
            self.barrier()
            self.read_all(staging, THREADS)
        else:
            self.read_own(staging)

    def print(self) -> None:
        out, input, staging = self.out, self.alloc(THREADS), self.alloc(THREADS)
        group = self.make_mbarriers(2, WARP)
        if self.s.concurrent:
            for number in out.groups():
                if number == 0:
                    self.produce(group, input)
                else:
                    self.consume(group, input, staging)
        else:
            is_first = self.compare("eq", self.op("divui", self.thread(), WARP), 0)
            with out.region(f"scf.if {is_first}", None), out.half():
                self.produce(group, input)
            with out.region("} else"), out.half():
                self.consume(group, input, staging)
        self.invalidate(group, 2)
        self.block()
