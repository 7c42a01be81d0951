"""Sums up the logs of `smem_dev.triton.launches`, and fails if a result differs."""

import argparse
import json
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Results = Literal[
    "equal", "equal unless fused", "different", "not repeatable", "no output"
]
"""How smem's bytes compare with Triton's. Triton's own are not repeatable if the kernel
sums floats with atomics, or has a race."""


@dataclass
class Comparison:
    """One of Triton's compiled kernels, and what smem makes of it."""

    kernel: str
    hash: str
    capacity: int | None
    """What it was fitted to. Without one, it was re-planned for the fewest bytes."""
    triton_bytes: int
    bytes: int
    changes: list[str]
    results: Results | None = None
    """None if smem did not change the kernel."""
    microseconds: dict[str, float] = field(default_factory=dict)


def _describe_ratios(rows: Sequence[Comparison], rival: str) -> list[str]:
    times = [row.microseconds for row in rows if rival in row.microseconds]
    if not (ratios := sorted(each["smem"] / each[rival] for each in times)):
        return []
    return [
        f"  time over {rival}, of {len(ratios)}: least {ratios[0]:.2f}, "
        f"median {statistics.median(ratios):.2f}, "
        f"ninth decile {ratios[-len(ratios) // 10]:.2f}, most {ratios[-1]:.2f}"
    ]


def summarize(rows: Sequence[Comparison]) -> str:
    lines = []
    for capacity in dict.fromkeys(row.capacity for row in rows):
        group = {row.hash: row for row in rows if row.capacity == capacity}
        changed = [row for row in group.values() if row.results]
        lines.append(
            f"{f'fitted to {capacity}' if capacity else 're-planned'}: "
            f"{len(changed)} of {len(group)} compilations, "
            f"from {len({row.kernel for row in changed})} functions"
        )
        counts = Counter(row.results for row in changed)
        lines += [f"  {results}: {count}" for results, count in counts.most_common()]
        for rival in ("triton", "fewer stages"):
            lines += _describe_ratios(changed, rival)
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    lines = parser.parse_args().log.read_text().splitlines()
    rows = [Comparison(**json.loads(line)) for line in lines]
    print(summarize(rows))
    wrong = [row for row in rows if row.results == "different"]
    for row in wrong:
        print(f"DIFFERENT: {row.kernel}: {'; '.join(row.changes) or 're-planned'}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
