"""A run on Trino gives what the embedded engine gives."""

import pytest
from support import orders
from support.paths import EXAMPLES
from support.readers import Readers
from support.server import Server
from support.stack import configure, move_to_cloud
from support.twins import VALUES, Twins


@pytest.fixture
def twins(tmp_path, trino):
    return Twins(tmp_path, trino)


@pytest.fixture
def cluster(project, trino):
    orders.define(configure(project, engine={"trino": trino.url})).land("a.parquet", orders.FIRST)
    return project


def example(twins, name, trino):
    for project in twins.both:
        project.copy_example(name)
    configure(twins.cluster, engine={"trino": trino.url})
    return [
        f"{path.parent.name}.{path.stem}" for path in (EXAMPLES / name).glob("[sg][io]l*/*.yml")
    ]


def generate(twins, *args):
    for project in twins.both:
        project.cupel("generate", *args, "--rows", 3000)


def test_rides_on_minio_postgres_and_trino(twins, trino, minio, postgres):
    tables = example(twins, "rides", trino)
    move_to_cloud(twins.cluster, minio, postgres)
    generate(twins, "rides", "--day", "2026-01-15")
    twins.run(*tables)
    assert twins.cluster.ledger("silver.rides")["duplicates"] > 0
    assert not minio.names("warehouse/_staging")
    assert postgres.rows(
        "SELECT DISTINCT engine FROM (SELECT record::json->>'engine' AS engine FROM cupel_runs) r"
    ) == [("trino",)]

    for table in ["bronze.rides", *tables]:
        folder = f"{minio.url}/warehouse/{table.replace('.', '/')}"
        iceberg, delta = trino.iceberg(folder), trino.delta(folder)
        rows = twins.embedded.value(f"SELECT count(*) FROM {table}")
        columns = ", ".join(
            name for name, *_ in trino.rows(f"DESCRIBE {iceberg}") if name != "_ingested_at"
        )
        ours, theirs = (f"SELECT {columns} FROM {each}" for each in (iceberg, delta))
        [counts] = trino.rows(
            f"""SELECT (SELECT count(*) FROM {delta}),
                  (SELECT sum(record_count) FROM {metadata(iceberg, "files")}),
                  (SELECT count(*) FROM {metadata(iceberg, "snapshots")}),
                  (SELECT count(*) > 0 FROM {metadata(iceberg, "history")}),
                  (SELECT count(*) > 0 FROM {metadata(delta, "history")}),
                  (SELECT count(*) FROM ({ours} EXCEPT {theirs}))"""
        )
        assert counts == (rows, rows, 1, True, True, 0), table


def metadata(table, kind):
    schema, _, name = table.rpartition(".")
    return f'{schema}."{name}${kind}"'


def test_taxi_month_by_month(twins, trino, delta_rs):
    tables = example(twins, "taxi", trino)
    for month in ("2025-01", "2025-02"):
        generate(twins, "taxi", "--month", month)
        twins.run(*tables, "silver.trips_quarantine")
    for table in ("silver.trips", "silver.trips_quarantine", "gold.zone_demand"):
        assert Readers(twins.cluster, delta_rs).assert_agree(table) > 0


def test_payments(twins, trino):
    tables = example(twins, "payments", trino)
    for project in twins.both:
        server = Server(project)
        try:
            events = (project.root / "events.jsonl").read_bytes()
            assert server.post("/v1/streams/raw_events", role="billing", data=events).ok
            project.run()  # It waits for the run that the server has begun.
        finally:
            server.stop()
    twins.assert_same(*tables)
    assert twins.cluster.ledger("silver.transactions")["kept"] == 4
    assert twins.cluster.rows("SELECT DISTINCT engine FROM cupel.runs") == [("trino",)]


def test_engines_take_turns_on_one_warehouse(cluster):
    cluster.run("--engine", "duckdb")
    cluster.land("b.parquet", orders.SECOND)
    report = cluster.run()
    [silver] = [entry for entry in report["tables"] if entry["table"] == "silver.orders"]
    assert silver["rows_in"] == 2
    assert orders.takings(cluster) == orders.AFTER_SECOND
    cluster.land("c.parquet", {"id": [4], "shop": ["b"], "amount": [1]})
    cluster.run("--engine", "duckdb")
    assert orders.takings(cluster) == [("a", 11), ("b", 26)]
    assert cluster.rows("SELECT engine FROM cupel.runs ORDER BY 1") == [("duckdb",)] * 2 + [
        ("trino",)
    ]
    cluster.cupel("verify", "--deep")


def test_awkward_rows_meet_the_same_fates(twins, delta_rs):
    """NULL and NaN in keys, failing casts, a lookup, history, and a table with deleted rows."""
    twins.write("bronze/v.yml", "from: landing/*.parquet")
    twins.write(
        "silver/v.yml",
        """
        from: bronze.v
        select: id, b AS Kind, d, s, tz, l, r, m, number::DOUBLE AS number, n.name
        lookup: [{table: main.names, as: n, on: {id: id}}]
        unique: {key: [Kind, d], keep: last, order_by: [tz], history: true}
        partition_by: [s]
        rules:
          - {name: tiny, when: abs(m) < 0.1, then: flag}
          - {name: no_text, when: s IS NULL, then: fix, set: {s: "'a/b c'"}}
        """,
    )
    for project in twins.both:
        project.execute(
            "CREATE TABLE main.names WITH (write.delete.mode = 'merge-on-read') AS "
            "SELECT range::INT AS id, 'n' || range AS name FROM range(99);"
            "DELETE FROM main.names WHERE id = 2;"
        )
    twins.land("a.parquet", VALUES)
    twins.run("silver.v", "silver.v_quarantine")
    twins.land("b.parquet", VALUES.drop_columns("m").slice(1))
    twins.run("silver.v", "silver.v_quarantine")
    assert Readers(twins.cluster, delta_rs).assert_agree("silver.v") > 0


def test_sql_for_each_engine(cluster):
    cluster.write(
        "silver/orders.yml",
        """
        from: bronze.orders
        select:
          duckdb: id, 'duckdb' AS shop, amount
          trino: id, format('%s-%03d', shop, id) AS shop, amount
        rules:
          - name: odd
            when: {duckdb: "false", trino: "bitwise_and(amount, 1) = 1"}
            then: drop
        """,
    )
    cluster.write(
        "gold/takings.yml",
        """
        question: Which engine ran?
        sql:
          duckdb: SELECT shop, amount AS total FROM silver.orders
          trino: SELECT orders.shop, amount / 3 AS total FROM silver.orders -- whole numbers
        """,
    )
    cluster.run()
    assert orders.takings(cluster) == [("a-001", 3), ("b-002", 6)]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("jaccard(shop, 'a') > 2", "jaccard(VARCHAR, VARCHAR) has no translation for Trino"),
        ({"duckdb": "false", "trino": "no_such(amount)"}, "Function 'no_such' not registered"),
    ],
)
def test_plan_checks_sql_on_the_chosen_engine(cluster, when, message):
    rule = {"name": "odd", "when": when, "then": "drop"}
    cluster.write("silver/orders.yml", {"from": "bronze.orders", "rules": [rule]})
    cluster.cupel("plan", "--engine", "duckdb")
    result = cluster.cupel("plan", code=1)
    assert message in result.stderr
    assert "silver" in result.stderr


def test_a_name_that_trino_would_respell_is_refused(cluster):
    cluster.write(
        "gold/takings.yml", {"question": "?", "sql": 'SELECT id AS "an id" FROM silver.orders'}
    )
    assert 'the column "an id"' in cluster.cupel("run", code=1).stderr
    configure(cluster, formats=["iceberg"]).run()
    assert cluster.value('SELECT sum("an id") FROM gold.takings') == 3


def test_the_shop_on_minio_postgres_and_trino(twins, trino, minio, postgres):
    example(twins, "shop", trino)
    move_to_cloud(twins.cluster, minio, postgres)
    tables = ["silver.customers", "silver.lines_eu", "gold.revenue_by_tier", "gold.product_sales"]
    twins.run(*tables)
    twins.write("data/crm/customers_2026-03-05.csv", "id,name,tier,logins\n1,One,plus,0\n")
    twins.write("data/products/part-2.csv", "sku,title\nP1,Steel kettle\n")
    for project in twins.both:
        (project.root / "data/products/part-0.csv").unlink()
        (project.root / "gold/product_sales.yml").rename(project.root / "gold/sold.yml")
        with (project.root / "gold/sold.yml").open("a") as file:
            file.write("renamed_from: product_sales\n")
    twins.run(*tables[:-1], "gold.sold")
