"""Has Inductor compile and launch an oversized kernel, and prints what it took.

The arguments are Inductor's count of compile threads, the way that its workers start,
and whether it launches statically. Inductor generates no Triton without a GPU, so
this hands it source in the form that it generates.
"""

import contextlib
import json
import sys

import torch
from torch._dynamo import device_interface
from torch._inductor import config
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.runtime import static_triton_launcher

from mlir_smem.triton import disable, enable, explain

SOURCE = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties

triton_helpers.set_driver_to_gpu = lambda: None

@triton_heuristics.template(
    num_stages=4,
    num_warps=8,
    triton_meta={
        "signature": {"a": "*fp16", "b": "*fp16", "c": "*fp16", "K": "i32"},
        "device": DeviceProperties("cuda", 0, 84, 86, 8, 65536, 1536, 1024, 32),
        "constants": {},
        "configs": [{(i,): [["tt.divisibility", 16]] for i in range(4)}],
    },
    inductor_meta={
        "kernel_name": "matmul",
        "grid_type": "FixedGrid",
        "fixed_grid": [1, 1, 1],
        "extra_launcher_args": [],
        "dynamic_disable_pipelining": False,
    },
)
@triton.jit
def matmul(a, b, c, K):
    rows, columns = tl.arange(0, 128)[:, None], tl.arange(0, 256)[None, :]
    acc = tl.zeros((128, 256), tl.float32)
    for k in range(0, K, 64):
        depth = k + tl.arange(0, 64)
        left = tl.load(a + rows * K + depth[None, :])
        acc = tl.dot(left, tl.load(b + depth[:, None] * 256 + columns), acc)
    tl.store(c + rows * 256 + columns, acc.to(tl.float16))
"""


def launch(gpu):
    try:
        tuner = AsyncCompile().triton("matmul", SOURCE)
        tuner = tuner.result() if hasattr(tuner, "result") else tuner
    except RuntimeError as error:
        assert "No valid triton configs" in str(error)
        return "too large"
    found = explain(tuner)
    assert explain(tuner.compile_results[0].kernel).bytes == found.bytes
    assert [each.is_chosen for each in found.configurations] == [True]
    if not config.use_static_triton_launcher:
        tuner.run(*[torch.zeros(1)] * 3, 1024, stream=0)
        assert gpu.launches.pop().shared == found.bytes
    return found.bytes, list(map(str, found.advice))


def main(threads, start_method, is_static):
    import pytest
    import stand_in_driver
    from triton.backends.compiler import GPUTarget

    config.compile_threads, config.worker_start_method = int(threads), start_method
    config.use_static_triton_launcher = is_static == "static"
    # Not the limit of the table, so that the workers must be told.
    gpu = stand_in_driver.install(
        pytest.MonkeyPatch(), GPUTarget("cuda", 86, 32), 90000
    )
    device_interface.DeviceGuard = lambda *_: contextlib.nullcontext()

    def load(kernel, device):
        if kernel.shared > 90000:
            raise torch.cuda.OutOfMemoryError
        kernel.n_regs = kernel.n_spills = 0

    static_triton_launcher.StaticallyLaunchedTritonKernel.load_kernel = load
    if config.compile_threads > 1:
        AsyncCompile.warm_pool()
        AsyncCompile.use_process_pool()
        AsyncCompile.wait_pool_ready()
        assert AsyncCompile.use_process_pool()
    results = [launch(gpu)]
    enable()
    results.append(launch(gpu))
    disable()
    print(json.dumps([*results, launch(gpu)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
