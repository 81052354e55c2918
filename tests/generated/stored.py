"""Reads a table by its Delta log, which spares a process for each comparison."""

import json
from collections import Counter
from urllib.parse import unquote

import pyarrow.parquet as pq

from generated.oracle import read_rows


def current_files(folder):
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
    assert not any(add.get("deletionVector") for add in files.values()), "cannot read deletions"
    return [str(folder / unquote(path)) for path in files]


def stored_rows(database, folder, columns):
    files = current_files(folder)
    if not files:
        return Counter()
    source = f"read_parquet({files}, union_by_name = true, hive_partitioning = false)"
    return read_rows(database, columns, source)
