"""Bronze tables and their files. Values are few, so that keys meet, and many are awkward."""

import io
import math
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from generated.expressions import Column, Kind

HOUR = 3600 * 10**6
START = 490_848 * HOUR  # 2025-12-30, so that days, months and years all turn.
INFINITY = 2**63 - 1

FACTS = {
    "id": Kind.INT,
    "k": Kind.INT,
    "v": Kind.INT,
    "s": Kind.TEXT,
    "amount": Kind.TEXT,
    "x": Kind.DOUBLE,
    "t": Kind.TIME,
    "l": Kind.LIST,
    "st": Kind.STRUCT,
}
LOOKUP = {"k": Kind.INT, "w": Kind.INT, "label": Kind.TEXT}

ARROW_TYPES = {
    Kind.INT: pa.int32(),
    Kind.TEXT: pa.string(),
    Kind.DOUBLE: pa.float64(),
    Kind.TIME: pa.timestamp("us"),
    Kind.LIST: pa.list_(pa.int32()),
    Kind.STRUCT: pa.struct({"p": pa.int32(), "q": pa.string()}),
}
WORDS = ["paris", "Paris", "PARIS", "oslo", "Oslo", "", "a|b", "é"]


@dataclass
class Bronze:
    name: str
    kinds: dict
    supersede: bool
    as_of: str | None = None  # Set if its files are snapshots.

    @property
    def table(self):
        return f"bronze.{self.name}"

    @property
    def columns(self):
        return [Column(name, kind) for name, kind in self.kinds.items()]

    def definition(self):
        setting = "supersede" if self.supersede else "append"
        snapshot = {"snapshot": {"as_of": self.as_of}} if self.as_of else {}
        return {"from": f"landing/{self.name}/*.parquet", "on_republish": setting} | snapshot


def random_row(random, age):
    """A row with every column of every table. Most ids and times move on with `age`."""
    days = random.choice([age, age, age, random.randint(-40, 40)])
    time = START + (24 * days + random.randrange(3)) * HOUR
    row = {
        "id": random.randrange(8) + 4 * age * random.randrange(2),
        "k": random.randrange(4),
        "v": random.randint(-3, 12),
        "w": random.randrange(5),
        "s": random.choice(WORDS),
        "label": random.choice(WORDS),
        "amount": "bad" if random.random() < 0.1 else str(random.randrange(9)),
        # Sums of these are exact in any order.
        "x": random.choice([0.0, -0.0, 0.5, 1.5, 1.5, -2.25, 8.0, math.nan, math.inf, -math.inf]),
        "t": random.choice([INFINITY, -INFINITY]) if random.random() < 0.12 else time,
        "l": [random.choice([0, 1, 2, None]) for _ in range(random.randrange(3))],
        "st": {"p": random.choice([0, 1, 2, None]), "q": random.choice(WORDS)},
    }
    return {name: None if random.random() < 0.1 else value for name, value in row.items()}


def parquet(bronze, rows, serial, drift=None):
    """A file's bytes, which `serial` makes unlike any other's. `drift` is one of DRIFTS."""
    types = {name: ARROW_TYPES[kind] for name, kind in bronze.kinds.items()}
    table = pa.Table.from_pylist(rows, pa.schema(types))
    if drift:
        table = drift(table)
    content = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"serial": str(serial)}), content)
    return content.getvalue()


def widen(table):
    return table.set_column(table.column_names.index("k"), "k", table["k"].cast(pa.int64()))


DRIFTS = [
    widen,
    lambda table: table.append_column("extra", table["k"]),
    lambda table: table.rename_columns({"k": "K"}),
    lambda table: table.drop_columns(table.column_names[2]),
    lambda table: table.select(table.column_names[::-1]),
]
