"""Queries that Cupel promises to keep up to date without a rebuild. Each is so by construction."""

from generated.expressions import ADDITIVE, MERGEABLE, PLAIN, UNMERGEABLE, Column, Kind, Scope
from generated.joins import KEY_KINDS, MAX_FANOUT, SIDES, Relation, qualified
from generated.queries import Queries, listed, places

# The shapes in which no rows meet. These may have rules and a key as well.
ROW_WISE = {"rows", "union all", "unnest"}
OVER_FULL_JOIN = {"rows", "unnest", "total", "grouping sets", "top groups"}
WEIGHTS = {
    "rows": 7,
    "union all": 1.5,
    "unnest": 1,
    "distinct": 1,
    "window": 2,
    "groups": 4,
    "total": 1.5,
    "grouping sets": 1.5,
    "top groups": 1.5,
}


class ShapedQueries(Queries):
    """Every FROM clause is a chain of joins on equalities, and may have IN or EXISTS after it.

    Three cases may rebuild all the same: a join on an aggregate's value or an unnested element, a
    table that one part of a UNION ALL joins and another reads too, and a FULL JOIN that is beside
    another join, or under a shape outside OVER_FULL_JOIN.
    """

    promised = True

    def shaped(self):
        """The name of a shape, and a query that has it. The name is None if it may rebuild."""
        [shape] = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        query = getattr(self, "_" + shape.replace(" ", "_"))(0)
        if " FULL " in query.sql:
            joins = sum(query.sql.count(word) for word in (" JOIN ", "EXISTS ", " IN (SELECT"))
            self.promised &= joins == 1 and shape in OVER_FULL_JOIN
        return shape if self.promised else None, query

    def _from(self, depth, bare=True):
        first = self.driver if not depth else self.random.choice(self.tables)
        alias = next(self.names)
        sql, columns = f"FROM {first.sql} AS {alias}", qualified(alias, first.columns)
        fanout, unread = first.fanout, [t for t in self.tables if t is not first and not t.fanout]
        self.random.shuffle(unread)
        for _ in range(self.random.choice([0, 0, 1] if depth else [0, 1, 1, 1, 2, 2])):
            if not unread or fanout >= MAX_FANOUT:
                break
            join, more = self._join(Scope(self.random, columns), unread.pop())
            sql, columns, fanout = sql + join, columns + more, fanout + bool(more)
        if self._chance(0.08):
            alias, items = next(self.names), Scope(self.random, columns).column(Kind.LIST)
            sql += f" CROSS JOIN unnest({items}) AS {alias}(item)"
            columns = [*columns, Column(f"{alias}.item", Kind.INT)]
        scope = Scope(self.random, columns)
        conditions = [scope.condition()] if self._chance(0.25) else []
        if unread and self._chance(0.25):
            conditions.append(self._membership(scope, unread.pop()))
        return sql + (" WHERE " + " AND ".join(conditions) if conditions else ""), scope, fanout

    def _join(self, left, other):
        """The text of a join, and the columns that it adds."""
        side = self.random.choice([*SIDES, "SEMI", "ANTI"])
        if self._chance(0.15):
            other = self._summary(other)
        alias = next(self.names)
        columns = qualified(alias, other.columns)
        on = self._equalities(left, Scope(self.random, columns))
        shown = [] if side in ("SEMI", "ANTI") else columns
        return f" {side} JOIN {other.sql} AS {alias} ON {on}", shown

    def _summary(self, table):
        scope = Scope(self.random, table.columns)
        items = scope.fill("{INT} AS mark, count(*) AS hits, max({INT}) AS most")
        columns = [Column(name, Kind.INT) for name in ("mark", "hits", "most")]
        return Relation(f"(SELECT {items} FROM {table.sql} GROUP BY 1)", columns)

    def _key(self, scope, kind):
        plain = [column for column in scope.columns if not column.sql.endswith((".hits", ".most"))]
        if plain != scope.columns and self._chance(0.15):
            self.promised = False
            return scope.column(kind)
        key = Scope(self.random, plain).column(kind)
        # Where the scope has no column of that kind, the key may be made of constants alone.
        self.promised &= ".item" not in key and any(column.sql in key for column in plain)
        return key

    def _equalities(self, left, right):
        kinds = self.random.choices(KEY_KINDS, k=self.random.choice([1, 1, 1, 1, 2]))
        terms = [f"{self._key(left, kind)} = {self._key(right, kind)}" for kind in kinds]
        if self._chance(0.2):
            terms.append(self.random.choice([left, right]).condition())
        return " AND ".join(terms)

    def _membership(self, outer, table):
        alias = next(self.names)
        inner = Scope(self.random, qualified(alias, table.columns))
        source = f"FROM {table.sql} AS {alias}"
        if self._chance(0.35):
            return f"{self._key(outer, Kind.INT)} IN (SELECT {inner.column(Kind.INT)} {source})"
        negation = self.random.choice(["", "NOT "])
        return f"{negation}EXISTS (SELECT 1 {source} WHERE {self._equalities(outer, inner)})"

    def _keys(self, scope, depth):
        return scope.some(PLAIN, 1, 2)

    def _rows(self, depth):
        source, scope, fanout = self._from(depth)
        items = self._values(scope) if self._chance(0.3) else self._values(scope, PLAIN)
        select, columns = self._select(items, scope)
        return Relation(f"SELECT {select} {source}", columns, fanout)

    def _union_all(self, depth):
        source, scope, fanout = self._from(depth)
        select, columns = self._select(self._values(scope, PLAIN)[:3], scope)
        sql, sources = f"SELECT {select} {source}", [source]
        for _ in range(self.random.choice([1, 1, 2])):
            source, scope, more = self._from(depth + 1)
            items = ", ".join(scope.expression(column.kind) for column in columns)
            sql, fanout = f"{sql} UNION ALL SELECT {items} {source}", max(fanout, more)
            sources.append(source)
        reads = [[table for table in self.tables if f"{table.sql} " in part] for part in sources]
        joined = [table for part in reads if len(part) > 1 for table in part]
        if any(sum(table in part for part in reads) > 1 for table in joined):
            self.promised = False
        return Relation(sql, columns, fanout)

    def _partition(self, items):
        return self.random.sample(items, min(len(items), self.random.choice([1, 1, 1, 2])))

    def _grouped(self, depth, forms):
        source, scope, fanout = self._from(depth)
        keys = self._keys(scope, depth)
        select, columns = self._select(keys + self._aggregates(scope, forms), scope)
        having = self.random.choice([""] * 10 + [" HAVING count(*) > 1", " HAVING count(*) < 3"])
        sql = f"SELECT {select} {source} GROUP BY {places(keys)}{having}"
        return Relation(sql, columns, fanout), keys

    def _groups(self, depth):
        forms = self.random.choice([ADDITIVE, ADDITIVE + MERGEABLE, MERGEABLE + UNMERGEABLE])
        return self._grouped(depth, forms)[0]

    def _top_groups(self, depth):
        groups, keys = self._grouped(depth, ADDITIVE)
        measure = [column.kind for column in groups.columns].index(Kind.INT, len(keys)) + 1
        groups.sql += f" ORDER BY {measure} DESC, {places(keys)} LIMIT 3"
        return groups

    def _total(self, depth):
        source, scope, _ = self._from(depth)
        select, columns = self._select(self._aggregates(scope, ADDITIVE), scope)
        return Relation(f"SELECT {select} {source}", columns)

    def _grouping_sets(self, depth):
        source, scope, fanout = self._from(depth)
        keys = scope.some(PLAIN, 2, 2)
        level = Column(f"grouping({keys[0].sql})", Kind.INT)
        select, columns = self._select([*keys, level, *scope.aggregates(ADDITIVE)], scope)
        sets = f"GROUPING SETS (({listed(keys)}), ({keys[-1].sql}), ())"
        by = self.random.choice([f"ROLLUP ({listed(keys)})", f"CUBE ({listed(keys)})", sets])
        return Relation(f"SELECT {select} {source} GROUP BY {by}", columns, fanout)
