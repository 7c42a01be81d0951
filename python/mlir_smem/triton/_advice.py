"""Finds the changes of one option or constant with which a kernel fits."""

import contextlib
import copy
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mlir_smem.triton._backends import get_record, get_settings
from mlir_smem.triton._explanation import Advice
from mlir_smem.triton._limit import add_column_limit
from mlir_smem.triton._measure import make_backend, measure_source
from mlir_smem.triton._usage import Usage

_LEAST_BLOCK = 16
"""What a dot takes."""
_MAX_EXTENTS = 6
_DESCRIPTOR_BLOCK = re.compile(r"tensordesc<\w+\[([\d, ]+)\]")
_NUM_WARPS = re.compile(r'"ttg\.num-warps" = (\d+)')


def _list_smaller(name: str, value: object) -> Sequence[int]:
    """Nothing for a constant that is neither a depth nor like a block size."""
    if type(value) is not int:
        return ()
    if "stages" in name.lower():
        return range(value - 1, 0, -1)
    halves = (value >> shift for shift in range(1, value.bit_length()))
    return [h for h in halves if h >= _LEAST_BLOCK] if value.bit_count() == 1 else ()


def _change_constant(source: Any, path: Any, old: int, new: int) -> Iterator[Any]:
    """The blocks of descriptors that are arguments must follow a block size. Only the
    launcher knows which do, so each choice of those that have its value is given, the
    fewest first."""
    extents = [
        (name, found.span())
        for name, kind in source.signature.items()
        if isinstance(kind, str) and (block := _DESCRIPTOR_BLOCK.match(kind))
        for found in re.compile(rf"\b{old}\b").finditer(kind, *block.span(1))
    ][:_MAX_EXTENTS]
    for count in range(len(extents) + 1):
        for chosen in itertools.combinations(extents[::-1], count):
            changed = copy.copy(source)
            changed.constants = source.constants | {path: new}
            changed.signature = signature = dict(source.signature)
            for name, (start, end) in chosen:
                signature[name] = (
                    f"{signature[name][:start]}{new}{signature[name][end:]}"
                )
            yield changed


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
    limits = add_column_limit(compiled.metadata.target, limit)
    options = compiled.metadata._asdict()
    written = get_record(compiled).get("written_num_stages", options["num_stages"])
    options["num_stages"] = written
    # The metadata counts the specialized warps too, and the option does not.
    if warps := _NUM_WARPS.search(compiled.asm.get("ttgir", "")):
        options["num_warps"] = int(warps[1])

    def measure(sources: Iterable[Any], options: dict[str, Any]) -> Usage | None:
        """Of the first that Triton accepts."""
        for each in sources:
            with contextlib.suppress(TritonError, RuntimeError):
                backend = make_backend(compiled.metadata.target, settings)
                return measure_source(each, backend, options)
        return None

    def try_values(name: str, value: Any, path: Any = None) -> Iterator[Advice]:
        @functools.cache
        def get_usage(smaller: int) -> Usage | None:
            if path:
                return measure(_change_constant(source, path, value, smaller), options)
            return measure([source], options | {name: smaller})

        values = _list_smaller(name, value)
        # Most constants do not matter, and their least values show that.
        least = (get_usage(v) or Usage(0) for v in values[-2:])
        if len(values) > 2 and not any(map(limits.admit, least)):
            return
        for smaller in values:
            if (usage := get_usage(smaller)) is not None and limits.admit(usage):
                yield Advice(name, smaller, usage.shared, usage.tmem_size)
                return

    advice = list(try_values("num_stages", written))
    for path, value in getattr(source, "constants", {}).items():
        if len(path) == 1:
            name = source.fn.arg_names[path[0]]
            advice += try_values(name, getattr(value, "value", value), path)
    return tuple(advice)
