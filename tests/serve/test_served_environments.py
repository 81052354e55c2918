"""Environments over HTTP: under /env/NAME of production's server, and with `serve --env`."""

import pytest
import yaml
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import ForbiddenError
from support.payments import payment, post
from support.server import wait_for

COUNT = "SELECT count(*) AS n FROM silver.transactions"


@pytest.fixture
def server(project, serve):
    """Production's, beside an environment that has one more table."""
    server = serve_with_one_payment(project.copy_example("payments"), serve)
    project.write("dev/cupel.yml", {"name": project.name, "warehouse": "../warehouse"})
    for folder in "bronze", "silver", "streams":
        (project.root / "dev" / folder).symlink_to(project.root / folder)
    project.write("dev/gold/size.sql", COUNT).run("-C", "dev", "--env", "dev")
    return server


def serve_with_one_payment(project, serve):
    server = serve()
    post(server, [payment(1)])
    server.settle()
    return server


def test_other_engines_read_it_under_the_same_grants(project, server):
    text = project.cupel("connect", "pyiceberg", "--env", "dev", "--server", server.url).stdout
    [settings] = yaml.safe_load(text)["catalog"].values()
    catalog = load_catalog("dev", **settings | {"token": server.token("analysts")})
    assert catalog.load_table("gold.size").scan().to_arrow().to_pylist() == [{"n": 1}]
    with pytest.raises(ForbiddenError):
        catalog.load_table("silver.transactions")
    with pytest.raises(ForbiddenError, match="only read"):
        load_catalog("dev", **settings | {"token": server.owner}).create_namespace("lab")

    def ask(base, table):
        answer = server.post(f"{base}/v1/sql", role="analysts", json={"sql": f"FROM {table}"})
        return answer.status_code

    assert [ask("/env/dev", "gold.size"), ask("/env/dev", "silver.transactions")] == [200, 403]
    assert ask("", "gold.size") != 200
    assert (
        server.post("/env/dev/v1/streams/raw_events", role="billing", json=[payment(2)]).status_code
        == 400
    )
    project.cupel("env", "drop", "dev")
    assert ask("/env/dev", "gold.size") == 404


def test_its_own_server_follows_productions_events(server, serve):
    own = serve("-C", "dev", "--env", "dev", "--poll", "100ms")
    post(server, [payment(2)])
    wait_for(lambda: own.rows("FROM gold.size") == [(2,)], "the environment to follow")
    assert server.rows(COUNT) == [(2,)]
