"""An example project's pipeline as plain SQL, made from the project's own files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet
import yaml

from bench import harness
from bench.peers.page_views import page_views

# The id that the usual script gives each row of bronze.
_RIDE_ID = (
    "md5(hvfhs_license_num || CAST(pickup_datetime AS VARCHAR) || CAST(dropoff_datetime AS VARCHAR)"
    " || CAST(PULocationID AS VARCHAR) || CAST(DOLocationID AS VARCHAR))"
)


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int
    source: Path
    table: str  # In silver.
    silver: dict[str, Any]
    gold: dict[str, str]  # SQL by name, each after those that it reads.

    @staticmethod
    def of(name: str, rows: int) -> "Workload":
        folder = harness.project_of(name)
        table = {"rides": "rides", "taxi": "trips", "text": "views"}[name]
        landing = page_views(rows) if name == "text" else harness.generated(name, rows)
        gold = {
            path.stem: yaml.safe_load(path.read_text())["sql"] for path in folder.glob("gold/*")
        }
        return Workload(
            name,
            rows,
            next(landing.glob("*.parquet")),
            table,
            yaml.safe_load((folder / "silver" / f"{table}.yml").read_text()),
            dict(sorted(gold.items(), key=lambda item: ("gold." in item[1], item[0]))),
        )

    @property
    def zones(self) -> Path | None:
        return next(self.source.parent.glob("*.csv"), None)

    @property
    def key(self) -> str:
        return ", ".join(self.silver["unique"]["key"])

    @property
    def moment(self) -> str:
        """The column by which silver is partitioned."""
        return str(self.silver["partition_by"][0].rstrip(")").split("(")[1])

    @property
    def partition(self) -> str:
        """The date that stands for a hidden partition, where there is no table format."""
        unit = self.silver["partition_by"][0].split("(")[0]
        return f"CAST(date_trunc('{unit}', {self.moment}) AS DATE)"

    @property
    def provenance(self) -> str:
        """The columns that a script adds when it rewrites bronze."""
        columns = "CAST(now() AS TIMESTAMP(6)) AS _loaded_at"
        return f"{columns}, {_RIDE_ID} AS _ingestion_id" if self.name == "rides" else columns

    def rules(self, outcome: str) -> list[dict[str, Any]]:
        return [rule for rule in self.silver["rules"] if rule["then"] == outcome]

    def _selected(self, bronze: str) -> str:
        present = {name.lower() for name in pyarrow.parquet.read_schema(self.source).names}
        added = "".join(
            f", CAST(NULL AS {kind}) AS {name}"
            for name, kind in self.silver.get("optional", {}).items()
            if name not in present
        )
        return (
            f"SELECT {self.silver['select']}, _row, '{self.source.name}' AS _source_file "
            f"FROM (SELECT *{added} FROM {bronze}) AS b"
        )

    def columns(self) -> list[str]:
        """Those that `select` gives."""
        return list(
            duckdb.sql(self._selected(f"(SELECT *, 0 AS _row FROM '{self.source}')")).columns
        )[:-2]

    def judged(self, bronze: str) -> str:
        """Each row of `bronze`, which has `_row`, with `_reasons` to quarantine it, or NULL."""
        values = {column: column for column in self.columns()}
        for rule in self.rules("fix"):
            for column, value in rule["set"].items():
                fixed = "NULL" if value is None else value
                values[column] = f"CASE WHEN {rule['when']} THEN {fixed} ELSE {column} END"
        items = [f"{value} AS {column}" for column, value in values.items()]
        if self.rules("flag"):
            items.append(f"NOT {self._any('flag')} AS dq_passed, {self._names('flag')} AS dq_flags")
        items.append(f"{self._names('quarantine')} AS _reasons, _row")
        return f"SELECT {', '.join(items)} FROM ({self._selected(bronze)}) AS s"

    def kept(self) -> str:
        """Silver's columns."""
        return ", ".join(self.columns() + (["dq_passed", "dq_flags"] if self.rules("flag") else []))

    def first_copies(self, judged: str) -> str:
        """Silver's rows, found the usual way."""
        return (
            f"SELECT {self.kept()} FROM (SELECT *, row_number() OVER (PARTITION BY {self.key} "
            f"ORDER BY _row) AS n FROM ({judged}) AS j WHERE _reasons IS NULL) AS r WHERE n = 1"
        )

    def _any(self, outcome: str) -> str:
        return (
            f"coalesce({' OR '.join(f'({rule["when"]})' for rule in self.rules(outcome))}, false)"
        )

    def _names(self, outcome: str) -> str:
        names = [
            f"CASE WHEN {rule['when']} THEN '{rule['name']}' END" for rule in self.rules(outcome)
        ]
        if not names:
            return "CAST(NULL AS VARCHAR)"
        return f"CASE WHEN {self._any(outcome)} THEN concat_ws('|', {', '.join(names)}) END"


ZONE_COLUMNS = "CAST(LocationID AS INTEGER) AS zone_id, Zone AS zone, Borough AS borough"
