"""Any history of loads, edits, upkeep and rollbacks equals one plain query over all that landed."""

import datetime
import io
import random
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FATES = ("kept", "quarantined", "dropped", "duplicates", "superseded")
GOLD = {
    "sums": "SELECT sold::DATE AS day, count(*) AS c, sum(n) AS s FROM {t} GROUP BY ALL",
    "medians": "SELECT shop, strftime(sold, '%Y-%m') AS mo, median(n) AS m FROM {t} GROUP BY ALL",
    "large": "SELECT id, sold, n FROM {t} WHERE n > 50",
}
# The ways to keep a key's row, and for each the order that puts the winner first.
KEEPING = [
    ({"keep": "first"}, "load, place"),
    ({"keep": "last"}, "load DESC, place DESC"),
    ({"keep": "last", "order_by": ["sold"]}, "sold DESC NULLS LAST, load DESC, place DESC"),
    ({"keep": "first", "order_by": ["n DESC"]}, "n DESC NULLS LAST, load, place"),
    (
        {"keep": "last", "order_by": ["sold"], "delete_when": "shop = 3"},
        "sold DESC NULLS LAST, load DESC, place DESC",
    ),
]


class History:
    """Takes random steps on a project, and remembers what the warehouse should hold."""

    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.supersede = seed % 2 == 0
        self.versions = []  # (file name, rows), in order of arrival.
        self.contents = []
        self.ledgers = {}
        self.wide = self.extra = False
        setting = "supersede" if self.supersede else "append"
        project.write("bronze/t.yml", {"from": "landing/*.parquet", "on_republish": setting})
        for name, sql in GOLD.items():
            project.write(f"gold/{name}.yml", {"question": "?", "sql": sql.format(t="silver.t")})
        self.edit()
        self.land()

    def edit(self):
        self.floor = self.random.choice([0, 10, 30])
        self.keeping, self.order = self.random.choice(KEEPING)
        rules = [
            {"name": "low", "when": f"n < {self.floor}", "then": "quarantine"},
            {"name": "no_shop", "when": "shop IS NULL", "then": "fix", "set": {"shop": "0"}},
            {"name": "round", "when": "n % 10 = 0", "then": "drop"},
            {"name": "high", "when": "n > 80", "then": "flag"},
        ]
        silver = {
            "from": "bronze.t",
            "select": "id::BIGINT AS id, sold, shop::INTEGER AS shop, amount::INTEGER AS n",
            "unique": {"key": ["id"]} | self.keeping,
            "partition_by": self.random.choice([["day(sold)"], ["bucket(3, id)"], []]),
            "rules": rules,
        }
        self.project.write("silver/t.yml", silver)

    def _row(self):
        pick = self.random
        days = pick.choice([len(self.versions), len(self.versions), pick.randint(-40, 40)])
        sold = datetime.datetime(2026, 1, 28) + datetime.timedelta(days, hours=pick.randrange(3))
        row = {
            "id": pick.randrange(30) + 5 * len(self.versions) * pick.randrange(2),
            "sold": sold,
            "shop": pick.randrange(4),
            "amount": "bad" if pick.random() < 0.04 else str(pick.randint(-5, 100)),
        }
        return {name: None if pick.random() < 0.05 else value for name, value in row.items()}

    def _write(self, name, rows):
        integer = pa.int64() if self.wide else pa.int32()
        types = {"id": integer, "sold": pa.timestamp("us"), "shop": integer, "amount": pa.string()}
        table = pa.Table.from_pylist(rows, pa.schema(types))
        if self.extra:
            table = table.rename_columns({"shop": "Shop"}).append_column("extra", table["id"])
        content = io.BytesIO()
        pq.write_table(table.replace_schema_metadata({"version": str(len(self.versions))}), content)
        self.project.land(name, content.getvalue())
        self.versions.append((name, rows))
        self.contents.append(content.getvalue())

    def _rows(self):
        return [self._row() for _ in range(self.random.randint(1, 15))]

    def land(self):
        self._write(f"{len(self.versions):03}.parquet", self._rows())

    def land_duplicates(self):
        self._write(f"{len(self.versions):03}.parquet", self.random.choice(self.versions)[1][:5])

    def land_a_copy(self):
        name = f"copy{self.random.getrandbits(32)}.parquet"
        twin = self.random.randrange(len(self.contents))
        self.project.land(name, self.contents[twin])
        in_force = {file: self.contents[load] for load, (file, _) in enumerate(self.versions)}
        if self.supersede and self.contents[twin] not in in_force.values():  # So it is loaded.
            self.versions.append((name, self.versions[twin][1]))
            self.contents.append(self.contents[twin])

    def republish(self):
        # A copy that is still there would be loaded once its twin is superseded.
        for copy in self.project.root.glob("landing/copy*"):
            copy.unlink()
        self._write(self.random.choice(self.versions)[0], self._rows())

    def drift(self):
        self.wide, self.extra = self.random.random() < 0.5, self.random.random() < 0.5
        self.land()

    def maintain(self):
        self.project.cupel("maintain", "--keep-snapshots", "1")
        self.ledgers = {}

    def rollback(self):
        for run in self.random.choices(list(self.ledgers), k=2) if self.ledgers else []:
            self.project.cupel("rollback", run)
            assert self.project.ledger("silver.t") == self.ledgers[run]
            assert self.project.value("SELECT count(*) FROM silver.t") == self.ledgers[run]["kept"]

    def oracle(self):
        """A database with the table `fates`: every row that ever landed, and what became of it."""
        latest = {name: load for load, (name, _) in enumerate(self.versions)}
        database = duckdb.connect()
        database.execute(
            "CREATE TABLE landed (id BIGINT, sold TIMESTAMP, shop INT, amount TEXT, "
            "load INT, place INT, old BOOL)"
        )
        rows = [
            row | {"load": load, "place": place, "old": self.supersede and latest[name] != load}
            for load, (name, rows) in enumerate(self.versions)
            for place, row in enumerate(rows)
        ]
        database.register("given", pa.Table.from_pylist(rows))
        database.execute("INSERT INTO landed FROM given")
        database.execute(f"""
            CREATE TABLE fates AS
            WITH typed AS (
              SELECT * REPLACE (coalesce(shop, 0) AS shop), TRY_CAST(amount AS INT) AS n
              FROM landed),
            ruled AS (
              SELECT *, CASE WHEN old THEN 'superseded'
                WHEN amount = 'bad' OR n < {self.floor} THEN 'quarantined'
                WHEN n % 10 = 0 THEN 'dropped' END AS ruling FROM typed)
            SELECT *, coalesce(ruling, CASE
              WHEN row_number() OVER (PARTITION BY id, ruling ORDER BY {self.order}) > 1
                THEN 'duplicates'
              WHEN {self.keeping.get("delete_when", "false")} THEN 'dropped' ELSE 'kept'
              END) AS fate
            FROM ruled""")
        return database

    def check(self):
        report = self.project.run()
        for entry in report["tables"]:
            assert entry["rows_in"] == sum(entry[fate] for fate in FATES)
        ledger = self.ledgers[report["run"]] = self.project.ledger("silver.t")
        database = self.oracle()
        counts = Counter(
            dict(database.sql("SELECT fate, count(*) FROM fates GROUP BY 1").fetchall())
        )
        assert {fate: ledger[fate] for fate in FATES} == {fate: counts[fate] for fate in FATES}
        assert ledger["rows_in"] == counts.total()
        matches = f"SELECT count(*) FROM fates WHERE NOT old AND n < {self.floor}"
        assert (ledger["rules"]["low"],) == database.sql(matches).fetchone()

        kept = "(FROM fates WHERE fate = 'kept')"
        pairs = [(f"gold.{name}", f"({sql.format(t=kept)})") for name, sql in GOLD.items()] + [
            (
                "(SELECT id, sold, shop, n, dq_passed, _row FROM silver.t)",
                f"(SELECT id, sold, shop, n, n > 80 IS NOT TRUE, place FROM {kept})",
            ),
            (
                "(SELECT id, amount, _row FROM silver.t_quarantine)",
                "(SELECT id, amount, place FROM fates WHERE fate = 'quarantined')",
            ),
        ]
        found, expected = (
            " UNION ALL ".join(
                f"SELECT {i} AS part, row(*COLUMNS(*))::VARCHAR AS line FROM {pair[side]}"
                for i, pair in enumerate(pairs)
            )
            for side in (0, 1)
        )
        assert sorted(self.project.rows(found)) == sorted(database.sql(expected).fetchall())


def follow(project, seed, steps):
    history = History(project, seed)
    history.check()
    moves = {
        history.land: 6,
        history.land_duplicates: 2,
        history.land_a_copy: 1,
        history.republish: 2,
        history.drift: 2,
        history.edit: 2,
        history.maintain: 1,
        history.rollback: 2,
    }
    for move in history.random.choices(list(moves), list(moves.values()), k=steps):
        print(move.__name__)
        move()
        history.check()
    project.cupel("verify", "--deep")


@pytest.mark.parametrize("seed", range(6))
def test_random_histories(project, seed):
    follow(project, seed, steps=12)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6, 36))
def test_long_random_histories(project, seed):
    follow(project, seed, steps=25)
