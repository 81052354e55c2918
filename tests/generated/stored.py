"""Reads a table by its Delta log, or in an environment by its manifests, with no process."""

import json
import sqlite3
from base64 import z85decode
from collections import Counter
from contextlib import closing
from urllib.parse import unquote
from uuid import UUID

import pyarrow.parquet as pq
from pyiceberg.table import StaticTable
from pyroaring import BitMap64

from generated.oracle import read_rows


def current_files(folder):
    """The path of each, and the places of its deleted rows."""
    log = folder / "_delta_log"
    files, start = {}, 0
    if checkpoint := max(log.glob("*.checkpoint.parquet"), default=None):
        adds = pq.ParquetFile(checkpoint).read(["add"])["add"].to_pylist()
        files, start = {add["path"]: add for add in adds if add}, int(checkpoint.name[:20]) + 1
    commits = [path for path in sorted(log.glob("?" * 20 + ".json")) if int(path.stem) >= start]
    assert checkpoint or commits, f"{folder} has no Delta log"
    for commit in commits:
        actions = [json.loads(line) for line in commit.read_text().splitlines()]
        for action in actions:
            if "remove" in action:
                del files[action["remove"]["path"]]
        files |= {action["add"]["path"]: action["add"] for action in actions if "add" in action}
    return {
        str(folder / unquote(path)): _deleted(folder, add.get("deletionVector"))
        for path, add in files.items()
    }


def _deleted(folder, vector):
    """The places that a deletion vector holds."""
    if not vector:
        return []
    assert vector["storageType"] == "u", vector
    prefix, name = vector["pathOrInlineDv"][:-20], vector["pathOrInlineDv"][-20:]
    path = folder / prefix / f"deletion_vector_{UUID(bytes=z85decode(name))}.bin"
    start = vector["offset"] + 8  # After its size and its magic number.
    places = list(BitMap64.deserialize(path.read_bytes()[start:]))
    assert len(places) == vector["cardinality"], vector
    return places


def files_in_environment(project, environment, table):
    """As current_files."""
    with closing(sqlite3.connect(project.catalog)) as catalog:
        [(location,)] = catalog.execute(
            "SELECT metadata_location FROM iceberg_tables "
            "WHERE catalog_name = ? AND table_namespace || '.' || table_name = ?",
            [f"{project.name}@{environment}", table],
        )
    return {
        task.file.file_path: [
            row["pos"]
            for deletes in task.delete_files
            for row in pq.ParquetFile(deletes.file_path).read().to_pylist()
            if row["file_path"] == task.file.file_path
        ]
        for task in StaticTable.from_metadata(location).scan().plan_files()
    }


def stored_rows(database, files, columns):
    if not files:
        return Counter()
    source = f"read_parquet({list(files)}, union_by_name = true, hive_partitioning = false)"
    if deleted := [f"{path}:{place}" for path, places in files.items() for place in places]:
        source += f" WHERE NOT list_contains({deleted}, filename || ':' || file_row_number)"
    return read_rows(database, columns, source)
