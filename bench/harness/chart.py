"""A bar chart as SVG, which reads on a light page and on a dark one."""

from collections.abc import Sequence
from html import escape

_WIDTH, _LABELS, _FIGURES, _ROW, _TOP = 760, 215, 130, 32, 62
_STYLE = """
text { font: 14px system-ui, sans-serif; fill: #24292f }
.title { font-size: 16px; font-weight: 600 } .note { font-size: 12px; fill: #59636e }
.page { fill: #fff } .bar { fill: #afb8c1 } .first .bar { fill: #bf8700 }
.first text { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9198a1 } .page { fill: #0d1117 } .bar { fill: #59636e }
}
"""


def bar_chart(title: str, note: str, bars: Sequence[tuple[str, float, str]]) -> str:
    """Each bar is a label, a length and the text after it. The first stands out."""
    height = _TOP + _ROW * len(bars) + 8
    scale = (_WIDTH - _LABELS - _FIGURES) / max(length for _, length, _ in bars)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'width="{_WIDTH}" role="img"><title>{escape(title)}</title><style>{_STYLE}</style>',
        f'<rect class="page" width="{_WIDTH}" height="{height}" rx="6"/>',
        f'<text class="title" x="16" y="26">{escape(title)}</text>',
        f'<text class="note" x="16" y="46">{escape(note)}</text>',
    ]
    for place, (label, length, text) in enumerate(bars):
        top, width = _TOP + place * _ROW, length * scale
        lines.append(
            f'<g class="{"peer" if place else "first"}">'
            f'<text x="{_LABELS - 10}" y="{top + 16}" text-anchor="end">{escape(label)}</text>'
            f'<rect class="bar" x="{_LABELS}" y="{top}" width="{width:.1f}" height="22" rx="2"/>'
            f'<text x="{_LABELS + width + 8:.1f}" y="{top + 16}">{escape(text)}</text></g>'
        )
    return "\n".join([*lines, "</svg>\n"])
