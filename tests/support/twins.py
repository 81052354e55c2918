"""One project twice, run by each engine, and a table of values on which engines tend to differ."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa

from support.project import Project
from support.stack import configure

NAN, INF = float("nan"), float("inf")
MOMENTS = [
    dt.datetime(2026, 1, 31, 23, 59, 59, 999999),
    dt.datetime(2026, 1, 31, 10, 0),
    dt.datetime(1969, 12, 31, 23, 59, 58, 500000),
    None,
    dt.datetime(2024, 2, 29, 0, 0, 10, 120),
    dt.datetime(2027, 1, 1, 12, 30, 20),
    dt.datetime(2026, 3, 9, 2, 30),
    dt.datetime(2026, 2, 1),
]
DOCUMENT = '{"a": "x\\"é", "a b": true, "n": 12.50, "o": {"k":1}, "l": [1, null]}'.replace(
    ": ", ":"
)
VALUES = pa.table(
    {
        "id": pa.array(range(1, 9), pa.int32()),
        "i": pa.array([1, 7, -7, None, 0, 25, -1, 2], pa.int32()),
        "big": [2**62, 2**62, 2**62, None, 0, -5, 2**31, 2**62],
        "d": [2.5, 1.005, -0.5, None, NAN, INF, 3.5, 0.1 + 0.2],
        "f": pa.array([2.5, 0.1, NAN, None, NAN, 1, -1, 0], pa.float32()),
        "m": pa.array(
            [v and Decimal(v) for v in ("2.50", "-2.50", "0.05", None, "0", "99.99", "-0.45", "1")],
            pa.decimal128(10, 2),
        ),
        "b": [True, False, True, None, False, True, None, True],
        "s": ["a", "a,b,c", "", None, "  é BÜ\t ", "it's 100%", "abc", "12"],
        "number": ["12", " 1.5 ", "-2.5", None, "1e2", "1d", "inf", "yes"],
        "moment": [
            "2026-01-31",
            "2026-01-31T05:06:07Z",
            "2026-01-31 05:06:07.1234567+02:00",
            None,
            "2026/1/5",
            "2026-02-30",
            "soon",
            "2026-01-31 05:06",
        ],
        "ts": pa.array(MOMENTS, pa.timestamp("us")),
        "tz": pa.array(MOMENTS, pa.timestamp("us", "UTC")),
        "day": [moment and moment.date() for moment in MOMENTS],
        "l": [[1, None, 3], [], [3, 2], None, [None], [9], [0, 0], [5, 4]],
        "r": [{"x": 1, "y": "a"}, {"x": None, "y": None}, None, None, *[{"x": 2, "y": "b"}] * 4],
        "j": [DOCUMENT, "{}", '{"a":null,"n":"3"}', None, "[]", '{"a":1}', '{"l":[]}', "1"],
    }
)


def _comparable(value):
    """Sums of doubles depend on their order in the last digits."""
    return f"{value + 0:.12g}" if isinstance(value, float) else repr(value)


def differences(first, second, table):
    """The columns in which two projects' tables differ, with each side's own values."""
    query = f"SELECT COLUMNS(c -> c <> '_ingested_at') FROM {table} ORDER BY ALL"
    ours, theirs = first.sql(query), second.sql(query)
    assert ours or table.endswith("_quarantine"), f"{table} is empty"
    if len(ours) != len(theirs):
        return {"rows": (ours, theirs)}
    found = {}
    for a, b in zip(ours, theirs, strict=True):
        for column in a:
            if _comparable(a[column]) != _comparable(b[column]):
                found.setdefault(column, []).append((a[column], b[column]))
    return found


class Twins:
    def __init__(self, folder, trino):
        self.embedded = Project.create(folder / "embedded")
        self.cluster = configure(Project.create(folder / "cluster"), engine={"trino": trino.url})
        self.both = (self.embedded, self.cluster)

    def write(self, path, content):
        for project in self.both:
            project.write(path, content)

    def land(self, name, content):
        for project in self.both:
            project.land(name, content)

    def run(self, *tables):
        """Runs both, and asserts that their ledgers and these tables are the same."""
        for project in self.both:
            project.run()
        self.assert_same(*tables)

    def assert_same(self, *tables):
        assert self.cluster.ledger() == self.embedded.ledger()
        found = {table: differences(*self.both, table) for table in tables}
        assert found == dict.fromkeys(tables, {})
        self.cluster.cupel("verify", "--deep")
