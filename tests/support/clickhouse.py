"""ClickHouse, embedded in Node.js as chDB."""

import os
import subprocess
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from support import npm

SCRIPT = "require(process.argv[1]).query(process.argv[2], 'CSV')"


def query(sql, folder, before=""):
    """A query's rows as an Arrow table. ClickHouse reads local tables only under `folder`."""
    package = npm.install("chdb", "3.4.0")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        result = Path(scratch, "result.parquet")
        statements = f"{before}INSERT INTO FUNCTION file('{result}') {sql}"
        done = subprocess.run(
            [npm.NODE, "-e", SCRIPT, package, statements],
            cwd=folder,
            env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return pq.read_table(result)
