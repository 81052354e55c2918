"""Sources that are not local files: the web, S3, and tables that other tools keep."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(with_body=False)

    def do_GET(self):
        self.answer(with_body=True)

    def answer(self, with_body):
        site = self.server
        if self.path.startswith("/moved"):
            return self.start(302, {"Location": "/data.csv", "Content-Length": 0})
        if site.failures:
            return self.start(site.failures.pop(), {"Content-Length": 0})
        tag = f'"{hashlib.sha256(site.content).hexdigest()}"'
        self.start(
            200, {"Content-Length": len(site.content)} | ({"ETag": tag} if site.tagged else {})
        )
        if with_body:
            site.downloads += 1
            self.wfile.write(site.content[: site.cut_at])

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(content=b"x\n1\n", failures=[], downloads=0, cut_at=None, tagged=True)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def define(project, source, **settings):
    project.write("bronze/t.yml", {"from": source, **settings})
    project.write("silver/t.yml", {"from": "bronze.t"})


def values(project, column="x"):
    return [value for (value,) in project.rows(f"SELECT {column} FROM silver.t ORDER BY 1")]


def test_a_url_is_fetched_only_when_it_changes(project, site):
    define(project, f"{site.url}/moved?token=secret")
    site.failures = [503, 503]
    project.run()
    site.downloads = 0
    project.run()
    assert site.downloads == 0
    site.content = b"x\n2\n"
    project.run()
    assert values(project) == [1, 2]
    assert "secret" not in project.value("SELECT max(_source_file) FROM bronze.t")


def test_a_url_without_a_tag_is_known_by_its_content(project, site):
    site.tagged = False
    define(project, f"{site.url}/data.csv")
    project.run()
    assert "skipped" not in project.cupel("run").stderr
    assert values(project) == [1]


def test_a_download_that_is_cut_off_is_not_loaded(project, site):
    define(project, f"{site.url}/data.csv")
    site.content, site.cut_at = b"x\n1\n22\n", 5
    assert "data.csv was set aside" in project.cupel("run", code=1).stderr
    site.cut_at = None
    project.run()
    assert values(project) == [1, 22]


@pytest.mark.parametrize("status", [403, 404])
def test_a_url_that_is_refused_is_an_error(project, site, status):
    define(project, f"{site.url}/data.csv")
    site.failures = [status] * 5
    assert "data.csv was set aside" in project.cupel("run", code=1).stderr


def test_s3(project, minio):
    project.env |= minio.env
    define(project, f"{minio.url}/in/**/*.csv")
    minio.put("in/year=2025/a.csv", "x\n1\n")
    minio.put("in/notes.txt", "x\n9\n")
    project.run()
    minio.put("in/year=2026/a.csv", "x\n2\n")
    project.run()
    assert project.rows("SELECT x, year FROM silver.t ORDER BY x") == [(1, 2025), (2, 2026)]


class Iceberg:
    def __init__(self, folder, _delta_rs):
        catalog = SqlCatalog("other", uri=f"sqlite:///{folder}/c.db", warehouse=f"file://{folder}")
        catalog.create_namespace("s")
        self._table = catalog.create_table("s.t", pa.schema({"x": pa.int64()}))
        self.source = {"iceberg": self._table.location()}

    def write(self, mode, numbers):
        getattr(self._table, mode)(pa.table({"x": pa.array(numbers, pa.int64())}))


class Delta:
    def __init__(self, folder, delta_rs):
        self._delta_rs = delta_rs
        self.source = {"delta": f"{folder}/t"}

    def write(self, mode, numbers):
        code = "deltalake.write_deltalake(at, pa.table({'x': pa.array(x, pa.int64())}), mode=mode)"
        self._delta_rs.execute(code, at=self.source["delta"], x=numbers, mode=mode)


@pytest.fixture(params=[Iceberg, Delta])
def foreign(request, tmp_path, delta_rs):
    return request.param(tmp_path, delta_rs)


def test_a_foreign_table_adds_only_the_rows_that_are_new(project, foreign):
    define(project, foreign.source)
    for mode, numbers, expected in [
        ("append", [1], [1]),
        ("append", [1], [1, 1]),
        ("overwrite", [1, 1], [1, 1]),
        ("overwrite", [2, 1], [1, 1, 2]),
    ]:
        foreign.write(mode, numbers)
        project.run()
        assert values(project) == expected
    project.run()
    assert project.value("SELECT count(*) FROM cupel.loads") == 3


def test_silver_follows_a_foreign_table_that_supersedes(project, foreign):
    define(project, foreign.source, on_republish="supersede")
    for numbers in ([1, 2], [2, 3], []):
        foreign.write("overwrite", numbers)
        project.run()
        assert values(project) == numbers
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_a_foreign_table_that_is_not_there(project, kind):
    define(project, {kind: "elsewhere"})
    assert "elsewhere was set aside" in project.cupel("run", code=1).stderr
