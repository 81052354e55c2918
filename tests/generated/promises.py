"""When a model may rebuild, as the design and the history tell. Cupel's reasons play no part."""

from copy import deepcopy
from dataclasses import dataclass

from generated.shapes import ROW_WISE


@dataclass(frozen=True)
class Footing:
    """What a table's stored rows rest on. When any of it changes, the table may rebuild."""

    unique: dict | None
    partition_by: list
    rules: list | None  # Of a model that does not follow their changes.
    added_columns: dict  # What gives Cupel's own columns to it, and to each model that it reads.
    widened: frozenset  # The bronze tables upstream in which a column has become wider.


def footings(models, widened):
    """Each model's, by its table. `widened` has the names of bronze tables."""
    found = {}
    for model in models:
        read = [other for other in models if other is not model and model.reads(other.table)]
        upstream = {table for table in widened if model.reads(table)}
        found[model.table] = Footing(
            deepcopy(model.unique),
            list(model.partition_by),
            deepcopy(model.rules) if model.explodes or model.snapshots else None,
            {each.table: _added_columns(each) for each in [model, *read]},
            frozenset(upstream).union(*(found[other.table].widened for other in read)),
        )
    return found


def _added_columns(model):
    actions = {rule["then"] for rule in model.rules}
    unique = model.unique or {}
    has_ledger = bool(model.source or model.rules or unique)
    return has_ledger, "flag" in actions, unique.get("history") and unique.get("order_by", "loads")


def is_promised(model):
    """Whether the model must follow every change to its inputs' rows, and to its rules."""
    if model.snapshots:
        return "history" in model.unique  # Otherwise a late snapshot rebuilds it.
    if model.source or model.shape in ROW_WISE:
        return True
    return model.shape is not None and not model.rules
