"""A project folder, and the command line run in it."""

import json
import os
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from support.paths import CUPEL, EXAMPLES

TIMEOUT_SECONDS = 300


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.env = {}  # Added to the environment of every command.
        self.args = []  # Added to every command line, such as --var.

    @classmethod
    def create(cls, root, name="test"):
        return cls(root).write("cupel.yml", {"name": name})

    def copy_example(self, name):
        """Makes this project a copy of examples/<name>."""
        generated = shutil.ignore_patterns("warehouse", "landing")
        shutil.copytree(EXAMPLES / name, self.root, dirs_exist_ok=True, ignore=generated)
        return self

    @property
    def name(self):
        return yaml.safe_load((self.root / "cupel.yml").read_text())["name"]

    @property
    def warehouse(self):
        return self.root / "warehouse"

    @property
    def catalog(self):
        return self.warehouse / "catalog.db"

    def table_path(self, table):
        """The folder of "schema.table", which is its Delta table."""
        return self.warehouse.joinpath(*table.split(".", 1))

    def write(self, path, content):
        """Writes a file: text (dedented), bytes, or a dict as YAML."""
        if isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        self._new_file(path).write_bytes(content)
        return self

    def land(self, name, content, **parquet_options):
        """Puts a file in landing/ and returns its path.

        Text and bytes are written as they are, and a Path is copied. An Arrow table, a dict of
        columns or a list of row dicts becomes Parquet.
        """
        target = self._new_file(Path("landing", name))
        if isinstance(content, Path):
            shutil.copyfile(content, target)
        elif isinstance(content, str | bytes):
            target.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            table = pa.Table.from_pylist(content) if isinstance(content, list) else content
            pq.write_table(pa.table(table), target, **parquet_options)
        return target

    def start(self, *args, env=None, **popen_options):
        """Starts a command and returns its process, with stdout and stderr piped as text."""
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "replace",
            "cwd": self.root,
            "env": os.environ | {"AWS_EC2_METADATA_DISABLED": "true"} | self.env | (env or {}),
        }
        return subprocess.Popen([CUPEL, *map(str, args), *self.args], **options | popen_options)

    def cupel(self, *args, code=0, stdin="", env=None):
        """Runs a command, and asserts its exit code unless `code` is None."""
        with self.start(*args, env=env, stdin=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        if code is not None and process.returncode != code:
            command = " ".join(map(str, args))
            raise AssertionError(
                f"cupel {command}: exit {process.returncode}, not {code}\n{stderr}{stdout[:2000]}"
            )
        return Result(process.returncode, stdout, stderr)

    def run(self, *args, code=0):
        """The report of `cupel run --json`."""
        return self.cupel("run", "--json", *args, code=code).json

    def sql(self, query, exact=False):
        """A query's rows as dicts. With `exact`, fractions are Decimals rather than floats."""
        stdout = self.cupel("sql", "--format", "json", query).stdout
        return json.loads(stdout or "[]", parse_float=Decimal if exact else float)

    def rows(self, query):
        return [tuple(row.values()) for row in self.sql(query)]

    def value(self, query):
        [[value]] = self.rows(query)
        return value

    def execute(self, statements):
        """Runs any number of statements in one process."""
        return self.cupel("sql", stdin=statements)

    def ledger(self, table=None, run=None):
        """One table's entry of `cupel ledger --json`, or all of them by table name."""
        report = self.cupel("ledger", "--json", *([] if run is None else ["--run", run])).json
        entries = {entry["table"]: entry for entry in report["tables"]}
        return entries if table is None else entries[table]

    def _new_file(self, path):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return target
