"""Spares a small kernel the measuring that finds out whether it must be fitted."""

import math
import re
from typing import Any

_WITH_BUFFERS = re.compile(
    r"ttg\.(local_alloc|convert_layout)|tt\.(reduce|scan|gather|histogram)|.*atomic.*"
    r"|ttg\.warp_specialize.*|tt\.call|ttng\.tmem_alloc"
)
_SHAPE = re.compile(r"<((?:\d+x)+)(?:[a-z]+(\d+))?")
_PADDING = 1024
"""For a buffer's alignment, and for the few bytes of ops that have no tensor."""


def _bound_bytes(value: Any) -> int:
    text = str(value.get_type())
    if not (found := _SHAPE.search(text)):
        return 0
    elements = math.prod(map(int, found[1].split("x")[:-1]))
    size = elements * math.ceil(int(found[2] or 64) / 8)
    return 2 * size if "padded" in text else size


def may_exceed(module: Any, limit: int) -> bool:
    """False only if the buffers fit even side by side, with each op's scratch as
    large as its tensors, and none is in tensor memory."""
    total = _PADDING

    def add(op: Any) -> None:
        nonlocal total
        name = op.get_name()
        if total > limit or not _WITH_BUFFERS.fullmatch(name):
            return
        if name in ("tt.call", "ttg.warp_specialize", "ttng.tmem_alloc"):
            total += limit
        elif name.startswith("ttg."):
            total += _PADDING + sum(map(_bound_bytes, _get_results(op)))
        else:
            operands = map(op.get_operand, range(op.get_num_operands()))
            total += _PADDING + sum(map(_bound_bytes, [*operands, *_get_results(op)]))

    module.walk(add)
    return total > limit


def _get_results(op: Any) -> list[Any]:
    return [op.get_result(index) for index in range(op.get_num_results())]
