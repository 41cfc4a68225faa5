"""The leaders by a second measure, where the effects cannot order them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesrank.measures import measure_named
from bayesrank.results.contents import Contents
from bayesrank.results.plots.canvas import COLOURS, FAINT, FONT_SIZE, GREY, Canvas
from bayesrank.results.plots.wording import percent, short_names


def draw(contents: Contents, canvas: Canvas) -> Axes:
    found = contents.facts.fallback
    assert found is not None
    title, (shares, lows, highs) = measure_named(found.kind).title, np.transpose(found.figures)
    ax, _ = canvas.rows(short_names(found.features), f"A second measure: {title.lower()}")
    bars = ax.hlines(np.arange(len(shares)), lows, highs, GREY, linewidth=1.3)
    ax.plot(shares, np.arange(len(shares)), "o", color=COLOURS[1], markersize=5)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", color=FAINT)
    ax.set_xlabel(title, fontsize=FONT_SIZE)
    canvas.legend(ax, [(bars, f"{percent(contents.facts.level)} interval")])
    return ax
