"""The client protocol, and what is left behind when a run on Trino is cut short."""

import base64
import itertools
import signal
import ssl
import subprocess

import pytest
from support import orders
from support.paths import ENVS
from support.proxies import HttpProxy
from support.server import wait_for
from support.stack import configure

# It keeps one thread busy for hours.
ENDLESS = {
    "question": "When does it end?",
    "sql": {
        "duckdb": "SELECT 1::BIGINT AS n FROM silver.orders",
        "trino": """SELECT count(*) AS n FROM silver.orders, UNNEST(sequence(id, 9999)) AS a (a),
                    UNNEST(sequence(id, 9999)) AS b (b), UNNEST(sequence(id, 9999)) AS c (c)
                    WHERE a + b + c = 1000000000000""",
    },
}


@pytest.fixture
def cluster(project, trino):
    orders.define(configure(project, engine={"trino": trino.url})).land("a.parquet", orders.FIRST)
    return project


def start_endless(cluster, trino):
    """Returns the process, the statement's id and its staging schema, once Trino is at work."""
    cluster.write("gold/takings.yml", ENDLESS)
    process = cluster.start("run")

    def running():
        assert process.poll() is None, process.stderr.read()
        return trino.rows(
            "SELECT query_id, replace(source, 'cupel-', 'cupel_staging_') "
            "FROM system.runtime.queries "
            "WHERE state = 'RUNNING' AND query LIKE 'INSERT%1000000000000%'"
        )

    [(statement, schema)] = wait_for(running, "the statement to start")
    return process, statement, schema


def assert_cleared(cluster, trino, statement, schema):
    state = f"SELECT state FROM system.runtime.queries WHERE query_id = '{statement}'"
    wait_for(lambda: trino.value(state) == "FAILED", "the statement to end")
    assert (schema,) not in trino.rows("SHOW SCHEMAS FROM iceberg")
    assert not [path for path in cluster.warehouse.glob("_staging/**/*") if path.is_file()]


def assert_recovers(cluster):
    assert cluster.value("SELECT count(*) FROM cupel.loads") == 0
    orders.define(cluster).run()
    assert orders.takings(cluster) == orders.AFTER_FIRST
    cluster.cupel("verify", "--deep")


def test_ctrl_c_cancels_the_statement(cluster, trino):
    process, statement, schema = start_endless(cluster, trino)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode != 0
    assert_cleared(cluster, trino, statement, schema)


def test_the_next_run_clears_what_a_crash_left(cluster, trino):
    process, statement, schema = start_endless(cluster, trino)
    process.kill()
    process.communicate()
    assert trino.rows(f"SHOW TABLES FROM iceberg.{schema}")
    assert_recovers(cluster)
    assert_cleared(cluster, trino, statement, schema)


def test_dropping_a_staging_table_deletes_no_file_of_the_warehouse(cluster, trino):
    cluster.run()
    process, statement, schema = start_endless(cluster, trino)
    process.kill()
    process.communicate()
    trino.rows(f"CALL system.runtime.kill_query('{statement}', '')")
    trino.rows(f"DROP SCHEMA iceberg.{schema} CASCADE")
    orders.define(cluster).cupel("verify", "--deep")


@pytest.mark.long
def test_a_worker_killed_in_mid_query(cluster, trino, stack):
    stack.up("worker")
    try:
        trino.await_nodes(2)
        process, statement, schema = start_endless(cluster, trino)
        nodes = f"SELECT node_id FROM system.runtime.tasks WHERE query_id = '{statement}'"
        wait_for(lambda: ("worker",) in trino.rows(nodes), "the worker to take part")
    finally:
        stack.down("worker")
    _, stderr = process.communicate(timeout=600)
    assert process.returncode == 1 and "Trino" in stderr
    trino.await_nodes(1)
    assert_recovers(cluster)
    assert_cleared(cluster, trino, statement, schema)


def test_every_kind_of_request_is_tried_again(cluster, stack):
    faults = itertools.cycle(
        [
            fault
            for each in ("refuse", "lose", 429, "cut", "reset")
            for fault in [each] + [None] * 12
        ]
    )
    with HttpProxy(stack.port("trino")) as proxy:
        proxy.decide = lambda _: next(faults)
        configure(cluster, engine={"trino": proxy.url}).run()
    assert len(set(proxy.faults)) == 5
    assert orders.takings(cluster) == orders.AFTER_FIRST


@pytest.mark.parametrize("version", ["434", "482-e.1"])
def test_session_properties_go_by_the_release(cluster, stack, version):
    """The server is 434 whatever it claims, so it refuses the property that came with 482."""

    def claim(request):
        if request.body == b"SELECT version()":
            request.body = f"SELECT '{version}'".encode()
            request.headers.replace_header("Content-Length", str(len(request.body)))
        if sent := request.headers.get_all("X-Trino-Session"):
            del request.headers["X-Trino-Session"]
            request.headers["X-Trino-Session"] = ",".join(sent)

    with HttpProxy(stack.port("trino")) as proxy:
        proxy.decide = claim
        configure(cluster, engine={"trino": proxy.url}).run()
    sent = [each.headers["X-Trino-Session"] for each in proxy.seen if each.body[:6] == b"INSERT"]
    old = version == "434"
    assert {"target_max_file_size" in each for each in sent} == {old}
    everything = [each.headers.get("X-Trino-Session", "") for each in proxy.seen]
    assert sum("delta_length_byte_array" in each for each in everything) == (0 if old else 1)
    assert orders.takings(cluster) == orders.AFTER_FIRST


@pytest.fixture
def gateway(tmp_path, stack):
    """TLS before Trino, as a load balancer would have it. Its certificate is in `ca_file`."""
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subprocess.run(
        [
            ENVS / "stack/bin/openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=test",
        ]
        + ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with HttpProxy(stack.port("trino"), tls) as proxy:
        proxy.ca_file = str(certificate)
        yield proxy


@pytest.mark.parametrize(
    ("key", "header"),
    [
        ("password", "Basic " + base64.b64encode(b"ann:hunter2").decode()),
        ("token", "Bearer hunter2"),
    ],
)
def test_tls_and_authentication(cluster, gateway, key, header):
    def admit(request):
        if request.headers["Authorization"] != header:
            return 401
        del request.headers["Authorization"]
        request.headers["X-Forwarded-Proto"] = "https"

    def run(code, **settings):
        configure(cluster, engine={"trino": {"url": gateway.url, "user": "ann"} | settings})
        result = cluster.cupel("run", "--verbose", code=code)
        assert "hunter" not in result.stdout + result.stderr
        return result.stderr

    gateway.decide = admit
    cluster.write("silver/orders.yml", "from: bronze.orders")
    assert "certificate" in run(1, **{key: "hunter2"})
    assert not gateway.seen
    assert "refused the user ann" in run(1, ca_file=gateway.ca_file, **{key: "hunter3"})
    run(0, ca_file=gateway.ca_file, **{key: "hunter2"})
    assert orders.takings(cluster) == [("a", 5), ("b", 45)]


def test_a_password_is_not_sent_in_the_clear(cluster, stack):
    with HttpProxy(stack.port("trino")) as proxy:
        configure(cluster, engine={"trino": proxy.url.replace("//", "//ann:hunter2@")})
        stderr = cluster.cupel("run", code=2).stderr
    assert "in the clear" in stderr and "hunter2" not in stderr
    assert not proxy.seen
