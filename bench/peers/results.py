"""Checks that two runs of a pipeline left the same rows, and times queries on their files."""

import math
import sys
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb

from bench.peers.workload import Workload

Row = tuple[object, ...]
# The columns that tell gold's rows apart, by which they are sorted.
_GROUPS = {
    "pickup_date",
    "pickup_hour",
    "dq_flags",
    "hvfhs_license_num",
    "vendor_id",
    "payment",
    "zone_id",
    "host",
    "os",
    "tag",
}


def _files(folder: Path, table: str) -> str:
    path = folder / table.replace(".", "/")
    others = {"_delta_log", "_cupel"}
    files = [str(each) for each in path.rglob("*.parquet") if others.isdisjoint(each.parts)]
    return f"read_parquet({files}, hive_partitioning = false)"


@dataclass(frozen=True)
class Results:
    """Gold's rows, and a count and a sum for each column of silver."""

    tables: dict[str, list[Row]]

    @staticmethod
    def read(work: Workload, folder: Path) -> "Results":
        silver = _files(folder, f"silver.{work.table}")
        queries = {"silver rows": f"SELECT count(*) FROM {silver}"}
        described = duckdb.sql(f"SELECT {work.kept()} FROM {silver}")
        for column, kind in zip(described.columns, map(str, described.types), strict=True):
            number = f"{column}::DOUBLE"
            if kind.startswith("TIMESTAMP"):
                number = f"epoch({column}) % 86400"
            elif "VARCHAR" in kind:
                number = f"hash({column}) % 1000"
            queries[column.lower()] = f"SELECT count({column}), sum({number})::DOUBLE FROM {silver}"
        if work.rules("quarantine"):
            bad = _files(folder, f"silver.{work.table}_quarantine")
            queries["quarantined rows"] = f"SELECT count(*) FROM {bad}"
        for name in work.gold:
            gold = _files(folder, f"gold.{name}")
            columns = duckdb.sql(f"FROM {gold}").columns
            ordered = sorted(columns, key=lambda column: (column not in _GROUPS, column))
            queries[f"gold.{name}"] = f"SELECT {', '.join(ordered)} FROM {gold} ORDER BY ALL"
        return Results({name: duckdb.sql(query).fetchall() for name, query in queries.items()})

    def require_equal(self, other: "Results", peer: str, own_ids: bool, tolerance: float) -> None:
        for name, rows in self.tables.items():
            if own_ids and name == "trip_id":
                continue
            theirs = other.tables[name]
            if len(rows) != len(theirs):
                sys.exit(
                    f"error: {name} has {len(rows)} rows in Cupel, and {len(theirs)} in {peer}"
                )
            for ours, row in zip(rows, theirs, strict=True):
                if not all(_close(a, b, tolerance) for a, b in zip(ours, row, strict=True)):
                    sys.exit(f"error: {name} differs\n  Cupel: {ours}\n  {peer}: {row}")


def _close(a: object, b: object, tolerance: float) -> bool:
    if isinstance(a, int | float | Decimal) and isinstance(b, int | float | Decimal):
        # Sums of doubles depend on their order, which can tip a rounding to the next cent.
        cent = 0.011 if isinstance(a, float) and round(a, 4) == a else 0
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=cent)
    return a == b


def query_seconds(work: Workload, folder: Path, threads: int) -> float:
    """DuckDB's best of five times to decode all of silver, sum it by day and look a row up."""
    silver = _files(folder, f"silver.{work.table}")
    script = (
        f"SELECT first(COLUMNS(*)) FROM (SELECT {work.kept()} FROM {silver});"
        f"{next(iter(work.gold.values())).replace(f'silver.{work.table}', silver)};"
        f"SELECT {work.kept()} FROM {silver} WHERE {work.moment} = '2026-01-15 12:00:00'"
    )
    times = []
    for _ in range(5):
        with duckdb.connect(config={"threads": threads}) as connection:
            start = time.perf_counter()
            connection.execute(script).fetchall()
            times.append(time.perf_counter() - start)
    return min(times)
