"""Oversized kernels are made to fit, and compute what they did."""

import os
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
import triton
import triton.language as tl
from compiling import stop_at
from ttgir_run import Hazard, run

from mlir_smem import InputError, SmemWarning, _core
from mlir_smem._bridge import read_reply
from mlir_smem.triton import (
    _backends,
    _candidates,
    _fit,
    _launch_error,
    enable,
    explain,
)
from mlir_smem.triton._measure import make_backend, make_context
from mlir_smem.triton._pipeline import parse, print_generic
from smem_dev import sentryward
from smem_dev.triton import kernels
from smem_dev.triton.cases import ALL_TARGETS, Case
from smem_dev.triton.oversized import OVERSIZED

pytestmark = pytest.mark.filterwarnings("error::mlir_smem.SmemWarning")

MATMUL = OVERSIZED["fewer_stages.sm86"]
Rewrite = _core.TileRewrite


def fit(case, stage="plan", **settings):
    with stop_at(stage), enable(**settings), triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        with pytest.warns(SmemWarning, match="It now takes") as caught:
            kernel = case.compile()
    assert len(caught) == 1
    assert all(c in str(caught[0].message) for c in kernel.metadata.smem["changes"])
    return kernel


def compile_stock(case):
    with stop_at("plan"):
        return case.compile()


def compute(case, ttgir):
    """The bytes of all arrays, after more trips than there are stages."""
    random = np.random.default_rng(0)
    rows, columns = case.config["BM"], case.config.get("D", case.config["BN"])

    def draw(*shape, dtype=np.float16):
        return random.standard_normal(shape).astype(dtype)

    if "D" in case.config:
        arrays = [draw(4 * rows, columns) for _ in range(4)]
        arrays.append(draw(4 * rows, dtype=np.float32))
        scalars, grid = [0.05, 4 * rows], (4, 1, 1)
    else:
        depth = 6 * case.config["BK"]
        arrays = [draw(rows * depth), draw(columns * depth), draw(rows, columns)]
        scalars = [rows] * ("M" in case.function.arg_names) + [columns, depth]
        grid = (1, 1, 1)
    run(ttgir, [*arrays, *scalars], grid)
    return [array.tobytes() for array in arrays]


def get_depths(kernel):
    """The slots of each pipeline buffer, by its name."""
    stages = (b for b in explain(kernel).buffers if b.purpose.startswith("pipeline"))
    return {b.name: int(re.search(r"\d+", b.purpose)[0]) for b in stages}


EXPECTED = {
    "fewer_stages.sm86": (98304, 3, {"a": 2, "b": 2}),
    "one_load_deeper.sm86": (98304, 3, {"a": 2, "b": 1}),
    "one_load_deeper.sm90": (229376, 4, {"a": 4, "b": 3}),
    "one_load_deeper.sm100": (229392, 4, {"a": 4, "b": 3}),
    "one_load_pipelined.gfx942": (65536, 2, {"b": 1}),
    "store_in_halves.sm90": (229408, 4, {"a": 4, "b": 4}),
    "tile_in_rounds.sm86": (100352, 2, {"k": 1, "v": 1}),
    "tile_in_registers.sm86": (98304, 1, {}),
}
if triton.__version__.startswith("3.5."):
    # AMD's pipeliner takes all loads or none.
    EXPECTED["one_load_pipelined.gfx942"] = 65536, 1, {}
    EXPECTED["tile_in_rounds.sm86"] = 81920, 2, {"v": 1}


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_kernel_fits_and_computes_the_same(name, monkeypatch):
    monkeypatch.setattr("mlir_smem.triton._explain.find_advice", lambda *_, **__: ())
    case = OVERSIZED[name]
    stock, ours = compile_stock(case), fit(case)
    assert ours.metadata.smem["triton_bytes"] == stock.metadata.shared
    found = ours.metadata.shared, ours.metadata.num_stages, get_depths(ours)
    assert found == EXPECTED[name]
    # The interpreter has no tensor memory.
    if case.target != "sm100":
        assert compute(case, ours.asm["ttgir"]) == compute(case, stock.asm["ttgir"])


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("one_load_deeper.sm86", r"(async_wait .*num = )1", r"\g<1>2"),
        ("store_in_halves.sm90", r".*async_tma_store_wait.*\n(?=.*local_store)", ""),
    ],
)
def test_a_race_that_is_planted_in_a_fitted_kernel_is_found(name, right, wrong):
    text, count = re.subn(right, wrong, fit(OVERSIZED[name]).asm["ttgir"])
    assert count
    with pytest.raises(Hazard):
        compute(OVERSIZED[name], text)


def test_halves_that_are_stored_in_each_others_place_are_found():
    case = OVERSIZED["store_in_halves.sm90"]
    right = fit(case).asm["ttgir"]
    wrong, count = re.subn(r"(%\w+), (%\w+)( = tt\.split)", r"\2, \1\3", right)
    assert count
    assert compute(case, wrong) != compute(case, right)


def test_fit_can_be_turned_off():
    with stop_at("plan"), enable(fit=False):
        kernel = MATMUL.compile()
    assert (kernel.metadata.shared, kernel.metadata.num_stages) == (147456, 4)


def test_a_kernel_that_just_fits_is_tritons_own():
    case = replace(MATMUL, config=MATMUL.config | {"num_stages": 3})
    with stop_at("llir"):
        own = case.compile()
        with enable():
            ours = case.compile()
    assert (ours.asm["ttgir"], ours.asm["llir"]) == (own.asm["ttgir"], own.asm["llir"])
    assert ours.metadata.smem["changes"] == []


@triton.jit
def matmul_with_own_stages(
    a, b, c, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    acc = tl.zeros((BM, BN), tl.float32)
    for k in tl.range(0, K, BK, num_stages=6):
        left = tl.load(kernels.tile(a, 0, k, K, BM, BK))
        acc = tl.dot(left, tl.load(kernels.tile(b, k, 0, N, BK, BN)), acc)
    tl.store(kernels.tile(c, 0, 0, N, BM, BN), acc.to(tl.float16))


def test_the_stages_of_a_range_are_lowered():
    config = MATMUL.config | {"num_stages": 1}
    kernel = fit(replace(MATMUL, function=matmul_with_own_stages, config=config))
    assert (kernel.metadata.shared, kernel.metadata.num_stages) == (98304, 3)


@triton.jit
def two_loops(a, b, c, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    small = tl.zeros((32, 32), tl.float32)
    for k in tl.range(0, K, 32, num_stages=8):
        square = tl.load(kernels.tile(c, 0, k, K, 32, 32))
        small = tl.dot(square, square, small)
    tl.store(kernels.tile(c, 0, 0, N, 32, 32), small.to(tl.float16))
    kernels.matmul(a, b, c, N, K, BM, BN, BK)


def test_a_loop_that_is_not_at_the_peak_keeps_its_stages():
    kernel = fit(replace(MATMUL, function=two_loops))
    assert get_depths(kernel) == {"c": 7, "a": 2, "b": 2}


called_attention = triton.jit(kernels.attention_forward.fn, noinline=True)


@triton.jit
def calls_attention(
    q, k, v, out, lse, scale, T, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr
):
    called_attention(q, k, v, out, lse, scale, T, BM, BN, D)


def test_a_tile_in_a_callee_is_rewritten():
    kernel = fit(replace(OVERSIZED["tile_in_registers.sm86"], function=calls_attention))
    assert "tt.call" in kernel.asm["ttgir"]
    assert kernel.metadata.shared <= 101376


def test_a_kernel_that_would_round_otherwise_gets_advice(monkeypatch):
    monkeypatch.setattr(_fit.Search, "_rounds_alike", lambda _, c: c.stages == 4)
    with stop_at("plan"), enable(capacity=100000):
        message = _launch_error._describe_misfit(MATMUL.compile(), 100000)
    assert "`num_stages=3` takes 98304 bytes and fits" in message
    assert "may then round differently" in message


def test_a_last_resort_is_said_to_spill():
    config = {"BM": 128, "BN": 128, "BK": 512, "num_warps": 4, "num_stages": 1}
    changes = fit(replace(MATMUL, config=config)).metadata.smem["changes"]
    assert changes[-1].startswith("registers are likely to spill")


def test_a_try_that_fails_is_skipped_in_silence(monkeypatch, capfd):
    own = triton.backends.backends["nvidia"].compiler
    make_ttgir = own.make_ttgir

    def fail_at_three(module, metadata, options, *rest):
        if options.num_stages == 3:
            os.write(2, b"please share the reproducer")
            raise RuntimeError("PassManager::run failed")
        return make_ttgir(module, metadata, options, *rest)

    monkeypatch.setattr(own, "make_ttgir", staticmethod(fail_at_three))
    monkeypatch.setattr(_candidates.threading, "active_count", lambda: 1)
    assert fit(MATMUL).metadata.num_stages == 2
    assert "reproducer" not in capfd.readouterr().err


def test_a_schedule_that_would_round_otherwise_is_skipped(monkeypatch):
    def rounds_alike(search, candidate):
        return candidate.stages != 3

    monkeypatch.setattr(_fit.Search, "_rounds_alike", rounds_alike)
    assert fit(MATMUL).metadata.num_stages == 2


def test_a_fitted_kernel_that_fails_to_lower_gives_way_to_tritons(monkeypatch):
    place = _backends._Planning.place

    def fail_if_fitted(backend, module, metadata, *rest):
        if metadata["num_stages"] == 3:
            raise RuntimeError("PassManager::run failed")
        return place(backend, module, metadata, *rest)

    monkeypatch.setattr(_backends._Planning, "place", fail_if_fitted)
    warns = pytest.warns(SmemWarning, match="matmul cannot be fitted")
    with stop_at("plan"), enable(capacity=101375), warns:
        kernel = MATMUL.compile()
    assert (kernel.metadata.shared, kernel.metadata.num_stages) == (147456, 4)
    assert kernel.metadata.smem["changes"] == []


def test_rewrites_that_spill_are_a_last_resort():
    """Keeping the queries in registers would save all stages."""
    config = {"BM": 128, "BN": 64, "D": 128, "num_warps": 8, "num_stages": 4}
    case = replace(OVERSIZED["tile_in_rounds.sm86"], config=config)
    assert fit(case).metadata.smem["changes"] == ["num_stages goes from 4 to 3"]


@triton.jit
def small_matmul(a, b, c, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """It has a tile that does not change in the loop, and others of the same type."""
    fixed = tl.load(kernels.tile(a, 0, 0, K, BM, BK))
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        left = tl.load(kernels.tile(a, 0, k, K, BM, BK))
        right = tl.load(kernels.tile(b, k, 0, N, BK, BN))
        acc = tl.dot(left, right, tl.dot(fixed, right, acc))
    tl.store(kernels.tile(c, 0, 0, N, BM, BN), acc.to(tl.float16))


def load(text, case):
    return parse(text, make_context(make_backend(ALL_TARGETS[case.target], None)))


def read(text, case):
    return _core.TritonProgram(print_generic(load(text, case), locations=True))


def rewrite_all(rewrite):
    config = {"BM": 32, "BN": 32, "BK": 32, "num_warps": 2, "num_stages": 1}
    target = "sm75" if rewrite == Rewrite.WIDEN_LATE else "sm86"
    case = Case("small", small_matmul, MATMUL.types, config, target)
    before = read(compile_stock(case).asm["ttgir"], case)
    return case, before, before.rewrite("", rewrite)


@pytest.mark.parametrize("rewrite", Rewrite)
def test_a_rewrite_is_proven_and_computes_the_same(rewrite):
    case, before, after = rewrite_all(rewrite)
    assert after.get_text() != before.get_text()
    read_reply(before.check_same_but_for_tiles(after))
    old, new = (load(program.get_text(), case).str() for program in (before, after))
    assert compute(case, new) == compute(case, old)


def take_the_wrong_tile(text):
    """A value that is staged gives way to an earlier one of its type."""
    staged = r'"(?:ttg.local_alloc|ttg.convert_layout)"\((%\w+)\) : \((.*?)\) ->'
    found = list(re.finditer(staged, text))
    first, last = next(
        (a, b) for a in found for b in found if a[2] == b[2] and a[1] != b[1]
    )
    return text[: last.start(1)] + first[1] + text[last.end(1) :]


def store_to_a_tile(text):
    def add_store(found):
        tile, value, stored, descriptor = found.groups()
        store = f'"ttg.local_store"({value}, {tile}) : ({stored}, {descriptor}) -> ()'
        return f"{found[0]}\n{store}"

    staged = r'(%\w+) = "ttg.local_alloc"\((%\w+)\) : \((.*)\) -> (.*) loc\(.*'
    return re.sub(staged, add_store, text, count=1)


@pytest.mark.parametrize(
    ("rewrite", "plant"),
    [(rewrite, take_the_wrong_tile) for rewrite in Rewrite]
    + [(Rewrite.SINK, store_to_a_tile)],
)
def test_a_fault_that_is_planted_in_a_rewrite_is_found(rewrite, plant):
    _, before, after = rewrite_all(rewrite)
    wrong = before.parse(plant(after.get_text()))
    with pytest.raises(InputError, match="after the rewrite"):
        read_reply(before.check_same_but_for_tiles(wrong))


def test_a_rewrite_that_fails_its_check_is_not_used(monkeypatch):
    from_ttgir = _candidates.Compiler.from_ttgir

    def spoil(compiler, program, stages):
        found = from_ttgir(compiler, program, stages)
        wrong = program.parse(store_to_a_tile(program.get_text()))
        return found if found.bytes > 101374 else replace(found, program=wrong)

    monkeypatch.setattr(_candidates.Compiler, "from_ttgir", spoil)
    warns = pytest.warns(SmemWarning, match="cannot be fitted: .* after the rewrite")
    with stop_at("plan"), enable(capacity=101374), warns:
        assert OVERSIZED["tile_in_registers.sm86"].compile().metadata.shared > 101376


def test_a_ping_pong_schedule_is_not_rewritten():
    _, before, _ = rewrite_all(Rewrite.SINK)
    lagging = before.get_text().replace('"tt.return"', '"amdg.cond_barrier"')
    assert before.parse(lagging).rewrite("", Rewrite.SINK) is None


def test_another_layout_of_a_sum_counts_as_other_rounding():
    case = OVERSIZED["tile_in_rounds.sm86"]
    config = case.config | {"D": 32, "num_stages": 1}
    wide, narrow = (replace(case, config=config | {"num_warps": n}) for n in (4, 2))
    found = [read(compile_stock(c).asm["ttgir"], c) for c in (wide, narrow)]
    sums = [{s for s in p.describe_rounding() if s.startswith("tensor")} for p in found]
    assert sums[0] and sums[0].isdisjoint(sums[1])


def judge(ptx, kernel):
    return sentryward.judge(
        ptx, [64], dynamic_bytes=kernel.metadata.shared, scalars={3: 32, 4: 64}
    ).result


@pytest.mark.parametrize("rewrite", Rewrite)
def test_a_rewritten_kernel_has_the_barriers_that_it_needs(rewrite, tmp_path):
    case, _, after = rewrite_all(rewrite)
    path = tmp_path / "rewritten.ttgir"
    path.write_text(load(after.get_text(), case).str())
    with stop_at("assembly"), enable(objective="bytes"):
        kernel = triton.compile(str(path), ALL_TARGETS[case.target], case.options)
    assert judge(kernel.asm["ptx"], kernel) == sentryward.RACE_FREE
    racy = re.sub(r"bar\.sync\s+0;", "", kernel.asm["ptx"])
    assert judge(racy, kernel) == sentryward.RACE


def test_the_assembler_may_give_a_fitted_kernel_all_its_registers():
    """Without the directive it may choose 32, and spill kilobytes."""
    assert "\n.minnctapersm 1\n" in fit(MATMUL, "assembly").asm["ptx"]
    fits = replace(MATMUL, config=MATMUL.config | {"num_stages": 3})
    limited = MATMUL.make_source(), ALL_TARGETS[MATMUL.target]
    with stop_at("assembly"), enable(), warnings.catch_warnings():
        warnings.simplefilter("ignore", SmemWarning)
        own = triton.compile(*limited, options=MATMUL.options | {"maxnreg": 128})
        assert own.metadata.smem["changes"]
        assert "minnctapersm" not in own.asm["ptx"] + fits.compile().asm["ptx"]
