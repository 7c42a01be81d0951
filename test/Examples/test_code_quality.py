"""Where nothing shares, the code is as good as stock MLIR's, in the planned bytes."""

# REQUIRES: pytest, ptxas
# RUN: %{pytest} %s

import random
import re
import sys
from dataclasses import replace

import pytest

from smem_dev.code_quality import KERNELS, Cost, find_regressions
from smem_dev.examples import EXAMPLES
from smem_dev.lowering import lower
from smem_dev.measure import static_bytes
from smem_dev.tools import ToolError, run

COMMAND = [sys.executable, "-m", "smem_dev.code_quality"]


def test_no_kernel_is_worse_and_no_access_is_narrower():
    rows = [line.split() for line in run(COMMAND).stdout.splitlines()[1:]]
    assert {row[0] for row in rows} == {
        *(name for name in EXAMPLES if EXAMPLES[name].is_upstream),
        *(path.stem for path in KERNELS.glob("*.mlir")),
    }
    for stock, *planned in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        for row in planned:
            assert row[0] not in EXAMPLES or int(row[-1]) >= int(stock[-1]), row


def test_rows_in_one_global_are_reported(tmp_path):
    source = tmp_path / "pinned.mlir"
    text = (KERNELS / "lost-aliasing.mlir").read_text()
    declaration = '"private" @odd : !row'
    pin = "{smem.pinned_offset = 256 : i64}"
    source.write_text(text.replace(declaration, f"{declaration} {pin}"))
    with pytest.raises(ToolError, match="3 waits for vmcnt <= 0 against 1"):
        run([*COMMAND, "--target=gfx942", str(source)])


@pytest.mark.parametrize(
    ("change", "is_worse"),
    [
        ({"loads": [32, 32]}, True),
        ({"spilled_bytes": 4}, True),
        ({"waits": [("vmcnt", 0), ("vmcnt", 1)]}, True),
        ({"waits": [("vmcnt", 0), ("vmcnt", 3)]}, False),
        ({"waits": [("vmcnt", 2)], "loads": [], "registers": 9}, False),
    ],
)
def test_what_counts_as_worse(change, is_worse):
    stock = Cost(512, 8, 0, 40, [32], [], [("vmcnt", 0), ("vmcnt", 2)])
    assert any(find_regressions(stock, replace(stock, **change))) == is_worse


def draw_kernel(seed):
    """Its buffers have odd sizes and mixed alignments, and are all live at once."""
    draw = random.Random(seed)
    stores = loads = ""
    for n in range(draw.randint(2, 6)):
        type_ = f"memref<{draw.choice([4, 12, 20, 256, 260, 1028, 2048])}xi8, 3>"
        alignment = draw.choice([4, 8, 16, 16, 16, 16, 128, 1024])
        stores += f"""%a{n} = memref.alloc() {{alignment = {alignment}}} : {type_}
            memref.store %x, %a{n}[%i] : {type_}\n"""
        loads += f"""%x{n} = memref.load %a{n}[%j] : {type_}
            %c{n} = arith.constant {n} : index
            memref.store %x{n}, %out[%c{n}] : memref<8xi8>\n"""
    return f"""gpu.func @k{seed}(%x: i8, %i: index, %j: index, %out: memref<8xi8>)
        kernel {{ {stores} gpu.barrier {loads} gpu.return }}\n"""


@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
def test_parts_take_no_more_than_the_arena(target):
    source = f"gpu.module @m {{ {''.join(map(draw_kernel, range(60)))} }}"
    module = run(["smem-opt", f"--smem-pipeline=target={target}"], source).stdout
    assert module.count('"private" @__smem') > 150
    planned = dict(re.findall(r"func @(\w+)\(.*smem\.arena_size = (\d+)", module))
    for (_, kernel), size in static_bytes(lower(module, target)).items():
        assert size <= int(planned[kernel]), kernel
