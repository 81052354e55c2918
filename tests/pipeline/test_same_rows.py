"""When a model's rows come out the same, its files stay and nothing downstream runs."""

import duckdb
import pytest

ROWS = "SELECT id, shop, n FROM bronze.t"
SAME = "its rows came out the same"


@pytest.fixture
def shop(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.write("gold/top.sql", "SELECT count(*) AS n FROM gold.x")
    project.land("a.parquet", [{"id": i, "shop": "abc"[i % 3], "n": i % 5} for i in range(30)])
    return project


def steps(project, *args):
    return {step["table"]: step for step in project.run(*args)["steps"]}


def files(project, table):
    return set(project.table_path(table).rglob("_iceberg/data/**/*.parquet"))


def plain(project, sql):
    source = f"'{project.root}/landing/*.parquet'"
    return sorted(duckdb.sql(sql.replace("bronze.t", source)).fetchall(), key=repr)


def test_an_edited_query_with_the_same_rows_keeps_its_files(shop):
    shop.write("gold/x.yml", {"sql": ROWS, "partition_by": "shop"})
    # It would be heard of on any run that tried it.
    check = {"name": "loud", "sql": "FROM gold.x", "then": "warn"}
    shop.write("gold/top.yml", {"checks": [check]})
    first = shop.run()
    assert any("loud" in notice for notice in first["notices"])
    [snapshot] = [step["snapshot"] for step in first["steps"] if step["table"] == "gold.x"]
    stored = files(shop, "gold.x")
    assert len(stored) == 3

    shop.write("gold/x.yml", {"sql": f"{ROWS} WHERE n < 9", "partition_by": "shop"})
    second = shop.run()
    [step] = second["steps"]
    assert (step["snapshot"], step["bytes_written"]) == (snapshot, 0)
    assert SAME in step["reason"] and second["notices"] == []
    assert files(shop, "gold.x") == stored
    assert shop.run()["steps"] == []
    shop.cupel("verify", "--deep")

    assert steps(shop, "--full")["gold.x"]["snapshot"] != snapshot


def test_rows_that_counts_and_bounds_cannot_tell_apart_are_compared(shop):
    # Each differs from the one before in a way that leaves the statistics as they were.
    values = [
        "n, 0.0::DOUBLE AS z, [0.0::DOUBLE] AS zs",
        "if(id = 7, 3, n) AS n, 0.0::DOUBLE AS z, [0.0::DOUBLE] AS zs",
        "if(id = 12, 3, n) AS n, 0.0::DOUBLE AS z, [0.0::DOUBLE] AS zs",
        "if(id = 12, 3, n) AS n, if(id = 9, '-0.0', '0')::DOUBLE AS z, [0.0::DOUBLE] AS zs",
        "if(id = 12, 3, n) AS n, if(id = 9, '-0.0', '0')::DOUBLE AS z, ['-0.0'::DOUBLE] AS zs",
    ]
    for items in values:
        sql = f"SELECT shop, {items} FROM bronze.t"
        shop.write("gold/x.sql", sql)
        assert "gold.top" in steps(shop), items
    stored = shop.rows("SELECT shop, n, z::VARCHAR, zs::VARCHAR AS zs FROM gold.x")
    assert sorted(stored, key=repr) == plain(
        shop, f"SELECT shop, n, z::VARCHAR, zs::VARCHAR FROM ({sql})"
    )


def test_another_type_or_layout_is_not_the_same(shop):
    small = "SELECT id, n::SMALLINT AS n FROM bronze.t"
    for definition in [
        {"sql": "SELECT id, n::INT AS n FROM bronze.t"},
        {"sql": small},
        {"sql": small, "cluster_by": "n"},
        {"sql": small, "cluster_by": "n", "partition_by": "n"},
    ]:
        shop.write("gold/x.yml", definition)
        done = steps(shop)
        assert done["gold.x"]["bytes_written"] > 0 and "gold.top" in done, definition


def test_a_damaged_file_is_replaced(shop):
    shop.write("gold/x.sql", ROWS)
    shop.run()
    [stored] = files(shop, "gold.x")
    stored.write_bytes(b"\0" * stored.stat().st_size)
    shop.write("gold/top.sql", "SELECT count(*) + 0 AS n FROM gold.x")
    shop.write("gold/x.sql", f"{ROWS} WHERE true")
    assert SAME not in steps(shop)["gold.x"]["reason"]
    assert sorted(shop.rows("FROM gold.x"), key=repr) == plain(shop, ROWS)


def test_each_side_table_stays_on_its_own(shop):
    rules = [{"name": "idle", "when": "n = 0", "then": "quarantine"}]
    shop.write("gold/x.sql", "SELECT count(*) AS n FROM silver.t_quarantine")
    shop.write("silver/t.yml", {"from": "bronze.t", "select": "id, shop, n", "rules": rules})
    shop.run()
    shop.write("silver/t.yml", {"from": "bronze.t", "select": "id, n", "rules": rules})
    assert set(steps(shop)) == {"silver.t"}
    shop.cupel("verify", "--deep")


def test_new_rows_that_leave_a_model_as_it_was_stop_there(shop):
    sql = "SELECT shop, max(n) AS most, median(n) > 0 AS busy FROM bronze.t WHERE n < 9 GROUP BY 1"
    shop.write("gold/x.sql", sql)
    snapshot = steps(shop)["gold.x"]["snapshot"]
    for name, n in [("b", 1), ("c", 50)]:
        shop.land(f"{name}.parquet", [{"id": 100 + n, "shop": "a", "n": n}])
        done = steps(shop)
        assert set(done) == {"bronze.t", "gold.x"}
        assert (done["gold.x"]["action"], done["gold.x"]["snapshot"]) == ("update", snapshot)
    assert sorted(shop.rows("FROM gold.x"), key=repr) == plain(shop, sql)
