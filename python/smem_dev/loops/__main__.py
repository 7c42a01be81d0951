"""Tests multi-buffering on random kernels."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from ..cli import exit_status, format_table
from ..fuzz.__main__ import at_least
from .check import Case, check_seed, require

PROGRAM = "python -m smem_dev.loops"


def run_command(options: argparse.Namespace) -> None:
    totals: Counter[str] = Counter()
    failed = 0
    seeds = range(options.first, options.first + options.count)
    with ProcessPoolExecutor(options.jobs) as pool:
        for counts, fault in pool.map(check_seed, seeds):
            totals.update(counts)
            if fault:
                failed += 1
                print(fault, flush=True)
    print(format_table([(str(totals[name]), name) for name in sorted(totals)], "><"))
    require(not failed, f"{failed} of {len(seeds)} seeds failed")


def show_command(options: argparse.Namespace) -> None:
    case = Case(options.seed)
    print(f"// smem-opt --smem-multi-buffer='{case.options}'")
    print(f"// smem-run --digest --seed={options.seed} {' '.join(case.launch)}")
    print(case.text, end="")


def main() -> int:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser("run", help="multi-buffer, plan and run kernels")
    run.add_argument("--first", type=at_least(0), default=0, help="the first seed")
    run.add_argument("--count", type=at_least(1), default=200, help="kernels")
    jobs = os.cpu_count() or 1
    run.add_argument("--jobs", type=at_least(1), default=jobs, help="processes")
    run.set_defaults(command=run_command)
    show = commands.add_parser("show", help="print a seed's kernel and its options")
    show.add_argument("seed", type=at_least(0))
    show.set_defaults(command=show_command)
    options = parser.parse_args()
    return exit_status(PROGRAM, lambda: options.command(options))


if __name__ == "__main__":
    sys.exit(main())
