"""`cupel erase`: what goes, what stays, and what it says."""

import json

import pytest
from support import people
from support.people import PERSON, erase, row
from support.server import wait_for
from support.stack import configure
from support.traces import MARKER, traces

ROWS = [row(1), row(PERSON, -5), row(2, -1), row(PERSON), row(3), row(1, 9)]
OTHERS = [each for each in ROWS if each[0] != PERSON]


@pytest.fixture
def built(project):
    people.define(project)
    people.land(project, "a.csv", [row(50), row(51)])
    project.run()
    people.land(project, "b.csv", ROWS)
    project.run()
    return project


@pytest.mark.parametrize("format", people.FORMATS)
def test_others_keep_their_numbers_even_when_the_file_is_read_again(project, readers, format):
    people.land(people.define(project), f"a.{format}", ROWS)
    project.run()
    before = people.places(project)
    assert traces(project)
    assert erase(project)["rows"] == 2
    for again in (None, {"types": {"amount": "DOUBLE"}}):
        if again:
            people.define(project, bronze={"read": again}).run()
        assert (traces(project), people.places(project)) == ([], before)
        people.assert_right(project, OTHERS)
        project.cupel("verify", "--deep")
        readers.assert_agree("bronze.people")
    erase(project, where="id = 2")
    people.define(project).run()
    assert people.places(project) == [each for each in before if each[0] != 2]


def test_a_text_original_keeps_its_other_lines_where_they_were(built):
    erase(built)
    [kept] = built.warehouse.glob("bronze/people/_originals/*b.csv")
    landed = (built.root / "landing/b.csv").read_text().splitlines()
    assert kept.read_text().splitlines() == ["" if MARKER in line else line for line in landed]
    [traced] = built.cupel("trace", "silver.people", "--where", "id = 3", "--json").json["rows"]
    assert traced["values"]["_row"] == 4


def test_it_shows_and_asks_first(built):
    command = ("erase", "bronze.people", "--where", "id = 777")
    shown = built.cupel(*command, "--dry-run").stdout
    assert "would erase 2 rows" in shown and "gold.cities" in shown and "landing/b.csv" in shown
    assert "would erase 2 rows" in built.cupel(*command, stdin="n\n", code=2).stderr
    built.cupel(*command, code=2)
    assert built.value("SELECT count(*) FROM bronze.people") == 8
    receipt = built.cupel(*command, stdin="y\n").stdout
    assert "Erased 2 rows" in receipt and "backups" in receipt and "Checked" in receipt


def test_history_stays_from_before_the_person_came(built):
    ids = [id for (id,) in built.rows('SELECT snapshot_id FROM silver."people$snapshots"')]
    [silver] = [each for each in erase(built)["tables"] if each["table"] == "silver.people"]
    assert (silver["snapshots_removed"], silver["snapshots_kept"]) == (ids[1:], 1)
    assert built.value("SELECT count(*) FROM silver.people AT (RUN => 1)") == 2
    assert "has expired" in built.cupel("rollback", 2, code=None).stderr
    built.cupel("rollback", 1)
    built.run()
    people.assert_right(built, [row(50), row(51), *OTHERS])
    assert traces(built) == []


def test_the_ledger_counts_erased_rows_apart(built):
    erase(built)
    people.land(built, "c.csv", [row(PERSON), row(4)])
    built.run()
    ledger = built.ledger("silver.people")
    counts = [ledger[name] for name in ("rows_in", "kept", "quarantined", "duplicates", "erased")]
    assert counts == [7, 5, 1, 1, 3]
    assert [built.ledger("silver.people", run).get("erased", 0) for run in (2, 3, 4)] == [0, 2, 1]


def test_it_is_remembered_until_it_is_lifted(built):
    erase(built, where=f"lower(email) = '{MARKER}@example.com'")
    for suffix in ("", "-wal", "-shm"):
        built.catalog.with_name(f"catalog.db{suffix}").unlink(missing_ok=True)
    built.cupel("repair")
    people.land(built, "c.parquet", [row(PERSON, 2), row(4)])
    built.run("--full")
    built.cupel("verify", "--deep")
    assert traces(built) == []
    [listed] = built.cupel("erase", "--list", "--json").json["erasures"]
    assert (listed["rows"], listed["remembered_by"]) == (2, ["lower(email)"]) and listed["by"]
    built.cupel("erase", "--lift", listed["id"])
    people.land(built, "d.csv", [row(PERSON, 3)])
    built.run()
    assert built.rows("SELECT amount FROM bronze.people WHERE id = 777") == [(3,)]


@pytest.mark.parametrize(
    "where, remembered",
    [
        ("id IN (777, 778) OR (city = 'Rome' AND amount = 1)", True),
        ("'777' = id", True),
        ("id = 777.0", True),
        ("email LIKE 'zz%'", False),
        (f"contains(email, '{MARKER}') = true", False),
        ("id - 777 = 0", False),
        ("id BETWEEN 700 AND 800", False),
    ],
)
def test_only_equalities_are_remembered(built, where, remembered):
    assert erase(built, where=where)["remembered"] == remembered
    assert traces(built) == []
    built.land("c.csv", f"id,email,city,amount\n777.0,{MARKER}@example.com,Lima,1\n4.5,x,Oslo,1\n")
    built.run()
    assert built.value("SELECT count(*) FROM bronze.people WHERE id = 777") == (
        0 if remembered else 1
    )


def test_an_unreadable_line_that_holds_the_value_goes(project):
    lines = [
        "id,email,city,amount",
        *(f"{i},a,Oslo,1" for i in range(9)),
        "1777,a,b,777.5,too many",
    ]
    people.define(project)
    for name in ("a.csv", "b.csv"):
        project.land(name, "\n".join([*lines, f"{name},777,{MARKER},too,many,fields"]) + "\n")
        project.run()
        if name == "a.csv":
            assert erase(project)["unreadable"] == 1
        assert traces(project) == []
    assert project.value("SELECT count(_problem) FROM bronze.people") == 2
    project.cupel("verify", "--deep")


def test_a_file_that_grows_holds_the_person_in_each_version(project):
    people.define(project)
    rows = [row(1), row(PERSON)]
    for id in (2, 3, 4):
        rows.append(row(id))
        people.land(project, "log.csv", rows)
        project.run()
        if id == 3:
            erase(project)
    assert traces(project) == []
    assert people.places(project) == [(1, 1, 0), (2, 1, 2), (3, 2, 0), (4, 3, 0)]
    project.cupel("verify", "--deep")


def test_a_failed_runs_samples_and_the_audit_log_lose_the_value(built, serve):
    check = {
        "name": "loud",
        "sql": "SELECT reverse(reverse(upper(email))) FROM silver.people WHERE id = 777",
    }
    people.define(built, checks=[check]).run("--full", code=1)
    people.define(built)
    server = serve("--no-run")
    server.rows(f"FROM silver.people WHERE email = '{MARKER}@example.com'")
    wait_for(lambda: built.value("SELECT count(*) FROM cupel.audit"), "the audit log")
    assert erase(built)["messages"] >= 3
    assert traces(built) == []
    built.cupel("verify", "--deep")


def test_an_environment_starts_again(built):
    built.write("gold/mine.sql", "SELECT email FROM silver.people")
    built.run("--env", "dev")
    assert erase(built)["environments"] == ["dev"]
    built.run("--env", "dev")
    assert traces(built) == []
    assert "1@example.com" in built.cupel("sql", "--env", "dev", "FROM gold.mine").stdout


def test_a_renamed_table_remembers(built):
    erase(built)
    (built.root / "bronze/people.yml").unlink()
    built.write("bronze/folk.yml", {"from": "landing/*", "renamed_from": "people"})
    silver = built.root / "silver/people.yml"
    silver.write_text(silver.read_text().replace("bronze.people", "bronze.folk"))
    people.land(built, "c.csv", [row(PERSON), row(4)])
    built.run()
    assert traces(built) == []
    built.cupel("verify", "--deep")


def test_stored_groups_and_the_key_index_lose_the_person(project):
    people.define(project, unique={"key": "email", "keep": "last"})
    people.land(project, "a.parquet", [row(id) for id in range(6000)])
    project.run()
    people.land(project, "b.parquet", [row(PERSON, 2), row(1, 2)])
    project.run()
    assert any("groups" in name for name in traces(project))
    erase(project)
    assert traces(project) == []
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_a_plain_table_and_what_reads_it(project, readers, mode):
    project.execute(
        f"""CREATE TABLE lab.t (id INT, email TEXT) PARTITIONED BY (email)
          WITH (write.delete.mode = '{mode}');
        INSERT INTO lab.t VALUES (1, 'a'); ALTER TABLE lab.t CREATE TAG early;
        INSERT INTO lab.t VALUES (777, '{MARKER}'), (2, 'b'), (777, 'b');
        ALTER TABLE lab.t CREATE TAG late"""
    )
    project.write("gold/g.sql", "SELECT max(email) AS last FROM lab.t").run()
    project.execute("DELETE FROM lab.t WHERE id = 777 AND email = 'b'")
    receipt = erase(project, table="lab.t")
    assert (receipt["rows"], receipt["tables"][0]["tags_removed"]) == (1, ["late"])
    assert (traces(project), project.value("FROM gold.g")) == ([], "b")
    assert project.rows("FROM lab.t AT (VERSION => 'early')") == [(1, "a")]
    assert readers.assert_agree("lab.t") == 2
    project.cupel("verify", "--deep")


@pytest.mark.parametrize(
    "bronze, unique",
    [
        ({"snapshot": True}, {"key": "id", "history": True, "when_absent": "delete"}),
        ({}, {"key": "id", "history": True}),
        ({}, {"key": "id", "keep": "last", "delete_when": "amount = 2"}),
        ({}, {"key": "city", "keep": "last"}),
        ({"on_republish": "supersede"}, {"key": "id"}),
    ],
    ids=str,
)
def test_each_kind_of_key_equals_a_rebuild(project, bronze, unique):
    people.define(project, bronze=bronze, unique=unique)
    for n in (1, 2, 3):
        people.land(project, f"{n // 3}.parquet", [row(n), row(9, n), row(PERSON, n)])
        project.run()
        if n == 2:
            erase(project)
            project.cupel("verify", "--deep")
    erase(project, where="id = 3")
    assert traces(project) == []
    project.cupel("verify", "--deep")


def test_another_tools_table_goes_on_being_followed(project, tmp_path):
    other = type(project).create(tmp_path / "other")
    other.execute("CREATE TABLE lab.t (id INT, email TEXT, city TEXT, amount INT)")
    people.define(project, {"iceberg": str(other.table_path("lab.t") / "_iceberg")})
    other.execute(f"INSERT INTO lab.t VALUES {row(1)}, {row(PERSON)}, {row(2)}")
    project.run()
    erase(project)
    other.execute(f"INSERT INTO lab.t VALUES {row(3)}; UPDATE lab.t SET id = id")
    project.run()
    assert traces(project) == []
    assert project.rows("SELECT id FROM bronze.people ORDER BY id") == [(1,), (2,), (3,)]


def test_trino_reads_the_other_rows_with_their_numbers(built, trino):
    configure(built, engine={"trino": trino.url})
    before = people.places(built)
    erase(built)
    built.run("--full")
    assert built.value("SELECT last(engine ORDER BY run) FROM cupel.runs") == "trino"
    assert (traces(built), people.places(built)) == ([], before)
    built.cupel("verify", "--deep")


def test_it_is_safe_beside_a_server_that_takes_events(project, serve):
    project.write("streams/s.yml", {"fields": [{"name": "body", "type": "json"}]})
    project.write("bronze/people.yml", {"from": "stream.s"})
    project.write(
        "silver/people.yml", {"from": "bronze.people", "select": "body.id::INT AS id, body"}
    )
    project.write("grants.sql", "GRANT INSERT ON STREAM s TO app;")
    server = serve()

    def post(*ids):
        events = [{"body": {"id": id, "email": row(id)[1]}} for id in ids]
        assert server.post("/v1/streams/s", role="app", json=events).ok

    post(1, PERSON, 2)
    server.settle()
    sent = 2
    with project.start(
        "erase", "bronze.people", "--where", "body.id = '777'", "--yes", "--json"
    ) as erasing:
        while erasing.poll() is None:
            post(PERSON, sent := sent + 1)
        assert json.loads(erasing.stdout.read())["status"] == "ok", erasing.stderr.read()
    post(PERSON)
    server.settle()
    assert server.rows("SELECT count(*), max(id) FROM silver.people") == [(sent, sent)]
    server.stop()
    assert traces(project) == []
    project.cupel("verify", "--deep")


@pytest.mark.parametrize(
    "table, where, words",
    [
        ("silver.people", "id = 777", "erase them in bronze"),
        ("bronze.people", "idd = 777", '"idd" not found'),
        ("bronze.people", "id", "not true or false"),
        ("bronze.people", "id = 1) OR (true", "syntax error"),
        ("bronze.people", "id IN (SELECT 1)", "only the table's own columns"),
    ],
)
def test_a_wrong_request_erases_nothing(built, table, where, words):
    result = built.cupel("erase", table, "--where", where, "--yes", code=None)
    assert result.code != 0 and words in result.stderr
    assert built.value("SELECT count(*) FROM bronze.people") == 8
