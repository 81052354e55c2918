"""Table operations beside PyIceberg and delta-rs: appends, a merge, planning, and long history.

Cupel's time is that of a whole `cupel sql` process, which writes both formats and syncs them to
disk. A peer's time leaves out starting Python and importing it. Results are checked to agree.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from bench import harness

PEERS = {"PyIceberg": ("test", "tables_pyiceberg"), "delta-rs": ("delta-bench", "tables_delta_rs")}
APPENDS, APPEND_ROWS = 100, 100
PLANS, PLAN_DAYS, FILES_A_DAY = 50, 1000, 10
COMMITS, WINDOW = 2000, 20


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    result: Any = None


def rows_sql(ids: str, salt: int = 0) -> str:
    """Orders, one for each `id` of a query."""
    return f"""
        SELECT id, DATE '2026-01-01' + (id % 365)::INT AS day,
               (hash(id, {salt}) % 100000)::BIGINT AS cents,
               (hash(id) % 1000000) / 100 AS weight,
               'customer-' || hash(id, 7) % 50000 AS customer,
               ['new', 'paid', 'sent', 'done'][1 + (hash(id, {salt}) % 4)::INT] AS status
        FROM ({ids})"""


class Bench:
    def __init__(self, folder: Path, threads: int, repeat: int) -> None:
        self.folder = folder
        self.project = folder / "project"
        self.threads = threads
        self.repeat = repeat

    def reset(self) -> None:
        shutil.rmtree(self.project, ignore_errors=True)
        self.project.mkdir()
        (self.project / "cupel.yml").write_text("name: bench\n")
        self.sql("CREATE SCHEMA s")

    def sql(self, script: str, each: int = 1) -> Timing:
        """Runs statements in one process. Its time is divided by `each`."""
        path = self.folder / "script.sql"
        path.write_text(script)
        args = ("--file", path, "--format", "csv", "--threads", self.threads)
        usage = harness.cupel(self.project, "sql", *args)
        return Timing(usage.seconds / each, usage.cpu_seconds / each, usage.stdout)

    def laps(self, script: str) -> list[float]:
        """The seconds that each statement takes in one process, which reports each as it ends."""
        command = [str(harness.CUPEL), "sql", "--threads", str(self.threads), script]
        with subprocess.Popen(command, cwd=self.project, stderr=subprocess.PIPE) as process:
            ends = [time.perf_counter(), *(time.perf_counter() for _ in process.stderr or ())]
        if process.returncode != 0 or len(ends) - 1 != script.count(";"):
            sys.exit("error: the statements failed")
        return [end - start for start, end in pairwise(ends)]

    def totals(self) -> list[int]:
        lines = self.sql("SELECT count(*), sum(cents) FROM s.t").result.split()
        return [int(value) for value in lines[-1].split(",")]

    def parquet(self, name: str, query: str) -> Path:
        path = self.folder / f"{name}.parquet"
        self.sql(f"COPY ({query}) TO '{path}'")
        return path

    def peer(self, name: str, task: str, *args: str | int | Path, each: int = 1) -> Timing:
        table = self.folder / "peer"
        shutil.rmtree(table, ignore_errors=True)
        table.mkdir()
        environment, module = PEERS[name]
        threads = str(self.threads)
        env = {
            "PYICEBERG_MAX_WORKERS": threads,
            "OMP_NUM_THREADS": threads,
            "TOKIO_WORKER_THREADS": threads,
            "AWS_EC2_METADATA_DISABLED": "true",
            "RUST_BACKTRACE": "0",  # Traces cost delta-rs seconds.
        }
        command = [
            harness.python_of(environment),
            "-m",
            f"bench.peers.{module}",
            task,
            table,
            *args,
        ]
        (seconds, cpu), result = map(
            json.loads, harness.measure(command, env=env).stdout.splitlines()
        )
        return Timing(seconds / each, cpu / each, result)

    def median(self, run: Callable[[], Timing]) -> Timing:
        runs = sorted((run() for _ in range(self.repeat)), key=lambda timing: timing.seconds)
        return runs[(len(runs) - 1) // 2]

    def peers(self, task: str, *args: str | int | Path, each: int = 1) -> dict[str, Timing]:
        return {
            name: self.median(partial(self.peer, name, task, *args, each=each)) for name in PEERS
        }


def report(title: str, timings: dict[str, Timing]) -> None:
    first = next(iter(timings.values()))
    if any(timing.result != first.result for timing in timings.values()):
        sys.exit(f"error: the results differ: {timings}")
    rows = [
        (
            name,
            harness.seconds(t.seconds),
            harness.seconds(t.cpu_seconds),
            harness.ratio(t.seconds / first.seconds),
        )
        for name, t in timings.items()
    ]
    harness.print_table(title, ["", "Time", "CPU", "Against the first"], rows)


def append(bench: Bench, _rows: int) -> None:
    bench.reset()
    batch = bench.parquet("batch", rows_sql(f"FROM range({APPEND_ROWS}) r(id)"))

    def ours() -> Timing:
        bench.reset()
        bench.sql(f"CREATE TABLE s.t AS FROM '{batch}' LIMIT 0")
        timing = bench.sql(f"INSERT INTO s.t FROM '{batch}';" * APPENDS, each=APPENDS)
        return replace(timing, result=bench.totals())

    timings = {"Cupel": bench.median(ours)} | bench.peers("append", batch, APPENDS, each=APPENDS)
    report(f"An append of {APPEND_ROWS} rows, the mean of {APPENDS}", timings)


def merge(bench: Bench, rows: int) -> None:
    bench.reset()
    half = rows // 200
    base = bench.parquet("base", rows_sql(f"FROM range({rows}) r(id)"))
    ids = f"FROM range(0, {rows}, 200) r(id) UNION ALL FROM range({rows}, {rows + half})"
    changes = bench.parquet("changes", rows_sql(ids, salt=1))
    whole = bench.parquet("whole", f"FROM '{base}' WHERE id % 200 > 0 UNION ALL FROM '{changes}'")
    statement = f"""MERGE INTO s.t AS t USING '{changes}' AS c ON t.id = c.id
                    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""

    def ours(mode: str, sql: str) -> Timing:
        bench.reset()
        bench.sql(f"""CREATE TABLE s.t AS FROM '{base}';
                      ALTER TABLE s.t SET TBLPROPERTIES ('write.merge.mode' = '{mode}')""")
        return replace(bench.sql(sql), result=bench.totals())

    cases = {
        "Cupel, copy-on-write": ("copy-on-write", statement),
        "Cupel, merge-on-read": ("merge-on-read", statement),
        "Cupel, full reload": ("copy-on-write", f"INSERT OVERWRITE s.t FROM '{whole}'"),
    }
    timings = {name: bench.median(partial(ours, *case)) for name, case in cases.items()}
    report(
        f"A merge of {2 * half:,} rows into {rows:,}", timings | bench.peers("merge", base, changes)
    )


def plan(bench: Bench, _rows: int) -> None:
    """All three read one table, each through its own format, from the metadata file up."""
    bench.reset()
    bench.sql("CREATE TABLE s.t (day DATE, shop BIGINT, cents BIGINT) PARTITIONED BY (day, shop)")
    bench.sql(
        "".join(
            f"""INSERT INTO s.t SELECT DATE '2020-01-01' + d::INT, shop, d * shop
            FROM range({first}, {first + 10}) a(d), range({FILES_A_DAY}) b(shop) ORDER BY d;"""
            for first in range(0, PLAN_DAYS, 10)
        )
    )
    folder = bench.project / "warehouse/s/t"
    days = [str(date(2020, 1, 1) + timedelta(days=n * PLAN_DAYS // PLANS)) for n in range(PLANS)]
    queries = [
        f"SELECT cents FROM iceberg_scan('{folder}') WHERE day = DATE '{day}';" for day in days
    ]

    def ours() -> Timing:
        timing = bench.sql("".join(f"EXPLAIN {query}" for query in queries), each=PLANS)
        stats = harness.cupel(bench.project, "sql", "--stats", queries[-1]).stderr
        return replace(timing, result=json.loads(stats)["files_read"])

    timings = {"Cupel": bench.median(ours)} | bench.peers("plan", folder, *days, each=PLANS)
    report(f"Opening a table of {PLAN_DAYS * FILES_A_DAY:,} files and planning one day", timings)


def history(bench: Bench, _rows: int) -> None:
    """A young table and an old one take turns, so that both meet the same load on the machine."""

    def inserts(*tables: str) -> str:
        return "".join(f"INSERT INTO s.{table} VALUES (1);" for table in tables)

    def within_one_process() -> list[float]:
        return bench.laps(inserts("young", "old") * (WINDOW + 1))[2:]

    def a_process_each() -> list[float]:
        return [bench.sql(inserts(table)).seconds for table in ("young", "old") * WINDOW]

    bench.reset()
    bench.sql("CREATE TABLE s.old (id BIGINT);" + inserts("old") * (COMMITS - WINDOW // 2))
    rows = []
    for way in (within_one_process, a_process_each):
        times = []
        for _ in range(bench.repeat):
            bench.sql("DROP TABLE IF EXISTS s.young; CREATE TABLE s.young (id BIGINT)")
            bench.sql(inserts("young") * (WINDOW // 2))
            times += way()
        young, old = statistics.median(times[0::2]), statistics.median(times[1::2])
        label = way.__name__.replace("_", " ").capitalize()
        rows.append(
            (label, harness.seconds(young), harness.seconds(old), harness.ratio(old / young))
        )
    header = ["", f"{WINDOW}th", f"{COMMITS:,}th", "Ratio"]
    harness.print_table("The cost of a commit as history grows, with no upkeep", header, rows)


def main() -> None:
    tasks = {task.__name__: task for task in (append, merge, plan, history)}
    parser = harness.options(__doc__)
    parser.add_argument("--only", choices=tasks, action="append", help="all by default")
    parser.add_argument(
        "--rows", type=int, default=5_000_000, help="of the table that is merged into"
    )
    parser.set_defaults(repeat=1)
    options = parser.parse_args()
    print(harness.machine())
    for name in options.only or tasks:
        with harness.scratch() as folder:
            tasks[name](Bench(folder, options.threads, options.repeat), options.rows)


if __name__ == "__main__":
    main()
