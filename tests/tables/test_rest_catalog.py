"""The Iceberg REST catalog, through PyIceberg and Trino, and request by request."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import exceptions
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import StringType
from support.stack import PASSWORD, USER, move_to_cloud, unique_name

GRANTS = """
    GRANT USE CATALOG TO analyst;
    GRANT SELECT ON SCHEMA silver TO analyst;
    GRANT USE CATALOG TO writer;
    GRANT SELECT ON SCHEMA silver TO writer;
    GRANT SELECT ON SCHEMA lab TO writer;
    GRANT MODIFY ON SCHEMA lab TO writer;
    GRANT SELECT ON SCHEMA silver TO outsider;
"""
ROWS = pa.table({"id": [1, 2, 3], "kind": ["a", "b/c", None]})
# Polars takes partition values from paths, where PyIceberg writes NULL as "null".
READERS = ("pyiceberg", "pyiceberg_folder", "delta")
TABLE = "/iceberg/v1/namespaces/lab/tables/t"


def define(project):
    project.write("bronze/rows.yml", {"from": "landing/*.parquet"})
    rule = {"name": "no_kind", "when": "kind IS NULL", "then": "quarantine"}
    project.write("silver/rows.yml", {"from": "bronze.rows", "rules": [rule]})
    project.write("grants.sql", GRANTS).land("a.parquet", ROWS)
    project.run()


def connect(server, role):
    return RestCatalog("rest", uri=f"{server.url}/iceberg", token=server.token(role))


@pytest.fixture
def server(project, serve):
    define(project)
    return serve()


@pytest.fixture
def writer(server):
    catalog = connect(server, "writer")
    catalog.create_namespace("lab")
    return catalog


def test_a_reader_sees_what_it_is_granted(server, project):
    catalog = connect(server, "analyst")
    assert catalog.list_namespaces() == [("silver",)]
    assert catalog.list_tables("silver") == [("silver", "rows")]
    assert catalog.load_table("silver.rows").scan().to_arrow()["id"].to_pylist() == [1, 2]
    assert catalog.table_exists("silver.rows")
    assert not catalog.table_exists("silver.absent")
    for table in (
        "bronze.rows",
        "bronze.absent",
        "silver.rows_quarantine",
        "SILVER.Rows_Quarantine",
    ):
        with pytest.raises(exceptions.ForbiddenError):
            catalog.load_table(table)
    with pytest.raises(exceptions.ForbiddenError):
        catalog.list_tables("bronze")
    with pytest.raises(exceptions.ForbiddenError):
        connect(server, "outsider")
    assert server.get("/iceberg/v1/config").json()["error"]["type"] == "NotAuthorizedException"
    server.stop()
    assert project.value("SELECT count(*) FROM cupel.audit WHERE object = 'bronze.rows'") > 0


def test_nobody_writes_a_table_of_the_pipeline(writer):
    for attempt in (
        lambda: (
            writer.load_table("silver.rows")
            .transaction()
            .set_properties(a="b")
            .commit_transaction()
        ),
        lambda: writer.drop_table("silver.rows"),
        lambda: writer.create_table("silver.mine", ROWS.schema),
        lambda: writer.create_namespace("other"),
        lambda: writer.drop_namespace("silver"),
    ):
        with pytest.raises(exceptions.ForbiddenError):
            attempt()


def test_pyiceberg_writes_and_the_mirror_follows(writer, project, readers):
    table = writer.create_table("lab.t", ROWS.schema, properties={"owner": "me"})
    table.append(ROWS)
    with table.update_schema() as schema:
        schema.add_column("note", StringType())
    with table.update_spec() as spec:
        spec.add_field("kind", IdentityTransform())
    table.append(pa.table({"id": [4, 5], "kind": ["a", "b/c"], "note": ["x", "y"]}))
    table.delete("id = 1")
    first = table.snapshots()[0].snapshot_id
    table.manage_snapshots().create_tag(first, "first").commit()
    assert readers.assert_agree("lab.t", readers=READERS) == 4
    assert project.value(f"SELECT count(*) FROM lab.t AT (VERSION => {first})") == 3

    project.execute("UPDATE lab.t SET note = 'ours' WHERE id = 2")
    table.refresh().maintenance.expire_snapshots().by_id(table.snapshots()[1].snapshot_id).commit()
    project.cupel("maintain", "lab.t", "--older-than", "0s")
    table.refresh().append(pa.table({"id": [6], "kind": ["a"], "note": ["z"]}))
    assert readers.assert_agree("lab.t", readers=READERS) == 5
    assert len(table.scan(snapshot_id=first).to_arrow()) == 3

    with pytest.raises(exceptions.NamespaceNotEmptyError):
        writer.drop_namespace("lab")
    writer.drop_table("lab.t")
    assert not list(project.table_path("lab.t").rglob("*.parquet"))
    writer.drop_namespace("lab")
    assert writer.list_namespaces() == [("silver",)]


def test_a_column_that_a_client_renames_reads_in_both_formats(writer, project):
    table = writer.create_table("lab.t", ROWS.schema)
    table.append(ROWS)
    with table.update_schema() as schema:
        schema.rename_column("kind", "sort")
    table.append(pa.table({"id": [4], "sort": ["new"]}))
    for prefix in ("iceberg", "delta"):
        assert project.value(f"SELECT count(sort) FROM {prefix}.lab.t") == 3


def test_a_table_is_created_with_its_first_rows(writer, readers):
    with writer.create_table_transaction("lab.t", ROWS.schema) as transaction:
        transaction.append(ROWS)
        assert not writer.table_exists("lab.t")
    assert readers.assert_agree("lab.t") == 3
    with pytest.raises(exceptions.TableAlreadyExistsError):
        writer.create_table("lab.T", ROWS.schema)


def test_a_stale_commit_fails(writer, project):
    table = writer.create_table("lab.t", ROWS.schema)
    project.execute("INSERT INTO lab.t VALUES (9, 'ours')")
    with pytest.raises(exceptions.CommitFailedException):
        table.append(ROWS)
    table.refresh().append(ROWS)
    assert project.value("SELECT count(*) FROM lab.t") == 4


def test_a_commit_cannot_reach_another_tables_file(writer, project):
    hidden = project.warehouse / "bronze/hidden.parquet"
    pq.write_table(ROWS, hidden)
    table = writer.create_table("lab.t", ROWS.schema)
    table.append(ROWS)
    folder = Path(table.location())
    for path in (hidden, f"{folder}/../../../{hidden.relative_to(project.warehouse)}"):
        with pytest.raises(exceptions.ForbiddenError, match="outside the table"):
            table.add_files([str(path)])
    with pytest.raises(exceptions.BadRequestError, match="location"):
        writer.create_table("lab.u", ROWS.schema, location=str(project.table_path("bronze.rows")))

    shutil.copy(hidden, folder / "lost.parquet")
    transaction = table.transaction()
    transaction.add_files([str(folder / "lost.parquet")])
    (folder / "lost.parquet").unlink()
    with pytest.raises(exceptions.BadRequestError, match="not there"):
        transaction.commit_transaction()
    assert project.value("SELECT count(*) FROM lab.t") == 3


def test_namespaces_have_properties(writer):
    writer.update_namespace_properties("lab", updates={"a": "1", "b": "2"})
    summary = writer.update_namespace_properties("lab", removals={"a", "c"})
    assert (summary.removed, summary.missing) == (["a"], ["c"])
    assert writer.load_namespace_properties("lab").keys() == {"b", "location"}
    with pytest.raises(exceptions.NamespaceAlreadyExistsError):
        writer.create_namespace("LAB")


def test_bad_commits_change_nothing(server, writer):
    table = writer.create_table("lab.t", ROWS.schema)
    snapshot = {
        "snapshot-id": 1,
        "sequence-number": 1,
        "timestamp-ms": 1,
        "manifest-list": "/elsewhere",
    }
    for status, updates in (
        (400, [{"action": "explode"}]),
        (400, [{"action": "set-properties"}]),
        (400, [{"action": "set-properties", "updates": {"cupel.owner": "pipeline"}}]),
        (400, [{"action": "set-location", "location": "/elsewhere"}]),
        (400, [{"action": "upgrade-format-version", "format-version": 3}]),
        (400, [{"action": "set-current-schema", "schema-id": -1}]),
        (
            400,
            [
                {
                    "action": "set-snapshot-ref",
                    "ref-name": "main",
                    "type": "branch",
                    "snapshot-id": 1,
                }
            ],
        ),
        (403, [{"action": "add-snapshot", "snapshot": snapshot}]),
        (409, [{"action": "add-snapshot", "snapshot": snapshot | {"sequence-number": 0}}]),
    ):
        answer = server.post(TABLE, role="writer", json={"requirements": [], "updates": updates})
        assert (answer.status_code, answer.json()["error"]["code"]) == (status, status), answer.text
    assert server.post(TABLE, role="writer", data="{").status_code == 400
    assert writer.load_table("lab.t").metadata_location == table.metadata_location


def test_a_transaction_changes_every_table_or_none(server, writer):
    def change(name, schema_id):
        return {
            "identifier": {"namespace": ["lab"], "name": name},
            "requirements": [{"type": "assert-current-schema-id", "current-schema-id": schema_id}],
            "updates": [{"action": "set-properties", "updates": {"seen": "yes"}}],
        }

    tables = [writer.create_table(f"lab.{name}", ROWS.schema) for name in "tu"]
    for schema_id, status, seen in ((5, 409, None), (0, 204, "yes")):
        body = {"table-changes": [change("t", 0), change("u", schema_id)]}
        assert (
            server.post("/iceberg/v1/transactions/commit", role="writer", json=body).status_code
            == status
        )
        assert [table.refresh().properties.get("seen") for table in tables] == [seen, seen]


def test_trino_reads_and_writes(project, serve, trino, minio, postgres):
    define(move_to_cloud(project, minio, postgres))
    server = serve()
    settings = {
        "iceberg.catalog.type": "rest",
        "iceberg.rest-catalog.uri": f"{server.url}/iceberg",
        "iceberg.rest-catalog.security": "OAUTH2",
        "iceberg.rest-catalog.oauth2.token": server.token("writer"),
        "fs.native-s3.enabled": "true",
        "s3.endpoint": minio.env["AWS_ENDPOINT_URL"],
        "s3.region": "us-east-1",
        "s3.path-style-access": "true",
        "s3.aws-access-key": USER,
        "s3.aws-secret-key": PASSWORD,
    }
    name = unique_name()
    listed = ", ".join(f"\"{key}\" = '{value}'" for key, value in settings.items())
    trino.rows(f"CREATE CATALOG {name} USING iceberg WITH ({listed})")
    try:
        for statement in (
            f"CREATE SCHEMA {name}.lab",
            f"CREATE TABLE {name}.lab.t WITH (partitioning = ARRAY['kind'])"
            f" AS SELECT id, kind FROM {name}.silver.rows",
            f"INSERT INTO {name}.lab.t VALUES (3, 'a'), (4, 'a'), (5, NULL)",
            f"DELETE FROM {name}.lab.t WHERE id = 3",
            f"ALTER TABLE {name}.lab.t ADD COLUMN note VARCHAR",
            f"UPDATE {name}.lab.t SET note = 'x' WHERE id = 4",
        ):
            trino.rows(statement)
        expected = [(1, "a", None), (2, "b/c", None), (4, "a", "x"), (5, None, None)]
        for prefix in ("iceberg", "delta"):
            assert project.rows(f"FROM {prefix}.lab.t ORDER BY id") == expected
        project.cupel("maintain", "--older-than", "0s")
        assert trino.rows(f"SELECT * FROM {name}.lab.t ORDER BY id") == expected
        trino.rows(f"DROP TABLE {name}.lab.t")
        assert minio.names("warehouse/lab") == []
    finally:
        trino.rows(f"DROP CATALOG {name}")
