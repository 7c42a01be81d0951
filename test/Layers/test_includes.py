"""A folder includes only those that CONTRIBUTING.md lists above it."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TABLE = (ROOT / "CONTRIBUTING.md").read_text().split("| Folder | Job |")[1]
ROWS = [
    re.findall(r"`(\w+)`", row.split("|")[1])
    for row in TABLE.split("\n\n")[0].splitlines()[2:]
]


def test_the_table_has_every_folder():
    folders = {path.name for path in (ROOT / "lib").iterdir() if path.is_dir()}
    assert {name for row in ROWS for name in row} == folders


@pytest.mark.parametrize("rank", range(len(ROWS)), ids=lambda rank: ROWS[rank][0])
def test_includes(rank):
    allowed = {name for row in ROWS[: rank + 1] for name in row}
    used = {
        included
        for name in ROWS[rank]
        for top in ("lib", "include/smem")
        for path in (ROOT / top / name).rglob("*")
        if path.suffix in (".h", ".cpp")
        for included in re.findall(r'#include "smem/(\w+)/', path.read_text())
    }
    assert used
    assert used <= allowed
