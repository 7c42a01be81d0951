"""Input past each limit of docs/guarantees.md is refused, and input below it is not."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import subprocess

import pytest

TILE = "memref<4xf32, 3>"


def kernel(lines, before=()):
    head = "func.func @k(%in: memref<4xf32>, %i: index, %x: f32, %flag: i1)"
    head += " attributes {gpu.kernel} {"
    return "\n".join([*before, head, *lines, "return }"])


def buffers(count):
    return kernel(f"%b{n} = memref.alloc() : {TILE}" for n in range(count))


def loops_of_blocks(depth):
    lines = [f"%b = memref.alloc() : {TILE}"]
    lines += [f"cf.br ^head{n}\n^head{n}:" for n in range(depth)]
    lines += [
        f"cf.cond_br %flag, ^head{n}, ^exit{n}\n^exit{n}:"
        for n in reversed(range(depth))
    ]
    return kernel(lines)


def selects(count):
    lines = [f"%s0 = memref.alloc() : {TILE}"]
    for n in range(1, count):
        lines.append(f"%b{n} = memref.alloc() : {TILE}")
        lines.append(f"%s{n} = arith.select %flag, %s{n - 1}, %b{n} : {TILE}")
    return kernel(lines)


def copies(count):
    lines = []
    for n in range(count):
        lines.append(f"%b{n} = memref.alloc() : {TILE}")
        lines.append(f"%c{n} = nvgpu.device_async_copy %in[%i], %b{n}[%i], 1")
        lines.append(f": memref<4xf32> to {TILE}")
        lines.append(f"%g{n} = nvgpu.device_async_create_group %c{n}")
    return kernel([*lines, f"nvgpu.device_async_wait %g{count - 1}"])


def globals_in_callees(count):
    before = []
    for n in range(count):
        before.append(f'memref.global "private" @g{n} : {TILE}')
        before.append(f"func.func private @f{n}(%i: index, %x: f32) {{")
        before.append(f"%g = memref.get_global @g{n} : {TILE}")
        before.append(f"memref.store %x, %g[%i] : {TILE}")
        if n > 0:
            before.append(f"func.call @f{n - 1}(%i, %x) : (index, f32) -> ()")
        before.append("return }")
    return kernel([f"func.call @f{count - 1}(%i, %x) : (index, f32) -> ()"], before)


def allocate(source):
    command = ["smem-opt", "--smem-allocate", "--mlir-print-op-on-diagnostic=false"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("make", "count", "message"),
    [
        (buffers, 100_001, "limit of 100000 buffers"),
        (loops_of_blocks, 2_100, "nested deeper than the limit of 2048"),
        (selects, 3_000, "pairs of a value and a buffer"),
        (copies, 2_100, "with an access in flight there"),
        (globals_in_callees, 600, "pairs of a callee and a global"),
    ],
)
def test_a_limit(make, count, message):
    refused = allocate(make(count))
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("<stdin>:")
    assert message in refused.stderr
    assert "smem.arena_size" in allocate(make(count // 20)).stdout
