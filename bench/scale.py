"""Runs examples/rides on many rows and on awkward shapes of data, within a memory limit."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import harness
from bench.harness import Usage

MONTH_ROWS = 20_000_000
PARTITIONS, COLUMNS, FILES = 5_000, 500, 10_000
# Fills a project's landing folder, given a month of rides. Returns how many rows must be kept.
Shape = Callable[[Path, Path], int]


def copy(query: str, target: Path, options: str = "") -> None:
    duckdb.execute(f"COPY ({query}) TO '{target}' (FORMAT parquet, COMPRESSION zstd{options})")


def count(query: str) -> int:
    return int(duckdb.sql(f"SELECT count(*) FROM ({query})").fetchall()[0][0])


def distinct_rides(month: Path) -> int:
    key = "hvfhs_license_num, pickup_datetime, dropoff_datetime, PULocationID, DOLocationID"
    return count(f"SELECT DISTINCT {key} FROM '{month}'")


def later_month(project: Path, month: Path, number: int) -> None:
    """The same rides 31 days on for each `number`, which is far quicker than generating them."""
    source = pq.ParquetFile(month)
    times = [name for name in source.schema_arrow.names if name.endswith("_datetime")]
    others = [name for name in source.schema_arrow.names if name not in times]
    target = project / f"landing/later-{number:03}.parquet"
    with pq.ParquetWriter(
        target, source.schema_arrow, compression="zstd", use_dictionary=others
    ) as writer:
        for group in map(source.read_row_group, range(source.num_row_groups)):
            for name in times:
                moved = pc.add(group[name], timedelta(days=31 * number))
                group = group.set_column(group.schema.get_field_index(name), name, moved)
            writer.write_table(group)


def every_row_twice(project: Path, month: Path) -> int:
    os.link(month, project / "landing/a.parquet")
    copy(f"FROM '{month}'", project / "landing/b.parquet")
    return distinct_rides(month)


def one_hot_key(project: Path, month: Path) -> int:
    key = (
        "'HV0003' AS hvfhs_license_num, TIMESTAMP '2026-01-01' AS pickup_datetime, "
        "TIMESTAMP '2026-01-01 00:10:00' AS dropoff_datetime, 1 AS PULocationID, 2 AS DOLocationID"
    )
    copy(f"SELECT * REPLACE ({key}) FROM '{month}'", project / "landing/a.parquet")
    return 1


def scattered_partitions(project: Path, month: Path) -> int:
    shift = f"to_days((hash(file_row_number) % {PARTITIONS})::INT - day(pickup_datetime))"
    moved = ", ".join(
        f"{end}_datetime + {shift} AS {end}_datetime" for end in ("pickup", "dropoff")
    )
    copy(f"SELECT * REPLACE ({moved}) FROM '{month}'", project / "landing/a.parquet")
    return distinct_rides(project / "landing/a.parquet")


def many_columns(project: Path, month: Path) -> int:
    """A tenth of the rows, and so twice as many values."""
    types = ("INTEGER", "DOUBLE", "VARCHAR")
    added = [f"x{i}" for i in range(COLUMNS - 25)]
    values = ", ".join(
        f"(hash(file_row_number, {i}) % {10 ** (i % 5 + 1)})::{types[i % 3]} AS {name}"
        for i, name in enumerate(added)
    )
    query = f"SELECT *, {values} FROM '{month}' WHERE file_row_number % 10 = 0"
    copy(query, project / "landing/a.parquet")
    silver = project / "silver/rides.yml"
    silver.write_text(
        silver.read_text().replace("select: |\n", f"select: |\n  {', '.join(added)},\n")
    )
    return distinct_rides(project / "landing/a.parquet")


def small_files(project: Path, month: Path) -> int:
    source = pq.ParquetFile(month)
    for i, batch in enumerate(source.iter_batches(-(-source.metadata.num_rows // FILES))):
        with pq.ParquetWriter(project / f"landing/{i:05}.parquet", batch.schema) as writer:
            writer.write_batch(batch)
    return distinct_rides(month)


SHAPES: dict[str, tuple[str, Shape]] = {
    "twice": ("Every row twice", every_row_twice),
    "hot": ("One key for all rows", one_hot_key),
    "partitions": (f"{PARTITIONS:,} partitions in random order", scattered_partitions),
    "columns": (f"{COLUMNS} columns", many_columns),
    "files": (f"{FILES:,} files", small_files),
}


def run(project: Path, *flags: str | int, kept: int | None = None) -> tuple[Usage, int]:
    """A run from nothing, and its rows in."""
    shutil.rmtree(project / "warehouse", ignore_errors=True)
    os.sync()
    usage = harness.cupel(project, "run", "--json", *flags)
    ledger = max(
        (
            table
            for table in json.loads(usage.stdout)["tables"]
            if table["table"].startswith("silver")
        ),
        key=lambda table: table["rows_in"],
    )
    if kept is not None and ledger["kept"] != kept:
        sys.exit(f"error: silver kept {ledger['kept']:,} rows, where plain SQL finds {kept:,}")
    return usage, ledger["rows_in"]


def row(title: str, usage: Usage, rows: int) -> list[str]:
    print(f"{title}: {harness.seconds(usage.seconds)}", file=sys.stderr)
    times = map(harness.seconds, (usage.seconds, usage.cpu_seconds))
    return [title, f"{rows:,}", *times, harness.size(usage.peak_bytes)]


def main() -> None:
    cases = ["small", "threads", "months", *SHAPES]
    parser = harness.options(__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--rows", type=int, default=MONTH_ROWS, help="in a month")
    parser.add_argument("--months", type=int, default=10)
    parser.add_argument("--memory", default="2GB")
    options = parser.parse_args()
    limits = ["--memory", options.memory, "--threads", options.threads]
    print(harness.machine())
    rows = []

    def typical(title: str, project: Path, *flags: str | int) -> None:
        runs = [run(project, *flags) for _ in range(options.repeat)]
        rows.append(row(title, harness.median(usage for usage, _ in runs), runs[0][1]))

    for case in options.cases:
        with harness.scratch() as folder:
            if case == "small":
                project = harness.example("taxi", folder, harness.generated("taxi", 50_000))
                typical("A small month of examples/taxi", project, *limits)
                continue
            month = harness.generated("rides", options.rows)
            project = harness.example("rides", folder, None if case in SHAPES else month)
            if case == "threads":
                for threads in sorted({1, options.threads}):
                    typical(f"One month, --threads {threads}", project, *limits[:3], threads)
            elif case == "months":
                [first] = month.glob("*.parquet")
                with ThreadPoolExecutor(options.threads) as pool:
                    list(pool.map(partial(later_month, project, first), range(1, options.months)))
                rows.append(row(f"{options.months} months", *run(project, *limits)))
            else:
                title, shape = SHAPES[case]
                (project / "landing").mkdir()
                kept = shape(project, next(month.glob("*.parquet")))
                rows.append(row(title, *run(project, *limits, kept=kept)))
    header = ["", "Rows", "Time", "CPU", "Peak memory"]
    harness.print_table(f"--memory {options.memory}, {options.threads} threads", header, rows)


if __name__ == "__main__":
    main()
