"""The share of the fit that is kept as each feature joins those above it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesrank.results.contents import Contents
from bayesrank.results.planning import fewest
from bayesrank.results.plots.canvas import COLOURS, FAINT, FONT_SIZE, GREY, Canvas, row_count
from bayesrank.results.plots.wording import cautions, percent, short_names


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Axes:
    table = fewest(contents)
    table = table.head(row_count(top, len(table)))
    title = "\n".join(
        ["How much of the fit the first few features keep", *cautions(contents.facts)]
    )
    ax, _ = canvas.rows(short_names(table.index), title)
    places = np.arange(len(table))
    bars = ax.hlines(places, table["kept_low"], table["kept_high"], GREY, linewidth=1.3)
    ax.plot(table["kept"], places, "o-", color=COLOURS[0], markersize=4, clip_on=False)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", color=FAINT)
    ax.set_xlabel("Kept by this feature and those above it", fontsize=FONT_SIZE)
    canvas.legend(ax, [(bars, f"{percent(contents.facts.level)} interval")])
    return ax
