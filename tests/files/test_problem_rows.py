"""A line or a value that cannot be read is kept, and a file past a limit is refused."""

import csv
import gzip
import io
import json
import random

import pytest
from landing import Case, Landing
from support.project import Project

MIB = 1 << 20


@pytest.fixture
def project(project):
    project.write("bronze/t.yml", {"from": "landing"})
    return project.write("silver/t.yml", {"from": "bronze.t"})


def problems(project, table="bronze.t"):
    found = project.rows(f"SELECT _problem, _rescued FROM {table} WHERE _problem NOT NULL")
    return sorted(((why, json.loads(kept)) for why, kept in found), key=lambda p: p[1]["line"])


def test_bad_lines_are_kept_and_counted(project, readers):
    lines = ["Title", "", "id,name,n", '1,"two\nlines",1', "2,a,1,extra", "3", '4,"open,1', "5,é,1"]
    lines += ['6,"x"y,1', "id,name,n", "7,\udcff,1", '8,"é",1', "Total,,3"]
    project.land("a.csv", "\r\n".join(lines).encode(errors="surrogateescape"))
    project.run()
    assert problems(project) == [
        ("the line has too many fields", {"line": 6, "text": "2,a,1,extra"}),
        ("the line has too few fields", {"line": 7, "text": "3"}),
        ("a quote is not closed", {"line": 8, "text": '4,"open,1'}),
        ("text follows a closing quote", {"line": 10, "text": '6,"x"y,1'}),
        ("the line repeats the header", {"line": 11, "text": "id,name,n"}),
        ("the line is not UTF-8", {"line": 12, "text": "7,ÿ,1"}),
        ("the line is a total of the others", {"line": 14, "text": "Total,,3"}),
    ]
    assert problems(project, "silver.t_quarantine") == problems(project)
    assert project.rows("SELECT id FROM silver.t ORDER BY id") == [(1,), (5,), (8,)]
    ledger = project.ledger("silver.t")
    assert (ledger["rows_in"], ledger["kept"], ledger["quarantined"]) == (10, 3, 7)
    readers.assert_agree("bronze.t")


def test_bad_json_lines_are_kept(project):
    bad = ['{"a": 2', "[3]", '{"a": 01}', '{"a": {"b": tru}}', '{"a": 1} x']
    project.land("a.jsonl", "\n".join([bad[0], '{"a": 1}', *bad[1:], '{"a": 4}']))
    project.run()
    assert [(kept["line"], kept["text"]) for _, kept in problems(project)] == list(
        zip([1, 3, 4, 5, 6], bad, strict=True)
    )
    assert project.rows("SELECT a FROM silver.t ORDER BY a") == [(1,), (4,)]


def test_what_lies_deep_in_a_file_is_not_lost(project):
    filler = "x" * 200
    rows = [f"{i},{i},{i},03/04/2026,{filler},\n" for i in range(15_000)]
    last = "oops,0.125,007,03/31/2026,caf\xe9,late\n"
    project.land("a.csv", ("id,n,code,day,note,\n" + "".join(rows) + last).encode("cp1252"))
    project.run()
    assert problems(project) == [
        ('"id" is not an integer', {"line": 15_002, "values": {"id": "oops"}})
    ]
    assert project.rows("SELECT n, code, day, note, column_6 FROM silver.t_quarantine") == [
        (0.125, "007", "2026-03-31", "café", "late")
    ]
    assert project.rows("SELECT count(*), sum(id), max(day) FROM silver.t") == [
        (15_000, sum(range(15_000)), "2026-03-04")
    ]


def test_late_lines_of_two_encodings_are_never_misread(project):
    utf8, western = "é".encode(), "é".encode("cp1252")
    late = [b"1,%s,%s" % (utf8, western), b"2,%s %s,x" % (utf8, western), b"3,%s,x" % utf8]
    project.land("a.csv", b"id,a,b\n" + b"0,%s,x\n" % (b"x" * 200) * 1500 + b"\n".join(late))
    assert "`encoding:`" in project.cupel("run").stderr
    rows = project.rows("SELECT id, a, b FROM silver.t WHERE id > 0 ORDER BY id")
    assert rows == [(1, "é", "é"), (3, "é", "x")]
    assert [(why, kept["line"]) for why, kept in problems(project)] == [
        ("the line is not UTF-8", 1503)
    ]


def test_a_widened_type_is_no_problem(project):
    project.land("a.csv", "n,note\n" + f"1,{'x' * 200}\n" * 15_000 + "0.5,y\n")
    project.run()
    assert "_problem" not in project.sql("FROM bronze.t LIMIT 1")[0]
    assert project.value("SELECT sum(n) FROM silver.t") == 15_000.5


def test_a_declared_type_rounds_nothing(project):
    project.write("bronze/t.yml", "from: landing\nread: {types: {n: 'DECIMAL(4, 2)', d: DATE}}")
    project.land("a.csv", "n,d\n1.500,2026-01-31\n1.505,\n100,2026-01-31 10:00\n")
    project.run()
    assert project.rows("SELECT n, d FROM silver.t") == [(1.5, "2026-01-31")]
    assert [kept["values"] for _, kept in problems(project)] == [
        {"n": "1.505"},
        {"n": "100", "d": "2026-01-31 10:00"},
    ]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_records_survive_being_cut_into_blocks(project, form):
    chance = random.Random(5)
    pieces = ['"', "\n", "\r\n", ",", "é", "\\", "]", "{", " ", "word " * 60]
    texts = ["t" + "".join(chance.choices(pieces, k=30)) for _ in range(500)]
    rows = [(i, texts[i % 500]) for i in range(28_000)]
    output = io.StringIO()
    if form == "csv":
        csv.writer(output).writerows([("id", "text"), *rows])
    else:
        json.dump([{"id": i, "text": text} for i, text in rows], output)
    assert project.land(f"a.{form}", output.getvalue()).stat().st_size > 25 * MIB
    project.run("--threads", 3)
    found = project.rows(
        "SELECT id % 500, text, count(*), bool_and(id = _row) FROM silver.t GROUP BY ALL ORDER BY 1"
    )
    assert found == [(i, text, 56, True) for i, text in enumerate(texts)]


def past(content, limit, **options):
    return Case(content, refusal=(limit,), **options)


LIMITS = {
    "line": lambda: past("a,b\n1,2\n" + "x" * (33 * MIB), "longer than the limit of 32 MiB"),
    "json_record": lambda: past('[{"a": "' + "x" * (33 * MIB), "32 MiB", name="a.json"),
    "columns": lambda: past(",".join(f"c{i}" for i in range(10_002)), "limit of 10,000"),
    "json_keys": lambda: past(
        "".join(f'{{"k{i}": 1}}\n' for i in range(10_001)), "limit of 10,000", name="a.jsonl"
    ),
    "nesting": lambda: past('{"a": ' + "[" * 70 + "]" * 70 + "}", "64 levels", name="a.json"),
    "unpacked": lambda: past(
        gzip.compress(b"a,b\n" * MIB), "`max_bytes`", read={"max_bytes": "1MB"}
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_limit(tmp_path, limit):
    Landing(Project.create(tmp_path), {limit: LIMITS[limit]()}).check(limit)


@pytest.mark.long
def test_a_bomb_is_refused_by_default(tmp_path):
    bomb = gzip.compress(b"a,b\n") + gzip.compress(b"1,2\n" * (4 * MIB)) * 100
    Landing(Project.create(tmp_path), {"bomb": past(bomb, "unpacks to more")}).check("bomb")
