"""Simulated time against capacity and an exhaustive search, and compile time."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from smem_dev import networks
from smem_dev.cli import exit_status, format_table
from smem_dev.spaces import exhaustive
from smem_dev.spaces.drive import assign, bufferize
from smem_dev.spaces.generate import generate
from smem_dev.timing import measure_pass
from smem_dev.tools import ToolError

_KIB = 1024
_CAPACITIES = [0, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024]
_SHOWN = [16, 64, 128, 256, 1024]
Curves = dict[str, dict[str, list[float]]]
"""By network and strategy, the time at each capacity over that without fast memory."""


def _draw(curves: Curves, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "smem"})
    figure, all_axes = plt.subplots(
        1, len(curves), figsize=(10, 3), sharey=True, layout="tight"
    )
    for axes, (name, own) in zip(all_axes, curves.items(), strict=True):
        axes.axhline(1, color="gray", linestyle=":", label="no fast memory")
        axes.plot(_CAPACITIES[1:], own["pin"][1:], "--", label="greedy pinning")
        axes.plot(_CAPACITIES[1:], own["auto"][1:], label="smem")
        axes.set(title=name, xlabel="capacity (KiB)", xscale="log", ylim=(0, 1.05))
    all_axes[0].set_ylabel("simulated time, relative")
    all_axes[0].legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def _sweep(plot: Path | None) -> None:
    curves: Curves = {}
    rows = [["network", "strategy", *(f"{capacity} KiB" for capacity in _SHOWN)]]
    for name, make in networks.NETWORKS.items():
        text = bufferize(make().text)
        own = curves[name] = {}
        for strategy in ("pin", "auto"):
            plans = [
                assign(text, kib * _KIB, f"strategy={strategy}") for kib in _CAPACITIES
            ]
            own[strategy] = [plan.time / plan.time_before for plan in plans]
            shown = (own[strategy][_CAPACITIES.index(kib)] for kib in _SHOWN)
            rows.append([name, strategy, *(f"{share:.3f}" for share in shown)])
        if any(
            ours > min(pinned, 1) for pinned, ours in zip(*own.values(), strict=True)
        ):
            raise ToolError(f"a baseline is faster on {name}")
    print("Simulated time, over that with no fast memory\n")
    print(format_table(rows, "<<" + ">" * len(_SHOWN)), end="\n\n")
    if plot:
        _draw(curves, plot)


def _compare_with_least() -> None:
    rows = [["ops", "problems", "least", "over 2%", "mean", "worst"]]
    for count, problems in ((4, 100), (5, 100), (7, 100)):
        excess = []
        for seed in range(1000, 1000 + problems):
            problem = exhaustive.make_problem(seed, count)
            ours = assign(problem.text, problem.capacity, exhaustive.OPTIONS).time
            excess.append(ours / exhaustive.find_least_time(problem) - 1)
        counts = [
            count,
            problems,
            sum(e < 1e-6 for e in excess),
            sum(e > 0.02 for e in excess),
        ]
        shares = (statistics.mean(excess), max(excess))
        rows.append([*map(str, counts), *(f"{share:.2%}" for share in shares)])
    print("Simulated time above that of an exhaustive search\n")
    print(format_table(rows, ">" * 6), end="\n\n")


def _scale() -> None:
    shapes: dict[str, tuple[Callable[[int], str], str]] = {
        "mlp": (
            lambda ops: bufferize(networks.mlp(layers=ops // 3).text),
            "capacity=200000",
        ),
        "transformer": (
            lambda ops: bufferize(networks.transformer(blocks=ops // 31).text),
            "capacity=100000",
        ),
        "random": (
            lambda ops: generate(1, ops // 4),
            "capacity=3000 compute-rate=4 copy-latency=1",
        ),
    }
    rows = [["shape", "ops", "seconds", "growth"]]
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.mlir"), Path(folder, "out.mlirbc")
        for name, (make, options) in shapes.items():
            before = None
            for ops in (100, 1000, 10000):
                source.write_text(text := make(ops))
                seconds = measure_pass(
                    f"assign-spaces={options}", source, output, 1
                ).pass_seconds
                count = text.count(" outs(") + text.count("memref.copy")
                growth = f"{seconds / before:.1f}" if before else ""
                rows.append([name, str(count), f"{seconds:.2f}", growth])
                before = seconds
    print("CPU time of the pass\n")
    print(format_table(rows, "<>>>"), end="\n\n")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="utils/spaces-benchmark.sh", description=__doc__
    )
    parser.add_argument("--plot", metavar="FILE", type=Path)
    parser.add_argument(
        "suites", metavar="SUITE", nargs="*", help="sweep, least or scale"
    )
    arguments = parser.parse_args()
    suites: dict[str, Callable[[], None]] = {
        "sweep": lambda: _sweep(arguments.plot),
        "least": _compare_with_least,
        "scale": _scale,
    }
    if unknown := set(arguments.suites) - suites.keys():
        parser.error(f"unknown suite {min(unknown)}")

    def run_all() -> None:
        for name in arguments.suites or suites:
            suites[name]()

    return exit_status(parser.prog, run_all)


if __name__ == "__main__":
    sys.exit(main())
