"""Changes a kernel that needs more tensor memory than any placement can find."""

from collections.abc import Iterator
from dataclasses import replace

from mlir_smem._bridge import read_locations, read_reply
from mlir_smem.triton._buffers import describe_source
from mlir_smem.triton._candidates import Schedule

_MAX_TRIES = 10
_ONE_SLOT = "loops run as with disallow_acc_multi_buffer=True, and may prefetch less"


def _move_operands(start: Schedule, limit: int) -> Schedule | None:
    """Keeps all left operands in shared memory, and then gives back to tensor memory
    those for which it has room, the largest first."""
    promoted = start.compiler.promote_operands(start.ttir, start.candidate.stages)
    operands = read_reply(promoted.get_left_operands())[0] if promoted else []
    positions = [n for n, left in enumerate(operands) if left["in_tensor_memory"]]

    def make(shared: list[int]) -> Schedule | None:
        compiler = replace(start.compiler, shared_operands=tuple(shared))
        return replace(start, compiler=compiler).remake()

    if not positions or not (best := make(positions)):
        return None
    if best.candidate.columns <= limit:
        for back in sorted(positions, key=lambda n: -operands[n]["bytes"])[:_MAX_TRIES]:
            rest = [n for n in positions if n != back]
            if rest and (fewer := make(rest)) and fewer.candidate.columns <= limit:
                best, positions = fewer, rest
    labels = (
        describe_source(
            "the left operand", left["name"], read_locations(left["places"])
        )
        for left in map(operands.__getitem__, positions)
    )
    return best.after(*(f"{label} stays in shared memory" for label in labels))


def _list_changes(start: Schedule, limit: int) -> Iterator[Schedule | None]:
    yield _move_operands(start, limit)
    ttir = start.ttir.forbid_accumulator_slots()
    single = ttir and replace(start, ttir=ttir).remake()
    if single and single.candidate.columns < start.candidate.columns:
        yield (single := single.after(_ONE_SLOT))
        if single.candidate.columns > limit:
            yield _move_operands(single, limit)


def save_columns(start: Schedule, limit: int) -> Iterator[Schedule]:
    """The versions of `start` that have few enough columns, in the order of preference,
    or else the one with the fewest."""
    nearest = start
    if start.candidate.columns > limit:
        has_fit = False
        for changed in filter(None, _list_changes(start, limit)):
            if changed.candidate.columns <= limit:
                has_fit = True
                yield changed
            elif changed.candidate.columns < nearest.candidate.columns:
                nearest = changed
        if has_fit:
            return
    yield nearest
