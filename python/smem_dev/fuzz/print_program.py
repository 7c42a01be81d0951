"""Prints a program as MLIR."""

from collections.abc import Callable
from functools import singledispatchmethod
from typing import Any

from . import program as p
from . import templates as t
from .print_accesses import AccessPrinter
from .print_agreement import AgreementPrinter
from .print_carving import CarvingPrinter
from .print_copies import print_copy, print_counter_wait, print_gather, print_tag_wait
from .print_hopper import (
    MBARRIER,
    STORED,
    multiplying,
    print_store_wait,
    print_tile_store,
)
from .print_overwrites import OverwritePrinter
from .print_parts import EdgeTilePrinter, PaddedPrinter, RowsPrinter, SlotsPrinter
from .print_pipelines import LateStoreWaitPrinter, PipelinePrinter, StagingPrinter
from .print_protocols import ProtocolPrinter
from .print_templates import TemplatePrinter
from .printer import COMMIT, PARAMETERS, WORKGROUP, Printer
from .values import BLOCKS, Pattern, Ref

PIN = 128
# A large buffer is the end of an allocation, after all that a static arena may hold.
STATIC_LIMIT = 48 * 1024
PRIVATE = '"private" '
TEMPLATE_PRINTERS: dict[type[p.Template], type[TemplatePrinter[Any]]] = {
    t.Agreement: AgreementPrinter,
    t.Carving: CarvingPrinter,
    t.EdgeTile: EdgeTilePrinter,
    t.LateStoreWait: LateStoreWaitPrinter,
    t.Overwrite: OverwritePrinter,
    t.Padded: PaddedPrinter,
    t.Pipeline: PipelinePrinter,
    t.Rows: RowsPrinter,
    t.Slots: SlotsPrinter,
    t.Staging: StagingPrinter,
}


def with_types(values: list[str], types: str) -> str:
    return f"{', '.join(values)} : {types}" if values else ""


def signature(parameters: dict[str, str]) -> str:
    return ", ".join(f"{name}: {type}" for name, type in parameters.items())


class FunctionPrinter:
    def __init__(self, module: "ModulePrinter", team: int, depth: int) -> None:
        self.module = module
        self.out = Printer(module.program, team, depth)
        self.attributions: dict[str, str] = {}
        self.dynamic: dict[Ref, int] = {}
        self.group_token: str | None = None

    def body(self, block: p.Block) -> None:
        outer_token = self.group_token
        for statement in block.body:
            if statement.synced and self.module.with_barriers:
                self.out.line(self.out.barrier)
            self.print(statement)
        self.group_token = outer_token

    def block(self, block: p.Block, results: list[Ref], terminator: str) -> None:
        self.body(block)
        out = self.out
        values = with_types(out.casts(block.yields, results), out.types(results))
        out.line(f"{terminator} {values}".rstrip())

    def assign(self, results: list[Ref]) -> str:
        return ", ".join(map(self.out.name, results)) + " = " if results else ""

    def arrow(self, results: list[Ref]) -> str:
        return f" -> ({self.out.types(results)})" if results else ""

    @singledispatchmethod
    def print(self, s: p.Statement) -> None:
        raise TypeError(f"cannot print {type(s).__name__}")

    @print.register
    def _alloc(self, s: p.Alloc) -> None:
        out, type = self.out, self.out.type(s.result)
        aligned = f" {{alignment = {s.alignment} : i64}}" if s.alignment else ""
        match s.storage:
            case "alloc" | "alloca":
                out.define(s.result, f"memref.{s.storage}(){aligned} : {type}")
            case "smem" | "pinned":
                words = f" alignment {s.alignment}" if s.alignment else ""
                words += f" pinned {PIN}" if s.storage == "pinned" else ""
                out.define(s.result, f"smem.alloc(){words} : {type}")
            case "attribution":
                self.attributions[out.name(s.result)] = type
            case "global":
                symbol = f"@global{s.result.number}"
                self.module.globals[symbol] = type + aligned
                out.define(s.result, f"memref.get_global {symbol} : {type}")
            case "mbarrier":
                out.define(s.result, f"nvgpu.mbarrier.create -> {MBARRIER}")
            case "matrix" | "bounded" | "lesser" | "greater":
                self.alloc_reshaped(s, aligned)
            case "dynamic":
                self.dynamic[s.result] = s.offset
                self.view_dynamic(s.result, s.offset)
            case "large":
                raw = f"memref<{STATIC_LIMIT + s.result.type.size}xi8, {out.space}>"
                whole = out.value(f"memref.alloc(){aligned} : {raw}")
                self.view_bytes(s.result, whole, raw, STATIC_LIMIT)
        if s.filled:
            self.print(p.Access(s.result, "write", Pattern()))

    def view_bytes(self, ref: Ref, source: str, raw: str, start: int) -> None:
        place = f"{source}[{self.out.constant(start)}][]"
        self.out.define(ref, f"memref.view {place} : {raw} to {self.out.type(ref)}")

    def dynamic_memory(self, end: int) -> tuple[str, str]:
        """A name for the memory, of which `end` bytes are needed, and its type."""
        self.module.dynamic_bytes = max(self.module.dynamic_bytes, end)
        # The op for dynamic memory knows only one spelling of the space.
        if self.out.space == WORKGROUP:
            op, raw = "gpu.dynamic_shared_memory", f"memref<?xi8, {WORKGROUP}>"
        else:
            op, raw = "memref.get_global @dynamic", f"memref<0xi8, {self.out.space}>"
            self.module.globals["@dynamic"] = raw + " {alignment = 1024 : i64}"
        return self.out.value(f"{op} : {raw}"), raw

    def view_dynamic(self, ref: Ref, offset: int) -> None:
        self.view_bytes(ref, *self.dynamic_memory(offset + ref.type.size), offset)

    def llvm_global(self, type: str) -> str:
        symbol = f"@array{len(self.module.llvm_globals)}"
        self.module.llvm_globals[symbol] = type
        return symbol

    def helper(
        self, parameters: dict[str, str], print_body: Callable[[Printer], str | None]
    ) -> str:
        """A new function, which returns the index that `print_body` may give."""
        module = self.module
        out = Printer(module.program, module.program.threads, 2)
        result = print_body(out)
        out.line(f"return {result} : index" if result else "return")
        symbol = f"@helper{len(module.functions)}"
        head = f"{symbol}({signature(parameters)}){' -> index' if result else ''}"
        module.functions += [f"  func.func private {head} {{", *out.lines(), "  }"]
        return symbol

    def bounded_size(self, s: p.Alloc) -> str:
        """A value that is the buffer's count of elements, and cannot be more."""
        out, count = self.out, s.result.type.count
        if s.storage == "bounded":
            limits = f"affine_map<()[n] -> (n * {count}, {count})>"
            return out.value(f"affine.min {limits}()[%n]")
        size = out.value(out.arith("muli", "%n", count))
        # The constant of the last select is no upper bound if it takes the greater.
        limits_by_test = {"slt": count, "sgt": count // 2}
        for test in ["slt"] + ["sgt"] * (s.storage == "greater"):
            limit = out.constant(limits_by_test[test])
            holds = out.value(out.arith(f"cmpi {test},", size, limit))
            size = out.value(f"arith.select {holds}, {size}, {limit} : index")
        return size

    def alloc_reshaped(self, s: p.Alloc, aligned: str) -> None:
        out, type = self.out, self.out.type(s.result)
        count, rest = s.result.type.count, f"{s.result.type.element}, {out.space}"
        if s.storage != "matrix":
            size, raw = self.bounded_size(s), f"memref<?x{rest}>"
            op = f"memref.cast {{}} : {raw} to {type}"
        else:
            rows = 2 - count % 2
            size, raw = "", f"memref<{rows}x{count // rows}x{rest}>"
            op = f"memref.collapse_shape {{}} [[0, 1]] : {raw} into {type}"
        buffer = out.value(f"memref.alloc({size}){aligned} : {raw}")
        out.define(s.result, op.format(buffer))

    @print.register
    def _view(self, s: p.View) -> None:
        out, count = self.out, s.result.type.count
        source = out.refs[s.source]
        types = f"{out.type(s.source)} to {out.type(s.result)}"
        match s.kind:
            case "again" if s.source in self.dynamic:
                self.view_dynamic(s.result, self.dynamic[s.source])
            case "cast" | "again":
                out.refs[s.result] = out.cast(s.source, s.result)
            case "bytes":
                self.view_bytes(s.result, source, out.type(s.source), s.start)
            case "reinterpret":
                shape = f"offset: [{s.start}], sizes: [{count}], strides: [{s.stride}]"
                op = f"memref.reinterpret_cast {source} to {shape} : {types}"
                out.define(s.result, op)
            case "subview":
                start = str(s.start)
                if s.slot:
                    start = out.value(out.arith("muli", out.number(s.slot), count))
                window = f"[{start}] [{count}] [{s.stride}]"
                out.define(s.result, f"memref.subview {source}{window} : {types}")

    @print.register
    def _select(self, s: p.Select) -> None:
        out = self.out
        operands = [out.condition(s.condition), *out.casts(s.uses(), [s.result] * 2)]
        out.define(s.result, f"arith.select {with_types(operands, out.type(s.result))}")

    @print.register
    def _distinct(self, s: p.Distinct) -> None:
        out = self.out
        operands = with_types([out.refs[ref] for ref in s.inputs], out.types(s.inputs))
        out.line(f"{self.assign(s.results)}memref.distinct_objects {operands}")

    @print.register
    def _mention(self, s: p.Mention) -> None:
        operand = f"{self.out.refs[s.ref]} : {self.out.type(s.ref)}"
        if s.kind == "escape":
            op = "memref.extract_aligned_pointer_as_index"
            self.out.value(f"{op} {operand} -> index")
        else:
            dialect = "memref" if s.kind == "dealloc" else "smem"
            self.out.line(f"{dialect}.{s.kind} {operand}")

    @print.register
    def _access(self, s: p.Access) -> None:
        AccessPrinter(self.out, s).print()

    @print.register
    def _copy(self, s: p.Copy) -> None:
        print_copy(self.out, s)

    @print.register
    def _tag_wait(self, s: p.TagWait) -> None:
        print_tag_wait(self.out, s)

    @print.register
    def _commit(self, s: p.Commit) -> None:
        self.group_token = self.out.value(COMMIT)

    @print.register
    def _tile_store(self, s: p.TileStore) -> None:
        print_tile_store(self.out, s)

    @print.register
    def _gather(self, s: p.Gather) -> None:
        print_gather(self.out, s)

    @print.register
    def _multiply(self, s: p.Multiply) -> None:
        with multiplying(self.out, s):
            self.body(s.inner[0])

    @print.register
    def _protocol(self, s: p.Protocol) -> None:
        ProtocolPrinter(self.out, s, self.body, self.helper).print()

    @print.register
    def _template(self, s: p.Template) -> None:
        TEMPLATE_PRINTERS[type(s)](self, s).print()

    @print.register
    def _wait(self, s: p.Wait) -> None:
        if s.queue == "stores":
            return print_store_wait(self.out, s)
        if s.queue == "gathers":
            return print_counter_wait(self.out, s)
        # The hardware counts groups and ignores the token, so any will do.
        token = self.group_token or self.out.hoist(COMMIT, to=self.out.entry)
        pending = f" {{numGroups = {s.pending} : i32}}" if s.pending else ""
        self.out.line(f"nvgpu.device_async_wait {token}{pending}")

    @print.register
    def _if(self, s: p.If) -> None:
        if s.as_switch:
            return self.switch(s)
        out, (first, second) = self.out, s.inner
        head = f"scf.if {out.condition(s.condition)}{self.arrow(s.results)}"
        with out.region(self.assign(s.results) + head, None):
            self.block(first, s.results, "scf.yield")
        if second.body or s.results:
            with out.region("} else", None):
                self.block(second, s.results, "scf.yield")
        out.line("}")

    def switch(self, s: p.If) -> None:
        out = self.out
        case = out.value(
            f"arith.index_castui {out.condition(s.condition)} : i1 to index"
        )
        types = f" -> {out.types(s.results)}" if s.results else ""
        out.line(f"{self.assign(s.results)}scf.index_switch {case}{types}")
        for head, arm in zip(("case 1", "default"), s.inner, strict=True):
            with out.region(head):
                self.block(arm, s.results, "scf.yield")

    @print.register
    def _exit(self, s: p.Exit) -> None:
        self.out.line(f"cf.cond_br {self.out.condition(s.condition)}, ^leave, ^stay")
        self.out.label("^leave")
        self.block(s.inner[0], [], self.module.kernel_terminator)
        self.out.label("^stay")
        self.body(s.inner[1])

    @print.register
    def _loop(self, s: p.Loop) -> None:
        if s.form == "while":
            return self.while_loop(s)
        out, block, step = self.out, s.inner[0], self.out.fresh("%step")
        if s.form == "affine" and s.trips.source == "constant":
            dialect, bounds = "affine", f"0 to {s.trips.evaluate(0, 0)}"
        else:
            dialect, trips = "scf", out.number(s.trips)
            bounds = f"{out.constant(0)} to {trips} step {out.constant(1)}"
        pairs = zip(block.arguments, out.casts(s.inputs, s.results), strict=True)
        carried = ", ".join(f"{out.name(ref)} = {first}" for ref, first in pairs)
        carried = f" iter_args({carried}){self.arrow(s.results)}" if carried else ""
        head = f"{self.assign(s.results)}{dialect}.for {step} = {bounds}{carried}"
        with out.region(head), out.stepping(step):
            self.block(block, s.results, f"{dialect}.yield")

    def counted_types(self, s: p.Compound) -> str:
        return ", ".join(["index", *map(self.out.type, s.results)])

    def counted_label(self, name: str, arguments: list[Ref]) -> str:
        """Starts a block that takes a counter first, and returns the counter."""
        out, step = self.out, self.out.fresh("%step")
        parameters = {step: "index"} | {out.name(r): out.type(r) for r in arguments}
        out.label(f"{name}({signature(parameters)})")
        return step

    def while_loop(self, s: p.Loop) -> None:
        out, block, types = self.out, s.inner[0], self.counted_types(s)
        trips = out.number(s.trips)
        firsts = [out.constant(0), *out.casts(s.inputs, s.results)]
        names = [out.fresh() for _ in firsts]
        pairs = ", ".join(map(" = ".join, zip(names, firsts, strict=True)))
        results = ", ".join([out.fresh(), *map(out.name, s.results)])
        head = f"{results} = scf.while ({pairs}) : ({types}) -> ({types})"
        with out.region(head, None):
            more = out.value(out.arith("cmpi ult,", names[0], trips))
            out.line(f"scf.condition({more}) {with_types(names, types)}")
        with out.region("} do"):
            step = self.counted_label("^bb0", block.arguments)
            with out.stepping(step):
                self.body(block)
            after = out.value(out.arith("addi", step, 1))
            values = [after, *out.casts(block.yields, s.results)]
            out.line(f"scf.yield {with_types(values, types)}")

    @print.register
    def _graph(self, s: p.Graph) -> None:
        out = self.out
        labels = [out.fresh("^node") for _ in range(len(s.inner) + 1)]
        if any(s is statement for statement in self.module.program.kernel.body):
            return self.nodes(s, labels)
        head = f"{self.assign(s.results)}scf.execute_region{self.arrow(s.results)}"
        outer_names = {ref: out.refs[ref] for ref in s.results}
        with out.region(head):
            self.nodes(s, labels)
            self.block(p.Block(yields=s.results), s.results, "scf.yield")
        out.refs |= outer_names

    def nodes(self, s: p.Graph, labels: list[str]) -> None:
        out = self.out

        def jump(node: int, step: str, values: list[str]) -> str:
            operands = with_types([step, *values], self.counted_types(s))
            return f"{labels[node]}({operands})"

        out.line(f"cf.br {jump(0, out.constant(0), out.casts(s.inputs, s.results))}")
        for node, (block, edge) in enumerate(zip(s.inner, s.edges, strict=True)):
            step = after = self.counted_label(labels[node], block.arguments)
            with out.stepping(step):
                self.body(block)
                taken = out.condition(edge.condition)
            if edge.target <= node:
                more = out.value(out.arith("cmpi ult,", step, p.BACK_JUMPS))
                taken = out.value(f"arith.andi {taken}, {more} : i1")
                after = out.value(out.arith("addi", step, 1))
            values = out.casts(block.yields, s.results)
            jumps = jump(edge.target, after, values), jump(node + 1, step, values)
            out.line(f"cf.cond_br {taken}, {', '.join(jumps)}")
        self.counted_label(labels[-1], s.results)

    @print.register
    def _call(self, s: p.Call) -> None:
        out, callee = self.out, s.inner[0]
        symbol = self.module.callee(callee, s.results, out.team)
        operands = ", ".join([*PARAMETERS, *out.casts(s.inputs, callee.arguments)])
        inputs = ", ".join([*PARAMETERS.values(), *map(out.type, callee.arguments)])
        types = f"({inputs}) -> ({out.types(s.results)})"
        out.line(f"{self.assign(s.results)}func.call {symbol}({operands}) : {types}")

    @print.register
    def _concurrent(self, s: p.Concurrent) -> None:
        for number in self.out.groups():
            self.body(s.inner[number])


def needs_tensor_map(s: p.Statement) -> bool:
    return (
        isinstance(s, p.TileStore | p.Multiply | t.LateStoreWait)
        or (isinstance(s, t.Pipeline) and s.engine == "tma")
        or (isinstance(s, p.Copy) and s.op == "tma")
        or (isinstance(s, p.Ring) and s.tiles is not None)
    )


class ModulePrinter:
    def __init__(self, program: p.Program, with_barriers: bool) -> None:
        self.program = program
        self.with_barriers = with_barriers
        self.statements = list(p.all_statements(program.kernel))
        self.launch = program.launch or any(map(needs_tensor_map, self.statements))
        self.kernel_terminator = "gpu.terminator" if self.launch else "gpu.return"
        self.globals: dict[str, str] = {}
        self.llvm_globals: dict[str, str] = {}
        self.dynamic_bytes = 0
        self.symbols: dict[tuple[p.Block, int], str] = {}
        self.functions: list[str] = []

    def callee(self, block: p.Block, results: list[Ref], team: int) -> str:
        if (block, team) not in self.symbols:
            symbol = self.symbols[block, team] = f"@callee{len(self.symbols)}"
            function = FunctionPrinter(self, team, 2)
            out = function.out
            refs = {out.name(ref): out.type(ref) for ref in block.arguments}
            function.block(block, results, "return")
            head = f"{symbol}({signature(PARAMETERS | refs)}){function.arrow(results)}"
            self.functions += [f"  func.func private {head} {{", *out.lines(), "  }"]
        return self.symbols[block, team]

    def kernel(self) -> list[str]:
        launch, rows, threads = self.launch, self.program.rows, self.program.threads
        function = FunctionPrinter(self, threads, 2 + launch)
        function.block(self.program.kernel, [], self.kernel_terminator)
        stores = any(
            isinstance(s, p.TileStore | t.LateStoreWait) for s in self.statements
        )
        parameters = PARAMETERS | ({"%stored": STORED} if stores else {})
        head, body = f"@kernel({signature(parameters)})", function.out.lines()
        buffers = signature(function.attributions)
        buffers = f" workgroup({buffers})" if buffers else ""
        if not launch:
            return [
                f"  gpu.func {head}{buffers} kernel attributes {{",
                f"      known_block_size = array<i32: {threads // rows}, {rows}, 1>,",
                f"      known_grid_size = array<i32: {BLOCKS}, 1, 1>}} {{",
                *body,
                "  }",
            ]
        sizes = {"one": 1, "grid": BLOCKS, "width": threads // rows, "rows": rows}
        if self.dynamic_bytes:
            size = function.out.hoist(
                f"arith.constant {self.dynamic_bytes} : i32", to=function.out.host
            )
            buffers = f" dynamic_shared_memory_size {size}{buffers}"
        return [
            f"  func.func {head} {{",
            *(f"    %{name} = arith.constant {n} : index" for name, n in sizes.items()),
            *function.out.host.lines,
            "    gpu.launch",
            "        blocks(%bx, %by, %bz) in (%gx = %grid, %gy = %one, %gz = %one)",
            "        threads(%tx, %ty, %tz) in (%sx = %width, %sy = %rows, %sz = %one)",
            f"       {buffers} {{",
            *body,
            "    }",
            "    return",
            "  }",
        ]

    def text(self) -> str:
        kernel = self.kernel()
        lines = [
            f"  memref.global {'' if s == '@dynamic' else PRIVATE}{s} : {type}"
            for s, type in self.globals.items()
        ]
        lines += [
            f"  llvm.mlir.global internal {s}() {{addr_space = 3 : i32}} : {type}"
            for s, type in self.llvm_globals.items()
        ]
        lines += [*self.functions, *kernel]
        if not self.launch:
            lines = ["gpu.module @kernels {", *lines, "}"]
        return "\n".join(["module {", *lines, "}\n"])


def to_mlir(program: p.Program, with_barriers: bool = True) -> str:
    return ModulePrinter(program, with_barriers).text()
