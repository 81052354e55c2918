"""With `maintain:` in cupel.yml, runs keep the warehouse small by themselves."""

import pytest
from support import accounts
from support.accounts import assert_right, files, land, run_incrementally
from support.stack import configure

SILVER = "silver.accounts"


def snapshots(project, table):
    return len(project.cupel("history", table, "--json", "--limit", 9999).json["snapshots"])


def table_metadata_bytes(project):
    paths = [path for path in project.warehouse.glob("*/*/**/*") if path.is_file()]
    return sum(
        p.stat().st_size for p in paths if p.suffix != ".parquet" and "_cupel" not in p.parts
    )


def start(project, maintain, mode="merge-on-read"):
    land(accounts.define(configure(project, maintain=maintain), mode), 0)
    project.run()


def test_history_is_cut_and_a_model_that_is_behind_still_follows(project, readers):
    start(project, {"keep_snapshots": 2})
    [first] = files(project, SILVER)
    for number in range(1, 14):
        land(project, number, ids=[number * 100, number * 100 + 1])
        project.run(SILVER)
    assert snapshots(project, SILVER) <= 8 and snapshots(project, "bronze.accounts") <= 7
    # Few of its rows have gone, so the file stays, and its delete files are merged.
    assert first in files(project, SILVER) and 0 < len(files(project, SILVER, content=1)) < 8
    readers.assert_agree(SILVER)
    assert not project.run(SILVER)["steps"]
    assert "no longer known" not in str(project.run())
    assert_right(project)

    land(project, 14)
    run_incrementally(project)
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("maintain", [False, {"keep_snapshots": 1, "older_than": "1h"}])
def test_what_is_to_be_kept_stays(project, maintain):
    start(project, maintain)
    for number in range(1, 6):
        land(project, number)
        project.run(SILVER)
    assert snapshots(project, "bronze.accounts") == 6
    assert project.value(f"SELECT count(*) FROM {SILVER} AT (RUN => 1)") == accounts.ROWS


def test_a_failure_of_upkeep_does_not_fail_the_run(project):
    start(project, {"keep_snapshots": 1})
    [oldest] = project.table_path("bronze.accounts").glob("_iceberg/metadata/snap-*.avro")
    said = ""
    for number in range(1, 6):
        land(project, number)
        said += project.cupel("run").stderr
        oldest.write_bytes(b"damaged")
    assert "upkeep of bronze.accounts failed" in said
    assert_right(project)


@pytest.mark.long
@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_a_thousand_runs_leave_little_but_rows(project, readers, mode):
    start(project, True, mode)
    for number in range(1, 1001):
        land(project, number, ids=[number, accounts.ROWS + number])
        project.run()
    assert max(snapshots(project, table) for table in accounts.TABLES) <= 42
    assert table_metadata_bytes(project) < 10_000_000
    assert_right(project)
    readers.assert_agree(SILVER)
    project.cupel("verify", "--deep")
