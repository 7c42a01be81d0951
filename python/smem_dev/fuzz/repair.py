"""Makes a program free of races and of reads of unwritten bytes.

The program is simulated with the arguments and the grid that it will run with, and
each hazard gets the least cure: a barrier, a fill, or else the loss of the access.
Hazards between buffers are not seen, so hand-overs are left to the planner.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, singledispatchmethod
from typing import TypeAlias

from . import program as p
from .memory import (
    Flight,
    Hazard,
    Instance,
    Memory,
    Race,
    Team,
    Touch,
    Uninitialised,
    footprint,
)
from .values import BLOCKS, Condition, Number, Pattern, Ref, Type

WHOLE = Pattern("whole")


@dataclass(frozen=True)
class Window:
    """What a Ref is for some threads."""

    threads: int
    instance: Instance
    start: int
    pitch: int


Value: TypeAlias = list[Window]


@dataclass(frozen=True)
class Place:
    active: int
    team: Team
    step: int = 0
    # Whether the whole team is here on any input, so that a barrier may stand.
    uniform: bool = True

    def narrowed(self, active: int, varies: bool) -> "Place":
        return replace(self, active=active, uniform=self.uniform and not varies)

    def half(self, number: int) -> "Place":
        """In code that the block runs, as one half of it sees that."""
        return self.narrowed(self.team.half(number).mask, True)

    def role(self, number: int) -> "Place":
        """In code that is written for one half."""
        return replace(self.half(number), team=self.team.half(number))


@cache
def threads_above(number: Number, bound: int, team: Team) -> int:
    ranks = range(team.size)
    return sum(1 << r for r in ranks if number.evaluate(0, 0, r) >= bound) << team.first


class Simulator:
    """Runs one block. On a hazard, `path` leads to the statement that met it."""

    def __init__(self, block_id: int, block: Team) -> None:
        self.block_id = block_id
        self.memory = Memory(block)
        self.values: dict[int, Value] = {}
        self.globals: dict[Ref, Instance] = {}
        self.path: list[tuple[p.Block, p.Statement, Place]] = []

    def at_least(self, number: Number, bound: int, at: Place) -> int:
        if number.varies:
            return at.active & threads_above(number, bound, at.team)
        return at.active if number.evaluate(self.block_id, at.step) >= bound else 0

    def split(self, condition: Condition, at: Place) -> tuple[int, int]:
        failing = self.at_least(condition.number, condition.limit, at)
        return at.active & ~failing, failing

    def get(self, ref: Ref, threads: int) -> Value:
        return [
            Window(w.threads & threads, w.instance, w.start, w.pitch)
            for w in self.values.get(ref.number, [])
            if w.threads & threads
        ]

    def put(self, ref: Ref, value: Value, threads: int) -> None:
        self.values[ref.number] = self.get(ref, ~threads) + value

    def flow(self, sources: list[Ref], targets: list[Ref], threads: int) -> None:
        values = [self.get(source, threads) for source in sources]
        for target, value in zip(targets, values, strict=True):
            self.put(target, value, threads)

    def touches(self, ref: Ref, kind: str, pattern: Pattern, at: Place) -> list[Touch]:
        return [
            Touch(
                w.instance,
                footprint(pattern, ref.type, w.start, w.pitch, at.team, w.threads),
                kind,
            )
            for w in self.get(ref, at.active)
        ]

    def part(self, whole: Ref, count: int, number: int, at: Place) -> Ref:
        """Run `number` of `count` elements, under a name that lasts until the next."""
        part = Ref(-1, Type(count, whole.type.element))
        self.execute(p.View(part, whole, "subview", number * count), at)
        return part

    def perform(self, touches: list[Touch]) -> None:
        for touch in touches:
            self.memory.check(touch)
            self.memory.record(touch)

    def start(self, touches: list[Touch], at: Place, tag: Instance | p.Queue) -> None:
        for touch in touches:
            self.memory.check(touch)
            self.memory.flights.append(Flight(touch, at.active, tag))

    def run(self, block: p.Block, at: Place) -> None:
        for statement in block.body:
            self.path.append((block, statement, at))
            if statement.synced:
                self.memory.barrier(at.team)
            self.execute(statement, at)
            self.path.pop()

    def enter(self, s: p.Compound, block: p.Block, given: list[Ref], at: Place) -> None:
        if at.active:
            self.flow(given, block.arguments, at.active)
            self.run(block, at)
            self.flow(block.yields, s.results, at.active)

    @singledispatchmethod
    def execute(self, s: p.Statement, at: Place) -> None:
        raise TypeError(f"cannot simulate {type(s).__name__}")

    @execute.register
    def _alloc(self, s: p.Alloc, at: Place) -> None:
        instance = Instance(s)
        if s.storage == "global":
            instance = self.globals.setdefault(s.result, instance)
        self.put(
            s.result, [Window(at.active, instance, 0, s.result.type.width)], at.active
        )
        if s.filled:
            self.perform(self.touches(s.result, "write", Pattern(), at))

    @execute.register
    def _view(self, s: p.View, at: Place) -> None:
        type = s.result.type
        slot = s.slot.evaluate(self.block_id, at.step) if s.slot else 0
        first = s.start + slot * type.count
        value = [
            replace(
                w,
                start=w.start + first * w.pitch,
                pitch=type.width if s.kind == "bytes" else w.pitch * s.stride,
            )
            for w in self.get(s.source, at.active)
        ]
        self.put(s.result, value, at.active)

    @execute.register
    def _select(self, s: p.Select, at: Place) -> None:
        holding, failing = self.split(s.condition, at)
        self.flow([s.first], [s.result], holding)
        self.flow([s.second], [s.result], failing)

    @execute.register
    def _distinct(self, s: p.Distinct, at: Place) -> None:
        self.flow(s.inputs, s.results, at.active)

    @execute.register
    def _mention(self, s: p.Mention, at: Place) -> None:
        for window in self.get(s.ref, at.active):
            if s.kind == "dealloc":
                self.memory.free(window.instance)

    @execute.register
    def _access(self, s: p.Access, at: Place) -> None:
        if s.kind == "cp.async":
            self.start(self.touches(s.ref, "write", s.pattern, at), at, "copies")
        else:
            self.perform(self.touches(s.ref, s.kind, s.pattern, at))

    @execute.register
    def _copy(self, s: p.Copy, at: Place) -> None:
        reads = self.touches(s.source, "read", WHOLE, at) if s.source else []
        writes = self.touches(s.ref, "write", WHOLE, at)
        if any(read.clashes(write) for read in reads for write in writes):
            raise Hazard
        if s.tag:
            self.start(reads + writes, at, self.get(s.tag, at.active)[0].instance)
        else:
            self.perform(reads + writes)

    @execute.register
    def _tag_wait(self, s: p.TagWait, at: Place) -> None:
        tag = self.get(s.ref, at.active)[0].instance
        if not self.memory.flights_of(at.active, tag):
            raise Hazard
        self.memory.wait(at.active, tag)

    @execute.register
    def _commit(self, s: p.Commit, at: Place) -> None:
        self.memory.commit(at.active, "copies")

    @execute.register
    def _tile_store(self, s: p.TileStore, at: Place) -> None:
        self.memory.barrier(at.team)
        self.start(self.touches(s.ref, "read", WHOLE, at), at, "stores")
        self.memory.commit(at.active, "stores")

    @execute.register
    def _gather(self, s: p.Gather, at: Place) -> None:
        # The instruction takes one address for all lanes.
        if len(self.get(s.ref, at.active)) > 1:
            raise Hazard
        row = self.part(s.ref, at.team.size, s.row, at)
        self.start(self.touches(row, "write", Pattern(), at), at, "gathers")
        self.memory.commit(at.active, "gathers")

    @execute.register
    def _wait(self, s: p.Wait, at: Place) -> None:
        self.memory.wait(at.active, s.queue, s.pending)

    @execute.register
    def _if(self, s: p.If, at: Place) -> None:
        for arm, threads in zip(s.inner, self.split(s.condition, at), strict=True):
            self.enter(s, arm, [], at.narrowed(threads, s.condition.number.varies))

    @execute.register
    def _loop(self, s: p.Loop, at: Place) -> None:
        self.flow(s.inputs, s.results, at.active)
        step = 0
        while threads := self.at_least(s.trips, step + 1, at):
            inside = replace(at.narrowed(threads, s.trips.varies), step=step)
            self.enter(s, s.inner[0], s.results, inside)
            step += 1

    @execute.register
    def _graph(self, s: p.Graph, at: Place) -> None:
        varies = any(edge.condition.number.varies for edge in s.edges)
        self.flow(s.inputs, s.results, at.active)
        # Threads wait at (back jumps made, node). Every jump raises that pair.
        waiting = {(0, 0): at.active}
        while waiting:
            step, node = min(waiting)
            inside = replace(at.narrowed(waiting.pop((step, node)), varies), step=step)
            if node == len(s.inner) or not inside.active:
                continue
            self.enter(s, s.inner[node], s.results, inside)
            edge = s.edges[node]
            next_step = step + (edge.target <= node)
            taken = self.split(edge.condition, inside)[0]
            taken = taken if next_step <= p.BACK_JUMPS else 0
            for key, threads in (
                ((next_step, edge.target), taken),
                ((step, node + 1), inside.active & ~taken),
            ):
                if threads:
                    waiting[key] = waiting.get(key, 0) | threads

    @execute.register
    def _call(self, s: p.Call, at: Place) -> None:
        uniform = at.uniform and at.team == self.memory.block
        self.enter(s, s.inner[0], s.inputs, replace(at, step=0, uniform=uniform))

    @execute.register
    def _concurrent(self, s: p.Concurrent, at: Place) -> None:
        for number, region in enumerate(s.inner):
            team = at.team.half(number)
            self.run(region, replace(at, active=team.mask, team=team))

    @execute.register
    def _multiply(self, s: p.Multiply, at: Place) -> None:
        # Only this statement and its barriers lie between other accesses to its
        # buffers, so it does not matter which thread touches which element.
        self.memory.barrier(at.team)
        for operand in s.left, s.right:
            self.start(self.touches(operand, "read", Pattern(), at), at, "multiplies")
        self.memory.commit(at.active, "multiplies")
        self.run(s.inner[0], at)
        self.memory.wait(at.active, "multiplies")
        self.perform(self.touches(s.product, "write", Pattern(), at))
        self.memory.barrier(at.team)

    @execute.register
    def _template(self, s: p.Template, at: Place) -> None:
        if not s.trips:
            return self.run(s.inner[0], at)
        for step in range(s.trips.evaluate(self.block_id, at.step)):
            self.run(s.inner[0], replace(at, step=step))

    # A protocol runs in the order of time, which need not be that of its text.

    def trips_of(self, s: p.Protocol, at: Place) -> Iterator[Place]:
        if s.channel.kind != "named":
            self.memory.barrier(at.team)
        if s.trips:
            for step in range(s.trips.evaluate(self.block_id, at.step)):
                yield replace(at, step=step)
        else:
            yield at
        if s.closed:
            self.memory.barrier(at.team)

    def signal(self, sender: Place, receiver: Place) -> None:
        self.memory.acquire(self.memory.release(sender.active), receiver.active)

    @execute.register
    def _handshake(self, s: p.Handshake, at: Place) -> None:
        before, between, after, rest = s.inner
        for trip in self.trips_of(s, at):
            sender, receiver = trip.role(s.sender), trip.role(1 - s.sender)
            common = trip.narrowed(trip.active, s.channel.has_barrier_zero)
            if s.waits_first:
                self.run(between, trip.half(s.sender))
            self.run(before, sender)
            signal = self.memory.release(sender.active)
            if not s.waits_first:
                self.run(between, common)
            self.memory.acquire(signal, receiver.active)
            self.run(after, receiver)
            answer = self.memory.release(receiver.active)
            if s.waits_first:
                self.run(between, trip.half(1 - s.sender))
            self.run(rest, common)
            if s.answered:
                self.memory.acquire(answer, sender.active)
            elif s.trips:
                self.memory.barrier(at.team)

    @execute.register
    def _turns(self, s: p.Turns, at: Place) -> None:
        for trip in self.trips_of(s, at):
            for number in s.sender, 1 - s.sender:
                self.run(s.inner[0], trip.half(number))
                self.signal(trip.half(number), trip.half(1 - number))

    @execute.register
    def _ring(self, s: p.Ring, at: Place) -> None:
        emptied: dict[int, list[Touch]] = {}
        for trip in self.trips_of(s, at):
            producer, consumer = trip.role(s.sender), trip.role(1 - s.sender)
            slot = trip.step % s.slots
            if s.tiles:
                producer = replace(producer, active=1 << producer.team.first)
            self.memory.acquire(emptied.get(slot, []), producer.active)
            if s.tiles:
                tile = self.part(s.tiles, s.tiles.type.count // s.slots, slot, producer)
                self.perform(self.touches(tile, "write", WHOLE, producer))
            else:
                self.run(s.inner[0], producer)
            self.signal(producer, consumer)
            self.run(s.inner[1], consumer)
            emptied[slot] = self.memory.release(consumer.active)


def cure(hazard: Hazard, path: list[tuple[p.Block, p.Statement, Place]]) -> None:
    if isinstance(hazard, Uninitialised) and not hazard.alloc.filled:
        hazard.alloc.filled = True
        return
    if isinstance(hazard, Race):
        # The nearest place where a barrier reaches the earlier threads too.
        anchor = next(
            statement
            for _, statement, at in reversed(path)
            if at.uniform and not hazard.earlier_threads & ~at.team.mask
        )
        if not anchor.synced:
            anchor.synced = True
            return
    block, statement, _ = path[-1]
    block.body.remove(statement)


def repair(program: p.Program) -> None:
    """Cures hazards until every block runs without one."""
    block, block_id, clean = Team(0, program.threads), 0, 0
    while clean < BLOCKS:
        simulator = Simulator(block_id, block)
        try:
            simulator.run(program.kernel, Place(block.mask, block))
        except Hazard as hazard:
            cure(hazard, simulator.path)
            clean = 0
        else:
            block_id, clean = (block_id + 1) % BLOCKS, clean + 1
