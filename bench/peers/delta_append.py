"""Appends each JSON lines file in a folder to a Delta table there, one commit a file.

The payload stays a struct, the files are in memory before the clock starts, and nothing is synced.
"""

import io
import json
import sys
import time
from pathlib import Path

import pyarrow.json
from deltalake import DeltaTable, write_deltalake


def main() -> None:
    folder = Path(sys.argv[1])
    bodies = [path.read_bytes() for path in sorted(folder.glob("*.jsonl"))]
    first = pyarrow.json.read_json(io.BytesIO(bodies[0]))
    write_deltalake(folder / "table", first.slice(0, 0))
    table = DeltaTable(folder / "table")
    start, cpu = time.perf_counter(), time.process_time()
    for body in bodies:
        write_deltalake(
            table, pyarrow.json.read_json(io.BytesIO(body)), mode="append", engine="rust"
        )
    used = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu}
    print(json.dumps(used))


if __name__ == "__main__":
    main()
