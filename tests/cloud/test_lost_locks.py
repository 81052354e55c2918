"""A PostgreSQL session that holds a lock is ended in mid-work. Nothing is then committed."""

import threading

import pytest
from support import orders
from support.proxies import TcpProxy
from support.stack import configure

HOLDERS = """
    SELECT pg_terminate_backend(pid, 5000) FROM pg_locks
    WHERE locktype = 'advisory' AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
NAMED = "AND (classid::bigint << 32 | objid::bigint) = hashtextextended('test.{}', 0)"


@pytest.fixture
def losing(project, postgres):
    """Runs a command. Just before its commit a lock's session ends, and `meanwhile` is run."""
    configure(project, catalog="${env.CATALOG}")
    project.env["CATALOG"] = postgres.url
    orders.define(project).land("a.parquet", orders.FIRST)
    project.run()
    project.execute(
        "CREATE SCHEMA lab; CREATE TABLE lab.t AS SELECT 1 AS x; INSERT INTO lab.t VALUES (2)"
    )

    def run(lock, command, meanwhile):
        lost = threading.Event()

        def decide(data):
            if (
                b"BEGIN" in data
                and not lost.is_set()
                and postgres.rows(HOLDERS + NAMED.format(lock))
            ):
                if meanwhile:
                    postgres.rows(HOLDERS)  # As in a failover, or it would wait for another lock.
                    project.cupel(*meanwhile)
                lost.set()

        with TcpProxy(postgres.port) as proxy:
            proxy.decide = decide
            url = postgres.url_at(proxy.port) + "?sslmode=disable"
            result = project.cupel(*command, code=1, env={"CATALOG": url})
        assert lost.is_set() and "held one of this command's locks" in result.stderr
        project.cupel("verify", "--deep")

    return run


SWEEP = ("maintain", "lab.t", "--orphans-older-than", "0s")


@pytest.mark.parametrize("lock", ["drafts-0", "pipeline"])
def test_a_run(project, losing, lock):
    project.land("b.parquet", orders.SECOND)
    losing(lock, ["run"], None)
    assert orders.takings(project) == orders.AFTER_FIRST
    project.run()
    assert orders.takings(project) == orders.AFTER_SECOND
    statuses = project.rows("SELECT status FROM cupel.runs ORDER BY run")
    assert statuses == [("ok",), ("failed",), ("ok",)]


def test_a_statement_whose_files_upkeep_removes(project, losing):
    project.cupel(*SWEEP)
    losing("drafts-0", ["sql", "INSERT INTO lab.t VALUES (4)"], SWEEP)
    assert project.value("SELECT sum(x) FROM lab.t") == 3


def test_upkeep(project, losing):
    losing("drafts-0", ["maintain", "lab.t"], None)
    assert project.value("SELECT sum(x) FROM lab.t") == 3
    assert project.value('SELECT count(*) FROM lab."t$files"') == 2


def test_the_servers_limit_on_idle_sessions_ends_no_lock(project, postgres):
    postgres.rows(f"ALTER DATABASE {postgres.database} SET idle_session_timeout = '200ms'")
    configure(project, catalog=postgres.url)
    project.execute("CREATE SCHEMA lab; CREATE TABLE lab.t AS SELECT 1 AS x, sleep_ms(1000)::INT y")
    assert project.value("SELECT x FROM lab.t") == 1
