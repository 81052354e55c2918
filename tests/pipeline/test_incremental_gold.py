"""Gold equals its SQL after each kind of change, and takes the cheapest way that is safe."""

import datetime

import pytest

DAY = "sold::DATE AS day"
# Each query, with what a run does for it after new rows, and after an upsert.
QUERIES = {
    "rows": ("SELECT id, sold, n * 2 AS m FROM silver.t WHERE n > 1", "append", "remove"),
    "star": ("FROM silver.t WHERE n > 1", "append", "remove"),
    "sums": (
        f"SELECT {DAY}, count(*) AS c, sum(n) AS s, max(n) AS hi FROM silver.t GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "total": ("SELECT count(*) AS c, min(n) AS lo FROM silver.t", "stored group", "stored group"),
    "intervals": (
        "SELECT shop, max(to_days(n::INT * 3)) AS b FROM silver.t GROUP BY ALL",
        "recompute",
        "recompute",
    ),
    "lateral": (
        "SELECT k, c FROM silver.shops s, (SELECT shop AS k, avg(n) AS c FROM silver.t "
        "WHERE t.shop = s.shop GROUP BY shop)",
        "remove",
        "remove",
    ),
    "median": (
        f"SELECT {DAY}, median(n) AS m, count(DISTINCT shop) AS c FROM silver.t GROUP BY 1",
        "recompute",
        "recompute",
    ),
    "months": (
        "SELECT date_trunc('month', sold) AS month, avg(n) AS a FROM silver.t GROUP BY month",
        "stored group",
        "stored group",
    ),
    "weeks": (
        "SELECT date_trunc('week', sold)::DATE AS week, avg(n) AS a FROM silver.t GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "hours": (
        "SELECT hour(sold) AS h, avg(n) AS a FROM silver.t GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "hidden_key": (
        f"SELECT {DAY}, sum(n) AS s FROM silver.t GROUP BY day, shop",
        "stored group",
        "stored group",
    ),
    "shadowed": (
        "SELECT sold::DATE AS sold, sum(n) AS s FROM silver.t GROUP BY sold",
        "stored group",
        "stored group",
    ),
    "having": (
        "SELECT shop, sum(n) AS s, s + 1 AS more FROM silver.t GROUP BY shop HAVING count(*) > 3",
        "stored group",
        "stored group",
    ),
    "distinct": ("SELECT DISTINCT shop, n > 3 AS big FROM silver.t", "merge", "recompute"),
    "lookup": (
        "SELECT town, avg(n) AS a FROM silver.t LEFT JOIN silver.shops USING (shop) GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "lookup_first": (
        "SELECT s.shop, sum(n) AS n FROM silver.shops s JOIN silver.t ON s.shop = t.shop "
        "GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "steps": (
        f"WITH a AS (SELECT {DAY}, shop, n FROM silver.t), b AS (SELECT day, shop, sum(n) "
        "AS s FROM a GROUP BY ALL) SELECT day, max(s) AS best FROM b GROUP BY day",
        "stored group",
        "stored group",
    ),
    "ranked": (
        "SELECT * FROM silver.t QUALIFY row_number() OVER (PARTITION BY shop ORDER BY n, id) = 1",
        "recompute",
        "recompute",
    ),
    "union": (
        "SELECT shop, count(*) AS c FROM (SELECT shop FROM silver.t UNION ALL SELECT "
        "shop FROM silver.shops) GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "running": (
        f"SELECT {DAY}, sum(sum(n)) OVER (ORDER BY sold::DATE) AS s FROM silver.t GROUP BY 1",
        "stored group",
        "stored group",
    ),
    "top": ("SELECT id, n FROM silver.t ORDER BY n DESC, id LIMIT 2", "LIMIT", "LIMIT"),
    "rollup": (
        "SELECT shop, sum(n) AS s FROM silver.t GROUP BY ROLLUP (shop)",
        "stored group",
        "stored group",
    ),
    "above_mean": (
        "SELECT id FROM silver.t WHERE n > (SELECT avg(n) FROM silver.t)",
        "each other",
        "each other",
    ),
    "all_shops": (
        "SELECT shop, count(id) AS c FROM silver.shops LEFT JOIN silver.t USING (shop) "
        "GROUP BY ALL",
        "stored group",
        "stored group",
    ),
    "recent": ("SELECT count(*) AS c FROM silver.t WHERE sold < now()", "now", "now"),
}


def sales(*rows):
    start = datetime.datetime(2025, 1, 28, 6)
    return [
        {"id": id, "sold": start + datetime.timedelta(hours=hours), "shop": shop, "n": n}
        for id, hours, shop, n in rows
    ]


@pytest.fixture
def shop(project):
    project.write("bronze/t.yml", {"from": "landing/t*.parquet"})
    project.write("bronze/shops.yml", {"from": "landing/shops*.parquet"})
    unique = {"key": ["id"], "keep": "last"}
    project.write(
        "silver/t.yml", {"from": "bronze.t", "unique": unique, "partition_by": ["day(sold)"]}
    )
    project.write("silver/shops.yml", {"from": "bronze.shops", "select": "shop, town"})
    project.land("shops1.parquet", {"shop": [1, 2, 5], "town": ["Oslo", "Oslo", "Bern"]})
    project.land("t1.parquet", sales(*[(i, i * 13, i % 4 or None, i % 7) for i in range(20)]))
    return project


def work_by_table(report):
    return {step["table"]: f"{step['action']}: {step['reason']}" for step in report["steps"]}


def assert_equal_to_their_sql(project):
    text = "SELECT COLUMNS(*)::VARCHAR FROM"
    differences = " UNION ALL ".join(
        f"SELECT '{name}' AS name FROM (({text} gold.{name} EXCEPT ALL {text} ({sql})) "
        f"UNION ALL ({text} ({sql}) EXCEPT ALL {text} gold.{name}))"
        for name, (sql, *_) in QUERIES.items()
    )
    assert project.rows(differences) == []


def test_each_shape_of_query(shop):
    for name, (sql, *_) in QUERIES.items():
        shop.write(f"gold/{name}.yml", {"question": "?", "sql": sql})
    shop.run()
    late_rows = sales((20, 1, 1, 9), (21, 400, None, 2), (22, -5000, 3, 4))
    upserts = sales((1, 130, 2, 0), (22, 3, 1, 6), (23, 4, 5, 1))
    for change, rows in enumerate([late_rows, upserts], 1):
        shop.land(f"t{change + 1}.parquet", rows)
        work = work_by_table(shop.run())
        assert_equal_to_their_sql(shop)
        done = {name: work[f"gold.{name}"] for name in QUERIES}
        assert {name: did for name, did in done.items() if QUERIES[name][change] not in did} == {}

    shop.land("shops2.parquet", {"shop": [3], "town": ["Riga"]})
    work = work_by_table(shop.run())
    assert work["gold.lookup"] == "update: update 2 stored groups"
    assert "gold.sums" not in work
    assert_equal_to_their_sql(shop)


def test_a_late_row_reads_only_its_day(shop):
    shop.write("gold/median.yml", {"question": "?", "sql": QUERIES["median"][0]})
    whole = shop.run()["steps"][-1]["bytes_read"]
    shop.land("t2.parquet", sales((20, 1, 1, 9)))
    step = shop.run()["steps"][-1]
    assert step["reason"] == "recompute 1 group"
    assert step["bytes_read"] < whole / 2


def test_compaction_causes_no_work(shop):
    shop.write("gold/sums.yml", {"question": "?", "sql": QUERIES["sums"][0]})
    for i in range(6):
        shop.land(f"t2{i}.parquet", sales((30 + i, 1, 1, 1)))
        shop.run()
    files = 'SELECT count(*) FROM silver."t$files"'
    before = shop.value(files)
    shop.cupel("maintain", "--keep-snapshots", "1")
    assert shop.value(files) < before
    assert shop.run()["steps"] == []
    shop.land("t3.parquet", sales((40, 1, 1, 1)))
    assert work_by_table(shop.run())["gold.sums"] == "update: update 1 stored group"


def test_new_words_change_no_row(shop, readers):
    gold = {"question": "How many?", "sql": QUERIES["total"][0]}
    shop.write("gold/total.yml", gold).run()
    shop.write("gold/total.yml", gold | {"footnotes": ["It's all of them."]}).run()
    table = readers.catalog.load_table("gold.total")
    assert len(table.snapshots()) == 1
    assert table.properties["comment"] == "How many?\nIt's all of them."
    assert table.properties["cupel.question"] == "How many?"
