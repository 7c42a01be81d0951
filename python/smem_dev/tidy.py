"""Runs clang-tidy once for each target, on a unity file that includes its sources.

Most of clang-tidy's time goes to MLIR's headers, which a unity file reads once.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).parents[2] / ".clang-tidy"

# This check passes over included files, so it gets a run of its own on each file
# that may have a using-declaration. test/Utils/test_tidy.py tries the others.
_MAIN_FILE_CHECK = "misc-unused-using-decls"
_USING_DECLARATION = re.compile(r"\busing\s+(?!namespace\b)[^=;]*::[^=;]*;")

_CLASH = (
    "note: these files were read as one translation unit. If each compiles alone, a "
    "name in one clashes with a name that another declares or includes; rename it.\n"
)


@dataclass(frozen=True)
class Target:
    """What the sources of a unity file have in common."""

    name: str
    directory: str
    command: tuple[str, ...]


def list_sources(compiled: Path) -> list[Path]:
    """The file itself, or those that one of CMake's unity files includes."""
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    names = re.findall(r'#include "(.*)"', compiled.read_text())
    return [Path(name).resolve() for name in names]


def group_by_target(build: Path, files: set[Path]) -> dict[Target, list[Path]]:
    """Keeps CMake's order, which is also that of its own unity files."""
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = [file for file in list_sources(Path(entry["file"])) if file in files]
        if not sources:
            continue
        command = shlex.split(entry["command"])
        # It ends with `-o FOLDER/CMakeFiles/TARGET.dir/OBJECT -c SOURCE`.
        *flags, _, output, _, _ = command
        name = output.partition(".dir/")[0]
        groups[Target(name, entry["directory"], tuple(flags))].extend(sources)
    return groups


def write_unity_files(folder: Path, groups: dict[Target, list[Path]]) -> list[Path]:
    """Also writes a database for them and their sources. Returns the largest first."""
    sizes, database = {}, []
    for number, (target, files) in enumerate(groups.items()):
        unity = folder / f"{Path(target.name).name}-{number}.cpp"
        line = '#include "{}" // NOLINT(bugprone-suspicious-include)\n'
        unity.write_text("".join(map(line.format, files)))
        sizes[unity] = sum(file.stat().st_size for file in files)
        database += [
            {
                "directory": target.directory,
                "file": str(file),
                "arguments": [*target.command, "-c", str(file)],
            }
            for file in [unity, *files]
        ]
    (folder / "compile_commands.json").write_text(json.dumps(database))
    return sorted(sizes, key=lambda unity: -sizes[unity])


def tidy(program: str, build: Path, files: set[Path]) -> bool:
    """Prints the findings, those of each run in one piece. True if there are none."""

    def run(database: Path, file: Path, *options: str) -> bool:
        command = [program, "--quiet", f"--config-file={CONFIG}", f"-p={database}"]
        result = subprocess.run(
            [*command, *options, str(file)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        if result.returncode != 0:
            may_clash = database != build and "clang-diagnostic-error" in result.stdout
            print(result.stdout + (_CLASH if may_clash else ""), end="", flush=True)
        return result.returncode == 0

    groups = group_by_target(build, files)
    united = {file for members in groups.values() for file in members}
    with (
        tempfile.TemporaryDirectory() as name,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        folder = Path(name)
        runs = [pool.submit(run, folder, u) for u in write_unity_files(folder, groups)]
        # clang-tidy guesses the flags of headers, and of files that no target has.
        runs += [pool.submit(run, build, file) for file in sorted(files - united)]
        runs += [
            pool.submit(run, folder, file, f"--checks=-*,{_MAIN_FILE_CHECK}")
            for file in sorted(united)
            if _USING_DECLARATION.search(file.read_text())
        ]
    return all(run.result() for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="clang-tidy 22")
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    files = {file.resolve() for file in args.files}
    return 0 if tidy(args.program, args.build, files) else 1


if __name__ == "__main__":
    sys.exit(main())
