"""Builds 200 small models, each with a check, beside a DuckDB script that does the same."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import harness
from bench.pipeline import run_python

CHAINS, LINKS, FAN = 10, 10, 10
SALES = """
SELECT i AS id, (hash(i, 1) % 500)::INT AS shop, DATE '2026-01-01' + (i % 90)::INT AS day,
       (hash(i, 2) % 100000 / 100)::DOUBLE AS amount, 'item ' || hash(i, 3) % 300 AS item
FROM range({rows}) AS t(i)
"""


@dataclass(frozen=True)
class Model:
    name: str
    source: str
    number: int

    @property
    def sql(self) -> str:
        return (
            f"SELECT id, shop, day, amount + {self.number} AS amount, item "
            f"FROM {self.source} WHERE id <> {self.number}"
        )

    @property
    def check(self) -> str:
        return f"SELECT id FROM {self.name} WHERE amount < 0 OR item IS NULL"


def models() -> list[Model]:
    """Chains that start in silver, and a fan at the end of each."""
    made: list[Model] = []
    for chain in range(CHAINS):
        source = "bronze.sales"
        for link in range(LINKS):
            made.append(Model(f"{'gold' if link else 'silver'}.c{chain}_{link}", source, len(made)))
            source = made[-1].name
        made += [Model(f"gold.f{chain}_{blade}", source, len(made) + blade) for blade in range(FAN)]
    return made


def write_project(folder: Path, rows: int) -> None:
    for part in ("landing", "bronze", "silver", "gold"):
        (folder / part).mkdir(parents=True)
    duckdb.sql(SALES.format(rows=rows)).write_parquet(str(folder / "landing/sales.parquet"))
    (folder / "cupel.yml").write_text("name: wide\n")
    (folder / "bronze/sales.yml").write_text("from: landing/*.parquet\n")
    statements = [f"CREATE SCHEMA {layer}" for layer in ("bronze", "silver", "gold")]
    statements.append("CREATE VIEW bronze.sales AS FROM 'landing/sales.parquet'")
    for model in models():
        question = {"question": "What was sold?"} if model.name.startswith("gold") else {}
        definition = {"sql": model.sql, "checks": [{"name": "sound", "sql": model.check}]}
        path = folder / f"{model.name.replace('.', '/')}.yml"
        path.write_text(json.dumps(question | definition))
        statements += [
            f"COPY ({model.sql}) TO 'script/{model.name}.parquet'",
            f"CREATE VIEW {model.name} AS FROM 'script/{model.name}.parquet'",
            f"SELECT error('a check fails') FROM ({model.check}) LIMIT 1",
        ]
    (folder / "script.sql").write_text(";\n".join(statements))


def require_equal(folder: Path) -> None:
    totals = "SELECT count(*), sum(hash(id, shop, day, amount, item)) FROM read_parquet(?)"
    for model in models():
        ours = folder / "warehouse" / model.name.replace(".", "/") / "_iceberg/data/*.parquet"
        theirs = folder / f"script/{model.name}.parquet"
        if len({duckdb.execute(totals, [str(path)]).fetchone() for path in (ours, theirs)}) > 1:
            sys.exit(f"error: Cupel and the script disagree on {model.name}")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="in each model")
    options = parser.parse_args()
    print(harness.machine())
    ours, theirs = [], []
    with harness.scratch() as folder:
        write_project(folder, options.rows)
        for _ in range(options.repeat):
            for output in ("warehouse", "script"):
                shutil.rmtree(folder / output, ignore_errors=True)
            (folder / "script").mkdir()
            os.sync()
            ours.append(harness.cupel(folder, "run", "--threads", options.threads))
            theirs.append(run_python("test", "run_duckdb", folder, "script.sql", options.threads))
        require_equal(folder)
    first = harness.median(ours)
    harness.print_table(
        f"{len(models())} models of {options.rows:,} rows, {options.threads} threads",
        ["", "Time", "Of Cupel's", "CPU", "Peak memory"],
        [
            [
                name,
                harness.seconds(usage.seconds),
                harness.ratio(usage.seconds / first.seconds),
                harness.seconds(usage.cpu_seconds),
                harness.size(usage.peak_bytes),
            ]
            for name, usage in (("Cupel", first), ("DuckDB script", harness.median(theirs)))
        ],
    )


if __name__ == "__main__":
    main()
