"""Reads rows into Arrow beside DuckDB's Python package, and into psycopg beside PostgreSQL."""

import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import duckdb
import psycopg

from bench import harness

# Helpers of the tests, which have no annotations.
stack, wheel, wire, server, project = (
    importlib.import_module(f"support.{name}")
    for name in ("stack", "wheel", "wire", "server", "project")
)


def compare(repeat: int, **ways: Callable[[], int]) -> list[str]:
    """Takes turns, after a turn that does not count. Each way gives its number of rows."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    counts = set()
    for _ in range(repeat + 1):
        for name, read in ways.items():
            start = time.perf_counter()
            counts.add(read())
            times[name].append(time.perf_counter() - start)
    [count] = counts
    ours, peer = (median(each[1:]) for each in times.values())
    return [f"{count:,}", harness.seconds(ours), harness.seconds(peer), harness.ratio(ours / peer)]


def into_arrow(root: Path, threads: int, repeat: int) -> list[str]:
    wheel.install(wheel.bundle("wheel"), root / "env")
    sys.path.append(str(next(root.glob("env/lib/*/site-packages"))))
    lake = importlib.import_module("cupel").open(root, threads=threads)
    files = [path for (path,) in lake.sql('SELECT file_path FROM lab."rides$files"').rows()]
    peer = duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})
    return compare(
        repeat,
        ours=lambda: len(lake.sql("FROM lab.rides").to_arrow()),
        peer=lambda: len(peer.sql(f"FROM read_parquet({files})").to_arrow_table()),
    )


def into_psycopg(root: Path, repeat: int) -> list[list[str]]:
    servers = stack.Stack(root / "stack")
    served = server.Server(project.Project(root), "--postgres", "127.0.0.1:0", "--no-run")
    try:
        servers.up("postgres")
        peer = psycopg.connect(stack.Postgres(servers.port("postgres")).url, autocommit=True)
        ours = psycopg.connect(wire.url_of(served, "reader", "bench"), autocommit=True)
        query = "SELECT * FROM lab.million"
        columns = ours.execute(f"{query} LIMIT 0").description or []
        listed = ", ".join(f'"{column.name}" {column.type_display}' for column in columns)
        peer.execute(f"CREATE SCHEMA lab; CREATE TABLE lab.million ({listed})")
        with peer.cursor().copy("COPY lab.million FROM STDIN") as copy:
            for row in ours.execute(query):
                copy.write_row(row)
        peer.execute("VACUUM (FREEZE, ANALYZE) lab.million")

        def measure(binary: bool) -> list[str]:
            return compare(
                repeat,
                ours=lambda: ours.execute(query, binary=binary).rowcount,
                peer=lambda: peer.execute(query, binary=binary).rowcount,
            )

        return [["psycopg, text", *measure(False)], ["psycopg, binary", *measure(True)]]
    finally:
        served.stop()
        servers.down()


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.machine())
    rides = harness.generated("rides", 5_000_000)
    with harness.scratch() as root:
        root.chmod(0o755)
        (root / "cupel.yml").write_text("name: bench\n")
        (root / "grants.sql").write_text("GRANT SELECT ON SCHEMA lab TO reader;\n")
        harness.cupel(
            root, "sql", f"CREATE TABLE lab.rides AS FROM read_parquet('{rides}/**/*.parquet')"
        )
        harness.cupel(root, "sql", "CREATE TABLE lab.million AS FROM lab.rides LIMIT 1000000")
        rows = [["Arrow", *into_arrow(root, options.threads, options.repeat)]]
        rows += into_psycopg(root, options.repeat)
    harness.print_table(
        f"Rides, {options.threads} threads", ["Into", "Rows", "Cupel", "Peer", "Ratio"], rows
    )


if __name__ == "__main__":
    main()
