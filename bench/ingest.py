"""Lands a large CSV file beside DuckDB's own COPY, and times a run with nothing new."""

import shutil
import sys
from pathlib import Path

import duckdb

from bench import harness

# About 100 bytes a row: identifiers, a timestamp, categories, money, and text that needs quotes.
ORDERS = """
SELECT i AS order_id,
       TIMESTAMP '2026-01-01' + to_seconds(i // 4) AS ordered_at,
       hash(i, 1) % 500000 AS customer_id,
       'SKU-' || lpad((hash(i, 2) % 20000)::VARCHAR, 6, '0') AS product,
       ['north', 'south', 'east', 'west'][1 + (hash(i, 3) % 4)::INT] AS region,
       1 + hash(i, 4) % 9 AS quantity,
       (hash(i, 5) % 100000 / 100)::DECIMAL(10, 2) AS amount,
       hash(i, 6) % 3 = 0 AS paid,
       md5(i::VARCHAR)[:16] AS receipt,
       CASE WHEN hash(i, 7) % 2 = 0 THEN 'Leave at the door, please' END AS note
FROM range({rows}) AS t(i)
"""
BYTES_PER_ROW = 97
TOTALS = "SELECT count(*), sum(amount::DECIMAL(18, 2)), max(ordered_at), count(note) FROM {}"
# Python's start-up is left out of the peer's time.
PEER = """
import duckdb, sys, time
connection = duckdb.connect(config={"threads": sys.argv[1], "autoinstall_known_extensions": False})
connection.execute("SET enable_progress_bar = false")
start = time.perf_counter()
connection.execute("COPY (FROM 'landing/orders.csv') TO 'peer.parquet'")
print(time.perf_counter() - start)
"""


def new_project(folder: Path) -> Path:
    (folder / "bronze").mkdir(parents=True)
    (folder / "landing").mkdir()
    (folder / "cupel.yml").write_text("name: ingest\n")
    (folder / "bronze/orders.yml").write_text("from: landing/*.csv\n")
    return folder


def copy_with_duckdb(project: Path, threads: int) -> harness.Usage:
    usage = harness.measure([sys.executable, "-c", PEER, threads], cwd=project)
    return harness.Usage(float(usage.stdout), usage.cpu_seconds, usage.peak_bytes)


def land(project: Path, threads: int) -> harness.Usage:
    shutil.rmtree(project / "warehouse", ignore_errors=True)
    return harness.cupel(project, "run", "--threads", threads)


def check_agreement(project: Path) -> None:
    [ours] = project.glob("warehouse/bronze/orders/_iceberg/data/*/*/*/*.parquet")
    totals = [
        duckdb.execute(TOTALS.format("read_parquet(?)"), [str(path)]).fetchall()
        for path in (ours, project / "peer.parquet")
    ]
    if totals[0] != totals[1]:
        sys.exit(f"error: Cupel and DuckDB disagree: {totals}")


def large_file(megabytes: int, threads: int, repeat: int) -> list[list[str]]:
    with harness.scratch() as folder:
        project = new_project(folder)
        csv = project / "landing/orders.csv"
        duckdb.sql(ORDERS.format(rows=megabytes * 10**6 // BYTES_PER_ROW)).write_csv(str(csv))
        runs = [(copy_with_duckdb(project, threads), land(project, threads)) for _ in range(repeat)]
        check_agreement(project)
        peer, ours = (harness.median(side) for side in zip(*runs, strict=True))
        return [
            [
                harness.size(csv.stat().st_size),
                name,
                harness.seconds(usage.seconds),
                harness.ratio(usage.seconds / peer.seconds),
                harness.seconds(usage.cpu_seconds),
                harness.size(usage.peak_bytes),
            ]
            for name, usage in (("DuckDB `COPY`", peer), ("`cupel run`", ours))
        ]


def many_files(count: int, threads: int, repeat: int) -> list[list[str]]:
    with harness.scratch() as folder:
        project = new_project(folder)
        for number in range(count):
            (project / f"landing/orders_{number:05}.csv").write_text(f"id,amount\n{number},1.50\n")
        first = land(project, threads)
        pairs = [
            (harness.cupel(project, "sql", "select 1"), harness.cupel(project, "run"))
            for _ in range(5 * repeat)
        ]
        floor, idle = (harness.median(side) for side in zip(*pairs, strict=True))
        return [
            [
                name,
                harness.seconds(usage.seconds),
                harness.ratio(usage.seconds / floor.seconds),
                harness.seconds(usage.cpu_seconds),
            ]
            for name, usage in (
                ("`cupel sql 'select 1'`", floor),
                ("`cupel run`, nothing new", idle),
                ("`cupel run`, all new", first),
            )
        ]


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--megabytes", type=int, nargs="*", default=[250, 1000])
    parser.add_argument("--files", type=int, default=10_000, help="0 leaves this part out")
    given = parser.parse_args()
    print(harness.machine())
    if given.megabytes:
        harness.print_table(
            "One CSV file to Parquet",
            ["File", "Command", "Time", "Of DuckDB's", "CPU", "Peak memory"],
            [row for mb in given.megabytes for row in large_file(mb, given.threads, given.repeat)],
        )
    if given.files:
        harness.print_table(
            f"{given.files:,} small files",
            ["Command", "Time", "Of the query's", "CPU"],
            many_files(given.files, given.threads, given.repeat),
        )


if __name__ == "__main__":
    main()
