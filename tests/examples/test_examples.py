"""Both examples on generated data: other engines read the same rows, and what they ship works."""

import datetime
import re
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.filters import quote_name, where_sql
from support.project import Project
from support.readers import Readers

DAY = datetime.date(2025, 6, 15)
NOON = datetime.datetime(2025, 6, 15, 12)

# Every table, with a filter that keeps some of its rows.
TABLES = {
    "taxi": {
        "bronze.trips": [("tpep_pickup_datetime", ">=", NOON), ("fare_amount", "<", 0.0)],
        "bronze.zones": [("Borough", "=", "Queens")],
        "silver.trips": [("pickup_at", ">=", NOON), ("fare", ">", Decimal("20.50"))],
        "silver.trips_quarantine": [("_load_id", ">", 2), ("passenger_count", "=", None)],
        "silver.zones": [("zone", "<", "N")],
        "silver.zones_quarantine": None,
        "gold.zone_demand": [("pickup_date", "=", DAY)],
        "gold.revenue_by_vendor": [("pickup_date", "<", DAY), ("vendor_id", "!=", 2)],
        "gold.tips_by_payment": [("payment", "=", "card")],
    },
    "rides": {
        "bronze.rides": [("_load_id", "=", 2), ("trip_miles", ">", 3.0)],
        "silver.rides": [("pickup_datetime", ">=", NOON), ("dq_flags", "=", None)],
        "silver.rides_quarantine": None,
        "gold.daily_summary": [("pickup_date", ">=", DAY)],
        "gold.daily_quality": [("dq_flags", "!=", None)],
        "gold.quality_report": [("trip_count", ">", 100)],
    },
}
BATCHES = {
    "taxi": [("--month", "2025-05"), ("--month", "2025-06")],
    "rides": [("--day", "2025-06-14"), ("--day", "2025-06-15")],
}


def built(name, root):
    project = Project(root).copy_example(name)
    for batch in BATCHES[name]:
        project.cupel("generate", name, "--rows", 6000, *batch)
        assert "warning" not in project.cupel("run").stderr
    return project


@pytest.fixture(scope="module", params=TABLES)
def example(request, tmp_path_factory):
    return built(request.param, tmp_path_factory.mktemp(request.param))


def scans(example):
    """Each table whole, then filtered."""
    tables = TABLES[example.name]
    return [(table, []) for table in tables] + [item for item in tables.items() if item[1]]


def test_pyiceberg_and_delta_rs_read_every_table(example, delta_rs):
    readers = Readers(example, delta_rs)
    catalog = readers.catalog
    stored = {
        ".".join(t) for space in catalog.list_namespaces() for t in catalog.list_tables(space)
    }
    assert stored == set(TABLES[example.name])
    whole = {}
    for table, where in scans(example):
        rows = readers.assert_agree(table, where)
        assert 0 < rows < whole[table] if where else table not in whole, (table, where)
        whole.setdefault(table, rows)


def trino_text(name, sql_type):
    """A column as text that DuckDB casts back."""
    if sql_type.endswith("[]"):
        return f"json_format(CAST({quote_name(name)} AS JSON))"
    return f"CAST({quote_name(name)} AS VARCHAR)"


def trino_where(where):
    return re.sub(
        r"'(\d{4}-\d\d-\d\d)(?:T(.*?))?'",
        lambda m: f"TIMESTAMP '{m[1]} {m[2]}'" if m[2] else f"DATE '{m[1]}'",
        where_sql(where),
    )


def test_trino_reads_every_table_in_both_formats(example, trino):
    readers = Readers(example, None)
    folders = {table: example.table_path(table) for table in TABLES[example.name]}
    names = {table: [trino.iceberg(path), trino.delta(path)] for table, path in folders.items()}
    for table, where in scans(example):
        # Trino's Delta connector cuts _ingested_at to milliseconds.
        relation = f"(SELECT COLUMNS(c -> c <> '_ingested_at') FROM {table}{where_sql(where)})"
        types = dict(row[:2] for row in example.rows(f"DESCRIBE FROM {relation}"))
        texts = ", ".join(trino_text(*column) for column in types.items())
        casts = ", ".join(f"CAST({quote_name(n)} AS {type_})" for n, type_ in types.items())
        found = {}
        for name in names[table]:
            rows = trino.rows(f"SELECT {texts} FROM {name}{trino_where(where)}")
            columns = {n: pa.array([r[i] for r in rows], pa.string()) for i, n in enumerate(types)}
            found[name] = duckdb.from_arrow(pa.table(columns)).project(casts).to_arrow_table()
        readers.assert_same_rows(relation, found)


def test_its_queries_run(example):
    for query in sorted(example.root.glob("queries/*.sql")):
        assert bool(example.rows(query.read_text())) != (query.stem == "formats_differ"), query.name


def test_its_own_tests_pass(example):
    assert len(list(example.root.glob("tests/*.yml"))) >= 2
    example.cupel("test")


def test_rides_equals_plain_sql_and_rows_landed_again_are_duplicates(project):
    project.copy_example("rides").cupel(
        "generate", "rides", "--rows", 40_000, "--day", "2026-01-05"
    )
    [file] = project.root.glob("landing/*.parquet")
    project.run()
    rides = f"""SELECT DISTINCT ON (hvfhs_license_num, pickup_datetime, dropoff_datetime,
                                    PULocationID, DOLocationID) * FROM '{file}'"""
    expected = duckdb.sql(
        f"""SELECT hvfhs_license_num, count(*), round(sum(base_passenger_fare), 2) FROM ({rides})
            WHERE epoch(dropoff_datetime - pickup_datetime) BETWEEN 1 AND 8 * 3600
              AND trip_miles > 0 AND trip_miles <= 500 AND base_passenger_fare >= 0
            GROUP BY 1 ORDER BY 1"""
    ).fetchall()
    summary = "SELECT hvfhs_license_num, total_trips, total_base_fare FROM gold.daily_summary"
    assert project.rows(summary + " ORDER BY 1") == expected

    before = project.ledger("silver.rides")
    assert before["kept"] == len(duckdb.sql(rides))
    project.land("again.parquet", pq.read_table(file).slice(100, 5000))
    project.run()
    after = project.ledger("silver.rides")
    assert after["duplicates"] == before["duplicates"] + 5000
    assert project.value("SELECT count(*) FROM silver.rides") == after["kept"] == before["kept"]
