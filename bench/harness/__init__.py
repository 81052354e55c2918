"""What the benchmarks share: measuring a command, generated input, and tables of results.

A benchmark is a module `bench/NAME.py`, which `./dev bench NAME` runs.
"""

from bench.harness.measure import Usage, measure, median, process_usage
from bench.harness.report import folder_bytes, machine, print_table, ratio, seconds, size
from bench.harness.workspace import (
    CUPEL,
    REPOSITORY,
    THREADS,
    cached,
    cupel,
    example,
    generated,
    options,
    project_of,
    python_of,
    scratch,
)

__all__ = [
    "CUPEL",
    "REPOSITORY",
    "THREADS",
    "Usage",
    "cached",
    "cupel",
    "example",
    "folder_bytes",
    "generated",
    "machine",
    "measure",
    "median",
    "options",
    "print_table",
    "process_usage",
    "project_of",
    "python_of",
    "ratio",
    "scratch",
    "seconds",
    "size",
]
