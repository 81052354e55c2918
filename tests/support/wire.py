"""A served project for PostgreSQL's clients, and ways to connect to it."""

import socket
import struct
from urllib.parse import urlsplit

import psycopg

from support import orders

GRANTS = """
    GRANT SELECT ON SCHEMA gold TO analyst;
    GRANT SELECT ON TABLE lab.kinds TO analyst;
    GRANT INSERT ON STREAM clicks TO app;
"""
GOLD = """
    question: What did each shop take?
    footnotes: [Refunds are left out.]
    columns: {shop: Where it was sold}
    sql: SELECT shop, sum(amount)::BIGINT AS total FROM silver.orders GROUP BY shop
"""
KINDS = """
    CREATE TABLE lab.kinds (id INT NOT NULL, price DECIMAL(10, 2), day DATE, seen TIMESTAMPTZ,
        tags VARCHAR[], place STRUCT(x INT), "Odd name" DOUBLE);
    INSERT INTO lab.kinds
        VALUES (1, 12.50, '2026-01-31', '2026-01-31 23:30:00+00', ['a b'], {x: 1}, 0.5);
    CREATE TABLE lab.hidden AS SELECT 1 AS secret_column;
"""


def build(project):
    orders.define(project).write("gold/takings.yml", GOLD).write("grants.sql", GRANTS)
    project.write("streams/clicks.yml", {"fields": [{"name": "id", "type": "integer"}]})
    project.land("a.parquet", orders.FIRST)
    project.run()
    project.execute(KINDS)


def port_of(server):
    return urlsplit(server.postgres).port


def url_of(server, role="analyst", database="test"):
    return f"postgresql://me:{server.token(role)}@127.0.0.1:{port_of(server)}/{database}"


def connect(server, role="analyst", **options):
    return psycopg.connect(url_of(server, role), **{"autocommit": True} | options)


class RawClient:
    """Speaks the protocol by hand."""

    def __init__(self, server, role="analyst"):
        self.socket = socket.create_connection(("127.0.0.1", port_of(server)), timeout=60)
        self._input = self.socket.makefile("rb")
        if role:
            self.send(b"", b"\0\3\0\0user\0me\0database\0test\0\0")
            self.send(b"p", server.token(role).encode() + b"\0")
            self.until_ready()

    def send(self, kind, body=b""):
        self.socket.sendall(kind + struct.pack(">i", len(body) + 4) + body)

    def until_ready(self):
        """The messages up to ReadyForQuery or the end of the connection, as (kind, body)."""
        messages = []
        while head := self._input.read(5):
            size = struct.unpack(">i", head[1:])[0] - 4
            messages.append((head[:1].decode(), self._input.read(size)))
            if head[:1] == b"Z":
                break
        return messages

    def kinds(self):
        return "".join(kind for kind, _ in self.until_ready())
