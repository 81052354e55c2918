"""A trace reads only the files behind its row: it answers with all the others gone."""

import shutil
from datetime import datetime

import duckdb
import pyarrow.parquet as pq
import pytest
from support.project import Project

MONTHS = [1, 2, 3, 4]
SALES = """
    WITH o AS (SELECT * FROM silver.orders)
    SELECT o.id, o.sold, l.part, l.amount FROM o JOIN silver.lines AS l ON l.order_id = o.id
"""
PERIODS = {
    "days": ("sold::DATE", "'2026-02-03'"),
    "months": ("date_trunc('month', sold)", "'2026-02-01'"),
    "labels": ("strftime(sold, '%Y-%m')", "'2026-02'"),
    "weeks": ("date_trunc('week', sold)::DATE", "'2026-02-02'"),
}


def grouped(key, source):
    return f"SELECT {key} AS period, sum(amount)::BIGINT AS total FROM {source} GROUP BY 1"


def is_of_february(path):
    row = pq.read_table(path).slice(0, 1).to_pylist()[0]
    return row.get("id", row.get("order_id")) // 100 == 2


@pytest.fixture(scope="module")
def february(tmp_path_factory):
    """Four months, each loaded by a run of its own, of which only February's files are left."""
    project = Project.create(tmp_path_factory.mktemp("trace"))
    for name, unique in [("orders", {"unique": {"key": "id"}}), ("lines", {})]:
        project.write(f"bronze/{name}.yml", {"from": f"landing/{name}/*.parquet"})
        project.write(f"silver/{name}.yml", {"from": f"bronze.{name}"} | unique)
    project.write("gold/sales.yml", {"sql": SALES, "partition_by": "month(sold)"})
    for name, (key, _) in PERIODS.items():
        project.write(f"gold/{name}.sql", grouped(key, "gold.sales"))
    for month in MONTHS:
        ids = range(100 * month, 100 * month + 12)
        orders = [{"id": id, "sold": datetime(2026, month, 2 + id % 9, 5)} for id in ids]
        lines = [{"order_id": id, "part": part, "amount": id} for id in ids for part in (1, 2)]
        project.land(f"orders/{month}.parquet", orders + orders[:1])
        project.land(f"lines/{month}.parquet", lines)
        project.run()
    for table in ["bronze.orders", "bronze.lines", "silver.orders", "silver.lines", "gold.sales"]:
        stored = list(project.table_path(table).rglob("_iceberg/data/**/*.parquet"))
        others = [path for path in stored if not is_of_february(path)]
        assert len(others) >= len(MONTHS) - 1
        for path in others:
            path.unlink()
    yield project
    shutil.rmtree(project.root)


def plain(project, sql):
    with duckdb.connect() as db:
        db.execute("CREATE SCHEMA silver")
        for name in ("orders", "lines"):
            files = f"'{project.root}/landing/{name}/*.parquet'"
            db.execute(f"CREATE TABLE silver.{name} AS SELECT DISTINCT * FROM {files}")
        return db.sql(sql).fetchone()


def trace(project, table, where, code=0):
    return project.cupel("trace", table, "--where", where, "--json", code=code)


@pytest.mark.parametrize("name", PERIODS)
def test_a_figure_is_followed_through_a_model_and_a_join_to_its_loads(february, name):
    key, value = PERIODS[name]
    [row] = trace(february, f"gold.{name}", f"period = {value}").json["rows"]
    lines, orders, total = plain(
        february,
        f"SELECT count(*), count(DISTINCT id), sum(amount) FROM ({SALES}) WHERE {key} = {value}",
    )
    assert row["values"]["total"] == total
    [sales] = row["behind"]
    assert (sales["table"], sales["rows"], sales["exact"]) == ("gold.sales", lines, True)
    assert {each["table"]: each["files"] for each in sales["behind"]} == {
        "silver.orders": [{"file": "landing/orders/2.parquet", "rows": orders}],
        "silver.lines": [{"file": "landing/lines/2.parquet", "rows": lines}],
    }


def test_a_row_is_found_by_its_condition_and_its_winner_by_its_key(february):
    first, second = trace(february, "bronze.orders", "id = 200").json["rows"]
    assert [fate["fate"] for fate in first["fates"] + second["fates"]] == ["kept", "duplicate"]
    assert second["fates"][0]["beaten_by"] == first["origin"]


def test_the_text_names_the_files(february):
    text = february.cupel("trace", "gold.labels", "--where", "period = '2026-02'").stdout
    assert "computed from 12 rows of silver.orders" in text
    assert "24 from landing/lines/2.parquet" in text


def test_a_month_whose_files_are_gone_cannot_be_traced(february):
    assert trace(february, "gold.labels", "period = '2026-03'", code=None).code != 0
