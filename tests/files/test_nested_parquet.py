"""A Parquet file with nested columns is adopted if it nests as Iceberg does."""

import pyarrow as pa
import pytest

POINT = pa.struct({"x": pa.int64(), "tags": pa.list_(pa.string())})
SCHEMA = pa.schema(
    {
        "point": POINT,
        "path": pa.list_(POINT),
        "counts": pa.map_(pa.string(), pa.float64()),
        "id": pa.int64(),
    }
)
POINTS = [{"x": 1, "tags": ["a", None]}, None, {"x": None, "tags": []}]
ROWS = [
    {"point": POINTS[0], "path": POINTS, "counts": [("a", 1.5), ("b", None)], "id": 10},
    {"point": None, "path": [], "counts": None, "id": 11},
    {"point": POINTS[2], "path": [None], "counts": [], "id": 12},
]


def adopted(project):
    folder = project.table_path("bronze.t")
    stored = {path.read_bytes() for path in folder.glob("_iceberg/data/**/*.parquet")}
    landed = sorted((project.root / "landing").iterdir())
    return [path.read_bytes() in stored for path in landed]


@pytest.fixture
def drifted(project):
    """Files that nest in the standard way, in an older way, and with a member more."""
    project.write("bronze/t.yml", {"from": "landing"})
    project.land("a.parquet", pa.Table.from_pylist(ROWS, SCHEMA))
    project.land("b.parquet", pa.Table.from_pylist(ROWS, SCHEMA), use_compliant_nested_type=False)
    project.run()
    project.land("c.parquet", [{"point": {"x": 2, "tags": ["z"], "y": 0.5}, "id": 20}])
    project.run()
    return project


def test_every_reader_takes_the_adopted_files(drifted, readers):
    assert adopted(drifted) == [True, False, True]
    found = drifted.rows("SELECT point.x, point.y, path[1].tags, counts['a'] FROM bronze.t")
    each = [(1, None, ["a", None], 1.5), (None, None, None, None), (None, None, None, None)]
    assert sorted(found, key=repr) == sorted([*each, *each, (2, 0.5, None, None)], key=repr)
    assert drifted.value("SELECT count(*) FROM bronze.t WHERE id > 11") == 3
    # Polars has no map type.
    readers.assert_agree("bronze.t", readers=["pyiceberg", "pyiceberg_folder", "delta"])
    drifted.cupel("verify", "--deep")


def test_trino_takes_them_in_both_formats(drifted, trino):
    query = (
        "SELECT id, point.x, point.y, element_at(path, 1).tags, element_at(counts, 'a') "
        "FROM {} ORDER BY id"
    )
    expected = [(10, 1, None, ["a", None], 1.5)] * 2 + [(11, None, None, None, None)] * 2
    expected += [(12, None, None, None, None)] * 2 + [(20, 2, 0.5, None, None)]
    for table in (trino.iceberg, trino.delta):
        found = trino.rows(query.format(table(drifted.table_path("bronze.t"))))
        assert list(map(tuple, found)) == expected
