"""Prints memory that its author has carved into views."""

from . import templates as t
from .print_templates import ELEMENT_BYTES, Buffer, Index, TemplatePrinter
from .values import THREADS

VIEW_BYTES = THREADS * ELEMENT_BYTES


class CarvingPrinter(TemplatePrinter[t.Carving]):
    def make_pool(self, size: int) -> Buffer:
        if self.s.base is not None:
            return Buffer(*self.around.dynamic_memory(self.s.base + size))
        type = f"memref<{size}xi8, {self.out.space}>"
        op = f"memref.alloc() {{alignment = 16 : i64}} : {type}"
        return Buffer(self.out.value(op), type)

    def view(self, pool: Buffer, shift: Index) -> Buffer:
        type = self.type(THREADS)
        op = f"memref.view {self.place(pool, shift)}[] : {pool.type} to {type}"
        return Buffer(self.out.value(op), type)

    def slot_shift(self, base: int, step: str) -> str:
        if not self.s.by_affine_map:
            return self.linear(self.op("remui", step, self.s.stages), VIEW_BYTES, base)
        map = f"affine_map<(i) -> ({base} + (i mod {self.s.stages}) * {VIEW_BYTES})>"
        return self.out.value(f"affine.apply {map}({step})")

    def use(self, view: Buffer, guard: str | None = None) -> None:
        with self.when(guard):
            self.write(view, self.thread())
        self.barrier()
        self.read(view, self.mirror())

    def print(self) -> None:
        s, base = self.s, self.s.base or 0
        second = s.stages * VIEW_BYTES - s.common * ELEMENT_BYTES
        pool = self.make_pool(second + VIEW_BYTES)
        if s.stages == 1:
            self.use(self.view(pool, base))
        else:
            with self.loop(self.out.number(s.rounds)) as step:
                self.use(self.view(pool, self.slot_shift(base, step)))
        self.block()
        if s.common:
            self.barrier()
        guard = self.compare("uge", self.thread(), s.common) if s.near_miss else None
        self.use(self.view(pool, base + second), guard)
        # Dynamic memory is the same buffer when the template runs again.
        if s.base is not None:
            self.barrier()
