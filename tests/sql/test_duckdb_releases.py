"""The same program on later releases of DuckDB. They have no httpfs here, so nothing remote."""

import os
import subprocess
import sys

import pytest
from support import npm
from support.paths import REPOSITORY

SUITES = [
    *sorted(REPOSITORY.glob("tests/sql/*.test")),
    *sorted(REPOSITORY.glob("tests/pipeline/*.test")),
    "tests/pipeline/test_chains.py",
    "tests/verify",
]


@pytest.mark.long
@pytest.mark.parametrize("release", ["1.5.6", "2.0.0"])
def test_the_suites_pass(project, release):
    library = npm.install("@duckdb/node-bindings-linux-x64", f"{release}-r.1")
    env = {"LD_LIBRARY_PATH": str(library)}
    assert project.cupel("sql", "SELECT version()", env=env).stdout.count(f"v{release}") == 1
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *SUITES]
    command += ["-m", "not long and not stack and not real_data"]
    done = subprocess.run(
        command, cwd=REPOSITORY, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-8000:]
