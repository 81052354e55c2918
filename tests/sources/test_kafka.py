"""Topics, on librdkafka's mock cluster."""

import json

import pytest
from support.database import KEYED
from support.kafka import BROKERS, DISCONNECT, FETCH, LIST_OFFSETS, NOT_LEADER
from support.server import wait_for


def follow(project, kafka, silver=None, **keys):
    project.write("bronze/t.yml", {"from": {"kafka": kafka.brokers, "topic": "t"} | keys})
    if silver is not None:
        project.write("silver/t.yml", {"from": "bronze.t"} | silver)
    return project


def ids(project):
    return [id for (id,) in project.rows("SELECT id FROM bronze.t ORDER BY id")]


def test_a_message_keeps_where_it_came_from(project, kafka, readers):
    headers = [("a", b"1"), ("a", b"\xff"), ("b", None)]
    kafka.send({"id": 1, "more": {"x": [7]}}, key="k", headers=headers, timestamp=1500, partition=1)
    follow(project, kafka).run()
    [row] = project.sql("SELECT *, more.x[1]::INT AS x, epoch_ms(_timestamp) AS ms FROM bronze.t")
    assert [row[name] for name in ("id", "_partition", "_offset", "_key", "ms", "x")] == [
        1,
        1,
        0,
        "k",
        1500,
        7,
    ]
    assert (
        project.value("SELECT _headers::VARCHAR FROM bronze.t") == r'{"a":["1","\\xff"],"b":null}'
    )
    assert project.run()["steps"] == []
    readers.assert_agree("bronze.t")


def test_a_message_that_cannot_be_parsed_is_a_problem(project, kafka):
    bad = [b"{", b"[1]", b'{"id": 1} x', b'{"a": {"b": tru}}', b'{"id": 1, "id": 2}', b"", b"\xff"]
    kafka.send({"id": 1}, *bad, {"id": 2})
    follow(project, kafka, silver={}).run()
    assert project.rows("SELECT id FROM silver.t ORDER BY id") == [(1,), (2,)]
    kept = project.rows("SELECT _rescued FROM bronze.t WHERE _problem IS NOT NULL ORDER BY _offset")
    assert [json.loads(text)["text"] for (text,) in kept] == [*map(bytes.decode, bad[:-1]), r"\xff"]
    assert project.value("SELECT count(*) FROM silver.t_quarantine") == len(bad)


def test_types_widen_and_no_digit_is_lost(project, kafka):
    follow(project, kafka, silver={})
    for message in (
        '{"a": 1, "b": 9007199254740993, "c": true}',
        '{"a": 1.5, "b": 0.5, "c": "maybe", "d": 0.12345678901234567890123}',
    ):
        kafka.send(message)
        project.run()
    assert project.rows("SELECT a, b, c, d FROM silver.t ORDER BY a") == [
        (1, "9007199254740993", "true", None),
        (1.5, "0.5", "maybe", "0.12345678901234567890123"),
    ]
    project.cupel("verify", "--deep")


@pytest.mark.parametrize(
    "format, rows",
    [("text", [("é", False), (None, True)]), ("bytes", [(r"\xC3\xA9", False), (r"\xFF", False)])],
)
def test_text_and_bytes(project, kafka, format, rows):
    kafka.send("é", b"\xff")
    follow(project, kafka, format=format).run()
    query = "SELECT value::VARCHAR, _problem IS NOT NULL FROM bronze.t ORDER BY _offset"
    assert project.rows(query) == rows


def test_a_tombstone_deletes(project, kafka):
    follow(project, kafka, silver=KEYED, key="id")
    kafka.send({"id": 1, "v": "a"}, {"id": 2, "v": "b"}, {"id": 3, "v": "c"})
    project.run()
    kafka.send(None, key="1")
    kafka.send(None, key='{"id": 2}')
    project.run()
    assert project.rows("SELECT id, v FROM silver.t") == [(3, "c")]


def test_debeziums_envelope_gives_the_same_operations(project, kafka):
    def change(op, before, after):
        return {"op": op, "before": before, "after": after, "source": {"lsn": 7, "ts_ms": 1000}}

    wrapped = {"schema": {"type": "struct"}, "payload": change("c", None, {"id": 2, "v": "b"})}
    kafka.send(change("r", None, {"id": 1, "v": "a"}), wrapped)
    kafka.send(
        change("u", None, {"id": 1, "v": "A"}), change("d", {"id": 2}, None), None, key='{"id":2}'
    )
    follow(project, kafka, silver=KEYED).run()
    operations = [op for (op,) in project.rows("SELECT _op FROM bronze.t ORDER BY _offset")]
    assert operations == ["insert", "insert", "update", "delete", "delete"]
    assert project.rows("SELECT id, v, _lsn FROM silver.t") == [(1, "A", 7)]


def test_offsets_move_only_with_a_run_that_publishes(project, kafka):
    follow(project, kafka, silver={})
    kafka.send({"id": 1})
    project.run()
    kafka.send({"id": 2})
    project.cupel("plan")
    project.run("--env", "trial")
    follow(project, kafka, silver={"rules": [{"name": "two", "when": "id = 2", "then": "fail"}]})
    assert project.cupel("run", code=None).code != 0
    follow(project, kafka, silver={}).run()
    project.cupel("rollback", 1)
    assert ids(project) == [1]
    kafka.send({"id": 3}, partition=1)
    project.run()
    project.run("--full")
    assert ids(project) == [1, 2, 3]
    project.cupel("verify", "--deep")


def test_a_new_partition_is_read_from_its_start(project, kafka):
    # The mock cannot grow a topic, so a second cluster stands for the grown one.
    grown = type(kafka)()
    try:
        grown.create("t", 3)
        for cluster in (kafka, grown):
            cluster.send({"id": 1})
        follow(project, kafka).run()
        grown.send({"id": 2}, partition=2)
        follow(project, grown).run()
    finally:
        grown.close()
    assert ids(project) == [1, 2]
    assert "was made again" in follow(project, kafka).cupel("run", code=None).stderr


def test_offsets_that_retention_has_passed_are_an_error(project, kafka):
    kafka.send({"id": 0})
    follow(project, kafka).run()
    for id in range(1, 9):  # The mock keeps 5 MB of a partition.
        kafka.send({"id": id, "padding": "x" * 900_000})
    result = project.cupel("run", code=None)
    assert result.code != 0 and "the offsets 1 to 3 of t partition 0 were removed" in result.stderr
    assert "resume_at: {0: 4}" in result.stderr
    follow(project, kafka, resume_at={0: 4}).run()
    assert ids(project) == [0, 4, 5, 6, 7, 8]


def test_broker_faults_are_ridden_out_or_set_aside(project, kafka):
    follow(project, kafka)
    kafka.send({"id": 1}, {"id": 2})
    kafka.fail(FETCH, NOT_LEADER, DISCONNECT)
    kafka.fail(LIST_OFFSETS, NOT_LEADER)
    project.run()
    kafka.send({"id": 3})
    for broker in range(1, BROKERS + 1):
        kafka.mock("broker_set_down", broker)
    result = project.cupel("run", code=None, env={"CUPEL_NETWORK_TIMEOUT": "1s"})
    assert result.code != 0 and "Kafka does not answer" in result.stderr
    for broker in range(1, BROKERS + 1):
        kafka.mock("broker_set_up", broker)
    project.run()
    assert ids(project) == [1, 2, 3]


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"security.protocol": "hunter2"}, "refuses the value of security.protocol"),
        ({"sasl.passwd": "hunter2"}, "no setting sasl.passwd"),
        ({"security.protocol": "ssl"}, "ssl://"),
        (
            {"security.protocol": "sasl_plaintext", "sasl.mechanism": "SCRAM-SHA-256"}
            | {"sasl.username": "u", "sasl.password": "hunter2"},
            "SASL",
        ),
    ],
)
def test_settings_reach_the_client_and_secrets_do_not_come_back(project, kafka, settings, words):
    follow(project, kafka, settings=settings)
    result = project.cupel("run", "--verbose", code=None, env={"CUPEL_NETWORK_TIMEOUT": "1s"})
    assert words in result.stderr and "hunter2" not in result.stderr + result.stdout


def test_a_server_follows(project, kafka, serve):
    kafka.send({"id": 1})
    follow(project, kafka, silver={}).run()
    server = serve()
    kafka.send({"id": 2}, partition=1)
    wait_for(lambda: server.rows("SELECT sum(id) FROM silver.t") == [(3,)], "the message")
