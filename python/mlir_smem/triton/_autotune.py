"""What an autotuner does otherwise while we plan."""

from collections.abc import Callable
from typing import Any

from mlir_smem.triton._measure import apply_heuristics


class _Arguments(dict[str, Any]):
    """An autotuner's `nargs`, which last for one run, with the timings of that run."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        super().__init__(arguments)
        self.timings: dict[Any, Any] = {}


def make_choices_property(key: str) -> property:
    """A choice among configurations holds only for the placement that was timed: with
    another, the best may be one that did not fit, and the chosen one may not fit."""

    def get_choices(autotuner: Any) -> Any:
        # A subclass may keep its choices in something of its own.
        if type(own := vars(autotuner).get("cache", {})) is not dict:
            return own
        return vars(autotuner).setdefault("_smem_caches", {}).setdefault(key, {})

    def set_choices(autotuner: Any, choices: Any) -> None:
        members = vars(autotuner)
        if type(choices) is not dict:
            members["cache"] = choices
            return
        if type(members.get("cache")) is not dict:
            members["cache"] = {}
        members.setdefault("_smem_caches", {})[key] = choices

    return property(get_choices, set_choices)


def _identify(tuner: Any, config: Any, args: Any, given: dict[str, Any]) -> Any:
    """Equal for two configurations only if they launch the same code alike."""
    kwargs = given | config.all_kwargs()
    if config.pre_hook:
        config.pre_hook(tuner.nargs | kwargs)
    kernel = tuner.fn.run(*args, **kwargs | {"warmup": True})
    function, kwargs = apply_heuristics(tuner.fn, args, kwargs)
    values = {p.name: kwargs.get(p.name, p.default) for p in function.params}
    values |= tuner.nargs
    grid = kwargs["grid"](values) if callable(kwargs["grid"]) else kwargs["grid"]
    # The other arguments are the same for all configurations.
    passed = [
        repr(values[p.name])
        for p in function.params
        if not p.is_constexpr and kwargs.get(p.name) is not given.get(p.name)
    ]
    return (
        kernel.kernel,
        kernel.packed_metadata,
        tuple(grid),
        tuple(passed),
        # A hook may do anything with the constants.
        config.pre_hook and (config.pre_hook, repr(config.kwargs)),
    )


def time_each_kernel_once(bench: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `Autotuner._bench`."""

    def bench_once(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            given = dict(kwargs)
            identity = _identify(tuner, given.pop("config"), args, given)
        except Exception:
            # Which failures end the tuning is for Triton to say.
            return bench(tuner, *args, **kwargs)
        if not isinstance(tuner.nargs, _Arguments):
            tuner.nargs = _Arguments(tuner.nargs)
        timings = tuner.nargs.timings
        if identity not in timings:
            timings[identity] = bench(tuner, *args, **kwargs)
        return timings[identity]

    return bench_once
