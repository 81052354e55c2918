"""The warehouse on MinIO beside local disk, and what metadata costs as a table grows.

`--only engines` measures Cupel on Trino beside plain statements instead, which takes minutes.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from support.project import Project
from support.stack import Minio, Postgres, Stack, configure

from bench import harness
from bench.harness import Usage
from bench.peers.results import Results
from bench.peers.trino import WARM_UP_ROWS, Server
from bench.peers.workload import Workload

HEADER = ["Run", "Time", "CPU, servers included", "Time beside the first"]
FILES = 2000
COMMITS = 50
ROWS_PER_FILE = 1_000_000


@contextmanager
def services(folder: Path, *names: str) -> Iterator[Stack]:
    stack = Stack(folder / "stack", jvm="-Xmx10G")
    try:
        stack.up(*names)
        yield stack
    finally:
        stack.down()


def with_server(
    stack: Stack, service: str, project: Path, *args: str | int, env: dict[str, str] | None = None
) -> Usage:
    """Measures a command, and adds the processor time that a server spent meanwhile."""
    pid = int((stack.folder / f"{service}.pid").read_text().split()[0])
    before = harness.process_usage(pid)[0]
    usage = harness.cupel(project, *args, env=env)
    return replace(usage, cpu_seconds=usage.cpu_seconds + harness.process_usage(pid)[0] - before)


def compare(title: str, runs: dict[str, list[Usage]]) -> None:
    medians = {name: harness.median(each) for name, each in runs.items()}
    first = next(iter(medians.values())).seconds
    lines = [
        [
            name,
            harness.seconds(run.seconds),
            harness.seconds(run.cpu_seconds),
            harness.ratio(run.seconds / first),
        ]
        for name, run in medians.items()
    ]
    harness.print_table(title, HEADER, lines)


def on_minio(stack: Stack, project: Path) -> Minio:
    minio = Minio(stack.port("minio"))
    catalog = Postgres(stack.port("postgres")).url
    configure(Project(project), warehouse=f"{minio.url}/warehouse", catalog=catalog)
    return minio


def storage(folder: Path, rows: int, repeat: int, threads: int) -> None:
    landing = harness.generated("rides", rows)
    local, remote = [], []
    with services(folder, "minio", "postgres") as stack:
        for _ in range(repeat):
            project = harness.example("rides", folder / "local", landing)
            local.append(harness.cupel(project, "run", "--threads", threads))
            ledger = Project(project).ledger()
            project = harness.example("rides", folder / "remote", landing)
            env = on_minio(stack, project).env
            remote.append(
                with_server(stack, "minio", project, "run", "--threads", threads, env=env)
            )
            moved = Project(project)
            moved.env = env
            if moved.ledger() != ledger:
                sys.exit("error: the ledgers on MinIO and on local disk differ")
    compare(
        f"The embedded engine, {rows:,} rides",
        {"Local disk, SQLite": local, "MinIO, PostgreSQL": remote},
    )


def engines(folder: Path, rows: int, repeat: int, _threads: int) -> None:
    with services(folder, "minio", "postgres", "trino") as stack:
        server = Server(stack)

        def both(work: Workload) -> tuple[Usage, Usage]:
            plain = folder / "plain"
            shutil.rmtree(plain, ignore_errors=True)
            statements = server.run(work, plain)
            project = harness.example("rides", folder / "cupel", work.source.parent)
            configure(Project(project), engine={"trino": server.client.url})
            cupel = with_server(stack, "trino", project, "run")
            Results.read(work, project / "warehouse").require_equal(
                Results.read(work, plain), "Trino", own_ids=True, tolerance=1e-9
            )
            return statements, cupel

        both(Workload.of("rides", min(rows, WARM_UP_ROWS)))
        statements, cupel = zip(
            *(both(Workload.of("rides", rows)) for _ in range(repeat)), strict=True
        )
    compare(
        f"One warm Trino, {rows:,} rides",
        {"Plain statements, Iceberg only": list(statements), "Cupel on Trino": list(cupel)},
    )


def metadata(folder: Path, rows: int, repeat: int, _threads: int) -> None:
    """Silver's columns in a table of many small files: metadata grows with files, not rows."""
    files = min(FILES, rows // 20)
    with services(folder, "minio", "postgres") as stack:
        project = harness.example("rides", folder / "many", harness.generated("rides", rows))
        minio = on_minio(stack, project)

        def sql(text: str) -> float:
            return harness.cupel(project, "sql", text, env=minio.env).seconds

        def stored(prefix: str, suffix: str) -> int:
            names = minio.names(f"warehouse/{prefix}")
            return sum(len(minio.get(name)) for name in names if name.endswith(suffix))

        harness.cupel(project, "run", env=minio.env)
        sql(
            f"CREATE TABLE lab.many PARTITIONED BY (part) AS SELECT *, _row % {files} AS part "
            f"FROM silver.rides WHERE _row < {files * 20}"
        )
        row_bytes = stored("silver/rides/_iceberg/data", ".parquet") / rows
        manifests = stored("lab/many/_iceberg/metadata", ".avro")
        log = stored("lab/many/_delta_log", ".json")
        start = min(sql("SELECT 1") for _ in range(3 * repeat))
        plan = min(sql("FROM lab.many WHERE trip_miles > 1e12") for _ in range(3 * repeat))
        day = min(sql("FROM lab.many WHERE part = -1") for _ in range(3 * repeat))
        commits = sql("INSERT INTO lab.many (part) VALUES (0);" * COMMITS)
    harness.print_table(
        f"A table of {files:,} files with silver's columns, on MinIO and PostgreSQL",
        ["What", "Figure"],
        [
            ["Parquet, for each row of silver", f"{row_bytes:.1f} B"],
            ["Iceberg manifests, for each file", f"{manifests / files:.0f} B"],
            ["Delta log, for each file", f"{log / files:.0f} B"],
            [
                "Planning that reads every manifest, for each file",
                f"{(plan - start) / files * 1e6:.0f} µs",
            ],
            ["Planning that the partitions answer", harness.seconds(max(day - start, 0))],
            ["One-row commits a second, both formats", f"{COMMITS / (commits - start):.1f}"],
        ],
    )

    def estimate(total: int) -> list[str]:
        count = total // ROWS_PER_FILE
        return [
            f"{total / 1e9:g} billion",
            f"{count:,}",
            f"{total * row_bytes / 1e9:,.0f} GB",
            harness.size(count * manifests / files),
            harness.size(count * log / files),
            harness.seconds(count * (plan - start) / files),
            f"{COMMITS / (commits - start):.0f} at most",
        ]

    harness.print_table(
        f"Estimates from these, at {ROWS_PER_FILE:,} rows a file",
        ["Rows", "Files", "Parquet", "Manifests", "Delta log", "Full planning", "Commits a second"],
        [estimate(1_500_000_000), estimate(100_000_000_000)],
    )


def main() -> None:
    parts = {"storage": storage, "metadata": metadata, "engines": engines}
    parser = harness.options(__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    print(harness.machine())
    for name, part in parts.items():
        if name == options.only or (options.only is None and name != "engines"):
            with harness.scratch() as folder:
                part(folder, options.rows, options.repeat, options.threads)


if __name__ == "__main__":
    main()
