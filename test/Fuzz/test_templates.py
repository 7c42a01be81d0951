"""The reuse that a template invites is right, and is wrong in its near miss."""

import re
from dataclasses import replace
from typing import get_args

import pytest

from smem_dev.fuzz import batch
from smem_dev.fuzz import program as p
from smem_dev.fuzz import templates as t
from smem_dev.fuzz.plant import overlapped
from smem_dev.fuzz.print_program import to_mlir
from smem_dev.fuzz.repair import repair
from smem_dev.fuzz.shrink import shrink
from smem_dev.fuzz.values import Number, Pattern, Ref, Type

TRIPS = Number("argument", 0, 8)
LOOP, ONCE = ([], False, TRIPS), ([], False, None)
BUFFER = re.compile(r"(memref\.alloc\(\)|llvm\.mlir\.global .*\(\))( \{)?")

OTHER = Ref(0, Type(640, "i32"))
# A bold planner would give the first two buffers of each the same bytes.
TEMPLATES = [
    *(t.Rows(*ONCE, ("across", life), spelling)
      for life in ("early", "late") for spelling in ("matrix", "flat", "subview")),
    t.Slots(*LOOP, 2),
    *(t.Padded(*LOOP, 1, late) for late in (False, True)),
    *(t.EdgeTile(*LOOP, shrinks) for shrinks in (False, True)),
    *(t.Overwrite(*LOOP, writer) for writer in get_args(t.Writer)),
    *(t.Carving(*ONCE, None, stages, TRIPS, 4, stages == 3) for stages in (1, 2, 3)),
    *(t.Pipeline(*ONCE, engine, stages, TRIPS, prologue, peeled, counters, True)
      for engine in ("tma", "dma", "gather")
      for stages, prologue, peeled, counters in (
          (2, "unrolled", False, False),
          (3, "loop", True, False),
          (4, "loop", False, True))),
    t.LateStoreWait(*LOOP, 0),
    *(t.Staging(*ONCE, 2, False, flaw) for flaw in ("goes on", "too few waits")),
]  # fmt: skip


def program_of(template):
    """Its block uses a large buffer, between two barriers."""
    block = [p.Alloc(OTHER), p.Access(OTHER, "write", Pattern(), synced=True)]
    block += [p.Access(OTHER, "read", Pattern())]
    block += [p.Mention(OTHER, "keep_alive", synced=True)]
    program = p.Program(p.Block([replace(template, inner=[p.Block(block)])]))
    if "gather" in vars(template).values():
        program.target = "gfx942"
    repair(program)
    return program


def placed(text, offsets):
    """Gives `offsets` to the first buffers, and leaves the others apart."""
    rest = iter(offsets)

    def annotate(match):
        start = f"{match[1]} {{smem.offset = {next(rest)}"
        return start + (", " if match[2] else "}")

    return BUFFER.sub(annotate, text, len(offsets))


@pytest.mark.parametrize("near_miss", [False, True])
def test_only_a_near_miss_needs_the_bytes(near_miss):
    sources = [to_mlir(program_of(replace(s, near_miss=near_miss))) for s in TEMPLATES]
    plans = [
        placed(source, [0, 256 if isinstance(s, t.Rows) else 0])
        for s, source in zip(TEMPLATES, sources, strict=True)
    ]
    runs = zip(batch.execute(sources, 0), batch.execute(plans, 0), strict=True)
    for template, (apart, shared) in zip(TEMPLATES, runs, strict=True):
        assert apart.ok, template
        assert shared.status == ("finding" if near_miss else "ok"), template
        assert near_miss or shared.output == apart.output, template


@pytest.mark.parametrize("source", ["memory", "callee", "reduction"])
def test_the_halves_of_a_false_agreement_need_their_own_buffers(source):
    text = to_mlir(program_of(t.Agreement([], True, None, source, "if")))
    apart, shared = batch.execute([text, placed(text, [0, 0])], 0)
    assert (apart.status, shared.status) == ("ok", "finding")


def test_shrinks_the_block_of_a_template():
    def has_ring(programs):
        return ["remui" in to_mlir(program) for program in programs]

    (template,) = shrink(program_of(t.Slots(*LOOP, 2)), has_ring).kernel.body
    assert not template.inner[0].body


def test_plants_an_overlap_in_a_global():
    def plan(offset):
        place = f"{{smem.offset = {offset} : i64, smem.size = 64 : i64}}"
        fixed = "%m = nvgpu.mbarrier.create {smem.offset = 0 : i64, smem.size = 64}"
        return "\n".join([f"memref.global @g {place}", "gpu.func @k()", fixed])

    assert overlapped(plan(64), 0) == plan(0)
