"""run, plan, trace, test, rollback and history, on one small project."""

import hashlib
import signal
import time

import pyarrow.parquet as pq
import pytest

SILVER = {
    "from": "bronze.t",
    "select": "id, shop, fare",
    "unique": {"key": ["id"]},
    "rules": [
        {"name": "low", "when": "fare < 5", "then": "quarantine"},
        {"name": "staff", "when": "shop = 'staff'", "then": "drop"},
        {"name": "high", "when": "fare > 50", "then": "flag"},
    ],
}


def with_low(condition):
    return SILVER | {"rules": [SILVER["rules"][0] | {"when": condition}, *SILVER["rules"][1:]]}


@pytest.fixture
def shop(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"}).write("silver/t.yml", SILVER)
    sql = "WITH t AS (FROM silver.t) SELECT shop, sum(fare) AS fares FROM t GROUP BY 1"
    project.write("gold/fares.yml", {"question": "What did each shop take?", "sql": sql})
    rows = {"id": [1, 2, 3, 4], "shop": ["a", "a", "b", "staff"], "fare": [10, 2, 60, 9]}
    project.land("a.parquet", rows)
    return project


def land_more(project):
    project.land("b.parquet", {"id": [1, 5], "shop": ["b", "a"], "fare": [11, 7]})


def contents(project):
    """Every folder and file of the warehouse. Locks come and go, and hold nothing."""
    return {
        path: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in project.warehouse.rglob("*")
        if "catalog.db-" not in str(path) and ".lock" not in str(path)
    }


def test_a_run_with_nothing_new_changes_nothing(shop):
    shop.run()
    before = contents(shop)
    report = shop.run()
    assert (report["run"], report["status"], report["tables"][0]["rows_in"]) == (1, "ok", 0)
    assert contents(shop) == before


def test_rows_that_silver_has_are_duplicates(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.write("silver/t.yml", {"from": "bronze.t", "unique": {"key": ["id", "text"]}})
    project.land("a.parquet", [{"id": i, "text": str(i % 9)} for i in range(20_000)])
    project.run()
    project.land("b.parquet", [{"id": i, "text": str(i % 9)} for i in range(0, 20_000, 4)])
    [ledger] = project.run()["tables"]
    assert (ledger["rows_in"], ledger["duplicates"]) == (5_000, 5_000)
    assert project.value("SELECT count(*) FROM silver.t") == 20_000
    assert project.value('SELECT count(*) FROM silver."t$snapshots"') == 1


def test_a_changed_rule_moves_rows_both_ways(shop):
    shop.run()
    shop.write("silver/t.yml", with_low("fare >= 10"))
    [step] = [step for step in shop.run()["steps"] if step["table"] == "silver.t"]
    assert (step["moved_to_silver"], step["moved_to_quarantine"]) == (1, 2)
    assert shop.rows("FROM gold.fares") == [("a", 2)]


def test_plan_shows_the_real_effect_and_leaves_no_trace(shop):
    assert shop.cupel("plan", "--json").json["tables"][0]["kept"] == 2
    assert not shop.warehouse.exists()
    shop.run()
    land_more(shop)
    shop.write("silver/t.yml", with_low("fare >= 60") | {"partition_by": ["shop"]})
    shop.write("gold/new.yml", {"question": "?", "sql": "SELECT count(*) AS n FROM silver.t"})
    before = contents(shop)
    plan = shop.cupel("plan", "--json").json
    text = shop.cupel("plan").stdout
    assert contents(shop) == before
    assert "landing/b.parquet" in text and "rebuild, as its definition changed" in text

    effects = {effect["table"]: effect for effect in plan["effects"]}
    silver = effects["silver.t"]
    assert [silver[f"rows_{what}"] for what in ("before", "added", "removed", "after")] == [
        2,
        2,
        1,
        3,
    ]
    assert [row["id"] for row in silver["samples"]["removed"]] == [3]
    assert [row["id"] for row in effects["silver.t_quarantine"]["samples"]["low"]] == [3]
    assert plan["tables"] == shop.run()["tables"]


def test_trace_gives_each_fate(shop):
    shop.run()
    land_more(shop)
    trace = ("trace", "--json", "--where")
    shop.run("bronze.t")
    [row] = shop.cupel(*trace, "id = 5", "bronze.t").json["rows"]
    assert row["fates"][0]["fate"] == "pending"
    shop.run()
    rows = shop.cupel(*trace, "true", "bronze.t").json["rows"]
    assert [(row["fates"][0]["fate"], row["fates"][0]["rules"]) for row in rows] == [
        ("kept", []),
        ("quarantined", ["low"]),
        ("kept", ["high"]),
        ("dropped", ["staff"]),
        ("duplicate", []),
        ("kept", []),
    ]
    assert (rows[4]["origin"]["file"], rows[4]["origin"]["row"]) == ("landing/b.parquet", 0)
    assert rows[4]["fates"][0]["beaten_by"] == rows[0]["origin"]
    assert (
        shop.cupel(*trace, "id = 2", "silver.t_quarantine").json["rows"][0]["origin"]
        == rows[1]["origin"]
    )
    assert shop.cupel(*trace, "fare = 11", "silver.t").json["rows"][0]["fates"] == rows[4]["fates"]
    assert (
        "duplicate of row 0 of landing/a.parquet"
        in shop.cupel("trace", "t", "--where", "fare = 11").stdout
    )
    assert "own columns" in shop.cupel(*trace, "id IN (SELECT 1)", "silver.t", code=2).stderr


def test_trace_finds_the_rows_behind_a_figure(shop):
    land_more(shop)
    shop.run()
    [row] = shop.cupel("trace", "gold.fares", "--where", "shop = 'a'", "--json").json["rows"]
    [behind] = row["behind"]
    assert (behind["table"], behind["rows"], behind["exact"]) == ("silver.t", 2, True)
    assert [file["file"] for file in behind["files"]] == ["landing/a.parquet", "landing/b.parquet"]
    assert sum(sample["fare"] for sample in behind["sample"]) == row["values"]["fares"] == 17


def test_rollback_is_a_run_after_which_loads_are_taken_up_again(shop, readers):
    shop.run()
    land_more(shop)
    shop.run()
    standing = shop.ledger()
    (shop.root / "landing/b.parquet").unlink()
    assert "1 undone load" in shop.cupel("rollback", 1).stdout
    assert shop.rows("FROM gold.fares ORDER BY 1") == [("a", 10), ("b", 60)]
    assert readers.assert_agree("bronze.t") == 4
    shop.cupel("verify", "--deep")
    assert shop.run()["run"] == 4
    assert shop.ledger() == standing
    runs = shop.cupel("history", "--json").json["runs"]
    assert [run["kind"] for run in runs] == ["run", "rollback", "run", "run"]
    snapshots = shop.cupel("history", "silver.t", "--json").json["snapshots"]
    assert [(s["run"], s["total_rows"]) for s in snapshots] == [(4, 3), (3, 2), (2, 3), (1, 2)]
    shop.cupel("maintain", "--keep-snapshots", "1")
    assert "has expired" in shop.cupel("rollback", 1, code=1).stderr
    assert "no run 9" in shop.cupel("rollback", 9, code=1).stderr


EXAMPLE = """
    defaults:
      bronze.t: {shop: a}
    given:
      bronze.t:
        - {id: 1, fare: 10}
        - {id: 1, fare: 70}
        - {id: 2, fare: 1.5}
    fates:
      silver.t: [kept, {duplicate: [high]}, {quarantined: [low]}]
    expect:
      gold.fares:
        - {shop: a, fares: 10}
    """


def test_project_tests_pass_or_show_a_diff(shop):
    shop.write("tests/fares.yml", EXAMPLE)
    alone = {
        "given": {"silver.t": [{"shop": "007", "fare": 2}]},
        "expect": {"gold.fares": [{"shop": "007"}]},
    }
    shop.write("tests/gold_alone.yml", alone)
    assert "2 passed, 0 failed" in shop.cupel("test").stdout
    assert not shop.warehouse.exists()
    shop.write("silver/t.yml", with_low("fare < 20"))
    output = shop.cupel("test", "fares", code=1).stdout
    assert "the row on line 6 should be kept, but is quarantined by low" in output
    assert "- {shop: a, fares: 10}  (line 13)" in output
    assert "+ {shop: a, fares: 70}" in output
    shop.write("tests/fares.yml", EXAMPLE.replace("fates:", "fate:"))
    assert "tests/fares.yml:9" in shop.cupel("test", code=2).stderr


def test_watch_waits_until_a_file_has_stopped_growing(shop):
    shop.write("bronze/t.yml", {"from": "landing/*.csv"})
    file = shop.land("slow.csv", "id,shop,fare\n")
    with (
        shop.start("run", "--watch", "--json", "--settle", "3s") as watcher,
        file.open("a") as lines,
    ):
        try:
            for i in range(10):
                print(f"{i},a,10", file=lines, flush=True)
                time.sleep(0.1)
            assert '"rows_in":10,' in watcher.stdout.readline()
        finally:
            watcher.terminate()
        assert watcher.wait() == 0
    assert shop.value("SELECT count(*) FROM cupel.loads") == 1


@pytest.mark.parametrize("how", ["interrupt", "timeout"])
def test_a_stopped_run_publishes_nothing(shop, how):
    endless = "SELECT sum(hash(i))::DOUBLE AS s FROM silver.t, range(10_000_000_000_000) t(i)"
    shop.write("gold/endless.yml", {"question": "?", "sql": endless.replace(" t(i)", " r(i)")})
    with shop.start("run", "--timeout", "2s" if how == "timeout" else "5m") as run:
        while how == "interrupt" and not list(shop.warehouse.glob("silver/**/*.parquet")):
            assert run.poll() is None
            time.sleep(0.05)
        if how == "interrupt":
            run.send_signal(signal.SIGINT)
        assert how in run.communicate()[1]
    assert run.returncode == 1
    assert shop.value("SELECT count(*) FROM cupel.tables") == 0
    assert list(shop.warehouse.rglob("*.parquet")) == []


def test_guards_judge_each_row_by_its_own_values(project):
    """Over several vectors, with failures at odd places, and rules that see only the sound rows."""
    texts = [None if i % 7 == 0 else "bad" if i % 11 == 0 else str(i) for i in range(5_000)]
    rules = [
        {"name": "missing", "when": "n IS NULL", "then": "drop"},
        {
            "name": "own_try",
            "when": "n % 3 = 0 AND TRY(n + 1) <> [n + 1 FOR x IN [0]][1]",
            "then": "fail",
        },
        {"name": "even", "when": "n % 2 = 0", "then": "fix", "set": {"n": "n + trim(text)::INT"}},
    ]
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.write(
        "silver/t.yml", {"from": "bronze.t", "select": "trim(text)::INT AS n", "rules": rules}
    )
    project.land("a.parquet", {"text": texts})
    [ledger] = project.run()["tables"]
    assert (ledger["dropped"], ledger["quarantined"]) == (texts.count(None), texts.count("bad"))
    sound = [i for i, text in enumerate(texts) if text == str(i)]
    assert project.rows("SELECT _row, n FROM silver.t ORDER BY 1") == [
        (i, i * (2 - i % 2)) for i in sound
    ]


def test_damage_in_a_column_that_silver_ignores_sets_the_file_aside(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.write("silver/t.yml", {"from": "bronze.t", "select": "id", "ignore": ["text"]})
    project.land("good.parquet", {"id": [1], "text": ["a"]})
    file = project.land("bad.parquet", {"id": [2], "text": ["b"]}, use_dictionary=False)
    start = pq.read_metadata(file).row_group(0).column(1).data_page_offset
    content = file.read_bytes()
    file.write_bytes(content[:start] + b"\xff" * 8 + content[start + 8 :])
    assert "landing/bad.parquet was set aside" in project.cupel("run", code=1).stderr
    assert project.rows("SELECT id, text FROM bronze.t") == [(1, "a")]
