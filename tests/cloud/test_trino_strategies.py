"""Trino follows a change in the same way as the embedded engine, to the rows of plain DuckDB."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from support.twins import Twins

SILVER_SALES = """
    SELECT id, shop, amount FROM 'landing/sales/*.parquet' WHERE amount >= {least}
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY filename DESC) = 1"""
SILVER_SHOPS = """
    SELECT shop, region FROM 'landing/shops/*.parquet'
    QUALIFY row_number() OVER (PARTITION BY shop ORDER BY filename DESC) = 1
      AND region <> 'closed'"""
FEW_MODELS = {
    "gold.placed": """
        SELECT id, region, amount FROM silver.sales FULL JOIN silver.shops USING (shop)""",
    "gold.regions": """
        SELECT region, count(*) AS sales, avg(amount) AS mean FROM gold.placed
        GROUP BY ROLLUP (region)""",
    "gold.ranks": """
        SELECT id, shop, rank() OVER (PARTITION BY shop ORDER BY amount) AS place
        FROM silver.sales""",
}
MORE_MODELS = {
    "gold.inner": "SELECT id, region FROM silver.sales JOIN silver.shops USING (shop)",
    "gold.idle": "SELECT shop, region FROM silver.shops ANTI JOIN silver.sales USING (shop)",
    "gold.known": "SELECT id FROM silver.sales WHERE shop IN (SELECT shop FROM silver.shops)",
    "gold.takings": """
        SELECT region, total FROM silver.shops LEFT JOIN (
          SELECT shop, sum(amount) AS total FROM silver.sales GROUP BY shop) USING (shop)""",
    "gold.numbers": "SELECT id AS n FROM silver.sales UNION ALL SELECT shop FROM silver.shops",
    "gold.parts": "SELECT id, unnest([shop, amount]) AS part FROM silver.sales",
    "gold.sellers": "SELECT DISTINCT shop FROM silver.sales",
    "gold.extremes": """
        SELECT shop, min(amount) AS low, max(amount) AS high FROM silver.sales GROUP BY shop""",
    "gold.total": """
        SELECT var_pop(amount) AS spread, sum(amount) / sum(id) AS ratio FROM silver.sales""",
    "gold.best": """
        SELECT shop, sum(amount) AS total FROM silver.sales GROUP BY shop
        ORDER BY total DESC, shop LIMIT 2""",
}
# Each with the plain SQL for its rows.
MORE_SILVER = {
    "silver.located": (
        {
            "from": "bronze.sales",
            "lookup": [{"table": "silver.shops", "as": "found", "on": ["shop"]}],
            "select": "id, amount, found.region",
            "rules": [{"name": "nowhere", "when": "region IS NULL", "then": "quarantine"}],
            "write_mode": "merge-on-read",
        },
        "SELECT id, amount, region FROM 'landing/sales/*.parquet' JOIN silver.shops USING (shop)",
    ),
    "silver.largest": (
        {
            "from": "silver.sales",
            "select": "shop, amount",
            "unique": {"key": ["shop"], "keep": "last", "order_by": ["amount"]},
        },
        "SELECT shop, max(amount) AS amount FROM silver.sales GROUP BY shop",
    ),
    "silver.smallest": (
        {
            "sql": "SELECT region, amount FROM silver.sales JOIN silver.shops USING (shop)",
            "rules": [{"name": "round", "when": "amount = 10", "then": "drop"}],
            "unique": {"key": ["region"], "order_by": ["amount"]},
        },
        """SELECT region, min(amount) AS amount FROM silver.sales JOIN silver.shops USING (shop)
           WHERE amount <> 10 GROUP BY region""",
    ),
}


def rounded(rows):
    return Counter(tuple(round(v, 9) if isinstance(v, float) else v for v in row) for row in rows)


class Shops:
    """Sales and their shops, in a project for each engine."""

    def __init__(self, twins, queries, silver):
        self.twins = twins
        self.plain = {table: sql for table, (_, sql) in silver.items()} | queries
        twins.write("bronze/sales.yml", "from: landing/sales/*.parquet\non_republish: supersede")
        twins.write("bronze/shops.yml", "from: landing/shops/*.parquet")
        self.quarantine_below(0)
        unique = {"key": ["shop"], "delete_when": "region = 'closed'"}
        self._define("silver.shops", {"from": "bronze.shops", "unique": unique})
        for table, (definition, _) in silver.items():
            self._define(table, definition)
        for table, sql in queries.items():
            mode = "merge-on-read" if table == "gold.placed" else "copy-on-write"
            self._define(table, {"sql": sql, "write_mode": mode})

    def _define(self, table, definition):
        self.twins.write(table.replace(".", "/") + ".yml", definition)

    def quarantine_below(self, least):
        self.least = least
        definition = {
            "from": "bronze.sales",
            "unique": {"key": ["id"], "keep": "last"},
            "rules": [{"name": "small", "when": f"amount < {least}", "then": "quarantine"}],
        }
        self._define("silver.sales", definition)

    def sell(self, name, *rows):
        rows = [dict(zip(("id", "shop", "amount"), row, strict=True)) for row in rows]
        self.twins.land(f"sales/{name}.parquet", rows)

    def place(self, name, regions):
        self.twins.land(
            f"shops/{name}.parquet", {"shop": [*regions], "region": [*regions.values()]}
        )

    def run(self):
        """Compares both with plain DuckDB, and returns the action that both took on each table."""
        with ThreadPoolExecutor() as pool:
            embedded, cluster = pool.map(lambda project: project.run()["steps"], self.twins.both)
        self._compare_rows()
        ours, theirs = (
            {step["table"]: (step["action"], step["reason"], step["total"]) for step in steps}
            for steps in (embedded, cluster)
        )
        assert theirs == ours
        return {table: action for table, (action, *_) in ours.items()}

    def follow(self, *tables):
        """A run in which these tables change, and none rebuilds."""
        actions = self.run()
        assert [table for table, action in actions.items() if action == "rebuild"] == []
        assert set(tables) <= set(actions)

    def _compare_rows(self):
        silver = {
            "silver.sales": SILVER_SALES.format(least=self.least),
            "silver.shops": SILVER_SHOPS,
        }
        with duckdb.connect() as plain:
            plain.execute(f"SET file_search_path = '{self.twins.embedded.root}'")
            plain.execute("CREATE SCHEMA silver; CREATE SCHEMA gold")
            for table, sql in (silver | self.plain).items():
                plain.execute(f"CREATE TABLE {table} AS {sql}")
                expected = plain.sql(f"FROM {table}")
                query = f"SELECT {', '.join(expected.columns)} FROM {table}"
                rows = rounded(expected.fetchall())
                for project in self.twins.both:
                    assert rounded(project.rows(query)) == rows, (project.root.name, table)


def take_through_changes(shops):
    shops.sell("a", (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 3, -5), (5, 9, 7), (6, None, 3))
    shops.sell("b", (2, 2, 25), (7, 2, 4))
    shops.place("a", {1: "north", 2: "south", 3: "south", 4: "east"})
    shops.run()

    # Both sides of the join change, and the first copy of sale 2 stands again.
    shops.sell("b", (7, 1, 8), (8, 4, 40))
    shops.place("b", {2: "north", 3: "closed", 9: "west"})
    shops.follow("silver.sales", "silver.shops", *FEW_MODELS)

    shops.quarantine_below(8)
    shops.follow("silver.sales", *FEW_MODELS)


def test_the_same_strategies_give_the_same_rows(tmp_path, trino):
    take_through_changes(Shops(Twins(tmp_path, trino), FEW_MODELS, {}))


@pytest.mark.long
def test_every_shape_follows_every_change(tmp_path, trino):
    shops = Shops(Twins(tmp_path, trino), FEW_MODELS | MORE_MODELS, MORE_SILVER)
    take_through_changes(shops)

    shops.sell("c", (9, 5, 50), (10, 1, 12))
    shops.follow("silver.sales", "silver.located", "gold.total", "gold.best")

    shops.place("c", {1: "closed", 5: "south"})
    shops.follow("silver.located", "silver.smallest", "gold.inner", "gold.known", "gold.takings")

    for project in shops.twins.both:
        project.cupel("maintain")
    shops.sell("d", (8, 2, 9), (3, 5, 31))
    shops.follow("silver.largest", "gold.idle", "gold.sellers", "gold.extremes")
    shops.twins.cluster.cupel("verify", "--deep")
