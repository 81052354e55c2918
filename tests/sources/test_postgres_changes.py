"""Logical replication: silver follows the table, and the slot follows the warehouse."""

import pytest
from support.database import KEYED, Source
from support.server import wait_for
from support.stack import PASSWORD, USER, Postgres, Stack, configure, unique_name

LARGE = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) AS i)"


@pytest.fixture
def changes(source):
    source.follow(changes=True).run()
    return source


def test_silver_follows_every_kind_of_change(changes, project, readers):
    for statements in (
        "INSERT INTO t VALUES (4, 'd'); UPDATE t SET v = 'A' WHERE id = 1; "
        "DELETE FROM t WHERE id = 2",
        "UPDATE t SET id = 30 WHERE id = 3",
        "UPDATE t SET id = -id; UPDATE t SET id = 4 WHERE id = -1; "
        "UPDATE t SET id = 1 WHERE id = -4",
        "INSERT INTO t VALUES (5, 'gone'); TRUNCATE t; INSERT INTO t VALUES (1, 'again')",
        "BEGIN; DELETE FROM t; ROLLBACK",
    ):
        changes.sql(statements)
        changes.run()
    events = project.rows(
        "SELECT _op, id FROM bronze.t WHERE _load_id <= 3 ORDER BY _load_id, _row"
    )
    assert events[3:] == [
        ("insert", 4),
        ("update", 1),
        ("delete", 2),
        ("delete", 3),
        ("insert", 30),
    ]
    assert project.value("SELECT count(DISTINCT (_lsn, _changed_at)) FROM bronze.t") == 5
    project.cupel("verify", "--deep")
    readers.assert_agree("bronze.t")
    readers.assert_agree("silver.t")


def test_a_history_needs_nothing_more(source, project):
    source.follow(changes=True, silver={"unique": KEYED["unique"] | {"history": True}})
    project.run()
    for statement in ("UPDATE t SET v = 'x'", "DELETE FROM t WHERE id > 1"):
        source.sql(statement)
    source.sql("UPDATE t SET v = 'never seen'; UPDATE t SET v = 'y'")
    project.run()
    versions = "SELECT id, v, _valid_to IS NULL FROM silver.t WHERE id < 3 ORDER BY id, _valid_from"
    assert [row for row in project.rows(versions) if row[1] != "never seen"] == [
        *[(1, "a", False), (1, "x", False), (1, "y", True)],
        *[(2, "b", False), (2, "x", False)],
    ]
    project.cupel("verify", "--deep")


def test_a_rule_does_not_stop_a_delete(source):
    rules = [{"name": "no_value", "when": "v IS NULL", "then": "quarantine"}]
    source.follow(changes=True, silver=KEYED | {"select": "id, v", "rules": rules}).run()
    source.sql("DELETE FROM t WHERE id = 1")
    source.run()


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_a_large_value_that_an_update_leaves_out_is_kept(source, identity):
    source.sql(
        f"""ALTER TABLE t REPLICA IDENTITY {identity}, ADD big text, ADD many text[], ADD raw bytea;
        ALTER TABLE t ALTER big SET STORAGE EXTERNAL, ALTER many SET STORAGE EXTERNAL,
          ALTER raw SET STORAGE EXTERNAL;
        UPDATE t SET big = id || {LARGE}, many = ARRAY[{LARGE}, 'q"\\', NULL],
          raw = {LARGE}::bytea"""
    )
    columns = "id, v, md5(big), md5(many[1]), many[2], many[3], md5(raw)"
    source.follow(changes=True).run(columns=columns)
    for statements in (
        "UPDATE t SET v = 'x'",
        "UPDATE t SET id = 9 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2; UPDATE t SET v = 'y'",
        f"UPDATE t SET big = 'new' || {LARGE} WHERE id = 3; UPDATE t SET v = 'z'",
    ):
        source.sql(statements)
        source.run(columns=columns)


def test_columns_come_go_and_change(changes, project):
    for statements, columns in (
        ("ALTER TABLE t ADD n int; UPDATE t SET n = 5 WHERE id = 1", "id, v, n"),
        ("ALTER TABLE t ADD d int DEFAULT 7; DELETE FROM t WHERE id = 2", "id, v, n, d"),
        ("ALTER TABLE t ALTER n TYPE bigint USING n * 10000000000", "id, v, n, d"),
        ("UPDATE t SET v = 'old'; ALTER TABLE t RENAME v TO w; INSERT INTO t VALUES (8)", "id, w"),
        ("UPDATE t SET d = 1; ALTER TABLE t DROP d; UPDATE t SET n = 2", "id, w, n"),
        ("ALTER TABLE t ALTER n TYPE text USING 'n' || n", "id, w, n"),
    ):
        changes.sql(statements)
        changes.run(columns=columns)
    project.cupel("verify", "--deep")


def test_a_partitioned_table_is_one_table(source):
    source.sql(
        """CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (3);
        CREATE TABLE high PARTITION OF p DEFAULT; INSERT INTO p TABLE t"""
    )
    source.follow("p", changes=True).run(table="p")
    source.sql("UPDATE p SET id = 10 WHERE id = 1; INSERT INTO low VALUES (0, 'z')")
    source.run(table="p")


def test_tables_share_a_slot_and_one_may_join_or_lag(changes, project):
    changes.sql(
        "CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t; DELETE FROM t WHERE id = 1"
    )
    changes.follow("u", changes=True).run(table="u")
    changes.sql("UPDATE t SET v = 'both'; UPDATE u SET v = 'both'")
    changes.run("silver.u", table="u")
    changes.run()
    assert len(changes.slots()) == 1
    assert project.value("SELECT count(*) FROM bronze.u") == 6


def test_the_slot_moves_only_behind_the_warehouse(changes, project):
    changes.sql("UPDATE t SET v = 'bad'")
    before = changes.slots()
    rule = {"name": "bad", "when": "v = 'bad'", "then": "fail"}
    changes.follow(changes=True, silver=KEYED | {"rules": [rule]})
    assert project.cupel("run", code=None).code != 0
    changes.follow(changes=True, silver=KEYED | {"select": "id, v"})
    project.cupel("plan")
    project.run("--env", "trial")
    assert changes.slots() == before
    changes.run()
    after = changes.slots()
    changes.sql("CREATE TABLE unrelated AS SELECT generate_series(1, 1000)")
    assert changes.run()["steps"] == []
    assert before < after < changes.slots()
    changes.sql("UPDATE t SET v = 'after idling'")
    changes.run()


def test_neither_a_plan_nor_an_environment_makes_a_slot(source, project):
    source.follow(changes=True)
    project.cupel("plan")
    project.run("--env", "trial")
    assert (source.slots(), source.sql("TABLE pg_publication")) == ([], [])
    project.cupel("promote", "trial")
    source.sql("DELETE FROM t WHERE id = 1")
    source.run()


def test_a_lost_slot_is_an_error_until_it_is_dropped(changes, project):
    [slot] = project.cupel("slot", "list", "--json").json["slots"]
    changes.sql(f"SELECT pg_drop_replication_slot('{slot['name']}')")
    changes.sql("DELETE FROM t WHERE id = 1")
    result = project.cupel("run", code=None)
    assert result.code != 0 and "cupel slot drop" in result.stderr
    project.cupel("slot", "drop")
    changes.run()
    project.cupel("slot", "drop")
    assert (changes.slots(), changes.sql("TABLE pg_publication")) == ([], [])


def test_a_table_with_no_identity_is_left_as_it_is(source, project):
    source.sql("CREATE TABLE bare AS TABLE t")
    source.follow("bare", changes=True)
    assert "ALTER TABLE bare REPLICA IDENTITY FULL" in project.cupel("run", code=None).stderr
    source.sql("UPDATE bare SET v = 'x'; ALTER TABLE bare REPLICA IDENTITY FULL")
    source.run(table="bare")
    source.sql("UPDATE bare SET v = 'y' WHERE id = 1; DELETE FROM bare WHERE id = 2")
    source.run(table="bare")


def test_each_missing_right_comes_with_the_statement_that_grants_it(source, project, postgres):
    user, owner = unique_name(), unique_name()
    source.sql(f"CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE {owner}")
    source.sql(f"ALTER TABLE t OWNER TO {owner}")
    project.env["DSN"] = postgres.url.replace(f"//{USER}:", f"//{user}:")
    source.follow(changes=True)
    remedies = []
    while (result := project.cupel("run", code=None)).code != 0:
        [hint] = [line for line in result.stderr.splitlines() if "hint:" in line][:1]
        remedies.append(hint.rpartition(": ")[2])
        assert len(remedies) <= 4, remedies
        source.sql(remedies[-1])
    assert len(remedies) == 4
    source.assert_equal()


def test_a_wrong_wal_level_is_named(project, stack, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CUPEL_STACK_WAL", "replica")
    other = Stack(tmp_path_factory.mktemp("stack"))
    try:
        other.up("postgres")
        source = Source(project, Postgres(other.port("postgres")))
        source.sql("CREATE TABLE t (id int PRIMARY KEY)")
        source.follow(changes=True)
        assert "ALTER SYSTEM SET wal_level = logical" in project.cupel("run", code=None).stderr
    finally:
        other.down()


def test_lag_is_an_alert(changes, project, webhook):
    configure(project, alerts={"webhook": webhook.url, "slot_lag": "1MB"})
    rule = {"name": "bad", "when": "v = 'bad'", "then": "fail"}
    changes.follow(changes=True, silver=KEYED | {"rules": [rule]})
    changes.sql("INSERT INTO t SELECT generate_series(4, 20000), 'bad'")
    project.cupel("run", code=None)
    assert "slot_lag" in [body["kind"] for body in webhook.bodies]


def test_a_server_follows(changes, serve):
    server = serve()
    for value in ("one", "two"):
        changes.sql(f"UPDATE t SET v = '{value}'")
        wait_for(lambda v=value: server.rows("SELECT DISTINCT v FROM silver.t") == [(v,)], value)
    assert server.metric("cupel_slot_lag_bytes") > 0
