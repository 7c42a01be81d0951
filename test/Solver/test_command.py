"""smem-solve, as its users run it."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import csv
import io
import os
import pty
import random
import signal
import subprocess

import pytest

PROBLEM = "id,lower,upper,size\na,0,2,8\nb,1,3,4\nc,2,4,8\n"
SOLUTION = "id,lower,upper,size,offset\na,0,2,8,0\nb,1,3,4,8\nc,2,4,8,0\n"
RING = "id,lower,upper,size,conflicts\nlone,0,0,20,\n" + "".join(
    f"r{i},0,0,8,r{(i + 1) % 5}\n" for i in range(5)
)


@pytest.fixture(autouse=True)
def _work_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def solve(*flags, text=PROBLEM, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        ["smem-solve", *flags],
        input=text,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
        **options,
    )


def make_endless_problem():
    """A random graph, whose least peak no search will prove."""
    chance = random.Random(1)
    return "id,lower,upper,size,conflicts\n" + "".join(
        f"{i},0,0,{chance.randint(1000, 2000)},"
        + " ".join(str(j) for j in range(i) if chance.random() < 0.5)
        + "\n"
        for i in range(120)
    )


def test_minimises_from_the_standard_input():
    result = solve()
    assert (result.returncode, result.stdout) == (0, SOLUTION)
    assert result.stderr == "proven least: peak 12, lower bound 12\n"
    assert solve("--quiet").stderr == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_takes_minimallocs_command_line(tmp_path, encoding):
    (tmp_path / "in.csv").write_text(PROBLEM, encoding, newline="\r\n")
    flags = """--capacity 12 --input=in.csv -output=out.csv --timeout=1h2m3.5s
        --validate=yes --minimize_capacity=true --print_solution --noprint_solution
        --canonical_only=false --nosection_inference --dynamic_ordering
        --check_dominance=0 --unallocated_floor --static_preordering
        --dynamic_decomposition --monotonic_floor --hatless_pruning
        --preordering_heuristics=WAT,TAW"""
    result = solve(*flags.split())
    assert (result.returncode, result.stdout) == (0, "")
    assert (tmp_path / "out.csv").read_text() == SOLUTION


def test_takes_the_command_line_of_minimallocs_python_command(tmp_path):
    (tmp_path / "in.csv").write_text(PROBLEM)
    flags = """--input in.csv --output --no-file --capacity 0 --minimize-capacity
        --timeout Infinity --no-canonical-only --section-inference
        --no-hatless-pruning --preordering-heuristics WAT,TAW --validate"""
    assert solve(*flags.split()).returncode == 0
    assert (tmp_path / "--no-file").read_text() == SOLUTION


@pytest.mark.parametrize(
    ("capacity", "status"), [("0xC", 0), ("0Xb", 1), ("+12", 0), ("012", 0)]
)
def test_a_capacity_is_decimal_or_hexadecimal(capacity, status):
    assert solve(f"--capacity={capacity}").returncode == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_reads_flag_files_in_their_place(tmp_path, encoding, newline):
    (tmp_path / "inner").write_text("--capacity=11")
    (tmp_path / "outer").write_text(
        "--flagfile=inner\n\n# A comment\n  --output=my out.csv \n",
        encoding,
        newline=newline,
    )
    assert solve("--capacity=12", "--flagfile", "outer").returncode == 1
    assert solve("--flagfile=inner,outer", "--capacity=12").returncode == 0
    assert (tmp_path / "my out.csv").read_text() == SOLUTION


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--quiet\n12\n", "flags:2:1: error: expected one flag"),
        ("--capacity 12\n", "flags:1:1: error: expected one flag"),
        ("#\r\n#\n--output\n", "flags:3:1: error: '--output' needs a value"),
        ("--colour=red\n", "flags:1:1: error: unknown flag"),
        ("--flagfile=/dev/zero\n", "larger than the limit of 1 MiB"),
        ("--flagfile=.\n", "cannot read the flag file '.'"),
        ("--flagfile=flags\n", "it includes itself"),
        ("--flagfile=absent\n", "cannot read the flag file 'absent'"),
        ("--output=./flags\n", "would replace the flag file"),
        ("--report=flags\n--report-format=json\n", "would replace the flag file"),
        ("#" * 2**20 + "\n", "larger than the limit of 1 MiB"),
    ],
    ids=[
        "word",
        "space",
        "bare",
        "unknown",
        "endless",
        "folder",
        "cycle",
        "absent",
        "output",
        "report",
        "huge",
    ],
)
def test_refuses_a_bad_flag_file(tmp_path, text, message):
    (tmp_path / "flags").write_text(text)
    result = solve("--flagfile=flags")
    assert (tmp_path / "flags").read_bytes() == text.encode()
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_ignores_only_the_unknown_flags_that_undefok_names(tmp_path):
    (tmp_path / "in.csv").write_text(PROBLEM)
    allow = "--undefok=a,b,capacity"
    assert solve("--a=1", "--nob", "in.csv", allow, text="").stdout == SOLUTION
    assert solve(allow, "--a", "1", "--input=in.csv").stdout == SOLUTION
    assert solve("in.csv", allow, "--a", "1").stdout == SOLUTION
    assert solve(allow, "--capacity=11").returncode == 1
    assert solve(allow, "--c").returncode == 2


@pytest.mark.parametrize("tail", [b"x", b"\x00\xd8x\x00"], ids=["cut", "surrogate"])
def test_broken_utf16_is_an_error(tmp_path, tail):
    (tmp_path / "in.csv").write_bytes(PROBLEM.encode("utf-16") + tail)
    result = solve("--input=in.csv", "--output=out.csv")
    assert "in.csv:1:1: error: this file starts as UTF-16, but" in result.stderr
    assert result.returncode != 0
    assert not (tmp_path / "out.csv").exists()


def test_goes_below_the_capacity_only_on_request():
    hinted = "id,lower,upper,size,hint\na,0,1,8,40\n"
    assert solve("--capacity=64", text=hinted).stdout.endswith(",40,40\n")
    least = solve("--capacity=64", "--minimize_capacity", text=hinted)
    assert least.stdout.endswith(",40,0\n")


def test_names_the_buffers_that_cannot_fit(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    result = solve("--capacity=23", "--output=out.csv", text=RING)
    assert result.returncode == 1
    assert "no placement fits in 23 bytes; each needs at least 24" in result.stderr
    assert "these 5 buffers cannot fit together, but would without" in result.stderr
    assert "<stdin>:3:1: note: buffer 'r0' has 8 bytes" in result.stderr
    assert "lone" not in result.stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_tells_not_found_from_infeasible():
    result = solve("--capacity=23", "--effort=0", text=RING)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no placement was found within 23 bytes, but one may" in result.stderr


def test_colliding_pins_are_infeasible():
    result = solve(text=SOLUTION.replace("4,8\nc", "4,4\nc"))
    assert result.returncode == 1
    assert "<stdin>:3:1: error: buffer 'b': conflicting buffers are" in result.stderr
    assert "<stdin>:2:1: note: buffer 'a'" in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--colour", "Unknown command line argument"),
        ("--capacity=-1", "--capacity must be a number of bytes"),
        ("--capacity=0x", "--capacity must be a number of bytes"),
        ("--capacity=1M", "--capacity must be a number of bytes"),
        ("--timeout=soon", "--timeout must be a time"),
        ("--timeout=1m30", "--timeout must be a time"),
        ("--effort=-1", "--effort"),
        ("--threads=0", "--threads must be at least 1"),
        ("--strategy=x", "unknown strategy 'x'; use one of auto, exact"),
        ("absent.csv", "cannot read 'absent.csv'"),
        (".", "cannot read '.'"),
        ("a.csv --input=b.csv", "there are two inputs"),
        ("bad.csv --output=in.csv", "bad.csv:3:7: error: the size 'four'"),
        ("huge.csv", "larger than the limit of 1 GiB"),
        ("in.csv --output=./in.csv", "would replace the problem"),
        ("--output=absent/out.csv", "cannot write 'absent/out.csv'"),
        ("--output=in.csv/out.csv", "cannot write 'in.csv/out.csv'"),
        ("--output=.", "cannot write '.'"),
        ("--output=/dev/full", "cannot write '/dev/full'"),
        ("--check", "<stdin>:2:1: error: buffer 'a' has no offset"),
    ],
)
def test_refuses_with_status_2_and_touches_nothing(tmp_path, flags, message):
    (tmp_path / "in.csv").write_text(PROBLEM)
    (tmp_path / "bad.csv").write_text(PROBLEM.replace("3,4", "3,four"))
    with (tmp_path / "huge.csv").open("w") as huge:
        huge.truncate(2**30 + 1)
    result = solve(*flags.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert (tmp_path / "in.csv").read_text() == PROBLEM
    assert len(os.listdir()) == 3


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        assert solve(stdout=full).returncode == 2


def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    assert solve("--output=out.csv").returncode == 0
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


def test_writes_through_a_link(tmp_path):
    (tmp_path / "link.csv").symlink_to("real.csv")
    assert solve("--output=link.csv").returncode == 0
    assert (tmp_path / "real.csv").read_text() == SOLUTION


@pytest.mark.parametrize(
    ("flags", "text", "status", "message"),
    [
        ("--capacity=12", SOLUTION, 0, "valid: peak 12"),
        ("--capacity=11", SOLUTION, 1, ":3:1: error: buffer 'b' ends at 12, above"),
        ("", SOLUTION.replace("4,8\nc", "4,7\nc"), 1, "bytes [0, 8) and [7, 11)"),
    ],
)
def test_checks_a_solution(flags, text, status, message):
    result = solve("--check", *flags.split(), text=text)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_checks_a_solution_against_its_problem(tmp_path):
    header, *rows = SOLUTION.splitlines(keepends=True)
    (tmp_path / "out.csv").write_text(header + "".join(reversed(rows)))
    assert solve("--check=out.csv").returncode == 0
    assert solve("--check=out.csv", text=PROBLEM.replace("2,8", "2,9")).returncode == 1
    result = solve("--check=out.csv", text=PROBLEM + "d,0,1,1\n")
    assert result.returncode == 2
    assert "buffer 'd' is not in out.csv" in result.stderr


def test_ids_stay_text_in_latex():
    result = solve("--print_solution", text="id,lower,upper,size\n\\x_%},0,1,4\n")
    assert r"{\symbol{92}x\symbol{95}\symbol{37}\symbol{125}};" in result.stdout
    assert result.stdout.endswith("\\end{document}\n")


def test_a_timeout_writes_the_best_so_far():
    problem = make_endless_problem()
    result = solve("--timeout=50ms", text=problem)
    assert result.returncode == 0
    assert result.stderr.endswith("(timed out)\n")
    assert len(list(csv.DictReader(io.StringIO(result.stdout)))) == 120
    assert solve("--check", text=result.stdout).returncode == 0


def test_shows_progress_on_a_terminal_and_survives_ctrl_c(tmp_path):
    (tmp_path / "in.csv").write_text(make_endless_problem())
    screen, terminal = pty.openpty()
    command = ["smem-solve", "in.csv", "--output=out.csv", "--timeout=5m"]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"lower bound" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"(interrupted)" not in shown:
            shown += os.read(screen, 4096)
    assert process.returncode == 0
    assert b" s: peak " in shown
    assert solve("in.csv", "--check=out.csv").returncode == 0


def test_does_not_load_mlir():
    loaded = solve(env={**os.environ, "LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    assert "libc.so" in loaded
    assert "MLIR" not in loaded
    assert "LLVM" not in loaded
