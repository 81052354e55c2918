"""Copies, new versions, files that grow, and the order in which files arrive."""

import os
import shutil
import time

import pytest


def define(project, silver=None, **bronze):
    project.write("bronze/t.yml", {"from": "landing"} | bronze)
    return project.write("silver/t.yml", {"from": "bronze.t"} | (silver or {}))


def run(project, code=0, **files):
    """Lands the files, as NAME.csv, and returns what the run warned of."""
    for name, content in files.items():
        project.land(f"{name}.csv", content)
    return project.cupel("run", code=code).stderr


def values(project, column="x", table="silver.t"):
    return [value for (value,) in project.rows(f"SELECT {column} FROM {table} ORDER BY 1")]


def aged(project, name, content, days):
    then = time.time() - days * 86400
    os.utime(project.land(name, content), (then, then))


UPSERT = {"unique": {"key": "id", "keep": "last"}}


def test_an_upsert_follows_a_file_back_to_its_earlier_bytes(project):
    define(project, UPSERT, on_republish="append")
    for x in "abab":
        assert "warning" not in run(project, a=f"id,x\n1,{x}\n")
        assert values(project) == [x]


def test_a_rotated_log_is_not_loaded_twice(project):
    define(project, on_republish="append")
    run(project, log="x\n1\n")
    run(project, log="x\n2\n", old="x\n1\n")
    run(project, log="x\n3\n", old="x\n2\n", older="x\n1\n")
    assert values(project) == [1, 2, 3]


def test_a_copy_is_loaded_once_its_twin_is_superseded(project):
    define(project, UPSERT, on_republish="supersede")
    run(project, now="id,x\n1,old\n2,old\n")
    assert "was skipped" in run(project, z_archive="id,x\n1,old\n2,old\n")
    run(project, now="id,x\n2,new\n")
    assert project.rows("SELECT id, x FROM silver.t ORDER BY id") == [(1, "old"), (2, "new")]
    assert project.run()["steps"] == []
    project.cupel("verify", "--deep")


def test_a_copy_waits_while_its_twins_next_version_is_set_aside(project):
    define(project, on_republish="supersede")
    run(project, now="x\n1\n")
    run(project, code=1, archive="x\n1\n", now="<html>Sign in</html>")
    assert values(project) == [1]
    run(project, now="x\n2\n")
    assert values(project) == [1, 2]


def test_copies_can_be_loaded_even_later(project):
    define(project)
    run(project, a="x\n1\n", b="x\n1\n")
    define(project, on_copy="load")
    run(project, c="x\n1\n")
    run(project, c="x\n1\n")
    assert values(project, "_source_file") == [f"landing/{name}.csv" for name in "abc"]


@pytest.mark.parametrize("columns", [True, False])
def test_the_same_bytes_in_other_partition_folders_are_no_copy(project, columns):
    define(project, read={"hive_partitioning": columns})
    run(project, **{"day=1/a": "x\n5\n", "day=2/a": "x\n5\n"})
    assert values(project) == [5, 5]


GROWING = {
    "csv": ("a.csv", "utf-8", "Title\n\nx,y\n1,a\n", '2,"b\nb"\n', "3,c\n"),
    "no_last_line_end": ("a.csv", "utf-8", "x,y\r\n1,a", "\r\n2,b", "\r\n3,c"),
    "old_mac": ("a.csv", "utf-8", "x,y\r1,a\r", "2,b\r", "3,c\r"),
    "utf16": ("a.csv", "utf-16", "x,y\n1,Ċ\n", "2,b\n", "3,c\n"),
    "from_a_header": ("a.csv", "utf-8", "x,y\n", "1,a\n2,b\n", "3,c\n"),
    "wrapped": ("a.csv", "utf-8", '"x;y;z"\n"1;a;a"\n', '"2;b;b"\n', '"3;c;c"\n'),
    "jsonl": ("a.jsonl", "utf-8", '{"x":1}\n', '{"x":2}\n', '{"x":3}\n'),
}


@pytest.mark.parametrize("form", GROWING)
def test_a_file_that_grows_gives_only_its_new_lines(project, form):
    name, encoding, *parts = GROWING[form]
    define(project)
    for count in range(1, 4):
        project.land(name, "".join(parts[:count]).encode(encoding))
        assert "on_republish" not in run(project)
    assert values(project) == [1, 2, 3]
    # Reading every load again, and superseding, both leave the three parts as one file.
    define(project, on_republish="supersede", read={"nulls": ["none"]})
    run(project)
    assert values(project) == [1, 2, 3]
    project.cupel("verify", "--deep")


def test_a_new_line_keeps_its_number_and_a_half_line_is_told_of(project):
    define(project)
    run(project, a="x,y\n1,a\n2")
    said = run(project, a="x,y\n1,a\n20,b\n3,c,d\n")
    assert "line 3 was loaded while it was half written" in said
    assert "line 4: the line has too many fields" in said
    assert values(project) == [1, 20]


def test_a_rollback_and_a_run_take_the_new_lines_again(project):
    define(project)
    run(project, a="x\n1\n")
    run(project, a="x\n1\n2\n")
    project.cupel("rollback", 1)
    assert values(project) == [1]
    run(project, a="x\n1\n2\n3\n")
    assert values(project) == [1, 2, 3]


def test_other_new_content_warns_until_the_project_says_what_it_means(project):
    define(project)
    run(project, a="x\n1\n")
    assert "landing/a.csv has new content" in run(project, a="x\n2\n1\n")
    define(project, on_republish="append")
    assert "warning" not in run(project, a="x\n3\n")


def test_names_arrive_in_natural_order(project):
    define(project)
    names = ["v1_2", "v1_10", "v02", "v9", "v10", "v10a", "v100000000000000000000000", "w"]
    run(project, **{name: f"x\n{name}\n" for name in names})
    assert project.value("SELECT list(x ORDER BY _load_id) FROM bronze.t") == names


@pytest.mark.parametrize(
    ("bronze", "silver", "march", "warns", "winner"),
    [
        ({}, UPSERT, "1,3,3", True, 3),
        ({}, UPSERT, "2,3,3", False, 4),
        ({}, UPSERT, "1,4,4", False, 4),
        ({}, {"unique": {"key": "id", "keep": "first"}}, "1,3,3", True, 4),
        ({}, {"unique": {"key": "id", "history": True}}, "1,3,3", True, 4),
        ({}, {"unique": {"key": "id", "keep": "last", "order_by": "month"}}, "1,3,3", False, 4),
        ({}, {}, "1,3,3", False, 4),
        ({"arrival": "name"}, UPSERT, "1,3,3", False, 3),
        ({"arrival": "modified"}, UPSERT, "1,3,3", False, 4),
    ],
)
def test_an_order_that_decides_a_winner(project, bronze, silver, march, warns, winner):
    define(project, silver, **bronze)
    aged(project, "march.csv", f"id,month,x\n{march}\n\n", 60)
    aged(project, "april.csv", "id,month,x\n1,4,4\n", 30)
    said = run(project)
    assert ("landing/march.csv arrived after landing/april.csv" in said) == warns, said
    assert ("arrival:" in said) == warns
    assert project.value("SELECT max(x) FROM silver.t WHERE id = 1") == winner


def test_a_dropped_table_starts_again_from_the_files_that_are_there(project, tmp_path):
    define(project, on_republish="supersede")
    run(project, kept="x\n1\n", changed="x\n2\n", gone="x\n3\n")
    shutil.move(project.root / "bronze/t.yml", tmp_path / "t.yml")
    shutil.move(project.root / "silver/t.yml", tmp_path / "s.yml")
    project.execute("DROP TABLE bronze.t")
    (project.root / "landing/gone.csv").unlink()
    define(project, on_republish="supersede")
    run(project, changed="x\n4\n")
    assert values(project) == [1, 4]
    run(project, more="x\n5\n")
    project.cupel("rollback", 2)
    run(project)
    project.cupel("verify", "--deep")
    for suffix in ("", "-wal", "-shm"):
        (project.warehouse / f"catalog.db{suffix}").unlink(missing_ok=True)
    project.cupel("repair")
    run(project)
    assert values(project) == [1, 4, 5]
    project.cupel("verify", "--deep")


def test_a_notice_is_said_once_for_all_its_files(project):
    define(project)
    said = run(project, **{f"f{i}": f"x,cost\n{i},${i}.50\n" for i in range(12)})
    assert said.count('column "cost"') == 1
    assert "likewise 11 other files" in said
