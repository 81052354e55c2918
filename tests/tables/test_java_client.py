"""The REST catalog as Iceberg's Java client uses it. Its jars are those inside Trino."""

import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.types import NestedField, StringType
from support.paths import ENVS

TABLES = "/iceberg/v1/namespaces/my+lab/tables"


@pytest.fixture
def server(project, serve):
    project.execute(
        """CREATE TABLE "my lab"."a b" (x BIGINT) PARTITIONED BY (x);
           INSERT INTO "my lab"."a b" VALUES (1), (20);
           CREATE TABLE "my lab"."a+b" AS SELECT 3 AS x;
           CREATE TABLE "my lab"."c+ d" AS SELECT 4 AS x"""
    )
    grants = ["USE CATALOG", 'SELECT ON SCHEMA "my lab"', 'MODIFY ON SCHEMA "my lab"']
    project.write("grants.sql", "".join(f"GRANT {each} TO writer;\n" for each in grants))
    return serve()


def create_or_replace(server, table, column_type):
    jars = ENVS / "stack/opt/trino-server"
    command = [ENVS / "stack/bin/java", "-cp", f"{jars}/plugin/iceberg/*:{jars}/lib/*"]
    command += [Path(__file__).with_name("IcebergClient.java"), f"{server.url}/iceberg"]
    done = subprocess.run(
        [*command, server.token("writer"), "my lab", table, column_type],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_replacing_a_table_whose_name_has_spaces(project, server, readers):
    table = '"my lab"."a b"'
    before = readers.catalog.load_table("my lab.a b").current_snapshot().snapshot_id
    assert create_or_replace(server, "a b", "string") == "string"
    assert project.rows(f"FROM {table}") == []
    assert project.rows('FROM "my lab"."a+b"') == [(3,)]
    project.execute(f"INSERT INTO {table} VALUES ('text')")
    assert readers.assert_agree("my lab.a b", readers=["pyiceberg"]) == 1
    assert project.rows(f"FROM {table} AT (VERSION => {before}) WHERE x > 3") == [(20,)]
    assert project.rows('FROM delta."my lab"."a b"') == [("text",)]
    project.cupel("verify", "--deep")
    project.cupel("maintain", "--keep-snapshots", "1")
    assert project.rows(f"FROM {table}") == [("text",)]


def test_replacing_a_table_that_never_had_rows(server):
    for column_type in ("long", "date"):
        assert create_or_replace(server, "new one", column_type) == column_type


def test_a_plus_from_other_clients(server):
    catalog = RestCatalog("rest", uri=f"{server.url}/iceberg", token=server.token("writer"))
    assert catalog.load_table(("my lab", "a+b")).scan().to_arrow() == pa.table(
        {"x": pa.array([3], pa.int32())}
    )
    assert len(server.get(TABLES, token=server.token("writer")).json()["identifiers"]) == 3
    assert server.get(f"{TABLES}/c%2B+d", token=server.token("writer")).status_code == 200


def test_a_type_cannot_change_under_rows_that_stay(server):
    column = NestedField(1, "x", StringType()).model_dump(mode="json", by_alias=True)
    schema = {"type": "struct", "schema-id": 9, "fields": [column]}
    updates = [
        {"action": "add-schema", "schema": schema},
        {"action": "set-current-schema", "schema-id": -1},
    ]
    answer = server.post(
        f"{TABLES}/c%2B+d",
        token=server.token("writer"),
        json={"requirements": [], "updates": updates},
    )
    assert answer.status_code == 400 and "cannot change from int to string" in answer.text
