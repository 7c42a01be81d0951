"""Measures the solver against its peers."""

import argparse
import sys
from pathlib import Path

from smem_bench import suites
from smem_bench.plot import plot
from smem_dev.cli import exit_status

SUITES = {
    suite.__name__: suite
    for suite in (
        suites.capacity,
        suites.strategies,
        suites.minimize,
        suites.models,
        suites.tilings,
        suites.triton,
        suites.large,
        plot,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser("bench/run.sh", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--problems", type=Path, help="the folder of public problems")
    parser.add_argument("--minimalloc", type=Path, help="MiniMalloc's executable")
    parser.add_argument("--plot", type=Path, help="where to draw peak against time")
    parser.add_argument(
        "--timeout", type=float, default=20, help="seconds to meet a capacity in"
    )
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    if unknown := set(flags.suite) - set(SUITES):
        parser.error(f"unknown suite {min(unknown)}")
    setup = suites.Setup(
        flags.problems, flags.minimalloc, flags.plot, flags.timeout, flags.seed
    )

    def run_suites() -> None:
        for name in flags.suite or SUITES:
            print(f"\n== {name}", flush=True)
            try:
                SUITES[name](setup)
            except suites.Skipped as reason:
                print(f"skipped: {reason}")

    return exit_status(parser.prog, run_suites)


sys.exit(main())
