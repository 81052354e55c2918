"""A warehouse on a disk that is read-only or full: a real mount, in a namespace of its own."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support import orders
from support.paths import CUPEL

READ_ONLY = "mount --bind warehouse warehouse; mount -o remount,ro,bind warehouse"
SMALL = """
    mv warehouse saved; mkdir warehouse; mount -t tmpfs -o size=8m tmpfs warehouse
    cp -a saved/. warehouse
"""
FILL = "cat /dev/zero > warehouse/filler 2> /dev/null || true"
TOTAL = "$CUPEL sql --format csv 'SELECT sum(total) AS n FROM gold.takings'"
READERS = f"""
    {TOTAL}
    $CUPEL sql --format csv 'SELECT count(*) AS runs FROM cupel.runs'
    for command in ledger history 'history silver.orders' verify 'verify --deep'; do
      $CUPEL $command > /dev/null
    done
    $CUPEL trace silver.orders --where 'id = 4' | grep -o b.parquet | head -1
"""


def on_disk(project, *scripts):
    done = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-ec", "\n".join(scripts)],
        cwd=project.root,
        env=os.environ | {"CUPEL": str(CUPEL), "AWS_EC2_METADATA_DISABLED": "true"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def loaded(project):
    orders.define(project).land("a.parquet", orders.FIRST)
    project.run()
    project.land("b.parquet", orders.SECOND)
    project.run()
    return project


@pytest.mark.parametrize("disk", [READ_ONLY, SMALL + FILL], ids=["read_only", "full"])
def test_commands_that_only_read_work(loaded, disk):
    assert on_disk(loaded, disk, READERS).split() == ["n", "43", "runs", "2", "b.parquet"]


def test_a_read_only_backup_with_no_locks_and_an_unfinished_log(loaded):
    with closing(sqlite3.connect(loaded.catalog)) as catalog:
        with catalog:
            catalog.execute("DELETE FROM iceberg_tables WHERE table_namespace = 'gold'")
        backup = "cp -a warehouse saved; rm -r saved/catalog.db-shm saved/catalog.db.locks"
        mount = "mount --bind saved warehouse; mount -o remount,ro,bind warehouse"
        said = on_disk(loaded, backup, mount, "$CUPEL sql 'SHOW TABLES'")
    assert "orders" in said and "takings" not in said


@pytest.mark.parametrize(
    ("disk", "cause"), [(READ_ONLY, "read-only"), (SMALL + FILL, "full")], ids=["read_only", "full"]
)
def test_a_write_says_what_is_wrong(loaded, disk, cause):
    assert cause in on_disk(loaded, disk, "! $CUPEL sql 'CREATE SCHEMA lab' 2>&1")


def test_upkeep_frees_space_on_a_full_disk(loaded):
    # Its two files are too large to be compacted until the expired ones have gone.
    rows = "SELECT md5(i::VARCHAR) AS x FROM range({}) t(i)"
    loaded.execute(
        f"CREATE SCHEMA lab; CREATE TABLE lab.t AS {rows.format(200_000)};"
        f"CREATE OR REPLACE TABLE lab.t AS {rows.format(40_000)};"
        f"INSERT INTO lab.t {rows.format(40_000)}"
    )
    said = on_disk(
        loaded,
        SMALL + FILL,
        "$CUPEL maintain --keep-snapshots 1 > /dev/null; $CUPEL verify > /dev/null",
        "$CUPEL sql --format csv 'SELECT count(*) AS n FROM lab.t'",
        "df --output=avail -B1 warehouse",
    ).split()
    assert said[1] == "80000" and int(said[3]) > 2_000_000
