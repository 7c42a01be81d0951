"""The static runtime against stock MLIR's malloc and free, on the same compiled ops."""

import statistics
import sys
import time
from collections.abc import Sequence

from mlir_smem import StaticModule, StaticRuntime
from smem_dev import networks
from smem_dev.cli import exit_status, format_table

_ROUNDS = 41
_ROUND_SECONDS = 0.02


def _many_small_ops() -> networks.Network:
    net = networks.Network()
    values = [net.argument("x", 4, 4), net.argument("y", 4, 4)]
    for _ in range(1000):
        values.append(net.add(values[-1], values[0]))
    return net


def _time(
    runtime: StaticRuntime, arguments: Sequence[networks.Array], runs: int
) -> float:
    start = time.perf_counter()
    for _ in range(runs):
        runtime(*arguments)
    return (time.perf_counter() - start) / runs


def _measure(network: networks.Network) -> list[str]:
    """The two take turns, and the ratio is the median of the rounds'."""
    arguments = network.make_arguments(batch=32)
    ours = StaticRuntime(StaticModule(network.text))
    stock = StaticRuntime(StaticModule(network.text, use_heap=True))
    groups = StaticRuntime(StaticModule(network.text, strategy="storage-groups"))
    for runtime in (ours, stock, groups):
        runtime(*arguments)
    runs = max(1, int(_ROUND_SECONDS / _time(ours, arguments, 3)))
    rounds = [
        [_time(r, arguments, runs) for r in (ours, stock)] for _ in range(_ROUNDS)
    ]
    slab = ours.slab
    sizes = (
        slab.buffers,
        slab.managed_bytes,
        groups.slab.size,
        slab.lower_bound,
        slab.size,
    )
    times = (statistics.median(column) * 1e6 for column in zip(*rounds, strict=True))
    ratio = statistics.median(theirs / own for own, theirs in rounds)
    return [*map(str, sizes), *(f"{t:.1f}" for t in times), f"{ratio:.2f}"]


def _print_table() -> None:
    sizes = ["buffers", "no reuse", "storage-groups", "lower bound", "slab"]
    rows = [["model", *sizes, "ours (us)", "stock (us)", "speed-up"]]
    for name, network in {
        "mlp, dynamic batch": networks.mlp(batch=None),
        "cnn": networks.cnn(),
        "transformer": networks.transformer(),
        "many small ops": _many_small_ops(),
    }.items():
        rows.append([name, *_measure(network)])
    print(format_table(rows, "<" + ">" * 8))


if __name__ == "__main__":
    sys.exit(exit_status("utils/static-benchmark.sh", _print_table))
