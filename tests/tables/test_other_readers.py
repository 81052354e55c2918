"""What Spark needs of a table by the letter of the specs, and what ClickHouse reads of one."""

import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import clickhouse, orders
from support.readers import CLICKHOUSE


def live_files(readers, table):
    tasks = readers.catalog.load_table(table).scan().plan_files()
    return [task.file.file_path.removeprefix("file://") for task in tasks]


def stored_types(readers, table, column):
    return {pq.read_schema(file).field(column).type for file in live_files(readers, table)}


@pytest.mark.parametrize("order", ["narrow first", "wide first", "together"])
def test_no_bronze_file_is_narrower_than_its_table(project, readers, order):
    types = [
        (pa.int32(), pa.float32(), pa.decimal128(4, 2)),
        (pa.int64(), pa.float64(), pa.decimal128(20, 2)),
    ]
    for turn in (1, 0) if order == "wide first" else (0, 1):
        values = zip("ifd", (turn, 0.5, Decimal("1.25")), types[turn], strict=True)
        project.land(f"{turn}.parquet", {name: pa.array([x], kind) for name, x, kind in values})
        project.write("bronze/t.yml", {"from": "landing"})
        if order != "together" or turn == 1:
            project.run()
    for column, wide in zip("ifd", types[1], strict=True):
        assert stored_types(readers, "bronze.t", column) == {wide}
    assert readers.assert_agree("bronze.t") == 2
    project.cupel("verify", "--deep")


def test_an_update_rewrites_the_files_of_a_widened_column(project, readers):
    project.execute(
        "CREATE TABLE t AS SELECT 1 AS x; ALTER TABLE t ALTER x TYPE BIGINT; UPDATE t SET x = x"
    )
    assert stored_types(readers, "main.t", "x") == {pa.int64()}


@pytest.mark.parametrize(
    ("value", "encoding"),
    [
        (7, "DELTA_BINARY_PACKED"),
        ("text", "DELTA_LENGTH_BYTE_ARRAY"),
        ("text", "DELTA_BYTE_ARRAY"),
        (True, "RLE"),
        (True, "PLAIN"),
    ],
)
def test_only_common_encodings_are_adopted(project, readers, value, encoding):
    project.write("bronze/t.yml", {"from": "landing"})
    landed = project.land(
        "a.parquet", {"x": [value] * 3}, use_dictionary=False, column_encoding=encoding
    )
    project.run()
    [file] = live_files(readers, "bronze.t")
    with open(file, "rb") as stored:
        assert (stored.read() == landed.read_bytes()) == (encoding == "PLAIN")
    used = set(pq.read_metadata(file).row_group(0).column(0).encodings)
    assert "PLAIN" in used and used <= {"PLAIN", "RLE", "RLE_DICTIONARY"}
    assert readers.assert_agree("bronze.t") == 3


def test_no_folder_is_named_like_a_data_file(project, readers):
    project.write("bronze/t.yml", {"from": "landing"}).land("a.parquet", {"x": [1]})
    project.run()
    assert [path.is_file() for path in project.table_path("bronze.t").rglob("*.parquet")] == [True]
    readers.assert_agree("bronze.t")


@pytest.mark.long
def test_clickhouse(project, readers):
    orders.define(project).land("a.parquet", orders.FIRST)
    project.run()
    project.land("b.parquet", orders.SECOND)
    project.run()
    for table in ("silver.orders", "gold.takings"):
        assert readers.assert_agree(table, readers=CLICKHOUSE) > 0
    readers.assert_agree("bronze.orders", readers=["clickhouse_delta"])
    assert readers.clickhouse("bronze.orders")["_load_id"].null_count > 0  # As `connect` warns.

    [file] = json.loads(project.cupel("connect", "clickhouse", "--json").stdout)["files"]
    for table in ("bronze.orders", "gold.takings"):
        rows = clickhouse.query(f"SELECT * FROM {table}", project.root, before=file["text"])
        readers.assert_same_rows(table, {"clickhouse": rows})
