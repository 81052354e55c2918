"""The projects under releases/, each with the warehouse that a released version of Cupel made.

Every later version must open, extend and verify them, so they are never made again. To add one for
a new release, run `PYTHONPATH=tests python -m contract.fixture` in the test environment.
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from support import shop
from support.project import Project
from support.server import Server

RELEASES = Path(__file__).with_name("releases")
TABLES = (*shop.TABLES, "bronze.people", "silver.people", "bronze.clicks", "lab.notes")
NOTES = """
    CREATE TABLE lab.notes (id BIGINT, day DATE, text VARCHAR, detail STRUCT(a INT, b VARCHAR[]))
        PARTITIONED BY (month(day)) WITH (write.delete.mode = 'merge-on-read');
    INSERT INTO lab.notes
        SELECT range, DATE '2026-01-27' + range::INT, 'é' || range, {a: 1, b: ['x']} FROM range(10);
    DELETE FROM lab.notes WHERE id IN (2, 7);
    ALTER TABLE lab.notes RENAME COLUMN text TO body;
    ALTER TABLE lab.notes ADD COLUMN cost DECIMAL(9, 2);
    INSERT INTO lab.notes (id, body, cost) VALUES (10, 'late', -1.25);
"""


def define(project):
    shop.define(project)
    project.write("cupel.yml", {"name": "shop", "cost": {"per_hour": 0.5, "budget": 100}})
    project.write("bronze/people.yml", {"from": "landing/*.csv", "on_republish": "supersede"})
    project.write(
        "silver/people.yml",
        {
            "from": "bronze.people",
            "unique": {"key": ["id"], "keep": "last"},
            "rules": [{"name": "nameless", "when": "name IS NULL", "then": "flag"}],
        },
    )
    project.write("streams/clicks.yml", {"fields": [{"name": "id", "type": "integer"}]})
    project.write("bronze/clicks.yml", {"from": "stream.clicks"})
    project.write(
        "endpoints/sales.yml",
        {"params": {"city": "string"}, "sql": "SELECT orders FROM gold.sales WHERE city = $city"},
    )
    project.write(
        "tests/negative.yml",
        {
            "given": {"bronze.orders": [{"id": 1, "city": "Oslo", "amount": -1}]},
            "fates": {"silver.orders": [{"quarantined": ["negative"]}]},
        },
    )
    project.write(
        "grants.sql",
        """\
        GRANT INSERT ON STREAM clicks TO app;
        GRANT USE CATALOG TO app;
        GRANT SELECT ON SCHEMA gold TO app;
        """,
    )


def post_click(server, token, number):
    headers = {"Idempotency-Key": f"click-{number}"}
    return server.post("/v1/streams/clicks", token=token, headers=headers, json=[{"id": number}])


def make():
    project = Project.create(Path(tempfile.gettempdir(), "cupel-fixture"))
    define(project)
    for day, people in enumerate(("1,Ada\n2,\n", "1,Ada\n777,Eve\n2,Bo\n3,\n")):
        shop.land(project, day)
        project.land("people.csv", "id,name\n" + people)
        project.run()
    project.cupel("rollback", 1)
    project.run()
    project.land("wrong.csv", "id,name\n9,Wrong\n")
    project.run()
    project.cupel("unload", "bronze.people", "--file", "landing/wrong.csv")
    project.cupel("erase", "bronze.people", "--where", "id = 777", "--yes")
    project.run("--env", "dev")
    project.execute(NOTES)
    server = Server(project)
    token = server.token("app")  # It opens nothing but this fixture.
    assert post_click(server, token, 1).ok
    server.settle()
    assert server.stop() == 0
    project.cupel("verify", "--deep")
    expected = {"token": token, "rows": shop.contents(project, TABLES), "ledger": project.ledger()}
    project.write("expected.json", json.dumps(expected, indent=1))

    version = project.cupel("--version").stdout.split()[1]
    RELEASES.mkdir(exist_ok=True)
    with tarfile.open(RELEASES / f"{version}.tar.xz", "x:xz") as archive:
        archive.add(project.root, ".")
    shutil.rmtree(project.root)


def unpack(archive, project):
    """Makes `project` that release's, and returns what it held."""
    with tarfile.open(archive) as files:
        files.extractall(project.root, filter="data")
    report = project.cupel("repair", "--json").json
    assert (report["registered"], report["runs"], report["mirrors"]) == ([], 0, [])
    return json.loads((project.root / "expected.json").read_text())


if __name__ == "__main__":
    make()
