"""Sources and warehouses on S3, with the catalog on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import orders
from support.project import Project
from support.proxies import HttpProxy
from support.stack import PASSWORD, configure, move_to_cloud


@pytest.fixture
def cloud(project, minio, postgres):
    return orders.define(move_to_cloud(project, minio, postgres), f"{minio.url}/in/*.parquet")


@pytest.fixture
def watched(cloud, minio):
    with HttpProxy(minio.port) as proxy:
        cloud.env["AWS_ENDPOINT_URL"] = proxy.url
        yield proxy


def upload(project, minio, name, rows):
    minio.put(f"in/{name}", project.land(name, rows))


def test_a_landed_file_is_copied_by_the_server_and_delta_commits_are_conditional(
    cloud, minio, watched
):
    orders.define(cloud, f"{minio.url}/in/*.parquet".replace("s3://", "s3a://"))
    upload(cloud, minio, "a b+%.parquet", orders.FIRST)
    cloud.run()
    puts = [request for request in watched.seen if request.method == "PUT"]
    adopted = [put for put in puts if "/bronze/" in put.path and ".parquet" in put.path]
    assert adopted and all("x-amz-copy-source" in put.headers for put in adopted)
    commits = [put for put in puts if "/_delta_log/0" in put.path]
    assert commits and all(put.headers["If-None-Match"] == "*" for put in commits)
    assert orders.takings(cloud) == orders.AFTER_FIRST
    assert cloud.value("SELECT count(*) FROM delta.silver.orders") == 2
    cloud.cupel("verify", "--deep")


def test_a_source_that_changes_before_it_is_copied_is_kept_as_it_was_read(cloud, minio, watched):
    def republish(request):
        if "x-amz-copy-source" in request.headers:
            upload(cloud, minio, "a.parquet", orders.SECOND)

    upload(cloud, minio, "a.parquet", orders.FIRST)
    watched.decide = republish
    cloud.run()
    assert orders.takings(cloud) == orders.AFTER_FIRST
    cloud.cupel("verify", "--deep")


def test_served_sql_cannot_read_the_credentials(cloud, minio, serve):
    upload(cloud, minio, "a.parquet", orders.FIRST)
    cloud.run()
    server = serve()
    assert server.rows("FROM gold.takings ORDER BY shop") == orders.AFTER_FIRST
    for sql in ("SELECT current_setting('s3_secret_access_key')", "FROM duckdb_settings()"):
        assert PASSWORD not in server.post("/v1/sql", token=server.owner, json={"sql": sql}).text


def test_a_run_with_nothing_new_reads_no_objects_body(cloud, minio, watched):
    upload(cloud, minio, "a.parquet", orders.FIRST)
    cloud.run()
    watched.seen.clear()
    cloud.run()
    others = [each for each in watched.seen if "list-type=2" not in each.path]
    assert len(others) < len(watched.seen)
    assert [each.path for each in others if each.method != "HEAD"] == []


def test_a_run_fetches_no_data_file_that_it_wrote(cloud, minio, watched):
    upload(cloud, minio, "a.parquet", orders.FIRST)
    cloud.run()
    data = [each.method for each in watched.seen if "/_iceberg/data/" in each.path]
    assert "PUT" in data
    assert "GET" not in data
    assert orders.takings(cloud) == orders.AFTER_FIRST


def test_a_listing_of_2500_objects_loses_none(project, minio):
    """All but a few, on every page of the listing, are not the table's."""
    wanted = [0, 999, 1000, 1999, 2000, 2499]

    def put(number):
        minio.put(f"in/{number:04}.{'csv' if number in wanted else 'txt'}", f"n\n{number}\n")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(2500)))
    project.env |= minio.env
    project.write("bronze/n.yml", {"from": f"{minio.url}/in/*.csv"}).run()
    assert [n for (n,) in project.rows("SELECT n FROM bronze.n ORDER BY n")] == wanted


@pytest.mark.long
def test_2500_objects_are_all_loaded(cloud, minio):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: minio.put(f"many/{n}.csv", f"n\n{n}\n"), range(2500)))
    cloud.write("bronze/n.yml", {"from": f"{minio.url}/many/"}).run("bronze.n")
    assert cloud.rows("SELECT count(*), count(DISTINCT n) FROM bronze.n") == [(2500, 2500)]


def test_machines_that_run_at_once_load_each_file_once(cloud, minio, postgres, tmp_path):
    machines = [cloud]
    for name in ("second", "third"):
        other = move_to_cloud(Project.create(tmp_path / name), minio, postgres)
        machines.append(orders.define(other, f"{minio.url}/in/*.parquet"))
    upload(cloud, minio, "a.parquet", orders.FIRST)
    upload(cloud, minio, "b.parquet", orders.SECOND)
    with ThreadPoolExecutor(len(machines)) as pool:
        list(pool.map(Project.run, machines))
    assert cloud.value("SELECT count(*) FROM cupel.loads") == 2
    assert orders.takings(machines[-1]) == orders.AFTER_SECOND
    machines[1].cupel("verify", "--deep")


def test_secrets_are_in_no_output_and_no_stored_byte(cloud, minio, postgres):
    upload(cloud, minio, "a.parquet", orders.FIRST)
    commands = [["run"], ["history"], ["verify"], ["sql", "FROM cupel.runs"], ["connect", "trino"]]
    results = [cloud.cupel(*command, "--verbose") for command in commands]

    wrong = PASSWORD + "-wrong"
    results.append(cloud.cupel("run", "--verbose", env={"AWS_SECRET_ACCESS_KEY": wrong}, code=1))
    assert "AWS_SECRET_ACCESS_KEY" in results[-1].stderr
    configure(cloud, catalog=postgres.url.replace(PASSWORD, wrong))
    results.append(cloud.cupel("run", "--verbose", code=1))
    assert "password authentication failed" in results[-1].stderr
    configure(cloud, catalog=postgres.url.replace(PASSWORD, PASSWORD + "%zz"))
    results.append(cloud.cupel("run", "--verbose", code=2))

    assert not [each for each in results if PASSWORD in each.stdout + each.stderr]
    assert not [name for name in minio.names() if PASSWORD.encode() in minio.get(name)]
    assert PASSWORD not in str(postgres.rows("SELECT * FROM cupel_runs, cupel_settings"))


def test_a_missing_bucket_is_named(project, minio):
    project.env |= minio.env
    orders.define(configure(project, warehouse="s3://absent/w")).land("a.parquet", orders.FIRST)
    assert "create the bucket absent" in project.cupel("run", code=1).stderr
