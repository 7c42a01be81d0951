"""Runs the pass, and reads what it has done."""

import re
from dataclasses import dataclass

from smem_dev.tools import run


@dataclass
class Result:
    text: str
    messages: str

    @property
    def depths(self):
        return [
            int(depth) for depth in re.findall(r"(?<![\w.])stages = (\d+)", self.text)
        ]

    def count_in_loop(self, op):
        """How often `op` stands directly in the body of the loop that waits."""
        indent = re.search(r"^( +)nvvm.cp.async.wait.group", self.text, re.M)[1]
        loop = rf"^{indent[2:]}(?=\S)[^\n]*scf.for.*?^{indent[2:]}}}"
        bodies = re.findall(loop, self.text, re.M | re.S)
        [body] = (text for text in bodies if "wait.group" in text)
        return len(re.findall(rf"^{indent}{op}", body, re.M))


def optimize(module, *passes):
    result = run(["smem-opt", *passes], module)
    return Result(result.stdout, result.stderr)


def multi_buffer(module, options="target=sm_80"):
    return optimize(module, f"--smem-multi-buffer={options}")


def digest(module, *options):
    return run(["smem-run", "-", "--digest", *options], module).stdout


def check(module, options="target=sm_80", *run_options):
    """Multi-buffers `module`, which must give the same results, also once lowered."""
    result = multi_buffer(module, options)
    limits = " ".join(re.findall(r"(?:target|capacity)=\S+", options))
    lowered = optimize(result.text, f"--smem-pipeline={limits}")
    assert not lowered.messages
    expected = digest(module, *run_options)
    assert digest(result.text, *run_options) == expected
    assert digest(lowered.text, *run_options) == expected
    return result
