"""`cupel serve` on a free loopback port, and requests to it. The fixture is `serve`."""

import json
import re
import subprocess
import tempfile
import time
import uuid

import pytest
import requests

PATIENCE_SECONDS = 60


def wait_for(condition, what="the condition"):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Server:
    def __init__(self, project, *args):
        self.project = project
        self._args = args
        self._log = tempfile.NamedTemporaryFile("a+", suffix=".log")  # noqa: SIM115
        self._tokens = {}
        self.http = requests.Session()
        self.http.trust_env = False
        self.start()

    def start(self):
        """Starts it, or starts it again, on another port."""
        self.process = self.project.start(
            "serve", "--listen", "127.0.0.1:0", "--json", *self._args, stderr=self._log
        )
        line = self.process.stdout.readline()
        self.process.stdout.close()
        assert line, f"cupel serve: exit {self.process.wait()}\n{self.log}"
        ready = json.loads(line)
        self.url = ready["url"]
        self.postgres = ready["postgres"]
        self.owner = ready["sign_in"].partition("#token=")[2]

    def stop(self):
        """Asks it to stop, and returns its exit code."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        with open(self._log.name, errors="replace") as file:
            return file.read()

    def token(self, role):
        """A token of that role, named for it the first time in a project."""
        if role not in self._tokens:
            made = self.project.cupel("token", "create", role, "--role", role, code=None)
            if made.code != 0:
                made = self.project.cupel("token", "create", uuid.uuid4(), "--role", role)
            self._tokens[role] = made.stdout.strip()
        return self._tokens[role]

    def request(self, method, path, token=None, role=None, headers=None, **options):
        token = self.token(role) if role else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return self.http.request(
            method, self.url + path, headers=headers, timeout=PATIENCE_SECONDS, **options
        )

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def rows(self, sql):
        """A query's rows as tuples, asked as the owner."""
        answer = self.post("/v1/sql", token=self.owner, json={"sql": sql})
        assert answer.status_code == 200, answer.text
        return [tuple(row.values()) for row in answer.json()["rows"]]

    def metric(self, name):
        """The sum of a metric's series. `name` may end in the start of their labels."""
        pattern = rf"^{re.escape(name)}(?:[{{,}}].*)? (\S+)$"
        return sum(map(float, re.findall(pattern, self.get("/metrics").text, re.MULTILINE)))

    def settle(self):
        """Waits until every event that was acknowledged has been published."""
        wait_for(lambda: self.metric("cupel_stream_backlog_events") == 0, "the backlog to clear")

    def edit(self, path, content):
        """Writes a project file, and waits until the server has taken or refused it."""

        def readings():
            return len(re.findall("Read the project again|is not in force", self.log))

        before = readings()
        self.project.write(path, content)
        wait_for(lambda: readings() > before, f"{path} to be read")


@pytest.fixture
def serve(project):
    """Call it, with more arguments if need be, to serve the `project` fixture."""
    servers = []

    def start(*args):
        servers.append(Server(project, *args))
        return servers[-1]

    yield start
    running = [server for server in servers if server.process.poll() is None]
    assert [server.stop() for server in running] == [0] * len(running), servers[-1].log
    for server in servers:
        assert server.process.returncode in (0, -9), server.log
