"""Erases one person who is in one of twenty months of examples/rides, beside its full build."""

import os
import sys
from pathlib import Path

import duckdb

from bench import harness
from bench.harness import Usage

MONTHS = [f"{2025 + n // 12}-{n % 12 + 1:02}" for n in range(20)]


def once(folder: Path, rows: int, threads: int) -> tuple[Usage, Usage]:
    project = harness.example("rides", folder)
    (project / "landing").mkdir(exist_ok=True)
    with (project / "bronze/rides.yml").open("a") as bronze:
        bronze.write("arrival: name\n")  # Or the build would also weigh the files' times.
    for month in MONTHS:
        for file in harness.generated("rides", rows, month).iterdir():
            (project / "landing" / file.name).symlink_to(file)
    os.sync()
    build = harness.cupel(project, "run", "--threads", threads)
    # The rides have no column for a person, so a moment of pickup stands for one.
    middle = harness.generated("rides", rows, MONTHS[10])
    [(moment,)] = duckdb.sql(
        f"SELECT quantile_disc(pickup_datetime, 0.5) FROM '{middle}/*.parquet'"
    ).fetchall()
    os.sync()
    where = f"pickup_datetime = '{moment}'"
    erasure = harness.cupel(
        project, "erase", "bronze.rides", "--where", where, "--yes", "--threads", threads
    )
    if "Erased 0 rows" in erasure.stdout:
        sys.exit("error: nobody was erased")
    return build, erasure


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--rows", type=int, default=500_000, help="in each month")
    options = parser.parse_args()
    print(harness.machine())
    runs = []
    for _ in range(options.repeat):
        with harness.scratch() as folder:
            runs.append(once(folder, options.rows, options.threads))
    build, erasure = (harness.median(each).seconds for each in zip(*runs, strict=True))
    harness.print_table(
        f"20 months of {options.rows:,} rides, {options.threads} threads",
        ["The full build", "The erasure", "Of the full build"],
        [[harness.seconds(build), harness.seconds(erasure), f"{erasure / build:.0%}"]],
    )


if __name__ == "__main__":
    main()
