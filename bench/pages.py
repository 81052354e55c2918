"""How long the overview takes to open in Chromium, with 200 tables and 5,000 runs.

The first runs are real. The others are copies of their records in the catalog, so the tables have
fewer snapshots than 5,000 runs would leave; --real-runs 5000 makes them all.
"""

import json
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Browser
from support.browser import chromium
from support.project import Project
from support.server import Server

from bench import harness

SOURCES = 20
SILVER_EACH = 3
GOLD_EACH = 2
TABLES = SOURCES * (1 + SILVER_EACH * (1 + GOLD_EACH))
WHOLE_PAGE = "main:has(.flow):not(:has([aria-busy=true]))"


def write_project(folder: Path) -> Project:
    project: Project = Project.create(folder)
    rules = [{"name": "negative", "when": "n < 0", "then": "quarantine"}]
    for source in range(SOURCES):
        project.write(f"bronze/s{source}.yml", {"from": f"landing/s{source}_*.parquet"})
        for name in (f"s{source}_{i}" for i in range(SILVER_EACH)):
            project.write(f"silver/{name}.yml", {"from": f"bronze.s{source}", "rules": rules})
            for i in range(GOLD_EACH):
                sql = f"SELECT n % {i + 2} AS kind, sum(n) AS total FROM silver.{name} GROUP BY ALL"
                project.write(f"gold/{name}_{i}.yml", {"sql": sql})
    return project


def run_for_real(project: Project, runs: int) -> None:
    """The first run builds every table, and each later one takes a file of one source."""
    for run in range(runs):
        for source in range(SOURCES) if run == 0 else [run % SOURCES]:
            project.land(f"s{source}_{run}.parquet", {"n": range(-10, 100 + run)})
        project.run()


def copy_runs(project: Project, real: int, runs: int) -> None:
    """Repeats the records of the runs after the first, with their steps and loads."""
    with closing(sqlite3.connect(project.catalog)) as catalog, catalog:
        for run in range(real + 1, runs + 1):
            ids = {"new": run, "old": run - real + 1}
            catalog.execute(
                "INSERT INTO cupel_runs SELECT catalog_name, :new, json_set(record, '$.id', :new) "
                "FROM cupel_runs WHERE id = :old",
                ids,
            )
            catalog.execute(
                "INSERT INTO cupel_steps SELECT catalog_name, :new, place, table_name, published, "
                "record FROM cupel_steps WHERE catalog_name = 'test' AND run_id = :old",
                ids,
            )
            catalog.execute(
                "INSERT INTO cupel_loads SELECT catalog_name, id + :new - :old, table_namespace, "
                "table_name, :new, 'landing/' || :new || '.parquet', sha256, byte_count, "
                "row_count, ingested_at, original, detail, undone "
                "FROM cupel_loads WHERE run_id = :old",
                ids,
            )


def open_overview(browser: Browser, server: Server) -> tuple[float, float]:
    """Seconds from following the link to the whole page, in a new tab; and the server's CPU."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url + "/healthz")  # Starts the tab's process.
        cpu = harness.process_usage(server.process.pid)[0]
        start = time.perf_counter()
        page.goto(f"{server.url}/#token={server.owner}")
        page.wait_for_function("whole => document.querySelector(whole)", arg=WHOLE_PAGE)
        elapsed = time.perf_counter() - start
        shown = page.inner_text("main")
        assert f"All {TABLES}" in shown, shown
        return elapsed, harness.process_usage(server.process.pid)[0] - cpu


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--real-runs", type=int, default=SOURCES + 1)
    options = parser.parse_args()
    with harness.scratch() as folder, chromium() as browser:
        project = write_project(folder)
        run_for_real(project, options.real_runs)
        copy_runs(project, options.real_runs, options.runs)
        project.cupel("cost")  # Sums the copied runs, as each real run would have.
        assert json.loads(project.cupel("ledger", "--json").stdout)["run"] == options.runs
        first, again = [], []
        for _ in range(options.repeat):
            server = Server(project, "--no-run", "--threads", options.threads)
            try:
                first.append(open_overview(browser, server))
                again.append(open_overview(browser, server))
            finally:
                server.stop()
    harness.print_table(
        f"The overview, {TABLES} tables and {options.runs:,} runs. {harness.machine()}",
        ["Visit, with an empty browser cache", "Time", "Server's CPU"],
        [
            [
                label,
                *(harness.seconds(statistics.median(each)) for each in zip(*visits, strict=True)),
            ]
            for label, visits in (("the server's first", first), ("a later one", again))
        ],
    )


if __name__ == "__main__":
    main()
