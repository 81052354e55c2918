"""Figures as text, in tables that can be pasted into docs/performance.md."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path


def seconds(value: float) -> str:
    if value < 0.1:
        return f"{value * 1000:.3g} ms"
    return f"{value:.2f} s" if value < 10 else f"{value:.1f} s"


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if count >= scale:
            return f"{count / scale:.3g} {unit}"
    return f"{count / 1e3:.3g} kB"


def ratio(value: float) -> str:
    return f"{value:.2f}×" if value < 2 else f"{value:.1f}×"


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def machine() -> str:
    """The hardware, and how busy it is: figures from a loaded machine are worth little."""
    described = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{described.strip(': \t') or platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{size(memory)}, load {os.getloadavg()[0]:.1f}"
    )


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table. Columns whose cells start with a digit are aligned right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    columns = []
    for column in zip(*cells, strict=True):
        width = max(3, *map(len, column))
        right = all(cell[0].isdigit() for cell in column[1:] if cell)
        padded = [cell.rjust(width) if right else cell.ljust(width) for cell in column]
        columns.append([padded[0], "-" * (width - 1) + (":" if right else "-"), *padded[1:]])
    print(f"\n{title}\n")
    for line in zip(*columns, strict=True):
        print(f"| {' | '.join(line)} |", flush=True)
