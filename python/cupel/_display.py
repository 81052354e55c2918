"""Small tables, for a terminal and for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from html import escape

_WIDEST = 60


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    footer: str = ""

    def text(self) -> str:
        lines = [list(self.header), *([_shown(value) for value in row] for row in self.rows)]
        columns = [
            [
                (cell.rjust if self._numeric(i) else cell.ljust)(max(map(len, cells)))
                for cell in cells
            ]
            for i, cells in enumerate(zip(*lines, strict=True))
        ]
        table = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
        return "\n".join([*(table if self.rows else table[:1]), self.footer]).strip("\n")

    def html(self) -> str:
        sides = ["right" if self._numeric(i) else "left" for i in range(len(self.header))]

        def line(tag: str, values: Sequence[object]) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{escape(_shown(value))}</{tag}>'
                for side, value in zip(sides, values, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        table = f"<table><thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"
        return (table if self.header else "") + f"<p>{escape(self.footer)}</p>"

    def _numeric(self, place: int) -> bool:
        return any(type(row[place]) in (int, float, Decimal) for row in self.rows)


class Shown:
    """Shows as its grid."""

    def _grid(self) -> Grid:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._grid().text()

    def _repr_html_(self) -> str:
        return self._grid().html()


def _shown(value: object) -> str:
    text = "NULL" if value is None else str(value)
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text[: _WIDEST + 1])
    return text if len(text) <= _WIDEST else text[: _WIDEST - 1] + "…"
