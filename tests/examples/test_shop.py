"""examples/shop equals plain DuckDB over its files, whenever they land."""

import shutil

import duckdb
from support.paths import EXAMPLES

PLAIN = r"""
CREATE TABLE dumps AS
  SELECT *, regexp_extract(filename, '\d{4}-\d\d-\d\d')::DATE AS day
  FROM read_csv('data/crm/*.csv', filename = true);
-- A customer's tier on each day when the CRM had them. A tier that is not allowed changes nothing.
CREATE TABLE tiers AS
  SELECT id, day, last_value(CASE WHEN tier IN ('basic', 'plus') THEN tier END IGNORE NULLS)
    OVER (PARTITION BY id ORDER BY day) AS tier
  FROM dumps;
CREATE TABLE orders AS
  FROM (SELECT split_part(filename, '/', -2) AS region, unnest(data.orders, max_depth := 2)
        FROM read_json('data/orders/*/*.json', filename = true, union_by_name = true))
  WHERE status IN ('open', 'paid', 'cancelled')
  QUALIFY row_number() OVER (PARTITION BY id ORDER BY updated DESC) = 1;
CREATE TABLE paid AS
  SELECT region, customer.id AS id, placed AS day, item.sku, item.quantity,
    round(item.price::DECIMAL(9, 2) * item.quantity
      * (1 - coalesce(item.discount, 0)::DECIMAL(3, 2)), 2) AS amount
  FROM orders, unnest(items) AS each(item) WHERE status = 'paid' AND item.quantity > 0;
"""
GOLD = {
    "revenue_by_tier": """
        SELECT region, coalesce(tier, 'unknown'), sum(amount)::DOUBLE
        FROM paid LEFT JOIN tiers USING (id, day) GROUP BY ALL ORDER BY ALL""",
    "product_sales": """
        SELECT sku, title, sum(quantity), sum(amount)::DOUBLE
        FROM paid JOIN read_csv('data/products/*.csv') USING (sku) GROUP BY ALL ORDER BY ALL""",
}


def assert_equals_plain_duckdb(project):
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute(PLAIN.replace("'data/", f"'{project.root}/data/"))
    for table, sql in GOLD.items():
        expected = database.execute(sql.replace("'data/", f"'{project.root}/data/")).fetchall()
        assert len(expected) > 2
        assert project.rows(f"FROM gold.{table} ORDER BY ALL") == expected


def test_at_once(project, readers):
    assert project.copy_example("shop").cupel("run").stderr == ""
    assert_equals_plain_duckdb(project)
    assert "1 passed" in project.cupel("test").stdout
    for table in "silver.customers", "silver.orders_eu", "silver.lines_us_quarantine":
        readers.assert_agree(table)


def test_file_by_file(project):
    data = project.copy_example("shop").root / "data"
    late = [
        "orders/eu/page_2.json",
        "crm/customers_2026-03-04.csv",
        "crm/customers_2026-03-02.csv",
        "orders/us/page_1.json",
    ]
    for name in late:
        (data / name).unlink()
    project.run()
    for name in late:
        shutil.copy(EXAMPLES / "shop/data" / name, data / name)
        if name == late[-1]:
            (data / "products/part-0.csv").unlink()
            project.write("data/products/part-7.csv", "sku,title\nP1,Steel kettle\n")
        steps = project.run()["steps"]
        assert not [s for s in steps if s["action"] == "rebuild" and "silver" in s["table"]]
    assert_equals_plain_duckdb(project)
    project.cupel("verify", "--deep")
