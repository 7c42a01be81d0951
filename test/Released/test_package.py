"""The Python package opens what a release wrote."""

# REQUIRES: pytest, package
# RUN: %{pytest} %s

import csv
from pathlib import Path

import mlir_smem

INPUTS = Path(__file__).parent / "Inputs"


def test_a_solution_is_a_placement_of_its_problem():
    problem = mlir_smem.Problem.read_csv(INPUTS / "problem.csv")
    rows = csv.DictReader((INPUTS / "solution.csv").read_text().splitlines())
    problem.check([int(row["offset"]) for row in rows])
    assert mlir_smem.solve(problem).peak == 20480


def test_a_plan_lowers():
    lowered = mlir_smem.run_passes((INPUTS / "calls.mlir").read_text(), "smem-lower")
    assert "smem.arena_size = 3072 " in lowered
    assert "smem.lowered" in lowered
