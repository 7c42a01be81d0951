"""A consumer may stage its result in its input only if it has seen every arrival
of the producer, and the verifier refuses the overlap otherwise."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import re
import subprocess

import pytest
from Inputs.passes import PLAN, arena_size, get_plan, run

KERNEL = """
!ring = memref<2x64xf32, 3>
!tile = memref<2x64xf32, 3>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>,
                              num_barriers = 2>
gpu.module @kernels {{
gpu.func @kernel(%data: memref<128xf32>) kernel
    attributes {{known_block_size = array<i32: 128, 1, 1>}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %even = arith.constant false
  %block = gpu.block_id x
  %n = arith.addi %block, %c64 : index
  %fewer = arith.subi %n, %c1 : index
  %t = gpu.thread_id x
  %i = arith.remui %t, %c64 : index
  %mirror = arith.subi %c63, %i : index
  %x = memref.load %data[%t] : memref<128xf32>
  %leader = arith.cmpi eq, %t, %c0 : index
  %produces = arith.cmpi ult, %t, %c64 : index
  %consumes = arith.cmpi uge, %t, %c64 : index
  %ring = memref.alloc() : !ring
  %result = memref.alloc() : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %empty = nvgpu.mbarrier.create -> !bars
  scf.if %leader {{
    scf.for %k = %c0 to %c2 step %c1 {{
      nvgpu.mbarrier.init %full[%k], {count} : !bars
      nvgpu.mbarrier.init %empty[%k], %c64 : !bars
    }}
  }}
  gpu.barrier
  {begin}
    scf.for %k = %c0 to %n step %c1 {{
      %slot = arith.remui %k, %c2 : index
      %round = arith.divui %k, %c2 : index
      %next = arith.addi %round, %c1 : index
      %parity = arith.index_cast %next : index to i1
      nvgpu.mbarrier.try_wait.parity %empty[%slot], %parity, %c64 : !bars
      memref.store %x, %ring[%slot, %i] : !ring
      %0 = nvgpu.mbarrier.arrive %full[%slot] : !bars -> !nvgpu.mbarrier.token
      {after_arrival}
    }}
    {after_producing}
  {middle}
    %sum = scf.for %k = %c0 to {waits} step %c1 iter_args(%part = %x) -> f32 {{
      %slot = arith.remui %k, %c2 : index
      %round = arith.divui %k, %c2 : index
      %parity = arith.index_cast %round : index to i1
      nvgpu.mbarrier.try_wait.parity %full[%slot], {parity}, %c64 : !bars
      %y = memref.load %ring[%slot, %mirror] : !ring
      %0 = nvgpu.mbarrier.arrive %empty[%slot] : !bars -> !nvgpu.mbarrier.token
      %new = arith.addf %part, %y : f32
      scf.yield %new : f32
    }}
    {before_staging}
    memref.store %sum, %result[%c1, %i] : !tile
    {after_staging}
  }}
  {end}
  {between}
  gpu.barrier
  %z = memref.load %result[%c1, %mirror] : !tile
  memref.store %z, %data[%t] : memref<128xf32>
  gpu.return
}}
}}
"""
SPLITS = {
    "two branches": {"begin": "scf.if %produces {", "middle": "} scf.if %consumes {"},
    "two arms": {"begin": "scf.if %produces {", "middle": "} else {"},
    "nested branches": {
        "begin": "scf.if %produces {",
        "middle": "} else { scf.if %consumes {",
        "end": "}",
    },
    "under a guard": {
        "begin": "%inside = arith.cmpi ult, %block, %c2 : index\n"
        "scf.if %inside { scf.if %produces {",
        "middle": "} scf.if %consumes {",
        "end": "}",
    },
    "concurrent": {
        "begin": "smem.concurrent [64, 64] { ^bb0(%own: index):",
        "middle": "}, { ^bb0(%own: index):",
    },
}
SAFE = {
    "count": "%c64",
    "waits": "%n",
    "parity": "%parity",
    "after_arrival": "",
    "after_producing": "",
    "before_staging": "",
    "after_staging": "",
    "end": "",
    "between": "",
}
SECOND_WARP = """%c96 = arith.constant 96 : index
%second = arith.cmpi uge, %t, %c96 : index
"""
READ = "%late = memref.load %ring[%c1, %i] : !ring"
NEAR_MISSES = {
    "half of the arrivals end a phase": {"count": "%c32"},
    "one wait too few": {"waits": "%fewer"},
    "the parity never changes": {"parity": "%even"},
    "the producer reads after its arrival": {"after_arrival": READ},
    "the producer reads after its loop": {"after_producing": READ},
    "the consumer reads after staging": {"after_staging": READ},
    "the producer writes the result too": {
        "between": "memref.store %x, %result[%c0, %i] : !tile"
    },
    "a consumer waits for another": {
        "before_staging": SECOND_WARP + "scf.if %second { "
        "nvgpu.mbarrier.try_wait.parity %empty[%c0], %even, %c64 : !bars }"
    },
    "another op arrives": {
        "after_producing": "%extra = nvgpu.mbarrier.arrive %full[%c1]"
        " : !bars -> !nvgpu.mbarrier.token"
    },
}
ADDED = r".*(nvvm\.barrier|gpu\.barrier \{smem\.inserted).*\n"


def make(split, **changes):
    return KERNEL.format(**{**SAFE, **SPLITS[split], **changes})


def plan(split, **changes):
    return get_plan(make(split, **changes))


@pytest.mark.parametrize("split", SPLITS)
def test_the_result_takes_the_ring(split, tmp_path):
    planned = plan(split)
    assert arena_size(planned) == 544
    assert len(re.findall(ADDED, planned)) == 1
    assert run(planned, *PLAN).stdout == planned
    assert run(re.sub(ADDED, "", planned), "--smem-verify").returncode == 1
    path = tmp_path / "planned.mlir"
    path.write_text(planned)
    subprocess.run(["smem-run", path], check=True)


@pytest.mark.parametrize("op", ["try_wait.parity %full", "arrive %full"])
def test_an_op_of_an_unknown_form_proves_nothing(op):
    text = re.sub(f"({op}.*?) :", r"\1 {relaxed} :", make("two arms"))
    assert arena_size(get_plan(text)) > 544


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_keeps_the_ring(name, split):
    store = "memref.store %sum, %result"
    barrier = (
        "gpu.barrier"
        if split == "concurrent"
        else (
            "%id = arith.constant 1 : i32\n%all = arith.constant 64 : i32\n"
            "nvvm.barrier id = %id number_of_threads = %all"
        )
    )
    text = make(split, **NEAR_MISSES[name])
    text = text.replace(store, f"{barrier}\n{store}")
    planned = run(text, *PLAN).stdout
    assert arena_size(planned) == 1056
    offsets = re.findall(r"smem.offset = (\d+) : i64, smem.size = 512", planned)
    overlapped = planned.replace(f"offset = {offsets[1]} ", f"offset = {offsets[0]} ")
    assert re.search("error: .*bytes", run(overlapped, "--smem-verify").stderr)


def test_the_consumer_may_come_first_in_the_text():
    text = make("two branches")
    start, middle = text.index("scf.if %produces"), text.index("scf.if %consumes")
    end = text.rindex("gpu.barrier")
    swapped = text[:start] + text[middle:end] + text[start:middle] + text[end:]
    assert arena_size(get_plan(swapped)) == 544


def test_no_barrier_is_added_after_an_exit():
    leaves = SECOND_WARP + "scf.if %second { nvvm.exit }"
    assert arena_size(plan("two arms", before_staging=leaves)) == 1056


def test_each_side_may_compute_the_trip_count():
    again = "} else { %same = arith.addi %block, %c64 : index"
    assert arena_size(plan("two arms", middle=again, waits="%same")) == 544


def test_the_host_may_give_the_trip_count():
    text = make("two arms", waits="%trips").replace("to %n step", "to %trips step")
    launch = """func.func @host(%data: memref<128xf32>, %trips: index) {
      %one = arith.constant 1 : index
      %size = arith.constant 128 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
          threads(%tx, %ty, %tz) in (%sx = %size, %sy = %one, %sz = %one) {"""
    text = re.sub(r"gpu.module.*?1, 1>\} \{", launch, text, flags=re.DOTALL)
    text = text.replace("gpu.return\n}", "gpu.terminator\n}\nreturn")
    assert arena_size(get_plan(text)) == 544
