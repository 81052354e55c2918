"""The pages in Chromium, on projects that are empty, broken, or full of markup."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def markup(word):
    return f"<img src=x class=markup>{word}"


def test_markup_shows_as_text(project, serve, visit, tmp_path):
    cell = "</script><!--<script>" + markup("cell")
    column, rule, file = markup("column"), markup("rule"), markup("file") + ".parquet"
    project.write("cupel.yml", {"name": "test", "description": markup("about")})
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    rules = [{"name": rule, "when": "n < 0", "then": "quarantine"}]
    project.write("silver/t.yml", {"from": "bronze.t", "rules": rules})
    gold = {"question": markup("question"), "footnotes": [markup("footnote")]}
    project.write("gold/t.yml", gold | {"sql": f'SELECT "{column}", n FROM silver.t'})
    project.land(file, {column: [cell, cell], "n": [1, -1]})
    project.run()
    project.cupel("report", "--out", tmp_path / "report.html")

    for tab in visit(serve("--no-run")), visit((tmp_path / "report.html").as_uri()):
        for place, texts in {
            "": [markup("about"), markup("question")],
            "tables/silver.t/columns": [column],
            "tables/silver.t/sample": [column, cell],
            "quality": [rule],
            "quality/silver.t/rows": [column, cell, file, rule],
            "runs/1": [file, rule],
            "gold": [markup("question"), markup("footnote")],
        }.items():
            shown = tab.go(place)
            assert [text for text in texts if text not in shown] == [], place
            assert tab.page.locator("img").count() == 0, place
        tab.page.locator(".plot").hover()
        expect(tab.page.locator(".tip strong")).to_have_text(cell)
        assert tab.page.locator("img").count() == 0


def test_a_project_that_never_ran_says_what_to_do(project, serve, visit):
    tab = visit(serve("--no-run"))
    for place, words in {
        "": "Nothing has run yet",
        "tables": "No tables to show",
        "quality": "No silver tables to show",
        "gold": "No gold tables to show",
        "runs": "Nothing has run yet",
        "nowhere/%": "Nothing is at this address",
    }.items():
        assert words in tab.go(place), place
    assert "There is no run 7" in tab.go("runs/7")
    assert "404" in tab.complaints.pop()


def test_an_alert_leads_to_the_failed_run(project, serve, visit):
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    rules = [{"name": "below_zero", "when": "n < 0", "then": "fail"}]
    project.write("silver/t.yml", {"from": "bronze.t", "rules": rules})
    project.land("a.parquet", {"n": [-1]})
    project.run(code=1)
    tab = visit(serve("--no-run"))
    assert "Not built" in tab.go("tables/silver.t")
    assert "1 open alert" in tab.go("")
    tab.page.locator(".alerts").get_by_role("link", name="Run 1").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("published nothing")
    expect(tab.page.get_by_role("alert")).to_contain_text("below_zero")
