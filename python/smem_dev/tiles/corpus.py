"""Compares our scratch with Triton's, for the conversions in a corpus of its IR."""

import argparse
import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smem_dev.cli import exit_status, format_table
from smem_dev.tiles.layouts import Blocked, DotOperand, Layout, Linear, Mfma, Mma, Slice
from smem_dev.tools import ToolError, run

_ALIAS = re.compile(r"^(#\w+) = (#ttg\..*)$", re.MULTILINE)
_CONVERSION = re.compile(
    r'"ttg\.convert_layout"\(\S+\)(.*?) : \(tensor<((?:\d+x)+)(.+?), (#.*)>\) '
    r"-> tensor<.+?, (#.*)>"
)


@dataclass
class Conversion:
    shape: list[int]
    element: str
    source: Layout
    target: Layout
    triton_bytes: int


def parse_layout(text: str) -> Layout:
    """Of one block. `text` is one of Triton's attributes, without aliases."""
    literal = re.sub(r"#ttg\.(\w+)<\{", r'{"kind": "\1", ', text).replace("}>", "}")
    literal = re.sub(r"(\w+) =", r'"\1":', literal)
    literal = literal.replace("true", "True").replace("false", "False")
    return _make_layout(ast.literal_eval(literal))


def _make_layout(fields: dict[str, Any]) -> Layout:
    unknown = fields.keys() & {"CGALayout", "tilesPerWarp", "elementBitWidth"}
    match None if unknown else fields["kind"]:
        case "blocked":
            names = ("sizePerThread", "threadsPerWarp", "warpsPerCTA", "order")
            return Blocked(*(fields[name] for name in names))
        case "linear":
            return Linear(*(fields[n] for n in ("register", "lane", "warp", "block")))
        case "nvidia_mma":
            wgmma_n = fields["instrShape"][1] if fields["versionMajor"] == 3 else 0
            return Mma(fields["warpsPerCTA"], wgmma_n)
        case "amd_mfma":
            size = fields["instrShape"][0]
            return Mfma(fields["warpsPerCTA"], size, fields["isTransposed"])
        case "slice":
            return Slice(fields["dim"], _make_layout(fields["parent"]))
        case "dot_op":
            parent = _make_layout(fields["parent"])
            if isinstance(parent, Blocked | Mma | Mfma):
                return DotOperand(fields["opIdx"], fields.get("kWidth", 0), parent)
    raise ToolError(f"no layout of ours is like {fields}")


def read_conversions(text: str) -> Iterator[Conversion]:
    aliases = dict(_ALIAS.findall(text))

    def expand(attribute: str) -> str:
        return re.sub(r"#\w+\b(?!\.)", lambda name: expand(aliases[name[0]]), attribute)

    for attributes, shape, element, source, target in _CONVERSION.findall(text):
        size = re.search(r"allocation\.size = (\d+)", attributes)
        yield Conversion(
            [int(extent) for extent in shape.split("x")[:-1]],
            re.sub(r"!tt\.ptr<.*>", "!llvm.ptr<1>", element),
            parse_layout(expand(source)),
            parse_layout(expand(target)),
            int(size[1]) if size else 0,
        )


def measure(conversions: list[Conversion]) -> list[int]:
    """Our bytes for each."""
    functions = []
    for number, each in enumerate(conversions):
        source, target = (
            f"vector<{layout.elements(each.shape).shape[1]}x{each.element}>"
            for layout in (each.source, each.target)
        )
        functions.append(
            f"func.func @f{number}(%a: {source}) {{\n"
            f"%b = smem.convert_layout %a from {each.source} to {each.target} "
            f"tile {each.shape} : {source} -> {target}\nreturn\n}}"
        )
    planned = run(["smem-opt", "--smem-allocate"], "\n".join(functions)).stdout
    return [int(size) for size in re.findall(r"smem\.arena_size = (\d+)", planned)]


def compare(folder: Path) -> dict[str, list[tuple[int, int]]]:
    """By target, Triton's bytes and ours. A file is named NAME.TARGET.mlir."""
    by_target: dict[str, list[Conversion]] = defaultdict(list)
    for path in sorted(folder.glob("*.*.mlir")):
        by_target[path.suffixes[-2][1:]] += read_conversions(path.read_text())
    if not any(by_target.values()):
        raise ToolError(f"{folder} has no conversions")
    return {
        target: list(zip((c.triton_bytes for c in all), measure(all), strict=True))
        for target, all in sorted(by_target.items())
    }


def _print_table(folder: Path) -> None:
    rows = [["target", "conversions", "smaller", "equal", "larger", "Triton", "smem"]]
    for target, sizes in compare(folder).items():
        signs = [(ours > theirs) - (ours < theirs) for theirs, ours in sizes]
        counts = [len(sizes), *map(signs.count, (-1, 0, 1))]
        totals = map(sum, zip(*sizes, strict=True))
        rows.append([target, *map(str, [*counts, *totals])])
    print(format_table(rows, "<>>>>>>"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="smem_dev.tiles.corpus", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path, help="of modules")
    folder = parser.parse_args().folder
    return exit_status(parser.prog, lambda: _print_table(folder))


if __name__ == "__main__":
    sys.exit(main())
