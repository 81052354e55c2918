"""What the routes behind the pages answer, and to whom."""

import json
import re

import pytest
from support.readers import Readers

PARTS = ["", "/sample", "/profile", "/charts", "/quality", "/caught", "/line"]


def data(server, path, role=None, **params):
    answer = server.get(f"/ui/{path}", token=server.owner, role=role, params=params)
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_every_route_needs_a_token_with_the_catalog(demo):
    paths = ["session", "overview", "health", "pulse", "cost", "runs", "runs/1"]
    paths += [f"tables/gold.zone_demand{part}" for part in PARTS]
    for method, path in [("POST", "sql"), *(("GET", path) for path in paths)]:
        assert demo.request(method, f"/ui/{path}").status_code == 401, path
        assert demo.request(method, f"/ui/{path}", role="strangers").status_code == 403, path


@pytest.mark.parametrize(
    ("role", "table"),
    [
        ("analysts", "silver.trips"),
        ("analysts", "SILVER.Trips"),
        ("analysts", "silver.trips_quarantine"),
        ("analysts", "silver.absent"),
        ("engineers", "bronze.trips"),
        ("engineers", "silver.zones_quarantine"),
    ],
)
def test_no_part_of_an_ungranted_table_is_shown(demo, role, table):
    for part in PARTS:
        assert demo.get(f"/ui/tables/{table}{part}", role=role).status_code == 403, part


def test_a_filter_reaches_no_further_than_the_grants(demo):
    def status(table, **params):
        return demo.get(f"/ui/tables/{table}/caught", role="engineers", params=params).status_code

    assert status("silver.trips") == 200
    assert status("silver.zones") == 403
    assert status("silver.trips", where="EXISTS (FROM bronze.trips)") == 403
    assert data(demo, "tables/silver.trips/caught", rule="' OR true --", search="'")["count"] == 0
    assert data(demo, "tables/silver.trips/caught", role="engineers")["loads"] == []


def test_a_report_for_a_role_holds_only_what_it_may_read(demo, tmp_path):
    demo.project.cupel("report", "--out", tmp_path / "gold.html", "--role", "analysts")
    html = (tmp_path / "gold.html").read_text()
    [embedded] = re.findall(r'type="application/json">(.*?)</script>', html)
    assert "tables/gold.zone_demand/charts" in json.loads(embedded)["answers"]
    assert not re.search(r"silver\.|bronze\.|tripdata|\"cost\"", embedded)
    slip = demo.project.cupel("report", "--out", tmp_path / "x.html", "--role", "analyst", code=2)
    assert 'did you mean "analysts"?' in slip.stderr


def test_each_bar_leads_to_as_many_rows_as_it_counts(demo):
    quality = data(demo, "tables/silver.trips/quality")
    assert [run["last"] for run in quality["bars"]] == [1, 2, 3]
    for run in quality["bars"]:
        for rule in run["ledger"]["rules"][1:4]:
            caught = data(demo, "tables/silver.trips/caught", rule=rule["name"], run=run["last"])
            assert caught["count"] == rule["rows"]


def test_the_profile_and_the_lineage_of_a_column(demo):
    def named(page, name):
        return next(column for column in page["columns"] if column["name"] == name)

    profile = named(data(demo, "tables/silver.trips/profile"), "passengers")
    assert [(profile["nulls"], int(profile["min"]), int(profile["max"]))] == demo.project.rows(
        "SELECT count(*) - count(passengers), min(passengers), max(passengers) FROM silver.trips"
    )
    tolls = named(data(demo, "tables/silver.trips"), "tolls")
    assert tolls["from"] == [{"table": "bronze.trips", "column": "tolls_amount"}]
    assert tolls["feeds"] == [{"table": "gold.revenue_by_vendor", "column": "revenue"}]


def snippets(demo):
    return {each["engine"]: each["code"] for each in data(demo, "tables/silver.trips")["snippets"]}


def test_the_python_lines_open_the_table(demo, delta_rs):
    code = snippets(demo)
    scope = {}
    exec(code["PyIceberg"], scope)
    mirror = delta_rs.execute(code["delta-rs"] + "\nresult = pa.table(rows)")
    found = {"PyIceberg": scope["rows"], "delta-rs": mirror}
    assert Readers(demo.project, delta_rs).assert_same_rows("silver.trips", found) > 10_000


def test_the_trino_lines_open_the_table(demo, trino):
    statements = snippets(demo)["Trino, with another catalog"].removesuffix(";").split(";\n")
    try:
        assert len([trino.rows(statement) for statement in statements][-1]) == 10
    finally:
        trino.rows("CALL iceberg.system.unregister_table('silver', 'trips')")


@pytest.fixture
def shop(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    rules = [{"name": "big", "when": "n > 2", "then": "flag"}]
    project.write("silver/t.yml", {"from": "bronze.t", "rules": rules})
    project.land("a.parquet", {"item": ["a", "b", "b", "c", None], "n": [1, 2, 3, 4, 9]})
    return project


def test_charts_sum_rank_and_say_what_they_leave_out(shop, serve):
    charts = [{"limit": 3}, {"x": "item", "y": "n", "aggregate": "avg"}, {"x": "itme"}]
    shop.write("gold/t.yml", {"sql": "SELECT item, n FROM silver.t", "chart": charts}).run()
    page = data(serve("--no-run"), "tables/gold.t/charts")
    top, average = page["charts"]
    assert (top["x"], top["series"][0]["values"], top["x_total"]) == (
        ["NULL", "b", "c"],
        [9, 5, 4],
        4,
    )
    assert dict(zip(average["x"], average["series"][0]["values"], strict=True))["b"] == 2.5
    [problem] = page["problems"]
    assert problem["message"].startswith("gold/t.yml:2: ")
    assert problem["hint"] == 'did you mean "item"?'


def test_flagged_rows_by_run_and_after_a_change_of_rules(shop, serve):
    shop.run()
    shop.land("b.parquet", {"item": ["d"], "n": [7]})
    shop.run()
    rules = [{"name": "big", "when": "n > 1", "then": "flag"}]
    shop.write("silver/t.yml", {"from": "bronze.t", "rules": rules}).run()
    server = serve("--no-run")
    counts = [
        data(server, "tables/silver.t/caught", rule="big", run=run)["count"] for run in (2, 3)
    ]
    assert counts == [1, 5]


def test_an_error_that_may_quote_data_needs_the_grant_on_runs(shop, serve):
    rules = [{"name": "secret_rule", "when": "n > 2", "then": "fail"}]
    shop.write("silver/t.yml", {"from": "bronze.t", "rules": rules})
    shop.write("grants.sql", "GRANT USE CATALOG TO a; GRANT SELECT ON SCHEMA gold TO a;")
    shop.run(code=1)
    server = serve("--no-run")
    for path in "runs/1", "overview":
        assert "secret_rule" in str(data(server, path))
        assert "secret_rule" not in str(data(server, path, role="a"))
    assert server.get("/ui/cost", role="a").status_code == 403
