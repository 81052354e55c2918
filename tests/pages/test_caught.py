"""The page of caught rows: its filter, its pager and its trace."""

import large_project as large
import pytest
from large_project import ORDERS
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def caught(server, table, where):
    return server.get(f"/ui/tables/{table}/caught", token=server.owner, params={"where": where})


def test_the_filter_knows_the_names_of_the_rules(project, serve):
    large.build(project)
    server = serve("--no-run")
    rules = project.ledger(ORDERS)["rules"]
    for where, count in {
        "amount < 0": rules["negative_amount"],
        "Total < 0 -- as it came": rules["negative_amount"],
        "orders.Total < 0 AND day >= DATE '2025-07-01'": rules["negative_amount"] // 2,
        "region IS NULL": rules["unknown_store"],
        "stores.region IS NULL AND store_id = 113": rules["unknown_store"],
    }.items():
        assert caught(server, ORDERS, where).json()["count"] == count, where
    assert "amuont" in caught(server, ORDERS, "amuont < 0").json()["error"]["message"]


def test_the_filter_on_members_fixes_and_values_that_fail(project, serve):
    project.write("bronze/t.yml", {"from": "landing/*.jsonl", "read": {"types": {"n": "TEXT"}}})
    rules = [
        {"name": "cap", "when": "twice > 10", "then": "fix", "set": {"twice": "10"}},
        large.quarantine("any", "true"),
    ]
    select = "n::INTEGER AS n, n::INTEGER * 2 AS twice, box.size AS size, later AS late"
    definition = {"from": "bronze.t", "optional": {"later": "DATE"}, "select": select}
    project.write("silver/t.yml", definition | {"rules": rules})
    lines = [f'{{"n": "{n}", "box": {{"size": "s{n}"}}}}\n' for n in (1, 7, "x")]
    project.land("a.jsonl", "".join(lines))
    project.run()
    server = serve("--no-run")
    for where, count in {
        "n > 0": 2,
        "n IS NULL": 1,
        "n = 'x'": 1,
        "twice = 10": 1,
        "size = 's7' AND late IS NULL": 1,
    }.items():
        assert caught(server, "silver.t", where).json().get("count") == count, where


def test_back_restores_the_filter_and_next_keeps_the_focus(project, serve, visit):
    large.build(project)
    tab = visit(serve("--no-run"))
    page = tab.page
    assert "Showing 1 to 50" in tab.go(f"quality/{ORDERS}/rows")
    page.get_by_role("button", name="Next").focus()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Showing 51 to")).to_be_visible()
    expect(page.get_by_role("button", name="Next")).to_be_focused()

    page.get_by_label("SQL condition").fill("amount < 0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="30 rows in")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("SQL condition")).to_have_value("")
    page.go_forward()
    expect(page.get_by_label("SQL condition")).to_have_value("amount < 0")


def test_a_trace_gives_the_line_of_a_csv_row(project, serve, visit):
    project.write("bronze/t.yml", {"from": "landing/*.csv"})
    project.write("silver/t.yml", {"from": "bronze.t", "rules": [large.quarantine("low", "n < 0")]})
    text = 'n,note\n1,"two\nlines"\n\n2,b\n-3,c\n'
    for version in (text, text + "4,d\n-5,e\n"):
        project.land("a.csv", version)
        project.run()
    (project.root / "landing/a.csv").unlink()
    tab = visit(serve("--no-run"))
    tab.go("quality/silver.t/rows")
    for place, words in enumerate(["Line 8 · Row 2 of 2", "Line 6 · Row 3 of 3"]):
        tab.page.get_by_role("button", name="Trace").nth(place).click()
        expect(tab.page.get_by_role("dialog")).to_contain_text(words)
        tab.page.keyboard.press("Escape")


def test_a_row_whose_key_was_since_kept_shows_as_resolved(project, serve, visit):
    project.write("bronze/t.yml", "from: landing")
    columns = {"n": {"description": "How <b>many", "not_null": True, "then": "quarantine"}}
    project.write("silver/t.yml", {"from": "t", "unique": "id", "columns": columns})
    project.land("1.csv", "id,n\n1,\n2,\n3,4\n")
    project.land("2.csv", "id,n\n2,5\n")
    project.run()
    tab = visit(serve("--no-run"))
    assert tab.go("quality/silver.t/rows").count("· resolved") == 1
    assert "How <b>many" in tab.go("tables/silver.t")
