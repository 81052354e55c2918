"""Whole tables and cursors, and what holds for every way of reading a database."""

import pytest
from support.database import KEYED, MODES
from support.stack import PASSWORD, free_ports, move_to_cloud


def test_a_snapshot_is_loaded_when_the_table_has_changed(source, project):
    source.follow(silver={}).run()
    assert source.run()["steps"] == []
    source.sql("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'z' WHERE id = 2")
    source.run()
    source.sql("TRUNCATE t")
    source.run()
    project.cupel("verify", "--deep")


def test_snapshots_make_a_history(source, project):
    source.follow(silver={"unique": KEYED["unique"] | {"history": True}})
    project.run()
    source.sql("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'z' WHERE id = 2")
    project.run()
    versions = project.rows("SELECT id, v, _valid_to IS NULL FROM silver.t ORDER BY ALL")
    assert versions == [(1, "a", False), (2, "b", False), (2, "z", True), (3, "c", True)]


@pytest.mark.parametrize("mode", MODES)
def test_a_large_table_is_copied_in_ranges_and_narrowed(source, project, mode):
    source.sql("ALTER TABLE t ADD secret text")
    source.sql("INSERT INTO t SELECT i, md5(i::text), 's' FROM generate_series(4, 60000) AS i")
    source.follow(columns=["id", "v"], where="id % 7 <> 0", **MODES[mode])
    source.run("--threads", 4, where="id % 7 <> 0")
    source.sql("INSERT INTO t VALUES (70000, 'out'), (70001, 'in')")
    source.run(where="id % 7 <> 0")
    assert "secret" not in project.sql("FROM bronze.t LIMIT 1")[0]
    assert project.value("SELECT count(*) = count(DISTINCT (_load_id, _row)) FROM silver.t")


def test_a_cursor_loses_neither_ties_nor_late_commits(source, project):
    source.sql("ALTER TABLE t ADD at timestamptz DEFAULT '2026-01-01 12:00Z'")
    source.follow(cursor="at", lookback="10m").run()
    with source.connect() as slow:
        slow.execute("INSERT INTO t VALUES (4, 'late', '2026-01-01 12:01Z')")
        source.sql(
            "INSERT INTO t VALUES (5, 'tie'), (6, 'also'); INSERT INTO t VALUES (7, '', NULL)"
        )
        source.sql("UPDATE t SET v = 'new', at = '2026-01-01 12:09Z' WHERE id = 1")
        source.run()
    source.run()
    assert source.run()["steps"] == []
    assert project.value("SELECT count(*) FROM bronze.t") == 8


def test_a_cursor_in_the_future_hides_nothing(source):
    source.sql("ALTER TABLE t ADD at timestamptz DEFAULT now()")
    source.sql("INSERT INTO t VALUES (4, 'typo', '2999-01-01')")
    source.follow(cursor="at").run()
    source.sql("INSERT INTO t VALUES (5, 'next')")
    source.run()


@pytest.mark.parametrize("mode", MODES)
def test_rollback_and_full_replay_what_the_warehouse_has(source, project, mode):
    source.follow(**MODES[mode]).run()
    source.sql("INSERT INTO t VALUES (4, 'd')")
    source.run()
    project.cupel("rollback", 1)
    assert project.value("SELECT count(*) FROM silver.t") == 3
    project.cupel("maintain")
    source.sql("INSERT INTO t VALUES (5, 'e')")
    source.run()
    source.run("--full")
    if mode != "snapshot":
        assert project.value("SELECT count(*) FROM bronze.t") == 5
    project.cupel("verify", "--deep")
    assert "postgres:" in project.cupel("trace", "silver.t", "--where", "id = 5").stdout


@pytest.mark.parametrize("mode", MODES)
def test_a_lost_catalog_is_repaired_with_the_position(source, project, mode):
    source.follow(**MODES[mode]).run()
    source.sql("INSERT INTO t VALUES (4, 'd')")
    source.run()
    rows = project.value("SELECT count(*) FROM bronze.t")
    for suffix in ("", "-wal", "-shm"):
        project.catalog.with_name(f"catalog.db{suffix}").unlink(missing_ok=True)
    project.cupel("repair")
    source.run()
    assert project.value("SELECT count(*) FROM bronze.t") == rows


@pytest.mark.parametrize("mode", MODES)
def test_it_works_on_s3_with_a_postgresql_catalog(source, project, minio, postgres, mode):
    move_to_cloud(project, minio, postgres)
    source.follow(**MODES[mode]).run()
    source.sql("INSERT INTO t VALUES (4, 'd')")
    source.run()
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("mode", MODES)
def test_the_password_is_shown_and_stored_nowhere(source, project, postgres, serve, mode):
    source.follow(**MODES[mode])
    said = [
        project.cupel(*command)
        for command in (["run", "--verbose"], ["plan"], ["history", "--json"])
    ]
    project.cupel("report", "--out", "report.html")
    server = serve("--no-run")
    pages = [server.get(path, token=server.owner).text for path in ("/", "/tables/bronze.t")]
    for url in (
        postgres.url_at(*free_ports(1)),
        postgres.url.replace("@", "@@"),
        postgres.url + "?x",
    ):
        said.append(project.cupel("run", "--json", env={"DSN": url}, code=None))
        assert said[-1].code != 0
    assert PASSWORD not in "".join([*pages, *(each.stdout + each.stderr for each in said)])
    files = [file for file in project.root.rglob("*") if file.is_file()]
    assert [file for file in files if PASSWORD.encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    "keys, words",
    [
        ({"table": "public.nope"}, "has no table public.nope"),
        ({"columns": ["id", "vv"]}, 'no column "vv"'),
        ({"cursor": "v"}, "choose a timestamp, a date or an integer"),
        ({"cursor": "id", "lookback": "1h"}, "`lookback` does not fit"),
        ({"cursor": "id", "changes": True}, "needs no cursor"),
        ({"where": "nope > 1"}, '"nope" does not exist'),
        ({"changes": True, "where": "v > 'a'"}, "REPLICA IDENTITY FULL"),
        ({"changes": True, "columns": ["v"]}, 'leaves out "id"'),
    ],
)
def test_a_wrong_definition_names_its_file_and_its_cause(source, project, keys, words):
    project.write("bronze/t.yml", {"from": {"postgres": "${env.DSN}", "table": "t"} | keys})
    result = project.cupel("run", code=None)
    assert result.code != 0
    assert words in result.stderr and "bronze/t.yml" in result.stderr
    source.sql("UPDATE t SET v = 'still allowed'")


def test_init_writes_a_project_from_the_schema(source, project, postgres, tmp_path):
    source.sql(
        """CREATE SCHEMA sales;
        CREATE TABLE sales."Lines" (t_id int REFERENCES t, n int, price numeric(8,2),
          PRIMARY KEY (t_id, n)); CREATE TABLE log (line text);
        COMMENT ON TABLE t IS 'Things: "all" ${of} them'; COMMENT ON COLUMN t.v IS 'Its #value';
        INSERT INTO sales."Lines" VALUES (1, 1, 2.5); INSERT INTO log VALUES ('x'), ('x')"""
    )
    project.cupel("init", tmp_path / "made", "--from", postgres.url)
    project.root = tmp_path / "made"
    assert PASSWORD not in "".join(file.read_text() for file in project.root.rglob("*.yml"))
    project.env = {"PGPASSWORD": PASSWORD}
    source.run()
    source.sql('DELETE FROM t WHERE id = 3; UPDATE sales."Lines" SET price = 3')
    source.run()
    source.assert_equal("line", "log")
    assert project.rows("SELECT t_id, n, price FROM silver.sales_lines") == [(1, 1, 3)]
    assert "references: silver.t.id" in (project.root / "silver/sales_lines.yml").read_text()
    project.cupel("report", "--out", "report.html")
    report = (project.root / "report.html").read_text()
    assert "Its #value" in report and "${of} them" in report
