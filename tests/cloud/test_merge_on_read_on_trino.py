"""Trino writes and follows position deletes as the embedded engine does, and reads them."""

import pytest
from support import accounts
from support.accounts import files, land, run_incrementally
from support.stack import configure, move_to_cloud

SILVER = "silver.accounts"


@pytest.mark.parametrize("engine", ["duckdb", "trino"])
def test_scattered_changes_on_s3(project, trino, minio, postgres, engine):
    configure(move_to_cloud(project, minio, postgres), engine=engine, trino=trino.url)
    land(accounts.define(project), 0)
    project.run()
    for number in (1, 2):
        land(project, number)
        run_incrementally(project)
    assert files(project, SILVER, content=1)

    folder = f"{minio.url}/warehouse/silver/accounts"
    query = "SELECT id, balance FROM {} WHERE balance > 10 ORDER BY id"
    for table in (trino.iceberg(folder), trino.delta(folder)):
        assert trino.rows(query.format(table)) == project.rows(query.format(SILVER))

    accounts.define(project, "copy-on-write").run()
    assert not files(project, SILVER, content=1)
    project.cupel("verify", "--deep")
