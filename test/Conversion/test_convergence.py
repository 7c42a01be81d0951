"""LLVM must not copy a callee's barrier into the arms of a divergent branch."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import re

import pytest

from smem_dev.lowering import lower
from smem_dev.tools import run

TILE = "memref<64xi32, 3>"

# Each thread reads another's element, so the two tiles share bytes across a barrier.
PHASE = f"""
  %NAME = memref.alloc() : {TILE}
  memref.store %value, %NAME[%t] : {TILE}
  func.call @wait() : () -> ()
  %from_NAME = memref.load %NAME[%other] : {TILE}
  memref.store %from_NAME, %out[%t] : memref<64xi32>"""

# Without the mark, jump threading joins the two branches through the call.
MODULE = """gpu.module @m {
  func.func private @wait() { gpu.barrier return }
  func.func private @outer() { func.call @wait() : () -> () return }
  func.func private @exchange(%out: memref<64xi32>, %value: i32) {
    %t = gpu.thread_id x
    %other = affine.apply affine_map<(t) -> (63 - t)>(%t)
    PHASES
    return
  }
  gpu.func @k(%out: memref<64xi32>, %value: i32) kernel
      attributes {known_block_size = array<i32: THREADS, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %flag = memref.alloc() : memref<1xi32, 3>
    %first = arith.cmpi eq, %t, %c0 : index
    scf.if %first { memref.store %value, %flag[%c0] : memref<1xi32, 3> }
    CALL
    scf.if %first {
      %read = memref.load %flag[%c0] : memref<1xi32, 3>
      memref.store %read, %out[%c1] : memref<64xi32>
    }
    gpu.return
  }
}""".replace("PHASES", PHASE.replace("NAME", "a") + PHASE.replace("NAME", "b"))


def count_barriers(module):
    ptx = lower(module, "sm_80").assembly["m"]
    kernel = re.search(r"(?ms)\.entry k\(.*?^\}", ptx)[0]
    assert "call" not in kernel
    return kernel.count("bar.sync")


@pytest.mark.parametrize(
    ("call", "barriers"),
    [
        ("func.call @wait() : () -> ()", 1),
        ("func.call @outer() : () -> ()", 1),
        ("func.call @exchange(%out, %value) : (memref<64xi32>, i32) -> ()", 3),
    ],
)
def test_each_barrier_stays_in_one_place(call, barriers):
    source = MODULE.replace("CALL", call).replace("THREADS", "64")
    planned = run(["smem-opt", "--smem-pipeline=target=sm_80"], source).stdout
    assert count_barriers(planned) == barriers
    unmarked = re.sub(r"\bconvergent\b", "other", planned)
    assert count_barriers(unmarked) == 2 * barriers


@pytest.mark.parametrize("target", ["gfx908", "gfx942"])
def test_amds_barrier_stays_in_one_place(target):
    source = MODULE.replace("CALL", "amdgpu.lds_barrier").replace("THREADS", "256")
    planned = run(["smem-opt", f"--smem-pipeline=target={target}"], source).stdout
    assert ("amdgpu.lds_barrier" in planned) == (target == "gfx942")
    assembly = lower(planned, target).assembly["m"]
    kernel = re.search(r"(?ms)^k:.*?^\.Lfunc_end", assembly)[0]
    assert kernel.count("s_barrier") == 1
