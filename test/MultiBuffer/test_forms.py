"""Which fills run ahead, which barriers go, and what is said of the rest."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import re

import pytest
from rings import check, multi_buffer, optimize

CONSTANTS = "".join(
    f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 4, 16, 32, 63)
)
COPY = """
  %x = memref.load %in[%k, %t] : !in
  memref.store %x, %tile[%t] : !tile"""
GUARD = "%near = arith.cmpi ult, %t, %c32 : index\n"
ROW = "%row = memref.subview %in[%k, 0] [1, 64] [1, 1] : !in to !row\n"
QUARTER = """
  %is_low = arith.cmpi ult, %t, %c16 : index
  %at = arith.muli %t, %c4 : index
"""


def kernel(fill=COPY, compute="", before="", after="", **changes):
    """A loop over the rows of %in, in which each thread reads another's element."""
    parts = {
        "tile": "%tile = memref.alloc() : !tile",
        "size": "attributes {known_block_size = array<i32: 64, 1, 1>}",
        "end": "gpu.barrier",
        "start": "",
        "rows": 6,
    } | changes
    return f"""
    !in = memref<{parts["rows"]}x64xf32>
    !row = memref<64xf32, strided<[1], offset: ?>>
    !out = memref<64xf32>
    !tile = memref<64xf32, 3>
    module attributes {{gpu.container_module}} {{ gpu.module @m {{
      func.func private @outside()
      gpu.func @k(%in: !in {{llvm.noalias}}, %out: !out {{llvm.noalias}},
          %flag: memref<1xi32> {{llvm.noalias}}, %n: index) kernel {parts["size"]} {{
        {CONSTANTS}
        %zero = arith.constant 0.0 : f32
        %one = arith.constant 1 : i32
        %t = gpu.thread_id x
        %mirror = arith.subi %c63, %t : index
        {parts["tile"]}
        {before}
        %sum = scf.for %k = %c0 to %n step %c1 iter_args(%old = %zero) -> f32 {{
          {parts["start"]}
          {fill}
          gpu.barrier
          %read = memref.load %tile[%mirror] : !tile
          %twice = arith.addf %old, %old : f32
          %new = arith.addf %twice, %read : f32
          {compute}
          {parts["end"]}
          scf.yield %new : f32
        }}
        memref.store %sum, %out[%t] : !out
        {after}
        gpu.return
      }}
    }} }}"""


def run_check(module, options="target=sm_80", trips=6):
    return check(module, options, f"--arg=3={trips}", "--block=64,1,1")


FILLS = {
    "affine": """
      %x = affine.load %in[symbol(%k), symbol(%t)] : !in
      affine.store %x, %tile[symbol(%t)] : !tile""".replace("symbol(%k)", "0"),
    "copy": ROW + "memref.copy %row, %tile : !row to !tile",
    "linalg": ROW + "linalg.copy ins(%row : !row) outs(%tile : !tile)",
    "started copy": ROW
    + """smem.copy_start %row to %tile : !row to !tile
      smem.copy_wait %row to %tile : !row to !tile""",
    "cp.async": """
      %x = nvgpu.device_async_copy %in[%k, %t], %tile[%t], 1 : !in to !tile
      %group = nvgpu.device_async_create_group %x
      nvgpu.device_async_wait %group""",
    "guarded cp.async": GUARD
    + """memref.store %zero, %tile[%t] : !tile
      scf.if %near {
        %x = nvgpu.device_async_copy %in[%k, %t], %tile[%t], 1 : !in to !tile
        %group = nvgpu.device_async_create_group %x
        nvgpu.device_async_wait %group
      }""",
    "chosen": GUARD
    + """%x = scf.if %near -> f32 {
        %y = memref.load %in[%k, %t] : !in
        scf.yield %y : f32
      } else {
        scf.yield %zero : f32
      }
      memref.store %x, %tile[%t] : !tile""",
    "either arm": GUARD
    + f"scf.if %near {{ {COPY} }} else {{ memref.store %zero, %tile[%t] : !tile }}",
    "cleared first": GUARD
    + f"memref.store %zero, %tile[%t] : !tile scf.if %near {{ {COPY} }}",
    "cleared by others": GUARD
    + f"""memref.store %zero, %tile[%mirror] : !tile
      gpu.barrier
      scf.if %near {{ {COPY} }}""",
    "out of bounds": QUARTER
    + """scf.if %is_low {
        %far = arith.addi %at, %c2 : index
        %x = vector.transfer_read %in[%k, %far], %zero : !in, vector<4xf32>
        vector.transfer_write %x, %tile[%at] {in_bounds = [true]} : vector<4xf32>, !tile
      }""",
    "masked": QUARTER
    + """scf.if %is_low {
        %mask = vector.create_mask %k : vector<4xi1>
        %all = vector.create_mask %c4 : vector<4xi1>
        %x = vector.mask %mask {
          vector.transfer_read %in[%k, %at], %zero {in_bounds = [true]}
              : !in, vector<4xf32>
        } : vector<4xi1> -> vector<4xf32>
        vector.mask %all {
          vector.transfer_write %x, %tile[%at] {in_bounds = [true]}
              : vector<4xf32>, !tile
        } : vector<4xi1>
      }""",
    "misaligned": QUARTER
    + """scf.if %is_low {
        %far = arith.remui %t, %c4 : index
        %x = vector.load %in[%k, %far] : !in, vector<4xf32>
        vector.store %x, %tile[%at] : !tile, vector<4xf32>
      }""",
    "elements of a vector": GUARD
    + """scf.if %near {
        %at = arith.muli %t, %c2 : index
        %high = arith.addi %t, %c32 : index
        %x = vector.load %in[%k, %at] : !in, vector<2xf32>
        %first = vector.extract %x[0] : f32 from vector<2xf32>
        %second = vector.extract %x[1] : f32 from vector<2xf32>
        memref.store %first, %tile[%t] : !tile
        memref.store %second, %tile[%high] : !tile
      }""",
}


@pytest.mark.parametrize("name", FILLS)
def test_a_fill_runs_ahead(name):
    module = kernel(FILLS[name])
    if name == "linalg":
        assert multi_buffer(module).depths == [4]
        return
    result = run_check(module)
    assert result.depths == [4]
    assert "device_async_copy" in result.text
    assert "device_async_wait" not in result.text
    assert result.count_in_loop("gpu.barrier") == 1


@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
@pytest.mark.parametrize("trips", [0, 1, 2, 3, 5, 9])
def test_nothing_is_read_beyond_the_last_iteration(target, trips):
    module = kernel(rows=max(trips, 1))
    assert run_check(module, f"target={target}", trips).depths == [4]


EDGE = """%far = arith.muli %k, %c16 : index
  %inside = arith.cmpi uge, %t, %far : index
"""
CLEAR = "memref.store %zero, %tile[%t] : !tile\n"


@pytest.mark.parametrize(
    ("fill", "depths"),
    [
        (COPY, [4]),
        (f"{EDGE} scf.if %inside {{ {COPY} }} else {{ {CLEAR} }}", [4]),
        (f"{EDGE} {CLEAR} scf.if %inside {{ {COPY} }}", [4]),
        (f"{EDGE} scf.if %inside {{ {COPY} }}", []),
        (
            f"{EDGE} {GUARD} scf.if %inside {{ {COPY} }}"
            f" else {{ scf.if %near {{ {CLEAR} }} }}",
            [],
        ),
    ],
)
def test_the_same_bytes_are_filled_whatever_the_block_size(fill, depths):
    assert run_check(kernel(fill, size="")).depths == depths


def test_a_tile_in_carved_memory():
    tile = """%pool = memref.alloc() : memref<512xi8, 3>
      %c256 = arith.constant 256 : index
      %tile = memref.view %pool[%c0][] : memref<512xi8, 3> to !tile
      %kept = memref.view %pool[%c256][] : memref<512xi8, 3> to !tile
      memref.store %zero, %kept[%t] : !tile"""
    compute = """%y = memref.load %kept[%t] : !tile
      memref.store %y, %out[%t] : !out"""
    result = run_check(kernel(tile=tile, compute=compute), "capacity=1024")
    assert result.depths == [3]


def test_scratch_keeps_the_barrier_between_its_write_and_its_read():
    result = run_check(
        kernel(
            before="%scratch = memref.alloc() : !tile",
            compute="""memref.store %new, %scratch[%t] : !tile
              gpu.barrier
              %theirs = memref.load %scratch[%mirror] : !tile
              memref.store %theirs, %out[%t] : !out""",
        )
    )
    assert result.count_in_loop("gpu.barrier") == 2


def test_the_last_barrier_still_orders_what_follows_the_loop():
    result = run_check(
        kernel(
            before="%scratch = memref.alloc() : !tile",
            compute="memref.store %new, %scratch[%t] : !tile",
            after="""%theirs = memref.load %scratch[%mirror] : !tile
              memref.store %theirs, %out[%t] : !out""",
        )
    )
    assert result.count_in_loop("gpu.barrier") == 1
    assert re.search(r"wait.group 0\n +gpu.barrier", result.text)


def test_the_first_barrier_still_orders_a_write_of_the_source():
    before = "memref.store %zero, %in[%c1, %mirror] : !in"
    result = run_check(kernel(before=before, start="gpu.barrier", end=""))
    assert result.text.index("gpu.barrier") < result.text.index("device_async_copy")


def test_an_atomic_whose_result_is_unused_is_no_wait():
    compute = (
        "%_ = memref.atomic_rmw addi %one, %flag[%c0] : (i32, memref<1xi32>) -> i32"
    )
    assert run_check(kernel(compute=compute)).depths == [4]


REFUSALS = {
    "may write what the fill reads": {
        "compute": "memref.store %new, %in[%c0, %t] : !in"
    },
    "may wait for another block": {
        "compute": """%seen = memref.atomic_rmw addi %one, %flag[%c0]
            : (i32, memref<1xi32>) -> i32
          %y = arith.sitofp %seen : i32 to f32
          memref.store %y, %out[%t] : !out"""
    },
    "an op may wait": {"compute": "func.call @outside() : () -> ()"},
    "may end it early": {
        "compute": "%done = arith.cmpi eq, %k, %c2 : index scf.if %done { nvvm.exit }"
    },
    "may be read after the loop": {
        "after": """%last = memref.load %tile[%t] : !tile
          memref.store %last, %out[%t] : !out"""
    },
    "may read what was in the buffer before": {
        "fill": f"%early = arith.cmpi ult, %k, %t : index scf.if %early {{ {COPY} }}"
    },
    "what was in the buffer before, since": {
        "before": "memref.store %zero, %tile[%t] : !tile",
        "fill": GUARD + f"scf.if %near {{ {COPY} }}",
    },
    "no separate fill comes before it": {
        "start": "%y = memref.load %tile[%t] : !tile memref.store %y, %out[%t] : !out"
    },
    "no plain copy": {
        "fill": """%x = memref.load %in[%k, %t] : !in
          %y = arith.negf %x : f32
          memref.store %y, %tile[%t] : !tile"""
    },
    "write each byte only once": {
        "fill": COPY + GUARD + "scf.if %near { memref.store %zero, %tile[%t] : !tile }"
    },
    "each byte only once, and": {
        "fill": """scf.for %j = %c0 to %c2 step %c1 {
          %x = memref.load %in[%j, %t] : !in
          memref.store %x, %tile[%t] : !tile }"""
    },
    "an op may write what": {
        "fill": """%before = arith.fptoui %old : f32 to i32
          %bit = arith.andi %before, %one : i32
          %j = arith.index_cast %bit : i32 to index
          %x = memref.load %in[%j, %t] : !in
          memref.store %x, %tile[%t] : !tile"""
    },
    "fill is not proven to write each": {
        "fill": FILLS["either arm"]
        + """%on = arith.cmpi eq, %t, %k : index
          scf.if %on { memref.store %zero, %tile[%t] : !tile }"""
    },
    "loaded or chosen before its iteration": {
        "before": "%pad = memref.load %out[%t] : !out",
        "fill": GUARD
        + """%x = memref.load %in[%k, %t] : !in
          %y = arith.select %near, %x, %pad : f32
          memref.store %y, %tile[%t] : !tile""",
        "compute": "memref.store %new, %out[%t] : !out",
    },
    "a branch that also writes": {
        "fill": FILLS["chosen"].replace(
            "scf.yield %y", "memref.store %y, %out[%t] : !out scf.yield %y"
        )
    },
    "cannot lower an affine op": {
        "compute": "affine.store %new, %out[symbol(%t) mod 0] : !out"
    },
    "in a form that can be made asynchronous": {
        "fill": ROW
        + """%any = memref.cast %tile : !tile to memref<*xf32, 3>
          memref.copy %row, %any : !row to memref<*xf32, 3>"""
    },
    "is pinned": {"tile": "%tile = memref.alloc() {smem.pinned_offset = 0} : !tile"},
    "address escapes": {
        "before": """%p = memref.extract_aligned_pointer_as_index %tile : !tile -> index
          %q = arith.index_cast %p : index to i32
          memref.store %q, %flag[%c0] : memref<1xi32>"""
    },
    "other than as a plain view": {
        "tile": GUARD
        + """%a = memref.alloc() : !tile
          %b = memref.alloc() : !tile
          %tile = arith.select %near, %a, %b : !tile"""
    },
    "no allocation that smem can plan": {
        "tile": """%all = gpu.dynamic_shared_memory
            : memref<?xi8, #gpu.address_space<workgroup>>
          %cast = memref.memory_space_cast %all
            : memref<?xi8, #gpu.address_space<workgroup>> to memref<?xi8, 3>
          %tile = memref.view %cast[%n][] : memref<?xi8, 3> to !tile"""
    },
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_loop_is_left_alone_with_its_reason(reason):
    module = kernel(**REFUSALS[reason])
    result = multi_buffer(module)
    assert re.search(
        f"remark: this loop is not multi-buffered: .*{reason}", result.messages
    )
    assert result.text == optimize(module).text


@pytest.mark.parametrize(
    ("changes", "target", "reason"),
    [
        ({}, "sm_75", "the target has no asynchronous copies"),
        ({}, "gfx1100", "the target has no asynchronous copies"),
        ({"size": ""}, "gfx942", "must declare known_block_size"),
        (
            {"fill": COPY.replace("%tile[%t]", "%tile[%mirror]")},
            "gfx942",
            "all 64 lanes",
        ),
    ],
)
def test_what_a_target_cannot_copy(changes, target, reason):
    result = multi_buffer(kernel(**changes), f"target={target}")
    assert reason in result.messages
    assert result.depths == []


def test_a_depth_that_has_no_loop_gets_a_warning():
    before = """%idle = memref.alloc() {smem.stages = 2} : !tile
      memref.store %zero, %idle[%t] : !tile"""
    assert "'smem.stages' has no effect" in multi_buffer(kernel(before=before)).messages


def test_an_amd_wait_does_not_count_a_load_that_has_moved():
    """The first wait ends the load to %other only because another load follows."""
    result = run_check(
        kernel(
            before="%other = memref.alloc() {smem.stages = 1} : !tile",
            fill="""amdgpu.gather_to_lds %in[%k, %t], %other[%c0] : f32, !in, !tile
              amdgpu.gather_to_lds %in[%k, %t], %tile[%c0] : f32, !in, !tile
              amdgpu.memory_counter_wait load(1)
              %y = memref.load %other[%t] : !tile
              memref.store %y, %out[%t] : !out
              amdgpu.memory_counter_wait load(0)""",
        ),
        "target=gfx942",
    )
    assert result.depths == [1, 4]


def test_a_barrier_for_lds_does_not_stand_for_a_full_one():
    compute = """memref.store %new, %out[%t] : !out
      gpu.barrier
      amdgpu.lds_barrier
      %theirs = memref.load %out[%mirror] : !out
      %bits = arith.bitcast %theirs : f32 to i32
      memref.store %bits, %flag[%c0] : memref<1xi32>"""
    result = multi_buffer(kernel(compute=compute), "target=gfx942 max-stages=2")
    assert re.search(r"memref.store.*\n +gpu.barrier", result.text)


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_copies_of_views_become_loads_to_lds(target):
    word = "memref<1xf32, strided<[1], offset: ?>"
    own = f"""%from = memref.subview %in[%k, %t] [1, 1] [1, 1] : !in to {word}>
      %to = memref.subview %tile[%t] [1] [1] : !tile to {word}, 3>
      memref.copy %from, %to : {word}> to {word}, 3>"""
    for fill in (own, FILLS["copy"]):
        assert run_check(kernel(fill), f"target={target}").depths == [4]


def test_an_outer_iteration_may_leave_contents_to_the_next():
    """The second run of the inner loop fills half of the tile, and reads it all."""
    guard = "%low = arith.cmpi ult, %t, %end : index"
    module = kernel(
        f"{guard} scf.if %low {{ {COPY} }}",
        before="""%c64 = arith.constant 64 : index
          scf.for %j = %c1 to %c4 step %c2 {
          %end = arith.divui %c64, %j : index""",
        after="}",
    )
    assert run_check(module).depths == []


def test_a_tile_that_is_cleared_and_then_copied_whole_is_only_copied():
    fill = "linalg.fill ins(%zero : f32) outs(%tile : !tile) gpu.barrier\n"
    result = multi_buffer(kernel(fill + FILLS["copy"]))
    assert "linalg.fill" not in result.text
    assert result.text.count("gpu.barrier") == 1


def test_a_tile_that_is_read_late_adds_no_barrier():
    result = run_check(
        kernel(
            before="%other = memref.alloc() {smem.stages = 1} : !tile",
            fill=COPY
            + """ memref.store %x, %other[%t] : !tile
              gpu.barrier
              %y = memref.load %other[%mirror] : !tile
              memref.store %y, %out[%t] : !out""",
        ).replace("gpu.barrier\n          %read", "%read")
    )
    assert result.count_in_loop("gpu.barrier") == 2


def test_a_gather_whose_place_is_only_known_to_be_fixed():
    fill = """%mask = arith.constant -64 : index
      %first = arith.andi %t, %mask : index
      amdgpu.gather_to_lds %in[%k, %t], %tile[%first] : f32, !in, !tile
      amdgpu.memory_counter_wait load(0)"""
    result = run_check(kernel(fill), "target=gfx942")
    assert result.depths == [4]
    assert "load(2)" in result.text


def test_a_promise_of_alignment_spares_the_test_of_each_address():
    fill = (
        QUARTER
        + """scf.if %is_low {
        %x = vector.load %source[%k, %at] : !in, vector<4xf32>
        vector.store %x, %tile[%at] : !tile, vector<4xf32>
      }"""
    )
    recast = """%source = memref.reinterpret_cast %promised to offset: [0],
      sizes: [6, 64], strides: [64, 1] : !in to !in"""
    for bytes_, is_tested in ((16, False), (8, True)):
        promise = f"%promised = memref.assume_alignment %in, {bytes_} : !in\n"
        result = run_check(kernel(fill, before=promise + recast))
        assert ("extract_aligned_pointer" in result.text) == is_tested


def test_a_swizzle_keeps_the_alignment_of_a_run():
    fill = (
        QUARTER
        + """scf.if %is_low {
        %bit = arith.andi %t, %c2 : index
        %flip = arith.shli %bit, %c1 : index
        %place = arith.xori %at, %flip : index
        %x = vector.load %in[%k, %at] : !in, vector<4xf32>
        vector.store %x, %tile[%place] : !tile, vector<4xf32>
      }"""
    )
    assert ", 4 {bypassL1}" in run_check(kernel(fill)).text


def test_an_amd_wait_for_lds_stays():
    compute = """memref.store %new, %scratch[%t] : !tile
      rocdl.s.waitcnt 49279
      rocdl.s.barrier
      %theirs = memref.load %scratch[%mirror] : !tile
      memref.store %theirs, %out[%t] : !out"""
    module = kernel(before="%scratch = memref.alloc() : !tile", compute=compute)
    result = multi_buffer(module, "target=gfx942")
    assert result.depths == [4]
    assert result.text.count("s.waitcnt 49279") == 5


def test_the_groups_of_a_copy_that_stays_are_still_counted():
    result = run_check(
        kernel(
            before="%other = memref.alloc() {smem.stages = 1} : !tile",
            fill="""
              %a = nvgpu.device_async_copy %in[%k, %t], %other[%t], 1 : !in to !tile
              %first = nvgpu.device_async_create_group %a
              %b = nvgpu.device_async_copy %in[%k, %t], %tile[%t], 1 : !in to !tile
              %second = nvgpu.device_async_create_group %b
              %own = arith.xori %mirror, %c63 : index
              nvgpu.device_async_wait %first {numGroups = 1 : i32}
              %y = memref.load %other[%own] : !tile
              memref.store %y, %out[%t] : !out
              nvgpu.device_async_wait %second""",
        )
    )
    assert result.depths == [1, 4]


@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
def test_nested_loops_both_get_rings(target):
    inner = """%inner = memref.alloc() : !tile
      %total = scf.for %j = %c0 to %n step %c1 iter_args(%part = %new) -> f32 {
        %y = memref.load %in[%j, %t] : !in
        memref.store %y, %inner[%t] : !tile
        gpu.barrier
        %z = memref.load %inner[%mirror] : !tile
        %more = arith.addf %part, %z : f32
        gpu.barrier
        scf.yield %more : f32
      }"""
    module = kernel(compute=inner).replace("yield %new", "yield %total")
    module = module.replace(" {llvm.noalias}", "")
    assert run_check(module, f"target={target} max-stages=2").depths == [2, 2]


def test_a_fence_for_wgmma_needs_no_barrier_of_its_own():
    fence = """
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>,
                        space = #nvvm.shared_space<cta>}"""
    result = run_check(kernel(COPY + fence), "target=sm_90")
    assert result.count_in_loop("gpu.barrier") == 1
    assert re.search(r"wait.group 2\n +nvvm.fence.proxy.*\n +gpu.barrier", result.text)


@pytest.mark.parametrize(
    "attached", ['#rocdl.target<chip = "gfx803">', "#xevm.target<O = 3>"]
)
def test_a_target_that_the_table_lacks_gets_no_copies(attached):
    result = multi_buffer(kernel().replace("module @m", f"module @m [{attached}]"), "")
    assert "has no asynchronous copies" in result.messages


def test_dynamic_memory_of_unknown_size_needs_a_capacity():
    before = """%all = gpu.dynamic_shared_memory
          : memref<?xi8, #gpu.address_space<workgroup>>
      %own = memref.view %all[%c0][%n] : memref<?xi8, #gpu.address_space<workgroup>>
          to memref<?xf32, #gpu.address_space<workgroup>>
      memref.store %zero, %own[%t] : memref<?xf32, #gpu.address_space<workgroup>>"""
    assert "has no known size" in multi_buffer(kernel(before=before)).messages
    assert multi_buffer(kernel(before=before), "capacity=768").depths == [3]


def test_rings_stay_static_where_lowering_needs_that():
    module = kernel(after="func.call @outside() : () -> ()")
    module = module.replace("memref<64xf32, 3>", "memref<4096xf32, 3>")
    result = multi_buffer(module)
    assert result.depths == [3]
    assert not optimize(result.text, "--smem-pipeline=target=sm_80").messages


def test_a_named_barrier_within_a_fill_still_orders_it():
    fill = f"""{GUARD} memref.store %zero, %tile[%mirror] : !tile
      %threads = arith.constant 64 : i32
      nvvm.barrier id = %one number_of_threads = %threads
      scf.if %near {{ {COPY} }}"""
    assert run_check(kernel(fill)).depths == [4]
