"""A refusal is excused only where it has its cause."""

from smem_dev.fuzz import program as p
from smem_dev.fuzz.refusals import UNORDERED, find_refusal

PLAIN = p.Program(p.Block())


def test_an_error_needs_its_cause():
    turns = p.Turns([p.Block()], p.Channel("flag"), 0, None, False, "if")
    waiting = p.Program(p.Block([turns]))
    error = "error: threads may be in different iterations of a loop"
    assert find_refusal(waiting, False, error)
    assert not find_refusal(PLAIN, False, error)
    assert not find_refusal(waiting, False, "error: kernel does not fit")


def test_only_all_hazards_may_leave_a_hazard_unordered():
    assert find_refusal(PLAIN, True, f"error: {UNORDERED}")
    assert not find_refusal(PLAIN, False, f"error: {UNORDERED}")
