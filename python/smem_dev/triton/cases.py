"""The kernels with their configurations, to be compiled without a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

from mlir_smem.triton import Usage, measure
from smem_dev.triton import kernels

TARGETS = {
    "sm80": GPUTarget("cuda", 80, 32),
    "sm90": GPUTarget("cuda", 90, 32),
    "sm100": GPUTarget("cuda", 100, 32),
    "gfx942": GPUTarget("hip", "gfx942", 64),
    "gfx950": GPUTarget("hip", "gfx950", 64),
}
ALL_TARGETS = TARGETS | {
    "sm75": GPUTarget("cuda", 75, 32),
    "sm86": GPUTarget("cuda", 86, 32),
    "gfx1250": GPUTarget("hip", "gfx1250", 32),
}
"""The kernels here are not compiled for these others, but a `Case` may name them."""
_OPTIONS = ("num_warps", "num_stages", "num_ctas")
_AMD_MAX_STAGES = 2


@dataclass(frozen=True)
class Case:
    """One compile."""

    name: str
    function: Any
    types: dict[str, str]
    """For each of Triton's types, the parameters that have it; the rest are i32."""
    config: dict[str, Any]
    """The constants, and the options among `_OPTIONS`."""
    target: str

    @property
    def options(self) -> dict[str, Any]:
        return {key: self.config[key] for key in _OPTIONS if key in self.config}

    def make_source(self) -> Any:
        """Specialized as for a launch whose pointers and sizes are multiples of 16."""
        constants = {k: v for k, v in self.config.items() if k not in _OPTIONS}
        given = {n: t for t, names in self.types.items() for n in names.split()}
        given |= dict.fromkeys(constants, "constexpr")
        signature = {name: given.get(name, "i32") for name in self.function.arg_names}
        aligned = {
            (index,): [["tt.divisibility", 16]]
            for index, text in enumerate(signature.values())
            if text == "i32" or text.startswith("*")
        }
        kind = GluonASTSource if self.function.is_gluon() else ASTSource
        return kind(self.function, signature, constants, aligned)

    def measure(self) -> Usage:
        target = ALL_TARGETS[self.target]
        return measure(self.make_source(), target=target, **self.options)

    def compile(self) -> Any:
        return triton.compile(
            self.make_source(), target=ALL_TARGETS[self.target], options=self.options
        )


@dataclass(frozen=True)
class Kernel:
    function: Any
    types: dict[str, str]
    configs: Sequence[dict[str, Any]]
    targets: str = " ".join(TARGETS)
    name: str = ""

    def make_case(self, index: int, target: str) -> Case:
        config = self.configs[index]
        if TARGETS[target].backend == "hip":
            stages = min(config.get("num_stages", _AMD_MAX_STAGES), _AMD_MAX_STAGES)
            config = config | {"num_stages": stages}
        name = f"{self.name or self.function.__name__}.{index}.{target}"
        return Case(name, self.function, self.types, config, target)


_GEMM = [
    {"BM": 128, "BN": 128, "BK": 64, "num_warps": 4, "num_stages": 3},
    {"BM": 128, "BN": 256, "BK": 64, "num_warps": 8, "num_stages": 4},
]
_THIN_GEMM = [
    {"BM": 64, "BN": 64, "BK": 64, "num_warps": 4, "num_stages": 4},
    {"BM": 128, "BN": 128, "BK": 32, "num_warps": 8, "num_stages": 3},
]

KERNELS = [
    Kernel(kernels.matmul, {"*fp16": "a b c"}, configs=_GEMM),
    Kernel(
        kernels.matmul_persistent, {"*fp16": "a b c", "*fp32": "bias"}, configs=_GEMM
    ),
    Kernel(
        kernels.matmul_tma,
        {"*fp16": "a b c"},
        targets="sm90 sm100",
        configs=[dict(g, SPECIALIZE=False) for g in _GEMM],
    ),
    Kernel(
        kernels.matmul_tma,
        name="matmul_specialized",
        types={"*fp16": "a b c"},
        targets="sm100",
        configs=[dict(g, SPECIALIZE=True) for g in _GEMM + _THIN_GEMM[:1]],
    ),
    Kernel(
        kernels.matmul_split_k,
        {"*fp16": "a b", "*fp32": "c", "*i32": "done"},
        configs=_THIN_GEMM,
    ),
    Kernel(
        kernels.matmul_int4,
        {"*fp16": "a scales c", "*u8": "packed"},
        configs=[
            {"BM": 16, "BN": 128, "BK": 128, "num_warps": 4, "num_stages": 3},
            {"BM": 64, "BN": 128, "BK": 64, "num_warps": 4, "num_stages": 4},
        ],
    ),
    Kernel(kernels.swiglu, {"*bf16": "x w_gate w_up y"}, configs=_THIN_GEMM),
    Kernel(
        kernels.attention_forward,
        {"*fp16": "q k v out", "*fp32": "lse", "fp32": "scale"},
        configs=[
            {"BM": 128, "BN": 64, "D": 64, "num_warps": 4, "num_stages": 3},
            {"BM": 128, "BN": 128, "D": 128, "num_warps": 8, "num_stages": 2},
        ],
    ),
    Kernel(
        kernels.attention_backward,
        {"*fp16": "q k v do dq dk dv", "*fp32": "lse delta", "fp32": "scale"},
        configs=[
            {"BIG": 64, "SMALL": 64, "D": 64, "num_warps": 4, "num_stages": 3},
            {"BIG": 128, "SMALL": 32, "D": 128, "num_warps": 8, "num_stages": 2},
        ],
    ),
    Kernel(
        kernels.decode_split_kv,
        {"*fp16": "q k v", "*i32": "pages", "*fp32": "part part_lse", "fp32": "scale"},
        configs=[
            {"G": 16, "BN": 64, "D": 128, "num_warps": 4, "num_stages": 2},
            {"G": 16, "BN": 128, "D": 64, "num_warps": 4, "num_stages": 3},
        ],
    ),
    Kernel(
        kernels.linear_attention_forward,
        {"*bf16": "q k v out"},
        configs=[
            {"C": 64, "DK": 64, "DV": 64, "num_warps": 4, "num_stages": 3},
            {"C": 64, "DK": 128, "DV": 128, "num_warps": 8, "num_stages": 2},
        ],
    ),
    Kernel(
        kernels.chunk_scan,
        {"*bf16": "x b c out", "*fp32": "dt states", "fp32": "rate"},
        configs=[
            {"C": 64, "P": 64, "S": 128, "num_warps": 4, "num_stages": 2},
            {"C": 128, "P": 64, "S": 64, "num_warps": 8, "num_stages": 2},
        ],
    ),
    Kernel(
        kernels.layer_norm_backward,
        {"*fp16": "x dy w dx", "*fp32": "dw"},
        configs=[
            {"R": 4, "N": 1024, "num_warps": 4},
            {"R": 1, "N": 4096, "num_warps": 8},
        ],
    ),
    Kernel(
        kernels.radix_histogram,
        {"*i32": "keys starts"},
        configs=[
            {"B": 1024, "BINS": 256, "num_warps": 4},
            {"B": 512, "BINS": 64, "num_warps": 8},
        ],
    ),
    Kernel(
        kernels.route_top_k,
        {"*fp32": "logits out"},
        configs=[
            {"R": 16, "E": 64, "TOP": 4, "num_warps": 4},
            {"R": 1, "E": 256, "TOP": 8, "num_warps": 4},
        ],
    ),
    # With B=64, Triton 3.6 fails on sm100: it cannot use tensor memory in a callee.
    Kernel(
        kernels.call_projections,
        {"*fp16": "x wq wk q k", "*fp32": "score"},
        configs=[
            {"B": 32, "num_warps": 4, "num_stages": 3},
            {"B": 32, "num_warps": 2, "num_stages": 2},
        ],
    ),
    Kernel(
        kernels.branch_experts,
        {"*fp16": "x dense down up y", "*i32": "kind"},
        configs=[
            {"BM": 64, "D": 64, "RANK": 16, "num_warps": 4, "num_stages": 2},
            {"BM": 128, "D": 128, "RANK": 32, "num_warps": 8, "num_stages": 3},
        ],
    ),
    Kernel(
        kernels.work_queue, {"*fp16": "a b c", "*i32": "ticket"}, configs=_THIN_GEMM
    ),
]

CASES = {
    case.name: case
    for kernel in KERNELS
    for index in range(len(kernel.configs))
    for case in (kernel.make_case(index, target) for target in kernel.targets.split())
}
"""Under names such as `matmul.0.sm80`."""
