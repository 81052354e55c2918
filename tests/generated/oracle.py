"""What every model should hold: plain DuckDB, from nothing, over all the files that have landed."""

import datetime
import math
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

import duckdb

from generated.expressions import CANONICAL, Column, Kind
from generated.snapshots import DAY, standing_rows

FATES = ("kept", "quarantined", "dropped", "duplicates", "superseded")
SQL_TYPES = {
    Kind.INT: "BIGINT",
    Kind.TEXT: "VARCHAR",
    Kind.DOUBLE: "DOUBLE",
    Kind.TIME: "TIMESTAMP",
    Kind.LIST: "INTEGER[]",
    Kind.STRUCT: "STRUCT(p INTEGER, q VARCHAR)",
}


@dataclass
class Expected:
    table: str
    columns: list
    rows: Counter
    ledger: dict | None = None


def comparable(value):
    """A value that equals another where SQL's grouping would, with floats to nine digits."""
    match value:
        case float() if math.isnan(value):
            return "NaN"
        case float():
            return float(f"{value:.9g}") if abs(value) > 1e-9 else 0.0
        case Decimal():
            return int(value) if value == int(value) else comparable(float(value))
        case list() | tuple():
            return tuple(map(comparable, value))
        case dict():
            return comparable(list(value.items()))
        case datetime.date():
            return value.isoformat()
    return value


def read_rows(database, columns, source):
    items = ", ".join(CANONICAL.get(column.kind, "{}").format(column.sql) for column in columns)
    return Counter(map(comparable, database.execute(f"SELECT {items} FROM {source}").fetchall()))


def winner_first(unique):
    """The order of a key's rows. NULL loses to any value, and arrival breaks ties."""
    last = unique["keep"] == "last"
    terms = []
    for term in unique.get("order_by", []):
        descending = term.endswith(" DESC") != last
        terms.append(f"{term.removesuffix(' DESC')} {'DESC' if descending else 'ASC'} NULLS LAST")
    return ", ".join([*terms, "_arrival DESC" if last else "_arrival"])


class Oracle:
    def __init__(self, bronze_tables):
        self.database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        # With the optimizer off, a fault in it cannot be on both sides of the comparison.
        self.database.execute(
            "PRAGMA disable_optimizer;"
            "SET enable_external_file_cache = false;"  # It misses a file's second version.
            "CREATE SCHEMA landed; CREATE SCHEMA bronze; CREATE SCHEMA silver; CREATE SCHEMA gold"
        )
        self.loads = 0
        for bronze in bronze_tables:
            columns = ", ".join(f"{name} {SQL_TYPES[kind]}" for name, kind in bronze.kinds.items())
            self.database.execute(
                f"CREATE TABLE landed.{bronze.name} ({columns}, extra BIGINT, "
                "_file VARCHAR, _arrival BIGINT, _old BOOLEAN)"
            )
            for view, wanted in ("", "NOT _old"), ("$current", "NOT _old"), ("$all", "true"):
                self.database.execute(
                    f'CREATE VIEW bronze."{bronze.name}{view}" AS '
                    f"FROM landed.{bronze.name} WHERE {wanted}"
                )

    def close(self):
        self.database.close()

    def load(self, bronze, path):
        """Takes in a landed file. Files arrive in the order of these calls."""
        self.loads += 1
        if bronze.supersede:
            self.database.execute(
                f"UPDATE landed.{bronze.name} SET _old = true WHERE _file = '{path}'"
            )
        self.database.execute(f"""
            INSERT INTO landed.{bronze.name} BY NAME
            SELECT * EXCLUDE (file_row_number), '{path}' AS _file, false AS _old,
              {self.loads} * 1000 + file_row_number AS _arrival
            FROM read_parquet('{path}', file_row_number = true, hive_partitioning = false)""")

    def build(self, model):
        """Makes the model's table anew, and returns what it and its quarantine should hold."""
        if model.sql and not model.rules and not model.unique:
            self.database.execute(f"CREATE OR REPLACE TABLE {model.table} AS {model.sql}")
            rows = read_rows(self.database, model.columns, model.table)
            ledger = dict.fromkeys(FATES, 0) | {"kept": rows.total(), "rows_in": rows.total()}
            return [Expected(model.table, model.columns, rows, ledger | {"rules": {}})]

        names = ", ".join(column.sql for column in model.columns)
        self.database.execute(f"CREATE OR REPLACE TABLE fates AS {self._fates(model)}")
        if model.snapshots:
            self._follow_snapshots(model)
        self.database.execute(f"""
            CREATE OR REPLACE TABLE {model.table} AS
            SELECT {names}, _arrival FROM fates WHERE _fate = 'kept'""")
        columns, kept = model.columns, "fates WHERE _fate = 'kept'"
        actions = {rule["then"] for rule in model.rules}
        if "flag" in actions:
            columns = [*columns, Column("dq_passed", Kind.BOOL)]
            kept = f"(SELECT *, NOT _flag AS dq_passed FROM {kept})"
        if model.snapshots and "history" in model.unique:
            columns = [
                *columns,
                *(Column(f"_valid_{end}::TEXT", Kind.TEXT) for end in ("from", "to")),
            ]
        elif model.unique and model.unique.get("history"):
            key, order = ", ".join(model.unique["key"]), winner_first(model.unique)
            latest = f"row_number() OVER (PARTITION BY {key} ORDER BY {order}) = 1"
            columns = [*columns, Column("(_valid_to IS NULL)", Kind.BOOL)]
            kept = f"(SELECT *, CASE WHEN NOT {latest} THEN 0 END AS _valid_to FROM {kept})"
        rows = read_rows(self.database, columns, kept)
        tables = [Expected(model.table, columns, rows, self._ledger(model))]
        if "quarantine" in actions or model.casts:
            # A row is set aside as it came in, before any fix.
            columns = model.columns if model.sql else model.columns[:6]
            source = "(SELECT unnest(_original) FROM fates WHERE _fate = 'quarantined')"
            rows = read_rows(self.database, columns, source)
            tables.append(Expected(f"{model.table}_quarantine", columns, rows))
        return tables

    def _follow_snapshots(self, model):
        """Decides again which of the rows that passed the rules are kept."""
        unique = model.unique
        tracked = unique.get("track", [column.sql for column in model.columns])
        texts = (", ".join(f"{name}::TEXT" for name in names) for names in (unique["key"], tracked))
        key, values = (f"[{each}]::TEXT".replace("x::", "(x + 0.0)::") for each in texts)
        rows = self.database.execute(
            f"SELECT _day, _arrival, _ruling, {key}, {values} FROM fates ORDER BY _arrival"
        ).fetchall()
        self.database.execute("""
            UPDATE fates SET _fate = coalesce(_ruling, 'duplicates');
            ALTER TABLE fates ADD _valid_from DATE; ALTER TABLE fates ADD _valid_to DATE""")
        for row in standing_rows(rows, unique):
            self.database.execute(
                "UPDATE fates SET _fate = 'kept', _valid_from = $2, _valid_to = $3 "
                "WHERE _arrival = $1",
                row,
            )

    def _ledger(self, model):
        counts = [f"count(*) FILTER (_fate = '{fate}')" for fate in FATES]
        counts += [f"count(*) FILTER (_{rule['then']} AND NOT _old)" for rule in model.rules]
        total, *found = self.database.execute(
            f"SELECT count(*), {', '.join(counts)} FROM fates"
        ).fetchone()
        names = [rule["name"] for rule in model.rules]
        rules = dict(zip(names, found[len(FATES) :], strict=True))
        return dict(zip(FATES, found, strict=False)) | {"rows_in": total, "rules": rules}

    def _input(self, model):
        """The model's rows before any rule, with _old and _failed. A table's have _arrival."""
        if model.sql:
            return f"SELECT *, false AS _old, false AS _failed FROM ({model.sql})"
        alias = model.source.split(".")[1]
        items = [f"{sql} AS {name}" for name, sql in model.select.items()]
        items.append("_old" if model.source.startswith("bronze") else "false AS _old")
        items.append(f"{alias}._arrival{' + place / 10' if model.explodes else ''} AS _arrival")
        if model.snapshots:
            items.append(DAY.format("_file") + " AS _day")
        if model.casts:
            items.append("TRY_CAST(amount AS INTEGER) AS n, amount = 'bad' AS _failed")
        else:
            items.append("false AS _failed")
        join = f"LEFT JOIN {model.lookup} AS found ON found.k = {alias}.k" if model.lookup else ""
        if model.explodes:
            join = f"CROSS JOIN unnest({alias}.l) WITH ORDINALITY AS each(item, place) {join}"
        return f"SELECT {', '.join(items)} FROM {model.source.replace('bronze', 'landed')} {join}"

    def _fates(self, model):
        """Every row of the input as fixed, with the rules that it matches and its _fate."""
        rules = {rule["then"]: rule for rule in model.rules}

        def matches(action):
            return f"coalesce({rules[action]['when']}, false)" if action in rules else "false"

        fixes = ", ".join(
            f"CASE WHEN _fix THEN {sql} ELSE {name} END AS {name}"
            for name, sql in rules.get("fix", {}).get("set", {}).items()
        )
        original = ", ".join(f"{column.sql} := {column.sql}" for column in model.columns)
        beaten, deleted = "false", "false"
        if model.unique:
            key, order = ", ".join(model.unique["key"]), winner_first(model.unique)
            beaten = f"row_number() OVER (PARTITION BY {key}, _ruling ORDER BY {order}) > 1"
            deleted = model.unique.get("delete_when", "false")
        repeats = "false"
        if model.unique and model.unique.get("history"):
            # Each time, or else each file, has one version of a key, however files met in runs.
            moment = model.unique.get("order_by", ["_arrival // 1000"])[0]
            beaten = beaten.replace("_ruling", f"_ruling, {moment}")
            if "order_by" not in model.unique:
                same = f"PARTITION BY {key}, _ruling, _beaten ORDER BY _arrival"
                content = f"struct_pack({original})"
                repeats = f"{content} IS NOT DISTINCT FROM lag({content}) OVER ({same})"
        # The rows of a query have no order of arrival, so their values break ties.
        values = ", ".join(column.sql for column in model.columns) if model.unique else "NULL + 0"
        arrival = f"row_number() OVER (ORDER BY {values}) AS _arrival," if model.sql else ""
        return f"""
            WITH taken AS (
              SELECT *, struct_pack({original}) AS _original, {matches("fix")} AS _fix
              FROM ({self._input(model)})),
            fixed AS (SELECT * {f"REPLACE ({fixes})" if fixes else ""} FROM taken),
            ruled AS (
              SELECT *, {arrival} {matches("quarantine")} AS _quarantine,
                {matches("drop")} AS _drop, {matches("flag")} AS _flag,
                CASE WHEN _old THEN 'superseded' WHEN _failed OR _quarantine THEN 'quarantined'
                  WHEN _drop THEN 'dropped' END AS _ruling
              FROM fixed)
            SELECT *, coalesce(_ruling, CASE WHEN _beaten OR {repeats} THEN 'duplicates'
              WHEN {deleted} THEN 'dropped' ELSE 'kept' END) AS _fate
            FROM (SELECT *, {beaten} AS _beaten FROM ruled)"""
