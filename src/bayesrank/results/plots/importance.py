"""Each leading feature's share, with its interval."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesrank.results.contents import Contents
from bayesrank.results.plots.canvas import BLUE, FAINT, FONT_SIZE, GREY, Canvas, row_count
from bayesrank.results.plots.wording import heading, percent, short_names
from bayesrank.results.portions import portions


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Axes:
    count = row_count(top, len(contents.table))
    shares, lows, highs = portions(contents, count)
    rows = np.arange(count)
    ax, size = canvas.rows(
        short_names(contents.table.index[:count]), heading(contents, "Importance", count)
    )
    bars = ax.hlines(rows, lows, highs, BLUE, linewidth=1.3)
    (dots,) = ax.plot(shares, rows, "o", color=BLUE, ms=0.6 * size)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.grid(axis="x", color=FAINT)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(contents.facts.importance.title, fontsize=FONT_SIZE)
    canvas.legend(ax, [(dots, "estimate"), (bars, f"{percent(contents.facts.level)} interval")])
    return ax
