"""Our scratch against Triton's. `lit --param corpus=FOLDER` has corpus/."""

# REQUIRES: pytest, corpus
# RUN: %{pytest} %s

import os
from pathlib import Path

from smem_dev.tiles.corpus import compare


def test_no_conversion_needs_more_than_in_triton():
    for target, sizes in compare(Path(os.environ["SMEM_CORPUS"], "corpus")).items():
        assert [(theirs, ours) for theirs, ours in sizes if ours > theirs] == [], target
