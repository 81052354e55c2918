"""`cupel verify` passes a sound warehouse, and names each damage done to one by hand."""

import shutil
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from support import shop


@pytest.fixture
def built(project):
    return shop.build(project)


def data_files(project, table):
    rows = project.rows(f'SELECT file_path FROM {table.replace(".", '."')}$files" ORDER BY 1')
    return [project.root / path for (path,) in rows]


def commits(project, table):
    return sorted((project.table_path(table) / "_delta_log").glob("*.json"))


def failure(project, check, table, *args):
    """The one failure of that check, which must be the same in JSON and in words."""
    report = project.cupel("verify", "--json", *args, code=1)
    assert report.json["status"] == "failed"
    found = [f for f in report.json["failures"] if (f["check"], f["table"]) == (check, table)]
    assert found, report.stdout
    for part in ("table", "file", "problem", "remedy"):
        assert (found[0][part] or "") in report.stderr
    return found[0]


def edit_catalog(project, sql):
    with closing(sqlite3.connect(project.catalog)) as catalog, catalog:
        assert catalog.execute(sql).rowcount > 0


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def test_a_sound_warehouse_passes_and_is_left_alone(built):
    def files():
        paths = built.warehouse.rglob("*")
        return {p: p.read_bytes() for p in paths if p.is_file() and "catalog.db" not in str(p)}

    before = files()
    report = built.cupel("verify", "--deep", "--json").json
    passed = {table["table"]: set(table["passed"]) for table in report["tables"]}
    common = {"files", "history", "delta", "bytes", "ledger"}
    assert passed == {
        "bronze.orders": common,
        "silver.orders": common | {"keys", "rebuild"},
        "silver.orders_quarantine": common | {"rebuild"},
        "gold.sales": common | {"groups", "rebuild"},
    }
    assert (report["status"], report["failures"], report["notes"]) == ("ok", [], [])
    assert "all checks passed" in built.cupel("verify").stdout
    assert files() == before


def test_a_project_that_has_not_run_passes(project):
    assert shop.define(project).cupel("verify", "--deep", "--json").json["tables"] == []


def test_a_deleted_file_is_named_and_its_remedy_works(built):
    file = data_files(built, "silver.orders")[0]
    file.unlink()
    found = failure(built, "files", "silver.orders")
    assert (found["file"], found["problem"]) == (str(file), "the file is missing")
    assert "cupel run --full" in found["remedy"]

    built.run("--full")
    found = failure(built, "history", "silver.orders")
    assert "cupel maintain silver.orders --keep-snapshots 1" in found["remedy"]
    built.cupel("maintain", "silver.orders", "--keep-snapshots", 1)
    built.cupel("verify", "--deep")


def test_a_lost_bronze_file_can_be_put_back_from_its_source(built):
    file = data_files(built, "bronze.orders")[0]
    file.write_bytes(file.read_bytes()[:-1])
    found = failure(built, "files", "bronze.orders", "--deep")
    assert found["file"] == str(file)
    assert "landing/day000.parquet" in found["remedy"]
    shutil.copyfile(built.root / "landing/day000.parquet", file)
    built.cupel("verify", "--deep")


@pytest.mark.parametrize("table", ["bronze.orders", "silver.orders", "gold.sales"])
def test_a_flipped_byte_is_found_wherever_it_is(built, table):
    file = data_files(built, table)[0]
    size = file.stat().st_size
    for at in (0, size // 5, size * 3 // 4):
        flip(file, at)
        report = built.cupel("verify", "--deep", "--json", code=1).json
        assert any(
            f["table"] == table and str(file) in f["file"] + f["problem"]
            for f in report["failures"]
        ), report
        flip(file, at)


def test_a_lost_manifest_is_named(built):
    manifest = next((built.table_path("gold.sales") / "_iceberg/metadata").glob("snap-*.avro"))
    manifest.unlink()
    assert str(manifest) in built.cupel("verify", code=1).stderr


@pytest.mark.parametrize("which", [0, 1, 2])
def test_a_removed_delta_commit(project, which):
    commit = commits(shop.build(project, days=3), "silver.orders")[which]
    commit.unlink()
    found = failure(project, "delta", "silver.orders")
    assert found["file"] == str(commit)
    assert "cupel repair" in found["remedy"]


def test_a_foreign_delta_commit(built):
    last = commits(built, "silver.orders")[-1]
    foreign = last.with_name(f"{int(last.stem) + 1:020}.json")
    foreign.write_text('{"commitInfo":{"operation":"WRITE","engineInfo":"other"}}\n')
    found = failure(built, "delta", "silver.orders")
    assert found["file"] == str(foreign)
    assert "foreign" in found["problem"]


@pytest.mark.parametrize(
    ("old", "new"),
    [('\\"maxValues\\":{\\"id\\":40', '\\"maxValues\\":{\\"id\\":30'), ('"add"', '"x"')],
)
def test_an_edited_delta_commit(built, old, new):
    last = commits(built, "silver.orders")[-1]
    assert old in last.read_text()
    last.write_text(last.read_text().replace(old, new))
    assert failure(built, "delta", "silver.orders")["file"].endswith(".parquet")


@pytest.mark.parametrize(
    ("edits", "problem"),
    [
        ({"duplicates": 7}, "does not balance"),
        ({"kept": 1, "duplicates": -1}, "the ledger has kept"),
        ({"quarantined": 1, "dropped": -1}, "the ledger has quarantined"),
        ({"rows_in": 1, "dropped": 1}, "the ledger has rows_in"),
    ],
)
def test_an_edited_ledger_count(built, edits, problem):
    for count, by in edits.items():
        edit_catalog(
            built,
            f"UPDATE cupel_steps SET record = json_set(record, '$.total.{count}',"
            f" (record ->> '$.total.{count}') + {by}) WHERE table_name = 'silver.orders'",
        )
    assert problem in failure(built, "ledger", "silver.orders")["problem"]
    built.cupel("repair")
    built.cupel("verify")


def test_an_edit_that_balances_differs_from_the_journal_and_the_rebuild(built):
    edit_catalog(
        built,
        "UPDATE cupel_steps SET record = json_set(record, '$.total.dropped', 0,"
        " '$.total.duplicates', (record ->> '$.total.duplicates') + (record ->> '$.total.dropped'))"
        " WHERE table_name = 'silver.orders' AND run_id = 2",
    )
    assert "run 2" in failure(built, "journal", None)["problem"]
    assert "dropped 0" in failure(built, "rebuild", "silver.orders", "--deep")["problem"]


def test_an_edited_load(built):
    edit_catalog(built, "UPDATE cupel_loads SET row_count = 5 WHERE id = 1")
    assert "load 1" in failure(built, "ledger", "bronze.orders")["problem"]


def test_rows_that_another_engine_added(built, readers):
    table = readers.catalog.load_table("silver.orders")
    table.append(table.scan(limit=1).to_arrow())
    assert "another writer" in failure(built, "ledger", "silver.orders")["problem"]
    assert "1 key" in failure(built, "keys", "silver.orders")["problem"]
    found = failure(built, "rebuild", "silver.orders", "--deep")
    assert "it has 1 row that a rebuild from bronze does not" in found["problem"]
    built.run("--full")
    built.cupel("verify", "--deep")


@pytest.mark.parametrize(("factor", "code"), [(1 + 1e-13, 0), (1 + 1e-6, 1)])
def test_floating_numbers_may_differ_by_rounding_alone(built, readers, factor, code):
    table = readers.catalog.load_table("gold.sales")
    rows = table.scan().to_arrow()
    totals = pa.array([total * factor for total in rows["total"].to_pylist()])
    table.overwrite(rows.set_column(2, rows.field(2), totals))
    report = built.cupel("verify", "--deep", "--json", code=1).json
    assert sum(f["check"] == "rebuild" for f in report["failures"]) == code


def test_volatile_columns_are_left_out_and_named(project):
    shop.define(project).write(
        "gold/stamped.yml",
        {"question": "When?", "sql": "SELECT id, now() AS at FROM silver.orders"},
    )
    shop.land(project, 0)
    project.run()
    report = project.cupel("verify", "--deep", "--json").json
    [stamped] = [table for table in report["tables"] if table["table"] == "gold.stamped"]
    assert stamped["left_out"] == ["at"]
    assert "rebuild" in stamped["passed"]


def test_a_changed_definition_is_a_note_and_no_failure(built):
    built.write("silver/orders.yml", {"from": "bronze.orders", "unique": {"key": ["city"]}})
    report = built.cupel("verify", "--deep", "--json").json
    assert any("silver.orders" in note and "a run is due" in note for note in report["notes"])


def test_a_damaged_deletion_vector(project):
    project.execute(
        """CREATE SCHEMA s; CREATE TABLE s.t AS SELECT range AS id FROM range(10);
        ALTER TABLE s.t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        DELETE FROM s.t WHERE id = 3"""
    )
    project.cupel("verify", "--deep")
    [vector] = project.table_path("s.t").glob("deletion_vector_*.bin")
    flip(vector, -6)
    assert str(vector) in failure(project, "delta", "s.t")["problem"]
