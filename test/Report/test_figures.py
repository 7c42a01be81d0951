"""A report's figures agree with the passes, and with plain arithmetic."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import itertools
import re
from pathlib import Path

import pytest

from smem_dev.fuzz.generate import generate
from smem_dev.fuzz.print_program import to_mlir

ROOT = Path(__file__).parents[2]
INPUTS = Path(__file__).with_name("Inputs")
PLAN = ("--smem-allocate", "--smem-insert-barriers")
FILES = [
    *(
        f
        for f in sorted(ROOT.glob("test/Cases/*"))
        if "expected-error" not in f.read_text()
    ),
    *(f for f in sorted((ROOT / "examples").glob("*.mlir")) if "triton" not in f.name),
]
SHUFFLE = (ROOT / "examples/tutorial/shuffle.mlir").read_text()


@pytest.fixture(params=[*FILES, *range(40)], ids=lambda p: getattr(p, "stem", p))
def source(request):
    given = request.param
    return given.read_text() if isinstance(given, Path) else to_mlir(generate(given))


def get_largest(attribute, text):
    return max(map(int, re.findall(rf"smem\.{attribute} = (\d+)", text)))


def test_a_report_is_of_the_plan_that_the_passes_make(tool, report, source):
    found = report(source)
    assert found == report(source, *PLAN) == report(source, PLAN[0])
    (kernel,) = found["kernels"]
    planned = tool("smem-opt", *PLAN, stdin=source)
    apart = tool("smem-opt", "--smem-allocate=strategy=no-reuse", stdin=source)
    assert kernel["bytes"] == get_largest("arena_size", planned)
    assert kernel["lower_bound"] == get_largest("lower_bound", planned)
    assert kernel["bytes_without_reuse"] == get_largest("arena_size", apart)
    assert kernel["barriers_added"] == planned.count("gpu.barrier {smem.inserted}")

    for arena in [kernel, *found["callees"]]:
        assert all(re.search("author's layout|a wait", n) for n in arena["notes"])
        used = {
            byte
            for buffer in arena["buffers"]
            for byte in range(buffer["offset"], buffer["offset"] + buffer["size"])
        }
        assert arena["padding"] == arena["bytes"] - len(used)
        assert arena["peak_bytes"] <= arena["lower_bound"] <= arena["bytes"]
        for buffer in arena["buffers"]:
            causes = [keeper["cause"] for keeper in buffer["kept_alive_by"]]
            assert causes and "unknown_op" not in causes
            for use in buffer["uses"]:
                step = arena["ops"][use["op"]]["step"]
                if use["access"] != "end":
                    times = buffer["lifetime"] + buffer["windows"]
                    assert any(t["lower"] <= step < t["upper"] for t in times)


def test_a_report_changes_nothing(tool):
    plain = tool("smem-opt", stdin=SHUFFLE)
    assert tool("smem-opt", "--smem-report", stdin=SHUFFLE) == plain


def in_phases(*phases, sizes):
    """Each phase writes the buffers that it names, and then reads them."""
    lines = ["func.func @k(%i: index, %x: i8) attributes {gpu.kernel} {"]
    lines += [
        f'%{name} = memref.alloc() : memref<{size}xi8, 3> loc("{name}")'
        for name, size in sizes.items()
    ]
    for number, phase in enumerate(phases):
        types = {name: f"memref<{sizes[name]}xi8, 3>" for name in phase}
        lines += [f"linalg.fill ins(%x : i8) outs(%{n} : {types[n]})" for n in phase]
        lines += [f"%{n}{number} = memref.load %{n}[%i] : {types[n]}" for n in phase]
    return "\n".join([*lines, "return }"])


def get_savings(kernel):
    return {
        "".join(kernel["buffers"][index]["name"] for index in saving["buffers"]): (
            saving["bytes"],
            saving["shrink_by"],
        )
        for saving in kernel["savings"]
    }


def test_a_saving_ends_at_the_next_peak(report):
    sizes = {"a": 1024, "b": 512, "c": 1280}
    (kernel,) = report(in_phases("ab", "c", sizes=sizes))["kernels"]
    assert get_savings(kernel) == {"a": (256, 256), "b": (256, 256)}


def test_a_peak_that_comes_twice_takes_a_set(report):
    sizes = {"a": 1024, "b": 512, "c": 1280, "d": 256}
    (kernel,) = report(in_phases("ab", "cd", sizes=sizes))["kernels"]
    assert list(get_savings(kernel)) == ["ac"]
    assert kernel["savings"][0]["bytes"] == 1024


@pytest.mark.parametrize("phases", [("abc", "de"), ("ab", "cd", "e"), ("a", "bcde")])
def test_each_saving_is_what_the_smaller_kernel_gains(report, phases):
    for values in itertools.islice(
        itertools.permutations([64, 208, 320, 512, 736]), 0, None, 23
    ):
        sizes = dict(zip("abcde", values, strict=True))
        (kernel,) = report(in_phases(*phases, sizes=sizes))["kernels"]
        savings = get_savings(kernel)
        for name in "".join(phases):
            rest = [phase.replace(name, "") for phase in phases]
            least = max(sum(sizes[other] for other in phase) for phase in rest)
            gain, shrink_by = savings.get(name, (0, 0))
            assert gain == kernel["bytes"] - least
            assert shrink_by == gain


def test_a_buffer_without_accesses_takes_bytes_too(report):
    (kernel,) = report(in_phases("a", sizes={"a": 64, "b": 256}))["kernels"]
    assert get_savings(kernel) == {"b": (192, 192)}


def test_a_kernel_that_does_not_fit(report):
    found = report(SHUFFLE, options="capacity=1000")
    (kernel,) = found["kernels"]
    assert (found["fits"], kernel["fits"]) == (False, False)
    assert (kernel["bytes"], kernel["limit"]) == (1280, 1000)
    assert kernel["savings"]
    assert report(SHUFFLE, options="capacity=1280")["fits"]


def test_the_recorded_limit_holds_unless_another_is_given(report):
    allocate = "--smem-allocate=target=sm_80"
    assert report(SHUFFLE, allocate)["kernels"][0]["target"] == "sm_80"
    assert not report(SHUFFLE, allocate, options="capacity=1000")["fits"]


def test_a_wasteful_plan_is_told_apart_from_the_least(report):
    (kernel,) = report(SHUFFLE, "--smem-allocate=strategy=no-reuse")["kernels"]
    assert (kernel["bytes"], kernel["least_bytes"]) == (2304, 1280)
    assert not kernel["proven_least"]


def test_a_forged_bound_proves_nothing(tool, report):
    planned = tool("smem-opt", "--smem-allocate=strategy=no-reuse", stdin=SHUFFLE)
    forged = re.sub(r"lower_bound = \d+", "lower_bound = 2304", planned)
    assert not report(forged)["kernels"][0]["proven_least"]


def test_offsets_that_collide_get_a_note(tool, report):
    planned = tool("smem-opt", "--smem-allocate", stdin=SHUFFLE)
    planned = re.sub(r"offset = \d+", "offset = 0", planned)
    (kernel,) = report(planned.replace("size = 1280", "size = 1024"))["kernels"]
    assert "smem-verify" in kernel["notes"][0]
    assert (kernel["lower_bound"], kernel["proven_least"]) == (1280, False)


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx942"])
@pytest.mark.parametrize("size", [20000, 33000, 60000])
def test_the_next_step_of_occupancy_is_exact(report, target, size):
    def get_occupancy(size):
        source = in_phases("a", sizes={"a": size})
        return report(source, options=f"target={target}")["kernels"][0]["occupancy"]

    now = get_occupancy(size)
    blocks, step, spare = (
        now["resident_blocks"],
        now["bytes_to_next"],
        now["spare_bytes"],
    )
    assert get_occupancy(size - step)["resident_blocks"] == now["next_blocks"] > blocks
    assert get_occupancy(size - step + 1)["resident_blocks"] == blocks
    assert get_occupancy(size + spare)["resident_blocks"] == blocks
    assert get_occupancy(size + spare + 1)["resident_blocks"] < blocks


def test_a_frame_leads_to_its_callee(report):
    found = report((ROOT / "test/Cases/call-chain.mlir").read_text())
    arena, chain = found["kernels"][0], []
    while frames := [b for b in arena["buffers"] if b["kind"] == "frame"]:
        arena = found["callees"][frames[0]["callee"]]
        assert arena["bytes"] == frames[0]["size"]
        chain.append(arena["name"])
    assert chain == ["middle", "inner"]


def test_doubt_is_counted(report):
    def get_doubt(name):
        source = (ROOT / f"test/Cases/{name}.mlir").read_text()
        return report(source)["kernels"][0]["doubt_bytes"]

    assert (get_doubt("escaped-address"), get_doubt("copy-in-flight")) == (1024, 0)


def test_a_module_without_kernels(report):
    assert report("") == {
        "schema": "smem-report",
        "version": 1,
        "fits": True,
        "kernels": [],
        "callees": [],
    }


def get_causes(arena):
    return [
        [k["cause"] for k in buffer["kept_alive_by"]] for buffer in arena["buffers"]
    ]


def test_a_loop_of_blocks_keeps_its_place(report):
    (kernel,) = report((INPUTS / "loop-of-blocks.mlir").read_text())["kernels"]
    lines = [op["location"][0]["line"] for op in kernel["ops"]]
    assert lines == sorted(lines)
    assert get_causes(kernel) == [["last_read"]] * 3
    assert len(kernel["buffers"][0]["lifetime"]) == 1


def test_functions_that_call_each_other(report):
    found = report((INPUTS / "mutual-recursion.mlir").read_text())
    assert found["kernels"][0]["bytes_without_reuse"] == 2048
    assert [callee["savings"] for callee in found["callees"]] == [[], []]


def test_doubt_in_a_callee_counts_for_its_kernel(report):
    source = (INPUTS / "doubt-in-callee.mlir").read_text()
    found = report(source, "--allow-unregistered-dialect")
    assert found["kernels"][0]["doubt_bytes"] == 512
    assert all("unknown_op" in causes for causes in get_causes(found["callees"][0]))


def test_a_space_that_is_asked_for_is_the_one_described(report, tool):
    source = SHUFFLE.replace(
        "!table = memref<64xf32, #gpu.address_space<workgroup>>",
        "!table = memref<64xf32, 5>",
    )
    assert (
        report(source, "--smem-allocate=space=private")["kernels"][0]["space"]
        == "private"
    )
    found = report(source, "--smem-pipeline=space=private", options="space=workgroup")
    assert found["kernels"][0]["bytes"] == 1024


def test_a_module_with_only_some_plans(tool, report):
    planned = tool("smem-opt", "--smem-allocate", stdin=SHUFFLE)
    assert [kernel["bytes"] for kernel in report(SHUFFLE + planned)["kernels"]] == [
        1280
    ] * 2


def test_registers_count_for_triton(report):
    source = (ROOT / "examples/triton-matmul.mlir").read_text()
    few, many = (
        report(source, "--smem-triton-replan", options=f"registers={count}")["kernels"][
            0
        ]
        for count in (32, 256)
    )
    assert few["occupancy"]["resident_blocks"] > many["occupancy"]["resident_blocks"]
