"""Posting events: what is accepted, what is refused, and what reaches the tables."""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.payments import REVENUE, STREAM, payment, post, revenue
from support.server import wait_for


@pytest.fixture(autouse=True)
def payments(project):
    project.copy_example("payments")


def test_the_example_does_what_its_readme_says(project, serve, readers):
    server = serve()
    assert revenue(server) == {}
    answer = post(server, (project.root / "events.jsonl").read_bytes())
    assert answer.json() == {"first_position": 1, "last_position": 9}
    assert revenue(server) == {"EUR": 1750, "USD": 2028}

    reasons = dict(server.rows("SELECT source_id, _reasons FROM silver.transactions_quarantine"))
    assert "amount_cents" in reasons.pop("t-5")[0]
    assert reasons == {"t-6": ["no_customer"], "t-7": ["negative_amount"], "t-8": ["no_currency"]}
    assert server.rows("SELECT DISTINCT customer_id FROM silver.transactions ORDER BY 1") == [
        ("c-1",),
        ("c-2",),
        ("c-3",),
    ]
    ledger = project.ledger("silver.transactions")
    assert [ledger[fate] for fate in ("rows_in", "kept", "quarantined", "duplicates")] == [
        9,
        4,
        4,
        1,
    ]
    for table in ("bronze.events", "silver.transactions", "gold.revenue"):
        readers.assert_agree(table)
    project.cupel("verify", "--deep")


def test_every_type_reaches_bronze_as_it_was_sent(project, serve):
    types = ["string", "integer", "number", "boolean", "timestamp", "json"]
    project.write("streams/all.yml", {"fields": [{"name": f"a {t}", "type": t} for t in types]})
    project.write("bronze/all.yml", {"from": "stream.all"})
    project.write("grants.sql", 'GRANT INSERT ON STREAM "all" TO writers')
    server = serve()
    body = (
        '{"a string": "it\'s \\"é\\"\\n", "a integer": -9223372036854775808, "a number": 0.1, '
        '"a boolean": true, "a timestamp": "2026-01-31T05:00:00.123456+02:00", '
        '"a json": {"n": 12345678901234567890123.10, "x": [ ]}}\r\n\r\n{"a json": null}\n'
    )
    assert server.post("/v1/streams/all", role="writers", data=body.encode()).status_code == 200
    server.settle()
    assert server.rows(
        'SELECT "a string", "a integer", "a number", "a boolean", epoch_us("a timestamp"), '
        '"a json", _source_file, _row FROM bronze."all" ORDER BY _row'
    ) == [
        (
            'it\'s "é"\n',
            -(2**63),
            0.1,
            True,
            1769828400123456,
            '{"n": 12345678901234567890123.10, "x": [ ]}',
            "stream.all",
            0,
        ),
        (None, None, None, None, None, None, "stream.all", 1),
    ]


def test_a_bad_batch_is_refused_whole_with_its_index_and_field(serve):
    server = serve()
    good = payment(1)
    for events, index, field in [
        ([good, good | {"source_id": 7}], 1, "source_id"),
        ([good, good, good | {"payload": None}], 2, "payload"),
        ([{"source": "billing"}], 0, "source_id"),
        ([good | {"ingested_at": "yesterday"}], 0, "ingested_at"),
        ([good | {"sourse": "x"}], 0, "sourse"),
        ([good, 5], 1, None),
        (json.dumps(good) + "\n" + json.dumps(good)[:-9], 1, None),
        ([], None, None),
        ("", None, None),
    ]:
        answer = post(server, events)
        error = answer.json()["error"]
        assert (answer.status_code, error["index"], error["field"]) == (400, index, field), error
    assert post(server, [good]).json() == {"first_position": 1, "last_position": 1}
    assert server.post("/v1/streams/raw_event", role="billing", json=[good]).status_code == 404


def test_a_key_stores_a_batch_once_even_across_a_crash(serve):
    server = serve()
    batch = [payment(1), payment(2)]
    first = post(server, batch, key="k").json()
    post(server, [payment(3)])
    for _ in range(3):  # From memory, from the log, and from the saved keys.
        repeat = post(server, batch, key="k")
        assert (repeat.json(), repeat.headers["Idempotent-Replayed"]) == (first, "true")
        assert post(server, [payment(4)], key="k").status_code == 409
        server.kill()
        server.start()
    server.settle()
    assert server.rows("SELECT count(*) FROM bronze.events") == [(3,)]


def test_a_torn_tail_is_cut_off_and_damage_is_reported(project, serve):
    server = serve("--no-run")
    for number in range(3):
        post(server, [payment(number)])
    server.kill()
    [segment] = project.warehouse.glob("_streams/raw_events/*.log")
    whole = segment.read_bytes()

    segment.write_bytes(whole[:60] + b"?" + whole[61:])
    for command in (["run"], ["serve", "--listen", "127.0.0.1:0"]):
        assert "fails its checksum" in project.cupel(*command, code=1).stderr

    segment.write_bytes(whole + whole[:70])
    server = serve()
    assert "cut short" in server.log
    assert post(server, [payment(3)]).json()["first_position"] == 4
    assert revenue(server) == {"USD": 400}


def test_size_and_backlog_have_limits(project, serve):
    server = serve("--no-run", "--max-body", "20KB", "--max-backlog", "5KB")
    large = json.dumps([payment(n) for n in range(500)]).encode()
    zipped = {"Content-Encoding": "gzip"}
    for answer in (
        post(server, large),
        post(server, iter([large[:100], large[100:]])),
        server.post(STREAM, role="billing", data=gzip.compress(large), headers=zipped),
    ):
        assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_large")

    batch = [payment(n) for n in range(100)]
    small = gzip.compress(json.dumps(batch).encode())
    assert server.post(STREAM, role="billing", data=small, headers=zipped).status_code == 200
    full = post(server, batch)
    assert (full.status_code, full.headers["Retry-After"]) == (429, "1")
    project.run()
    server.settle()
    assert post(server, batch).json()["first_position"] == 101


def test_a_schema_is_fixed_once_it_holds_events(project, serve):
    server = serve()
    original = (project.root / "streams/raw_events.yml").read_text()
    wider = original + "  - {name: region, type: string}\n"
    server.edit("streams/raw_events.yml", wider)
    assert post(server, [payment(1) | {"region": "north"}]).status_code == 200
    assert revenue(server) == {"USD": 100}

    server.edit("streams/raw_events.yml", original)
    assert "its schema cannot change" in server.log
    assert server.metric("cupel_project_valid") == 0
    assert post(server, [payment(2) | {"region": "south"}]).status_code == 200
    server.stop()
    for command in (["run"], ["serve", "--listen", "127.0.0.1:0"]):
        assert "create a new stream" in project.cupel(*command, code=2).stderr

    # What the message advises works.
    project.write("streams/raw_events.yml", wider)
    project.write("streams/v2.yml", original + "  - {name: channel, type: integer}\n")
    project.write("bronze/events.yml", {"from": ["stream.raw_events", "stream.v2"]})
    project.write("grants.sql", "GRANT INSERT ON STREAM v2 TO billing")
    server = serve()
    server.post("/v1/streams/v2", role="billing", json=[payment(3) | {"channel": 5}])
    server.settle()
    assert server.rows("SELECT region, channel FROM bronze.events ORDER BY source_id") == [
        ("north", None),
        ("south", None),
        (None, 5),
    ]
    assert server.rows("SELECT cents FROM gold.revenue") == [(300,)]


def test_a_failed_run_keeps_its_events_until_the_project_is_mended(project, serve):
    silver = (project.root / "silver/transactions.yml").read_text()
    project.write(
        "silver/transactions.yml",
        silver + "  - {name: huge, when: amount_cents > 10000, then: fail}\n",
    )
    server = serve()
    post(server, [payment(1), payment(2, amount=500)])
    wait_for(lambda: server.metric('cupel_run_seconds_count{status="failed"') > 0)
    assert server.rows("SELECT count(*) FROM bronze.events") == [(0,)]
    assert server.get(REVENUE, role="analysts").json()["run"] == 1
    server.edit("silver/transactions.yml", silver)
    assert revenue(server) == {"USD": 50100}


def test_events_that_a_rollback_undid_are_read_again(project, serve):
    server = serve("--no-run")
    for number in range(3):
        post(server, [payment(number)])
        project.run()
    project.cupel("rollback", 1)
    assert project.value("SELECT count(*) FROM bronze.events") == 1
    project.run()
    assert revenue(server) == {"USD": 300}
    assert project.run()["run"] == 5
    project.cupel("verify", "--deep")


def test_the_log_is_trimmed_to_what_a_rollback_can_need(project, serve):
    server = serve("--no-run")
    project.run()
    for number in range(3):  # Each fills a segment.
        post(server, [payment(number, note="x" * 9_000_000)], key=f"k{number}")
        project.run()
    server.stop()
    project.cupel("maintain", "--keep-snapshots", 1)
    server.start()
    wait_for(lambda: server.metric("cupel_stream_log_bytes") < 10_000_000, "the log to shrink")
    assert post(server, [payment(0)], key="k0").status_code == 409
    assert "no longer holds" in project.cupel("rollback", 1, code=1).stderr

    project.write("bronze/late.yml", {"from": "stream.raw_events"})
    assert "begins at position 3" in project.cupel("run").stderr
    assert project.rows("SELECT source_id FROM bronze.late") == [("t-2",)]
    assert revenue(server) == {"USD": 300}


def test_odd_payloads_stop_nothing(project, serve):
    server = serve()
    bad = [payment(0) | {"payload": payload} for payload in ("text", [1], {})]
    bad += [payment(1, amount) for amount in (10**40, "NaN", {"a": 1})]
    odd = [payment("\0"), payment(2, occurred_at="infinity"), payment(3, currency="\0\U0010ffff")]
    assert post(server, bad + odd + [payment(4)]).status_code == 200
    assert revenue(server) == {"USD": 200, "\0\U0010ffff": 100}
    assert project.ledger("silver.transactions")["quarantined"] == len(bad)


def test_a_log_that_was_moved_away_begins_anew(project, serve):
    server = serve()
    post(server, [payment(1), payment(2)])
    assert server.stop() == 0
    assert project.value("SELECT count(*) FROM bronze.events") == 2  # Stopping ran a last batch.
    shutil.rmtree(project.warehouse / "_streams")
    server.start()
    assert post(server, [payment(3)]).json()["first_position"] == 1
    assert revenue(server) == {"USD": 300}


def test_events_cannot_be_republished(project):
    project.write("bronze/events.yml", {"from": "stream.raw_events", "on_republish": "supersede"})
    assert "on_republish is for files" in project.cupel("run", code=2).stderr


def test_a_stream_has_one_server(project, serve):
    serve()
    second = project.cupel("serve", "--listen", "127.0.0.1:0", code=1)
    assert "one `cupel serve` at a time" in second.stderr


def test_upkeep_keeps_small_batches_in_few_files(project, serve, readers):
    server = serve("--batch-interval", "0s")
    batches = 40
    for number in range(batches):
        post(server, [payment(number)])
        server.settle()
    assert revenue(server) == {"USD": 100 * batches}
    for table in ('bronze."events$files"', 'silver."transactions$files"'):
        assert server.rows(f"SELECT count(*) FROM {table}")[0][0] < batches / 2
    server.stop()
    assert readers.assert_agree("bronze.events") == batches
    project.cupel("verify", "--deep")


def record_an_empty_run(project, number):
    """Stands in for the many batches that would bring the runs' numbers this far."""
    with closing(sqlite3.connect(project.catalog)) as catalog, catalog:
        catalog.execute(
            "INSERT INTO cupel_runs SELECT catalog_name, ?1, "
            "json_set(record, '$.id', ?1, '$.cpu_time', 0) FROM cupel_runs WHERE id = 1",
            [number],
        )


@pytest.mark.parametrize("batches", [6, pytest.param(399, marks=pytest.mark.long)])
def test_the_records_of_old_batches_are_folded(project, serve, batches):
    server = serve("--batch-interval", "0s")
    for number in range(batches):
        post(server, [payment(number, -1 if number % 10 == 0 else 1)])
        server.settle()
    server.stop()
    # The last batch can still be restored, so it stays apart.
    folded, kept = (199, 201) if batches == 399 else (batches - 1, 3)
    if batches < 399:
        record_an_empty_run(project, 400)
    project.cupel("maintain", "--keep-snapshots", 1)
    cost = project.cupel("cost", "--json").json["months"]
    server.start()
    journal = project.warehouse / "_cupel/journal"
    wait_for(lambda: len(list(journal.iterdir())) == kept, "the journal to shrink")
    server.stop()

    def assert_nothing_is_lost():
        assert project.value("SELECT count(*) FROM cupel.runs") == kept
        assert project.value("SELECT count(*) FROM cupel.loads") == batches
        first = project.ledger("silver.transactions", run=folded + 1)
        assert (first["rows_in"], first["rules"]["negative_amount"]) == (folded, (folded + 9) // 10)
        months = project.cupel("cost", "--json").json["months"]
        assert months[-1]["cpu_seconds"] == cost[-1]["cpu_seconds"]
        where = ["--where", "transaction_id = 't-3'"]
        assert "stream.raw_events" in project.cupel("trace", "silver.transactions", *where).stdout
        project.cupel("verify", "--deep")

    assert_nothing_is_lost()
    for file in project.warehouse.glob("catalog.db*"):
        shutil.rmtree(file) if file.is_dir() else file.unlink()
    assert "cupel repair" in project.cupel("run", code=1).stderr
    project.cupel("repair")
    assert_nothing_is_lost()


def test_a_long_merge_is_written_beside_the_batches(project, serve):
    project.write("bronze/bulk.yml", {"from": "landing/*.parquet"})
    project.write("silver/bulk.yml", {"from": "bronze.bulk", "select": "n"})
    rows = 33_000
    for part in range(8):
        project.land(f"{part}.parquet", {"n": range(part * rows, (part + 1) * rows)})
        project.run()
    server = serve("--batch-interval", "0s", "--poll", "50ms")

    def large_files():
        return server.rows(f'SELECT count(*) FROM silver."bulk$files" WHERE record_count >= {rows}')

    assert large_files() == [(8,)]
    # Only a table that keeps changing is looked after.
    more = 26
    for part in range(more):
        path = project.land(f"more-{part:02}.tmp", {"n": [8 * rows + part]})
        os.utime(path, (0, 0))
        path.rename(path.with_suffix(".parquet"))
        post(server, [payment(part)])
        server.settle()
    wait_for(lambda: large_files() == [(1,)])
    total = 8 * rows + more
    assert server.rows("SELECT count(*), sum(n) FROM silver.bulk") == [(total, sum(range(total)))]
    server.stop()
    project.cupel("verify")
