"""However dynamic shared memory is spelt, it is one aligned object after the arena."""

# REQUIRES: pytest, ptxas
# RUN: %{pytest} %s

import itertools
import re
from pathlib import Path

import pytest

from smem_dev.assembly_layout import find_faults
from smem_dev.lowering import lower, lower_to_llvm, plan
from smem_dev.measure import SharedBytes, shared_bytes
from smem_dev.shared_accesses import read_ptx
from smem_dev.tools import ToolError, run

INPUTS = Path(__file__).parent / "Inputs"
POOL = "memref<?xi8, #gpu.address_space<workgroup>>"
ROW = "memref<64xf32, #gpu.address_space<workgroup>>"
GLOBALS = """
memref.global @public : memref<0xf32, 3>
memref.global "private" @private : memref<0xf32, 3> {alignment = 64 : i64}
llvm.mlir.global external @raw() {addr_space = 3 : i32} : !llvm.array<0 x f32>
llvm.mlir.global internal @hidden() {addr_space = 3 : i32} : !llvm.array<0 x i8>
"""
SPELLINGS = ["op", "public", "private", "raw", "hidden"]


def access(spelling, name, stored=None):
    """Stores to the first word of the dynamic memory, or loads it as `%name`.

    It also takes the address, so that the memory is not split into buffers.
    """
    if spelling in ("raw", "hidden"):
        use = f"llvm.store {stored}, %{name}_at : f32, !llvm.ptr<3>"
        if not stored:
            use = f"%{name} = llvm.load %{name}_at : !llvm.ptr<3> -> f32"
        return f"%{name}_at = llvm.mlir.addressof @{spelling} : !llvm.ptr<3>\n{use}\n"
    if spelling == "op":
        type_ = ROW
        view = f"""%{name}_all = gpu.dynamic_shared_memory : {POOL}
            %{name}_raw = memref.extract_aligned_pointer_as_index %{name}_all
                : {POOL} -> index
            %{name}_at = memref.view %{name}_all[%c0][] : {POOL} to {ROW}"""
    else:
        type_ = "memref<64xf32, 3>"
        view = f"""%{name}_all = memref.get_global @{spelling} : memref<0xf32, 3>
            %{name}_raw = memref.extract_aligned_pointer_as_index %{name}_all
                : memref<0xf32, 3> -> index
            %{name}_at = memref.reinterpret_cast %{name}_all to offset: [0],
                sizes: [64], strides: [1] : memref<0xf32, 3> to {type_}"""
    use = f"memref.store {stored}," if stored else f"%{name} = memref.load"
    return f"{view}\n{use} %{name}_at[%c0] : {type_}\n"


def body(first, second, arena, callee=None):
    """Stores 2.0 to %out, unless the two spellings are taken for two objects."""
    buffer = f"memref<{arena}xi8, 3>"
    overwrite = access(second, "b", "%two")
    return f"""%c0 = arith.constant 0 : index
        %one = arith.constant 1.0 : f32
        %two = arith.constant 2.0 : f32
        %byte = arith.index_cast %i : index to i8
        %planned = memref.alloc() : {buffer}
        memref.store %byte, %planned[%i] : {buffer}
        {access(first, "a", "%one")}
        {f"func.call @{callee}(%two) : (f32) -> ()" if callee else overwrite}
        {access(first, "x")}
        memref.store %x, %out[%c0] : memref<2xf32>
        gpu.barrier
        %kept = memref.load %planned[%c0] : {buffer}
        %y = arith.uitofp %kept : i8 to f32
        memref.store %y, %out[%i] : memref<2xf32>
    """


def callee(name, spelling):
    return f"""func.func private @{name}(%two: f32) {{
        %c0 = arith.constant 0 : index
        {access(spelling, "b", "%two")}
        return }}"""


def kernel(name, text):
    return f"""gpu.func @{name}(%out: memref<2xf32>, %i: index) kernel {{
        {text} gpu.return }}"""


def host(launches):
    return f"""func.func @host(%out: memref<2xf32>, %i: index) {{
        %own = arith.constant 256 : i32
        {launches}
        return }}"""


def module_of(functions, kernels):
    launches = "\n".join(
        f"""gpu.launch_func @m::@{name} blocks in (%i, %i, %i) threads in (%i, %i, %i)
            dynamic_shared_memory_size %own args(%out : memref<2xf32>, %i : index)"""
        for name in kernels
    )
    return f"""module attributes {{gpu.container_module}} {{
        gpu.module @m {{ {GLOBALS} {functions} }} {host(launches)} }}"""


def pipeline(source, target):
    return run(["smem-opt", f"--smem-pipeline=target={target}"], source).stdout


def every_pair(arenas):
    """A kernel for each pair, with the second name in it or in a callee."""
    functions, names = [], []
    for first, second in itertools.product(SPELLINGS, repeat=2):
        for arena, is_called in itertools.product(arenas, (False, True)):
            name = f"{first}_{second}_{arena}_{int(is_called)}"
            helper = f"callee_{name}" if is_called else None
            functions.append(callee(helper, second) if helper else "")
            functions.append(kernel(name, body(first, second, arena, helper)))
            names.append(name)
    return module_of("\n".join(functions), names), names


def test_every_pair_of_spellings_for_nvidia():
    source, names = every_pair([100, 50_000])
    planned = pipeline(source, "sm_80")
    assert find_faults(planned, "sm_80") == []
    assert pipeline(planned, "sm_80") == planned
    lowered = lower(planned, "sm_80")
    sizes, kernels = shared_bytes(lowered), read_ptx(lowered.assembly["m"])
    for name in names:
        start = 50_048 if "50000" in name else 0
        static = 0 if start else 128
        assert sizes["m", name] == SharedBytes(static, start + 256)
        own = [
            access.offset.rest
            for access in kernels[name].accesses
            if access.variable.size is None and access.alignment == 4
        ]
        assert set(own) == {start}, name
    # No kernel keeps the stale 1.0, which is 0x3F800000.
    assert "1065353216" not in lowered.assembly["m"]
    assert lowered.assembly["m"].count("1073741824") >= len(names)


def test_every_pair_of_spellings_for_amd():
    planned = pipeline(every_pair([100])[0], "gfx942")
    assert find_faults(planned, "gfx942") == []
    [ir] = lower_to_llvm(planned, "gfx942").values()
    assert "float 1.000000e+00" not in ir
    assert "float 2.000000e+00" in ir


@pytest.mark.parametrize("arena", [100, 50_000])
def test_launches_and_their_callees(arena):
    launches = "".join(
        f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i)
            threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i)
            dynamic_shared_memory_size %own {{ {text} gpu.terminator }}\n"""
        for text in (body("op", "raw", arena), body("op", "", arena, "helper"))
    )
    planned = pipeline(GLOBALS + callee("helper", "private") + host(launches), "sm_80")
    assert find_faults(planned, "sm_80") == []
    lowered = lower(planned, "sm_80")
    expected = SharedBytes(128, 256) if arena == 100 else SharedBytes(0, 50_304)
    assert list(shared_bytes(lowered).values()) == [expected] * 2
    assert not any("1065353216" in ptx for ptx in lowered.assembly.values())


def test_the_only_name_keeps_its_symbol():
    planned = pipeline(module_of(kernel("k", body("raw", "raw", 100)), ["k"]), "sm_80")
    assert planned.count("llvm.mlir.addressof @raw") == 3


@pytest.mark.parametrize(
    "other",
    [
        kernel("small", body("op", "", 100, "helper")),
        "func.func @f(%x: f32) { func.call @helper(%x) : (f32) -> () return }",
    ],
    ids=["kernel", "device function"],
)
def test_a_callee_has_one_start_for_all_its_callers(other):
    large = kernel("large", body("op", "", 50_000, "helper"))
    source = module_of(callee("helper", "op") + large + other, [])
    with pytest.raises(ToolError, match="take it in the kernel and pass it here"):
        pipeline(source, "sm_80")


def test_a_callee_elsewhere_may_take_the_dynamic_memory():
    functions = "func.func private @elsewhere(f32)"
    functions += kernel("k", body("op", "", 50_000, "elsewhere"))
    with pytest.raises(ToolError, match="this callee is not in the module"):
        pipeline(module_of(functions, ["k"]), "sm_80")


@pytest.mark.parametrize(
    ("swizzle", "columns", "alignment"),
    [("none", 64, 128), ("swizzle_64b", 32, 512), ("swizzle_128b", 64, 1024)],
)
@pytest.mark.parametrize("arena", [0, 50_000])
def test_tma_into_the_dynamic_memory(swizzle, columns, alignment, arena):
    source = (INPUTS / "dynamic-tma.mlir").read_text().replace("swizzle_128b", swizzle)
    source = source.replace("64x64xf16, #", f"64x{columns}xf16, #").replace(
        "%pool =", f"%more = memref.alloc() : memref<{arena}xi8, 3>\n%pool ="
    )
    planned = pipeline(source, "sm_90a")
    assert find_faults(planned, "sm_90a") == []
    [ptx] = lower(planned, "sm_90a").assembly.values()
    assert re.findall(r"\.extern \.shared \.align (\d+)", ptx) == [str(alignment)]


def test_padding_counts_towards_the_limit():
    path = INPUTS / "padding-beside-arena.mlir"
    with pytest.raises(ToolError, match="kernel does not fit: it needs 232960 bytes"):
        plan(path, "target=sm_90")
    planned = pipeline(path.read_text().replace("166400", "165888"), "sm_90")
    assert [*shared_bytes(lower(planned, "sm_90")).values()] == [SharedBytes(0, 232448)]


def test_another_kernel_of_the_module_pads_the_static_part():
    strict = f"""%all = gpu.dynamic_shared_memory : {POOL}
        %own = memref.assume_alignment %all, 1024 : {POOL}
        %byte = arith.index_cast %i : index to i8
        memref.store %byte, %own[%i] : {POOL}\n"""
    functions = kernel("strict", strict) + kernel("k", body("op", "op", 100))
    source = module_of(functions, ["k"])
    limit = 163 * 1024
    planned = pipeline(source.replace("256 :", f"{limit - 1024} :"), "sm_80")
    sizes = shared_bytes(lower(planned, "sm_80"))
    assert sizes["m", "k"] == SharedBytes(1024, limit - 1024)
    with pytest.raises(ToolError, match="924 bytes may be lost to alignment"):
        pipeline(source.replace("256 :", f"{limit - 1023} :"), "sm_80")
