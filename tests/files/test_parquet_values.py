"""Parquet from any writer lands with the values that pyarrow reads, in both formats."""

import datetime as dt
import gzip
import json
import math
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.paths import DATA

SAMPLES = sorted((DATA / "parquet").glob("*.parquet"))
PROVENANCE = ["_source_file", "_ingested_at", "_load_id"]


def plain(value):
    """A value apart from the type that holds it."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None)
    return value


def in_micros(data_type):
    """The type with integers for its timestamps, whose years may run past what Python holds."""
    if pa.types.is_struct(data_type):
        return pa.struct([(field.name, in_micros(field.type)) for field in data_type])
    return pa.int64() if pa.types.is_timestamp(data_type) else data_type


def rows_of(table):
    return table.cast(pa.schema(in_micros(pa.struct(table.schema)))).to_pylist()


def assert_lands(project, readers, expected, read=pa.Table.to_pylist, by=("pyiceberg", "delta")):
    project.write("bronze/t.yml", {"from": "landing"})
    project.run()
    for reader in by:
        found = getattr(readers, reader)("bronze.t").drop_columns(PROVENANCE)
        assert plain(read(found)) == plain(expected), reader
    readers.assert_agree("bronze.t", readers=by)
    assert project.rows("FROM delta.bronze.t") == project.rows("FROM iceberg.bronze.t")


@pytest.mark.real_data
@pytest.mark.parametrize("path", SAMPLES or [DATA / "parquet"], ids=lambda path: path.stem)
def test_sample(project, readers, path):
    project.land(path.name, path)
    expected = rows_of(pq.read_table(path, coerce_int96_timestamp_unit="us"))
    if path.stem == "int96_from_spark":
        # Spark wrote the year 290000 here, which overflows in pyarrow.
        expected[-1]["a"] = 9089380393200000000
    # PyIceberg reads a NULL map inside a struct as an empty one.
    by = ["delta"] if path.stem == "nullable.impala" else ["pyiceberg", "delta"]
    assert_lands(project, readers, expected, rows_of, by)


def test_types_that_neither_format_has(project, readers):
    identifier = uuid.UUID(int=7)
    columns = {
        "u8": (pa.array([255], pa.uint8()), 255),
        "u32": (pa.array([2**32 - 1], pa.uint32()), 2**32 - 1),
        "u64": (pa.array([2**64 - 1], pa.uint64()), Decimal(2**64 - 1)),
        "millis": (
            pa.array([-1], pa.timestamp("ms")),
            dt.datetime(1969, 12, 31, 23, 59, 59, 999000),
        ),
        "whole": (pa.array([1000], pa.timestamp("ns")), dt.datetime(1970, 1, 1, 0, 0, 0, 1)),
        "time": (pa.array([dt.time(8, 30)]), "08:30:00"),
        "uuid": (pa.array([identifier.bytes], pa.uuid()), str(identifier)),
        "fixed": (pa.array([b"\xff\x00"], pa.binary(2)), b"\xff\x00"),
        "nested": (
            pa.array([[1]], pa.list_(pa.timestamp("ns"))),
            ["1970-01-01 00:00:00.000000001"],
        ),
        "listed": (pa.array([[2**64 - 1]], pa.list_(pa.uint64())), [Decimal(2**64 - 1)]),
    }
    project.land("a.parquet", {name: array for name, (array, _) in columns.items()})
    assert_lands(project, readers, [{name: value for name, (_, value) in columns.items()}])


@pytest.mark.parametrize("form", ["naive", "zoned", "int96"])
def test_nanoseconds_get_a_column_of_their_own(project, readers, form):
    at = pa.array([1_000_000_123, -1], pa.timestamp("ns", "UTC" if form == "zoned" else None))
    project.land("a.parquet", {"at": at}, use_deprecated_int96_timestamps=form == "int96")
    rows = [
        {"at": dt.datetime(1970, 1, 1, 0, 0, 1), "at_nanos": 123},
        {"at": dt.datetime(1969, 12, 31, 23, 59, 59, 999999), "at_nanos": 999},
    ]
    assert_lands(project, readers, rows)


def test_a_decimal_that_would_be_rounded_is_refused(project):
    project.write("bronze/t.yml", {"from": "landing"})
    project.land("a.parquet", {"x": pa.array([Decimal("1" * 45)], pa.decimal256(50, 0))})
    assert '"x" is a decimal of more than 38 digits' in project.cupel("run", code=1).stderr


def test_field_ids_of_its_own_mean_nothing(project, readers):
    fields = [
        pa.field(name, pa.int64(), metadata={"PARQUET:field_id": field_id})
        for name, field_id in (("a", "2"), ("b", "1"))
    ]
    project.land("a.parquet", pa.table([[10], [20]], pa.schema(fields)))
    assert_lands(project, readers, [{"a": 10, "b": 20}])


def test_names_that_clash(project, readers):
    project.land("a.parquet", pa.table([[1], [2], [3]], names=["ID", "id", "_load_id"]))
    assert_lands(project, readers, [{"ID_2": 1, "id": 2, "_load_id_2": 3}])


def test_packed_parquet(project, readers):
    path = project.land("a.parquet", {"x": [1]})
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert_lands(project, readers, [{"x": 1}])


def test_a_footer_that_hides_nan_loses_no_row(project, readers):
    project.land("a.parquet", {"x": [1.0, math.nan]})
    assert_lands(project, readers, [{"x": 1.0}, {"x": math.nan}])
    assert project.value("SELECT count(*) FROM bronze.t WHERE isnan(x)") == 1


POINT = bytes.fromhex("0101000000" + "0000000000000840" + "0000000000001040")


def test_geometry_is_wkb(project, readers):
    path = project.land("a.parquet", b"")
    duckdb.connect().execute(
        "COPY (SELECT g, [g] AS many FROM (SELECT 'POINT(3 4)'::GEOMETRY AS g))"
        " TO ? (GEOPARQUET_VERSION 'V2')",
        [str(path)],
    )
    assert_lands(project, readers, [{"g": POINT, "many": [POINT]}])


def test_geoparquet_of_the_first_version(project, readers):
    columns = {"g": {"encoding": "WKB", "geometry_types": []}}
    geo = json.dumps({"version": "1.0.0", "primary_column": "g", "columns": columns})
    project.land("a.parquet", pa.table({"g": [POINT, None]}, metadata={"geo": geo}))
    assert_lands(project, readers, [{"g": POINT}, {"g": None}])
    assert project.value("SELECT typeof(g) FROM bronze.t LIMIT 1") == "BLOB"


def test_a_map_without_values_is_a_list(project, readers):
    path = project.land("a.parquet", {"tags": [[1, 2], []]}, store_schema=False)
    # The footer's LIST becomes MAP, as a converted type and as a logical one.
    content = path.read_bytes()
    assert content.count(b"\x15\x06\x4c\x3c") == 1
    path.write_bytes(content.replace(b"\x15\x06\x4c\x3c", b"\x15\x02\x4c\x2c"))
    assert_lands(project, readers, [{"tags": [1, 2]}, {"tags": []}])


def test_what_cannot_be_decoded_is_refused_by_name(project):
    project.write("bronze/t.yml", {"from": "landing"})
    project.land("split.parquet", {"n": [1, 2]}, use_dictionary=False, use_byte_stream_split=True)
    path = project.land("lz4.parquet", {"m": [1, 2]}, compression="lz4")
    # The codec after the column's path goes from LZ4_RAW to LZ4.
    path.write_bytes(path.read_bytes().replace(b"\x01m\x15\x0e", b"\x01m\x15\x0a"))
    said = project.cupel("run", code=1).stderr
    assert 'column "n" is encoded as BYTE_STREAM_SPLIT' in said
    assert 'column "m" is packed with the legacy codec LZ4' in said
    assert "save it with zstd" in said
