"""Runs the example pipelines in Cupel and in its peers, and checks that the results agree."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench import harness
from bench.harness import Usage
from bench.harness.chart import bar_chart
from bench.peers import scripts, trino
from bench.peers.results import Results, query_seconds
from bench.peers.workload import Workload

PEERS = ["floor", "planned", "polars", "plain", "spark", "trino"]


@dataclass(frozen=True)
class Contestant:
    title: str
    run: Callable[[Workload, Path], Usage]  # Leaves bronze/, silver/ and gold/ in the folder.
    repeats: bool = True
    own_ids: bool = False  # Its trip_id is not the same text.
    tolerance: float = 1e-9
    queried: bool = False


@dataclass
class Outcome:
    runs: list[Usage] = field(default_factory=list)
    written: int = 0
    silver: int = 0
    queries: float = 0


def run_cupel(work: Workload, folder: Path, threads: int) -> Usage:
    project = harness.example(work.name, folder / "project", work.source.parent)
    usage = harness.cupel(project, "run", "--threads", threads)
    for path in (project / "warehouse").iterdir():
        path.rename(folder / path.name)
    shutil.rmtree(project)
    return usage


def run_python(environment: str, module: str, folder: Path, *args: str | int | Path) -> Usage:
    command = [harness.python_of(environment), "-m", f"bench.peers.{module}", *args]
    usage = harness.measure(command, cwd=folder, env={"PWD": str(folder)})
    elapsed, cpu, *peak = json.loads(usage.stdout.splitlines()[-1])
    return Usage(elapsed, cpu, peak[0] if peak else usage.peak_bytes)


def contestants(threads: int) -> dict[str, Contestant]:
    def script(
        environment: str, module: str, statements: Callable[[Workload], list[str]]
    ) -> Callable[[Workload, Path], Usage]:
        def run(work: Workload, folder: Path) -> Usage:
            for layer in ("bronze", "silver", "gold"):
                (folder / layer).mkdir()
            if statements in (scripts.planned_duckdb, scripts.spark):
                shutil.copy(work.source, folder / "bronze")
            (folder / "script.sql").write_text(";\n".join(statements(work)))
            return run_python(environment, module, folder, "script.sql", threads)

        return run

    def polars(work: Workload, folder: Path) -> Usage:
        return run_python("delta-bench", "run_polars", folder, work.name, work.source)

    plain = script("test", "run_duckdb", scripts.plain_duckdb)
    planned = script("test", "run_duckdb", scripts.planned_duckdb)
    return {
        "cupel": Contestant("Cupel", partial(run_cupel, threads=threads), queried=True),
        "floor": Contestant("Only decoding the input", script("test", "run_duckdb", scripts.floor)),
        "planned": Contestant("DuckDB with Cupel's plan", planned),
        "polars": Contestant("Polars with delta-rs", polars, own_ids=True),
        "plain": Contestant("Plain DuckDB script", plain, queried=True),
        "spark": Contestant("PySpark", script("spark", "run_spark", scripts.spark), repeats=False),
    }


def race(
    work: Workload, entered: dict[str, Contestant], repeat: int, threads: int
) -> dict[str, Outcome]:
    """Takes the contestants in turns, so that a busy minute slows them alike."""
    outcomes = {name: Outcome() for name in entered}
    expected = None
    for turn in range(repeat):
        for name, contestant in entered.items():
            if turn > 0 and not contestant.repeats:
                continue
            outcome = outcomes[name]
            with harness.scratch() as folder:
                os.sync()  # Nobody waits for what the one before left unwritten.
                outcome.runs.append(contestant.run(work, folder))
                print(f"{contestant.title}: {outcome.runs[-1].seconds:.2f} s", file=sys.stderr)
                if turn > 0 or name == "floor":
                    continue
                outcome.written = harness.folder_bytes(folder)
                outcome.silver = harness.folder_bytes(folder / "silver" / work.table)
                results = Results.read(work, folder)
                expected = expected or results
                expected.require_equal(
                    results, contestant.title, contestant.own_ids, contestant.tolerance
                )
                if contestant.queried:
                    outcome.queries = query_seconds(work, folder, threads)
    return outcomes


def report(title: str, outcomes: dict[str, Outcome]) -> None:
    ours = harness.median(outcomes["Cupel"].runs)
    rows = []
    for name, outcome in outcomes.items():
        usage = harness.median(outcome.runs)
        rows.append(
            [
                name,
                harness.seconds(usage.seconds),
                harness.ratio(usage.seconds / ours.seconds),
                harness.seconds(usage.cpu_seconds),
                harness.size(usage.peak_bytes),
                *(harness.size(n) if n else "" for n in (outcome.written, outcome.silver)),
                harness.seconds(outcome.queries) if outcome.queries else "",
            ]
        )
    header = ["", "Time", "Of Cupel's", "CPU", "Peak memory", "Written", "Silver", "Queries"]
    harness.print_table(title, header, rows)


def chart(title: str, outcomes: dict[str, Outcome]) -> str:
    times = {name: harness.median(o.runs).seconds for name, o in outcomes.items() if o.written}
    ours = times.pop("Cupel")
    bars = [
        (name, time, f"{harness.seconds(time)}, {harness.ratio(time / ours)}")
        for name, time in sorted(times.items(), key=lambda item: item[1])
    ]
    note = f"Landed file to bronze, silver and gold. Shorter is better. {harness.machine()}."
    return bar_chart(title, note, [("Cupel", ours, harness.seconds(ours)), *bars])


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000_000])
    parser.add_argument(
        "--examples", nargs="+", choices=["rides", "taxi", "text"], default=["rides", "taxi"]
    )
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, "all"], default=PEERS[:4])
    parser.add_argument("--chart", type=Path, help="write the first table as an SVG file")
    options = parser.parse_args()
    names = ["cupel", *(name for name in PEERS if {name, "all"} & set(options.peers))]
    # Not every peer has a setting for all of its threads, but all inherit this.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    print(harness.machine())
    with ExitStack() as servers:
        known = contestants(options.threads)
        if "trino" in names:
            server = servers.enter_context(trino.warm_server(options.examples))
            known["trino"] = Contestant(
                "Trino, warm", server.run, repeats=False, own_ids=True, tolerance=1e-3
            )
        for rows in options.rows:
            for example in options.examples:
                entered = {name: known[name] for name in names}
                raced = race(Workload.of(example, rows), entered, options.repeat, options.threads)
                outcomes = {known[name].title: outcome for name, outcome in raced.items()}
                title = f"{example}, {rows:,} synthetic rows, {options.threads} threads"
                report(title, outcomes)
                if options.chart:
                    options.chart.write_text(chart(title, outcomes))
                    options.chart = None
    print("\nThe results agree.")


if __name__ == "__main__":
    main()
