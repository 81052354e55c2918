"""FROM clauses: one relation, and any joins after it in any order."""

from dataclasses import dataclass

from generated.expressions import Column, Kind, Scope

# A query joins no further table once its rows have been multiplied this often.
MAX_FANOUT = 2

KEY_KINDS = [Kind.INT] * 5 + [Kind.TEXT, Kind.DOUBLE, Kind.TIME]
CONSTANTS = "(VALUES (0, 'paris'), (1, 'Oslo'), (NULL, NULL))"
SIDES = ["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"]


@dataclass
class Relation:
    """A table's name, or a query in brackets."""

    sql: str
    columns: list
    fanout: int = 0


def qualified(alias, columns):
    return [Column(f"{alias}.{column.sql}", column.kind) for column in columns]


class From:
    """A FROM clause as it grows. `names` gives fresh aliases, and `others` relations to join."""

    def __init__(self, random, names, first, others):
        self.random, self.names, self.others = random, names, others
        self.first = first
        alias = next(names)
        self.sql = f"{first.sql} AS {alias}"
        self.columns = qualified(alias, first.columns)
        self.reach = list(self.columns)  # What an ON can name: a comma binds less than a JOIN.
        self.fanout = first.fanout
        self.joins = 0

    def join(self):
        kinds = {
            self._on: 8,
            self._cross: 3,
            self._comma: 1,
            self._semi: 2,
            self._asof: 1,
            self._lateral: 1,
            self._unnest: 1,
            self._using: 0 if self.joins else 2,
        }
        [kind] = self.random.choices(list(kinds), list(kinds.values()))
        alias = next(self.names)
        sql, columns = kind(alias, Scope(self.random, self.reach))
        self.sql += sql
        self.columns += qualified(alias, columns)
        self.reach += qualified(alias, columns)
        self.joins += 1

    def _other(self, alias, constants=0.3):
        """The text of a relation under an alias, its columns, and a scope of them."""
        small = [other for other in self.others if not other.fanout]
        if self.fanout >= MAX_FANOUT or not small or self.random.random() < constants:
            sql = f"{CONSTANTS} AS {alias}(k, word)"
            columns = [Column("k", Kind.INT), Column("word", Kind.TEXT)]
        else:
            other = self.random.choice(small)
            sql, columns = f"{other.sql} AS {alias}", other.columns
        self.fanout += 1
        return sql, columns, Scope(self.random, qualified(alias, columns))

    def _match(self, left, right):
        kind = self.random.choice(KEY_KINDS)
        equals = self.random.choice(["=", "=", "=", "IS NOT DISTINCT FROM"])
        match = f"({left.column(kind)} {equals} {right.column(kind)})"
        if self.random.random() < 0.25:
            match += f" AND {self.random.choice([left, right]).condition()}"
        return match

    def _on(self, alias, left):
        sql, columns, right = self._other(alias)
        return f" {self.random.choice(SIDES)} JOIN {sql} ON {self._match(left, right)}", columns

    def _cross(self, alias, left):
        sql, columns, _ = self._other(alias, constants=0.7)
        return f" CROSS JOIN {sql}", columns

    def _comma(self, alias, left):
        sql, columns, _ = self._other(alias, constants=0.7)
        self.reach = []
        return f", {sql}", columns

    def _semi(self, alias, left):
        sql, _, right = self._other(alias)
        kind = self.random.choice(["SEMI", "ANTI"])
        return f" {kind} JOIN {sql} ON {self._match(left, right)}", []

    def _using(self, alias, left):
        sql, _, right = self._other(next(self.names))
        name = self.random.choice([c.sql for c in self.first.columns if c.kind == Kind.INT])
        key = right.column(Kind.INT)
        counts = f"SELECT {key} AS {name}, count(*) AS hits FROM {sql} GROUP BY 1"
        self.columns.append(Column(f"{alias}.{name}", Kind.INT))
        side = self.random.choice(SIDES)
        return f" {side} JOIN ({counts}) AS {alias} USING ({name})", [Column("hits", Kind.INT)]

    def _asof(self, alias, left):
        # One row for each mark, or the match would be any of them. The row of constants is there
        # because DuckDB 1.5.1 loses the rows of an ASOF LEFT JOIN whose right side is empty.
        sql, _, right = self._other(next(self.names))
        marks = (
            f"SELECT {right.column(Kind.INT)} AS mark, count(*) AS hits FROM {sql} GROUP BY 1 "
            "UNION ALL SELECT 1000000, 0"
        )
        side, compare = self.random.choice(["", "LEFT "]), self.random.choice([">=", ">", "<="])
        on = f"{left.column(Kind.INT)} {compare} {alias}.mark"
        columns = [Column("mark", Kind.INT), Column("hits", Kind.INT)]
        return f" ASOF {side}JOIN ({marks}) AS {alias} ON {on}", columns

    def _lateral(self, alias, left):
        sql, _, right = self._other(next(self.names))
        inner = self.random.choice(
            [
                f"SELECT {left.expression(Kind.INT)} AS near",
                f"SELECT count(*) AS near FROM {sql} WHERE {self._match(left, right)}",
            ]
        )
        return f" CROSS JOIN LATERAL ({inner}) AS {alias}", [Column("near", Kind.INT)]

    def _unnest(self, alias, left):
        items = self.random.choice([left.column(Kind.LIST), "[1, 2]"])
        return f" CROSS JOIN unnest({items}) AS {alias}(item)", [Column("item", Kind.INT)]
