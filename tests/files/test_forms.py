"""A file as people really save it gives the same rows as a clean one."""

import bz2
import codecs
import datetime as dt
import gzip
import json

import pytest
from landing import Case, Landing, workbook, zstd
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from support.project import Project

HEADER = "id,name,day,amount"
ROWS = ["1,Zoë,2026-01-31,1234.50", '2,"Lee, €",2026-02-03,-5.25', "3,,2026-03-04,"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
TABLE = """
    id BIGINT | name VARCHAR | day DATE | amount DECIMAL(18,2)
    1 | Zoë | 2026-01-31 | 1234.50
    2 | Lee, € | 2026-02-03 | -5.25
    3 | NULL | 2026-03-04 | NULL
"""
RECORDS = [
    {"id": 1, "name": "Zoë", "day": "2026-01-31", "amount": 1234.5},
    {"id": 2, "name": "Lee, €", "day": "2026-02-03", "amount": -5.25},
    {"id": 3, "name": None, "day": "2026-03-04"},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SHEET = [
    HEADER.split(","),
    [1, "Zoë", dt.date(2026, 1, 31), 1234.5],
    [2, "Lee, €", dt.date(2026, 2, 3), -5.25],
    [3, None, dt.date(2026, 3, 4)],
]


def parted_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f'"Lee{delimiter} €"', "Lee, €")


def same(content, **options):
    return Case(content, TABLE, **options)


SAME = {
    "clean": same(CLEAN),
    "bom": same(CLEAN.encode("utf-8-sig")),
    "utf16": same(CLEAN.encode("utf-16")),
    "utf16_big_endian": same(codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be")),
    "utf16_unmarked_but_named": same(CLEAN.encode("utf-16-le"), read={"encoding": "utf-16le"}),
    "utf32": same(CLEAN.encode("utf-32")),
    "excel_unicode_text": same(parted_by("\t").replace("\n", "\r\n").encode("utf-16")),
    "windows_1252": same(CLEAN.encode("cp1252"), notice="Windows-1252"),
    "named_encoding": same(CLEAN.encode("iso-8859-15"), read={"encoding": "iso-8859-15"}),
    "crlf": same(CLEAN.replace("\n", "\r\n")),
    "cr": same(CLEAN.replace("\n", "\r")),
    "cr_cr_lf": same(CLEAN.replace("\n", "\r\r\n")),
    "mixed_line_ends": same(CLEAN.replace("\n", "\r\n", 2)),
    "no_last_line_end": same(CLEAN.rstrip()),
    "dos_end_mark": same(CLEAN + "\x1a"),
    "semicolons": same(parted_by(";")),
    "tabs": same(parted_by("\t"), name="data.tsv"),
    "pipes": same(parted_by("|"), name="data.txt"),
    "long_delimiter": same(parted_by("::"), read={"delimiter": "::"}),
    "sep_line": same("sep=^\r\n" + parted_by("^")),
    "decimal_comma": same(parted_by(";").replace("1234.50", "1.234,50").replace("5.25", "5,25")),
    "title": same("Sales report\n\n" + CLEAN, notice="starts on line 3"),
    "title_without_gap": same("Sales report\n" + CLEAN),
    "title_with_a_quote": same('"Best" shops\n' + CLEAN, notice="starts on line 2"),
    "title_padded": same("Sales report,,,\n,,,\n" + CLEAN),
    "title_with_details": same("Report,Sales\nExported:,2026-04-01\nRows,3\n\n" + CLEAN),
    "title_with_commas": same("Sales, all shops, 2026\n\n" + parted_by(";")),
    "comment_lines": same("# made by the till\n# version 2\n" + CLEAN),
    "group_names": same("Order,,Payment,\n" + CLEAN),
    "skip_setting": same("a,b,c,d\n" + CLEAN, read={"skip": 1}),
    "empty_rows": same("\n\n" + CLEAN.replace("\n", "\n\n,,,\n   \n")),
    "trailing_columns": same(CLEAN.replace("\n", ",,\n")),
    "trailing_column_in_header": same(CLEAN.replace("\n", ",\n", 1)),
    "trailing_column_in_rows": same(HEADER + "\n" + ",\n".join(ROWS) + ",\n"),
    "leading_column": same("".join(f",{line}\n" for line in [HEADER, *ROWS])),
    "spaces_in_header": same(CLEAN.replace(HEADER, " id ,name\u00a0,day , amount")),
    "spaces_after_commas": same(CLEAN.replace(",", ", ").replace("Lee,  ", "Lee, ")),
    "all_quoted": same(
        "".join('"' + line.replace(";", '";"') + '"\n' for line in parted_by(";").splitlines())
    ),
    "single_quotes": same(
        "".join("'" + line.replace(";", "','") + "'\n" for line in parted_by(";").splitlines())
    ),
    "gzip": same(gzip.compress(CLEAN.encode()), name="data.csv.gz"),
    "gzip_members": same(gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode())),
    "zstd": same(zstd(CLEAN.encode("utf-16")), name="data.csv.zst"),
    "json_array": same(json.dumps(RECORDS), name="data.json"),
    "json_indented": same(json.dumps(RECORDS, indent=2).encode("utf-8-sig"), name="data.json"),
    "json_lines": same(LINES.replace("\n", "\r\n\r\n"), name="data.jsonl"),
    "json_lines_misnamed": same(LINES.encode("utf-16"), name="data.txt"),
    "json_lines_gzip": same(gzip.compress(LINES.encode()), name="data.ndjson.gz"),
    "json_objects": same("".join(json.dumps(r, indent=1) for r in RECORDS), name="data.json"),
    "json_wrapped": same(
        json.dumps({"count": 3, "data": RECORDS, "next": None}), name="a.json", notice='"data"'
    ),
    "json_1252": same(json.dumps(RECORDS, ensure_ascii=False).encode("cp1252"), name="a.json"),
    "xlsx": same(workbook(("Sales", SHEET)), name="data.xlsx"),
    "xlsx_misnamed": same(workbook(("Sales", SHEET)), name="data.csv"),
    "xlsx_gzip": same(gzip.compress(workbook(("Sales", SHEET))), name="data.xlsx.gz"),
    "xlsx_1904": same(workbook(("Sales", SHEET), epoch=CALENDAR_MAC_1904), name="data.xlsx"),
    "xlsx_title": same(
        workbook(("Sales", [["Sales report"], [], *([None, *row] for row in SHEET)])), name="a.xlsx"
    ),
    "xlsx_first_sheet_empty": same(workbook(("Cover", []), ("Sales", SHEET)), name="data.xlsx"),
    "xlsx_cover_sheet": same(
        workbook(("Cover", [["Sales, 2026"], ["by Zoë"]]), ("Sales", SHEET)), name="data.xlsx"
    ),
    "xlsx_two_sheets": same(
        workbook(("Sales", SHEET), ("Notes", [["x"]])), name="a.xlsx", notice='only "Sales"'
    ),
    "xlsx_sheet_setting": same(
        workbook(("Notes", [["x"]]), ("Sales", SHEET)), name="a.xlsx", read={"sheet": "sales"}
    ),
    "xlsx_ignores_decimal_setting": same(
        workbook(("Sales", SHEET)), name="data.xlsx", read={"decimal": ","}
    ),
}

SHAPES = {
    # The bytes of É® are UTF-8 as well, for another letter.
    "windows_1252_throughout": Case(
        "a\nCAFÉ®\nZoë\nné\n".encode("cp1252"), "a VARCHAR\nCAFÉ®\nZoë\nné", notice="Windows-1252"
    ),
    # This decoder holds each letter back, in case an accent follows.
    "last_letter": Case(
        "name\nאב".encode("cp1255"), "name VARCHAR\nאב", read={"encoding": "windows-1255"}
    ),
    "header_only": Case("a,b\n", "a VARCHAR | b VARCHAR"),
    "repeated_names": Case("a,a,A\n1,2,3\n", "a BIGINT | a_2 BIGINT | A_3 BIGINT\n1 | 2 | 3"),
    "missing_names": Case(
        ",a,,b\n0,x,5,y\n1,z,6,w\n",
        """column_1 BIGINT | a VARCHAR | column_3 BIGINT | b VARCHAR
           0 | x | 5 | y
           1 | z | 6 | w""",
    ),
    "missing_name_over_text": Case(
        "a,,c\nx,y,z\nu,v,w\n", "a VARCHAR | column_2 VARCHAR | c VARCHAR\nx | y | z\nu | v | w"
    ),
    "our_own_names": Case("_load_id,_row\n7,8\n", "_load_id_2 BIGINT | _row_2 BIGINT\n7 | 8"),
    "no_header": Case(
        "1,x\n2,y\n", "column_1 BIGINT | column_2 VARCHAR\n1 | x\n2 | y", notice="header: true"
    ),
    "no_header_setting": Case(
        "a,b\n", "column_1 VARCHAR | column_2 VARCHAR\na | b", read={"header": False}
    ),
    "years_as_names": Case(
        "land,2024,2025\nFR,5,6\n", "land VARCHAR | 2024 BIGINT | 2025 BIGINT\nFR | 5 | 6"
    ),
    "name_over_two_lines": Case('"Net\nprice",b\n1,2\n', "Net price BIGINT | b BIGINT\n1 | 2"),
    "quoted_newlines": Case(
        'a,b\n"one\n\n""two"",3",1\n5" pipe,2\n',
        'a VARCHAR | b BIGINT\none⏎⏎"two",3 | 1\n5" pipe | 2',
    ),
    "backslash_quotes": Case('a,b\n"say \\"hi\\", x",1\n', 'a VARCHAR | b BIGINT\nsay "hi", x | 1'),
    "backslash_ends_a_path": Case('a,b\n"C:\\",1\n', "a VARCHAR | b BIGINT\nC:\\ | 1"),
    "no_quoting": Case('a\tb\n"x\t1\n', 'a VARCHAR | b BIGINT\n"x | 1', read={"quote": "none"}),
    "one_column": Case("name\nSmith, Jo\nDoe, Al\n", "name VARCHAR\nSmith, Jo\nDoe, Al"),
    "one_column_of_numbers": Case("amount\n1,5\n2,25\n", "amount DECIMAL(18,2)\n1.50\n2.25"),
    "semicolons_in_a_value": Case(
        "id,tags\n1,a;b;c\n2,d;e;f\n", "id BIGINT | tags VARCHAR\n1 | a;b;c\n2 | d;e;f"
    ),
    "short_rows_throughout": Case(
        "a,b,c\n1,x\n2,y\n3\n4,z,9\n",
        "a BIGINT | b VARCHAR | c BIGINT\n1 | x | NULL\n2 | y | NULL\n3 | NULL | NULL\n4 | z | 9",
        notice="fewer fields",
    ),
    "json_nested": Case(
        '{"a": {"b" : [1, 12345678901234567890123, "\\u00e9"]}}\n{"c": true}\n',
        """a VARCHAR | c BOOLEAN
           {"b":[1,12345678901234567890123,"é"]} | NULL
           NULL | true""",
        name="data.jsonl",
    ),
    "json_one_object": Case(
        '{"id": 1, "items": [{"n": 2}]}', 'id BIGINT | items VARCHAR\n1 | [{"n":2}]', name="a.json"
    ),
    "json_strings_stay_text": Case(
        '[{"a": "12", "b": "", "c": "true"}]',
        "a VARCHAR | b VARCHAR | c VARCHAR\n12 | '' | true",
        name="data.json",
    ),
    "json_repeated_key": Case('{"a": 1, "a": 2}', "a BIGINT | a_2 BIGINT\n1 | 2", name="a.json"),
    "xlsx_formats": Case(
        workbook(
            (
                "S",
                [
                    ["zip", "at", "time", "price", "paid", "note"],
                    [123, dt.datetime(2026, 1, 31, 14, 5, 9), dt.time(8, 30), 19.99, True, 'a"\nb'],
                ],
            ),
            formats={"A2": "00000", "D2": '#,##0.00 "days";[Red]0.00'},
        ),
        "zip VARCHAR | at TIMESTAMP | time VARCHAR | price DECIMAL(18,2) | paid BOOLEAN"
        ' | note VARCHAR\n00123 | 2026-01-31 14:05:09 | 08:30:00 | 19.99 | true | a"⏎b',
        name="data.xlsx",
    ),
}


def refused(content, *why, **options):
    return Case(content, refusal=why, **options)


REFUSED = {
    "other_encoding": refused("name\nИванов Пётр\n".encode("cp1251"), "encoding: windows-1251"),
    "unknown_encoding": refused(CLEAN, 'no encoding "KLINGON"', read={"encoding": "klingon"}),
    "utf16_cut": refused(CLEAN.encode("utf-16")[:-1], "line 4 is not UTF-16LE"),
    "utf16_unmarked": refused(CLEAN.encode("utf-16-le"), "`encoding: utf-16le`"),
    "utf16_of_unknown_order": refused(
        CLEAN.encode("utf-16-be"), "`encoding: utf-16be`", read={"encoding": "utf-16"}
    ),
    "utf16_tiny": refused("a\n1".encode("utf-16-le"), "`encoding: utf-16le`"),
    "header_of_two_encodings": refused("é é".encode() + b"\xe9,b\n1,2\n", "`encoding:`"),
    "bzip2": refused(bz2.compress(CLEAN.encode()), "packed with bzip2"),
    "binary": refused(bytes(range(256)) * 4, "not text"),
    "web_page": refused("<!DOCTYPE html><html>Not found</html>", "a web page"),
    "old_excel": refused(b"\xd0\xcf\x11\xe0" + bytes(60), "save it as xlsx", name="a.xls"),
    "not_parquet": refused(CLEAN, "not Parquet", name="data.parquet"),
    "empty_parquet": refused(b"", "it is empty", name="data.parquet"),
    "gzip_cut": refused(gzip.compress(CLEAN.encode())[:-6], "gzip", "cut off"),
    "zstd_cut": refused(zstd(CLEAN.encode())[:-3], "zstd", "cut off"),
    "json_cut": refused(json.dumps(RECORDS)[:-9], "cut off", name="data.json"),
    "json_unclosed": refused(json.dumps(RECORDS)[:-1], "cut off", name="data.json"),
    "json_of_arrays": refused("[[1, 2], [3, 4]]", "array of objects", name="data.json"),
    "xlsx_cut": refused(workbook(("S", SHEET))[:-200], "cut off", name="data.xlsx"),
    "xlsx_no_such_sheet": refused(
        workbook(("Sales", SHEET)), 'no sheet "Costs"', "Sales", read={"sheet": "Costs"}
    ),
}

CASES = SAME | SHAPES | REFUSED


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    return Landing(Project.create(tmp_path_factory.mktemp("forms")), CASES)


@pytest.mark.parametrize("form", CASES)
def test_form(landing, form):
    landing.check(form)
