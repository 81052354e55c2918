"""Between Python's values and SQL's."""

import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

from cupel._errors import UsageError

_TEXTS: dict[type, str] = {date: "DATE", time: "TIME", UUID: "UUID", str: ""}


def argument(value: object) -> tuple[str | None, str]:
    """A parameter's text and its SQL type. A string takes the type that the query needs."""
    match value:
        case None:
            return None, ""
        case bool():
            return str(value), "BOOLEAN"
        case Integral():
            return str(int(value)), "BIGINT" if abs(int(value)) < 2**63 else "HUGEINT"
        case float():
            return repr(float(value)), "DOUBLE"
        case Decimal():
            return f"{value:f}", _decimal_type([value])
        case datetime():
            return value.isoformat(), "TIMESTAMPTZ" if value.tzinfo else "TIMESTAMP"
        case timedelta():
            return f"{value // timedelta(microseconds=1)} microseconds", "INTERVAL"
        case bytes():
            return "".join(f"\\x{byte:02x}" for byte in value), "BLOB"
        case list() | tuple():
            return _list(value)
    for kind, name in _TEXTS.items():
        if isinstance(value, kind):
            return str(value), name
    raise UsageError(f"a parameter cannot be a {type(value).__name__}", "pass it as a string")


def _decimal_type(values: list[Decimal]) -> str:
    if not all(value.is_finite() for value in values):
        return "DOUBLE"
    parts = [f"{value.copy_abs():f}".partition(".") for value in values]
    scale = max(len(fraction) for _, _, fraction in parts)
    return f"DECIMAL({max(len(whole) for whole, _, _ in parts) + scale},{scale})"


def _list(values: list[Any] | tuple[Any, ...]) -> tuple[str, str]:
    items = [argument(value) for value in values]
    kinds = {kind or "VARCHAR" for text, kind in items if text is not None} or {"VARCHAR"}
    if all(kind.startswith("DECIMAL") for kind in kinds):
        kinds = {_decimal_type([value for value in values if value is not None])}
    if len(kinds) > 1 or any(kind.endswith("]") for kind in kinds):
        raise UsageError("a list must hold plain values of one type")
    texts = (
        "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        for text, _ in items
    )
    return f"[{','.join(texts)}]", kinds.pop() + "[]"


def _moment(parse: Callable[[str], object]) -> Callable[[str], object]:
    def read(text: str) -> object:
        try:
            return parse(text)
        except ValueError:  # Python has no infinity, and no year past 9999.
            return text

    return read


def reader(sql_type: str) -> Callable[[Any], object]:
    """What makes Python's value from one of that type, as the C++ API gives it."""
    if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "UNION")):
        return json.loads
    if sql_type.startswith("DECIMAL"):
        return Decimal
    if sql_type.startswith("TIMESTAMP"):
        return _moment(datetime.fromisoformat)
    if sql_type.endswith("INT") or sql_type == "BIGNUM":
        return int
    readers: dict[str, Callable[[Any], object]] = {
        "DATE": _moment(date.fromisoformat),
        "TIME": _moment(time.fromisoformat),
        "UUID": UUID,
    }
    return readers.get(sql_type, lambda value: value)
