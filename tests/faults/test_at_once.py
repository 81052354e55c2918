"""Commands beside each other, real kills, a source that changes, and a wrong clock."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import shop
from support.project import Project


def all_at_once(tmp_path, days):
    """The tables after one undisturbed run over all the days."""
    project = shop.define(Project.create(tmp_path / "reference"))
    for day in range(days):
        shop.land(project, day)
    project.run()
    return shop.contents(project)


def land_whole(project, day):
    """As a careful sender does, so that no run sees half of the file."""
    staging = Project(project.root.with_name("staging"))
    (project.root / "landing").mkdir(exist_ok=True)
    file = shop.land(staging, day)
    file.rename(project.root / "landing" / file.name)


def test_runs_at_once_take_each_file_once(project, tmp_path):
    shop.define(project)
    for day in range(2):
        shop.land(project, day)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: project.run(), range(3)))
    assert project.value("SELECT count(*) FROM cupel.runs") == 2
    assert shop.contents(project) == all_at_once(tmp_path, 2)
    project.cupel("verify", "--deep")


def test_runs_beside_the_server_upkeep_and_verify(project, serve, readers, tmp_path):
    days = 5
    shop.build(project, days=1)
    server = serve()
    done = threading.Event()

    def repeat(work):
        while not done.is_set():
            work()

    def read():
        [(gold, silver)] = server.rows(
            "SELECT (SELECT sum(orders) FROM gold.sales)::BIGINT, count(*) FROM silver.orders"
        )
        assert gold == silver

    with ThreadPoolExecutor() as pool:
        others = [
            pool.submit(repeat, work)
            for work in (
                lambda: project.cupel(
                    "maintain", "--keep-snapshots", 1, "--orphans-older-than", "0s"
                ),
                lambda: project.cupel("verify"),
                read,
            )
        ]
        try:
            for day in range(1, days):
                land_whole(project, day)
                project.run()
        finally:
            done.set()
    for other in others:
        other.result()
    assert shop.contents(project) == all_at_once(tmp_path, days)
    project.cupel("verify", "--deep")
    for table in shop.TABLES:
        readers.assert_agree(table)


def test_a_source_that_changes_while_it_is_read(project):
    """Each load holds one whole version of the file, the one whose hash was recorded."""
    rows = 50_000
    project.write("bronze/ticks.yml", {"from": "landing/ticks.parquet"})
    versions = [
        project.land("ticks.parquet", {"n": range(rows), "version": [v] * rows}).read_bytes()
        for v in range(3)
    ]
    file = project.root / "landing/ticks.parquet"
    for turn in range(3):
        with project.start("run") as process:
            while process.poll() is None:
                turn += 1
                file.write_bytes(versions[turn % 2])
            assert process.returncode == 0 or "set aside" in process.stderr.read()
    file.write_bytes(versions[2])
    project.run()
    loads = project.rows(
        "SELECT count(*), min(version), max(version) FROM bronze.ticks GROUP BY _load_id"
        " ORDER BY _load_id"
    )
    assert all(count == rows and low == high for count, low, high in loads)
    assert loads[-1][1] == 2
    assert len(set(loads)) == len(loads)
    project.cupel("verify", "--deep")


def test_a_clock_that_is_set_back(project, disk, readers, tmp_path):
    shop.build(project, days=1).execute("CREATE SCHEMA lab; CREATE TABLE lab.t AS SELECT 1 AS x")
    project.env = disk.env(clock=-30 * 86400)
    assert project.value("SELECT epoch(now())") < time.time() - 29 * 86400
    shop.land(project, 1)
    project.run()
    project.execute(
        "DROP TABLE lab.t; CREATE TABLE lab.t AS SELECT 2 AS y; INSERT INTO lab.t VALUES (3)"
    )
    project.cupel("maintain")
    project.cupel("verify", "--deep")

    project.env = {}
    shop.land(project, 2)
    project.run()
    project.cupel("maintain", "--older-than", "7d")
    assert shop.contents(project) == all_at_once(tmp_path, 3)
    project.cupel("verify", "--deep")
    for table in (*shop.TABLES, "lab.t"):
        readers.assert_agree(table)


def test_a_clock_that_was_once_far_ahead(project, disk, readers, tmp_path):
    shop.build(project, days=1).execute("CREATE SCHEMA lab; CREATE TABLE lab.t AS SELECT 1 AS x")
    project.env = disk.env(clock=3650 * 86400)
    shop.land(project, 1)
    project.run()
    project.execute("INSERT INTO lab.t VALUES (2)")

    project.env = {}
    assert project.value("SELECT sum(x) FROM lab.t AT (TIMESTAMP => now())") == 3
    shop.land(project, 2)
    assert "far ahead of this clock" in str(project.run()["notices"])
    project.execute("INSERT INTO lab.t VALUES (4)")
    assert project.value("SELECT sum(x) FROM lab.t AT (TIMESTAMP => now())") == 7
    ahead = "SELECT ingested_at > now() + INTERVAL 1 HOUR FROM cupel.loads ORDER BY ingested_at"
    assert project.rows(ahead) == [(False,), (False,), (True,)]
    for table in (*shop.TABLES, "lab.t"):
        folder = project.table_path(table) / "_iceberg/metadata"
        newest = max(folder.glob("*.metadata.json"), key=lambda path: path.stat().st_mtime_ns)
        metadata = json.loads(newest.read_text())
        for key in ("snapshots", "snapshot-log", "metadata-log"):
            times = [each["timestamp-ms"] for each in metadata.get(key, [])]
            assert times == sorted(times)
            assert max(times, default=0) <= metadata["last-updated-ms"] < (time.time() + 60) * 1000
        readers.assert_agree(table)
    assert shop.contents(project) == all_at_once(tmp_path, 3)
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.long)])
def test_kills_at_random_moments(project, readers, tmp_path, kills):
    chance = random.Random(kills)
    shop.build(project, days=1).execute(
        "CREATE SCHEMA lab; CREATE TABLE lab.accounts AS SELECT range AS id, 0 AS n FROM range(6);"
        "ALTER TABLE lab.accounts SET TBLPROPERTIES ('write.merge.mode' = 'merge-on-read')"
    )
    transfer = (
        "MERGE INTO lab.accounts t USING (VALUES (1, 5), (4, -5)) s(id, n) ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET n = t.n + s.n"
    )
    commands = [("run",), ("run",), ("sql", transfer), ("maintain", "--keep-snapshots", 2)]
    days, killed, patience = 1, 0, dict.fromkeys(commands, 0.2)
    while killed < kills:
        command = chance.choice(commands)
        if command == ("run",) and project.value("SELECT count(*) FROM cupel.loads") == days:
            shop.land(project, days)
            days += 1
        with project.start(*command) as process:
            time.sleep(chance.uniform(0, patience[command]))
            process.kill()
            assert process.wait() in (0, -9), process.stderr.read()
        killed += process.returncode == -9
        # So the moments come to span the command, however fast the machine is.
        patience[command] *= 1.15 if process.returncode == -9 else 0.7
        assert sum(readers.pyiceberg("gold.sales")["orders"].to_pylist()) == len(
            readers.pyiceberg("silver.orders")
        )
        balances = readers.delta("lab.accounts")["n"].to_pylist()
        assert (len(balances), sum(balances)) == (6, 0)
        project.cupel("verify")
    project.run()
    assert shop.contents(project) == all_at_once(tmp_path, days)
    project.cupel("verify", "--deep")
