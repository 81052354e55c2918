"""Copies a table beside psql and DuckDB, follows its changes, and reads a topic."""

import importlib
import json
import os
import sys
import threading
import time
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psycopg

from bench import harness

# Helpers of the tests, which have no annotations.
stack, server, project, kafka = (
    importlib.import_module(f"support.{name}") for name in ("stack", "server", "project", "kafka")
)

COLUMNS = (
    "id bigint, customer int, status text, amount numeric(12, 2), weight float8, "
    "placed_at timestamptz, paid bool, note text"
)
ROWS = """SELECT i, i * 7919 % 100003, (ARRAY['new', 'paid', 'sent', 'back'])[i % 4 + 1],
  i * 31 % 100000 / 100.0, i % 977 / 7.0, '2026-01-01'::timestamptz + i * interval '1.37 s',
  i % 3 = 0, 'order ' || i FROM generate_series({}::bigint, {}) AS i"""
PEER = """import duckdb, sys
with duckdb.connect(config={"threads": sys.argv[1], "autoinstall_known_extensions": False}) as db:
    db.execute('''COPY (FROM read_csv('/dev/stdin', header = false, auto_detect = false, columns = {
      id: 'bigint', customer: 'int', status: 'text', amount: 'decimal(12, 2)', weight: 'double',
      placed_at: 'timestamptz', paid: 'bool', note: 'text'}))
      TO 'peer.parquet' (COMPRESSION zstd)''')
"""
PARTITIONS = 64  # The mock keeps 5 MB of each.


def define(root: Path, source: dict[str, object], silver: bool = False) -> Any:
    made = project.Project.create(root, "bench").write("bronze/orders.yml", {"from": source})
    if silver:
        keyed = {"from": "bronze.orders", "unique": {"key": "id", "keep": "last"}}
        made.write("silver/orders.yml", keyed)
        made.write("gold/total.sql", "SELECT max(id) AS last, count(*) AS n FROM silver.orders")
    return made


def first_copy(database: Any, rows: int, threads: int, repeat: int) -> list[str]:
    table = f"orders_{rows}"
    database.rows(f"CREATE TABLE {table} ({COLUMNS})")
    database.rows(f"INSERT INTO {table} {ROWS.format(1, rows)}")
    database.rows(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
    database.rows(f"VACUUM (FREEZE, ANALYZE) {table}")
    database.rows("CHECKPOINT")
    psql = Path(os.environ["CUPEL_ENVS"], "stack/bin/psql")
    script = '"$0" "$1" -Xc "COPY $2 TO STDOUT (FORMAT csv)" | "$3" -c "$4" "$5"'
    ours, peer = [], []
    for _ in range(repeat):
        with harness.scratch() as root:
            made = define(root, {"postgres": database.url, "table": table, "changes": True})
            ours.append(harness.cupel(root, "run", "--threads", threads))
            assert made.value("SELECT count(*) FROM bronze.orders") == rows
            made.cupel("slot", "drop")
            arguments = [psql, database.url, table, sys.executable, PEER, threads]
            peer.append(
                harness.measure(["bash", "-eo", "pipefail", "-c", script, *arguments], root)
            )
    database.rows(f"DROP TABLE {table}")
    mine, theirs = harness.median(ours), harness.median(peer)
    times = [harness.seconds(each.seconds) for each in (mine, theirs)]
    speed = harness.ratio(theirs.seconds / mine.seconds)
    return [f"{rows:,}", *times, speed, harness.size(mine.peak_bytes)]


def backlog(made: Any, database: Any, threads: int) -> list[str]:
    """A million changes in transactions of a thousand: 80% inserts, 15% updates, 5% deletes."""
    with psycopg.connect(database.url, autocommit=True) as writer:
        for first in range(1, 800_000, 800):
            writer.execute(
                f"INSERT INTO orders {ROWS.format(first, first + 799)};"
                f"UPDATE orders SET paid = true WHERE id BETWEEN {first} AND {first + 149};"
                f"DELETE FROM orders WHERE id BETWEEN {first + 150} AND {first + 199}"
            )
    usage = harness.cupel(made.root, "run", "--threads", threads)
    assert made.value("SELECT count(*) FROM silver.orders WHERE id > 0") == 750_000
    return rate("changes to silver and gold", 1_000_000, usage)


def rate(what: str, count: int, usage: harness.Usage) -> list[str]:
    each_second = f"{count / usage.seconds:,.0f}"
    time_taken = harness.seconds(usage.seconds)
    return [what, f"{count:,}", time_taken, each_second, harness.size(usage.peak_bytes)]


def delays(made: Any, database: Any, after: int, seconds: int = 20) -> list[float]:
    """From each commit until gold has it, at 5,000 rows a second in transactions of 100."""
    commits: dict[int, float] = {}

    def write() -> None:
        start = time.monotonic()
        with psycopg.connect(database.url, autocommit=True) as writer:
            for number in range(50 * seconds):
                time.sleep(max(0, start + number / 50 - time.monotonic()))
                first = after + 100 * number
                writer.execute(f"INSERT INTO orders {ROWS.format(first, first + 99)}")
                commits[first + 99] = time.monotonic()

    served = server.Server(made)
    writer = threading.Thread(target=write)
    writer.start()
    found: list[float] = []
    try:
        while writer.is_alive() or commits:
            [(last,)] = served.rows("SELECT last FROM gold.total")
            found += [
                time.monotonic() - commits.pop(id) for id in list(commits) if last and id <= last
            ]
            time.sleep(0.05)
    finally:
        served.stop()
    return found


def topic(threads: int, repeat: int, count: int = 1_000_000) -> list[str]:
    cluster = kafka.Kafka()
    cluster.create("orders", PARTITIONS)
    for i in range(count):
        message = {"id": i, "customer": i * 7919 % 100003, "status": "paid", "amount": i % 9973 / 4}
        message |= {"placed_at": "2026-01-01T10:00:00Z", "paid": i % 3 == 0, "note": f"order {i}"}
        cluster.producer.produce("orders", json.dumps(message), str(i), partition=i % PARTITIONS)
        if i % 50_000 == 0:
            cluster.send()
    cluster.send()
    runs = []
    for _ in range(repeat):
        with harness.scratch() as root:
            made = define(root, {"kafka": cluster.brokers, "topic": "orders"})
            runs.append(harness.cupel(root, "run", "--threads", threads))
            assert made.value("SELECT count(*) FROM bronze.orders") == count
    cluster.close()
    return rate("JSON messages to bronze", count, harness.median(runs))


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.machine())
    rates = [topic(options.threads, options.repeat)]
    with harness.scratch() as root:
        root.chmod(0o755)
        servers = stack.Stack(root / "stack")
        servers.up("postgres")
        try:
            database = stack.Postgres(servers.port("postgres"))
            database.rows(f"CREATE TABLE orders ({COLUMNS}, PRIMARY KEY (id))")
            source = {"postgres": database.url, "table": "orders", "changes": True}
            made = define(root / "followed", source, silver=True)
            made.run()
            waits = {"from rest": delays(made, database, -1_000_000)}
            rates.append(backlog(made, database, options.threads))
            waits["straight after the backlog"] = delays(made, database, 1_000_000)
            made.cupel("slot", "drop")
            sizes = (2_000_000, 10_000_000)
            copies = [first_copy(database, n, options.threads, options.repeat) for n in sizes]
        finally:
            servers.down()
    header = ["Rows", "Cupel", "psql and DuckDB", "Speed", "Cupel's memory"]
    harness.print_table("A first copy", header, copies)
    harness.print_table("A backlog", ["What", "Count", "Time", "Each second", "Memory"], rates)
    spreads = [
        [when, *map(harness.seconds, (median(each), quantiles(each, n=100)[-1], max(each)))]
        for when, each in waits.items()
    ]
    harness.print_table(
        "From commit to gold", ["", "Median", "99th percentile", "Longest"], spreads
    )


if __name__ == "__main__":
    main()
