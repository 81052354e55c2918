"""The tasks of bench/tables.py in delta-rs, with its default settings."""

import json
import sys

import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from bench.peers.stopwatch import timed


def totals(folder: str) -> list[int]:
    cents = pq.read_table(DeltaTable(folder).file_uris(), columns=["cents"])["cents"]
    return [len(cents), pc.sum(cents).as_py()]


def append(folder: str, batch: str, count: str) -> list[int]:
    write_deltalake(folder, pq.read_table(batch).slice(0, 0))
    table = DeltaTable(folder)
    with timed():
        for _ in range(int(count)):
            write_deltalake(table, pq.read_table(batch), mode="append")
    return totals(folder)


def merge(folder: str, base: str, changes: str) -> list[int]:
    write_deltalake(folder, pq.read_table(base))
    with timed():
        merger = DeltaTable(folder).merge(
            pq.read_table(changes), "t.id = c.id", source_alias="c", target_alias="t"
        )
        merger.when_matched_update_all().when_not_matched_insert_all().execute()
    return totals(folder)


def plan(_folder: str, location: str, *days: str) -> int:
    with timed():
        for day in days:
            files = DeltaTable(location).file_uris([("day", "=", day)])
    return len(files)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
