"""Time, processor time and peak memory, as the kernel accounts for them."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts at its parent's, so the command is started by a small process.
_LAUNCHER = """
import json, os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
elapsed = time.perf_counter() - start
with open(sys.argv[1], "w") as out:
    json.dump([elapsed, used.ru_utime + used.ru_stime, used.ru_maxrss << 10], out)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str = ""
    stderr: str = ""


def measure(
    command: Sequence[str | int | Path],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Usage:
    """Runs a command to its end, with `env` added. If it fails, so does the benchmark."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-ISc", _LAUNCHER, figures.name, *words],
            cwd=cwd,
            # With backtraces on, libraries in Rust spend seconds on traces that nobody sees.
            env={**os.environ, "RUST_BACKTRACE": "0", **(env or {})},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            sys.exit(f"error: {' '.join(words)} failed:\n{done.stderr[-4000:]}")
        elapsed, cpu, peak = json.load(figures)
    return Usage(elapsed, cpu, peak, done.stdout, done.stderr)


def median(runs: Iterable[Usage]) -> Usage:
    """The run with the middle time; of two, the faster."""
    ordered = sorted(runs, key=lambda run: run.seconds)
    return ordered[(len(ordered) - 1) // 2]


def process_usage(pid: int) -> tuple[float, int]:
    """The processor seconds and the peak bytes so far of a process that is still running."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    status = Path(f"/proc/{pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) << 10
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), peak
