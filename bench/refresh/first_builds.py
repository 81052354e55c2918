"""What a first build costs, beside another build of Cupel."""

import os
from collections.abc import Callable
from pathlib import Path

from bench import harness
from bench.harness import Usage
from bench.refresh import star


def _star(folder: Path, lines: int) -> Path:
    """Without `write_mode`, which a first build has no use for and an older Cupel refuses."""
    for path in star.create(folder, lines).glob("*/*.yml"):
        if text := path.read_text().replace("write_mode: merge-on-read\n", ""):
            path.write_text(text)
        else:
            path.unlink()
    return folder


def report(folder: Path, before: Path, rows: int, lines: int, repeat: int, threads: int) -> None:
    def example(name: str) -> Callable[[], Path]:
        return lambda: harness.example(name, folder / "project", harness.generated(name, rows))

    projects = {
        f"The star, {lines:,} lines": lambda: _star(folder / "project", lines),
        **{f"examples/{name}, {rows:,} rows": example(name) for name in ("rides", "taxi")},
    }
    table = []
    for title, create in projects.items():
        runs: tuple[list[Usage], list[Usage]] = [], []
        for _ in range(repeat):
            for program, done in zip((before, harness.CUPEL), runs, strict=True):
                project = create()
                os.sync()
                done.append(harness.measure([program, "run", "--threads", threads], cwd=project))
        old, new = map(harness.median, runs)
        line = [title]
        for was, now in (old.seconds, new.seconds), (old.cpu_seconds, new.cpu_seconds):
            line += [harness.seconds(was), harness.seconds(now), harness.ratio(now / was)]
        table.append(line)
    header = ["", "Before", "Now", "Ratio", "CPU before", "CPU now", "Ratio"]
    harness.print_table("First builds", header, table)
