"""The kernels of the library fla-core, with guessed signatures.

The library gets its types and constants from the tensors of a launch. There is no GPU
and no torch here, so they come from the names of the parameters and from their use.
"""

import ast
import importlib
import importlib.util
import re
import sys
import warnings
from pathlib import Path
from unittest import mock

import triton.language as tl
from triton.runtime import Autotuner, JITFunction
from triton.runtime.autotuner import Heuristics

from smem_dev.triton.cases import Kernel

_MOCKED = [
    "einops",
    "torch",
    "torch.autograd.function",
    "torch.distributed",
    "torch.distributed.tensor",
    "torch.distributed.tensor.parallel",
    "torch.distributed.tensor.placement_types",
    "torch.nn",
    "torch.nn.functional",
    "torch.utils._python_dispatch",
    "torch.utils.checkpoint",
]

_CONSTANTS = [
    (r"K|V|D|BTL|hidden_dim", 128),
    (r"H|HQ|HV|B|NC|NT|BH|L|L2|E|BE|BL|batch_size|num_householder", 4),
    (r"BC|G|CHUNK_LEN|BR", 16),
    (r"BTS", 32),
    (r"NG|NK|NV|ND", 1),
    (r"num_stages|NUM_ITERS?|max_CG_iteration|MAX_CG_STEP|MAX_LEVEL", 2),
    (r"MIN_LEVEL|PART", 0),
    (r"(\w+_)?scale|SCALE|eps", 0.125),
    (r"\w+_PRECISION", "tf32"),
    (r"DTYPE", tl.bfloat16),
    (r"ACTIVATION", None),
    (r"USE_(G|INITIAL_STATE|FINAL_STATE_GRADIENT|GATHER)|GATHER_SUPPORTED", True),
    (r"(STORE|SAVE)_\w+|FORWARD", True),
    (r"(USE|IS|HAS|HAVE|APPLY|ALLOW|DISABLE|OUTPUT)_\w+|REVERSE|NORMK", False),
    (r"STATE_V_FIRST|TRANSPOSE_STATE|SAFE_GATE|COUNT_ONLY|MULTI_SEQS", False),
    (r".*", 64),
]
"""The value of a constant that autotuning does not set; the first match counts."""

_EXCEPTIONS = {
    # Its state has BK * BK rows.
    "based.fused_chunk": {"K": 16, "BK": 16, "BT": 16, "BV": 32},
}
"""Constants for the kernels that would otherwise take minutes to compile."""

_INTEGER = re.compile(
    r"[BCDHKLMNST]|[NT][CGKQRST]|NTG|TOTAL|NUM_\w+|\w+_BUCKET|T_\w+|\w+_T|n_elements"
    r"|\w*stride\w*|(\w+_)?s_\w+|\w+_(size|length)|t_offset|(num_)?ranks?|chans|tsz|seed"
    r"|ell"
)
_FLOAT = re.compile(r"(fa_|qk_)?scale|(\w+_)?eps|lower_bound|logx|ridge_ratio")
_TO_INTEGERS = re.compile(
    r"\w*(cu_seqlens|indices|offsets|_ids|_idx|_counts)\w*|cursor|cache_start"
    r"|num_accepted_tokens"
)
_TO_SINGLES = re.compile(
    r"d?g[kvie]?|d?g_\w+|d?h[0t]|lse\w*|delta|\w*rstd|A_log|dt_bias|dA\w*|Akkd"
)
"""Gates, states at the ends of a sequence, and statistics are kept in fp32."""
_ACCESS = re.compile(r"tl\.(load|store|atomic_\w+)")


def _import_modules():
    """Those under `fla.ops` that have kernels for GPUs."""
    mocks = {name: mock.MagicMock(__version__="2.9.0") for name in _MOCKED}
    # The library derives classes from these two.
    mocks["torch"].autograd.Function = type("Function", (), {"apply": None})
    mocks["torch"].nn.Module = type("Module", (), {})
    mocks["torch.nn"] = mocks["torch"].nn

    # It also looks functions up after it has decorated them.
    def keep(function=None, **options):
        return function or keep

    mocks["torch"].compile = mocks["torch"].compiler.disable = keep
    root = Path(importlib.util.find_spec("fla").origin).parent
    sys.modules.update(mocks)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Triton is not supported")
            for path in sorted(root.glob("ops/**/*.py")):
                name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
                if "ascend" not in name and "@triton.jit" in path.read_text():
                    yield importlib.import_module(name.removesuffix(".__init__"))
    finally:
        # Triton would take a mock for the real torch.
        for name in mocks:
            del sys.modules[name]


def _unwrap(value):
    """What is inside `heuristics` and `autotune`, and its configurations."""
    configs = [{}]
    while isinstance(value, Autotuner | Heuristics):
        if isinstance(value, Autotuner):
            configs = [
                {"num_warps": each.num_warps, "num_stages": each.num_stages}
                | each.kwargs
                for each in value.configs
            ]
        value = value.fn
    return value, configs


def _find_pointers(function):
    """The names that an access starts from, as `x` in `tl.load(x + offsets)`."""

    def find_base(node):
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            node = node.left
        return node.id if isinstance(node, ast.Name) else None

    nodes = list(ast.walk(function.parse()))
    bases = {
        find_base(node.args[0])
        for node in nodes
        if isinstance(node, ast.Call)
        and node.args
        and _ACCESS.fullmatch(ast.unparse(node.func))
    }
    return bases | {
        find_base(node.value)
        for node in nodes
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in bases
    }


def _guess_type(name, pointers, halves, singles):
    if name not in pointers and _INTEGER.fullmatch(name):
        return "i32"
    if name not in pointers and _FLOAT.fullmatch(name):
        return "fp32"
    if _TO_INTEGERS.fullmatch(name):
        return "*i32"
    return singles if _TO_SINGLES.fullmatch(name) else halves


def _guess_constant(name):
    return next(value for names, value in _CONSTANTS if re.fullmatch(names, name))


def guess_cases(name, target):
    """Ways to compile one of `KERNELS`, the likeliest first."""
    function, configs = KERNELS[name]
    pointers = _find_pointers(function)
    config = {
        p.name: _guess_constant(p.name) for p in function.params if p.is_constexpr
    }
    config |= configs[0]
    for prefix, constants in _EXCEPTIONS.items():
        if name.startswith(prefix):
            config |= {k: v for k, v in constants.items() if k in config}
    # The operands of a dot must have one type, so the later guesses mix none.
    for halves, singles in (("*bf16", "*fp32"), ("*bf16",) * 2, ("*fp32",) * 2):
        types = {}
        for parameter in function.arg_names:
            kind = _guess_type(parameter, pointers, halves, singles)
            types[kind] = f"{types.get(kind, '')} {parameter}"
        yield Kernel(function, types, [config], name=name).make_case(0, target)


def _find_kernels():
    kernels = {}
    for module in _import_modules():
        for value in vars(module).values():
            function, configs = _unwrap(value)
            # A function that does not ask for its block is only called by kernels.
            if (
                isinstance(function, JITFunction)
                and function.fn.__module__ == module.__name__
                and "program_id(" in function.src
            ):
                name = f"{module.__name__}.{function.__name__}"
                kernels[name.removeprefix("fla.ops.")] = function, configs
    return kernels


KERNELS = _find_kernels()
"""Each function and its tuned configurations, under names such as
`common.chunk_o.chunk_fwd_kernel_o`."""
