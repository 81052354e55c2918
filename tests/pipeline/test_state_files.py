"""What upkeep and verify make of the stored groups in a table's folder `_cupel`."""

import pytest

TOTAL = "SELECT mean FROM gold.mean"


def group_files(project):
    return set((project.table_path("gold.mean") / "_cupel/groups").rglob("*.parquet"))


def add(project, value):
    project.land(f"{value}.parquet", {"n": [value]})
    [step] = [step for step in project.run()["steps"] if step["table"] == "gold.mean"]
    return step["action"]


@pytest.fixture
def by_run(project):
    """The files that each of three runs wrote."""
    project.write("bronze/t.yml", {"from": "landing/*.parquet"})
    project.write("silver/t.yml", {"from": "bronze.t"})
    project.write("gold/mean.yml", {"sql": "SELECT avg(n) AS mean FROM silver.t"})
    written = []
    for value in (1, 2, 6):
        before = group_files(project)
        add(project, value)
        written.append(group_files(project) - before)
    assert all(written)
    return written


def test_groups_stay_while_a_rollback_can_reach_them(project, by_run):
    project.cupel("maintain")
    assert group_files(project) == set.union(*by_run)
    project.cupel("maintain", "gold.mean", "--keep-snapshots", 2)
    assert group_files(project) == by_run[1] | by_run[2]
    project.cupel("rollback", 2)
    project.cupel("maintain", "gold.mean", "--keep-snapshots", 1)
    assert group_files(project) == by_run[1]
    assert add(project, 7) != "rebuild"
    assert project.value(TOTAL) == (1 + 2 + 6 + 7) / 4


def test_verify_names_a_lost_file_of_groups(project, by_run):
    lost = by_run[2].pop()
    lost.unlink()
    [failure] = project.cupel("verify", "--json", code=1).json["failures"]
    assert (failure["check"], failure["file"]) == ("groups", str(lost))
    project.run("--full")
    project.cupel("verify", "--deep")
