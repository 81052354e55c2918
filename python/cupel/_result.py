"""What a query gives."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from cupel import _native, _values
from cupel._display import Grid, Shown
from cupel._reports import Written

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

_SHOWN_ROWS = 20
_ALL_ROWS = 2**63 - 1


class Result(Shown):
    """A query's rows, from its tables as they stood when `Lake.sql` was called.

    Each reading runs the query. Whatever takes an Arrow stream takes this.
    """

    def __init__(self, query: _native.Query) -> None:
        self._query = query
        summary = query.summary()
        self.columns: list[str] = [column.name for column in summary.columns]
        self.types: list[str] = [column.type for column in summary.columns]
        self.written = Written.of(summary)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._query.export()

    def to_arrow(self) -> "pyarrow.Table":
        return self._through(import_module("pyarrow").table)

    def to_pandas(self) -> "pandas.DataFrame":
        """It needs pyarrow too. Whole numbers stay exact where a column has NULLs."""
        return self.to_arrow().to_pandas(integer_object_nulls=True)

    def to_polars(self) -> "polars.DataFrame":
        return cast("polars.DataFrame", self._through(import_module("polars").DataFrame))

    def rows(self, limit: int | None = None) -> list[tuple[Any, ...]]:
        """Python's own values, with no other package. For many rows, Arrow is far faster."""
        readers = [_values.reader(sql_type) for sql_type in self.types]
        return [
            tuple(
                None if each is None else read(each)
                for read, each in zip(readers, row, strict=True)
            )
            for row in self._query.fetch(_ALL_ROWS if limit is None else limit)
        ]

    def _through[T](self, take: Callable[["Result"], T]) -> T:
        try:
            taken = take(self)
        except BaseException:  # Polars panics, which is no Exception.
            self._query.check_export()
            raise
        self._query.check_export()
        return taken

    def _grid(self) -> Grid:
        if not self.columns:
            return self.written._grid()
        rows = self.rows(_SHOWN_ROWS + 1)
        count = f"{len(rows)} row{'' if len(rows) == 1 else 's'}"
        more = len(rows) > _SHOWN_ROWS
        return Grid(
            self.columns, rows[:_SHOWN_ROWS], f"the first {_SHOWN_ROWS} rows" if more else count
        )
