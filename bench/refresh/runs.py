"""A measured run with its report, and the check of its tables against plain DuckDB's."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from bench import harness
from bench.harness import Usage

TOLERANCE = 1e-9  # Sums of floating numbers depend on their order.


@dataclass(frozen=True)
class Run:
    usage: Usage
    steps: dict[str, dict[str, Any]]  # By table.

    @staticmethod
    def of(project: Path, threads: int) -> "Run":
        os.sync()  # It does not wait for what others left unwritten.
        usage = harness.cupel(project, "run", "--json", "--threads", threads)
        return Run(usage, {step["table"]: step for step in json.loads(usage.stdout)["steps"]})

    def work(self, table: str) -> str:
        step = self.steps.get(table)
        return f"{step['action']}: {step['reason']}".removesuffix(": ") if step else "nothing"


def require_equal(project: Path, table: str, expected: Path) -> None:
    """Ends the benchmark unless a table has the rows of a Parquet file.

    REQUIRES: in a table with floating numbers, the other columns tell the rows apart.
    """
    theirs = f"read_parquet('{expected}')"
    described = duckdb.sql(f"FROM {theirs}")
    types = dict(zip(described.columns, map(str, described.types), strict=True))
    items = ", ".join(f'"{name}"::{kind} AS "{name}"' for name, kind in types.items())
    ours = f"(SELECT {items} FROM {table})"
    exact = [f'"{name}"' for name, kind in types.items() if kind != "DOUBLE"]
    inexact = [f'"{name}"' for name, kind in types.items() if kind == "DOUBLE"]
    digest = f"SELECT (count(*), sum(hash({', '.join(exact)}))) FROM"
    test = f"({digest} {ours}) = ({digest} {theirs})"
    if inexact:
        same = " AND ".join(f"a.{name} IS NOT DISTINCT FROM b.{name}" for name in exact)
        close = " AND ".join(
            f"coalesce(abs(a.{name} - b.{name}) <= {TOLERANCE} * abs(b.{name}), "
            f"a.{name} IS NULL AND b.{name} IS NULL)"
            for name in inexact
        )
        test += f" AND (SELECT bool_and({close}) FROM {ours} a JOIN {theirs} b ON {same})"
    answer = harness.cupel(project, "sql", "--format", "json", f"SELECT {test} AS equal")
    if json.loads(answer.stdout) != [{"equal": True}]:
        sys.exit(f"error: {table} differs from what plain DuckDB computes")
