"""Prints a kernel's buffers, and the module around its body."""

from collections.abc import Mapping

from .body import Body, allocation, marks
from .code import WORKGROUP, Code
from .fills import MBARRIER, buffer_type, map_type, source_type
from .generate import Kernel


def declare(code: Code, kernel: Kernel, stages: Mapping[str, int]) -> None:
    zero, offset = code.index(0), 0
    sizes = {t.name: -(-t.bytes // 128) * 128 for t in kernel.tiles if t.home == "pool"}
    pool = f"memref<{sum(sizes.values())}xi8, {WORKGROUP}>"
    if sizes:
        code.line(f'%pool = memref.alloc() : {pool} loc("pool")')
    for tile in kernel.tiles:
        name, type = f"%{tile.name}", buffer_type(tile)
        if tile.home == "alloc":
            code.line(f"{name} = {allocation(tile, stages)}")
        elif tile.home == "global":
            code.line(f"{name} = memref.get_global @{tile.name} : {type}")
        elif tile.home == "view":
            view = f"{code.value(allocation(tile, stages))}[{zero}][]"
            whole = f"memref<{tile.bytes}xi8, {WORKGROUP}>"
            code.line(f"{name} = memref.view {view} : {whole} to {type}")
        elif tile.home == "pool":
            view = f"%pool[{code.index(offset)}][] : {pool} to {type}"
            code.line(f'{name} = memref.view {view} loc("{tile.name}")')
            offset += sizes[tile.name]
    if names := [tile.name for tile in kernel.tiles if tile.form == "tma"]:
        code.line(f"%leader = arith.cmpi eq, %t, {zero} : index")
        for name in names:
            code.line(f"%{name}_full = nvgpu.mbarrier.create -> {MBARRIER}")
            with code.region("scf.if %leader"):
                operands = f"%{name}_full[{zero}], {code.index(1)}"
                code.line(f"nvgpu.mbarrier.init {operands} : {MBARRIER}")
        code.line("gpu.barrier")


def host_values(kernel: Kernel) -> str:
    """The sizes of the launch, and its tensor maps. The runner passes 3 for %n."""
    threads = f"arith.constant {kernel.threads}"
    text = f"""%one = arith.constant 1 : index
  %more = arith.constant {kernel.threads - 3} : index
  %size = {threads if kernel.known_size else "arith.addi %n, %more"} : index"""
    for tile in kernel.tiles:
        name, unranked = f"%{tile.name}", f"memref<*x{tile.element}>"
        if tile.form == "tma":
            text += f"""
  {name}_rows = arith.constant {tile.rows} : index
  {name}_columns = arith.constant {tile.columns} : index
  {name}_any = memref.cast {name}_in : {source_type(kernel, tile)} to {unranked}
  {name}_map = nvgpu.tma.create.descriptor {name}_any box[{name}_rows, {name}_columns]
      : {unranked} -> {map_type(tile)}"""
    return text


def to_mlir(kernel: Kernel, stages: Mapping[str, int]) -> str:
    """`stages` has the depths that the kernel fixes, by the names of tiles."""
    code = Code(kernel.seed)
    code.line("%t = gpu.thread_id x")
    memrefs, globals, attributions = [], "", []
    for tile in kernel.tiles:
        name, source = tile.name, source_type(kernel, tile)
        memrefs.append(f"%{name}_{'raw' if tile.aligned else 'in'}: {source}")
        if tile.aligned:
            code.line(
                f"%{name}_in = memref.assume_alignment %{name}_raw, 16 : {source}"
            )
        type, rest = buffer_type(tile), f'{marks(tile, stages)} loc("{name}")'
        if tile.home == "global":
            data = f"uninitialized {rest}"
            globals += f'memref.global "private" @{name} : {type} = {data}\n'
        elif tile.home == "attribution" and kernel.launch:
            code.line(f"%{name} = {allocation(tile, stages)}")
        elif tile.home == "attribution":
            attributions.append(f"%{name}: {type} {rest}")
    memrefs.append(f"%table: memref<{kernel.trips}xindex>")
    memrefs.append(f"%out: memref<{kernel.threads}xi32>")
    promise = code.pick([" {llvm.noalias}"] * 9 + [""])
    signature = "".join(f"{memref}{promise}, " for memref in memrefs) + "%n: index"
    maps = [f", %{t.name}_map: {map_type(t)}" for t in kernel.tiles if t.form == "tma"]
    declare(code, kernel, stages)
    Body(code, kernel, stages).print()
    constants = [f"{name} = {op}" for op, name in code.constants.items()]
    body = "\n    ".join(constants + code.lines)

    host = f"func.func @main({signature}) {{\n  {host_values(kernel)}"
    if kernel.launch:
        return f"""{globals}{host}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %size, %sy = %one, %sz = %one) {{
    {body}
    gpu.terminator
  }}
  return
}}
"""
    host += f"""
  gpu.launch_func @m::@k blocks in (%one, %one, %one) threads in (%size, %one, %one)
      args({", ".join(memrefs)}, %n: index{"".join(maps)})
  return
}}
"""
    size = f"attributes {{known_block_size = array<i32: {kernel.threads}, 1, 1>}}"
    return f"""module attributes {{gpu.container_module}} {{
{host if maps else ""}gpu.module @m {{
  {globals}gpu.func @k({signature}{"".join(maps)})
      workgroup({", ".join(attributions)})
      kernel {size if kernel.known_size else ""} {{
    {body}
    gpu.return
  }}
}}
}}
"""
