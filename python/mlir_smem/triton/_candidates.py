"""Versions of one kernel, made by Triton's passes and measured by its allocation."""

import contextlib
import dataclasses
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir_smem._core import TritonProgram
from mlir_smem.triton._buffers import Buffer
from mlir_smem.triton._passes import (
    AFTER_PROMOTION,
    BEFORE_PROMOTION,
    BEFORE_SCHEDULING,
    run_between,
)
from mlir_smem.triton._pipeline import parse, print_generic
from mlir_smem.triton._usage import Usage

Measure = Callable[[Any, Any], tuple[Usage, tuple[Buffer, ...]]]
"""Takes a module of TTGIR, which it uses up, and its options. Returns what it takes
and, if that is too much with Triton's placement, its buffers in shared memory."""


@dataclass(frozen=True)
class Candidate:
    program: TritonProgram
    """Finished TTGIR."""
    stages: int
    """Of its deepest load."""
    usage: Usage
    buffers: tuple[Buffer, ...]
    """Only if Triton's placement is too large."""
    changes: tuple[str, ...] = ()

    @property
    def bytes(self) -> int:
        return self.usage.shared

    @property
    def columns(self) -> int:
        return self.usage.tmem_size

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


@contextlib.contextmanager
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
    shared_operands: tuple[int, ...] = ()
    """By their positions, the multiplies whose left operands stay in shared memory."""

    def load(self, program: TritonProgram) -> Any:
        return parse(program.get_text(), self.context)

    def _get_options(self, stages: int) -> Any:
        stages = min(stages, self.options.num_stages)
        return dataclasses.replace(self.options, num_stages=stages)

    def _run(
        self, program: TritonProgram, stages: int, first: str | None, end: str | None
    ) -> Any:
        """A part of `make_ttgir`, as for `run_between`. Returns Triton's module."""
        arguments = {}, self._get_options(stages), *self.arguments  # type: ignore[var-annotated]
        with contextlib.suppress(RuntimeError), _hide_errors():
            return run_between(
                self.make_ttgir, first, end, self.load(program), *arguments
            )
        return None

    def _advance(
        self, program: TritonProgram, stages: int, first: str | None, end: str
    ) -> TritonProgram | None:
        module = self._run(program, stages, first, end)
        return module and program.parse(print_generic(module, locations=True))

    def _evaluate(
        self, program: TritonProgram, module: Any, stages: int
    ) -> Candidate | None:
        with contextlib.suppress(RuntimeError):
            return Candidate(
                program, stages, *self.measure(module, self._get_options(stages))
            )
        return None

    def _finish(
        self, program: TritonProgram, stages: int, first: str | None
    ) -> Candidate | None:
        if not (module := self._run(program, stages, first, None)):
            return None
        finished = program.parse(print_generic(module, locations=True))
        return self._evaluate(finished, module, stages)

    def promote_operands(
        self, ttir: TritonProgram, stages: int
    ) -> TritonProgram | None:
        """The kernel just after its left operands have moved to tensor memory."""
        early = self._advance(ttir.limit_stages(stages), stages, None, BEFORE_PROMOTION)
        hidden = early and early.hide_left_operands(list(self.shared_operands))
        late = hidden and self._advance(
            hidden, stages, BEFORE_PROMOTION, AFTER_PROMOTION
        )
        return late and late.reveal_left_operands()

    def _begin(
        self, ttir: TritonProgram, stages: int
    ) -> tuple[TritonProgram | None, str | None]:
        """A program from which Triton's passes go on by themselves, and its place."""
        if self.shared_operands:
            return self.promote_operands(ttir, stages), AFTER_PROMOTION
        return ttir.limit_stages(stages), None

    def from_ttir(self, ttir: TritonProgram, stages: int) -> Candidate | None:
        program, place = self._begin(ttir, stages)
        return self._finish(program, stages, place) if program else None

    def from_unscheduled(self, program: TritonProgram, stages: int) -> Candidate | None:
        return self._finish(program, stages, BEFORE_SCHEDULING)

    def from_ttgir(self, program: TritonProgram, stages: int) -> Candidate | None:
        with contextlib.suppress(RuntimeError):
            return self._evaluate(program, self.load(program), stages)
        return None

    def make_unscheduled(
        self, ttir: TritonProgram, stages: int
    ) -> TritonProgram | None:
        """The kernel just before its loops are scheduled, if they ever are."""
        program, place = self._begin(ttir, stages)
        return program and self._advance(program, stages, place, BEFORE_SCHEDULING)


@dataclass(frozen=True)
class Schedule:
    """A version with one depth for all loads, and what makes it."""

    compiler: Compiler
    ttir: TritonProgram
    candidate: Candidate

    def remake(self) -> "Schedule | None":
        """For a changed compiler or TTIR. It keeps the stages and the changes."""
        made = self.compiler.from_ttir(self.ttir, self.candidate.stages)
        if not made:
            return None
        return dataclasses.replace(self, candidate=made.after(*self.candidate.changes))

    def after(self, *changes: str) -> "Schedule":
        return dataclasses.replace(self, candidate=self.candidate.after(*changes))
