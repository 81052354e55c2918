"""`cupel generate` and `cupel demo`."""

import duckdb
import pyarrow.parquet as pq
import pytest
from support.project import Project


def generate(project, kind, *args):
    return project.root / project.cupel("generate", kind, "--json", *args).json["file"]


@pytest.mark.parametrize(("kind", "columns"), [("taxi", 20), ("rides", 25)])
def test_a_seed_gives_the_same_rows_on_any_threads(project, kind, columns):
    def table(*args):
        return pq.read_table(generate(project, kind, "--rows", 3000, *args))

    first = table("--threads", 1)
    assert first.shape == (3000, columns)
    assert table("--threads", 2).equals(first)
    assert not table("--seed", 2).equals(first)


def test_a_file_is_named_as_the_real_ones_and_labelled_synthetic(project):
    path = generate(project, "taxi", "--rows", 10, "--month", "2024-02")
    assert path == project.root / "landing/yellow_tripdata_2024-02.parquet"
    assert b"synthetic" in pq.read_metadata(path).metadata
    assert len((path.parent / "taxi_zone_lookup.csv").read_text().splitlines()) == 266


def test_taxi_faults_come_at_the_real_rates(project):
    path = generate(project, "taxi", "--rows", 100_000, "--month", "2024-02")
    [(negative, still, days)] = duckdb.execute(
        """SELECT avg((fare_amount < 0)::INT), avg((trip_distance = 0 AND fare_amount > 20)::INT),
                  count(DISTINCT day(tpep_pickup_datetime)) FROM read_parquet(?)""",
        [str(path)],
    ).fetchall()
    assert (negative, still) == pytest.approx((0.0637, 0.0128), rel=0.1)
    assert days == 29


def test_real_files_are_never_replaced(project):
    trips = project.land("yellow_tripdata_2025-06.parquet", {"real": [1]})
    zones = project.land("taxi_zone_lookup.csv", "real\n")
    assert "not made by cupel generate" in project.cupel("generate", "taxi", code=2).stderr
    generate(project, "taxi", "--rows", 10, "--month", "2025-07")
    assert pq.read_table(trips).column_names == ["real"]
    assert zones.read_text() == "real\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--month", "2025-13"], "write YYYY-MM"),
        (["--day", "2025-02-30"], "write YYYY-MM-DD"),
        (["--rows=-1"], "--rows must be"),
        (["--day", "2025-02-03", "--month", "2025-02"], "not both"),
    ],
)
def test_a_wrong_option_is_refused(project, args, message):
    assert message in project.cupel("generate", "rides", *args, code=2).stderr


def test_the_demo_shows_the_ledger_and_where_to_look(project):
    output = project.cupel("demo", "my demo", "--rows", 2000).stdout
    assert "negative_fare" in output
    assert output.rstrip().endswith("-C 'my demo' serve")

    demo = Project(project.root / "my demo")
    assert demo.ledger("silver.trips")["rows_in"] == 6000
    demo.write("README.md", "my notes")
    assert project.cupel("demo", "my demo", "--json").json["run"] == 3
    assert (demo.root / "README.md").read_text() == "my notes"


def test_the_demo_leaves_another_folder_alone(project):
    assert "not an earlier demo" in project.cupel("demo", ".", code=2).stderr
    assert [path.name for path in project.root.iterdir()] == ["cupel.yml"]
