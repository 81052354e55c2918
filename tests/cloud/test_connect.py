"""What `cupel connect` prints is given to the engines as it is."""

import os
import subprocess
import sys

import pytest
from support import orders
from support.stack import PASSWORD, move_to_cloud

COUNT = "from pyiceberg.catalog import load_catalog as c; print(c('test').load_table('silver.orders').scan().to_arrow().num_rows)"  # noqa: E501


def files_for(project, engine, *args):
    files = project.cupel("connect", engine, "--json", *args).json["files"]
    return {file["name"]: file["text"] for file in files}


def properties(text):
    return dict(line.split("=", 1) for line in text.splitlines())


@pytest.fixture
def local(project):
    orders.define(project).land("a.parquet", orders.FIRST)
    return project


@pytest.fixture
def cloud(local, minio, postgres):
    return move_to_cloud(local, minio, postgres)


@pytest.mark.parametrize("place", ["local", "cloud"])
def test_pyiceberg(request, place):
    project = request.getfixturevalue(place)
    project.run()
    project.write(".pyiceberg.yaml", project.cupel("connect", "pyiceberg").stdout)
    env = os.environ | project.env | {"PYICEBERG_HOME": str(project.root), "PGPASSWORD": PASSWORD}
    env["AWS_EC2_METADATA_DISABLED"] = "true"
    assert subprocess.check_output([sys.executable, "-c", COUNT], env=env, text=True) == "2\n"


def test_trino(cloud, trino):
    cloud.run()
    files = files_for(cloud, "trino")
    iceberg = trino.create_catalog(
        files["etc/catalog/iceberg.properties"], {"PGPASSWORD": PASSWORD}
    )
    delta = trino.create_catalog(files["etc/catalog/delta.properties"], {})
    for statement in files["delta.sql"].split(";\n")[:-1]:
        trino.rows(statement.replace(" delta.", f" {delta}."))
    for catalog in (iceberg, delta):
        rows = trino.rows(f"SELECT shop, total FROM {catalog}.gold.takings ORDER BY shop")
        assert rows == orders.AFTER_FIRST
        trino.rows(f"DROP CATALOG {catalog}")


def test_trino_through_the_rest_catalog(local, trino, serve):
    local.run()
    server = serve()
    files = files_for(local, "trino", "--server", server.url)
    for name in ("iceberg", "delta"):
        assert "fs.hadoop.enabled=true\n" in files[f"etc/catalog/{name}.properties"]
    catalog = trino.create_catalog(
        files["etc/catalog/iceberg.properties"], {"CUPEL_TOKEN": server.owner}
    )
    assert trino.rows(f"SELECT * FROM {catalog}.gold.takings ORDER BY shop") == orders.AFTER_FIRST
    trino.rows(f"DROP CATALOG {catalog}")


def test_spark_is_given_the_same_places(cloud, minio, postgres):
    settings = properties(files_for(cloud, "spark")["conf/spark-defaults.conf"])
    assert settings["spark.sql.catalog.test.uri"] == (
        f"jdbc:postgresql://127.0.0.1:{postgres.port}/{postgres.database}"
    )
    assert settings["spark.sql.catalog.test.s3.endpoint"] == minio.env["AWS_ENDPOINT_URL"]
    assert settings["spark.sql.session.timeZone"] == "UTC"
    assert PASSWORD not in str(settings)
