"""Workbooks as programs other than Excel write them, and every sheet at once."""

import datetime as dt
import io
import zipfile

import pytest
from landing import Case, Landing, workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from support.project import Project

SHEET_PART = "xl/worksheets/sheet1.xml"


def edited(content, part, old, new):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as copy:
        assert old in source.read(part).decode()
        for name in source.namelist():
            text = source.read(name).decode()
            copy.writestr(name, text.replace(old, new) if name == part else text)
    return output.getvalue()


def cell(xml, table, number_format="General", **options):
    """A table of one row, whose cell B2 has these attributes and this content."""
    content = workbook(("S", [["id", "v"], [1, 777]]), formats={"B2": number_format})
    content = edited(content, SHEET_PART, 't="n"><v>777</v>', xml)
    kind, value = table.split(" ", 1)
    return Case(content, f"id BIGINT | v {kind}\n1 | {value}", name="a.xlsx", **options)


def every_sheet(*sheets, **options):
    return Case(workbook(*sheets), name="a.xlsx", read={"sheet": "*"}, **options)


DAYS = [["id", "day"], [1, dt.date(2025, 7, 4)]]
EXTENSION = '<extLst><ext xmlns:x15="urn:x15"><x15:workbookPr {}/></ext></extLst></workbook>'
REGIONS = workbook(("S", [["region", "n"], ["north", 1], [None, 2], ["south", 3]]))

CASES = {
    "of_1904_with_an_extension": Case(
        edited(
            workbook(("S", DAYS), epoch=CALENDAR_MAC_1904),
            "xl/workbook.xml",
            "</workbook>",
            EXTENSION.format('chartTrackingRefBase="1"'),
        ),
        "id BIGINT | day DATE\n1 | 2025-07-04",
        name="a.xlsx",
    ),
    "value_and_inline_text": cell('t="inlineStr"><v>9</v><is><t>nine</t></is>', "VARCHAR nine"),
    "number_and_inline_text": cell('t="n"><v>9</v><is><t>nine</t></is>', "BIGINT 9"),
    "runs_and_phonetics": cell(
        't="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>とう</t></rPh></is>',
        "VARCHAR 東京",
    ),
    "escapes": cell(
        't="str"><v>_x00E9__xD83D__xDE00_ _x005F_x0041_ _xD83D_</v>', "VARCHAR é😀 _x0041_ _xD83D_"
    ),
    "boolean_word": cell('t="b"><v>false</v>', "BOOLEAN false"),
    "iso_date": cell('t="d"><v>2025-07-04T00:00:00Z</v>', "DATE 2025-07-04", "yyyy-mm-dd"),
    "spaced_number": cell('t="n"><v> 45842 </v>', "DATE 2025-07-04", "yyyy-mm-dd"),
    "before_1900": cell('t="n"><v>-364</v>', "DATE 1898-12-31", "yyyy-mm-dd"),
    "bare_unit": cell('t="n"><v>12</v>', "BIGINT 12", "0.00 USD"),
    "moment_on_a_clock": cell('t="n"><v>45842.5</v>', "TIMESTAMP 2025-07-04 12:00:00", "h:mm"),
    "elapsed": cell('t="n"><v>400.5</v>', "VARCHAR 9612:00:00", "[h]:mm"),
    "fraction_of_a_second": cell('t="n"><v>0.5</v>', "VARCHAR 12:00:00", "hh:mm:ss.000"),
    "formula_saved": cell('t="n"><f>A2*3</f><v>3</v>', "BIGINT 3"),
    "formula_unsaved": cell(
        "><f>A2*3</f><v/>", "VARCHAR NULL", notice="1 formula with no saved result, first in B2"
    ),
    "formula_never_calculated": cell(
        "><f>A2*3</f><v>0</v>", "BIGINT 0", notice="first in B2, has the result 0"
    ),
    "merged_down": Case(
        edited(
            REGIONS,
            SHEET_PART,
            "</sheetData>",
            '</sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>',
        ),
        "region VARCHAR | n BIGINT\nnorth | 1\nNULL | 2\nsouth | 3",
        name="a.xlsx",
        notice="first A2:A3",
    ),
    "every_sheet": every_sheet(
        ("2026", [["Order ID", "amount"], [1, 5], [2, 6]]),
        ("Blank", []),
        ("2025", [["Last year"], [], ["Amount", "order_id", "note"], [7.25, 3, "x"]]),
        table="""Order ID BIGINT | amount DECIMAL(18,2) | _sheet VARCHAR | note VARCHAR
            1 | 5.00 | 2026 | NULL
            2 | 6.00 | 2026 | NULL
            3 | 7.25 | 2025 | x""",
        notice='sheet "2026" lacks "note"',
    ),
    "one_sheet_shows_the_date_order": every_sheet(
        ("A", [["id", "day"], [1, "03/04/2026"]]),
        ("B", [["id", "day"], [2, "31/01/2026"]]),
        table="id BIGINT | day DATE | _sheet VARCHAR\n1 | 2026-04-03 | A\n2 | 2026-01-31 | B",
    ),
    "sheets_of_two_date_orders": every_sheet(
        ("A", [["id", "day"], [1, "01/31/2026"]]),
        ("B", [["id", "day"], [2, "31/01/2026"]]),
        refusal=('"day" are in two orders', 'sheet "B"'),
    ),
}


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    return Landing(Project.create(tmp_path_factory.mktemp("workbooks")), CASES)


@pytest.mark.parametrize("form", CASES)
def test_workbook(landing, form):
    landing.check(form)


def test_a_formula_deep_in_a_sheet_is_noticed_and_an_empty_text_is_not(tmp_path):
    rows = [["id", "text", "v"], *([i, "x" * 500, i] for i in range(6000)), [0, "y", "=A2"]]
    project = Project.create(tmp_path).write("bronze/t.yml", {"from": "landing"})
    project.land("long.xlsx", workbook(("S", rows)))
    project.land("empty.xlsx", cell('t="str"><f>""</f><v></v>', "VARCHAR NULL").content)
    said = project.cupel("run").stderr
    assert "long.xlsx: 1 formula with no saved result, first in C6002" in said
    assert said.count("formula") == 1
