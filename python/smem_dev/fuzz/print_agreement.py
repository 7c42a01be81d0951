"""Prints branches and loops whose numbers are uniform for no plain reason."""

from . import templates as t
from .print_templates import TemplatePrinter
from .printer import OUTPUT, Printer
from .values import ARGUMENT, BLOCKS, THREADS


class AgreementPrinter(TemplatePrinter[t.Agreement]):
    def through_memory(self, number: str) -> str:
        """The elements of the output that follow the threads' are free."""
        out = self.out
        place = f"%out[{self.op('addi', out.block_id(), BLOCKS * THREADS)}]"
        if self.s.near_miss:
            place = f"%out[{self.op('addi', self.thread(), BLOCKS * (THREADS + 1))}]"
        self.barrier()
        value = self.cast(number, "index", "i32")
        with self.when(None) if self.s.near_miss else self.leader():
            out.line(f"memref.store {value}, {place} : {OUTPUT}")
        self.barrier()
        return self.cast(out.value(f"memref.load {place} : {OUTPUT}"), "i32", "index")

    def through_callee(self, number: str) -> str:
        def body(out: Printer) -> str:
            other = out.thread() if self.s.near_miss else out.block_id()
            half = out.value(out.arith("divui", other, THREADS // 2))
            return out.value(out.arith("addi", "%number", half))

        symbol = self.around.helper({"%number": "index"}, body)
        return self.out.value(f"func.call {symbol}({number}) : (index) -> index")

    def through_reduction(self, number: str) -> str:
        own = self.cast(self.op("minui", number, self.thread()), "index", "i32")
        op = f"gpu.all_reduce maxui {own} uniform {{}} : (i32) -> i32"
        return self.cast(self.out.value(op), "i32", "index")

    def print_uniform(self) -> None:
        s = self.s
        assert s.trips
        hide = {
            "memory": self.through_memory,
            "callee": self.through_callee,
            "reduction": self.through_reduction,
        }[s.source]
        number = hide(self.out.number(s.trips))
        if s.form == "for":
            with self.loop(number) as step:
                self.print_body(step)
        else:
            with self.when(self.compare("ne", number, 0)):
                self.print_body(self.out.constant(0))

    def print_body(self, step: str) -> None:
        row = self.alloc(THREADS)
        self.write(row, self.thread())
        self.barrier()
        self.read(row, self.mirror())
        with self.out.stepping(step):
            self.block()

    def print_varying(self) -> None:
        """The halves of the block would meet on each byte that their buffers shared."""
        s, out = self.s, self.out
        half = self.op("divui", self.thread(), THREADS // 2)
        if s.source == "memory":
            number = self.through_memory(half)
        elif s.source == "callee":
            number = self.through_callee(out.constant(0))
        else:
            number = self.op("minui", self.through_reduction(out.constant(1)), half)
        first, second = self.alloc(THREADS), self.alloc(THREADS)
        is_second = self.compare("ne", number, 0)
        with self.loop(number) if s.form == "for" else self.when(is_second):
            self.write(first, self.mirror())
            with self.when(self.compare("ne", "%n", ARGUMENT)):
                self.barrier()
            self.read(first, self.mirror())
        with self.when(self.compare("eq", number, 0)):
            self.write(second, self.thread())
            self.read(second, self.thread())
        self.block()

    def print(self) -> None:
        if self.s.near_miss:
            self.print_varying()
        else:
            self.print_uniform()
