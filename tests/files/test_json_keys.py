"""JSON keys that differ only in case."""

import json

import pytest
from support.project import Project


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path).write("bronze/t.yml", {"from": "landing"})


def test_two_spellings_are_one_column(project):
    padding = [{"Price": 1, "note": "x" * 1000}] * 3000
    project.land("a.jsonl", lines({"Price": 2}, {"price": 30}, *padding, {"PRICE": 500}))
    said = project.cupel("run").stderr
    assert 'a.jsonl: the keys "Price" and "PRICE" differ only in case, and are read as one' in said
    assert project.rows("SELECT sum(price), count(price) FROM bronze.t") == [(3532, 3003)]


def test_a_record_with_both_keeps_them_apart_in_the_whole_file(project):
    padding = [{"note": "x" * 1000}] * 3000
    project.land("a.jsonl", lines({"t": 1}, {"T": 20}, *padding, {"T": 300, "t": 4000}))
    assert "a record has both" in project.cupel("run").stderr
    assert project.rows("SELECT sum(t), sum(T_2) FROM bronze.t") == [(4001, 320)]


@pytest.mark.parametrize(
    ("records", "select"),
    [
        ([{"t": 1, "T": 20}, {"T": 300}, {"t": 4000}], "sum(t), sum(T_2)"),
        ([{"T": 300}, {"t": 1, "T": 20}, {"t": 4000}], "sum(t_2), sum(T)"),
    ],
)
def test_each_key_finds_its_column_in_later_files(project, records, select):
    for number, record in enumerate(records):
        project.land(f"{number}.jsonl", lines(record))
        project.run()
    assert project.rows(f"SELECT {select} FROM bronze.t") == [(4001, 320)]


def test_nested_keys_are_noticed(project):
    project.land("a.jsonl", lines({"to": [{"zip": 1}]}, {"to": [{"ZIP": 2}]}))
    project.land("b.jsonl", lines({"to": {"zip": 1, "old": {"ZIP": 2}}}))
    said = project.cupel("run").stderr
    assert 'a.jsonl: nested keys such as "zip" and "ZIP" differ only in case' in said
    assert said.count("differ only in case") == 1
