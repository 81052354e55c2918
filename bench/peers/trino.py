"""The usual statements in a warm Trino, into Iceberg tables on the local disk."""

import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from support.stack import Stack
from support.trino import Trino

from bench import harness
from bench.peers.workload import ZONE_COLUMNS, Workload

WARM_UP_ROWS = 1_000_000


class Server:
    def __init__(self, stack: Any) -> None:
        self.client = Trino(f"http://127.0.0.1:{stack.port('trino')}")
        self.pid = int((stack.folder / "trino.pid").read_text().split()[0])

    def run(self, work: Workload, folder: Path) -> harness.Usage:
        # This Trino has no Hive connector, so it sees the landed files as Cupel's bronze tables,
        # which hold them unchanged. That step is not timed.
        project = harness.example(work.name, folder / "landed", work.source.parent)
        harness.cupel(project, "run", *(f"bronze.{path.stem}" for path in project.glob("bronze/*")))
        landed = {
            path.name: self.client.iceberg(path) for path in project.glob("warehouse/bronze/*")
        }
        script = statements(work, landed, folder)
        start, cpu_before = time.perf_counter(), harness.process_usage(self.pid)[0]
        for statement in script:
            self.client.rows(statement)
        elapsed = time.perf_counter() - start
        cpu, peak = harness.process_usage(self.pid)
        shutil.rmtree(project)
        return harness.Usage(elapsed, cpu - cpu_before, peak)


@contextmanager
def warm_server(examples: list[str]) -> Iterator[Server]:
    with harness.scratch() as folder:
        stack = Stack(folder / "stack", jvm="-Xmx12G")
        try:
            stack.up("minio", "postgres", "trino")
            server = Server(stack)
            for name in examples:
                server.run(Workload.of(name, WARM_UP_ROWS), folder / name)
            yield server
        finally:
            stack.down()


def statements(work: Workload, landed: dict[str, str], folder: Path) -> list[str]:
    schema = f"iceberg.s{uuid.uuid4().hex}"

    def write(table: str, query: str, properties: str = "") -> str:
        query = re.sub(r"\b(bronze|silver|gold)\.", rf"{schema}.\1_", query)
        return (
            f"CREATE TABLE {schema}.{table.replace('.', '_')} WITH (format = 'PARQUET', "
            f"location = '{folder}/{table.replace('.', '/')}'{properties}) AS {_in_trino(query)}"
        )

    # Trino has no row numbers, so of two rows with one key it keeps either.
    judged = work.judged("bronze.rows")
    script = [
        f"CREATE SCHEMA {schema}",
        write("bronze.rows", f"SELECT *, 0 AS _row, {work.provenance} FROM {landed[work.table]}"),
        write(
            f"silver.{work.table}",
            work.first_copies(judged),
            f", partitioning = ARRAY['{work.silver['partition_by'][0]}']",
        ),
    ]
    if work.rules("quarantine"):
        bad = f"SELECT * FROM ({judged}) WHERE _reasons IS NOT NULL"
        script.append(write(f"silver.{work.table}_quarantine", bad))
    if work.zones:
        script.append(write("silver.zones", f"SELECT {ZONE_COLUMNS} FROM {landed['zones']}"))
    return script + [write(f"gold.{name}", query) for name, query in work.gold.items()]


def _in_trino(sql: str) -> str:
    sql = re.sub(r"md5(\(.*?VARCHAR\)\))", r"to_hex(md5(to_utf8\1))", sql, flags=re.DOTALL)
    sql = sql.replace("/ 60 ", "/ 60e0 ").replace("100 * ", "100e0 * ")
    sql = sql.replace("isodow(", "day_of_week(").replace("INTERVAL 3 ", "INTERVAL '3' ")
    sql = sql.replace("strftime(", "date_format(")
    if "GROUP BY ALL" not in sql:
        return sql
    # In the examples each item has a line of its own, and the groups come before count(*).
    groups = sql.partition("count(*)")[0].count(",\n")
    return sql.replace("GROUP BY ALL", f"GROUP BY {', '.join(str(i + 1) for i in range(groups))}")
