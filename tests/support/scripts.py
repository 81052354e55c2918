"""Many statements in one `cupel sql`."""

import json


def results_of(project, statements):
    """The rows of each statement that gives any, as lists of dicts."""
    script = ";\n".join(statements)
    result = project.cupel("sql", "--json", stdin=script, code=None)
    assert result.code == 0, f"{result.stderr[-2000:]}\n{script}"
    decoder, text, results = json.JSONDecoder(), result.stdout, []
    while text := text.lstrip():
        rows, end = decoder.raw_decode(text)
        results.append(rows)
        text = text[end:]
    return results
