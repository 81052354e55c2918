"""A project's tables as other engines read them. Filters are those of support/filters.py."""

from collections import Counter
from functools import cached_property

import duckdb

from support import clickhouse
from support.filters import quote_name, where_sql

ALL_READERS = ("pyiceberg", "pyiceberg_folder", "delta", "polars")
# For long tests, as it is a large download.
CLICKHOUSE = ("clickhouse", "clickhouse_delta")


def _iceberg_filter(where):
    from pyiceberg import expressions as e

    comparisons = {
        "=": e.EqualTo,
        "!=": e.NotEqualTo,
        "<": e.LessThan,
        "<=": e.LessThanOrEqual,
        ">": e.GreaterThan,
        ">=": e.GreaterThanOrEqual,
    }
    result = e.AlwaysTrue()
    for column, op, value in where:
        if value is None:
            term = e.IsNull(column) if op == "=" else e.NotNull(column)
        else:
            term = comparisons[op](column, value)
        result = e.And(result, term)
    return result


def _as_text(relation):
    return f"SELECT COLUMNS(*)::VARCHAR FROM {relation}"


def _fingerprint(relation):
    return f"SELECT count(*) AS n, sum(hash(r))::VARCHAR AS h FROM ({_as_text(relation)}) AS r"


class Readers:
    """Each of ALL_READERS is a method that takes "schema.table" and returns an Arrow table."""

    def __init__(self, project, delta_rs):
        self.project = project
        self.delta_rs = delta_rs

    @cached_property
    def catalog(self):
        """PyIceberg's catalog over the project's SQLite file."""
        from pyiceberg.catalog.sql import SqlCatalog

        return SqlCatalog(self.project.name, uri=f"sqlite:///{self.project.catalog}")

    def pyiceberg(self, table, where=(), snapshot=None):
        scan = self.catalog.load_table(table).scan(_iceberg_filter(where), snapshot_id=snapshot)
        return scan.to_arrow()

    def pyiceberg_folder(self, table, where=()):
        from pyiceberg.table import StaticTable

        folder = self.project.table_path(table) / "_iceberg"
        return StaticTable.from_metadata(str(folder)).scan(_iceberg_filter(where)).to_arrow()

    def delta(self, table, where=(), version=None):
        return self.delta_rs.read(self.project.table_path(table), where, version)

    def polars(self, table, where=(), version=None):
        return self.delta_rs.polars(self.project.table_path(table), where, version)

    def clickhouse(self, table, where=()):
        folder = self.project.table_path(table) / "_iceberg"
        return self._clickhouse(f"icebergLocal('{folder}')", where)

    def clickhouse_delta(self, table, where=()):
        return self._clickhouse(f"deltaLakeLocal('{self.project.table_path(table)}')", where)

    def _clickhouse(self, relation, where):
        return clickhouse.query(f"SELECT * FROM {relation}{where_sql(where)}", self.project.root)

    def assert_agree(self, table, where=(), readers=ALL_READERS):
        """Asserts that each reader gives the rows of `cupel sql`, and returns how many they are."""
        relation = ".".join(map(quote_name, table.split(".", 1))) + where_sql(where)
        found = {reader: getattr(self, reader)(table, where) for reader in readers}
        return self.assert_same_rows(relation, found)

    def assert_same_rows(self, relation, found):
        """As assert_agree, for what follows FROM in `cupel sql`, and Arrow tables by label.

        Values are compared as DuckDB writes them, so neither row order nor integer width counts.
        """
        [expected] = self.project.rows(_fingerprint(relation))
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            for label, rows in found.items():
                connection.register("found", rows)
                if connection.execute(_fingerprint("found")).fetchone() == expected:
                    continue
                theirs = Counter(connection.execute(_as_text("found")).fetchall())
                ours = Counter(self.project.rows(_as_text(relation)))
                raise AssertionError(
                    f"{label} reads {theirs.total()} rows of {relation}, cupel {ours.total()}\n"
                    f"only {label}: {list(theirs - ours)[:5]}\n"
                    f"only cupel: {list(ours - theirs)[:5]}"
                )
        return expected[0]
