"""DuckDB's SQL means the same on Trino."""

import re
from pathlib import Path

import pytest
from support.twins import VALUES, Twins


def sections(name):
    parts = re.split(r"^-- table (\w+)\n", Path(__file__).with_name(name).read_text(), flags=re.M)
    return dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))


def select_each(lines):
    columns = [f"{line} AS e{number}" for number, line in enumerate(lines.splitlines(), 1)]
    return f"SELECT id, {', '.join(columns)} FROM bronze.v"


EXPRESSIONS = {name: select_each(lines) for name, lines in sections("expressions.sql").items()}
QUERIES = sections("queries.sql")


@pytest.fixture
def values(tmp_path, trino):
    twins = Twins(tmp_path, trino)
    twins.write("bronze/v.yml", "from: landing/*.parquet")
    twins.land("v.parquet", VALUES)
    return twins


@pytest.mark.parametrize("tables", [EXPRESSIONS, QUERIES], ids=["expressions", "queries"])
def test_both_engines_give_the_same_rows(values, tables):
    for name, sql in tables.items():
        values.write(f"gold/{name}.yml", {"question": "Same?", "sql": sql})
    values.run(*(f"gold.{name}" for name in tables))
