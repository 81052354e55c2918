"""Makes and promotes environments of examples/rides, beside its full build."""

import os
import sys
from collections import defaultdict
from pathlib import Path

from bench import harness
from bench.harness import Usage

GOLD, SILVER = "gold/daily_summary.yml", "silver/rides.yml"


def edit(project: Path, file: str, old: str, new: str) -> None:
    text = (project / file).read_text()
    if old not in text:
        sys.exit(f"error: {file} does not have {old}")
    (project / file).write_text(text.replace(old, new, 1))


def data_files(project: Path) -> set[Path]:
    return set(project.glob("warehouse/*/*/_iceberg/data/**/*.parquet"))


def once(project: Path, threads: int) -> dict[str, Usage]:
    def cupel(*args: str, writes: bool) -> Usage:
        before = data_files(project)
        os.sync()
        usage = harness.cupel(project, *args, "--threads", threads)
        if (data_files(project) != before) != writes:
            sys.exit(f"error: cupel {' '.join(args)} {'wrote no' if writes else 'wrote'} rows")
        return usage

    times = {"The full build": cupel("run", writes=True)}
    times["Making an environment"] = cupel("run", "--env", "a", writes=False)
    edit(project, GOLD, "sum(tips), 2", "sum(tips), 1")
    times["A changed gold table, in it"] = cupel("run", "--env", "a", writes=True)
    times["Promoting that"] = cupel("promote", "a", writes=False)
    edit(project, GOLD, "sum(tips), 1", "sum(tips), 0")
    times["A like change, in production"] = cupel("run", writes=True)
    edit(project, SILVER, "select: |\n", "select: |\n  1 AS edition,\n")
    cupel("run", "--env", "b", writes=True)
    times["Promoting a rebuilt silver table"] = cupel("promote", "b", writes=False)
    return times


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    options = parser.parse_args()
    print(harness.machine())
    landing = harness.generated("rides", options.rows)
    runs: dict[str, list[Usage]] = defaultdict(list)
    for _ in range(options.repeat):
        with harness.scratch() as folder:
            for name, usage in once(
                harness.example("rides", folder, landing), options.threads
            ).items():
                runs[name].append(usage)
    times = {name: harness.median(usages).seconds for name, usages in runs.items()}
    harness.print_table(
        f"{options.rows:,} rides, {options.threads} threads",
        ["", "Time", "Of the full build"],
        [
            [name, harness.seconds(time), f"{time / times['The full build']:.1%}"]
            for name, time in times.items()
        ],
    )


if __name__ == "__main__":
    main()
