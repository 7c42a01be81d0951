"""The fenced blocks of the manual, as programs.

The blocks of a page run in order, in one folder that has `examples`, `build`, and
the files that pages take for granted. Its Python blocks are one program. A C or C++
block is the body of a function, with its includes first. A `text` block is the
standard output of the block before it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# These install, build or need a GPU, and other tests or CI itself run them.
_NOT_RUN = re.compile(
    r"^(utils/|bench/|cmake |pip |sudo |python3 launcher|MLIR_SMEM=).*\n", re.MULTILINE
)


@dataclass
class Block:
    language: str
    code: str
    output: str | None = None


def read_blocks(page, *languages):
    blocks = []
    for language, code in _FENCE.findall(page.read_text()):
        if language == "text":
            blocks[-1].output = code
        else:
            blocks.append(Block(language, _NOT_RUN.sub("", code)))
    return [block for block in blocks if block.language in languages and block.code]


def as_function(block, head):
    includes = re.findall(r"^#include.*\n", block.code, re.MULTILINE)
    body = re.sub(r"^#include.*\n", "", block.code, flags=re.MULTILINE)
    return f"{''.join(includes)}{head} {{\n{body}return 0;\n}}\n"
