"""Every route against every role, and the queries that a grant must not let through."""

import pytest
from support.payments import REVENUE, STREAM, payment, post
from support.project import Project
from support.server import Server, wait_for

GRANTS = """
GRANT INSERT ON STREAM raw_events TO billing;
GRANT USE CATALOG TO analysts, engineers, editors, auditors;
GRANT SELECT ON SCHEMA gold TO analysts, engineers;
GRANT SELECT ON SCHEMA silver TO engineers, curious;
GRANT SELECT ON TABLE silver.transactions_quarantine TO engineers;
GRANT SELECT, MODIFY ON SCHEMA notes TO editors;
GRANT SELECT ON TABLE cupel.audit TO auditors;
"""
ROLES = ["billing", "analysts", "engineers", "curious", "editors", "auditors", "nobody", "owner"]
CATALOG = "analysts engineers editors auditors owner"
GOLD = "analysts engineers owner"
SECRET = "customer-0042"  # It is in bronze, silver and quarantine, and not in gold.
ICEBERG = "/iceberg/v1/namespaces"


def sql(text):
    return {"sql": text}


def commit(schema, table):
    return {
        "identifier": {"namespace": [schema], "name": table},
        "requirements": [],
        "updates": [{"action": "set-properties", "updates": {"a": "b"}}],
    }


COLUMNS = {"type": "struct", "fields": [{"id": 1, "name": "n", "type": "int", "required": False}]}

# Method, path, body, and the roles that may. Every other role gets 403, and no token gets 401.
ROUTES = [
    ("POST", STREAM, [payment(9)], "billing"),
    ("GET", REVENUE, None, GOLD),
    ("GET", "/v1/query/customers", None, "engineers curious owner"),
    ("POST", "/v1/sql", sql("SELECT 1"), CATALOG + " curious"),
    ("POST", "/v1/sql", sql("FROM gold.revenue"), GOLD),
    ("POST", "/v1/sql", sql("FROM silver.transactions"), "engineers curious owner"),
    ("POST", "/v1/sql", sql("FROM silver.transactions_quarantine"), "engineers owner"),
    ("POST", "/v1/sql", sql("FROM bronze.events"), "owner"),
    ("POST", "/v1/sql", sql("FROM cupel.audit"), "auditors owner"),
    ("POST", "/v1/sql", sql("FROM notes.t"), "editors owner"),
    ("GET", "/iceberg/v1/config", None, CATALOG),
    ("GET", ICEBERG, None, CATALOG),
    ("GET", f"{ICEBERG}/gold", None, GOLD),
    ("HEAD", f"{ICEBERG}/gold", None, GOLD),
    ("GET", f"{ICEBERG}/gold/tables", None, GOLD),
    ("GET", f"{ICEBERG}/gold/tables/revenue", None, GOLD),
    ("HEAD", f"{ICEBERG}/gold/tables/revenue", None, GOLD),
    ("GET", f"{ICEBERG}/silver/tables/transactions_quarantine", None, "engineers owner"),
    ("GET", f"{ICEBERG}/bronze/tables/events", None, "owner"),
    ("POST", f"{ICEBERG}/gold/tables/revenue/metrics", {}, CATALOG),
    ("POST", f"{ICEBERG}/gold/tables/revenue", commit("gold", "revenue"), ""),
    ("POST", f"{ICEBERG}/gold/tables", {"name": "mine", "schema": COLUMNS}, ""),
    ("DELETE", f"{ICEBERG}/gold/tables/revenue", None, ""),
    ("DELETE", f"{ICEBERG}/gold", None, ""),
    ("POST", ICEBERG, {"namespace": ["mine"]}, ""),
    ("POST", f"{ICEBERG}/notes/properties", {"updates": {"a": "b"}}, "editors"),
    ("POST", f"{ICEBERG}/notes/tables/t", commit("notes", "t"), "editors"),
    ("POST", f"{ICEBERG}/notes/tables", {"name": "mine", "schema": COLUMNS}, "editors"),
    ("DELETE", f"{ICEBERG}/notes/tables/spare", None, "editors"),
    (
        "POST",
        "/iceberg/v1/transactions/commit",
        {"table-changes": [commit("notes", "t")]},
        "editors",
    ),
    ("POST", "/iceberg/v1/transactions/commit", {"table-changes": [commit("gold", "revenue")]}, ""),
    *[("GET", f"/ui/{page}", None, CATALOG) for page in ("session", "overview", "runs", "runs/1")],
    *[
        ("GET", f"/ui/tables/silver.transactions{part}", None, "engineers owner")
        for part in ("", "/sample", "/profile", "/quality", "/caught")
    ],
    ("GET", "/ui/tables/gold.revenue/charts", None, GOLD),
    ("POST", "/ui/sql", sql("FROM gold.revenue"), GOLD),
    ("POST", "/ui/sql", sql("FROM bronze.events"), "owner"),
]

# What an analyst, who may read gold alone, must be refused.
OTHER_TABLES = [
    "FROM SILVER.Transactions",
    'FROM "silver"."transactions"',
    "FROM iceberg.silver.transactions",
    "FROM delta.silver.transactions",
    "FROM silver.transactions AT (RUN => 2)",
    "FROM silver.transactions AT (TIMESTAMP => now())",
    "FROM silver.no_such_table",
    *[
        f'FROM silver."transactions${part}"'
        for part in ("snapshots", "files", "partitions", "manifests", "history")
    ],
    *[f"FROM cupel.{records}" for records in ("audit", "runs", "loads", "ledger")],
    "SELECT (SELECT max(customer_id) FROM silver.transactions) FROM gold.revenue",
    "WITH revenue AS (FROM bronze.events) FROM revenue",
    "FROM gold.revenue, LATERAL (FROM silver.transactions)",
    "FROM gold.revenue LIMIT (SELECT count(*) FROM silver.transactions)",
    "DESCRIBE silver.transactions",
    "SUMMARIZE silver.transactions",
    "PIVOT silver.transactions ON currency IN ('USD') USING max(customer_id)",
]
NOT_TABLES = [
    "FROM query('FROM silver.transactions')",
    "FROM query_table('silver.transactions')",
    "FROM json_execute_serialized_sql(json_serialize_sql('FROM silver.transactions'))",
    "FROM transactions",
    "FROM read_parquet('{silver}')",
    "FROM '{silver}'",
    "FROM parquet_metadata('{silver}')",
    "FROM gold.revenue, read_blob('{root}/warehouse/catalog.db')",
    "FROM read_text('{root}/private.csv')",
    "FROM read_csv('{root}/private.csv')",
    "FROM read_csv('{root}/warehouse/gold/revenue/../../../private.csv')",
    "FROM glob('{root}/**')",
    "FROM read_csv('{url}/private.csv')",
    "SELECT getenv('PRIVATE')",
    "SELECT current_setting('temp_directory')",
    "FROM duckdb_settings()",
    "FROM duckdb_secrets()",
    "FROM duckdb_views()",
    "FROM information_schema.columns",
    "SET enable_external_access = true",
    "PRAGMA database_list",
    "ATTACH '{root}/made.db'",
    "COPY gold.revenue TO '{root}/made.csv'",
    "SELECT 1; COPY (SELECT 1) TO '{root}/made.csv'",
    "EXPLAIN ANALYZE FROM silver.transactions",
    "CREATE TABLE notes.made AS SELECT 1 AS n",
    "DELETE FROM gold.revenue",
]


def fill(project):
    project.copy_example("payments").write("grants.sql", GRANTS)
    project.write("endpoints/customers.yml", sql("SELECT customer_id FROM silver.transactions"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("access"))
    fill(project)
    project.write("private.csv", f"name\n{SECRET}\n").env["PRIVATE"] = SECRET
    project.execute(
        "CREATE SCHEMA notes; CREATE TABLE notes.t (n INT); CREATE TABLE notes.spare (n INT)"
    )
    server = Server(project)
    post(server, [payment(1, customer_id=SECRET), payment(2, -1, customer_id=SECRET)])
    server.settle()
    # The sessions that an analyst borrows have just served someone who may read everything.
    assert server.rows("SELECT customer_id FROM silver.transactions") == [(SECRET,)]
    yield server
    assert server.stop() == 0


@pytest.mark.parametrize(("method", "path", "body", "allowed"), ROUTES)
def test_route_against_every_role(server, method, path, body, allowed):
    found = {}
    for role in ROLES:
        token = server.owner if role == "owner" else server.token(role)
        answer = server.request(method, path, token=token, json=body)
        found[role] = "ok" if answer.ok else answer.status_code
        assert role in ("engineers", "curious", "owner") or SECRET not in answer.text
    assert found == {role: "ok" if role in allowed.split() else 403 for role in ROLES}
    for token in (None, "cupel_wrong"):
        assert server.request(method, path, token=token, json=body).status_code == 401


@pytest.mark.parametrize("path", ["/healthz", "/metrics", "/openapi.json"])
def test_open_routes_name_nothing_of_the_project(server, path):
    answer = server.get(path)
    assert answer.status_code == 200
    assert not any(name in answer.text for name in ("raw_events", "revenue", "silver"))


def test_lists_show_only_what_is_granted(server):
    def named_paths(role):
        paths = server.get("/openapi.json", role=role).json()["paths"]
        return {path for path in paths if path.count("/") == 3 and "{" not in path}

    assert named_paths("analysts") == {"/v1/query/revenue-by-currency"}
    assert named_paths("billing") == {STREAM}
    assert 'stream="raw_events"' in server.get("/metrics", role="billing").text
    assert server.get(ICEBERG, role="analysts").json()["namespaces"] == [["gold"]]


@pytest.mark.parametrize("route", ["/v1/sql", "/ui/sql"])
def test_sql_reaches_nothing_that_is_not_granted(server, route):
    root = server.project.root
    places = {
        "root": root,
        "silver": next(server.project.table_path("silver.transactions").rglob("*.parquet")),
        "url": server.url,
    }
    let_through = []
    for query in OTHER_TABLES + NOT_TABLES:
        answer = server.post(route, role="analysts", json=sql(query.format(**places)))
        refusals = [403] if query in OTHER_TABLES else [400, 403, 404]
        if answer.status_code not in refusals or SECRET in answer.text:
            let_through.append((query, answer.status_code, answer.text[:200]))
    assert let_through == []
    assert not list(root.glob("made.*"))
    assert server.metric('cupel_http_requests_total{route="",status="404"') == 0


def test_tokens_are_hashed_and_end_at_once(server):
    project = server.project
    token = project.cupel("token", "create", "brief", "--role", "analysts").stdout.strip()
    expired = project.cupel("token", "create", "old", "--role", "analysts", "--expires-in", "1ms")
    assert server.get(REVENUE, token=token).status_code == 200
    assert server.get(REVENUE, token=expired.stdout.strip()).status_code == 401
    for stored in project.warehouse.glob("catalog.db*"):
        assert stored.is_dir() or token.encode() not in stored.read_bytes()
    listed = project.cupel("token", "list").stdout
    assert "brief" in listed and token not in listed
    project.cupel("token", "create", "brief", "--role", "engineers", code=1)
    project.cupel("token", "revoke", "brief")
    assert server.get(REVENUE, token=token).status_code == 401


def test_the_audit_log_has_reads_writes_and_refusals(server):
    server.get(REVENUE, role="analysts")
    server.get(REVENUE, role="billing")
    server.get(REVENUE)
    server.post("/v1/sql", role="analysts", json=sql("FROM read_text('cupel.yml')"))
    expected = {
        ("analysts", "read", "gold.revenue", "allowed"),
        ("billing", "read", "gold.revenue", "denied"),
        ("billing", "insert", "stream.raw_events", "allowed"),
        ("pipeline", "write", "gold.revenue", "allowed"),
        ("analysts", "read", "sql", "denied"),
        ("", "sign_in", "", "denied"),
    }
    query = (
        "SELECT coalesce(principal, ''), action, coalesce(object, ''), outcome FROM cupel.audit "
        "WHERE occurred_at BETWEEN now() - INTERVAL 1 HOUR AND now()"
    )
    wait_for(lambda: expected <= set(server.project.rows(query)), "the audit log")


def test_repeats_are_counted_in_few_rows(server):
    token = server.project.cupel("token", "create", "busy", "--role", "analysts").stdout.strip()
    for _ in range(60):
        server.get(REVENUE, token=token)
    query = "SELECT count(*) <= 20, sum(requests) FROM cupel.audit WHERE principal = 'busy'"
    wait_for(lambda: server.rows(query) == [(True, 60)], "the audit log")


def test_a_grant_ends_when_it_is_deleted_even_if_another_file_is_wrong(project, serve):
    fill(project)
    server = serve()
    assert server.get(REVENUE, role="analysts").status_code == 200
    server.edit("gold/wrong.yml", "questoin: ?")
    server.edit("grants.sql", "GRANT USE CATALOG TO analysts;")
    wait_for(lambda: server.get(REVENUE, role="analysts").status_code == 403)


def test_nobody_can_be_granted_modify_on_the_pipeline(project):
    fill(project)
    project.write("grants.sql", "\nGRANT MODIFY ON TABLE gold.revenue TO analysts;")
    stderr = project.cupel("serve", "--listen", "127.0.0.1:0", code=2).stderr
    assert "grants.sql:2" in stderr and "only the pipeline writes" in stderr
