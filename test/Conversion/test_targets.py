"""The targets of a gpu.module apply in every pass, and what fits can be launched."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import json
import re
from pathlib import Path

import pytest

from smem_dev.tools import ToolError, run

INPUTS = Path(__file__).parent / "Inputs"
SM_80, SM_86 = '#nvvm.target<chip = "sm_80">', '#nvvm.target<chip = "sm_86">'
GFX942, GFX950 = '#rocdl.target<chip = "gfx942">', '#rocdl.target<chip = "gfx950">'
UNKNOWN = '#nvvm.target<chip = "sm_61">'
LAUNCH = """func.func @host(%n: index) {
    gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return }"""


def module(targets, function, name="m"):
    attached = f"[{', '.join(targets)}]" if targets else ""
    return f"gpu.module @{name} {attached} {{ {function} }}"


def allocating(size, head="gpu.func @k() kernel", end="gpu.return"):
    return f"{head} {{ %a = memref.alloc() : memref<{size}xi8, 3> {end} }}"


def attributed(*sizes):
    buffers = [(f"%a{n}", f"memref<{size}xi8, 3>") for n, size in enumerate(sizes)]
    return f"""gpu.func @k() workgroup({", ".join(map(": ".join, buffers))}) kernel {{
        %c0 = arith.constant 0 : index
        %x = arith.constant 0 : i8
        {" ".join(f"memref.store %x, {name}[%c0] : {type_}" for name, type_ in buffers)}
        {" ".join(f"smem.keep_alive {name} : {type_}" for name, type_ in buffers)}
        gpu.return }}"""


def opt(source, *flags):
    whole = f"module attributes {{gpu.container_module}} {{ {source} }}"
    return run(["smem-opt", *flags], whole).stdout


def arenas(source, options=""):
    """The static size of each, or 0 for a dynamic one."""
    lowered = opt(source, f"--smem-pipeline={options}")
    return [int(n) for n in re.findall(r"memref\.global .*? memref<(\d+)x", lowered)]


def report(source, *passes, options=""):
    flag = f"--smem-report=format=json output=- {options}"
    return json.loads(opt(source, *passes, flag, "-o", "/dev/null"))["kernels"]


@pytest.mark.parametrize(
    ("targets", "size", "arena"),
    [
        ([SM_80], 49152, 49152),
        ([SM_80], 49153, 0),
        ([GFX942], 65536, 65536),
        ([GFX942, SM_80], 65536, 0),
        ([UNKNOWN], 49152, 49152),
        (['#rocdl.target<chip = "gfx906">'], 65536, 65536),
        ([], 49152, 49152),
        ([], 49153, 0),
    ],
)
def test_the_arena_is_static_where_every_target_allows(targets, size, arena):
    assert arenas(module(targets, allocating(size))) == [arena]


@pytest.mark.parametrize(
    ("targets", "limit"),
    [
        ([SM_80], 166912),
        ([SM_80, SM_86], 101376),
        ([SM_80, GFX942], 65536),
        ([GFX950, SM_86], 101376),
        ([UNKNOWN, SM_80], 49152),
        (['#rocdl.target<chip = "gfx906">'], 65536),
    ],
)
def test_the_strictest_limit_applies(targets, limit):
    fitting, large = (module(targets, allocating(n)) for n in (limit, limit + 1))
    for passes in ([], ["--smem-allocate"]):
        [kernel] = report(fitting, *passes)
        assert (kernel["fits"], kernel["limit"]) == (True, limit)
    assert not report(large)[0]["fits"]
    with pytest.raises(ToolError, match=f"kernel does not fit.* is {limit};"):
        opt(large, "--smem-allocate")

    unlimited = opt(module([], allocating(limit + 1)), "--smem-allocate")
    attached = unlimited.replace("@m", f"@m [{', '.join(targets)}]")
    for flag in ("--smem-verify", "--smem-lower"):
        with pytest.raises(ToolError, match=f"but the limit is {limit}"):
            run(["smem-opt", flag], attached)


def test_each_module_has_its_own():
    source = module([SM_80], allocating(60000)) + module(
        [GFX942], allocating(60000), "n"
    )
    assert arenas(source) == arenas(source, "objective=occupancy") == [0, 60000]
    kernels = report(source, "--smem-allocate")
    assert [kernel["target"] for kernel in kernels] == ["sm_80", "gfx942"]


def test_options_replace_the_limit_but_not_the_static_one():
    assert arenas(module([SM_80], allocating(200000)), "target=sm_90") == [0]
    assert arenas(module([SM_80], allocating(60000)), "target=gfx942") == [0]
    assert arenas(module([UNKNOWN], allocating(60000)), "capacity=60000") == [0]
    with pytest.raises(ToolError, match="if this one has more, give a capacity"):
        arenas(module([UNKNOWN], allocating(60000)))


def test_a_kernel_spills_to_the_limit_of_its_module():
    source = (
        Path(__file__).parents[2] / "examples/spaces/wide-attention.mlir"
    ).read_text()
    attached = re.sub(r"gpu\.module @\w+", rf"\g<0> [{SM_86}]", source)
    for flag in ("--smem-allocate=spill=true", "--smem-assign-spaces"):
        assert "smem.arena_size = 98304" in run(["smem-opt", flag], attached).stdout


def test_a_kernel_that_was_static_needs_no_launcher():
    # The default alignment adds 15 bytes to these.
    with pytest.raises(ToolError, match="limit of static memory is 49152"):
        arenas(module([SM_80], attributed(24577, 24575 - 14, 14)))
    # It may be meant for AMD, unless there is a launch to give the size to.
    with pytest.raises(ToolError, match="plan for a target"):
        arenas(module([], attributed(60000)))
    assert arenas(module([], attributed(60000)) + LAUNCH) == [0]
    assert arenas(module([SM_80], attributed(60000))) == [0]


def test_saving_a_barrier_makes_no_arena_dynamic():
    row = "memref<26000xi8, 3>"
    uses = "".join(
        f"""%{name} = memref.alloc() : {row}
        memref.store %x, %{name}[%t] : {row}
        gpu.barrier
        %{name}_read = memref.load %{name}[%i] : {row}\n"""
        for name in "ab"
    )
    function = f"""gpu.func @k(%x: i8, %i: index) kernel
        attributes {{known_block_size = array<i32: 1024, 1, 1>}} {{
        %t = gpu.thread_id x {uses} gpu.return }}"""
    assert arenas(module([SM_80], function), "objective=occupancy") == [26000]
    assert arenas(module([GFX950], function), "objective=occupancy") == [26000] * 2


def test_no_launch_sizes_the_arena_of_a_device_function():
    function = allocating(60000, "func.func @f()", "return")
    assert arenas(module([], function)) == arenas(module([GFX942], function)) == [60000]
    with pytest.raises(ToolError, match="no launch can size the arena"):
        arenas(module([SM_80], function))
    assert not report(module([SM_80], function))[0]["fits"]


def test_an_unplanned_global_may_exceed_the_static_limit():
    function = """llvm.mlir.global internal @g() {addr_space = 3 : i32}
            : !llvm.array<60000 x i8>
        gpu.func @k() kernel {
            %g = llvm.mlir.addressof @g : !llvm.ptr<3> gpu.return }"""
    with pytest.raises(ToolError, match="needs 60000 bytes, and the limit of static"):
        arenas(module([SM_80], function))


def test_a_block_of_one_wave_takes_no_barrier():
    source = (INPUTS / "one-wave-blocks.mlir").read_text()
    for threads, blocks in ((64, 32), (128, 16)):
        text = source.replace("i32: 64,", f"i32: {threads},")
        flag = "--smem-report=target=gfx942 format=json output=-"
        output = run(["smem-opt", flag, "-o", "/dev/null"], text).stdout
        assert (
            json.loads(output)["kernels"][0]["occupancy"]["resident_blocks"] == blocks
        )
