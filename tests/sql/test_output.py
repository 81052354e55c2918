"""What `cupel sql` prints and saves."""

import csv
import json
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

AWKWARD = """
    SELECT * FROM (VALUES ('=1+1', -5, -1.50), ('+a', 0, NULL), ('-b', NULL, 2.25),
                          ('@c', 1, 0), ('', 2, 0), (NULL, 3, 0), (E'x,"y"\\nz', 4, 0),
                          (' =d', 5, 0), ('e;=f', 6, 0)) v("=text", n, d)
"""


def test_csv_for_programs_is_exact(project):
    assert project.cupel("sql", "--format", "csv", AWKWARD).stdout == (
        '=text,n,d\n=1+1,-5,-1.50\n+a,0,\n-b,,2.25\n@c,1,0.00\n"",2,0.00\n,3,0.00\n'
        '"x,""y""\nz",4,0.00\n =d,5,0.00\ne;=f,6,0.00\n'
    )


def test_saved_csv_holds_no_formula_and_keeps_numbers(project):
    project.cupel("sql", "--out", "out.csv", AWKWARD)
    text = (project.root / "out.csv").read_text()
    rows = list(csv.reader(text.splitlines(keepends=True)))
    assert [row[0] for row in rows] == [
        *("'=text", "'=1+1", "'+a", "'-b", "'@c", "", "", 'x,"y"\nz', "' =d", "e;=f")
    ]
    assert rows[1][1:] == ["-5", "-1.50"]
    assert '"e;=f"' in text


def test_saved_csv_tells_a_spreadsheet_that_it_is_utf8(project):
    project.cupel("sql", "--out", "out.csv", "SELECT 'é' AS s")
    assert (project.root / "out.csv").read_bytes() == "s\né\n".encode("utf-8-sig")


def test_saved_json_and_parquet_keep_every_digit(project):
    query = """SELECT sum(9007199254740993) AS total, 0.10 AS d, [1, NULL] AS l, '=a' AS s
               FROM range(3)"""
    row = {"total": 27021597764222979, "d": Decimal("0.10"), "l": [1, None], "s": "=a"}
    for name in ("out.json", "out.jsonl", "it's [1].parquet"):
        project.cupel("sql", "--out", name, query)

    def read(name):
        return json.loads((project.root / name).read_text(), parse_float=Decimal)

    assert read("out.json") == [row]
    assert read("out.jsonl") == row
    assert pq.read_table(project.root / "it's [1].parquet").to_pylist() == [row]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failed_export_leaves_the_old_file(project, name):
    project.write(f"saved/{name}", "old")
    query = "SELECT if(range < 900000, range, error('late')) FROM range(1000000)"
    assert "late" in project.cupel("sql", "--out", f"saved/{name}", query, code=1).stderr
    saved = {path.name: path.read_text() for path in (project.root / "saved").iterdir()}
    assert saved == {name: "old"}


def test_wrong_command_lines_change_nothing(project):
    create = "CREATE TABLE t (a INT)"
    for args, message in [
        (["--out", "out.xls", "SELECT 1"], "end it in .csv"),
        (["--out", "out.csv", create], "needs a query"),
        (["--file", "absent.sql"], "cannot read absent.sql"),
        (["--param", "a", create], "is not name=value"),
    ]:
        assert message in project.cupel("sql", *args, code=2).stderr
    assert project.sql("SHOW TABLES") == []


def test_results_of_many_batches_and_of_none(project):
    assert project.rows("FROM range(5000)") == [(n,) for n in range(5000)]
    nothing = "SELECT 1 AS a WHERE false"
    assert project.cupel("sql", "--json", nothing).stdout == "[]\n"
    assert project.cupel("sql", "--format", "csv", nothing).stdout == "a\n"


def test_a_file_of_statements_names_the_line_that_failed(project):
    project.write("a.sql", b"\xef\xbb\xbfSELECT 'a;b' AS s;\r\n\r\nSELECT\r\nnope;\r\n")
    result = project.cupel("sql", "--file", "a.sql", "--format", "csv", code=1)
    assert result.stdout == "s\na;b\n"
    assert "a.sql:3:" in result.stderr


def test_an_endless_query_ends_with_its_reader_or_its_timeout(project):
    endless = "FROM range(1000000000000000)"
    with project.start("sql", "--format", "csv", endless) as process:
        assert process.stdout.readline() == "range\n"
        process.stdout.close()
        assert process.wait(timeout=60) == 0
    slow = endless + " WHERE hash(range) = 1"
    assert "time limit" in project.cupel("sql", "--timeout", "100ms", slow, code=1).stderr


def test_paths_are_found_in_a_project_elsewhere(project, tmp_path):
    project.land("a.csv", "n\n7\n")
    project.execute("CREATE TABLE lab.t AS SELECT 1 AS m")
    query = "SELECT n + m AS total FROM 'landing/a.csv', delta_scan('warehouse/lab/t')"
    with project.start("-C", project.root, "sql", "--json", query, cwd=tmp_path) as process:
        assert json.loads(process.communicate()[0]) == [{"total": 8}]
