"""The summary of a comparison on a GPU."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import dataclasses
import json
import sys

import pytest

from smem_dev.triton.launch_log import Comparison, main


def make_row(name, results, **microseconds):
    return Comparison(name, name, 100, 200, 100, ["a change"], results, microseconds)


@pytest.mark.parametrize(("results", "status"), [("equal", 0), ("different", 1)])
def test_a_log_is_summed_up(tmp_path, monkeypatch, capsys, results, status):
    rows = [
        make_row("a", "equal", triton=2, smem=1),
        make_row("a", "equal", triton=2, smem=1),
        make_row("b", results, triton=1, smem=8),
        make_row("too large", None),
    ]
    log = tmp_path / "log.jsonl"
    log.write_text("".join(json.dumps(dataclasses.asdict(r)) + "\n" for r in rows))
    monkeypatch.setattr(sys, "argv", ["launch_log", str(log)])
    assert main() == status
    output = capsys.readouterr().out
    assert "fitted to 100: 2 of 3 compilations, from 2 functions" in output
    assert "least 0.50, median 4.25, ninth decile 8.00, most 8.00" in output
    assert ("DIFFERENT: b: a change" in output) == bool(status)
