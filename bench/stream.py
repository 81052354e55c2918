"""Streams and endpoints of examples/payments, over HTTP on loopback.

Parts: `ingest` (durable events a second, beside delta-rs), `latency` (from an event to the
endpoint, and the endpoint itself), `soak` (the same for a long time) and `stored` (the same with
random ids, on a table that is large already). The load is made on the same machine, and takes its
share of it.
"""

import http.client
import json
import os
import random
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bench import harness

BATCH = 1000
STREAM = "/v1/streams/raw_events"
REVENUE = "/v1/query/revenue-by-currency?from=2026-01-01&to=2026-12-31"
PEER = Path(__file__).parent / "peers" / "delta_append.py"

_TEMPLATE = "".join(
    json.dumps(
        {
            "source": "billing",
            "source_id": f"t-@-{i:03}",
            "ingested_at": "2026-08-01T09:30:02Z",
            "payload": {
                "customer_id": f"c-{i * 7919 % 5000}",
                "amount": i * 37 % 10_000 / 100,
                "currency": ("USD", "EUR", "GBP")[i % 3],
                "occurred_at": f"2026-08-01T09:{i % 60:02}:00Z",
            },
        },
        separators=(",", ":"),
    )
    + "\n"
    for i in range(BATCH)
).encode()
_WITH_SLOTS = _TEMPLATE.replace(b"@", b"%s")


def batch(number: int, random_ids: bool = False) -> bytes:
    """JSON lines, with ids that no other batch has. They rise with time, or else are random."""
    if not random_ids:
        return _TEMPLATE.replace(b"@", b"%07d" % number)
    ids = random.Random(number).randbytes(8 * BATCH).hex(" ", 8).encode().split()
    return _WITH_SLOTS % tuple(ids)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def spread(values: Sequence[float]) -> list[str]:
    return [harness.seconds(percentile(values, share)) for share in (0.5, 0.99)]


@dataclass
class Server:
    project: Path
    pid: int
    port: int
    tokens: dict[str, str]

    def _processes(self) -> list[int]:
        """The server, and the workers that run its queries."""
        found = [self.pid]
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):  # Processes come and go.
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.pid:
                    found.append(int(stat.parent.name))
        return found

    def cpu_seconds(self) -> float:
        return sum(harness.process_usage(pid)[0] for pid in self._processes())

    def resident_bytes(self) -> int:
        pages = (Path(f"/proc/{pid}/statm").read_text().split()[1] for pid in self._processes())
        return sum(map(int, pages)) * os.sysconf("SC_PAGE_SIZE")


@contextmanager
def serving(threads: int, *args: str) -> Iterator[Server]:
    with harness.scratch() as folder:
        project = harness.example("payments", folder / "payments")
        tokens = {
            role: harness.cupel(project, "token", "create", role, "--role", role).stdout.strip()
            for role in ("billing", "analysts")
        }
        line = ["serve", "--listen", "127.0.0.1:0", "--json", "--threads", str(threads), *args]
        with subprocess.Popen([harness.CUPEL, *line], cwd=project, stdout=subprocess.PIPE) as child:
            try:
                assert child.stdout is not None
                port = urlsplit(json.loads(child.stdout.readline())["url"]).port
                yield Server(project, child.pid, port or 0, tokens)
            finally:
                child.terminate()


class Client:
    """One connection, for one thread."""

    def __init__(self, server: Server) -> None:
        self._tokens = server.tokens
        self._http = http.client.HTTPConnection("127.0.0.1", server.port)
        self._http.connect()
        self._http.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _ask(self, role: str, path: str, body: bytes | None = None, key: str = "") -> bytes:
        headers = {"Authorization": f"Bearer {self._tokens[role]}", "Idempotency-Key": key}
        self._http.request("POST" if body else "GET", path, body, headers)
        answer = self._http.getresponse()
        text = answer.read()
        if answer.status != 200:
            raise SystemExit(f"error: {path}: {answer.status} {text.decode()}")
        return text

    def post(self, number: int, random_ids: bool = False) -> None:
        self._ask("billing", STREAM, batch(number, random_ids), str(number))

    def events_in_gold(self) -> int:
        rows = json.loads(self._ask("analysts", REVENUE))["rows"]
        return sum(row["transactions"] for row in rows)

    def revenue_since(self, year: int) -> None:
        self._ask("analysts", REVENUE.replace("2026-01", f"{year:04}-01"))


def post_all(server: Server, batches: int, clients: int, random_ids: bool = False) -> float:
    """Posts as fast as the server acknowledges, and returns the seconds that it took."""

    def post(first: int) -> None:
        client = Client(server)
        for number in range(first, batches, clients):
            client.post(number, random_ids)

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(post, range(clients)))
    return time.perf_counter() - start


def append_with_delta_rs(batches: int) -> tuple[float, float]:
    with harness.scratch() as folder:
        for number in range(batches):
            (folder / f"{number:07}.jsonl").write_bytes(batch(number))
        command = [harness.python_of("delta-bench"), PEER, folder]
        used = json.loads(harness.measure(command, env={"RUST_BACKTRACE": "0"}).stdout)
    return used["seconds"], used["cpu_seconds"]


def ingest(threads: int, batches: int, peer_batches: int) -> None:
    results = [("delta-rs, appended", peer_batches, *append_with_delta_rs(peer_batches))]
    for clients in (1, 8):
        with serving(threads) as server:
            cpu, start = server.cpu_seconds(), time.perf_counter()
            taken = post_all(server, batches, clients)
            name = f"Cupel, {clients} client{'s' * (clients > 1)}"
            results.append((f"{name}, durable", batches, taken, server.cpu_seconds() - cpu))
            reader = Client(server)
            while reader.events_in_gold() < batches * BATCH:
                time.sleep(0.02)
            taken = time.perf_counter() - start
            results.append((f"{name}, in gold", batches, taken, server.cpu_seconds() - cpu))
    peer_rate = peer_batches / results[0][2]
    harness.print_table(
        f"Batches of {BATCH:,} events, with the pipeline running",
        ["Until", "Events", "Time", "CPU", "Events a second", "Against delta-rs"],
        [
            [name, f"{count * BATCH:,}", harness.seconds(taken), harness.seconds(cpu)]
            + [f"{count * BATCH / taken:,.0f}", harness.ratio(count / taken / peer_rate)]
            for name, count, taken, cpu in results
        ],
    )


@dataclass
class Load:
    rate: int  # Events a second.
    random_ids: bool

    def __str__(self) -> str:
        return (
            f"{self.rate:,} events a second, with {'random' if self.random_ids else 'rising'} ids,"
        )


@dataclass
class Window:
    delays: list[float] = field(default_factory=list)  # From a batch's due time to the endpoint.
    requests: list[float] = field(default_factory=list)
    memory: list[float] = field(default_factory=list)
    cpu_seconds: float = 0
    disk: int = 0


def steady(server: Server, load: Load, seconds: float, windows: int) -> list[Window]:
    """Posts on a fixed schedule, while the endpoint is asked up to 200 times a second."""
    batches, gap = int(seconds * load.rate / BATCH), BATCH / load.rate
    reader = Client(server)
    stored = reader.events_in_gold() // BATCH
    start = time.perf_counter()
    failed = threading.Event()

    def post() -> None:
        client = Client(server)
        for number in range(batches):
            if failed.wait(max(0, start + number * gap - time.perf_counter())):
                return
            client.post(stored + number, load.random_ids)

    results = [Window() for _ in range(windows)]
    seen, cpu = 0, server.cpu_seconds()
    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(post)
        try:
            for place, window in enumerate(results, 1):
                while seen < batches * place // windows:
                    if posting.done():
                        posting.result()
                    asked = time.perf_counter()
                    arrived = reader.events_in_gold() // BATCH - stored
                    now = time.perf_counter()
                    window.requests.append(now - asked)
                    window.delays += [now - start - n * gap for n in range(seen, arrived)]
                    if len(window.requests) % 1000 == 1:
                        window.memory.append(server.resident_bytes())
                    seen = arrived
                    time.sleep(0.005)
                window.cpu_seconds, cpu = server.cpu_seconds() - cpu, server.cpu_seconds()
                window.disk = disk_bytes(server.project / "warehouse")
        finally:
            failed.set()
    return results


def disk_bytes(folder: Path) -> int:
    """Files come and go while it counts, which du allows for."""
    return int(subprocess.run(["du", "-sB1", folder], capture_output=True).stdout.split()[0])


def latency(threads: int, load: Load, seconds: float) -> None:
    with serving(threads) as server:
        [live] = steady(server, load, seconds, 1)
        client = Client(server)
        rows = [("From an event to the endpoint", live.delays)]
        rows.append(("The endpoint, while events arrive", live.requests))
        for name, years in (
            ("the same question", [2026] * 2000),
            ("new questions", range(1, 1001)),
        ):
            times = []
            for year in years:
                asked = time.perf_counter()
                client.revenue_since(year)
                times.append(time.perf_counter() - asked)
            rows.append((f"The endpoint at rest, {name}", times))
    harness.print_table(
        f"{load} for {seconds:.0f} s ({live.cpu_seconds / seconds:.2f} cores)",
        ["Latency", "Samples", "Median", "p99"],
        [[name, f"{len(times):,}", *spread(times)] for name, times in rows],
    )


def soak(threads: int, load: Load, minutes: float) -> None:
    windows = 5
    with serving(threads) as server:
        results = steady(server, load, minutes * 60, windows)
    length = minutes / windows
    harness.print_table(
        f"{load} for {minutes:g} minutes",
        ["To minute", "Event, median", "p99", "Endpoint, median", "p99", "Memory", "Cores", "Disk"],
        [
            [f"{length * place:g}", *spread(window.delays), *spread(window.requests)]
            + [harness.size(percentile(window.memory, 0.5))]
            + [f"{window.cpu_seconds / length / 60:.2f}", harness.size(window.disk)]
            for place, window in enumerate(results, 1)
        ],
    )


def on_stored_rows(threads: int, rate: int, rows: int, seconds: float) -> None:
    """The stored rows come through the stream too, as fast as the server takes them."""
    load = Load(rate, random_ids=True)
    with serving(threads, "--max-backlog", "100GB") as server:
        start = time.perf_counter()
        post_all(server, rows // BATCH, 2, random_ids=True)
        reader = Client(server)
        while reader.events_in_gold() < rows // BATCH * BATCH:
            time.sleep(0.2)
        filled = time.perf_counter() - start
        [live] = steady(server, load, seconds, 1)
        index = disk_bytes(server.project / "warehouse/silver/transactions/_cupel/keys")
    harness.print_table(
        f"{load} for {seconds:.0f} s, on {rows:,} rows stored in {harness.seconds(filled)}",
        ["Event, median", "p99", "Longest", "Memory", "Cores", "Key index"],
        [
            [*spread(live.delays), harness.seconds(max(live.delays))]
            + [harness.size(percentile(live.memory, 0.5)), f"{live.cpu_seconds / seconds:.2f}"]
            + [harness.size(index)]
        ],
    )


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("parts", nargs="*", choices=["ingest", "latency", "soak", "stored"])
    parser.add_argument("--batches", type=int, default=2000, help="for ingest")
    parser.add_argument("--peer-batches", type=int, default=100, help="the first so many of them")
    parser.add_argument("--rate", type=int, default=10_000, help="events a second")
    parser.add_argument("--random-ids", action="store_true", help="for latency and soak")
    parser.add_argument("--seconds", type=float, default=40, help="for latency and stored")
    parser.add_argument("--stored", type=int, default=50_000_000, help="rows, for stored")
    parser.add_argument("--minutes", type=float, default=20, help="for soak")
    options = parser.parse_args()
    parts = options.parts or ["ingest", "latency"]
    load = Load(options.rate, options.random_ids)
    print(harness.machine())
    if "ingest" in parts:
        ingest(options.threads, options.batches, options.peer_batches)
    if "latency" in parts:
        latency(options.threads, load, options.seconds)
    if "soak" in parts:
        soak(options.threads, load, options.minutes)
    if "stored" in parts:
        on_stored_rows(options.threads, options.rate, options.stored, options.seconds)


if __name__ == "__main__":
    main()
