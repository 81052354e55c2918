"""Where a benchmark finds the program, its input and room to work."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bench.harness.measure import Usage, measure

REPOSITORY = Path(__file__).resolve().parents[2]
CUPEL = Path(os.environ.get("CUPEL_BIN", REPOSITORY / "build/release/cupel"))
THREADS = len(os.sched_getaffinity(0))
# Generated input is kept here between runs. CUPEL_BENCH_DIR moves it, and the scratch folders.
_HOME = Path(os.environ.get("CUPEL_BENCH_DIR", REPOSITORY / "build/bench"))


def options(description: str | None) -> argparse.ArgumentParser:
    """A parser that has --threads and --repeat."""
    parser = argparse.ArgumentParser(prog="./dev bench NAME", description=description)
    parser.add_argument("--threads", type=int, default=THREADS, help="for Cupel and every peer")
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the median counts")
    return parser


def cupel(project: Path, *args: str | int | Path, env: Mapping[str, str] | None = None) -> Usage:
    """Runs and measures `cupel ARGS` in a project."""
    return measure([CUPEL, *args], cwd=project, env=env)


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the same disk as the input, removed afterwards."""
    _HOME.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=_HOME) as folder:
        yield Path(folder)


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder of input, which `fill` writes once for all runs. Leave it as it is."""
    folder = _HOME / "input" / name
    if not folder.exists():
        print(f"Generating {name}...", file=sys.stderr)
        with scratch() as work:
            (work / "landing").mkdir()
            fill(work / "landing")
            folder.parent.mkdir(exist_ok=True)
            (work / "landing").rename(folder)
    return folder


def generated(kind: str, rows: int, month: str = "2026-01") -> Path:
    """A landing folder with one synthetic month of `rides` or `taxi`. Leave it as it is."""
    command = ["generate", kind, "--rows", str(rows), "--month", month, "--out"]
    return cached(f"{kind}-{rows}-{month}", lambda out: cupel(out.parent, *command, out.name))


def project_of(name: str) -> Path:
    """An example, or else a project that only a benchmark uses."""
    example = REPOSITORY / "examples" / name
    return example if example.exists() else REPOSITORY / "bench" / name


def example(name: str, folder: Path, landing: Path | None = None) -> Path:
    """Makes `folder` a fresh copy of an example project, with links to the files in `landing`."""
    shutil.rmtree(folder, ignore_errors=True)
    skipped = shutil.ignore_patterns("warehouse", "landing")
    shutil.copytree(project_of(name), folder, ignore=skipped)
    if landing:
        shutil.copytree(landing, folder / "landing", copy_function=os.link)
    return folder


def python_of(environment: str) -> Path:
    """The Python of environments/NAME.yml, which is made if need be."""
    script = 'source scripts/environments.sh && need "$0" && echo "$CUPEL_ENVS/$0/bin/python"'
    made = subprocess.check_output(["bash", "-c", script, environment], cwd=REPOSITORY, text=True)
    return Path(made.strip())
