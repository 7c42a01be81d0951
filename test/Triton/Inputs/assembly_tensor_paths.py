"""Unfolds PTX into a graph of the steps that use tensor memory or order its use.

It runs a group of warps in lockstep, on the registers that decide addresses and
branches. An unknown predicate is taken both ways and then remembered, and a counter
with many values becomes unknown. So each run of the kernel is a path in the graph, and
a statement has one step for each state of those registers.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from assembly import NotUnderstood
from assembly_tensor_ptx import (
    Statement,
    Value,
    find_function,
    find_registers,
    split_range,
)

BASE = 1 << 28
"""Stands for the address that `tcgen05.alloc` gives."""

_MOST_VALUES = 12
_MOST_STATES = 200_000
_ANY = range(-(2**31), 2**31)
_STEP = r"tcgen05|mbarrier\.(init|inval|try_wait)|bar(rier)?(\.cta)?\.sync"
_COLLECTIVE = r"tcgen05\.(ld|st|wait)|bar(rier)?(\.cta)?\.sync"

_Registers = dict[str, Value | range]


@dataclass(eq=False)
class Step:
    statement: Statement | None
    """None where paths only meet or part."""
    operands: list[Value | None] = field(default_factory=list)
    active: dict[int, int] = field(default_factory=dict)
    """For each warp that executes it, its place in a value."""
    successors: list["Step"] = field(default_factory=list, repr=False)


class _Counts(Exception):
    """The statement has given too many values."""


def _find_base_load(code: list[Statement]) -> Statement:
    """Triton passes the address through the first word of shared memory."""
    names = ("tcgen05.alloc", "ld.shared", "st.shared")
    found = [s for s in code if s.opcode.startswith(names)][:2]
    if [s.name for s in found] != ["tcgen05", "ld"] or (
        found[1].operands[1] != "[global_smem]"
    ):
        raise NotUnderstood("the address of the allocation is not found")
    return found[1]


def _find_first_collectives(start: Statement) -> set[Statement]:
    reached, seen = [start], {start}
    for statement in reached:
        if not re.match(_COLLECTIVE, statement.opcode):
            reached += set(statement.successors) - seen
            seen.update(statement.successors)
    return {s for s in reached if re.match(_COLLECTIVE, s.opcode)}


class Program:
    """The statements that matter, and the registers that are live before each."""

    def __init__(self, code: list[Statement], fork_lines: set[int]) -> None:
        """`fork_lines` are those of each `ttg.warp_specialize`."""
        for call in (s for s in code if s.name == "call"):
            if not {"vprintf", "__assertfail"} & set(call.operands):
                raise NotUnderstood(f"the kernel has a call: {call}")
        self.entry = code[0]
        self.loaded = {_find_base_load(code): BASE}
        """What some loads from shared memory give."""
        self.captures = [
            s for s in code if s.line in fork_lines and s.opcode[2:] == ".shared.b32"
        ]
        self.steps = {s for s in code if re.match(_STEP, s.opcode)}
        self.steps |= {s for s in self.captures if s.name == "st"}
        self.functions = {}
        self.reads = self._slice(code)
        self.next = {s: [self._skip(t) for t in s.successors] for s in self.reads}
        self.live = self._find_live()

    def pass_captures(self, steps: list[Step]) -> None:
        """Triton 3.5 hands a worker its addresses through shared memory."""
        stored = defaultdict(set)
        for step in steps:
            if (store := step.statement) and store.name == "st":
                stored[store.line, store.operands[0]].update(step.operands[1] or [None])
        for load in (s for s in self.captures if s.name == "ld"):
            values = stored[load.line, load.operands[1]]
            if len(values) == 1 and None not in values:
                self.loaded[load] = min(values)

    def _slice(self, code: list[Statement]) -> dict[Statement, list[str]]:
        definitions = defaultdict(list)
        for statement in code:
            for register in statement.results:
                definitions[register].append(statement)
        control = ("label", "bra", "brx", "ret", "trap")
        work = [code[0], *(s for s in code if s in self.steps or s.name in control)]
        reads = {}
        while work:
            if (statement := work.pop()) in reads:
                continue
            operands = []
            if statement in self.steps:
                operands = [o for o in statement.operands if not re.match("{|%rd", o)]
            elif function := find_function(statement):
                self.functions[statement] = function
                operands = statement.operands[1:]
            reads[statement] = find_registers(statement.guard, *operands)
            for register in reads[statement]:
                work += definitions.pop(register, [])
        return reads

    def _skip(self, statement: Statement) -> Statement:
        while statement not in self.reads and statement.successors:
            statement = statement.successors[0]
        return statement

    def _find_live(self) -> dict[Statement, set[str]]:
        before = defaultdict(list)
        for statement, successors in self.next.items():
            for successor in successors:
                before[successor].append(statement)
        ends = {s: () if s.guard else s.results for s in self.reads}
        live = defaultdict(set)
        work = [(s, register) for s, reads in self.reads.items() for register in reads]
        while work:
            statement, register = work.pop()
            if register not in live[statement]:
                live[statement].add(register)
                work += [
                    (s, register) for s in before[statement] if register not in ends[s]
                ]
        return live


class _Walk:
    def __init__(self, program: Program, warps: range, counters: set[Statement]):
        self.program, self.warps, self.counters = program, warps, counters
        self.results = defaultdict(set)
        self.states: dict[tuple, Step] = {}
        self.steps: list[Step] = []
        self.work: list[tuple[Step, Statement, _Registers]] = []

    def _spread(self, number: int) -> Value:
        return (number,) * len(self.warps)

    def _evaluate(self, operand: str, registers: _Registers) -> Value | None:
        base, _, offset = operand.strip("[]").partition("+")
        if base == "%tid.x":
            value = tuple(32 * warp for warp in self.warps)
        elif base == "global_smem":
            value = self._spread(0)
        elif re.fullmatch(r"-?(\d+|0x\w+)", base):
            value = self._spread(int(base, 0))
        elif not isinstance(value := registers.get(base), tuple):
            return None
        return tuple(a + int(offset, 0) for a in value) if offset else value

    def _reach(self, last: Step, statement: Statement, registers: _Registers) -> None:
        live = self.program.live[statement]
        registers = {name: v for name, v in registers.items() if name in live}
        state = statement, frozenset(registers.items())
        if state not in self.states:
            if len(self.states) > _MOST_STATES:
                raise NotUnderstood("the kernel has too many paths")
            self.states[state] = Step(None)
            self.steps.append(self.states[state])
            self.work.append((self.states[state], statement, registers))
        last.successors.append(self.states[state])

    def _define(self, statement: Statement, registers: _Registers) -> Iterator[dict]:
        """Each way in which the statement may set registers to what is known."""
        result, *_ = statement.results
        values = [self._evaluate(o, registers) for o in statement.operands[1:]]
        function = self.program.functions.get(statement)
        if statement in self.program.loaded:
            yield {result: self._spread(self.program.loaded[statement])}
        elif statement.name == "elect":
            yield {statement.results[-1]: self._spread(1)}
        elif not function or statement in self.counters:
            yield {}
        elif None not in values:
            value = tuple(map(function, *values))
            self.results[statement].add(value)
            if len(self.results[statement]) > _MOST_VALUES:
                raise _Counts(statement)
            yield {result: value}
        elif parts := split_range(
            statement, registers.get(source := statement.operands[1], _ANY)
        ):
            for outcome, part in parts:
                yield {result: self._spread(outcome), source: part}
        elif statement.name == "and" and statement.operands[2] in ("1", "3"):
            # It may be the index of a slot.
            for slot in range(int(statement.operands[2]) + 1):
                yield {result: self._spread(slot)}
        else:
            yield {}

    def _branch(self, statement: Statement, guard: Value | None) -> list[Statement]:
        """Where the warps part, this follows the first, which issues an mma."""
        targets = self.program.next[statement]
        if guard is None or not statement.guard or statement.name == "brx":
            return targets
        if len(set(guard)) > 1:
            meetings = [_find_first_collectives(s) for s in statement.successors]
            if meetings[0] != meetings[-1]:
                raise NotUnderstood(f"the warps do not meet again after {statement}")
        return targets[:-1] if guard[0] else targets[-1:]

    def _run(self, last: Step, statement: Statement, registers: _Registers) -> None:
        """As far as there is one way to go on."""
        while statement in self.program.reads:
            for name in self.program.reads[statement]:
                if name.startswith("%p") and name not in registers:
                    for bit in (0, 1):
                        known = registers | {name: self._spread(bit)}
                        self._reach(last, statement, known)
                    return
            guard = self._evaluate(statement.guard or "1", registers)
            guard = guard and tuple(bit ^ statement.is_negated for bit in guard)
            targets, changes = self.program.next[statement], [{}]
            if statement in self.program.steps:
                last.successors.append(self._make_step(statement, guard, registers))
                last = last.successors[-1]
            if statement.name in ("bra", "brx", "ret", "trap"):
                targets = self._branch(statement, guard)
            elif statement.results and (guard is None or any(guard)):
                if guard and all(guard):
                    changes = list(self._define(statement, registers))
                for name in statement.results:
                    registers.pop(name, None)
            if len(targets) * len(changes) != 1 or targets[0].opcode == "label":
                for target in targets:
                    for change in changes:
                        self._reach(last, target, registers | change)
                return
            registers.update(changes[0])
            statement = targets[0]

    def _make_step(self, statement, guard, registers) -> Step:
        if guard is None:
            raise NotUnderstood(f"unknown predicate: {statement}")
        operands = [self._evaluate(o, registers) for o in statement.operands]
        active = {warp: at for at, warp in enumerate(self.warps) if guard[at]}
        self.steps.append(Step(statement, operands, active))
        return self.steps[-1]

    def finish(self) -> list[Step]:
        self._reach(Step(None), self.program.entry, {})
        while self.work:
            self._run(*self.work.pop())
        return self.steps


def unfold(program: Program, warps: range) -> list[Step]:
    """The first step is the entry."""
    counters = set()
    while True:
        try:
            return _Walk(program, warps, counters).finish()
        except _Counts as counts:
            counters.add(counts.args[0])
