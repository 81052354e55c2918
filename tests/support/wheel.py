"""The wheel, built once for all the processes of a test session, and its package."""

import fcntl
import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import REPOSITORY


def bundle(kind):
    """Runs `./dev wheel` or `./dev dist` on what is built, and returns the file."""
    env = os.environ | {"CUPEL_NO_BUILD": "1"}
    return Path(subprocess.check_output([REPOSITORY / "dev", kind], env=env, text=True).strip())


def install(source, folder, *options, python=sys.executable):
    """Installs into a new virtual environment, which has nothing else."""
    subprocess.check_call([python, "-m", "venv", folder])
    pip = [folder / "bin/pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]
    subprocess.check_call([*pip, *options, source])


@pytest.fixture(scope="session")
def installed(tmp_path_factory, worker_id):
    """A virtual environment with the wheel in it."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent
    folder = shared / "installed"
    with open(shared / "installed.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "bin/cupel").exists():
            install(bundle("wheel"), folder)
    return folder


@pytest.fixture(scope="session")
def cupel(installed):
    """The package, in this process, beside the libraries of pyarrow and DuckDB."""
    sys.path.append(str(next(installed.glob("lib/python3.*/site-packages"))))
    return importlib.import_module("cupel")
