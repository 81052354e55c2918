"""Trino and Spark keep their views among the tables of the JDBC catalog."""

import json
import sqlite3
from contextlib import closing

import pytest
from support import orders
from support.stack import configure


def in_sqlite(project, statement):
    with closing(sqlite3.connect(project.catalog)) as catalog, catalog:
        return catalog.execute(statement).fetchall()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.stack)])
def in_catalog(request, project):
    if request.param == "sqlite":
        return lambda statement: in_sqlite(project, statement)
    postgres = request.getfixturevalue("postgres")
    configure(project, catalog=postgres.url)
    return postgres.rows


def test_a_view_is_left_alone(project, in_catalog):
    orders.define(project).land("a.parquet", orders.FIRST)
    project.run()
    tables = project.rows("SHOW TABLES")
    project.write("view.json", json.dumps({"view-uuid": "v", "format-version": 1}))
    in_catalog("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)")
    in_catalog(
        "INSERT INTO iceberg_tables "
        f"VALUES ('test', 'gold', 'v', '{project.root}/view.json', NULL, 'VIEW')"
    )
    assert project.rows("SHOW TABLES") == tables
    for command in ("verify", "maintain", "repair"):
        project.cupel(command)
    refused = project.cupel("sql", "CREATE TABLE gold.v AS SELECT 1 AS x", code=None)
    assert refused.code != 0 and "is a view" in refused.stderr
    assert in_catalog("SELECT table_name FROM iceberg_tables WHERE iceberg_type = 'VIEW'") == [
        ("v",)
    ]
