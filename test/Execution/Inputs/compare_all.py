"""Usage: compare_all.py FOLDER. Each kernel must give one result in every form."""

import subprocess
import sys
from pathlib import Path

LOWER = ["smem-opt", "--smem-allocate", "--smem-insert-barriers", "--smem-lower"]


def run(command: list[str], text: str) -> str:
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def check(text: str) -> None:
    digest = ["smem-run", "--digest", "-"]
    compared = run([*digest, "--compare"], text)
    lowered = run(digest, run(LOWER, text))
    if not compared == lowered == run(digest, text):
        sys.exit("the results differ")


kernels = {path: path.read_text() for path in sorted(Path(sys.argv[1]).glob("*.mlir"))}
if not kernels:
    sys.exit("there are no kernels")
for path, source in kernels.items():
    # The first has no plan, and the runner has none of Triton's ops.
    if "expected-error" not in source and '"tt.func"' not in source:
        print(path, flush=True)
        check(source)
