"""Our plan of tensor memory is safe in the final PTX, and planted faults are found."""

import dataclasses
import functools
import re

import pytest
from assembly import NotUnderstood
from assembly_tensor import check_tensor_memory, read
from assembly_tensor_cells import COLUMNS, find_corner
from assembly_tensor_source import find_buffers
from asynchronous_kernels import make_case
from compiling import Subject

from smem_dev import sentryward
from smem_dev.triton.cases import CASES
from smem_dev.triton.tensor_gluon import two_products
from smem_dev.triton.tensor_kernels import SHORT_OF_COLUMNS


def shrink(name, **constants):
    case = SHORT_OF_COLUMNS[f"{name}.sm100"]
    return dataclasses.replace(case, config=case.config | constants)


GAINING = {
    "gluon": make_case(two_products, "sm100", warps=8),
    "oversized": shrink("products", LAYERS=3),
    "halves": shrink("half_products", D=64, LAYERS=3),
}
OTHERS = {
    "pipelined": CASES["linear_attention_forward.0.sm100"],
    "specialized": CASES["matmul_specialized.0.sm100"],
}


@functools.cache
def compile_case(name):
    subject = Subject((GAINING | OTHERS)[name])
    return subject, subject.compile_assembly(objective="bytes").asm["ptx"]


def find_kinds(subject, ptx):
    return {failure.kind for failure in check_tensor_memory(subject, ptx).failures}


def move(subject, ptx, buffer, lanes, columns, only_line=None):
    """Adds to each address of a buffer."""
    buffers, parts = find_buffers(subject.ttgir), re.split(r"(?=\.loc\s)", ptx)

    def shift(operands, instruction):
        addresses = list(re.finditer(r"(?<=\+ )\d+(?= ?\])", instruction))
        # The PTX has D before A, and the TTGIR has A before D.
        for address, choices in zip(addresses[::-1], operands, strict=True):
            if choices == {buffer}:
                moved = int(address[0]) + (lanes << 16) + columns
                instruction = (
                    f"{instruction[: address.start()]}{moved}"
                    f"{instruction[address.end() :]}"
                )
        return instruction

    for at, part in enumerate(parts[1:], start=1):
        line = int(part.split()[2])
        if line in buffers and only_line in (None, line):
            parts[at] = re.sub(
                r"tcgen05\.(ld|st|mma)\..*",
                lambda match, line=line: shift(buffers[line], match[0]),
                part,
            )
    return "".join(parts)


def find_place(subject, ptx, buffer):
    """The first lane and column."""
    corner = find_corner(read(ptx, subject.ttgir).find_extent(buffer))
    return corner // COLUMNS * 16, corner % COLUMNS


def find_last_operands(subject):
    """The A and the D of the last mma whose A is in tensor memory."""
    pairs = [found for found in find_buffers(subject.ttgir).values() if len(found) == 2]
    return [min(choices) for choices in pairs[-1]]


@pytest.mark.parametrize("name", GAINING | OTHERS)
def test_the_plan_is_safe(name):
    subject, ptx = compile_case(name)
    report = check_tensor_memory(subject, ptx)
    assert not report.failures, f"the lines are those of {subject.path}"
    if name in GAINING:
        assert report.overlaps
        assert report.columns < subject.compile_stock().metadata.tmem_size


def test_it_finds_that_our_barriers_are_left_out():
    subject, _ = compile_case("gluon")
    report = check_tensor_memory(subject, subject.compile_racy().asm["ptx"])
    assert {failure.buffers for failure in report.failures} == report.overlaps != set()


@pytest.mark.parametrize("name", ["gluon", "halves"])
@pytest.mark.parametrize(
    ("removed", "kind"),
    [
        ("tcgen05.wait::ld", "wait"),
        ("tcgen05.wait::st", "wait"),
        ("mbarrier.try_wait", "wait"),
        ("tcgen05.commit", "wait"),
        ("bar.sync", "barrier"),
    ],
)
def test_it_finds_a_missing_instruction(name, removed, kind):
    subject, ptx = compile_case(name)
    ptx = "\n".join(line for line in ptx.splitlines() if removed not in line)
    assert kind in find_kinds(subject, ptx)


def test_it_finds_a_wait_for_another_phase():
    subject, ptx = compile_case("gluon")
    ptx = re.sub(r"(try_wait.*\], )%r\d+", r"\g<1>1", ptx)
    assert "wait" in find_kinds(subject, ptx)


@pytest.mark.parametrize("name", ["oversized", "halves"])
def test_it_finds_a_buffer_on_a_live_one(name):
    subject, ptx = compile_case(name)
    a, d = find_last_operands(subject)
    distance = find_place(subject, ptx, d)[1] - find_place(subject, ptx, a)[1]
    assert "contents" in find_kinds(subject, move(subject, ptx, a, 0, distance))


def test_it_finds_an_operand_in_the_other_half():
    subject, ptx = compile_case("halves")
    a, _ = find_last_operands(subject)
    lanes = -16 if find_place(subject, ptx, a)[0] else 16
    assert "half" in find_kinds(subject, move(subject, ptx, a, lanes, 0))


def test_it_finds_a_whole_tile_in_the_upper_half():
    subject, ptx = compile_case("oversized")
    a, _ = find_last_operands(subject)
    assert "bounds" in find_kinds(subject, move(subject, ptx, a, 16, 0))


def test_it_finds_an_access_that_has_moved_without_its_buffer():
    subject, ptx = compile_case("gluon")
    line, [(buffer,)] = max(find_buffers(subject.ttgir).items())
    assert "layout" in find_kinds(subject, move(subject, ptx, buffer, 0, 4, line))


@pytest.mark.parametrize(("columns", "kind"), [(64, "bounds"), (192, "size")])
def test_it_finds_a_wrong_allocation(columns, kind):
    subject, ptx = compile_case("gluon")
    ptx = re.sub(r"(tcgen05\.(de)?alloc.*, )\d+;", rf"\g<1>{columns};", ptx)
    assert find_kinds(subject, ptx) == {kind}


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"ret;", "tcgen05.shift.cta_group::1.down [%r1]; ret;", "unknown instruction"),
        (r"(tcgen05\.ld.*\[)%r\d+", r"\1%ctaid.x", "unknown address"),
        (r"tcgen05\.ld", "\n.loc 1 0 0\ntcgen05.ld", "no single buffer"),
        (r"tcgen05\.ld.*", "", "no instruction accounts"),
        (r"tcgen05\.alloc.*", "", "allocation is not found"),
    ],
)
def test_what_it_cannot_read_is_refused(pattern, replacement, message):
    subject, ptx = compile_case("gluon")
    with pytest.raises(NotUnderstood, match=message):
        check_tensor_memory(subject, re.sub(pattern, replacement, ptx))


def judge(kernel):
    threads, size = 32 * kernel.metadata.num_warps, kernel.metadata.shared
    return sentryward.judge(kernel.asm["ptx"], [threads], dynamic_bytes=size).result


def test_sentryward_finds_no_more_races_than_in_tritons_code():
    subject, _ = compile_case("gluon")
    stock, ours = subject.compile_stock(), subject.compile_ours()
    assert ours.metadata.tmem_size < stock.metadata.tmem_size
    assert judge(ours) == judge(stock) == sentryward.RACE_FREE


def test_sentryward_finds_the_race_without_our_barriers():
    subject, _ = compile_case("gluon")
    assert judge(subject.compile_racy()) == sentryward.RACE
