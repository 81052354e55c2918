"""The Python package, as the wheel installs it."""

import signal
import subprocess
import sys
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import orders

ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 8"


@pytest.fixture
def lake(cupel, project):
    orders.define(project).land("a.parquet", orders.FIRST)
    return cupel.open(project.root)


def test_plan_run_ledger_and_verify(lake, project):
    plan = lake.plan()
    assert (plan.tables["silver.orders"].rows_added, lake.tables()) == (2, [])
    run = lake.run()
    assert (run.number, run.tables["silver.orders"].quarantined) == (1, 1)
    assert lake.run().number is None
    assert lake.ledger()["silver.orders"].rules == {"refund": 1}
    assert lake.ledger(run=1)["silver.orders"].duplicates == 1
    assert lake.verify(deep=True).ok
    next(project.table_path("gold.takings").rglob("data/*.parquet")).unlink()
    assert [each.table for each in lake.verify().failures] == ["gold.takings"]


def test_an_edit_an_environment_and_variables(cupel, lake, project):
    lake.run()
    project.write("cupel.yml", {"name": "test", "vars": {"n": 1}})
    project.write("gold/n.sql", "SELECT ${n} AS n, count(*) AS orders FROM silver.orders")
    trial = cupel.open(project.root, vars={"n": 5}, env="trial")
    with pytest.raises(cupel.NotFoundError):
        trial.sql("FROM gold.n")
    trial.run()
    lake.run("gold.n")
    assert [each.sql("FROM gold.n").rows() for each in (lake, trial)] == [[(1, 2)], [(5, 2)]]


def test_every_library_takes_a_result(lake):
    result = lake.sql("SELECT range AS n, 'x' || range AS s FROM range(300000)")
    expected = duckdb.sql("SELECT range AS n, 'x' || range AS s FROM range(300000)").fetchall()
    assert result.rows() == expected
    assert list(zip(*pa.table(result).to_pydict().values(), strict=True)) == expected
    assert pl.DataFrame(result).rows() == result.to_polars().rows() == expected
    assert list(result.to_pandas().itertuples(index=False, name=None)) == expected
    assert duckdb.sql("SELECT count(*) FROM result a JOIN result b USING (n)").fetchone() == (
        300000,
    )
    assert lake.sql("SELECT 1 AS a WHERE false").to_arrow().column_names == ["a"]


def test_a_result_streams_and_can_be_left(lake):
    reader = pa.RecordBatchReader.from_stream(lake.sql("FROM range(1000000000000000)"))
    assert reader.read_next_batch()["range"][0].as_py() == 0
    reader.close()


def test_a_result_keeps_its_moment(lake, project):
    lake.run()
    before = lake.sql("SELECT shop, total::INT FROM gold.takings ORDER BY 1")
    project.land("b.parquet", orders.SECOND)
    lake.run()
    assert before.rows() == before.to_polars().rows() == orders.AFTER_FIRST


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        2**100,
        0.1,
        'it\'s \\ "é"',
        b"\0\xff\\x41%",
        Decimal("-12345678901234567890.0123"),
        date(2026, 1, 31),
        datetime(2026, 1, 31, 5, 0, 0, 7),
        datetime(2026, 1, 31, 5, tzinfo=UTC),
        UUID(int=7),
        [1, None, 3],
        ["a,b", "NULL", "'\"\\", ""],
    ],
    ids=repr,
)
def test_a_parameter_comes_back(lake, value):
    assert lake.sql("SELECT $query", query=value).rows() == [(value,)]


def test_parameters_have_their_types(lake):
    query = "SELECT $d + 1, DATE '2026-01-02' > $text, $d + $time"
    rows = lake.sql(query, d=date(2026, 1, 1), text="2026-01-01", time=timedelta(hours=1)).rows()
    assert rows == [(date(2026, 1, 2), True, datetime(2026, 1, 1, 1))]


def test_writing(cupel, lake, readers):
    frame = pd.DataFrame({"id": [1, 2, 3], "score": [0.5, None, 2.0]})
    assert lake.write("lab.scores", frame[frame.id != 2]).rows_inserted == 2
    lake.write("lab.scores", pl.DataFrame({"score": [4.0], "id": [4]}))
    merged = lake.write(
        "lab.scores", pa.table({"id": [4, 5], "score": [9.0, 5.0]}), "merge", on="id"
    )
    assert (merged.rows_inserted, merged.rows_updated) == (1, 1)
    assert lake.sql("FROM lab.scores ORDER BY id").rows() == [(1, 0.5), (3, 2), (4, 9), (5, 5)]
    with pytest.raises(cupel.DataError, match="repeats"):
        lake.write("lab.scores", pa.table({"id": [7, 7], "score": [1.0, 2.0]}), "merge", on="id")
    with pytest.raises(cupel.SqlError, match="other"):
        lake.write("lab.scores", pa.table({"other": [1]}))
    lake.write("lab.scores", lake.sql("FROM lab.scores WHERE id > 3"), mode="overwrite")
    assert readers.assert_agree("lab.scores") == 2
    assert lake.sql("DELETE FROM lab.scores WHERE id = 4").written.rows_deleted == 1


def test_failures_are_exceptions_of_their_kind(cupel, lake, project, tmp_path):
    lake.run()
    with pytest.raises(cupel.NotFoundError) as raised:
        lake.sql("FROM gold.taking")
    assert raised.value.hint == 'did you mean "gold.takings"?'
    with pytest.raises(cupel.DeniedError):
        lake.write("silver.orders", pa.table({"id": [1]}))
    late = lake.sql("SELECT if(range < 900000, '1', 'x')::INT FROM range(1000000)")
    for read in (late.to_arrow, late.to_polars, late.rows):
        with pytest.raises(cupel.DataError, match="'x'"):
            read()
    with pytest.raises(cupel.ProjectError):
        cupel.open(tmp_path)
    with pytest.raises(cupel.UsageError):
        lake.write("lab.x", [1, 2])


def test_tables_show_their_text_as_text(lake):
    result = lake.sql("SELECT '<script>' AS \"<b>\", range AS n FROM range(1000000000000)")
    html = result._repr_html_()
    assert "<script>" not in html and "<b>" not in html and html.count("&lt;script&gt;") == 20
    assert repr(result).endswith("the first 20 rows")
    assert "silver.orders" in lake.run()._repr_html_()


def test_other_threads_go_on_during_a_query(lake):
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.01):
            ticks.append(1)

    thread = threading.Thread(target=tick)
    slow = lake.sql("SELECT sleep_ms(500)")
    thread.start()
    slow.rows()
    done.set()
    thread.join()
    assert len(ticks) > 5


@pytest.mark.parametrize("call", ["sql(Q).rows()", "sql(Q).to_arrow()", "run()"])
def test_ctrl_c(installed, project, call):
    project.write("gold/endless.sql", ENDLESS)
    script = f"""
import sys, cupel, pyarrow
lake, Q = cupel.open(), {ENDLESS!r}
try:
    print("started", flush=True)
    lake.{call}
except KeyboardInterrupt:
    print(lake.sql("SELECT 42").rows())
"""
    packages = next(installed.glob("lib/python3.*/site-packages"))
    options = {"cwd": project.root, "env": {"PYTHONPATH": packages}, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **options) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "[(42,)]\n"
        finally:
            process.kill()
