"""A peer times its own work, so that starting Python and importing it are not held against it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def timed() -> Iterator[None]:
    start, cpu = time.perf_counter(), time.process_time()
    yield
    print(json.dumps([time.perf_counter() - start, time.process_time() - cpu]))
