"""The probability that each leading feature takes each of the first ranks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bayesrank._support.arrays import Array
from bayesrank.results.contents import Contents
from bayesrank.results.plots.canvas import FONT_SIZE, GREY, ROUND_STEPS, Canvas, row_count
from bayesrank.results.plots.literal import label_ticks
from bayesrank.results.plots.wording import as_probability, heading, short_names

FEWEST_PLACES = 10
MOST_NUMBERED = 20
LEAST_NUMBERED = 0.01


def _probabilities(contents: Contents, count: int, places: int) -> Array:
    """(feature, place), with a last column for all the worse ranks."""
    draws = contents.draws
    best = (draws.rank_bounds(feature)[0].astype(int) for feature in contents.order[:count])
    tallies = [np.bincount(np.minimum(each, places + 1), minlength=places + 2) for each in best]
    return np.array(tallies)[:, 1:] / draws.count


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Axes:
    draws = contents.draws
    count = row_count(top, len(contents.table))
    exact_places = draws.n_features if draws.tail is None else draws.tail.n_places
    places = min(max(count, FEWEST_PLACES), exact_places)
    cells, worse = np.hsplit(_probabilities(contents, count, places), [places])
    title = heading(contents, "Probability of each rank", count)
    ax, size = canvas.rows(short_names(contents.table.index[:count]), title)

    darkest = max(cells.max(), 0.05)
    edges = np.arange(places + 1) + 0.5, np.arange(count + 1) - 0.5
    mesh = ax.pcolormesh(*edges, cells, cmap="Blues", vmin=0, vmax=darkest, ec="white", lw=0.3)
    if canvas.given is None and places <= MOST_NUMBERED:
        for row, place in np.argwhere(cells >= LEAST_NUMBERED):
            value = cells[row, place]
            colour = "white" if value > 0.6 * darkest else "black"
            text = as_probability(value).rstrip("%")
            ax.text(place + 1, row, text, color=colour, ha="center", va="center", size=size - 2)
    if places <= MOST_NUMBERED:
        ticks = list(range(1, places + 1))
    else:
        ticks = [1, *range(10, places + 1, 10)]
    ax.set_xticks(ticks, [str(tick) for tick in ticks], fontsize=FONT_SIZE - 1)
    ax.set_xlim(0.5, places + 0.5)
    ax.set_xlabel("Rank (1 is the most important)", fontsize=FONT_SIZE)
    if places < draws.n_features:
        # As a colour, this remainder would wash out every single rank of a diffuse posterior.
        beside = ax.secondary_yaxis("right")
        labels = [as_probability(value) for value in worse[:, 0]]
        label_ticks(beside.yaxis, labels, fontsize=size - 1, color=GREY)
        beside.tick_params(length=0)
        beside.spines[:].set_visible(False)
        header = f"Worse\nthan {places}"
        style: Any = {"size": size - 1, "color": GREY, "va": "bottom"}
        ax.annotate(header, (1, 1), (3, 2), "axes fraction", "offset points", **style)
    if cells.max() < LEAST_NUMBERED:  # or the plot would look broken
        remark = f"Every probability here is under {LEAST_NUMBERED:.0%}."
        ax.text(0.5, 0.5, remark, transform=ax.transAxes, ha="center", size=FONT_SIZE, color=GREY)
    bar = ax.figure.colorbar(mesh, ax=ax, format=PercentFormatter(1, 0), aspect=30, pad=0.03)
    bar.locator = MaxNLocator(5, steps=ROUND_STEPS)
    bar.set_label("Probability", fontsize=FONT_SIZE - 1)
    bar.ax.tick_params(labelsize=FONT_SIZE - 1)
    return ax
