"""`cupel maintain` changes no row, and removes no file that anything needs."""

import json
import os
import threading
import time
from pathlib import Path

import pytest
from support.stack import move_to_cloud


def maintain(project, *args):
    report = project.cupel("maintain", "--json", *args).json
    return {entry["table"]: entry for entry in report["tables"]}


def files_of(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def snapshots(project, table="t"):
    rows = project.rows(f'SELECT snapshot_id FROM s."{table}$snapshots" ORDER BY committed_at')
    return [snapshot for (snapshot,) in rows]


@pytest.fixture
def scattered(project):
    """Eight small files in two partitions, with position deletes, in five snapshots."""
    inserts = (f"INSERT INTO s.t SELECT i, i % 2 FROM range({n}, 40, 4) r(i);" for n in range(4))
    project.execute(f"""
        CREATE SCHEMA s;
        CREATE TABLE s.t (id BIGINT, part BIGINT) PARTITIONED BY (truncate(20, id));
        ALTER TABLE s.t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        {"".join(inserts)}
        DELETE FROM s.t WHERE id % 10 = 3;""")
    return project


def test_compaction_changes_no_row(scattered, readers):
    before = scattered.rows("FROM s.t ORDER BY id")
    report = maintain(scattered)["s.t"]
    assert (report["files_compacted"], report["files_written"]) == (8, 2)
    assert report["deletes_folded"] > 0
    assert (report["snapshots_expired"], report["files_removed"]) == (0, 0)
    assert scattered.rows("FROM s.t ORDER BY id") == before
    assert readers.assert_agree("s.t") == 36
    assert (
        scattered.value(f"SELECT count(*) FROM s.t AT (VERSION => {snapshots(scattered)[0]})") == 10
    )

    files = files_of(scattered.table_path("s.t"))
    maintain(scattered)
    assert files_of(scattered.table_path("s.t")) == files


def test_expiry_leaves_only_what_is_needed(scattered, readers):
    first = snapshots(scattered)[0]
    report = maintain(scattered, "s.t", "--keep-snapshots", 1)["s.t"]
    assert (report["snapshots_expired"], report["snapshots_kept"]) == (5, 1)
    assert len(list(scattered.table_path("s.t").glob("_iceberg/**/*.parquet"))) == 2
    assert readers.assert_agree("s.t") == 36
    assert "expired" in scattered.cupel("sql", f"FROM s.t AT (VERSION => {first})", code=1).stderr
    assert (
        "expired"
        in scattered.cupel("sql", "FROM s.t AT (TIMESTAMP => '2001-01-01')", code=1).stderr
    )
    scattered.cupel("verify", "--deep")


def test_every_kept_snapshot_and_delta_version_still_reads(scattered, readers, delta_rs):
    tagged = snapshots(scattered)[0]
    scattered.execute(f"ALTER TABLE s.t CREATE TAG first AS OF VERSION {tagged}")
    maintain(scattered, "--keep-snapshots", 3)
    kept = snapshots(scattered)
    assert kept[0] == tagged
    assert [len(readers.pyiceberg("s.t", snapshot=snapshot)) for snapshot in kept] == [
        10,
        40,
        36,
        36,
    ]
    log = scattered.table_path("s.t") / "_delta_log"
    versions = sorted(int(path.stem) for path in log.glob("*.json"))
    assert [len(readers.delta("s.t", version=version)) for version in versions][-3:] == [40, 36, 36]


def test_age_and_count_each_keep_a_snapshot(scattered):
    assert (
        maintain(scattered, "--keep-snapshots", 1, "--older-than", "1h")["s.t"]["snapshots_kept"]
        == 6
    )
    assert (
        maintain(scattered, "--keep-snapshots", 4, "--older-than", "0s")["s.t"]["snapshots_kept"]
        == 4
    )
    scattered.execute(
        "ALTER TABLE s.t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '0')"
    )
    assert maintain(scattered)["s.t"]["snapshots_kept"] == 1


def test_a_dry_run_changes_nothing_and_tells_what_would_go(scattered):
    folder = scattered.table_path("s.t")
    before = files_of(folder)
    preview = maintain(scattered, "--keep-snapshots", 1, "--dry-run")["s.t"]
    assert files_of(folder) == before
    report = maintain(scattered, "--keep-snapshots", 1)["s.t"]
    for count in ("files_compacted", "deletes_folded", "files_written", "snapshots_expired"):
        assert preview[count] == report[count]
    gone = before - files_of(folder)
    assert (
        {path for path in gone if path.suffix == ".parquet"}
        <= set(map(Path, preview["files"]))
        <= gone
    )


def test_an_orphan_goes_once_it_is_old(scattered):
    data = scattered.table_path("s.t") / "_iceberg/data"
    old, young = data / "old.parquet", data / "young.parquet"
    for path in (old, young):
        path.write_text("orphan")
    os.utime(old, (time.time() - 2 * 86400,) * 2)
    assert maintain(scattered)["s.t"]["orphans_removed"] == 1
    assert (old.exists(), young.exists()) == (False, True)
    maintain(scattered, "--orphans-older-than", "0s")
    assert not young.exists()


def test_no_path_in_metadata_leads_to_a_removal_outside(scattered, readers, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    scattered.execute(f"""
        CREATE TABLE s.u (id BIGINT);
        COPY (SELECT 7::BIGINT AS id) TO '{outside}/rows.parquet';""")
    table = readers.catalog.load_table("s.u")
    table.add_files([f"{outside}/rows.parquet"])
    table.delete("id = 7")
    path = Path(table.metadata_location)
    metadata = json.loads(path.read_text())
    (outside / "00000-a.metadata.json").write_text("theirs")
    sideways = f"{path.parent}/{os.path.relpath(outside, path.parent)}/00000-a.metadata.json"
    metadata["metadata-log"].insert(0, {"timestamp-ms": 1, "metadata-file": sideways})
    metadata["properties"]["write.metadata.previous-versions-max"] = "1"
    path.write_text(json.dumps(metadata))
    (path.parent.parent / "link").symlink_to(outside)

    before = files_of(outside)
    assert maintain(scattered, "s.u", "--older-than", "0s")["s.u"]["snapshots_expired"] == 1
    scattered.execute("DROP TABLE s.u")
    assert files_of(outside) == before


def test_files_move_to_the_current_partitioning_and_keep_their_columns(scattered, readers):
    scattered.execute("""
        ALTER TABLE s.t RENAME COLUMN part TO parity;
        ALTER TABLE s.t SET PARTITIONED BY (parity);
        INSERT INTO s.t VALUES (100, 0);""")
    assert (
        "cupel maintain"
        in scattered.cupel("sql", "ALTER TABLE s.t DROP COLUMN id", code=None).stderr
    )
    maintain(scattered)
    assert scattered.value('SELECT count(*) FROM s."t$files"') == 2
    scattered.execute("ALTER TABLE s.t DROP COLUMN id")
    assert readers.assert_agree("s.t", readers=["pyiceberg"]) == 37
    assert scattered.value("SELECT sum(parity) FROM delta.s.t") == 16


def test_trino_reads_a_table_whose_partition_column_is_gone(scattered, trino):
    scattered.execute("ALTER TABLE s.t SET PARTITIONED BY (part)")
    maintain(scattered)
    scattered.execute("ALTER TABLE s.t DROP COLUMN id; ALTER TABLE s.t ADD COLUMN id_trunc INT")
    for connector in (trino.iceberg, trino.delta):
        assert trino.value(f"SELECT sum(part) FROM {connector(scattered.table_path('s.t'))}") == 16


@pytest.fixture
def pipeline(project):
    project.write("bronze/rows.yml", {"from": "landing/*"})
    project.write("silver/rows.yml", {"from": "bronze.rows", "unique": {"key": ["id"]}})
    project.write(
        "gold/total.yml", {"question": "How many?", "sql": "SELECT count(*) AS n FROM silver.rows"}
    )
    # The third file widens a column, which rewrites the others and leaves them as originals.
    for n, amount in enumerate([1, 2, 2.5, 3.5]):
        project.land(f"{n}.parquet", [{"id": n, "amount": amount}, {"id": 9, "amount": amount}])
        project.run()
    return project


def test_upkeep_causes_no_work_downstream_and_keeps_bronze(pipeline, readers):
    ledger = pipeline.ledger()
    report = maintain(pipeline, "--older-than", "0s")
    assert report["bronze.rows"]["files_compacted"] == 0
    assert report["silver.rows"]["files_compacted"] > 1
    pointers = files_of(pipeline.table_path("gold.total")) | files_of(
        pipeline.table_path("silver.rows")
    )
    pipeline.run()
    assert (
        files_of(pipeline.table_path("gold.total")) | files_of(pipeline.table_path("silver.rows"))
        == pointers
    )
    assert pipeline.ledger() == ledger

    pipeline.land("4.parquet", [{"id": 9, "amount": 1.0}, {"id": 4, "amount": 1.0}])
    [silver] = [entry for entry in pipeline.run()["tables"] if entry["table"] == "silver.rows"]
    assert (silver["rows_in"], silver["duplicates"]) == (2, 1)
    assert readers.assert_agree("silver.rows") == 6
    pipeline.cupel("verify", "--deep")


def test_a_reader_beside_expiry_sees_every_row(scattered):
    """Each round replaces every file, and expires the snapshot that readers may be on."""
    failures = []

    def churn():
        try:
            for _ in range(6):
                scattered.execute("UPDATE s.t SET part = part + 1")
                maintain(scattered, "--older-than", "0s")
        except AssertionError as failure:
            failures.append(failure)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        while thread.is_alive():
            answers = scattered.cupel(
                "sql", "--format", "csv", stdin="SELECT sum(id) FROM s.t;" * 20
            )
            assert answers.stdout.split().count("708") == 20
    finally:
        thread.join()
    assert not failures


def test_upkeep_on_s3(project, minio, postgres):
    move_to_cloud(project, minio, postgres)
    project.execute(
        "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS id; INSERT INTO s.t VALUES (2)"
    )
    minio.put("warehouse/s/t/_iceberg/data/orphan.parquet", "orphan")
    assert maintain(project, "--older-than", "0s")["s.t"]["orphans_removed"] == 1
    assert len(minio.names("warehouse/s/t/_iceberg/data")) == 1
    assert project.rows("FROM delta.s.t ORDER BY id") == [(1,), (2,)]


def test_mistakes_are_explained(scattered):
    assert 'did you mean "s.t"' in scattered.cupel("maintain", "s.tt", code=2).stderr
    assert "at least 1" in scattered.cupel("maintain", "--keep-snapshots", 0, code=2).stderr
    assert "--older-than" in scattered.cupel("maintain", "--older-than", "soon", code=2).stderr
