"""Prints the ways in which compilers overwrite a buffer."""

from collections.abc import Callable

from . import templates as t
from .print_templates import Buffer, TemplatePrinter
from .printer import Printer
from .values import THREADS, WARP, Type

# The rows and the columns of a warp's matrix.
MATRIX_SIDE = 16
# The elements of a thread's vector.
LANES = 2


class OverwritePrinter(TemplatePrinter[t.Overwrite]):
    def print(self) -> None:
        s = self.s
        if s.writer == "pointer":
            return self.print_pointers()
        writers: dict[t.Writer, tuple[int, Callable[[Buffer, str], None]]] = {
            "lanes": (THREADS, self.by_lanes),
            "registers": (THREADS, self.by_registers),
            "forall": (THREADS, self.by_mapped_loop),
            "linear forall": (THREADS, self.by_mapped_loop),
            "parallel": (THREADS, self.by_mapped_loop),
            "transposed": (LANES * THREADS, self.by_columns),
            "masked": (LANES * THREADS, self.under_mask),
            "scatter": (LANES * THREADS, self.under_mask),
            "callee": (THREADS, self.by_callee),
            "matrix": (THREADS // WARP * MATRIX_SIDE * self.pitch(), self.by_matrices),
            "gather": (THREADS + s.near_miss, self.by_gather),
        }
        count, write = writers[s.writer]
        aligned = " {alignment = 32 : i64}" if s.writer == "matrix" else ""
        buffer = self.alloc(count, attributes=aligned)
        if s.near_miss:
            self.write_all(buffer, count)
            self.barrier()
        self.write_and_read(
            lambda step: write(buffer, step), lambda _: self.read_all(buffer, count)
        )

    def guard(self, index: str, last: int = THREADS - 1) -> str | None:
        return self.compare("ne", index, last) if self.s.near_miss else None

    def by_lanes(self, buffer: Buffer, step: str) -> None:
        out = self.out
        lane, warp = out.value("gpu.lane_id"), out.value("gpu.subgroup_id : index")
        # A program for AMD also runs with no target, and then has warps of 32.
        size = out.value("gpu.subgroup_size : index") if out.is_amd else WARP
        index = self.linear(warp, size, lane)
        with self.when(self.guard(index) if out.is_amd else self.guard(lane, WARP - 1)):
            self.write(buffer, index)

    def by_registers(self, buffer: Buffer, step: str) -> None:
        out = self.out

        def read(register: str) -> str:
            return self.cast(out.value(f"{register} : i32"), "i32", "index")

        stem = "rocdl.workitem.id" if out.is_amd else "nvvm.read.ptx.sreg.tid"
        width = THREADS // out.rows if out.is_amd else read("nvvm.read.ptx.sreg.ntid.x")
        index = self.linear(read(f"{stem}.y"), width, read(f"{stem}.x"))
        with self.when(self.guard(index)):
            self.write(buffer, index)

    def by_mapped_loop(self, buffer: Buffer, step: str) -> None:
        out, writer = self.out, self.s.writer
        rows = 8 if writer == "linear forall" else out.rows
        width = THREADS // rows
        ends = [rows, width - self.s.near_miss]
        y, x = out.fresh("%i"), out.fresh("%i")
        if writer == "parallel":
            zero, one, *bounds = map(out.constant, (0, 1, *ends))
            head = (
                f"scf.parallel ({y}, {x}) = ({zero}, {zero}) "
                f"to ({', '.join(bounds)}) step ({one}, {one})"
            )
            same = "(d0) -> (d0)"
            mapping = [
                f"#gpu.loop_dim_map<processor = {axis}, map = {same}, bound = {same}>"
                for axis in ("thread_y", "thread_x")
            ]
        else:
            head = f"scf.forall ({y}, {x}) in ({ends[0]}, {ends[1]})"
            axes = (
                ["y", "x"] if writer == "forall" else ["linear_dim_1", "linear_dim_0"]
            )
            mapping = [f"#gpu.thread<{axis}>" for axis in axes]
        with out.region(head, f"}} {{mapping = [{', '.join(mapping)}]}}"):
            # Lowered as a plain loop, it would still give each element one value.
            index = self.linear(y, width, x)
            value = self.cast(self.linear(step, THREADS, index), "index", "i32")
            out.line(f"memref.store {value}, {buffer.name}[{index}] : {buffer.type}")

    def make_vector(self, lanes: int) -> tuple[str, str]:
        type = f"vector<{lanes}xi32>"
        op = f"vector.broadcast {self.make_value()} : i32 to {type}"
        return self.out.value(op), type

    def by_columns(self, buffer: Buffer, step: str) -> None:
        out, type = self.out, self.type(2 * LANES, THREADS // 2)
        shape = f"[[0, 1]] output_shape [{2 * LANES}, {THREADS // 2}]"
        op = f"memref.expand_shape {buffer.name} {shape} : {buffer.type} into {type}"
        matrix = Buffer(out.value(op), type)
        row = self.op("muli", self.op("divui", self.thread(), THREADS // 2), LANES)
        column = self.op("remui", self.thread(), THREADS // 2)
        value, vector = self.make_vector(LANES - self.s.near_miss)
        traits = "{in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>}"
        operands = f"{value}, {self.place(matrix, row, column)} {traits}"
        out.line(f"vector.transfer_write {operands} : {vector}, {type}")

    def under_mask(self, buffer: Buffer, step: str) -> None:
        out, start = self.out, self.op("muli", self.thread(), LANES)
        value, vector = self.make_vector(LANES)
        left = self.op("subi", LANES * THREADS - self.s.near_miss, start)
        bits = f"vector<{LANES}xi1>"
        mask = out.value(f"vector.create_mask {left} : {bits}")
        place = self.place(buffer, start)
        if self.s.writer == "masked":
            types = f"{buffer.type}, {bits}, {vector}"
            return out.line(f"vector.maskedstore {place}, {mask}, {value} : {types}")
        offsets = out.hoist(f"arith.constant dense<{[*range(LANES)][::-1]}> : {vector}")
        types = f"{buffer.type}, {vector}, {bits}, {vector}"
        out.line(f"vector.scatter {place}[{offsets}], {mask}, {value} : {types}")

    def by_callee(self, buffer: Buffer, step: str) -> None:
        def fill(out: Printer) -> None:
            store = f"memref.store %value, %to[{out.thread()}] : {buffer.type}"
            if not self.s.near_miss:
                return out.line(store)
            guard = out.value(out.arith("cmpi ne,", out.thread(), THREADS - 1))
            with out.region(f"scf.if {guard}"):
                out.line(store)

        symbol = self.around.helper({"%to": buffer.type, "%value": "i32"}, fill)
        operands = f"{buffer.name}, {self.make_value()}"
        self.out.line(f"func.call {symbol}({operands}) : ({buffer.type}, i32) -> ()")

    def pitch(self) -> int:
        return MATRIX_SIDE + 4 * self.s.near_miss

    def by_matrices(self, buffer: Buffer, step: str) -> None:
        out, type = self.out, f'!gpu.mma_matrix<{MATRIX_SIDE}x{MATRIX_SIDE}xi32, "COp">'
        value = self.cast(step, "index", "i32")
        matrix = out.value(f"gpu.subgroup_mma_constant_matrix {value} : {type}")
        warp = self.op("divui", self.thread(), WARP)
        place = self.place(buffer, self.op("muli", warp, MATRIX_SIDE * self.pitch()))
        operands = f"{matrix}, {place} {{leadDimension = {self.pitch()} : index}}"
        out.line(f"gpu.subgroup_mma_store_matrix {operands} : {type}, {buffer.type}")

    def by_gather(self, buffer: Buffer, step: str) -> None:
        self.gather(Buffer(*self.out.input(Type(2 * THREADS, "i32"))), step, buffer, 0)
        self.wait_for_gathers(0)

    def print_pointers(self) -> None:
        out, pointer = self.out, "!llvm.ptr<3>"
        symbol = self.around.llvm_global(f"!llvm.array<{THREADS} x i32>")
        base = out.value(f"llvm.mlir.addressof {symbol} : {pointer}")

        def address(index: str) -> str:
            element = f"{base}[{self.cast(index, 'index', 'i32')}]"
            types = f"({pointer}, i32) -> {pointer}, i32"
            return out.value(f"llvm.getelementptr inbounds {element} : {types}")

        def store(guard: str | None) -> None:
            with self.when(guard):
                operands = f"{self.make_value()}, {address(self.thread())}"
                out.line(f"llvm.store {operands} : i32, {pointer}")

        def load(_: str) -> None:
            op = f"llvm.load {address(self.mirror())} : {pointer} -> i32"
            self.add_to_output(out.value(op))

        if self.s.near_miss:
            store(None)
        self.write_and_read(lambda _: store(self.guard(self.thread())), load)
