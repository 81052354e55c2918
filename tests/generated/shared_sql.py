"""Writes a model with views and macros that change nothing, so the oracle needs none of them."""

import random

MACROS = """
CREATE MACRO same(value) AS value;
CREATE MACRO holds(test, otherwise := false) AS coalesce(same(test), otherwise);
"""


def with_shared_sql(model, seed):
    """The files that define the model, by path. They are of one form throughout a history."""
    name, definition = model.table.split(".")[1], model.definition()
    form = random.Random(f"{seed} {name}").choice(["view", "macro", "view of a macro"])
    files = {"macros/plain.sql": MACROS, model.path: definition}
    if "rules" in definition:
        definition["rules"] = [rule | {"when": f"holds({rule['when']})"} for rule in model.rules]
    if model.source:
        definition["select"] = {key: f"same({sql})" for key, sql in definition["select"].items()}
        return files
    if "macro" in form:
        files[f"macros/{name}.sql"] = f"CREATE MACRO rows_of_{name}() AS TABLE {model.sql};"
        definition["sql"] = f"FROM rows_of_{name}()"
    if "view" in form:
        files[model.path.replace(".yml", "_view.yml")] = {"view": True, "sql": definition["sql"]}
        definition["sql"] = f"FROM {model.table}_view"
    return files
