"""Runs a script in DuckDB. Arguments: its file and the threads."""

import sys
from pathlib import Path

import duckdb

from bench.peers.stopwatch import timed

if __name__ == "__main__":
    settings: dict[str, str | bool | int | float | list[str]] = {
        "threads": int(sys.argv[2]),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        # With it, DuckDB 1.5.1 fails on the plain taxi script with an internal error.
        "disabled_optimizers": "top_n_window_elimination",
    }
    with timed():
        duckdb.connect(config=settings).execute(Path(sys.argv[1]).read_text()).fetchall()
