"""Each leading feature's rank interval."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from bayesrank.draws import joint
from bayesrank.draws.kept import find
from bayesrank.results.contents import Contents
from bayesrank.results.plots.canvas import (
    BLUE,
    FAINT,
    FONT_SIZE,
    GREY,
    ROUND_STEPS,
    Canvas,
    row_count,
)
from bayesrank.results.plots.wording import heading, percent, short_names
from bayesrank.results.terminal import LOG_SCALE_ABOVE


def rank_axis(ax: Axes, last: int) -> None:
    if last > LOG_SCALE_ABOVE:
        steps = (1, 2, 5) if last <= 500 else (1,)
        ticks = [step * 10**power for power in range(len(str(last)) + 1) for step in steps]
        ax.set_xscale("log")
        ax.set_xticks(ticks)
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set_xlim(last**-0.03, last**1.03)
    else:
        spaced = MaxNLocator(12, integer=True, steps=ROUND_STEPS).tick_values(0, last)
        ax.set_xticks([1, *(tick for tick in spaced if 1 < tick <= last)])
        ax.set_xlim(0.5, last + 0.5)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    scale = "; log scale" if last > LOG_SCALE_ABOVE else ""
    ax.set_xlabel(f"Rank (1 is the most important{scale})", fontsize=FONT_SIZE)
    ax.grid(axis="x", color=FAINT)


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Axes:
    facts = contents.facts
    draws = contents.draws
    count = row_count(top, len(contents.table))
    shown = contents.table.head(count)
    rows = np.arange(count)
    ax, size = canvas.rows(short_names(shown.index), heading(contents, "Rank intervals", count))
    rank_axis(ax, int(shown["rank_high"].max()))

    whole = ax.hlines(rows, shown["rank_low"], shown["rank_high"], BLUE, linewidth=1.3)
    (medians,) = ax.plot(
        shown["rank_median"].to_numpy(), rows, "o", mfc="white", mec="black", ms=0.7 * size
    )
    entries = [(medians, "median"), (whole, f"{percent(facts.level)} interval")]
    slots = find(draws.tracked, contents.order[:count])
    kept = slots >= 0
    if facts.level > 0.5 and kept.any():
        ranks = draws.pooled_ranks[:, slots[kept]]
        low, high = np.quantile(ranks, [0.25, 0.75], axis=0, method="inverted_cdf")
        entries.insert(1, (ax.hlines(rows[kept], low, high, BLUE, lw=0.5 * size), "50% interval"))
    medians.set_zorder(3)
    if facts.evidence is not False and contents.has_enough_draws:
        ends = np.flatnonzero(np.diff(joint.tiers(draws, contents.order, facts.level)[: count + 1]))
        lines = [ax.axhline(end + 0.5, color=GREY, ls="--", lw=0.8, clip_on=False) for end in ends]
        if lines:
            entries.append((lines[0], "end of a tier"))
    canvas.legend(ax, entries)
    return ax
