"""The rank intervals of several rankings, feature by feature."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesrank.results.contents import Contents
from bayesrank.results.plots import wording
from bayesrank.results.plots.canvas import COLOURS, MOST_ROWS, Canvas
from bayesrank.results.plots.fonts import fit_fonts
from bayesrank.results.plots.ranks import rank_axis
from bayesrank.results.plots.settings import drawing

MARKERS = "osD^v"


def plot(table: pd.DataFrame, rankings: dict[str, Contents], given: Any) -> Axes:
    with drawing:
        ax = _draw(table.head(MOST_ROWS), rankings, Canvas(given, use_pyplot=True))
        notes = fit_fonts(ax.figure)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return ax


def _draw(table: pd.DataFrame, rankings: dict[str, Contents], canvas: Canvas) -> Axes:
    remarks = np.where(table["moved"], " (moved)", np.where(table["change"], " (not in all)", ""))
    labels = [a + b for a, b in zip(wording.short_names(table.index), remarks, strict=True)]
    title = ["Median ranks and their intervals"]
    for label, contents in rankings.items():
        title += [f"{wording.short(label)}: {text}" for text in wording.cautions(contents.facts)]
    ax, size = canvas.rows(labels, "\n".join(title))
    entries = []
    last = 1
    for at, (label, contents) in enumerate(rankings.items()):
        own = contents.table.reindex(table.index)
        colour = COLOURS[at % len(COLOURS)]
        rows = np.arange(len(table)) + 0.7 * ((at + 0.5) / len(rankings) - 0.5)
        bars = ax.hlines(rows, own["rank_low"], own["rank_high"], colour, linewidth=1.3)
        medians = own["rank_median"].to_numpy()
        marker = MARKERS[at % len(MARKERS)]
        (dots,) = ax.plot(medians, rows, marker, color=colour, ms=0.5 * size)
        entries.append(((bars, dots), wording.short(label)))
        last = max(last, int(own["rank_high"].fillna(1).max()))
    rank_axis(ax, last)
    canvas.legend(ax, entries)
    return ax
