"""The Delta mirror, as delta-rs, Polars and Trino read it."""

import datetime
import json
import shutil
from decimal import Decimal

import pytest
from support.delta_rs import DeltaRsError

MERGE_ON_READ = "ALTER TABLE s.t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');"


@pytest.fixture(autouse=True)
def schema(project):
    project.execute("CREATE SCHEMA s")


def log(project):
    return project.table_path("s.t") / "_delta_log"


def actions(project, kind):
    lines = (
        line for f in sorted(log(project).glob("*.json")) for line in f.read_text().split("\n")
    )
    return [action[kind] for action in map(json.loads, filter(None, lines)) if kind in action]


def agree(readers, where=(), others=("delta", "polars")):
    """Our own Delta reader too."""
    project = readers.project
    different = "SELECT count(*) FROM (FROM {}.s.t EXCEPT ALL FROM {}.s.t)"
    assert project.rows(
        f"{different.format('delta', 'iceberg')} UNION ALL {different.format('iceberg', 'delta')}"
    ) == [(0,), (0,)]
    return readers.assert_agree("s.t", where, readers=others)


# Statements that make s.t, the reader features that it then needs, and its partition columns.
TABLES = {
    "plain": ("CREATE TABLE s.t AS SELECT range AS id, 'x' AS v FROM range(5)", [], []),
    "empty": ("CREATE TABLE s.t (id BIGINT NOT NULL)", [], []),
    "no_zone": (
        "CREATE TABLE s.t AS SELECT 1 AS id, TIMESTAMP '1969-12-31 23:59:59.9995' AS v",
        ["timestampNtz"],
        [],
    ),
    "nested": (
        "CREATE TABLE s.t AS SELECT 1 AS id, {a: 1, b: [{c: 'x'}]} AS v, MAP {'k': 1.5} AS m",
        [],
        [],
    ),
    "deleted": (
        f"""CREATE TABLE s.t AS SELECT range AS id FROM range(70000); {MERGE_ON_READ}
        DELETE FROM s.t WHERE id % 3 = 0; INSERT INTO s.t VALUES (-1), (-2);
        DELETE FROM s.t WHERE id BETWEEN 100 AND 69000 OR id = -1""",
        ["deletionVectors"],
        [],
    ),
    "added_dropped_widened": (
        """CREATE TABLE s.t AS SELECT 1 AS id, 0.1::FLOAT AS f, 1.5::DECIMAL(4, 1) AS d, 0 AS gone;
        ALTER TABLE s.t ADD COLUMN v VARCHAR; ALTER TABLE s.t DROP COLUMN gone;
        ALTER TABLE s.t ALTER COLUMN id TYPE BIGINT; ALTER TABLE s.t ALTER COLUMN f TYPE DOUBLE;
        ALTER TABLE s.t ALTER COLUMN d TYPE DECIMAL(20, 1);
        INSERT INTO s.t VALUES (5000000000, 0.5, 2.5, 'y')""",
        [],
        [],
    ),
    "renamed": (
        """CREATE TABLE s.t AS SELECT 1 AS id, 'old' AS a, 'dropped' AS c;
        ALTER TABLE s.t RENAME COLUMN a TO b; ALTER TABLE s.t ADD COLUMN a VARCHAR;
        ALTER TABLE s.t DROP COLUMN c; ALTER TABLE s.t ADD COLUMN c VARCHAR;
        INSERT INTO s.t VALUES (2, 'b', 'a', 'c')""",
        ["columnMapping"],
        [],
    ),
    "partitioned": (
        """CREATE TABLE s.t (id INT, k VARCHAR, d DATE) PARTITIONED BY (k, d);
        INSERT INTO s.t VALUES (1, 'a/b c%20=é+#?', '1960-01-01'), (2, NULL, NULL)""",
        [],
        ["k", "d"],
    ),
    "empty_text_partition": (
        """CREATE TABLE s.t (id INT, k VARCHAR) PARTITIONED BY (k);
        INSERT INTO s.t VALUES (1, 'a'), (2, NULL); INSERT INTO s.t VALUES (3, '')""",
        [],
        [],
    ),
    "hidden_partitions": (
        """CREATE TABLE s.t (id INT, k VARCHAR, d DATE) PARTITIONED BY (k, month(d));
        INSERT INTO s.t VALUES (1, 'a', '2026-01-01'), (2, 'b', '2026-02-01')""",
        [],
        [],
    ),
    "mixed_partitions": (
        """CREATE TABLE s.t (id INT, k VARCHAR, j INT) PARTITIONED BY (k);
        INSERT INTO s.t VALUES (1, 'a', 1); ALTER TABLE s.t SET PARTITIONED BY (j);
        INSERT INTO s.t VALUES (2, 'b', 2)""",
        [],
        [],
    ),
    "checkpointed": (
        f"""CREATE TABLE s.t (id INT, k VARCHAR) PARTITIONED BY (k); {MERGE_ON_READ}
        ALTER TABLE s.t SET TBLPROPERTIES ('delta.checkpointInterval' = '2');
        INSERT INTO s.t VALUES (1, 'a'), (2, 'a'), (3, NULL); DELETE FROM s.t WHERE id = 2;
        INSERT INTO s.t VALUES (4, 'b'); INSERT INTO s.t VALUES (5, 'b')""",
        ["deletionVectors"],
        [],
    ),
    "partitioned_and_checkpointed": (
        """CREATE TABLE s.t (id INT, k VARCHAR) PARTITIONED BY (k)
        WITH (delta.checkpointInterval = '1');
        INSERT INTO s.t VALUES (1, 'a'), (2, 'a'), (3, NULL); DELETE FROM s.t WHERE id = 1""",
        [],
        ["k"],
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_uses_just_the_features_that_it_needs(project, readers, name):
    statements, features, partition_columns = TABLES[name]
    project.execute(statements)
    assert actions(project, "protocol")[-1].get("readerFeatures", []) == features
    assert actions(project, "metaData")[-1]["partitionColumns"] == partition_columns
    # Polars has no map type, widens no decimal and maps no column.
    plain = name not in ("nested", "added_dropped_widened", "renamed")
    for where in ((), [("id", ">", 1)]):
        agree(readers, where, ("delta", "polars") if plain else ("delta",))
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("name", TABLES)
def test_trino_reads_in_delta_what_it_reads_in_iceberg(project, trino, name):
    project.execute(TABLES[name][0])
    folder = project.table_path("s.t")
    delta, iceberg = trino.delta(folder), trino.iceberg(folder)
    for where in ("true", "id > 1"):
        rows = trino.rows(f"SELECT * FROM {delta} WHERE {where} ORDER BY id")
        assert rows == trino.rows(f"SELECT * FROM {iceberg} WHERE {where} ORDER BY id")
        assert len(rows) == project.value(f"SELECT count(*) FROM s.t WHERE {where}")


UTC = datetime.UTC
# A type, and values of it that have a file each, as SQL and as Python.
EDGES = {
    "DOUBLE": {"0.1": 0.1, "'inf'": float("inf"), "'-inf'": float("-inf"), "1e300": 1e300},
    "DECIMAL(38, 2)": {
        "-0.05": Decimal("-0.05"),
        "12345678901234567890.11": Decimal("12345678901234567890.11"),
    },
    "BIGINT": {"9007199254740993": 9007199254740993, "-9223372036854775807": -(2**63) + 1},
    "VARCHAR": {f"'{text}'": text for text in ("", "é" * 80, "\U0010ffff" * 40, 'a"\\\tb')},
    "DATE": {"'1901-02-03'": datetime.date(1901, 2, 3), "'9999-12-31'": datetime.date.max},
    "TIMESTAMP": {
        "'2026-01-01 00:00:00.000501'": datetime.datetime(2026, 1, 1, 0, 0, 0, 501),
        "'1969-12-31 23:59:59.999499'": datetime.datetime(1969, 12, 31, 23, 59, 59, 999499),
    },
    "TIMESTAMPTZ": {
        "'2026-01-01 00:00:00.000501+00'": datetime.datetime(2026, 1, 1, 0, 0, 0, 501, UTC)
    },
}


def create_edges(project, type_name):
    inserts = "".join(f"INSERT INTO s.t VALUES ({text});" for text in (*EDGES[type_name], "NULL"))
    project.execute(f'CREATE TABLE s.t ("a b" {type_name}); {inserts}')


@pytest.mark.parametrize("type_name", EDGES)
def test_statistics_lose_no_row(project, readers, type_name):
    create_edges(project, type_name)
    for text, value in (EDGES[type_name] | {"NULL": None}).items():
        assert len(readers.polars("s.t", [("a b", "=", value)])) == 1
        test = "IS NULL" if value is None else f"= CAST('{text.strip("'")}' AS {type_name})"
        assert project.value(f'SELECT count(*) FROM delta.s.t WHERE "a b" {test}') == 1
        if not isinstance(value, Decimal):  # DataFusion would read its literal as a double.
            assert len(readers.delta("s.t", [("a b", "=", value)])) == 1


@pytest.mark.parametrize("type_name", [name for name in EDGES if name != "TIMESTAMPTZ"])
def test_statistics_lose_no_row_in_trino(project, trino, type_name):
    create_edges(project, type_name)
    table = trino.delta(project.table_path("s.t"))
    for text in EDGES[type_name]:
        literal = text.strip("'").replace("inf", "Infinity")
        cast = f"CAST('{literal}' AS {type_name.replace('TIMESTAMP', 'TIMESTAMP(6)')})"
        assert trino.value(f'SELECT count(*) FROM {table} WHERE "a b" = {cast}') == 1


def test_a_dot_in_a_name_is_no_path(project, readers):
    project.execute('CREATE TABLE s.t AS SELECT 1 AS "a.b", {b: 2} AS a')
    [add] = actions(project, "add")
    assert json.loads(add["stats"])["minValues"] == {"a.b": 1, "a": {"b": 2}}
    assert project.value('SELECT count(*) FROM delta.s.t WHERE "a.b" = 1 AND a.b = 2') == 1
    agree(readers)


def test_a_file_with_nan_has_no_bounds_and_the_others_are_skipped(project):
    project.execute(
        "CREATE TABLE s.t (x DOUBLE); INSERT INTO s.t VALUES (1), ('nan');"
        "INSERT INTO s.t VALUES (2)"
    )
    assert [json.loads(add["stats"])["maxValues"] for add in actions(project, "add")] == [
        {},
        {"x": 2.0},
    ]
    result = project.cupel("sql", "--stats", "--format", "json", "FROM delta.s.t WHERE x < 1.5")
    assert json.loads(result.stderr)["files_read"] == 1
    assert project.value("SELECT count(*) FROM delta.s.t WHERE x > 5") == 1


def test_other_writers_refuse_the_mirror(project, delta_rs):
    project.execute(TABLES["plain"][0])
    with pytest.raises(DeltaRsError, match="cupelManaged"):
        delta_rs.execute("deltalake.DeltaTable(path).delete('id = 1')", path=log(project).parent)
    project.cupel("verify")


def test_a_checkpoint_comes_every_hundred_commits(project, readers):
    project.execute("CREATE TABLE s.t (id INT);" + "INSERT INTO s.t VALUES (1);" * 101)
    assert [file.name for file in log(project).glob("*.parquet")] == [
        f"{100:020}.checkpoint.parquet"
    ]
    for version in range(100):
        (log(project) / f"{version:020}.json").unlink()
    assert agree(readers) == 101


def test_old_versions_go_with_their_snapshots(project, readers):
    project.execute(
        f"CREATE TABLE s.t AS SELECT range AS id FROM range(10); {MERGE_ON_READ}"
        + "".join(f"DELETE FROM s.t WHERE id = {id};" for id in range(4))
    )
    assert [len(readers.delta("s.t", version=v)) for v in range(6)] == [10, 10, 9, 8, 7, 6]
    project.cupel("maintain", "--keep-snapshots", 3)
    assert actions(project, "commitInfo")[-1]["operation"] == "OPTIMIZE"
    assert not actions(project, "add")[-1]["dataChange"]
    assert [int(file.stem) for file in sorted(log(project).glob("*.json"))] == [4, 5, 6]
    assert [len(readers.delta("s.t", version=v)) for v in (4, 5, 6)] == [7, 6, 6]
    assert len(list(log(project).parent.glob("*.bin"))) == 2
    project.cupel("verify", "--deep")


def test_a_mirror_is_made_when_delta_is_switched_on(project, readers):
    project.write("cupel.yml", {"name": "test", "formats": ["iceberg"]})
    project.execute(TABLES["checkpointed"][0])
    assert not log(project).exists()
    project.cupel("verify")
    project.write("cupel.yml", {"name": "test"})
    assert agree(readers) == 4


def test_trino_finds_another_writers_columns_by_id(project, readers, trino):
    project.execute(TABLES["renamed"][0])
    table = readers.catalog.load_table("s.t")
    table.append(table.scan("id = 2").to_arrow())
    expected = project.rows("SELECT id, a, b, c FROM s.t ORDER BY id")
    mirror = trino.delta(project.table_path("s.t"))
    assert trino.rows(f"SELECT id, a, b, c FROM {mirror} ORDER BY id") == expected


def test_a_log_that_is_started_again_sheds_unneeded_features(project, readers):
    project.execute(TABLES["checkpointed"][0])
    project.cupel("maintain")
    shutil.rmtree(log(project))
    project.cupel("repair")
    assert actions(project, "protocol")[-1]["minReaderVersion"] == 1
    assert agree(readers) == 4


def test_rows_that_another_iceberg_writer_adds_after_a_rename(project, readers):
    project.execute(TABLES["renamed"][0])
    table = readers.catalog.load_table("s.t")
    table.append(table.scan("id = 2").to_arrow())
    assert project.value("SELECT count(*) FROM delta.s.t WHERE (a, b, c) = ('a', 'b', 'c')") == 2
    assert actions(project, "metaData")[-1]["configuration"]["delta.columnMapping.mode"] == "id"
    project.cupel("maintain")
    assert actions(project, "metaData")[-1]["configuration"]["delta.columnMapping.mode"] == "name"
    assert agree(readers, others=("delta",)) == 3
