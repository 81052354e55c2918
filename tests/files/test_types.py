"""Types are never guessed in a way that loses something."""

import pytest
from landing import Case, Landing
from support.project import Project


def text_of(values, delimiter):
    return f"x{delimiter}k\n" + "".join(f'"{value}"{delimiter}k\n' for value in values)


def column(values, sql_type, expected=None, delimiter=",", **options):
    """A column of `values` must have this type, and read as `expected`, or as it was written."""
    rows = "".join(f"\n{value} | k" for value in expected or values)
    return Case(text_of(values, delimiter), f"x {sql_type} | k VARCHAR{rows}", **options)


def unclear(values, *why, delimiter=",", **options):
    return Case(text_of(values, delimiter), refusal=('column "x"', *why), **options)


def days(*values, **options):
    return column(values, "DATE", ["2026-01-31", "2026-03-04"], **options)


CENTS = "DECIMAL(18,2)"
CASES = {
    "leading_zeros": column(["94110", "00123"], "VARCHAR"),
    "zero": column(["0", "-7"], "BIGINT"),
    "longest_integer": column(["9223372036854775807", "-9223372036854775808"], "BIGINT"),
    "twenty_digits": column(["12345678901234567891", "1"], "DECIMAL(38,0)"),
    "forty_digits": column(["1234567890" * 4, *map(str, range(20))], "VARCHAR"),
    "phones": column(["+442079460000", "+15550100123"], "VARCHAR"),
    "signed": column(["+5", "-3"], "BIGINT", ["5", "-3"]),
    "code_like_an_exponent": column(["12E3", "15"], "VARCHAR"),
    "addresses": column(["192.168.100.200"], "VARCHAR"),
    "versions": column(["1.2.10", "1.3.11"], "VARCHAR"),
    "money": column(["0.1", "1234567890123456.78"], CENTS, ["0.10", "1234567890123456.78"]),
    "many_decimals": column(["0.12345678901234567890123"], "DECIMAL(38,23)"),
    "doubles": column(["0.30000000000000004", "1e+300", "5e-324"], "DOUBLE"),
    "exponents": column(["1.5E+03", "25e-2"], CENTS, ["1500.00", "0.25"]),
    "bare_fraction": column([".5", "-.25"], CENTS, ["0.50", "-0.25"]),
    "accountants_negatives": column(["(1.50)", "2.50-", "−3"], CENTS, ["-1.50", "-2.50", "-3.00"]),
    "thousands_commas": column(["1,234", "1,234.50"], CENTS, ["1234.00", "1234.50"]),
    "two_groups": column(["1,234", "1,234,567"], "BIGINT", ["1234", "1234567"]),
    "lakhs": column(["12,34,567.50"], CENTS, ["1234567.50"]),
    "thousands_points": column(["1.234", "2,50"], CENTS, ["1234.00", "2.50"], ";"),
    "thousands_spaces": column(["1\u00a0234,50", "2 000"], CENTS, ["1234.50", "2000.00"], ";"),
    "thousands_apostrophes": column(["1'234.50"], CENTS, ["1234.50"], ";"),
    "three_decimals": column(["1.234", "5.678"], "DECIMAL(18,3)"),
    "zero_shows_the_mark": column(["1,234", "0,500"], "DECIMAL(18,3)", ["1.234", "0.500"]),
    "comma_unclear": unclear(["12", "1,234"], "line 3 has 1,234", "`decimal:"),
    "point_unclear": unclear(["1.234"], "line 2 has 1.234", "`decimal:", delimiter=";"),
    "comma_set": column(["1,234"], "DECIMAL(18,3)", ["1.234"], read={"decimal": ","}),
    "point_set": column(["1,234"], "BIGINT", ["1234"], read={"decimal": "."}),
    "thousands_set": column(["1.234"], "BIGINT", ["1234"], read={"thousands": "."}),
    "mark_from_another_column": Case("a;b\n1.234;2,5\n", "a BIGINT | b DECIMAL(18,1)\n1234 | 2.5"),
    "currency_stays": column(["$5.00", "€6.00"], "VARCHAR"),
    "booleans": column(["TRUE", "false"], "BOOLEAN", ["true", "false"]),
    "yes_and_no": column(["yes", "no"], "VARCHAR"),
    "null_words": column(["1", "NULL", "\\N", " "], "BIGINT", ["1", "NULL", "NULL", "NULL"]),
    "namibia": column(["NA", "ZA"], "VARCHAR"),
    "many_strays": column(["1", "n/a", "2"], "VARCHAR", notice="`nulls`"),
    "nulls_set": column(["1", "n/a"], "BIGINT", ["1", "NULL"], read={"nulls": ["n/a"]}),
    "declared_text": column(["1.50", "2"], "VARCHAR", read={"types": {"X": "text"}}),
    "declared_integer": column(["007"], "INTEGER", ["7"], read={"types": {"x": "int"}}),
    "declared_boolean": column(
        ["Y", "0"], "BOOLEAN", ["true", "false"], read={"types": {"x": "boolean"}}
    ),
    "iso": days("2026-01-31", "2026/3/4"),
    "day_first": days("31/01/2026", "04/03/2026"),
    "month_first": days("1/31/2026", "3/4/2026"),
    "dotted": days("31.01.2026", "4.3.2026"),
    "short_years": days("31/01/26", "04/03/26", notice="1969 to 2068"),
    "month_names": days("31-Jan-2026", "Wednesday, March 4th, 2026"),
    "year_first_set": days("26/01/31", "26/03/04", read={"date_order": "ymd"}),
    "format_set": days("20260131", "20260304", read={"date_format": "%Y%m%d"}),
    "same_either_way": column(["01/01/2026"], "DATE", ["2026-01-01"]),
    "order_unclear": unclear(["03/04/2026"], "line 2 has 03/04/2026", "date_order"),
    "order_set": column(["03/04/2026"], "DATE", ["2026-04-03"], read={"date_order": "dmy"}),
    "order_set_wrongly": unclear(["01/31/2026"], "not in dmy order", read={"date_order": "dmy"}),
    "both_orders": unclear(["31/01/2026", "01/31/2026", "03/04/2026"], "both orders"),
    "order_from_another_column": Case(
        "a,b\n03/04/2026,31/01/2026\n", "a DATE | b DATE\n2026-04-03 | 2026-01-31"
    ),
    "spreadsheet_days": Case("date\n46035\n", "date BIGINT\n46035", notice="1899-12-30"),
    "no_such_day": column(["2026-02-30", "2025-02-29"], "VARCHAR"),
    "timestamps": column(
        ["2026-01-31T14:05:09.25", "1/31/2026 12:05 AM", "1969-12-31"],
        "TIMESTAMP",
        ["2026-01-31 14:05:09.25", "2026-01-31 00:05:00", "1969-12-31 00:00:00"],
    ),
    "zones": column(
        ["2026-01-31T14:00:00Z", "2026-01-31 14:00:00 +05:30"],
        "TIMESTAMP WITH TIME ZONE",
        ["2026-01-31 14:00:00+00", "2026-01-31 08:30:00+00"],
    ),
    "nanoseconds": column(["2026-01-31 14:05:09.123456789"], "VARCHAR"),
    "timestamp_format_set": column(
        ["31012026 140509.5"],
        "TIMESTAMP",
        ["2026-01-31 14:05:09.5"],
        read={"timestamp_format": "%d%m%Y %H%M%S.%f"},
    ),
    "json_digits": Case(
        '{"a": 12345678901234567891, "b": 0.1}',
        "a DECIMAL(38,0) | b DECIMAL(18,1)\n12345678901234567891 | 0.1",
        name="data.json",
    ),
}


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    return Landing(Project.create(tmp_path_factory.mktemp("types")), CASES)


@pytest.mark.parametrize("spelling", CASES)
def test_spelling(landing, spelling):
    landing.check(spelling)


def test_a_type_that_is_none_is_a_fault_of_the_project(project):
    project.land("a.csv", "x\n1\n")
    project.write("bronze/t.yml", {"from": "landing", "read": {"types": {"x": "NUMBR"}}})
    error = project.cupel("run", code=2).stderr
    assert "bronze/t.yml" in error
    assert '"NUMBR" is not a type' in error
