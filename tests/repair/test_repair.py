"""A lost catalog, a damaged mirror, and a project that was moved, copied or renamed."""

import shutil
from pathlib import Path

import pytest
from support import shop
from support.project import Project
from support.readers import Readers
from support.stack import move_to_cloud

TABLES = (*shop.TABLES, "lab.notes")
NOTES = """
    CREATE SCHEMA lab;
    CREATE TABLE lab.notes AS SELECT range AS id, 'a' AS text FROM range(10);
    ALTER TABLE lab.notes SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
    DELETE FROM lab.notes WHERE id IN (2, 7);
"""


@pytest.fixture
def built(project):
    shop.build(project).execute(NOTES)
    return project


def lose_catalog(project):
    for file in project.warehouse.glob("catalog.db*"):
        (shutil.rmtree if file.is_dir() else type(file).unlink)(file)


def records(project):
    queries = ("FROM cupel.runs", "FROM cupel.loads", "FROM cupel.ledger")
    return [project.rows(query + " ORDER BY ALL") for query in queries]


def files_of(folder):
    return {p: (p.stat().st_mtime_ns, p.read_bytes()) for p in folder.rglob("*") if p.is_file()}


def goes_on(project):
    """The next run takes just the new file, and all is then in order."""
    shop.land(project, 9)
    assert [entry["rows_in"] for entry in project.run()["tables"]] == [21]
    project.cupel("verify", "--deep")


def test_a_sound_warehouse_needs_nothing(built):
    assert built.cupel("repair").stdout == "Nothing needed repair.\n"


def test_a_lost_catalog_is_refused_and_then_rebuilt(built, readers):
    built.cupel("rollback", 1)
    built.run()
    built.execute('CREATE TABLE lab."Odd name/é" AS SELECT 1 AS x; CREATE TABLE lab.gone (x INT)')
    built.execute("DROP TABLE lab.gone")
    before = shop.contents(built, TABLES), records(built)
    lose_catalog(built)

    for command in (["run"], ["sql", "SELECT 1"], ["maintain"], ["verify"]):
        assert "cupel repair" in built.cupel(*command, code=1).stderr
    report = built.cupel("repair", "--json").json
    assert sorted(report["registered"]) == sorted([*TABLES, "lab.Odd name/é"])
    assert (report["runs"], report["mirrors"]) == (4, [])
    assert (shop.contents(built, TABLES), records(built)) == before
    assert built.value("SELECT count(*) FROM bronze.orders AT (RUN => 1)") == 21
    readers.assert_agree("silver.orders")
    goes_on(built)


def test_undone_loads_are_still_taken_up_after_a_rebuild(built):
    before = shop.contents(built)
    built.cupel("rollback", 1)
    lose_catalog(built)
    built.cupel("repair")
    built.run()
    assert shop.contents(built) == before


def test_a_catalog_that_is_not_a_database_is_set_aside(built):
    before = shop.contents(built, TABLES)
    built.catalog.write_bytes(b"not a database" * 500)
    assert "cupel repair" in built.cupel("run", code=1).stderr
    [aside] = built.cupel("repair", "--json").json["set_aside"]
    assert (built.root / aside).read_bytes().startswith(b"not a database")
    assert shop.contents(built, TABLES) == before


def test_an_old_copy_of_the_catalog_is_brought_forward(built, tmp_path):
    shutil.copyfile(built.catalog, tmp_path / "old.db")
    shop.land(built, 2)
    built.run()
    before = shop.contents(built, TABLES)
    shutil.copyfile(tmp_path / "old.db", built.catalog)
    assert "cupel repair" in built.cupel("run", code=1).stderr
    assert built.cupel("repair", "--json").json["runs"] == 1
    assert shop.contents(built, TABLES) == before
    goes_on(built)


def test_tables_whose_hints_a_crash_left_behind_are_found_through_the_journal(built):
    hints = {hint: hint.read_bytes() for hint in built.warehouse.rglob("version-hint.text")}
    shop.land(built, 2)
    built.run()
    before = shop.contents(built, TABLES)
    for hint, content in hints.items():
        hint.write_bytes(content)
    (built.table_path("gold.sales") / "_iceberg/metadata/version-hint.text").unlink()
    lose_catalog(built)
    built.cupel("repair")
    assert shop.contents(built, TABLES) == before
    goes_on(built)


def test_a_table_is_never_put_back_a_version_or_brought_back_from_a_drop(built, readers):
    newest = Path(readers.catalog.load_table("gold.sales").metadata_location)
    content = newest.read_bytes()
    newest.unlink()
    readers.catalog.drop_table("lab.notes")
    result = built.cupel("repair", "--json", code=1)
    assert str(newest) in result.stderr
    assert result.json["registered"] == []
    newest.write_bytes(content)
    goes_on(built)


def test_a_lost_postgresql_catalog_over_s3(project, minio, postgres):
    move_to_cloud(project, minio, postgres)
    shop.build(project).execute(NOTES)
    before = shop.contents(project, TABLES), records(project)
    postgres.rows("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SELECT 1")
    assert "cupel repair" in project.cupel("run", code=1).stderr
    project.cupel("repair")
    assert (shop.contents(project, TABLES), records(project)) == before
    goes_on(project)


def test_a_damaged_journal_is_written_again_from_the_catalog(built):
    first = built.warehouse / "_cupel/journal/0000000001.json"
    first.write_text(first.read_text().replace('"kept":', '"kept":1'))
    assert str(first) in built.cupel("verify", code=1).stderr
    built.cupel("repair")
    before = records(built)
    lose_catalog(built)
    built.cupel("repair")
    assert records(built) == before


@pytest.mark.parametrize("damage", ["first", "last", "all", "garbled", "checkpoint", "vector"])
def test_a_damaged_mirror_is_written_again(built, readers, damage):
    folder = built.table_path("lab.notes")
    commits = sorted((folder / "_delta_log").glob("*.json"))
    {
        "first": commits[0].unlink,
        "last": commits[-1].unlink,
        "all": lambda: shutil.rmtree(folder / "_delta_log"),
        "garbled": lambda: commits[0].write_bytes(commits[0].read_bytes()[:-40]),
        "checkpoint": lambda: (folder / "_delta_log/_last_checkpoint").write_text('{"version":1}'),
        "vector": next(folder.glob("*.bin")).unlink,
    }[damage]()
    built.cupel("verify", code=1)
    assert built.cupel("repair", "--json").json["mirrors"] == ["lab.notes"]
    built.cupel("verify", "--deep")
    built.execute("DELETE FROM lab.notes WHERE id = 0")
    assert readers.assert_agree("lab.notes") == 7


def test_a_foreign_commit_is_reported_kept_and_set_aside(built, readers):
    foreign = built.table_path("silver.orders") / "_delta_log" / f"{2:020}.json"
    content = '{"commitInfo":{"engineInfo":"other-writer/1"}}\n'
    foreign.write_text(content)
    shop.land(built, 2)
    warning = built.cupel("run").stderr
    assert "other-writer/1" in warning and "cupel repair" in warning
    assert sorted(foreign.parent.glob("*.json"))[-1] == foreign
    assert foreign.read_text() == content

    [aside] = built.cupel("repair", "--json").json["set_aside"]
    assert (built.root / aside).read_text() == content
    readers.assert_agree("silver.orders")
    goes_on(built)


def test_a_copy_is_relocated_and_never_touches_the_original(built, tmp_path, delta_rs):
    before = shop.contents(built, TABLES)
    copy = Project(shutil.copytree(built.root, tmp_path / "a copy's [1]"))
    original = files_of(built.root)
    shop.land(copy, 2)
    for command in (["run"], ["maintain"], ["rollback", 1], ["sql", "DROP TABLE lab.notes"]):
        assert "`cupel repair` relocates it" in copy.cupel(*command, code=1).stderr
    (copy.root / "landing/day002.parquet").unlink()

    assert sorted(copy.cupel("repair", "--json").json["relocated"]) == sorted(TABLES)
    assert shop.contents(copy, TABLES) == before
    assert copy.value("SELECT count(*) FROM silver.orders AT (RUN => 1)") > 0
    for table in TABLES:
        Readers(copy, delta_rs).assert_agree(table, readers=("pyiceberg", "pyiceberg_folder"))
    goes_on(copy)
    copy.cupel("maintain", "--keep-snapshots", 1, "--orphans-older-than", "0s")
    copy.cupel("verify", "--deep")
    copy.execute("DROP TABLE lab.notes")
    assert files_of(built.root) == original


def test_a_moved_project_is_relocated(built, tmp_path, delta_rs):
    before = shop.contents(built, TABLES)
    moved = Project(built.root.rename(tmp_path / "moved"))
    assert "cupel repair" in moved.cupel("run", code=1).stderr
    moved.cupel("repair")
    assert shop.contents(moved, TABLES) == before
    assert Readers(moved, delta_rs).assert_agree("lab.notes") == 8
    moved.execute("DELETE FROM lab.notes WHERE id = 0")
    assert Readers(moved, delta_rs).assert_agree("lab.notes") == 7
    goes_on(moved)
    assert not built.root.exists()


def test_a_symbolic_link_is_no_move(built, tmp_path):
    built.warehouse.rename(tmp_path / "bigger-disk")
    built.warehouse.symlink_to(tmp_path / "bigger-disk")
    (tmp_path / "link").symlink_to(built.root)
    shop.land(built, 2)
    built.run("-C", tmp_path / "link")
    goes_on(built)


@pytest.mark.parametrize("shared", ["warehouse", "catalog"])
def test_a_copy_that_shares_one_part_with_its_original_is_refused(project, tmp_path, shared):
    own = {"warehouse": "warehouse", "catalog": "catalog.db"}
    project.write("cupel.yml", {"name": "test"} | own | {shared: str(tmp_path / "shared")})
    before = shop.contents(shop.build(project))
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    shop.land(copy, 2)
    for command in ("run", "repair"):
        assert f"a `{shared}:` of its own" in copy.cupel(command, code=1).stderr
    assert shop.contents(project) == before
    goes_on(project)


def test_a_renamed_project_is_carried_over(built):
    before = shop.contents(built, TABLES)
    built.write("cupel.yml", {"name": "renamed"})
    assert 'belongs to project "test"' in built.cupel("run", code=1).stderr
    built.cupel("repair")
    assert shop.contents(built, TABLES) == before
    goes_on(built)
