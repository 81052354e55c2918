"""The tasks of bench/tables.py in PyIceberg, with a SQLite catalog and its default settings."""

import json
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable, Table

from bench.peers.stopwatch import timed


def create(folder: str, schema: pa.Schema) -> Table:
    catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder)
    catalog.create_namespace("s")
    return catalog.create_table("s.t", schema)


def totals(table: Table) -> list[int]:
    cents = table.scan(selected_fields=("cents",)).to_arrow()["cents"]
    return [len(cents), pc.sum(cents).as_py()]


def append(folder: str, batch: str, count: str) -> list[int]:
    table = create(folder, pq.read_schema(batch))
    with timed():
        for _ in range(int(count)):
            table.append(pq.read_table(batch))
    return totals(table)


def merge(folder: str, base: str, changes: str) -> list[int]:
    table = create(folder, pq.read_schema(base))
    table.append(pq.read_table(base))
    with timed():
        table.upsert(pq.read_table(changes), join_cols=["id"])
    return totals(table)


def plan(_folder: str, location: str, *days: str) -> int:
    with timed():
        for day in days:
            table = StaticTable.from_metadata(f"{location}/_iceberg")
            files = list(table.scan(f"day = '{day}'").plan_files())
    return len(files)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
