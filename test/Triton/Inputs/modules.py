"""Writes small Triton modules in generic form, and re-plans them with smem-opt."""

import re
import subprocess
from dataclasses import dataclass

TILE = 1024
"""The bytes of a `!tile`."""

ALIASES = """
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!data = tensor<256xf32>
!tile = !ttg.memdesc<256xf32, #shared, #smem, mutable>
!slot = !ttg.memdesc<1x256xf32, #shared, #smem, mutable>
!ring = !ttg.memdesc<2x256xf32, #shared, #smem, mutable>
!mbar = !ttg.memdesc<1xi64, #shared, #smem, mutable>
!tmem = !ttg.memdesc<64x64xf32, #ttng.tensor_memory_encoding<>, #ttng.tensor_memory>
"""
SIZES = {"!tile": TILE, "!slot": TILE, "!ring": 2 * TILE, "!mbar": 8}


def buffer(name, offset, size=TILE):
    """The attributes of an op with a buffer. `name` is for finding it again."""
    return (
        f"{{allocation.offset = {offset} : i32, allocation.size = {size} : i32, "
        f'test.name = "{name}"}}'
    )


def alloc(name, offset, kind="!tile"):
    attributes = buffer(name, offset, SIZES[kind])
    return f'%{name} = "ttg.local_alloc"() {attributes} : () -> {kind}'


def filled(name, offset):
    attributes = buffer(name, offset)
    return f'%{name} = "ttg.local_alloc"(%x) {attributes} : (!data) -> !tile'


def scratch(name, offset, op="ttg.convert_layout", size=TILE):
    return f'"{op}"(%x) {buffer(name, offset, size)} : (!data) -> !data'


def index(view, source, kind, at="%i"):
    return f'%{view} = "ttg.memdesc_index"(%{source}, {at}) : ({kind}, i32) -> !tile'


def load(name):
    return f'"ttg.local_load"(%{name}) : (!tile) -> !data'


def store(name):
    return f'"ttg.local_store"(%x, %{name}) : (!data, !tile) -> ()'


def use(op, name, properties="", kind="!tile"):
    return f'"{op}"(%{name}) <{{{properties}}}> : ({kind}) -> ()'


def bare(op, properties=""):
    return f'"{op}"() {{{properties}}} : () -> ()'


def jump(block):
    return f'"cf.br"()[^{block}] : () -> ()'


def branch(first, second, condition="%p"):
    return (
        f'"cf.cond_br"({condition})[^{first}, ^{second}] '
        "<{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()"
    )


def function(*lines, name="kernel", visibility="public", attributes=""):
    return "\n".join(
        [
            f'"tt.func"() <{{sym_name = "{name}", '
            f'sym_visibility = "{visibility}"}}> ({{',
            "^entry(%x: !data, %i: i32, %p: i1, %q: i1):",
            *lines,
            '"tt.return"() : () -> ()',
            f"}}) {attributes} : () -> ()",
        ]
    )


def module(*functions, target="cuda:90", warps=4, attributes=""):
    """`ttg.shared` is the highest end."""
    body = "\n".join(functions)
    extents = re.findall(r"offset = (\d+) : i32, allocation.size = (\d+)", body)
    shared = max(int(offset) + int(size) for offset, size in extents)
    return (
        f"{ALIASES}\nmodule attributes {{{attributes} ttg.shared = {shared} : i32, "
        f'ttg.target = "{target}", "ttg.num-warps" = {warps} : i32, '
        f'"ttg.threads-per-warp" = 32 : i32}} {{\n{body}\n}}\n'
    )


def kernel(*lines, **options):
    return module(function(*lines), **options)


@dataclass
class Result:
    text: str
    messages: str

    @property
    def bytes(self):
        return int(re.search(r"ttg.shared = (\d+)", self.text)[1])

    @property
    def offsets(self):
        found = re.findall(r'allocation.offset = (\d+).*test.name = "(\w+)"', self.text)
        return {name: int(offset) for offset, name in found}

    @property
    def added(self):
        """For each inserted op, its kind and the next op that is not inserted."""
        ops = [
            (re.match(r'\s*(?:\S+ = )?"?([\w.]*)', line)[1], "smem.inserted" in line)
            for line in self.text.splitlines()
        ]
        return [
            (
                "fence" if "fence" in op else "barrier",
                next(later for later, is_ours in ops[position:] if not is_ours),
            )
            for position, (op, is_inserted) in enumerate(ops)
            if is_inserted
        ]


def run(text, *flags):
    return subprocess.run(
        ["smem-opt", *flags], input=text, capture_output=True, text=True, check=False
    )


def replan(text, options=""):
    done = run(text, f"--smem-triton-replan={options}")
    assert done.returncode == 0, done.stderr
    return Result(done.stdout, done.stderr)
