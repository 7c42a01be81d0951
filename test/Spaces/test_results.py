"""A function computes the same after the pass, whenever its copies land."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import os
import re
from random import Random

import pytest

from smem_dev import networks
from smem_dev.examples import FOLDER
from smem_dev.spaces import exhaustive
from smem_dev.spaces.drive import assign, bufferize, digests
from smem_dev.spaces.generate import generate
from smem_dev.tools import ToolError, run

CHEAP_COPIES = "compute-rate=16 copy-latency=1"


def seeds(count):
    """SMEM_SEEDS asks for a longer run, and SMEM_FIRST_SEED for fresh programs."""
    first = int(os.environ.get("SMEM_FIRST_SEED", "0"))
    return range(first, first + int(os.environ.get("SMEM_SEEDS", count)))


def check(text, plans, copies=("start", "wait")):
    modules = [run(["smem-opt"], text).stdout]
    for capacity, options in plans:
        plan = assign(text, capacity, options)
        assert plan.size <= capacity
        assert plan.time <= plan.time_before
        assert plan.time <= assign(text, capacity, f"{options} strategy=pin").time
        modules += [plan.lower(when) for when in copies]
    first, *rest = digests(modules)
    assert rest == [first] * (len(plans) * len(copies))


@pytest.mark.parametrize(
    "network",
    [
        networks.mlp(batch=4, width=16),
        networks.cnn(side=6, channels=4),
        networks.transformer(tokens=8, width=8),
    ],
    ids=["mlp", "cnn", "transformer"],
)
def test_networks(network):
    capacities = [0, 256, 600, 1200, 2500, 5000, 1 << 20]
    plans = [(capacity, CHEAP_COPIES) for capacity in capacities]
    check(bufferize(network.text), plans, ("start", "wait", "dma"))


@pytest.mark.parametrize("seed", seeds(24))
def test_random_programs(seed):
    random = Random(seed)
    extras = [
        "",
        "",
        "fifo",
        "max-prefetches=1",
        "keep-weights",
        "least-use=0",
        "effort=0",
    ]
    capacities = [256, 512, 768, 1024, 1400, 2048, 3000, 1 << 20]
    check(
        generate(seed),
        [
            (
                capacity,
                f"compute-rate={random.choice([1, 4, 64])} copy-latency=1 "
                f"{random.choice(extras)}",
            )
            for capacity in random.sample(capacities, 2)
        ],
    )


def test_the_verifier_misses_no_dropped_copy():
    """Without loops, the planner makes no copy that is not needed."""
    text = bufferize(networks.transformer(tokens=8, width=8).text)
    plan = assign(text, 1200, f"{CHEAP_COPIES} replace-copies=false effort=0").text
    copies = set(re.findall(r"smem\.copy_start( .*\n)", plan))
    assert {copy.endswith(", 1>\n") for copy in copies} == {False, True}
    for copy in copies:
        faulty = re.sub(rf"smem\.copy_\w+{re.escape(copy)}", "\n", plan)
        with pytest.raises(ToolError, match=r"lacks|without"):
            run(["smem-opt", "--smem-verify"], faulty)


@pytest.mark.parametrize("seed", seeds(20))
def test_small_problems_are_near_the_least_time(seed):
    problem = exhaustive.make_problem(seed)
    least = exhaustive.find_least_time(problem)
    time = assign(problem.text, problem.capacity, exhaustive.OPTIONS).time
    assert least - 0.01 <= time <= least * 1.02


SUMS = """
!m = memref<64x64xf32>
func.func @main(%x: !m {llvm.noalias}, %w: !m {llvm.noalias}, %y: !m {llvm.noalias}) {
  %a = memref.alloc() : !m
  linalg.add ins(%x, %w : !m, !m) outs(%a : !m)
  %b = memref.alloc() : !m
  linalg.add ins(%y, %y : !m, !m) outs(%b : !m)
  linalg.add ins(%a, %b : !m, !m) outs(%y : !m)
  linalg.add ins(%x, %x : !m, !m) outs(%y : !m)
  return
}
"""


def test_more_capacity_is_never_slower():
    times = [assign(SUMS, capacity).time for capacity in range(8192, 65537, 4096)]
    assert times == sorted(times, reverse=True)
    assert assign(SUMS, 49152).time <= 2756


def test_the_report_says_when_only_a_part_is_fast():
    text = (FOLDER / "spaces" / "layers.mlir").read_text()
    report = run(["smem-opt", "--smem-report"], assign(text, 49152).text).stderr
    assert re.findall(r"fast \S+ at \d+ \((\d+) of its bytes\)", report) == ["8192"]
