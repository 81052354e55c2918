"""What a run costs when one day is new."""

import shutil
from pathlib import Path

from bench import harness
from bench.harness import Usage


def land(project: Path, rows: int, *when: str) -> None:
    harness.cupel(project, "generate", "rides", "--rows", rows, *when)


def new_day(project: Path, rows: int, day: int, threads: int) -> Usage:
    land(project, rows // 30, "--day", f"2026-11-{day:02}")
    return harness.cupel(project, "run", "--threads", threads)


def report(folder: Path, rows: int, repeat: int, threads: int) -> None:
    """Lands days on a warehouse of one month and on one of ten, in turns."""
    short, long = (harness.example("rides", folder / name) for name in ("short", "long"))
    land(short, rows, "--month", "2026-10")
    month_run = harness.cupel(short, "run", "--threads", threads)
    for month in range(1, 11):
        land(long, rows, "--month", f"2026-{month:02}")
        harness.cupel(long, "run", "--threads", threads)
        shutil.rmtree(long / "landing")
    on_one, on_ten = [], []
    for day in range(1, repeat + 1):
        on_one.append(new_day(short, rows, day, threads))
        on_ten.append(new_day(long, rows, day, threads))
    one, ten = harness.median(on_one), harness.median(on_ten)
    lines = [
        line(f"A month of {rows:,} rides", month_run, month_run, "itself"),
        line("A new day, on one month", one, month_run, "the month"),
        line("A new day, on ten months", ten, month_run, "the month"),
        line("A new day, on ten months", ten, one, "the day on one month"),
    ]
    harness.print_table("A new day", ["", "Time", "CPU", "Beside"], lines)


def line(title: str, usage: Usage, beside: Usage, name: str) -> list[str]:
    ratio = "" if usage is beside else f"{usage.seconds / beside.seconds:.2f}× {name}"
    return [title, harness.seconds(usage.seconds), harness.seconds(usage.cpu_seconds), ratio]
