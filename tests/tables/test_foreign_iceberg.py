"""Iceberg tables that others wrote read as their writers read them, or are refused by name."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable
from pyiceberg.transforms import DayTransform
from pyiceberg.types import LongType, StringType
from support.paths import DATA
from support.stack import unique_name

SAMPLES = DATA / "tables/iceberg"


def batch(ids):
    return pa.table(
        {
            "id": pa.array(ids, pa.int32()),
            "at": [datetime(1969, 12, 30 + i % 2) for i in ids],
            "name": [f"n{i}" for i in ids],
            "point": [{"x": i, "tags": ["a", None]} for i in ids],
        }
    )


@pytest.fixture
def catalog(tmp_path):
    catalog = SqlCatalog(
        "other", uri=f"sqlite:///{tmp_path}/other.db", warehouse=f"file://{tmp_path}/other"
    )
    catalog.create_namespace("db")
    return catalog


def scan(location):
    return f"iceberg_scan('{location}')"


@pytest.mark.parametrize("version", [1, 2])
def test_a_table_that_pyiceberg_evolved(catalog, readers, version):
    table = catalog.create_table("db.t", batch([0]).schema, properties={"format-version": version})
    table.append(batch(range(5)))
    with table.update_spec() as spec:
        spec.add_identity("at")
    table.append(batch(range(5, 10)))
    table.delete("id = 3 or id = 7")
    with table.update_schema() as schema:
        schema.update_column("id", LongType())
        schema.rename_column("point.x", "y")
        schema.delete_column("name")
    with table.update_schema() as schema:
        schema.add_column("name", StringType())
    with table.update_spec() as spec:
        spec.add_identity("id")
    table.append(pa.Table.from_pylist([{"id": 2**40, "name": "new"}], table.schema().as_arrow()))

    assert (
        readers.assert_same_rows(scan(table.location()), {"pyiceberg": table.scan().to_arrow()})
        == 9
    )
    query = f"SELECT id FROM {scan(table.metadata_location)} WHERE id = 5"
    stats = json.loads(readers.project.cupel("sql", "--stats", query).stderr)
    assert (stats["files_read"], stats["files_total"]) == (1, len(table.scan().plan_files()))


def test_files_without_field_ids_in_a_table_that_has_moved(catalog, readers, tmp_path):
    table = catalog.create_table("db.t", batch([0]).schema)
    folder = Path(table.location().removeprefix("file://"))
    pq.write_table(batch([1, 2]), folder / "added.parquet")
    table.add_files([str(folder / "added.parquet")])
    with table.update_schema() as schema:
        schema.rename_column("name", "label")
    expected = table.scan().to_arrow()
    shutil.move(folder, tmp_path / "moved")
    assert readers.assert_same_rows(scan(tmp_path / "moved"), {"pyiceberg": expected}) == 2


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"format-version":2', '"format-version":3', "format version 3"),
        ('"type":"timestamp"', '"type":"timestamp_ns"', "timestamp_ns"),
        ('"transform":"day"', '"transform":"zorder"', "zorder"),
        ('"name":"name"', '"name":"name","initial-default":"x"', "initial-default"),
        ('"schemas":[', '"schemas":{', "cannot read the Iceberg metadata"),
    ],
)
def test_what_is_not_read_is_named(catalog, project, old, new, named):
    table = catalog.create_table("db.t", batch([0]).schema)
    with table.update_spec() as spec:
        spec.add_field("at", DayTransform())
    path = Path(table.metadata_location.removeprefix("file://"))
    path.write_text(path.read_text().replace(old, new))
    assert named in project.cupel("sql", f"FROM {scan(path)}", code=1).stderr


def test_a_table_that_trino_changed(project, trino, minio):
    project.env |= minio.env
    name = f"iceberg.{unique_name()}"
    trino.rows(f"CREATE SCHEMA {name}")
    for statement in (
        f"CREATE TABLE {name}.t"
        f" WITH (location = '{minio.url}/t', partitioning = ARRAY['bucket(id, 2)'])"
        " AS SELECT id, 'n' || CAST(id AS VARCHAR) AS name FROM UNNEST(sequence(1, 20)) AS u(id)",
        f"DELETE FROM {name}.t WHERE id % 3 = 0",
        f"ALTER TABLE {name}.t RENAME COLUMN name TO label",
        f"UPDATE {name}.t SET label = 'changed' WHERE id < 5",
        f"CREATE TABLE {name}.o WITH (location = '{minio.url}/o', format = 'ORC')"
        " AS SELECT 1 AS id",
    ):
        trino.rows(statement)
    query = "SELECT id, label FROM {} ORDER BY id"
    assert project.rows(query.format(scan(f"{minio.url}/t"))) == trino.rows(
        query.format(f"{name}.t")
    )
    assert "ORC" in project.cupel("sql", f"FROM {scan(minio.url + '/o')}", code=1).stderr


@pytest.mark.real_data
@pytest.mark.parametrize(
    "path",
    [
        "hive_partitioned_table/metadata/v4.metadata.json",
        "name_mapping/warehouse_1/mydb/t1/metadata/v6.metadata.json",
        "name_mapping/warehouse_1/mydb/t1/metadata/v7.metadata.json",
        "iceberg_v1_repro/repro/merch_v1/metadata/00003-8d01e4aa-d143-49c9-898e-b5e477577b70.metadata.json",
    ],
)
def test_samples_read_as_in_pyiceberg(readers, monkeypatch, path):
    monkeypatch.chdir(SAMPLES)
    expected = StaticTable.from_metadata(f"data/persistent/{path}").scan().to_arrow()
    assert (
        readers.assert_same_rows(scan(SAMPLES / "data/persistent" / path), {"pyiceberg": expected})
        > 0
    )


@pytest.mark.real_data
def test_samples_that_pyiceberg_cannot_read(project):
    tables = SAMPLES / "data/persistent"
    deleted = scan(tables / "equality_deletes/warehouse/mydb/mytable")
    assert project.rows(f"SELECT id FROM {deleted} ORDER BY id") == [(4,), (5,)]
    partitioned = scan(tables / "equality_deletes/warehouse/mydb/mytable_partitioned")
    assert project.rows(f"SELECT id FROM {partitioned} ORDER BY id") == [(1,), (4,), (5,)]
    # Its files leave out the partition column.
    zoned = scan(tables / "partition_timestamptz/default.db/partition_timestamptz")
    assert project.rows(f"SELECT user_id FROM {zoned} WHERE partition_col > '2023-06-01'") == [
        (67890,)
    ]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["snapshots", 0, "snapshot-id"], 2**64 + 5),
        (["snapshots", 0, "sequence-number"], 2**63),
        (["snapshots", 0, "manifest-list"], 7),
        (["snapshot-log", 0, "timestamp-ms"], "noon"),
        (["snapshots"], "none"),
        (["current-snapshot-id"], 10**30),
        (["refs", "main", "snapshot-id"], 2**63),
        (["schemas", 0, "fields", 0, "id"], 2**32 + 1),
        (["schemas", 0, "fields", 0, "type"], 5),
        (["partition-specs"], {}),
        (["location"], None),
    ],
)
def test_an_error_names_the_file_and_the_field(catalog, project, path, value):
    table = catalog.create_table("db.t", batch([0]).schema)
    table.append(batch([1]))
    file = Path(table.metadata_location.removeprefix("file://"))
    part = metadata = json.loads(file.read_text())
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    file.write_text(json.dumps(metadata))
    said = project.cupel("sql", f"FROM {scan(file)}", code=1).stderr
    assert str(file) in said and f'the field "{path[-1]}"' in said
