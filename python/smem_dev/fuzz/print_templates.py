"""What the printers of all templates are made of. Their buffers hold `i32`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

from .print_accesses import leader_test
from .print_hopper import print_invalidation
from .printer import OUTPUT, WORKGROUP, Printer
from .program import Block, Template
from .values import THREADS, Pattern

T = TypeVar("T", bound=Template)
Index: TypeAlias = str | int

ELEMENT_BYTES = 4


class Surroundings(Protocol):
    """The function and the module in which a template is printed."""

    out: Printer

    def body(self, block: Block) -> None: ...

    def dynamic_memory(self, end: int) -> tuple[str, str]: ...

    def llvm_global(self, type: str) -> str: ...

    def helper(
        self,
        parameters: dict[str, str],
        print_body: Callable[[Printer], str | None],
    ) -> str: ...


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str


class TemplatePrinter(ABC, Generic[T]):
    def __init__(self, around: Surroundings, s: T) -> None:
        self.around = around
        self.out = around.out
        self.s = s

    @abstractmethod
    def print(self) -> None: ...

    # Indices and control flow.

    def op(self, name: str, left: Index, right: Index) -> str:
        return self.out.value(self.out.arith(name, left, right))

    def compare(self, predicate: str, left: Index, right: Index) -> str:
        return self.op(f"cmpi {predicate},", left, right)

    def linear(self, factor: Index, stride: Index, offset: Index) -> str:
        return self.op("addi", self.op("muli", factor, stride), offset)

    def select(self, condition: str, yes: Index, no: Index) -> str:
        values = f"{self.out.index(yes)}, {self.out.index(no)}"
        return self.out.value(f"arith.select {condition}, {values} : index")

    def cast(self, value: Index, source: str, target: str) -> str:
        name = self.out.index(value)
        return self.out.value(f"arith.index_cast {name} : {source} to {target}")

    def thread(self) -> str:
        return self.out.member()

    def mirror(self) -> str:
        return self.out.rank(Pattern(order="reversed"))

    def barrier(self) -> None:
        self.out.line(self.out.barrier)

    @contextmanager
    def when(self, condition: str | None) -> Iterator[None]:
        if condition is None:
            yield
        else:
            with self.out.region(f"scf.if {condition}"):
                yield

    @contextmanager
    def leader(self) -> Iterator[None]:
        with self.when(leader_test(self.out, Pattern())):
            yield

    @contextmanager
    def loop(self, end: Index, start: Index = 0, step: Index = 1) -> Iterator[str]:
        index = self.out.fresh("%i")
        first, last, stride = map(self.out.index, (start, end, step))
        with self.out.region(f"scf.for {index} = {first} to {last} step {stride}"):
            yield index

    def block(self) -> None:
        self.around.body(self.s.inner[0])

    @contextmanager
    def trips(self) -> Iterator[str]:
        """The loop that holds the template's block."""
        assert self.s.trips
        with self.loop(self.out.number(self.s.trips)) as step, self.out.stepping(step):
            yield step

    def write_and_read(
        self, write: Callable[[str], None], read: Callable[[str], None]
    ) -> None:
        """Calls both with the step in each trip, and then prints the block."""
        with self.trips() as step:
            write(step)
            self.barrier()
            read(step)
            self.barrier()
            self.block()

    # Buffers.

    def type(self, *shape: int, layout: str = "") -> str:
        parts = ["x".join([*map(str, shape), "i32"]), layout, self.out.space]
        return f"memref<{', '.join(filter(None, parts))}>"

    def alloc(self, *shape: int, attributes: str = "") -> Buffer:
        type = self.type(*shape)
        return Buffer(self.out.value(f"memref.alloc(){attributes} : {type}"), type)

    def row(self, matrix: Buffer, number: Index) -> Buffer:
        """Of a matrix whose rows have an element for each thread."""
        type = self.type(THREADS, layout="strided<[1], offset: ?>")
        window = f"[{self.out.index(number)}, 0] [1, {THREADS}] [1, 1]"
        op = f"memref.subview {matrix.name}{window} : {matrix.type} to {type}"
        return Buffer(self.out.value(op), type)

    def place(self, buffer: Buffer, *indices: Index) -> str:
        return f"{buffer.name}[{', '.join(map(self.out.index, indices))}]"

    def make_value(self) -> str:
        """A value that depends on the thread, on the place and on all reads so far."""
        out = self.out
        total = out.value(f"memref.load {out.own_output()} : {OUTPUT}")
        salt = out.constant(2 * next(out.counter) + 3, "i32")
        return out.value(f"arith.muli {total}, {salt} : i32")

    def add_to_output(self, value: str) -> None:
        operands = f"{value}, {self.out.own_output()}"
        self.out.value(f"memref.atomic_rmw addi {operands} : (i32, {OUTPUT}) -> i32")

    def write(self, buffer: Buffer, *indices: Index) -> None:
        operands = f"{self.make_value()}, {self.place(buffer, *indices)}"
        self.out.line(f"memref.store {operands} : {buffer.type}")

    def read(self, buffer: Buffer, *indices: Index) -> None:
        load = f"memref.load {self.place(buffer, *indices)} : {buffer.type}"
        self.add_to_output(self.out.value(load))

    def write_all(self, buffer: Buffer, count: int) -> None:
        with self.loop(count, self.thread(), self.out.team) as index:
            self.write(buffer, index)

    def read_all(self, buffer: Buffer, count: int) -> None:
        with self.loop(count, self.mirror(), self.out.team) as index:
            self.read(buffer, index)

    # Engines.

    def make_mbarriers(self, count: int, arrivals: int) -> Buffer:
        out = self.out
        fields = f"memorySpace = {WORKGROUP}, num_barriers = {count}"
        type = f"!nvgpu.mbarrier.group<{fields}>"
        group = Buffer(out.value(f"nvgpu.mbarrier.create -> {type}"), type)
        with self.leader():
            for number in range(count):
                operands = f"{self.place(group, number)}, {out.constant(arrivals)}"
                out.line(f"nvgpu.mbarrier.init {operands} : {type}")
        self.barrier()
        return group

    def invalidate(self, group: Buffer, count: int) -> None:
        self.barrier()
        with self.leader():
            for number in range(count):
                print_invalidation(self.out, self.place(group, number), group.type)

    def gather(self, source: Buffer, start: Index, target: Buffer, *at: Index) -> None:
        element = self.place(source, self.op("addi", start, self.thread()))
        operands = f"{element}, {self.place(target, *at)}"
        types = f"i32, {source.type}, {target.type}"
        self.out.line(f"amdgpu.gather_to_lds {operands} : {types}")

    def wait_for_gathers(self, pending: int) -> None:
        """The other bits of gfx9's `s_waitcnt` say to wait for no other counter."""
        self.out.line(f"rocdl.s.waitcnt {0x0F70 | pending}")
