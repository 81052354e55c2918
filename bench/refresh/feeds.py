"""The change feeds of bench/star. A row is a function of its id, `i`, and its change number, `n`.

Ids rise with time, over two years. An order is by a customer, and a line is of a product, that
existed by then.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import harness

CHANGED = 0.001  # Of each table's rows in a refresh: a third each inserted, updated and deleted.
# The newest share of a table's rows, over which updates and deletes are spread evenly.
SPREADS = {"scattered": 1.0, "recent": 1 / 24}
LINES_PER_ORDER, ORDERS_PER_CUSTOMER, LINES_PER_PRODUCT = 4, 10, 400


@dataclass(frozen=True)
class Feed:
    name: str
    lines_per_row: int
    columns: str

    def rows(self, lines: int) -> int:
        return max(1, lines // self.lines_per_row)


# fixed(salt, count) is a number below `count` that stays with the row; a change moves varying().
FEEDS = [
    Feed(
        "lines",
        1,
        f"""i AS line_id, i // {LINES_PER_ORDER} AS order_id,
        fixed(i, 1, 1 + i // {LINES_PER_PRODUCT})::INTEGER AS product_id,
        (1 + varying(i, n, 2, 8))::INTEGER AS quantity,
        cents(500 + varying(i, n, 3, 9500)) AS unit_price,
        cents(greatest(0, varying(i, n, 4, 20) - 15) * 100) AS discount""",
    ),
    Feed(
        "orders",
        LINES_PER_ORDER,
        f"""i AS order_id, fixed(i, 5, 1 + i // {ORDERS_PER_CUSTOMER})::INTEGER AS customer_id,
        TIMESTAMP '2025-01-01' + to_seconds(i * 730 * 86400 // $rows) AS ordered_at,
        ['placed', 'paid', 'shipped', 'returned', 'cancelled'][1 + varying(i, n, 6, 5)] AS status,
        ['web', 'app', 'shop'][1 + fixed(i, 7, 3)] AS channel,
        cents(varying(i, n, 8, 1000)) AS shipping""",
    ),
    Feed(
        "customers",
        LINES_PER_ORDER * ORDERS_PER_CUSTOMER,
        """i::INTEGER AS customer_id, 'Customer ' || i AS name,
        ['consumer', 'business', 'public', 'reseller'][1 + varying(i, n, 9, 4)] AS segment,
        'region ' || varying(i, n, 10, 40) // 8 AS region,
        'country ' || varying(i, n, 10, 40) AS country""",
    ),
    Feed(
        "products",
        LINES_PER_PRODUCT,
        """i::INTEGER AS product_id, 'Product ' || i AS name,
        'category ' || varying(i, n, 11, 25) AS category, 'brand ' || fixed(i, 12, 200) AS brand,
        cents(300 + varying(i, n, 13, 4000)) AS unit_cost""",
    ),
]
_MACROS = """
    CREATE MACRO varying(i, n, salt, count) AS
      (hash((i * 1024 + n) * 16 + salt) % count::UBIGINT)::BIGINT;
    CREATE MACRO fixed(i, salt, count) AS varying(i, 0, salt, count);
    CREATE MACRO cents(count) AS (count::INTEGER * 0.01)::DECIMAL(10, 2)"""


def _write(landing: Path, feed: Feed, lines: int, number: int, changes: str) -> None:
    (landing / feed.name).mkdir(exist_ok=True)
    columns = feed.columns.replace("$rows", str(feed.rows(lines)))
    with duckdb.connect() as connection:
        connection.execute(f"""{_MACROS};
            COPY (SELECT {columns}, operation, n AS change_number
                  FROM (SELECT *, {number} AS n FROM ({changes})))
            TO '{landing / feed.name / f"{number:03}.parquet"}'""")


def first_files(lines: int) -> Path:
    """A landing folder in which each feed inserts all its rows. Leave it as it is."""

    def fill(landing: Path) -> None:
        for feed in FEEDS:
            inserts = f"SELECT range AS i, 'I' AS operation FROM range({feed.rows(lines)})"
            _write(landing, feed, lines, 0, inserts)

    return harness.cached(f"star-{lines}", fill)


def land_changes(landing: Path, lines: int, number: int, spread: str) -> None:
    """The file of each feed for one refresh. They are numbered from 1."""
    for feed in FEEDS:
        rows = feed.rows(lines)
        third = max(1, round(rows * CHANGED / 3))
        stride = max(1, int(rows * SPREADS[spread]) // (2 * third))  # One row changes in each.
        changes = f"""
            SELECT {rows - 1} - range * {stride} - varying(range, {number}, 0, {stride}) AS i,
              if(range % 2 = 0, 'U', 'D') AS operation
            FROM range({2 * third})
            UNION ALL SELECT {rows + (number - 1) * third} + range, 'I' FROM range({third})"""
        _write(landing, feed, lines, number, changes)
