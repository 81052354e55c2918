"""OpenLineage events."""

import json
import uuid

import pytest


@pytest.fixture(autouse=True)
def tables(project):
    project.write("bronze/t.yml", {"from": "landing/*.csv"})
    rule = {"name": "huge", "when": "m > 100", "then": "fail"}
    project.write("silver/t.yml", {"from": "bronze.t", "select": "n * 2 AS m", "rules": [rule]})
    project.write("gold/g.yml", {"question": "?", "sql": "SELECT sum(m) AS total FROM silver.t"})
    project.land("a.csv", "n\n1\n2\n")


def test_a_run_is_a_job_with_a_job_for_each_table(project, webhook):
    lineage = {"url": webhook.url, "api_key": "key", "namespace": "lake"}
    project.write("cupel.yml", {"name": "test", "lineage": lineage})
    project.run()
    project.run()
    events = webhook.bodies
    assert {(path, headers["Authorization"]) for path, headers in webhook.requests} == {
        ("/api/v1/lineage", "Bearer key")
    }
    steps = [
        (f"test.{table}", kind)
        for table in ("bronze.t", "silver.t", "silver.t_quarantine", "gold.g")
        for kind in ("START", "COMPLETE")
    ]
    assert [(event["job"]["name"], event["eventType"]) for event in events] == [
        ("test", "START"),
        *steps,
        ("test", "COMPLETE"),
    ]
    assert len({uuid.UUID(event["run"]["runId"]) for event in events}) == 5

    bronze, silver, _, gold = events[2:9:2]
    assert bronze["inputs"] == [{"namespace": "file", "name": str(project.root / "landing/a.csv")}]
    assert gold["run"]["facets"]["parent"]["run"] == events[0]["run"]
    assert gold["inputs"][0]["name"] == str(project.table_path("silver.t"))
    [output] = silver["outputs"]
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 2
    assert output["facets"]["columnLineage"]["fields"]["m"]["inputFields"] == [
        {"namespace": "file", "name": str(project.table_path("bronze.t")), "field": "n"}
    ]


def test_a_failure_goes_to_a_file(project):
    project.write("cupel.yml", {"name": "test", "lineage": "logs/lineage.jsonl"})
    project.land("b.csv", "n\n500\n")
    project.run(code=1)
    start, fail = map(json.loads, (project.root / "logs/lineage.jsonl").read_text().splitlines())
    assert (start["eventType"], fail["eventType"]) == ("START", "FAIL")
    assert "huge" in fail["run"]["facets"]["errorMessage"]["message"]


def test_a_receiver_that_is_down_does_not_fail_the_run(project, webhook):
    project.write("cupel.yml", {"name": "test", "lineage": webhook.url})
    webhook.status = 500
    assert "lineage events were not sent" in project.cupel("run").stderr
