"""What the pages say of a table that is not well, and that they notice by themselves."""

import large_project as large
import pytest
from large_project import LARGE, ORDERS, PRICED
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

FED_BY_DAILY = {large.MONTHLY, large.BEST, "gold.total_revenue"}


def faults(server, role=None):
    """Each table's worst."""
    found = server.get("/ui/health", token=server.owner, role=role).json()["faults"]
    return {fault["table"]: fault for fault in reversed(found)}


def kinds(server):
    return {table: fault["kind"] for table, fault in faults(server).items()}


@pytest.mark.parametrize("sql", ["SELEC 1 FORM", f"SELECT nothing FROM {PRICED}", "FROM silver.no"])
def test_broken_sql_marks_its_table_and_what_it_feeds(project, serve, sql):
    large.build(project)
    project.write("gold/sales_by_day_and_region.yml", {"sql": sql})
    assert project.cupel("run", code=None).code != 0
    server = serve("--no-run")
    expected = {large.DAILY: "run_failed"} | dict.fromkeys(FED_BY_DAILY, "behind")
    assert kinds(server) == expected
    assert faults(server)[large.BEST]["cause"] == large.DAILY
    project.run("gold.reviews_by_stars")
    assert kinds(server) == expected


def test_a_file_set_aside_shows_on_gold_and_goes_when_it_does(project, serve, visit):
    large.build(project)
    bad = project.land("reviews_2.parquet", b"not Parquet")
    project.run(code=1)
    server = serve("--no-run")
    assert kinds(server) == {
        "bronze.customer_reviews_from_the_marketplace": "set_aside",
        large.REVIEWS: "behind",
        "gold.reviews_by_stars": "behind",
        "gold.reviews_by_product": "behind",
    }
    for fault in faults(server, role="analysts").values():
        assert fault["message"].startswith("It is made from another table")
    tab = visit(server)
    tab.go("gold")
    tab.page.get_by_role("button", name="Show more").click()
    answer = tab.page.locator(".answer", has_text="How do customers rate us?")
    expect(answer).to_contain_text("lacks a file that was set aside")
    bad.unlink()
    project.run()
    expect(answer).not_to_contain_text("Stale")


def test_a_missing_data_file(project, serve, visit):
    large.build(project)
    for file in project.table_path(LARGE).glob("**/*.parquet"):
        if "_delta_log" not in file.parts:
            file.unlink()
    server = serve("--no-run")
    assert kinds(server) == {
        LARGE: "damaged",
        "gold.large_orders_in_the_reporting_currency_by_day": "behind",
        "gold.large_orders_in_the_reporting_currency_by_region": "behind",
    }
    assert "is missing" in faults(server)[LARGE]["message"]
    assert "Damaged" in visit(server).go("tables")


def test_a_warn_check_shows_until_it_passes(project, serve, visit):
    check = {"name": "few", "sql": "FROM gold.t WHERE n < 3", "then": "warn"}
    project.write("bronze/t.yml", {"from": "landing/*.csv"})
    project.write("gold/t.yml", {"sql": "SELECT count(*) AS n FROM bronze.t", "checks": [check]})
    project.land("a.csv", "n\n1\n")
    project.run()
    project.run()
    tab = visit(serve("--no-run"))
    assert 'check "few" fails on gold.t' in tab.go("tables/gold.t")
    assert "Check fails" in tab.go("tables")
    project.land("b.csv", "n\n2\n3\n")
    project.run()
    expect(tab.page.get_by_text("Healthy")).to_have_count(2)


def test_a_failure_whose_cause_is_removed(project, serve, visit):
    large.build(project)
    large.land_orders(project, 8, extra="1,2025-08-01,101,999999,\n")
    project.run(code=1)
    tab = visit(serve("--no-run"))
    expect(tab.page.locator(".last-run .pill")).to_have_text("Failed")
    expect(tab.page.locator(".alerts code")).to_have_text("then: warn")
    expect(tab.page.locator(".alerts").get_by_role("link", name=ORDERS)).to_be_visible()
    (project.root / "landing/orders_2025-08.csv").unlink()
    project.run()
    expect(tab.page.locator(".last-run .pill")).to_have_text("Resolved")
    assert "Stale" not in tab.go("tables")


def test_a_refused_edit_is_told_and_is_not_the_definition(project, serve, visit):
    project.write("gold/t.yml", "sql: SELECT 1 AS first\n")
    server = serve()
    tab = visit(server)
    tab.go("tables/gold.t/definition")
    server.edit("gold/t.yml", "sql: SELECT 2 AS second\nqestion: Why?\n")
    banner = tab.page.get_by_role("status").filter(has_text="An edit was refused")
    expect(banner).to_contain_text("gold/t.yml:2")
    tab.page.reload()
    expect(tab.page.locator(".code pre")).to_have_text("sql: SELECT 1 AS first")
    server.edit("gold/t.yml", "sql: SELECT 2 AS second\n")
    expect(tab.page.locator(".code pre")).to_have_text("sql: SELECT 2 AS second")
    expect(banner).to_have_count(0)


def test_pages_follow_a_stream(project, serve, visit):
    large.build(project)
    server = serve()
    tab = visit(server)
    tab.go("runs")
    large.post_visits(server)
    expect(tab.page.get_by_role("link", name="Run 3")).to_be_visible()
    tab.go("tables/gold.visits_by_page")
    tab.page.get_by_role("button", name="Numbers").click()
    visits = tab.page.get_by_role("row", name="/page/0").get_by_role("cell").last
    expect(visits).to_have_text("3")
    large.post_visits(server)
    expect(visits).to_have_text("6")
