"""Every figure on the pages against `cupel ledger` and `cupel sql`, on the large project."""

import large_project as large
import pytest
from large_project import LARGE, ORDERS, PRICED
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

FATES = ["rows_in", "kept", "quarantined", "duplicates", "dropped", "superseded"]


def number(text):
    return 0 if text == "–" else int(text.split()[0].replace(",", ""))  # noqa: RUF001


def listed(tab, label):
    """The rows of a list, as dicts by heading."""
    head, *rows = (
        tab.page.get_by_role("region", name=label, exact=True)
        .locator("tr")
        .evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))")
    )
    return [dict(zip([name.capitalize() for name in head], row, strict=True)) for row in rows]


def figures(tab, within=".figures"):
    pairs = tab.page.locator(f"{within} dt").evaluate_all(
        "terms => terms.map(term => [term.textContent, term.nextElementSibling.textContent])"
    )
    return dict(pairs)


def fates(shown):
    return {key: number(shown[key.replace("_", " ").capitalize()]) for key in FATES}


def health(tab):
    """What the list of tables says of each that is not healthy."""
    tab.go("tables")
    states = {row["Table"]: row["Health"] for row in listed(tab, "Tables")}
    return {table: state for table, state in states.items() if state != "Healthy"}


def compare_tables(tab, project):
    counts = " UNION ALL ".join(f"SELECT '{t}', count(*) FROM {t}" for t in large.TABLES)
    for table in ("bronze.orders", "bronze.stores"):
        counts = counts.replace(f"FROM {table}", f'FROM bronze."{table[7:]}$all"')
    rows = dict(project.rows(counts))
    tab.go("tables")
    assert {row["Table"]: number(row["Rows"]) for row in listed(tab, "Tables")} == rows
    for table in ("bronze.orders", ORDERS, PRICED, LARGE, large.MONTHLY):
        tab.go(f"tables/{table}/files")
        assert number(figures(tab)["Rows"]) == rows[table], table
        assert sum(number(row["Rows stored"]) for row in listed(tab, "Partitions")) == rows[table]

    tab.go("")
    shown = figures(tab)
    assert number(shown["Rows in"]) == sum(n for t, n in rows.items() if t.startswith("bronze."))
    assert number(shown["Quarantined"]) == sum(t["quarantined"] for t in project.ledger().values())
    assert all(number(row["Rows"]) == rows[row["Table"]] for row in listed(tab, "Tables"))


def compare_quality(tab, project):
    for table, ledger in project.ledger().items():
        tab.go(f"quality/{table}")
        assert fates(figures(tab, ".balance")) == {key: ledger[key] for key in FATES}, table
        rules = listed(tab, "Rules") if ledger["rules"] else []
        assert {rule["Rule"]: number(rule["Rows"]) for rule in rules} == ledger["rules"], table
        for rule in rules:
            share = 100 * number(rule["Rows"]) / max(ledger["rows_in"] - ledger["superseded"], 1)
            assert float(rule["Share"].rstrip("%")) == pytest.approx(share, abs=0.05), table
        if table in (ORDERS, LARGE):
            held = project.value(f"SELECT count(*) FROM {table}_quarantine")
            assert f"{held} rows in {table}_quarantine" in tab.go(f"quality/{table}/rows")


def compare_runs(tab, project):
    landed = dict(project.rows("SELECT run, sum(row_count)::BIGINT FROM cupel.loads GROUP BY run"))
    history = project.cupel("history", "--json").json["runs"]
    assert [run["rows_in"] for run in history] == [landed.get(run["id"], 0) for run in history]
    tab.go("runs")
    for run, row in zip(history, listed(tab, "Runs"), strict=True):
        ledgers = project.ledger(run=run["id"]).values()
        assert number(row["Rows in"]) == run["rows_in"], row
        assert number(row["Quarantined"]) == sum(each["quarantined"] for each in ledgers), row

    last = history[0]
    text = tab.go(f"runs/{last['id']}")
    ledgers = project.ledger(run=last["id"]).items()
    shown = listed(tab, "Ledger") if "Of the rows that this run took in" in text else []
    assert {row["Table"]: fates(row) for row in shown if number(row["Rows in"])} == {
        table: {key: each[key] for key in FATES} for table, each in ledgers if each["rows_in"]
    }
    assert number(figures(tab).get("Rows in", "0")) == last["rows_in"]


def compare_gold(tab, project):
    table = "gold.large_orders_in_the_reporting_currency_by_region"
    tab.go(f"tables/{table}")
    tab.page.get_by_role("button", name="Numbers").click()
    cells = tab.page.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )
    assert {region: number(orders) for region, orders in cells} == dict(
        project.rows(f"FROM {table}")
    )


def bars(tab, table, rule):
    """The rule's count in each run that has a bar."""
    tab.go(f"quality/{table}")
    labels = tab.page.locator(f".spark [aria-label^='{rule} in']").evaluate_all(
        "bars => bars.map(bar => bar.ariaLabel)"
    )
    pairs = [label.removeprefix(f"{rule} in run ").split(": ") for label in labels]
    return {int(run): number(rows) for run, rows in pairs}


def test_every_figure_through_a_republish_a_rollback_and_a_failure(project, serve, visit):
    large.build(project)
    tab = visit(serve("--no-run"))

    def compare():
        tab.page.reload()
        for part in (compare_tables, compare_quality, compare_runs, compare_gold):
            part(tab, project)

    compare()
    assert health(tab) == {}
    assert bars(tab, ORDERS, "negative_amount") == {1: 15, 2: 15}
    first = project.ledger(run=1)

    large.land_orders(project, 6, extra="69999,2025-06-30,101,50,\n")
    project.run()
    compare()
    assert bars(tab, ORDERS, "negative_amount") == {1: 15, 2: 15, 3: 15}
    again = project.ledger(run=3)
    for table in (ORDERS, PRICED):
        more = {key: first[table][key] + 1 for key in ("rows_in", "kept")}
        assert again[table] == first[table] | more
    assert "15 rows in" in tab.go(f"quality/{ORDERS}/rows?rule=negative_amount&run=3")
    assert "Run 1 counted 15 rows" in tab.go(f"quality/{ORDERS}/rows?rule=negative_amount&run=1")

    project.cupel("rollback", 2)
    compare()
    assert bars(tab, ORDERS, "negative_amount") == {1: 15, 2: 15}

    large.land_orders(project, 8, extra="89999,2025-08-01,101,999999,\n")
    project.run(code=1)
    compare()
    said = tab.go("runs/5")
    for words in ("orders_2025-08.csv", '"no_absurd_order"', "mend the data", "published nothing"):
        assert words in said
    assert "Written" not in said
    states = health(tab)
    assert states[ORDERS] == "Run failed"
    assert {states[table] for table in (PRICED, LARGE, large.DAILY, large.BEST)} == {"Stale"}
    assert "gold.reviews_by_stars" not in states

    large.land_orders(project, 8)
    large.land_stores(project, 13)
    project.run()
    compare()
    assert health(tab) == {}
    assert bars(tab, ORDERS, "negative_amount") == {1: 15, 2: 15, 6: 30}


def test_a_changed_lookup_takes_in_no_orders(project, serve, visit):
    large.build(project)
    large.land_stores(project, 13)
    project.run()
    assert project.ledger(ORDERS, run=3)["rows_in"] == 0
    assert project.ledger(ORDERS)["rules"]["unknown_store"] == 0
    tab = visit(serve("--no-run"))
    assert bars(tab, ORDERS, "negative_amount") == {1: 15, 2: 15}
    assert "rows out of quarantine, 0 into it" in tab.go("runs/3")
    assert figures(tab)["Rows in"] == "13"


def test_a_bar_of_a_query_opens_its_own_rows(project, serve, visit):
    large.build(project)
    project.land("orders_late.csv", "OrderID,Sold,StoreID,Total,Note\n1,2025-08-01,101,500,\n")
    project.run()
    tab = visit(serve("--no-run"))
    counted = bars(tab, LARGE, "needs_approval")
    assert counted[3] == 1
    assert sum(counted.values()) == project.ledger(LARGE)["quarantined"]
    for run, rows in counted.items():
        tab.go(f"quality/{LARGE}/rows?rule=needs_approval&run={run}")
        expect(tab.page.get_by_role("heading", level=2)).to_contain_text(f"{rows} row")


def test_quality_covers_a_range_of_time(project, serve, visit):
    project.write("bronze/t.yml", {"from": "landing/*.csv"})
    project.write("silver/t.yml", {"from": "bronze.t", "rules": [large.quarantine("low", "n < 0")]})
    for run in range(1, 65):
        project.land(f"{run}.csv", f"n\n{run}\n-1\n")
        project.run()
    server = serve("--no-run")

    def asked(part, **params):
        return server.get(f"/ui/tables/silver.t/{part}", token=server.owner, params=params).json()

    assert [bar["last"] for bar in asked("quality")["bars"]] == list(range(5, 65))
    merged = asked("quality", hours=24)["bars"]
    assert len(merged) <= 60
    assert sum(bar["ledger"]["quarantined"] for bar in merged) == 64
    widest = max(merged, key=lambda bar: bar["last"] - bar["first"])
    caught = asked("caught", first=widest["first"], run=widest["last"])
    assert caught["count"] == widest["ledger"]["quarantined"] > 1
    assert asked("quality", hours=0)["bars"] == []

    tab = visit(server)
    tab.go("quality")
    tab.page.get_by_label("Range").select_option("The last 24 hours")
    expect(tab.page.get_by_role("heading", name="over time")).to_be_visible()
