"""The errors with which a right program may be refused. Any other is a failure.

Each is excused only in a program that has its cause, so that a planner which refuses
too much does not pass.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from . import program as p


@dataclass(frozen=True)
class Refusal:
    name: str
    message: str
    is_cause: Callable[[p.Statement], bool]


def has_varying_ids(s: p.Statement) -> bool:
    return (
        isinstance(s, p.Protocol)
        and s.channel.kind == "named"
        and (s.by_calls or not isinstance(s, p.Handshake))
    )


REFUSALS = (
    Refusal(
        "named barriers with varying ids",
        "named barriers are in use",
        has_varying_ids,
    ),
    Refusal(
        "an allocation in a loop where threads may be waiting",
        "(threads may be in different iterations|some threads make a new one)",
        lambda s: isinstance(s, p.Protocol),
    ),
    Refusal(
        "a TMA ring in a loop",
        "made again while an asynchronous access to it may be in flight",
        lambda s: isinstance(s, p.Ring) and s.tiles is not None,
    ),
)
# Any program may have this one, once it is stripped of its barriers.
UNORDERED = "(may race with another to the same buffer|hazards=all cannot order)"


def find_refusal(program: p.Program, all_hazards: bool, diagnostics: str) -> str | None:
    """The name of the refusal that `diagnostics` hold, if it is excused."""
    if all_hazards and re.search(f"error: .*{UNORDERED}", diagnostics):
        return "a hazard that hazards=all cannot order"
    for refusal in REFUSALS:
        if re.search(f"error: .*{refusal.message}", diagnostics) and any(
            map(refusal.is_cause, p.all_statements(program.kernel))
        ):
            return refusal.name
    return None
