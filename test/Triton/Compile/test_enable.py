"""`enable` and `explain` within Triton's compiles."""

import dataclasses
import gc
import inspect
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import triton
import triton.language as tl
from asynchronous_kernels import make_case
from compiling import stop_at
from triton.backends import backends
from triton.runtime import jit
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import MockTensor

from mlir_smem import InputError, SmemWarning
from mlir_smem.triton import (
    UnsupportedTriton,
    _backends,
    _limit,
    _replan,
    disable,
    enable,
    explain,
    is_enabled,
)
from smem_dev.triton import kernels, reusing_kernels
from smem_dev.triton.cases import CASES, TARGETS

pytestmark = pytest.mark.filterwarnings("error::mlir_smem.SmemWarning")

TOO_LARGE = CASES["attention_forward.1.gfx942"]
HALVES = CASES["matmul_persistent.0.gfx942"]
ONLY_PADDING = CASES["matmul_tma.0.sm100"]


def get_state():
    classes = [dict(vars(each)) for each in (Autotuner, triton.compiler.CompiledKernel)]
    return dict(backends), jit.compute_cache_key, classes, is_enabled()


@pytest.fixture(autouse=True)
def leaves_triton_as_it_was():
    before = get_state()
    yield
    disable()
    assert get_state() == before


@pytest.fixture(autouse=True)
def stops_early(request):
    with stop_at("llir" if request.node.get_closest_marker("lowers") else "plan"):
        yield


@pytest.fixture
def device(monkeypatch):
    """Just enough of a driver to compile through a `jit` function."""
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: TARGETS["gfx942"],
        get_benchmarker=lambda: None,
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    # To use these, Triton 3.6 would import torch.
    monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", "0")


def warm_up(function, **constants):
    half, single = MockTensor(tl.float16), MockTensor(tl.float32)
    arguments = [half] * 4 + [single, 0.5, 1024]
    return function.warmup(*arguments, grid=(1,), **constants)


def test_a_kernel_starts_to_fit_and_no_stale_one_comes_back():
    assert TOO_LARGE.compile().metadata.shared == 98304
    enable()
    kernel = TOO_LARGE.compile()
    assert kernel.metadata.shared == 65536
    assert kernel.metadata.smem["triton_bytes"] == 98304
    with disable():
        assert TOO_LARGE.compile().metadata.shared == 98304
    assert TOO_LARGE.compile().hash == kernel.hash
    disable()
    assert TOO_LARGE.compile().metadata.shared == 98304


@pytest.mark.lowers
def test_the_default_leaves_a_kernel_that_gains_no_block():
    own = ONLY_PADDING.compile()
    with enable():
        assert ONLY_PADDING.compile().asm["llir"] == own.asm["llir"]
        with enable(objective="bytes"):
            assert ONLY_PADDING.compile().metadata.shared < own.metadata.shared
        assert ONLY_PADDING.compile().metadata.shared == own.metadata.shared
    assert not is_enabled()


@pytest.mark.lowers
def test_a_new_plan_keeps_the_source_lines():
    def get_lines(kernel):
        return set(re.findall(r"!DILocation\(line: (\d+)", kernel.asm["llir"]))

    own = HALVES.compile()
    with enable():
        assert get_lines(HALVES.compile()) - {"0"} == get_lines(own) - {"0"} != set()


def test_the_version_and_each_option_are_in_the_cache_key(monkeypatch):
    def get_key(**options):
        with enable(**options):
            return triton.compiler.make_backend(TARGETS["sm90"]).hash()

    keys = [get_key(), get_key(objective="bytes"), get_key(capacity=1)]
    keys += [get_key(insert_barriers=False), get_key(fit=False)]
    monkeypatch.setattr(_backends._core, "VERSION", "99")
    keys += [get_key(), triton.compiler.make_backend(TARGETS["sm90"]).hash()]
    assert len(set(keys)) == len(keys)


def test_a_jit_function_remembers_both_kernels(device):
    function = triton.jit(kernels.attention_forward.fn)
    own = warm_up(function, **TOO_LARGE.config)
    assert explain(function).bytes == own.metadata.shared == 98304
    with enable():
        ours = warm_up(function, **TOO_LARGE.config)
        assert explain(function).bytes == ours.metadata.shared == 65536
        assert warm_up(function, **TOO_LARGE.config) is ours
    assert warm_up(function, **TOO_LARGE.config) is own


def test_an_autotuned_function(device):
    config = triton.Config({"BM": 128, "BN": 128}, num_warps=8, num_stages=2)
    tuned = triton.autotune([config], key=["T"])(
        triton.jit(kernels.attention_forward.fn)
    )
    with pytest.raises(InputError, match="has not been compiled"):
        explain(tuned)
    with enable():
        [kernel] = warm_up(tuned, D=128)
    assert kernel.metadata.shared == explain(tuned).bytes == 65536


@pytest.mark.parametrize("is_made_first", [True, False])
def test_an_autotuner_chooses_anew_for_each_placement(device, is_made_first):
    sizes = []

    def launch(*arguments, BM, **options):
        sizes.append(BM)
        if BM == 128 and not is_enabled():
            raise triton.OutOfResources(98304, 65536, "shared memory")

    def prefer_large(call, quantiles):
        call()
        return [1 / sizes[-1]] * 3

    def choose():
        tuned.run(1024)
        return tuned.best_config.kwargs["BM"]

    configs = [triton.Config({"BM": size}) for size in (64, 128)]
    function = SimpleNamespace(fn=launch, run=launch)
    with disable() if is_made_first else enable():
        tuned = Autotuner(
            function, ["T"], configs, ["T"], None, None, do_bench=prefer_large
        )
    assert choose() == 64
    with enable():
        assert choose() == 128
    sizes.clear()
    assert choose() == 64
    with enable():
        assert choose() == 128
    assert sizes == [64, 128]


@contextmanager
def instrument(points):
    """Registers passes in the way that Proton does. They only note that they run."""
    if triton.__version__.startswith("3.9."):
        from triton import _instrumentation as hooks

        where = {"point": "ttgpuir-to-llvmir", "backend": "amd"}
        hooks.register_instrumentation(**where, callback=lambda _: points.append(1))
        yield
        hooks.unregister_instrumentation(**where)
    else:
        backends["amd"].compiler.instrumentation = SimpleNamespace(
            load_dialects=lambda context: None,
            patch=lambda point, *_: points.append(point),
        )
        yield
        backends["amd"].compiler.instrumentation = {}


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.lowers
def test_instrumentation_runs_as_without_us_on_tritons_placement(is_first):
    expected, points = [], []
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        with instrument(expected):
            HALVES.compile()
        if not is_first:
            enable(capacity=19998)
        with instrument(points):
            enable(capacity=19998)
            with pytest.warns(SmemWarning, match="while they are instrumented"):
                kernel = HALVES.compile()
            assert kernel.metadata.shared == explain(kernel).bytes == 32768
        assert points == expected != []
        assert HALVES.compile().metadata.shared == 16384


@pytest.mark.lowers
def test_a_lowering_that_is_replaced_later_is_used(monkeypatch):
    own = backends["amd"].compiler
    make_llir, seen = own.make_llir, []
    enable(capacity=19997)
    replacement = staticmethod(lambda *rest: seen.append(1) or make_llir(*rest))
    monkeypatch.setattr(own, "make_llir", replacement)
    with pytest.warns(SmemWarning, match="while they are instrumented"):
        assert HALVES.compile().metadata.shared == 32768
    assert seen == [1]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.not_3_5
def test_a_hook_of_the_users_is_kept(is_first):
    seen = []

    def hook(backend=None, stages=None, *rest):
        if stages is None:
            return f"key{is_first}", "hash"
        lower = stages["llir"]
        stages["llir"] = lambda *arguments: seen.append(1) or lower(*arguments)

    with triton.knobs.runtime.scope(), triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        if is_first:
            triton.knobs.runtime.add_stages_inspection_hook = hook
        with enable():
            if not is_first:
                triton.knobs.runtime.add_stages_inspection_hook = hook
            assert HALVES.compile().metadata.shared == 16384
        assert triton.knobs.runtime.add_stages_inspection_hook is hook
    assert seen == [1]


@pytest.mark.lowers
def test_threads_get_what_one_thread_gets():
    cases = [HALVES, make_case(reusing_kernels.to_tma), CASES["route_top_k.0.sm90"]] * 2

    def summarize(case):
        # Triton's own assembly can depend on what it has compiled before.
        kernel = case.compile()
        barriers = kernel.asm["llir"].count("barrier")
        return kernel.metadata.shared, kernel.metadata.smem, barriers

    with enable(objective="bytes"), triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        expected = [summarize(case) for case in cases[:3]] * 2
        # Python 3.11's ast.parse fails if a collection lets another thread parse.
        gc.disable()
        try:
            with ThreadPoolExecutor(len(cases)) as pool:
                assert list(pool.map(summarize, cases)) == expected
        finally:
            gc.enable()


def test_a_compile_keeps_the_settings_that_it_started_with(monkeypatch):
    make_ir = triton.compiler.ASTSource.make_ir

    def switch_off_then_make_ir(*arguments):
        disable()
        return make_ir(*arguments)

    monkeypatch.setattr(triton.compiler.ASTSource, "make_ir", switch_off_then_make_ir)
    enable(capacity=20000)
    assert HALVES.compile().metadata.shared == 16384
    assert HALVES.compile().metadata.shared == 32768


@pytest.mark.lowers
def test_a_failure_of_ours_leaves_tritons_kernel(monkeypatch):
    monkeypatch.setattr(_backends, "replan_copy", lambda *_: ("nonsense", None))
    with (
        enable(capacity=20001, fit=False),
        pytest.warns(SmemWarning, match="keeps Triton's"),
    ):
        assert HALVES.compile().asm["llir"]
        assert HALVES.compile().metadata.shared == 32768


def test_a_plan_is_dropped_if_triton_would_now_place_otherwise(monkeypatch):
    allocate = _replan._allocate

    def allocate_otherwise(text, *arguments):
        again = allocate(text, *arguments)
        if "smem.triton_offset" not in text:
            return again
        return again.replace("allocation.offset = 0 ", "allocation.offset = 8 ")

    monkeypatch.setattr(_replan, "_allocate", allocate_otherwise)
    with enable(capacity=19999, fit=False):
        kernel = HALVES.compile()
    assert kernel.metadata.shared == 32768
    assert "would synchronise other offsets" in str(explain(kernel))


def test_an_unknown_gpu_needs_a_capacity(monkeypatch):
    for module in (_backends, _limit):
        monkeypatch.setattr(module, "get_chip", lambda target: "gfx9999")
    with enable(), triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        with pytest.warns(SmemWarning, match="gfx9999 is not known"):
            CASES["route_top_k.0.gfx942"].compile()


def make_llir_with_another_pass(self, module, metadata, options, capability):
    nvidia.add_allocate_shared_memory_nv()
    nvidia.add_sink_loads()
    nvidia.add_to_llvmir()


def make_llir_with_a_pass_again(self, module, metadata, options, capability):
    nvidia.add_sink_loads()
    nvidia.add_allocate_shared_memory_nv()
    nvidia.add_sink_loads()
    nvidia.add_to_llvmir()


nvidia = triton._C.libtriton.nvidia


@pytest.mark.parametrize(
    ("make_llir", "message"),
    [
        (None, "no function make_llir"),
        (lambda *arguments: None, "no known allocation pass"),
        (make_llir_with_another_pass, "add_sink_loads may undo a plan"),
        (make_llir_with_a_pass_again, "add_sink_loads may undo a plan"),
    ],
)
def test_an_unknown_pipeline_is_refused(monkeypatch, make_llir, message):
    before = get_state()
    monkeypatch.setattr(backends["nvidia"].compiler, "make_llir", make_llir)
    with pytest.raises(UnsupportedTriton, match=message):
        enable()
    assert get_state() == before


def test_an_unknown_version_or_option_is_refused(monkeypatch):
    with pytest.raises(InputError, match="unknown objective 'speed'"):
        enable(objective="speed")
    monkeypatch.setattr(triton, "__version__", "3.10.0")
    with pytest.raises(UnsupportedTriton, match=r"Triton 3\.10\.0 is not supported"):
        enable()
    assert not is_enabled()


def test_explain_a_kernel_that_is_too_large():
    found = explain(TOO_LARGE.compile())
    assert (found.bytes, found.least_bytes, found.limit) == (98304, 65536, 65536)
    assert not found.fits
    assert max(b.offset + b.size for b in found.buffers) == 98304
    assert [(b.size, b.purpose) for b in found.peak] == [
        (32768, "pipeline stages, 1x128x128xf16")
    ] * 2
    keys, values = found.peak
    assert keys.locations[0].file == inspect.getfile(kernels)
    assert "tile(k, " in keys.source
    assert "tile(v, " in values.source
    assert "32768 over the limit of 65536" in str(found)


def test_explain_a_kernel_that_stays_too_large():
    case = dataclasses.replace(TOO_LARGE, config=TOO_LARGE.config | {"D": 256})
    with enable(fit=False):
        kernel = case.compile()
    found = explain(kernel)
    assert found.bytes == found.triton_bytes == kernel.metadata.shared
    assert sum(buffer.size for buffer in found.peak) == found.least_bytes > 65536


def test_explain_gives_the_plan_that_was_compiled():
    with enable():
        kernel = TOO_LARGE.compile()
    found = explain(kernel)
    assert max(b.offset + b.size for b in found.buffers) == found.bytes == 65536
    assert found.barriers_added == kernel.metadata.smem["barriers_added"] > 0
    with pytest.raises(InputError, match="a str is not a Triton kernel"):
        explain("kernel")


@pytest.mark.parametrize("first", ["mlir_smem", "triton"])
def test_either_may_be_imported_first(first):
    program = f"""
import {first}, mlir_smem.triton
from compiling import stop_at
from smem_dev.triton.cases import CASES
mlir_smem.plan("module {{}}")
mlir_smem.triton.enable(capacity={20002 + len(first)})
with stop_at("llir"):
    assert CASES["{HALVES.name}"].compile().metadata.shared == 16384
"""
    subprocess.run([sys.executable, "-c", program], check=True)
