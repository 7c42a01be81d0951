"""The error for a kernel that could not be made to fit. Importing this needs Triton."""

import functools
from collections.abc import Callable
from typing import Any

from triton.runtime.errors import OutOfResources

from mlir_smem.triton._advice import find_advice
from mlir_smem.triton._backends import get_record

_ROUNDING = "smem does not choose those stages, since a sum may then round differently."


class CannotFit(OutOfResources):  # type: ignore[misc]
    """An autotuner never reads the message, so it is only worked out on demand."""

    def __init__(self, required: int, limit: int, describe: Callable[[], str]) -> None:
        super().__init__(required, limit, "shared memory")
        self._describe = describe

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self._describe()}"

    def __reduce__(self) -> tuple[Any, ...]:
        text = functools.partial(str, self._describe())
        return type(self), (self.required, self.limit, text)


def _describe_misfit(kernel: Any, limit: int) -> str:
    nearest = get_record(kernel)["nearest_bytes"]
    advice = find_advice(kernel, limit, fit=True)
    lines = [
        f"With all changes that keep its results, {kernel.name} still takes {nearest} "
        f"bytes, which is {nearest - limit} more than {limit}.",
        *map(
            str,
            advice or ["No one block size was found to be enough, so shrink several."],
        ),
        *[_ROUNDING] * any(each.name == "num_stages" for each in advice),
        "mlir_smem.triton.explain(kernel) lists its buffers.",
    ]
    return "\n".join(lines)


def explain_refusals(load: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `CompiledKernel._init_handles`, which checks the limit."""

    def load_or_explain(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return load(kernel, *args, **kwargs)
        except OutOfResources as error:
            record = get_record(kernel)
            if error.name != "shared memory" or "nearest_bytes" not in record:
                raise
            describe = functools.partial(_describe_misfit, kernel, record["limit"])
            fields = error.required, error.limit, functools.cache(describe)

            def refuse(*arguments: Any) -> None:
                raise CannotFit(*fields) from None

            # Triton calls this in place of later launches.
            kernel._run = refuse
            raise CannotFit(*fields) from None

    return load_or_explain
