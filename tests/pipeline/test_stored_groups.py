"""Aggregates are kept from stored groups, and equal what plain DuckDB makes of the landed files."""

import datetime
import math
import shutil
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "day": pa.date32(),
        "shop": pa.int32(),
        "n": pa.int64(),
        "price": pa.decimal128(9, 2),
        "x": pa.float64(),
        "gone": pa.bool_(),
    }
)
QUERIES = {
    "means": "SELECT shop, avg(n) AS n, round(avg(price), 2) AS p, avg(x) AS x, sum(price) / "
    "sum(n) AS ratio FROM silver.t GROUP BY shop",
    "spreads": "SELECT date_trunc('month', day) AS month, var_samp(x) AS a, var_pop(n) AS b, "
    "stddev(price) AS c, stddev_pop(x) AS d FROM silver.t GROUP BY ALL",
    "total": "SELECT count(*) AS c, sum(n) AS s, min(day) AS first, max(x) AS most, "
    "count_if(n > 3) AS big, bool_and(n > 0) AS every FROM silver.t",
    "filtered": "SELECT year(day) AS y, sum(x) FILTER (n > 4) AS s, max(n::TINYINT) AS hi "
    "FROM silver.t WHERE shop <> 2 GROUP BY 1 HAVING count(*) > 2",
    "cube": "SELECT shop, n > 3 AS big, grouping(shop, big) AS g, sum(price) AS s, "
    "variance(x) AS v, min(n) AS lo FROM silver.t GROUP BY CUBE (shop, big)",
    "top": "WITH sums AS (SELECT shop, sum(price) AS s FROM silver.t GROUP BY shop) "
    "SELECT town, s FROM sums JOIN silver.shops USING (shop) ORDER BY s DESC, town LIMIT 2",
    "running": "SELECT day, sum(sum(n)) OVER (ORDER BY day) AS s FROM silver.t GROUP BY day",
    "towns": "SELECT town, avg(n) AS a FROM silver.t LEFT JOIN silver.shops USING (shop) "
    "GROUP BY ROLLUP (town)",
    "shares": "SELECT shop, sum(n) / (SELECT sum(n) FROM silver.t) AS share FROM silver.t "
    "GROUP BY shop",
    "shadowed": "SELECT month(day) AS day, sum(n) AS n FROM silver.t GROUP BY day",
}


def sale(id, shop=1, n=1, x=1.0, day=0, gone=False):
    day = datetime.date(2025, 1, 1) + datetime.timedelta(days=day)
    price = None if n is None else Decimal(n * 101 + id % 3) / 100
    return {"id": id, "day": day, "shop": shop, "n": n, "price": price, "x": x, "gone": gone}


def deletes(*ids):
    return [sale(id, gone=True) for id in ids]


def close(ours, theirs):
    if isinstance(theirs, float) and isinstance(ours, float):
        return math.isclose(ours, theirs, rel_tol=1e-10) or repr(ours) == repr(theirs)
    return ours == theirs


class Shop:
    def __init__(self, project, queries, **silver):
        self.project, self.queries, self.files = project, queries, 0
        project.write("bronze/t.yml", {"from": "landing/t*.parquet"})
        project.write("bronze/shops.yml", {"from": "landing/shops*.parquet"})
        unique = {"key": ["id"], "keep": "last", "delete_when": "gone"}
        project.write("silver/t.yml", {"from": "bronze.t", "unique": unique} | silver)
        project.write("silver/shops.yml", {"from": "bronze.shops", "select": "shop, town"})
        project.land("shops1.parquet", {"shop": [1, 2], "town": ["Oslo", "Bern"]})
        for name, sql in queries.items():
            project.write(f"gold/{name}.yml", {"question": "?", "sql": sql})

    def land(self, rows):
        self.files += 1
        self.project.land(f"t{self.files:03}.parquet", pa.Table.from_pylist(rows, SCHEMA))

    def run(self, rows=None):
        """The steps of gold, by name, once its tables have been found right."""
        if rows is not None:
            self.land(rows)
        steps = {step["table"]: step for step in self.project.run()["steps"]}
        self.check()
        return {name: steps[f"gold.{name}"] for name in self.queries if f"gold.{name}" in steps}

    def update(self, rows=None):
        """The same, for a run in which none may rebuild."""
        steps = self.run(rows)
        for name, step in steps.items():
            assert step["action"] == "update", (name, step["reason"])
            assert "group" in step["reason"], name
        return steps

    def check(self):
        landing = self.project.root / "landing"
        plain = duckdb.connect()
        plain.execute(
            f"CREATE SCHEMA silver; CREATE TABLE silver.shops AS FROM '{landing}/shops*.parquet';"
            f"CREATE TABLE silver.t AS FROM (FROM read_parquet('{landing}/t*.parquet', filename = "
            "true) QUALIFY row_number() OVER (PARTITION BY id ORDER BY filename DESC) = 1) "
            "WHERE NOT gone"
        )
        out = self.project.root / "out"
        out.mkdir(exist_ok=True)
        self.project.execute(
            "".join(f"COPY (FROM gold.{name}) TO '{out}/{name}.parquet';" for name in self.queries)
        )
        for name, sql in self.queries.items():
            stored = plain.sql(f"FROM '{out}/{name}.parquet' ORDER BY ALL").fetchall()
            expected = plain.sql(f"FROM ({sql}) ORDER BY ALL").fetchall()
            assert len(stored) == len(expected), name
            for ours, theirs in zip(stored, expected, strict=True):
                assert all(map(close, ours, theirs)), (name, ours, theirs)

    def group_files(self, name):
        return sorted((self.project.table_path(f"gold.{name}") / "_cupel/groups").glob("*"))


def some_sales():
    return [sale(i, i % 4 or None, i % 7, i / 10, i * 9) for i in range(48)]


def test_each_shape_follows_inserts_updates_and_deletes(project):
    shop = Shop(project, QUERIES)
    shop.run(some_sales())
    steps = shop.update([sale(50, 3, 9, 2.5, 20), sale(51, 7, None, None, -400)])
    assert set(steps) == set(QUERIES)
    assert steps["total"]["reason"] == "update 1 stored group"
    shop.update([sale(1, 2, 0, -3.3, 700), sale(52, None, 2, 0.1), *deletes(47, 6)])
    # One shop is left with only NULLs, and another with no row.
    shop.update([sale(i, 3, None, None) for i in (*range(3, 47, 4), 50)] + deletes(51))
    project.land("shops2.parquet", {"shop": [3], "town": ["Riga"]})
    assert shop.update()["top"]["reason"] == "compute it from its stored groups"
    shop.update(deletes(*range(53)))
    shop.update([sale(1)])
    project.cupel("verify", "--deep")


def test_floating_states_survive_what_has_gone(project):
    shop = Shop(
        project,
        {
            "sums": "SELECT shop, sum(x) AS s, avg(x) AS a, min(x) AS lo FROM silver.t GROUP BY 1",
            # Near 1e9, DuckDB's own variance depends on the order of rows from the seventh digit.
            "spreads": "SELECT shop, CASE shop WHEN 5 THEN round(var_samp(x), 5) ELSE var_samp(x) "
            "END AS v FROM silver.t WHERE isfinite(x) GROUP BY 1",
            "by_value": "SELECT x::VARCHAR AS x, c FROM (SELECT x, count(*) AS c FROM silver.t "
            "WHERE shop = 6 GROUP BY x)",
        },
        partition_by=["day"],
    )
    near = [sale(30 + i, 5, x=1e9 + i / 4) for i in range(9)]
    shop.run([sale(i, i % 5, x=i / 10) for i in range(20)] + near + [sale(40, 6, x=0.0, day=2)])
    odd = [1e18, math.inf, math.nan, -1e9]
    shop.update([sale(50 + i, i, x=x, day=1) for i, x in enumerate(odd)] + deletes(31))
    steps = shop.update([*deletes(40, 50, 51, 52, 53), sale(41, 6, x=-0.0, day=2)])
    assert "again" in steps["sums"]["reason"]
    shop.update([sale(60 + i, 6, x=math.nan, day=3) for i in range(2)] + deletes(4, 9, 14))


def test_only_the_files_of_a_group_that_lost_its_extreme_are_read(project):
    queries = {
        "most": "SELECT date_trunc('month', day) AS m, max(n) AS hi FROM silver.t GROUP BY m",
        "total": "SELECT avg(x) AS a, stddev(x) AS s FROM silver.t",
    }
    shop = Shop(project, queries, partition_by=["day"])
    built = shop.run([sale(i, n=i, x=i / 7, day=i * 9) for i in range(60)])
    steps = shop.update(deletes(59, 4))
    assert steps["most"]["reason"] == "update 2 stored groups, and read the rows of 1 again"
    assert steps["total"]["reason"] == "update 1 stored group"
    for name, step in steps.items():
        assert step["bytes_read"] < built[name]["bytes_read"] / 4


def test_a_result_that_stays_the_same_commits_nothing(project):
    shop = Shop(project, {"top": QUERIES["top"]})
    shop.run(some_sales())
    shop.update([sale(50, 3, 500)])
    assert project.value('SELECT count(*) FROM gold."top$snapshots"') == 1
    project.land("shops2.parquet", {"shop": [3], "town": ["Riga"]})
    shop.update()


def test_lost_or_damaged_groups_are_made_again(project):
    shop = Shop(project, {"means": QUERIES["means"], "total": QUERIES["total"]})
    shop.run(some_sales())
    shop.group_files("total")[0].unlink()
    [damaged] = shop.group_files("means")
    content = bytearray(damaged.read_bytes())
    content[40] ^= 1
    damaged.write_bytes(content)
    for step in shop.run([sale(50)]).values():
        assert (step["action"], step["reason"]) == ("rebuild", "its groups are not stored")
    shop.update([sale(51)])


def test_groups_outlast_a_plan_upkeep_a_rollback_and_a_move(project, tmp_path_factory):
    shop = Shop(project, {"cube": QUERIES["cube"]})
    shop.run(some_sales())
    shop.land([sale(50, 2, 5)])
    before = shop.group_files("cube")
    project.cupel("plan")
    assert shop.group_files("cube") == before
    shop.update()
    shop.update([sale(51, 2, 6)])
    project.cupel("rollback", 2)
    shop.update([sale(52, 1, 2)])
    project.cupel("maintain", "--keep-snapshots", "1")
    shop.update([sale(53, 3, 3)])
    project.root = shutil.move(project.root, tmp_path_factory.mktemp("moved") / "project")
    project.cupel("repair")
    shop.update([sale(54, 3, 3)])


def test_rules_judge_every_row_again_and_the_ledger_is_exact(project):
    project.write("bronze/t.yml", {"from": "landing/*.csv"})
    rules = [{"name": "low", "when": "mean < 2", "then": "quarantine"}]
    sql = "SELECT k, avg(n) AS mean FROM bronze.t GROUP BY ROLLUP (k)"
    project.write("gold/means.yml", {"question": "?", "sql": sql, "rules": rules})
    project.land("1.csv", "k,n\n" + "a,1\nb,3\n" * 20 + "a,1,too,many\n")
    project.run()
    project.land("2.csv", "k,n\n" + "a,9\nc,0\n" * 20 + "c,1,too,many\n")
    [step] = [step for step in project.run()["steps"] if step["table"] == "gold.means"]
    assert step["reason"] == "update 2 stored groups"
    assert project.rows("FROM gold.means ORDER BY k") == [("a", 5), ("b", 3), (None, 3.25)]
    ledger = project.ledger("gold.means")
    assert (ledger["rows_in"], ledger["kept"], ledger["quarantined"]) == (6, 3, 3)
    project.cupel("verify", "--deep")


@pytest.mark.parametrize(
    "sql",
    [
        # The sum has 39 digits.
        "SELECT avg(n::HUGEINT * 2500000000000000000000000000000000000) AS a FROM silver.t",
        # Means near 1e9 have too few digits left for the spread between them.
        "SELECT shop, round(var_pop(1e9 + x), 4) AS v FROM silver.t GROUP BY ROLLUP (shop)",
    ],
)
def test_states_that_cannot_hold_the_result_are_not_kept(project, sql):
    shop = Shop(project, {"odd": sql})
    shop.run([sale(i, i % 2, 5, i / 10) for i in range(10)])
    assert shop.run([sale(20, 1, 5)])["odd"]["action"] == "rebuild"
    assert shop.group_files("odd") == []


def test_many_groups_are_patched_and_too_many_are_not_kept(project):
    queries = {
        "by_shop": "SELECT shop, avg(n) AS a FROM silver.t GROUP BY shop",
        "by_sale": "SELECT id, avg(n) AS a FROM silver.t GROUP BY id",
    }
    shop = Shop(project, queries, partition_by=["day"])
    shop.run([sale(i, i % 2400, i % 7) for i in range(24_000)] + [sale(-1, -1, day=1)])
    assert shop.group_files("by_sale") == []
    for day, rows in enumerate([deletes(-1), range(300), range(200, 500), range(400, 900)], 2):
        known = set(shop.group_files("by_shop"))
        rows = rows if day == 2 else [sale(day * 10**6 + i, i, 3, day=day) for i in rows]
        steps = shop.run(rows)
        assert {step["action"] for step in steps.values()} == {"update"}
        [new] = set(shop.group_files("by_shop")) - known
        assert (duckdb.sql(f"FROM '{new}'").shape[0] < 2400) == (day != 4)


@pytest.mark.long
def test_groups_that_a_large_table_looks_up_are_not_kept(project):
    means = "SELECT shop, avg(n) AS a FROM silver.t GROUP BY shop"
    sql = f"SELECT shop, a FROM silver.shops LEFT JOIN ({means}) USING (shop) WHERE shop < 200"
    shop = Shop(project, {"means": sql})
    project.land("shops2.parquet", {"shop": list(range(3, 21_000)), "town": ["Riga"] * 20_997})
    shop.run([sale(i, i % 100, i % 7) for i in range(22_000)])
    assert shop.group_files("means") == []
    assert shop.run([sale(-1, 150, 9)])["means"]["action"] == "update"
