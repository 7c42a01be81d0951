"""The memory of a kernel, without LLVM or an assembler."""

import inspect
from typing import Any

from mlir_smem.errors import InputError
from mlir_smem.triton._backends import get_triton_backend, make_backend_class
from mlir_smem.triton._limit import add_column_limit, find_limit
from mlir_smem.triton._pipeline import (
    Pipeline,
    UnsupportedTriton,
    find_version,
    may_grow,
)
from mlir_smem.triton._replan import Settings
from mlir_smem.triton._usage import Usage, read_module_usage


def make_backend(target: Any, settings: Settings | None) -> Any:
    """Whatever is enabled now."""
    import triton

    own = get_triton_backend(type(triton.compiler.make_backend(target)))
    return (make_backend_class(own, settings) if settings else own)(target)


def make_context(backend: Any) -> Any:
    from triton._C.libtriton import ir

    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    return context


def measure_source(source: Any, backend: Any, given: dict[str, Any]) -> Usage:
    """Follows `triton.compile`, whose `src` and `options` these are."""
    from triton.compiler.compiler import IRSource

    context = make_context(backend)
    is_file = isinstance(source, str)
    if is_file:
        source = IRSource(source, context, backend)
    options = backend.parse_options(given | source.parse_options())
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    module = source.make_ir(
        backend.target,
        options,
        backend.get_codegen_implementation(options),
        backend.get_module_map(),
        context,
    )
    metadata = {"target": backend.target, **vars(options)}
    names = list(stages)
    for name in names[names.index(source.ext) + is_file : names.index("llir")]:
        module = stages[name](module, metadata)

    capability = [int(options.arch[2:])] if backend.target.backend == "cuda" else []
    arguments = metadata, options, *capability
    pipeline = Pipeline(get_triton_backend(type(backend)))
    if hasattr(backend, "place") and not pipeline.is_instrumented(backend, options):
        module = backend.place(module, *arguments)
    else:
        pipeline.allocate(backend, module, *arguments)
        if may_grow(module):
            pipeline.synchronize(backend, module, *arguments)
    usage = read_module_usage(module)
    return Usage(max(usage, metadata.get("min_shared_mem") or 0), usage.tmem_size)


def apply_heuristics(
    kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The `jit` function within `kernel`, and the keywords that reach it."""
    from triton.runtime import JITFunction
    from triton.runtime.autotuner import Heuristics

    while not isinstance(kernel, JITFunction):
        if not hasattr(kernel, "fn"):
            raise InputError(f"a {type(kernel).__name__} is not a Triton kernel")
        if isinstance(kernel, Heuristics):
            named = dict(zip(kernel.arg_names, args, strict=False))
            for name, compute in kernel.values.items():
                kwargs = kwargs | {name: compute(named | kwargs)}
        kernel = kernel.fn
    return kernel, kwargs


def _specialize(
    kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any], backend: Any
) -> tuple[Any, dict[str, Any]]:
    """The source and the options that a launch would compile."""
    from triton import knobs
    from triton.compiler import ASTSource
    from triton.runtime.jit import MockTensor, create_function_from_signature

    args = tuple(map(MockTensor.wrap_dtype, args))
    function, kwargs = apply_heuristics(kernel, args, kwargs)
    for parameter in function.params:
        if parameter.name in kwargs and not parameter.is_constexpr:
            kwargs |= {parameter.name: MockTensor.wrap_dtype(kwargs[parameter.name])}
    kwargs = {k: v for k, v in kwargs.items() if k not in ("grid", "warmup")}
    kwargs["debug"] = kwargs.get("debug", function.debug) or knobs.runtime.debug
    if find_version() != "3.5":
        kwargs["instrumentation_mode"] = knobs.compilation.instrumentation_mode
    bind = create_function_from_signature(function.signature, function.params, backend)
    try:
        options, *parts = function._pack_args(backend, kwargs, *bind(*args, **kwargs))
    except (KeyError, TypeError) as error:
        message = str(error.args[0]).replace("dynamic_func", function.__name__)
        raise InputError(message) from None
    if function.is_gluon():
        from triton.experimental.gluon._runtime import GluonASTSource

        return GluonASTSource(function, *parts), vars(options)
    return ASTSource(function, *parts), vars(options)


def _get_backend(target: Any) -> Any:
    find_version()
    import triton

    try:
        target = target or triton.runtime.driver.active.get_current_target()
    except RuntimeError as error:
        raise InputError(f"there is no GPU, so give a target ({error})") from None
    return triton.compiler.make_backend(target)


def measure(kernel: Any, /, *args: Any, **config: Any) -> Usage:
    """The bytes of shared memory that `kernel[grid](*args, **config)` would take.

    The result's `tmem_size` is the columns of tensor memory. Under `enable`, both are
    those after fitting. A dtype of PyTorch's may stand for a tensor.
    `kernel` may also be an `ASTSource`, and `target=GPUTarget(...)` replaces the
    current GPU.
    """
    find_version()
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    is_target = isinstance(config.get("target"), GPUTarget)
    backend = _get_backend(config.pop("target") if is_target else None)
    if not isinstance(kernel, ASTSource):
        source, options = _specialize(kernel, args, config, backend)
        return measure_source(source, backend, options)
    options = config.pop("options", {}) | config
    if args or (unknown := options.keys() - vars(backend.parse_options({}))):
        given = "arguments" if args else ", ".join(sorted(unknown))
        raise InputError(f"an ASTSource takes only Triton's options, and not {given}")
    return measure_source(kernel, backend, options)


def _find_calling_autotuner() -> Any:
    """Triton does not tell `early_config_prune` which kernel it is for."""
    from triton.runtime import Autotuner

    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Autotuner):
        frame = frame.f_back
    if not frame:
        raise InputError("prune is for prune_configs_by={'early_config_prune': prune}")
    return frame.f_locals["self"]


def prune(
    configs: list[Any], named_args: dict[str, Any], /, **kwargs: Any
) -> list[Any]:
    """An `early_config_prune` that keeps the configurations which can launch.

    If none can, it keeps the smallest, so that the launch says how near that is.
    Under a Triton that is not supported, it keeps all.
    """
    from triton import knobs
    from triton.errors import TritonError

    if knobs.runtime.interpret:
        return configs
    kernel = _find_calling_autotuner().fn
    try:
        backend = _get_backend(None)
        Pipeline(get_triton_backend(type(backend)))
    except UnsupportedTriton:
        return configs
    limit = getattr(backend, "limit", None) or find_limit(backend.target)
    if limit is None:
        return configs
    limits = add_column_limit(backend.target, limit)

    def get_excess(config: Any) -> tuple[int, int]:
        keywords = kwargs | config.all_kwargs()
        if config.pre_hook:
            config.pre_hook(named_args | keywords)
        try:
            return limits.get_excess(measure(kernel, *named_args.values(), **keywords))
        except (TritonError, RuntimeError):
            # Which failures end the tuning is for Triton to say.
            return 0, 0

    excesses = list(map(get_excess, configs))
    least = min(excesses, default=None)
    return [c for c, excess in zip(configs, excesses, strict=True) if excess == least]
