"""The error for a kernel that could not be made to fit. Importing this needs Triton."""

import functools
from collections.abc import Callable
from typing import Any

from triton.runtime.errors import OutOfResources

from mlir_smem.triton._advice import find_advice
from mlir_smem.triton._backends import get_record
from mlir_smem.triton._limit import add_column_limit

_MEMORIES = ("shared memory", "tensor memory")
_ROUNDING = "smem does not choose those stages, since a sum may then round differently."


class CannotFit(OutOfResources):  # type: ignore[misc]
    """An autotuner never reads the message, so it is only worked out on demand."""

    def __init__(
        self, required: int, limit: int, name: str, describe: Callable[[], str]
    ) -> None:
        super().__init__(required, limit, name)
        self._describe = describe

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self._describe()}"

    def __reduce__(self) -> tuple[Any, ...]:
        text = functools.partial(str, self._describe())
        return type(self), (self.required, self.limit, self.name, text)


def _describe_misfit(kernel: Any, limit: int) -> str:
    record = get_record(kernel)
    limits = add_column_limit(kernel.metadata.target, limit)
    excesses = ", and ".join(
        f"{nearest} {unit}, which is {nearest - most} more than {most}"
        for nearest, most, unit in (
            (record["nearest_bytes"], limits.bytes, "bytes"),
            (record.get("nearest_columns", 0), limits.columns, "columns"),
        )
        if nearest > most
    )
    advice = find_advice(kernel, limit, fit=True)
    lines = [
        f"With all changes that keep its results, {kernel.name} still takes "
        f"{excesses}.",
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
            if error.name not in _MEMORIES or "nearest_bytes" not in record:
                raise
            describe = functools.partial(_describe_misfit, kernel, record["limit"])
            fields = error.required, error.limit, error.name, functools.cache(describe)

            def refuse(*arguments: Any) -> None:
                raise CannotFit(*fields) from None

            # Triton calls this in place of later launches.
            kernel._run = refuse
            raise CannotFit(*fields) from None

    return load_or_explain
