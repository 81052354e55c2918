"""Typed expressions. None can fail on any row, and each gives one result for one input."""

from dataclasses import dataclass, replace
from enum import Enum, auto


class Kind(Enum):
    INT = auto()
    TEXT = auto()
    DOUBLE = auto()
    TIME = auto()
    LIST = auto()
    STRUCT = auto()
    BOOL = auto()
    HUGE = auto()  # Stored as DECIMAL(38, 0).
    SMALL = auto()  # Stored as INTEGER.
    INTERVAL = auto()  # Stored as text, as are the next three.
    CLOCK = auto()
    UUID = auto()
    ENUM = auto()
    NOCASE = auto()  # Stored without its collation.
    INEXACT = auto()  # Its last digits depend on the order of the rows.


# The types that the formats lack.
LACKING = [Kind.HUGE, Kind.SMALL, Kind.INTERVAL, Kind.CLOCK, Kind.UUID, Kind.ENUM]

# What one model may read of another. The rest are only compared.
READABLE = {Kind.INT, Kind.TEXT, Kind.DOUBLE, Kind.TIME, Kind.LIST, Kind.STRUCT, Kind.BOOL}
READABLE |= set(LACKING)

# Where the engine may show any one of several equal values, the form in which they are compared.
CANONICAL = {Kind.NOCASE: "lower({})", Kind.INTERVAL: "epoch({}::INTERVAL)"}
CANONICAL |= dict.fromkeys([Kind.CLOCK, Kind.UUID, Kind.ENUM], "{}::VARCHAR")


@dataclass(frozen=True)
class Column:
    """A column's name, or any expression, and its kind."""

    sql: str
    kind: Kind


# In a template, {INT} is some column of that kind, and {n} a small number.
FORMS = {
    Kind.INT: [
        "({INT} % 3)",
        "({INT} + {INT})",
        "({INT} // 2)",
        "(-{INT})",
        "coalesce({INT}, {n})",
        "nullif({INT}, {n})",
        "(CASE WHEN {INT} > {n} THEN {INT} ELSE 0 END)",
        "length({TEXT})",
        "year({TIME})",
        "month({TIME})",
        "len({LIST})",
        "({LIST})[1]",
        "({STRUCT}).p",
        "({HUGE} // 2 * 2)::BIGINT",
        "(~{SMALL})::BIGINT",
        "epoch({INTERVAL} * 2)::BIGINT",
    ],
    Kind.TEXT: [
        "lower({TEXT})",
        "left({TEXT}, 1)",
        "coalesce({TEXT}, 'none')",
        "md5({TEXT})",
        "md5({TEXT} || '|' || {INT})",
        "md5(concat({INT}, {TEXT}))",
        "md5(concat_ws('|', {TEXT}, {INT}, {TIME}))",
        "strftime({TIME}, '%Y-%m')",
        "strftime({TIME}, '%d')",
        "({STRUCT}).q",
        "(typeof({UUID}) || typeof({CLOCK}))",
        "greatest({ENUM}, {ENUM})::VARCHAR",
    ],
    Kind.DOUBLE: ["(-{DOUBLE})", "({DOUBLE} * 0)", "({DOUBLE} + {INT})", "floor({DOUBLE})"],
    Kind.TIME: [
        "{TIME}::DATE",
        "date_trunc('month', {TIME})",
        "date_trunc('day', {TIME})",
        "date_trunc('week', {TIME})",
        "({TIME} + INTERVAL 23 HOUR)",
    ],
    Kind.LIST: ["[{INT}, {n}]", "list_sort({LIST})", "list_transform({LIST}, lambda e: e + {INT})"],
    Kind.STRUCT: ["struct_pack(p := {INT}, q := {TEXT})"],
    Kind.BOOL: [
        "({INT} > {n})",
        "({INT} <> {n})",
        "({INT} % 2 = 0)",
        "({INT} IS NOT NULL)",
        "({INT} NOT IN (1, {n}))",
        "({INT} >= {INT} OR {TEXT} IS NULL)",
        "({TEXT} >= 'Paris')",
        "({TEXT} COLLATE NOCASE = 'paris')",
        "({DOUBLE} > 1)",
        "({DOUBLE} <> 0)",
        "({TIME} >= TIMESTAMP '2025-12-31')",
        "({TIME}::DATE < DATE '2026-01-02')",
        "(year({TIME}) IS DISTINCT FROM 2026)",
    ],
    Kind.HUGE: ["({INT}::HUGEINT)"],
    Kind.SMALL: ["(abs({INT} % 200)::UTINYINT)"],
    Kind.CLOCK: ["(TIME '08:00' + to_hours({INT} % 5))"],
    Kind.UUID: ["(md5({TEXT})::UUID)"],
    Kind.ENUM: ["(if({INT} > {n}, 'high', 'low')::ENUM('low', 'high'))"],
    Kind.NOCASE: ["({TEXT} COLLATE NOCASE)"],
    Kind.INTERVAL: ["(to_days(abs({INT} % 2)::INT) + to_hours(24 * abs({INT} % 2)))"],
}

# How to get a kind from a scope that has no column of it.
STAND_INS = {
    Kind.INT: "({n} + 0)",
    Kind.TEXT: "('k' || {INT} % 3)",
    Kind.DOUBLE: "({INT} / 2)",
    Kind.TIME: "(TIMESTAMP '2025-12-30' + to_days(({INT} % 40)::INT))",
    Kind.LIST: "[{INT}, 1]",
    Kind.STRUCT: "struct_pack(p := {INT}, q := 'q')",
}

MERGEABLE = [
    Column("count(*)", Kind.INT),
    Column("count({TEXT})", Kind.INT),
    Column("count(*) FILTER ({INT} > {n})", Kind.INT),
    Column("sum({INT})", Kind.HUGE),
    Column("sum({INT}) FILTER ({INT} > {n})", Kind.HUGE),
    Column("sum({DOUBLE})", Kind.DOUBLE),
    Column("min({INT})", Kind.INT),
    Column("max({INT})", Kind.INT),
    Column("max({TEXT})", Kind.TEXT),
    Column("min({TEXT} COLLATE NOCASE)", Kind.NOCASE),
    Column("max({DOUBLE})", Kind.DOUBLE),
    Column("min({TIME})", Kind.TIME),
    Column("max({ENUM})", Kind.ENUM),
    Column("max({INTERVAL} * 9)", Kind.INTERVAL),
    Column("sum({HUGE})", Kind.HUGE),
    Column("bool_or({INT} > {n})", Kind.BOOL),
    Column("bool_and({INT} > {n})", Kind.BOOL),
]
UNMERGEABLE = [
    Column("sum({INT})::BIGINT", Kind.INT),
    Column("count(DISTINCT {INT})", Kind.INT),
    Column("sum(DISTINCT {INT})", Kind.HUGE),
    Column("(max({INT}) - min({INT}))", Kind.INT),
    Column("avg({INT})", Kind.INEXACT),
    Column("stddev_pop({INT})", Kind.INEXACT),
    Column("median({INT})", Kind.DOUBLE),
    Column("max({INT}, 2)", Kind.LIST),
    Column("list_sort(list(DISTINCT {INT}))", Kind.LIST),
    Column("array_to_string(list_sort(list({TEXT})), ',')", Kind.TEXT),
]
# Those that rows can be taken out of again, and what is computed from them.
ADDITIVE = [
    *MERGEABLE[:6],
    Column("sum({INT})::BIGINT", Kind.INT),
    Column("avg({INT})", Kind.INEXACT),
    Column("avg({DOUBLE})", Kind.INEXACT),
    Column("avg({INT}) FILTER ({INT} > {n})", Kind.INEXACT),
    Column("var_samp({INT})", Kind.INEXACT),
    Column("var_pop({INT} / 4)", Kind.INEXACT),
    Column("stddev_samp({INT})", Kind.INEXACT),
    Column("(sum({INT}) / nullif(sum({INT}), 0))", Kind.INEXACT),
    Column("(sum({INT}) / count(*))", Kind.INEXACT),
]

PLAIN = [Kind.INT] * 5 + [Kind.TEXT] * 3 + [Kind.TIME] * 3 + [Kind.DOUBLE] * 2
VALUES = [*PLAIN, Kind.BOOL, Kind.LIST, Kind.STRUCT, *LACKING]
KEYS = [*VALUES, Kind.NOCASE, Kind.NOCASE, Kind.INTERVAL]


class Scope:
    """Makes expressions over some columns."""

    def __init__(self, random, columns):
        self.random = random
        self.columns = [column for column in columns if column.kind in READABLE]

    def column(self, kind):
        found = [column.sql for column in self.columns if column.kind == kind]
        if found:
            return self.random.choice(found)
        return self.fill(STAND_INS.get(kind) or self.random.choice(FORMS[kind]))

    def expression(self, kind):
        if kind != Kind.BOOL and self.random.random() < 0.55:
            return self.column(kind)
        return self.fill(self.random.choice(FORMS[kind]))

    def condition(self):
        return self.expression(Kind.BOOL)

    def some(self, kinds, least, most):
        """Between `least` and `most` expressions, or fewer where two came out the same."""
        chosen = self.random.choices(kinds, k=self.random.randint(least, most))
        return list(dict.fromkeys(Column(self.expression(kind), kind) for kind in chosen))

    def aggregates(self, forms):
        chosen = self.random.sample(forms, self.random.randint(1, 3))
        return [replace(form, sql=self.fill(form.sql)) for form in chosen]

    def fill(self, template):
        return template.format_map(self)

    def __getitem__(self, placeholder):
        return self.random.randrange(5) if placeholder == "n" else self.column(Kind[placeholder])
