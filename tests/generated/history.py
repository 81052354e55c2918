"""Takes a generated project through random steps, and compares it with the oracle after each."""

import random
from collections import Counter

import duckdb
import yaml
from support.project import Project

from generated import data
from generated.models import Design
from generated.oracle import Oracle
from generated.promises import footings, is_promised
from generated.shared_sql import with_shared_sql
from generated.stored import current_files, stored_rows

STEPS = 3  # After the first run.
SOURCES_FROM = 5000  # Seeds from here on also have snapshots, exploded lists, views and macros.
VERIFY_EVERY = 4  # Of this many seeds, one ends with `verify --deep`, and one is landed again.


class Mismatch(AssertionError):
    """Cupel failed, or holds something other than it should. The text says how to see it again."""


class Meaningless(Exception):
    """Plain DuckDB fails on the project, as when a subquery's column hides an alias."""


class History:
    def __init__(self, project, seed):
        self.project, self.seed = project, seed
        self.project.args = ["--threads", "1"]
        self.random = random.Random(seed)
        self.design = Design(self.random, sources=seed >= SOURCES_FROM)
        self.oracle = Oracle(self.design.bronze)
        self.files = {bronze.name: {} for bronze in self.design.bronze}  # Their rows, by name.
        self.pending = {}  # What lands before the next run: a path's table and bytes.
        self.landed = []  # The name and bytes of each file, in the order of arrival.
        self.expected = []  # The tables, after the last run.
        self.serial = 0
        self.runs = {}  # What was expected after each run that can still be rolled back to.
        self.widened = set()  # The bronze tables in which a column has become wider.
        self.footings = {}  # What each model's stored rows rest on.
        self.past_footings = {}  # The same, after each run.
        self.rebuilds = []  # A description of each that nothing excuses.
        self.followed = Counter()  # By shape, the steps that had to do without a rebuild, and did.
        self.ledgers = {}  # The standing ledger that was last reported for each table.
        self.log = []  # The moves of each step.
        self.steps = []  # The steps of the reports of every run but the first.

    def follow(self):
        try:
            self._start()
            for _ in range(STEPS):
                self._step()
            if self.seed % VERIFY_EVERY == 0:
                # Of values that a collation makes equal, a rebuild may show another.
                collates = any("COLLATE" in str(model.definition()) for model in self.design.models)
                self._cupel("verify", *([] if collates else ["--deep"]))
            if self.seed % VERIFY_EVERY == 1:
                self._land_in_other_batches()
            if self.rebuilds:  # Last, so that it hides no wrong result.
                raise Mismatch(self.rebuilds[0])
        finally:
            self.oracle.close()

    def _start(self):
        self.log.append(["start"])
        for bronze in self.design.bronze:
            for _ in range(self.random.choice([1, 1, 3])):
                self._stage(bronze, self._rows(3, 7))
        self._define()
        self._run()

    def _land_in_other_batches(self):
        """The same files, in the same order, give a new project the same tables."""
        self.log.append(["other batches"])
        self.project = Project.create(self.project.root / "again")
        self.project.args = ["--threads", "1"]
        self._define()
        last = {}  # The name that landed last for each table since the run before.
        for name, content in self.landed:
            table = name.split("/")[0]
            if last and (name <= last.get(table, "") or self.random.random() < 0.3):
                self._cupel("run")
                last = {}
            self.project.land(name, content)
            last[table] = name
        self._cupel("run")
        for expected in self.expected:
            self._compare_rows(expected)

    def _define(self):
        for bronze in self.design.bronze:
            self.project.write(f"bronze/{bronze.name}.yml", bronze.definition())
        for model in self.design.models:
            self._write(model)

    def _write(self, model):
        shared = self.seed >= SOURCES_FROM
        files = with_shared_sql(model, self.seed) if shared else {model.path: model.definition()}
        for path, content in files.items():
            self.project.write(path, content)

    def _step(self):
        moves = {
            self.land: 9,
            self.land_everywhere: 3,
            self.land_again: 2,
            self.republish: 3,
            self.go_back: 2,
            self.drift: 2,
            self.edit: 2.5,
            self.maintain: 1,
            self.rollback: 1.5 if len(self.runs) > 1 else 0,
        }
        count = self.random.choice([1, 1, 1, 2, 3])
        chosen = self.random.choices(list(moves), list(moves.values()), k=count)
        self.log.append([])
        for move in chosen:
            self.log[-1].append(move.__name__)
            move()
        if chosen == [self.maintain]:
            self.land()
        self.steps += self._run()["steps"]

    def land(self):
        """New keys, upserts, deletes and late rows: the rows' values make them so."""
        self._stage(self._bronze(), self._rows())

    def land_everywhere(self):
        for bronze in self.design.bronze:
            self._stage(bronze, self._rows(1, 4))

    def land_again(self):
        bronze = self._bronze()
        self._stage(bronze, self.random.choice(list(self.files[bronze.name].values()))[:3])

    def republish(self):
        bronze = self._bronze()
        name, rows = self.random.choice(list(self.files[bronze.name].items()))
        self._stage(bronze, rows[: self.random.randrange(4)] + self._rows(0, 3), name)

    def go_back(self):
        """A name gets new bytes, and after a run the bytes that it had before."""
        name, content = self.random.choice(list(dict(self.landed).items()))
        [bronze] = [b for b in self.design.bronze if name.startswith(f"{b.name}/")]
        self._stage(bronze, self._rows(), name)
        self.steps += self._run()["steps"]
        self.pending[name] = bronze, content

    def drift(self):
        bronze, drift = self._bronze(), self.random.choice(data.DRIFTS)
        self._stage(bronze, self._rows(), drift=drift)
        if drift is data.widen:
            self.widened.add(bronze.table)

    def edit(self):
        model = self.design.edit()
        self.log[-1][-1] += f" {model.table}"
        self._write(model)

    def maintain(self):
        self._cupel("maintain", "--keep-snapshots", "1")
        self.runs = {}

    def rollback(self):
        if not self.runs:
            return
        run = self.random.choice(list(self.runs)[:-1] or list(self.runs))
        self._cupel("rollback", run)
        self.ledgers, self.footings = {}, self.past_footings[run]
        for expected in self.runs[run]:
            self._compare_rows(expected)

    def _bronze(self):
        return self.random.choice(self.design.bronze + 2 * self.design.bronze[-1:])

    def _rows(self, least=1, most=6):
        count = self.random.randint(least, most)
        return [data.random_row(self.random, len(self.log) - 1) for _ in range(count)]

    def _stage(self, bronze, rows, name=None, drift=None):
        self.serial += 1
        name = name or f"{bronze.name}/{self.serial:03}.parquet"
        self.files[bronze.name][name] = rows
        self.pending[name] = bronze, data.parquet(bronze, rows, self.serial, drift)

    def _run(self):
        for name, (bronze, content) in sorted(self.pending.items()):
            self.oracle.load(bronze, self.project.land(name, content))
            self.landed.append((name, content))
        self.pending = {}
        self.expected = tables = self._expect(self.design)
        report = self._cupel("run", "--json").json
        self.ledgers |= {step["table"]: step["total"] for step in report["steps"]}
        for expected in tables:
            self._compare_rows(expected, report)
            self._compare_ledger(expected, report)
        self._note_rebuilds(report)
        if report["run"]:
            self.runs[report["run"]] = tables
            self.past_footings[report["run"]] = self.footings
        return report

    def _expect(self, design):
        try:
            return [table for model in design.models for table in self.oracle.build(model)]
        except (
            duckdb.BinderException,
            duckdb.ConversionException,
            duckdb.InternalException,
        ) as error:
            raise Meaningless(f"seed {self.seed}: {error}") from error

    def _note_rebuilds(self, report):
        before, self.footings = self.footings, footings(self.design.models, self.widened)
        steps = {step["table"]: step for step in report["steps"]}
        for model in filter(is_promised, self.design.models):
            step = steps.get(model.table)
            if not step or before.get(model.table) != self.footings[model.table]:
                continue
            if step["action"] == "rebuild":
                what = f"{model.table} rebuilds for no cause ({step['reason']})"
                self.rebuilds.append(self._describe(what, f"shape: {model.shape}", [model]))
            else:
                self.followed[model.shape or "from"] += 1

    def _cupel(self, *args):
        result = self.project.cupel(*args, code=None)
        if result.code != 0:
            output = result.stderr + ("" if args[0] == "run" else result.stdout)
            self._fail(f"cupel {args[0]} exits with {result.code}", output, self.design.models)
        return result

    def _compare_rows(self, expected, report=None, files=None):
        files = current_files(self.project.table_path(expected.table)) if files is None else files
        found = stored_rows(self.oracle.database, files, expected.columns)
        if found != expected.rows:
            lines = ["columns: " + ", ".join(column.sql for column in expected.columns)]
            for title, rows in ("missing", expected.rows - found), ("extra", found - expected.rows):
                lines += [f"{title}: {count} x {row}" for row, count in rows.most_common(8)]
            self._differs(expected.table, "has the wrong rows", "\n".join(lines), report)

    def _compare_ledger(self, expected, report):
        found = self.ledgers.get(expected.table)
        if found is None or expected.ledger is None:
            return
        counts = {name: found["rules"].get(name, 0) for name in expected.ledger["rules"]}
        found = {key: found[key] for key in expected.ledger} | {"rules": counts}
        if found != expected.ledger:
            detail = f"expected: {expected.ledger}\nfound:    {found}"
            self._differs(expected.table, "has the wrong ledger", detail, report)

    def _differs(self, table, what, detail, report):
        for step in report["steps"] if report else []:
            if step["table"] == table:
                what += f" after {step['action']} ({step['reason']})"
        models = [m for m in self.design.models if m.table == table.removesuffix("_quarantine")]
        self._fail(f"{table} {what}", detail, models)

    def _fail(self, what, detail, models):
        raise Mismatch(self._describe(what, detail, models))

    def _describe(self, what, detail, models):
        definitions = {model.table: model.definition() for model in models}
        return (
            f"seed {self.seed}, step {len(self.log) - 1}: {what}\n{detail.strip()}\n"
            f"moves: {' | '.join(', '.join(moves) for moves in self.log)}\n"
            f"project: {self.project.root}\n"
            + yaml.safe_dump(definitions, sort_keys=False, width=10_000, default_flow_style=None)
        )
