"""Finds the changes of one option or constant with which a kernel fits."""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from mlir_smem.triton._backends import get_record, get_settings
from mlir_smem.triton._explanation import Advice
from mlir_smem.triton._measure import make_backend, measure_source

_LEAST_BLOCK = 16
"""What a dot takes."""
_NUM_WARPS = re.compile(r'"ttg\.num-warps" = (\d+)')


def _list_smaller(name: str, value: object) -> Sequence[int]:
    """Nothing for a constant that is neither a depth nor like a block size."""
    if type(value) is not int:
        return ()
    if "stages" in name.lower():
        return range(value - 1, 0, -1)
    halves = (value >> shift for shift in range(1, value.bit_length()))
    return [h for h in halves if h >= _LEAST_BLOCK] if value.bit_count() == 1 else ()


def _get_source(compiled: Any) -> Any:
    """Inductor's kernels have lost their function, but their TTIR has the stages."""
    if getattr(getattr(compiled.src, "fn", None), "fn", None):
        return compiled.src
    files = getattr(compiled, "metadata_group", {}).values()
    return next((path for path in files if path.endswith(".ttir")), None)


def find_advice(compiled: Any, limit: int, *, fit: bool) -> tuple[Advice, ...]:
    """For each that can be enough alone, the largest value that is. With `fit`, a
    kernel counts that can be made to fit."""
    from triton.errors import TritonError

    if not (source := _get_source(compiled)):
        return ()
    settings = get_settings(compiled)
    settings = settings and replace(settings, capacity=limit, fit=fit)
    options = compiled.metadata._asdict()
    written = get_record(compiled).get("written_num_stages", options["num_stages"])
    options["num_stages"] = written
    # The metadata counts the specialized warps too, and the option does not.
    if warps := _NUM_WARPS.search(compiled.asm.get("ttgir", "")):
        options["num_warps"] = int(warps[1])

    def try_values(name: str, value: object, path: Any = None) -> Iterator[Advice]:
        last = None
        for smaller in _list_smaller(name, value):
            changed = copy.copy(source)
            if path:
                changed.constants = source.constants | {path: smaller}
            given = options if path else options | {name: smaller}
            try:
                backend = make_backend(compiled.metadata.target, settings)
                size = measure_source(changed, backend, given)
            except (TritonError, RuntimeError):
                continue
            if size <= limit:
                yield Advice(name, smaller, size)
            if size <= limit or size == last:
                return
            last = size

    advice = [] if fit else list(try_values("num_stages", written))
    for path, value in getattr(source, "constants", {}).items():
        if len(path) == 1:
            name = source.fn.arg_names[path[0]]
            advice += try_values(name, getattr(value, "value", value), path)
    return tuple(advice)
