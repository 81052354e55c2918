"""`cupel unload`, and `retain`."""

import random

import pytest
from support import people
from support.accounts import actions
from support.people import PERSON, row
from support.server import Server
from support.traces import traces

GOOD, WRONG = [row(1), row(2), row(3, -1)], [row(2, 500), row(4), row(5, -1)]
DAY = 86_400


def unload(project, *args, code=0):
    return project.cupel("unload", "bronze.people", "--json", *args, code=code)


def test_a_wrong_file_stays_out_until_it_is_put_back(project):
    people.define(project, bronze={"on_copy": "load"})
    for name, rows in (("good.csv", GOOD), ("wrong.csv", WRONG)):
        people.land(project, name, rows)
        project.run()
    report = unload(project, "--file", "./landing/wrong.csv").json
    assert set(actions(report).values()) == {"update"}
    people.assert_right(project, GOOD)
    assert project.value('SELECT count(*) FROM bronze."people$current"') == 3
    assert project.ledger("silver.people")["superseded"] == 3

    people.land(project, "again.csv", WRONG)
    assert "was unloaded" in project.cupel("run", "--full").stderr
    people.assert_right(project, GOOD)
    unload(project, "--load", 2, "--undo")
    people.assert_right(project, GOOD + WRONG)
    project.cupel("rollback", report["run"])
    people.assert_right(project, GOOD)
    project.cupel("rollback", 2)
    people.assert_right(project, GOOD + WRONG)
    project.cupel("verify", "--deep")


def test_the_version_that_a_wrong_one_superseded_returns(project):
    people.define(project, bronze={"on_republish": "supersede"})
    for rows in (GOOD, WRONG):
        people.land(project, "a.csv", rows)
        project.run()
    unload(project, "--file", "landing/a.csv")
    assert project.run()["steps"] == []
    people.assert_right(project, GOOD)
    people.land(project, "a.csv", [*WRONG, row(6)])
    project.run()
    people.assert_right(project, [*WRONG, row(6)])


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_unloads_equals_the_loads_in_force(project, seed):
    rng, loads, out = random.Random(seed), {}, set()
    people.define(project, write_mode=rng.choice(["copy-on-write", "merge-on-read"]))
    for _ in range(10):
        if len(loads) < 2 or rng.random() < 0.3:
            id = len(loads) + 1
            loads[id] = [row(rng.randrange(6), rng.choice([-id, id, id])) for _ in range(4)]
            people.land(project, f"{id}.parquet", loads[id])
            project.run()
        else:
            id = rng.choice(list(loads))
            unload(project, "--load", id, *["--undo"] * (id in out))
            out ^= {id}
        people.assert_right(project, [each for id in loads if id not in out for each in loads[id]])
    project.cupel("verify", "--deep")


def test_a_wrong_request_says_what_is_wrong(project):
    people.land(people.define(project), "good.csv", GOOD)
    project.run()
    assert (
        'did you mean "landing/good.csv"'
        in unload(project, "--file", "landing/god.csv", code=None).stderr
    )
    assert unload(project, "--load", 1, "--undo").json["steps"] == []
    assert "either --file or --load" in unload(project, code=2).stderr


@pytest.mark.parametrize("source", ["landing/*", "stream.s"])
def test_maintain_lets_go_of_old_loads(project, disk, readers, source):
    people.define(project, source, bronze={"retain": "30d"}, checks=[])
    types = zip(people.COLUMNS, ("integer", "string", "string", "integer"), strict=True)
    project.write("streams/s.yml", {"fields": [{"name": n, "type": t} for n, t in types]})
    project.write("grants.sql", "GRANT INSERT ON STREAM s TO app;")
    for age, rows in ((40, [row(PERSON), row(1, 7), row(9, -1)]), (20, GOOD)):
        people.land(project, f"{age}.csv", rows)
        server = Server(project, "--no-run")
        server.post(
            "/v1/streams/s",
            role="app",
            json=[dict(zip(people.COLUMNS, r, strict=True)) for r in rows],
        )
        server.stop()
        project.cupel("run", env=disk.env(clock=-age * DAY))
    words = "1 load of bronze.people (3 rows) older than 30 days"
    assert words in project.cupel("plan").stderr
    assert words in project.cupel("maintain", "--dry-run").stderr
    assert project.value("SELECT count(*) FROM bronze.people") == 6

    assert project.cupel("maintain", "--json").json["loads_removed"] == [1]
    assert [name for name in traces(project) if not name.startswith("_streams")] == []
    people.define(
        project,
        source,
        bronze={"retain": "30d"} | ({"read": {"skip": 0}} if "*" in source else {}),
        checks=[],
    )
    project.run()
    people.assert_right(project, GOOD)
    assert project.cupel("maintain", "--json").json["loads_removed"] == []
    project.cupel("verify", "--deep")
    readers.assert_agree("bronze.people")
