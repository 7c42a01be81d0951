"""Each part of the pass changes a plan for the better, or enforces its limit."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import json
import re
from pathlib import Path

import jsonschema
import pytest

from smem_dev import networks
from smem_dev.spaces.drive import assign, bufferize, digests
from smem_dev.spaces.generate import generate
from smem_dev.tools import run

T = "memref<32x32xi32>"
SIZE = 4096
# A product of two takes 1024 ns, and a copy of one 148.
MACHINE = "compute-rate=64"
WHOLE = "split=false windows=false"


def function(parameters, *lines):
    """A parameter without a type has the type T. All memrefs are distinct."""
    typed = ", ".join(p if ":" in p else f"{p}: {T}" for p in parameters.split("; "))
    typed = re.sub(r">(?=, %|$)", "> {llvm.noalias}", typed)
    constants = [f"%c{n} = arith.constant {n} : index" for n in (0, 1, 8, 32)]
    body = [*constants, "%one = arith.constant 1 : i32", *lines, "return"]
    return f"func.func @main({typed}) {{\n" + "\n".join(body) + "\n}"


def new(name, attributes=""):
    return (
        f"{name} = memref.alloc() {attributes} : {T}\n"
        f"linalg.fill ins(%one : i32) outs({name} : {T})"
    )


def op(name, a, b, out, types=(T, T, T)):
    return (
        f"linalg.{name} ins({a}, {b} : {types[0]}, {types[1]}) outs({out} : {types[2]})"
    )


def busy(name="%z"):
    """Computes, and leaves most of the bandwidth."""
    return op("matmul", "%p", "%p", name)


def plan(text, capacity, options=""):
    """Also checks that the result is the same."""
    result = assign(text, capacity, f"{MACHINE} {options}")
    modules = [
        run(["smem-opt"], text).stdout,
        result.lower("start"),
        result.lower("wait"),
    ]
    assert len(set(digests(modules))) == 1
    assert result.size <= capacity
    return result


def events(result):
    """The ops in order, with each copy as its kind and its buffer's number."""
    found = []
    for line in result.text.splitlines():
        if copy := re.search(r"smem\.copy_(\w+) .*smem.buffer = (\d+)", line):
            kind = "in" if line.endswith(", 1>") else "out"
            found.append((f"{copy[1]} {kind}", int(copy[2])))
        elif name := re.match(r"\s+(linalg\.\w+|memref\.copy|scf\.for)", line):
            found.append((name[1], None))
    return found


def kinds(result):
    return [kind for kind, _ in events(result)]


def report(result):
    flags = ["--smem-report=format=json output=-", "-o", "/dev/null"]
    return json.loads(run(["smem-opt", *flags], result.text).stdout)


def reasons(result):
    return [
        b["slow_because"] for b in report(result)["kernels"][0]["assignment"]["buffers"]
    ]


OVERLAP = function("%w; %y; %p; %z", busy(), op("add", "%w", "%y", "%y"))


def test_a_prefetch_overlaps_the_op_before():
    result = plan(OVERLAP, SIZE, WHOLE)
    assert kinds(result)[:3] == ["start in", "linalg.matmul", "wait in"]
    assert result.time < plan(OVERLAP, SIZE, "strategy=pin").time


def test_the_simulator_agrees_with_a_sum_by_hand():
    text = function("%w; %v; %y; %p; %z", busy(), op("add", "%w", "%v", "%y"))
    result = plan(text, SIZE, f"{WHOLE} max-evictions=0")
    product = 2 * 32**3 / 64
    assert result.time_before == product + 3 * SIZE / 32
    assert result.time == product + 2 * SIZE / 32 + SIZE / 512


def test_copies_lower_to_dma():
    lowered = plan(OVERLAP, SIZE, WHOLE).lower("dma")
    assert re.search(r"dma_start.*linalg\.matmul.*dma_wait", lowered, re.DOTALL)
    assert len(set(digests([lowered, run(["smem-opt"], OVERLAP).stdout]))) == 1


def test_the_buffer_that_saves_more_gets_the_room():
    text = function(
        "%y",
        new("%rare"),
        new("%often"),
        *[op("add", "%often", "%y", "%often")] * 3,
        op("add", "%rare", "%often", "%y"),
    )
    [_, rare, often] = reasons(plan(text, SIZE, WHOLE))
    assert "other buffers save more" in rare
    assert often is None


def test_a_machine_decides_what_pays():
    assert "start in" not in kinds(plan(OVERLAP, SIZE, f"{WHOLE} copy-latency=5000"))


# %a is needed early and late, and %b between.
TURNS = function(
    "%y; %p; %z",
    new("%a"),
    *[op("add", "%a", "%a", "%a")] * 2,
    busy(),
    new("%b"),
    *[op("add", "%b", "%b", "%b")] * 4,
    op("add", "%b", "%y", "%y"),
    busy(),
    *[op("add", "%a", "%a", "%a")] * 3,
    op("add", "%a", "%y", "%y"),
)


def test_a_buffer_is_evicted_and_prefetched():
    result = plan(TURNS, SIZE, WHOLE)
    moves = [kind for kind, buffer in events(result) if buffer == 3]
    assert moves == ["start out", "wait out", "start in", "wait in"]
    assert result.time < plan(TURNS, SIZE, "strategy=pin").time


def test_a_buffer_that_cannot_be_evicted_is_rolled_back():
    result = plan(TURNS, SIZE, f"{WHOLE} max-evictions=0")
    assert "start out" not in kinds(result)
    assert result.time > plan(TURNS, SIZE, WHOLE).time


def test_unchanged_data_is_not_written_back_even_in_a_loop():
    trip = [
        busy(),
        *[op("add", "%w", "%y", "%y")] * 3,
        busy(),
        *[op("add", "%v", "%y", "%y")] * 3,
    ]
    loop = ["scf.for %i = %c0 to %c8 step %c1 {", *trip, "}"]
    text = function("%y; %p; %z", new("%w"), new("%v"), *loop)
    result = plan(text, 2 * SIZE, WHOLE)
    inside = events(result)[kinds(result).index("scf.for") :]
    assert {buffer for kind, buffer in inside if kind == "start in"} >= {3, 4}
    assert not {buffer for kind, buffer in inside if kind == "start out"} & {3, 4}


@pytest.mark.parametrize(
    ("options", "overlapped"),
    [
        ("", 1),
        ("preferred-overlap=14", 3),
        ("least-overlap=8", 2),
        ("preferred-overlap=14 greatest-overlap=8", 2),
    ],
)
def test_a_prefetch_starts_within_the_overlaps(options, overlapped):
    text = function("%w; %v; %y; %p; %z", *[busy()] * 4, op("add", "%w", "%v", "%y"))
    order = kinds(plan(text, SIZE, f"{WHOLE} effort=0 max-evictions=0 {options}"))
    assert order.index("wait in") - order.index("start in") - 1 == overlapped


def count_in_flight(result, direction):
    most = now = 0
    for kind in kinds(result):
        now += (kind == f"start {direction}") - (kind == f"wait {direction}")
        most = max(most, now)
    return most


MANY = function(
    "%a; %b; %c; %d; %y; %x; %p; %z",
    busy(),
    op("add", "%a", "%b", "%y"),
    op("add", "%c", "%d", "%x"),
    busy(),
)


@pytest.mark.parametrize(
    ("option", "direction"), [("max-prefetches", "in"), ("max-evictions", "out")]
)
def test_copies_in_flight_are_limited(option, direction):
    assert count_in_flight(plan(MANY, 6 * SIZE, WHOLE), direction) > 1
    assert count_in_flight(plan(MANY, 6 * SIZE, f"{WHOLE} {option}=1"), direction) == 1


def is_fifo(result):
    starts, waits = (
        [
            (kind.split()[1], buffer)
            for kind, buffer in events(result)
            if kind.startswith(end)
        ]
        for end in ("start", "wait")
    )
    return starts == waits


@pytest.mark.parametrize("seed", [23, 28])
def test_first_in_first_out(seed):
    options = f"{WHOLE} compute-rate=4 copy-latency=1 loops=false slices=1"
    assert not is_fifo(assign(generate(seed), 1024, options))
    ordered = assign(generate(seed), 1024, f"{options} fifo")
    assert is_fifo(ordered)
    assert count_in_flight(ordered, "in") > 1


def test_a_copy_shares_bandwidth_with_ops():
    """The first op leaves none, so a prefetch would only move the time."""
    text = function(
        "%a; %b; %c; %w; %v; %y",
        op("add", "%a", "%b", "%c"),
        op("add", "%w", "%v", "%y"),
    )
    result = plan(text, 8 * SIZE, WHOLE)
    assert "start in" not in kinds(result)
    assert result.time == result.time_before


def test_arguments_and_results_keep_their_types():
    text = f"""func.func @main(%x: {T}) -> {T} {{
      %y = memref.alloc() : {T}
      {op("add", "%x", "%x", "%y")} {op("add", "%y", "%y", "%y")}
      {op("add", "%y", "%x", "%y")}
      return %y : {T}
    }}"""
    result = assign(text, 4 * SIZE)
    assert f"@main(%arg0: {T}) -> {T}" in result.text
    assert kinds(result)[-1] == "wait out"


@pytest.mark.parametrize(
    ("rare", "often", "is_rare_fast"),
    [
        ('{smem.memory = "fast"}', "", True),
        ("", '{smem.memory = "slow"}', True),
        ("", "", False),
    ],
)
def test_pins(rare, often, is_rare_fast):
    uses = [op("add", "%often", "%y", "%often")] * 3 + [
        op("add", "%rare", "%often", "%y")
    ]
    text = function("%y", new("%rare", rare), new("%often", often), *uses)
    found = reasons(plan(text, SIZE, f"{WHOLE} max-prefetches=0"))
    assert (found[1] is None, found[2] is None) == (is_rare_fast, not is_rare_fast)


def test_an_op_forbids_fast_memory():
    use = op("add", "%a", "%y", "%y").replace(
        " ins", " {smem.slow_operands = array<i32: 0>} ins"
    )
    result = plan(function("%y", new("%a"), use), 4 * SIZE)
    assert re.search(rf"slow_operands.*ins\(%\w+, %\w+ : {T},", result.text)


def test_the_arms_of_a_branch_share_one_offset():
    arms = [f"{new(name)}\nscf.yield {name} : {T}" for name in ("%a", "%b")]
    text = function(
        "%y; %c: i1",
        f"%m = scf.if %c -> {T} {{ {arms[0]} }} else {{ {arms[1]} }}",
        op("add", "%m", "%y", "%y"),
    )
    result = plan(text, SIZE, WHOLE)
    assert re.findall(r"memref.alloc.*smem.offset = (\d+)", result.text) == ["0", "0"]
    assert result.time < result.time_before


def test_repacking():
    text = bufferize(networks.cnn(side=6, channels=4).text)
    options = f"{WHOLE} compute-rate=16 copy-latency=1 effort=0"
    pairs = [
        [
            assign(text, capacity, f"{options} repack={on}").time
            for on in ("true", "false")
        ]
        for capacity in range(2000, 4000, 250)
    ]
    assert any(packed < greedy for packed, greedy in pairs)


def test_slices_claim_space_piece_by_piece():
    half = "memref<16x32xi32>"
    text = function(
        f"%w; %y; %q: {half}; %p",
        f'%s = memref.alloc() {{smem.memory = "fast"}} : {half}',
        f"linalg.fill ins(%one : i32) outs(%s : {half})",
        op("matmul", "%s", "%p", "%q", (half, T, half)),
        *[op("add", "%w", "%w", "%y")] * 2,
    )
    sliced = plan(text, SIZE, WHOLE)
    assert "smem.join" in sliced.text
    assert "reinterpret_cast" not in sliced.lower("start")
    assert sliced.time < plan(text, SIZE, f"{WHOLE} slices=1").time


def test_a_window_of_an_operand_that_is_too_large():
    result = plan(OVERLAP, SIZE // 2, "split=false")
    assert re.search(r"smem.copy_start %subview.* to memref<4x32xi32, 1>", result.text)
    assert result.time < plan(OVERLAP, SIZE // 2, WHOLE).time


def test_weights_stay_between_calls():
    text = function(f"%w: {T} {{smem.constant}}; %x; %y", op("add", "%w", "%x", "%y"))
    kept = plan(text, SIZE, "keep-weights")
    assert re.search(r"memref.global .*: memref<32x32xi32, 1>", kept.text)
    assert kept.size == 0
    assert kept.time < plan(text, SIZE).time


def test_a_prefetch_crosses_trips():
    whole, tile = "memref<256x32xi32>", "memref<32x32xi32, strided<[32, 1], offset: ?>>"
    text = function(
        f"%w: {whole}; %y; %p; %z",
        "scf.for %i = %c0 to %c8 step %c1 {",
        "%row = arith.muli %i, %c32 : index",
        f"%t = memref.subview %w[%row, 0] [32, 32] [1, 1] : {whole} to {tile}",
        op("add", "%t", "%y", "%y", (tile, T, T)),
        busy(),
        "}",
    )
    result = plan(text, 2 * SIZE, WHOLE)
    inside = kinds(result)[kinds(result).index("scf.for") + 1 :]
    assert inside[:4] == ["wait in", "linalg.add", "start in", "linalg.matmul"]
    assert result.time < plan(text, 2 * SIZE, f"{WHOLE} loops=false").time


def test_a_loop_is_unrolled_for_two_buffers():
    whole, tile = "memref<256x32xi32>", "memref<32x32xi32, strided<[32, 1], offset: ?>>"
    text = function(
        f"%w: {whole}; %y; %p",
        "scf.for %i = %c0 to %c8 step %c1 {",
        "%row = arith.muli %i, %c32 : index",
        f"%t = memref.subview %w[%row, 0] [32, 32] [1, 1] : {whole} to {tile}",
        op("matmul", "%t", "%t", "%y", (tile, tile, T)),
        "}",
    )
    options = f"{WHOLE} compute-rate=400"
    result = assign(text, 3 * SIZE, options)
    assert kinds(result).count("linalg.matmul") == 2
    assert result.time < assign(text, 3 * SIZE, f"{options} loops=false").time
    assert (
        len(set(digests([result.lower("wait"), run(["smem-opt"], text).stdout]))) == 1
    )


def test_a_repetition_gets_one_steady_trip():
    text = bufferize(networks.transformer(blocks=12).text)
    times = [
        assign(text, 100000, f"{WHOLE} loops={on}").time for on in ("true", "false")
    ]
    assert times[0] < times[1]


def test_a_copy_for_little_use_is_undone():
    text = function(
        "%w; %y: memref<2x32xi32>; %p; %z",
        busy(),
        "scf.for %i = %c0 to %c32 step %c1 {",
        f"%v = vector.load %w[%i, %c0] : {T}, vector<4xi32>",
        "vector.store %v, %y[%c0, %c0] : memref<2x32xi32>, vector<4xi32>",
        "}",
    )
    assert ("start in", 0) in events(plan(text, SIZE, f"{WHOLE} least-use=0"))
    undone = plan(text, SIZE, WHOLE)
    assert ("start in", 0) not in events(undone)
    assert "use too little" in reasons(undone)[0]


def test_a_buffer_is_split():
    text = function(
        "%y", new("%a"), op("add", "%a", "%y", "%a"), op("add", "%a", "%y", "%y")
    )
    result = plan(text, SIZE // 2, "windows=false")
    assert kinds(result).count("linalg.fill") > 1
    assert result.time < plan(text, SIZE // 2, WHOLE).time


def make_copies(source=T, target=""):
    return function(
        f"%w: {source}; %y; %p; %z",
        busy(),
        f"%a = memref.alloc() {target} : {T}",
        f"memref.copy %w, %a : {source} to {T}",
        op("add", "%a", "%a", "%a"),
        f"memref.copy %a, %y : {T} to {T}",
        busy(),
    )


def test_linked_copies_become_asynchronous():
    result = plan(make_copies(), SIZE, WHOLE)
    assert "memref.copy" not in kinds(result)
    assert result.time < plan(make_copies(), SIZE, f"{WHOLE} replace-copies=false").time


def test_linked_copies_are_replaced_all_or_none():
    result = plan(make_copies(), SIZE, f"{WHOLE} max-evictions=0")
    assert kinds(result).count("memref.copy") == 2


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (make_copies(source="memref<32x32xi32, strided<[1, 32]>>"), 1),
        (make_copies(target='{smem.memory = "fast"}'), 2),
    ],
    ids=["layout", "preassigned"],
)
def test_a_copy_that_does_not_qualify_stays(text, left):
    assert kinds(plan(text, SIZE, WHOLE)).count("memref.copy") == left


def test_a_slice_becomes_asynchronous():
    whole, tile = "memref<64x32xi32>", "memref<32x32xi32, strided<[32, 1], offset: 64>>"
    text = function(
        f"%w: {whole}; %y; %p; %z",
        busy(),
        f"%t = memref.subview %w[2, 0] [32, 32] [1, 1] : {whole} to {tile}",
        f"%a = memref.alloc() : {T}",
        f"linalg.copy ins(%t : {tile}) outs(%a : {T})",
        *[op("add", "%a", "%y", "%y")] * 2,
    )
    assert kinds(plan(text, SIZE, WHOLE))[:2] == ["start in", "linalg.matmul"]


def test_the_report_has_the_moves():
    described = report(plan(TURNS, SIZE, WHOLE))
    schema = Path(__file__).parents[2] / "docs" / "report.schema.json"
    jsonschema.validate(described, json.loads(schema.read_text()))
    moved = described["kernels"][0]["assignment"]["buffers"][3]
    assert [move["kind"] for move in moved["moves"]] == ["eviction", "prefetch"]
    assert len(moved["stays"]) == 2
    assert all(move["start"] < move["wait"] for move in moved["moves"])


def test_a_second_run_changes_nothing():
    once = assign(run(["smem-opt"], generate(3)).stdout, 1024).text
    assert assign(once, 1024).text == once
