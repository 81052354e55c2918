"""A filter that every reader can take: a list of (column, operator, value), all of which must hold.

The operators are = != < <= > >=. With None as the value, = and != test for NULL.
"""

import datetime


def quote_name(name):
    return '"' + name.replace('"', '""') + '"'


def _literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, datetime.date):
        return f"'{value.isoformat()}'"
    if isinstance(value, float):
        return f"CAST('{value}' AS DOUBLE)"
    return str(value)


def _condition(column, op, value):
    if value is None:
        return f"{quote_name(column)} IS {'' if op == '=' else 'NOT '}NULL"
    return f"{quote_name(column)} {op} {_literal(value)}"


def where_sql(where):
    """A WHERE clause that DuckDB and DataFusion both read; empty without a filter."""
    return " WHERE " + " AND ".join(_condition(*term) for term in where) if where else ""
