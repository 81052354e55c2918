"""Each file lands once, as it arrived, whatever happens to it or to the files around it."""

import datetime as dt
import gzip
import hashlib
import itertools
import os
import threading
from decimal import Decimal

import pyarrow as pa
import pytest
from landing import bronze_table
from support.project import Project
from support.readers import Readers


@pytest.fixture
def project(project):
    project.write("bronze/t.yml", {"from": "landing"})
    return project.write("silver/t.yml", {"from": "bronze.t"})


def values(project, column="x", table="silver.t"):
    return [value for (value,) in project.rows(f"SELECT {column} FROM {table} ORDER BY 1")]


def stored(project):
    return [
        path.read_bytes() for path in project.table_path("bronze.t").rglob("*") if path.is_file()
    ]


def test_parquet_is_adopted_byte_for_byte(project, readers):
    landed = project.land("a b.parquet", {"x": [1, 2]})
    project.run()
    [data_file] = project.table_path("bronze.t").glob("_iceberg/data/*/*/*/*.parquet")
    assert data_file.read_bytes() == landed.read_bytes()
    assert not data_file.samefile(landed)
    assert stored(project).count(landed.read_bytes()) == 1
    assert project.rows("SELECT DISTINCT _source_file, _load_id FROM bronze.t") == [
        ("landing/a b.parquet", 1)
    ]
    readers.assert_agree("bronze.t")


def test_the_original_bytes_are_kept(project):
    content = gzip.compress("x\n1\n".encode("utf-16"))
    project.land("a.csv.gz", content)
    project.run()
    assert content in stored(project)
    assert project.value("SELECT sha256 FROM cupel.loads") == hashlib.sha256(content).hexdigest()


def test_the_same_bytes_land_once(project):
    first = project.land("a.csv", "x\n1\n")
    project.land("b.csv", first)
    said = project.cupel("run").stderr
    assert "b.csv was skipped: it has the same bytes as landing/a.csv; `on_copy: load`" in said
    os.utime(first, (0, 0))
    project.land("c.csv", first)
    assert project.cupel("run").stderr.count("was skipped") == 2
    assert "skipped" not in project.cupel("run").stderr
    assert values(project) == [1]
    assert stored(project).count(b"x\n1\n") == 1


@pytest.mark.parametrize(("setting", "kept"), [("append", [1, 1, 2]), ("supersede", [1])])
def test_a_file_that_goes_back_to_its_old_content(project, setting, kept):
    project.write("bronze/t.yml", {"from": "landing", "on_republish": setting})
    for content in ("x\n1\n", "x\n2\n", "x\n1\n"):
        project.land("a.csv", content)
        project.run()
    assert values(project) == kept


def test_what_nobody_means_is_passed_over(project):
    for name in ("_SUCCESS", ".a.csv.crc", "~$a.xlsx", "b.csv.part", "_temporary/c.csv"):
        project.land(name, "x\n9\n")
    project.land("a.csv", "x\n1\n")
    project.run()
    assert values(project) == [1]


def test_an_empty_file_has_no_rows(project):
    project.land("a.csv", "")
    project.land("b.csv", "x\n1\n")
    project.land("c.csv", "x\n")
    project.land("d.parquet", pa.table({"x": pa.array([], pa.int64())}))
    assert "a.csv: it is empty" in project.cupel("run").stderr
    assert values(project, "row_count", "cupel.loads") == [0, 0, 0, 1]
    assert values(project) == [1]


@pytest.mark.parametrize("with_silver", [True, False])
def test_a_damaged_file_is_set_aside_until_it_changes(project, with_silver):
    if not with_silver:
        (project.root / "silver/t.yml").unlink()
    whole = project.land("cut.parquet", {"x": list(range(10, 2000))}).read_bytes()
    project.land("cut.parquet", whole[:-20])
    project.land("torn.parquet", whole[:40] + b"\xff" * 400 + whole[440:])
    project.land("good.parquet", {"x": [1]})
    for _ in range(2):
        errors = project.cupel("run", code=1).stderr
        assert "landing/cut.parquet was set aside: it cannot be read as Parquet" in errors
        assert "landing/torn.parquet was set aside" in errors
        assert values(project, table="bronze.t") == [1]
    project.land("cut.parquet", whole)
    (project.root / "landing/torn.parquet").unlink()
    project.run()
    assert project.value("SELECT count(*) FROM bronze.t") == 1991


def test_a_file_that_changes_while_it_is_read(project):
    """Bronze never holds a mix of two versions, and ends with the last."""
    project.write("bronze/t.yml", {"from": "landing", "on_republish": "supersede"})
    versions = [b"x\n" + (letter * 999 + b"\n") * 9000 for letter in (b"a", b"b")]
    path = project.land("a.csv", versions[0])
    done = threading.Event()

    def rewrite():
        with path.open("r+b", buffering=0) as file:
            for content in itertools.cycle(versions):
                file.seek(0)
                file.write(content)
                if done.is_set():
                    return

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        result = project.cupel("run", code=None)
    finally:
        done.set()
        writer.join()
    assert result.code == 0 or "changed while it was being read" in result.stderr
    project.run()
    assert project.rows("SELECT DISTINCT x FROM silver.t") == [(path.read_text().split()[1],)]
    assert (
        project.value(
            "SELECT count(DISTINCT (_load_id, x)) - count(DISTINCT _load_id) FROM bronze.t"
        )
        == 0
    )


def test_undone_loads_come_back_without_their_files(project):
    project.land("a.csv", "x\n1\n")
    project.run()
    landed = [project.land("b.csv", "x\n2\n"), project.land("c.parquet", {"x": [3]})]
    project.run()
    project.cupel("rollback", 1)
    assert values(project) == [1]
    for path in landed:
        path.unlink()
    project.run()
    assert values(project) == [1, 2, 3]
    project.cupel("verify", "--deep")


def test_a_load_that_is_superseded_as_it_arrives_is_decoded_with_no_restart(project):
    project.write("bronze/t.yml", {"from": "landing", "on_republish": "supersede"})
    project.land("first.parquet", {"x": [1]})
    project.run()
    project.land("a.parquet", {"x": list(range(10, 2000))})
    project.run()
    project.cupel("rollback", 1)
    project.land("a.parquet", {"x": [2]})
    assert "starting again" not in project.cupel("run", "--verbose").stderr
    assert values(project) == [1, 2]

    # Silver never reads the undone copy, so only bronze can find that it is damaged.
    project.cupel("rollback", 1)
    kept = project.value("SELECT original FROM cupel.loads WHERE row_count = 1990")
    [path] = project.table_path("bronze.t").rglob(kept.rpartition("/")[2])
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(whole[:40] + b"\xff" * 400 + whole[440:])
    errors = project.cupel("run", "--verbose", code=1).stderr
    assert "landing/a.parquet was set aside" in errors
    assert "starting again" not in errors
    assert values(project, table="bronze.t") == [1, 2]


def test_a_new_file_settles_an_ambiguous_one(project):
    project.land("a.csv", "x\n03/04/2026\n")
    project.land("b.csv", "<html>")
    assert "are ambiguous" in project.cupel("run", code=1).stderr
    project.land("c.csv", "x\n31/01/2026\n")
    errors = project.cupel("run", code=1).stderr
    assert "b.csv was set aside: it is a web page" in errors
    assert "a.csv was set aside" not in errors
    assert values(project) == ["2026-01-31", "2026-04-03"]


def test_hive_folders_give_columns(project, readers):
    project.land("year=2025/city=S%C3%A3o%20Paulo/a.csv", "x\n1\n")
    project.land("year=2026/city=__HIVE_DEFAULT_PARTITION__/a.csv", "x\n1\n")
    project.land("year=2027/city=Oslo/a.parquet", {"x": [2]})
    project.run()
    assert project.rows("SELECT x, year, city FROM silver.t ORDER BY year") == [
        (1, 2025, "São Paulo"),
        (1, 2026, None),
        (2, 2027, "Oslo"),
    ]
    readers.assert_agree("bronze.t")


def test_columns_meet_by_name(project, readers):
    project.land("a.csv", "order_id,name\n1,a\n")
    project.run()
    project.land("b.csv", "NAME; Order ID ;extra\nb;2;true\n")
    project.land("c.parquet", {"Name": ["c"], "order_id": pa.array([3], pa.int32())})
    assert 'new column "extra"' in project.cupel("run").stderr
    assert sorted(bronze_table(project, "t")) == [
        "1 | a | NULL",
        "2 | b | true",
        "3 | c | NULL",
        "order_id BIGINT | name VARCHAR | extra BOOLEAN",
    ]
    readers.assert_agree("bronze.t")


DRIFTS = {
    "integer_to_double": ([1], [0.5], "DOUBLE", ["0.5", "1.0"]),
    "too_long_for_a_double": ([2**53 + 1], [0.5], "VARCHAR", ["0.5", str(2**53 + 1)]),
    "number_to_text": ("x\n1.50\n", "x\nabc\n", "VARCHAR", ["1.50", "abc"]),
    "parquet_to_text": ([7], ["abc"], "VARCHAR", ["7", "abc"]),
    "more_decimals": ([Decimal("1.5")], "x\n2.125\n", "DECIMAL(18,3)", ["1.500", "2.125"]),
    "date_to_timestamp": (
        [dt.date(2026, 1, 1)],
        "x\n2026-01-02 10:00\n",
        "TIMESTAMP",
        ["2026-01-01 00:00:00", "2026-01-02 10:00:00"],
    ),
    "null_to_text": ([None], ["abc"], "VARCHAR", ["NULL", "abc"]),
    "member_widens": (
        [{"a": 1}],
        [{"a": 0.5}],
        "STRUCT(a DOUBLE)",
        ["{a: 0.5}", "{a: 1.0}"],
    ),
    "list_to_text": ([[1, 2]], ["abc"], "VARCHAR", ["[1,2]", "abc"]),
}


@pytest.mark.parametrize("backwards", [False, True])
def test_drift_loses_no_value_in_either_order(tmp_path, backwards, delta_rs):
    project = Project.create(tmp_path)
    for turn in (1, 0) if backwards else (0, 1):
        for name, drift in DRIFTS.items():
            project.write(f"bronze/{name}.yml", {"from": f"landing/{name}"})
            content = drift[turn]
            text = isinstance(content, str)
            project.land(f"{name}/{turn}", content if text else {"x": content})
        project.run()
        for path in project.root.glob("landing/*/*"):
            path.unlink()
    for name, (_, _, sql_type, expected) in DRIFTS.items():
        header, *rows = bronze_table(project, name)
        assert (header, sorted(rows)) == (f"x {sql_type}", expected)
        Readers(project, delta_rs).assert_agree(f"bronze.{name}")
        assert project.value(f"SELECT count(*) FROM bronze.{name} AT (RUN => 1)") == 1
    project.cupel("verify", "--deep")


def test_a_clean_file_bears_out_a_doubtful_column(project):
    project.land("a.csv", "x\n1\n2\n")
    project.run()
    project.land("b.csv", "x\n3\nn/a\n")
    project.run()
    assert values(project) == [1, 2, 3]
    assert project.ledger("silver.t")["quarantined"] == 1


def test_day_and_month_keep_their_order_from_file_to_file(project):
    project.land("a.csv", "x\n03/04/2026\n")
    assert "date_order" in project.cupel("run", code=1).stderr
    project.land("b.csv", "x\n31/01/2026\n")
    project.run()
    project.land("c.csv", "x\n05/06/2026\n")
    project.land("d.csv", "x\n02/28/2026\n")
    assert "d.csv was set aside: the dates" in project.cupel("run", code=1).stderr
    assert values(project) == ["2026-01-31", "2026-04-03", "2026-06-05"]


def test_new_settings_read_the_originals_again(project):
    landed = project.land("a.csv", "x\n03/04/2026\n")
    project.cupel("run", code=1)
    project.write("bronze/t.yml", {"from": "landing", "read": {"date_order": "dmy"}})
    project.run()
    assert values(project) == ["2026-04-03"]
    landed.unlink()
    project.write("bronze/t.yml", {"from": "landing", "read": {"date_order": "mdy"}})
    project.run()
    assert values(project) == ["2026-03-04"]
    project.cupel("verify", "--deep")


def test_nested_json_is_reached_by_name(project):
    project.land("a.jsonl", '{"who": {"city": "Oslo"}}\n{"who": {"city": null}}\n')
    project.write("silver/t.yml", {"from": "bronze.t", "select": "who.city AS x"})
    project.run()
    assert values(project) == ["Oslo", None]
