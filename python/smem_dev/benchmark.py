"""Times the passes on the examples, and on generated kernels of growing size."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from smem_dev.cli import exit_status, format_table
from smem_dev.examples import EXAMPLES, Example
from smem_dev.shapes import SHAPES, generate
from smem_dev.timing import Usage, measure_pass
from smem_dev.tools import run

_PASSES = ("allocate", "insert-barriers", "verify", "report", "lower")
_COPIES = 100
_MIB = 1 << 20


def _copies_of(example: Example) -> str:
    """Many modules in one file, which then loads its dialects only once."""
    aliases, body = example.source.read_text().split("\nmodule ", maxsplit=1)
    return aliases + f"\nmodule {body}" * _COPIES


def _ratio(numerator: float, denominator: float) -> str:
    return f"{numerator / denominator:.2f}" if denominator > 0 else "-"


def _against_parsing(usage: Usage, copies: int) -> list[str]:
    times = (usage.parse_seconds, usage.pass_seconds)
    cells = [f"{seconds * 1000 / copies:.2f}" for seconds in times]
    return [*cells, _ratio(usage.pass_seconds, usage.parse_seconds)]


def _time_examples(folder: Path, repeats: int) -> None:
    columns = ["parse", "allocate", "ratio"]
    rows = [["", "cold", "", "", "warm", "", ""], ["example", *columns, *columns]]
    for example in EXAMPLES.values():
        copies = folder / example.source.name
        copies.write_text(_copies_of(example))
        rows.append([example.name])
        for source, count in ((example.source, 1), (copies, _COPIES)):
            usage = measure_pass("allocate", source, folder / "planned", repeats)
            rows[-1] += _against_parsing(usage, count)
    print("CPU milliseconds to parse and verify an example, and to plan it\n")
    print(format_table(rows, "<>>>>>>"), flush=True)


def _measure_pipeline(source: Path, repeats: int) -> dict[str, Usage]:
    """Gives each pass the output of the one before it."""
    usages = {}
    for name in _PASSES:
        output = source.with_name(f"{source.name}.{name}")
        usages[name] = measure_pass(name, source, output, repeats)
        source = output
    return usages


def _growth(values: Iterable[float]) -> str:
    return ", ".join(
        f"{large / small:4.1f}" if small > 0 else "-"
        for small, large in itertools.pairwise(values)
    )


def _count_ops(source: Path) -> int:
    log = run(["smem-opt", "--print-op-stats", "--emit-bytecode", str(source)]).stderr
    return sum(int(line.split(",")[1]) for line in log.splitlines() if "," in line)


def _scale(shape: str, buffers: int, folder: Path, repeats: int) -> list[list[str]]:
    series = []
    for count in (2, buffers // 100, buffers // 10, buffers):
        source = folder / f"{shape}-{count}.mlir"
        source.write_text(generate(shape, count))
        # Short runs are noisier, and cheap to repeat.
        runs = repeats if count == buffers else 3 * repeats
        series.append(_measure_pipeline(source, runs))
    ops = _count_ops(source)
    rows = []
    for name in _PASSES:
        idle, *usages = (stage[name] for stage in series)
        memory = [usage.peak_bytes - idle.peak_bytes for usage in usages]
        rows.append(
            [
                *(shape, str(ops), name, f"{usages[-1].pass_seconds:.2f}"),
                _growth(usage.pass_seconds for usage in usages),
                f"{memory[-1] / _MIB:.0f}",
                _growth(memory[-2:]),
            ]
        )
    return rows


def _run(shapes: list[str] | None, buffers: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory(prefix="smem-benchmark-") as name:
        if not shapes:
            _time_examples(Path(name), 3 * repeats)
        rows = [["shape", "ops", "pass", "seconds", "growth", "MiB", "growth"]]
        for shape in shapes or SHAPES:
            rows += _scale(shape, buffers, Path(name), repeats)
    print(f"\nCPU time and memory with {buffers} buffers, and their growth")
    print(f"from {buffers // 100} to {buffers // 10} and on to {buffers}\n")
    print(format_table(rows, "<><>>>>"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmark.sh", description=__doc__)
    parser.add_argument(
        "--shape", action="append", choices=SHAPES, help="only this; may be repeated"
    )
    parser.add_argument(
        "--buffers", type=int, default=10_000, help="in the largest kernels (10000)"
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of each pass (3)")
    arguments = parser.parse_args()
    if arguments.buffers < 200 or arguments.repeats < 1:
        parser.error("--buffers must be at least 200, and --repeats at least 1")
    return exit_status(
        parser.prog, lambda: _run(arguments.shape, arguments.buffers, arguments.repeats)
    )


if __name__ == "__main__":
    sys.exit(main())
