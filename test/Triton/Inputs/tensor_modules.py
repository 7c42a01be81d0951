"""Writes the ops of tensor memory for `modules`, and reads their places back."""

import re

import modules as ir

TYPE = "!tmem"
PROLOGUE = [
    '%true = "arith.constant"() <{value = true}> : () -> i1',
    '%false = "arith.constant"() <{value = false}> : () -> i1',
    ir.filled("b", 0),
    ir.alloc("m", ir.TILE, "!mbar"),
]
INIT = ir.use("ttng.init_barrier", "m", kind="!mbar")
INVALIDATE = ir.use("ttng.inval_barrier", "m", kind="!mbar")
BARRIER = ir.bare("ttg.local_barrier")
WAIT_FOR_LOADS = '"ttng.tmem_wait"() <{kind = 0 : i32}> : () -> ()'
WAIT_FOR_STORES = '"ttng.tmem_wait"() <{kind = 1 : i32}> : () -> ()'


def alloc(name, column, columns=64, row=None, value=False):
    """With a `row`, it has 64 lanes."""
    attributes = (
        f"{{allocation.columns = {columns} : i32, "
        f"allocation.lanes = {128 if row is None else 64} : i32, "
        f"tensor_memory_col_offset = {column} : i32, "
        f'tensor_memory_row_offset = {row or 0} : i32, test.name = "{name}"}}'
    )
    operand, kind = ("%x", "!data") if value else ("", "")
    return f'%{name} = "ttng.tmem_alloc"({operand}) {attributes} : ({kind}) -> {TYPE}'


def load(name):
    return f'"ttng.tmem_load"(%{name}) : ({TYPE}) -> !data'


def store(name, predicate="%true"):
    return f'"ttng.tmem_store"(%{name}, %x, {predicate}) : ({TYPE}, !data, i1) -> ()'


def mma(name, accumulates="%false", predicate="%true", left=None):
    return (
        f'"ttng.tc_gen5_mma"(%{left or "b"}, %b, %{name}, {accumulates}, {predicate}, '
        "%m, %true) <{is_async, operandSegmentSizes = array<i32: 1, 1, 1, 0, 1, 1, 1, "
        f"1>}}> : ({TYPE if left else '!tile'}, !tile, {TYPE}, i1, i1, !mbar, i1) -> ()"
    )


def wait(predicate="%true"):
    return (
        f'"ttng.wait_barrier"(%m, %i, {predicate}) '
        "<{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> : (!mbar, i32, i1) -> ()"
    )


def product(name, **options):
    """A multiply that is waited for at once."""
    return [INIT, mma(name, **options), wait(), INVALIDATE]


def module(*functions, attributes="", **options):
    """It allocates what Triton would."""
    found = re.findall(r"columns = (\d+).*col_offset = (\d+)", "\n".join(functions))
    end = max(int(columns) + int(column) for columns, column in found)
    size = end if end > 512 else max(1 << (end - 1).bit_length(), 32)
    attributes += f" ttg.tensor_memory_size = {size} : i32,"
    return ir.module(*functions, target="cuda:100", attributes=attributes, **options)


def kernel(*lines, **options):
    return module(ir.function(*PROLOGUE, *lines), **options)


def get_columns(text):
    return int(re.search(r"ttg.tensor_memory_size = (\d+)", text)[1])


def get_places(text):
    """The column and the row of each buffer."""
    pattern = r'col_offset = (\d+).*row_offset = (\d+).*test.name = "(\w+)"'
    found = re.findall(pattern, text)
    return {name: (int(column), int(row)) for column, row, name in found}


def move(text, name, column, row):
    pattern = rf'col_offset = \d+(.*row_offset) = \d+(.*test.name = "{name}")'
    moved, count = re.subn(pattern, rf"col_offset = {column}\1 = {row}\2", text)
    assert count == 1
    return moved
