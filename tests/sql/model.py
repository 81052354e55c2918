"""A table as a list of dicts, and random statements that change it and the real one alike."""

import random
from collections import Counter
from datetime import date, timedelta

TABLE = "lab.t"
PARTITIONINGS = ["", "kind", "month(day)", "bucket(3, id)", "truncate(20, id), year(day)"]
KINDS = ["a", "it's", "é/=%", "", None]
FIXED = ["id", "kind", "day"]


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


def bag(rows):
    """Rows, whatever their order, with dates as text."""
    return Counter(
        tuple((name, str(v) if isinstance(v, date) else v) for name, v in row.items())
        for row in rows
    )


class Model:
    """Each change returns its SQL. The columns after FIXED hold integers, and come and go."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = ["n"]
        self.rows = []
        self.next_id = 0

    def create(self):
        return f"CREATE TABLE {TABLE} (id INT NOT NULL, kind VARCHAR, day DATE, n INT)"

    def step(self):
        changes = {
            self.insert: 3 if len(self.rows) > 20 else 12,
            self.delete: 3,
            self.update: 3,
            self.merge: 3,
            self.evolve: 2,
            self.partition: 1,
            self.set_modes: 2,
        }
        return self.random.choices(list(changes), list(changes.values()))[0]()

    def insert(self):
        rows = [self._new_row() for _ in range(self.random.randint(1, 12))]
        self.rows += rows
        return f"INSERT INTO {TABLE} {self._values(rows)}"

    def delete(self):
        sql, test = self._condition()
        self.rows = [row for row in self.rows if not test(row)]
        return f"DELETE FROM {TABLE} WHERE {sql}"

    def update(self):
        sql, test = self._condition()
        column, kind = self.random.choice(self.numbers), self.random.choice(KINDS)
        self.rows = [
            row | {column: (row[column] or 0) + 1, "kind": kind} if test(row) else row
            for row in self.rows
        ]
        changes = f"{column} = coalesce({column}, 0) + 1, kind = {literal(kind)}"
        return f"UPDATE {TABLE} SET {changes} WHERE {sql}"

    def merge(self):
        known = self.random.sample(self.rows, min(len(self.rows), self.random.randint(0, 5)))
        source = [self._new_row() | {"id": row["id"]} for row in known] + [self._new_row()]
        by_id = {row["id"]: row for row in source}
        sql, test = self._condition() if self.random.random() < 0.3 else (None, None)
        merged = [source[-1]]
        for row in self.rows:
            new = by_id.get(row["id"])
            if new is None and not (test and test(row)):
                merged.append(row)
            elif new is not None and new["kind"] is not None:
                merged.append(new)
        self.rows = merged
        return (
            f"MERGE INTO {TABLE} t USING ({self._values(source)}) "
            f"s({', '.join(FIXED + self.numbers)}) ON t.id = s.id "
            "WHEN MATCHED AND s.kind IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET * "
            "WHEN NOT MATCHED THEN INSERT *"
        ) + (f" WHEN NOT MATCHED BY SOURCE AND ({sql}) THEN DELETE" if sql else "")

    def evolve(self):
        """Names are few, so that a dropped or renamed one comes back as another column."""
        old = self.random.choice(self.numbers)
        new = self.random.choice([name for name in "nopq" if name not in self.numbers])
        action = self.random.choice(["add", "drop", "rename", "widen"])
        if action == "add" and len(self.numbers) < 3:
            self.numbers.append(new)
            self.rows = [row | {new: None} for row in self.rows]
            return f"ALTER TABLE {TABLE} ADD COLUMN {new} INT"
        if action == "drop" and len(self.numbers) > 1:
            self.numbers.remove(old)
            self.rows = [{k: v for k, v in row.items() if k != old} for row in self.rows]
            return f"ALTER TABLE {TABLE} DROP COLUMN {old}"
        if action == "widen":
            return f"ALTER TABLE {TABLE} ALTER {self.random.choice([old, 'id'])} TYPE BIGINT"
        self.numbers[self.numbers.index(old)] = new
        self.rows = [{new if k == old else k: v for k, v in row.items()} for row in self.rows]
        return f"ALTER TABLE {TABLE} RENAME {old} TO {new}"

    def partition(self):
        return f"ALTER TABLE {TABLE} SET PARTITIONED BY ({self.random.choice(PARTITIONINGS)})"

    def set_modes(self):
        modes = ", ".join(
            f"write.{verb}.mode = '{self.random.choice(['copy-on-write', 'merge-on-read'])}'"
            for verb in ("delete", "update", "merge")
        )
        return f"ALTER TABLE {TABLE} SET PROPERTIES ({modes})"

    def _day(self):
        return str(date(1969, 12, 1) + timedelta(self.random.randrange(70)))

    def _new_row(self):
        self.next_id += 1
        row = {"id": self.next_id, "kind": self.random.choice(KINDS), "day": self._day()}
        return row | {name: self.random.choice([None, -1, 0, 5]) for name in self.numbers}

    @staticmethod
    def _values(rows):
        return "VALUES " + ", ".join(f"({', '.join(map(literal, row.values()))})" for row in rows)

    def _condition(self):
        """SQL, and whether it is true of a row."""
        low, day = self.random.randrange(self.next_id + 1), self._day()
        kind, column = self.random.choice(KINDS[:-1]), self.random.choice(self.numbers)
        return self.random.choice(
            [
                (f"id BETWEEN {low} AND {low + 12}", lambda row: low <= row["id"] <= low + 12),
                (f"id % 5 = {low % 5}", lambda row: row["id"] % 5 == low % 5),
                (f"kind = {literal(kind)}", lambda row: row["kind"] == kind),
                (f"NOT ({column} >= 0)", lambda row: (row[column] or 0) < 0),
                (
                    f"day < '{day}' AND {column} IS NULL",
                    lambda row: row["day"] < day and row[column] is None,
                ),
                (
                    f"day >= '{day}' AND kind <> 'a'",
                    lambda row: row["day"] >= day and row["kind"] not in ("a", None),
                ),
            ]
        )
