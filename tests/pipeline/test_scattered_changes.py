"""A few changes all over large tables: their rows are picked from the files, side by side."""

import re

import duckdb
import pytest

ROWS = {"lines": 300_000, "sales": 130_000}
# `i` is a row's number, and `n` that of its change.
COLUMNS = {
    "lines": "i AS id, if(i % 5000 > 0, 'sale ' || (i + n) // 3, NULL) AS sale, "
    "nullif(hash(i, n) % 9, 0)::INT AS amount, (i // 100000)::INT AS year",
    "sales": "'sale ' || i AS id, if(i % 9000 > 0, hash(i, n) % 40000, NULL)::INT AS person, "
    "nullif(hash(i, n, 1) % 3, 0) = 1 AS paid",
}
QUERIES = {
    "joined": "SELECT l.id, l.year, l.amount, s.person, s.paid FROM silver.lines l "
    "LEFT JOIN silver.sales s ON s.id = l.sale",
    "totals": "SELECT sale, count(*) AS c, median(amount) AS m FROM silver.lines GROUP BY sale",
    "ranks": "SELECT id, person, rank() OVER (PARTITION BY person ORDER BY id) AS r "
    "FROM silver.sales",
    "unsold": "SELECT id FROM silver.sales s "
    "WHERE NOT EXISTS (FROM silver.lines WHERE sale = s.id)",
    "paid": "SELECT paid, year, sum(amount)::BIGINT AS total FROM gold.joined GROUP BY ALL",
}


def land(project, n):
    for table, rows in ROWS.items():
        wanted = f"hash(i, {n}, 2) % 400 = 0 OR i % 45000 = 0" if n else f"i < {rows}"
        sql = f"""SELECT {COLUMNS[table]}, n, n > 0 AND hash(i, n, 3) % 3 = 0 AS gone
                  FROM (SELECT i, {n} AS n FROM range({rows + 2000}) t(i) WHERE {wanted})"""
        project.land(f"{table}/{n}.parquet", duckdb.sql(sql).to_arrow_table())


def assert_equal_to_plain_duckdb(project):
    plain = duckdb.connect()
    plain.execute("CREATE SCHEMA silver; CREATE SCHEMA gold")
    for table in ROWS:
        plain.execute(
            f"CREATE TABLE silver.{table} AS FROM (FROM '{project.root}/landing/{table}/*.parquet' "
            "QUALIFY row_number() OVER (PARTITION BY id ORDER BY n DESC) = 1) WHERE NOT gone"
        )
    for name, sql in QUERIES.items():
        plain.execute(f"CREATE VIEW gold.{name} AS {sql}")
    sums = " UNION ALL ".join(
        f"SELECT '{name}', count(*), sum(hash(t::VARCHAR))::VARCHAR FROM gold.{name} t"
        for name in QUERIES
    )
    assert sorted(project.rows(sums)) == sorted(plain.sql(sums).fetchall())


@pytest.mark.parametrize(("mode", "picks"), [("merge-on-read", 6), ("copy-on-write", 2)])
def test_they_give_what_plain_duckdb_does(project, mode, picks):
    for table in ROWS:
        project.write(f"bronze/{table}.yml", {"from": f"landing/{table}/*.parquet"})
        unique = {"key": "id", "order_by": "n", "delete_when": "gone"}
        layout = {"partition_by": "year"} if table == "lines" else {}
        silver = {"from": f"bronze.{table}", "unique": unique, "write_mode": mode}
        project.write(f"silver/{table}.yml", silver | layout)
    for name, sql in QUERIES.items():
        project.write(f"gold/{name}.yml", {"sql": sql, "write_mode": mode})
    land(project, 0)
    project.run()
    for n in (1, 2):
        land(project, n)
        log = project.cupel("run", "--verbose", "--threads", "4", "--memory", "8GB").stderr
        assert len(re.findall(r"^picked \d+ of", log, re.MULTILINE)) >= picks
        assert "not picked" not in log
        assert_equal_to_plain_duckdb(project)
    project.cupel("verify", "--deep")


def test_of_two_failures_the_one_first_in_order_is_reported(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.land("t.parquet", {"x": ["a"]})
    slow = "(SELECT sum(hash(i)) FROM range(30000000) t(i))"
    project.write("gold/a.sql", f"SELECT (x || {slow})::INT AS n FROM bronze.t")
    project.write("gold/b.sql", "SELECT x::INT AS n FROM bronze.t")
    error = project.cupel("run", "--threads", "2", "--memory", "8GB", code=1).stderr
    assert "gold/a.sql" in error
    assert "gold/b.sql" not in error
