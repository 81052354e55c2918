"""What scripts and clients rely on: commands, flags, exit codes, routes and the fields of JSON.

promised.json lists them. More may be added, and CUPEL_PROMISE=1 records the additions; nothing
that it holds may go or change its type.
"""

import json
import os
import re
from pathlib import Path

import pytest
from contract import fixture
from support import shop

PROMISED = Path(__file__).with_name("promised.json")
TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
COMMANDS = (
    "plan",
    "run",
    "ledger",
    "ledger silver.orders --run 1",
    "history",
    "history silver.orders",
    "trace silver.orders --where id=20",
    "trace gold.sales --where orders>0",
    "test",
    "verify --deep",
    "cost",
    "token create ci --role app",
    "token list",
    "token revoke ci",
    "rollback 2",
    "maintain --keep-snapshots 1",
    "repair",
    "unload bronze.orders --load 1",
    "erase bronze.orders --where id=20 --yes",
    "erase --list",
    "erase --lift 1",
)
RECORDS = ("runs", "loads", "ledger", "audit")
METADATA = ("snapshots", "files", "partitions", "manifests", "history")


def shape(value, path=""):
    """One line for each field at any depth, such as `tables[].kept: number`."""
    if isinstance(value, dict):
        return {path + "{}"}.union(*(shape(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return {path + "[]"}.union(*(shape(item, path + "[]") for item in value))
    return {path} if value is None else {path, f"{path}: {TYPES[type(value)]}"}


def keep_promises(group, found):
    promised = json.loads(PROMISED.read_text())
    if os.environ.get("CUPEL_PROMISE"):
        for name, lines in found.items():
            typed = {line.partition(": ")[0] for line in lines if ": " in line}
            known = promised.setdefault(group, {}).get(name, [])
            promised[group][name] = sorted({*known, *lines} - typed - {"{}"})
        PROMISED.write_text(json.dumps(promised, indent=1) + "\n")
    broken = {name: set(lines) - found.get(name, set()) for name, lines in promised[group].items()}
    assert {name: lines for name, lines in broken.items() if lines} == {}


@pytest.fixture
def token(project):
    return fixture.unpack(min(fixture.RELEASES.glob("*.tar.xz")), project)["token"]


def test_commands_and_flags(project):
    names = re.findall(r"^  ([a-z]+)  ", project.cupel("--help").stdout, re.MULTILINE)
    names += ["token create", "token list", "token revoke", "slot list", "slot drop"]
    helps = {name: project.cupel(*name.split(), "--help").stdout for name in names}
    flags = {
        name: set(re.findall(r"^ +(?:-\w, )?(--?[A-Za-z-]+)", text, re.M))
        for name, text in helps.items()
    }
    keep_promises("flags", flags)


@pytest.mark.usefixtures("token")
def test_json_outputs(project):
    shop.land(project, 2)
    # Upkeep has a notice for a stray file that is too young to remove.
    (project.table_path("gold.sales") / "_iceberg/data/stray").write_text("?")
    found = {line: shape(project.cupel(*line.split(), "--json").json) for line in COMMANDS}
    stats = project.cupel("sql", "--stats", "FROM gold.sales").stderr.splitlines()[-1]
    found["sql --stats"] = shape(json.loads(stats))
    error = project.cupel("ledger", "--run", "x", "--log-format", "json", code=2).stderr
    found["--log-format json"] = shape(json.loads(error))
    project.land("broken.parquet", "not Parquet")
    found["run, with a file set aside"] = shape(project.run(code=1))
    next(project.table_path("gold.sales").rglob("_iceberg/data/*.parquet")).unlink()
    found["verify, failing"] = shape(project.cupel("verify", "--json", code=1).json)
    keep_promises("json", found)


@pytest.mark.usefixtures("token")
def test_columns(project):
    tables = [f"cupel.{name}" for name in RECORDS] + [
        f'silver."orders${name}"' for name in METADATA
    ]
    tables += ["bronze.orders", "bronze.clicks", "silver.people", "silver.orders_quarantine"]
    described = {table: project.sql(f"DESCRIBE SELECT * FROM {table}") for table in tables}
    keep_promises(
        "columns",
        {
            t: {f"{c['column_name']}: {c['column_type']}" for c in rows}
            for t, rows in described.items()
        },
    )


def test_routes(token, serve):
    server = serve()
    requests = {
        "GET /healthz": {},
        "GET /v1/query/sales?city=Oslo": {"token": token},
        "GET /v1/query/sales": {"token": token},
        "GET /v1/query/sales?city=Lima": {},
        "GET /v1/query/nothing": {"token": token},
        "POST /v1/sql": {"token": token, "json": {"sql": "SELECT orders FROM gold.sales"}},
        "POST /v1/sql#denied": {"token": token, "json": {"sql": "FROM silver.orders"}},
        "POST /v1/streams/clicks": {"token": token, "json": [{"id": 5}]},
        "POST /v1/streams/clicks#invalid": {"token": token, "json": [{"id": "x"}]},
        "GET /iceberg/v1/config": {"token": token},
        "GET /iceberg/v1/namespaces": {"token": token},
        "GET /iceberg/v1/namespaces/gold/tables": {"token": token},
    }
    found = {}
    for request, options in requests.items():
        answer = server.request(*request.split(), **options)
        found[request] = shape(answer.json()) | {f"status {answer.status_code}"}
        if code := answer.json().get("error", {}).get("code"):
            found[request].add(f"code {code}")
    paths = server.get("/openapi.json", token=token).json()["paths"]
    found["openapi"] = {f"{method} {path}" for path in paths for method in paths[path]}
    found["metrics"] = set(re.findall(r"^# TYPE (.*)", server.get("/metrics").text, re.MULTILINE))
    keep_promises("routes", found)
