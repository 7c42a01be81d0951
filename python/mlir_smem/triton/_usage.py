"""What a block takes of the two on-chip memories, and what it may take."""

from dataclasses import dataclass
from typing import Any


class Usage(int):
    """The bytes of shared memory, as a number that also knows the tensor memory."""

    tmem_size: int
    """The columns of tensor memory that a block allocates; 0 if it has none."""

    def __new__(cls, shared: int, tmem_size: int = 0) -> "Usage":
        usage = super().__new__(cls, shared)
        usage.tmem_size = tmem_size
        return usage

    @property
    def shared(self) -> int:
        return int(self)


def read_module_usage(module: Any) -> Usage:
    """Of one of Triton's modules, after its allocation."""
    columns = module.get_int_attr("ttg.tensor_memory_size")
    return Usage(module.get_int_attr("ttg.shared"), columns or 0)


def read_metadata_usage(metadata: dict[str, Any]) -> Usage:
    return Usage(metadata["shared"], metadata.get("tmem_size") or 0)


def read_kernel_usage(compiled: Any) -> Usage:
    return read_metadata_usage(compiled.metadata._asdict())


@dataclass(frozen=True)
class Limits:
    bytes: int
    columns: int

    def admit(self, usage: Usage) -> bool:
        return self.get_excess(usage) == (0, 0)

    def get_excess(self, usage: Usage) -> tuple[int, int]:
        """The columns and the bytes over these limits. It sorts the nearest first."""
        return max(usage.tmem_size - self.columns, 0), max(usage - self.bytes, 0)
