"""Silver and gold take the same ways, with or without rules, and all that they read is an input."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import date

import duckdb
import pytest
from support.payments import payment, post
from support.server import wait_for

TOTALS = "SELECT shop, sum(n)::BIGINT AS total FROM silver.t GROUP BY shop"
RULES = [
    {"name": "owes", "when": "total < 0", "then": "quarantine"},
    {"name": "idle", "when": "total = 0", "then": "drop"},
    {"name": "busy", "when": "total > 10", "then": "flag"},
]


@pytest.fixture
def shop(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.write("silver/t.yml", {"from": "bronze.t", "unique": {"key": "id", "keep": "last"}})
    return project


def land(project, name, *rows):
    project.land(f"{name}.parquet", [{"id": id, "shop": shop, "n": n} for id, shop, n in rows])
    return work(project)


def work(project):
    return {step["table"]: f"{step['action']}: {step['reason']}" for step in project.run()["steps"]}


def test_a_group_moves_between_fates_without_a_rebuild(shop):
    shop.write("gold/totals.yml", {"sql": TOTALS, "rules": RULES})
    land(shop, 1, (1, "a", 5), (2, "b", -3), (3, "c", 0), (4, "d", 20))
    done = land(shop, 2, (1, "a", 0), (5, "b", 15), (6, "c", -1), (7, "e", 1))
    assert done["gold.totals"] == "update: update 4 stored groups"
    assert shop.rows("FROM gold.totals ORDER BY shop") == [
        ("b", 12, False, "busy"),
        ("d", 20, False, "busy"),
        ("e", 1, True, None),
    ]
    assert shop.rows("FROM gold.totals_quarantine") == [("c", -1, ["owes"])]
    ledger = shop.ledger("gold.totals")
    assert [ledger[fate] for fate in ("rows_in", "kept", "quarantined", "dropped")] == [5, 3, 1, 1]
    assert ledger["rules"] == {"owes": 1, "idle": 1, "busy": 2}
    shop.cupel("verify", "--deep")


def test_silver_with_its_own_sql_appends(shop):
    rules = [{"name": "low", "when": "twice < 0", "then": "quarantine"}]
    shop.write("silver/own.yml", {"sql": "SELECT id, n * 2 AS twice FROM bronze.t", "rules": rules})
    land(shop, 1, (1, "a", 5))
    assert land(shop, 2, (2, "a", -1), (3, "a", 1))["silver.own"] == "update: append the new rows"
    assert shop.rows("FROM silver.own ORDER BY id") == [(1, 10), (3, 2)]
    assert shop.ledger("silver.own")["rules"] == {"low": 1}


def test_a_value_that_fails_on_part_of_a_group_makes_a_rebuild(shop):
    sql = "SELECT DISTINCT year(sold) AS y, ln(median(n)) > 0 AS up FROM bronze.t GROUP BY y"
    shop.write("gold/logs.sql", sql)
    for id, n in enumerate([5, -2]):
        shop.land(f"{id}.parquet", [{"id": id, "sold": date(2026, 3, 1), "n": n}])
        done = work(shop)
    assert "apart" in done["gold.logs"]
    assert shop.rows("FROM gold.logs") == [(2026, True)]


def test_a_subquery_in_select_runs_as_written(shop):
    pairs = (
        "SELECT sum(x) FROM (VALUES (1), (2)) a(x) CROSS JOIN (VALUES (1)) b(y) "
        "FULL JOIN (VALUES (1), (5)) c(z) ON y = z WHERE z IS DISTINCT FROM x"
    )
    shop.write("silver/t.yml", {"from": "bronze.t", "select": f"({pairs})::INT AS s -- why not"})
    land(shop, 1, (1, "a", 5))
    assert shop.rows("SELECT s FROM silver.t") == duckdb.sql(pairs).fetchall()


@pytest.mark.parametrize("source", ["read_csv('rates/*.csv')", "'rates/1.csv'"])
def test_a_file_that_a_model_reads_is_an_input(shop, source):
    shop.write("rates/1.csv", "rate\n2\n")
    shop.write("gold/x.sql", f"SELECT sum(n * rate)::INT AS x FROM silver.t, {source}")
    shop.write(
        "silver/y.yml", {"from": "bronze.t", "select": f"n * (SELECT max(rate) FROM {source}) AS y"}
    )
    land(shop, 1, (1, "a", 5))
    assert work(shop) == {}
    assert land(shop, 2, (2, "a", 1))["silver.y"].startswith("update")
    shop.write("rates/1.csv", "rate\n3\n")
    assert "csv changed" in work(shop)["gold.x"]
    assert shop.rows("SELECT x, (SELECT sum(y)::INT FROM silver.y) FROM gold.x") == [(18, 18)]


def test_what_cannot_be_tracked_rebuilds_on_every_run(shop):
    shop.write("rate.csv", "rate\n2\n").write("gold/x.sql", "FROM read_csv('rate' || '.csv')")
    land(shop, 1, (1, "a", 5))
    reason = "it reads read_csv(), whose changes cannot be seen; its rows came out the same"
    assert work(shop) == {"gold.x": f"rebuild: {reason}"}


def test_an_upgrade_rebuilds_only_what_could_be_wrong(shop):
    doubted = {
        "crossed": "SELECT count(*) AS c FROM silver.t a CROSS JOIN silver.t b "
        "FULL JOIN bronze.t c ON c.id = b.id",
        "collated": "SELECT shop COLLATE NOCASE AS shop, n FROM silver.t",
        "spread": "SELECT id, unnest({a: n, b: shop}) FROM silver.t",
        "nearest": "SELECT a.id FROM silver.t a ASOF LEFT JOIN silver.t b ON a.n > b.n",
        "rounded": "SELECT n::DECIMAL(9, 4)::DECIMAL(4, 2) AS n FROM silver.t",
        "hashed": "SELECT md5(shop) AS h, count(*) AS c FROM silver.t GROUP BY ROLLUP (md5(shop))",
    }
    sound = {
        "totals": TOTALS,
        "top": "SELECT a.id FROM silver.t a, bronze.t b ORDER BY a.id LIMIT 1",
    }
    for name, sql in (doubted | sound).items():
        shop.write(f"gold/{name}.sql", sql)
    land(shop, 1, (1, "a", 5))
    land(shop, 2, (2, "b", 5))
    with closing(sqlite3.connect(shop.catalog)) as catalog, catalog:
        for rowid, text in catalog.execute("SELECT rowid, record FROM cupel_steps").fetchall():
            step = json.loads(text)
            step["state"] = step["state"].replace(',"revision":1', "")
            query = "UPDATE cupel_steps SET record = ? WHERE rowid = ?"
            catalog.execute(query, (json.dumps(step), rowid))
        catalog.execute("DELETE FROM cupel_settings WHERE name = 'pipeline.at-rest'")
    reason = "rebuild: an earlier release could get this query wrong; its rows came out the same"
    assert work(shop) == {f"gold.{name}": reason for name in doubted}
    assert work(shop) == {}
    assert land(shop, 3, (3, "b", 1))["gold.totals"] == "update: update 1 stored group"


def test_a_plan_holds_up_no_batch(project, serve, tmp_path):
    project.copy_example("payments")
    server = serve()
    post(server, [payment(1)])
    server.settle()
    # The plan's copy of the project has a model that waits for a pipe.
    edited = type(project)(tmp_path / "edited").copy_example("payments")
    (edited.root / "warehouse").symlink_to(project.warehouse)
    os.mkfifo(edited.root / "pipe")
    edited.write(
        "gold/slow.sql", "SELECT count(*) AS c FROM read_csv('pi' || 'pe', columns={n: INT})"
    )
    with edited.start("plan", "--verbose") as plan:
        try:
            assert any("read_csv" in line and "DESCRIBE" in line for line in plan.stderr)
            post(server, [payment(2)])
            wait_for(lambda: len(server.rows("FROM silver.transactions")) == 2)
            assert plan.poll() is None
        finally:
            plan.kill()
