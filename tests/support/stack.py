"""Real MinIO, PostgreSQL and Trino, each started when a test first asks for it.

One stack serves the whole test session, and stops with it. To keep a warm one between sessions,
start it with `./dev stack up` and name its folder in CUPEL_STACK.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from support.paths import REPOSITORY
from support.trino import Trino

SERVICES = ("minio", "postgres", "trino", "worker")
USER, PASSWORD, BUCKET = "cupel", "cupel-secret", "cupel"
# A small heap and the quick compiler alone: tests run many queries over few rows.
SMALL_JVM = "-Xmx2G -XX:TieredStopAtLevel=1"
_OWN_FOLDER = pytest.StashKey[Path]()


def unique_name():
    return "t" + uuid.uuid4().hex[:12]


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Stack:
    def __init__(self, folder, jvm=SMALL_JVM):
        self.folder = Path(folder)
        self.jvm = jvm

    def up(self, *services):
        self._script("up", *services)

    def down(self, *services):
        self._script("down", *services)

    def port(self, service):
        return int((self.folder / "ports").read_text().split()[SERVICES.index(service)])

    def _script(self, *args):
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self.folder / "ports").exists():
                (self.folder / "ports").write_text(" ".join(map(str, free_ports(len(SERVICES)))))
            env = os.environ | {"CUPEL_STACK": str(self.folder), "CUPEL_STACK_JVM": self.jvm}
            command = [REPOSITORY / "dev", "stack", *args]
            subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)


class Minio:
    """`url` is a folder of its own, `env` reaches it, and `client` is boto3's."""

    def __init__(self, port):
        import boto3

        self.port = port
        self.prefix = unique_name()
        self.url = f"s3://{BUCKET}/{self.prefix}"
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_REGION": "us-east-1",
        }
        self.client = boto3.client(
            "s3",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id=USER,
            aws_secret_access_key=PASSWORD,
            region_name="us-east-1",
        )

    def put(self, name, content):
        """Stores text, bytes or a Path's content under `url`, and returns its location."""
        body = content.read_bytes() if isinstance(content, Path) else content
        self.client.put_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}", Body=body)
        return f"{self.url}/{name}"

    def get(self, name):
        return self.client.get_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}")["Body"].read()

    def names(self, folder=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=BUCKET, Prefix=f"{self.prefix}/{folder}"
        )
        keys = [each["Key"] for page in pages for each in page.get("Contents", [])]
        return [key.removeprefix(f"{self.prefix}/") for key in keys]


class Postgres:
    """An empty database of its own, at `url`."""

    def __init__(self, port):
        self.port = port
        self.database = unique_name()
        self._run("postgres", f"CREATE DATABASE {self.database}")

    @property
    def url(self):
        return self.url_at(self.port)

    def url_at(self, port):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{port}/{self.database}"

    def rows(self, sql):
        return self._run(self.database, sql)

    def drop(self):
        self._run("postgres", f"DROP DATABASE {self.database} WITH (FORCE)")

    def _run(self, database, sql):
        import psycopg2

        connection = psycopg2.connect(
            host="127.0.0.1", port=self.port, user=USER, password=PASSWORD, dbname=database
        )
        try:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []
        finally:
            connection.close()


def configure(project, **settings):
    """Sets keys of a project's cupel.yml."""
    current = yaml.safe_load((project.root / "cupel.yml").read_text())
    return project.write("cupel.yml", current | settings)


def move_to_cloud(project, minio, postgres):
    """Gives a project its warehouse on MinIO and its catalog on PostgreSQL."""
    project.env |= minio.env
    return configure(project, warehouse=f"{minio.url}/warehouse", catalog=postgres.url)


def pytest_configure(config):
    # Parallel workers inherit the variable, and so share the stack of the process that made them.
    if "CUPEL_STACK" not in os.environ:
        folder = Path(tempfile.gettempdir(), f"cupel-stack-{unique_name()}")
        config.stash[_OWN_FOLDER] = folder
        os.environ["CUPEL_STACK"] = str(folder)


def pytest_unconfigure(config):
    folder = config.stash.get(_OWN_FOLDER, None)
    if folder and folder.exists():
        Stack(folder).down()
        shutil.rmtree(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "stack" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.stack)


@pytest.fixture(scope="session")
def stack():
    return Stack(os.environ["CUPEL_STACK"])


@pytest.fixture
def minio(stack):
    stack.up("minio")
    return Minio(stack.port("minio"))


@pytest.fixture
def postgres(stack):
    stack.up("postgres")
    database = Postgres(stack.port("postgres"))
    yield database
    database.drop()


@pytest.fixture(scope="session")
def trino(stack):
    stack.up("minio", "postgres", "trino")
    return Trino(f"http://127.0.0.1:{stack.port('trino')}")
