import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parents[2]


def forbid_other_keys(schema):
    """Readers must allow new keys, but each that we write must be documented."""
    if isinstance(schema, dict):
        for part in schema.values():
            forbid_other_keys(part)
        if "required" in schema:
            schema["additionalProperties"] = False
    return schema


@pytest.fixture(scope="session")
def read_report():
    """Parses a JSON report, which must follow the schema."""
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(forbid_other_keys(schema))

    def read(text):
        report = json.loads(text)
        validator.validate(report)
        return report

    return read


@pytest.fixture(scope="session")
def tool():
    """Runs a command that must end with `status`, and gives its output."""

    def run(*command, stdin="", status=0):
        result = subprocess.run(
            command, input=stdin, capture_output=True, text=True, check=False
        )
        assert result.returncode == status, result.stderr
        return result.stdout if status == 0 else result.stderr

    return run


@pytest.fixture(scope="session")
def report(tool, read_report):
    """The JSON report of MLIR text, after the given passes."""

    def run(source, *passes, options=""):
        flag = f"--smem-report=format=json output=- {options}"
        return read_report(
            tool("smem-opt", *passes, flag, "-o", "/dev/null", stdin=source)
        )

    return run
