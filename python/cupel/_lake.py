"""A project, open."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

from cupel import _native, _values
from cupel._errors import UsageError
from cupel._reports import Effect, Ledgers, Plan, Run, Verification, Written
from cupel._result import Result

_MODES = ("append", "overwrite", "merge")  # In the order of cupel::api::WriteMode.


class ArrowRows(Protocol):
    """A frame or a table of pandas, Polars, pyarrow or DuckDB, or a Result."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Lake:
    """Safe across threads. Every call releases the GIL, and Ctrl-C stops it.

    `run`, `plan` and `verify` read the project's files again, so an edit takes effect there.
    """

    def __init__(self, read: Callable[[], _native.Lakehouse]) -> None:
        self._read = read
        self._native = read()

    def sql(self, query: str, /, **parameters: object) -> Result:
        """One query, with a value for each $name. Any other statement is carried out at once."""
        arguments = {name: _values.argument(value) for name, value in parameters.items()}
        return Result(self._native.prepare(query, arguments))

    def write(
        self,
        table: str,
        rows: ArrowRows,
        mode: Literal["append", "overwrite", "merge"] = "append",
        on: str | Sequence[str] = (),
    ) -> Written:
        """Writes to a plain table, as one commit. A new table takes the columns of `rows`."""
        if mode not in _MODES:
            raise UsageError(f"there is no mode {mode!r}", f"choose from {', '.join(_MODES)}")
        if not hasattr(rows, "__arrow_c_stream__"):
            raise UsageError(
                f"a {type(rows).__name__} has no Arrow stream",
                "pass a frame or a table of pandas, Polars, pyarrow or DuckDB",
            )
        keys = [on] if isinstance(on, str) else list(on)
        stream = _without_row_numbers(rows).__arrow_c_stream__()
        return Written.of(self._native.write(table, stream, _MODES.index(mode), keys))

    def tables(self) -> list[str]:
        return self._native.tables()

    def run(self, *tables: str, full: bool = False) -> Run:
        """As `cupel run`. A run that fails publishes nothing, and raises."""
        done = self._read_again().run(tables, full)
        return Run(done.run, Ledgers(done.ledgers), done.set_aside)

    def plan(self, *tables: str, full: bool = False) -> Plan:
        """What a run would change."""
        effects = self._read_again().plan(tables, full)
        return Plan({table: Effect.of(each) for table, each in effects.items()})

    def ledger(self, run: int | None = None) -> Ledgers:
        """Where every row went: as the tables stand, or in one run."""
        return Ledgers(self._native.ledgers(run))

    def verify(self, deep: bool = False) -> Verification:
        return Verification.of(self._read_again().verify(deep))

    def _read_again(self) -> _native.Lakehouse:
        self._native = self._read()
        return self._native


def _without_row_numbers(rows: Any) -> Any:
    """pandas would export the nameless index of a filtered frame as a column."""
    nameless = getattr(getattr(rows, "index", None), "names", None) == [None]
    return rows.reset_index(drop=True) if nameless else rows


def open(
    folder: str | os.PathLike[str] = ".",
    *,
    vars: Mapping[str, object] | None = None,
    env: str | None = None,
    threads: int = 0,
    memory_bytes: int = 0,
) -> Lake:
    """Opens the project whose cupel.yml is in `folder`. `vars` and `env` are --var and --env."""
    path = os.path.abspath(folder)
    texts = {name: str(value) for name, value in (vars or {}).items()}
    environment = os.environ.get("CUPEL_ENVIRONMENT", "") if env is None else env
    main = threading.main_thread().ident or 0
    return Lake(lambda: _native.open(path, texts, environment, threads, memory_bytes, main))
