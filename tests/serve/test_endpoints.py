"""Endpoints and POST /v1/sql."""

from decimal import Decimal

import jsonschema
import pytest
from support.payments import REVENUE, payment, post, revenue

FOREVER = "SELECT count(*) FROM range(1000000000000) AS t(i) WHERE i % 7 = 9"


@pytest.fixture(autouse=True)
def payments(project):
    project.copy_example("payments")


def test_an_answer_has_rows_footnotes_its_run_and_an_etag(project, serve):
    server = serve()
    post(server, [payment(1, 2.5)])
    server.settle()
    answer = server.get(REVENUE, role="analysts")
    body = answer.json()
    assert body["rows"] == [{"currency": "USD", "cents": 250, "transactions": 1}]
    assert (body["truncated"], body["run"]) == (
        False,
        project.cupel("ledger", "--json").json["run"],
    )
    assert len(body["footnotes"]) == 3 and "refunds" in body["footnotes"][2]

    held = {"If-None-Match": answer.headers["ETag"]}
    again = server.get(REVENUE, role="analysts", headers=held)
    assert (again.status_code, again.content) == (304, b"")
    assert server.get(REVENUE, role="billing", headers=held).status_code == 403
    post(server, [payment(2)])
    assert revenue(server) == {"USD": 350}
    assert server.get(REVENUE, role="analysts", headers=held).status_code == 200

    document = server.get("/openapi.json", role="analysts").json()
    jsonschema.validate(body, document["components"]["schemas"]["Answer"])
    parameters = document["paths"]["/v1/query/revenue-by-currency"]["get"]["parameters"]
    assert [(p["name"], p["schema"]["format"]) for p in parameters] == [
        ("from", "date"),
        ("to", "date"),
    ]


def test_parameters_are_typed_and_never_pasted(project, serve):
    project.write(
        "endpoints/echo.yml",
        """
        params:
          s: string
          i: {type: integer, default: 7}
          n: {type: number, required: false}
          b: {type: boolean, required: false}
          d: {type: date, required: false}
          t: {type: timestamp, required: false}
          unused: {type: string, default: x}
        sql: SELECT $S AS s, $i + 1 AS i, $n AS n, $b AS b, $d + 1 AS d, hour($t) AS t;
        """,
    )
    server = serve()

    def echo(**params):
        return server.get("/v1/query/echo", role="analysts", params=params)

    text = "x'; SELECT * FROM silver.transactions; -- $i é &s=%"
    assert echo(s=text).json()["rows"] == [dict(s=text, i=8, n=None, b=None, d=None, t=None)]
    assert echo(
        s="", i=-3, n="1e2", b="TRUE", d="2026-02-28", t="2026-01-01T05:00:00+02:00"
    ).json()["rows"] == [dict(s="", i=-2, n=100, b=True, d="2026-03-01", t=3)]
    for name, value in [
        ("i", "1 OR 1=1"),
        ("i", "1.5"),
        ("i", "9" * 20),
        ("n", "nan"),
        ("b", "maybe"),
        ("d", "2026-02-30"),
        ("d", ""),
        ("t", "noon"),
        ("s", b"\xff"),
        ("s", None),
        ("z", "1"),
    ]:
        answer = echo(**{"s": "x", name: value})
        assert answer.status_code == 400, (name, value)
        assert f'"{name}"' in answer.json()["error"]["message"]


def test_a_member_of_a_json_field_is_read_beside_parameters(project, serve):
    sql = (
        "SELECT payload.currency FROM bronze.events WHERE source_id = $id "
        "AND payload.amount::DOUBLE > $least LIMIT $most"
    )
    params = {"id": "string", "least": "number", "most": "integer"}
    project.write("endpoints/member.yml", {"params": params, "sql": sql})
    grants = (project.root / "grants.sql").read_text()
    project.write("grants.sql", grants + "GRANT SELECT ON TABLE bronze.events TO analysts;")
    server = serve()
    for number in (1, 2):
        post(server, [payment(number, 2.5)])
        server.settle()
    for least, rows in [(2, [{"currency": "USD"}]), (3, [])] * 2:
        asked = {"id": payment(2)["source_id"], "least": least, "most": 5}
        assert server.get("/v1/query/member", role="analysts", params=asked).json()["rows"] == rows


def test_bounds_are_kept_and_told(project, serve):
    for name, endpoint in {
        "cut": {"sql": "SELECT * FROM range(4)", "max_rows": 3},
        "whole": {"sql": "SELECT * FROM range(3)", "max_rows": 3},
        "slow": {"sql": FOREVER, "timeout": "200ms"},
    }.items():
        project.write(f"endpoints/{name}.yml", endpoint)
    server = serve("--query-timeout", "5s", "--query-memory", "64MB")
    for name, truncated in [("cut", True), ("whole", False)]:
        body = server.get(f"/v1/query/{name}", role="analysts").json()
        assert (len(body["rows"]), body["truncated"]) == (3, truncated)
    assert server.get("/v1/query/slow", role="analysts").json()["error"]["code"] == "timeout"

    def ask(sql, **more):
        return server.post("/v1/sql", role="analysts", json={"sql": sql} | more)

    assert ask("FROM range(10001)").json()["truncated"]
    assert not ask("FROM range(10001)", max_rows=20000).json()["truncated"]
    assert ask(FOREVER).status_code == 408
    assert "memory" in ask("SELECT len(list(i)) FROM range(200000000) AS t(i)").text.lower()
    assert ask("SELECT 1").status_code == 200


def test_a_kept_answer_is_never_stale(project, serve):
    project.execute("CREATE SCHEMA notes; CREATE TABLE notes.t AS SELECT 1 AS n")
    project.write("endpoints/sum.yml", {"sql": "SELECT sum(n) AS v FROM notes.t"})
    project.write("endpoints/dice.yml", {"sql": "SELECT random() AS v"})
    project.write("endpoints/clock.yml", {"sql": "SELECT current_timestamp AS v"})
    server = serve()

    def value(name):
        return server.get(f"/v1/query/{name}", token=server.owner).json()["rows"][0]["v"]

    assert value("sum") == value("sum") == 1
    project.execute("INSERT INTO notes.t VALUES (2)")
    assert value("sum") == 3
    assert value("dice") != value("dice")
    assert value("clock") != value("clock")


def test_sql_takes_parameters_and_keeps_every_digit(serve):
    server = serve()
    sql = "SELECT $a + 1 AS a, $b AS b, 12345678901234567890.123456789 AS c"
    answer = server.post(
        "/v1/sql", role="analysts", json={"sql": sql, "params": {"a": 1, "b": "'"}}
    )
    assert answer.json(parse_float=Decimal)["rows"] == [
        {"a": 2, "b": "'", "c": Decimal("12345678901234567890.123456789")}
    ]
    for body in ["", "[]", "{", '{"sql": 1}', '{"query": "SELECT 1"}', '{"sql": "SELEKT"}']:
        answer = server.post("/v1/sql", role="analysts", data=body)
        assert (answer.status_code, answer.json()["error"]["code"]) == (400, "bad_request"), body


@pytest.mark.parametrize(
    ("endpoint", "message"),
    [
        ({"sql": "SELECT $dai", "params": {"day": "date"}}, 'did you mean "day"?'),
        ({"sql": "SELECT $n", "params": {"n": {"type": "integer", "default": "x"}}}, "an integer"),
        ({"sql": "DELETE FROM gold.revenue"}, "SELECT"),
    ],
)
def test_a_wrong_endpoint_stops_the_start(project, endpoint, message):
    project.write("endpoints/wrong.yml", endpoint)
    stderr = project.cupel("serve", "--listen", "127.0.0.1:0", code=2).stderr
    assert "endpoints/wrong.yml:1" in stderr and message in stderr


def test_an_endpoint_that_cannot_answer_does_not_blame_the_caller(project, serve):
    project.write("endpoints/typo.yml", {"sql": "SELECT sents FROM gold.revenue"})
    server = serve("--no-run")
    assert server.get(REVENUE, role="analysts").status_code == 503
    project.run()
    assert server.get(REVENUE, role="analysts").status_code == 200
    answer = server.get("/v1/query/typo", role="analysts")
    assert answer.status_code == 500 and "endpoints/typo.yml:1" in answer.text


def test_macros_and_views_serve_endpoints_and_open_nothing(project, serve):
    project.write("macros/m.sql", "CREATE MACRO twice(x) AS 2 * x;")
    project.write("macros/raw.sql", "CREATE MACRO raw() AS TABLE FROM bronze.events;")
    project.write("gold/raw_view.yml", {"view": True, "sql": "FROM raw()"})
    project.write("endpoints/twice.yml", {"params": {"n": "integer"}, "sql": "SELECT twice($n) n"})
    server = serve()
    post(server, [payment(1)])
    server.settle()
    assert server.get("/v1/query/twice?n=4", token=server.owner).json()["rows"] == [{"n": 8}]
    for source in "raw()", "gold.raw_view":
        assert server.rows(f"SELECT count(*) FROM {source}") == [(1,)]
        denied = server.post("/v1/sql", role="analysts", json={"sql": f"FROM {source}"})
        assert denied.status_code == 403
    server.edit("macros/m.sql", "CREATE MACRO twice(x) AS 3 * x;")
    assert server.get("/v1/query/twice?n=4", token=server.owner).json()["rows"] == [{"n": 12}]
