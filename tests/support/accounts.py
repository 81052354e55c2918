"""A keyed table with scattered changes, and what plain DuckDB makes of them."""

import duckdb

ROWS = 2000
SILVER = {
    "from": "bronze.accounts",
    "select": "id, branch, balance, op",
    "unique": {"key": ["id"], "keep": "last", "delete_when": "op = 'd'"},
    "rules": [{"name": "overdrawn", "when": "balance < 0", "then": "quarantine"}],
    "write_mode": "merge-on-read",
}
GOLD = {
    "branches": "SELECT branch, count(*) AS n, sum(balance)::BIGINT AS total "
    "FROM silver.accounts GROUP BY branch",
    "rich": "SELECT id, balance * 2 AS doubled FROM silver.accounts WHERE balance > 20",
}
TABLES = ["silver.accounts", *(f"gold.{name}" for name in GOLD)]


def define(project, write_mode="merge-on-read", **silver):
    project.write("bronze/accounts.yml", "from: landing/*.csv")
    project.write("silver/accounts.yml", SILVER | {"write_mode": write_mode} | silver)
    for name, sql in GOLD.items():
        project.write(f"gold/{name}.yml", {"sql": sql, "write_mode": write_mode})
    return project


def land(project, number, ids=None):
    """File 0 has every account. Each other changes a few, deletes some, and has a bad row."""
    if ids is None:
        ids = range(number, ROWS, 211) if number else range(ROWS)
    lines = [
        f"{id},{id % 4},{(id + number * 13) % 100},{'d' if number and id % 3 == 0 else 'u'}\n"
        for id in ids
    ]
    project.land(f"{number:04}.csv", "id,branch,balance,op\n" + "".join(lines) + "7,3,-1,u\n")


def assert_right(project):
    with duckdb.connect() as plain:
        plain.execute(
            f"""CREATE SCHEMA silver;
            CREATE TABLE silver.accounts AS SELECT id, branch, balance FROM (
              FROM read_csv('{project.root}/landing/*.csv') AS raw WHERE balance >= 0
              QUALIFY row_number() OVER (PARTITION BY id ORDER BY raw.filename DESC) = 1
            ) WHERE op <> 'd'"""
        )
        kept = "SELECT id, branch, balance FROM silver.accounts"
        for ours, theirs in [(kept, kept), *((f"FROM gold.{n}", sql) for n, sql in GOLD.items())]:
            assert sorted(project.rows(ours)) == sorted(plain.execute(theirs).fetchall()), ours


def actions(report):
    return {step["table"]: step["action"] for step in report["steps"]}


def run_incrementally(project):
    done = actions(project.run())
    assert [done[table] for table in TABLES] == ["update"] * len(TABLES)
    assert_right(project)


def files(project, table, content=0):
    """The paths of a table's data files, or with content=1 of its position delete files."""
    schema, name = table.split(".")
    query = f'SELECT file_path FROM {schema}."{name}$files" WHERE content = {content}'
    return {path for (path,) in project.rows(query)}
