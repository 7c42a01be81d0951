"""Builds other CMake projects with the tools that built this one."""

import os
import re
from pathlib import Path

from smem_dev.tools import run

BUILD = Path(os.environ.get("SMEM_BUILD_DIR") or Path(__file__).parents[2] / "build")
_TOOLS = re.compile(
    r"^(CMAKE_(?:C_COMPILER|CXX_COMPILER|EXE_LINKER_FLAGS|SYSROOT)|MLIR_DIR):\w+=(.+)",
    re.MULTILINE,
)


def install(build: Path, prefix: Path) -> None:
    run(["cmake", "--install", str(build), "--prefix", str(prefix)])


class Project:
    """A project that is configured in `folder`, without optimisation."""

    def __init__(self, source: Path, folder: Path, *options: str) -> None:
        cache = (BUILD / "CMakeCache.txt").read_text()
        tools = [f"-D{name}={value}" for name, value in _TOOLS.findall(cache)]
        folders = ["-S", str(source), "-B", str(folder)]
        command = ["cmake", "-GNinja", *folders, "-DCMAKE_BUILD_TYPE=None"]
        self.messages = run([*command, *tools, *options]).stderr
        self.folder = folder

    def build(self, target: str) -> str:
        """Returns where the target is, if it is a program."""
        # Compilers' errors come on the standard output, which `run` leaves out.
        run(["sh", "-c", 'cmake --build "$0" -t "$1" >&2', str(self.folder), target])
        return str(self.folder / target)
