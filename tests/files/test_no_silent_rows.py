"""Lines and values that are easy to misread give the right rows, or a message that says why not."""

import pytest
from landing import Case, Landing, workbook
from support.project import Project


def lines(*rows):
    return "\n".join(rows) + "\n"


READ = {
    "one_line_of_data": Case(
        "2026-03-01;Bakery;4,20\n",
        "column_1 DATE | column_2 VARCHAR | column_3 DECIMAL(18,2)\n2026-03-01 | Bakery | 4.20",
        notice="`header: true`",
    ),
    "one_line_of_words": Case("Ann,Oslo\n", "Ann VARCHAR | Oslo VARCHAR", notice="`header: false`"),
    "addresses": Case(
        lines("a@example.com", "b@example.org"), "column_1 VARCHAR\na@example.com\nb@example.org"
    ),
    "codes": Case(
        lines("SKU-1,red", "SKU-22,blue"),
        "column_1 VARCHAR | column_2 VARCHAR\nSKU-1 | red\nSKU-22 | blue",
    ),
    "amounts_with_no_header": Case(
        lines("Tea,$2.00", "Cake,$3.00"),
        "column_1 VARCHAR | column_2 VARCHAR\nTea | $2.00\nCake | $3.00",
    ),
    "inch_marks": Case(
        lines("id\tsize", '1\t"wide', "2\tslim", '3\t9"'),
        'id BIGINT | size VARCHAR\n1 | "wide\n2 | slim\n3 | 9"',
        name="data.tsv",
    ),
    "quotes_that_join_rows": Case(
        lines("id,size", '1,"wide', '2,9"'),
        "id BIGINT | size VARCHAR\n1 | wide⏎2,9",
        notice="`quote: none`",
    ),
    "lines_in_quotes": Case(
        lines('"id,town,n"', '"1,""Lee, Kent"",2"', '"2,Hull,3"'),
        "id BIGINT | town VARCHAR | n BIGINT\n1 | Lee, Kent | 2\n2 | Hull | 3",
        notice="in quotes as a whole",
    ),
    "one_quoted_column": Case(
        lines('"Last, First"', '"Lee, Ann"'), "Last, First VARCHAR\nLee, Ann", notice="one column"
    ),
    "fixed_width": Case(
        lines("ID   TOWN", "1    Hull"), "ID TOWN VARCHAR\n1    Hull", notice="fixed width"
    ),
    "odd_delimiter": Case(lines("a~b", "c~d"), "a~b VARCHAR\nc~d", notice='`delimiter: "~"`'),
    "details_above": Case(
        lines("Account,1234", "From,2026-01-01", "To,2026-01-31", "", "a,b,c", "x,1,2"),
        "a VARCHAR | b BIGINT | c BIGINT\nx | 1 | 2",
    ),
    "money": Case(
        lines("cost,share", '"$1,205.50",12%', "-$3,7.5 %", "($0.25),100%", "8,0.5"),
        """cost DECIMAL(9,2) | share DOUBLE
        1205.50 | 0.12
        -3.00 | 0.075
        -0.25 | 1.0
        8.00 | 0.5""",
        read={"types": {"cost": "DECIMAL(9, 2)", "share": "DOUBLE"}},
    ),
    "whole_dollars": Case(
        lines("id,cost", '1,"$1,205"'),
        "id BIGINT | cost BIGINT\n1 | 1205",
        read={"types": {"cost": "BIGINT"}},
    ),
    "euros": Case(
        lines("id;cost", "1;1.205,50 €", "2;3 €"),
        "id BIGINT | cost DECIMAL(9,2)\n1 | 1205.50\n2 | 3.00",
        read={"types": {"cost": "DECIMAL(9, 2)"}},
    ),
    "two_currencies": Case(
        lines("cost", "£1", "$2"),
        "cost BIGINT\n1\n2",
        read={"types": {"cost": "BIGINT"}},
        notice="in $ and £",
    ),
    "share_as_text": Case(lines("share", "5%"), "share VARCHAR\n5%", notice='`types: {"share"'),
    "versions": Case(
        lines("v", "2.1", "2.9", "2.10"),
        "v DECIMAL(18,2)\n2.10\n2.90\n2.10",
        notice='2.1 and 2.10 become one; if it holds codes, set `types: {"v": TEXT}`',
    ),
    "lists": Case(
        lines("id,rooms", '1,"201,202,203"', "2,204"),
        "id BIGINT | rooms BIGINT\n1 | 201202203\n2 | 204",
        notice="201,202,203 becomes one large number",
    ),
}
REFUSED = {
    "two_tables": Case(
        lines("a,b,c", *(f"x,2026-01-0{i},{i}" for i in range(1, 5)), "", "a,b,c,d,e", "x,y,1,2,3"),
        refusal=("line 2 looks like data", "`skip: 6`"),
    ),
    "header_with_a_stray_quote": Case(
        lines('"name" of town,n', "Hull,1", "York,2"), refusal=("line 1", "`quote: none`")
    ),
    "unclear_money": Case(
        lines("id,cost", '1,"€1,205"'), refusal=("ambiguous",), read={"types": {"cost": "DOUBLE"}}
    ),
}
CASES = READ | REFUSED


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    return Landing(Project.create(tmp_path_factory.mktemp("rows")), CASES)


@pytest.mark.parametrize("form", CASES)
def test_form(landing, form):
    landing.check(form)


TABLE = ["town,visits,spent", "Hull,3,10.50", "York,9,0.25", "Bath,4,7.00"]
LONG = ["town,visits,spent", *(f'"T\n{i}",1,0.50' for i in range(300_000))]
# A file, its settings, and what silver then has: the sum of visits, and the rows set aside.
TOTALS = {
    "labelled": (lines(*TABLE, "TOTAL,16,17.75"), {}, 16, 1),
    "other_label": (lines(*TABLE, "All towns,16,17.75"), {}, 16, 1),
    "with_an_average": (lines(*TABLE, "Total 2026,16,5.92"), {}, 16, 1),
    "unlabelled": (lines(*TABLE, ",16,"), {}, 16, 1),
    "with_notes": (lines(*TABLE, "", ",16,17.75", "", "Source: tills,,", "Draft"), {}, 16, 3),
    "decimal_commas": (lines("town;visits;spent", "a;1;1,5", "b;5;2,25", ";;3,75"), {}, 6, 1),
    "sheet": (
        workbook(("S", [["town", "visits"], ["a", 2], ["b", 5], ["Sum", 7], ["Checked"]])),
        {},
        7,
        2,
    ),
    "many_blocks": (lines(*LONG, ",300000,150000.00", "End of report,,"), {}, 300_000, 2),
    "overruled": (lines(*TABLE, ",16,"), {"total_row": False}, 32, 0),
    "said_to_be": (lines(*TABLE, "Region,20,1.00"), {"total_row": True}, 16, 1),
    "a_company": (lines(*TABLE, "Total,5,1.00"), {}, 21, 0),
    "one_sum_by_chance": (lines(*TABLE, "Ely,16,1.00"), {}, 32, 0),
    "numbered_rows": (lines("town,visits", "a,1", "b,2", ",3"), {}, 6, 0),
}


@pytest.mark.parametrize("form", TOTALS)
def test_a_total_row_is_a_problem_and_not_data(project, form):
    content, read, visits, set_aside = TOTALS[form]
    project.land("a", content)
    project.write("bronze/t.yml", {"from": "landing", "read": read})
    project.write("silver/t.yml", {"from": "bronze.t"})
    said = project.cupel("run").stderr
    assert project.value("SELECT sum(visits)::BIGINT FROM silver.t") == visits
    assert project.ledger("silver.t")["quarantined"] == set_aside
    assert ("total_row" in said) == (form == "a_company" or (set_aside > 0 and not read))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_placeholders_leave_a_column_its_type_in_any_order(project, order):
    files = [
        lines("id,n", "1,9", "2,10"),
        lines("id,n", "3,-", "4,n/a"),
        lines("id,n", "5,?", "6,?", "7,8"),
    ]
    project.write("bronze/t.yml", {"from": "landing"}).write("silver/t.yml", {"from": "bronze.t"})
    for place in order:
        project.land(f"{place}.csv", files[place])
        project.run()
    assert project.rows("SELECT max(n), count(*) FROM silver.t") == [(10, 3)]
    assert project.ledger("silver.t")["quarantined"] == 4
    project.cupel("verify", "--deep")


def test_columns_with_no_value_yet_stop_no_model(project):
    project.write("bronze/t.yml", {"from": "landing"})
    rules = [
        {"name": "early", "when": "shipped < placed", "then": "quarantine"},
        {"name": "odd", "when": "discount > 50 OR year(returned) < 2000", "then": "quarantine"},
    ]
    project.write("silver/t.yml", {"from": "bronze.t", "rules": rules})
    project.write("gold/g.sql", "SELECT sum(discount) AS off, max(note.by) AS who FROM silver.t")
    blank = dict.fromkeys(["shipped", "discount", "returned", "note"], "null")

    def land(name, **values):
        members = ", ".join(f'"{key}": {value}' for key, value in (blank | values).items())
        project.land(name, f'{{"placed": "2026-01-05 10:00", {members}}}\n')
        project.run()
        project.cupel("verify", "--deep")

    land("1.jsonl")
    assert project.rows("FROM gold.g") == [(None, None)]
    land("2.jsonl", discount=5, note='{"by": "web"}')
    land("3.jsonl", shipped='"2026-01-01 10:00"', discount=7)
    assert project.rows("SELECT off::INT, who FROM gold.g") == [(5, "web")]
    assert project.ledger("silver.t")["quarantined"] == 1


def test_a_real_mistake_beside_a_blank_column_is_still_reported(project):
    project.land("a.csv", "name,later\nAnn,\n")
    project.write("bronze/t.yml", {"from": "landing"})
    project.write("gold/g.sql", "SELECT sum(name), max(later) FROM bronze.t")
    assert "sum(VARCHAR)" in project.cupel("run", code=2).stderr
