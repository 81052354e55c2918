"""`records` finds a JSON file's rows, and `nested: typed` stores structs and lists."""

import json
import random

import pytest
from support.project import Project

OWN = "SELECT COLUMNS(c -> NOT starts_with(c, '_')) FROM bronze.t ORDER BY id"


def define(project, **read):
    return project.write("bronze/t.yml", {"from": "landing", "read": read})


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def type_of(project, column):
    return project.value(f"SELECT typeof({column}) FROM bronze.t LIMIT 1")


def page(*ids, **more):
    return more | {"data": {"next": {"orders": [0]}, "orders": [{"id": i} for i in ids], "n": 1}}


@pytest.mark.parametrize(
    "text",
    [
        "// Saved today.\n" + json.dumps(page(1, 2, 3), indent=2),
        json.dumps(page(1, 2, 3, padding=["]}\\"] * 500_000)),
        lines([page(1), page(), {"data": {"orders": None}}, page(2, 3)]),
        json.dumps([page(1, 2), {"data": {"orders": {"id": 3}}}]),
    ],
    ids=["one", "far in", "a page a line", "an array of pages"],
)
def test_records(project, text):
    define(project, records="data.orders").land("a.json", text)
    project.run()
    assert project.rows(OWN) == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines([page(1), {"errors": ["slow down"]}]), "line 2, the object that ends there has no"),
        ('{"data": {"order": []}}', 'has no "orders", but has "order"'),
        ('{"data": null}', '"data" is not an object'),
        ('{"data": {"orders": 4}}', '"orders" is not an array'),
        (json.dumps(page(1))[:-1], "cut off"),
    ],
)
def test_a_file_without_its_records_is_set_aside(project, text, message):
    define(project, records="data.orders").land("a.json", text)
    assert message in project.cupel("run", code=1).stderr


def random_shape(chance, depth=0):
    kind = chance.choice(["struct", "list"] * (depth < 4) + ["leaf"] * depth)
    if kind == "struct":
        return {name: random_shape(chance, depth + 1) for name in chance.sample('aé"d', 2)}
    if kind == "list":
        return [random_shape(chance, depth + 1)]
    return chance.choice([(1, -(2**40)), ("", 'é"\n]', "x"), (True, False), (1.25, -3.5)])


def random_value(chance, shape, whole=False):
    if not whole and chance.random() < 0.15:
        return None
    if isinstance(shape, dict):
        return {name: random_value(chance, part, whole) for name, part in shape.items()}
    if isinstance(shape, list):
        return [random_value(chance, shape[0], whole) for _ in range(whole or chance.randrange(4))]
    return chance.choice(shape[whole:])


@pytest.mark.parametrize("seed", range(4))
def test_any_nesting_comes_back_as_it_went_in(project, readers, seed):
    chance = random.Random(seed)
    shapes = {f"c{i}": random_shape(chance) for i in range(6)}
    rows = [
        {"id": i} | {name: random_value(chance, shape, i == 0) for name, shape in shapes.items()}
        for i in range(9000 if seed == 0 else 60)
    ]
    define(project, nested="typed")
    for number, part in enumerate([rows[40:], rows[1:40], rows[:1]]):
        project.land(f"{number}.jsonl", lines(part))
        project.run()
    assert all(type_of(project, name).endswith((")", "]")) for name in shapes)
    assert project.sql(OWN) == rows
    found = readers.delta("bronze.t").select(["id", *shapes]).to_pylist()
    found.sort(key=lambda row: row["id"])
    assert json.loads(json.dumps(found, default=float)) == rows


def test_members_drift_as_columns_do(project, readers):
    define(project, nested="typed")
    project.land("1.jsonl", lines([{"id": 1, "a": {"n": 1, "on": "2026-01-02"}, "l": []}]))
    project.run()
    project.land("2.jsonl", lines([{"id": 2, "a": {"N": 1.5, "new": True}, "l": [{"x": 1}]}]))
    project.run()
    assert type_of(project, "a") == 'STRUCT(n DECIMAL(18,1), "on" DATE, "new" BOOLEAN)'
    assert project.rows("SELECT a.n, a.new, l[1].x FROM bronze.t ORDER BY id") == [
        (1, None, None),
        (1.5, True, 1),
    ]
    readers.assert_agree("bronze.t")
    project.land("3.jsonl", lines([{"id": 3, "a": [7]}]))
    project.run()
    assert project.value("SELECT list(a ORDER BY id) FROM bronze.t WHERE id <> 2") == [
        '{"n":1,"on":"2026-01-02"}',
        "[7]",
    ]
    project.cupel("verify")


def test_a_member_first_seen_deep_in_a_file(project):
    rows = [{"id": i, "a": {"pad": "x" * 100}} for i in range(30_000)]
    define(project, nested="typed").land("1.jsonl", lines([*rows, {"id": -1, "a": {"late": 1}}]))
    project.run()
    assert project.value("SELECT sum(a.late) FROM bronze.t") == 1


@pytest.mark.parametrize(
    ("stray", "problem"),
    [({"l": [1, "two"]}, '"a.l.element" is not an integer'), ("x", '"a" is not an object')],
)
def test_a_stray_is_a_problem_of_its_row(project, stray, problem):
    rows = [{"id": i, "a": {"l": [i]}} for i in range(20)]
    define(project, nested="typed").land("1.jsonl", lines([*rows, {"id": 20, "a": stray}]))
    project.run()
    [(said, rescued)] = project.rows("SELECT _problem, _rescued FROM bronze.t WHERE _problem > ''")
    kept = json.loads(rescued)["values"]["a"]
    assert (said, kept if stray == "x" else json.loads(kept)) == (problem, stray)


@pytest.mark.parametrize(
    "text",
    ['{"k":1,"K":2}', '{"k":1,"k":2}', '{"":1}', "{}", json.dumps(dict.fromkeys(range(1001), 1))],
    ids=["two cases", "twice", "no name", "empty", "a map"],
)
def test_what_a_struct_would_not_hold_stays_json(project, text):
    define(project, nested="typed").land("1.jsonl", f'{{"id": 1, "a": {text}}}\n')
    project.run()
    assert project.value("SELECT a FROM bronze.t") == text.replace(" ", "")


def test_a_members_dates_need_an_order(project):
    define(project, nested="typed").land("1.jsonl", lines([{"id": 1, "a": {"d": "03/04/2026"}}]))
    project.run()
    assert project.value("SELECT a.d FROM bronze.t") == "03/04/2026"
    define(project, nested="typed", date_order="mdy").run()
    assert project.value("SELECT a.d FROM bronze.t") == "2026-03-04"


def test_init_types_nested_data_and_proposes_child_tables(tmp_path):
    items = [{"id": 7, "Unit Price": 1.5}, {"id": 8, "Unit Price": 2}]
    orders = [{"id": i, "item": "x", "Items": items, "tags": ["a"]} for i in range(30)]
    Project(tmp_path).write("orders.jsonl", lines(orders)).cupel("init", "p", "--from", "*.jsonl")
    project = Project(tmp_path / "p")
    assert "warning" not in project.cupel("run").stderr
    assert project.rows(
        "SELECT _item, count(DISTINCT id), sum(unit_price) FROM silver.orders_items "
        "GROUP BY ALL ORDER BY ALL"
    ) == [(0, 30, 45), (1, 30, 60)]
    assert project.value("SELECT count(*) FROM silver.orders_tags") == 30
    assert "subfolders: true" in (project.root / "cupel.yml").read_text()
