"""Collects `.test` files: behaviour tests that are data. Each file is one test in a new project.

A file is a list of steps. A step is a line that starts with `@`, then its body, and then, after a
line of `----`, what is expected. Outside a file's body, a line that starts with # is a comment.

    @file PATH            writes the body to PATH
    @parquet PATH         writes the result of the body, a DuckDB query, to PATH
    @remove PATH
    @cupel ARGS           runs a command, with the body as its input; each expected line must be
                          somewhere in its output, and a line that starts with `!` must not
    @fails CODE ARGS      the same, for a command that must exit with CODE
    @sql [FILES]          runs the body's statements; expects the rows of the last, in order, with
                          ` | ` between values. FILES, as in `1/3`, is files read and files in all.
    @error                runs the body's statements, which must fail with each expected line
    @ledger TABLE [RUN]   expects counts, one `name: number` a line; a name may be a rule's
    @agree TABLE [READER…]  other engines must read the rows that `cupel sql` reads
    @mark NAME…           gives the test pytest marks, such as real_data

`{data}` stands for the folder of public data, and `{project}` for the project's.
"""

import json
import shlex
from dataclasses import dataclass, field

import duckdb
import pytest

from support.paths import DATA
from support.readers import ALL_READERS


@dataclass
class Step:
    line: int
    kind: str
    args: list[str]
    body: list[str] = field(default_factory=list)
    expected: list[str] | None = None

    @property
    def text(self):
        return "\n".join(self.body).strip("\n") + "\n"


def parse_steps(text):
    steps = []
    for number, line in enumerate(text.split("\n"), 1):
        step = steps[-1] if steps else None
        if line.startswith("@"):
            kind, *args = shlex.split(line[1:])
            steps.append(Step(number, kind, args))
        elif step and step.kind == "file":
            step.body.append(line)
        elif line.startswith("#") or not line.strip():
            continue
        elif step is None:
            raise ValueError(f"line {number} is not in a step")
        elif line == "----":
            step.expected = []
        else:
            (step.body if step.expected is None else step.expected).append(line.rstrip())
    for step in steps:
        # Comments that a blank line parts from a file's text belong to the next step.
        head, gap, tail = step.text.rpartition("\n\n")
        if gap and all(line.startswith("#") for line in tail.splitlines()):
            step.body = head.split("\n")
    return steps


class Members(list):
    """A JSON object, which may repeat a name."""


def show(value):
    if isinstance(value, Members):
        return "{" + ", ".join(f"{name}: {show(item)}" for name, item in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(show, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else value or "''"


def last_result(stdout):
    """The rows of the last JSON array in `stdout`, with each number as it was written."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=Members)
    rows = []
    while stdout := stdout.lstrip():
        rows, end = decoder.raw_decode(stdout)
        stdout = stdout[end:]
    return [" | ".join(show(value) for _, value in row) for row in rows]


class Runner:
    """Each public method is a kind of step."""

    def __init__(self, project, readers):
        self._project = project
        self._readers = readers

    def file(self, step, path):
        self._project.write(path, step.text.encode())

    def parquet(self, step, path):
        self._project.write(path, b"")
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            connection.sql(step.text).write_parquet(str(self._project.root / path))

    def remove(self, _step, path):
        (self._project.root / path).unlink()

    def cupel(self, step, *args):
        self.fails(step, 0, *args)

    def fails(self, step, code, *args):
        result = self._project.cupel(*args, code=int(code), stdin=step.text)
        self._expect_in(step, result.stdout + result.stderr)

    def sql(self, step, files=None):
        result = self._project.cupel("sql", "--format", "json", "--stats", stdin=step.text)
        if step.expected is not None:
            assert last_result(result.stdout) == step.expected
        if files is not None:
            stats = json.loads(result.stderr.splitlines()[-1])
            assert f"{stats['files_read']}/{stats['files_total']}" == files

    def error(self, step):
        assert step.expected, "say what the error must mention"
        result = self._project.cupel("sql", code=None, stdin=step.text)
        assert result.code in (1, 2), result.stdout + result.stderr
        self._expect_in(step, result.stderr)

    def ledger(self, step, table, run=None):
        entry = self._project.ledger(table, run)
        counts = entry["rules"] | entry
        expected = dict(line.split(": ") for line in step.expected or step.body)
        assert expected, "list the counts to expect"
        assert {name: str(counts.get(name)) for name in expected} == expected

    def agree(self, _step, table, *readers):
        self._readers.assert_agree(table, readers=readers or ALL_READERS)

    def mark(self, _step, *_names):
        """Marks are read when the file is collected."""

    @staticmethod
    def _expect_in(step, output):
        for line in step.expected or []:
            if line.startswith("!"):
                assert line[1:].strip() not in output
            else:
                assert line.strip() in output


class CaseFile(pytest.File):
    def collect(self):
        path = self.path
        text = path.read_text(encoding="utf-8")

        def run_case(project, readers):
            runner = Runner(project, readers)
            filled = text.replace("{data}", str(DATA)).replace("{project}", str(project.root))
            for step in parse_steps(filled):
                try:
                    getattr(runner, step.kind)(step, *step.args)
                except AssertionError as error:
                    message = f"{path}:{step.line}: @{step.kind}\n{step.text}\n{error}"
                    raise pytest.fail.Exception(message, pytrace=False) from None

        test = pytest.Function.from_parent(self, name=path.stem, callobj=run_case)
        for step in parse_steps(text):
            for name in step.args if step.kind == "mark" else []:
                test.add_marker(name)
        yield test


def pytest_collect_file(file_path, parent):
    return CaseFile.from_parent(parent, path=file_path) if file_path.suffix == ".test" else None
