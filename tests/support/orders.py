"""A small project with all three layers, for tests whose subject is where and how it runs."""

SILVER = """
    from: bronze.orders
    select: id, shop, amount
    unique: {key: [id], keep: last}
    rules:
      - {name: refund, when: amount < 0, then: quarantine}
"""
GOLD = """
    question: What did each shop take?
    sql: SELECT shop, sum(amount) AS total FROM silver.orders GROUP BY shop
"""
FIRST = {"id": [1, 2, 2, 3], "shop": ["a", "b", "b", "a"], "amount": [10, 20, 25, -5]}
SECOND = {"id": [1, 4], "shop": ["a", "c"], "amount": [11, 7]}
AFTER_FIRST = [("a", 10), ("b", 25)]
AFTER_SECOND = [("a", 11), ("b", 25), ("c", 7)]


def define(project, source="landing/*.parquet"):
    project.write("bronze/orders.yml", {"from": source})
    return project.write("silver/orders.yml", SILVER).write("gold/takings.yml", GOLD)


def takings(project):
    return project.rows("FROM gold.takings ORDER BY shop")
