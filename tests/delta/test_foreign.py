"""Delta tables that others wrote, read as their writers read them."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from support.paths import DATA

SAMPLES = (
    "checkpoint-v2-table",
    "delta-0.8.0-null-partition",
    "delta-0.8.0-special-partition",
    "delta-2.2.0-partitioned-types",
    "simple_table_with_checkpoint",
    "table-with-dv-small",
    "table_with_column_mapping",
    "table_with_edge_timestamps",
)


def same_as_delta_rs(readers, folder, where=""):
    theirs = readers.delta_rs.query(folder, f"SELECT * FROM t {where}")
    return readers.assert_same_rows(f"delta_scan('{folder}') {where}", {"delta-rs": theirs})


@pytest.fixture
def table(tmp_path, delta_rs):
    """Three commits by delta-rs."""
    folder = tmp_path / "table"
    delta_rs.execute(
        """
        for n in range(3):
            deltalake.write_deltalake(path, pa.table({"id": [n], "v": [str(n)]}), mode="append")
        """,
        path=folder,
    )
    return folder


def commit(folder, version, *actions):
    lines = "".join(json.dumps(action) + "\n" for action in actions)
    (folder / "_delta_log" / f"{version:020}.json").write_text(lines)


def refusal(project, folder):
    return project.cupel("sql", f"FROM delta_scan('{folder}')", code=1).stderr


@pytest.mark.real_data
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample(readers, name):
    folder = DATA / "tables/delta" / name
    if name == "table_with_edge_timestamps":  # delta-rs takes the year 9999 through nanoseconds.
        query = f"SELECT year(BIG_DATE), SOME_VALUE FROM delta_scan('{folder}') ORDER BY 2"
        assert readers.project.rows(query) == [(9999, 1), (9999, 2)]
    else:
        assert same_as_delta_rs(readers, folder) > 0


@pytest.mark.real_data
def test_a_version_2_checkpoint_stands_for_the_commits_before_it(readers, tmp_path):
    folder = shutil.copytree(DATA / "tables/delta/checkpoint-v2-table", tmp_path / "copy")
    rows = same_as_delta_rs(readers, folder)
    (folder / "_delta_log").chmod(0o755)
    for version in range(8):
        (folder / "_delta_log" / f"{version:020}.json").unlink()
    assert readers.project.value(f"SELECT count(*) FROM delta_scan('{folder}')") == rows


@pytest.mark.parametrize("partition", [None, "text", "day", "at", "flag", "money", "real"])
def test_a_table_that_delta_rs_changed(readers, tmp_path, partition):
    folder = tmp_path / "table"
    readers.delta_rs.execute(
        """
        import datetime, decimal

        def rows(ids):
            def column(make, type=None):
                return pa.array([None if i % 5 == 4 else make(i % 4) for i in ids], type)

            return pa.table({
                "id": list(ids),
                "text": column(lambda i: ["a b", "é/%20", "x=y", "z" * 70][i]),
                "day": column(lambda i: datetime.date(1968 + i, 2, 3)),
                "at": column(lambda i: datetime.datetime(1968 + i, 2, 3, 4, 5, 6, 789012)),
                "flag": column(lambda i: i % 2 == 0),
                "money": column(lambda i: decimal.Decimal(f"{i}.25"), pa.decimal128(9, 2)),
                "real": column(lambda i: i / 10),
                "small": column(lambda i: i, pa.int8()),
                "nested": column(lambda i: {"a": [i], "b": str(i)}),
            })

        deltalake.write_deltalake(path, rows(range(20)), partition_by=partition)
        table = deltalake.DeltaTable(path)
        table.delete("id % 7 = 0")
        table.update({"small": "small + 10"}, predicate="id > 15")
        table.create_checkpoint()
        wider = rows(range(20, 30)).append_column("late", pa.array(range(10)))
        deltalake.write_deltalake(path, wider, mode="append", schema_mode="merge")
        """,
        path=folder,
        partition=partition,
    )
    assert same_as_delta_rs(readers, folder) == 27
    query = f"SELECT count(*) FILTER ({{0}}) FROM delta_scan('{folder}')"
    query += f" UNION ALL SELECT count(*) FROM delta_scan('{folder}') WHERE {{0}}"
    for test in (
        f"text = '{'z' * 70}'",
        "\"at\" >= TIMESTAMP '1971-02-03 04:05:06.789012'",
        "\"at\" <= TIMESTAMP '1968-02-03 04:05:06.789012'",
        "day IS NULL",
        'money = 3.25 AND "real" = 0.3::DOUBLE AND NOT flag',
        "late IS NULL",
    ):
        [(unpruned,), (pruned,)] = readers.project.rows(query.format(test))
        assert pruned == unpruned > 0


@pytest.mark.parametrize("mapping", ["NONE", "NAME", "ID"])
def test_a_table_that_trino_changed(project, trino, minio, mapping):
    project.env = minio.env
    table = f"delta.foreign.t_{minio.prefix}"
    trino.rows("CREATE SCHEMA IF NOT EXISTS delta.foreign")
    trino.rows(
        f"CREATE TABLE {table} (id BIGINT, k VARCHAR, money DECIMAL(9, 2), r ROW(a INT))"
        f" WITH (location = '{minio.url}/t', partitioned_by = ARRAY['k'], checkpoint_interval = 2,"
        f" column_mapping_mode = '{mapping}')"
    )
    trino.rows(
        f"INSERT INTO {table} VALUES (1, 'a b', -1.5, ROW(1)),"
        " (2, NULL, 2, NULL), (3, 'a b', 3, ROW(3))"
    )
    trino.rows(f"UPDATE {table} SET money = money * 2 WHERE id = 1")
    if mapping != "NONE":
        trino.rows(f"ALTER TABLE {table} RENAME COLUMN money TO cash")
        trino.rows(f"ALTER TABLE {table} ADD COLUMN money INT")
    trino.rows(f"DELETE FROM {table} WHERE id = 2")
    query = "SELECT id, k, money, r.a FROM {} ORDER BY id"
    ours = project.sql(query.format(f"delta_scan('{minio.url}/t')"), exact=True)
    assert [tuple(row.values()) for row in ours] == trino.rows(query.format(table))
    assert len(ours) == 2
    trino.rows(f"DROP TABLE {table}")


@pytest.mark.parametrize(
    ("protocol", "named"),
    [
        ({"minReaderVersion": 4}, "reader version 4"),
        ({"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}, "catalogManaged"),
    ],
)
def test_a_feature_that_we_do_not_read_is_named(project, table, protocol, named):
    commit(table, 3, {"protocol": protocol | {"minWriterVersion": 7}})
    assert named in refusal(project, table)


def test_a_type_that_we_do_not_read_is_named(project, table):
    schema = {"type": "struct", "fields": [{"name": "v", "type": "variant", "nullable": True}]}
    commit(table, 3, {"metaData": {"id": "x", "schemaString": json.dumps(schema)}})
    assert 'column "v" has the Delta type variant' in refusal(project, table)


@pytest.mark.parametrize("content", [None, "", '{"add":{"path":"x"}}', '{"add":'])
def test_a_damaged_log_is_never_read_in_part(project, table, content):
    file = table / "_delta_log" / f"{1:020}.json"
    if content is None:
        file.unlink()
    else:
        file.write_text(content)
    assert str(file) in refusal(project, table)


def test_a_widened_column(project, table):
    def field(type_name, **metadata):
        return {"name": "id", "type": type_name, "nullable": True, "metadata": metadata}

    change = {"delta.typeChanges": [{"fromType": "long", "toType": "decimal(22,2)"}]}
    schema = {"type": "struct", "fields": [field("decimal(22,2)", **change)]}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["typeWidening"]}
    commit(
        table,
        3,
        {"protocol": protocol},
        {"metaData": {"id": "x", "schemaString": json.dumps(schema)}},
    )
    assert project.rows(f"SELECT id::VARCHAR FROM delta_scan('{table}') WHERE id > 1") == [
        ("2.00",)
    ]


def test_a_folder_without_a_log(project, tmp_path):
    assert "there is no Delta table" in refusal(project, tmp_path)


def test_a_checkpoint_in_parts_counts_only_when_whole(readers, table):
    readers.delta_rs.execute("deltalake.DeltaTable(path).create_checkpoint()", path=table)
    log = table / "_delta_log"
    whole = log / f"{2:020}.checkpoint.parquet"
    rows = pq.read_table(whole)
    whole.unlink()
    count = f"SELECT count(*) FROM delta_scan('{table}')"
    pq.write_table(rows[:2], log / f"{2:020}.checkpoint.{1:010}.{2:010}.parquet")
    assert readers.project.value(count) == 3
    pq.write_table(rows[2:], log / f"{2:020}.checkpoint.{2:010}.{2:010}.parquet")
    (log / f"{0:020}.json").unlink()
    assert readers.project.value(count) == 3


@pytest.mark.parametrize(
    ("action", "field"),
    [
        ({"add": {"path": "a.parquet", "size": 2**64 - 1}}, "size"),
        ({"add": {"path": 5, "size": 1}}, "path"),
        ({"protocol": {"minReaderVersion": 1}}, "minWriterVersion"),
        ({"metaData": {"id": "x", "schemaString": '{"fields": [{"name": 1}]}'}}, "name"),
    ],
)
def test_an_error_names_the_log_and_the_field(project, table, action, field):
    commit(table, 3, action)
    said = refusal(project, table)
    assert str(table / "_delta_log") in said and f'the field "{field}"' in said
