"""`publish:` keeps outside catalogs in step. PyIceberg reads the tables back through them."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pyiceberg.catalog import load_catalog
from pyiceberg.types import StringType
from support import catalogs, orders
from support.project import Project
from support.proxies import HttpProxy
from support.server import Server
from support.stack import configure, unique_name


@dataclass
class Outside:
    """A catalog behind a proxy that can fail, and PyIceberg's way around the proxy."""

    proxy: HttpProxy
    target: dict
    reader: object
    space: str

    def table(self, name):
        return self.reader.load_table((self.space, name.replace(".", "_")))

    def names(self):
        return sorted(name for _, name in self.reader.list_tables(self.space))


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    with catalogs.moto(tmp_path_factory.mktemp("moto")) as running:
        yield running


@pytest.fixture
def glue(moto, project):
    url, _ = moto
    space = unique_name()
    project.env |= catalogs.AWS
    keys = {
        "glue.access-key-id": "test",
        "glue.secret-access-key": "test",
        "glue.region": "us-east-1",
    }
    reader = load_catalog("glue", type="glue", **keys, **{"glue.endpoint": url})
    with HttpProxy(urlsplit(url).port) as proxy:
        yield Outside(proxy, {"glue": {"database": space, "endpoint": proxy.url}}, reader, space)


@pytest.fixture
def own(project, tmp_path):
    other = Project.create(tmp_path / "other", "other")
    configure(other, accept_files_from=str(project.warehouse))
    other.write("grants.sql", "GRANT USE CATALOG TO w; GRANT SELECT, MODIFY ON SCHEMA lake TO w;")
    server = Server(other)
    token = server.token("w")
    reader = load_catalog("own", type="rest", uri=f"{server.url}/iceberg", token=token)
    with HttpProxy(urlsplit(server.url).port) as proxy:
        target = {"rest": f"{proxy.url}/iceberg", "token": token, "namespace": "lake"}
        yield Outside(proxy, target, reader, "lake")
    server.stop()


@pytest.fixture
def seaweedfs(tmp_path_factory):
    with catalogs.seaweedfs(tmp_path_factory.mktemp("weed")) as port, HttpProxy(port) as proxy:
        reader = load_catalog("weed", type="rest", uri=f"http://127.0.0.1:{port}", prefix="lake")
        yield Outside(
            proxy, {"rest": proxy.url, "prefix": "lake", "namespace": "shop"}, reader, "shop"
        )


def publish(project, outside, webhook=None, **more):
    configure(orders.define(project), publish=[outside.target | more])
    if webhook:
        configure(project, alerts={"webhook": webhook.url})
    project.land("a.parquet", orders.FIRST)


def takings(outside):
    rows = outside.table("gold.takings").scan().to_arrow().to_pylist()
    return sorted((row["shop"], row["total"]) for row in rows)


def is_commit(request):
    action = request.headers.get("X-Amz-Target", "")
    return action.endswith(("UpdateTable", "CreateTable")) or b'"updates"' in request.body


@pytest.mark.parametrize("kind", ["own", "glue", "seaweedfs"])
def test_it_follows_every_kind_of_change(request, project, readers, kind):
    outside = request.getfixturevalue(kind)

    def agree(*tables):
        for table in tables:
            readers.assert_same_rows(table, {kind: outside.table(table).scan().to_arrow()})

    pipeline = ("bronze.orders", "silver.orders", "gold.takings")
    publish(project, outside)
    project.run()
    assert outside.names() == ["bronze_orders", "gold_takings", "silver_orders"]
    project.land("b.parquet", orders.SECOND | {"note": ["new", None]})
    project.write("silver/orders.yml", orders.SILVER + "    partition_by: [shop]\n")
    project.write("gold/takings.yml", orders.GOLD.replace("sum(amount)", "avg(amount)"))
    project.run()
    agree(*pipeline)
    outside.reader.drop_table((outside.space, "bronze_orders"))
    project.cupel("verify")
    agree("bronze.orders")
    project.cupel("rollback", 1)
    agree(*pipeline)
    assert takings(outside) == orders.AFTER_FIRST
    project.run("--full")
    assert project.cupel("erase", "bronze.orders", "--where", "id = 1", "--yes", "--json").json[
        "rows"
    ]
    agree(*pipeline)
    project.execute(
        """CREATE TABLE lab.t (a INT, b INT) PARTITIONED BY (a); INSERT INTO lab.t VALUES (1, 2);
           ALTER TABLE lab.t RENAME COLUMN b TO c; ALTER TABLE lab.t ALTER a TYPE BIGINT;
           CREATE TABLE lab.gone AS SELECT 1 AS x; DROP TABLE lab.gone"""
    )
    project.cupel("maintain", "--keep-snapshots", 1, "--orphans-older-than", "0s")
    agree(*pipeline, "lab.t")
    assert "lab_gone" not in outside.names()
    assert len(outside.table("gold.takings").snapshots()) == 1
    verified = project.cupel("verify", "--json").json["tables"]
    assert sum("published" in table["passed"] for table in verified) == 4


@pytest.mark.parametrize("kind", ["own", "glue"])
def test_an_outage_fails_no_run_and_loses_no_file(request, project, webhook, kind):
    outside = request.getfixturevalue(kind)
    publish(project, outside, webhook, tables=["gold.*"])
    project.run()
    outside.proxy.decide = lambda _: "refuse"
    for day in range(3):
        project.land(f"b{day}.parquet", orders.SECOND | {"amount": [11, 5 + day]})
        assert project.run()["status"] == "ok"
    assert [body["kind"] for body in webhook.bodies] == ["publish"]
    project.cupel("maintain", "--keep-snapshots", 1, "--orphans-older-than", "0s")
    assert takings(outside) == orders.AFTER_FIRST
    assert "503" in project.cupel("verify", code=1).stderr
    outside.proxy.decide = lambda _: None
    project.run()
    assert (outside.names(), takings(outside)) == (["gold_takings"], orders.AFTER_SECOND)
    project.cupel("verify")


@pytest.mark.parametrize("kind", ["own", "glue"])
@pytest.mark.parametrize("fault", ["lose", "kill"])
def test_a_commit_whose_fate_is_unknown(request, project, kind, fault):
    outside = request.getfixturevalue(kind)
    publish(project, outside, tables=["gold.*"])
    for expected in (orders.AFTER_FIRST, orders.AFTER_SECOND):
        outside.proxy.faults.clear()
        process = project.start("run")

        def decide(request, process=process):
            if not is_commit(request) or outside.proxy.faults:
                return None
            if fault == "kill":
                process.kill()
            return "lose"

        outside.proxy.decide = decide
        process.communicate()
        assert (process.returncode, outside.proxy.faults) == (-9 * (fault == "kill"), ["lose"])
        project.cupel("verify")
        assert takings(outside) == expected
        project.land("b.parquet", orders.SECOND)


@pytest.mark.parametrize("kind", ["own", "glue"])
def test_a_foreign_commit_is_reported_and_left(request, project, webhook, kind):
    outside = request.getfixturevalue(kind)
    publish(project, outside, webhook)
    project.run()
    outside.table("gold.takings").update_schema().add_column("theirs", StringType()).commit()
    theirs = outside.table("gold.takings").metadata_location
    project.land("b.parquet", orders.SECOND)
    assert "someone else" in project.cupel("run").stderr
    assert outside.table("gold.takings").metadata_location == theirs
    assert [(body["kind"], body["table"]) for body in webhook.bodies] == [
        ("publish", "gold.takings")
    ]
    assert len(outside.table("silver.orders").scan().to_arrow()) == 3
    [failure] = project.cupel("verify", "--json", code=1).json["failures"]
    assert (failure["table"], failure["check"]) == ("gold.takings", "published")
    outside.reader.drop_table((outside.space, "gold_takings"))
    project.run()
    assert takings(outside) == orders.AFTER_SECOND


def test_a_conflict_is_tried_again_and_a_plan_publishes_nothing(project, own):
    publish(project, own, tables=["gold.*"])
    project.cupel("plan")
    project.run("--env", "trial")
    assert own.proxy.seen == []
    own.proxy.decide = lambda request: 409 if is_commit(request) and not own.proxy.faults else None
    project.run()
    assert (own.proxy.faults, takings(own)) == ([409], orders.AFTER_FIRST)


def test_our_catalog_takes_no_files_from_elsewhere_unasked(project, own, tmp_path):
    stranger = Project.create(tmp_path / "stranger")
    publish(stranger, own)
    assert "outside the table" in stranger.cupel("run").stderr


class Front(ThreadingHTTPServer):
    """A mock of what hosted catalogs put before the protocol: OAuth2, a prefix, and pages."""

    def __init__(self, outside):
        super().__init__(("127.0.0.1", 0), FrontHandler)
        self.behind = outside.target
        self.tokens = 0
        self.pages = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class FrontHandler(BaseHTTPRequestHandler):
    def answer(self, path, query, body):
        front = self.server
        if path == "/v1/oauth/tokens":
            form = parse_qs(body.decode())
            if (form["client_id"], form["client_secret"]) != (["me"], ["s3cr&t"]):
                return 401, {"error": "invalid_client"}
            front.tokens += 1
            return 200, {"access_token": f"t{front.tokens}"}
        if self.headers["Authorization"] != f"Bearer t{front.tokens}" or (
            front.tokens == 1 and body
        ):
            return 419, {}
        if path == "/v1/config":
            return 200, {
                "defaults": {"prefix": "no"},
                "overrides": {"prefix": query["warehouse"][0]},
            }
        if path == "/v1/lake/namespaces" and not body:
            front.pages.append(query.get("pageToken", [""])[0])
            return 200, {"namespaces": [], "next-page-token": None if front.pages[-1] else "2"}
        url = front.behind["rest"] + "/v1" + path.removeprefix("/v1/lake")
        headers = {"Authorization": f"Bearer {front.behind['token']}"}
        passed = requests.request(self.command, url, data=body, headers=headers)
        return passed.status_code, passed.json()

    def relay(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = self.answer(url.path, parse_qs(url.query), body)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = relay


def test_oauth_a_prefix_and_pages(project, own):
    front = Front(own)
    target = {
        "rest": f"http://127.0.0.1:{front.server_port}",
        "warehouse": "lake",
        "namespace": "lake",
    }
    publish(project, own)
    configure(project, publish=[target | {"credential": "${env.SECRET}", "tables": ["gold.*"]}])
    refused = project.cupel("run", env={"SECRET": "me:hunter2"}).stderr
    assert "invalid_client" in refused and "hunter2" not in refused
    project.cupel("run", env={"SECRET": "me:s3cr&t"})
    front.shutdown()
    assert (takings(own), front.tokens, front.pages) == (orders.AFTER_FIRST, 2, ["", "2"])
    assert b"s3cr" not in b"".join(
        file.read_bytes() for file in project.warehouse.glob("catalog.db*") if file.is_file()
    )


def test_requests_are_signed_as_botocore_signs_them(project, glue):
    rest = {
        "rest": glue.proxy.url,
        "warehouse": "a b",
        "sigv4": {"service": "s3tables", "region": "eu-north-1"},
    }
    publish(project, glue)
    configure(project, publish=[glue.target, rest])
    glue.proxy.decide = lambda request: 403 if request.path.startswith("/v1") else None
    project.cupel("run", env={"AWS_SESSION_TOKEN": "session"})
    services = set()
    for seen in glue.proxy.seen:
        scope, names, signature = (
            part.partition("=")[2] for part in seen.headers["Authorization"].split(",")
        )
        _, _, region, service, _ = scope.split("/")
        headers = {name: seen.headers[name] for name in names.split(";")}
        request = AWSRequest(seen.method, glue.proxy.url + seen.path, headers, seen.body)
        request.context["timestamp"] = headers["x-amz-date"]
        signer = SigV4Auth(Credentials("test", "test"), service, region)
        assert (
            signer.signature(
                signer.string_to_sign(request, signer.canonical_request(request)), request
            )
            == signature
        )
        services.add((service, region, headers["x-amz-security-token"]))
    assert services == {("glue", "us-east-1", "session"), ("s3tables", "eu-north-1", "session")}
