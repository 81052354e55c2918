"""The ways that only many rows take give what plain DuckDB gives. The log shows each was taken."""

import random

import duckdb
import pytest

ROWS = 130_000


def land(project, name, query):
    (project.root / "landing").mkdir(exist_ok=True)
    duckdb.sql(query).write_parquet(str(project.root / "landing" / name))


def assert_same(project, table, columns, expected, plain):
    out = project.root / "out.parquet"
    out.unlink(missing_ok=True)
    project.cupel("sql", f"COPY (SELECT {columns} FROM {table}) TO '{out}'")
    for a, b in ((f"FROM '{out}'", expected), (expected, f"FROM '{out}'")):
        assert plain.sql(f"({a}) EXCEPT ALL ({b}) LIMIT 3").fetchall() == [], expected


@pytest.mark.parametrize(
    ("unique", "order"),
    [
        ({}, "filename, n"),
        ({"keep": "last"}, "filename DESC, n DESC"),
        ({"order_by": ["rank DESC", "note"]}, "rank DESC NULLS LAST, note NULLS LAST, filename, n"),
        (
            {"order_by": "rank", "delete_when": "note = 'd'"},
            "rank DESC NULLS LAST, filename DESC, n DESC",
        ),
    ],
)
def test_rows_that_mostly_repeat_are_ranked_before_they_are_staged(project, unique, order):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    rules = [
        {"name": "bad", "when": "n % 50 = 0", "then": "quarantine"},
        {"name": "idle", "when": "n % 70 = 1", "then": "drop"},
    ]
    silver = {"from": "bronze.t", "unique": {"key": ["id", "part"]} | unique, "rules": rules}
    project.write("silver/t.yml", silver)
    plain = duckdb.connect()
    for turn in range(2):
        land(
            project,
            f"{turn}.parquet",
            f"""SELECT n, nullif(n % 60000 + {turn} * 20000, 7) AS id, (id % 2)::VARCHAR AS part,
                  nullif((hash(n, {turn}) % 4)::INT, 0) AS rank,
                  ['a', 'd', NULL][1 + (hash({turn}, n) % 3)::INT] AS note
                FROM range({ROWS}) AS t(n)""",
        )
        log = project.cupel("run", "--verbose", "--threads", 2).stderr
        assert "cupel:beaten" in log and "file_row_number BETWEEN 65000" in log
        plain.execute(
            f"""CREATE OR REPLACE TABLE ranked AS
                SELECT *, row_number() OVER (PARTITION BY id, part ORDER BY {order}) AS place
                FROM read_parquet('{project.root}/landing/*', filename = true)
                WHERE n % 50 <> 0 AND n % 70 <> 1"""
        )
        alive = "note IS DISTINCT FROM 'd'" if "delete_when" in unique else "true"
        kept = f"SELECT n, id, rank, note FROM ranked WHERE place = 1 AND {alive}"
        assert_same(project, "silver.t", "n, id, rank, note", kept, plain)
    [(beaten,)] = plain.sql("SELECT count(*) FROM ranked WHERE place > 1").fetchall()
    assert project.ledger("silver.t")["duplicates"] == beaten
    project.cupel("verify", "--deep")


KEYS = [
    "f.at::DATE",
    "hour(f.at)",
    "strftime(f.at, '%a %-H')",
    "date_trunc('month', f.at)",
    "extract(isodow FROM f.at)",
    "minute(f.at) > 30",
    "strftime(f.at, '%M') < '20'",
    "f.kind",
    "s.town",
    "s.size * 1.5::DOUBLE",
]
MEASURES = [
    "count(*)",
    "count(f.price)",
    "sum(f.price)",
    "sum(f.id % 4 / 4)",
    "max(f.at)",
    "min(f.kind) FILTER (f.price > 5)",
    "bool_or(f.price > 9.9)",
    "sum(s.size)",
]
SOURCES = [
    "bronze.facts f JOIN bronze.shops s ON s.shop = f.shop",
    "bronze.facts f LEFT JOIN bronze.shops s ON s.shop = f.shop AND s.size <> hour(f.at)",
    "bronze.shops s RIGHT JOIN bronze.facts f USING (shop)",
    "bronze.shops s LEFT JOIN bronze.facts f USING (shop)",
    "bronze.facts f FULL JOIN bronze.shops s USING (shop)",
]
FILTERS = [
    "true",
    "f.price > 2",
    "f.id % 3 = 0 AND s.town IS DISTINCT FROM 'b'",
    "f.price > s.size",
    "f.shop IN (SELECT shop FROM bronze.shops WHERE size > 1)",
]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.long) for s in range(1, 9))]
)
def test_a_large_table_is_grouped_before_it_is_joined(project, seed):
    land(
        project,
        "facts.parquet",
        f"""SELECT id, nullif(hash(id, {seed}) % 7, 0)::INT AS shop,
              CASE id % 997 WHEN 0 THEN NULL WHEN 1 THEN 'infinity'
                ELSE TIMESTAMP '1969-12-29' + to_seconds(id * 4) END AS "at",
              ['x', 'y', NULL][1 + (hash(id) % 3)::INT] AS kind,
              nullif(hash({seed}, id) % 1000 / 100, 1)::DECIMAL(6, 2) AS price
            FROM range({ROWS}) AS t(id)""",
    )
    shops = "(1, 'a', 1), (2, 'a', 2), (2, 'b', 3), (3, NULL, 0), (NULL, 'c', 4), (9, 'd', 5)"
    land(project, "shops.parquet", f"FROM (VALUES {shops}) AS t(shop, town, size)")
    plain = duckdb.connect()
    plain.execute("CREATE SCHEMA bronze")
    for name in ("facts", "shops"):
        project.write(f"bronze/{name}.yml", {"from": f"landing/{name}.parquet"})
        plain.execute(f"CREATE TABLE bronze.{name} AS FROM '{project.root}/landing/{name}.parquet'")
    rng = random.Random(seed)
    queries = []
    for number in range(30):
        items = rng.sample(KEYS, rng.randint(0, 3)) + rng.sample(MEASURES, 2)
        queries.append(
            f"SELECT {', '.join(f'{item} AS c{i}' for i, item in enumerate(items))} "
            f"FROM {rng.choice(SOURCES)} WHERE {rng.choice(FILTERS)} GROUP BY ALL"
        )
        project.write(f"gold/q{number}.sql", queries[-1])
    log = project.cupel("run", "--verbose").stderr
    assert log.count('AS "cupel:partial"') >= 4
    for number, query in enumerate(queries):
        assert_same(project, f"gold.q{number}", "*", query, plain)
