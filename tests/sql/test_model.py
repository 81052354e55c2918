"""Random statements, evolution and upkeep, against a table kept in memory."""

import pytest
from model import TABLE, Model, bag
from support.scripts import results_of

SNAPSHOTS = 'SELECT snapshot_id FROM lab."t$snapshots" ORDER BY sequence_number'


class History:
    """The real table beside the model, and the rows that each snapshot must have."""

    def __init__(self, project, seed):
        self.project = project
        self.model = Model(seed)
        self.expected = {}
        self.kept = []
        project.execute(self.model.create())

    def change(self, steps):
        script, states = [], []
        for _ in range(steps):
            statement = self.model.step()
            script += [statement, SNAPSHOTS, f"FROM {TABLE}"]
            states.append((statement, bag(self.model.rows)))
        results = iter(results_of(self.project, script))
        for statement, rows in states:
            self._note(next(results), rows)
            assert bag(next(results)) == rows, statement

    def maintain(self):
        keep = self.model.random.choice([3, 8, 100])
        self.project.cupel("maintain", "--keep-snapshots", keep, "--orphans-older-than", "0s")
        self._note(self.project.sql(SNAPSHOTS), bag(self.model.rows))
        assert len(self.kept) <= keep

    def check(self):
        """Compares the table and every kept snapshot, through both formats."""
        queries = {}
        for name in (f"iceberg.{TABLE}", f"delta.{TABLE}"):
            queries[f"FROM {name}"] = bag(self.model.rows)
            for snapshot in self.kept:
                queries[f"FROM {name} AT (VERSION => {snapshot})"] = self.expected[snapshot]
        for query, rows in zip(queries, results_of(self.project, queries), strict=True):
            assert bag(rows) == queries[query], query

    def _note(self, snapshots, rows):
        self.kept = [row["snapshot_id"] for row in snapshots]
        for snapshot in self.kept:
            self.expected.setdefault(snapshot, rows)


@pytest.mark.parametrize("seed", range(3))
def test_every_kept_snapshot_is_the_models(project, seed):
    history = History(project, seed)
    for _ in range(3):
        history.change(12)
        history.maintain()
        history.check()
    assert len(history.expected) > 15


@pytest.mark.long
@pytest.mark.parametrize("seed", range(100, 104))
def test_other_engines_read_the_models_rows(project, readers, trino, seed):
    history = History(project, seed)
    for turn in range(6):
        history.change(15)
        if turn % 2:
            history.maintain()
        history.check()

        rows = bag(history.model.rows)
        assert bag(readers.pyiceberg(TABLE).to_pylist()) == rows
        assert bag(readers.delta(TABLE).to_pylist()) == rows
        for snapshot in history.kept[-8:]:
            found = readers.pyiceberg(TABLE, snapshot=snapshot)
            assert bag(found.to_pylist()) == history.expected[snapshot]
        columns = ["id", "kind", "day", *history.model.numbers]
        for register in (trino.iceberg, trino.delta):
            found = trino.rows(f"SELECT * FROM {register(project.table_path(TABLE))}")
            assert bag(dict(zip(columns, row, strict=True)) for row in found) == rows, register
