"""The lines of a table's page, and the report, with the warehouse on S3 and PostgreSQL."""

import large_project as large
import pytest
from large_project import PRICED
from support.readers import Readers
from support.stack import PASSWORD, move_to_cloud


@pytest.fixture
def cloud(project, minio, postgres):
    return large.build(move_to_cloud(project, minio, postgres))


def lines(server):
    page = server.get(f"/ui/tables/{PRICED}", token=server.owner).json()
    return {each["engine"]: each["code"] for each in page["snippets"]}


def test_the_python_lines(cloud, minio, serve, delta_rs, monkeypatch):
    code = lines(serve("--no-run"))
    assert minio.env["AWS_SECRET_ACCESS_KEY"] not in str(code)
    keys = {name: value for name, value in minio.env.items() if "KEY" in name}
    keys["AWS_EC2_METADATA_DISABLED"] = "true"
    # Without it, a reader would turn to Amazon.
    assert all(minio.env["AWS_ENDPOINT_URL"] in code[name] for name in ("PyIceberg", "delta-rs"))
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    scope = {}
    exec(code["PyIceberg"], scope)
    mirror = delta_rs.execute(
        """
        import os
        from unittest import mock

        scope = {}
        with mock.patch.dict(os.environ, keys):
            exec(lines, scope)
        result = pa.table(scope["rows"])
        """,
        keys=keys,
        lines=code["delta-rs"],
    )
    found = {"PyIceberg": scope["rows"], "delta-rs": mirror}
    assert Readers(cloud, delta_rs).assert_same_rows(PRICED, found) == cloud.ledger(PRICED)["kept"]


def test_the_trino_lines_with_the_catalog_of_cupel_connect(cloud, serve, trino):
    settings = cloud.cupel("connect", "trino", "--json").json["files"][0]["text"]
    catalog = trino.create_catalog(settings, {"PGPASSWORD": PASSWORD})
    try:
        # The name iceberg is taken, on a cluster that other tests share.
        query = lines(serve("--no-run"))["Trino"].replace("iceberg.", f"{catalog}.")
        assert len(trino.rows(query.removesuffix(";"))) == 10
    finally:
        trino.rows(f"DROP CATALOG {catalog}")


def test_the_trino_lines_with_another_catalog(cloud, serve, trino):
    code = lines(serve("--no-run"))["Trino, with another catalog"]
    statements = code.removesuffix(";").split(";\n")
    try:
        assert len([trino.rows(statement) for statement in statements][-1]) == 10
        total = f"SELECT count(*), sum(amount) FROM iceberg.{PRICED}"
        expected = cloud.sql(total.replace("iceberg.", ""), exact=True)
        assert trino.rows(total) == [tuple(row.values()) for row in expected]
    finally:
        trino.rows(f"CALL iceberg.system.unregister_table('silver', '{PRICED[7:]}')")


@pytest.mark.browser
def test_the_report(cloud, visit, tmp_path):
    made = cloud.cupel("report", "--out", tmp_path / "report.html")
    assert "lacks" not in made.stderr
    assert PASSWORD not in (tmp_path / "report.html").read_text()
    tab = visit((tmp_path / "report.html").as_uri())
    assert tab.go("tables").count("Healthy") == len(large.TABLES)
    assert f"{cloud.ledger(PRICED)['kept']:,}" in tab.go(f"tables/{PRICED}")
    assert "15 rows in" in tab.go(f"quality/{large.ORDERS}/rows?rule=negative_amount&run=2")
    assert tab.page.get_by_role("alert").count() == 0
