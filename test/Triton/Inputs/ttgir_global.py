"""Global memory, and the tensor maps through which TMA reaches it."""

from dataclasses import dataclass

import numpy as np
from ttgir_read import Unsupported
from ttgir_values import (
    Hazard,
    decode,
    encode,
    get_stored_dtype,
    make_value,
    select,
    taint,
)

# Arrays lie so far apart that no 32-bit offset leads from one into another.
_SPACING = 1 << 40
_LONGEST_BOX = 256


class GlobalMemory:
    def __init__(self):
        self._arrays = []

    def add(self, kind, array):
        """A pointer to the start of the array."""
        stored = get_stored_dtype(kind[1:])
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous:
            raise TypeError(f"{kind} needs a contiguous array")
        is_signless = stored.kind == "i" and array.dtype == f"u{stored.itemsize}"
        if array.dtype != stored and not is_signless:
            raise TypeError(f"{kind} needs an array of {stored}, not {array.dtype}")
        self._arrays.append(array.reshape(-1).view(np.uint8))
        return make_value(kind, len(self._arrays) * _SPACING)

    def _locate(self, pointers, mask):
        """For each array that is reached: the array, the lanes and their indices."""
        stored = get_stored_dtype(pointers.kind[1:])
        addresses = pointers.require("an address", mask)
        numbers, offsets = addresses // _SPACING, addresses % _SPACING
        left = np.array(np.broadcast_to(mask, addresses.shape))
        while left.any():
            number = numbers.flat[left.argmax()]
            lanes = left & (numbers == number)
            left &= ~lanes
            indices, rest = np.divmod(offsets[lanes], stored.itemsize)
            if rest.any():
                raise Hazard("an address is not aligned")
            array = self._arrays[number - 1] if 0 < number <= len(self._arrays) else ()
            count = len(array) // stored.itemsize
            if indices.max() >= count:
                raise Hazard("an address is out of bounds")
            yield array[: count * stored.itemsize].view(stored), lanes, indices

    def load(self, op, pointers, mask=None, other=None):
        kind = pointers.kind[1:]
        active = mask.require("a mask") if mask else np.True_
        bits = np.zeros(pointers.data.shape, get_stored_dtype(kind))
        for array, lanes, indices in self._locate(pointers, active):
            bits[lanes] = array[indices]
        poison = taint(op, "a masked load without `other`", ~active)
        loaded = make_value(kind, decode(bits, kind), poison)
        return select(mask, loaded, other) if mask and other else loaded

    def store(self, pointers, value, mask=None):
        active = mask.require("a mask") if mask else np.True_
        bits = encode(value.require("a global store", active), value.kind)
        for array, lanes, indices in self._locate(pointers, active):
            array[indices] = bits[lanes]


@dataclass
class TensorMap:
    """Each list has the outermost dimension first. Strides are in bytes."""

    base: int
    box: list
    extents: list
    strides: list
    is_nan_filled: bool

    @classmethod
    def create(cls, op, operands):
        _, base, box, extents, strides, steps = (
            [int(value.require("a tensor map")) for value in reversed(group)]
            for group in op.group(operands)
        )
        if set(steps) != {1} or op.get("interleave_layout"):
            raise Unsupported("a tensor map with gaps")
        return cls(*base, box, extents, strides, op.get("fill_mode") == 1)

    def find_tile(self, kind, shape, corner):
        """Pointers to a tile, and the mask of those that are inside the tensor."""
        if not len(shape) == len(corner) == len(self.box):
            raise Unsupported("a tile and a tensor map of different ranks")
        # A copy is made of whole boxes. The layout decides the box's last extent.
        outer = [min(extent, _LONGEST_BOX) for extent in shape[:-1]]
        if self.box[:-1] != outer or shape[-1] % self.box[-1]:
            raise Hazard(f"the tensor map's box {self.box} does not suit {shape}")
        strides = [*self.strides, get_stored_dtype(kind).itemsize]
        addresses, inside = self.base, True
        for axis, indices in enumerate(np.indices(shape, sparse=True)):
            indices = indices + int(corner[axis].require("an address"))
            addresses = addresses + indices * strides[axis]
            inside = inside & (indices >= 0) & (indices < self.extents[axis])
        return make_value(f"*{kind}", addresses), make_value("i1", inside)
