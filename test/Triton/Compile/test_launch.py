"""Launches, autotuning, `measure` and advice, against a stand-in for the driver."""

import os
import pickle
import subprocess
import sys
import warnings
from collections import OrderedDict
from dataclasses import replace

import pytest
import stand_in_driver
import triton
import triton.language as tl
from stand_in_driver import HALF, SINGLE
from triton.backends.compiler import GPUTarget

from mlir_smem import InputError, SmemWarning
from mlir_smem.triton import Advice, enable, explain, measure, prune
from smem_dev.triton import kernels
from smem_dev.triton.cases import ALL_TARGETS, CASES, Case
from smem_dev.triton.oversized import OVERSIZED

pytestmark = [
    pytest.mark.usefixtures("no_machine_code"),
    pytest.mark.filterwarnings("ignore:.*It now takes:mlir_smem.SmemWarning"),
]

MATMUL = OVERSIZED["fewer_stages.sm86"]
ARGUMENTS = HALF, HALF, HALF, 1024, 1024
BLOCKS = {"BM": 128, "BN": 256, "BK": 64}


@pytest.fixture
def gpu(monkeypatch):
    return stand_in_driver.install(monkeypatch, ALL_TARGETS["sm86"], 101376)


@pytest.fixture
def matmul():
    return triton.jit(kernels.matmul.fn)


def tune(function, stages=(2, 3, 4, 5), **options):
    configs = [triton.Config(BLOCKS, num_warps=8, num_stages=n) for n in stages]
    return triton.autotune(configs, key=["K"], **options)(function)


def test_a_launch_passes_tritons_check(gpu, matmul):
    with pytest.raises(triton.OutOfResources):
        matmul[(1,)](*ARGUMENTS, **MATMUL.config)
    with enable(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SmemWarning)
        triton.knobs.compilation.always_compile = True
        try:
            for _ in range(2):
                matmul[(1,)](*ARGUMENTS, **MATMUL.config)
        finally:
            del triton.knobs.compilation.always_compile
    assert [launch.shared for launch in gpu.launches] == [98304] * 2
    assert sum(warning.category is SmemWarning for warning in caught) == 1


@pytest.mark.parametrize("target", [ALL_TARGETS["sm86"], GPUTarget("cuda", 72, 32)])
def test_the_limit_is_the_drivers(monkeypatch, matmul, target):
    gpu = stand_in_driver.install(monkeypatch, target, 90000)
    with enable():
        matmul[(1,)](*ARGUMENTS, **MATMUL.config)
    assert gpu.launches[0].shared <= gpu.launches[0].smem["limit"] == 90000
    assert explain(matmul).limit == 90000


def test_the_limit_of_another_gpu_is_not_taken(monkeypatch):
    stand_in_driver.install(monkeypatch, ALL_TARGETS["sm90"], 232448)
    with enable():
        assert MATMUL.compile().metadata.shared == 98304


def test_configurations_that_become_one_kernel_are_timed_once(gpu, matmul, monkeypatch):
    def use_ir(backend, source, metadata, *rest):
        return str(metadata["shared"]).encode()

    backend = triton.backends.backends["nvidia"].compiler
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    tuned = tune(matmul)
    # The fixture would restore this after `stop_at` has, and leave no assembler.
    with monkeypatch.context() as patch:
        patch.setattr(backend, "make_cubin", use_ir)
        check_timings(gpu, tuned)


def check_timings(gpu, tuned):
    with enable():
        tuned[(1,)](*ARGUMENTS)
        assert (gpu.timed, tuned.best_config.num_stages) == (2, 3)
        tuned[(1,)](*ARGUMENTS[:-1], 2048)
        assert gpu.timed == 4


@triton.jit
def fill(out, UNUSED: tl.constexpr):
    tl.store(out, 0)


def test_one_kernel_on_two_grids_is_timed_twice(gpu):
    configs = [triton.Config({"UNUSED": n}) for n in (1, 2)]
    gpu.get_benchmarker = lambda: lambda call, quantiles: call() or [1] * 3
    for grid, launches in [(lambda meta: (meta["UNUSED"],), 3), ((1,), 2)]:
        gpu.launches.clear()
        with enable():
            triton.autotune(configs, key=[])(fill)[grid](SINGLE)
        assert len(gpu.launches) == launches


def test_the_error_says_how_near_it_is_and_what_to_shrink(monkeypatch, matmul):
    stand_in_driver.install(monkeypatch, ALL_TARGETS["sm86"], 12000)
    config = MATMUL.config | {"BM": 64, "BN": 64, "BK": 512}
    for _ in range(2):
        with enable(), pytest.raises(triton.OutOfResources) as caught:
            matmul[(1,)](*ARGUMENTS, **config)
    message = str(pickle.loads(pickle.dumps(caught.value)))
    assert "Required: 393216" in message
    assert "still takes 16384 bytes, which is 4384 more than 12000" in message
    assert "`BK=256` takes 8192 bytes and fits" in message


@pytest.mark.parametrize(
    "name",
    ["matmul.0.sm80", "matmul_persistent.0.gfx942", "matmul_specialized.2.sm100"],
)
def test_measure_gives_the_bytes_of_a_compile(name):
    assert CASES[name].measure() == CASES[name].compile().metadata.shared
    with enable(objective="bytes"):
        assert CASES[name].measure() == CASES[name].compile().metadata.shared


def test_measure_takes_the_arguments_of_a_launch(gpu, matmul):
    guessed = triton.heuristics({"BK": lambda named: named["K"] // 16})(matmul)
    config = {"BM": 128, "BN": 256, "num_warps": 8, "num_stages": 4}
    assert measure(guessed, *ARGUMENTS, **config) == 147456
    with enable():
        assert measure(guessed, *ARGUMENTS, **config) == 98304
    # Rows that are not aligned cannot be copied asynchronously.
    assert measure(matmul, *ARGUMENTS[:3], 1023, 1023, **MATMUL.config) < 147456
    assert not matmul.device_caches
    with pytest.raises(InputError, match=r"matmul\(\) missing .* 'BK'"):
        measure(matmul, *ARGUMENTS, **config)


def test_measure_needs_a_gpu_or_a_target(matmul, monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_BACKEND", "none")
    with pytest.raises(InputError, match="give a target"):
        measure(matmul, *ARGUMENTS, **MATMUL.config)
    target = ALL_TARGETS["sm86"]
    assert measure(matmul, *ARGUMENTS, target=target, **MATMUL.config) == 147456


def test_prune_keeps_what_can_launch(gpu, matmul):
    pruning = {"prune_configs_by": {"early_config_prune": prune}}
    tuned = tune(matmul, **pruning)
    tuned[(1,)](*ARGUMENTS)
    assert [c.values["num_stages"] for c in explain(tuned).configurations] == [2, 3]
    with pytest.raises(triton.OutOfResources, match="147456"):
        tune(matmul, (5, 4), **pruning)[(1,)](*ARGUMENTS)
    with pytest.raises(InputError, match="is for prune_configs_by"):
        prune(tuned.configs, {})


def test_prune_keeps_all_under_an_unknown_triton(gpu, matmul, monkeypatch):
    monkeypatch.setattr("mlir_smem.triton._pipeline._BARRIER_OPS", {})
    tuned = tune(matmul, prune_configs_by={"early_config_prune": prune})
    tuned[(1,)](*ARGUMENTS)
    assert tuned.best_config.num_stages == 3


def test_advice_is_measured_and_buffers_are_named_after_their_arrays():
    found = explain(MATMUL.compile())
    assert found.advice == (
        Advice("num_stages", 3, 98304),
        Advice("BN", 128, 98304),
        Advice("BK", 32, 73728),
    )
    for advice in found.advice:
        followed = replace(MATMUL, config=MATMUL.config | {advice.name: advice.value})
        assert followed.compile().metadata.shared == advice.bytes
    assert "`num_stages=3` takes 98304 bytes and fits." in str(found)
    assert [buffer.name for buffer in found.peak] == ["a", "b"]
    assert "acc" not in str(found.report)


def test_an_autotuned_function_is_explained_by_its_choice(gpu, matmul):
    tuned = tune(matmul)
    tuned[(1,)](*ARGUMENTS)
    found = explain(tuned)
    assert (found.bytes, found.fits) == (98304, True)
    assert [(c.bytes, c.fits, c.is_chosen) for c in found.configurations] == [
        (49152, True, False),
        (98304, True, True),
        (147456, False, False),
        (196608, False, False),
    ]
    assert "chosen   98304  BM=128, BN=256, BK=64, num_warps=8, num_stages=3" in str(
        found
    )


def test_the_choice_and_the_kernels_are_those_of_one_tuning(gpu, matmul):
    tuned = tune(matmul)
    for array in (HALF, SINGLE, HALF):
        tuned[(1,)](array, array, array, 1024, 1024)
    [chosen] = (each for each in explain(tuned).configurations if each.is_chosen)
    assert (chosen.values["num_stages"], chosen.fits) == (2, True)


def test_a_subclass_of_the_autotuner_keeps_its_cache_and_tunes_anew(gpu):
    class Tuner(triton.runtime.Autotuner):
        def prune_configs(self, kwargs):
            return self.configs

    gpu.get_benchmarker = lambda: lambda call, quantiles: call() or [1] * 3
    configs = [triton.Config({"UNUSED": n}) for n in (1, 2)]
    tuned = Tuner(fill, fill.arg_names, configs, [], None, None)
    own = tuned.cache = OrderedDict()
    with enable():
        for array in (SINGLE, HALF):
            tuned[(1,)](array)
        assert tuned.cache is own
    assert (len(own), len(gpu.launches)) == (2, 4)


@triton.jit
def matmul_of_descriptors(a, b, c, K, BM: tl.constexpr, BN: tl.constexpr):
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, 64):
        acc = tl.dot(a.load([0, k]), b.load([k, 0]), acc)
    c.store([0, 0], acc.to(tl.float16))


def test_advice_shrinks_the_descriptors_that_follow_a_block():
    def make_case(rows):
        blocks = {"a": (rows, 64), "b": (64, 128), "c": (rows, 128)}
        types = {}
        for name, block in blocks.items():
            kind = f"tensordesc<fp16[{block[0]},{block[1]}]>"
            types[kind] = f"{types.get(kind, '')} {name}"
        config = {"BM": rows, "BN": 128, "num_stages": 8}
        return Case("matmul", matmul_of_descriptors, types, config, "sm90")

    advice = explain(make_case(128).compile()).advice
    assert Advice("BM", 64, make_case(64).measure()) in advice


def test_measure_refuses_what_a_source_cannot_take():
    source, target = MATMUL.make_source(), ALL_TARGETS["sm86"]
    assert measure(source, target=target, options=MATMUL.options) == 147456
    with pytest.raises(InputError, match="and not BK"):
        measure(source, target=target, BK=16)


def run_python(program, switch, folder):
    path = folder / "program.py"
    path.write_text(program)
    environment = os.environ | {"MLIR_SMEM": switch}
    return subprocess.run(
        [sys.executable, path],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.mark.parametrize("first", ["triton.language", "mlir_smem.triton"])
def test_the_variable_enables(first, tmp_path):
    program = f"""
import {first}
if "{first}" == "mlir_smem.triton":
    mlir_smem.triton.enable()
from compiling import stop_at
from smem_dev.triton.oversized import OVERSIZED
with stop_at("plan"):
    print(OVERSIZED["{MATMUL.name}"].compile().metadata.shared)
"""
    assert run_python(program, "1", tmp_path).stdout == "98304\n"


@pytest.mark.parametrize(
    ("switch", "imports", "loaded"),
    [("1", "json", ["_mlir_smem_startup"]), ("0", "triton", []), ("", "triton", [])],
)
def test_the_variable_costs_nothing_otherwise(switch, imports, loaded, tmp_path):
    program = f"import sys, {imports}; print([m for m in sys.modules if 'smem' in m])"
    assert run_python(program, switch, tmp_path).stdout == f"{loaded}\n"


@pytest.mark.parametrize("filter", ["default", "error"])
def test_the_variable_never_breaks_an_import(filter, tmp_path):
    (tmp_path / "triton.py").write_text('__version__ = "9.9.0"')
    program = f"""
import sys, warnings
warnings.simplefilter("{filter}")
sys.path.insert(0, {str(tmp_path)!r})
import triton
"""
    assert "MLIR_SMEM has no effect" in run_python(program, "1", tmp_path).stderr


@pytest.mark.parametrize(
    "change",
    [
        'triton.__version__ = "9.9.0"',
        "del triton.runtime.Autotuner._bench",
        "compiler.make_llir = functools.partialmethod(compiler.make_llir)",
        # This one shows only in a compile.
        "from mlir_smem.triton import _pipeline; del _pipeline.Pipeline.allocate",
    ],
)
def test_the_variable_lowers_stages_under_an_unknown_triton(change, tmp_path):
    program = f"""
import functools, pytest, triton, warnings, _mlir_smem_startup
compiler = triton.backends.backends["nvidia"].compiler
{change}
warnings.simplefilter("always")
_mlir_smem_startup.start()
_mlir_smem_startup.start()
import stand_in_driver
from smem_dev.triton import kernels
from smem_dev.triton.cases import ALL_TARGETS
gpu = stand_in_driver.install(pytest.MonkeyPatch(), ALL_TARGETS["sm86"], 20000)
arguments = [stand_in_driver.HALF] * 3 + [1024] * 2
for stages in (2, 5):
    kernels.matmul[(1,)](*arguments, BM=64, BN=64, BK=32, num_stages=stages)
print([(each.num_stages, each.shared) for each in gpu.launches])
with pytest.raises(triton.OutOfResources, match="Required: 65536"):
    kernels.matmul[(1,)](*arguments, BM=64, BN=64, BK=128, num_stages=3)
"""
    done = run_python(program, "", tmp_path)
    assert done.stdout == "[(2, 8192), (3, 16384)]\n"
    assert done.stderr.count("MLIR_SMEM only lowers num_stages") == 1
    assert done.stderr.count("num_stages goes from 5 to 3") == 1


def test_the_variable_changes_nothing_for_other_threads_and_errors(tmp_path):
    program = """
import pickle, pytest, triton
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from mlir_smem.triton import _pipeline, is_enabled
from smem_dev.triton.oversized import OVERSIZED
case = OVERSIZED["fewer_stages.sm86"]
assert pickle.loads(pickle.dumps(triton.compile)) is triton.compile

def fail_once(**details):
    triton.knobs.compilation.listener = None
    raise KeyError("mine")

small = replace(case, config=case.config | {"BM": 16, "BN": 16})
triton.knobs.compilation.listener = fail_once
with pytest.raises(KeyError, match="mine"):
    small.compile()

del _pipeline.Pipeline.lower
cases = [replace(small, config=small.config | {"BK": size}) for size in (16, 32)]
with ThreadPoolExecutor(2) as pool:
    assert all(pool.map(lambda case: case.compile(), cases))
assert is_enabled()
"""
    assert run_python(program, "1", tmp_path).stderr.count("MLIR_SMEM only") == 1


def test_nothing_leaks_at_exit(tmp_path):
    program = f"""
import triton
from compiling import stop_at
from mlir_smem.triton import explain
from smem_dev.triton.oversized import OVERSIZED

@triton.jit
def keeps_the_globals():
    pass

with stop_at("plan"):
    kernel = OVERSIZED["{MATMUL.name}"].compile()
kept = explain(kernel)
"""
    assert "leaked" not in run_python(program, "1", tmp_path).stderr
