"""Writers that never rest, kills at any moment, and servers and networks that fail."""

import contextlib
import json
import random
import subprocess
import threading
import time

import pytest
from support.database import KEYED, Source
from support.kafka import BROKERS, DISCONNECT, FETCH, LIST_OFFSETS, METADATA, NOT_LEADER
from support.proxies import TcpProxy
from support.stack import Postgres, Stack

KILLS = pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.long)])
LARGE = "(SELECT string_agg(md5((i * %(n)s)::text), '') FROM generate_series(1, 300) AS i)"
STATEMENTS = [
    "INSERT INTO t VALUES (%(id)s, %(n)s) ON CONFLICT (id) DO UPDATE SET v = excluded.v",
    "UPDATE t SET v = v + 1 WHERE id BETWEEN %(id)s AND %(id)s + 5",
    f"UPDATE t SET big = {LARGE} WHERE id = %(id)s",
    "UPDATE t SET id = %(n)s WHERE id = %(id)s",
    "DELETE FROM t WHERE id = %(id)s",
    "UPDATE a SET v = v + 1; UPDATE b SET v = v - 1",
]


@contextlib.contextmanager
def repeating(*works):
    """Calls each with a random generator of its own, again and again, while the block runs."""
    done = threading.Event()

    def loop(work, rng):
        while not done.wait(0.002):
            work(rng)

    threads = [
        threading.Thread(target=loop, args=(work, random.Random(seed)))
        for seed, work in enumerate(works)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def kill_runs(project, kills, between):
    """Starts runs until that many were killed before their end."""
    rng, longest = random.Random(0), 0.5
    while kills > 0:
        started = time.monotonic()
        with project.start("run", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                assert process.wait(rng.uniform(0, longest)) >= 0
                longest = 1.5 * (time.monotonic() - started)
            except subprocess.TimeoutExpired:
                process.kill()
                kills -= 1
                longest *= 1.3
        between(rng, kills)


@KILLS
def test_silver_equals_the_source_table(project, stack, tmp_path_factory, kills):
    import psycopg2

    own = Stack(tmp_path_factory.mktemp("stack"))
    own.up("postgres")
    restarts = {kills // 3, 2 * kills // 3}

    def write(rng):
        values = {"id": rng.randrange(300), "n": rng.randrange(300)}
        with contextlib.suppress(psycopg2.OperationalError, psycopg2.IntegrityError):
            source.sql(";".join(rng.choices(STATEMENTS, k=20)) % values)

    def between(rng, left):
        if left in restarts:
            restarts.remove(left)
            own.down("postgres")
            own.up("postgres")
        whole = project.cupel(
            "sql", "--format", "json", "SELECT a.v + b.v AS v FROM silver.a, silver.b", code=None
        )
        assert whole.code != 0 or whole.json == [{"v": 0}], "a transaction was published in part"

    try:
        source = Source(project, Postgres(own.port("postgres")))
        source.sql(
            """CREATE TABLE t (id int PRIMARY KEY, v int, big text);
            ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
            INSERT INTO t SELECT generate_series(0, 200), 0;
            CREATE TABLE a (id int PRIMARY KEY, v int); CREATE TABLE b (LIKE a INCLUDING ALL);
            INSERT INTO a VALUES (1, 0); INSERT INTO b TABLE a"""
        )
        for table in "tab":
            source.follow(table, changes=True)
        with TcpProxy(own.port("postgres")) as proxy, repeating(write, write):
            faults = random.Random(1)
            proxy.decide = lambda _: faults.choices([None, "reset", "lose"], [200, 1, 1])[0]
            project.env["DSN"] = source.postgres.url_at(proxy.port)
            kill_runs(project, kills, between)
            project.env["DSN"] = source.postgres.url
            project.run()
        source.run(columns="id, v, big")
        # Each update of `a` came exactly once.
        [(last,)] = source.sql("SELECT v FROM a")
        seen = [v for (v,) in project.rows("SELECT v FROM bronze.a ORDER BY _load_id, _row")]
        assert seen == list(range(seen[0], last + 1)) and len(seen) > 1
        project.cupel("verify", "--deep")
    finally:
        own.down()


@KILLS
def test_silver_equals_the_topic(project, kafka, kills):
    source = {"kafka": kafka.brokers, "topic": "t", "key": "id"}
    project.write("bronze/t.yml", {"from": source})
    project.write("silver/t.yml", {"from": "bronze.t"} | KEYED)
    sent, standing = [], {}

    def write(rng):
        id = rng.randrange(100)
        standing[id] = None if sent and rng.random() < 0.2 else len(sent)
        value = None if standing[id] is None else json.dumps({"id": id, "v": standing[id]})
        kafka.producer.produce("t", value, str(id), partition=id % 2)
        sent.append(id)

    def between(rng, _):
        broker = rng.randint(1, BROKERS)
        kafka.mock("partition_set_leader", "t", rng.randrange(2), rng.randint(1, BROKERS))
        if rng.random() < 0.3:
            kafka.fail(rng.choice([FETCH, LIST_OFFSETS]), rng.choice([NOT_LEADER, DISCONNECT]))
            kafka.fail(METADATA, DISCONNECT)
            kafka.mock("broker_set_down", broker)
            kafka.mock("broker_set_up", broker)

    with repeating(write):
        kill_runs(project, kills, between)
    kafka.send()
    project.run()
    assert dict(project.rows("SELECT id, v FROM silver.t")) == {
        id: v for id, v in standing.items() if v is not None
    }
    counts = "SELECT count(*), count(DISTINCT (_partition, _offset)) FROM bronze.t"
    assert project.rows(counts) == [(len(sent), len(sent))]
    project.cupel("verify", "--deep")
