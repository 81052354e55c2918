"""Whole queries, each of which has exactly one right result. Every one has an integer column."""

import itertools

from generated.expressions import (
    KEYS,
    MERGEABLE,
    PLAIN,
    READABLE,
    UNMERGEABLE,
    VALUES,
    Column,
    Kind,
    Scope,
)
from generated.joins import From, Relation, qualified

SET_OPERATIONS = ["UNION ALL"] * 5 + ["UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]
COUNT = Column("count(*)", Kind.INT)


def listed(columns):
    return ", ".join(column.sql for column in columns)


def places(columns):
    return ", ".join(str(place + 1) for place in range(len(columns)))


class Queries:
    """Makes queries over `tables`, most of which read `driver` first.

    New columns are named by `prefix` and a number, so no input may have such a name.
    """

    def __init__(self, random, tables, driver, prefix):
        self.random, self.tables, self.driver = random, tables, driver
        self.names = (f"r{number}" for number in itertools.count())
        self.column_names = (f"{prefix}{number}" for number in itertools.count())

    def query(self, depth=0):
        """A relation whose `sql` has no brackets around it."""
        shapes = {
            self._rows: 18 if depth else 6,
            self._groups: 10,
            self._distinct: 1.5,
            self._window: 3,
            self._distinct_on: 1.5,
            self._grouping_sets: 1,
            self._total: 0.5,
            self._limit: 0.5,
            self._unnest: 1.5,
            self._set_operation: 2,
            self._with: 0 if depth else 2,
        }
        [shape] = self.random.choices(list(shapes), list(shapes.values()))
        return shape(depth)

    def _chance(self, probability):
        return self.random.random() < probability

    def _from(self, depth, bare=True):
        """The text from FROM to the end of WHERE, its scope and its fanout.

        With `bare`, the columns of a single relation may go without its alias.
        """
        first = self.driver
        if depth < 2 and self._chance(0.15):
            first = self.query(depth + 1)
            first.sql = f"({first.sql})"
        others = [table for table in self.tables if table is not self.driver or self._chance(0.2)]
        clause = From(self.random, self.names, first, others)
        for _ in range(self.random.choice([0] * (20 if depth else 7) + [1, 1, 2, 2, 3])):
            clause.join()
        scope = Scope(self.random, clause.columns)
        sql = f"FROM {clause.sql}"
        if self._chance(0.1):
            sql += f" WHERE {self._subquery_condition(scope)}"
        elif self._chance(0.3):
            sql += f" WHERE {scope.condition()}"
        if bare and not clause.joins and self._chance(0.6):
            scope = Scope(self.random, first.columns)
        return sql, scope, clause.fanout

    def _inner(self):
        table, alias = self.random.choice(self.tables), next(self.names)
        return f"FROM {table.sql} AS {alias}", Scope(self.random, qualified(alias, table.columns))

    def _subquery_condition(self, outer):
        source, inner = self._inner()
        mine, theirs = outer.column(Kind.INT), inner.column(Kind.INT)
        negation = self.random.choice(["", "NOT "])
        return self.random.choice(
            [
                f"{mine} {negation}IN (SELECT {theirs} {source} WHERE {inner.condition()})",
                f"{negation}EXISTS (SELECT 1 {source} WHERE {theirs} = {mine})",
                f"{mine} > ANY (SELECT {theirs} {source})",
                f"{mine} >= {self._scalar(outer).sql}",
            ]
        )

    def _scalar(self, outer):
        source, inner = self._inner()
        if self._chance(0.5):
            source += f" WHERE {inner.column(Kind.INT)} = {outer.column(Kind.INT)}"
        value = inner.fill(self.random.choice(["count(*)", "min({INT})", "max({INT})"]))
        return Column(f"(SELECT {value} {source})", Kind.INT)

    def _select(self, items, scope, shadow=0.25):
        """A select list and its columns. Some take the name of an input column, any one."""
        inputs = list(dict.fromkeys(column.sql.split(".")[-1] for column in scope.columns))
        names = []
        for item in items:
            name = item.sql.split(".")[-1]
            if self._chance(shadow):
                name = self.random.choice(inputs)
            if name not in inputs or name in names:
                name = next(self.column_names)
            names.append(name)
        pairs = list(zip(items, names, strict=True))
        sql = ", ".join(f"{item.sql} AS {name}" for item, name in pairs)
        return sql, [Column(name, item.kind) for item, name in pairs]

    def _values(self, scope, kinds=VALUES):
        return [Column(scope.expression(Kind.INT), Kind.INT), *scope.some(kinds, 1, 4)]

    def _keys(self, scope, depth):
        return scope.some(VALUES if depth else KEYS, 1, 2)

    def _aggregates(self, scope, forms):
        found = scope.aggregates(forms)
        return found if any(column.kind == Kind.INT for column in found) else [*found, COUNT]

    def _rows(self, depth):
        source, scope, fanout = self._from(depth)
        items = self._values(scope)
        if self._chance(0.12):
            items.append(self._scalar(scope))
        select, columns = self._select(items, scope)
        return Relation(f"SELECT {select} {source}", columns, fanout)

    def _groups(self, depth):
        source, scope, fanout = self._from(depth)
        keys = self._keys(scope, depth)
        forms = MERGEABLE if self._chance(0.6) else MERGEABLE + 2 * UNMERGEABLE
        hidden = self._chance(0.08)  # A key that the result does not show.
        items = keys[hidden:] + self._aggregates(scope, forms)
        select, columns = self._select(items, scope)
        by = listed(keys) if hidden else self.random.choice(["ALL", places(keys), listed(keys)])
        having = self.random.choice([""] * 10 + [" HAVING count(*) > 1", " HAVING count(*) < 3"])
        return Relation(f"SELECT {select} {source} GROUP BY {by}{having}", columns, fanout)

    def _grouping_sets(self, depth):
        source, scope, fanout = self._from(depth, bare=False)
        keys = scope.some(PLAIN, 2, 3)
        if self._chance(0.3):
            text = scope.column(Kind.TEXT)
            keys = [Column(f"md5({text})", Kind.TEXT), Column(text, Kind.TEXT)]
        level = Column(f"grouping({keys[0].sql})", Kind.INT)
        select, columns = self._select([*keys, level, *scope.aggregates(MERGEABLE)], scope)
        sets = f"GROUPING SETS (({listed(keys)}), ({keys[-1].sql}), ())"
        by = self.random.choice([f"ROLLUP ({listed(keys)})", f"CUBE ({listed(keys)})", sets])
        return Relation(f"SELECT {select} {source} GROUP BY {by}", columns, fanout)

    def _total(self, depth):
        source, scope, _ = self._from(depth, bare=False)
        items = self._aggregates(scope, MERGEABLE + UNMERGEABLE)
        if self._chance(0.4):  # An aggregate in a subquery that belongs to the query around it.
            items = [Column(scope.fill("(SELECT max({INT}))"), Kind.INT)]
        select, columns = self._select(items, scope)
        return Relation(f"SELECT {select} {source}", columns)

    def _distinct(self, depth):
        source, scope, fanout = self._from(depth)
        items = [*self._keys(scope, depth), Column(scope.fill("({INT} % 2)"), Kind.INT)]
        select, columns = self._select(items, scope)
        return Relation(f"SELECT DISTINCT {select} {source}", columns, fanout)

    def _distinct_on(self, depth):
        source, scope, fanout = self._from(depth)
        items = self._values(scope, PLAIN)
        select, columns = self._select(items, scope, shadow=0.6)
        on = self.random.choice(items + columns).sql
        sql = f"SELECT DISTINCT ON ({on}) {select} {source} ORDER BY {places(items)}"
        return Relation(sql, columns, fanout)

    def _limit(self, depth):
        source, scope, _ = self._from(depth)
        select, columns = self._select(self._values(scope, PLAIN), scope)
        limit = self.random.choice(["LIMIT 3", "LIMIT 4 OFFSET 1"])
        return Relation(f"SELECT {select} {source} ORDER BY {places(columns)} {limit}", columns)

    def _partition(self, items):
        return self.random.sample(items, self.random.choice([0, 1, 1, 1, 1, 2]))

    def _window(self, depth):
        source, scope, fanout = self._from(depth, bare=False)
        items = self._values(scope, PLAIN)
        # Rows that tie in this order are alike in all that is shown, so any of them will do.
        order = f"ORDER BY {listed(self.random.sample(items, len(items)))}"
        keys = self._partition(items)
        partition = f"PARTITION BY {listed(keys)} " if keys else ""
        number = items[0].sql
        ranked = f"row_number() OVER ({partition}{order})"
        window = self.random.choice(
            [
                ranked,
                f"rank() OVER ({partition}ORDER BY {number} DESC)",
                f"count(*) OVER ({partition})",
                f"max({number}) OVER ({partition})",
                f"lag({number}) OVER ({partition}{order})",
                f"(sum({number}) OVER ({partition}{order} ROWS 1 PRECEDING))::BIGINT",
            ]
        )
        if self._chance(0.35):
            source += f" QUALIFY {ranked} <= {self.random.randint(1, 2)}"
        else:
            items.append(Column(window, Kind.INT))
        select, columns = self._select(items, scope)
        return Relation(f"SELECT {select} {source}", columns, fanout)

    def _unnest(self, depth):
        source, scope, fanout = self._from(depth)
        select, columns = self._select(self._values(scope, PLAIN), scope)
        taken = {column.sql for column in columns}
        if self._chance(0.5) and not taken & {"p", "q"}:
            item = f"unnest({scope.column(Kind.STRUCT)})"
            made = [Column("p", Kind.INT), Column("q", Kind.TEXT)]
        else:
            item, made = self._select([Column(scope.fill("unnest({LIST})"), Kind.INT)], scope, 0)
        return Relation(f"SELECT {item}, {select} {source}", made + columns, fanout)

    def _set_operation(self, depth):
        source, scope, fanout = self._from(depth + 1)
        select, columns = self._select(self._values(scope, PLAIN)[:3], scope)
        sql = f"SELECT {select} {source}"
        for _ in range(self.random.choice([1, 1, 1, 2])):
            source, scope = self._inner()
            items = ", ".join(scope.expression(column.kind) for column in columns)
            sql += f" {self.random.choice(SET_OPERATIONS)} SELECT {items} {source}"
        return Relation(sql, columns, fanout)

    def _with(self, depth):
        """A chain of common table expressions, each of which may be read several times."""
        outer = self.tables, self.driver
        steps = []
        for _ in range(self.random.randint(1, 3)):
            body, name = self.query(depth + 1), next(self.names).replace("r", "w")
            hint = self.random.choice(["", "", "MATERIALIZED ", "NOT MATERIALIZED "])
            steps.append(f"{name} AS {hint}({body.sql})")
            readable = [column for column in body.columns if column.kind in READABLE]
            self.driver = Relation(name, readable, body.fanout)
            self.tables = [*self.tables, self.driver, self.driver]
        result = self.query(depth + 1)
        self.tables, self.driver = outer
        return Relation(f"WITH {', '.join(steps)} {result.sql}", result.columns, result.fanout)
