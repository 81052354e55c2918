"""Engines skip files on the word of statistics and partition values, so a wrong one loses rows.

Each value is looked for by itself, in every reader. The tables have a few rows a file, so nearly
every value is a bound.
"""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.filters import quote_name
from support.project import Project
from support.readers import Readers

LONG = "x" * 100
NAN = float("nan")
TIMES = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(1900, 1, 1, 0, 0, 0, 1),
    datetime(1970, 1, 1),
    None,
    datetime(2026, 1, 31, 5, 0, 0, 123456),
    datetime(2026, 1, 31, 5, 0, 0, 123999),
]
ROWS = pa.table(
    {
        "id": range(6),
        "part": [0, 0, 1, 1, 2, 2],
        "real": [1.5, NAN, NAN, None, -math.inf, math.inf],
        "zero": [0.0, 1.0, -1.0, -0.0, None, None],
        "nothing": pa.array([None] * 6, pa.int64()),
        "text": [LONG + "a", LONG + "z", "é" * 70, "\U0010ffff" * 70, "", "日本語" * 30],
        "path": ["a/b", "a=b c", "50%2F+?#", "é'\"", None, "y" * 300],
        "money": pa.array(
            map(Decimal, ["-0.01", "-1.28", "-1.29", "1.28", "-9999999.99", "0.00"]),
            pa.decimal128(10, 2),
        ),
        "huge": pa.array(
            map(Decimal, [-(10**37) - 1, -(10**37), -1, 0, 10**37, 10**37 + 1]),
            pa.decimal128(38, 0),
        ),
        "big": [-(2**63) + 100, -1, 0, 2**53 + 1, 2**53 + 2, 2**63 - 1],
        "day": [
            date(1969, 12, 31),
            date(1900, 3, 1),
            date(1970, 1, 1),
            None,
            date.max,
            date(2024, 2, 29),
        ],
        "local": pa.array(TIMES, pa.timestamp("us")),
        "zoned": [time and time.replace(tzinfo=UTC) for time in TIMES],
        "flag": [True, True, False, None, False, True],
        "odd näme, (1)": ["a", "b", None, None, "c", "d"],
        "dotted.name": [1, 2, None, None, 3, 4],
    }
)
PARTITIONS = {
    "by_file": ["part"],
    "identity": ["path", "money", "day", "local", "flag", quote_name("odd näme, (1)")],
    "years": ["year(day)", "year(local)", "month(zoned)"],
    "days": ["month(day)", "day(local)", "hour(zoned)"],
    "buckets": [f"bucket(7, {name})" for name in ("big", "text", "money", "day", "local")],
    "prefixes": ["truncate(3, text)", "truncate(10, big)", "truncate(50, money)"],
}
TABLES = ["bronze.traps", *(f"silver.{name}" for name in PARTITIONS)]


def columns_to_probe(table):
    terms = PARTITIONS.get(table.partition(".")[2], ["part"])
    if terms == ["part"]:
        return ROWS.column_names[2:]
    return [
        name
        for name in ROWS.column_names
        if any(term.strip('")').endswith(name.strip(")")) for term in terms)
    ]


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def probes(table):
    """Each value of each column, with the ids of the rows that have it."""
    for column in columns_to_probe(table):
        values = ROWS[column].to_pylist()
        for value in {repr(value): value for value in values}.values():
            same = is_nan if is_nan(value) else lambda other, value=value: other == value
            yield column, value, [row for row, other in enumerate(values) if same(other)]


def condition(column, value):
    """In the SQL that DuckDB and Trino share."""
    name = quote_name(column)
    if value is None:
        return f"{name} IS NULL"
    if isinstance(value, float):
        text = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value), value)
        return f"{name} = CAST('{text}' AS DOUBLE)"
    if isinstance(value, datetime):
        kind = "TIMESTAMP(6) WITH TIME ZONE" if value.tzinfo else "TIMESTAMP(6)"
        return f"{name} = CAST('{value.replace(tzinfo=None)}' AS {kind})"
    if isinstance(value, date):
        return f"{name} = DATE '{value}'"
    if isinstance(value, Decimal):
        return f"{name} = CAST('{value}' AS DECIMAL(38, {-value.as_tuple().exponent}))"
    return f"{name} = " + (
        "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)
    )


def assert_found(run, relation, conditions):
    """`conditions` maps each to the ids that it must give."""
    selects = (
        f"SELECT {n} AS n, id FROM {relation} WHERE {text}" for n, text in enumerate(conditions)
    )
    rows = run(" UNION ALL ".join(selects))
    found = {text: sorted(row for at, row in rows if at == n) for n, text in enumerate(conditions)}
    assert found == conditions


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("traps") / "odd földer, 100%")
    project.write("bronze/traps.yml", {"from": "landing/*.parquet"})
    for part, name in enumerate(["a b+é", "50%2F=#", "it's"]):
        project.land(f"{name}.parquet", ROWS.slice(2 * part, 2))
    for name, terms in PARTITIONS.items():
        project.write(f"silver/{name}.yml", {"from": "bronze.traps", "partition_by": terms})
    project.run()
    return project


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("prefix", ["iceberg.", "delta."])
def test_cupel_finds_every_value(traps, prefix, table):
    conditions = {
        condition(column, value).replace("(6) WITH", " WITH"): ids
        for column, value, ids in probes(table)
    }
    assert_found(traps.rows, prefix + table, conditions)


@pytest.mark.parametrize("table", TABLES)
def test_other_readers_see_every_row(traps, delta_rs, table):
    readers = ("pyiceberg", "pyiceberg_folder", "delta")
    assert Readers(traps, delta_rs).assert_agree(table, readers=readers) == len(ROWS)


@pytest.mark.parametrize("table", TABLES)
def test_pyiceberg_keeps_the_file_of_every_value(traps, table):
    from pyiceberg import expressions as e

    loaded = Readers(traps, None).catalog.load_table(table)
    files = {}
    for task in loaded.scan().plan_files():
        with open(task.file.file_path, "rb") as file:
            files[task.file.file_path] = pq.read_table(file, columns=["id"])["id"].to_pylist()
    pruned = 0
    for column, value, ids in probes(table):
        # PyIceberg hashes -128 as two bytes, where the spec and Trino have one.
        if table == "silver.buckets" and value == Decimal("-1.28"):
            continue
        if value is None or is_nan(value):
            test = e.IsNull(column) if value is None else e.IsNaN(column)
        else:
            test = e.EqualTo(column, value)
        kept = [task.file.file_path for task in loaded.scan(test).plan_files()]
        assert set(ids) <= {row for path in kept for row in files[path]}, (column, value)
        pruned += len(files) - len(kept)
    assert pruned > len(files)


@pytest.mark.parametrize("table", ["bronze.traps", "silver.by_file", "silver.identity"])
def test_delta_rs_finds_every_value(traps, delta_rs, table):
    def run(sql):
        return [
            tuple(row.values()) for row in delta_rs.query(traps.table_path(table), sql).to_pylist()
        ]

    # Whoever wrote the table, it takes a dot in a filter's column for a struct's, and tells the two
    # zeros apart. It also trusts a landed file's own footer, whose bounds leave out NaN.
    conditions = {
        condition(column, value): ids
        for column, value, ids in probes(table)
        if column not in ("dotted.name", "zero") and not (is_nan(value) and table == "bronze.traps")
    }
    assert_found(run, "t", conditions)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("connector", ["iceberg", "delta"])
def test_trino_finds_every_value(traps, trino, connector, table):
    conditions = {}
    for column, value, ids in probes(table):
        # Trino reads Delta's zoned timestamps to the millisecond, and NaN equals nothing there.
        if connector == "delta" and column == "zoned":
            continue
        conditions[
            f"is_nan({quote_name(column)})" if is_nan(value) else condition(column, value)
        ] = ids
    assert_found(trino.rows, getattr(trino, connector)(traps.table_path(table)), conditions)
