"""Re-planning of tensor memory, on small modules. No Triton is needed."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import json
import re

import modules as ir
import pytest
import tensor_modules as tm
from tensor_modules import (
    BARRIER,
    INIT,
    INVALIDATE,
    WAIT_FOR_LOADS,
    WAIT_FOR_STORES,
    alloc,
    load,
    mma,
    product,
    store,
    wait,
)

BOTH = [alloc("a", 0), alloc("c", 64)]
USE_C = [store("c"), load("c")]
SHARED, APART = 64, 128
IN_TURN = tm.kernel(*BOTH, store("a"), load("a"), *USE_C)


def get_columns(*lines):
    result = ir.replan(tm.kernel(*lines))
    assert not result.messages
    return tm.get_columns(result.text)


def list_ops(text):
    """The ops of tensor memory, with a plus on those that were added."""
    lines = (
        line for line in text.splitlines() if re.search(r"tmem_[lsw]|\.barrier", line)
    )
    return [
        "+" * ("smem.inserted" in line)
        + re.search(r"tmem_(\w+)|\.(barrier)", line)[0].removeprefix("tmem_").strip(".")
        + {"0": " load", "1": " store"}.get(
            (re.findall(r"kind = (\d)", line) or [0])[0], ""
        )
        for line in lines
    ]


@pytest.mark.parametrize(
    ("refill", "columns"),
    [
        ([store("a")], SHARED),
        ([store("a", "%p")], APART),
        (product("a"), SHARED),
        (product("a", accumulates="%true"), APART),
        (product("a", accumulates="%p"), APART),
        (product("a", predicate="%p"), APART),
        (['%v = "ttng.tmem_subslice"(%a) : (!tmem) -> !tmem', store("v")], APART),
    ],
)
def test_only_a_certain_and_whole_write_ends_old_contents(refill, columns):
    assert (
        get_columns(*BOTH, store("a"), load("a"), *USE_C, *refill, load("a")) == columns
    )


@pytest.mark.parametrize(
    ("multiply", "columns"),
    [
        ([mma("a")], APART),
        # The wait may be for an earlier phase.
        ([mma("a"), wait()], APART),
        ([mma("a"), wait(), INVALIDATE], SHARED),
        ([mma("a"), wait(), load("a")], SHARED),
        ([mma("a", predicate="%p"), wait("%p"), load("a")], SHARED),
        # Triton's pipeliner skips the wait of an empty stage, but not the load.
        ([mma("a"), wait("%p"), load("a")], APART),
        ([mma("a"), load("a")], APART),
        ([mma("a"), wait(), mma("a"), load("a")], APART),
    ],
)
def test_a_multiply_keeps_its_columns_until_it_is_known_to_end(multiply, columns):
    assert get_columns(*BOTH, INIT, *multiply, *USE_C, wait()) == columns


@pytest.mark.parametrize(("predicate", "columns"), [("%p", 128), ("%r", 256)])
def test_a_predicate_of_one_iteration_says_nothing_of_the_next(predicate, columns):
    buffers = [alloc("left", 0), alloc("a", 64), alloc("c", 128), INIT]
    body = [
        '%r = "arith.xori"(%p, %true) : (i1, i1) -> i1',
        wait(predicate),
        load("a"),
        *USE_C,
        store("left"),
        mma("a", left="left", predicate=predicate),
    ]
    loop = [ir.jump("loop"), "^loop:", *body, ir.branch("loop", "end"), "^end:"]
    assert get_columns(*buffers, *loop, wait(), INVALIDATE) == columns


def test_a_left_operand_lasts_as_long_as_its_multiply():
    buffers = [alloc("left", 0, value=True), alloc("a", 64), alloc("c", 128), INIT]
    started = [*buffers, mma("a", left="left")]
    assert get_columns(*started, *USE_C, wait(), load("a")) == 256
    assert get_columns(*started, wait(), INVALIDATE, *USE_C, load("a")) == 128


def test_a_hand_over_gets_a_barrier():
    ops = list_ops(ir.replan(IN_TURN).text)
    assert ops == ["store", "load", "+barrier", "store", "load"]


@pytest.mark.parametrize(
    ("between", "ops"),
    [
        ([], ["+wait load", "+barrier"]),
        ([BARRIER], ["+wait load"]),
        ([WAIT_FOR_LOADS, BARRIER], ["wait load"]),
        ([WAIT_FOR_STORES, BARRIER], ["+wait load", "wait store"]),
        # A barrier does nothing for a load that is still in flight.
        ([BARRIER, WAIT_FOR_LOADS], ["wait load", "+barrier"]),
    ],
)
def test_where_triton_has_waits_a_hand_over_gets_one_before_its_barrier(between, ops):
    first = [store("a"), WAIT_FOR_STORES, load("a")]
    last = [store("c"), WAIT_FOR_STORES, load("c"), WAIT_FOR_LOADS]
    found = list_ops(ir.replan(tm.kernel(*BOTH, *first, *between, *last)).text)
    assert found[len(first) : -len(last)] == ops


def test_a_hand_over_that_triton_has_made_is_ordered_too():
    """Triton before 3.8 does not order it."""
    first = [alloc("d", 0), store("d"), load("d")]
    ops = list_ops(
        ir.replan(tm.kernel(*first, *BOTH, store("a"), load("a"), *USE_C)).text
    )
    assert ops.count("+barrier") == 2


HALVES = [alloc("a", 0, row=0), alloc("c", 64, row=0), store("a"), store("c")]


def test_buffers_of_64_lanes_lie_side_by_side_with_no_barrier():
    result = ir.replan(tm.kernel(*HALVES, load("a"), load("c")))
    assert sorted(tm.get_places(result.text).values()) == [(0, 0), (0, 16)]
    assert not result.added


def test_a_left_operand_stays_in_the_half_of_its_accumulator():
    assert get_columns(*HALVES, *product("a", left="c"), load("a")) == APART


def make_pairs():
    """Two tied pairs, all live at once, that Triton has put into one half."""
    buffers = [
        alloc(name, 32 * n, 32, row=0, value=True) for n, name in enumerate("acde")
    ]
    return tm.kernel(
        *buffers, *product("a", left="c"), *product("d", left="e"), *map(load, "acde")
    )


def test_tied_buffers_change_halves_together():
    text = ir.replan(make_pairs()).text
    rows = {name: row for name, (_, row) in tm.get_places(text).items()}
    assert tm.get_columns(text) == 64
    assert rows["a"] == rows["c"] != rows["d"] == rows["e"]


def test_a_gain_counts_only_across_a_power_of_two():
    wide = alloc("w", 128, 288, value=True)
    text = tm.kernel(*BOTH, wide, store("a"), load("a"), *USE_C, load("w"))
    assert tm.get_places(ir.replan(text).text) == tm.get_places(text)


@pytest.mark.parametrize(("shared", "columns"), [(1024, 256), (200_000, 512)])
def test_for_occupancy_columns_are_saved_only_where_they_bind(shared, columns):
    buffers = [alloc("a", 0, 256), alloc("c", 256, 256)]
    scratch = ir.scratch("s", 2048, size=shared)
    text = tm.kernel(scratch, *buffers, store("a"), load("a"), *USE_C)
    assert tm.get_columns(ir.replan(text, "objective=occupancy").text) == columns


@pytest.mark.parametrize(("columns", "is_changed"), [(128, True), (512, False)])
def test_for_occupancy_bytes_are_saved_only_where_they_bind(columns, is_changed):
    scratches = [ir.scratch(f"s{n}", 2048 + n * 65536, size=65536) for n in range(3)]
    text = tm.kernel(alloc("a", 0, columns, value=True), *scratches, load("a"))
    assert (
        "smem.triton_offset" in ir.replan(text, "objective=occupancy").text
    ) == is_changed


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            IN_TURN.replace(load("a"), ir.use("ttng.new_op", "a", kind="!tmem")),
            "unknown",
        ),
        (
            IN_TURN.replace("allocation.columns = 64 : i32,", "", 1),
            "size of this buffer",
        ),
        (
            IN_TURN.replace("ttg.shared =", '"ttg.num-ctas" = 2 : i32, ttg.shared ='),
            "cluster",
        ),
        (IN_TURN.replace('"public"', '"private"'), "outside the kernel"),
        (
            tm.kernel(
                alloc("a", 0, row=0),
                alloc("c", 64),
                '%v = "ttg.memdesc_reinterpret"(%a) : (!tmem) -> !tmem',
                store("v"),
                load("v"),
                *USE_C,
            ),
            "both halves",
        ),
    ],
)
def test_doubt_keeps_tritons_placement_and_says_why(text, reason):
    result = ir.replan(text)
    assert tm.get_places(result.text) == tm.get_places(text)
    assert re.search(f"keeps Triton's placement: .*{reason}", result.messages)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("col_offset = 64", "col_offset = 66", "must be a multiple of 4"),
        ("col_offset = 64", "col_offset = 68", "ends at column 132"),
        ("row_offset = 0", "row_offset = 16", "must be 0 with 128 lanes"),
        ("lanes = 128", "lanes = 32", "must be 64 or 128"),
        ("columns = 64 : i32", 'columns = "wide"', "must be from 0 to 65535"),
        ("size = 128 : i32", "size = -1 : i32", "must be an integer"),
    ],
)
def test_a_malformed_place_is_an_error(right, wrong, message):
    done = ir.run(IN_TURN.replace(right, wrong), "--smem-triton-replan")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def verify(text):
    return ir.run(text, "--smem-verify").stderr


def test_the_verifier_finds_each_planted_fault():
    first = [store("a"), WAIT_FOR_STORES, load("a")]
    text = ir.replan(tm.kernel(*BOTH, *first, *USE_C, WAIT_FOR_LOADS)).text
    assert not verify(text)
    added = [line for line in text.splitlines() if "smem.inserted" in line]
    assert len(added) >= 2
    for line in added[:2]:
        assert "error" in verify(text.replace(line, "", 1))
    assert "cannot allocate 96" in verify(
        text.replace("memory_size = 64", "memory_size = 96")
    )

    pairs = ir.replan(make_pairs()).text
    places = tm.get_places(pairs)
    assert not verify(pairs)
    assert "error" in verify(tm.move(pairs, "c", *places["a"]))
    swapped = tm.move(tm.move(pairs, "c", *places["e"]), "e", *places["c"])
    assert "the other half of the lanes" in verify(swapped)


def test_the_report_has_both_memories():
    def report(text):
        done = ir.run(text, "--smem-report=format=json output=-", "-o", "/dev/null")
        return json.loads(done.stdout)

    wide = tm.kernel(
        alloc("a", 0, 256), alloc("c", 256, 288), store("a"), load("a"), *USE_C
    )
    before, after = report(wide), report(ir.replan(wide).text)
    assert (before["fits"], after["fits"]) == (False, True)
    tensor = before["kernels"][0]["tensor_memory"]
    assert (tensor["columns"], tensor["least_columns"], tensor["limit"]) == (
        544,
        512,
        512,
    )
    assert [(b["offset"], b["size"], b["live_at_peak"]) for b in tensor["buffers"]] == [
        (0, 256, False),
        (256, 288, True),
    ]
    blocks = [r["kernels"][0]["occupancy"]["resident_blocks"] for r in (before, after)]
    assert blocks == [0, 1]
