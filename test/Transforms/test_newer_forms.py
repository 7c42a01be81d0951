"""A synchronising op with an inherent attribute that we do not know orders nothing.

MLIR 22 has no such ops, but takes the attributes in the dictionary of any op.
"""

# REQUIRES: pytest
# RUN: %{pytest} %s

import pytest

from smem_dev.tools import ToolError, run

PLAN = ["--smem-allocate", "--smem-insert-barriers", "--smem-verify"]
HAND_OVER = """
func.func @kernel(%i: index, %j: index, %x: f32) attributes {gpu.kernel} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  memref.store %x, %a[%i] : memref<64xf32, 3>
  BARRIER
  memref.store %x, %b[%j] : memref<64xf32, 3>
  return
}"""
COPY = """
func.func @kernel(%in: memref<64xf32>, %i: index, %x: f32) attributes {gpu.kernel} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  %copy = nvgpu.device_async_copy %in[%i], %a[%i], 1 START
    : memref<64xf32> to memref<64xf32, 3>
  %group = nvgpu.device_async_create_group %copy
  nvgpu.device_async_wait %group WAIT
  gpu.barrier
  memref.store %x, %b[%i] : memref<64xf32, 3>
  return
}"""
CALL = "func.call @f() : () -> ()"
SHARED, GLOBAL = "#gpu.address_space<workgroup>", "#gpu.address_space<global>"


def opt(text, tmp_path, *flags):
    (tmp_path / "in.mlir").write_text(text)
    command = ["smem-opt", "--allow-unregistered-dialect", str(tmp_path / "in.mlir")]
    return run([*command, *flags]).stdout


def relies_on_it(planned):
    return "smem.arena_size = 256 " in planned and "smem.inserted" not in planned


@pytest.mark.parametrize(
    ("barrier", "orders"),
    [
        ("gpu.barrier", True),
        ("gpu.barrier {my.mark, __stage__ = 1}", True),
        (f"gpu.barrier {{address_spaces = [{SHARED}]}}", True),
        (f"gpu.barrier {{address_spaces = [{GLOBAL}, {SHARED}]}}", True),
        ("gpu.barrier {scope = #newer.barrier_scope<workgroup>}", True),
        (f"gpu.barrier {{address_spaces = [{GLOBAL}]}}", False),
        ("gpu.barrier {address_spaces = []}", False),
        ("gpu.barrier {scope = #newer.barrier_scope<subgroup>}", False),
        (f"gpu.barrier {{address_spaces = [{SHARED}], relaxed}}", False),
        *(
            (f'"{op}"() {properties} {{{attribute}}} : () -> ()', not attribute)
            for op, properties in [
                ("amdgpu.lds_barrier", ""),
                ("nvvm.barrier", "<{operandSegmentSizes = array<i32: 0, 0, 0>}>"),
                ("nvvm.barrier0", ""),
                ("rocdl.barrier", ""),
            ]
            for attribute in ("", "relaxed")
        ),
    ],
)
def test_a_barrier(barrier, orders, tmp_path):
    planned = opt(HAND_OVER.replace("BARRIER", barrier), tmp_path, *PLAN)
    assert relies_on_it(planned) == orders


def test_the_verifier_refuses_a_plan_that_relies_on_one(tmp_path):
    planned = opt(HAND_OVER.replace("BARRIER", "gpu.barrier"), tmp_path, *PLAN)
    for attribute in ("address_spaces = []", "relaxed"):
        weakened = planned.replace("gpu.barrier", f"gpu.barrier {{{attribute}}}")
        with pytest.raises(ToolError, match="barrier"):
            opt(weakened, tmp_path, "--smem-verify")


@pytest.mark.parametrize(
    ("start", "wait", "ends"),
    [
        ("", "", True),
        ("", "{numGroups = 0 : i32}", True),
        ("", "{loads_only}", False),
        ("{other_counter}", "", False),
    ],
)
def test_a_wait(start, wait, ends, tmp_path):
    kernel = COPY.replace("START", start).replace("WAIT", wait)
    assert relies_on_it(opt(kernel, tmp_path, *PLAN)) == ends


def test_a_wait_may_still_end_what_unknown_code_has_started(tmp_path):
    start = "func.call @start(%a) : (memref<64xf32, 3>) -> ()\n  gpu.barrier"
    kernel = HAND_OVER.replace("BARRIER", start)
    kernel = kernel.replace("return", "nvvm.cp.async.wait.group 0 {tag}\n  return")
    kernel += "\nfunc.func private @start(memref<64xf32, 3>)"
    assert "smem.arena_size = 512 " in opt(kernel, tmp_path, *PLAN)


def test_spilling(tmp_path):
    kernel = """
    gpu.module @m {
      gpu.func @k(%x: f32, %out: memref<32xf32>) workgroup(%a: memref<1024xf32, 3>)
          kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
        %t = gpu.thread_id x
        %c0 = arith.constant 0 : index
        memref.store %x, %a[%t] : memref<1024xf32, 3>
        gpu.barrier {ATTRIBUTES}
        %y = memref.load %a[%c0] : memref<1024xf32, 3>
        memref.store %y, %out[%t] : memref<32xf32>
        gpu.return
      }
    }"""

    def spill(attributes):
        flag = "--smem-allocate=capacity=1024 spill=true"
        return opt(kernel.replace("ATTRIBUTES", attributes), tmp_path, flag)

    assert "gpu.barrier\n" in spill(f"address_spaces = [{SHARED}]")
    with pytest.raises(ToolError, match="may not order accesses to buffers that are"):
        spill(f"address_spaces = [{SHARED}], scope = #newer.barrier_scope<subgroup>")


def test_the_barrier_of_a_group(tmp_path):
    kernel = """
    func.func @k() attributes {gpu.kernel} {
      smem.concurrent [32, 32] { ^bb0(%own: index): BARRIER }, { ^bb0(%own: index): }
      return
    }"""

    def lower(barrier):
        text = kernel.replace("BARRIER", barrier)
        return opt(text, tmp_path, "--smem-pipeline=target=sm_90")

    lowered = lower(f"gpu.barrier {{address_spaces = [{GLOBAL}]}}")
    assert "nvvm.barrier" in lowered
    assert "gpu.barrier" not in lowered
    with pytest.raises(ToolError, match="cannot be made the barrier of one group"):
        lower("gpu.barrier {tag}")
    for attribute in ("tag", "address_spaces = []"):
        callee = f"func.func private @f() {{ gpu.barrier {{{attribute}}} \n return }}"
        with pytest.raises(ToolError, match="cannot be called in a concurrent region"):
            opt(callee + kernel.replace("BARRIER", CALL), tmp_path, "--smem-pipeline")


def test_the_runner_does_not_guess(tmp_path):
    kernel = HAND_OVER.replace("BARRIER", "gpu.barrier {address_spaces = []}")
    (tmp_path / "in.mlir").write_text(kernel)
    flags = ["--block=1", "--arg=0=0", "--arg=1=0", "--arg=2=0"]
    with pytest.raises(ToolError, match=r"cannot run 'gpu\.barrier'"):
        run(["smem-run", str(tmp_path / "in.mlir"), *flags])
