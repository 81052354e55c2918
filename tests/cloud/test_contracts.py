"""The unit tests of storage and of the catalog, again on MinIO and PostgreSQL."""

import os
import subprocess

from support.paths import CUPEL


def run_unit_tests(suite, env):
    result = subprocess.run(
        [CUPEL.with_name("cupel_tests"), f"--gtest_filter={suite}.*"],
        env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true"} | env,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"[       OK ] {suite}." in result.stdout


def test_s3_keeps_the_promises_of_storage(minio):
    run_unit_tests("StorageTest", minio.env | {"CUPEL_TEST_FOLDER": minio.url})
    assert minio.names()


def test_postgres_keeps_the_promises_of_the_catalog(postgres):
    run_unit_tests("CatalogTest", {"CUPEL_TEST_CATALOG": postgres.url})
    assert postgres.rows("SELECT count(*) > 0 FROM cupel_runs") == [(True,)]
