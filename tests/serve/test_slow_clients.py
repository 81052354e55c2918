"""Clients that are slow, or whose requests are costly to read, hold up nobody else."""

import json
import select
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
from support.server import PATIENCE_SECONDS


def begin(server, text):
    client = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), PATIENCE_SECONDS)
    client.sendall(text.encode())
    return client


def test_unfinished_requests_make_way_for_others(serve):
    server = serve()
    with ExitStack() as held:
        slow = [held.enter_context(begin(server, "GET / HTTP/1.1\r\nX: ")) for _ in range(600)]
        assert server.get("/healthz").status_code == 200
        assert server.rows("SELECT 42") == [(42,)]
        with suppress(ConnectionResetError):
            assert slow[0].recv(1) == b""


@pytest.mark.long
@pytest.mark.parametrize("part", ["headers", "body"])
def test_a_request_that_trickles_is_cut(serve, part):
    server = serve()
    text = f"POST /v1/sql HTTP/1.1\r\nAuthorization: Bearer {server.owner}\r\n"
    text += "X: " if part == "headers" else "Content-Length: 1000\r\n\r\n"
    with begin(server, text) as client, pytest.raises(ConnectionError):
        for _ in range(PATIENCE_SECONDS):
            client.sendall(b" ")
            select.select([client], [], [], 1)


def test_a_body_with_very_many_keys_is_answered(serve):
    server = serve()
    body = {"sql": "SELECT 1", "other": {f"k{i}": i for i in range(400_000)}}
    answer = server.post("/v1/sql", token=server.owner, data=json.dumps(body))
    assert answer.json()["error"]["message"] == 'the body\'s "other" is not valid'
