"""The time and memory limits on a token's SQL, where DuckDB alone would not keep them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.server import wait_for


def ask(server, sql):
    return server.post("/v1/sql", role="guest", json={"sql": sql})


def workers_of(server):
    pids = [int(folder.name) for folder in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if state_of(pid)[1] == str(server.process.pid)]


def state_of(pid):
    """A process's state, which is Z once it has ended, and its parent."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return ["Z", None]


@pytest.fixture(autouse=True)
def grants(project):
    project.write("grants.sql", "GRANT USE CATALOG TO guest;")


def test_memory_that_duckdb_does_not_count_is_capped(serve):
    server = serve("--query-memory", "100MB")
    for sql in (
        "SELECT length(repeat('x', 1500000000))",
        "SELECT len(range(200000000))",
        "SELECT median(range) FROM range(200000000)",
    ):
        assert "memory limit" in ask(server, sql).text, sql
        assert ask(server, "SELECT 42 AS n").json()["rows"] == [{"n": 42}]
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 500_000


def test_an_expression_that_heeds_no_interrupt_is_stopped(serve):
    server = serve("--query-timeout", "2s")
    slow = "SELECT levenshtein(repeat('a', 1000000), repeat('b', 1000000))"
    assert "time limit" in ask(server, slow).text
    assert workers_of(server) == []


def test_workers_end_with_a_server_that_is_killed(serve):
    server = serve()
    ask(server, "SELECT 1")
    [worker] = workers_of(server)
    with ThreadPoolExecutor() as pool:
        pool.submit(ask, server, "FROM range(1000000000000000) WHERE hash(range) = 1")
        wait_for(lambda: state_of(worker)[0] == "R", "the query to start")
        server.kill()
    wait_for(lambda: state_of(worker)[0] == "Z", "the worker to end")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_grants_are_read_as_they_were_saved(project, serve, encoding):
    text = "-- Guests may ask.\rGRANT USE CATALOG TO guest;\r"
    (project.root / "grants.sql").write_bytes(text.encode(encoding))
    assert ask(serve(), "SELECT 42 AS n").json()["rows"] == [{"n": 42}]
