"""From a kernel to PTX or AMDGCN: smem-opt plans it, and stock MLIR does the rest."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from smem_dev.tools import run

_BINARY = re.compile(
    r'gpu\.binary @(\S+) .*?(?:assembly|offload) = "((?:[^"\\]|\\.)*)"'
)

_TO_LOOPS = ("convert-linalg-to-loops", "lower-affine")
_BEFORE_OUTLINING_FOR_NVIDIA = (*_TO_LOOPS, "convert-nvgpu-to-nvvm")
# Without the sinking, the constants of a `gpu.launch` become parameters. The
# host's copies of a kernel's callees must go, since it has no workgroup memory.
_OUTLINE = ("gpu-launch-sink-index-computations", "gpu-kernel-outlining", "symbol-dce")
_TRANSFER_SCRIPT = Path(__file__).with_name("lower-transfers.mlir")
_LOWER_TRANSFERS = (
    f'transform-preload-library{{transform-library-paths="{_TRANSFER_SCRIPT}"}}',
    "transform-interpreter",
)


@dataclass(frozen=True)
class Lowered:
    """The result of stock lowering for one target."""

    target: str
    host: str
    """The host's IR, with the launches."""
    assembly: dict[str, str]
    """PTX or AMDGCN, by the name of its `gpu.module`."""


def is_nvidia(target: str) -> bool:
    return target.startswith("sm_")


def plan(source: Path, *options: str) -> str:
    """Runs `--smem-pipeline` with `options`, such as `target=sm_80`."""
    # Locations let the stock passes' errors point into the source as well.
    flags = ["--mlir-print-debuginfo", "--mlir-print-op-on-diagnostic=false"]
    pipeline = f"--smem-pipeline={' '.join(options)}"
    return run(["smem-opt", pipeline, *flags, "--", str(source)]).stdout


def _ptx_version(target: str) -> int:
    if re.fullmatch(r"sm_\d{3}\w?", target):
        return 88
    # Fences on tensor maps came with PTX 8.3.
    return 83 if target == "sm_90a" else 80


def _toolkit_env() -> dict[str, str]:
    """Points MLIR at CUDA's libdevice, which holds `exp` and its kin."""
    if os.environ.keys() & {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"}:
        return {}
    roots = [Path("/usr/local/cuda")]
    if ptxas := shutil.which("ptxas"):
        roots.insert(0, Path(ptxas).resolve().parent.parent)
    for root in roots:
        if (root / "nvvm/libdevice").is_dir():
            return {"CUDA_ROOT": str(root)}
    return {}


def stock_pipeline(target: str, has_transfers: bool, form: str = "isa") -> str:
    """The passes with which stock `mlir-opt` makes assembly for `target`."""
    outline = _OUTLINE + _LOWER_TRANSFERS if has_transfers else _OUTLINE
    if is_nvidia(target):
        passes = [
            *_BEFORE_OUTLINING_FOR_NVIDIA,
            *outline,
            f"gpu-lower-to-nvvm-pipeline{{cubin-chip={target} cubin-format={form} "
            f"cubin-features=+ptx{_ptx_version(target)}}}",
        ]
    else:
        passes = [
            *_TO_LOOPS,
            *outline,
            "gpu.module(expand-strided-metadata,lower-affine,convert-scf-to-cf,"
            f"convert-gpu-to-rocdl{{chipset={target}}},reconcile-unrealized-casts)",
            f"rocdl-attach-target{{chip={target}}}",
            f"gpu-module-to-binary{{format={form}}}",
        ]
    return f"builtin.module({','.join(passes)})"


def _unescape(literal: str) -> str:
    """Decodes the inside of one of MLIR's string literals."""
    return re.sub(
        r"\\([0-9A-F]{2}|.)",
        lambda match: chr(int(match[1], 16)) if len(match[1]) == 2 else match[1],
        literal,
    )


def _run_stock(module: str, target: str, form: str) -> str:
    pipeline = stock_pipeline(target, "vector.transfer_" in module, form)
    command = [
        "mlir-opt",
        f"--pass-pipeline={pipeline}",
        "--mlir-print-op-on-diagnostic=false",
    ]
    return run(command, module, _toolkit_env()).stdout


def outline(module: str) -> str:
    """Gives each `gpu.launch` a kernel of its own, as `lower` does for NVIDIA."""
    passes = ",".join([*_BEFORE_OUTLINING_FOR_NVIDIA, *_OUTLINE])
    return run(["mlir-opt", f"--pass-pipeline=builtin.module({passes})"], module).stdout


def lower(module: str, target: str) -> Lowered:
    """Lowers the text of a module with stock passes alone."""
    output = _run_stock(module, target, "isa")
    assembly = {name: _unescape(text) for name, text in _BINARY.findall(output)}
    return Lowered(target, _BINARY.sub("", output), assembly)


def lower_to_llvm(module: str, target: str) -> dict[str, str]:
    """The optimised LLVM IR that `lower` makes assembly from, by `gpu.module`."""
    modules = {}
    for name, text in _BINARY.findall(_run_stock(module, target, "llvm")):
        with tempfile.NamedTemporaryFile(suffix=".bc") as bitcode:
            bitcode.write(_unescape(text).encode("latin-1"))
            bitcode.flush()
            modules[name] = run(["llvm-dis", bitcode.name, "-o", "-"]).stdout
    return modules
