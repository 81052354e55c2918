from collections.abc import Mapping, Sequence
from typing import Any

version: str

class Ledger:
    rows_in: int
    kept: int
    quarantined: int
    dropped: int
    duplicates: int
    superseded: int
    rules: dict[str, int]

class RunResult:
    run: int | None
    ledgers: dict[str, Ledger]
    set_aside: list[str]

class Effect:
    rows_before: int
    rows_after: int
    rows_added: int
    rows_removed: int
    columns_added: list[str]
    columns_removed: list[str]
    ledger: Ledger | None

class Finding:
    table: str
    check: str
    file: str
    problem: str
    remedy: str

class Verification:
    passed: dict[str, list[str]]
    failures: list[Finding]
    notes: list[str]

class Column:
    name: str
    type: str

class Summary:
    columns: list[Column]
    rows_inserted: int
    rows_updated: int
    rows_deleted: int

class Query:
    def summary(self) -> Summary: ...
    def fetch(self, most: int, /) -> list[list[Any]]: ...
    def export(self) -> object: ...
    def check_export(self) -> None: ...

class Lakehouse:
    def prepare(self, sql: str, arguments: Mapping[str, tuple[str | None, str]], /) -> Query: ...
    def write(self, table: str, stream: object, mode: int, on: Sequence[str], /) -> Summary: ...
    def tables(self) -> list[str]: ...
    def run(self, tables: Sequence[str], full: bool, /) -> RunResult: ...
    def plan(self, tables: Sequence[str], full: bool, /) -> dict[str, Effect]: ...
    def ledgers(self, run: int | None) -> dict[str, Ledger]: ...
    def verify(self, deep: bool, /) -> Verification: ...

def open(
    folder: str,
    vars: Mapping[str, str],
    environment: str,
    threads: int,
    memory_bytes: int,
    main_thread: int,
    /,
) -> Lakehouse: ...
