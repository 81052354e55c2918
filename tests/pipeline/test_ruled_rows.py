"""Tables with rules follow republished files, changed lookups and upserts without rebuilding."""

import datetime
import random

import duckdb
import pyarrow as pa
import pytest

FATES = ["rows_in", "kept", "quarantined", "dropped", "duplicates", "superseded"]
RULES = [
    {"name": "low", "when": "n < 0", "then": "quarantine"},
    {"name": "nowhere", "when": "region IS NULL", "then": "quarantine"},
    {"name": "round", "when": "n % 10 = 0", "then": "drop"},
    {"name": "high", "when": "n > 25", "then": "flag"},
]
KEYS = {
    "none": None,
    "first": {"key": "id"},
    "last": {"key": "id", "keep": "last", "order_by": "seq", "delete_when": "op = 'd'"},
    "versions": {"key": "id", "order_by": "seq", "delete_when": "op = 'd'", "history": True},
    "changes": {"key": "id", "history": True},
}
SALES = pa.schema(
    {"id": pa.int64(), "seq": pa.int64(), "op": pa.string(), "shop": pa.int64(), "v": pa.string()}
)
LAYOUTS = [{}, {"partition_by": ["bucket(2, id)"]}, {"write_mode": "merge-on-read"}]
COLUMNS = "id, seq, op, n, region"

# Each row of the files in force, with the reason or the fate that its rules give it.
JUDGED = """
SELECT *, CASE WHEN failed OR n < 0 OR region IS NULL THEN 'quarantined'
    WHEN n % 10 = 0 THEN 'dropped' ELSE 'passed' END AS fate
FROM (
    SELECT s.*, TRY_CAST(v AS INTEGER) AS n, n IS NULL AS failed, region
    FROM sales s LEFT JOIN shops USING (shop) LEFT JOIN towns USING (town))
"""
STANDING = {
    "none": "FROM passed",
    "first": "FROM passed QUALIFY row_number() OVER (PARTITION BY id ORDER BY load, place) = 1",
    "last": """FROM passed QUALIFY row_number() OVER (
        PARTITION BY id ORDER BY seq DESC, load DESC, place DESC) = 1""",
    "versions": """SELECT *, lead(seq) OVER (PARTITION BY id ORDER BY seq) AS until FROM (
        FROM passed
        QUALIFY row_number() OVER (PARTITION BY id, seq ORDER BY load DESC, place DESC) = 1)""",
    "changes": f"""FROM (
        FROM passed QUALIFY row_number() OVER (PARTITION BY id, load ORDER BY place DESC) = 1)
        QUALIFY lag(({COLUMNS})) OVER (PARTITION BY id ORDER BY load)
            IS DISTINCT FROM ({COLUMNS})""",
}


def steps_of(report):
    return {step["table"]: step for step in report["steps"]}


def in_order(rows):
    return sorted(rows, key=repr)


class Shops:
    """Sales, which look up their shop and by it their town, and the same files in DuckDB."""

    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.files = {}
        self.loads = self.landed = 0
        self.shops = {shop: shop % 3 for shop in range(5)}
        self.towns = {0: "north", 1: "south", 2: "east"}
        for name in ["sales", "shops", "towns"]:
            source = {"from": f"landing/{name}*.parquet", "on_republish": "supersede"}
            project.write(f"bronze/{name}.yml", source)
        self.land_lookups()

    def define(self, unique, **more):
        definition = {
            "from": "bronze.sales",
            "lookup": [
                {"table": "bronze.shops", "on": ["shop"]},
                {"table": "bronze.towns", "on": ["town"]},
            ],
            "select": "id, seq, op, v::INTEGER AS n, region",
            "rules": RULES,
        }
        self.project.write(
            "silver/sales.yml", definition | ({"unique": unique} if unique else {}) | more
        )

    def land_lookups(self):
        self.tables = {
            "shops": pa.table({"shop": list(self.shops), "town": list(self.shops.values())}),
            "towns": pa.table({"town": list(self.towns), "region": list(self.towns.values())}),
        }
        for name, table in self.tables.items():
            self.project.land(f"{name}.parquet", table)

    def change_lookups(self):
        self.shops[self.random.randrange(6)] = self.random.randrange(4)
        self.towns[self.random.randrange(3)] = self.random.choice(["north", "west", None])
        self.land_lookups()

    def land(self, number, ids=12):
        pick = self.random
        rows = [
            {
                "id": None if pick.random() < 0.05 else pick.randrange(ids),
                "seq": pick.randrange(2),
                "op": pick.choice("uuuud"),
                "shop": pick.choice([0, 0, 1, 1, 2, 3, 4, 5]),
                "v": pick.choice(["bad", "-1", "10", "1", "1", "1", "1", "1", "27", "27"]),
            }
            for _ in range(pick.randint(20, 30))
        ]
        self.project.land(f"sales{number}.parquet", pa.Table.from_pylist(rows, SALES))
        self.loads += 1
        self.landed += len(rows)
        self.files[number] = [
            row | {"load": self.loads, "place": place} for place, row in enumerate(rows)
        ]

    def changes(self):
        """Makes one change after another, and yields the steps of the run that follows each."""
        self.land(0)
        self.land(1)
        self.project.run()
        for change in [
            lambda: self.land(0),
            self.change_lookups,
            lambda: self.land(2),
            lambda: (self.land(1), self.land(3), self.change_lookups()),
            lambda: self.land(2, ids=30),
        ]:
            change()
            yield steps_of(self.project.run())

    def oracle(self, key):
        db = duckdb.connect()
        db.register("sales", pa.Table.from_pylist([r for f in self.files.values() for r in f]))
        for name, table in self.tables.items():
            db.register(name, table)
        db.execute(f"CREATE TABLE judged AS {JUDGED}")
        db.execute("CREATE TABLE passed AS FROM judged WHERE fate = 'passed'")
        db.execute(f"CREATE TABLE standing AS {STANDING[key]}")
        deletes = "op = 'd'" if "delete_when" in (KEYS[key] or {}) else "false"
        db.execute(f"CREATE TABLE kept AS FROM standing WHERE NOT ({deletes})")
        return db

    def expect(self, db, table, columns, wanted):
        stored = self.project.rows(f"SELECT {columns} FROM {table}")
        assert in_order(stored) == in_order(db.sql(wanted).fetchall()), table


def count(db, rows):
    return db.sql(f"SELECT count(*) FROM {rows}").fetchone()[0]


def check_sales(shops, key):
    db = shops.oracle(key)
    stored, wanted = (", _valid_to", ", until") if key == "versions" else ("", "")
    shops.expect(
        db,
        "silver.sales",
        f"{COLUMNS}, _row, dq_passed{stored}",
        f"SELECT {COLUMNS}, place, n <= 25{wanted} FROM kept",
    )
    quarantined = "judged WHERE fate = 'quarantined'"
    shops.expect(
        db, "silver.sales_quarantine", "id, v, _row", f"SELECT id, v, place FROM {quarantined}"
    )
    ledger = shops.project.ledger("silver.sales")
    kept, standing = count(db, "kept"), count(db, "standing")
    assert [ledger[fate] for fate in FATES] == [
        shops.landed,
        kept,
        count(db, quarantined),
        count(db, "judged WHERE fate = 'dropped'") + standing - kept,
        count(db, "passed") - standing,
        shops.landed - count(db, "judged"),
    ]
    rules = {rule["name"]: count(db, f"judged WHERE {rule['when']}") for rule in RULES}
    if "delete_when" in (KEYS[key] or {}):
        rules["delete_when"] = count(db, "judged WHERE op = 'd'")
    if failed := count(db, "judged WHERE failed"):
        rules["error:n"] = failed
    assert ledger["rules"] == rules


def follow_sales(project, key, seed):
    shops = Shops(project, seed)
    shops.define(KEYS[key], **LAYOUTS[seed % len(LAYOUTS)])
    for steps in shops.changes():
        assert steps["silver.sales"]["action"] == "update", steps["silver.sales"]
        check_sales(shops, key)
    project.cupel("verify", "--deep")


@pytest.mark.parametrize(("key", "seed"), [("versions", 2), ("changes", 1)])
def test_a_table_follows_its_files_and_its_lookups(project, key, seed):
    follow_sales(project, key, seed)


def follow_chain(project, seed):
    shops = Shops(project, seed)
    shops.define(KEYS["last"], **LAYOUTS[seed % len(LAYOUTS)])
    by_region = {"key": ["region", "seq"], "keep": "last", "order_by": "n"}
    project.write("silver/best.yml", {"from": "silver.sales", "unique": by_region})
    project.write("silver/copy.yml", {"from": "silver.sales", "select": "id, n"})
    query = {"sql": "SELECT n, region, id FROM silver.sales", "unique": {"key": ["n"]}}
    project.write("silver/least.yml", query)
    groups = {
        "sql": "SELECT region, seq, count(*) AS sales FROM silver.sales GROUP BY ALL",
        "unique": {"key": ["seq"], "keep": "last"},
    }
    project.write("silver/groups.yml", groups)
    for steps in shops.changes():
        assert [name for name, step in steps.items() if step["action"] == "rebuild"] == []
        db = shops.oracle("last")
        first = "QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1".format
        best = first("region, seq", "n DESC, load DESC, place DESC")
        shops.expect(db, "silver.best", COLUMNS, f"SELECT {COLUMNS} FROM kept {best}")
        shops.expect(db, "silver.copy", "id, n", "SELECT id, n FROM kept")
        least = f"SELECT n, region, id FROM kept {first('n', 'region, id')}"
        shops.expect(db, "silver.least", "*", least)
        counted = "FROM (SELECT region, seq, count(*) FROM kept GROUP BY ALL)"
        shops.expect(db, "silver.groups", "*", f"{counted} {first('seq', 'region DESC')}")
        ledger = project.ledger("silver.least")
        assert ledger["duplicates"] == count(db, "kept") - count(db, f"({least})")
    project.cupel("verify", "--deep")


def test_keyed_tables_follow_a_table_that_is_upserted(project):
    follow_chain(project, seed=1)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(10, 13))
@pytest.mark.parametrize("key", [*KEYS, "chain"])
def test_more_histories(project, key, seed):
    if key == "chain":
        follow_chain(project, seed)
    else:
        follow_sales(project, key, seed)


def files_of(project, table):
    return set((project.table_path(table) / "_iceberg" / "data").rglob("*.parquet"))


def test_a_republished_month_opens_no_other_month(project):
    project.write("bronze/t.yml", {"from": "landing/*.parquet", "on_republish": "supersede"})
    definition = {
        "from": "bronze.t",
        "optional": {"began": "TIMESTAMP"},
        "select": "coalesce(began, started) AS start, zone::INTEGER AS zone, said",
        "unique": {"key": ["zone", "start"]},
        "partition_by": ["month(start)"],
    }
    project.write("silver/t.yml", definition)

    def land(month, days, said):
        times = [datetime.datetime(2026, month, day) for day in days]
        rows = {"started": times, "zone": [1] * len(days), "said": [said] * len(days)}
        project.land(f"{month}.parquet", rows)

    land(1, [1, 1, 2], "old")
    land(3, [1, 1, 2], "old")
    project.run()
    others = files_of(project, "bronze.t") | files_of(project, "silver.t")
    land(2, [1, 1, 2], "old")
    project.run()
    assert len(others) == 4
    for file in others:
        file.rename(file.with_suffix(".away"))
    land(2, [2, 2, 3], "new")
    assert steps_of(project.run())["silver.t"]["action"] == "update"
    for file in others:
        file.with_suffix(".away").rename(file)
    assert project.rows(
        "SELECT day(start), said FROM silver.t WHERE month(start) = 2 ORDER BY 1"
    ) == [
        (2, "new"),
        (3, "new"),
    ]
    assert [project.ledger("silver.t")[fate] for fate in FATES] == [12, 6, 0, 0, 3, 3]


def test_a_lookup_rewrites_only_the_rows_that_it_changes(project):
    project.write("bronze/t.yml", {"from": "landing/t*.parquet"})
    project.write("bronze/names.yml", {"from": "landing/names.csv", "on_republish": "supersede"})
    lookup = [{"table": "bronze.names", "on": ["id"]}]
    definition = {"from": "bronze.t", "lookup": lookup, "select": "id, name"}
    project.write("silver/t.yml", definition | {"partition_by": ["id"]})
    project.land("names.csv", "id,name,note\n1,a,x\n2,b,x\n")
    project.land("t1.parquet", {"id": [1, 1]})
    project.run()
    others = files_of(project, "bronze.t") | files_of(project, "silver.t")
    project.land("t2.parquet", {"id": [2, 3]})
    project.run()
    for file in others:
        file.rename(file.with_suffix(".away"))

    project.land("names.csv", "id,name,note\n1,a,unread\n2,b,x\n")
    assert steps_of(project.run())["silver.t"]["reason"].startswith("no row changes")
    project.land("names.csv", "id,name,note\n1,a,x\n2,c,x\n")
    step = steps_of(project.run())["silver.t"]
    assert step["reason"] == "replace 1 row with 1, as the lookup bronze.names changed"
    assert project.ledger("silver.t", run=4)["rows_in"] == 0
    for file in others:
        file.with_suffix(".away").rename(file)
    assert project.rows("SELECT id, name FROM silver.t ORDER BY id") == [
        (1, "a"),
        (1, "a"),
        (2, "c"),
        (3, None),
    ]
    project.land("names.csv", "id,name,note\n1,a,x\n2,c,x\n7,d,x\n7,d,x\n")
    assert "matches 2 rows" in project.run(code=1)["error"]


def test_loads_that_leave_force_unseen_or_come_back_are_counted(project):
    source = {"from": "landing/*.csv", "on_republish": "supersede"}
    project.write("bronze/t.yml", source)
    project.write("silver/t.yml", {"from": "bronze.t", "unique": {"key": "id"}})
    project.land("a.csv", "id,v\n1,a\n")
    project.run()
    project.land("b.csv", "id,v\n2,first\n3,first\n")
    project.run("bronze.t")
    project.land("b.csv", "id,v\n2,second\n")
    assert steps_of(project.run())["silver.t"]["action"] == "update"
    assert [project.ledger("silver.t")[fate] for fate in FATES] == [4, 2, 0, 0, 0, 2]

    project.write("bronze/t.yml", {"from": source["from"]})
    assert steps_of(project.run())["silver.t"]["action"] == "update"
    assert project.rows("SELECT v FROM silver.t ORDER BY id") == [("a",), ("first",), ("first",)]
    assert [project.ledger("silver.t")[fate] for fate in FATES] == [4, 3, 0, 0, 1, 0]


def test_the_unreadable_lines_of_a_query_go_with_their_file(project):
    project.write("bronze/t.yml", {"from": "landing/*.jsonl", "on_republish": "supersede"})
    rules = [{"name": "low", "when": "n < 0", "then": "quarantine"}]
    project.write("silver/t.yml", {"sql": "SELECT n FROM bronze.t", "rules": rules})
    good = "".join(f'{{"n": {n}}}\n' for n in range(-1, 30))
    project.land("a.jsonl", good + "{oops\n")
    project.land("b.jsonl", good + "{one\n{two\n")
    project.run()
    project.land("b.jsonl", good[10:] + "{three\n")
    assert steps_of(project.run())["silver.t"]["action"] == "update"
    lines = project.rows("SELECT _rescued FROM silver.t_quarantine WHERE n IS NULL")
    assert sorted("oops" in line or "three" in line for (line,) in lines) == [True, True]
    ledger = project.ledger("silver.t")
    assert [ledger[fate] for fate in FATES] == [63, 60, 3, 0, 0, 0]
    assert ledger["rules"] == {"low": 1, "unreadable": 2}


def test_lookup_keys_that_fail_or_are_stored_as_text(project):
    project.write("bronze/t.yml", {"from": "landing/t*.parquet"})
    project.write("bronze/names.yml", {"from": "landing/names*.parquet"})
    names = {"from": "bronze.names", "select": "id, md5(id::VARCHAR)::UUID AS token, name"}
    project.write("silver/names.yml", names | {"unique": {"key": "id", "keep": "last"}})
    tokens = {"from": "bronze.t", "select": "code, md5(code)::UUID AS token"}
    project.write("silver/tokens.yml", tokens)
    for name, on in [("by_code", {"code": "id"}), ("by_token", ["token"])]:
        definition = {
            "from": "silver.tokens",
            "lookup": [{"table": "silver.names", "on": on}],
            "select": "code, name",
            "unique": {"key": "name"},
        }
        project.write(f"silver/{name}.yml", definition)
    project.land("t.parquet", {"code": ["1", "2", "x", "3"]})
    project.land("names1.parquet", {"id": [1, 2, 3], "name": ["a", "a", "c"]})
    project.run()
    project.land("names2.parquet", {"id": [1], "name": ["c"]})
    steps = steps_of(project.run())
    assert steps["silver.by_code"]["action"] == steps["silver.by_token"]["action"] == "update"
    assert project.rows("FROM silver.by_code SELECT code, name ORDER BY 1") == [
        ("1", "c"),
        ("2", "a"),
    ]
    assert project.rows("FROM silver.by_token SELECT code, name ORDER BY 1") == [
        ("1", "c"),
        ("2", "a"),
        ("x", None),
    ]
    assert [project.ledger("silver.by_code")[fate] for fate in FATES] == [4, 2, 1, 0, 1, 0]


def test_a_fail_rule_stops_a_row_that_a_lookup_changes(project):
    project.write("bronze/t.yml", {"from": "landing/t.csv"})
    project.write("bronze/names.yml", {"from": "landing/names.csv", "on_republish": "supersede"})
    definition = {
        "from": "bronze.t",
        "lookup": [{"table": "bronze.names", "on": ["id"]}],
        "rules": [{"name": "nameless", "when": "name IS NULL", "then": "fail"}],
    }
    project.write("silver/t.yml", definition)
    project.land("t.csv", "id\n1\n2\n")
    project.land("names.csv", "id,name\n1,a\n2,b\n")
    project.run()
    project.land("names.csv", "id,name\n1,a\n")
    assert 'rule "nameless" fails 1 row' in project.run(code=1)["error"]
