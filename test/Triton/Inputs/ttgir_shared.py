"""Shared memory, and the asynchronous work that reads and writes it.

Such work starts as early and ends as late as it may: it holds its elements from its
op until a wait forces it to end.
"""

from dataclasses import dataclass, replace

import numpy as np
from ttgir_values import Hazard, Value, make_undefined, taint


class Buffer:
    """One run of a `local_alloc`. `readers` and `writers` count flights by element."""

    def __init__(self, op):
        blank = make_undefined(op, "shared memory that was never written")
        self.kind = op.kind
        self.data, self.poison = blank.data.flatten(), blank.poison.flatten()
        self.readers = np.zeros(self.data.size, np.int16)
        self.writers = np.zeros(self.data.size, np.int16)
        self.barriers = {}
        self.end = None
        self.whole = View(self, np.arange(self.data.size).reshape(op.shape))

    def require_idle(self, action, cells=slice(None)):
        if self.readers[cells].any():
            raise Hazard(f"{action} a buffer that a wgmma or a TMA store still reads")
        if self.writers[cells].any():
            raise Hazard(f"{action} a buffer that a copy in flight will write")

    def free(self, end):
        self.require_idle("frees")
        for barrier in self.barriers.values():
            barrier.require_idle()
        self.end = end


@dataclass
class View:
    """A memdesc. `cells` has the view's shape, and holds indices into the buffer."""

    buffer: Buffer
    cells: np.ndarray

    def open(self):
        if self.buffer.end:
            raise Hazard(f"uses a buffer after {self.buffer.end}")
        return self.buffer

    def read(self, op):
        buffer, cells = self.open(), self.cells
        cause = "shared memory that a copy in flight will write"
        early = buffer.writers[cells] > 0
        poison = np.where(early, taint(op, cause), buffer.poison[cells])
        return Value(buffer.kind, buffer.data[cells], poison)

    def write(self, value):
        buffer = self.open()
        buffer.require_idle("writes", self.cells)
        buffer.data[self.cells], buffer.poison[self.cells] = value.data, value.poison

    def start_write(self, value):
        self.write(value)
        return Flight([(self.buffer.writers, self.cells)])

    def index(self, index):
        if not 0 <= index < len(self.cells):
            raise Hazard(f"slot {index} of {len(self.cells)} is out of bounds")
        return replace(self, cells=self.cells[index])

    def slice(self, offsets, shape):
        window = [slice(at, at + n) for at, n in zip(offsets, shape, strict=True)]
        cells = self.cells[tuple(window)]
        if cells.shape != shape:
            raise Hazard(f"the slice at {offsets} is out of bounds")
        return replace(self, cells=cells)

    def init_barrier(self, count):
        barriers, cell = self.open().barriers, self.cells.item()
        if cell in barriers:
            barriers[cell].require_idle()
        barriers[cell] = Barrier(count)

    def get_barrier(self):
        if barrier := self.open().barriers.get(self.cells.item()):
            return barrier
        raise Hazard("uses an mbarrier that is not initialised")

    def invalidate_barrier(self):
        self.get_barrier().require_idle()
        del self.buffer.barriers[self.cells.item()]


class Flight:
    """One asynchronous op. Until it lands, it adds one to the counts at its cells."""

    def __init__(self, holds):
        self._holds, self.has_landed = holds, False
        for counts, cells in holds:
            counts[cells] += 1

    def land(self):
        self.has_landed = True
        for counts, cells in self._holds:
            counts[cells] -= 1


def start_read(*views):
    return Flight([(view.open().readers, view.cells) for view in views])


class Queue:
    """Groups of flights, which land in order."""

    def __init__(self):
        self.uncommitted, self.groups = [], []

    def commit(self, *flights):
        self.groups.append([*self.uncommitted, *flights])
        self.uncommitted = []

    def wait(self, pending):
        while len(self.groups) > pending:
            for flight in self.groups.pop(0):
                flight.land()


class Barrier:
    """An mbarrier. A phase ends once all have arrived and all expected bytes are in."""

    def __init__(self, count):
        self._count, self._parity = count, 1
        self._copies = []
        self._start_phase()

    def _start_phase(self):
        for copy in self._copies:
            copy.land()
        self._parity ^= 1
        self._missing, self._expected, self._sent, self._copies = self._count, 0, 0, []

    def _can_end_phase(self):
        return not self._missing and self._sent == self._expected

    def require_idle(self):
        if self._copies:
            raise Hazard("ends an mbarrier that a copy in flight will signal")

    def arrive(self, count=1, expected=0):
        if count > self._missing:
            raise Hazard("arrives on an mbarrier whose last phase may not have ended")
        self._missing -= count
        self._expected += expected
        if self._can_end_phase() and not self._copies:
            self._start_phase()

    def attach(self, copy, size):
        self._copies.append(copy)
        self._sent += size

    def wait(self, parity):
        if parity & 1 != self._parity:
            # This asks for the phase before, which is lost once the present one ends.
            if self._can_end_phase():
                raise Hazard("the wait may never complete: its phase is out of date")
        elif self._can_end_phase():
            self._start_phase()
        elif not self._missing and self._sent > self._expected:
            raise Hazard(f"{self._sent} bytes are sent and {self._expected} expected")
        else:
            raise Hazard(
                f"the wait can never complete: {self._missing} arrivals are missing, "
                f"and {self._sent} of {self._expected} bytes are sent"
            )
