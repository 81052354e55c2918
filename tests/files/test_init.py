"""`cupel init` writes a project that runs as it is."""

import json
import re

import jsonschema
import pytest
import referencing
import yaml
from support.project import Project

ORDERS = "Order ID;Order Date;Region;Unit Price;Qty;Order\n" + "".join(
    f"{i};{i % 28 + 1:02}.03.2026;{'NS'[i % 2]};{i},50;{-1 if i < 3 else 2};x{i}\n"
    for i in range(60)
)


@pytest.fixture
def home(tmp_path):
    """A folder that is no project, with every kind of character in its name."""
    return Project(tmp_path / 'Zoë\'s "files" [1]').write("notes.txt", "")


def init_and_run(home, *args):
    home.cupel("init", "my shop", *args)
    project = Project(home.root / "my shop")
    project.run()
    return project


def assert_valid_for_editors(project):
    schemas = project.root / ".cupel/schema"
    registry = referencing.Registry().with_resources(
        (path.name, referencing.Resource.from_contents(json.loads(path.read_text())))
        for path in schemas.iterdir()
    )
    for path in project.root.rglob("*.yml"):
        text = path.read_text()
        schema = path.parent / re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]
        jsonschema.validate(yaml.safe_load(text), json.loads(schema.read_text()), registry=registry)


def test_the_template(home):
    project = init_and_run(home)
    assert project.rows("FROM gold.revenue_by_day ORDER BY day LIMIT 1") == [
        ("2026-01-05", 2, 64.4)
    ]
    assert_valid_for_editors(project)


def test_a_folder_of_exports(home):
    home.write("exports/sales_2026-03.csv", ORDERS)
    home.write("exports/sales_2026-04.csv", "".join(ORDERS.splitlines(True)[:6]))
    project = init_and_run(home, "--from", "exports/*.csv")
    assert_valid_for_editors(project)
    silver = (project.root / "silver/sales.yml").read_text()
    assert "key: [order_id]  # drops 5 duplicates today" in silver
    assert "name: negative_qty  # catches 6 rows today" in silver
    ledger = project.ledger("silver.sales")
    assert (ledger["kept"], ledger["duplicates"], ledger["rules"]["negative_qty"]) == (60, 5, 6)
    assert project.rows(
        'SELECT order_date, region, unit_price, "order" FROM silver.sales WHERE order_id = 1'
    ) == [("2026-03-02", "S", 1.5, "x1")]
    assert project.rows("FROM gold.sales_by_month_and_region ORDER BY region") == [
        ("2026-03-01", "N", 30, 54, 29.5),
        ("2026-03-01", "S", 30, 57, 30.5),
    ]


def test_files_of_two_kinds_make_two_tables(home):
    home.write("in/orders1.csv", ORDERS).write("in/shops.json", '[{"shop": "a", "city": "b"}]')
    home.write("in/manual.pdf", "%PDF-1.4")
    project = init_and_run(home, "--from", *sorted(home.root.glob("in/*")))
    home.write("in/orders2.csv", ORDERS.replace("\n1;", "\n100;"))
    project.run()
    assert {name: entry["kept"] for name, entry in project.ledger().items()} == {
        "silver.orders": 61,
        "silver.shops": 1,
    }


def test_what_is_unclear_stays_text(home):
    home.write("days.csv", 'day,n\n03/04/2026,"1,234"\n')
    project = init_and_run(home, "--from", "days.csv")
    assert project.rows("SELECT day, n FROM silver.days") == [("03/04/2026", "1,234")]
    assert "# date_order: dmy" in (project.root / "bronze/days.yml").read_text()


def test_amounts_with_signs_and_gaps_are_cast(home):
    home.write("prices.csv", 'price,stock,zip\n"$1,200.50",n/a,007\n$3,5,n/a\n-$4.25,n/a,12\n')
    project = init_and_run(home, "--from", "prices.csv")
    assert project.rows("SELECT price, stock, zip FROM silver.prices ORDER BY _row") == [
        (1200.5, None, "007"),
        (3, 5, "n/a"),
        (-4.25, None, "12"),
    ]


def test_any_name_stays_a_name(home):
    names = [
        'a"; DROP',
        "${env.HOME}",
        "x\ny: z",
        "größe",
        "価格",
        "2024",
        "select",
        "%",
        "_",
        "dq_flags",
    ]
    home.write("odd.jsonl", json.dumps({name: i for i, name in enumerate(names)}))
    project = init_and_run(home, "--from", "odd.jsonl")
    assert project.rows("FROM silver.odd")[0][: len(names)] == tuple(range(len(names)))
    assert_valid_for_editors(project)


def test_project_files_saved_on_windows(home):
    project = init_and_run(home)
    for path in project.root.rglob("*.yml"):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    project.run("--full")
    assert project.ledger("silver.orders")["kept"] == 4


def test_nothing_is_overwritten(home):
    home.write("orders.csv", ORDERS).write("more.csv", ORDERS)
    project = init_and_run(home)
    before = (project.root / "silver/orders.yml").read_text()
    assert "already" in home.cupel("init", "my shop", code=2).stderr
    assert "already" in home.cupel("init", "my shop", "--from", "orders.csv", code=2).stderr
    assert (project.root / "silver/orders.yml").read_text() == before
    assert "silver.more" in init_and_run(home, "--from", "more.csv").ledger()


def test_no_project_comes_of_no_files(home):
    assert "no file matches *.csv" in home.cupel("init", "p", "--from", "*.csv", code=2).stderr
    home.write("a.parquet", "PAR1")
    assert "a.parquet" in home.cupel("init", "p", "--from", "a.parquet", code=1).stderr
    assert not (home.root / "p").exists()


def table(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def key_of(home, *contents):
    for number, content in enumerate(contents):
        home.write(f"in/t{number}.csv", content)
    return json.loads(home.cupel("init", "p", "--from", "in", "--json").stdout)["tables"][0]["key"]


def test_a_file_that_is_exported_again_replaces_its_rows(home):
    home.write("in/visits.csv", "gate,fee\na,3\na,3\nb,4\n")
    home.write("in/staff1.csv", "id,salary\n1,50\n2,60\n")
    project = init_and_run(home, "--from", "in")
    home.write("in/visits.csv", "gate,fee\nb,4\na,3\nc,9\n")
    home.write("in/staff2.csv", "id,salary\n2,65\n")
    project.run()
    assert project.rows("SELECT sum(fee) FROM silver.visits") == [(16,)]
    assert project.rows("SELECT id, salary FROM silver.staff ORDER BY id") == [(1, 50), (2, 65)]


PEOPLE = [(i, f"p{i % 90}", i % 7) for i in range(100)]
KEYS = {
    "order_and_line": (
        [
            table(
                "ProductKey,CustomerKey,SalesOrderNumber,SalesOrderLineNumber,Qty",
                ((i % 37, i // 3 % 20, f"SO{i // 3}", i % 3 + 1, 1) for i in range(90)),
            )
        ],
        ["sales_order_number", "sales_order_line_number"],
    ),
    "shop_and_day": (
        [table("shop,day,amount", ((s, f"2026-01-0{d}", d) for s in "abc" for d in (1, 2, 3)))],
        ["shop", "day"],
    ),
    "three_columns": (
        [
            table(
                "country,year,sex,population",
                [(f"c{c}", y, s, 5) for c in range(9) for y in range(2000, 2009) for s in "fm"][3:],
            )
        ],
        ["country", "year", "sex"],
    ),
    "unique_by_chance": (
        [
            table(
                "customer_id,day,amount",
                ((i % 45, f"2026-0{i % 7 + 1}-{i % 11 + 10}", i) for i in range(60)),
            )
        ],
        [],
    ),
    "nearly_unique": ([table("cst_id,name,age", [*PEOPLE, (5, "anew", 1)])], ["cst_id"]),
    "corrected_in_a_later_file": (
        [table("id,name,age", PEOPLE), table("id,name,age", [*PEOPLE[:20], (50, "anew", 1)])],
        ["id"],
    ),
    "each_file_counts_from_one": (
        [table("id,amount", ((i, i + month) for i in range(60))) for month in (1, 2)],
        [],
    ),
}


@pytest.mark.parametrize("kind", KEYS)
def test_key(home, kind):
    contents, key = KEYS[kind]
    assert key_of(home, *contents) == key


def test_a_nearly_unique_key_is_warned_of(home):
    home.write("people.csv", KEYS["nearly_unique"][0][0])
    said = home.cupel("init", "p", "--from", "people.csv").stderr
    assert "the key cst_id comes again with other values in 1 row" in said
    project = Project(home.root / "p")
    project.run()
    assert project.rows("SELECT name FROM silver.people WHERE cst_id = 5") == [("anew",)]


def test_padding_and_compact_dates(home):
    rows = [(" north", 20101229, 20110105, 20110105143000, 20101229, " $5 ")] * 5
    rows += [("north  ", 20110131, 0, 20110131000000, 20110131, "$6"), (" ", 5489, 0, "", 1, "$7")]
    home.write("data.csv", table("region,order_dt,ShipDateKey,seen,invoice_no,price", rows))
    project = init_and_run(home, "--from", "data.csv")
    assert project.rows(
        "SELECT DISTINCT region, order_dt, ship_date_key, seen::VARCHAR, invoice_no, price"
        " FROM silver.data ORDER BY 2"
    ) == [
        ("north", "2010-12-29", "2011-01-05", "2011-01-05 14:30:00", 20101229, 5),
        ("north", "2011-01-31", None, "2011-01-31 00:00:00", 20110131, 6),
    ]
    assert project.ledger("silver.data")["quarantined"] == 1


def test_no_date_or_id_is_averaged(home):
    header = "store,customerid,sales_rep,created_at,period,ticket,parent,tax_id,price,humidity,qty"
    rows = [(7, 1, 2, 1767225600, 202601, 99, "3.0", 4, 10, 0.5, 2)] * 2
    home.write("data.csv", table(header, rows))
    project = init_and_run(home, "--from", "data.csv")
    gold = (project.root / "gold/data_totals.yml").read_text()
    assert re.findall(r"(?:sum|avg)\(\w+\)", gold) == ["sum(qty)", "avg(price)", "avg(humidity)"]


def test_a_few_sales_to_as_many_customers_have_no_key(home):
    home.write("in/sales.csv", "customer_id,amount\n1,5\n2,6\n")
    home.write("in/products.csv", "product_id,cost\n1,5\n2,6\n")
    tables = json.loads(home.cupel("init", "p", "--from", "in", "--json").stdout)["tables"]
    assert {t["name"]: t["key"] for t in tables} == {"sales": [], "products": ["product_id"]}
