"""Selectors, --keep-going, renames, descriptions, and tests that know the real tables."""

import json
import shutil

import pytest


@pytest.fixture
def two_chains(project):
    for name in "a", "b":
        project.write(f"bronze/{name}.yml", {"from": f"landing/{name}*.csv"})
        rules = [{"name": "low", "when": "n < 0", "then": "quarantine"}]
        silver = {"from": name, "select": "id, n, note", "unique": "id", "rules": rules}
        project.write(f"silver/{name}.yml", silver | {"tags": [f"of_{name}"]})
        project.write(f"gold/sum_{name}.sql", f"SELECT sum(n) AS n FROM silver.{name}")
        project.land(f"{name}1.csv", "id,n,note\n1,5,x\n2,-1,y\n")
    return project.write("gold/both.sql", "FROM gold.sum_a UNION ALL FROM gold.sum_b")


def stepped(report):
    return {step["table"].removesuffix("_quarantine") for step in report["steps"]}


@pytest.mark.parametrize(
    ("selector", "tables"),
    [
        ("+gold.sum_a", "bronze.a silver.a gold.sum_a"),
        ("tag:of_b", "bronze.b silver.b"),
        ("silver.*", "bronze.a silver.a bronze.b silver.b"),
        ("silver.a+", "bronze.a silver.a gold.sum_a gold.both gold.sum_b silver.b bronze.b"),
    ],
)
def test_selectors(two_chains, selector, tables):
    two_chains.write("gold/apart.sql", "SELECT 1 AS one")
    assert "gold.apart" not in two_chains.cupel("plan", selector).stdout
    assert stepped(two_chains.run(selector)) == set(tables.split())


def test_a_selector_that_names_nothing(two_chains):
    assert "of_a" in two_chains.cupel("run", "tag:of_c", code=2).stderr


@pytest.mark.parametrize(
    "fault",
    [
        {"rules": [{"name": "r", "when": "n = 7", "then": "fail"}]},
        {"checks": [{"sql": "FROM silver.a WHERE n = 7"}]},
        {"select": "id, no_such_column AS n"},
    ],
)
def test_keep_going_publishes_what_a_failure_does_not_reach(two_chains, fault):
    two_chains.run()
    good = (two_chains.root / "silver/a.yml").read_text()
    two_chains.write("silver/a.yml", {"from": "a", "select": "id, n, note"} | fault)
    for name in "a", "b":
        two_chains.land(f"{name}2.csv", "id,n,note\n3,7,z\n")
    report = two_chains.run("--keep-going", code=1)
    assert [failed["table"] for failed in report["failed"]] == ["silver.a"]
    assert set(report["held_back"]) == {"gold.sum_a", "gold.both"}
    assert stepped(report) == {"bronze.a", "bronze.b", "silver.b", "gold.sum_b"}
    assert two_chains.rows("FROM gold.sum_a, gold.sum_b AS b(m)") == [(5, 12)]
    two_chains.write("silver/a.yml", good).run()
    assert two_chains.rows("FROM gold.both") == [(12,), (12,)]
    two_chains.cupel("verify", "--deep")


def rename(project):
    for layer in "bronze", "silver":
        text = (project.root / f"{layer}/a.yml").read_text().replace("from: a\n", "from: c\n")
        (project.root / f"{layer}/a.yml").unlink()
        project.write(f"{layer}/c.yml", text + "renamed_from: a\n")
    project.write("gold/sum_a.sql", "SELECT sum(n) AS n FROM silver.c")


def test_a_rename_keeps_rows_history_and_originals(two_chains, readers):
    project = two_chains
    project.run()
    project.land("a2.csv", "id,n,note\n3,7,z\n")
    project.run()
    first = project.value(
        'SELECT snapshot_id FROM silver."a$snapshots" ORDER BY committed_at LIMIT 1'
    )
    ledger = project.ledger("silver.a")
    (project.root / "landing/a1.csv").unlink()
    rename(project)
    assert "renames silver.a to silver.c" in project.cupel("plan").stderr
    assert "bronze.c" not in stepped(project.run())
    assert project.ledger("silver.c") == ledger | {"table": "silver.c"}
    assert project.rows(f"SELECT id FROM silver.c AT (VERSION => {first})") == [(1,)]
    assert "a1.csv" in project.cupel("trace", "silver.c_quarantine", "--where", "id = 2").stdout
    project.cupel("sql", "FROM silver.a", code=1)
    for table in "bronze.c", "silver.c", "silver.c_quarantine":
        readers.assert_agree(table)

    project.land("a3.csv", "id,n,note\n4,1.5,z\n")  # A wider type has every original read again.
    project.run()
    assert project.value("FROM gold.sum_a") == 13.5
    project.cupel("rollback", 1)
    assert project.rows("SELECT id FROM silver.c") == [(1,)]
    project.run()
    project.cupel("maintain")
    for suffix in "", "-wal", "-shm":
        (project.warehouse / f"catalog.db{suffix}").unlink(missing_ok=True)
    project.cupel("repair")
    assert project.run()["steps"] == []
    assert project.value("FROM gold.sum_a") == 13.5
    project.cupel("verify", "--deep")


def test_descriptions_reach_both_formats_and_rebuild_nothing(two_chains, readers):
    two_chains.run()
    two_chains.write("bronze/a.yml", {"from": "landing/a*.csv", "columns": {"n": "It's <b>n"}})
    assert "rebuild" not in {step["action"] for step in two_chains.run()["steps"]}
    assert readers.catalog.load_table("silver.a").schema().find_field("n").doc == "It's <b>n"
    logs = sorted((two_chains.table_path("silver.a") / "_delta_log").glob("*.json"))
    actions = [json.loads(line) for line in logs[-1].read_text().splitlines()]
    [schema] = [json.loads(a["metaData"]["schemaString"]) for a in actions if "metaData" in a]
    assert schema["fields"][1]["metadata"]["comment"] == "It's <b>n"


def test_a_test_takes_real_columns_and_a_broken_one_stops_no_other(two_chains):
    given = {"bronze.a": [{"id": 1, "n": 2}]}
    two_chains.write("tests/a.yml", {"given": given, "expect": {"gold.sum_a": [{"n": 2}]}})
    two_chains.write("tests/0.yml", "given: [")
    assert "note" in two_chains.cupel("test", "a.yml", code=2).stderr
    two_chains.run()
    report = two_chains.cupel("test", "--json", code=2).json
    assert [test["passed"] for test in report["tests"]] == [False, True]
    shutil.move(two_chains.root / "tests/0.yml", two_chains.root)
    assert "tests/a.yml" in two_chains.cupel("test", "silver.a+").stdout
    assert "no tests" in two_chains.cupel("test", "tag:of_b").stdout
