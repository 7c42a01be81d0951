"""Draws the peak that each solver reaches against the time that it takes."""

from smem_bench import problems, solvers
from smem_bench.problems import Problem
from smem_bench.solvers import Result
from smem_bench.suites import Setup, Skipped

NAMES = "challenging/I.csv", "challenging/J.csv", "somas/pangu_2.6B.csv"
TIMEOUTS = 0.01, 0.03, 0.1, 0.3, 1, 3, 10
STYLES = {"smem": "o-", "SuperMalloc": "s-", "OmniMalloc": "^", "MiniMalloc": "D"}


def _measure(setup: Setup, case: Problem) -> dict[str, list[Result]]:
    series = {
        "smem": [solvers.run_smem(case, "--effort=0")]
        + [solvers.run_smem(case, f"--timeout={t}s") for t in TIMEOUTS],
        "SuperMalloc": [solvers.run_supermalloc(case, t) for t in TIMEOUTS],
        "OmniMalloc": [solvers.run_omnimalloc_default(case)],
    }
    if setup.minimalloc and problems.get_load(case) <= problems.CAPACITY:
        series["MiniMalloc"] = [
            solvers.run_minimalloc(setup.minimalloc, case, setup.timeout)
        ]
    return series


def plot(setup: Setup) -> None:
    if setup.plot is None:
        raise Skipped("it needs --plot")
    from matplotlib.figure import Figure

    cases = setup.read("challenging", "somas")
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, len(NAMES))
    for panel, name in zip(panels, NAMES, strict=True):
        load = problems.get_load(cases[name])
        for solver, results in _measure(setup, cases[name]).items():
            points = sorted(
                (r.cpu_seconds, 100 * (r.peak / load - 1)) for r in results if r.peak
            )
            seconds, excess = [p[0] for p in points], [p[1] for p in points]
            panel.semilogx(seconds, excess, STYLES[solver], label=solver, markersize=5)
        panel.set_title(f"{name}, {len(cases[name]):,} buffers", fontsize=10)
        panel.set_xlabel("CPU seconds")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("peak, % above the load")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(setup.plot)
