"""Runs smem-opt for the tests of this folder."""

import re
import subprocess

PLAN = ["--smem-allocate", "--smem-insert-barriers", "--smem-verify"]


def run(text, *passes):
    return subprocess.run(
        ["smem-opt", *passes], input=text, capture_output=True, text=True, check=False
    )


def get_plan(text):
    planned = run(text, *PLAN)
    assert planned.returncode == 0, planned.stderr
    return planned.stdout


def arena_size(text):
    return int(re.search(r"arena_size = (\d+)", text)[1])
