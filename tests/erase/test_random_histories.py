"""A marker, planted through random histories, is nowhere after `erase`. The others are right."""

import random

import pytest
from support import people
from support.kafka import Kafka
from support.people import PERSON, row
from support.server import Server
from support.stack import move_to_cloud
from support.traces import MARKER, files_under, holders

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 16))]


class Files:
    source = "landing/*"

    def __init__(self, project, rng):
        self.project, self.rng, self.count = project, rng, 0

    def deliver(self, rows):
        self.count += 1
        people.land(self.project, f"{self.count}.{self.rng.choice(people.FORMATS)}", rows)


class Stream:
    source = "stream.s"

    def __init__(self, project):
        self.project = project
        types = zip(people.COLUMNS, ("integer", "string", "string", "integer"), strict=True)
        project.write("streams/s.yml", {"fields": [{"name": n, "type": t} for n, t in types]})
        project.write("grants.sql", "GRANT INSERT ON STREAM s TO app;")

    def deliver(self, rows):
        server = Server(self.project, "--no-run")
        events = [dict(zip(people.COLUMNS, each, strict=True)) for each in rows]
        try:
            assert server.post("/v1/streams/s", role="app", json=events).ok
        finally:
            server.stop()


class Topic:
    def __init__(self, kafka):
        self.kafka = kafka
        self.source = {"kafka": kafka.brokers, "topic": "t"}

    def deliver(self, rows):
        self.kafka.send(*(dict(zip(people.COLUMNS, each, strict=True)) for each in rows))


class Database:
    """Each row is an insert, so that the rule sees every one."""

    def __init__(self, postgres, keys):
        self.sql = postgres.rows
        self.sql("CREATE TABLE t (n serial PRIMARY KEY, id int, email text, city text, amount int)")
        self.sql("ALTER TABLE t REPLICA IDENTITY FULL")
        self.source = {"postgres": postgres.url, "table": "t"} | keys

    def deliver(self, rows):
        self.sql(f"INSERT INTO t (id, email, city, amount) VALUES {', '.join(map(str, rows))}")


def live_through(project, origin, rng, stored):
    """`stored` gives the name and the bytes of all that the warehouse keeps."""
    layout = rng.choice([{}, {"write_mode": "merge-on-read"}, {"partition_by": ["email"]}])
    people.define(project, origin.source, **layout)
    rows, runs = [], []

    def deliver(with_person):
        ids = [*rng.sample(range(12), 4), *[PERSON] * with_person]
        batch = [
            row(id, rng.choice([-1, 1, 1, 1]) * (len(rows) + i + 1)) for i, id in enumerate(ids)
        ]
        rng.shuffle(batch)
        origin.deliver(batch)
        rows.extend(batch)

    def act():
        step = rng.choice(
            ["deliver", "deliver", "run", "run", "full", "rollback", "maintain", "env"]
        )
        if step == "deliver":
            deliver(rng.randrange(3))
        elif step == "rollback":
            undone = project.cupel("rollback", rng.choice(runs), code=None)
            assert undone.code == 0 or "has expired" in undone.stderr, undone.stderr
        elif step == "maintain":
            project.cupel("maintain", "--keep-snapshots", rng.choice([2, 10]))
        elif step == "env":
            project.run("--env", "dev")
        else:
            runs.append(project.run(*["--full"] * (step == "full"))["run"])

    for with_person in (rng.randrange(2), 2):
        deliver(with_person)
        runs.append(project.run()["run"])
    assert holders(stored())
    for _ in range(6):
        act()
    before = people.places(project)
    where = rng.choice([f"id = {PERSON}", f"email = '{MARKER}@example.com'"])
    assert people.erase(project, where=where)["faults"] == []
    assert (holders(stored()), people.places(project)) == ([], before)
    project.cupel("verify", "--deep")

    for _ in range(4):
        act()
    deliver(1)
    project.run()
    assert holders(stored()) == []
    people.assert_right(project, [each for each in rows if each[0] != PERSON])
    project.cupel("verify", "--deep")


def live_locally(project, readers, origin, rng):
    live_through(project, origin, rng, lambda: files_under(project.warehouse))
    for table in people.TABLES:
        readers.assert_agree(table, readers=("pyiceberg", "delta"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["files", "stream", "topic"])
def test_locally(project, readers, kind, seed):
    rng = random.Random(f"{kind}{seed}")
    if kind != "topic":
        return live_locally(
            project, readers, Files(project, rng) if kind == "files" else Stream(project), rng
        )
    kafka = Kafka()
    try:
        kafka.create("t", 1)
        live_locally(project, readers, Topic(kafka), rng)
    finally:
        kafka.close()


@pytest.mark.parametrize("seed", SEEDS[1:])
@pytest.mark.parametrize("keys", [{}, {"cursor": "n"}, {"changes": True}], ids=str)
def test_from_a_database(project, readers, postgres, keys, seed):
    live_locally(project, readers, Database(postgres, keys), random.Random(f"{keys}{seed}"))


@pytest.mark.parametrize("seed", SEEDS[1:6])
def test_on_minio_with_postgresql(project, minio, postgres, stack, seed):
    move_to_cloud(project, minio, postgres)

    def stored():
        yield from ((name, minio.get(name)) for name in minio.names())
        postgres.rows("CHECKPOINT")
        [(oid,)] = postgres.rows("SELECT oid FROM pg_database WHERE datname = current_database()")
        yield from files_under(stack.folder / f"postgres/base/{oid}")

    rng = random.Random(seed)
    live_through(project, Files(project, rng), rng, stored)
