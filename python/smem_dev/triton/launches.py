"""Runs a Python program on a GPU, and compares its Triton kernels with smem's.

Each new kernel is launched from the same memory as Triton compiles it and as smem does.
Those that smem changes get a line of JSON in the log. The program itself goes on with
Triton's results. This needs PyTorch and an NVIDIA GPU.
"""

import argparse
import dataclasses
import fcntl
import json
import random
import runpy
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from mlir_smem import SmemWarning
from mlir_smem.triton import enable, is_enabled
from smem_dev.triton.launch_log import Comparison, Results

_LAUNCHES_PER_GRAPH, _REPLAYS = 5, 7

Launch = Callable[..., Any]
"""Takes Triton's options and `warmup`, and returns the compiled kernel."""


def _find_tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for element in value:
            yield from _find_tensors(element)
    elif hasattr(value, "base"):
        yield from _find_tensors(value.base)


class _Memory:
    """All the bytes behind the tensors of a launch, as they were before it."""

    def __init__(self, arguments: list[Any]) -> None:
        storages = [tensor.untyped_storage() for tensor in _find_tensors(arguments)]
        self._bytes = [
            torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
            for storage in {each.data_ptr(): each for each in storages}.values()
        ]
        self.before = [each.clone() for each in self._bytes]

    def restore(self) -> None:
        for each, before in zip(self._bytes, self.before, strict=True):
            each.copy_(before)

    def run(self, launch: Launch) -> list[Any]:
        """The bytes after the launch, which is then undone."""
        launch()
        after = [each.clone() for each in self._bytes]
        self.restore()
        return after


def _are_equal(some: list[Any], others: list[Any]) -> bool:
    return all(map(torch.equal, some, others))


def _time(launch: Launch, memory: _Memory) -> float:
    """The least microseconds. A graph keeps Python's overhead out of them."""
    launch()
    torch.cuda.synchronize()
    graph, times = torch.cuda.CUDAGraph(), []
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        for _ in range(_LAUNCHES_PER_GRAPH):
            launch()
        graph.capture_end()
    for _ in range(_REPLAYS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The GPU is busy with this replay while the timed one is queued.
        graph.replay()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    memory.restore()
    return float(min(times)) * 1000 / _LAUNCHES_PER_GRAPH


def _under(settings: dict[str, Any], launch: Launch) -> Launch:
    def launch_with_smem(**options: Any) -> Any:
        with enable(**settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* It now takes", SmemWarning)
            return launch(**options)

    return launch_with_smem


def _lower_stages(launch: Launch, stages: int, capacity: int) -> Launch | None:
    """What a user would do without smem, if that is enough."""
    for fewer in reversed(range(1, stages)):
        if launch(warmup=True, num_stages=fewer).metadata.shared <= capacity:
            return partial(launch, num_stages=fewer)
    return None


def _compare_results(stock: Launch, ours: Launch, memory: _Memory) -> Results:
    expected = memory.run(stock)
    if _are_equal(expected, memory.before):
        return "no output"
    if all(_are_equal(memory.run(ours), expected) for _ in range(2)):
        return "equal"
    if not all(_are_equal(memory.run(stock), expected) for _ in range(5)):
        return "not repeatable"
    unfused = [memory.run(partial(f, enable_fp_fusion=False)) for f in (stock, ours)]
    return "equal unless fused" if _are_equal(*unfused) else "different"


class _Comparer:
    def __init__(self, log: Path, capacities: list[int], is_timed: bool) -> None:
        self._log, self._capacities, self._is_timed = log, capacities, is_timed
        self._seen: set[str] = set()

    def compare(self, launch: Launch, arguments: list[Any]) -> None:
        stock = launch(warmup=True)
        # An autotuner must learn that a configuration cannot be launched.
        stock._init_handles()
        if stock.hash in self._seen:
            return
        self._seen.add(stock.hash)
        size = stock.metadata.shared
        plans: list[dict[str, Any]] = [{"objective": "bytes", "fit": False}]
        plans += [{"capacity": each} for each in self._capacities if each < size]
        for settings in plans if size else []:
            self._compare_one(launch, settings, _Memory(arguments))

    def _compare_one(
        self, launch: Launch, settings: dict[str, Any], memory: _Memory
    ) -> None:
        ours, capacity = _under(settings, launch), settings.get("capacity")
        stock, changed = launch(warmup=True), ours(warmup=True)
        row = Comparison(
            kernel=stock.name.removesuffix("_triton"),
            hash=stock.hash,
            capacity=capacity,
            triton_bytes=stock.metadata.shared,
            bytes=changed.metadata.shared,
            changes=changed.metadata.smem["changes"],
        )
        if row.bytes < row.triton_bytes:
            row.results = _compare_results(launch, ours, memory)
        rivals: dict[str, Launch | None] = {"triton": launch, "smem": ours}
        if row.results and capacity and self._is_timed:
            stages = stock.metadata.num_stages
            rivals["fewer stages"] = _lower_stages(launch, stages, capacity)
        with self._log.open("a") as log:
            # Programs that share a log take turns to time.
            fcntl.flock(log, fcntl.LOCK_EX)
            for name, rival in rivals.items():
                if rival and row.results and self._is_timed:
                    row.microseconds[name] = _time(rival, memory)
            print(json.dumps(dataclasses.asdict(row)), file=log)


def _intercept(comparer: _Comparer, configurations: int) -> None:
    run, prune, is_tuning = JITFunction.run, Autotuner.prune_configs, False

    def compare_and_run(function: Any, *args: Any, **kwargs: Any) -> Any:
        def launch(**options: Any) -> Any:
            return run(function, *args, **kwargs | options)

        if not kwargs["warmup"]:
            comparer.compare(launch, [*args, *kwargs.values()])
        # A trial must not leave the right values for the next configuration to find.
        return launch(warmup=True) if is_tuning else launch()

    def try_once(call: Callable[[], None], **_: Any) -> list[float]:
        nonlocal is_tuning
        is_tuning = True
        try:
            call()
        finally:
            is_tuning = False
        return [0.0] * 3

    def sample(tuner: Any, kwargs: Any) -> list[Any]:
        """The last configuration is usually the largest."""
        *others, last = prune(tuner, kwargs)
        random.Random(tuner.base_fn.__name__).shuffle(others)
        return [*others[: configurations - 1], last]

    def name(function: Any, _: Any) -> str:
        """So that NVIDIA's tools tell the two apart."""
        return f"{function.__name__}_{'smem' if is_enabled() else 'triton'}"

    JITFunction.run, JITFunction.repr = compare_and_run, name
    Autotuner.prune_configs, Autotuner.do_bench = sample, staticmethod(try_once)


def _compile_for(capability: int) -> None:
    """Triton and smem work for an older GPU, and only the assembler for this one."""
    real = driver.active.get_current_target().arch
    assemble = CUDABackend.make_cubin
    driver.active.get_current_target = lambda: GPUTarget("cuda", capability, 32)
    CUDABackend.make_cubin = lambda *arguments: assemble(*arguments[:-1], real)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = partial(parser.add_argument, type=int, metavar="N")
    add("--capacity", action="append", default=[], help="also fit to so many bytes")
    add("--capability", help="compile for an older GPU, such as 86")
    add("--configurations", default=3, help="to try of each autotuner")
    parser.add_argument("--untimed", action="store_true")
    parser.add_argument("log", type=Path, help="is appended to")
    parser.add_argument("module", help="is run as by python -m")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.capability:
        _compile_for(options.capability)
    comparer = _Comparer(options.log, options.capacity, not options.untimed)
    _intercept(comparer, options.configurations)
    sys.argv = [options.module, *options.arguments]
    runpy.run_module(options.module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
