"""Real drivers over the PostgreSQL protocol, and queries shaped like those of schema browsers."""

import subprocess
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyodbc
import pytest
import sqlalchemy
from support import orders, wire
from support.paths import ENVS

COMMENT = "What did each shop take?\nRefunds are left out."


def test_psql(server):
    def psql(*commands):
        words = [word for command in commands for word in ("-c", command)]
        done = subprocess.run(
            [ENVS / "stack/bin/psql", "-XAt", wire.url_of(server), *words],
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout.splitlines()

    assert psql(r"\dn") == ["gold|analyst", "lab|analyst"]
    assert psql(r"\dt") == psql(r"\d") == ["gold|takings|table|analyst", "lab|kinds|table|analyst"]
    assert psql(r"\dt lab.*") == ["lab|kinds|table|analyst"]
    assert [line.split("|")[:4] for line in psql(r"\d lab.kinds")] == [
        ["id", "integer", "", "not null"],
        ["price", "numeric(10,2)", "", ""],
        ["day", "date", "", ""],
        ["seen", "timestamp with time zone", "", ""],
        ["tags", "text[]", "", ""],
        ["place", "json", "", ""],
        ["Odd name", "double precision", "", ""],
    ]
    assert psql(r"\d+ takings")[0].endswith("|Where it was sold")
    assert "\n".join(psql(r"\dt+ gold.*")).endswith(COMMENT)
    assert psql(r"\l")[0].startswith("test|analyst|UTF8|")
    assert psql("SELECT * FROM takings ORDER BY 1") == ["a|10", "b|25"]


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_and_pandas(server, driver):
    """Superset reads a schema through these calls too."""
    engine = sqlalchemy.create_engine(wire.url_of(server).replace(":", f"+{driver}:", 1))
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_schema_names() == ["gold", "information_schema", "lab"]
    assert inspector.get_table_names("lab") == ["kinds"]
    assert inspector.get_view_names("lab") == inspector.get_foreign_table_names("lab") == []
    assert not inspector.has_table("hidden", "lab")
    metadata = sqlalchemy.MetaData()
    for schema in ("gold", "lab"):
        metadata.reflect(engine, schema)
    takings, kinds = metadata.sorted_tables
    assert (takings.comment, takings.c.shop.comment) == (COMMENT, "Where it was sold")
    assert [str(column.type) for column in kinds.c][:3] == ["INTEGER", "NUMERIC(10, 2)", "DATE"]
    assert [column.nullable for column in kinds.c][:2] == [False, True]
    query = sqlalchemy.select(kinds.c.price, kinds.c.tags).where(kinds.c.day > date(2026, 1, 1))
    assert pd.read_sql(query, engine).values.tolist() == [[12.5, ["a b"]]]
    frame = pd.read_sql_table("takings", engine, schema="gold")
    assert sorted(frame.itertuples(index=False, name=None)) == orders.AFTER_FIRST
    assert len(pd.read_sql("SELECT * FROM gold.takings", engine)) == 2
    engine.dispose()


def test_pgjdbc(server):
    jar = next((ENVS / "stack/opt/trino-server/plugin/iceberg").glob("postgresql-*.jar"))
    command = [ENVS / "stack/bin/java", "-Duser.timezone=GMT+02:00", "-cp", jar]
    command += [Path(__file__).with_name("JdbcClient.java"), f"jdbc:{server.postgres}"]
    done = subprocess.run([*command, server.token("analyst")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    said = dict(line.split(": ", 1) for line in done.stdout.splitlines())
    assert (said["catalogs"], said["schemas"]) == (
        "test",
        "gold; information_schema; lab; pg_catalog",
    )
    assert said["tables"] == f"takings TABLE {COMMENT.replace('\n', ' ')}; kinds TABLE null"
    assert said["columns"] == (
        "id int4 0; price numeric 1; day date 1; seen timestamptz 1; tags _text 1; place json 1;"
        " Odd name float8 1"
    )
    assert (said["price"], said["remarks"]) == ("10 2", "Where it was sold")
    assert said["keys"] == said["foreign keys"] == said["indexes"] == said["functions"] == ""
    assert "int8" in said["types"]
    assert said["row 0"] == said["row 6"] == '12.50 2026-01-31 {"x":1}'
    assert said["sum"] == str(sum(range(5000)))


@pytest.mark.parametrize("cursors", [0, 1])
def test_psqlodbc(server, cursors):
    connection = pyodbc.connect(
        driver=str(ENVS / "test/lib/psqlodbcw.so"),
        server="127.0.0.1",
        port=wire.port_of(server),
        database="test",
        uid="me",
        pwd=server.token("analyst"),
        UseDeclareFetch=cursors,
    )
    cursor = connection.cursor()
    assert [(row[1], row[2]) for row in cursor.tables()] == [("gold", "takings"), ("lab", "kinds")]
    columns = [(row[3], row[5]) for row in cursor.columns("kinds", schema="lab")]
    assert columns[:3] == [("id", "int4"), ("price", "numeric"), ("day", "date")]
    assert cursor.primaryKeys("kinds", schema="lab").fetchall() == []
    assert cursor.statistics("kinds", schema="lab").fetchall() == []
    query = "SELECT price, day FROM lab.kinds WHERE id = ? AND day > ?"
    assert [*map(tuple, cursor.execute(query, 1, date(2026, 1, 1)))] == [
        (Decimal("12.5"), date(2026, 1, 31))
    ]
    assert len(cursor.execute("SELECT * FROM range(1234)").fetchall()) == 1234
    connection.commit()
    connection.close()


BROWSING = {
    "Grafana: the version": ("SELECT current_setting('server_version_num')::int / 100", [(1400,)]),
    "Grafana: extensions": ("SELECT extversion FROM pg_extension WHERE extname = 'x'", []),
    "Grafana: tables on the search path": (
        """SELECT quote_ident(table_name) FROM information_schema.tables
           WHERE quote_ident(table_schema) IN (
             SELECT CASE WHEN trim(path[n]) = '"$user"' THEN user ELSE trim(path[n]) END
             FROM generate_series(
                    array_lower(string_to_array(current_setting('search_path'), ','), 1),
                    array_upper(string_to_array(current_setting('search_path'), ','), 1)) as n,
                  string_to_array(current_setting('search_path'), ',') path) ORDER BY 1""",
        [("kinds",), ("takings",)],
    ),
    "Grafana: columns": (
        """SELECT quote_ident(column_name), data_type FROM information_schema.columns
           WHERE array_length(parse_ident('lab."kinds"'), 1) = 2 AND ordinal_position > 6
             AND table_name = (parse_ident('lab."kinds"'))[2]""",
        [('"Odd name"', "double precision")],
    ),
    "Metabase: tables": (
        """SELECT "c"."relname", "d"."description", NULLIF("s"."n_live_tup", 0)
           FROM "pg_catalog"."pg_class" AS "c"
           INNER JOIN "pg_catalog"."pg_namespace" AS "n" ON "c"."relnamespace" = "n"."oid"
           LEFT JOIN "pg_catalog"."pg_description" AS "d"
             ON ("c"."oid" = "d"."objoid") AND ("d"."objsubid" = 0)
               AND ("d"."classoid" = 'pg_class'::regclass)
           LEFT JOIN "pg_stat_user_tables" AS "s" ON "s"."relname" = "c"."relname"
           WHERE ("n"."nspname" !~ '^pg_') AND c.relkind in ('r', 'v') ORDER BY 1""",
        [("kinds", None, 1), ("takings", COMMENT, 2)],
    ),
    "Metabase: fields": (
        """SELECT c.column_name, FORMAT('%s', c.udt_name), k.column_name IS NOT NULL, c.is_identity,
             COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT),
               CAST(c.table_name AS TEXT)) AS REGCLASS) AS OID), c.ordinal_position)
           FROM information_schema.columns AS c
           LEFT JOIN (SELECT u.column_name FROM information_schema.table_constraints AS t
             JOIN information_schema.key_column_usage AS u ON t.constraint_name = u.constraint_name
             WHERE t.constraint_type = 'PRIMARY KEY') AS k ON c.column_name = k.column_name
           WHERE c.table_schema !~ '^information_schema|lab|pg_' ORDER BY c.ordinal_position""",
        [("shop", "text", False, "NO", "Where it was sold"), ("total", "int8", False, "NO", None)],
    ),
    "Metabase: foreign keys, enums and privileges": (
        """SELECT tablename FROM pg_catalog.pg_tables t
           WHERE pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage')
             AND NOT has_table_privilege(current_user, t.tablename, 'update')
             AND NOT EXISTS (SELECT k.oid FROM pg_constraint k
               JOIN pg_attribute a ON a.attnum = ANY(k.conkey) WHERE k.contype = 'f'::char
               AND a.atttypid IN (SELECT DISTINCT enumtypid FROM pg_enum e)) ORDER BY 1""",
        [("kinds",), ("takings",)],
    ),
    "Superset: databases": (
        "SELECT datname FROM pg_database WHERE datistemplate = false",
        [("test",)],
    ),
    "DBeaver: the session": ("SELECT current_schema(), session_user", [("gold", "analyst")]),
    "DBeaver: schemas": (
        """SELECT nspname FROM (SELECT n.oid, n.*, d.description FROM pg_catalog.pg_namespace n
           LEFT OUTER JOIN pg_catalog.pg_description d
             ON d.objoid = n.oid AND d.classoid = 'pg_namespace'::regclass) s ORDER BY nspname""",
        [("gold",), ("information_schema",), ("lab",), ("pg_catalog",)],
    ),
    "DBeaver: tables and columns": (
        """SELECT a.attname, pg_catalog.pg_get_partkeydef(c.oid), p.objid,
             pg_catalog.pg_get_expr(f.adbin, f.adrelid, true), c.oid::regclass
           FROM pg_catalog.pg_attribute a INNER JOIN pg_catalog.pg_class c ON (a.attrelid = c.oid)
           LEFT OUTER JOIN pg_catalog.pg_attrdef f ON (a.attrelid = f.adrelid
             AND a.attnum = f.adnum)
           LEFT OUTER JOIN pg_depend p on p.refobjid = a.attrelid AND p.classid = p.refclassid
           WHERE NOT a.attisdropped AND c.oid = 'gold.takings'::regclass AND attnum = 2""",
        [("total", None, None, None, "gold.takings")],
    ),
    "DBeaver: types": (
        """SELECT t.typname, format_type(nullif(t.typbasetype, 0), t.typtypmod), e.typname
           FROM pg_catalog.pg_type t LEFT OUTER JOIN pg_catalog.pg_type e ON e.oid = t.typelem
           LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid = t.typrelid WHERE t.oid = 1007""",
        [("_int4", None, "int4")],
    ),
    "What is not granted is not listed": (
        """SELECT attname FROM pg_attribute WHERE attname IN ('secret_column', 'amount')
           UNION ALL SELECT to_regclass('lab.hidden')::text""",
        [(None,)],
    ),
}


def test_what_schema_browsers_ask(server):
    connection = wire.connect(server)
    found = {name: connection.execute(query).fetchall() for name, (query, _) in BROWSING.items()}
    assert found == {name: rows for name, (_, rows) in BROWSING.items()}
