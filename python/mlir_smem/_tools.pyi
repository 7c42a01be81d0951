# From python/bindings/Tools. A reply is JSON for `_bridge.read_reply`.

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A class of this module, with the same members.
from mlir_smem._core import Report

def opt_main(arguments: list[bytes], /) -> int: ...
def run_main(arguments: list[bytes], /) -> int: ...

class AllocateOptions:
    target: str
    capacity: str
    space: str
    strategy: str
    objective: str
    effort: int
    registers: int
    multi_buffer: bool
    max_stages: int
    min_blocks: int

def plan(text: str, name: str, options: AllocateOptions, /) -> str: ...
def run_passes(
    text: str, name: str, pipeline: str, generic: bool, locations: bool, /
) -> str: ...
def describe_module(
    text: str, name: str, options: AllocateOptions, /
) -> tuple[str, Report]: ...

class RunOptions:
    kernel: str
    block: Sequence[int] | None
    grid: Sequence[int] | None
    cluster: Sequence[int] | None
    warp_size: int | None
    dynamic_shared_bytes: int | None
    seed: int
    max_steps: int
    def set_scalar(self, position: int, value: str, /) -> None: ...
    def set_array(self, position: int, file: bytes, /) -> None: ...

def run(
    text: str, name: str, options: RunOptions, compare: bool, /
) -> tuple[str, dict[int, bytes]]: ...

class StaticOptions:
    function: str
    manage_outputs: bool
    copy_results: bool
    strategy: str
    effort: int
    fuse: bool
    rewrite: bool
    check_overlap: bool
    use_heap: bool

class StaticModule:
    def get_arguments(self) -> list[tuple[str, str, list[int | None], bool, bool]]: ...
    def get_results(self) -> list[tuple[str, str, list[int | None], bool, bool]]: ...

def compile_static(
    content: bytes, name: str, options: StaticOptions, /
) -> tuple[str, StaticModule]: ...

# Its errors are ValueErrors.
class StaticRuntime:
    def __init__(self, module: StaticModule, /) -> None: ...
    def run(
        self, arrays: list[NDArray[np.generic]], /
    ) -> list[NDArray[np.generic]]: ...
    def profile(
        self, arrays: list[NDArray[np.generic]], runs: int, /
    ) -> tuple[
        list[tuple[str, str, int, int, float]], list[tuple[str, float]], float, float
    ]: ...
    def release(self) -> None: ...
    def check_for_leaks(self) -> None: ...
    def get_figures(self) -> tuple[int, int, int, int, int, int]: ...
    def describe(self) -> Report: ...
