"""The payments example as a test project: its routes, and events for it."""

STREAM = "/v1/streams/raw_events"
REVENUE = "/v1/query/revenue-by-currency?from=2026-01-01&to=2026-12-31"


def payment(number, amount=1, currency="USD", **payload):
    return {
        "source": "billing",
        "source_id": f"t-{number}",
        "ingested_at": "2026-08-01T09:30:00Z",
        "payload": {"customer_id": "c-1", "amount": amount, "currency": currency} | payload,
    }


def post(server, events, key=None):
    """Posts a list of events as JSON, or text or bytes as they are."""
    body = {"json": events} if isinstance(events, list) else {"data": events}
    headers = {"Idempotency-Key": key} if key else {}
    return server.post(STREAM, role="billing", headers=headers, **body)


def revenue(server):
    """Cents by currency, once every event has been published."""
    server.settle()
    answer = server.get(REVENUE, role="analysts")
    assert answer.status_code == 200, answer.text
    return {row["currency"]: row["cents"] for row in answer.json()["rows"]}
