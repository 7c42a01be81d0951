"""Finds, on all paths of a graph of steps, lost contents and unordered accesses."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from assembly_tensor_cells import Access
from assembly_tensor_paths import Step

Accesses = dict[Step, list[Access]]


@dataclass(frozen=True, order=True)
class Failure:
    kind: str
    """One of:
    "size": the allocation is not of a legal size, or is not freed whole.
    "bounds": an access is outside the allocation, or in lanes that it cannot reach.
    "half": the A and D of an mma are in different halves of the lanes.
    "layout": the accesses of a buffer have not all moved by the same distance.
    "contents": another buffer's write comes between a write and a read.
    "wait": the earlier access may still be in flight.
    "barrier": it is complete, but no barrier has followed.
    """
    lines: tuple[int, ...] = ()
    """Of the TTGIR ops, the earlier one first."""
    buffers: tuple[int, ...] = ()


def _write(state: dict, access: Access) -> dict:
    """`state` has the cells of each buffer that hold its contents, under the key
    `(buffer, None)`, and those that a write has taken, under `(buffer, write)`."""
    after = {}
    for (buffer, thief), cells in state.items():
        if thief is None or buffer == access.buffer:
            if thief is None and buffer != access.buffer and cells & access.cells:
                key = buffer, (access.line, access.buffer)
                after[key] = after.get(key, 0) | cells & access.cells
            cells &= ~access.cells
        if cells:
            after[buffer, thief] = after.get((buffer, thief), 0) | cells
    own = access.buffer, None
    return after | {own: after.get(own, 0) | access.cells}


def find_lost_contents(steps: list[Step], accesses: Accesses) -> set[Failure]:
    """A read of cells that its buffer never wrote is undefined under any plan."""
    failures, states, stale = set(), {steps[0]: {}}, {steps[0]}
    while stale:
        for step in (s for s in steps if s in stale):
            stale.remove(step)
            state = states[step]
            for access in accesses[step]:
                failures |= {
                    Failure("contents", (thief[0], access.line), (thief[1], buffer))
                    for (buffer, thief), cells in state.items()
                    if thief and buffer == access.buffer
                    if access.reads and cells & access.cells
                }
            for access in accesses[step]:
                state = _write(state, access) if access.writes else state
            for successor in step.successors:
                old = states.get(successor)
                new = state
                if old is not None:
                    new = old | {k: c | old.get(k, 0) for k, c in state.items()}
                if new != old:
                    states[successor] = new
                    stale.add(successor)
    return failures


def _is(step: Step, opcode: str) -> bool:
    return bool(step.active) and step.statement.opcode.startswith(opcode)


def _get_mbarrier(step: Step) -> int | None:
    value = step.operands[1 if "try_wait" in step.statement.opcode else 0]
    return value and value[0]


def _find_parities(steps: list[Step]) -> dict[Step, set[int]]:
    """For each commit, the parities of the phases at which it may arrive."""
    parities = defaultdict(set)
    committed = {_get_mbarrier(s) for s in steps if _is(s, "tcgen05.commit")} - {None}
    inits = [s for s in steps if _is(s, "mbarrier.init") and s.operands[1]]
    work = [
        (successor, _get_mbarrier(init), init.operands[1][0], 0)
        for init in inits
        if _get_mbarrier(init) in committed
        for successor in init.successors
    ]
    seen = set(work)
    while work:
        step, mbarrier, count, arrivals = work.pop()
        if _is(step, "mbarrier.in") and _get_mbarrier(step) == mbarrier:
            continue
        if _is(step, "tcgen05.commit") and _get_mbarrier(step) == mbarrier:
            parities[step].add(arrivals // count)
            arrivals = (arrivals + 1) % (2 * count)
        found = {(s, mbarrier, count, arrivals) for s in step.successors} - seen
        seen |= found
        work += found
    return parities


class _Flight:
    """Follows an access until it is complete and a barrier has passed.

    Its state is None once it is complete. Until then it is the set of the phases, each
    an mbarrier and a parity, whose end shows that it is complete.
    """

    def __init__(self, steps: list[Step], accesses: Accesses, warps: int) -> None:
        self.accesses, self.warps = accesses, warps
        self.parities = _find_parities(steps)
        self.failures: set[Failure] = set()

    def _is_barrier(self, step: Step) -> bool:
        threads = step.operands[1:] or [(32 * self.warps,)]
        is_whole = threads[0] and threads[0][0] == 32 * len(step.active)
        return _is(step, "bar") and is_whole and len(step.active) == self.warps

    def _advance(self, access: Access, phases: frozenset, step: Step) -> Iterator:
        if access.queue != "mbarrier":
            is_wait = _is(step, f"tcgen05.wait::{access.queue}")
            yield None if is_wait and len(step.active) == self.warps else phases
        elif _is(step, "tcgen05.commit") and step in self.parities:
            yield from (
                phases | {(_get_mbarrier(step), p)} for p in self.parities[step]
            )
        elif _is(step, "mbarrier.try_wait") and step.operands[2]:
            is_own = (_get_mbarrier(step), step.operands[2][0]) in phases
            yield None if is_own else phases
        elif _is(step, "mbarrier.in") and _get_mbarrier(step) in dict(phases):
            # No run of a right kernel comes this way. It is reported once, here.
            lines = access.line, step.statement.line
            self.failures.add(Failure("wait", lines, (access.buffer, access.buffer)))
            yield None
        elif any(
            later.queue == "ld"
            and later.buffer == access.buffer
            and access.writes
            and later.cells & access.cells
            for later in self.accesses[step]
        ):
            # Nor this way, and `_judge` has reported it.
            yield None
        else:
            yield phases

    def _judge(self, access: Access, is_complete: bool, step: Step) -> None:
        for later in self.accesses[step]:
            if access.cells & later.cells and (access.writes or later.writes):
                kind = "barrier" if is_complete else "wait"
                lines, buffers = (
                    (access.line, later.line),
                    (access.buffer, later.buffer),
                )
                self.failures.add(Failure(kind, lines, buffers))

    def follow(self, access: Access, starts: list[Step]) -> None:
        work = [(s, frozenset()) for start in starts for s in start.successors]
        seen = set(work)
        while work:
            step, phases = work.pop()
            self._judge(access, phases is None, step)
            if phases is not None:
                states = list(self._advance(access, phases, step))
            else:
                states = [] if self._is_barrier(step) else [None]
            found = {(s, state) for s in step.successors for state in states} - seen
            seen |= found
            work += found


def find_unordered(steps: list[Step], accesses: Accesses, warps: int) -> set[Failure]:
    """Also within a buffer, where much is in order for other reasons: so the result
    means little until that for Triton's own code is taken away."""
    starts = defaultdict(list)
    for step in steps:
        for access in accesses[step]:
            starts[access].append(step)
    flight = _Flight(steps, accesses, warps)
    for access, found in starts.items():
        flight.follow(access, found)
    return flight.failures
