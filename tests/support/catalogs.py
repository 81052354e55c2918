"""Outside catalogs on loopback: SeaweedFS's, another Cupel's, and moto's mock of Glue."""

import subprocess
import sys
from contextlib import contextmanager

import boto3
import requests

from support.paths import ENVS
from support.server import wait_for
from support.stack import free_ports

AWS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}


def _answers(url):
    try:
        return requests.get(url, timeout=5).status_code < 500
    except requests.ConnectionError:
        return False


@contextmanager
def _running(command, log, url):
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            wait_for(lambda: process.poll() is not None or _answers(url), url)
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.kill()


@contextmanager
def moto(folder):
    """Gives its URL, and boto3's client of Glue."""
    [port] = free_ports(1)
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with _running(command, folder / "moto.log", f"{url}/moto-api/"):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        yield url, boto3.client("glue", endpoint_url=url, region_name="us-east-1", **keys)


@contextmanager
def seaweedfs(folder):
    """Gives the port of its Iceberg catalog, which has the table bucket "lake"."""
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip([*names, "s3.port.iceberg"], free_ports(9), strict=True))
    command = [
        ENVS / "stack/bin/weed",
        "server",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-dir={folder}",
    ]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=16",
        "-volume.max=100",
        "-filer",
        "-s3",
    ]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with _running(
        command, folder / "weed.log", f"http://127.0.0.1:{ports['s3.port.iceberg']}/v1/config"
    ):
        made = requests.put(
            f"http://127.0.0.1:{ports['s3.port']}/buckets",
            json={"name": "lake"},
            headers={"X-Amz-Target": "S3Tables.CreateTableBucket"},
        )
        assert made.ok, made.text
        yield ports["s3.port.iceberg"]
