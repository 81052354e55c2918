import pytest
from support.database import Source
from support.kafka import Kafka


@pytest.fixture
def source(project, postgres):
    """A database with a table `t` of three rows."""
    postgres.rows("CREATE TABLE t (id int PRIMARY KEY, v text)")
    postgres.rows("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    return Source(project, postgres)


@pytest.fixture
def kafka():
    """A cluster with a topic `t` of two partitions."""
    cluster = Kafka()
    cluster.create("t", 2)
    yield cluster
    cluster.close()
