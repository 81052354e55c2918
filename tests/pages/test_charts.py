"""A chart that nobody asked for is true, and is the one that its table calls for."""

import duckdb
from playwright.sync_api import expect

ORDERS = """
    SELECT CASE WHEN i < 118 THEN DATE '2025-06-29' + (i % 4)::INT END AS day,
      ['north', 'south', 'west'][i % 3 + 1] AS region, 100 + i % 20 AS "StoreID",
      (i * 1.37)::DECIMAL(9, 2) AS amount, i % 5 + 1 AS stars, i % 7 = 0 AS late
    FROM range(120) t(i)"""
BY_DAY = """
    SELECT day, region, avg(amount) AS total, 100 * count_if(late) / count(*) AS sum_late,
      max(amount) AS peak, count(*) AS avg_orders FROM bronze.t GROUP BY ALL"""
GOLD = {
    "by_day": BY_DAY,
    "copy": "SELECT day, region, total AS amount FROM gold.by_day",
    "stores": 'SELECT "StoreID", sum(amount) AS sold FROM bronze.t GROUP BY ALL',
    "ranked": "SELECT rank() OVER (ORDER BY sum(amount)) AS place, region, sum(amount) AS sold "
    "FROM bronze.t GROUP BY region",
    "months": "SELECT strftime(day, '%Y-%m') AS mo, count(*) AS n FROM bronze.t GROUP BY ALL",
    "stars": "SELECT stars, count(*) AS reviews FROM bronze.t GROUP BY ALL",
    "total": "SELECT 99999999999999.99 + 0 * count(*) AS big, sum(amount) AS sold, "
    "avg(stars) AS s FROM bronze.t",
    "best": "SELECT region, arg_max(day, total) AS day, max(total) AS top FROM gold.by_day "
    "GROUP BY ALL",
    "money": "SELECT day, if(day(day) < 9, 'EUR', 'USD') AS currency, sum(amount) AS cents "
    "FROM bronze.t GROUP BY ALL",
    "busy": 'SELECT day, "StoreID", sum(amount) AS sold FROM bronze.t GROUP BY ALL',
}


def marks(chart):
    return {
        (x, line["name"]): text
        for line in chart["series"]
        for x, text in zip(chart["x"], line["texts"], strict=True)
        if text is not None
    }


def test_default_charts(project, serve):
    project.write("bronze/t.yml", {"from": "landing/*"})
    project.land("t.parquet", duckdb.sql(ORDERS).to_arrow_table())
    for name, sql in GOLD.items():
        project.write(f"gold/{name}.sql", sql)
    both = {"x": "day", "y": ["peak", "avg_orders"]}
    project.write("gold/both.yml", {"sql": "FROM gold.by_day", "chart": both}).run()
    server = serve("--no-run")
    charts = {
        name: server.get(f"/ui/tables/gold.{name}/charts", token=server.owner).json()["charts"]
        for name in [*GOLD, "both"]
    }

    truth = duckdb.sql(
        f"FROM ({BY_DAY.replace('bronze.t', f'({ORDERS})')}) WHERE day IS NOT NULL"
    ).fetchall()
    for place, chart in enumerate(charts["by_day"]):
        expected = {(str(day), region): float(values[place]) for day, region, *values in truth}
        assert {mark: float(text) for mark, text in marks(chart).items()} == expected
        assert chart["unplaced"] == 2
    assert len(charts["by_day"]) == 4
    assert marks(charts["copy"][0]) == marks(charts["by_day"][0])
    assert charts["both"][0]["measure"] == "Greatest of peak, sum of avg orders"

    titles = {name: [chart["title"] for chart in charts[name]] for name in GOLD}
    assert titles["stores"] == ["Sold by StoreID"]
    assert titles["ranked"] == ["Sold by region"]
    assert titles["stars"] == ["Reviews by stars"]
    assert titles["best"] == ["Top by region"]
    assert titles["money"] == ["Cents by day and currency"]
    assert titles["busy"] == ["Sold by day"]
    assert charts["months"][0]["x"] == ["2025-06", "2025-07"]
    [total] = charts["total"]
    assert (total["type"], marks(total)["", "sold"]) == ("figures", "9781.80")
    assert marks(total)["", "big"] == "99999999999999.99"


def test_digits_colours_and_names_in_the_browser(project, serve, visit):
    rates = ["1.0849", "1.0751", "0.9995", "99999999999999.9900"]
    pairs = [f"a_long_name_that_all_share_{word}_and_an_ending_that_all_share" for word in "wxyz"]
    rows = ", ".join(f"('{pair}', {rate})" for pair, rate in zip(pairs, rates, strict=True))
    project.write("gold/rates.sql", f"FROM (VALUES {rows}) t(pair, rate)")
    many = "SELECT i // 12 AS hour, 'shop ' || i % 12 AS shop, i AS n FROM range(36) t(i)"
    chart = {"type": "line", "x": "hour", "y": "n", "series": "shop", "limit": 12}
    project.write("gold/shops.yml", {"sql": many, "chart": chart}).run()
    tab = visit(serve("--no-run"))
    page = tab.page

    tab.go("tables/gold.rates/charts")
    labels = page.locator(".plot text").filter(has_text="…")
    expect(labels).to_have_count(4)
    assert len(set(labels.all_text_contents())) == 4
    page.get_by_role("button", name="Numbers").click()
    shown = ["99,999,999,999,999.9900", "1.0849", "1.0751", "0.9995"]
    expect(page.locator(".numbers td.number")).to_have_text(shown)

    tab.go("tables/gold.shops/charts")
    keys = page.locator(".legend .keyed")
    expect(keys).to_have_text([f"shop {i}" for i in range(12)])
    paint = "keys => keys.map(key => getComputedStyle(key, '::before').backgroundColor)"
    assert len(set(keys.evaluate_all(paint))) == 12
    lines = page.locator(".plot path[fill=none][stroke-width='2']")
    expect(lines).to_have_count(12)
    assert len({line.get_attribute("stroke") for line in lines.all()}) == 12


def test_the_payments_example_shows_money_by_currency(project, serve, visit):
    project.copy_example("payments")
    server = serve()
    events = (project.root / "events.jsonl").read_bytes()
    assert server.post("/v1/streams/raw_events", role="billing", data=events).ok
    server.settle()
    tab = visit(server)
    tab.go("gold")
    cents = tab.page.locator(".chart", has_text="Cents by day and currency")
    expect(cents.locator(".legend .keyed")).to_have_text(["EUR", "USD"])
    cents.get_by_role("button", name="Numbers").click()
    cells = [text.replace(",", "") for text in cents.locator("td.number").all_inner_texts()]
    totals = [sum(int(text) for text in cells[i::2] if text.isdigit()) for i in (0, 1)]
    assert totals == [1750, 2028]
