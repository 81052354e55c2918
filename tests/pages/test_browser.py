"""The pages in Chromium, on the demo project."""

import json
import re

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect
from support.browser import PHONE

pytestmark = pytest.mark.browser

# Each page, and something that it must say.
PAGES = {
    "": "yellow_tripdata_2025-04.parquet",
    "?table=silver.zones": "taxi_zone_lookup.csv",
    "tables": "gold.tips_by_payment",
    "tables/gold.zone_demand": "Zone by hour of the week",
    "tables/silver.trips/columns": "fare_amount",
    "tables/silver.trips/sample": "The first 20 rows",
    "tables/silver.trips/definition": "when: fare < 0",
    "tables/silver.trips/files": "2025-05",
    "tables/silver.trips/connect": "register_table",
    "quality": "More than 20 dollars for going nowhere.",
    "quality/silver.trips/rows?rule=negative_fare": "rows in silver.trips_quarantine",
    "gold": "Do card riders tip differently from cash riders?",
    "runs": "Run 3",
    "runs/2": "yellow_tripdata_2025-05.parquet",
}

# The text on the page with the least contrast against what is behind it, by WCAG's measure.
LEAST_CONTRAST = """() => {
  const brush = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (...layers) => {
    for (brush.fillStyle of layers) brush.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...brush.getImageData(0, 0, 1, 1).data].map((c) => (c / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  return [...document.querySelectorAll("#app *")]
    .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim()))
    .map((e) => {
      const style = getComputedStyle(e);
      const ratio = light(e instanceof SVGElement ? style.fill : style.color) / light(...behind(e));
      return [Math.max(ratio, 1 / ratio), e.textContent];
    })
    .sort((a, b) => a[0] - b[0])[0];
}"""


@pytest.mark.parametrize(
    "options",
    [{"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}],
    ids=["light desktop", "dark phone"],
)
def test_every_page_fits_and_can_be_read(demo, visit, options):
    tab = visit(demo, **options)
    for place, words in (PAGES | {"sql": "read-only query"}).items():
        assert words in tab.go(place), place
        assert tab.page.get_by_role("alert").count() == 0, place
        assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place
        contrast, text = tab.page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5, (place, text)
    red = tab.page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (options["color_scheme"] == "dark")
    assert all(url.startswith(demo.url) for url in tab.requests)


def test_the_flow_shows_the_ledger(demo, visit):
    flow = visit(demo).page.get_by_role("region", name="Flow of rows")
    labels = [link.get_attribute("aria-label") for link in flow.get_by_role("link").all()]
    ledger = demo.project.ledger("silver.trips")
    zones = demo.project.value("SELECT count(*) FROM gold.zone_demand")
    assert {
        "bronze.trips, 12,000 rows",
        f"silver.trips, {ledger['kept']:,} rows",
        f"negative_fare, {ledger['rules']['negative_fare']:,} rows",
        f"gold.zone_demand, {zones:,} rows",
    } <= set(labels)
    assert any(label.startswith(f"Quarantined, {ledger['quarantined']:,} rows") for label in labels)


def test_from_a_bar_to_its_rows_to_the_source(demo, visit):
    tab = visit(demo)
    page = tab.page
    tab.go("quality")
    first_colour = page.evaluate("getComputedStyle(document.body).getPropertyValue('--series-0')")
    page.locator(f".plot path[fill='{first_colour}']").nth(1).click()
    caught = demo.project.ledger("silver.trips", run=2)["rules"]["negative_fare"]
    expect(
        page.get_by_role("heading", name=f"{caught} rows in silver.trips_quarantine")
    ).to_be_visible()

    source = pq.read_table(
        demo.project.root / "landing/yellow_tripdata_2025-05.parquet"
    ).to_pylist()
    matching = [at for at, row in enumerate(source) if row["fare_amount"] < -50]
    page.get_by_label("SQL condition").fill("fare_amount < -50 -- large refunds")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=f"{len(matching)} rows in")).to_be_visible()

    page.get_by_role("button", name="Trace").first.click()
    trace = page.get_by_role("dialog")
    expect(trace).to_contain_text("yellow_tripdata_2025-05.parquet")
    expect(trace).to_contain_text(f"Row {matching[0] + 1:,} of 4,000")
    expect(trace).to_contain_text(str(source[matching[0]]["tpep_pickup_datetime"]))
    trace.get_by_role("link", name="run 2").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Run 2")


def test_the_same_way_by_keyboard(demo, visit):
    tab = visit(demo)
    page = tab.page

    def tab_to(label):
        for _ in range(60):
            page.keyboard.press("Tab")
            name = page.evaluate(
                "document.activeElement.ariaLabel ?? document.activeElement.innerText"
            )
            if name.startswith(label):
                assert (
                    page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                )
                page.keyboard.press("Enter")
                return tab.settle()
        raise AssertionError(f"Tab never reaches {label}")

    tab_to("Quarantined, ")
    tab_to("negative_fare in run 3")
    assert "Where this row came from" in tab_to("Trace")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="Trace").first).to_be_focused()


def test_every_chart_has_its_footnotes_and_its_numbers(demo, visit):
    tab = visit(demo)
    tab.go("gold")
    expect(tab.page.locator(".chart:has(.plot svg path) .footnotes")).to_have_count(5)
    tips = tab.page.locator(".chart", has_text="Average tip by payment type")
    expect(tips).to_contain_text("The meter never sees a cash tip")
    tips.get_by_role("button", name="Numbers").click()
    average = demo.project.value("SELECT avg(tip) FROM silver.trips WHERE payment_type = 1")
    shown = tips.get_by_role("row", name="card").get_by_role("cell").last.inner_text()
    assert float(shown) == pytest.approx(average, rel=1e-12)


def test_an_analyst_sees_gold_alone(demo, visit):
    tab = visit(demo, role="analysts")
    parts = ["", "/columns", "/sample", "/definition", "/files", "/connect"]
    places = ["", "tables", "gold", "quality", "runs", "runs/3", "sql"]
    for place in places + [f"tables/gold.zone_demand{part}" for part in parts]:
        tab.go(place)
        assert not re.search(r"silver\.|bronze\.|tripdata", tab.page.inner_html("#app")), place
    assert "gold.zone_demand" in tab.go("")
    assert not tab.complaints

    assert "may not read silver.trips" in tab.go("tables/silver.trips/sample")
    assert "403" in tab.complaints.pop()


def test_sql_shows_results_and_errors_and_downloads(demo, visit):
    tab = visit(demo)
    page = tab.page
    tab.go("sql")

    def run(sql):
        page.get_by_label("Query").fill(sql)
        page.keyboard.press("Control+Enter")
        return tab.settle()

    def download(kind):
        with page.expect_download() as started:
            page.get_by_role("button", name=f"Download {kind}").click()
        return started.value.path().read_text(encoding="utf-8-sig")

    run(
        "SELECT '=1+1' AS \"@a\", -5 AS n, 12345678901234567890.12 AS big,"
        " NULL AS none, 'x,\"y' AS q"
    )
    assert download("CSV") == '\'@a,n,big,none,q\n\'=1+1,-5,12345678901234567890.12,,"x,""y"\n'
    assert json.loads(download("JSON"), parse_float=str) == [
        {"@a": "=1+1", "n": -5, "big": "12345678901234567890.12", "none": None, "q": 'x,"y'}
    ]
    assert "500 are shown" in run("SELECT VendorID FROM bronze.trips")
    assert len(download("CSV").splitlines()) == 12_001
    assert "fair" in run("SELECT fair FROM silver.trips")
    expect(page.get_by_role("alert")).to_be_visible()
    assert "400" in tab.complaints.pop()


def test_signing_in_and_out(demo, visit):
    tab = visit(demo.url + "/#/runs/2")
    page = tab.page

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    sign_in("wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown, revoked or expired")
    assert "401" in tab.complaints.pop()
    sign_in(f" {demo.token('engineers')}\u200b")
    expect(page.get_by_role("heading", level=1)).to_have_text("Run 2")
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Cupel")

    assert demo.owner not in visit(demo).page.url


def test_the_report_shows_every_page_and_loads_nothing(demo, visit, tmp_path):
    report = tmp_path / "report.html"
    assert demo.project.cupel("report", "--out", report).stderr == ""
    tab = visit(report.as_uri(), offline=True)
    for place, words in PAGES.items():
        assert words in tab.go(place), place
        assert tab.page.get_by_role("alert").count() == 0, place
    tab.go("quality/silver.trips/rows?rule=negative_fare&run=2")
    tab.page.get_by_role("button", name="Trace").first.click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("yellow_tripdata_2025-05.parquet")
    assert tab.requests == [report.as_uri()]
