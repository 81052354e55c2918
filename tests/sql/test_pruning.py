"""Pruning never changes a result: random conditions, against a copy that cannot be pruned."""

import json
import random

import pytest
from support.scripts import results_of

# For each column, its type and constants near its values, of every type that compares with it.
COLUMNS = {
    "i": ("INT", ["-1", "0", "2", "2.5", "1.5e0", "'2'", "2147483647", "3000000000"]),
    "l": ("BIGINT", ["9007199254740993", "9007199254740992", "9007199254740992e0", "-3", "0.5"]),
    "d": ("DECIMAL(5, 2)", ["-1.25", "1.255", "1.25", "1.26", "'1.254'", "0", "0.1e0", "1000"]),
    "f": ("FLOAT", ["0.1", "0.1e0", "'nan'::DOUBLE", "'-0.0'::FLOAT", "0", "16777217", "'inf'"]),
    "s": ("VARCHAR", ["''", "'a'", "'ab'", "'é'", "'a%'", "repeat('z', 40)", "upper('b')"]),
    "day": ("DATE", ["'1969-12-31'", "DATE '1970-01-01'", "TIMESTAMP '1970-01-01 05:00:00'"]),
    "ts": (
        "TIMESTAMP",
        ["'1969-12-31 23:59:59.999999'", "DATE '1970-01-01'", "'1970-02-01 00:00:00.000001'"],
    ),
    "tz": ("TIMESTAMPTZ", ["'1970-01-01 01:00:00+02'", "DATE '1970-01-01'", "'1971-01-01'"]),
}
TIMES = [*COLUMNS["day"][1], *COLUMNS["ts"][1], "'1970-02-01'", "'1971-01-01'"]


def subject(rng):
    name = rng.choice(list(COLUMNS))
    if name not in ("day", "ts", "tz"):
        return name, COLUMNS[name][1]
    grain = rng.choice(["hour", "day", "month", "year"])
    return rng.choice(
        [
            (name, TIMES),
            (f"{name}::DATE", TIMES),
            (f"date_trunc('{grain}', {name})", TIMES),
            (f"year({name})", ["1969", "1970", "1970.5"]),
        ]
    )


def condition(rng, depth=2):
    if depth and rng.random() < 0.45:
        one, other = condition(rng, depth - 1), condition(rng, depth - 1)
        return rng.choice([f"({one} AND {other})", f"({one} OR {other})", f"NOT ({one})"])
    left, constants = subject(rng)
    a, b = rng.choice(constants), rng.choice([*constants, "NULL"])
    op, negation = rng.choice(["=", "<>", "<", "<=", ">", ">="]), rng.choice(["", "NOT"])
    return rng.choice(
        [
            *[f"{left} {op} {a}"] * 3,
            f"{a} {op} {left}",
            f"{left} {negation} BETWEEN {a} AND {b}",
            f"{left} {negation} IN ({a}, {b})",
            f"{left} IS {negation} NULL",
            f"s {negation} LIKE {rng.choice(COLUMNS['s'][1])}",
        ]
    )


def make_table(rng, partition_by):
    def value(name):
        kind, constants = COLUMNS[name]
        return f"TRY_CAST({rng.choice([*constants, 'NULL'])} AS {kind})"

    rows = ", ".join(f"({n}, {', '.join(map(value, COLUMNS))})" for n in range(16))
    return (
        f"CREATE TABLE lab.t (n, {', '.join(COLUMNS)}) PARTITIONED BY ({partition_by}) "
        f"AS VALUES {rows}"
    )


CASES = [
    *enumerate(["n", "month(ts), bucket(2, l), truncate(1, s)", "hour(tz), day, truncate(2, i)"]),
    *(pytest.param(seed, "n", marks=pytest.mark.long) for seed in range(10, 20)),
]


@pytest.mark.parametrize(("seed", "partition_by"), CASES)
def test_a_query_finds_every_row(project, seed, partition_by):
    rng = random.Random(seed)
    project.execute(make_table(rng, partition_by))
    conditions = [condition(rng) for _ in range(120)]
    script = ["CREATE TEMP TABLE whole AS FROM lab.t"]
    for where in conditions:
        table = rng.choice(["lab.t", "delta.lab.t"])
        script.append(f"SELECT n FROM {table} WHERE {where} ORDER BY n")
        script.append(f"SELECT n FROM (SELECT n, {where} AS hit FROM whole OFFSET 0) WHERE hit")
    results = iter(results_of(project, script))
    for where in conditions:
        assert next(results) == sorted(next(results), key=lambda row: row["n"]), where

    sample = ";".join(f"FROM lab.t WHERE {where}" for where in conditions[:20])
    stats = map(json.loads, project.cupel("sql", "--stats", sample).stderr.splitlines())
    assert sum(line["files_read"] < line["files_total"] for line in stats) >= 5


@pytest.mark.parametrize(("seed", "partition_by"), CASES)
def test_a_delete_drops_unread_only_the_files_that_it_covers(project, seed, partition_by):
    rng = random.Random(seed)
    conditions = [condition(rng) for _ in range(15)]
    script = [make_table(rng, partition_by), "CREATE TEMP TABLE whole AS FROM lab.t"]
    for where in conditions:
        script += [
            f"DELETE FROM lab.t WHERE {where}",
            "SELECT n FROM lab.t ORDER BY n",
            f"SELECT n FROM whole WHERE ({where}) IS NOT TRUE ORDER BY n",
            "INSERT INTO lab.t FROM whole ANTI JOIN lab.t USING (n)",
        ]
    results = iter(results_of(project, script))
    for where in conditions:
        assert next(results) == next(results), where


def relation(rng, depth):
    """A query with the columns a and b, in which {t} is the table."""

    def test(*columns):
        def one():
            column, number = rng.choice(columns), rng.randrange(4)
            return f"{column} {rng.choice([f'= {number}', f'< {number}', 'IS NULL', 'NOTNULL'])}"

        return rng.choice([one(), f"{one()} AND {one()}", f"{one()} OR {one()}", f"NOT ({one()})"])

    if depth == 0:
        return "SELECT a, b FROM {t}"
    x, y = relation(rng, depth - 1), relation(rng, rng.randrange(depth))
    both = ["x.a", "x.b", "y.a", "y.b"]
    join = rng.choice(["", "LEFT", "RIGHT", "FULL"])
    on = f"ON x.a = y.b AND ({test(*both)})"
    rows = rng.choice(
        [
            *[f"SELECT x.a, y.b FROM ({x}) x {join} JOIN ({y}) y {on} WHERE {test(*both)}"] * 2,
            f"SELECT y.a, x.b FROM ({x}) x {join} JOIN ({y}) y {on}",
            f"FROM ({x}) x {rng.choice(['SEMI', 'ANTI'])} JOIN ({y}) y {on}",
            f"FROM ({x}) x WHERE {rng.choice(['', 'NOT'])} EXISTS (FROM ({y}) y WHERE {on[3:]})",
            f"FROM ({x}) WHERE a NOT IN (SELECT b FROM ({y}) WHERE {test('a', 'b')})",
            f"SELECT b AS a, a AS b FROM ({x})",
            f"({x}) {rng.choice(['UNION ALL', 'EXCEPT', 'INTERSECT ALL'])} ({y})",
            f"SELECT a, max(b) AS b FROM ({x}) GROUP BY {rng.choice(['a', 'ROLLUP (a)'])}",
            f"SELECT a, count(*) OVER (PARTITION BY b) AS b FROM ({x})",
            f"FROM ({x}) ORDER BY ALL LIMIT 5",
            f"WITH w AS ({x}) SELECT x.a, y.b FROM w x {join} JOIN w y {on}",
        ]
    )
    return f"FROM ({rows}) WHERE {test('a', 'b')}" if rng.random() < 0.7 else rows


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.long) for s in range(1, 9))]
)
def test_conditions_reach_tables_through_any_query(project, seed):
    rng = random.Random(seed)
    values = "(VALUES (0), (1), (2), (NULL))"
    project.execute(
        f"CREATE TABLE lab.t PARTITIONED BY (a, b) AS FROM {values} x(a), {values} y(b) "
        "WHERE coalesce(a + b, 0) <> 3"
    )
    queries = [f"FROM ({relation(rng, 2)}) ORDER BY ALL" for _ in range(50)]
    script = ["CREATE TEMP TABLE whole AS FROM lab.t"]
    script += [query.format(t=table) for query in queries for table in ("lab.t", "whole")]
    results = iter(results_of(project, script))
    for query in queries:
        assert next(results) == next(results), query
