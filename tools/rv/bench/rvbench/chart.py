# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""A bar for each headline row: the own figure as a share of the peer's."""

from collections.abc import Iterable
from xml.sax.saxutils import escape

from .results import Result
from .rows import PEER
from .tables import amount

WIDTH, BAR_LEFT, BAR_WIDTH, BAR_HEIGHT = 760, 215, 330, 16
MARGIN, TOP, PITCH = 16, 66, 25
INK, OWN_COLOUR, PEER_COLOUR = "#1f2328", "#0969da", "#d0d7de"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(text)}</text>'


def _bar(y: float, width: float, colour: str) -> str:
    size = f'width="{max(width, 1):.1f}" height="{BAR_HEIGHT}"'
    return f'<rect x="{BAR_LEFT}" y="{y}" {size} fill="{colour}"/>'


def draw(results: Iterable[Result], peer_name: str, device: str) -> str | None:
    bars = [(r, ratio) for r in results if r.row.charted and (ratio := r.ratio(PEER)) is not None]
    if not bars:
        return None
    whole = BAR_WIDTH / max(1, *(ratio for _, ratio in bars))
    height = TOP + PITCH * len(bars) + MARGIN // 2
    title = f"rv (blue) as a share of {peer_name} (grey); shorter is better"
    method = f"Kernel memory and instructions, on {device} in an emulated guest"
    parts = [
        "<!-- SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause -->",
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(MARGIN, 26, title, ' font-size="15" font-weight="bold"'),
        _text(MARGIN, 46, method),
    ]
    for index, (result, ratio) in enumerate(bars):
        top = TOP + index * PITCH
        baseline = top + BAR_HEIGHT - 3
        own, peer = (amount(v or 0, result.row.unit) for v in (result.value(), result.value(PEER)))
        share = f"{ratio:.0%}" if ratio >= 0.095 else f"{ratio:.1%}"
        parts += [
            _text(MARGIN, baseline, result.row.title),
            _bar(top, whole, PEER_COLOUR),
            _bar(top, whole * ratio, OWN_COLOUR),
            _text(
                BAR_LEFT + BAR_WIDTH + 48, baseline, share, ' font-weight="bold" text-anchor="end"'
            ),
            _text(BAR_LEFT + BAR_WIDTH + 60, baseline, f"{own} of {peer}"),
        ]
    return "\n".join((*parts, "</svg>\n"))
