"""Alerts: each kind fires once, ends, and survives a target that is down."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from support.payments import payment, post
from support.server import wait_for

SILVER = {
    "from": "bronze.t",
    "select": "n",
    "rules": [
        {"name": "negative", "when": "n < 0", "then": "quarantine"},
        {"name": "huge", "when": "n > 100", "then": "fail"},
    ],
}


class Pipeline:
    def __init__(self, project, webhook):
        self.project, self.webhook, self.files = project, webhook, 0
        project.write("bronze/t.yml", {"from": "landing/*.parquet"}).write("silver/t.yml", SILVER)
        self.configure()

    def configure(self, cost=None, **alerts):
        alerts = {"webhook": self.webhook.url + "/secret-path"} | alerts
        settings = {"name": "test", "alerts": alerts} | ({"cost": cost} if cost else {})
        self.project.write("cupel.yml", settings)

    def run(self, *numbers, code=0, **columns):
        """Lands the numbers, runs, and returns the kinds of the alerts that came."""
        if numbers:
            self.files += 1
            rows = {"n": numbers} | columns
            self.project.land(f"{self.files}.parquet", rows, store_schema=self.files % 2 == 0)
        before = len(self.webhook.bodies)
        self.stderr = self.project.cupel("run", code=code).stderr
        return [body["kind"] for body in self.webhook.bodies[before:]]


@pytest.fixture
def pipeline(project, webhook):
    return Pipeline(project, webhook)


def test_a_failed_run_is_told_once_with_its_cause_and_link(project, pipeline, webhook):
    pipeline.configure(base_url="https://lake.example/")
    assert pipeline.run(1) == []
    assert pipeline.run(101, code=1) == ["run_failed"]
    [alert] = webhook.bodies
    assert (alert["run"], alert["link"]) == (2, "https://lake.example/#/runs/2")
    assert "huge" in alert["text"] and alert["link"] in alert["text"]
    assert pipeline.run(102, 103, code=1) == []

    project.write("silver/t.yml", SILVER | {"rules": []})
    assert pipeline.run() == []
    project.write("silver/t.yml", SILVER)
    assert pipeline.run(code=1) == ["run_failed"]


def test_quarantine_rate(pipeline, webhook):
    pipeline.configure(quarantine_rate="25%")
    assert pipeline.run(1, 2, 3, -1) == []
    assert pipeline.run(1, -1) == ["quarantine"]
    assert "1 of 2 rows (50%)" in webhook.bodies[0]["message"]
    assert [pipeline.run(-2), pipeline.run(), pipeline.run(5)] == [[], [], []]
    assert pipeline.run(-3) == ["quarantine"]


def test_quarantine_rows_add_up_over_runs(pipeline):
    pipeline.configure(quarantine_rows=2)
    kinds = [pipeline.run(-n) for n in range(1, 8)]
    assert kinds == [[], [], ["quarantine"], [], [], [], ["quarantine"]]


def test_an_unmapped_column_stays_text(pipeline, webhook):
    pipeline.run(1)
    assert pipeline.run(2, **{"<!channel>": [1]}) == ["unmapped"]
    assert pipeline.run(3, **{"<!channel>": [1]}) == []
    assert "&lt;!channel&gt;" in webhook.bodies[0]["text"]
    assert "<!channel>" in webhook.bodies[0]["message"]


def test_a_file_that_is_set_aside(project, pipeline):
    project.land("broken.parquet", b"PAR1 and no more")
    assert pipeline.run(1, code=None) == ["set_aside"]
    assert pipeline.run(2, code=None) == []


def test_stale_data(pipeline):
    pipeline.run(1)
    pipeline.configure(stale_after="1ms")
    assert [pipeline.run(), pipeline.run()] == [["stale"], []]
    pipeline.configure(stale_after="1h")
    assert pipeline.run() == []
    pipeline.configure(stale_after="1ms")
    assert pipeline.run() == ["stale"]


def test_budget(pipeline):
    pipeline.configure(cost={"per_hour": 1, "budget": 1})
    assert pipeline.run(1) == []
    pipeline.configure(cost={"per_hour": 1e9, "budget": 1})
    assert [pipeline.run(2), pipeline.run(3)] == [["budget"], []]


def test_an_undelivered_alert_waits_for_its_target(pipeline, webhook):
    pipeline.configure(quarantine_rows=0)
    webhook.status = 500
    assert pipeline.run(-1) == []
    assert "not delivered" in pipeline.stderr and "secret-path" not in pipeline.stderr
    webhook.status = 200
    assert [pipeline.run(), pipeline.run()] == [["quarantine"], []]


def test_an_alert_that_is_refused_for_good_holds_up_no_other(pipeline, webhook):
    pipeline.configure(quarantine_rows=0)
    webhook.refused_kinds = {"quarantine"}
    assert pipeline.run(-1) == []
    heard = [pipeline.run(101, code=1), *(pipeline.run(code=1) for _ in range(3))]
    assert heard == [[], [], [], ["run_failed"]]
    assert "an alert was given up" in pipeline.stderr
    assert pipeline.run(code=1) == [] and "alert" not in pipeline.stderr


def test_a_target_that_refuses_everything_for_a_while_loses_nothing(pipeline, webhook):
    pipeline.configure(quarantine_rows=0)
    webhook.status = 404
    pipeline.run(-1)
    pipeline.run(101, code=1)
    for _ in range(3):
        pipeline.run(code=1)
    webhook.status = 200
    with closing(sqlite3.connect(pipeline.project.catalog)) as catalog, catalog:
        catalog.execute("UPDATE cupel_deliveries SET due_at = 0")
    assert pipeline.run(code=1) == ["quarantine", "run_failed"]


def test_a_target_that_is_added_hears_of_what_is_still_wrong(pipeline, webhook):
    pipeline.configure(webhook="")
    assert pipeline.run(101, code=1) == []
    pipeline.configure()
    assert [pipeline.run(code=1), pipeline.run(code=1)] == [["run_failed"], []]
    assert webhook.bodies[0]["run"] == 2


def test_a_command_gets_the_kinds_that_it_asks_for(project, pipeline):
    command = 'cat >> alerts.jsonl; echo "$CUPEL_ALERT_KIND"; test -e ready'
    pipeline.configure(quarantine_rows=0, targets=[{"command": command, "on": ["run_failed"]}])
    pipeline.run(-1)
    assert not (project.root / "alerts.jsonl").exists()
    project.land("bad.parquet", {"n": [101]})
    failed = project.cupel("run", "--json", code=1)
    assert failed.json["status"] == "failed"
    assert "run_failed" in failed.stderr and "exited with 1" in failed.stderr
    project.write("ready", "")
    for _ in range(2):
        pipeline.run(code=1)
    lines = (project.root / "alerts.jsonl").read_text().splitlines()
    assert [json.loads(line)["run"] for line in lines] == [2, 2]


def test_a_server_retries_and_does_not_repeat_itself(project, serve, webhook):
    project.copy_example("payments")
    project.env["ALERT_WEBHOOK"] = webhook.url
    webhook.status = 503
    server = serve("--batch-interval", "0s")
    for number in range(6):
        post(server, [payment(number, amount=1 if number % 2 else "abc")])
        server.settle()
    wait_for(lambda: webhook.refused > 0)
    webhook.status = 200
    wait_for(lambda: webhook.bodies, "the alert")
    time.sleep(1.5)
    assert [body["kind"] for body in webhook.bodies] == ["quarantine"]
    assert webhook.bodies[0]["link"].startswith(server.url)
