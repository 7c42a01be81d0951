"""Works out the explanation of a compiled kernel."""

from dataclasses import replace
from typing import Any

from mlir_smem.errors import InputError
from mlir_smem.triton._advice import find_advice
from mlir_smem.triton._backends import get_record, get_settings
from mlir_smem.triton._explanation import Configuration, Explanation, undo_plan
from mlir_smem.triton._kernels import find_kernels
from mlir_smem.triton._limit import add_column_limit, find_limit
from mlir_smem.triton._measure import make_backend, make_context
from mlir_smem.triton._pipeline import Pipeline, find_version, parse
from mlir_smem.triton._replan import Settings, add_report, copy_module, replan_copy
from mlir_smem.triton._usage import read_kernel_usage


def _get_limit(compiled: Any) -> int | None:
    record = get_record(compiled)
    limit: int | None = (
        record["limit"] if record else find_limit(compiled.metadata.target)
    )
    return limit


def _describe(values: dict[str, Any], compiled: Any, chosen: Any) -> Configuration:
    usage, limit = read_kernel_usage(compiled), _get_limit(compiled)
    changes = tuple(get_record(compiled).get("changes", ()))
    target = compiled.metadata.target
    fits = None if limit is None else add_column_limit(target, limit).admit(usage)
    is_chosen = compiled is chosen
    return Configuration(
        values, usage.shared, fits, is_chosen, changes, usage.tmem_size
    )


def _explain_buffers(compiled: Any) -> Explanation:
    if "ttgir" not in compiled.asm:
        raise InputError(
            f"Triton has not kept the IR of {compiled.name}; compile it from Python, "
            "and without TRITON_STORE_BINARY_ONLY"
        )
    metadata = compiled.metadata._asdict()
    target = metadata["target"]
    backend = make_backend(target, None)
    context = make_context(backend)
    module = parse(compiled.asm["ttgir"], context)
    # The metadata counts the specialized warps too, and the option does not.
    warps = module.get_int_attr("ttg.num-warps")
    options = backend.parse_options(metadata | {"num_warps": warps})
    pipeline = Pipeline(type(backend))
    capability = [int(options.arch[2:])] if target.backend == "cuda" else []
    add_allocation = pipeline.allocate(backend, module, {}, options, *capability)
    if not pipeline.is_instrumented(backend, options):
        pipeline.synchronize(backend, module, {}, options, *capability)
    settings = get_settings(compiled) or Settings("bytes")
    settings = replace(settings, capacity=_get_limit(compiled))
    ours = copy_module(module, add_allocation)
    _, found = replan_copy(ours, module, add_allocation, settings, pipeline, backend)
    taken, undone = read_kernel_usage(compiled), undo_plan(found)
    if taken.shared < undone.bytes or taken.tmem_size < undone.usage.tmem_size:
        return add_report(found, ours, settings)
    return add_report(undone, copy_module(module, add_allocation), settings)


def explain(kernel: Any) -> Explanation:
    """Where the shared memory and the tensor memory of a kernel go, if it fits or not.

    `kernel` is a compiled kernel; a `jit` function, for the last kernel that it
    compiled; or an autotuner of Triton's or Inductor's, for the one that it chose last.
    It need not have been compiled with `enable`.
    """
    find_version()
    kernels = find_kernels(kernel)
    compiled = kernels.chosen or kernels.latest
    found = _explain_buffers(compiled)
    record = get_record(compiled)
    if changes := tuple(record.get("changes", ())):
        found = replace(found, triton_bytes=record["triton_bytes"], changes=changes)
        if tensor := found.tensor_memory:
            tensor = replace(tensor, triton_columns=record["triton_columns"])
            found = replace(found, tensor_memory=tensor)
    if found.limit is not None and (changes or not found.fits):
        found = replace(found, advice=find_advice(compiled, found.limit, fit=False))
    listed = (_describe(*entry, kernels.chosen) for entry in kernels.configurations)
    return replace(found, configurations=tuple(listed))
