"""Columns, rows and masks: every route against every role that may read only a part."""

import psycopg
import pytest
from support import wire
from support.project import Project
from support.server import Server

GRANTS = """
GRANT USE CATALOG TO columns, rows, masked, both, whole;
GRANT SELECT (id, amount) ON TABLE gold.sales TO columns;
GRANT SELECT ON TABLE gold.sales WHERE region = $region TO rows;
GRANT SELECT ON SCHEMA gold TO masked, whole;
MASK email ON TABLE gold.sales AS left(email, 1) || '…' FOR masked;
MASK region ON TABLE gold.sales AS NULL FOR masked;
GRANT SELECT (id, amount) ON TABLE gold.sales TO both;
GRANT SELECT (id, email, region) ON TABLE gold.sales WHERE region SIMILAR TO 'e.' TO both;
"""
SALES = [(1, 10, "ann@eu.example", "eu"), (2, 20, "hidden@us.example", "us")]
SEEN = {
    "columns": [(1, 10), (2, 20)],
    "rows": SALES[:1],
    "masked": [(1, 10, "a…", None), (2, 20, "h…", None)],
    "both": [SALES[0], (2, 20, None, None)],
}
ROLES = pytest.mark.parametrize("role", SEEN)
SECRET = "hidden"
PAGE = "/ui/tables/gold.sales"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("partial"))
    project.land(
        "a.csv", "id,amount,email,region\n" + "".join(",".join(map(str, r)) + "\n" for r in SALES)
    )
    project.write(
        "bronze/sales.yml", {"from": "landing/*", "columns": {"email": {"personal": True}}}
    )
    select = "SELECT id, amount, email, region FROM bronze.sales"
    project.write("gold/sales.yml", {"sql": select, "partition_by": ["email"]})
    project.write("endpoints/sales.yml", {"sql": "FROM gold.sales ORDER BY id"})
    project.write("grants.sql", GRANTS).run()
    server = Server(project, "--no-run", "--postgres", "127.0.0.1:0")
    server._tokens["rows"] = token(project, "eu")
    yield server
    server.stop()


def token(project, region):
    made = project.cupel("token", "create", region, "--role", "rows", "--set", f"region={region}")
    return made.stdout.strip()


def ask(server, role, sql):
    return server.post("/v1/sql", role=role, json={"sql": sql})


def rows_of(answer):
    assert answer.ok, answer.text
    return [tuple(row.values()) for row in answer.json()["rows"]]


@ROLES
def test_each_way_of_reading_gives_the_same_part(server, role):
    for table in ("gold.sales", "delta.gold.sales", "gold.sales AT (RUN => 1)", 'GOLD."Sales$all"'):
        for _ in range(4):  # A worker keeps a copy of a table that it reads often.
            assert rows_of(ask(server, "whole", "FROM gold.sales ORDER BY id")) == SALES
            assert rows_of(ask(server, role, f"FROM {table} ORDER BY id")) == SEEN[role]
    assert rows_of(server.get("/v1/query/sales", role="whole")) == SALES
    assert rows_of(server.get("/v1/query/sales", role=role)) == SEEN[role]
    with wire.connect(server, role) as connection:
        assert connection.execute("SELECT * FROM gold.sales ORDER BY id").fetchall() == SEEN[role]
        listed = "SELECT count(*) FROM information_schema.columns WHERE table_name = 'sales'"
        assert connection.execute(listed).fetchone() == (len(SEEN[role][0]),)


@ROLES
def test_no_page_or_report_shows_a_hidden_value(server, role):
    assert SECRET in server.get(PAGE, role="whole").text
    for path in (
        PAGE,
        *(f"{PAGE}/{part}" for part in ("sample", "profile", "charts")),
        "/ui/overview",
        "/ui/columns",
        "/ui/runs/1",
    ):
        answer = server.get(path, role=role)
        assert answer.ok and SECRET not in answer.text, path
    assert server.get(PAGE, role=role).json()["storage"]["rows"] == len(SEEN[role])
    server.project.cupel("report", "--out", "r.html", "--role", role, "--set", "region=eu")
    assert "hidden@" not in (server.project.root / "r.html").read_text()


@ROLES
def test_what_tells_of_the_whole_table_is_refused(server, role):
    for part in ("files", "partitions", "snapshots", "manifests"):
        assert ask(server, role, f'FROM gold."sales${part}"').status_code == 403
    for path in ("/iceberg/v1/namespaces/gold/tables/sales", f"{PAGE}/quality", f"{PAGE}/caught"):
        assert server.get(path, role=role).status_code == 403
    assert server.get("/iceberg/v1/namespaces/gold/tables/sales", role="whole").ok


@ROLES
@pytest.mark.parametrize(
    "sql",
    [
        "FROM gold.sales WHERE id = 2 AND email::INT = 1",
        "FROM gold.sales WHERE CASE WHEN id = 2 THEN error(email) END",
        "FROM gold.sales WHERE email > 'h' AND email::INT = 1",
        "FROM gold.sales AS s JOIN range(9) ON range = s.email::INT WHERE id = 2",
        "SELECT stats(email) FROM gold.sales",
        "SELECT sales::TEXT::INT FROM gold.sales ORDER BY id DESC",
        "FROM (SUMMARIZE gold.sales)",
        'FROM "gold.sales$copy"',
    ],
)
def test_no_error_shows_a_hidden_value(server, role, sql):
    assert SECRET not in ask(server, role, sql).text


def test_a_filter_on_a_hidden_value_finds_nothing(server):
    for role in ("rows", "masked", "both"):
        assert rows_of(ask(server, role, f"FROM gold.sales WHERE email = '{SALES[1][2]}'")) == []
    assert rows_of(ask(server, "masked", "SELECT id FROM gold.sales WHERE email = 'h…'")) == [(2,)]


def test_a_tokens_value_is_its_own_and_stays_text(server):
    for region, rows in (("us", SALES[1:]), ("x' OR true --", [])):
        assert rows_of(server.get("/v1/query/sales", token=token(server.project, region))) == rows
    bare = server.project.cupel("token", "create", "bare", "--role", "rows").stdout.strip()
    answer = server.get("/v1/query/sales", token=bare)
    assert answer.status_code == 403 and "--set region=" in answer.text
    url = f"postgresql://me:{bare}@127.0.0.1:{wire.port_of(server)}/test"
    with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("SELECT * FROM gold.sales")


def test_a_renamed_column_is_not_read_under_its_old_name(project, serve):
    project.execute(
        """CREATE TABLE lab.t AS SELECT 1 AS id, 'hidden' AS note; ALTER TABLE lab.t CREATE TAG old;
        ALTER TABLE lab.t RENAME note TO email; ALTER TABLE lab.t ADD COLUMN note TEXT"""
    )
    project.write(
        "grants.sql",
        """GRANT SELECT (id, note) ON TABLE lab.t TO a; GRANT SELECT ON TABLE lab.t TO b, c;
        MASK email ON TABLE lab.t AS email::INT FOR b;
        MASK email ON TABLE lab.t AS md5('hidden' || nope) FOR c""",
    )
    server = serve()
    past = "FROM lab.t AT (VERSION => 'old')"
    assert rows_of(ask(server, "a", past)) == [(1,)]
    assert rows_of(ask(server, "b", "FROM lab.t")) == [(1, None, None)]
    for answer in (ask(server, "b", past), ask(server, "c", "FROM lab.t")):
        assert answer.status_code == 403 and SECRET not in answer.text


@pytest.mark.parametrize(
    "text, words",
    [
        (
            "GRANT SELECT ON SCHEMA lab TO a; GRANT SELECT (id) ON TABLE lab.t TO a",
            "both all of lab.t",
        ),
        ("GRANT SELECT (id) ON SCHEMA lab TO a", "only SELECT ON TABLE"),
        ("GRANT SELECT ON TABLE lab.t WHERE a) OR (b TO a", "expected SQL, and then TO"),
        ("GRANT SELECT ON TABLE lab.t WHERE id IN (SELECT 1) TO a", "own columns"),
        ("MASK email ON TABLE gold.typo AS NULL FOR a", "would hide nothing"),
    ],
)
def test_a_wrong_statement_names_its_line(project, text, words):
    project.write("grants.sql", "\n" + text)
    result = project.cupel("token", "create", "a", "--role", "a", code=2)
    assert "grants.sql:2" in result.stderr and words in result.stderr


def test_personal_columns_are_followed_and_plan_warns_of_new_ones(server):
    columns = server.get(PAGE, token=server.owner).json()["columns"]
    assert [column["name"] for column in columns if column["personal"]] == ["email"]
    project = server.project
    assert "personal" not in project.cupel("plan").stderr
    sql = "SELECT id, md5(email) AS who FROM gold.sales"
    project.write("gold/more.yml", {"sql": sql})
    assert "gold.more.who is made from bronze.sales.email" in project.cupel("plan").stderr
    project.write("gold/more.yml", {"sql": sql, "columns": {"who": {"personal": False}}})
    assert "personal" not in project.cupel("plan").stderr
    (project.root / "gold/more.yml").unlink()
