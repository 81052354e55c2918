"""Models that take rows out by position deletes, and models that follow such deletes."""

from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from support import accounts
from support.accounts import actions, assert_right, files, land, run_incrementally
from support.project import Project

SILVER = "silver.accounts"


@pytest.fixture
def bank(project):
    land(accounts.define(project), 0)
    project.run()
    return project


def change(project, *numbers):
    for number in numbers:
        land(project, number)
        run_incrementally(project)


@pytest.mark.parametrize("partition_by", [[], pytest.param(["branch"], marks=pytest.mark.long)])
def test_scattered_changes_leave_files_as_they_are(project, readers, partition_by):
    land(accounts.define(project, partition_by=partition_by), 0)
    project.run()
    first = {table: files(project, table) for table in (SILVER, "gold.rich")}
    change(project, 1, 2)
    for table, before in first.items():
        assert before < files(project, table) and files(project, table, content=1)
        rows = readers.assert_agree(table)
        [last, *_] = project.cupel("history", table, "--json").json["snapshots"]
        assert (last["operation"], last["total_rows"]) == ("overwrite", rows)
    readers.assert_agree(SILVER, [("balance", ">", 50)])
    project.cupel("verify", "--deep")


def test_a_file_that_loses_most_of_its_rows_is_written_again(bank):
    first = files(bank, SILVER)
    change(bank, 1)
    land(bank, 2, ids=range(1200))
    bank.run()
    assert_right(bank)
    assert not first & files(bank, SILVER)
    bank.cupel("verify", "--deep")


def test_plan_and_checks_count_live_rows(bank):
    change(bank, 1)
    before = bank.value(f"SELECT count(*) FROM {SILVER}")
    land(bank, 2, ids=[30, 60, 90, 91])
    [effect] = [e for e in bank.cupel("plan", "--json").json["effects"] if e["table"] == SILVER]
    counts = [effect[f"rows_{what}"] for what in ("before", "added", "removed", "after")]
    assert counts == [before, 1, 4, before - 3]
    sampled = {row["id"] for row in effect["samples"]["removed"]}
    assert len(sampled) == 3 and sampled < {30, 60, 90, 91}

    accounts.define(bank, checks=[{"row_count_change": {"max_decrease": "0.1%"}}])
    assert f"to {before - 3:,}," in bank.cupel("run", code=1).stderr


def test_going_back_to_copy_on_write_leaves_no_deletes(bank, readers):
    change(bank, 1)
    accounts.define(bank, "copy-on-write")
    assert "rebuild" not in actions(bank.run()).values()
    for table in accounts.TABLES:
        assert not files(bank, table, content=1)
    readers.assert_agree(SILVER)
    bank.cupel("maintain", "--keep-snapshots", 1)
    bank.cupel("verify")
    change(bank, 2)
    assert (len(files(bank, SILVER)), files(bank, SILVER, content=1)) == (1, set())

    accounts.define(bank)
    change(bank, 3)
    assert files(bank, SILVER, content=1)
    bank.cupel("verify", "--deep")


def test_upkeep_rollback_and_a_move(bank, readers, tmp_path):
    change(bank, 1, 2)
    then = bank.rows(f"FROM {SILVER} ORDER BY id")
    change(bank, 3)
    bank.cupel("rollback", 3)
    assert bank.rows(f"FROM {SILVER} ORDER BY id") == then
    readers.assert_agree(SILVER)

    bank.cupel("maintain", SILVER, "--keep-snapshots", 1)
    assert not files(bank, SILVER, content=1)
    bank.cupel("verify")
    run_incrementally(bank)

    moved = Project(bank.root.rename(tmp_path / "moved"))
    moved.cupel("repair")
    change(moved, 4)
    moved.cupel("verify", "--deep")


def test_a_deleted_row_cannot_fail_a_query(project):
    project.execute(
        "CREATE TABLE main.t WITH (write.delete.mode = 'merge-on-read') AS "
        "SELECT range AS id, if(id = 5, 'x', id::TEXT) AS n FROM range(9);"
        "DELETE FROM main.t WHERE id = 5"
    )
    project.write("gold/g.sql", "SELECT id FROM main.t WHERE n::INT > 6")
    project.run()
    assert project.rows("FROM gold.g ORDER BY id") == [(7,), (8,)]


PLAIN = "SELECT range AS id, range % 7 AS kind, range % 1000 AS n FROM range({})"
MODES = ", ".join(f"write.{verb}.mode = 'merge-on-read'" for verb in ("delete", "update"))
MODELS = {
    "kinds": "SELECT kind, count(*) AS c, sum(n)::BIGINT AS s FROM main.t GROUP BY kind",
    "some": "SELECT id, n FROM main.t WHERE n < 5",
}


def test_models_follow_edits_of_a_plain_table(project):
    for name, sql in MODELS.items():
        project.write(f"gold/{name}.sql", sql)
    project.execute(f"CREATE TABLE main.t WITH ({MODES}) AS {PLAIN.format(5000)}")
    project.run()
    with duckdb.connect() as plain:
        plain.execute(f"CREATE TABLE t AS {PLAIN.format(5000)}")
        for edit, compact in [
            ("DELETE FROM main.t WHERE id % 500 = 1", False),
            ("UPDATE main.t SET n = 0 WHERE id % 333 = 1; DELETE FROM main.t WHERE id = 334", True),
            ("DELETE FROM main.t WHERE id % 500 = 2; INSERT INTO main.t VALUES (1, 1, 1)", False),
            ("DELETE FROM main.t WHERE id <> 1", False),
        ]:
            plain.execute(edit)
            project.execute(edit)
            done = actions(project.run())
            assert "<>" in edit or [done[f"gold.{name}"] for name in MODELS] == ["update"] * 2
            for name, sql in MODELS.items():
                expected = sorted(plain.execute(sql).fetchall())
                assert sorted(project.rows(f"FROM gold.{name}")) == expected, edit
            if compact:
                project.cupel("maintain")
                assert not project.run()["steps"]


def test_deleted_rows_are_read_from_their_row_groups_alone(project):
    project.write("gold/some.sql", MODELS["some"])
    project.execute(f"CREATE TABLE main.t WITH ({MODES}) AS {PLAIN.format(900_000)}")
    project.run()
    [path] = files(project, "main.t")
    footer = pq.read_metadata(path)
    ends = [footer.row_group(i).column(0).statistics for i in (0, footer.num_row_groups - 1)]
    ids = [(end.min + end.max) // 2000 * 1000 for end in ends]
    project.execute(f"DELETE FROM main.t WHERE id IN ({ids[0]}, {ids[1]})")
    with Path(path).open("r+b") as file:
        file.seek(footer.row_group(1).column(0).data_page_offset)
        file.write(b"\xff" * 64)
    project.cupel("sql", "SELECT sum(id) FROM main.t", code=1)

    assert actions(project.run())["gold.some"] == "update"
    left = f"SELECT count(*), count(*) FILTER (id IN ({ids[0]}, {ids[1]})) FROM gold.some"
    assert project.rows(left) == [(4498, 0)]
