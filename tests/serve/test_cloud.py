"""A server whose warehouse is on S3 and whose catalog is in PostgreSQL."""

from support.payments import REVENUE, payment, post, revenue
from support.server import wait_for
from support.stack import move_to_cloud


def test_streams_tokens_audit_and_alerts(project, serve, minio, postgres, webhook):
    project.copy_example("payments").env["ALERT_WEBHOOK"] = webhook.url
    move_to_cloud(project, minio, postgres)
    server = serve()
    first = post(server, [payment(1), payment(2, "abc")], key="k").json()
    assert revenue(server) == {"USD": 100}
    wait_for(lambda: webhook.bodies, "the quarantine alert")
    server.kill()
    server.start()
    assert post(server, [payment(1), payment(2, "abc")], key="k").json() == first
    post(server, [payment(3)])
    assert revenue(server) == {"USD": 200}
    assert list(project.root.glob(".cupel/streams/raw_events/*.log"))

    refused = server.post("/v1/sql", role="analysts", json={"sql": "FROM bronze.events -- \0"})
    assert refused.status_code in (400, 403)
    assert server.get(REVENUE, role="billing").status_code == 403
    query = "SELECT count(*) FROM cupel.audit WHERE principal = 'billing' AND outcome = 'denied'"
    wait_for(lambda: server.rows(query) == [(1,)], "the audit log")
    server.stop()
    project.cupel("verify", "--deep")
