"""The probability of the event over time, by the levels or quartiles of each leading feature."""

from typing import Any

from matplotlib.ticker import PercentFormatter

from bayesrank._support.errors import InputError
from bayesrank.results.contents import Contents
from bayesrank.results.plots import wording
from bayesrank.results.plots.canvas import COLOURS, FONT_SIZE, Canvas
from bayesrank.results.plots.curves import DASHES
from bayesrank.results.plots.literal import LITERAL, add_legend

USUAL_PANELS = 4


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Any:
    baseline = contents.predictor and contents.predictor.baseline
    if not baseline or not baseline.groups:
        raise InputError("Only a ranking of survival times has incidence curves. Plot 'ranks'.")
    shown = baseline.groups[: canvas.panel_count(top, USUAL_PANELS, len(baseline.groups))]
    title = [
        "Chance of the event: the mean prediction in each group",
        *wording.cautions(contents.facts),
    ]
    names = wording.short_names([each["feature"] for each in shown], 28)
    columns = 1 if canvas.is_narrow else 2
    panels = canvas.panels(names, "\n".join(title), columns)
    highest = max(curve[-1] for each in shown for curve in each["curves"])
    for ax, each in zip(panels, shown, strict=True):
        lines = [
            ax.step(
                [0, *baseline.times],
                [0, *curve],
                where="post",
                color=COLOURS[k],
                linestyle=DASHES[k % len(DASHES)],
            )[0]
            for k, curve in enumerate(each["curves"])
        ]
        labels = wording.short_names(each["labels"], 20)
        add_legend(ax, lines, labels, fontsize=FONT_SIZE - 2, frameon=False)
        ax.set_ylim(0, 1.05 * highest)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel(wording.short(str(contents.facts.target), 28), fontsize=FONT_SIZE, **LITERAL)
    return canvas.returned(panels)
