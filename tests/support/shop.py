"""A small pipeline with every fate in it, for tests of what happens around a run."""

TABLES = ("bronze.orders", "silver.orders", "silver.orders_quarantine", "gold.sales")


def define(project):
    project.write("bronze/orders.yml", {"from": "landing/*.parquet"})
    project.write(
        "silver/orders.yml",
        {
            "from": "bronze.orders",
            "select": "id, city, amount",
            "unique": {"key": ["id"]},
            "rules": [
                {"name": "negative", "when": "amount < 0", "then": "quarantine"},
                {"name": "nowhere", "when": "city IS NULL", "then": "drop"},
            ],
        },
    )
    project.write(
        "gold/sales.yml",
        {
            "question": "What did each city buy?",
            "sql": "SELECT city, count(*) AS orders, sum(amount) AS total"
            " FROM silver.orders GROUP BY city",
        },
    )
    return project


def land(project, day, rows=20):
    """A day's orders. The first repeats the day before's last; some are negative or cityless."""
    ids = range(day * rows, (day + 1) * rows + 1)
    return project.land(
        f"day{day:03}.parquet",
        {
            "id": list(ids),
            "city": [None if i % 13 == 5 else ("Oslo", "Lima", "Pune")[i % 3] for i in ids],
            "amount": [(-i if i % 7 == 3 else i) / 4 for i in ids],
        },
    )


def build(project, days=2):
    """Defines the pipeline, and runs it once for each day."""
    define(project)
    for day in range(days):
        land(project, day)
        project.run()
    return project


def contents(project, tables=TABLES):
    """Each table's rows as sorted text, without the time of ingestion."""
    selects = [
        f"SELECT '{table}' AS name, t::VARCHAR AS line"
        f" FROM (SELECT COLUMNS(lambda c: c != '_ingested_at') FROM {table}) t"
        for table in tables
    ]
    found = {table: [] for table in tables}
    for name, line in project.rows(" UNION ALL ".join(selects) + " ORDER BY ALL"):
        found[name].append(line)
    return found
