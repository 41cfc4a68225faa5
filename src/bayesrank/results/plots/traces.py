"""The draws of each chain in order, to see whether the chains agree."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bayesrank._support.arrays import Array
from bayesrank.results.contents import Contents
from bayesrank.results.plots import estimates, wording
from bayesrank.results.plots.canvas import COLOURS, FONT_SIZE, GREY, ROUND_STEPS, Canvas

USUAL_PANELS = 5
MOST_POINTS = 500  # of a chain


def _title(contents: Contents, place: int, name: str) -> str:
    rhat, ess = contents.table[["rhat", "ess"]].iloc[place]
    if contents.facts.exact or np.isnan([rhat, ess]).any():
        return name
    return f"{name}\nR-hat {rhat:.3f}, {ess:,.0f} effective draws"


def _trace(ax: Axes, values: Array, step: int, imputations: int) -> None:
    length = values.shape[1]
    numbers = np.arange(1, length + 1)[::step]
    marker = "." if length < 20 else ""
    for chain, each in enumerate(values):
        colour = COLOURS[chain % len(COLOURS)]
        ax.plot(numbers, each[::step], color=colour, marker=marker, linewidth=0.5, alpha=0.75)
    for start in range(1, imputations):
        ax.axvline(start * length / imputations + 0.5, color=GREY, linestyle=":", linewidth=0.9)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS, integer=True, min_n_ticks=1))
    ax.set_xlabel("Draw" if step == 1 else f"Draw (1 in {step} shown)", fontsize=FONT_SIZE - 1)


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Any:
    facts = contents.facts
    draws = contents.draws
    kept = np.flatnonzero(np.isin(contents.order, draws.tracked))
    places = kept[: canvas.panel_count(top, USUAL_PANELS, len(kept))]
    names = wording.short_names(contents.table.index[places])
    titles = [_title(contents, place, name) for place, name in zip(places, names, strict=True)]
    series = []
    for feature in contents.order[places]:
        is_lone = len(estimates.terms_of(contents, feature)) == 1
        label = "Effect of one SD" if is_lone else "√importance"
        series.append((estimates.standard_effects(contents, feature), label))
    log_tau = draws.monitors[..., :1]
    if canvas.given is None and log_tau.size and np.isfinite(log_tau).all():
        titles.append("Overall scale of the prior")
        series.append((log_tau[..., 0], "log τ"))

    subject = "Independent draws, with no chain to converge" if facts.exact else "Traces"
    panels = canvas.panels(titles, "\n".join([subject, *wording.cautions(facts)]), 2)
    n_chains, length = draws.ranks.shape[:2]
    for ax, (values, label) in zip(panels, series, strict=True):
        assert values is not None
        _trace(ax, values, math.ceil(length / MOST_POINTS), facts.imputations)
        ax.set_ylabel(label, fontsize=FONT_SIZE - 1)
    entries = []
    if 1 < n_chains <= len(COLOURS) and not facts.exact:
        entries = [(Line2D([], [], color=COLOURS[c]), f"chain {c + 1}") for c in range(n_chains)]
    if facts.imputations > 1:
        entries.append((Line2D([], [], color=GREY, linestyle=":"), "next imputation"))
    if entries:
        canvas.legend(panels[0], entries, len(entries))
    return canvas.returned(panels)
