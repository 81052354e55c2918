"""What runs, plans, ledgers, verifications and writes report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Self

from cupel import _native
from cupel._display import Grid, Shown


def _members[T](kind: type[T], native: object, **others: object) -> T:
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: getattr(native, name) for name in names} | others)


@dataclass(frozen=True)
class Ledger:
    """Where a table's rows went. `rows_in` is the sum of the five fates that follow it."""

    rows_in: int
    kept: int
    quarantined: int
    dropped: int
    duplicates: int
    superseded: int
    rules: dict[str, int]


class Ledgers(Shown, Mapping[str, Ledger]):
    """A ledger for each table, by its name."""

    def __init__(self, native: Mapping[str, _native.Ledger]) -> None:
        self._ledgers = {table: _members(Ledger, each) for table, each in native.items()}

    def __getitem__(self, table: str) -> Ledger:
        return self._ledgers[table]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ledgers)

    def __len__(self) -> int:
        return len(self._ledgers)

    def _grid(self) -> Grid:
        counts = [field.name for field in fields(Ledger) if field.name != "rules"]
        rows = [[table, *(getattr(each, name) for name in counts)] for table, each in self.items()]
        return Grid(["table", *counts], rows)


@dataclass(frozen=True, repr=False)
class Run(Shown):
    """`tables` counts the rows that this run took in. With nothing new to do, it has no number."""

    number: int | None
    tables: Ledgers
    set_aside: list[str]

    def _grid(self) -> Grid:
        grid = self.tables._grid()
        outcome = "Nothing was new." if self.number is None else f"Run {self.number} is published."
        return Grid(grid.header, grid.rows, " ".join([outcome, *self.set_aside]))


@dataclass(frozen=True)
class Effect:
    """What a run would do to one table. A row that changes is removed and added."""

    rows_before: int
    rows_added: int
    rows_removed: int
    rows_after: int
    columns_added: list[str]
    columns_removed: list[str]
    ledger: Ledger | None

    @classmethod
    def of(cls, native: _native.Effect) -> Self:
        return _members(cls, native, ledger=native.ledger and _members(Ledger, native.ledger))


@dataclass(frozen=True, repr=False)
class Plan(Shown):
    tables: dict[str, Effect]

    def _grid(self) -> Grid:
        rows = [
            [table, each.rows_before, each.rows_added, each.rows_removed, each.rows_after]
            for table, each in self.tables.items()
        ]
        header = ["table", "rows now", "added", "removed", "rows then"]
        return Grid(header, rows, "This was a trial: nothing was published.")


@dataclass(frozen=True)
class Finding:
    table: str
    check: str
    file: str
    problem: str
    remedy: str


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """It is true when no check failed."""

    passed: dict[str, list[str]]
    failures: list[Finding]
    notes: list[str]

    @classmethod
    def of(cls, native: _native.Verification) -> Self:
        return _members(cls, native, failures=[_members(Finding, each) for each in native.failures])

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def _grid(self) -> Grid:
        if self.ok:
            rows = [[table, ", ".join(checks)] for table, checks in self.passed.items()]
            return Grid(["table", "passed"], rows, " ".join(["All checks passed.", *self.notes]))
        rows = [[each.table, each.check, each.problem, each.remedy] for each in self.failures]
        return Grid(["table", "check", "problem", "remedy"], rows, "The verification failed.")


@dataclass(frozen=True, repr=False)
class Written(Shown):
    rows_inserted: int
    rows_updated: int
    rows_deleted: int

    @classmethod
    def of(cls, native: _native.Summary) -> Self:
        return _members(cls, native)

    def _grid(self) -> Grid:
        counts = [self.rows_inserted, self.rows_updated, self.rows_deleted]
        return Grid(["inserted", "updated", "deleted"], [counts])
