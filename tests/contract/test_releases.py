"""This version opens, extends and verifies the warehouse of every release."""

import sqlite3
from contextlib import closing

import pytest
from contract import fixture
from support import shop

ARCHIVES = sorted(fixture.RELEASES.glob("*.tar.xz"))


def test_there_is_a_release():
    assert ARCHIVES


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_release(project, readers, serve, archive):
    expected = fixture.unpack(archive, project)
    assert shop.contents(project, fixture.TABLES) == expected["rows"]
    for table, entry in expected["ledger"].items():
        assert entry.items() <= project.ledger(table).items()
    assert project.value("SELECT count(*) FROM bronze.orders AT (RUN => 1)") == 21
    project.cupel("verify", "--deep")
    project.run()
    assert shop.contents(project, fixture.TABLES) == expected["rows"]

    shop.land(project, 2)
    project.land("people.csv", "id,name\n4,Cy\n")
    project.run()
    project.execute("DELETE FROM lab.notes WHERE id = 3")
    server = serve()
    assert "Idempotent-Replayed" in fixture.post_click(server, expected["token"], 1).headers
    assert fixture.post_click(server, expected["token"], 2).json()["first_position"] == 2
    server.settle()
    assert server.stop() == 0
    project.cupel("maintain", "--keep-snapshots", 2)

    project.cupel("verify", "--deep")
    rows = {t: readers.assert_agree(t, readers=("pyiceberg", "delta")) for t in fixture.TABLES}
    tables = ("bronze.orders", "silver.people", "bronze.clicks", "lab.notes")
    assert [rows[table] for table in tables] == [63, 1, 2, 8]


@pytest.mark.parametrize("archive", ARCHIVES[1:], ids=lambda archive: archive.name)
def test_a_releases_erasures_and_unloads_hold(project, archive):
    fixture.unpack(archive, project)
    project.land("more.csv", "id,name\n777,Eve\n5,Di\n")
    project.run("--full")
    rows = project.rows("SELECT id, _row FROM silver.people ORDER BY id")
    assert rows == [(1, 0), (2, 2), (3, 3), (5, 1)]


def test_a_newer_format_is_refused(project):
    shop.build(project, days=1)
    with closing(sqlite3.connect(project.catalog)) as catalog, catalog:
        catalog.execute("UPDATE cupel_settings SET value = '99' WHERE name = 'format_version'")
    for command in ("run", "repair"):
        assert "upgrade Cupel" in project.cupel(command, code=1).stderr
