"""Lands many small files in one run, each in a bronze table of its own."""

import io
import json
from dataclasses import dataclass, field

import openpyxl
import pyarrow as pa
from support.cases import last_result


@dataclass
class Case:
    """A file, and either what its table must hold or why it must be set aside.

    `table` is a line of `name type` columns, then a line for each row, with ` | ` between values.
    """

    content: str | bytes
    table: str = ""
    refusal: tuple[str, ...] = ()
    name: str = "data.csv"
    read: dict = field(default_factory=dict)
    notice: str = ""


class Landing:
    def __init__(self, project, cases):
        self._project = project
        self._cases = cases
        for key, case in cases.items():
            project.land(f"{key}/{case.name}", case.content)
            project.write(f"bronze/{key}.yml", {"from": f"landing/{key}", "read": case.read})
        result = project.cupel("run", "--log-format", "json", code=None)
        assert result.code in (0, 1), result.stderr
        self._messages = [json.loads(line) for line in result.stderr.splitlines()]

    def check(self, key):
        case = self._cases[key]
        messages = [" ".join(map(str, entry.values())) for entry in self._messages]
        said = "\n".join(message for message in messages if f"landing/{key}/" in message)
        for part in (*case.refusal, case.notice):
            assert part in said
        assert ("was set aside" in said) == bool(case.refusal), said
        if not case.refusal:
            expected = [line.strip() for line in case.table.strip().split("\n")]
            assert bronze_table(self._project, key) == expected


def bronze_table(project, name):
    """A table's own columns and rows, as Case.table has them."""
    own = f"* EXCLUDE (_source_file, _ingested_at, _load_id) FROM bronze.{name}"
    stdout = project.cupel("sql", "--format", "json", f"DESCRIBE SELECT {own}; SELECT {own}").stdout
    columns, _ = json.JSONDecoder().raw_decode(stdout)
    header = " | ".join(f"{c['column_name']} {c['column_type']}" for c in columns)
    return [header, *(row.replace("\n", "⏎") for row in last_result(stdout))]


def workbook(*sheets, formats=None, epoch=None):
    """The bytes of an xlsx file. Each sheet is (title, rows); `formats` are by cell, as "A2"."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    if epoch:
        book.epoch = epoch
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, number_format in (formats or {}).items():
            sheet[cell].number_format = number_format
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)
