"""The overview's graph holds the whole project, and its flow one table's ledger."""

import itertools

import large_project
import pytest
from large_project import BEST, LARGE, ORDERS, PRICED, TABLES
from playwright.sync_api import expect
from support.browser import PHONE
from support.project import Project
from support.server import Server

BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    server = Server(large_project.build(Project.create(tmp_path_factory.mktemp("s"))), "--no-run")
    yield server
    assert server.stop() == 0, server.log


def node(page, table):
    return page.locator(f'.graph a[aria-label^="{table},"]')


def in_view(page, locator):
    [frame] = page.locator(".graph").evaluate_all(BOXES)
    return all(
        frame["left"] <= box["left"] < box["right"] <= frame["right"]
        and frame["top"] <= box["top"] < box["bottom"] <= frame["bottom"]
        for box in locator.evaluate_all(BOXES)
    )


def flow(page):
    """Each bar's box, by its label."""
    bars = page.get_by_role("region", name="Flow of rows").get_by_role("link").all()
    return {bar.get_attribute("aria-label"): bar.locator("rect").bounding_box() for bar in bars}


def test_every_table_is_in_view_with_its_whole_name(shop, visit):
    page = visit(shop).page
    nodes = page.locator(".graph a")
    names = [text.replace("\n", "") for text in nodes.locator("b").all_inner_texts()]
    assert sorted(names) == sorted(TABLES)
    assert in_view(page, nodes)
    assert nodes.evaluate_all("all => all.every(node => node.scrollWidth <= node.clientWidth)")
    for a, b in itertools.combinations(nodes.evaluate_all(BOXES), 2):
        beside = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    lefts = [node(page, table).bounding_box()["x"] for table in (ORDERS, PRICED, LARGE, BEST)]
    assert lefts == sorted(set(lefts))


def test_zooming_and_searching(shop, visit):
    tab = visit(shop)
    page = tab.page
    best = node(page, BEST)
    fitted = best.bounding_box()["width"]
    for _ in range(3):
        page.get_by_role("button", name="Zoom in").click()
    tab.settle()
    assert best.bounding_box()["width"] > 1.5 * fitted
    assert not in_view(page, best)

    page.get_by_label("Find a table").fill("BEST_month")
    assert "1 of 25 tables found" in tab.settle()
    assert in_view(page, best)
    expect(page.locator(".graph a:not(.dim)")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Table of the flow")).to_have_value(BEST)

    before = best.bounding_box()
    best.hover()
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 + 80, before["y"] + 20, steps=4)
    page.mouse.up()
    assert best.bounding_box()["x"] == pytest.approx(before["x"] + 80, abs=5)
    page.get_by_role("button", name="Fit").click()
    tab.settle()
    assert in_view(page, page.locator(".graph a"))


def test_the_flow_is_that_of_the_picked_table(shop, visit):
    tab = visit(shop)
    page = tab.page
    expect(node(page, ORDERS)).to_have_attribute("aria-current", "true")
    for table in (PRICED, LARGE, ORDERS):
        node(page, table).click()
        tab.settle()
        ledger = shop.project.ledger(table)
        expect(page.locator(".flow")).to_be_in_viewport(ratio=0.9)
        bars = flow(page)
        [quarantined] = [label for label in bars if label.startswith("Quarantined")]
        assert quarantined.startswith(f"Quarantined, {ledger['quarantined']} rows")
        assert bars[quarantined]["x"] == bars[f"{table}, {ledger['kept']} rows"]["x"]
        assert max(box["x"] for box in bars.values()) < page.viewport_size["width"] - 200
    page.go_back()
    tab.settle()
    # The rows that a query gives are not all those of the table that it reads.
    assert f"Rows in, {shop.project.ledger(LARGE)['rows_in']} rows" in flow(page)


def test_fates_leave_the_source_and_not_a_larger_lookup(project, serve, visit):
    for name, rows in {"sales": [1, 2, -3], "catalogue": list(range(500))}.items():
        project.write(f"bronze/{name}.yml", {"from": f"landing/{name}.parquet"})
        project.land(f"{name}.parquet", {name[0]: rows})
    lookup = [{"table": "bronze.catalogue", "on": {"s": "c"}}]
    rules = [{"name": "negative", "when": "s < 0", "then": "quarantine"}]
    project.write("silver/sales.yml", {"from": "bronze.sales", "lookup": lookup, "rules": rules})
    project.run()
    page = visit(serve("--no-run")).page
    source = flow(page)["bronze.sales, 3 rows"]
    ribbon = page.locator(".flow path.quarantined").first
    start = ribbon.evaluate(
        "path => path.getPointAtLength(0).matrixTransform(path.getScreenCTM()).y"
    )
    assert source["y"] <= start <= source["y"] + source["height"]


def test_long_names_fit_a_phone(shop, visit):
    tab = visit(shop, viewport=PHONE)
    assert in_view(tab.page, node(tab.page, ORDERS))
    tabs = [f"tables/{LARGE}/{name}" for name in ("columns", "sample", "files", "connect")]
    quality = [f"quality/{LARGE}", f"quality/{LARGE}/rows"]
    for place in ["", "tables", "gold", "runs", "runs/1", "sql", *quality, *tabs]:
        tab.go(place)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], place
        titles = tab.page.locator("h2").evaluate_all(BOXES)
        assert all(box["height"] < 80 for box in titles), place
