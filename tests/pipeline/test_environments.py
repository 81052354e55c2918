"""Environments. tests/generated compares them with plain DuckDB through random histories."""

import json
import shutil
import sqlite3
import time

import pytest
from support.project import Project

SILVER = {
    "from": "sales",
    "select": "id, shop, amount",
    "unique": {"key": "id", "keep": "last"},
    "rules": [{"name": "refund", "when": "amount < 0", "then": "quarantine"}],
    "partition_by": ["shop"],
}
TOTALS = "SELECT shop, sum(amount) AS total FROM silver.sales GROUP BY shop"
DOUBLED = TOTALS.replace("sum(amount)", "2 * sum(amount)")


@pytest.fixture(autouse=True)
def sales(project):
    project.write("bronze/sales.yml", "from: landing/*.csv").write("silver/sales.yml", SILVER)
    project.write("gold/totals.sql", TOTALS).write(
        "gold/size.sql", "SELECT count(*) n FROM silver.sales"
    )
    land(project, 1, "1,a,10", "2,b,20", "3,b,-1", "4,a,100")
    project.run()


def land(project, number, *rows):
    project.land(f"{number}.csv", "\n".join(["id,shop,amount", *rows, ""]))


def within(project, name):
    other = Project(project.root)
    other.env = {"CUPEL_ENVIRONMENT": name}
    return other


def totals(project):
    return dict(project.rows("FROM gold.totals"))


def data_files(project):
    return set(project.warehouse.rglob("_iceberg/data/**/*.parquet"))


def work(report):
    return {step["table"]: step["reason"] for step in report["steps"] if step["reason"]}


def cap(project, limit):
    rule = {"name": "large", "when": f"amount > {limit}", "then": "quarantine"}
    fix = {"name": "round", "when": "id = 2", "then": "fix", "set": {"amount": "25"}}
    project.write("silver/sales.yml", SILVER | {"rules": [*SILVER["rules"], rule, fix]})


def test_it_copies_no_data_and_builds_only_what_differs(project):
    files, dev = data_files(project), within(project, "dev")
    project.write("gold/size.sql", "-- How many?\nselect COUNT( * ) n\nfrom silver.sales;")
    assert dev.run()["steps"] == []
    assert data_files(project) == files
    project.write("gold/totals.sql", DOUBLED)
    assert list(work(dev.run())) == ["gold.totals"]
    assert (totals(dev), totals(project)) == ({"a": 220, "b": 40}, {"a": 110, "b": 20})
    assert dev.ledger() == project.ledger()
    assert len(project.cupel("history", "--json").json["runs"]) == 1
    for command in "plan", "history", "verify --deep", "trace gold.totals --where total>0":
        dev.cupel(*command.split())
    dev.cupel("report", "--out", "report.html")
    assert "--env prod" in dev.cupel("maintain", code=2).stderr
    assert 'did you mean "dev"' in project.cupel("sql", "--env", "dve", "FROM t", code=1).stderr


def test_it_follows_loads_incrementally_and_lands_none(project):
    dev = within(project, "dev")
    project.write("gold/totals.sql", DOUBLED)
    dev.run()
    land(project, 2, "5,c,7")
    assert dev.run()["steps"] == []
    project.write("gold/totals.sql", TOTALS).run()
    project.write("gold/totals.sql", DOUBLED)
    assert project.cupel("diff", "--env", "dev", "--json").json["behind"]
    steps = {step["table"]: step for step in dev.run()["steps"]}
    assert [name for name, step in steps.items() if step["bytes_written"]] == ["gold.totals"]
    assert steps["gold.totals"]["action"] == "update"
    assert totals(dev) == {"a": 220, "b": 40, "c": 14}
    project.cupel("rollback", 1)
    dev.run()
    assert totals(dev) == {"a": 220, "b": 40}
    dev.cupel("verify", "--deep")


def test_diff(project):
    cap(project, 50)
    project.write("gold/size.sql", "SELECT count(*)::DOUBLE n, '<b>|@x' AS mark FROM silver.sales")
    project.write("gold/new.sql", "SELECT '<b>|@x' AS mark")
    project.run("--env", "dev")
    found = {t["table"]: t for t in project.cupel("diff", "--env", "dev", "--json").json["tables"]}
    silver = found["silver.sales"]
    assert [silver[f"rows_{way}"] for way in ("added", "removed", "changed")] == [0, 1, 1]
    assert silver["samples"]["changed"] == [{"id": 2, "amount before": 20, "amount after": 25}]
    assert {"name": "large", "before": 0, "after": 1} in silver["rules"]
    assert [column["name"] for column in found["gold.size"]["columns"]] == ["n", "mark"]
    assert (found["gold.totals"]["rows_added"], found["gold.new"]["new"]) == (2, True)
    text = project.cupel("diff", "--env", "dev", "gold.new", "--format", "markdown").stdout
    assert "| gold.new | new | 1 |" in text and not {"<b>", "@x", "silver"} & set(text.split("|"))
    assert "&#60;b&#62;&#124;@&#8203;x" in text


def test_diff_reads_only_the_files_that_differ(project):
    rule = {"name": "two", "when": "id = 2", "then": "drop"}
    project.write("silver/sales.yml", SILVER | {"rules": [*SILVER["rules"], rule]})
    project.run("--env", "dev")
    for file in project.table_path("silver.sales").rglob("shop=a/*.parquet"):
        file.unlink()
    assert "silver.sales" in project.cupel("diff", "--env", "dev", "silver.sales").stdout


@pytest.mark.parametrize("command", ["promote dev", "run"])
def test_production_takes_the_tables_over_and_a_rollback_undoes_it(project, readers, command):
    cap(project, 50)
    project.write("gold/totals.sql", DOUBLED.replace("shop,", "shop, 1.5 AS more,"))
    project.write("gold/new.sql", "SELECT max(total) AS most FROM gold.totals")
    project.run("--env", "dev")
    files = data_files(project)
    report = project.cupel(*command.split(), "--json").json
    assert set(work(report).values()) == {"take it over from environment dev"}
    assert data_files(project) == files
    assert project.value("FROM gold.new") == 50
    assert project.ledger("silver.sales")["quarantined"] == 2
    assert project.run()["steps"] == []
    project.cupel("env", "drop", "dev")
    for table in "silver.sales", "silver.sales_quarantine", "gold.totals", "gold.new":
        readers.assert_agree(table)
    land(project, 2, "1,a,11")
    assert "rebuild" not in {step["action"] for step in project.run()["steps"]}
    project.cupel("verify", "--deep")
    project.cupel("rollback", 1)
    assert totals(project) == {"a": 110, "b": 20}
    readers.assert_agree("gold.totals")


@pytest.mark.parametrize("command", ["promote dev", "run"])
def test_it_catches_up_with_the_loads_since(project, command):
    cap(project, 50)
    project.run("--env", "dev")
    land(project, 2, "5,c,7", "6,c,70")
    project.write("silver/sales.yml", SILVER).run()
    cap(project, 50)
    land(project, 3, "7,d,1")
    steps = project.cupel(*command.split(), "--json").json["steps"]
    assert "rebuild" not in {step["action"] for step in steps}
    assert totals(project) == {"a": 10, "b": 25, "c": 7} | ({"d": 1} if command == "run" else {})
    project.cupel("verify", "--deep")


def test_what_promote_refuses(project):
    project.write("gold/totals.sql", DOUBLED).run("--env", "dev")
    project.write("gold/totals.sql", TOTALS)
    assert "differs in gold.totals" in project.cupel("promote", "dev", code=1).stderr
    cap(project, 50)
    project.run()
    project.write("silver/sales.yml", SILVER).write("gold/totals.sql", DOUBLED)
    assert "definition of silver.sales" in project.cupel("promote", "dev", code=1).stderr
    cap(project, 50)
    project.run("--env", "dev")
    project.cupel("promote", "dev")
    assert totals(project) == {"a": 20, "b": 50}


def test_promote_leaves_an_unrelated_change_alone_and_runs_the_checks(project):
    checked = {"sql": DOUBLED, "checks": [{"sql": "FROM gold.totals WHERE shop = 'z'"}]}
    (project.root / "gold/totals.sql").unlink()
    project.write("gold/totals.yml", checked).run("--env", "dev")
    size = (project.root / "gold/size.sql").read_text()
    project.write("gold/size.sql", "SELECT 42 AS n").run("gold.size")
    project.write("gold/size.sql", size)
    land(project, 2, "5,z,7")
    project.run("silver.sales")
    assert "fails on gold.totals" in project.cupel("promote", "dev", code=1).stderr
    land(project, 3, "5,a,7")
    project.run("silver.sales")
    project.cupel("promote", "dev")
    assert (totals(project), project.value("FROM gold.size")) == ({"a": 234, "b": 40}, 42)


def test_a_new_source_and_other_settings_are_loaded_in_the_environment_alone(project):
    dev = within(project, "dev")
    project.write("shops.csv", "shop\na\n").write("bronze/shops.yml", "from: shops.csv")
    project.write("bronze/sales.yml", {"from": "landing/*.csv", "read": {"nulls": ["100"]}})
    (project.root / "landing/1.csv").unlink()
    dev.run()
    assert (totals(dev)["a"], totals(project)["a"]) == (10, 110)
    assert dev.value("SELECT shop FROM bronze.shops") == "a"
    project.cupel("sql", "FROM bronze.shops", code=1)
    project.cupel("promote", "dev")
    assert totals(project)["a"] == 10
    dev.run()
    dev.cupel("verify", "--deep")
    project.cupel("env", "drop", "dev")
    assert len(list(project.warehouse.rglob("_originals/*"))) == 2
    project.cupel("verify", "--deep")


def test_plain_tables_follow_until_the_environment_writes_them(project):
    dev = within(project, "dev")
    project.execute(
        "CREATE SCHEMA lab; CREATE TABLE lab.a AS SELECT 1 n; CREATE TABLE lab.b AS FROM lab.a"
    )
    dev.run()
    dev.execute("INSERT INTO lab.a VALUES (10)")
    project.execute("INSERT INTO lab.b VALUES (2); DROP TABLE lab.a")
    dev.run()
    assert dev.rows("SELECT (SELECT sum(n) FROM lab.a), (SELECT sum(n) FROM lab.b)") == [(11, 3)]
    dev.execute("DROP TABLE lab.b")
    assert project.value("SELECT sum(n) FROM lab.b") == 3


def test_keep_failed(project, webhook):
    project.write(
        "silver/sales.yml", SILVER | {"checks": [{"sql": "FROM silver.sales WHERE id = 9"}]}
    )
    land(project, 2, "9,z,1")
    for _ in range(2):
        assert "--env last" in project.cupel("run", "--keep-failed", "last", code=1).stderr
    last = within(project, "last")
    assert ("z" in totals(last), "z" in totals(project)) == (True, False)
    assert "2.csv" in last.cupel("trace", "silver.sales", "--where", "id = 9").stdout
    last.cupel("verify", "--deep")
    project.write("cupel.yml", {"name": "test", "alerts": {"webhook": webhook.url}})
    project.write("gold/size.sql", "SELECT error('no')").run("--env", "other", code=1)
    assert webhook.bodies == []


def test_upkeep_spares_an_environments_files_until_it_goes(project):
    dev = within(project, "dev")
    project.write("gold/new.sql", DOUBLED).run("--env", "dev")
    (project.root / "gold/new.sql").unlink()
    land(project, 2, "1,a,1", "2,b,2")
    project.run()
    project.cupel("maintain", "--keep-snapshots", 1, "--older-than", "0s")
    assert totals(dev) == {"a": 110, "b": 20}
    dev.cupel("verify", "--deep")
    assert project.cupel("env", "drop", "dev", "--json").json["bytes_removed"] > 0
    left = [file for file in project.warehouse.rglob("*") if file.is_file()]
    assert not [file for file in left if "_environments" in file.parts or "new" in file.parts]
    tables = project.cupel("maintain", "--older-than", "0s", "--json").json["tables"]
    assert sum(table["orphans_removed"] for table in tables) == 0
    project.cupel("verify", "--deep")


def test_expiry(project):
    project.run("--env", "brief", "--expires-in", "1ms")
    project.run("--env", "long", "--expires-in", "7d")
    time.sleep(0.01)
    assert "brief has expired" in project.cupel("maintain").stderr
    [left] = project.cupel("env", "list", "--json").json["environments"]
    assert left["name"] == "long" and left["expires_at"]


def test_the_first_environment_makes_it_format_2_which_older_programs_refuse(project):
    def versions():
        with sqlite3.connect(project.catalog) as catalog:
            [(stored,)] = catalog.execute(
                "SELECT value FROM cupel_settings WHERE name = 'format_version'"
            )
        home = json.loads((project.warehouse / "_cupel/home.json").read_text())
        return int(stored), home["format_version"]

    assert versions() == (1, 1)
    project.run("--env", "dev")
    assert versions() == (2, 2)


def test_a_copy_of_the_warehouse_forgets_its_environments(project, tmp_path):
    project.write("gold/totals.sql", DOUBLED).run("--env", "dev")
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    assert copy.cupel("repair", "--json").json["environments"] == ["dev"]
    copy.run("--env", "dev")
    assert totals(within(copy, "dev")) == totals(within(project, "dev"))
