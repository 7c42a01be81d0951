"""Prints the templates in which only a part of a buffer is live."""

from . import templates as t
from .print_templates import Buffer, Index, TemplatePrinter
from .values import THREADS


class RowsPrinter(TemplatePrinter[t.Rows]):
    def locate(self, whole: Buffer, row: int, at: Index) -> tuple[Buffer, list[Index]]:
        if self.s.spelling == "flat":
            return whole, [self.op("addi", at, row * THREADS)]
        if self.s.spelling == "subview":
            return self.row(whole, row), [at]
        return whole, [row, at]

    def print(self) -> None:
        s, count = self.s, len(self.s.lives)
        shape = [count * THREADS] if s.spelling == "flat" else [count, THREADS]
        whole, last = self.alloc(*shape), THREADS - 1
        early, late, across = (
            [row for row, other in enumerate(s.lives) if other == life]
            for life in ("early", "late", "across")
        )
        flawed = min(early + late) if s.near_miss else None

        def write(row: int, at: Index) -> None:
            buffer, indices = self.locate(whole, row, at)
            self.write(buffer, *indices)

        def read(row: int, at: Index) -> None:
            buffer, indices = self.locate(whole, row, at)
            self.read(buffer, *indices)

        for row in early + across:
            write(row, self.thread())
        if flawed in late:
            with self.leader():
                write(min(late), last)
        self.barrier()
        for row in early:
            read(row, self.mirror())
        self.block()
        for row in late:
            guard = self.compare("ne", self.thread(), last) if row == flawed else None
            with self.when(guard):
                write(row, self.thread())
        if late:
            self.barrier()
        for row in late + across:
            read(row, self.mirror())
        if flawed in early:
            read(min(early), last)


class SlotsPrinter(TemplatePrinter[t.Slots]):
    def print(self) -> None:
        stages = self.s.stages
        ring = self.alloc(stages, THREADS)

        def write(step: str) -> None:
            self.write(ring, self.op("remui", step, stages), self.thread())

        def read(step: str) -> None:
            self.read(ring, self.op("remui", step, stages), self.mirror())
            if self.s.near_miss:
                with self.when(self.compare("ugt", step, 0)):
                    before = self.op("remui", self.op("subi", step, 1), stages)
                    self.read(ring, before, self.mirror())

        self.write_and_read(write, read)


class PaddedPrinter(TemplatePrinter[t.Padded]):
    ROWS, COLUMNS = 4, THREADS // 4

    def print(self) -> None:
        s, rows, columns = self.s, self.ROWS, self.COLUMNS
        pitch = columns + s.padding
        padded = self.alloc(rows, pitch)
        type = self.type(rows, columns, layout=f"strided<[{pitch}, 1]>")
        window = f"[0, 0] [{rows}, {columns}] [1, 1] : {padded.type} to {type}"
        tile = Buffer(self.out.value(f"memref.subview {padded.name}{window}"), type)
        thread = self.thread()
        if s.near_miss:
            with self.leader():
                self.write(padded, 1, columns)
            self.barrier()

        def write(_: str) -> None:
            row, column = (self.op(op, thread, columns) for op in ("divui", "remui"))
            self.write(tile, row, column)

        def read(_: str) -> None:
            row, column = (self.op(op, thread, rows) for op in ("remui", "divui"))
            self.read(tile, row, column)
            if s.near_miss and not s.reads_late:
                self.read(padded, 1, columns)

        self.write_and_read(write, read)
        if s.near_miss and s.reads_late:
            self.read(padded, 1, columns)


class EdgeTilePrinter(TemplatePrinter[t.EdgeTile]):
    def print(self) -> None:
        s, tile, thread = self.s, self.alloc(THREADS), self.thread()
        wanted = self.linear(self.out.block_id(), 16, self.op("muli", "%n", 7))
        first_bound = self.op("minui", wanted, THREADS - s.near_miss)
        if s.near_miss and not s.shrinks:
            self.write(tile, thread)
            self.barrier()

        def bound(step: str) -> str:
            return self.op("subi", first_bound, step) if s.shrinks else first_bound

        def write(step: str) -> None:
            with self.when(self.compare("ult", thread, bound(step))):
                self.write(tile, thread)

        def read(step: str) -> None:
            count = bound(step)
            if s.near_miss:
                count = self.op("addi", count, 1)
            if s.near_miss and s.shrinks:
                count = self.op("minui", count, first_bound)
            with self.when(self.compare("ult", thread, count)):
                self.read(tile, self.op("subi", self.op("subi", count, 1), thread))

        self.write_and_read(write, read)
