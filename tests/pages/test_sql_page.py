"""The SQL page runs a query once, keeps it, and helps to write it."""

import csv
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from support.server import wait_for

ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i)"


class Tab:
    def __init__(self, visit):
        self.visit = visit
        self.page = visit.page
        self.box = visit.page.get_by_label("Query", exact=True)
        visit.go("sql")

    def start(self, sql):
        self.box.fill(sql)
        self.page.keyboard.press("Control+Enter")

    def run(self, sql):
        self.start(sql)
        return self.visit.settle()

    def download(self):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name="Download CSV").click()
        lines = started.value.path().read_text(encoding="utf-8-sig").splitlines()
        return list(csv.reader(lines))[1:]

    def offers(self, typed):
        self.box.fill("")
        self.box.press_sequentially(typed)
        return self.page.get_by_role("listbox").get_by_role("option")


@pytest.fixture
def shop(project):
    project.write("bronze/secret.yml", {"from": "landing/*"})
    project.land("a.parquet", {"salary": [1], "Unit Price": [2], "region": ["north"]})
    project.write("gold/sales.sql", 'SELECT region, "Unit Price" FROM bronze.secret')
    project.write("grants.sql", "GRANT USE CATALOG TO a; GRANT SELECT ON SCHEMA gold TO a;")
    project.run()
    return project


def workers(server):
    """The processes that the server has started."""
    found = set()
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"PPid:\t{server.process.pid}\n" in status.read_text():
                found.add(status.parent.name)
    return found


def test_a_query_that_times_out_runs_once(shop, serve, visit):
    server = serve("--no-run", "--query-timeout", "1s")
    tab = Tab(visit(server))
    shown = tab.run(f"{ENDLESS}, gold.sales")
    assert "passed its time limit" in shown
    assert "--query-timeout" in shown
    assert "422" in tab.visit.complaints.pop()
    asked = "SELECT count(*) FROM cupel.audit WHERE detail LIKE 'SELECT sum(hash%'"
    assert wait_for(lambda: shop.value(asked)) == 1
    assert server.post("/v1/sql", token=server.owner, json={"sql": ENDLESS}).status_code == 408


def test_cancel_stops_the_servers_work(shop, serve, visit):
    server = serve("--no-run", "--query-timeout", "1h")
    tab = Tab(visit(server))
    tab.start(ENDLESS)
    busy = wait_for(lambda: workers(server), "a worker")
    tab.page.get_by_role("button", name="Cancel").click()
    assert "was cancelled" in tab.visit.settle()
    wait_for(lambda: busy - workers(server), "the worker's end")
    assert "4242" in tab.run("SELECT 4200 + 42")


def test_a_download_holds_the_rows_on_screen(demo, visit):
    tab = Tab(visit(demo))
    assert "a download holds 3,000" in tab.run("SELECT uuid() AS u FROM range(3000)")
    rows = tab.download()
    assert len(rows) == 3000
    assert [row[0] for row in rows[:500]] == tab.page.get_by_role("cell").all_inner_texts()

    shown = tab.run("SELECT uuid() AS u, repeat('x', 2000) AS pad FROM range(12000)")
    held = int(re.search(r"The first ([\d,]+) rows", shown)[1].replace(",", ""))
    assert len(tab.download()) == held < 12_000
    tab.page.get_by_role("button", name="Run again for up to 100,000").click()
    expect(tab.page.get_by_role("heading", name="12,000 rows")).to_be_visible()
    assert tab.download()[0][0] == tab.page.get_by_role("cell").first.inner_text()


def test_the_query_is_kept_and_a_link_is_followed(demo, visit):
    tab = Tab(visit(demo))
    page = tab.page
    tab.box.fill("SELECT 'not run yet'")
    for way_back in (page.go_back, page.get_by_role("link", name="SQL", exact=True).click):
        page.get_by_role("link", name="Runs").click()
        expect(tab.box).to_have_count(0)
        way_back()
        expect(tab.box).to_have_text("SELECT 'not run yet'")
    linked = "SELECT 1 + 1 AS \"a&b?\", '#%'"
    tab.visit.go(f"sql?q={quote(linked)}")
    expect(tab.box).to_have_text(linked)
    page.reload()
    expect(tab.box).to_have_text(linked)
    assert not any(url.endswith("/ui/sql") for url in tab.visit.requests)


def test_completion_offers_what_is_granted(shop, serve, visit):
    server = serve("--no-run")
    granted = server.get("/ui/columns", role="a").json()["tables"]
    assert granted == [{"name": "gold.sales", "columns": ["region", "Unit Price"]}]
    tab = Tab(visit(server, "a"))
    expect(tab.offers("FROM sal").first).to_have_text("gold.sales")
    expect(tab.offers("FROM gold.")).to_have_text(["sales"])
    expect(tab.offers("FROM gold.sales s WHERE s.reg").first).to_contain_text("region")
    tab.offers("FROM gold.sales SELECT uni").filter(has_text="Unit Price").click()
    expect(tab.box).to_have_text('FROM gold.sales SELECT "Unit Price"')


@pytest.mark.parametrize(
    ("sql", "marked", "meant"),
    [
        ("SELECT 'regin', -- regin\n regin FROM gold.sales", "regin", "region"),
        ("SELECT s.regin FROM gold.sales s", "regin", "region"),
        ('SELECT "Unit Prize" FROM gold.sales', '"Unit Prize"', '"Unit Price"'),
        ("SELECT * FROM gold.slaes", "gold.slaes", "gold.sales"),
        ("SELECT * FROM sales", "sales", "gold.sales"),
        ("SELECT uppr(region) FROM gold.sales", "uppr", "upper"),
        ("-- why\nSELECT 'é FROM', 1\nFROM gold.sales WHERE FROM x", "FROM", None),
    ],
)
def test_an_error_is_marked_in_place(shop, serve, visit, sql, marked, meant):
    tab = Tab(visit(serve("--no-run"), "a"))
    tab.run(sql)
    tab.visit.complaints.pop()
    mark = tab.page.locator(".cm-lintRange-error")
    assert "".join(mark.all_inner_texts()) == marked
    if meant is None:
        expect(tab.page.locator(".cm-line").last).to_contain_text("WHERE FROM")
        assert mark.evaluate("mark => mark.nextSibling.textContent") == " x"
        return
    expect(tab.page.get_by_role("alert")).to_contain_text("Did you mean")
    mark.first.hover()
    tab.page.locator(".cm-tooltip").get_by_role("button", name=meant).first.click()
    tab.page.get_by_role("button", name="Run", exact=True).click()
    expect(tab.page.get_by_role("heading", name="1 row")).to_be_visible()


def test_signing_out_leaves_no_query_and_no_tab_signed_in(demo, visit):
    tab = Tab(visit(demo))
    page = tab.page
    other = tab.visit.context.new_page()
    other.goto(f"{demo.url}/#/sql?q=SELECT%20'private'")
    expect(other.get_by_label("Query")).to_contain_text("private")
    tab.run("SELECT 'private'")
    tab.visit.go("runs")
    tab.visit.go("sql")
    wait_for(lambda: "private" in page.evaluate("location.hash"))
    page.get_by_role("button", name="Sign out").click()
    for each in (page, other):
        expect(each.get_by_label("Token")).to_be_visible()
        expect(each).to_have_url(f"{demo.url}/#/")
    page.go_back()
    page.go_back()
    expect(page).to_have_url(f"{demo.url}/#/")

    page.get_by_label("Token").fill(demo.owner)
    page.keyboard.press("Enter")
    expect(other.get_by_role("button", name="Sign out")).to_be_visible()
    assert "private" not in tab.visit.go("sql")
