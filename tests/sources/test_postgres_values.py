"""Every type arrives without loss, whichever way it is read."""

import json

import pytest
from support.database import MODES

# A column's type, a value, the type in bronze, and DuckDB's text for what it holds.
TYPED = [
    ("bool", "t", "BOOLEAN", "true"),
    ("int2", "-32768", "INTEGER", "-32768"),
    ("int8", "9223372036854775807", "BIGINT", "9223372036854775807"),
    ("float4", "1.1", "FLOAT", "1.1"),
    ("float8", "0.30000000000000004", "DOUBLE", "0.30000000000000004"),
    ("float8", "-Infinity", "DOUBLE", "-inf"),
    ("float8", "NaN", "DOUBLE", "nan"),
    ("numeric(10,2)", "-10000.05", "DECIMAL(10,2)", "-10000.05"),
    ("numeric(10,2)", "0", "DECIMAL(10,2)", "0.00"),
    ("numeric(38,10)", "9" * 28 + "." + "9" * 10, "DECIMAL(38,10)", "9" * 28 + "." + "9" * 10),
    ("numeric(3,-2)", "12300", "DECIMAL(5,0)", "12300"),
    ("date", "0044-03-15 BC", "DATE", "0044-03-15 (BC)"),
    ("date", "infinity", "DATE", "infinity"),
    ("timestamp", "1969-12-31 23:59:59.05", "TIMESTAMP", "1969-12-31 23:59:59.05"),
    ("timestamp", "-infinity", "TIMESTAMP", "-infinity"),
    ("timestamptz", "2026-01-01 00:00+05:30", "TIMESTAMP WITH TIME ZONE", "2025-12-31 18:30:00+00"),
    ("bytea", r"\x00ff", "BLOB", r"\x00\xFF"),
    ("positive", "7", "INTEGER", "7"),
    ("int[]", "{1,NULL,3}", "INTEGER[]", "[1, NULL, 3]"),
    ("int[]", "{}", "INTEGER[]", "[]"),
    ("text[]", '{"a,b",NULL,"NULL"}', "VARCHAR[]", "['a,b', NULL, 'NULL']"),
    ("mood[]", "{sad}", "VARCHAR[]", "[sad]"),
]
# These are kept as PostgreSQL's own text.
TEXTS = [
    ("numeric", "1" + "0" * 60 + ".000000000000000000001"),
    ("numeric", "-Infinity"),
    ("text", 'é\t"\\\n😀'),
    ("text", ""),
    ("char(4)", "a"),
    ("jsonb", '{"b": [1, 2.50], "a": null}'),
    ("json", '{"a":  1, "a": 2}'),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("mood", "glad"),
    ("time", "24:00"),
    ("timetz", "04:05:06+08"),
    ("interval", "1 year -2 days 0.5 seconds"),
    ("inet", "10.0.0.1/8"),
    ("macaddr", "08:00:2b:01:02:03"),
    ("varbit", "0101"),
    ("money", "12.34"),
    ("point", "(1.5,2)"),
    ("box[]", "{(1,1),(0,0);(2,2),(1,1)}"),
    ("tstzrange", "[2026-01-01,)"),
    ("int4multirange", "{[1,3),[5,6)}"),
    ("tsvector", "a:1 b"),
    ("pair", "(,)"),
    ("int[][]", "{{1,2},{3,4}}"),
    ("oid", "4294967295"),
]


@pytest.mark.parametrize("mode", MODES)
def test_each_type_arrives_whole(source, project, mode):
    cases = [*TYPED, *TEXTS]
    source.sql(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text); "
        "CREATE DOMAIN positive AS int CHECK (VALUE > 0); "
        "CREATE TABLE all_types (id int PRIMARY KEY, "
        + ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases))
        + ")"
    )
    source.follow("all_types", silver=None, **MODES[mode])
    values = ", ".join(f"'{case[1]}'" for case in cases)
    for id in (1, 3):
        source.sql(f"INSERT INTO all_types VALUES ({id}, {values})")
        source.sql(f"INSERT INTO all_types VALUES ({id + 1})")
        project.run()

    texts = ", ".join(f"format('%s', c{i})" for i in range(len(TYPED), len(cases)))
    [own] = source.sql(f"SET TimeZone = 'UTC'; SELECT {texts} FROM all_types WHERE id = 1")
    whole, nulls = (*(case[3] for case in TYPED), *own), (None,) * len(cases)
    table = 'bronze."all_types$current"' if mode == "snapshot" else "bronze.all_types"
    got = project.rows(rf"SELECT COLUMNS('^c\d')::VARCHAR FROM {table} ORDER BY id")
    assert got == [whole, nulls, whole, nulls]
    [types] = project.rows(rf"SELECT typeof(COLUMNS('^c\d')) FROM {table} LIMIT 1")
    assert list(types[: len(TYPED)]) == [case[2] for case in TYPED]


@pytest.mark.parametrize("mode", MODES)
def test_a_value_that_no_column_can_hold_is_kept_as_text(source, project, mode):
    source.sql("CREATE TABLE odd (id int PRIMARY KEY, n numeric(5,2), a int[])")
    source.sql("INSERT INTO odd VALUES (1, 'NaN', '{{1},{2}}'), (2, 1, '{1}')")
    source.follow("odd", silver=None, **MODES[mode])
    project.run()
    [row] = project.sql("FROM bronze.odd WHERE id = 1")
    kept = json.loads(row["_rescued"])["values"] if "_rescued" in row else {k: row[k] for k in "na"}
    assert kept == {"n": "NaN", "a": "{{1},{2}}"}


def test_names_stay_names(source, project, readers):
    source.sql('CREATE TABLE "We""ird; --" (id int PRIMARY KEY, "ID" int, "a b" int, _row int)')
    source.sql('INSERT INTO "We""ird; --" VALUES (1, 2, 3, 4)')
    keys = {"postgres": "${env.DSN}", "table": 'public."We""ird; --"', "changes": True}
    project.write("bronze/w.yml", {"from": keys}).run()
    source.sql('UPDATE "We""ird; --" SET "ID" = 5')
    project.run()
    rows = project.rows('SELECT id, "ID_2", "a b", _row_4 FROM bronze.w ORDER BY _load_id')
    assert rows == [(1, 2, 3, 4), (1, 5, 3, 4)]
    readers.assert_agree("bronze.w")
