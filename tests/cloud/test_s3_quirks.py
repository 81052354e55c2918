"""What Amazon's S3 does and MinIO does not, played by a small store on loopback."""

import hashlib
import io
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MODIFIED = "Mon, 05 Jan 2026 10:00:00 GMT"


def error(status, code, **headers):
    return status, headers, f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()


class Store(ThreadingHTTPServer):
    """One bucket, to be read. `decide` may answer a request with a status, headers and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = {}
        self.decide = lambda request: None

    def listing(self, prefix):
        entries = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{len(body)}</Size>"
            f"<ETag>{hashlib.md5(body).hexdigest()}</ETag>"
            "<LastModified>2026-01-05T10:00:00Z</LastModified></Contents>"
            for key, body in sorted(self.objects.items())
            if key.startswith(prefix)
        )
        return f"<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>"

    def answer(self, request):
        url = urlsplit(request.path)
        query = parse_qs(url.query)
        if "list-type" in query:
            return 200, {}, self.listing(query.get("prefix", [""])[0]).encode()
        body = self.objects.get(unquote(url.path).removeprefix("/lake/"))
        if body is None:
            return error(404, "NoSuchKey")
        headers = {"ETag": f'"{hashlib.md5(body).hexdigest()}"', "Last-Modified": MODIFIED}
        if not (wanted := re.match(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
            return 200, headers, body
        return 206, headers, body[int(wanted[1]) : int(wanted[2]) + 1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        status, headers, body = self.server.decide(self) or self.server.answer(self)
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def store(project):
    with Store() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        project.env |= {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_address[1]}",
            "AWS_ACCESS_KEY_ID": "reader",
            "AWS_SECRET_ACCESS_KEY": "unchecked",
            "AWS_REGION": "us-east-1",
        }
        project.write("bronze/sales.yml", {"from": "s3://lake/in/*.csv"})
        yield server
        server.shutdown()


def parquet(*ids):
    file = io.BytesIO()
    pq.write_table(pa.table({"id": list(ids)}), file)
    return file.getvalue()


@pytest.mark.parametrize("source", ["in", "in/**/*.csv", "in//new/*.csv"])
def test_keys_with_two_slashes(project, store, source):
    store.objects = {"in//new/a.csv": b"id\n1\n", "in/new/a.csv": b"id\n2\n"}
    project.write("bronze/sales.yml", {"from": f"s3://lake/{source}"})
    for _ in range(2):
        project.run()
        assert project.rows("SELECT id, _source_file FROM bronze.sales ORDER BY id") == [
            (1, "s3://lake/in//new/a.csv"),
            (2, "s3://lake/in/new/a.csv"),
        ]


@pytest.mark.parametrize(
    ("status", "code"), [(301, "PermanentRedirect"), (400, "AuthorizationHeaderMalformed")]
)
def test_a_bucket_in_another_region(project, store, status, code):
    def redirect(request):
        if "/eu-north-1/s3/" not in request.headers["Authorization"]:
            return error(status, code, **{"x-amz-bucket-region": "eu-north-1"})

    store.objects = {"in/a.csv": b"id\n1\n", "b.parquet": parquet(7)}
    store.decide = redirect
    project.run()
    assert project.rows("SELECT id FROM bronze.sales") == [(1,)]
    assert project.rows("FROM 's3://lake/b.parquet'") == [(7,)]


@pytest.mark.parametrize(("status", "code"), [(200, "InternalError"), (503, "SlowDown")])
def test_a_store_that_fails_for_now(project, store, status, code):
    store.objects = {"in/a.csv": b"id\n1\n"}
    store.decide = lambda request: error(status, code)
    said = project.cupel("run", code=None).stderr
    assert f"HTTP {status}" in said and "try again later" in said
    assert "network" not in said and "once it changes" not in said
    store.decide = lambda request: None
    project.run()
    assert project.rows("SELECT id FROM bronze.sales") == [(1,)]


def test_a_statement_outlives_its_temporary_keys(project, store):
    """The first keys are refused from the moment that the store has seen later ones issued."""
    keys = project.root / "keys.json"
    asked = project.root / "asked"

    def issue(name):
        fields = {"AccessKeyId": name, "SecretAccessKey": name, "SessionToken": name}
        expired = {"Version": 1, "Expiration": "2020-01-01T00:00:00Z"}  # So it asks every time.
        project.write("next.json", json.dumps(fields | expired))
        (project.root / "next.json").replace(keys)

    def expire(request):
        if "/3.parquet" in request.path and not asked.with_suffix(".done").exists():
            issue("second")
            asked.write_text("")
            while len(asked.read_text()) < 2:  # The second time shows that the first was applied.
                time.sleep(0.05)
            asked.with_suffix(".done").touch()
        late = re.search(r"/[5-9]\.parquet", request.path)
        if late and request.headers["x-amz-security-token"] != "second":
            return error(400, "ExpiredToken")

    issue("first")
    script = f"text = open({str(keys)!r}).read(); print(text); "
    script += f"'second' in text and open({str(asked)!r}, 'a').write('.')"
    project.write("provider.py", script)
    project.write(
        "aws", f"[default]\ncredential_process = {sys.executable} {project.root}/provider.py\n"
    )
    project.env |= {"AWS_ACCESS_KEY_ID": "", "AWS_CONFIG_FILE": str(project.root / "aws")}
    store.objects = {f"{i}.parquet": parquet(i) for i in range(10)}
    store.decide = expire
    files = [f"s3://lake/{name}" for name in store.objects]
    project.args = ["--threads", "1"]
    assert project.value(f"SELECT sum(id)::INT FROM read_parquet({files})") == 45
