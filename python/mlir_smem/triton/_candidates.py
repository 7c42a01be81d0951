"""Versions of one kernel, made by Triton's passes and measured by its allocation."""

import dataclasses
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir_smem._core import TritonProgram
from mlir_smem.triton._explanation import Buffer
from mlir_smem.triton._passes import run_from_scheduling, run_until_scheduling
from mlir_smem.triton._pipeline import parse, print_generic

Measure = Callable[[Any, Any], tuple[int, tuple[Buffer, ...]]]
"""Takes a module of TTGIR, which it uses up, and its options. Returns its bytes and,
if Triton's placement takes too many, its buffers."""


@dataclass(frozen=True)
class Candidate:
    program: TritonProgram
    """Finished TTGIR."""
    stages: int
    """Of its deepest load."""
    bytes: int
    buffers: tuple[Buffer, ...]
    """Only if Triton's placement is too large."""
    changes: tuple[str, ...] = ()

    @cached_property
    def bytes_in_flight(self) -> int:
        return self.program.get_bytes_in_flight()

    @cached_property
    def spill(self) -> int:
        return self.program.estimate_spill()

    @property
    def peak(self) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.is_live_at_peak]

    def after(self, *changes: str) -> "Candidate":
        """With these changes before its own."""
        return dataclasses.replace(self, changes=(*changes, *self.changes))


@contextmanager
def _hide_errors() -> Iterator[None]:
    """A pass that fails prints a reproducer of a kernel that the user never wrote. The
    stream is the whole process's, so it is left alone if other threads may write."""
    if threading.active_count() > 1:
        yield
        return
    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as stream:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stream.fileno(), 2)
        held.seek(0)
        shutil.copyfileobj(held, stream)


@dataclass(frozen=True)
class Compiler:
    """Triton's passes for one compile. Where they fail, a method returns None."""

    make_ttgir: Callable[..., Any]
    options: Any
    arguments: tuple[Any, ...]
    """Those of `make_ttgir` after the options."""
    context: Any
    measure: Measure

    def load(self, program: TritonProgram) -> Any:
        return parse(program.get_text(), self.context)

    def _get_options(self, stages: int) -> Any:
        stages = min(stages, self.options.num_stages)
        return dataclasses.replace(self.options, num_stages=stages)

    def _evaluate(
        self, source: TritonProgram, stages: int, finish: Callable[..., Any] | None
    ) -> Candidate | None:
        options = self._get_options(stages)
        try:
            module = self.load(source)
            if finish:
                with _hide_errors():
                    module = finish(module, {}, options, *self.arguments)
                source = source.parse(print_generic(module, locations=True))
            return Candidate(source, stages, *self.measure(module, options))
        except RuntimeError:
            return None

    def from_ttir(self, ttir: TritonProgram, stages: int) -> Candidate | None:
        return self._evaluate(ttir.limit_stages(stages), stages, self.make_ttgir)

    def from_unscheduled(self, program: TritonProgram, stages: int) -> Candidate | None:
        def finish(*arguments: Any) -> Any:
            return run_from_scheduling(self.make_ttgir, *arguments)

        return self._evaluate(program, stages, finish)

    def from_ttgir(self, program: TritonProgram, stages: int) -> Candidate | None:
        return self._evaluate(program, stages, None)

    def make_unscheduled(
        self, ttir: TritonProgram, stages: int
    ) -> TritonProgram | None:
        """The kernel just before its loops are scheduled, if they ever are."""
        arguments = {}, self._get_options(stages), *self.arguments  # type: ignore[var-annotated]
        try:
            module = self.load(ttir.limit_stages(stages))
            if run_until_scheduling(self.make_ttgir, module, *arguments):
                return ttir.parse(print_generic(module, locations=True))
        except RuntimeError:
            pass
        return None
