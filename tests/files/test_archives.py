"""Files inside zip archives."""

import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from landing import Case, Landing, workbook
from support.project import Project


def archive(members, method=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", method) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return output.getvalue()


def parquet(**columns):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output)
    return output.getvalue()


def zipped(members, table="", **options):
    return Case(archive(members), table, name="a.zip", **options)


def with_password(content):
    flags = content.index(b"PK\x01\x02") + 8
    return content[:flags] + b"\x01" + content[flags + 1 :]


ONE = "id,n\n1,10\n"
HEAD = "id BIGINT | n BIGINT | _member VARCHAR\n"
LONG = "id,n\n" + "1,10\n" * 1200

CASES = {
    "one_file": zipped({"out/": "", "out/a.csv": ONE}, HEAD + "1 | 10 | out/a.csv"),
    "from_a_mac": zipped(
        {"é.csv": ONE, "__MACOSX/._é.csv": b"\0\5", ".DS_Store": b"\0", "README.txt": "Hello"},
        HEAD + "1 | 10 | é.csv",
        notice="not named like data: README.txt;",
    ),
    "text_files": zipped({"a.txt": ONE, "README.txt": "Hello"}, HEAD + "1 | 10 | a.txt"),
    "every_format_in_natural_order": zipped(
        {
            "10.parquet": parquet(n=[50], id=[5]),
            "9.xlsx": workbook(("S", [["ID", "n"], [4, 40]])),
            "3.csv.gz": gzip.compress(b"id;n\n3;30\n"),
            "2.jsonl": '{"id": 2, "n": 20}',
            "1.csv": ONE,
        },
        HEAD + "1 | 10 | 1.csv\n2 | 20 | 2.jsonl\n3 | 30 | 3.csv.gz\n4 | 40 | 9.xlsx\n"
        "5 | 50 | 10.parquet",
    ),
    "own_decimal_marks": zipped(
        {"de.csv": "id;n\n1;1.234,50\n", "us.csv": 'id,n\n2,"1,234.25"\n'},
        "id BIGINT | n DECIMAL(18,2) | _member VARCHAR\n1 | 1234.50 | de.csv\n2 | 1234.25 | us.csv",
    ),
    "folders_give_columns": zipped(
        {"year=2025/p.parquet": parquet(id=[1]), "year=2026/p.parquet": parquet(id=[2])},
        "id BIGINT | year BIGINT | _member VARCHAR\n"
        "1 | 2025 | year=2025/p.parquet\n2 | 2026 | year=2026/p.parquet",
    ),
    "picked": zipped(
        {"gtfs/stops.txt": ONE, "gtfs/trips.txt": "trip\nx\n"},
        HEAD + "1 | 10 | gtfs/stops.txt",
        read={"member": "STOP*"},
    ),
    "different_tables": zipped(
        {"a.csv": ONE, "b.csv": "id\n2\n"},
        HEAD + "1 | 10 | a.csv\n2 | NULL | b.csv",
        notice="pick one with `member`",
    ),
    "no_such_member": zipped({"a.csv": ONE}, refusal=("one of a.csv",), read={"member": "b.csv"}),
    "empty": zipped({}, refusal=("no file in it",)),
    "bad_member": zipped({"a.csv": ONE, "b.json": '[{"id'}, refusal=('member "b.json"', "cut off")),
    "unclear_member": zipped(
        {"a.csv": 'id,n\n1,"1,234"\n'}, refusal=('member "a.csv"', "`decimal:")
    ),
    "nested": zipped({"in.zip": archive({"a.csv": ONE})}, refusal=("inside an archive",)),
    "cut": Case(archive({"a.csv": ONE})[:-30], refusal=("cut off",), name="a.zip"),
    "changed_byte": Case(
        archive({"a.csv": ONE}, zipfile.ZIP_STORED).replace(b"1,10", b"1,11"),
        refusal=('"a.csv" in it is damaged',),
        name="a.zip",
    ),
    "password": Case(with_password(archive({"a.csv": ONE})), refusal=("password",), name="a.zip"),
    "lzma": Case(archive({"a.csv": ONE}, zipfile.ZIP_LZMA), refusal=("Deflate",), name="a.zip"),
    "too_large_together": zipped(
        {"a.csv": LONG, "b.csv": LONG}, refusal=("`max_bytes`",), read={"max_bytes": "10KB"}
    ),
    "too_large_when_packed_again": zipped(
        {name: gzip.compress(LONG.encode()) for name in ("a.csv.gz", "b.csv.gz")},
        refusal=("`max_bytes`",),
        read={"max_bytes": "10KB"},
    ),
}


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    return Landing(Project.create(tmp_path_factory.mktemp("archives")), CASES)


@pytest.mark.parametrize("form", CASES)
def test_archive(landing, form):
    landing.check(form)


def test_an_archive_is_one_load_whose_later_members_win(tmp_path):
    project = Project.create(tmp_path)
    project.write("bronze/t.yml", {"from": "landing", "on_republish": "supersede"})
    project.write("silver/t.yml", {"from": "bronze.t", "unique": {"key": "id", "keep": "last"}})
    days = {f"day{day}.csv": f"id,n\n1,{day}\n{day + 1},0\n" for day in range(12, 0, -1)}
    project.land("a.zip", archive(days | {"day0.csv": "id,n\n20,1\n21,2,3\n22,1\n23,1\n24,1\n"}))
    assert 'in member "day0.csv", ' in project.cupel("run").stderr
    assert project.rows("SELECT n, _member FROM silver.t WHERE id = 1") == [(12, "day12.csv")]
    assert project.ledger("silver.t")["quarantined"] == 1

    # A wider type has the first archive read again, from its kept bytes.
    project.land("a.zip", archive({"x.csv": "id,n\n1,0.5\n", "y.csv": "id,n\n2,4\n"}))
    project.run()
    assert project.rows("SELECT id, n FROM silver.t ORDER BY id") == [(1, 0.5), (2, 4)]
    project.cupel("verify", "--deep")
