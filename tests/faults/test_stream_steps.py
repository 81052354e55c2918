"""A fault at one step after another while the server takes events and publishes them.

No acknowledged event is lost, no batch is stored in part, and one that is sent again is in once.
"""

import contextlib
import random

import pytest
import requests
from support.faults import FAULTS, distinct_steps
from support.server import Server, wait_for

BATCHES = 3
SIZE = 4


class Trial:
    def __init__(self, project, disk):
        self.project, self.disk = project, disk
        project.write("streams/clicks.yml", {"fields": [{"name": "id", "type": "integer"}]})
        project.write("bronze/clicks.yml", {"from": "stream.clicks"})
        project.write("grants.sql", "GRANT INSERT ON STREAM clicks TO sender;")
        self.token = project.cupel("token", "create", "sender", "--role", "sender").stdout.strip()
        disk.save()

    def post(self, server, batch):
        events = [{"id": batch * SIZE + i} for i in range(SIZE)]
        headers = {"Idempotency-Key": f"batch-{batch}"}
        return server.post("/v1/streams/clicks", token=self.token, headers=headers, json=events)

    def serve_and_post(self, env):
        """Returns the batches that were acknowledged before the server stopped or died."""
        acknowledged, server = [], None
        self.project.env = env
        try:
            with contextlib.suppress(AssertionError):  # It did not start.
                server = Server(self.project, "--threads", "1")
            with contextlib.suppress(requests.RequestException):
                for batch in range(BATCHES if server else 0):
                    if self.post(server, batch).ok:
                        acknowledged.append(batch)
                if server and env.get("FAULT_STEP", "0") == "0":
                    server.settle()
                elif server and env["FAULT_KIND"] == "crash":
                    idle = "cupel_stream_backlog_events"
                    wait_for(lambda: server.process.poll() or server.metric(idle) == 0)
        finally:
            self.project.env = {}
            if server:
                assert server.stop() in (0, 1, -9), server.log
        return acknowledged

    def stored(self):
        self.project.run()
        found = self.project.cupel("sql", "--format", "json", "FROM bronze.clicks", code=None)
        assert found.code == 0 or "no table" in found.stderr, found.stderr
        return [] if found.code else sorted(row["id"] for row in found.json)

    def attempt(self, fault, step):
        kind, keep_names = FAULTS[fault]
        self.disk.restore()
        acknowledged = self.serve_and_post(self.disk.env(kind, step))
        if keep_names is not None:
            self.disk.cut_power(keep_names)
        stored = self.stored()
        batches = sorted({id // SIZE for id in stored})
        assert stored == [batch * SIZE + i for batch in batches for i in range(SIZE)]
        assert set(acknowledged) <= set(batches)
        assert self.serve_and_post({}) == list(range(BATCHES))
        assert self.stored() == list(range(BATCHES * SIZE))
        self.project.cupel("verify", "--deep")

    def attempt_each(self, fault, choose):
        self.disk.restore()
        self.serve_and_post(self.disk.env(FAULTS[fault][0]))
        for step in choose(self.disk.steps()):
            try:
                self.attempt(fault, step)
            except Exception as error:
                error.add_note(f"{fault} at step {step}: {self.disk.steps()[step - 1 : step]}")
                raise


@pytest.mark.parametrize("fault", ["names_lost", "disk_full"])
def test_some_steps_in_the_log(fault, project, disk):
    def choose(steps):
        in_log = [number for number, step in enumerate(steps, 1) if step.endswith(".log")]
        return random.Random(fault).sample(in_log, 2)

    Trial(project, disk).attempt_each(fault, choose)


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_every_step(fault, project, disk):
    def choose(steps):
        """All that concern the stream. The rest are a run's, which have a test of their own."""
        return [n for n in distinct_steps(fault, steps) if "/_streams" in steps[n - 1]]

    Trial(project, disk).attempt_each(fault, choose)
