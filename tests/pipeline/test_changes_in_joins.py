"""Joins, windows and set operations follow changes to all their inputs at once, with no rebuild."""

import random

import duckdb
import pyarrow as pa
import pytest

L, S, P = "silver.lines l", "silver.sales s", "silver.people p"
SUMS = "(SELECT sale, sum(n) AS total FROM silver.lines GROUP BY sale)"
FLOAT_SUMS = "(SELECT sale, sum(n / 4) AS total FROM silver.lines GROUP BY sale)"
QUERIES = {
    "inner": f"SELECT l.n, s.person FROM {L} JOIN {S} ON s.id = l.sale",
    "comma": f"SELECT l.id, p.town FROM {L}, {S}, {P} WHERE s.id = l.sale AND p.id = s.person",
    "left": f"SELECT l.id, l.n, p.town FROM {L} LEFT JOIN {S} ON s.id = l.sale "
    f"LEFT JOIN {P} ON p.id = s.person AND p.town <> 'a'",
    "right": f"SELECT l.n, s.id FROM {L} RIGHT JOIN {S} ON s.id = l.sale",
    "left_then_right": f"SELECT l.n, p.id FROM {L} LEFT JOIN {S} ON s.id = l.sale "
    f"RIGHT JOIN {P} ON p.id = s.person",
    "right_twice": f"SELECT l.n, p.id FROM {S} RIGHT JOIN {L} ON s.id = l.sale "
    f"RIGHT JOIN {P} ON p.id = s.person",
    "by_label": "SELECT DISTINCT if(n > 2, 'high', 'low')::ENUM('low', 'high')::VARCHAR AS size "
    f"FROM {L}",
    "full": f"SELECT l.id AS line, s.person FROM {L} FULL JOIN {S} ON s.id = l.sale",
    "full_sums": f"SELECT * FROM {FLOAT_SUMS} a FULL JOIN "
    "(SELECT id AS sale, count(*) AS c FROM silver.sales GROUP BY id) b USING (sale)",
    "semi": f"SELECT s.id FROM {S} SEMI JOIN {L} ON l.sale = s.id AND l.n > 3",
    "anti": f"SELECT s.id FROM {S} ANTI JOIN {L} ON l.sale = s.id",
    "exists": f"SELECT p.id FROM {P} WHERE NOT EXISTS (FROM {S} WHERE s.person = p.id)",
    "among": f"SELECT p.id FROM {P} WHERE p.id IN (SELECT person FROM silver.sales)",
    "not_among": f"SELECT l.id, sale NOT IN (SELECT person FROM {S} WHERE id < 4) AS o FROM {L}",
    "scalar": f"SELECT s.id, (SELECT count(*) FROM {L} WHERE l.sale = s.id) AS c FROM {S}",
    "nulls_match": f"SELECT l.id, s.id AS s FROM {L} JOIN {S} "
    "ON l.sale IS NOT DISTINCT FROM s.person",
    "computed": f"SELECT l.id, p.id AS p FROM {L} LEFT JOIN {P} ON chr(97 + l.n::INT) = p.town",
    "to_sums": f"SELECT s.id, s.person, total FROM {S} LEFT JOIN {SUMS} t ON t.sale = s.id",
    "to_float_sums": f"SELECT s.id, total FROM {S} JOIN {FLOAT_SUMS} t ON t.sale = s.id",
    "own_sums": f"SELECT l.id, l.n / total AS share FROM {L} JOIN {SUMS} t USING (sale)",
    "latest": f"WITH last AS (FROM {L} QUALIFY row_number() OVER (PARTITION BY sale ORDER BY id "
    f"DESC) = 1) SELECT s.id, last.n FROM {S} LEFT JOIN last ON last.sale = s.id",
    "window": f"SELECT l.id, s.person, rank() OVER (PARTITION BY s.person ORDER BY l.n) AS r "
    f"FROM {L} JOIN {S} ON s.id = l.sale",
    "distinct": f"SELECT DISTINCT town, n FROM {L} JOIN {S} ON s.id = l.sale "
    f"JOIN {P} ON p.id = s.person",
    "median": f"SELECT town, median(l.n) AS m FROM {L} JOIN {S} ON s.id = l.sale "
    f"LEFT JOIN {P} ON p.id = s.person GROUP BY town HAVING count(*) > 1",
    "united": f"SELECT u.k, town FROM (SELECT sale AS k FROM {L} UNION ALL SELECT person FROM {S}) "
    f"u LEFT JOIN {P} ON p.id = u.k",
    "except": f"SELECT sale FROM {L} EXCEPT ALL SELECT id FROM {S}",
    "unnested": f"SELECT unnest([l.n, s.person]) AS v FROM {L} JOIN {S} ON s.id = l.sale",
    "on_model": "SELECT person, count(DISTINCT n) AS c FROM gold.q_inner GROUP BY person",
}
SCHEMAS = {
    "lines": pa.schema([("id", pa.int64()), ("sale", pa.int32()), ("n", pa.int64())]),
    "sales": pa.schema([("id", pa.int64()), ("person", pa.int64())]),
    "people": pa.schema([("id", pa.int64()), ("town", pa.string())]),
}
SIZES = {"lines": 60, "sales": 24, "people": 10}


def random_row(rng, table, id):
    def key(of):
        return rng.choice([None, *range(SIZES[of])])

    if table == "lines":
        return {"id": id, "sale": key("sales"), "n": rng.randrange(6)}
    if table == "sales":
        return {"id": id, "person": key("people")}
    return {"id": id, "town": rng.choice([None, "a", "b", "c"])}


def land_changes(project, rng, step, tables):
    for table in tables:
        ids = rng.sample(range(SIZES[table]), SIZES[table] // (6 if step else 2) + 1)
        rows = [random_row(rng, table, id) | {"gone": rng.random() < 0.2} for id in ids]
        schema = SCHEMAS[table].append(pa.field("gone", pa.bool_()))
        project.land(f"{table}/{step}.parquet", pa.Table.from_pylist(rows, schema))


def assert_equal_to_plain_duckdb(project):
    plain = duckdb.connect()
    plain.execute("CREATE SCHEMA silver; CREATE SCHEMA gold")
    for table in SCHEMAS:
        plain.execute(
            f"CREATE VIEW silver.{table} AS SELECT * EXCLUDE (gone, filename) FROM (FROM "
            f"read_parquet('{project.root}/landing/{table}/*', filename = true) QUALIFY "
            "row_number() OVER (PARTITION BY id ORDER BY filename DESC) = 1) WHERE NOT gone"
        )
    for name, sql in QUERIES.items():
        plain.execute(f"CREATE VIEW gold.q_{name} AS {sql}")
    rows = " UNION ALL ".join(
        f"SELECT '{name}' AS name, concat_ws('|', *COLUMNS(*)) AS text "
        f"FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'null') FROM gold.q_{name})"
        for name in QUERIES
    )
    assert sorted(project.rows(rows)) == sorted(plain.sql(rows).fetchall())


def follow(project, seed, steps):
    rng = random.Random(seed)
    mode = {"write_mode": "merge-on-read" if seed % 2 else "copy-on-write"}
    for table, schema in SCHEMAS.items():
        project.write(f"bronze/{table}.yml", {"from": f"landing/{table}/*.parquet"})
        unique = {"key": "id", "keep": "last", "delete_when": "gone"}
        silver = {"from": f"bronze.{table}", "select": ", ".join(schema.names), "unique": unique}
        project.write(f"silver/{table}.yml", silver | mode)
    for name, sql in QUERIES.items():
        project.write(f"gold/q_{name}.yml", {"sql": sql} | mode)
    land_changes(project, rng, 0, SCHEMAS)
    project.run()
    for step in range(1, steps):
        land_changes(project, rng, step, rng.sample(list(SCHEMAS), 3 if step == 1 else 2))
        done = project.run()["steps"]
        assert {s["table"]: s["reason"] for s in done if s["action"] == "rebuild"} == {}
        assert_equal_to_plain_duckdb(project)


@pytest.mark.parametrize("seed", [0, 1])
def test_every_side_changes(project, seed):
    follow(project, seed, 4)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2, 22))
def test_every_side_changes_at_length(project, seed):
    follow(project, seed, 9)


def two_tables(project, rows):
    """`rows` facts in four files, each of which names one row of a lookup as large."""
    for table in ("facts", "names"):
        project.write(f"bronze/{table}.yml", {"from": f"landing/{table}/*.parquet"})
        for part in range(4):
            ids = range(part * rows // 4, (part + 1) * rows // 4)
            project.land(f"{table}/{part}.parquet", {"id": ids, "v": [i * i % 9973 for i in ids]})
    return project


def test_new_rows_read_only_their_part_of_a_large_lookup(project):
    two_tables(project, 80_000).write(
        "gold/g.sql", "SELECT id, n.v FROM bronze.facts LEFT JOIN bronze.names n USING (id)"
    )
    whole = project.run()["steps"][-1]["bytes_read"]
    project.land("facts/4.parquet", {"id": [7, -1], "v": [0, 0]})
    step = project.run()["steps"][-1]
    assert step["reason"] == "append the new rows"
    assert 0 < step["bytes_read"] < whole / 4
    assert project.rows("FROM gold.g WHERE id IN (7, -1) ORDER BY id") == [
        (-1, None),
        *[(7, 49)] * 2,
    ]


def test_a_change_that_reaches_most_rows_rebuilds(project):
    two_tables(project, 160_000).write("bronze/rate.yml", {"from": "landing/rate/*.parquet"})
    project.write(
        "gold/g.sql", "SELECT id, rate FROM bronze.facts LEFT JOIN bronze.rate ON k = least(id, 1)"
    )
    project.land("rate/0.parquet", {"k": [2], "rate": [1]})
    project.run()
    for k, action in enumerate(["update", "rebuild"]):
        project.land(f"rate/{k + 1}.parquet", {"k": [k], "rate": [5]})
        step = project.run()["steps"][-1]
        assert (step["action"], "costs less" in step["reason"]) == (action, k == 1)
    assert project.value("SELECT sum(rate)::INT FROM gold.g") == 5 * 160_000


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT id FROM bronze.facts ORDER BY v LIMIT 3", "its LIMIT spans all rows"),
        ("SELECT id, now() AS seen FROM bronze.facts", "it calls now"),
        ("SELECT f.id FROM bronze.facts f LEFT JOIN bronze.names n ON f.v < n.v", "the lookup"),
    ],
)
def test_a_model_that_must_be_incremental_is_refused_at_once(project, sql, reason):
    kept = "SELECT n.v, avg(f.v) AS m FROM bronze.facts f JOIN bronze.names n USING (id) GROUP BY 1"
    two_tables(project, 8).write("gold/kept.yml", {"sql": kept, "refresh": "incremental"})
    project.write("gold/g.yml", {"sql": sql}).run()
    project.write("gold/g.yml", {"refresh": "incremental", "sql": sql})
    for command in ("plan", "run"):
        error = project.cupel(command, code=2).stderr
        assert f"gold/g.yml:1: gold.g cannot be kept up to date incrementally, as {reason}" in error
