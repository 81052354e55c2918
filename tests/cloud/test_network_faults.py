"""With a failing network before MinIO and PostgreSQL, a run completes or publishes nothing."""

import random

import pytest
from support import orders
from support.proxies import HttpProxy, TcpProxy
from support.stack import configure, move_to_cloud


class Network:
    """A project after its first run, with a second file landed and both servers behind proxies."""

    def __init__(self, project, s3, database, postgres):
        self.project, self.s3, self.database = project, s3, database
        project.env |= {"AWS_ENDPOINT_URL": s3.url, "CUPEL_NETWORK_TIMEOUT": "2s"}
        configure(project, catalog=postgres.url_at(database.port) + "?sslmode=disable")

    def run(self):
        """Runs, mends the network, and returns whether the run published."""
        code = self.project.cupel("run", code=None).code
        self.s3.decide = self.database.decide = lambda request: None
        del self.project.env["CUPEL_NETWORK_TIMEOUT"]
        assert self.s3.faults or self.database.faults
        state = (
            self.project.value("SELECT count(*) FROM bronze.orders"),
            self.project.ledger("silver.orders")["rows_in"],
            orders.takings(self.project),
        )
        published = state == (6, 6, orders.AFTER_SECOND)
        assert published or state == (4, 4, orders.AFTER_FIRST)
        assert code == 1 or (code == 0 and published)

        self.project.run()
        assert orders.takings(self.project) == orders.AFTER_SECOND
        assert self.project.value("SELECT count(*) FROM cupel.loads") == 2
        self.project.cupel("verify", "--deep")
        return published


@pytest.fixture
def network(project, minio, postgres):
    orders.define(move_to_cloud(project, minio, postgres)).land("a.parquet", orders.FIRST)
    project.run()
    project.land("b.parquet", orders.SECOND)
    with HttpProxy(minio.port) as s3, TcpProxy(postgres.port) as database:
        yield Network(project, s3, database, postgres)


def once(fault, matches):
    """Fails the first request that matches."""
    pending = [fault]
    return lambda request: pending.pop() if pending and matches(request) else None


def at_publish(fault, afterwards=None):
    """Fails the COMMIT that publishes the run, and then everything if `afterwards` is a fault."""
    stage = "before"

    def decide(data):
        nonlocal stage
        if stage == "before" and b"UPDATE iceberg_tables" in data:
            stage = "publishing"
        elif stage == "publishing" and b"COMMIT\0" in data:
            stage = "after"
            return fault
        return afterwards if stage == "after" else None

    return decide


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 20))]
)
def test_faults_at_random(network, seed):
    chance = random.Random(seed)
    network.s3.decide = lambda _: chance.choices(
        [None, "refuse", "reset", "lose", "cut"], [88, 3, 3, 3, 3]
    )[0]
    network.database.decide = lambda _: chance.choices([None, "reset", "lose"], [96, 2, 2])[0]
    network.run()


def test_stalls_are_given_up_and_tried_again(network):
    network.s3.decide = once("stall", lambda request: request.method == "PUT")
    network.database.decide = once("stall", lambda data: b"UPDATE iceberg_tables" in data)
    assert network.run()
    assert network.s3.faults == network.database.faults == ["stall"]


def test_a_lost_answer_to_a_delta_commit_is_not_taken_for_another_writer(network):
    network.s3.decide = once("lose", lambda request: "If-None-Match" in request.headers)
    assert network.run()


@pytest.mark.parametrize("fault", ["lose", "reset"])
def test_a_commit_without_an_answer_is_looked_up(network, fault):
    network.database.decide = at_publish(fault)
    assert network.run()
    assert network.project.rows("SELECT status FROM cupel.runs") == [("ok",), ("ok",)]


@pytest.mark.long
@pytest.mark.parametrize("fault", ["lose", "reset"])
def test_a_commit_that_cannot_be_looked_up_keeps_its_files(network, fault):
    network.database.decide = at_publish(fault, afterwards="reset")
    assert network.run() == (fault == "lose")


def test_nothing_is_published_when_gold_cannot_be_written(network):
    network.s3.decide = lambda request: request.method == "PUT" and "/gold/" in request.path and 403
    assert not network.run()
