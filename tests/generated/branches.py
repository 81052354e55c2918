"""A history in which environments are forked, edited, run, promoted and dropped too."""

from copy import deepcopy
from dataclasses import dataclass, field

from generated.history import History
from generated.models import Design
from generated.stored import files_in_environment

MOVES = 3  # After each step of production.


@dataclass
class Branch:
    design: Design
    forked_from: list  # Production's definitions.
    expected: list = field(default_factory=list)  # Its tables, after its last run.


class BranchedHistory(History):
    def __init__(self, project, seed):
        super().__init__(project, seed)
        self.branches = {}
        self.drifted = False

    def _step(self):
        if not self.branches:
            self.fork()
        super()._step()
        for _ in range(MOVES):
            moves = [self.fork, self.sweep]
            if self.branches:
                moves += [self.change, self.catch_up, self.promote, self.promote, self.drop]
            move = self.random.choice(moves)
            self.log[-1].append(move.__name__)
            move()
            for name, branch in self.branches.items():
                self._compare_branch(name, branch)

    def fork(self):
        self.serial += 1
        name = f"e{self.serial}"
        self.branches[name] = Branch(self._copy(self.design), self._definitions(self.design))
        self.change(name)

    def change(self, name=None):
        name = name or self._branch()
        self.branches[name].design.edit()
        self.catch_up(name)

    def catch_up(self, name=None):
        name = name or self._branch()
        branch = self.branches[name]
        branch.expected = self._expect(branch.design)
        report = self._with(branch, "run", "--env", name, "--json").json
        self._compare_branch(name, branch, report)
        totals = {step["table"]: step["total"] for step in report["steps"]}
        ledgers, self.ledgers = self.ledgers, totals
        for expected in branch.expected:
            self._compare_ledger(expected, report)
        self.ledgers = ledgers

    def promote(self):
        """Where production has not changed its definitions, it must take the environment's."""
        name = self._branch()
        branch = self.branches[name]
        ours, theirs = self._definitions(branch.design), self._definitions(self.design)
        if theirs != branch.forked_from:
            return self.drop(name)
        branch.expected = self._expect(branch.design)
        report = self._with(branch, "promote", name, "--json").json
        if any(step["bytes_written"] for step in report["steps"]) and not self.drifted:
            self._fail("promote writes rows", str(report["steps"]), branch.design.models)
        self.design, branch.forked_from = self._copy(branch.design), ours
        self._define()
        self.ledgers, self.footings = {}, {}
        self.followed["promote"] += 1
        if self._run()["steps"]:
            self._fail("a run after promote has work", "", self.design.models)

    def drop(self, name=None):
        name = name or self._branch()
        self._cupel("env", "drop", name)
        del self.branches[name]
        for expected in self.expected:
            self._compare_rows(expected)

    def sweep(self):
        self._cupel("maintain", "--keep-snapshots", "1", "--older-than", "0s")
        self.runs = {}

    def drift(self):
        """Both sides may then give one field id to different columns, and so must rebuild."""
        self.drifted = True
        super().drift()

    def _branch(self):
        return self.random.choice(list(self.branches))

    def _copy(self, design):
        return deepcopy(design, {id(self.random): self.random})

    def _definitions(self, design):
        return deepcopy([model.definition() for model in design.models])

    def _with(self, branch, *args):
        """Gives a command with the branch's definitions in the project's folder."""
        own, self.design = self.design, branch.design
        self._define()
        result = self._cupel(*args)
        self.design = own
        self._define()
        return result

    def _compare_branch(self, name, branch, report=None):
        for expected in branch.expected:
            files = files_in_environment(self.project, name, expected.table)
            self._compare_rows(expected, report, files)
