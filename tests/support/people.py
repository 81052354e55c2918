"""A pipeline of people, one of whom is to be erased, and what plain DuckDB makes of the others."""

import gzip
import io
import json

import duckdb

from support.traces import MARKER

PERSON = 777
COLUMNS = ("id", "email", "city", "amount")
GOLD = {
    "cities": "SELECT city, count(*) AS n, avg(amount) AS mean, max(email) AS last "
    "FROM silver.people GROUP BY city",
    "mailboxes": "SELECT upper(email) AS box, avg(amount) AS mean FROM silver.people GROUP BY 1",
}
TABLES = (
    "bronze.people",
    "silver.people",
    "silver.people_quarantine",
    "gold.cities",
    "gold.mailboxes",
)
FORMATS = ("csv", "jsonl", "json", "csv.gz", "xlsx", "parquet")


def define(project, source="landing/*", bronze=None, **silver):
    project.write("bronze/people.yml", {"from": source} | (bronze or {}))
    definition = {
        "from": "bronze.people",
        "select": "id, email, city, amount",
        "unique": {"key": "id", "keep": "last"},
        "rules": [{"name": "negative", "when": "amount < 0", "then": "quarantine"}],
        "checks": [
            {"name": "quiet", "sql": f"FROM silver.people WHERE id = {PERSON}", "then": "warn"}
        ],
    }
    project.write("silver/people.yml", definition | silver)
    for name, sql in GOLD.items():
        project.write(f"gold/{name}.sql", sql)
    return project


def row(id, amount=1):
    return (id, f"{MARKER if id == PERSON else id}@example.com", ("Oslo", "Lima")[id % 2], amount)


def land(project, name, rows):
    """In the format that the name's ending says."""
    records = [dict(zip(COLUMNS, each, strict=True)) for each in rows]
    text = "".join(",".join(map(str, line)) + "\n" for line in [COLUMNS, *rows])
    if name.endswith("xlsx"):
        import openpyxl

        book, saved = openpyxl.Workbook(), io.BytesIO()
        for line in [COLUMNS, *rows]:
            book.active.append(line)
        book.save(saved)
        return project.land(name, saved.getvalue())
    contents = {
        "csv": text,
        "gz": gzip.compress(text.encode()),
        "jsonl": "".join(json.dumps(record) + "\n" for record in records),
        "json": json.dumps(records),
        "parquet": records,
    }
    return project.land(name, contents[name.rpartition(".")[2]])


def erase(project, *args, where=f"id = {PERSON}", table="bronze.people"):
    return project.cupel("erase", table, "--where", where, "--yes", "--json", *args).json


def assert_right(project, rows):
    """`rows` are those in force, in their order of arrival."""
    with duckdb.connect() as plain:
        plain.execute("CREATE TABLE raw (place INT, id INT, email TEXT, city TEXT, amount INT)")
        for place, each in enumerate(rows):
            plain.execute("INSERT INTO raw VALUES (?, ?, ?, ?, ?)", [place, *each])
        plain.execute(
            """CREATE SCHEMA silver;
            CREATE TABLE silver.people_quarantine AS FROM raw WHERE amount < 0;
            CREATE TABLE silver.people AS FROM raw WHERE amount >= 0
              QUALIFY row_number() OVER (PARTITION BY id ORDER BY place DESC) = 1"""
        )
        kept = "SELECT id::INT, email, city, amount::INT FROM silver.people"
        held = kept + "_quarantine WHERE id IS NOT NULL"
        for ours, theirs in [
            (kept, kept),
            (held, held),
            *((f"FROM gold.{n}", q) for n, q in GOLD.items()),
        ]:
            assert sorted(project.rows(ours)) == sorted(plain.execute(theirs).fetchall()), ours


def places(project):
    """Everyone else's rows, each with its load and its number."""
    return project.rows(
        "SELECT id::INT, _load_id, _row FROM silver.people WHERE id::INT <> 777 UNION ALL "
        "SELECT id::INT, _load_id, _row FROM silver.people_quarantine WHERE id::INT <> 777 "
        "ORDER BY ALL"
    )
