"""The tables of a generated project."""

import re
from dataclasses import dataclass, field

from generated.data import FACTS, LOOKUP, Bronze
from generated.expressions import LACKING, PLAIN, READABLE, Column, Kind, Scope
from generated.joins import MAX_FANOUT, Relation
from generated.queries import Queries
from generated.shapes import ROW_WISE, ShapedQueries
from generated.snapshots import AS_OF, random_key

UNIQUE = [
    {"key": ["id"], "keep": "first"},
    {"key": ["id"], "keep": "last"},
    {"key": ["id"], "keep": "last", "order_by": ["t"]},
    {"key": ["id"], "keep": "first", "order_by": ["v DESC"]},
    {"key": ["id"], "keep": "last", "delete_when": "k = 3"},
    {"key": ["id"], "keep": "last", "order_by": ["t"], "delete_when": "v > 8"},
    {"key": ["k", "s"], "keep": "last"},
    {"key": ["x"], "keep": "last", "order_by": ["v", "t DESC"]},
    {"key": ["id"], "keep": "last", "history": True},
    {"key": ["id"], "keep": "last", "history": True, "order_by": ["t"]},
]
PARTITIONS = {
    Kind.INT: ["{}", "bucket(2, {})", "truncate(4, {})"],
    Kind.TEXT: ["{}", "bucket(2, {})"],
    Kind.NOCASE: ["{}"],
    Kind.TIME: ["month({})", "day({})"],
    Kind.BOOL: ["{}"],
}


@dataclass
class Model:
    """A silver or gold table. It has either `sql`, or `source` and `select`."""

    table: str
    columns: list
    sql: str | None = None
    source: str | None = None
    select: dict = field(default_factory=dict)
    lookup: str | None = None  # A table that is joined on k, under the alias "found".
    casts: bool = False  # Whether it has a column n, cast from text that may be no number.
    rules: list = field(default_factory=list)
    unique: dict | None = None
    partition_by: list = field(default_factory=list)
    fanout: int = 0
    shape: str | None = None  # Of `sql`, if ShapedQueries made it.
    merge_on_read: bool = False
    explodes: bool = False  # Whether it has a row for each element of l, as "item".
    snapshots: bool = False  # Whether its source's files are snapshots.

    @property
    def path(self):
        return self.table.replace(".", "/") + ".yml"

    def definition(self):
        keys = {
            "sql": self.sql,
            "from": self.source,
            "explode": self.explodes and "l AS item",
            "lookup": self.lookup and [{"table": self.lookup, "as": "found", "on": ["k"]}],
            "select": self.select | ({"n": "amount::INTEGER"} if self.casts else {}),
            "rules": self.rules,
            "unique": self.unique,
            "partition_by": self.partition_by,
            "write_mode": self.merge_on_read and "merge-on-read",
        }
        return {key: value for key, value in keys.items() if value}

    def reads(self, table):
        text = f"{self.sql} {self.source} {self.lookup}".replace('"', "")
        return bool(re.search(rf"\b{re.escape(table)}\b", text))

    def relation(self):
        readable = [column for column in self.columns if column.kind in READABLE]
        return Relation(self.table, readable, self.fanout)


class Design:
    """Bronze tables, and models in an order in which each comes after what it reads."""

    def __init__(self, random, sources=False):
        """With `sources`, it also has snapshots and an exploded list."""
        self.random = random
        self.bronze, self.models = [], []
        self.readable = []  # What a query may read.
        self.lookup = None
        self.shaped = random.choice([0, 0.5, 1])  # The chance that a query has a promised shape.
        if self._chance(0.35 + 0.25 * self.shaped):
            self._add_lookup()
        if self._chance(0.8 if self.shaped and not self.lookup else 0.25):
            self._add_facts("b", silver=0.3)
        self._add_facts("a", silver=0.75)
        facts = self.readable[-1]
        if facts.sql.startswith("silver") and self._chance(0.2):
            self._add_refinement(facts)
        if sources:
            self._add_elements(self.random.choice([facts, Relation("bronze.a", facts.columns)]))
            if self._chance(0.4):
                self._add_refinement(self.readable[-1], "silver.parts")
            self._add_snapshots()
        for number in range(3):
            self._add_query(number, facts)

    def edit(self):
        """Changes the rules, key, partitioning or write mode of a model, and returns it."""
        model = self.random.choice([model for model in self.models if model.table != self.lookup])
        edits = [self._choose_rules, self._choose_partitions, self._switch_write_mode]
        if ruled := [model for model in self.models if model.rules and self._chance(0.6)]:
            model, edits = self.random.choice(ruled), [self._choose_rules, *3 * [self._edit_rule]]
        elif model.source:
            edits.append(self._choose_unique)
        self.random.choice(edits)(model)
        return model

    def _chance(self, probability):
        return self.random.random() < probability

    def _add(self, model):
        model.merge_on_read = self._chance(0.35)
        self.models.append(model)
        if model.fanout <= MAX_FANOUT:
            self.readable.append(model.relation())

    def _add_lookup(self):
        bronze = Bronze("c", LOOKUP, supersede=self._chance(0.5))
        self.bronze.append(bronze)
        self.lookup = "silver.c"
        select = {name: name for name in LOOKUP}
        unique = {"key": ["k"], "keep": "last"}
        self._add(Model(self.lookup, bronze.columns, None, bronze.table, select, unique=unique))

    def _add_facts(self, name, silver):
        has_silver = self._chance(silver)
        bronze = Bronze(name, FACTS, supersede=self._chance(0.5))
        self.bronze.append(bronze)
        view = self.random.choice(["", "", "", "$all", "$current"])
        self.readable.append(Relation(f'bronze."{name}{view}"', bronze.columns))
        if not has_silver:
            return
        columns = [column for column in bronze.columns if column.sql != "amount"]
        select = {column.sql: f"{name}.{column.sql}" for column in columns}
        model = Model(f"silver.{name}", columns, source=bronze.table, select=select)
        self._compute(model, [Column(select[column.sql], column.kind) for column in columns])
        self._look_up(model, 0.6)
        if self._chance(0.25):
            model.select["token"] = f"md5({name}.id::VARCHAR)"  # A key in no order.
            model.columns.append(Column("token", Kind.TEXT))
        if self._chance(0.4):
            model.casts = True
            model.columns.append(Column("n", Kind.INT))
        self._choose_unique(model)
        self._finish(model, rules=0.6)

    def _add_refinement(self, facts, table="silver.refined"):
        columns = facts.columns[:6]
        alias = facts.sql.split(".")[1]
        select = {column.sql: f"{alias}.{column.sql}" for column in columns}
        model = Model(table, columns, source=facts.sql, select=select, fanout=facts.fanout)
        self._compute(model, [Column(select[column.sql], column.kind) for column in columns])
        self._look_up(model, 0.3)
        self._choose_unique(model)
        self._finish(model, rules=0.6)

    def _add_elements(self, parent):
        source = parent.sql if parent.sql.startswith("silver") else "bronze.a"
        columns = [column for column in parent.columns if column.sql != "amount"][:6]
        select = {column.sql: f"{source.split('.')[1]}.{column.sql}" for column in columns}
        columns = [*columns, Column("item", Kind.INT)]
        model = Model("silver.elements", columns, source=source, select=select | {"item": "item"})
        model.explodes, model.fanout = True, 1
        self._look_up(model, 0.3)
        self._choose_unique(model)
        self._finish(model, rules=0.6)

    def _add_snapshots(self):
        bronze = Bronze("s", FACTS, supersede=self._chance(0.5), as_of=AS_OF)
        self.bronze.append(bronze)
        columns = [column for column in bronze.columns if column.sql != "amount"][:6]
        select = {column.sql: f"s.{column.sql}" for column in columns}
        model = Model("silver.s", columns, source=bronze.table, select=select, snapshots=True)
        self._choose_unique(model)
        self._finish(model, rules=0.6)

    def _look_up(self, model, chance):
        if self.lookup and self._chance(chance):
            model.lookup = self.lookup
            model.select["w"] = "found.w"
            model.columns.append(Column("w", Kind.INT))

    def _compute(self, model, inputs):
        for number, item in enumerate(Scope(self.random, inputs).some(PLAIN + LACKING, 0, 3)):
            model.select[f"e{number}"] = item.sql
            model.columns.append(Column(f"e{number}", item.kind))

    def _add_query(self, number, facts):
        driver = self.random.choice([facts, facts, self.readable[-1], *self.readable[-2:]])
        setting = self.random, list(self.readable), driver, "cdf"[number]
        if self._chance(self.shaped):
            shape, query = ShapedQueries(*setting).shaped()
        else:
            shape, query = None, Queries(*setting).query()
        after_gold = any(model.table.startswith("gold") for model in self.models)
        silver = 0.6 if shape in ROW_WISE else 0.25
        layer = "silver" if not after_gold and self._chance(silver) else "gold"
        model = Model(f"{layer}.m{number}", query.columns, query.sql, fanout=query.fanout)
        model.shape = shape
        if shape in ROW_WISE and layer == "silver" and self._chance(0.5):
            self._choose_query_key(model)
        self._finish(model, rules=0.5 if shape in ROW_WISE else 0.1 if shape else 0.25)

    def _finish(self, model, rules):
        if self._chance(rules):
            self._choose_rules(model)
        if self._chance(0.25):
            self._choose_partitions(model)
        self._add(model)

    def _choose_unique(self, model):
        if model.source == "silver.elements":
            return  # Values break ties among one row's elements.
        if model.snapshots:
            model.unique = random_key(self.random)
            return
        # Only bronze says when a row came, which a history with no order needs.
        dated = model.source.startswith("bronze") and not model.explodes
        usable = UNIQUE if dated else UNIQUE[:-2] + UNIQUE[-1:]
        model.unique = self.random.choice(usable) if self._chance(0.55) else None
        if model.unique and model.unique["key"] == ["id"] and "token" in model.select:
            model.unique = model.unique | {"key": ["token"]}

    def _choose_query_key(self, model):
        if any(column.kind not in PLAIN for column in model.columns):
            return  # Values break ties, and the other kinds sort as they are stored.
        key, order = (self.random.choice(model.columns).sql for _ in range(2))
        model.unique = {"key": [key], "keep": self.random.choice(["first", "last"])}
        if self._chance(0.5):
            model.unique["order_by"] = [order + self.random.choice(["", " DESC"])]
        if model.unique["keep"] == "last" and self._chance(0.4):
            model.unique["delete_when"] = Scope(self.random, model.columns).fill("{INT} % 4 = 1")

    def _switch_write_mode(self, model):
        model.merge_on_read = not model.merge_on_read

    def _choose_partitions(self, model):
        column = self.random.choice([c for c in model.columns if c.kind in PARTITIONS])
        model.partition_by = [self.random.choice(PARTITIONS[column.kind]).format(column.sql)]

    def _choose_rules(self, model):
        fixable = any(column.kind == Kind.INT and column.sql != "n" for column in model.columns)
        actions = ["fix"] * fixable + ["quarantine", "drop", "flag"]
        model.rules = [self._rule(model, action) for action in actions if self._chance(0.5)]

    def _edit_rule(self, model):
        place = self.random.randrange(len(model.rules))
        model.rules[place] = self._rule(model, model.rules[place]["then"])

    def _rule(self, model, action):
        scope = Scope(self.random, [column for column in model.columns if column.sql != "n"])
        rare = scope.fill(self.random.choice(["{INT} = {n}", "{INT} % 4 = 2", "{INT} > 9"]))
        when = scope.condition() if action in ("fix", "flag") or self._chance(0.2) else rare
        rule = {"name": f"to_{action}", "when": when, "then": action}
        if action == "fix":
            rule["set"] = {scope.column(Kind.INT): scope.fill("coalesce({INT} % 3, {n})")}
        return rule
