"""What the same small change costs on twenty months of sales, and on two."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import yaml

from bench import harness
from bench.refresh.runs import Run, require_equal

SHORT, LONG = 2, 20  # Months. Both histories end in the same one.
NEW_ROWS = 2000
SHOPS = 1000
# Its NEW_ROWS sales are in the last month. It is amid the others, so no file's bounds exclude it.
NEW_SHOP = SHOPS // 2


def _sales(first: int, count: int, month: int, shop: str, version: int = 0) -> str:
    return f"""
        SELECT i AS sale_id, md5(i::VARCHAR)::UUID::VARCHAR AS token,
          TIMESTAMP '2025-01-01' + to_months({month})
            + to_seconds((i - {first}) * 28 * 86400 // {count}) AS sold_at,
          ({shop})::INTEGER AS shop_id, (1 + hash(i + 1e9::BIGINT) % 5)::INTEGER AS quantity,
          (hash(i * 7 + {version}) % 10000 / 100 - 0.5)::DECIMAL(10, 2) AS amount,
          'note ' || hash(-i) % 5000 AS note
        FROM range({first}, {first + count}) AS r(i)"""


@dataclass(frozen=True)
class Landing:
    """Writes a project's files. Each `turn`, from 1, gives other rows."""

    folder: Path
    rows: int  # In a month.

    def month(self, month: int, turn: int = 0) -> None:
        shop = f"({NEW_SHOP + 1} + hash(i) % {SHOPS - 1}) % {SHOPS}"
        if month == LONG - 1:
            shop = f"if(i % {max(1, self.rows // NEW_ROWS)} = 0, {NEW_SHOP}, {shop})"
        self._write(f"sales/{month:02}", _sales(month * self.rows, self.rows, month, shop, turn))

    def new_rows(self, turn: int) -> None:
        first = LONG * self.rows + turn * NEW_ROWS
        self._write(f"sales/new-{turn}", _sales(first, NEW_ROWS, LONG, f"hash(i) % {SHOPS}"))

    def shops(self, first: int, count: int, turn: int) -> None:
        self._write(
            f"shops/{turn:02}",
            f"SELECT i::INTEGER AS shop_id, 'region ' || (i + {turn}) % 12 AS region "
            f"FROM range({first}, {first + count}) AS r(i)",
        )

    def _write(self, name: str, query: str) -> None:
        path = self.folder / f"{name}.parquet"
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)  # It may be a link to the kept input.
        duckdb.execute(f"COPY ({query}) TO '{path}'")


@dataclass(frozen=True)
class Change:
    title: str
    silver: dict[str, dict[str, Any]]  # Gold sums the one named "sales".
    make: Callable[[Landing, int], None]
    by: str = "quantity"  # What gold groups by, besides the day.


_MONTHLY = {"partition_by": ["month(sold_at)"]}
_RULED = _MONTHLY | {"rules": [{"name": "refund", "when": "amount < 0", "then": "quarantine"}]}
_FROM_BRONZE = _RULED | {"from": "bronze.sales"}
_KEYED = {"unique": {"key": ["sale_id"], "keep": "last"}}
_SHOPS = {"shops": {"from": "bronze.shops", "unique": {"key": ["shop_id"], "keep": "last"}}}
_LOOKUP = {
    "lookup": [{"table": "silver.shops", "as": "shop", "on": ["shop_id"]}],
    "select": "sale_id, token, sold_at, sales.shop_id, quantity, amount, note, shop.region",
}
_JOIN = {
    "sql": "SELECT sale_id, token, sold_at, shop_id, quantity, amount, note, region "
    "FROM bronze.sales JOIN silver.shops USING (shop_id)"
}
CHANGES = {
    "republish": Change(
        "One month is republished",
        {"sales": _FROM_BRONZE | _KEYED},
        lambda landing, turn: landing.month(LONG - 1, turn),
    ),
    "lookup": Change(
        f"A lookup row that {NEW_ROWS:,} rows use changes",
        _SHOPS | {"sales": _FROM_BRONZE | _LOOKUP},
        lambda landing, turn: landing.shops(NEW_SHOP, 1, turn),
        by="region",
    ),
    "join": Change(
        "New rows under a `sql:` silver table with a join",
        _SHOPS | {"sales": _RULED | _JOIN},
        Landing.new_rows,
        by="region",
    ),
    "layers": Change(
        "New rows under a keyed silver table on another",
        {"clean": _FROM_BRONZE, "sales": _MONTHLY | _KEYED | {"from": "silver.clean"}},
        Landing.new_rows,
    ),
    "random": Change(
        "New rows with random keys",
        {"sales": _FROM_BRONZE | {"unique": {"key": ["token"]}}},
        Landing.new_rows,
    ),
    "common-lookup": Change(
        "A lookup row that 0.1% of every month uses changes",
        _SHOPS | {"sales": _FROM_BRONZE | _LOOKUP},
        lambda landing, turn: landing.shops(NEW_SHOP + 1, 1, turn),
        by="region",
    ),
}


def _history(rows: int) -> Path:
    def fill(folder: Path) -> None:
        for month in range(LONG):
            Landing(folder, rows).month(month)

    return harness.cached(f"sales-{rows}", fill)


def _daily(change: Change, sales: str) -> str:
    return (
        f"SELECT sold_at::DATE AS day, {change.by}, count(*) AS sales, sum(amount) AS amount "
        f"FROM {sales} GROUP BY ALL"
    )


def _create(project: Path, change: Change, months: int, rows: int) -> None:
    files: dict[str, dict[str, Any]] = {
        "cupel": {"name": "sales"},
        "bronze/sales": {"from": "landing/sales/*.parquet", "on_republish": "supersede"},
        "bronze/shops": {"from": "landing/shops/*.parquet"},
        **{f"silver/{name}": definition for name, definition in change.silver.items()},
        "gold/daily": {"sql": _daily(change, "silver.sales")},
    }
    for folder in ("bronze", "silver", "gold", "landing/sales"):
        (project / folder).mkdir(parents=True)
    for name, content in files.items():
        (project / f"{name}.yml").write_text(yaml.safe_dump(content))
    for path in sorted(_history(rows).glob("sales/*"))[-months:]:
        os.link(path, project / "landing/sales" / path.name)
    Landing(project / "landing", rows).shops(0, SHOPS, 0)


def _check(project: Path, change: Change) -> None:
    sales = f"""'{project}/landing/sales/*.parquet' JOIN (
        SELECT shop_id, arg_max(region, filename) AS region
        FROM '{project}/landing/shops/*.parquet' GROUP BY ALL) USING (shop_id) WHERE amount >= 0"""
    duckdb.execute(f"COPY ({_daily(change, sales)}) TO '{project}/expected.parquet'")
    require_equal(project, "gold.daily", project / "expected.parquet")


def _line(folder: Path, change: Change, rows: int, repeat: int, threads: int) -> list[str]:
    runs: dict[Path, list[Run]] = {}
    for months in (SHORT, LONG):
        project = folder / str(months)
        _create(project, change, months, rows)
        Run.of(project, threads)
        runs[project] = []
    for turn in range(1, repeat + 1):
        for project, done in runs.items():
            change.make(Landing(project / "landing", rows), turn)
            done.append(Run.of(project, threads))
    for project in runs:
        _check(project, change)
        shutil.rmtree(project)
    short, long = (
        sorted(done, key=lambda run: run.usage.cpu_seconds)[(repeat - 1) // 2]
        for done in runs.values()
    )
    return [
        change.title,
        harness.seconds(short.usage.cpu_seconds),
        harness.seconds(long.usage.cpu_seconds),
        harness.ratio(long.usage.cpu_seconds / short.usage.cpu_seconds),
        long.work("silver.sales"),
        long.work("gold.daily"),
    ]


def report(folder: Path, names: list[str], rows: int, repeat: int, threads: int) -> None:
    harness.print_table(
        f"CPU time of one change, with {rows:,} rows in a month",
        ["", f"{SHORT} months", f"{LONG} months", "Ratio", "Silver", "Gold"],
        [_line(folder, CHANGES[name], rows, repeat, threads) for name in names],
    )
