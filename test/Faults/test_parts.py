"""%late may take the bytes of a row of %pair only while that row is dead, and the
verifier refuses the overlap otherwise."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import json
import re
import subprocess

import pytest
from Inputs.passes import arena_size, get_plan, run

KERNEL = """
!pair = memref<2x64xf32, 3>
!row = memref<64xf32, 3>
!view = memref<64xf32, strided<[1], offset: ?>, 3>
gpu.module @kernels {{
gpu.func @kernel(%io: memref<64xf32>, %n: index) kernel attributes {{{size}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %t = gpu.thread_id x
  %mirror = arith.subi %c63, %t : index
  %either = arith.andi %n, %c1 : index
  %x = memref.load %io[%t] : memref<64xf32>
  %pair = memref.alloc() : !pair
  %late = memref.alloc() : !row
  %flat = memref.collapse_shape %pair [[0, 1]] : !pair into memref<128xf32, 3>
  {body}
  gpu.return
}}
}}
"""
BLOCK = "known_block_size = array<i32: 64, 1, 1>"
BARRIER = "gpu.barrier"


def use(*loads):
    """The last of `loads` defines %v. The region keeps their names local."""
    text = "\n".join(loads)
    return f"""scf.execute_region {{
      {text}
      %0 = memref.atomic_rmw addf %v, %io[%t] : (f32, memref<64xf32>) -> f32
      scf.yield
    }}"""


def write(row):
    return f"memref.store %x, %pair[{row}, %t] : !pair"


def read(row):
    return use(f"%v = memref.load %pair[{row}, %mirror] : !pair")


def read_view(row):
    return use(
        f"%row = memref.subview %pair[{row}, 0] [1, 64] [1, 1] : !pair to !view",
        "%v = memref.load %row[%mirror] : !view",
    )


def read_flat(start):
    return use(
        f"%i = affine.apply affine_map<(i) -> (i + {start})>(%mirror)",
        "%v = memref.load %flat[%i] : memref<128xf32, 3>",
    )


def copy(row):
    return f"""%copy{row} = nvgpu.device_async_copy %io[%t], %pair[%c{row}, %t], 1
        : memref<64xf32> to !pair
    %group{row} = nvgpu.device_async_create_group %copy{row}"""


def wait(pending):
    return f"nvgpu.device_async_wait %group0 {{numGroups = {pending} : i32}}\n{BARRIER}"


def loop(*body):
    return "scf.for %k = %c0 to %c3 step %c1 {\n" + "\n".join(body) + "\n}"


FILL = "\n".join([write("%c0"), write("%c1"), BARRIER])
LATE = "\n".join(
    [
        "memref.store %x, %late[%t] : !row",
        BARRIER,
        use("%v = memref.load %late[%mirror] : !row"),
    ]
)
ALL_BUT_ONE = f"""%most = arith.cmpi ult, %t, %c63 : index
scf.if %most {{ {write("%c0")} }}"""

SHARES = {
    "the first row ends early": [FILL, read("%c0"), LATE, read("%c1")],
    "the last row ends early": [FILL, read("%c1"), LATE, read("%c0")],
    "views of rows": [FILL, read_view("%c0"), LATE, read_view("%c1")],
    "flat indices": [FILL, read_flat(0), LATE, read_flat(64)],
    "a row begins late": [write("%c0"), LATE, write("%c1"), BARRIER, read("%either")],
    "a row is overwritten": [
        FILL,
        loop(LATE, write("%c0"), BARRIER, read("%either")),
    ],
    "the other row is in flight": [
        *(copy(0), copy(1), wait(1), read("%c0")),
        *(LATE, wait(0), read("%c1")),
    ],
}
APART = {
    "one element more is read": [FILL, read_flat(0), LATE, read_flat(63)],
    "either row is read": [FILL, read("%c0"), LATE, read("%either")],
    "the next iteration reads the row": [FILL, loop(read("%c0"), LATE, read("%c1"))],
    "an element is not overwritten": [
        FILL,
        loop(LATE, ALL_BUT_ONE, BARRIER, read("%either")),
    ],
    "the dead row is in flight": [
        *(copy(1), copy(0), wait(1), read("%c1")),
        *(LATE, read("%c1"), wait(0)),
    ],
    "a select hides the buffer": [
        FILL,
        "%odd = arith.index_cast %n : index to i1",
        "%same = arith.select %odd, %pair, %pair : !pair",
        *(read("%c0"), LATE, read("%c0").replace("%pair", "%same"), read("%c1")),
    ],
}


def make(body, size=BLOCK):
    return KERNEL.format(body="\n".join(body), size=size)


def run_kernel(text, tmp_path):
    path = tmp_path / "kernel.mlir"
    path.write_text(text)
    command = ["smem-run", path, "--digest", "--block=64"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def move(planned, pair, late):
    for size, offset in ((512, pair), (256, late)):
        planned = re.sub(
            rf"offset = \d+( : i64, smem.size = {size})",
            rf"offset = {offset}\1",
            planned,
        )
    return run(planned, "--smem-insert-barriers", "--smem-verify")


@pytest.mark.parametrize("name", SHARES)
def test_a_dead_row_is_reused(name, tmp_path):
    text = make(SHARES[name])
    planned = get_plan(text)
    assert arena_size(planned) == 512
    before, after = (run_kernel(each, tmp_path) for each in (text, planned))
    assert (after.returncode, after.stdout) == (0, before.stdout)


@pytest.mark.parametrize("name", SHARES)
def test_the_live_row_is_refused(name):
    planned = get_plan(make(SHARES[name]))
    codes = sorted(move(planned, 0, late).returncode for late in (0, 256))
    assert codes == [0, 1]
    assert "error" in move(planned, 0, 128).stderr


@pytest.mark.parametrize("name", APART)
def test_a_near_miss_keeps_its_bytes(name):
    planned = get_plan(make(APART[name]))
    assert arena_size(planned) > 512
    for late in (0, 256):
        assert re.search("error: .*bytes", move(planned, 0, late).stderr)


def test_rows_need_no_block_size():
    assert arena_size(get_plan(make(SHARES["views of rows"], ""))) == 512
    assert arena_size(get_plan(make(SHARES["the first row ends early"], ""))) == 512
    assert arena_size(get_plan(make(SHARES["flat indices"], ""))) == 768


def test_the_barrier_before_the_reuse_is_needed(tmp_path):
    planned = get_plan(make(SHARES["the first row ends early"]))
    assert planned.count("smem.inserted") == 1
    racy = planned.replace("gpu.barrier {smem.inserted}", "")
    assert "no barrier since" in run(racy, "--smem-verify").stderr
    assert run_kernel(racy, tmp_path).returncode == 1


def test_the_report_gives_the_live_bytes(tmp_path):
    path = tmp_path / "report.json"
    text = make(SHARES["the first row ends early"])
    run(text, f"--smem-report=format=json output={path}").check_returncode()
    (kernel,) = json.loads(path.read_text())["kernels"]
    pair, late = kernel["buffers"]
    (alive,) = late["lifetime"]
    assert [
        (window["begin"], window["end"])
        for window in pair["windows"]
        if window["lower"] <= alive["lower"] and alive["upper"] <= window["upper"]
    ] == [(256, 512)]
    assert kernel["bytes"] == kernel["lower_bound"] == kernel["peak_bytes"] == 512


@pytest.mark.parametrize(("slot", "size"), [("%slot", 512), ("%other", 768)])
def test_a_slot_that_each_iteration_chooses(slot, size):
    choice = (
        "%slot = arith.andi %k, %c1 : index\n%other = arith.xori %slot, %c1 : index"
    )
    text = make([FILL, loop(choice, write("%slot"), BARRIER, read(slot), LATE)])
    assert arena_size(get_plan(text)) == size


def take_turns():
    """Each row of %a is dead once that of %b is written."""
    rows = "memref<8x64xf32, 3>"
    body = [f"%a = memref.alloc() : {rows}", f"%b = memref.alloc() : {rows}"]
    body += [f"affine.store %x, %a[{row}, %t] : {rows}" for row in range(8)]
    body.append(BARRIER)
    for row in range(8):
        body.append(f"%y{row} = affine.load %a[{row}, 63 - %t] : {rows}")
        body.append(f"affine.store %y{row}, %b[{row}, %t] : {rows}")
    body += [BARRIER, f"smem.keep_alive %b : {rows}"]
    return body


@pytest.mark.parametrize(
    ("options", "beside", "size"),
    [
        ("", 4, 4096),
        ("capacity=6144", 4, 2048),
        ("capacity=16384", 8192, 4096),
        ("capacity=16384", 14336, 2048),
        ("target=sm_90 objective=occupancy", 14336, 2048),
    ],
)
def test_a_barrier_for_each_row_needs_a_shortage(options, beside, size):
    body = take_turns()
    array = f"!llvm.array<{beside} x i8>"
    unplanned = f"llvm.mlir.global @beside() {{addr_space = 3 : i32}} : {array}"
    body.append("%address = llvm.mlir.addressof @beside : !llvm.ptr<3>")
    text = make(body).replace("gpu.func", f"{unplanned}\ngpu.func")
    assert arena_size(run(text, f"--smem-allocate={options}").stdout) == size


def test_a_shortage_in_one_kernel_adds_no_barriers_to_another():
    body = "\n".join(take_turns())

    def kernel(name, own_bytes):
        return f"""func.func private @{name}_rows(%x: f32) {{
          %t = gpu.thread_id x
          {body}
          return
        }}
        func.func @{name}(%x: f32) attributes {{gpu.kernel, gpu.{BLOCK}}} {{
          %own = memref.alloc() : memref<{own_bytes}xi8, 3>
          %byte = arith.constant 1 : i8
          affine.store %byte, %own[0] : memref<{own_bytes}xi8, 3>
          call @{name}_rows(%x) : (f32) -> ()
          smem.keep_alive %own : memref<{own_bytes}xi8, 3>
          return
        }}"""

    text = kernel("large", 14336) + kernel("small", 16)
    planned = run(text, "--smem-allocate=target=sm_90 objective=occupancy").stdout
    sizes = [int(size) for size in re.findall(r"arena_size = (\d+)", planned)]
    assert sizes == [2048, 14336 + 2048, 4096, 16 + 4096]
