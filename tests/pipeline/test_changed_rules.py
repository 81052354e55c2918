"""A changed rule moves only the rows that it judges otherwise. Plain DuckDB says where each is."""

import json
import sqlite3
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest

FATES = ["rows_in", "kept", "quarantined", "dropped", "duplicates"]
SELECT = "id, k, shop, n, code"


def rule(name, when, then="quarantine", **values):
    return {"name": name, "when": when, "then": then} | ({"set": values} if values else {})


LOW = rule("low", "n < 3")
ODD = rule("odd", "id % 40 = 1")
BIG = rule("big", "n > 95", "flag")
CAP = rule("cap", "n > 90", "fix", n="90")
LIFT = rule("lift", "n = 90 OR n = 0", "fix", n="n + 8")
# Each list is one edit away from the one before it.
EDITS = [
    [LOW, BIG],
    [rule("low", "n < 7"), BIG],
    [LOW, BIG, ODD],
    [ODD, LOW, BIG],
    [ODD, rule("small", "n < 3"), BIG],
    [ODD, rule("small", "n < 3", "drop"), BIG],
    [ODD, LOW, BIG, CAP],
    [ODD, LOW, BIG, CAP, LIFT],
    [ODD, LOW, BIG, LIFT, CAP],
    [ODD, LOW, BIG, LIFT, rule("cap", "n > 97", "fix", n="90")],
    [ODD, LOW, BIG, LIFT, rule("cap", "n > 97", "fix", n="1")],
    [LOW, BIG, rule("coded", "code::INT = 5"), rule("never", "n > 500", "fail")],
    [LOW, BIG, rule("coded", "code::INT = 6", "flag")],
    [rule("big", "n > 80", "flag")],
]


def land(project, month, rows=100):
    ids = range(1000 * month, 1000 * month + rows)
    return project.land(
        f"{month}.parquet",
        [
            {
                "id": id,
                "k": id % 130,
                "shop": f"s{month}",
                "n": None if id % 50 == 9 else id * 7 % 100,
                "code": "x" if id % 45 == 0 else str(id % 20),
            }
            for id in ids
        ],
    )


class Shop:
    def __init__(self, project):
        self.project = project
        self.shape = {"from": "bronze.t", "select": SELECT}
        self.rules = []
        project.write("bronze/t.yml", {"from": "landing/*.parquet", "on_republish": "supersede"})
        for month in (1, 2, 3):
            land(project, month)

    def write(self, rules):
        self.rules = rules
        self.project.write("silver/t.yml", self.shape | {"rules": rules})

    def run(self, rules):
        """The steps of a run with these rules, by table."""
        self.write(rules)
        return {step["table"]: step for step in self.project.run()["steps"]}

    def judged(self):
        """Each landed row by its id: its columns once fixed, and the conditions that it meets."""
        sql = f"SELECT {SELECT}, []::TEXT[] AS met FROM '{self.project.root}/landing/*.parquet'"
        for each in sorted(self.rules, key=lambda each: each["then"] != "fix"):
            name, when = each["name"], each["when"]
            items = [f"if({when}, {value}, {c}) AS {c}" for c, value in each.get("set", {}).items()]
            fails = "code = 'x'" if "code::INT" in when else "false"
            items.append(
                f"met || CASE WHEN {fails} THEN ['error:{name}'] WHEN {when} THEN ['{name}'] "
                "ELSE [] END AS met"
            )
            sql = f"SELECT * REPLACE ({', '.join(items)}) FROM ({sql})"
        return duckdb.sql(f"{sql} ORDER BY id").fetchall()

    def expected(self):
        outcomes = {each["name"]: each["then"] for each in self.rules}
        counts = dict.fromkeys(outcomes, 0)
        rows = self.judged()
        passed, quarantined, dropped = {}, [], 0
        for id, k, _, n, _, met in rows:
            for name in met:
                counts[name] = counts.get(name, 0) + 1
            by = {
                then: [name for name in met if outcomes.get(name, "quarantine") == then]
                for then in ("quarantine", "drop", "flag")
            }
            if by["quarantine"]:
                quarantined.append((id, by["quarantine"]))
            elif by["drop"]:
                dropped += 1
            else:
                passed[k if "unique" in self.shape else id] = (id, n, "|".join(by["flag"]) or None)
        fates = [len(rows), len(passed), len(quarantined), dropped]
        return sorted(passed.values()), quarantined, [*fates, len(rows) - sum(fates[1:])], counts

    def check(self, step):
        kept, quarantined, fates, counts = self.expected()
        flags = "dq_flags" if any(each["then"] == "flag" for each in self.rules) else "NULL"
        [row] = self.project.sql(
            f"SELECT (SELECT list({{id: id, n: n, f: {flags}}} ORDER BY id) FROM silver.t) AS kept,"
            "(SELECT list({id: id, why: _reasons} ORDER BY id) FROM silver.t_quarantine) AS aside"
        )
        assert [tuple(each.values()) for each in row["kept"]] == kept
        assert [tuple(each.values()) for each in row["aside"] or []] == quarantined
        total = step["total"] | {"rows_in": step["total"]["rows_in"] - step["total"]["superseded"]}
        assert [total[fate] for fate in FATES] == fates
        assert total["rules"] == counts
        assert list(total["rules"])[: len(self.rules)] == [each["name"] for each in self.rules]
        assert step["ledger"] == step["total"]

    def update(self, rules):
        step = self.run(rules)["silver.t"]
        assert step["action"] == "update", (rules, step["reason"])
        self.check(step)
        return step

    def files(self, table):
        return set(self.project.table_path(table).rglob("_iceberg/data/**/*.parquet"))


@pytest.fixture
def shop(project):
    return Shop(project)


KEY = {"unique": {"key": "k", "keep": "last", "order_by": "id"}}
QUERY = {"sql": f"SELECT {SELECT} FROM bronze.t"}
GROUPS = {"sql": "SELECT id, k, shop, max(n) AS n, min(code) AS code FROM bronze.t GROUP BY ALL"}
SHAPES = {
    "table": {"from": "bronze.t", "select": SELECT},
    "keyed": {"from": "bronze.t", "select": SELECT} | KEY,
    "stacked": {"from": "silver.first"},
    "query": QUERY,
    "keyed query": QUERY | KEY,
    "groups": GROUPS,
}


@pytest.mark.parametrize(
    ("shape", "stride"),
    [(shape, 1 if shape == "table" else 6) for shape in SHAPES]
    + [pytest.param(shape, 1, marks=pytest.mark.long) for shape in SHAPES if shape != "table"],
)
def test_each_kind_of_edit(shop, shape, stride):
    shop.shape = SHAPES[shape]
    if shape == "stacked":
        shop.project.write("silver/first.yml", QUERY)
    shop.run(EDITS[0])
    for rules in EDITS[stride::stride]:
        shop.update(rules)
    shop.project.cupel("verify", "--deep")


@pytest.mark.parametrize("shape", ["keyed", "query"])
def test_rules_and_files_change_in_one_run(shop, shape):
    shop.shape = SHAPES[shape]
    shop.run([LOW, rule("late", "id >= 4090", "fail")])
    land(shop.project, 4)
    assert "late" in shop.project.run(code=1)["error"]
    step = shop.update([rule("low", "n < 5"), rule("late", "id >= 4090")])
    assert "as its rules changed; then " in step["reason"]
    land(shop.project, 2, rows=90)
    shop.update([LOW, ODD])
    shop.project.cupel("verify", "--deep")


def damage(path, column):
    """Overwrites one column of a Parquet file."""
    group = pq.read_metadata(path).row_group(0)
    chunks = map(group.column, range(group.num_columns))
    [chunk] = [chunk for chunk in chunks if chunk.path_in_schema == column]
    with open(path, "r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)


def test_it_reads_the_columns_and_writes_the_files_that_it_must(shop):
    shop.shape |= {"partition_by": "shop"}
    shop.project.write("gold/all.sql", "SELECT shop, count(*) AS n FROM silver.t GROUP BY shop")
    tidy = rule("tidy", "code = '7'", "fix", code="'8'")
    shop.run([tidy, LOW])
    for path in shop.files("bronze.t"):
        if pq.read_table(path)["shop"][0].as_py() != "s2":
            damage(path, "code")
    before = shop.files("silver.t")
    away = {path: path.read_bytes() for path in before if "s2" not in path.parent.name}
    assert len(away) == 2
    for path in away:
        path.unlink()

    shop.write([tidy, LOW, rule("one", "id = 2010")])
    effect = shop.project.cupel("plan", "--json").json["effects"][0]
    assert (effect["table"], effect["rows_added"], effect["rows_removed"]) == ("silver.t", 0, 1)
    step = shop.run(shop.rules)["silver.t"]
    assert step["reason"] == "judge 1 row again, as its rules changed"
    assert (step["moved_to_silver"], step["moved_to_quarantine"]) == (0, 1)
    assert len(shop.files("silver.t") - before) == 1
    for path, content in away.items():
        path.write_bytes(content)
    shop.check(step)

    # Only a count and the reasons change, and then nothing at all.
    again = rule("again", "id = 2010")
    assert set(shop.run([tidy, LOW, rule("one", "id = 2010"), again])) == {
        "silver.t",
        "silver.t_quarantine",
    }
    assert set(shop.run([tidy, LOW, rule("one", "id IN (2010, -1)"), again])) == {"silver.t"}


def test_what_cannot_be_followed_rebuilds_and_says_why(shop):
    shop.run([LOW])
    for rules, why in [
        ([LOW, BIG], "so did its columns"),
        ([rule("low", "n < 80 AND random() < 2"), BIG], "chance"),
        ([rule("low", "n < 79"), BIG], "chance"),
    ]:
        step = shop.run(rules)["silver.t"]
        assert step["action"] == "rebuild" and why in step["reason"]
        shop.check(step)


def test_a_rule_that_moves_most_rows_rebuilds_only_a_large_table(shop):
    shop.run([LOW])
    step = shop.run([rule("low", "n < 80")])["silver.t"]
    assert step["action"] == "update"
    shop.check(step)
    land(shop.project, 9, rows=150_000)
    shop.run([rule("low", "n < 80")])
    step = shop.run([LOW])["silver.t"]
    assert step["action"] == "rebuild" and "most of its rows" in step["reason"]


def test_a_query_that_picks_at_will_is_not_trusted_to_give_the_stored_rows(shop):
    shop.shape = {"sql": "SELECT k, any_value(n) AS n FROM bronze.t GROUP BY k"}
    shop.run([LOW])
    step = shop.run([rule("low", "n < 5")])["silver.t"]
    assert step["action"] == "rebuild" and "other rows when it runs again" in step["reason"]


def test_a_state_without_its_rules_rebuilds(shop):
    shop.run([LOW])
    with closing(sqlite3.connect(shop.project.catalog)) as db, db:
        for id, text in db.execute("SELECT rowid, record FROM cupel_steps").fetchall():
            record = json.loads(text)
            if record["table"] == "silver.t":
                state = json.loads(record["state"])
                del state["rules"], state["apart_from_rules"]
                text = json.dumps(record | {"state": json.dumps(state)})
                db.execute("UPDATE cupel_steps SET record = ? WHERE rowid = ?", (text, id))
    step = shop.run([LOW, ODD])["silver.t"]
    assert (step["action"], step["reason"]) == ("rebuild", "its definition changed")
    shop.check(step)


def test_what_users_see(shop):
    project = shop.project
    shop.run([LOW])
    _, was, _, counts = shop.expected()
    shop.write([ODD])
    _, now, _, new_counts = shop.expected()
    out = len({id for id, _ in was} - {id for id, _ in now})
    into = len({id for id, _ in now} - {id for id, _ in was})

    plan = project.cupel("plan", "--json").json
    [effect] = [effect for effect in plan["effects"] if effect["table"] == "silver.t"]
    assert (effect["rows_added"], effect["rows_removed"]) == (out, into)
    assert effect["ledger_before"]["rules"] == counts
    assert effect["ledger_after"]["rules"] == new_counts
    text = project.cupel("run").stdout
    assert f"as its rules changed; {out} rows out of quarantine, {into} into it" in text
    assert project.ledger("silver.t", run=2) == project.ledger("silver.t")
    assert ["silver.t", "300", str(300 - len(now))] in [row.split()[:3] for row in text.split("\n")]

    shop.write([ODD, rule("stop", "id = 2010", "fail")])
    assert 'rule "stop" fails 1 row' in project.run(code=1)["error"]
    shop.shape |= {"checks": [{"max_quarantine_rate": "10%"}]}
    shop.write([rule("low", "n < 20")])
    assert "of 300 rows would be quarantined" in project.run(code=1)["error"]

    project.cupel("rollback", 1)
    assert project.ledger("silver.t")["rules"] == counts
    shop.update([LOW, ODD])
    project.cupel("verify", "--deep")


def test_unreadable_lines_and_a_new_subquery(project):
    project.write("bronze/t.yml", {"from": "landing/t.csv"})
    project.write("bronze/banned.yml", {"from": "landing/banned.csv"})
    project.land("t.csv", "id,n\n" + "".join(f"{i},{i}\n" for i in range(40)) + "1,2,3,4\n")
    project.land("banned.csv", "who\n3\n4\n")
    shapes = {"t": {"from": "bronze.t"}, "q": {"sql": "SELECT id, n FROM bronze.t"}}
    banned = rule("banned", "id IS NULL OR id IN (SELECT who FROM bronze.banned)")
    for rules in [[rule("low", "n < 2")], [banned]]:
        for name, shape in shapes.items():
            project.write(f"silver/{name}.yml", shape | {"rules": rules})
        done = {step["table"]: step for step in project.run()["steps"]}
    for name in shapes:
        step = done[f"silver.{name}"]
        assert step["action"] == "update", step["reason"]
        assert step["total"]["rules"] == {"banned": 2, "unreadable": 1}
        ids = project.rows(f"SELECT id FROM silver.{name} ORDER BY id")
        assert ids == [(id,) for id in range(40) if id not in (3, 4)]
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("history", [False, True])
def test_a_feed_of_changes_with_a_lookup(project, history):
    project.write("bronze/t.yml", {"from": "landing/t.csv"})
    project.write("bronze/names.yml", {"from": "landing/names.csv"})
    changes = [f"{i % 10},{i},{'d' if i % 7 == 0 else 'u'},{i % 6}\n" for i in range(60)]
    project.land("t.csv", "id,seq,op,who\n" + "".join(changes))
    project.land("names.csv", "who,name\n" + "".join(f"{i},n{i}\n" for i in range(5)))
    shape = {
        "from": "bronze.t",
        "lookup": [{"table": "bronze.names", "on": ["who"]}],
        "unique": {"key": "id", "keep": "last", "order_by": "seq", "delete_when": "op = 'd'"},
        "write_mode": "merge-on-read" if history else "copy-on-write",
    }
    shape["unique"]["history"] = history
    project.write("silver/t.yml", shape)
    project.run()
    for when, skips in [("name IS NULL", False), ("name = 'n2'", False), ("name = 'n2'", True)]:
        project.write(
            "silver/t.yml", shape | {"rules": [rule("r", when) | {"skip_deletes": skips}]}
        )
        assert project.run()["steps"][0]["action"] == "update"
        standing = duckdb.sql(f"""
            SELECT id, seq FROM (
              FROM '{project.root}/landing/t.csv' LEFT JOIN '{project.root}/landing/names.csv'
              USING (who) WHERE ({when}) IS NOT TRUE OR ({skips} AND op = 'd')
              QUALIFY {history} OR seq = max(seq) OVER (PARTITION BY id)
            ) WHERE op <> 'd' ORDER BY seq
        """).fetchall()
        assert project.rows("SELECT id, seq FROM silver.t ORDER BY seq") == standing
    project.cupel("verify", "--deep")
