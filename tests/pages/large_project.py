"""A project that is not the demo: 25 tables, silver on silver, gold on gold, a stream, long names.

`build(project)` writes it, lands two months of orders and runs it. The stream has no events until
`post_visits` sends some to a server.
"""

import uuid
from datetime import date

ORDERS = "silver.orders"
PRICED = "silver.orders_priced_in_the_reporting_currency"
LARGE = "silver.orders_priced_in_the_reporting_currency_large"
VISITS = "silver.web_shop_visits"
DAILY = "gold.sales_by_day_and_region"
MONTHLY = "gold.sales_by_month_and_region"
BEST = "gold.best_month_of_each_region"
REGIONS = ["North", "South", "East", "West"]
GRANTS = """
    GRANT INSERT ON STREAM visits TO shop;
    GRANT USE CATALOG TO analysts;
    GRANT SELECT ON SCHEMA gold TO analysts;
"""


def quarantine(name, when):
    return {"name": name, "when": when, "then": "quarantine"}


BRONZE = {
    "orders": {"from": "landing/orders_*.csv", "on_republish": "supersede"},
    "stores": {"from": "landing/stores.csv", "on_republish": "supersede"},
    "customer_reviews_from_the_marketplace": {"from": "landing/reviews_*.parquet"},
    "deliveries": {"from": "landing/deliveries_*.parquet"},
    "web_shop_visits": {"from": "stream.visits"},
}

SILVER = {
    "stores": {"from": "bronze.stores", "select": "StoreID AS store_id, region, rate"},
    "orders": {
        "description": "One row for each order that can be believed.",
        "from": "bronze.orders",
        "lookup": [{"table": "silver.stores", "on": {"StoreID": "store_id"}}],
        "select": "OrderID AS order_id, Sold::DATE AS day, StoreID AS store_id, region, rate,"
        " CAST(Total AS DECIMAL(12, 2)) AS amount, Note AS note",
        "unique": {"key": "order_id"},
        "rules": [
            quarantine("negative_amount", "amount < 0"),
            quarantine("unknown_store", "region IS NULL"),
            {"name": "test_order", "when": "note = 'test'", "then": "drop"},
        ],
        "checks": [{"name": "no_absurd_order", "sql": f"FROM {ORDERS} WHERE amount > 100000"}],
    },
    PRICED.removeprefix("silver."): {
        "from": ORDERS,
        "select": "order_id, day, store_id, region, (amount * rate)::DECIMAL(12, 2) AS amount",
        "rules": [quarantine("too_small_to_be_worth_reporting", "amount < 3")],
    },
    LARGE.removeprefix("silver."): {
        "sql": f"SELECT order_id, day, region, amount FROM {PRICED} WHERE amount > 40",
        "rules": [quarantine("needs_approval", "amount > 80")],
    },
    "customer_reviews_from_the_marketplace": {
        "from": "bronze.customer_reviews_from_the_marketplace",
        "rules": [
            quarantine("stars_out_of_range", "stars NOT BETWEEN 1 AND 5"),
            {"name": "one_star", "when": "stars = 1", "then": "flag"},
        ],
    },
    "deliveries": {"from": "bronze.deliveries", "rules": [quarantine("no_days", "days IS NULL")]},
    "web_shop_visits": {
        "from": "bronze.web_shop_visits",
        "rules": [quarantine("negative_seconds", "seconds < 0")],
    },
}

REVIEWS = "silver.customer_reviews_from_the_marketplace"
GOLD = {
    DAILY.removeprefix("gold."): (
        "What does each region sell in a day?",
        "SELECT day, region, sum(amount) AS revenue, count(*) AS orders,"
        f" avg(amount) AS avg_order FROM {PRICED} GROUP BY ALL",
    ),
    MONTHLY.removeprefix("gold."): (
        "And in a month?",
        "SELECT strftime(day, '%Y-%m') AS month, region, sum(revenue) AS revenue"
        f" FROM {DAILY} GROUP BY ALL",
    ),
    BEST.removeprefix("gold."): (
        "Which month was each region's best?",
        "SELECT region, arg_max(month, revenue) AS month, max(revenue) AS revenue"
        f" FROM {MONTHLY} GROUP BY ALL",
    ),
    "total_revenue": ("How much was sold in all?", f"SELECT sum(revenue) AS revenue FROM {DAILY}"),
    "store_ranking": (
        "Which stores sell the most?",
        "SELECT store_id AS StoreID, rank() OVER (ORDER BY sum(amount) DESC) AS rank,"
        f" sum(amount) AS revenue FROM {PRICED} GROUP BY store_id",
    ),
    "large_orders_in_the_reporting_currency_by_region": (
        "Where are the large orders?",
        f"SELECT region, count(*) AS orders FROM {LARGE} GROUP BY ALL",
    ),
    "large_orders_in_the_reporting_currency_by_day": (
        "When are the large orders?",
        f"SELECT day, count(*) AS orders FROM {LARGE} GROUP BY ALL",
    ),
    "stores_by_region": (
        "How many stores has each region?",
        "SELECT region, count(*) AS stores FROM silver.stores GROUP BY ALL",
    ),
    "reviews_by_stars": (
        "How do customers rate us?",
        f"SELECT stars, count(*) AS reviews FROM {REVIEWS} GROUP BY ALL",
    ),
    "reviews_by_product": (
        "Which products are liked?",
        f"SELECT product, avg(stars) AS stars FROM {REVIEWS} GROUP BY ALL",
    ),
    "late_deliveries": (
        "How often is each carrier late?",
        "SELECT shipped, carrier, 100 * avg((days > 3)::INTEGER) AS percent_late"
        " FROM silver.deliveries GROUP BY ALL",
    ),
    "deliveries_by_carrier": (
        "Who carries the most?",
        "SELECT carrier, count(*) AS deliveries FROM silver.deliveries GROUP BY ALL",
    ),
    "visits_by_page": (
        "Which pages are visited?",
        f"SELECT page, count(*) AS visits FROM {VISITS} GROUP BY ALL",
    ),
}

TABLES = [
    f"{layer}.{name}"
    for layer, tables in {"bronze": BRONZE, "silver": SILVER, "gold": GOLD}.items()
    for name in tables
]


def land_orders(project, month, rows=300, extra=""):
    """Lands a month of 2025, or with other `rows` publishes it again. `extra` is more lines."""
    lines = ["OrderID,Sold,StoreID,Total,Note"]
    for i in range(rows):
        order = month * 10_000 + (i - 1 if i % 50 == 49 else i)
        amount = (-1 if i % 20 == 7 else 1) * (1.25 + i * 37 % 90)
        note = "test" if i % 60 == 11 else ""
        lines.append(f"{order},2025-{month:02}-{1 + i % 28:02},{101 + i % 13},{amount},{note}")
    project.land(f"orders_2025-{month:02}.csv", "\n".join(lines) + "\n" + extra)


def land_stores(project, count=12):
    """Orders name 13 stores, and those of a store that is not listed are quarantined."""
    lines = [f"{101 + i},{REGIONS[i % 4]},{1 + i % 3 / 10}\n" for i in range(count)]
    project.land("stores.csv", "StoreID,region,rate\n" + "".join(lines))


def post_visits(server, count=10):
    """Sends a batch, of which every fifth event is quarantined, and waits for its run."""
    events = [{"page": f"/page/{i % 3}", "seconds": -1 if i % 5 == 4 else i} for i in range(count)]
    headers = {"Idempotency-Key": uuid.uuid4().hex}
    answer = server.post("/v1/streams/visits", role="shop", json=events, headers=headers)
    assert answer.ok, answer.text
    server.settle()


def build(project):
    project.write("streams/visits.yml", {"fields": {"page": "string", "seconds": "integer"}})
    project.write("grants.sql", GRANTS)
    for layer, tables in {"bronze": BRONZE, "silver": SILVER}.items():
        for name, definition in tables.items():
            project.write(f"{layer}/{name}.yml", definition)
    for name, (question, sql) in GOLD.items():
        project.write(f"gold/{name}.yml", {"question": question, "sql": sql})

    land_stores(project)
    land_orders(project, 6)
    reviews = [{"product": f"Product {i % 11}", "stars": 1 + i * i % 7} for i in range(120)]
    project.land("reviews_1.parquet", reviews)
    deliveries = [
        {"shipped": date(2025, 6, 1 + i % 10), "carrier": "ABC"[i % 3], "days": i % 7 or None}
        for i in range(150)
    ]
    project.land("deliveries_1.parquet", deliveries)
    project.run()
    land_orders(project, 7)
    project.run()
    return project
