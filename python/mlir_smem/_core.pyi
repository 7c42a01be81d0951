# From python/bindings/Core. A reply is JSON for `_bridge.read_reply`.

import enum

import numpy as np
from numpy.typing import NDArray

VERSION: str
UNLIMITED_EFFORT: int
MAX_REPORT_ROWS: int

class CsvError:
    line: int
    column: int
    message: bytes

class SolverError:
    message: str
    buffers: list[int]

class SolverOptions:
    strategy: str
    effort: int
    any_fit: bool
    threads: int
    seed: int

class Solution:
    offsets: bytes
    peak: int
    lower_bound: int
    heaviest_clique: list[int]

class Table:
    @staticmethod
    def from_fields(
        buffers: list[tuple[int, int, list[tuple[int, int]], int | None, int | None]],
        names: list[str],
        conflicts: list[tuple[int, int]],
        same_offset: list[tuple[int, int]],
        /,
    ) -> Table: ...
    @staticmethod
    def from_columns(
        lower: NDArray[np.int64],
        upper: NDArray[np.int64],
        size: NDArray[np.int64],
        alignment: NDArray[np.int64],
        /,
    ) -> Table: ...
    @staticmethod
    def from_csv(text: bytes, /) -> Table | CsvError: ...
    def __len__(self) -> int: ...
    def describe(self, index: int, /) -> tuple[bytes, int, int]: ...
    def check(self) -> SolverError | None: ...
    def check_placement(self, offsets: list[int], /) -> SolverError | None: ...
    def to_csv(self, solution: Solution = ..., /) -> bytes: ...
    def solve(
        self, capacity: int | None, options: SolverOptions, seconds: float | None
    ) -> Solution | SolverError: ...

class Report:
    fits: bool
    def render(self, format: str, /) -> str: ...
    def save(self, path: bytes, format: str, /) -> int: ...

def describe_solution(
    table: Table, solution: Solution, capacity: int | None, file: str
) -> Report: ...

class Request:
    capacity: str
    objective: str

class TritonModule:
    def __init__(self, text: str, name: str, /) -> None: ...
    def make_probe(self) -> str | None: ...
    def record_sizes(self, text: str, /) -> None: ...
    def get_report(self, capacity: int | None) -> Report | None: ...
    def replan(
        self, request: Request, barrier: str, keeps_triton_ordering: bool, /
    ) -> str: ...

class TileRewrite(enum.Enum):
    WIDEN_LATE = 0
    SINK = 1
    HOIST_LOADS = 2
    STORE_FOR_EACH_LOAD = 3
    CONVERT = 4

class TritonProgram:
    def __init__(self, text: str, /) -> None: ...
    def parse(self, text: str, /) -> TritonProgram: ...
    def get_text(self) -> str: ...
    def get_loop_stages(self) -> int: ...
    def limit_stages(self, stages: int, /) -> TritonProgram: ...
    def halve_stores(self) -> TritonProgram | None: ...
    def get_loads(self) -> str: ...
    def set_latencies(self, latencies: dict[int, int], /) -> TritonProgram | None: ...
    def get_tile_keys(self) -> list[str]: ...
    def rewrite(self, key: str, kind: TileRewrite, /) -> TritonProgram | None: ...
    def check_same_but_for_tiles(self, after: TritonProgram, /) -> str: ...
    def get_bytes_in_flight(self) -> int: ...
    def estimate_spill(self) -> int: ...
    def describe_rounding(self) -> set[str]: ...

def get_limit(target: str, /) -> int | None: ...
def may_gain(
    target: str, capacity: int | None, for_occupancy: bool, size: int, threads: int
) -> bool | None: ...
