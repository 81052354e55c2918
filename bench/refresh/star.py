"""Refreshes the project in bench/star, beside plain DuckDB recomputing it from the raw files."""

import graphlib
import os
import re
import shutil
import time
from datetime import datetime
from pathlib import Path

import duckdb
import yaml

from bench import harness
from bench.refresh import feeds
from bench.refresh.runs import Run, require_equal

SOURCE = harness.REPOSITORY / "bench/star"


def create(project: Path, lines: int) -> Path:
    """Makes `project` a fresh copy, with the first files landed."""
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(SOURCE, project)
    shutil.copytree(feeds.first_files(lines), project / "landing", copy_function=os.link)
    return project


def _queries(project: Path) -> dict[str, str]:
    """Each table as plain SQL, after those that it reads."""
    queries = {f"gold.{path.stem}": path.read_text() for path in sorted(project.glob("gold/*.sql"))}
    for path in sorted(project.glob("silver/*.yml")):
        silver = yaml.safe_load(path.read_text())
        unique = silver["unique"]
        queries[f"silver.{path.stem}"] = f"""
            SELECT {silver["select"]} FROM '{project}/landing/{path.stem}/*.parquet'
            QUALIFY row_number() OVER (
              PARTITION BY {unique["key"][0]} ORDER BY {unique["order_by"][0]} DESC) = 1
            AND NOT ({unique["delete_when"]})"""
    reads = {name: re.findall(r"(?:silver|gold)\.\w+", sql) for name, sql in queries.items()}
    return {name: queries[name] for name in graphlib.TopologicalSorter(reads).static_order()}


def _recompute(project: Path, out: Path, threads: int) -> tuple[dict[str, float], float]:
    """Writes each table as a Parquet file. Returns the seconds of each, and the CPU time of all."""
    out.mkdir()
    os.sync()
    seconds, cpu = {}, time.process_time()
    with duckdb.connect(config={"threads": threads, "preserve_insertion_order": False}) as plain:
        plain.execute(f"SET temp_directory = '{out}/spill'; SET enable_progress_bar = false")
        plain.execute("CREATE SCHEMA silver; CREATE SCHEMA gold")
        for table, query in _queries(project).items():
            start, file = time.perf_counter(), out / f"{table}.parquet"
            plain.execute(f"COPY ({query}) TO '{file}'; CREATE VIEW {table} AS FROM '{file}'")
            seconds[table] = time.perf_counter() - start
    return seconds, time.process_time() - cpu


def _step_time(run: Run, table: str) -> str:
    if table not in run.steps:
        return ""
    start, end = (datetime.fromisoformat(run.steps[table][at]) for at in ("started_at", "ended_at"))
    return harness.seconds((end - start).total_seconds())


def report(folder: Path, lines: int, spread: str, repeat: int, threads: int) -> None:
    project = create(folder / "star", lines)
    first = Run.of(project, threads)
    refreshes = []
    for number in range(1, repeat + 1):
        feeds.land_changes(project / "landing", lines, number, spread)
        refreshes.append(Run.of(project, threads))
    refresh = sorted(refreshes, key=lambda run: run.usage.seconds)[(repeat - 1) // 2]
    plain, plain_cpu = _recompute(project, folder / "plain", threads)
    rows = [
        [table, _step_time(first, table), _step_time(refresh, table), harness.seconds(seconds)]
        + [refresh.work(table)]
        for table, seconds in plain.items()
    ]
    times = first.usage.seconds, refresh.usage.seconds, sum(plain.values())
    cpu = first.usage.cpu_seconds, refresh.usage.cpu_seconds, plain_cpu
    for title, figures in ("The whole run", times), ("Its CPU time", cpu):
        beside = f"plain DuckDB takes {harness.ratio(figures[2] / figures[1])} the refresh"
        rows.append([title, *map(harness.seconds, figures), beside])
    harness.print_table(
        f"A star of {lines:,} lines, {feeds.CHANGED:.1%} of each table changed, {spread}",
        ["", "First build", "Refresh", "Plain DuckDB", "What the refresh did"],
        rows,
    )
    print("\nEach refresh:", ", ".join(harness.seconds(run.usage.seconds) for run in refreshes))
    for table in plain:
        require_equal(project, table, folder / "plain" / f"{table}.parquet")
    print("The results agree.")
