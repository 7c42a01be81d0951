"""Where reports go, and what `smem-solve` reports."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
ROWS = "id,lower,upper,size\nfirst,0,4,100\nsecond,2,6,60\nthird,4,8,120\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "tutorial/shuffle.mlir", "kernel.ir")
    Path("in.csv").write_text(ROWS)


@pytest.mark.parametrize(
    ("name", "start"), [("r.json", "{"), ("r.HTML", "<!DOCTYPE"), ("r", "kernel")]
)
def test_the_extension_chooses_the_format(tool, name, start):
    Path(name).write_text("old" * 100_000)
    tool("smem-opt", "kernel.ir", f"--smem-report=output={name}")
    assert Path(name).read_text().startswith(start)
    assert "oldold" not in Path(name).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("output=./kernel.ir", "which is for source code"),
        ("output=other.mlir", "which is for source code"),
        ("output=missing/r.txt", "cannot write 'missing/r.txt'"),
        ("output=.", "cannot write '.'"),
        ("output=old.txt format=pdf", "unknown format 'pdf'"),
        ("output=old.txt target=sm_1", "unknown target 'sm_1'"),
        ("output=old.txt objective=occupancy", "needs a target or a capacity"),
    ],
)
def test_a_refusal_loses_nothing(tool, options, message):
    Path("old.txt").write_text("old")
    before = {file: file.read_text() for file in Path().iterdir()}
    assert message in tool(
        "smem-opt", "kernel.ir", f"--smem-report={options}", status=1
    )
    assert {file: file.read_text() for file in Path().iterdir()} == before


def test_lowered_ir_is_refused(tool):
    error = tool("smem-opt", "kernel.ir", "--smem-pipeline", "--smem-report", status=1)
    assert "already lowered" in error


def test_nested_runs_may_not_share_a_file(tool):
    pipeline = "--pass-pipeline=builtin.module(gpu.module(smem-report{output=r.txt}))"
    error = tool(
        "smem-opt", pipeline, stdin="gpu.module @a {} gpu.module @b {}", status=1
    )
    assert "run smem-report on the outer module" in error


def test_text_holds_no_control_characters(tool):
    source = r"""func.func @k(%i: index) {
      %a = memref.alloc() : memref<4xf32, 3> loc("a\1B[31m\0Ab\FF"("x\0D.py":1:1))
      %x = memref.load %a[%i] : memref<4xf32, 3>
      return }"""
    text = tool("smem-opt", "--smem-report=output=-", "-o", "/dev/null", stdin=source)
    assert "a\\1B[31m\\0Ab\ufffd" in text
    assert all(line.isprintable() for line in text.split("\n"))


def test_a_problem(tool, read_report):
    solution = tool("smem-solve", "in.csv", "--report=r.json")
    assert solution == tool("smem-solve", "in.csv")
    (problem,) = read_report(Path("r.json").read_text())["kernels"]
    assert (problem["bytes"], problem["bytes_without_reuse"]) == (180, 280)
    offsets = [int(row.split(",")[-1]) for row in solution.splitlines()[1:]]
    assert [buffer["offset"] for buffer in problem["buffers"]] == offsets
    assert problem["buffers"][2]["location"] == [
        {"file": "in.csv", "line": 4, "column": 1}
    ]
    assert problem["savings"] == [
        {"buffers": [1], "bytes": 60, "shrink_by": 60},
        {"buffers": [2], "bytes": 20, "shrink_by": 20},
    ]


def test_a_problem_that_does_not_fit(tool, read_report):
    tool("smem-solve", "in.csv", "--capacity=179", "--report=r.json", status=1)
    found = read_report(Path("r.json").read_text())
    assert not found["fits"]
    assert found["kernels"][0]["savings"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--report=in.csv"], "would replace the problem"),
        (["--report=out.csv", "--output=./out.csv"], "would both go to"),
        (["--report=missing/r.html", "--output=out.csv"], "missing/r.html"),
        (["--report=r", "--report-format=pdf"], "unknown report format"),
        (["--report-format=text"], "--report needs a file"),
        (["--report=r.html", "--check"], "--check makes none"),
    ],
)
def test_the_solver_refuses_before_it_writes(tool, flags, message):
    before = {file: file.read_text() for file in Path().iterdir()}
    assert message in tool("smem-solve", "in.csv", *flags, status=2)
    assert {file: file.read_text() for file in Path().iterdir()} == before


def test_a_problem_past_the_limit(tool):
    rows = "".join(f"b{n},{n},{n + 1},8\n" for n in range(100_001))
    stdin = "id,lower,upper,size\n" + rows
    error = tool("smem-solve", "--report=r.html", stdin=stdin, status=2)
    assert "at most 100000 buffers" in error


@pytest.mark.parametrize(
    "command",
    [
        "smem-opt kernel.ir --strip-debuginfo --smem-report=output=kernel.ir",
        "smem-opt --smem-report=output=kernel.ir < kernel.ir",
        "smem-opt kernel.ir --smem-report=output=out.txt -o out.txt",
        "smem-solve --report=in.csv < in.csv",
    ],
)
def test_a_tools_own_files_are_safe(tool, command):
    before = {file: file.read_text() for file in Path().iterdir()}
    tool("sh", "-c", f"! {command}")
    assert {file: file.read_text() for file in Path().iterdir()} == before


def test_a_folder_with_a_percent_sign(tool):
    Path("5%").mkdir()
    tool("smem-solve", "in.csv", "--report=5%/r.txt", "--output=5%/out.csv")
    tool("smem-opt", "kernel.ir", "--smem-allocate=export=5%")
    assert len(list(Path("5%").iterdir())) == 3


def test_windows_and_empty_pins_are_explained(tool):
    rows = "id,lower,upper,size,gaps,offset\na,0,10,100,2-8@0:60,\nfar,0,1,0,,1000\n"
    text = tool("smem-solve", "--report=-", "--report-format=text", stdin=rows)
    assert "[2, 8)@0:60" in text
    assert "removing far saves 900 bytes" in text


def test_buffers_of_one_line_are_told_apart(tool):
    source = """func.func @k() {
      %a = memref.alloc() : memref<32xi8, 3> loc("acc"("k.py":7:1))
      %b = memref.alloc() : memref<16xi8, 3> loc("acc"("k.py":7:9))
      smem.keep_alive %a, %b : memref<32xi8, 3>, memref<16xi8, 3>
      return }"""
    text = tool("smem-opt", "--smem-report=output=-", "-o", "/dev/null", stdin=source)
    assert "removing acc (k.py:7, 16 bytes at " in text
