"""What each kind of Triton's ops means for a plan. Needs no Triton."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import re

import pytest
from modules import (
    TILE,
    alloc,
    bare,
    branch,
    buffer,
    filled,
    function,
    index,
    jump,
    kernel,
    load,
    module,
    replan,
    run,
    scratch,
    store,
    use,
)

SHARED, APART = TILE, 2 * TILE
COMMIT = bare("ttg.async_commit_group")
COPY = use("ttg.async_copy_global_to_local", "a")
TMA_STORE = use("ttng.async_tma_copy_local_to_global", "a")
INIT = use("ttng.init_barrier", "m", kind="!mbar")
INVALIDATE = use("ttng.inval_barrier", "m", kind="!mbar")
DEALLOCATE = use("ttg.local_dealloc", "a")
TMEM_COPY = use("ttng.tmem_copy", "a")
TCGEN05_COMMIT = use("ttng.tc_gen5_commit", "m", kind="!mbar")
TRUE = '%true = "arith.constant"() <{value = true}> : () -> i1'
HOLE = (filled("a", 0), load("a"), scratch("b", TILE), store("a"), load("a"))


def wait_for_copies(pending):
    return bare("ttg.async_wait", f"num = {pending} : i32")


def wgmma(is_async):
    return use("ttng.warp_group_dot", "a", f"isAsync = {is_async}")


def wait_for_wgmma(pending):
    return bare("ttng.warp_group_dot_wait", f"pendings = {pending} : i32")


def tma_load(predicate="%true"):
    return (
        f'"ttng.async_tma_copy_global_to_local"(%i, %m, %a, {predicate})'
        " : (i32, !mbar, !tile, i1) -> ()"
    )


def mma(predicate, signals="%true"):
    return (
        f'"ttng.tc_gen5_mma"(%a, %a, {predicate}, %m, {signals}) <{{is_async, '
        "operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 1, 1, 1>}>"
        " : (!tile, !tile, i1, !mbar, i1) -> ()"
    )


def wait_at_mbarrier(predicate="%true"):
    return (
        f'"ttng.wait_barrier"(%m, %i, {predicate}) '
        "<{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> : (!mbar, i32, i1) -> ()"
    )


def specialize(default, partition, attributes=""):
    """`%a` is captured, as `%c`."""
    return "\n".join(
        [
            '"ttg.warp_specialize"(%a, %x) <{partitionNumWarps = array<i32: 4>}> ({',
            *default,
            bare("ttg.warp_yield"),
            '}, { "ttg.warp_specialize.partitions"() ({',
            "^partition(%c: !tile, %y: !data):",
            *(line.replace("%x", "%y") for line in partition),
            bare("ttg.warp_return"),
            f"}}) : () -> () }}) {attributes} : (!tile, !data) -> ()",
        ]
    )


def test_a_buffer_is_free_between_its_load_and_its_refill():
    result = replan(kernel(*HOLE))
    assert result.offsets == {"a": 0, "b": 0}
    assert result.bytes == SHARED
    assert result.added == [
        ("barrier", "ttg.convert_layout"),
        ("barrier", "ttg.local_store"),
    ]


@pytest.mark.parametrize(("kind", "size"), [("!slot", TILE), ("!ring", 3 * TILE)])
def test_only_the_single_slot_is_the_whole_buffer(kind, size):
    lines = [alloc("a", 0, kind), index("v", "a", kind), store("v"), load("v")]
    lines += [scratch("b", 2 * TILE), store("v"), load("v")]
    assert replan(kernel(*lines)).bytes == size


@pytest.mark.parametrize(("is_reinterpreted", "size"), [(False, SHARED), (True, APART)])
def test_a_store_leaves_the_padding_to_another_layout(is_reinterpreted, size):
    view = '%v = "ttg.memdesc_reinterpret"(%a) : (!tile) -> !tile'
    text = kernel(*HOLE, *[view] * is_reinterpreted)
    assert replan(text.replace("swizzled_shared", "padded_shared")).bytes == size


def test_a_subslice_is_no_overwrite():
    part = '%v = "ttg.memdesc_subslice"(%a) : (!tile) -> !tile'
    lines = [filled("a", 0), part, scratch("b", TILE), store("v"), load("a")]
    assert replan(kernel(*lines)).bytes == APART


@pytest.mark.parametrize(
    "choice",
    [
        ['%v = "arith.select"(%p, %a, %c) : (i1, !tile, !tile) -> !tile'],
        ['"cf.br"(%a)[^next] : (!tile) -> ()', "^next(%v: !tile):"],
        ['%v = "ttg.memdesc_trans"(%a) : (!tile) -> !tile'],
        ['%v = "ttng.warp_group_dot_wait"(%a) : (!tile) -> !tile'],
    ],
)
def test_aliases_keep_a_buffer_alive(choice):
    lines = [filled("a", 0), alloc("c", 0), *choice, scratch("b", TILE), load("v")]
    offsets = replan(kernel(*lines)).offsets
    assert offsets["a"] != offsets["b"]


def test_triton_synchronises_buffers_that_overlap_as_before():
    result = replan(kernel(scratch("a", TILE), scratch("b", TILE)))
    assert (result.bytes, result.added) == (SHARED, [])


def test_an_overlap_at_another_distance_is_ours_to_synchronise():
    result = replan(kernel(scratch("a", 0), scratch("b", TILE // 2)))
    assert (result.bytes, result.added) == (SHARED, [("barrier", "ttg.convert_layout")])


@pytest.mark.parametrize(
    ("between", "added"),
    [
        (bare("gpu.barrier"), 0),
        (bare("ttg.local_barrier"), 0),
        (bare("ttg.barrier", "addrSpace = 31 : i32"), 0),
        (bare("ttg.barrier", "addrSpace = 6 : i32"), 1),
        (bare("ttg.barrier", "addrSpace = 31 : i32, relaxed"), 1),
        ('"gpu.barrier"() {address_spaces = []} : () -> ()', 1),
        ('"gpu.barrier"() {relaxed} : () -> ()', 1),
        (bare("ttng.cluster_wait"), 1),
        ('"ttg.convert_layout"(%x) : (!data) -> !data', 1),
    ],
)
def test_what_counts_as_a_barrier(between, added):
    result = replan(kernel(scratch("a", 0), between, scratch("b", TILE)))
    assert (result.bytes, len(result.added)) == (SHARED, added)


def test_an_op_with_scratch_is_no_barrier():
    lines = [scratch("a", 0), scratch("c", 0), scratch("b", TILE)]
    assert replan(kernel(*lines)).added == [("barrier", "ttg.convert_layout")]


@pytest.mark.parametrize(
    ("lines", "size"),
    [
        ([COPY, COMMIT], APART),
        ([COPY, wait_for_copies(0)], APART),
        ([COPY, bare("ttg.async_commit_group", "lazy"), wait_for_copies(0)], APART),
        ([COPY, COMMIT, wait_for_copies(0)], SHARED),
        ([COPY, COMMIT, wait_for_copies(0).replace("num =", "lazy, num =")], APART),
        ([COPY, COMMIT, wait_for_copies(1)], APART),
        ([COPY, COMMIT, COMMIT, wait_for_copies(1)], SHARED),
        ([COPY, COMMIT, DEALLOCATE], APART),
        ([TMA_STORE], APART),
        ([TMA_STORE, COMMIT, wait_for_copies(0)], APART),
        ([TMA_STORE, bare("ttng.async_tma_store_wait", "pendings = 1")], APART),
        ([TMA_STORE, bare("ttng.async_tma_store_wait", "pendings = 0")], SHARED),
        ([wgmma("false")], SHARED),
        ([wgmma("true")], APART),
        ([wgmma("true"), wait_for_wgmma(1)], APART),
        ([wgmma("true"), wait_for_wgmma(0)], SHARED),
        ([TMEM_COPY], APART),
    ],
)
def test_an_access_lasts_until_its_wait(lines, size):
    assert replan(kernel(filled("a", 0), *lines, scratch("b", TILE))).bytes == size


def test_amd_may_count_instructions():
    lines = [filled("a", 0), COPY, COMMIT, COMMIT, wait_for_copies(1)]
    assert (
        replan(kernel(*lines, scratch("b", TILE), target="hip:gfx950")).bytes == APART
    )
    lines.append(bare("amdg.async_wait", "num_inst = 0 : i32"))
    assert replan(kernel(*lines, scratch("b", TILE), target="hip:gfx950")).bytes == TILE


@pytest.mark.parametrize(
    ("lines", "shares"),
    [
        ([tma_load()], False),
        ([tma_load(), wait_at_mbarrier()], True),
        ([tma_load(), wait_at_mbarrier("%p")], False),
        ([tma_load("%p"), wait_at_mbarrier("%p")], True),
        ([tma_load(), DEALLOCATE], False),
        ([tma_load(), load("a")], True),
        ([tma_load(), use("ttg.local_gather", "a")], False),
        ([tma_load(), INVALIDATE], True),
        ([mma("%p"), DEALLOCATE], False),
        ([mma("%p"), INVALIDATE], True),
        ([mma("%true", signals="%q"), INVALIDATE], False),
        ([mma("%true", signals="%q"), TCGEN05_COMMIT, INVALIDATE], True),
        ([TMEM_COPY, TCGEN05_COMMIT, wait_at_mbarrier()], True),
        ([TMEM_COPY, INVALIDATE, INIT, TCGEN05_COMMIT], False),
        ([mma("%p"), wait_at_mbarrier("%p")], True),
        ([mma("%p"), wait_at_mbarrier("%q")], False),
        ([mma("%true", signals="%q"), wait_at_mbarrier()], False),
    ],
)
def test_an_mbarrier_ends_only_what_surely_signals_it(lines, shares):
    start = [TRUE, filled("a", 0), alloc("m", APART, "!mbar"), INIT]
    offsets = replan(kernel(*start, *lines, scratch("b", TILE), INVALIDATE)).offsets
    assert (offsets["a"] == offsets["b"]) == shares


@pytest.mark.parametrize("start", [tma_load(), mma("%true")])
@pytest.mark.parametrize(
    "later",
    [
        [wait_at_mbarrier()],
        [jump("next"), "^next:", wait_at_mbarrier()],
        [branch("loop", "end"), "^end:"],
    ],
)
def test_a_wait_that_is_not_the_last_may_be_for_an_earlier_phase(start, later):
    lines = [TRUE, filled("a", 0), alloc("m", APART, "!mbar"), INIT, start]
    lines += [jump("loop"), "^loop:", wait_at_mbarrier(), scratch("b", TILE), *later]
    assert replan(kernel(*lines)).bytes == APART + 8


@pytest.mark.parametrize(("slots", "shares"), [("01", True), ("00", False)])
def test_an_access_may_signal_any_mbarrier_of_its_array(slots, shares):
    def get_slot(name, at):
        return f'%{name} = "ttg.memdesc_index"(%r, {at}) : (!ring, i32) -> !mbar'

    lines = [TRUE, alloc("a", 0), alloc("r", APART, "!ring"), get_slot("m", "%i")]
    lines += [tma_load()]
    for n, slot in enumerate(slots):
        lines += [f'%c{n} = "arith.constant"() <{{value = {slot} : i32}}> : () -> i32']
        lines += [get_slot(f"m{n}", f"%c{n}"), INVALIDATE.replace("%m", f"%m{n}")]
    result = replan(
        kernel(*lines, scratch("b", TILE), use("ttg.local_load", "r", kind="!ring"))
    )
    assert (result.offsets["a"] == result.offsets["b"]) == shares


def test_a_buffer_may_be_used_after_its_dealloc():
    lines = [filled("a", 0), DEALLOCATE, scratch("b", TILE), load("a")]
    assert replan(kernel(*lines)).bytes == APART


GROUPS = {
    "copy": ([COPY, COMMIT], wait_for_copies(0)),
    "wgmma": ([wgmma("true")], wait_for_wgmma(0)),
    "store": ([TMA_STORE], bare("ttng.async_tma_store_wait", "pendings = 0")),
}


@pytest.mark.parametrize("kind", GROUPS)
@pytest.mark.parametrize(
    ("starts", "waits", "size"),
    [
        ("worker", "worker", SHARED),
        ("default", "outside", SHARED),
        ("worker", "outside", APART),
        ("worker", "later worker", APART),
        ("default", "later worker", APART),
    ],
)
def test_a_wait_ends_only_the_groups_of_its_own_warps(kind, starts, waits, size):
    start, wait = GROUPS[kind]
    code = {"default": [], "worker": [], "outside": [], "later worker": []}
    code[starts] += (
        [line.replace("%a", "%c") for line in start] if starts == "worker" else start
    )
    code[waits] += [wait]
    lines = [filled("a", 0), specialize(code["default"], code["worker"])]
    lines += [*code["outside"], specialize([], code["later worker"])]
    assert replan(kernel(*lines, scratch("b", TILE))).bytes == size


@pytest.mark.parametrize(("is_worker", "size"), [(False, SHARED), (True, APART)])
def test_a_worker_keeps_the_groups_that_it_starts_in_a_callee(is_worker, size):
    callee = function(TMA_STORE, name="f", visibility="private")
    callee = re.sub(r"\^entry.*", "^entry(%a: !tile):", callee)
    call = '"tt.call"(%a) <{callee = @f}> : (!tile) -> ()'
    regions = ([], [call.replace("%a", "%c")]) if is_worker else ([call], [])
    lines = [filled("a", 0), specialize(*regions), GROUPS["store"][1]]
    assert replan(module(function(*lines, scratch("b", TILE)), callee)).bytes == size


@pytest.mark.parametrize(
    ("start", "wait"),
    [
        *GROUPS.values(),
        (
            [use("amdg.async_tdm_copy_global_to_local", "a")],
            bare("amdg.async_tdm_wait"),
        ),
    ],
)
def test_a_barrier_follows_each_wait_since_triton_may_now_omit_its_own(start, wait):
    lines = [filled("a", 0), scratch("b", TILE), *start, scratch("c", APART), wait]
    result = replan(kernel(*lines, store("a")))
    assert result.bytes == APART
    assert result.added[-1] == ("barrier", "ttg.local_store")


def test_a_fence_follows_the_wait_for_a_copy_in_the_same_way():
    lines = [alloc("a", 0), COPY, COMMIT, scratch("b", TILE), filled("c", APART)]
    lines += [use("ttng.warp_group_dot", "c"), wait_for_copies(0), TMA_STORE]
    result = replan(kernel(*lines))
    assert result.bytes == APART
    assert ("fence", "ttng.async_tma_copy_local_to_global") in result.added


@pytest.mark.parametrize(("end", "size"), [([], TILE + 8), ([INVALIDATE], TILE)])
def test_an_mbarrier_lives_until_it_is_invalidated(end, size):
    lines = [alloc("m", TILE, "!mbar"), INIT, *end, scratch("b", 0)]
    assert replan(kernel(*lines)).bytes == size


def test_bytes_that_pass_to_the_copy_engine_get_a_fence():
    lines = [TRUE, alloc("m", APART, "!mbar"), INIT, scratch("b", TILE), alloc("a", 0)]
    result = replan(kernel(*lines, tma_load()))
    copy = "ttng.async_tma_copy_global_to_local"
    assert result.added == [("fence", copy), ("barrier", copy)]


def test_the_arms_of_a_uniform_branch_share():
    arms = ["^left:", scratch("a", 0), jump("end"), "^right:", scratch("b", TILE)]
    arms += [jump("end"), "^end:"]
    assert replan(kernel(branch("left", "right"), *arms)).bytes == SHARED
    for source in [
        '"rocdl.workitem.id.x"()',
        '"tt.elementwise_inline_asm"()',
        '"tt.load"() <{isVolatile = true}>',
        '"tt.load"() <{cache = 7 : i32}>',
        '"tt.load"() <{cachePolicy = #tt.cache_policy<cache_modifier = cg>}>',
        '"tt.atomic_load"()',
        # With this combiner, each thread keeps its own value.
        '"tt.reduce"() ({ ^b(%u: i1, %v: i1): "tt.reduce.return"(%u) : (i1) -> () })',
    ]:
        varying = [f"%t = {source} : () -> i1", branch("left", "right", "%t")]
        assert replan(kernel(*varying, *arms)).bytes == APART


def test_a_branch_on_a_reduction_is_uniform():
    reduce = (
        '%t = "tt.reduce"(%x) ({ "tt.reduce.return"() : () -> () }) : (!data) -> i1'
    )
    lines = [reduce, branch("then", "end", "%t"), "^then:", *HOLE, jump("end"), "^end:"]
    assert replan(kernel(*lines)).bytes == SHARED


def test_specialized_warps_share_only_within_a_region():
    regions = specialize([scratch("b", 0)], [scratch("d", TILE), scratch("e", APART)])
    result = replan(kernel(alloc("a", 0), regions))
    assert result.bytes == APART
    assert result.offsets["b"] != result.offsets["d"] == result.offsets["e"]
    assert result.added == [("barrier", "ttg.convert_layout")]


def test_a_captured_buffer_is_followed():
    regions = specialize([scratch("b", TILE)], [load("c")])
    assert replan(kernel(filled("a", 0), regions)).bytes == APART


def test_captures_are_done_with_before_the_regions_and_fenced_within_them():
    regions = specialize(
        [], [use("ttng.warp_group_dot", "c")], buffer("captures", TILE, 64)
    )
    result = replan(kernel(alloc("a", 0), regions))
    assert result.bytes == TILE
    assert result.added == [
        ("fence", "ttg.warp_yield"),
        ("fence", "ttng.warp_group_dot"),
    ]


def test_the_warps_state_lives_throughout():
    body = function(scratch("a", 0), attributes=buffer("state", APART, 4))
    assert replan(module(body)).offsets == {"a": 0, "state": TILE}


def test_tensor_memory_takes_four_bytes_at_entry_and_no_more():
    tmem = '%t = "ttng.tmem_alloc"() : () -> !tmem'
    body = function(tmem, scratch("a", TILE, size=1), attributes=buffer("state", 8, 4))
    assert replan(module(body)).offsets == {"a": 0, "state": 4}
    assert replan(kernel(tmem, scratch("a", TILE, size=1))).bytes == 4


def call(offset, size):
    return (
        f'"tt.call"(%x, %i, %p, %q) <{{callee = @f}}> {buffer("frame", offset, size)}'
        " : (!data, i32, i1, i1) -> ()"
    )


def test_a_callee_shrinks_within_its_frame():
    callee = function(*HOLE, name="f", visibility="private")
    caller = function(filled("k", APART), call(0, APART), load("k"))
    result = replan(module(caller, callee))
    assert result.bytes == APART
    assert result.offsets["a"] == result.offsets["b"] == 0
    assert {result.offsets["frame"], result.offsets["k"]} == {0, TILE}
    assert "allocation.size = 2048" not in result.text


def test_a_callee_stays_as_it_is_if_that_costs_nothing():
    callee = function(*HOLE, name="f", visibility="private")
    caller = function(call(0, APART), scratch("s", APART, size=APART))
    result = replan(module(caller, callee))
    assert result.offsets == {"a": 0, "b": TILE, "frame": 0, "s": 0}
    assert result.added == [("barrier", "ttg.convert_layout")]


@pytest.mark.parametrize(
    ("layout", "alignment"),
    [
        ("nvmma_shared<{swizzlingByteWidth = 128, transposed = false}>", 1024),
        ("nvmma_shared<{swizzlingByteWidth = 32, transposed = false}>", 256),
        ("nvmma_shared<{swizzlingByteWidth = 0, transposed = false}>", 128),
        ("padded_shared<[32:+4] {order = [0]}>", 16),
        ("future_layout<{}>", 1024),
    ],
)
def test_a_layout_keeps_its_alignment(layout, alignment):
    kind = f"!ttg.memdesc<256xf32, #ttg.{layout}, #smem>"
    made = f'%a = "ttg.local_alloc"(%x) {buffer("a", 4 * TILE)} : (!data) -> {kind}'
    pinned = scratch("b", 0, "ttng.future_op", size=8)
    assert replan(kernel(pinned, made)).offsets == {"a": alignment, "b": 0}


@pytest.mark.parametrize(
    "doubtful",
    [
        [filled("u", TILE), use("ttng.future_op", "u")],
        [filled("u", TILE), use("tt.future_op", "u")],
        [filled("u", TILE), use("ttng.wait_barrier", "u")],
        [scratch("u", TILE, "ttng.future_op")],
    ],
)
def test_the_buffers_of_an_unknown_op_stay_and_others_move(doubtful):
    result = replan(kernel(*doubtful, scratch("a", APART), scratch("b", 3 * TILE)))
    assert result.offsets == {"u": TILE, "a": 0, "b": 0}
    assert "keep Triton's placement: the op is unknown" in result.messages


def test_sharing_that_we_cannot_prove_stays_as_it_is():
    lines = [filled("a", 0), wgmma("true"), scratch("b", 0), scratch("c", 3 * TILE)]
    result = replan(kernel(*lines, scratch("d", 4 * TILE), scratch("e", 0, size=APART)))
    assert result.offsets["a"] == result.offsets["e"] == 0
    assert result.bytes == APART
    assert "an asynchronous access to this one may be in flight" in result.messages


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (kernel(*HOLE, attributes='"ttg.num-ctas" = 2 : i32,'), "cluster barriers"),
        (kernel(bare("amdg.cond_barrier"), *HOLE), "a barrier ahead"),
        *(
            (
                kernel(bare("ttg.inline_asm", f'asm_string = "{text}"'), *HOLE),
                "assembly may use shared memory",
            )
            for text in ("bar.sync 3;", "DS_READ_B32 $0, $1", "tcgen05.cp")
        ),
        (kernel(*HOLE).replace("shared = 2048", "shared = 4096"), "no buffer accounts"),
        (kernel(*HOLE).replace("allocation.size", "test.size"), "no 'allocation.size'"),
        (
            kernel(*HOLE).replace("offset = 0 : i32", "offset = [0, 64]"),
            "several offsets",
        ),
        (
            kernel(*(scratch(f"s{n}", n % 2 * TILE) for n in range(4097))),
            "limit of 4096",
        ),
        (
            module(
                function(call(0, TILE), scratch("s", TILE)),
                function(filled("a", 0), TMA_STORE, name="f", visibility="private"),
            ),
            "may outlive its function",
        ),
        (kernel(call(0, TILE), scratch("s", TILE)), "no known callee"),
    ],
    ids=lambda value: value[:20],
)
def test_a_module_that_cannot_be_proven_stays_and_says_why(text, reason):
    result = replan(text)
    assert result.text == run(text).stdout
    assert reason in result.messages


def test_no_gain_is_no_change_and_planning_again_gains_nothing():
    text = kernel(filled("a", TILE), scratch("b", 0), load("a"))
    assert replan(text).text == run(text).stdout
    once = replan(kernel(*HOLE)).text
    assert replan(once).text == once


@pytest.mark.parametrize(
    ("size", "options", "expected"),
    [
        (40 * 1024, "", 40 * 1024),  # It starts to fit.
        (20 * 1024, "", 20 * 1024),  # Three blocks in place of one.
        (1024, "", 2048),  # The threads limit the blocks.
        (70 * 1024, "", 140 * 1024),  # It does not fit either way.
        (70 * 1024, "capacity=80000", 70 * 1024),
        (70 * 1024, "target=sm_80", 70 * 1024),
    ],
)
def test_occupancy_changes_a_kernel_only_for_a_block(size, options, expected):
    lines = [scratch("a", 0, size=size), scratch("b", size, size=size)]
    text = kernel(*lines, target="hip:gfx942", warps=8)
    assert replan(text, f"objective=occupancy {options}").bytes == expected


def test_occupancy_needs_a_limit():
    result = replan(kernel(*HOLE, target="hip:gfx9999"), "objective=occupancy")
    assert result.bytes == APART
    assert "give a capacity" in result.messages


def test_the_verifier_rejects_a_plan_without_its_barriers():
    assert run(replan(kernel(*HOLE)).text, "--smem-verify").returncode == 0
    done = run(replan(kernel(*HOLE), "barrier=none").text, "--smem-verify")
    assert done.returncode == 1
    assert "with no barrier since" in done.stderr


def test_the_verifier_rejects_a_moved_buffer():
    lines = [filled("a", 0), scratch("b", APART), load("a")]
    text = replan(kernel(*lines)).text.replace("offset = 1024 :", "offset = 0 :")
    assert "may have overwritten" in run(text, "--smem-verify").stderr
