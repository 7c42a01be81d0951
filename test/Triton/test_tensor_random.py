"""Random modules of tensor memory, re-planned and then executed one path at a time by a
model that shares no code with us."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import os
import random
import re

import modules as ir
import pytest
import tensor_modules as tm

COUNT = int(os.environ.get("SMEM_RANDOM_MODULES", "300"))


class Writer:
    """Writes a kernel whose buffers are all hoisted, and lie side by side. With
    `has_waits`, as in Triton 3.9, a load or a store lasts until a wait."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_waits = seed % 2 == 1
        self.blocks = 0
        self.lines, self.rows = [], {}
        column = 0
        for number in range(self.random.randint(3, 7)):
            name, columns = f"t{number}", self.random.choice([32, 32, 64, 96])
            self.rows[name] = self.random.choice([None, 0, 16])
            self.lines.append(tm.alloc(name, column, columns, self.rows[name]))
            column += columns
        self.write_block(depth=2)
        self.lines += [tm.WAIT_FOR_LOADS, tm.WAIT_FOR_STORES] * self.has_waits

    def write_multiply(self, name):
        alike = [n for n, row in self.rows.items() if row == self.rows[name]]
        left = self.random.choice(alike)
        accumulates = self.random.choice(["%false", "%false", "%true", "%p"])
        predicate = self.random.choice(["%true"] * 5 + ["%p"])
        self.lines += [tm.store(left)] * (left != name)
        self.lines += [
            tm.INIT,
            tm.mma(name, accumulates, predicate, left != name and left),
        ]
        others = [n for n in self.rows if n not in (name, left)]
        if self.random.random() < 0.3:
            self.lines.append(tm.store(self.random.choice(others)))
        self.lines += [tm.wait(), tm.load(name), tm.INVALIDATE]

    def write_block(self, depth):
        for _ in range(self.random.randint(2, 5)):
            name = self.random.choice(list(self.rows))
            kind = self.random.choice("uuuummmslbw" + "io" * depth)
            if kind in "io":
                self.write_control(kind == "o", depth - 1)
            elif kind == "m":
                self.write_multiply(name)
            elif kind == "w" and self.has_waits:
                self.lines.append(
                    self.random.choice([tm.WAIT_FOR_LOADS, tm.WAIT_FOR_STORES])
                )
            else:
                self.lines += {
                    "u": [tm.store(name), tm.load(name)],
                    "s": [tm.store(name, self.random.choice(["%true", "%p"]))],
                    "l": [tm.load(name)],
                }.get(kind, [tm.BARRIER])

    def write_control(self, is_loop, depth):
        self.blocks += 4
        head, body, other, end = (f"bb{self.blocks + n}" for n in range(4))
        # The verifier knows that two branches on one value go the same way.
        choice = f'%{head} = "tt.choice"() : () -> i1'
        self.lines += [ir.jump(head), f"^{head}:", choice]
        self.lines += [ir.branch(body, other, f"%{head}"), f"^{body}:"]
        self.write_block(depth)
        self.lines += [ir.jump(head if is_loop else end), f"^{other}:"]
        self.write_block(0)
        self.lines += [ir.jump(end), f"^{end}:"]


class Machine:
    def __init__(self, has_waits, choices):
        self.has_waits, self.choices = has_waits, choices
        self.cells, self.rows, self.constants = {}, {}, {}
        self.written, self.lost = set(), set()
        self.flights = {"load": [], "store": [], "multiply": []}
        self.unordered = []

    def holds(self, value):
        return self.constants.get(value, self.choices.random() < 0.5)

    def start(self, queue, name, writes):
        def find_rivals(accesses):
            return [
                other
                for other, other_writes in accesses
                if other != name
                and (writes or other_writes)
                and self.cells[other] & self.cells[name]
            ]

        for flights in self.flights.values():
            assert not find_rivals(flights), "in flight"
        assert not find_rivals(self.unordered), "no barrier"
        if writes:
            self.lost |= set(find_rivals((other, True) for other in self.written))
            self.lost.discard(name)
            self.written.add(name)
        else:
            assert name not in self.lost, "overwritten"
        self.flights[queue].append((name, writes))
        if queue != "multiply" and not self.has_waits:
            self.end(queue)

    def end(self, queue):
        self.unordered += self.flights[queue]
        self.flights[queue].clear()

    def declare(self, name, line):
        column, row, columns, lanes = (
            int(re.search(rf"{key} = (\d+)", line)[1])
            for key in ("col_offset", "row_offset", "columns", "lanes")
        )
        self.rows[name] = rows = {row} if lanes == 64 else {0, 16}
        self.cells[name] = {
            (r, c) for r in rows for c in range(column, column + columns)
        }

    def multiply(self, left, _, name, accumulates, predicate, *mbarrier):
        if not self.holds(predicate):
            return
        if left in self.cells:
            assert self.rows[left] == self.rows[name], "in other lanes"
            self.start("multiply", left, writes=False)
        if self.holds(accumulates):
            self.start("multiply", name, writes=False)
        self.start("multiply", name, writes=True)

    def run(self, op, line):
        values = re.findall(r"%\w+", line)
        if op == "arith.constant":
            self.constants[values[0]] = "true" in line.partition("=")[2]
        elif op == "ttng.tmem_alloc":
            self.declare(values[0], line)
        elif op == "ttng.tmem_load":
            self.start("load", values[1], writes=False)
        elif op == "ttng.tmem_store" and self.holds(values[2]):
            self.start("store", values[0], writes=True)
        elif op == "ttng.tc_gen5_mma":
            self.multiply(*values)
        elif op == "ttng.tmem_wait":
            self.end("load" if "kind = 0" in line else "store")
        elif op == "ttng.wait_barrier":
            self.end("multiply")
        elif op in ("gpu.barrier", "ttg.local_barrier"):
            self.unordered.clear()


def execute(text, seed):
    choices = random.Random(seed)
    lines = [line.strip() for line in text.splitlines()]
    labels = {
        m[0]: n for n, line in enumerate(lines) if (m := re.match(r"\^\w+", line))
    }
    machine, position = Machine("tmem_wait" in text, choices), labels["^bb0"] + 1
    while "tt.return" not in (line := lines[position]):
        position += 1
        op = re.match(r'(?:\S+ = )?"?([\w.]*)', line)[1]
        if op.startswith("cf."):
            position = labels[choices.choice(re.findall(r"\^\w+", line))] + 1
        else:
            machine.run(op, line)
    used = max(column for cells in machine.cells.values() for _, column in cells)
    assert used < tm.get_columns(text) <= 512


def replan_all(options):
    kernels = [tm.kernel(*Writer(seed).lines) for seed in range(COUNT)]
    flags = ["--split-input-file", f"--smem-triton-replan={options}"]
    done = ir.run("// -----\n".join(kernels), *flags)
    # A plan that the verifier rejects would show only as a remark.
    assert (done.returncode, done.stderr) == (0, "")
    texts = done.stdout.split("// -----")
    changed = [text for text in texts if re.search("tmem_alloc.*triton_offset", text)]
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


def plant_faults(text, choices):
    """One added op is left out, and one buffer is moved onto another."""
    lines = text.splitlines()
    added = [n for n, line in enumerate(lines) if "smem.inserted" in line]
    if added:
        left_out = choices.choice(added)
        yield "\n".join(lines[:left_out] + lines[left_out + 1 :])
    places = tm.get_places(text)
    moved, other = choices.sample(sorted(places), 2)
    yield tm.move(text, moved, *places[other])


def test_the_verifier_finds_each_fault_that_the_model_does():
    choices = random.Random(0)
    faulty = (each for text in replan_all("") for each in plant_faults(text, choices))
    unsafe = [text for text in faulty if not is_safe(text)]
    assert len(unsafe) > COUNT // 2
    done = ir.run("\n// -----\n".join(unsafe), "--split-input-file", "--smem-verify")
    assert done.stderr.count(": error: ") == len(unsafe)
