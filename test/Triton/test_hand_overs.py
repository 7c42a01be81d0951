"""Where our placement hands bytes from one buffer to another and Triton's does not, the
final assembly has a barrier, and a fence if the bytes pass to the async proxy.

The same check must fail on the same offsets with nothing inserted.
"""

# REQUIRES: triton
# RUN: %{oldest} %{pytest} %s
# RUN: %{newest} %{pytest} %s

import pytest
import triton
from assembly import AMDGCN, PTX, NotUnderstood, read_assembly
from assembly_check import check
from assembly_source import strip_locations
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

import mlir_smem.triton
from smem_dev.triton import reusing_kernels
from smem_dev.triton.cases import CASES, TARGETS, Case

STOCK = [
    "matmul_persistent.0.gfx942",
    "matmul_persistent.1.gfx942",
    "attention_forward.1.gfx942",
    "attention_backward.0.gfx942",
    "linear_attention_forward.0.gfx942",
    "linear_attention_forward.1.gfx942",
]
# On NVIDIA the stock kernels gain only padding.
GLUON = [
    "refill.sm80",
    "refill.sm90",
    "refill.sm100",
    "branch.sm90",
    "from_wgmma.sm90",
    "to_tma.sm90",
    "specialized.sm90",
]
NEEDS_FENCE = "to_tma.sm90"


def make_case(name):
    if name in CASES:
        return CASES[name], ASTSource
    function, target = name.split(".")
    descriptor = f"tensordesc<fp16[64, 64],{reusing_kernels.OPERAND.value!r}>"
    types = {"*fp16": "x y", descriptor: "source"}
    kernel = getattr(reusing_kernels, function)
    return Case(name, kernel, types, {"num_warps": 4}, target), GluonASTSource


class Subject:
    """A kernel as a TTGIR file, so that a line in its assembly names one op."""

    def __init__(self, name, folder):
        self.case, kind = make_case(name)
        self.ttgir = strip_locations(self.case.compile(kind).asm["ttgir"])
        self.path = folder / "kernel.ttgir"
        self.path.write_text(self.ttgir, encoding="utf-8")
        self.target = TARGETS[self.case.target]

    def compile(self, *, insert_barriers=True):
        """The assembly and the buffers."""
        with mlir_smem.triton.enable(
            objective="bytes", insert_barriers=insert_barriers
        ):
            kernel = triton.compile(str(self.path), self.target, self.case.options)
        explanation = mlir_smem.triton.explain(kernel)
        assert kernel.metadata.shared == explanation.bytes < explanation.triton_bytes
        language = "ptx" if self.target.backend == "cuda" else "amdgcn"
        return kernel.asm[language], explanation.buffers

    def check(self, assembly, buffers):
        syntax = PTX if self.target.backend == "cuda" else AMDGCN
        return check(read_assembly(assembly, syntax), self.ttgir, buffers)


@pytest.mark.parametrize("name", STOCK + GLUON)
def test_only_insertion_orders_each_hand_over(name, tmp_path):
    subject = Subject(name, tmp_path)
    safe = subject.check(*subject.compile())
    racy = subject.check(*subject.compile(insert_barriers=False))
    print(
        f"{name}: {len(safe.hand_overs)} new hand-overs, {len(safe.to_async_proxy)} to "
        f"the async proxy; without insertion, {len(racy.failures)} failures, "
        f"{len(racy.certain_failures)} certain"
    )

    assert safe.hand_overs
    assert not sorted(safe.failures), f"the lines are those of {subject.path}"
    missing = {failure.missing for failure in racy.certain_failures}
    assert "barrier" in missing
    if name == NEEDS_FENCE:
        assert safe.to_async_proxy
        # Triton 3.9 fences this hand-over itself, once it has our offsets.
        assert "fence" in missing or not triton.__version__.startswith("3.6.")


@pytest.mark.parametrize(
    ("name", "removed", "missing"),
    [
        # A barrier does not order an access that is still in flight.
        ("matmul_persistent.0.gfx942", "s_waitcnt", "barrier"),
        ("from_wgmma.sm90", "wgmma.wait_group", "barrier"),
        (NEEDS_FENCE, "fence.proxy.async", "fence"),
    ],
)
def test_the_check_misses_no_wait_or_fence(name, removed, missing, tmp_path):
    subject = Subject(name, tmp_path)
    assembly, buffers = subject.compile()
    kept = [line for line in assembly.splitlines() if removed not in line]
    failures = subject.check("\n".join(kept), buffers).certain_failures
    assert {failure.missing for failure in failures} == {missing}


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("atom.shared.add.u32 %r1, [%r2], 1;", "unknown instruction"),
        (".loc 1 0 0\nst.shared.b32 [%r2], 1;", "no op accounts for"),
    ],
)
def test_an_access_without_an_op_is_refused(added, message, tmp_path):
    subject = Subject("refill.sm90", tmp_path)
    assembly, buffers = subject.compile()
    with pytest.raises(NotUnderstood, match=message):
        subject.check(assembly.replace("ret;", f"{added}\nret;"), buffers)
