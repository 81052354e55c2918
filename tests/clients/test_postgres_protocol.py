"""`cupel serve --postgres`: queries, formats, cursors, transactions, limits and grants."""

import struct
import subprocess
import threading
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from psycopg import errors
from support import orders, wire
from support.paths import ENVS
from support.server import wait_for
from support.wire import RawClient, connect

ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 8"
# Each means the same to PostgreSQL.
VALUES = r"""
    true; NULL::int; (-32768)::smallint; 2147483647; (-9223372036854775807)::bigint; 0.1::real;
    1.5e-7::float8; 'NaN'::float8; '-Infinity'::float8; 0::numeric(5,2); (-0.05)::numeric(9,4);
    10000::numeric(18,0); 0.00001::numeric(6,6); 12345678901234567890123.456789::numeric(38,6);
    'é''"\'::text; ''::text; '\x00ff'::bytea; DATE '0001-02-03'; 'infinity'::date;
    TIME '23:59:59.5'; TIMESTAMP '1969-12-31 23:59:59.000001'; '-infinity'::timestamp;
    TIMESTAMPTZ '2026-01-31 05:00:00+02'; INTERVAL '14 months 1 day 3.25 seconds';
    INTERVAL '0 seconds'; INTERVAL '-90 minutes'; '{"a": 1}'::json;
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid; ARRAY[1, NULL]; '{}'::int[];
    ARRAY['a b', '', 'NULL', NULL, '"\', 'c']; ARRAY[DATE '2026-01-31']; '{1.5,2}'::numeric(4,1)[]
"""


def raw_row(connection, binary):
    result = connection.cursor(binary=binary).execute("SELECT " + VALUES.replace(";", ",")).pgresult
    return [(result.ftype(i), result.get_value(0, i)) for i in range(result.nfields)]


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_types_and_bytes_are_those_of_postgresql(server, postgres, binary):
    with psycopg.connect(postgres.url, options="-c timezone=UTC") as real:
        assert raw_row(connect(server), binary) == raw_row(real, binary)


def test_types_that_postgresql_lacks(server):
    query = "SELECT 255::UTINYINT, 1::HUGEINT << 100, {a: [1]}, [[1], []], 'x'::ENUM('x')"
    for binary in (False, True):
        row = connect(server).execute(query, binary=binary).fetchone()
        assert row == (255, 2**100, {"a": [1]}, [[1], []], "x")


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_parameters_come_back(server, mark):
    values = [None, True, 7, -(2**40), 0.1, "it's", b"\0\xff", Decimal("-1234.00560"), UUID(int=5)]
    values += [date(1999, 12, 31), time(1, 2, 3, 4), datetime(2026, 1, 31, 5), timedelta(1, 2, 3)]
    values += [datetime(2026, 1, 31, 5, tzinfo=UTC), [1, None, 3], [date(2026, 1, 1)]]
    connection = connect(server)
    query = "SELECT " + ", ".join([mark] * len(values))
    assert list(connection.execute(query, values, prepare=True).fetchone()) == values
    found = connection.execute(f"SELECT shop FROM takings WHERE shop = ANY({mark})", [["b", "c,"]])
    assert found.fetchall() == [("b",)]


def test_a_statement_is_described_before_it_has_values(server):
    raw = connect(server).pgconn
    raw.prepare(b"s", b"SELECT price, $2 AS given FROM lab.kinds WHERE day > $3 AND id = $1")
    described = raw.describe_prepared(b"s")
    assert [described.param_type(i) for i in range(3)] == [23, 25, 1082]
    assert [described.ftype(0), described.fmod(0), described.ftype(1)] == [1700, (10 << 16) + 6, 25]
    found = raw.exec_prepared(b"s", [b"1", b"hello", b"2026-01-01"])
    assert [found.get_value(0, 0), found.get_value(0, 1)] == [b"12.50", b"hello"]


def test_casts_and_operators_mean_what_they_do_there(server):
    query = "SELECT CAST(16777217 AS float), 0.12345::numeric, 'abc' ~ 'b', 'ABC' !~* '^a', ~1"
    assert connect(server).execute(query).fetchone() == (
        16777217,
        Decimal("0.12345"),
        True,
        False,
        -2,
    )


def test_who_may_connect(server):
    address = f"127.0.0.1:{wire.port_of(server)}"
    with pytest.raises(psycopg.OperationalError, match="not a valid token"):
        psycopg.connect(f"postgresql://me:wrong@{address}/other")
    with pytest.raises(psycopg.OperationalError, match='database "other" does not exist'):
        psycopg.connect(wire.url_of(server, database="other"))
    with pytest.raises(psycopg.OperationalError, match='role "app" may not'):
        connect(server, "app")


def test_grants_audit_and_revocation(project, server):
    connection = connect(server)
    assert connection.execute("FROM gold.takings ORDER BY 1").fetchall() == orders.AFTER_FIRST
    for query in (
        "SELECT * FROM silver.orders",
        "SELECT * FROM lab.nothing",
        "DELETE FROM lab.kinds",
        "COPY (SELECT 1) TO 'out.csv'",
        "SELECT * FROM read_text('cupel.yml')",
        "SELECT * FROM duckdb_settings()",
    ):
        with pytest.raises(errors.InsufficientPrivilege):
            connection.execute(query)
    with pytest.raises(errors.UndefinedTable):
        connection.execute("SELECT * FROM hidden")
    audit = "SELECT DISTINCT object, outcome FROM cupel.audit WHERE route = 'postgres'"
    wait_for(
        lambda: {("gold.takings", "allowed"), ("silver.orders", "denied")} <= {*project.rows(audit)}
    )
    server.edit("grants.sql", "GRANT USE CATALOG TO analyst;")
    with pytest.raises(errors.InsufficientPrivilege):
        connection.execute("FROM gold.takings")
    project.cupel("token", "revoke", "analyst")
    with pytest.raises(errors.InvalidPassword):
        connection.execute("SELECT 1")


def test_an_environment_is_a_database(project, server):
    project.write("gold/trial.sql", "SELECT count(*) AS n FROM silver.orders").run("--env", "dev")
    with psycopg.connect(wire.url_of(server, database="test@dev")) as connection:
        assert connection.execute("FROM gold.trial").fetchall() == [(2,)]


def test_a_transaction_sees_one_run(project, server):
    connection = connect(server, autocommit=False)
    connection.execute("FROM lab.kinds")
    project.land("b.parquet", orders.SECOND)
    project.run()
    assert connection.execute("FROM gold.takings ORDER BY 1").fetchall() == orders.AFTER_FIRST
    with pytest.raises(errors.DataError), connection.transaction():
        connection.execute("SELECT 'x'::INT")
    assert connection.execute("FROM gold.takings ORDER BY 1").fetchall() == orders.AFTER_FIRST
    with pytest.raises(errors.SyntaxError):
        connection.execute("SELEC")
    with pytest.raises(errors.InFailedSqlTransaction):
        connection.execute("SELECT 1")
    connection.rollback()
    assert connection.execute("FROM gold.takings ORDER BY 1").fetchall() == orders.AFTER_SECOND


def test_settings(project, server):
    project.execute("INSERT INTO lab.kinds (id, seen) VALUES (2, '2026-02-01 12:00:00+00')")
    connection = connect(server)
    on_the_first = "SELECT count(*) FROM lab.kinds WHERE seen::DATE = '2026-02-01'"
    assert connection.execute(on_the_first).fetchone() == (1,)
    connection.execute("SET TIME ZONE 'Europe/Oslo'; SET search_path TO lab; SET my.own = 1")
    assert connection.info.parameter_status("TimeZone") == "Europe/Oslo"
    assert connection.execute(on_the_first.replace("lab.", "")).fetchone() == (2,)
    assert connect(server).execute(on_the_first).fetchone() == (1,)
    assert connection.execute("SHOW my.own").fetchone() == ("1",)
    for wrong in ("TIME ZONE 'Mars/Olympus'", "client_encoding = 'LATIN1'", "ROLE admin"):
        with pytest.raises(errors.InvalidParameterValue):
            connection.execute(f"SET {wrong}")
    connection.execute("SET statement_timeout = 100")
    with pytest.raises(errors.QueryCanceled):
        connection.execute(ENDLESS)


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_cursors_stream_a_result_of_any_size(server, binary):
    connection = connect(server, autocommit=False)
    with connection.cursor("a", binary=binary) as a, connection.cursor("b") as b:
        a.execute("SELECT range FROM range(1000000000000) WHERE range > %s", [0])
        b.execute("FROM gold.takings ORDER BY 1")
        assert a.fetchmany(2) == [(1,), (2,)]
        a.scroll(100_000)
        assert b.fetchall() == orders.AFTER_FIRST
        assert a.fetchone() == (100_003,)


def test_a_portal_is_suspended_and_an_error_skips_to_the_sync(server):
    client = RawClient(server)
    client.send(b"P", b"\0FROM range(5)\0\0\0")
    client.send(b"B", b"p\0\0" + bytes(6))
    for _ in range(3):
        client.send(b"E", b"p\0" + struct.pack(">i", 2))
    client.send(b"E", b"none\0" + bytes(4))
    client.send(b"P", b"\0SELECT 1\0\0\0")
    client.send(b"S")
    assert client.kinds() == "12DDsDDsDCEZ"
    client.send(b"Q", b" ; \0")
    assert client.kinds() == "IZ"


def test_cancel(server):
    connection, done = connect(server), threading.Event()

    def cancel():
        while not done.wait(0.2):
            connection.cancel()

    thread = threading.Thread(target=cancel)
    thread.start()
    with pytest.raises(errors.QueryCanceled, match="cancelled"):
        connection.execute(ENDLESS)
    done.set()
    thread.join()
    assert connection.execute("SELECT 1").fetchone() == (1,)


def test_limits(project, serve):
    wire.build(project)
    limits = ["--query-timeout", "1s", "--query-memory", "100MB", "--max-body", "10KB"]
    server = serve("--postgres", "127.0.0.1:0", *limits)
    connection = connect(server)
    with pytest.raises(errors.QueryCanceled, match="limit"):
        connection.execute(ENDLESS)
    with pytest.raises(errors.DataError, match="memory limit"):
        connection.execute("SELECT repeat('x', 1000000000)")
    with pytest.raises(errors.StatementTooComplex):
        connection.execute("SELECT " + "quote_ident(" * 50 + "'a'" + ")" * 50)
    for role, head in ((None, b""), ("analyst", b"Q")):
        client = RawClient(server, role)
        client.socket.sendall(head + struct.pack(">i", 2**31 - 1))
        [(kind, body)] = client.until_ready()
        assert kind == "E" and b"the message is over" in body


@pytest.mark.long
def test_a_slow_client_is_cut_off(server):
    stranger, member = RawClient(server, None), RawClient(server)
    member.socket.sendall(b"Q\0\0\1\0SELECT")
    assert stranger.until_ready() == member.until_ready() == []


def test_tls(project, serve, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = [ENVS / "test/bin/openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    make += ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make, "-keyout", key, "-out", cert], check=True, capture_output=True)
    wire.build(project)
    server = serve("--postgres", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key)
    connection = connect(server, sslmode="verify-full", sslrootcert=str(cert))
    assert len(connection.execute("FROM range(100000)").fetchall()) == 100_000
    with pytest.raises(psycopg.OperationalError, match="requires TLS"):
        connect(server, sslmode="disable")
