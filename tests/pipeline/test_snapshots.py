"""Files that each hold a whole source. tests/generated tries them in every order, with rules."""

import csv
import random

import pytest
from support.paths import DATA

AS_OF = r"regexp_extract(_source_file, '\d{4}-\d\d-\d\d')::DATE"
VERSIONS = "SELECT id, name, day(_valid_from), day(_valid_to) FROM silver.people ORDER BY 1, 3"


def define(project, snapshot=None, **unique):
    snapshot = snapshot or {"as_of": AS_OF}
    project.write("bronze/people.yml", {"from": "landing/*.csv", "snapshot": snapshot})
    unique = {"key": "id", "when_absent": "delete"} | unique
    return project.write("silver/people.yml", {"from": "people", "unique": unique})


def land(project, day, *rows, part=""):
    return project.land(f"2026-01-{day:02}{part}.csv", "\n".join(["id,name,visits", *rows, ""]))


def work(report):
    [step] = [step for step in report["steps"] if step["table"] == "silver.people"]
    return step["action"], step["reason"]


def test_versions_follow_tracked_columns_and_absence(project, readers):
    define(project, history=True, track=["name"])
    land(project, 1, "1,a,0", "2,b,0")
    land(project, 4, "1,a,0", "2,b,0")  # The same bytes, on another day.
    project.run()
    land(project, 2, "1,a,7")
    land(project, 2, "3,c,0", part="b")
    assert work(project.run()) == ("update", "follow 2 new snapshot files, and read 1 again")
    land(project, 5, "1,z,0", "2,b,9")
    assert work(project.run()) == ("update", "follow 1 new snapshot file")
    assert project.rows(VERSIONS) == [
        (1, "a", 1, 5),
        (1, "z", 5, None),
        (2, "b", 1, 2),
        (2, "b", 4, None),
        (3, "c", 2, 4),
    ]
    ledger = project.ledger("silver.people")
    assert (ledger["rows_in"], ledger["kept"], ledger["duplicates"]) == (8, 5, 3)
    readers.assert_agree("silver.people")
    project.cupel("verify", "--deep")


def test_without_history_and_by_arrival(project):
    define(project, snapshot=True)
    for day, rows in enumerate([["1,a,0", "2,b,0"], ["2,c,0", "3,d,0"], ["1,a,0", "2,b,0"]], 1):
        land(project, day, *rows)
        project.run()
        held = project.rows("SELECT concat_ws(',', id, name, visits) FROM silver.people ORDER BY 1")
        assert [row for (row,) in held] == rows
    project.cupel("verify", "--deep")


def test_an_empty_snapshot_deletes_nobody_and_says_so(project):
    land(define(project, history=True), 1, "1,a,0")
    land(project, 2)
    assert "2026-01-02.csv is empty" in project.cupel("run").stderr
    assert project.rows(VERSIONS) == [(1, "a", 1, None)]


@pytest.mark.parametrize("mend", [True, False])
def test_a_snapshot_with_a_file_set_aside_deletes_nobody_until_it_is_whole(project, mend):
    land(define(project, history=True), 1, "1,a,0", "2,b,0", "3,c,0")
    land(project, 2, "1,a,0")
    broken = project.land("2026-01-02b.csv", b"\x1f\x8b\x08 not gzip")
    assert "deletes nobody" in project.cupel("run", code=1).stderr
    assert project.value("SELECT count(_valid_to) FROM silver.people") == 0
    land(project, 2, "2,b,0", part="b") if mend else broken.unlink()
    project.run()
    closed = project.rows("SELECT id FROM silver.people WHERE _valid_to IS NOT NULL ORDER BY id")
    assert closed == ([(3,)] if mend else [(2,), (3,)])
    project.cupel("verify", "--deep")


def test_track_serves_a_change_feed(project):
    project.write("bronze/people.yml", "from: landing")
    unique = {"key": "id", "order_by": "visits", "history": True, "track": "name"}
    project.write("silver/people.yml", {"from": "people", "unique": unique})
    versions = "SELECT name, _valid_from, _valid_to FROM silver.people ORDER BY 2"
    land(project, 1, "1,a,1", "1,a,3", "1,b,5")
    project.run()
    assert project.rows(versions) == [("a", 1, 5), ("b", 5, None)]
    land(project, 2, "1,c,2")
    project.run()
    assert project.rows(versions) == [("a", 1, 2), ("c", 2, 3), ("a", 3, 5), ("b", 5, None)]
    project.cupel("verify", "--deep")


def test_absence_needs_snapshots(project):
    define(project).write("bronze/people.yml", "from: landing")
    assert "snapshot" in project.cupel("run", code=2).stderr


def members_versions(paths):
    """(symbol, name, sector, from, to), from the files alone."""
    ended, current = [], {}
    for path in sorted(paths):
        day = path.stem[-10:]
        rows = {
            row["Symbol"]: (row.get("Security") or row["Company"], row["GICS Sector"])
            for row in csv.DictReader(path.read_text().splitlines())
        }
        for symbol in [symbol for symbol in current if rows.get(symbol) != current[symbol][:2]]:
            ended.append((symbol, *current.pop(symbol), day))
        current = {symbol: (*values, day) for symbol, values in rows.items()} | current
    return ended + [(symbol, *version, None) for symbol, version in current.items()]


@pytest.mark.real_data
@pytest.mark.parametrize(("seed", "batch"), [(None, 40), (None, 7), (1, 3), (2, 11)])
def test_the_sp500_in_any_order_and_batching(project, seed, batch):
    paths = sorted((DATA / "sp500").glob("*.csv"))
    if seed:
        random.Random(seed).shuffle(paths)
    project.write("bronze/members.yml", {"from": "landing", "snapshot": {"as_of": AS_OF}})
    project.write(
        "silver/members.yml",
        """\
        from: bronze.members
        optional: {Company: TEXT, Security: TEXT}
        select: Symbol AS symbol, coalesce(Security, Company) AS name, "GICS Sector" AS sector
        unique: {key: symbol, history: true, track: [name, sector], when_absent: delete}
        """,
    )
    for start in range(0, len(paths), batch):
        for path in paths[start : start + batch]:
            project.land(path.name, path)
        project.run()
    rows = project.rows("SELECT symbol, name, sector, _valid_from, _valid_to FROM silver.members")
    assert (len(rows), sum(row[4] is None for row in rows)) == (581, 503)
    assert set(rows) == set(members_versions(paths))
    project.cupel("verify", "--deep")
