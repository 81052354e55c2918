"""Faults in a project's disk and clock, made by tests/faults/faulty_disk.cc."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import ENVS, REPOSITORY

# The fault, and then whether a power cut keeps the folders' changes.
FAULTS = {
    "crash": ("crash", None),
    "bytes_lost": ("crash", True),
    "names_lost": ("crash", False),
    "disk_full": ("full", None),
    "read_fails": ("read", None),
}


def distinct_steps(fault, steps):
    """The numbers of the steps at which the fault leaves what it leaves at no other step."""
    same_as_next = {
        "bytes_lost": ("write", "truncate"),
        "names_lost": ("write", "truncate", "create", "mkdir", "rename", "remove"),
        "disk_full": ("sync", "truncate", "remove"),
    }.get(fault, ())
    return [number for number, step in enumerate(steps, 1) if not step.startswith(same_as_next)]


@pytest.fixture(scope="session")
def fault_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faulty_disk.so"
    source = REPOSITORY / "tests/faults/faulty_disk.cc"
    compiler = ENVS / "build/bin/clang++"
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return library


@pytest.fixture
def disk(project, fault_library, tmp_path):
    return FaultyDisk(project.root, fault_library, tmp_path / "disk")


class FaultyDisk:
    """The disk under `root`. It keeps its own files in `scratch`."""

    def __init__(self, root, library, scratch):
        self._root = root.resolve()
        self._library = library
        self._saved = scratch / "saved"
        self._durable = scratch / "durable"
        self._trace = scratch / "trace"
        scratch.mkdir()

    def save(self):
        shutil.rmtree(self._saved, ignore_errors=True)
        shutil.copytree(self._root, self._saved)

    def restore(self):
        self._empty()
        shutil.copytree(self._saved, self._root, dirs_exist_ok=True)

    def env(self, kind="", step=0, clock=0):
        """The environment for one command. All that is on the disk now counts as synced."""
        self._trace.write_text("")
        shutil.rmtree(self._durable, ignore_errors=True)
        self._durable.mkdir()
        self._record(self._root)
        return {
            "LD_PRELOAD": str(self._library),
            "FAULT_ROOT": str(self._root),
            "FAULT_TRACE": str(self._trace),
            "FAULT_DURABLE": str(self._durable),
            "FAULT_KIND": kind,
            "FAULT_STEP": str(step),
            "FAULT_CLOCK": str(clock),
        }

    def steps(self):
        """Those of the last command, as in "sync /warehouse/catalog.db-wal"."""
        return self._trace.read_text().splitlines()

    def cut_power(self, keep_names):
        """Loses the bytes that were not synced, and unless `keep_names`, the folders' changes."""
        if keep_names:
            for path in self._root.rglob("*"):
                if path.is_file():
                    path.write_bytes(self._synced(path.stat().st_ino))
        else:
            self._empty()
            self._rebuild(self._root, self._root.stat().st_ino)

    def _empty(self):
        for path in self._root.iterdir():
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)

    def _synced(self, inode):
        record = self._durable / str(inode)
        return record.read_bytes() if record.exists() else b""

    def _record(self, path):
        record = self._durable / str(path.stat().st_ino)
        if not path.is_dir():
            shutil.copyfile(path, record)
            return
        with record.open("w") as names:
            for child in path.iterdir():
                print(child.stat().st_ino, "d" if child.is_dir() else "f", child.name, file=names)
                self._record(child)

    def _rebuild(self, folder, inode):
        folder.mkdir(exist_ok=True)
        for line in self._synced(inode).decode().splitlines():
            child, kind, name = line.split(" ", 2)
            if kind == "d":
                self._rebuild(folder / name, child)
            else:
                (folder / name).write_bytes(self._synced(child))
