"""Random modules, re-planned and then executed by a model that shares no code with us.

The model follows one path at a time. It knows which buffers have lost their bytes, what
is in flight, and which accesses no barrier or fence has ordered yet.
"""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import os
import random
import re

import modules as ir
import pytest

COUNT = int(os.environ.get("SMEM_RANDOM_MODULES", "400"))
UNIT = ir.TILE // 2
"""Offsets and sizes are multiples of this."""


class Writer:
    """Writes a kernel. As in Triton, a buffer has its bytes for its whole scope, and
    every access has ended by the end of that."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.count = 0

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def write_block(self, tiles, top, depth):
        tiles = list(tiles)
        for _ in range(self.random.randint(2, 6)):
            offset = top + self.random.choice([0, 0, UNIT])
            kind = self.random.choice("aaasslllwwctgbb" + "io" * depth)
            if kind == "a" and len(tiles) < 4:
                shape, name = self.random.choice(["!slot", "!ring"]), self.name("b")
                tiles.append(self.name("v"))
                self.lines += [ir.alloc(name, offset, shape)]
                self.lines += [ir.index(tiles[-1], name, shape), ir.store(tiles[-1])]
                top = offset + ir.SIZES[shape]
            elif kind in "io":
                self.write_control(kind == "o", tiles, top, depth - 1)
            elif kind in "lwctg" and tiles:
                self.lines.append(self.make_access(kind, self.random.choice(tiles)))
            elif kind == "b":
                self.lines.append(self.random.choice(ORDERING))
            else:
                size = UNIT * self.random.randint(1, 3)
                self.lines.append(ir.scratch(self.name("s"), offset, size=size))
        self.lines += DRAIN

    @staticmethod
    def make_access(kind, tile):
        if kind in "lw":
            return ir.load(tile) if kind == "l" else ir.store(tile)
        if kind == "c":
            return ir.use("ttg.async_copy_global_to_local", tile)
        if kind == "t":
            return ir.use("ttng.async_tma_copy_local_to_global", tile)
        return ir.use("ttng.warp_group_dot", tile, "isAsync = true")

    def write_control(self, is_loop, tiles, top, depth):
        head, body, other, end = (self.name("bb") for _ in range(4))
        self.lines += [ir.jump(head), f"^{head}:", ir.branch(body, other), f"^{body}:"]
        self.write_block(tiles, top, depth)
        self.lines += [ir.jump(head if is_loop else end), f"^{other}:"]
        self.write_block(tiles, top, 0)
        self.lines += [ir.jump(end), f"^{end}:"]


def make_waits(pending):
    return [
        ir.bare("ttg.async_commit_group"),
        ir.bare("ttg.async_wait", f"num = {pending}"),
        ir.bare("ttng.async_tma_store_wait", f"pendings = {pending}"),
        ir.bare("ttng.warp_group_dot_wait", f"pendings = {pending}"),
    ]


DRAIN = make_waits(0)
ORDERING = [*DRAIN, *make_waits(1), ir.bare("ttg.local_barrier")]
STARTS = {
    "ttg.async_copy_global_to_local": "ttg.async_wait",
    "ttng.async_tma_copy_local_to_global": "ttng.async_tma_store_wait",
    "ttng.warp_group_dot": "ttng.warp_group_dot_wait",
}


class Machine:
    def __init__(self):
        self.buffers = {}  # By name: units, shift, and whether a store fills it.
        self.views = {}
        self.written = {}  # By name: the instance that has had a store.
        self.lost = set()
        self.groups = {wait: [[]] for wait in STARTS.values()}
        self.unordered, self.unfenced = [], []

    def find_rivals(self, name, writes, accesses):
        units, shift, _ = self.buffers[name]
        return [
            other
            for other, other_writes in accesses
            if (writes or other_writes)
            and units & self.buffers[other][0]
            and shift != self.buffers[other][1]
        ]

    def begin(self, name, writes, by_proxy=False):
        flights = [f for queue in self.groups.values() for g in queue for f in g]
        assert not self.find_rivals(name, writes, flights), f"{name}: in flight"
        assert not self.find_rivals(name, writes, self.unordered), f"{name}: no barrier"
        if by_proxy:
            assert not self.find_rivals(name, writes, self.unfenced), (
                f"{name}: no fence"
            )
        if writes:
            units = self.buffers[name][0]
            self.lost |= {
                o for o, b in self.buffers.items() if o != name and b[0] & units
            }
        else:
            assert name not in self.lost, f"{name}: overwritten"

    def end(self, name, writes, by_proxy=False):
        self.unordered.append((name, writes))
        if not by_proxy:
            self.unfenced.append((name, writes))

    def access(self, name, writes):
        self.begin(name, writes)
        self.end(name, writes)

    def declare(self, line):
        def read(key):
            return int(re.search(rf"{key} = (\d+)", line)[1])

        name = re.search(r'test.name = "(\w+)"', line)[1]
        offset, size = read("allocation.offset"), read("allocation.size")
        units = set(range(offset // 16, (offset + size) // 16))
        self.buffers[name] = units, offset - read("triton_offset"), "<1x" in line
        self.lost.discard(name)
        return name

    def run(self, op, line):
        values = re.findall(r"%\w+", line)
        name = next((self.views[v] for v in values[::-1] if v in self.views), None)
        if op == "ttg.local_alloc":
            self.views[values[0]] = self.declare(line)
        elif op == "ttg.memdesc_index":
            self.views[values[0]] = self.views[values[1]]
        elif op == "ttg.convert_layout":
            self.access(self.declare(line), writes=True)
        elif op in ("ttg.local_load", "ttg.local_store"):
            self.access(name, writes=op.endswith("store"))
            self.note_store(name, op.endswith("store"))
        elif op in STARTS:
            is_copy = op.startswith("ttg.")
            self.begin(name, writes=is_copy, by_proxy=not is_copy)
            self.groups[STARTS[op]][-1].append((name, is_copy))
            if not is_copy:
                self.groups[STARTS[op]].append([])
        elif op == "ttg.async_commit_group":
            self.groups["ttg.async_wait"].append([])
        elif op in self.groups:
            pending = int(re.search(r"= (\d+) :", line)[1])
            while len(self.groups[op]) - 1 > pending:
                for flight in self.groups[op].pop(0):
                    self.end(*flight, by_proxy=op != "ttg.async_wait")
        elif op.endswith("barrier"):
            self.unordered.clear()
        elif op == "ttng.fence_async_shared":
            self.unfenced.clear()

    def note_store(self, name, is_store):
        """A ring has no contents before its first store, and keeps them after it."""
        is_first = self.written.get(name) is not self.buffers[name]
        if is_store and (is_first or self.buffers[name][2]):
            self.written[name] = self.buffers[name]
            self.lost.discard(name)


def execute(text, seed):
    choices = random.Random(seed)
    lines = [line.strip() for line in text.splitlines()]
    labels = {
        m[0]: n for n, line in enumerate(lines) if (m := re.match(r"\^\w+", line))
    }
    machine, position = Machine(), labels["^bb0"] + 1
    while "tt.return" not in (line := lines[position]):
        position += 1
        op = re.match(r'(?:\S+ = )?"?([\w.]*)', line)[1]
        if op.startswith("cf."):
            position = labels[choices.choice(re.findall(r"\^\w+", line))] + 1
        else:
            machine.run(op, line)


def replan_all(options):
    kernels = []
    for seed in range(COUNT):
        writer = Writer(seed)
        writer.write_block([], 0, depth=2)
        kernels.append(ir.kernel(*writer.lines, ir.scratch("last", 0)))
    flags = ["--split-input-file", f"--smem-triton-replan={options}"]
    done = ir.run("// -----\n".join(kernels), *flags)
    assert done.returncode == 0, done.stderr
    # A plan that the verifier rejects would show only as such a remark.
    assert "the module keeps" not in done.stderr
    changed = [
        text for text in done.stdout.split("// -----") if "triton_offset" in text
    ]
    assert len(changed) > COUNT // 2
    return changed


def is_safe(text):
    try:
        for seed in range(12):
            execute(text, seed)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("options", ["", "effort=0"])
def test_every_path_is_safe(options):
    for text in replan_all(options):
        for seed in range(12):
            execute(text, seed)


def test_the_model_and_the_verifier_see_missing_barriers():
    unsafe = [text for text in replan_all("barrier=none") if not is_safe(text)]
    assert len(unsafe) > COUNT // 4
    done = ir.run("// -----\n".join(unsafe), "--split-input-file", "--smem-verify")
    assert done.stderr.count(": error: ") == len(unsafe)
