"""delta-rs and Polars. They need another Python, so they live in one worker process."""

import os
import pickle
import subprocess
import textwrap
from pathlib import Path

from support.filters import where_sql
from support.paths import ENVS


class DeltaRsError(Exception):
    pass


class DeltaRs:
    """Reads return Arrow tables. `options` are delta-rs's storage options."""

    def __init__(self):
        self._process = None

    def read(self, location, where=(), version=None, options=None):
        return self.query(location, "SELECT * FROM t" + where_sql(where), version, options)

    def query(self, location, sql, version=None, options=None):
        """DataFusion SQL over the table, which is named t."""
        return self._call("query", str(location), sql, version, options)

    def polars(self, location, where=(), version=None, options=None):
        return self._call("polars", str(location), list(where), version, options)

    def execute(self, code, **variables):
        """Runs Python that sees deltalake, pl, pa and `variables`, and returns its `result`."""
        plain = {k: str(v) if isinstance(v, Path) else v for k, v in variables.items()}
        return self._call("execute", textwrap.dedent(code), plain)

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.communicate()

    def _call(self, name, *args):
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [
                    ENVS / "delta/bin/python",
                    "-I",
                    Path(__file__).with_name("delta_worker.py"),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ
                | {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC", "RUST_BACKTRACE": "0"},
            )
        pickle.dump((name, args), self._process.stdin)
        self._process.stdin.flush()
        ok, reply = pickle.load(self._process.stdout)
        if not ok:
            raise DeltaRsError(reply)
        return reply
