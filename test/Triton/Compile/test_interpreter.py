"""The TTGIR interpreter computes what NumPy does, and finds the faults we plant."""

import re
from functools import cache

import numpy as np
import pytest
import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from ttgir_run import Hazard, Unsupported, decode, encode, run

from smem_dev.triton import kernels

CHIPS = ["sm_75", "sm_86", "sm_90", "sm_120", "gfx942", "gfx1100"]
TYPES = {"float16": "*fp16", "float32": "*fp32", "int32": "*i32"}


@cache
def compile_ttgir(kernel, types, constants, chip, num_stages):
    if chip.startswith("sm_"):
        target = GPUTarget("cuda", int(chip[3:]), 32)
    else:
        target = GPUTarget("hip", chip, 64 if chip.startswith("gfx9") else 32)
    signature = dict.fromkeys(kernel.arg_names, "constexpr")
    signature.update(zip(kernel.arg_names, types, strict=False))
    aligned = {
        (i,): [["tt.divisibility", 16]] for i, t in enumerate(types) if t != "fp32"
    }
    source = ASTSource(kernel, signature, dict(constants), aligned)
    backend, context, stages = make_backend(target), ir.context(), {}
    options = backend.parse_options({"num_stages": num_stages})
    ir.load_dialects(context)
    backend.load_dialects(context)
    backend.add_stages(stages, options, source.language)
    codegen = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, codegen, backend.get_module_map(), context)
    return stages["ttgir"](stages["ttir"](module, {}), {}).str_nodebug()


def get_type(argument):
    if isinstance(argument, np.ndarray):
        return TYPES[argument.dtype.name]
    return "fp32" if isinstance(argument, float) else "i32"


def launch(kernel, arguments, grid, chip, num_stages=3, edit=str, **constants):
    types, constants = tuple(map(get_type, arguments)), tuple(constants.items())
    run(
        edit(compile_ttgir(kernel, types, constants, chip, num_stages)), arguments, grid
    )


def draw(*shapes):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape).astype(np.float16) for shape in shapes]


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


def matmul(chip, **settings):
    a, b, c = draw((128, 160), (160, 64), (128, 64))
    settings |= {"BM": 64, "BN": 64, "BK": 32}
    launch(kernels.matmul, [a, b, c, 64, 160], (2, 1), chip, **settings)
    assert_close(c, a.astype(float) @ b)
    return c


def tma_matmul(chip, **settings):
    """The last tile along K is half outside the tensors."""
    a, b, c = draw((192, 144), (64, 144), (192, 64))
    settings |= {"BM": 64, "BN": 64, "BK": 32, "SPECIALIZE": False}
    launch(kernels.matmul_tma, [a, b, c, 192, 64, 144], (2,), chip, **settings)
    assert_close(c, a.astype(float) @ b.T)
    return c


def attention(chip, **settings):
    q, k, v, out = draw(*[(128, 32)] * 4)
    arguments = [q, k, v, out, np.zeros(128, np.float32), 0.25, 128]
    settings |= {"BM": 64, "BN": 16, "D": 32}
    launch(kernels.attention_forward, arguments, (2, 1), chip, **settings)
    weights = np.tril(np.exp2(q.astype(float) @ k.T * 0.25))
    assert_close(out, weights @ v / weights.sum(1, keepdims=True))
    return out


@pytest.mark.parametrize(
    ("compute", "chip"),
    [
        *((matmul, chip) for chip in CHIPS),
        *((attention, chip) for chip in ("sm_86", "sm_90", "gfx942")),
        *((tma_matmul, chip) for chip in ("sm_90", "sm_120")),
    ],
)
def test_stages_change_no_bit(compute, chip):
    assert compute(chip).tobytes() == compute(chip, num_stages=1).tobytes()


@triton.jit
def shuffle(x, y, n):
    at = tl.arange(0, 128)
    even, odd = tl.split(tl.load(x + at, at < n, -7).reshape(8, 8, 2))
    if n > 16:
        even = even.T
    tl.store(y + at, tl.join(odd // 3, even % 3).reshape(128))


@pytest.mark.parametrize("chip", ["sm_86", "gfx942"])
@pytest.mark.parametrize("count", [16, 96])
def test_shapes_masks_and_branches(chip, count):
    x, y = np.arange(count, dtype=np.int32) - 50, np.zeros(128, np.int32)
    launch(shuffle, [x, y, count], (1,), chip)
    pairs = np.pad(x, (0, 128 - count), constant_values=-7).reshape(8, 8, 2)
    even, odd = pairs[..., 0].T if count > 16 else pairs[..., 0], pairs[..., 1]
    assert (y == np.stack([np.trunc(odd / 3), np.fmod(even, 3)], -1).ravel()).all()


@pytest.mark.parametrize(
    ("kind", "numbers", "bits", "rounded"),
    [
        ("bf16", [1 + 2**-8, -1 - 3 * 2**-8], [0x3F80, 0xBF82], [1, -1 - 2**-6]),
        ("f8E4M3FN", [17, -19, 1e3, 2**-9], [88, 218, 126, 1], [16, -20, 448, 2**-9]),
        ("f8E5M2", [9, -11, 1e6], [72, 202, 123], [8, -12, 57344]),
    ],
)
def test_small_floats(kind, numbers, bits, rounded):
    assert encode(numbers, kind).tolist() == bits
    assert decode(encode(numbers, kind), kind).tolist() == rounded


def change(pattern, replacement, count=0):
    def edit(text):
        text, found = re.subn(pattern, replacement, text, count=count)
        assert found
        return text

    return edit


def drop(op, count=0):
    return change(rf".*{op}.*\n", "", count)


def increase(prefix, by=1):
    return change(rf"({prefix})([1-9]\d*)", lambda m: f"{m[1]}{int(m[2]) + by}")


FREE_AT_ONCE = change(
    r"(%\w+) = ttg.local_alloc : \(\) -> (.*)", r"\g<0>\nttg.local_dealloc \1 : \2", 1
)
FREE_AFTER_COPY = change(
    r"(?s)(%\w+) = ttg.local_alloc : \(\) -> ([^\n]*).*?async_commit_group[^\n]*",
    r"\g<0>\nttg.local_dealloc \1 : \2",
    1,
)
NEVER_COMMIT = change(
    r"async_commit_group tokens (%\w+)", r"async_wait \1 {num = 0 : i32}"
)
FLIP_PHASE = change(
    r"ttng.wait_barrier (%\w+), (%\w+)",
    r"%other = arith.xori \2, %c1_i32 : i32\nttng.wait_barrier \1, %other",
)
KEEP_ONE_STORE = change(r"(store_wait {pendings = )0", r"\g<1>1")
IN_FLIGHT = "a global store depends on shared memory that a copy in flight will write"
STILL_READ = "writes a buffer that a wgmma or a TMA store still reads"


@pytest.mark.parametrize(
    ("compute", "chip", "edit", "message"),
    [
        (matmul, "gfx942", drop("ttg.local_store", 1), "store .* never written"),
        (matmul, "sm_86", increase("num = "), "a copy in flight will write"),
        (attention, "sm_90", increase("num = "), "a copy in flight will write"),
        (matmul, "sm_86", NEVER_COMMIT, "writes a buffer that a copy in flight"),
        (matmul, "sm_86", FREE_AT_ONCE, "after local_dealloc"),
        (matmul, "sm_86", FREE_AFTER_COPY, "frees a buffer that a copy in flight"),
        (matmul, "sm_86", change(r"\[%c1_i32\]", "[%c32_i32]"), "slot 32 of 2"),
        (matmul, "sm_86", change(r" mask %\w+", ""), "address is out of bounds"),
        (matmul, "sm_90", increase("pendings = "), STILL_READ),
        (tma_matmul, "sm_90", drop("async_tma_store_wait"), STILL_READ),
        (tma_matmul, "sm_90", KEEP_ONE_STORE, STILL_READ),
        (tma_matmul, "sm_90", drop("init_barrier", 1), "not initialised"),
        (tma_matmul, "sm_90", drop("wait_barrier"), "phase may not have ended"),
        (tma_matmul, "sm_90", drop("barrier_expect", 1), "can never complete"),
        (tma_matmul, "sm_90", increase(r"expect %\w+, "), "can never complete"),
        (tma_matmul, "sm_90", increase(r"expect %\w+, ", -1), "8191 expected"),
        (tma_matmul, "sm_120", FLIP_PHASE, "may never complete"),
    ],
)
def test_planted_fault(compute, chip, edit, message):
    with pytest.raises(Hazard, match=message):
        compute(chip, edit=edit)


def read_early(op):
    """Moves the first load of shared memory above the wait before it."""
    pattern = rf"(.*{op}.*\n)((?:.*\n)*?.*local_load %\w+)(?: token %\w+)?(.*\n)"
    return change(pattern, r"\2\3\1", 1)


def test_read_before_the_wait():
    with pytest.raises(Hazard, match=IN_FLIGHT):
        attention("sm_86", edit=read_early("async_wait"))
    with pytest.raises(Hazard, match=IN_FLIGHT):
        tma_matmul("sm_120", edit=read_early("wait_barrier"))


def test_result_before_the_wait():
    edit = change(r"(?s)(dot_wait (%\S+) {.*truncf )%\w+", r"\1\2")
    with pytest.raises(Hazard, match="the result of a wgmma in flight"):
        matmul("sm_90", edit=edit)


@triton.jit
def use_masked(x, n, USE: tl.constexpr):
    at = tl.arange(0, 32)
    value = tl.load(x + at, at < n)
    if USE == "a global store":
        tl.store(x + at, value)
    elif USE == "an address":
        tl.store(x + value, 0)
    elif USE == "a mask":
        tl.store(x + at, 0, value > 0)
    elif USE == "a branch":
        if tl.sum(value) > 0:
            tl.store(x, 0)
    else:
        tl.store(x + value, value + 1, (at < n) & (value >= 0))


@pytest.mark.parametrize("use", ["a global store", "an address", "a mask", "a branch"])
def test_poison_that_is_used(use):
    x = np.arange(32, dtype=np.int32)
    launch(use_masked, [x, 32], (1,), "sm_86", USE=use)
    with pytest.raises(Hazard, match=f"{use} depends on a masked load"):
        launch(use_masked, [x, 16], (1,), "sm_86", USE=use)


def test_poison_that_is_discarded():
    x = np.arange(16, dtype=np.int32)
    launch(use_masked, [x, 16], (1,), "sm_86", USE="none")
    assert x.tolist() == list(range(1, 17))


def test_unknown_op():
    with pytest.raises(Unsupported, match=r"math\.erf"):
        attention("sm_86", edit=change(r"math\.exp2", "math.erf"))
