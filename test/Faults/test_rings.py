"""Pipelines whose keys rotate. The result may take the ring's bytes only if every
load has been waited for, and the verifier refuses the overlap otherwise."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import re
import subprocess
from pathlib import Path

import pytest
from Inputs.passes import arena_size, get_plan, run

KERNEL = """
!ring = memref<{slots}x64xf32, 3>
!tags = memref<{slots}xi32>
!in = memref<?xf32>
func.func @kernel(%in: !in, %flags: memref<?xi1>, %count: i32, %x: f32, %flag: i1)
    attributes {{gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c20 = arith.constant 20 : index
  %c64 = arith.constant 64 : index
  %slots = arith.constant {slots} : index
  %ahead = arith.subi %slots, %c1 : index
  %t = gpu.thread_id x
  %leader = arith.cmpi eq, %t, %c0 : index
  %second = arith.cmpi eq, %t, %c1 : index
  %n = arith.index_cast %count : i32 to index
  %ring = memref.alloc() : !ring
  %tags = memref.alloca() : !tags
  {body}
  %result = memref.alloc() : memref<64xf32, 3>
  memref.store %x, %result[%t] : memref<64xf32, 3>
  return
}}
"""


def start(slot, guard="%leader"):
    return f"""scf.if {guard} {{
      memref.dma_start %in[%c0], %ring[{slot}, %c0], %c64, %tags[{slot}]
          : !in, !ring, !tags
    }}"""


def wait(slot, guard="%leader"):
    return f"scf.if {guard} {{ memref.dma_wait %tags[{slot}], %c64 : !tags }}"


def prologue(end):
    return f"""scf.for %k = %c0 to %ahead step %c1 {{
      %exists = arith.cmpi slt, %k, {end} : index
      scf.if %exists {{ {start("%k")} }}
    }}"""


def main_loop(end, more="slt", waits="%leader", divisor="%slots"):
    return f"""scf.for %k = %c0 to {end} step %c1 {{
      %next = arith.addi %k, %ahead : index
      %more = arith.cmpi {more}, %next, {end} : index
      %loads = arith.andi %more, %leader : i1
      %free = arith.remui %next, %slots : index
      {start("%free", "%loads")}
      %slot = arith.remui %k, {divisor} : index
      %loaded = memref.load %flags[%k] : memref<?xi1>
      {wait("%slot", waits)}
    }}"""


def counters(first):
    return f"""%last:2 = scf.for %k = %c0 to %n step %c1
        iter_args(%slot = %c0, %free = {first}) -> (index, index) {{
      %next = arith.addi %k, %ahead : index
      %more = arith.cmpi slt, %next, %n : index
      scf.if %more {{ {start("%free")} }}
      {wait("%slot")}
      %after = arith.addi %slot, %c1 : index
      %wraps = arith.cmpi eq, %after, %slots : index
      %new = arith.select %wraps, %c0, %after : index
      scf.yield %new, %slot : index, index
    }}"""


def peeled(drained):
    return f"""%rest = arith.subi %n, %ahead : index
    %split = arith.maxsi %rest, %c0 : index
    %short = arith.subi %n, %c1 : index
    scf.for %k = %c0 to %split step %c1 {{
      %next = arith.addi %k, %ahead : index
      %free = arith.remui %next, %slots : index
      {start("%free")}
      %slot = arith.remui %k, %slots : index
      {wait("%slot")}
    }}
    scf.for %k = %split to {drained} step %c1 {{
      %slot = arith.remui %k, %slots : index
      {wait("%slot")}
    }}"""


def strided(limit):
    return f"""%skip = arith.muli %ahead, %c64 : index
    scf.for %k = %c0 to %n step %c64 {{
      %tile = arith.divui %k, %c64 : index
      %next = arith.addi %tile, %ahead : index
      %column = arith.addi %k, %skip : index
      %more = arith.cmpi {limit}, %column, %n : index
      %free = arith.remui %next, %slots : index
      scf.if %more {{ {start("%free")} }}
      %slot = arith.remui %tile, %slots : index
      {wait("%slot")}
    }}"""


def ring(end, **changes):
    return prologue(end) + main_loop(end, **changes)


ENDS = {
    "constant trip count": ring("%c20"),
    "run-time trip count": ring("%n"),
    "carried slots": "%first = arith.constant AHEAD : index\n"
    + prologue("%n")
    + counters("%first"),
    "peeled epilogue": prologue("%n") + peeled("%n"),
    "an empty main loop": re.sub(r"%n\b", "%ahead", prologue("%n") + peeled("%n")),
    "steps of a tile": strided("slt"),
    "in an outer loop": f"scf.for %i = %c0 to %n step %c1 {{ {ring('%n')} }}",
}
GOES_ON = {
    "one load more": ring("%c20", more="sle"),
    "one load more, at run time": ring("%n", more="sle"),
    "no iteration follows the prologue": prologue("%c20") + main_loop("%n"),
    "another thread waits": ring("%n", waits="%second"),
    "the waits have a condition": ring("%n", waits="%flag"),
    "some waits are skipped": ring("%n", waits="%loaded"),
    "the waits miss a slot": ring("%n", divisor="%ahead"),
    "carried slots, one load more": "%first = arith.constant AHEAD : index\n"
    + prologue("%n")
    + counters("%first").replace("slt", "sle"),
    "the epilogue stops early": prologue("%n") + peeled("%short"),
    "steps of a tile, one load more": strided("sle"),
    "a further wait follows the result": ring("%n")
    + "%late = memref.alloc() : memref<64xf32, 3>\n"
    + "memref.store %x, %late[%t] : memref<64xf32, 3>\n"
    + wait("%c0"),
    "a further wait follows a load of another slot": ring("%n")
    + "%late = memref.alloc() : memref<64xf32, 3>\n"
    + "memref.store %x, %late[%t] : memref<64xf32, 3>\n"
    + start("%c1")
    + wait("%c1")
    + wait("%c0"),
}


def plan(body, slots):
    body = body.replace("AHEAD", str(slots - 1))
    return get_plan(KERNEL.format(body=body, slots=slots))


@pytest.mark.parametrize("slots", [2, 3, 7])
@pytest.mark.parametrize("name", ENDS)
def test_the_result_takes_the_ring(name, slots):
    assert arena_size(plan(ENDS[name], slots)) == 256 * slots


@pytest.mark.parametrize("slots", [2, 3])
@pytest.mark.parametrize("name", GOES_ON)
def test_a_load_in_flight_keeps_the_ring(name, slots):
    planned = plan(GOES_ON[name], slots)
    assert arena_size(planned) == 256 * (slots + 1)
    overlapped = re.sub(r"smem.offset = \d+", "smem.offset = 0", planned)
    checked = run(overlapped, "--smem-insert-barriers", "--smem-verify")
    assert "may be in flight" in checked.stderr


INPUTS = Path(__file__).parent.parent / "Examples/Inputs/code-quality"


@pytest.mark.parametrize(
    ("name", "target", "size", "added"),
    [
        ("amd-gather-wait", "gfx950", 512, ["amdgpu.memory_counter_wait"]),
        ("rocdl-sync", "gfx942", 256, ["gpu.barrier"]),
        ("tma-ring", "sm_90a", 2064, []),
        ("tma-store-late-wait", "sm_90a", 8192, []),
        ("undrained", "sm_80", 1024, ["nvvm.cp.async.wait.group", "gpu.barrier"]),
    ],
)
def test_whole_kernels(name, target, size, added, tmp_path):
    passes = [f"--smem-allocate=target={target}", "--smem-insert-barriers"]
    planned = run(
        (INPUTS / f"{name}.mlir").read_text(), *passes, "--smem-verify"
    ).stdout
    assert arena_size(planned) == size
    assert re.findall(r"^ *([\w.]+).*smem\.inserted", planned, re.MULTILINE) == added
    assert run(planned, *passes).stdout == planned
    path = tmp_path / "planned.mlir"
    path.write_text(planned)
    subprocess.run(["smem-run", path], check=True)
    if added:
        without = re.sub(r".*smem\.inserted.*\n", "", planned, count=1)
        assert run(without, "--smem-verify").returncode == 1
