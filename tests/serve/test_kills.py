"""Eight clients post and retry while the server is killed again and again."""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from support.payments import STREAM, payment, revenue
from support.server import wait_for

CLIENTS = 8


class Client:
    def __init__(self, number, server, token):
        self.number, self.server, self.token = number, server, token
        self.acknowledged = []  # Each batch, with its first position.
        self.retries = 0

    def post_until(self, done):
        chance = random.Random(self.number)
        with requests.Session() as http:
            http.trust_env = False
            for count in itertools.count():
                if done.is_set():
                    return
                key = f"{self.number}-{count}"
                events = [
                    payment(f"{key}-{i}", chance.randrange(1000), chance.choice(["USD", "EUR"]))
                    for i in range(chance.randrange(1, 40))
                ]
                self.acknowledged.append((events, self.deliver(http, key, json.dumps(events))))
                time.sleep(chance.random() / 25)

    def deliver(self, http, key, body):
        headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": key}

        def attempt():
            try:
                answer = http.post(self.server.url + STREAM, body, headers=headers, timeout=60)
            except requests.RequestException:
                self.retries += 1
                return None
            assert answer.status_code == 200, answer.text
            return answer.json()["first_position"]

        return wait_for(attempt, "an acknowledgement")


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.long)])
def test_every_acknowledged_event_is_in_bronze_once(project, serve, readers, kills):
    project.copy_example("payments")
    server = serve("--batch-interval", "0s")
    clients = [Client(number, server, server.token("billing")) for number in range(CLIENTS)]
    chance = random.Random(kills)
    done = threading.Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        posting = [pool.submit(client.post_until, done) for client in clients]
        try:
            for _ in range(kills):
                time.sleep(chance.uniform(0.05, 0.6))
                server.kill()
                server.start()
        finally:
            done.set()
        for client in posting:
            client.result()

    assert sum(client.retries for client in clients) >= kills
    sent = {
        first + offset: event
        for client in clients
        for events, first in client.acknowledged
        for offset, event in enumerate(events)
    }
    assert sorted(sent) == list(range(1, len(sent) + 1))
    cents = Counter()
    for event in sent.values():
        cents[event["payload"]["currency"]] += 100 * event["payload"]["amount"]
    assert revenue(server) == cents
    server.stop()
    assert project.rows("SELECT source_id FROM bronze.events ORDER BY _load_id, _row") == [
        (sent[position]["source_id"],) for position in sorted(sent)
    ]
    assert readers.assert_agree("bronze.events") == len(sent)
    project.cupel("verify", "--deep")
