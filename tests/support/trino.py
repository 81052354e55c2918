"""A Trino client for tests, which opens tables by their folders."""

import time
import uuid
from decimal import Decimal

import requests

SCHEMA = "opened"


class TrinoError(Exception):
    pass


def _text(value):
    return "'" + str(value).replace("'", "''") + "'"


def _decode(value, type_name):
    if isinstance(value, str) and type_name.startswith("decimal"):
        return Decimal(value)
    if isinstance(value, str) and type_name in ("double", "real"):
        return float(value)
    return value


class Trino:
    def __init__(self, url):
        self.url = url
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers.update(
            {
                "X-Trino-User": "test",
                "X-Trino-Time-Zone": "UTC",
                "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME",
            }
        )

    def rows(self, sql):
        """A statement's rows as tuples. Dates and times are text."""
        rows = []
        answer = self.http.post(f"{self.url}/v1/statement", data=sql.encode())
        while True:
            answer.raise_for_status()
            page = answer.json()
            if "error" in page:
                raise TrinoError(f"{page['error']['message']}\n{sql}")
            types = [column["type"] for column in page.get("columns", [])]
            rows += [tuple(map(_decode, row, types)) for row in page.get("data") or []]
            if "nextUri" not in page:
                return rows
            answer = self.http.get(page["nextUri"])

    def value(self, sql):
        [[value]] = self.rows(sql)
        return value

    def iceberg(self, folder):
        """Registers a table's folder, local or on MinIO, as it now stands. Returns its SQL name."""
        return self._register("iceberg", f"{folder}/_iceberg")

    def delta(self, folder):
        return self._register("delta", folder)

    def create_catalog(self, properties, variables):
        """Makes a catalog from the text of a .properties file, and returns its name."""
        for name, value in variables.items():
            properties = properties.replace(f"${{ENV:{name}}}", value)
        settings = dict(line.split("=", 1) for line in properties.splitlines())
        connector = settings.pop("connector.name")
        listed = ", ".join(f'"{key}" = {_text(value)}' for key, value in settings.items())
        name = "t" + uuid.uuid4().hex[:12]
        self.rows(f"CREATE CATALOG {name} USING {connector} WITH ({listed})")
        return name

    def await_nodes(self, count):
        deadline = time.monotonic() + 300
        while (
            self.value("SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'") != count
        ):
            assert time.monotonic() < deadline, f"Trino never had {count} nodes"
            time.sleep(0.5)

    def _register(self, catalog, location):
        table = "t" + uuid.uuid4().hex[:12]
        self.rows(f"CREATE SCHEMA IF NOT EXISTS {catalog}.{SCHEMA}")
        self.rows(f"CALL {catalog}.system.register_table('{SCHEMA}', '{table}', {_text(location)})")
        return f"{catalog}.{SCHEMA}.{table}"
