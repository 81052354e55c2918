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
