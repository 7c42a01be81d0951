"""A NumPy interpreter for TTGIR with structured control flow, before allocation.

A block is one thread of control, and layouts are ignored. So it shows neither a
missing barrier or proxy fence, nor a sum whose order changes with its layout.
"""

import itertools
from dataclasses import replace

import numpy as np
from ttgir_global import GlobalMemory, TensorMap
from ttgir_read import Unsupported, read_kernel
from ttgir_shared import Buffer, Queue, start_read
from ttgir_values import (
    PURE_OPS,
    Hazard,
    Value,
    advance,
    decode,
    dot,
    encode,
    get_stored_dtype,
    make_value,
    select,
    taint,
)

__all__ = ["Hazard", "Unsupported", "decode", "encode", "run"]

# These order threads or steer the scheduler.
_IGNORED = [
    "amdg.cond_barrier",
    "gpu.barrier",
    "llvm.intr.assume",
    "rocdl.s.barrier",
    "rocdl.s.setprio",
    "rocdl.sched.barrier",
    "rocdl.sched.group.barrier",
    "ttg.barrier",
    "ttg.local_barrier",
    "ttng.fence_async_shared",
    "ttng.tensormap_fenceproxy_acquire",
]
_TERMINATORS = ["scf.yield", "tt.reduce.return", "tt.return"]
# These may take the result of a dot that is still in flight.
_FORWARDING = {
    "arith.select",
    "scf.for",
    "scf.yield",
    "ttng.warp_group_dot",
    "ttng.warp_group_dot_wait",
}
_HANDLERS = {
    **{name: lambda _, *a, f=pure: f(*a) for name, pure in PURE_OPS.items()},
    **dict.fromkeys(_IGNORED, lambda *_: None),
    **dict.fromkeys(_TERMINATORS, lambda _, op, *operands: list(operands)),
}


def _handles(name):
    return lambda method: _HANDLERS.setdefault(name, method)


def _use(op, value):
    if isinstance(value, Value) and value.flight:
        cause = "the result of a wgmma in flight"
        return make_value(value.kind, value.data, taint(op, cause))
    return value


def _is_on(predicate=None):
    return predicate is None or bool(predicate.require("a predicate"))


class _Program:
    """The run of one block. A handler returns a result, or a list of them."""

    def __init__(self, memory, place, grid, is_cuda):
        self.memory, self.place, self.grid, self.is_cuda = memory, place, grid, is_cuda
        self.values, self.buffers, self.tensor_maps = {}, {}, {}
        self.copies, self.dots, self.stores = Queue(), Queue(), Queue()

    def run_block(self, block, arguments=()):
        self.values.update(zip(block.arguments, arguments, strict=True))
        results = []
        for op in block.ops:
            operands = [self.values[name] for name in op.operands]
            if op.name not in _FORWARDING:
                operands = [_use(op, value) for value in operands]
            try:
                results = _HANDLERS[op.name](self, op, *operands)
            except (Hazard, Unsupported) as error:
                error.add_note(f"in `{op}` of block {self.place}")
                raise
            if op.results:
                results = results if isinstance(results, list) else [results]
                self.values.update(zip(op.results, results, strict=True))
        return results

    def finish(self):
        """Another block may now get the memory, and TMA would not know."""
        if self.stores.groups:
            raise Hazard("the kernel ends while a TMA store still reads")
        for buffer in self.buffers.values():
            for barrier in buffer.barriers.values():
                barrier.require_idle()

    @_handles("tt.get_program_id")
    def get_program_id(self, op):
        return make_value("i32", self.place[op.get("axis")])

    @_handles("tt.get_num_programs")
    def get_num_programs(self, op):
        return make_value("i32", self.grid[op.get("axis")])

    @_handles("scf.for")
    def loop(self, op, start, stop, step, *carried):
        bounds = [int(value.require("a branch")) for value in (start, stop, step)]
        if bounds[2] <= 0:
            raise Hazard("the step of a loop is not positive")
        for index in range(*bounds):
            counter = make_value(start.kind, index)
            carried = self.run_block(op.regions[0], [counter, *carried])
        return list(carried)

    @_handles("scf.if")
    def branch(self, op, condition):
        return self.run_block(op.regions[0 if condition.require("a branch") else 1])

    @_handles("arith.select")
    def choose(self, op, condition, yes, no):
        if not isinstance(yes, Value):
            return yes if condition.require("an address") else no
        if not condition.data.ndim and not condition.poison:
            return yes if condition.data else no
        return select(*(_use(op, value) for value in (condition, yes, no)))

    @_handles("tt.reduce")
    def reduce(self, op, *values):
        """Combines neighbours, with the region run on whole tensors."""
        values = [
            v.rearrange(lambda x: np.moveaxis(x, op.get("axis"), 0)) for v in values
        ]
        while len(values[0].data) > 1:
            evens = [value.rearrange(lambda x: x[::2]) for value in values]
            odds = [value.rearrange(lambda x: x[1::2]) for value in values]
            values = self.run_block(op.regions[0], evens + odds)
        return [value.rearrange(lambda x: x[0, ...]) for value in values]

    @_handles("tt.load")
    def load(self, op, *operands):
        return self.memory.load(op, *op.name_optionals(operands))

    @_handles("tt.store")
    def store(self, op, *operands):
        self.memory.store(*operands)

    @_handles("amdg.buffer_load")
    def buffer_load(self, op, *operands):
        base, offsets, _, mask, other = op.name_optionals(operands)
        # The hardware gives zero, so Triton drops an `other` that is zero.
        other = other or make_value(op.kind, 0)
        return self.memory.load(op, advance(base, offsets), mask, other)

    @_handles("amdg.buffer_store")
    def buffer_store(self, op, *operands):
        value, base, offsets, _, mask = op.name_optionals(operands)
        self.memory.store(advance(base, offsets), value, mask)

    @_handles("ttg.local_alloc")
    def local_alloc(self, op, value=None):
        # An op has one address, so each run takes the place of the one before.
        if op in self.buffers:
            self.buffers[op].free("its local_alloc ran again")
        buffer = self.buffers[op] = Buffer(op)
        if value:
            buffer.whole.write(value)
        return buffer.whole

    @_handles("ttg.local_dealloc")
    def local_dealloc(self, op, view):
        # Triton frees a buffer once for each TMA store that shares it.
        view.buffer.free("local_dealloc")

    @_handles("ttg.local_load")
    def local_load(self, op, view, token=None):
        return view.read(op)

    @_handles("ttg.local_store")
    def local_store(self, op, value, view):
        view.write(value)

    @_handles("ttg.memdesc_index")
    def memdesc_index(self, op, view, index):
        return view.index(int(index.require("an address")))

    @_handles("ttg.memdesc_subslice")
    def memdesc_subslice(self, op, view):
        return view.slice(op.get("offsets"), op.shape)

    @_handles("ttg.memdesc_trans")
    def memdesc_trans(self, op, view):
        return replace(view, cells=view.cells.transpose(op.get("order")))

    @_handles("ttg.memdesc_reshape")
    def memdesc_reshape(self, op, view):
        return replace(view, cells=view.cells.reshape(op.shape))

    @_handles("ttg.async_copy_global_to_local")
    def async_copy(self, op, *operands):
        pointers, view, mask, other = op.name_optionals(operands)
        if other and self.is_cuda:
            # cp.async can only fill with zeros.
            other = make_value(other.kind, 0)
        value = self.memory.load(op, pointers, mask, other)
        self.copies.uncommitted.append(view.start_write(value))

    @_handles("ttg.async_commit_group")
    def async_commit_group(self, op, *tokens):
        self.copies.commit()

    @_handles("ttg.async_wait")
    def async_wait(self, op, *tokens):
        self.copies.wait(op.get("num"))

    @_handles("ttng.warp_group_dot")
    def warp_group_dot(self, op, a, b, c, uses_c=None):
        views = [x for x in (a, b) if not isinstance(x, Value)]
        a, b = (_use(op, x) if isinstance(x, Value) else x.read(op) for x in (a, b))
        if uses_c:
            c = select(uses_c, c, make_value(c.kind, 0))
        result, flight = dot(op, a, b, c), start_read(*views)
        self.dots.commit(flight)
        if op.get("isAsync") == "true":
            return replace(result, flight=flight)
        self.dots.wait(0)
        return result

    @_handles("ttng.warp_group_dot_wait")
    def warp_group_dot_wait(self, op, *values):
        self.dots.wait(op.get("pendings"))
        return [
            replace(value, flight=None)
            if isinstance(value, Value) and value.flight and value.flight.has_landed
            else value
            for value in values
        ]

    @_handles("ttng.init_barrier")
    def init_barrier(self, op, view):
        view.init_barrier(op.get("count"))

    @_handles("ttng.inval_barrier")
    def inval_barrier(self, op, view):
        view.invalidate_barrier()

    @_handles("ttng.barrier_expect")
    def barrier_expect(self, op, view, predicate):
        if _is_on(predicate):
            view.get_barrier().arrive(expected=op.get("size"))

    @_handles("ttng.wait_barrier")
    def wait_barrier(self, op, *operands):
        view, parity, predicate, _ = op.name_optionals(operands)
        if _is_on(predicate):
            view.get_barrier().wait(int(parity.require("a phase")))

    @_handles("ttg.global_scratch_alloc")
    def global_scratch_alloc(self, op):
        return self.memory.add("*i8", np.zeros(op.get("nbytes"), np.int8))

    @_handles("ttng.tensormap_create")
    def tensormap_create(self, op, *operands):
        self.tensor_maps[int(operands[0].data)] = TensorMap.create(op, operands)

    @_handles("ttng.reinterpret_tensor_descriptor")
    def reinterpret_tensor_descriptor(self, op, pointer):
        return pointer

    def find_tile(self, descriptor, corner, view):
        tensor_map = self.tensor_maps.get(int(descriptor.require("an address")))
        if not tensor_map:
            raise Hazard("uses a tensor map that was never made")
        kind = view.buffer.kind
        fill = make_value(kind, np.nan if tensor_map.is_nan_filled else 0)
        return *tensor_map.find_tile(kind, view.cells.shape, corner), fill

    @_handles("ttng.async_tma_copy_global_to_local")
    def tma_load(self, op, descriptor, *operands):
        *corner, barrier, view, predicate = operands
        if _is_on(predicate):
            tile = self.memory.load(op, *self.find_tile(descriptor, corner, view))
            size = tile.data.size * get_stored_dtype(tile.kind).itemsize
            barrier.get_barrier().attach(view.start_write(tile), size)

    @_handles("ttng.async_tma_copy_local_to_global")
    def tma_store(self, op, descriptor, *operands):
        *corner, view = operands
        pointers, inside, _ = self.find_tile(descriptor, corner, view)
        self.memory.store(pointers, view.read(op), inside)
        self.stores.commit(start_read(view))

    @_handles("ttng.async_tma_store_wait")
    def tma_store_wait(self, op):
        self.stores.wait(op.get("pendings"))


def run(ttgir, arguments, grid):
    """Runs each block of `grid`, a tuple of up to three extents, one after another.

    `arguments` has a number for each scalar, and for each pointer a contiguous array,
    which is changed in place. An array of bf16 holds its bits as uint16, and one of
    fp8 as uint8; `encode` and `decode` convert, given "bf16", "f8E4M3FN" or "f8E5M2".
    """
    kernel = read_kernel(ttgir)
    if unknown := {op.name for op in kernel.walk()} - _HANDLERS.keys():
        raise Unsupported(", ".join(sorted(unknown)))
    body, memory = kernel.regions[0], GlobalMemory()
    if len(arguments) != len(body.kinds):
        raise TypeError(f"the kernel takes {len(body.kinds)} arguments")
    grid = (*grid, 1, 1)[:3]
    with np.errstate(all="ignore"):
        values = [
            memory.add(kind, given) if kind[0] == "*" else make_value(kind, given)
            for kind, given in zip(body.kinds, arguments, strict=True)
        ]
        for place in itertools.product(*map(range, grid)):
            program = _Program(memory, place, grid, 'ttg.target = "cuda' in ttgir)
            program.run_block(body, values)
            program.finish()
