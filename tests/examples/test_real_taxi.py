"""examples/taxi on six real months of green trips, against plain SQL over the raw files."""

import datetime
import random

import duckdb
import pytest
from support.paths import DATA
from support.project import Project

pytestmark = pytest.mark.real_data

MONTHS = sorted(DATA.glob("green/*.parquet"))
ZONES = DATA / "taxi_zone_lookup.csv"
GOLD = ["gold.zone_demand", "gold.revenue_by_vendor", "gold.tips_by_payment"]

# The example's rules, written again on the files' own columns.
QUARANTINE = {
    "negative_fare": "fare_amount < 0",
    "zero_distance_with_fare": "trip_distance = 0 AND fare_amount > 20",
    "over_three_hours": "epoch(dropoff) - epoch(pickup) > 3 * 3600",
    "dropoff_before_pickup": "dropoff < pickup",
    "outside_file_month": "NOT contains(filename, strftime(pickup, '_%Y-%m.parquet'))",
    "impossible_distance": "trip_distance > 200",
}
RULES = {"zero_passengers": "passenger_count = 0"} | QUARANTINE
PLAIN = """
    CREATE TABLE raw AS
    SELECT *, lpep_pickup_datetime AS pickup, lpep_dropoff_datetime AS dropoff,
           coalesce({bad}, false) AS bad
    FROM read_parquet({files}, union_by_name = true, filename = true, file_row_number = true);

    CREATE TABLE kept AS FROM raw WHERE NOT bad
    QUALIFY row_number() OVER (
      PARTITION BY VendorID, pickup, dropoff, trip_distance, fare_amount, PULocationID, DOLocationID
      ORDER BY filename, file_row_number) = 1;

    CREATE MACRO dollars(x) AS sum(round(x * 100)::BIGINT) * 0.01;
"""
ANSWERS = {
    "gold.zone_demand": """
        SELECT pickup::DATE, hour(pickup), (dayofweek(pickup) + 6) % 7 * 24 + hour(pickup),
               dayname(pickup)[:3] || printf(' %02d:00', hour(pickup)),
               PULocationID, Zone, Borough, count(*)
        FROM kept LEFT JOIN zones ON LocationID = PULocationID GROUP BY ALL""",
    "gold.revenue_by_vendor": """
        SELECT pickup::DATE, VendorID, count(*), dollars(total_amount) - dollars(tolls_amount)
        FROM kept GROUP BY ALL""",
    "gold.tips_by_payment": """
        SELECT pickup::DATE, coalesce(['card', 'cash'][payment_type::INT], 'other'),
               count(*), dollars(fare_amount), dollars(tip_amount)
        FROM kept GROUP BY ALL""",
}


def green_project(root):
    project = Project(root).copy_example("taxi")
    project.args = ["--var", "service=green"]
    project.land(ZONES.name, ZONES)
    return project


def exact_rows(project, query):
    return [tuple(row.values()) for row in project.sql(query, exact=True)]


def plain_rows(plain, query):
    def shown(value):
        return value.isoformat() if isinstance(value, datetime.date) else value

    return [tuple(map(shown, row)) for row in plain.execute(query).fetchall()]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    assert len(MONTHS) == 6
    zones = tmp_path_factory.mktemp("plain") / "zones.csv"
    zones.write_bytes(ZONES.read_bytes().replace(b"\r", b""))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        bad = " OR ".join(f"({condition})" for condition in QUARANTINE.values())
        connection.execute(PLAIN.format(bad=bad, files=list(map(str, MONTHS))))
        connection.execute("CREATE TABLE zones AS FROM read_csv(?)", [str(zones)])
        yield connection


@pytest.fixture(scope="module")
def taxi(tmp_path_factory):
    project = green_project(tmp_path_factory.mktemp("taxi"))
    for month in MONTHS:
        project.land(month.name, month)
    assert "warning" not in project.cupel("run").stderr
    return project


def assert_equals_plain(project, plain):
    def count(relation):
        return plain.execute(f"SELECT count(*) FROM {relation}").fetchone()[0]

    assert project.ledger("silver.trips") == {
        "table": "silver.trips",
        "rows_in": count("raw"),
        "kept": count("kept"),
        "quarantined": count("raw WHERE bad"),
        "dropped": 0,
        "duplicates": count("raw WHERE NOT bad") - count("kept"),
        "superseded": 0,
        "rules": {name: count(f"raw WHERE {condition}") for name, condition in RULES.items()},
    }
    for table in GOLD:
        expected = plain_rows(plain, ANSWERS[table] + " ORDER BY ALL")
        assert exact_rows(project, f"FROM {table} ORDER BY ALL") == expected, table


def test_the_ledger_and_gold_equal_plain_sql(taxi, plain):
    assert taxi.ledger("silver.trips")["rules"]["dropoff_before_pickup"] == 260
    assert taxi.ledger("silver.zones")["kept"] == 265
    assert_equals_plain(taxi, plain)


def test_each_quarantined_row_leads_back_to_its_place(taxi, plain):
    ours = "SELECT parse_filename(_source_file), _row FROM silver.trips_quarantine ORDER BY ALL"
    theirs = "SELECT parse_filename(filename), file_row_number FROM raw WHERE bad ORDER BY ALL"
    assert taxi.rows(ours) == plain_rows(plain, theirs)


# Each order meets the drift of types from another side.
@pytest.mark.parametrize(
    "months",
    [
        pytest.param(MONTHS[::-1], id="backwards"),
        pytest.param(MONTHS, id="forwards", marks=pytest.mark.long),
        *(
            pytest.param(
                random.Random(seed).sample(MONTHS, len(MONTHS)),
                id=f"seed{seed}",
                marks=pytest.mark.long,
            )
            for seed in range(3)
        ),
    ],
)
def test_months_one_at_a_time_give_the_same(tmp_path, plain, months):
    project = green_project(tmp_path)
    for month in months:
        project.land(month.name, month)
        project.run()
    assert_equals_plain(project, plain)


@pytest.mark.parametrize(
    ("name", "query"),
    {
        "busiest_zones": """
            SELECT Zone, count(*) AS n FROM kept JOIN zones ON LocationID = PULocationID
            GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10""",
        "midtown_by_hour": """
            SELECT hour(pickup), count(*) FROM kept JOIN zones ON LocationID = PULocationID
            WHERE Zone LIKE 'Midtown%' GROUP BY 1 ORDER BY 1""",
        "rule_counts": " UNION ALL ".join(
            f"SELECT '{name}', count(*) FROM raw WHERE {when}" for name, when in QUARANTINE.items()
        )
        + " ORDER BY 2 DESC, 1",
        "short_trip_minutes": """
            SELECT hour(pickup), round(avg(epoch(dropoff - pickup)) / 60, 1) FROM kept
            WHERE trip_distance BETWEEN 2 AND 3 GROUP BY 1 ORDER BY 1""",
        "tips_by_payment": """
            SELECT ['card', 'cash'][payment_type::INT], round(avg(tip_amount), 2),
                   round(100 * sum(tip_amount) / sum(fare_amount), 1)
            FROM kept WHERE payment_type IN (1, 2) GROUP BY 1 ORDER BY 1""",
    }.items(),
    ids=lambda value: value if value.isidentifier() else "",
)
def test_a_sample_query_equals_plain_sql(taxi, plain, name, query):
    expected = plain_rows(plain, query)
    assert expected
    assert taxi.rows((taxi.root / f"queries/{name}.sql").read_text()) == expected
