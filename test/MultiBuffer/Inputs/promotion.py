"""Matmuls that MLIR's own tiling and promotion make from `linalg.matmul`."""

from smem_dev.tools import run

ANY = "!transform.any_op"
THREADS = "num_threads [8, 8] (mapping = [#gpu.thread<y>, #gpu.thread<x>])"


def _match(result, name, within):
    return (
        f'{result} = transform.structured.match ops{{["{name}"]}} in {within}'
        f" : ({ANY}) -> {ANY}\n"
    )


def _tile(how, target):
    return (
        f"%tiled{target[1:]}:2 = transform.structured.{how.format(target)}"
        f" : ({ANY}) -> ({ANY}, {ANY})\n"
    )


def _sequence(name, body):
    return (
        f"transform.named_sequence @{name}(%root: {ANY} {{transform.readonly}}) {{\n"
        f"{body}transform.yield\n}}\n"
    )


def make_matmul(depth, element="f32", options="", distributes=True, noalias=True):
    """A `gpu.launch` that multiplies 64 x `depth` by `depth` x 64, 32 at a time.

    Each tile has 2048 elements. With `distributes`, each of the 64 threads copies a
    subview of it, and otherwise all copy the whole.
    """
    a, b, c = (
        f"memref<{shape}x{element}>"
        for shape in (f"64x{depth}", f"{depth}x64", "64x64")
    )
    promise = " {llvm.noalias}" * noalias
    blocks = (
        _match("%function", "func.func", "%root")
        + "%launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch"
        + f" : ({ANY}) -> {ANY}\n"
        + _match("%matmul", "linalg.matmul", "%launch")
        + _tile("tile_using_for {} tile_sizes [0, 0, 32]", "%matmul")
    )
    threads = (
        _match("%matmul", "linalg.matmul", "%root")
        + f"%promoted = transform.structured.promote %matmul {{{options}"
        + "operands_to_promote = [0, 1], memory_space = #gpu.address_space<workgroup>}"
        + f" : ({ANY}) -> {ANY}\n"
        + _tile("tile_using_forall {} " + THREADS, "%promoted")
        + distributes * _match("%copies", "linalg.copy", "%root")
        + distributes * _tile("tile_using_forall {} " + THREADS, "%copies")
        + _match("%launch", "gpu.launch", "%root")
        + "transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 8, 1]"
        + f" : ({ANY}) -> {ANY}\n"
    )
    module = f"""module attributes {{transform.with_named_sequence}} {{
      func.func @matmul(%a: {a}{promise}, %b: {b}{promise}, %c: {c}{promise}) {{
        scf.forall (%block) in (1) {{
          %out = memref.subview %c[0, 0] [64, 64] [1, 1] : {c} to {c}
          linalg.matmul ins(%a, %b : {a}, {b}) outs(%out : {c})
        }} {{mapping = [#gpu.block<x>]}}
        return
      }}
      {_sequence("blocks", blocks)}{_sequence("threads", threads)}}}"""
    passes = [
        "--transform-interpreter=entry-point=blocks",
        "--transform-interpreter=entry-point=threads",
        "--canonicalize",
        "--cse",
    ]
    text = run(["mlir-opt", *passes], module).stdout
    return text[: text.index("  transform.named_sequence")] + "}\n"
