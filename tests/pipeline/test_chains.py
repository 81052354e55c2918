"""A chain of models means what its SQL means, and what cannot be known is said, once."""

import duckdb
import pytest

TYPED = {
    "span": ("to_days(n)", "max({})"),
    "spans": ("[to_hours(n)]", "max({}[1] * 2)"),
    "huge": ("n::HUGEINT", "max({} // 2)"),
    "clock": ("TIME '00:00' + to_hours(n)", "max({} + INTERVAL 1 HOUR)"),
    "tag": ("md5(n::TEXT)::UUID", "typeof(max({}))"),
    "rank": ("if(n > 9, 'high', 'low')::ENUM('low', 'high')", "max({})"),
    "doc": ("to_json([n])", "max({}[0])"),
    "tiny": ("n::UTINYINT", "max(~{})"),
    "wide": ("n::UBIGINT", "typeof(max({}))"),
}


@pytest.fixture
def chain(project):
    return project.write("bronze/t.yml", {"from": "landing/*"})


def warnings(project, *args):
    return [line for line in project.cupel(*args).stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize("form", ["from", "sql"])
def test_the_next_model_reads_a_column_as_its_own_type(chain, form):
    select = ", ".join(f"{make} AS {name}" for name, (make, _) in TYPED.items())
    uses = ", ".join(f"{use.format(name)}::TEXT AS {name}" for name, (_, use) in TYPED.items())
    first = {"from": "bronze.t", "select": select}
    chain.write(
        "silver/a.yml", first if form == "from" else {"sql": f"SELECT {select} FROM bronze.t"}
    )
    chain.write("silver/b.yml", {"from": "silver.a"})
    chain.write("gold/g.sql", f"SELECT {uses} FROM silver.b")
    for n in (9, 21):
        chain.land(f"{n}.parquet", {"n": [n]})
        chain.run()
    plain = duckdb.sql(f"SELECT {uses} FROM (SELECT {select} FROM (VALUES (9), (21)) t(n))")
    assert chain.rows("FROM gold.g") == plain.fetchall()
    assert chain.rows("SELECT typeof(span), typeof(huge) FROM silver.b LIMIT 1") == [
        ("VARCHAR", "DECIMAL(38,0)")
    ]
    chain.cupel("verify", "--deep")


def test_sql_that_was_written_for_the_stored_text_still_runs(chain):
    chain.write("silver/a.yml", {"from": "bronze.t", "select": "'09:30'::TIME AS clock"})
    chain.write("gold/g.sql", "SELECT left(clock, 2) AS hour FROM silver.a")
    chain.land("1.parquet", {"n": [1]})
    chain.run()
    assert chain.rows("FROM gold.g") == [("09",)]


def test_a_rollback_brings_back_the_types(chain):
    chain.land("1.parquet", {"n": [9, 30]})
    chain.write("gold/g.sql", "SELECT max(span) AS worst FROM silver.a")
    typed = {"from": "bronze.t", "select": "to_days(n) AS span"}
    chain.write("silver/a.yml", typed).run()
    chain.write("silver/a.yml", {"from": "bronze.t", "select": "'x' AS span"}).run()
    chain.cupel("rollback", 1)
    chain.write("silver/a.yml", typed).write("gold/h.sql", "SELECT max(span) FROM silver.a").run()
    assert chain.rows("FROM gold.h") == [("30 days",)]


def test_an_interval_orders_a_key(chain):
    unique = {"key": "id", "keep": "last", "order_by": "span"}
    chain.write("silver/a.yml", {"from": "t", "select": "id, to_days(n) AS span", "unique": unique})
    for name, n in enumerate([30, 9]):
        chain.land(f"{name}.parquet", {"id": [1], "n": [n]})
        chain.run()
    assert chain.value("SELECT span FROM silver.a") == "30 days"


def test_members_and_arrays_in_every_layer(chain):
    chain.land(
        "a.jsonl",
        '{"id": 1, "all": [7, 8], "o": {"name": "[ab]", "items": [{"sku": "x"}, {"sku": "y"}]}}\n',
    )
    uses = {
        "len({o}.items)": 2,
        "length({o}.name)": 4,
        "{o}.name[2]": "a",
        "{o}.items[2].sku": "y",
        "{o}.items[-1].sku": "y",
        "{o}.items[id].sku": "x",
        "{o}.items[1:1]": '[{"sku":"x"}]',
        'len("all")': 2,
        '"all"[1]': "7",
    }

    def select(o):
        return ", ".join(f"{use.format(o=o)} AS c{i}" for i, use in enumerate(uses))

    rules = [{"name": "empty", "when": "len(doc.items) <> 2", "then": "drop"}]
    silver = {"from": "t", "select": f'id, "all", o AS doc, o::JSON AS typed, {select("o")}'}
    chain.write("silver/a.yml", silver | {"rules": rules})
    chain.write("gold/g.sql", f"SELECT {select('doc')}, typed.name, doc FROM silver.a")
    check = {"name": "two", "sql": "FROM gold.g WHERE len(doc.items) <> 2"}
    chain.write(
        "gold/h.yml", {"sql": "SELECT doc.items[1].sku AS s FROM gold.g", "checks": [check]}
    )
    assert warnings(chain, "run") == []
    expected = [tuple(uses.values())]
    assert chain.rows("SELECT COLUMNS('^c') FROM silver.a") == expected
    assert chain.rows("SELECT COLUMNS('^c') FROM gold.g") == expected
    assert chain.rows(f"SELECT {select('doc')} FROM silver.a") == expected
    assert chain.rows("SELECT name, s FROM gold.g, gold.h") == [("[ab]", "x")]


def test_ordering_a_member_as_text_is_a_warning(chain):
    chain.land("a.jsonl", '{"id": 1, "o": {"a": 9, "b": 1, "c": 2, "d": 3, "e": 4}}\n')
    unique = {"key": "id", "keep": "last", "order_by": "o.a"}
    rules = [{"name": "big", "when": "o.b > '5'", "then": "flag"}]
    chain.write("silver/a.yml", {"from": "t", "unique": unique, "rules": rules})
    inner = "SELECT o.c AS c, o.d::VARCHAR AS d, o.e::INT AS e FROM silver.a WHERE o.e = '4'"
    chain.write("gold/g.sql", f"SELECT max(c) AS c, max(d) AS d, max(e) AS e FROM ({inner})")
    said = warnings(chain, "run")
    assert [line.split("as in ")[1][:11] for line in said] == [f"o.{m}::DOUBLE" for m in "abc"]
    chain.land("b.jsonl", '{"id": 2, "o": {"a": 9}}\n')
    assert warnings(chain, "run") == []


def test_bronze_means_the_rows_in_force(chain):
    checks = [
        {"name": "once", "sql": "SELECT id FROM bronze.t GROUP BY id HAVING count(*) > 1"},
        {"name": "steady", "row_count_change": {"max_increase": "10%"}},
    ]
    chain.write(
        "bronze/t.yml", {"from": "landing/*", "on_republish": "supersede", "checks": checks}
    )
    names = {"plain": "t", "current": '"t$current"', "every": '"t$all"'}
    for name, table in names.items():
        chain.write(
            f"gold/{name}.sql", f"SELECT id, sum(n)::INT AS n FROM bronze.{table} GROUP BY id"
        )
    for n in (5, 7):
        chain.land("a.parquet", {"id": [1], "n": [n]})
        chain.run()
    assert [chain.value(f"SELECT n FROM gold.{name}") for name in names] == [7, 7, 12]
    assert [chain.value(f"SELECT sum(n) FROM bronze.{t}") for t in names.values()] == [12, 7, 12]
    chain.cupel("verify", "--deep")


def test_unreadable_lines_reach_no_model(chain):
    def lines(first, bad):
        return "id,n\n" + "".join(f"{i},{i % 2}\n" for i in range(first, first + 300)) + bad

    chain.write("silver/groups.sql", "SELECT n, count(*) AS c FROM bronze.t GROUP BY n")
    chain.write("silver/seen.yml", {"from": "t", "select": "(SELECT count(*) FROM bronze.u) AS c"})
    chain.write("bronze/u.yml", {"from": "landing/a*"})
    chain.write("gold/g.sql", "SELECT count(*) AS c FROM bronze.t")
    chain.write("gold/bad.sql", "SELECT count(_problem) AS c FROM bronze.t")
    chain.land("a.csv", lines(0, "1,2,3\n"))
    chain.run()
    chain.land("b.csv", lines(300, "9,x\n4,5,6\n"))
    step = next(step for step in chain.run()["steps"] if step["table"] == "silver.groups")
    assert step["action"] == "update"
    assert chain.rows("FROM silver.groups ORDER BY n") == [(0, 300), (1, 300)]
    assert chain.value("FROM gold.g") == 600
    assert chain.value("SELECT max(c) FROM silver.seen") == 300
    assert chain.value("FROM gold.bad") == 3
    ledger = chain.ledger("silver.groups")
    assert (ledger["rows_in"], ledger["quarantined"], ledger["rules"]) == (5, 3, {"unreadable": 3})
    found = chain.rows("SELECT _source_file, _row FROM silver.groups_quarantine ORDER BY ALL")
    assert found == [("landing/a.csv", 300), ("landing/b.csv", 300), ("landing/b.csv", 301)]
    chain.cupel("verify", "--deep")


@pytest.mark.parametrize(
    "reader",
    [
        {"from": "silver.old"},
        {"from": "t", "lookup": [{"table": "silver.old", "on": ["n"]}]},
        {"from": "t", "checks": [{"name": "same", "sql": "FROM silver.old WHERE n < 0"}]},
    ],
)
def test_a_table_that_is_no_longer_defined_cannot_be_read(chain, reader):
    chain.land("a.parquet", {"n": [1]})
    chain.write("silver/old.yml", {"from": "t"}).run()
    (chain.root / "silver/old.yml").unlink()
    chain.write("silver/new.yml", reader)
    assert "silver.old, which the project no longer defines" in chain.cupel("run", code=2).stderr


def test_drift_is_said_once_in_plan_run_and_alerts(chain, webhook):
    chain.write("cupel.yml", {"name": "test", "alerts": {"webhook": webhook.url}})
    chain.write("silver/a.yml", {"from": "t", "select": "id, price, note"})
    chain.land("1.parquet", {"id": [1], "price": [2], "note": ["a"]})
    chain.run()
    chain.land("2.parquet", {"id": [2], "price": [2.5]})
    for command in ("plan", "run"):
        said = "\n".join(warnings(chain, command))
        assert "price of silver.a changes its type from BIGINT to DOUBLE" in said
        assert "landing/2.parquet lacks note, which silver.a reads" in said
    assert [body["kind"] for body in webhook.bodies] == ["warning", "warning"]
    chain.land("3.parquet", {"id": [3], "price": [3.5]})
    assert warnings(chain, "run") == []


def test_a_quarantined_delete(chain):
    rule = {"name": "no_name", "when": "name IS NULL", "then": "quarantine"}
    silver = {"from": "t", "unique": {"key": "id", "delete_when": "gone"}}
    chain.write("silver/a.yml", silver | {"rules": [rule]})
    chain.land(
        "1.parquet", {"id": [1, 1, 2], "name": ["a", None, None], "gone": [False, True, None]}
    )
    [said] = warnings(chain, "run")
    assert "quarantined 1 delete" in said and "skip_deletes: true" in said
    assert warnings(chain, "run", "--full") == []
    chain.write("silver/a.yml", silver | {"rules": [rule | {"skip_deletes": True}]}).run()
    assert chain.rows("FROM silver.a") == []
    assert chain.rows("SELECT id FROM silver.a_quarantine") == [(2,)]
    chain.write("silver/a.yml", {"from": "t", "rules": [rule | {"skip_deletes": True}]})
    assert "delete_when" in chain.cupel("run", code=2).stderr


@pytest.mark.parametrize("runs_after", [[3], [0, 1, 2, 3], [1, 3]])
def test_a_history_does_not_depend_on_batches(chain, runs_after):
    chain.write("silver/a.yml", {"from": "t", "unique": {"key": "id", "history": True}})
    for place, tier in enumerate("abba"):
        chain.land(f"{place}.parquet", {"id": [1, 10 + place], "tier": [tier, "z"]})
        if place in runs_after:
            chain.run()
    versions = (
        "SELECT tier, _valid_to > _valid_from FROM silver.a WHERE id = 1 ORDER BY _valid_from"
    )
    assert chain.rows(versions) == [("a", True), ("b", True), ("a", None)]


def test_messages_say_what_happened(chain):
    chain.write("bronze/t.yml", {"from": "landing/t*", "on_republish": "supersede"})
    chain.write("bronze/shops.yml", {"from": "landing/shops*"})
    chain.write("silver/t.yml", {"from": "t"}).write("silver/shops.yml", {"from": "shops"})
    sql = (
        "SELECT town, count(*) AS c FROM silver.t LEFT JOIN silver.shops USING (shop) GROUP BY town"
    )
    chain.write("gold/g.sql", sql)
    chain.land("shops.parquet", {"shop": [1, 2, 3], "town": ["Oslo", "Oslo", "Bern"]})
    chain.land("t.parquet", {"shop": [1] * 76})
    chain.run()
    chain.land("t.parquet", {"shop": [1] * 77})
    printed = chain.cupel("run").stdout
    assert "replace 76 rows with 77, as a file of bronze.t was republished" in printed
    assert ["silver.t", "77", "77", "0", "0", "0", "0"] in map(str.split, printed.splitlines())
    assert chain.ledger("silver.t")["superseded"] == 76
    [row] = chain.cupel("trace", "gold.g", "--where", "town = 'Oslo'", "--json").json["rows"]
    behind = [(each["table"], each["rows"], each["exact"]) for each in row["behind"]]
    assert behind == [("silver.t", 77, True), ("silver.shops", 1, True)]
