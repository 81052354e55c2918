"""A fault at one step after another of each command that writes.

Whatever the step, the warehouse is wholly before or wholly after, other engines read it, and the
command completes when it is given again. The default run tries a few steps, and the long one all.
"""

import random
import signal
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from support import people, shop
from support.faults import FAULTS, distinct_steps
from support.readers import Readers
from support.traces import traces

STOCK = """
    CREATE SCHEMA lab;
    CREATE TABLE lab.stock AS SELECT range AS id, 0 AS level FROM range(10);
    ALTER TABLE lab.stock SET TBLPROPERTIES (
        'write.merge.mode' = 'merge-on-read', 'delta.checkpointInterval' = '2');
"""
MERGE = """
    MERGE INTO lab.stock t USING (SELECT range AS id FROM range({0}, {0} + 6)) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET level = {0} WHEN NOT MATCHED THEN INSERT VALUES (s.id, {0})
"""


@dataclass
class Scenario:
    prepare: Callable
    command: tuple
    tables: tuple


def before_first_run(project):
    shop.land(shop.define(project), 0)


def before_run(project):
    shop.land(shop.build(project, days=1), 1)


def before_maintain(project):
    project.execute(f"{STOCK} {MERGE.format(3)}; {MERGE.format(7)}")


def before_promote(project):
    shop.build(project, days=1)
    silver = project.root / "silver/orders.yml"
    silver.write_text(silver.read_text().replace("amount < 0", "amount < 2"))
    project.run("--env", "dev")


def before_erase(project):
    people.define(project)
    for name, ids in (("a.parquet", (1, 2)), ("b.csv", (3, people.PERSON, 4))):
        people.land(project, name, [people.row(id) for id in ids])
        project.run()


ERASE = ("erase", "bronze.people", "--where", f"id = {people.PERSON}", "--yes")
SCENARIOS = {
    "erase": Scenario(before_erase, ERASE, people.TABLES),
    "unload": Scenario(shop.build, ("unload", "bronze.orders", "--load", 2), shop.TABLES),
    "promote": Scenario(before_promote, ("promote", "dev"), shop.TABLES),
    "first_run": Scenario(before_first_run, ("run",), shop.TABLES),
    "run": Scenario(before_run, ("run",), shop.TABLES),
    "merge": Scenario(lambda p: p.execute(STOCK), ("sql", MERGE.format(7)), ("lab.stock",)),
    "maintain": Scenario(before_maintain, ("maintain", "--keep-snapshots", 1), ("lab.stock",)),
    "rollback": Scenario(shop.build, ("rollback", 1), shop.TABLES),
}


def as_text(rows):
    names = [name for name in rows.column_names if name != "_ingested_at"]
    return sorted(map(repr, rows.select(names).to_pylist()))


class Trial:
    def __init__(self, scenario, project, disk, delta_rs):
        self.scenario, self.project, self.disk, self.delta_rs = scenario, project, disk, delta_rs
        scenario.prepare(project)
        disk.save()
        self.before = self.through_catalog()
        self.give()
        self.after = self.through_catalog()
        self.expected = shop.contents(project, scenario.tables)

    def give(self, **options):
        return self.project.cupel(*self.scenario.command, "--threads", 1, **options)

    def through_catalog(self):
        """What PyIceberg reads, by table."""
        if not self.project.catalog.exists():
            return {}
        readers = Readers(self.project, self.delta_rs)
        try:
            tables = [
                table for table in self.scenario.tables if readers.catalog.table_exists(table)
            ]
            return {table: as_text(readers.pyiceberg(table)) for table in tables}
        finally:
            readers.catalog.engine.dispose()

    def steps(self, kind):
        self.disk.restore()
        self.give(env=self.disk.env(kind))
        return self.disk.steps()

    def attempt(self, fault, step):
        kind, keep_names = FAULTS[fault]
        self.disk.restore()
        result = self.give(env=self.disk.env(kind, step), code=None)
        assert result.code in (0, -signal.SIGKILL if kind == "crash" else 1, 2), result.stderr
        assert result.code <= 0 or "error: " in result.stderr
        if keep_names is not None:
            self.disk.cut_power(keep_names)
        committed = self.check_as_left(must_be_after=result.code == 0)
        if committed and self.scenario.command == ERASE:
            self.project.cupel("ledger")
            assert traces(self.project) == []
        self.give()
        assert shop.contents(self.project, self.scenario.tables) == self.expected
        self.project.cupel("verify", "--deep")

    def check_as_left(self, must_be_after):
        """Before any other command of Cupel's has had the chance to tidy up."""
        found = self.through_catalog()
        assert found == self.after or (found == self.before and not must_be_after)
        for table in self.scenario.tables:
            folder = self.project.table_path(table)
            if table in self.before or any(folder.glob("_delta_log/0*.json")):
                mirror = as_text(self.delta_rs.read(folder))
                assert mirror in (self.before.get(table), found.get(table))
        return found == self.after

    def attempt_each(self, fault, choose):
        steps = self.steps(FAULTS[fault][0])
        assert len(steps) > 10
        # One more than there are: what a command has reported must survive a power cut.
        failures = []
        for step in choose([*distinct_steps(fault, steps), len(steps) + 1]):
            try:
                self.attempt(fault, step)
            except Exception as error:
                error.add_note(f"{fault} at step {step}: {self.disk.steps()[step - 1 : step]}")
                failures.append(error)
        if failures:
            raise ExceptionGroup(f"{len(failures)} steps failed", failures)


@pytest.mark.parametrize("name", SCENARIOS)
def test_some_steps(name, project, disk, delta_rs):
    trial = Trial(SCENARIOS[name], project, disk, delta_rs)
    for fault in FAULTS:
        chance = random.Random(name + fault)
        trial.attempt_each(fault, lambda steps, chance=chance: [chance.choice(steps)])
    trial.attempt_each("names_lost", lambda steps: steps[-1:])


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", SCENARIOS)
def test_every_step(name, fault, project, disk, delta_rs):
    Trial(SCENARIOS[name], project, disk, delta_rs).attempt_each(fault, list)
