"""The solver, from objects, arrays and CSV."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from mlir_smem import Buffer, DoesNotFit, InputError, Location, Problem, solve

CSV = "id,lower,upper,size\na,0,2,100\nb,1,3,50\nc,2,4,100\n"
BUFFERS = [
    Buffer(100, (0, 2), name="a"),
    Buffer(50, (1, 3), name="b"),
    Buffer(100, (2, 4), name="c"),
]


@pytest.mark.parametrize(
    "problem",
    [
        BUFFERS,
        iter(BUFFERS),
        Problem.from_csv(CSV),
        Problem.from_arrays(lower=[0, 1, 2], upper=[2, 3, 4], size=[100, 50, 100]),
        Problem.from_arrays(
            lower=np.arange(3, dtype=np.uint8),
            upper=np.array([4, 0, 3, 0, 2], ">i4")[::-2],
            size=np.array([100, 50, 100], np.uint64),
        ),
    ],
)
def test_every_form_gives_one_solution(problem):
    solution = solve(problem)
    assert (solution.peak, solution.lower_bound) == (150, 150)
    assert solution.is_proven_least
    assert solution.offsets.tolist() == solve(BUFFERS).offsets.tolist()
    assert solution.live_at_peak in [(0, 1), (1, 2)]
    solution.problem.check(solution.offsets)


def test_all_that_a_problem_can_ask():
    problem = Problem(
        [
            Buffer(10, [(0, 1), (2, 3)], pinned_offset=0),
            Buffer(10, (1, 2)),
            Buffer(5, alignment=16),
            Buffer(5, (7, 8)),
        ],
        conflicts=[(0, 2)],
        same_offset=[(2, 3)],
    )
    assert solve(problem).offsets[[0, 2, 3]].tolist() == [0, 16, 16]
    assert Problem.from_csv(problem.to_csv()).to_csv() == problem.to_csv()


def test_an_empty_problem_needs_nothing():
    for problem in ([], Problem.from_arrays(lower=[], upper=[], size=[])):
        solution = solve(problem)
        assert (solution.peak, solution.offsets.shape) == (0, (0,))


def test_offsets_outlive_their_solution_and_are_read_only():
    offsets = solve(BUFFERS).offsets
    expected = offsets.tolist()
    for _ in range(100):
        solve([Buffer(7, (0, 1))] * 3)
    assert offsets.tolist() == expected
    with pytest.raises(ValueError, match="read-only"):
        offsets[0] = 1


def test_a_solution_as_csv_pins_its_buffers():
    solution = solve(Problem.from_csv(CSV))
    again = Problem.from_csv(solution.to_csv())
    assert again.names == ["a", "b", "c"]
    assert solve(again, strategy="no-reuse").offsets.tolist() == list(solution.offsets)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_a_spreadsheet_saves_it(tmp_path, encoding):
    path = tmp_path / "büffers.csv"
    path.write_bytes(CSV.replace("a,", "ä,").replace("\n", "\r\n").encode(encoding))
    assert Problem.read_csv(path).names == ["ä", "b", "c"]


def test_broken_utf16_is_an_error(tmp_path):
    path = tmp_path / "cut.csv"
    path.write_bytes(CSV.encode("utf-16")[:-1])
    with pytest.raises(InputError, match="not valid UTF-16"):
        Problem.read_csv(path)


def test_does_not_fit_has_the_bytes_and_the_peak():
    with pytest.raises(DoesNotFit, match="none fits") as caught:
        solve(Problem.from_csv(CSV.replace("4,100", "4,90"), name="f"), capacity=149)
    error = pickle.loads(pickle.dumps(caught.value))
    assert not isinstance(error, InputError)
    assert str(error) == str(caught.value)
    assert (error.needed, error.limit, error.lower_bound) == (150, 149, 150)
    assert [(b.name, b.size, b.location.line) for b in error.peak] == [
        ("a", 100, 2),
        ("b", 50, 3),
    ]
    with pytest.raises(DoesNotFit, match="one may fit"):
        solve(BUFFERS, capacity=150, strategy="no-reuse")


def test_an_error_in_a_file_is_located():
    with pytest.raises(InputError) as caught:
        Problem.from_csv(CSV.replace("50", "fifty"), name="f.csv")
    assert caught.value.diagnostics[0].location == Location("f.csv", 3, 7)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Problem([Buffer(-1, (0, 1), name="x")]), "buffer 'x': "),
        (lambda: Problem([Buffer(1, (1, 0))]), "buffer '0': "),
        (lambda: Problem([Buffer(1.5, (0, 1))]), "size must be an integer"),
        (lambda: Problem([Buffer(2**64, (0, 1))]), "size must be from"),
        (lambda: Problem([Buffer(1, (0, 1, 2))]), "made of pairs"),
        (lambda: Problem([Buffer(1, [(0, 1), (2,)])]), "made of pairs"),
        (lambda: Problem([Buffer(1, name="a b")]), "not one word"),
        (lambda: Problem([Buffer(1), Buffer(1, name="0")]), "are both '0'"),
        (lambda: Problem(BUFFERS, conflicts=[(0, 3)]), "must be from 0 to 2"),
        (
            lambda: Problem([Buffer(8, (0, 1), pinned_offset=4)] * 2),
            "buffers '0' and '1': ",
        ),
        (lambda: Problem.from_arrays(lower=[0], upper=[1], size=[1.5]), "float64"),
        (lambda: Problem.from_arrays(lower=[0], upper=[1, 2], size=1), "one length"),
        (lambda: Problem.from_arrays(lower=0, upper=1, size=1), "one length"),
        (lambda: Problem.from_arrays(lower=[[0]], upper=1, size=1), "one dimension"),
        (
            lambda: Problem.from_arrays(lower=[0], upper=1, size=np.uint64(2**63)),
            "64-bit integers",
        ),
        (lambda: Problem(BUFFERS).check([0, 0, 0]), "buffers 'a' and 'b': "),
        (lambda: Problem(BUFFERS).check([0]), "3 offsets are needed"),
        (lambda: solve(BUFFERS, strategy="luck"), "luck"),
        (lambda: solve(BUFFERS, capacity=-1), "capacity must be from 0"),
        (lambda: solve(BUFFERS, timeout=float("nan")), "timeout must be"),
        (lambda: solve(BUFFERS, threads=0), "threads must be from 1"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(InputError, match=re.escape(message)):
        act()


def test_the_example_of_the_readme():
    path = Path(__file__).parents[2] / "examples" / "buffers.csv"
    assert solve(Problem.read_csv(path), timeout=600).is_proven_least
