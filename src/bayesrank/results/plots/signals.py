"""Each signal's rank interval."""

import numpy as np
from matplotlib.axes import Axes

from bayesrank._support.errors import InputError, counted
from bayesrank.results.contents import Contents
from bayesrank.results.plots.canvas import BLUE, FONT_SIZE, Canvas, row_count
from bayesrank.results.plots.literal import label_ticks
from bayesrank.results.plots.ranks import rank_axis
from bayesrank.results.plots.wording import as_probability, cautions, percent, short_names
from bayesrank.results.signals import signals


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Axes:
    level = contents.facts.level
    found = signals(contents, contents.facts.level)
    if found.empty:
        raise InputError(
            "There are no signals to plot: no set of correlated features holds an effect with "
            f"probability {percent(level)}. Plot the ranks instead."
        )
    shown = found.head(row_count(top, len(found)))
    likeliest = short_names(members[0] for members in shown["members"])
    labels = [
        name if len(members) == 1 else f"{name} or {counted(len(members) - 1, 'other')}"
        for name, members in zip(likeliest, shown["members"], strict=True)
    ]
    extent = f": the first {len(shown):,} of {len(found):,}" if len(shown) < len(found) else ""
    title = "\n".join([f"Rank intervals of signals{extent}", *cautions(contents.facts)])
    ax, size = canvas.rows(labels, title)
    rows = np.arange(len(shown))
    rank_axis(ax, int(shown["rank_high"].max()))
    bars = ax.hlines(rows, shown["rank_low"], shown["rank_high"], BLUE, linewidth=2)
    (medians,) = ax.plot(
        shown["rank_median"].to_numpy(), rows, "o", mfc="white", mec="black", ms=0.7 * size
    )
    side = ax.secondary_yaxis("right")
    label_ticks(side.yaxis, list(map(as_probability, shown["prob"])), fontsize=size)
    side.set_ylabel("Holds an effect", fontsize=FONT_SIZE - 1)
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)
    canvas.legend(ax, [(medians, "median"), (bars, f"{percent(level)} interval")])
    return ax
