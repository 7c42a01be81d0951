"""A function computes the same after the pass, whenever its copies land."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import os
from random import Random

import pytest

from smem_dev import networks
from smem_dev.spaces import exhaustive
from smem_dev.spaces.drive import assign, bufferize, digests
from smem_dev.spaces.generate import generate
from smem_dev.tools import run

CHEAP_COPIES = "compute-rate=16 copy-latency=1"


def seeds(count):
    """SMEM_SEEDS asks for a longer run."""
    return range(int(os.environ.get("SMEM_SEEDS", count)))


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


@pytest.mark.parametrize("seed", seeds(40))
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


@pytest.mark.parametrize("seed", seeds(20))
def test_small_problems_are_near_the_least_time(seed):
    problem = exhaustive.make_problem(seed)
    least = exhaustive.find_least_time(problem)
    time = assign(problem.text, problem.capacity, exhaustive.OPTIONS).time
    assert least - 0.01 <= time <= least * 1.02
