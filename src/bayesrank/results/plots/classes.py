"""The features that mark each class, with their rank intervals and directions."""

from typing import Any

import numpy as np

from bayesrank.results.classes import long_by_class
from bayesrank.results.contents import Contents
from bayesrank.results.plots import wording
from bayesrank.results.plots.canvas import BLUE, COLOURS, GREY, MOST_PANELS, Canvas, row_count
from bayesrank.results.plots.ranks import rank_axis

USUAL_FEATURES = 5
MARKS = {
    1: ("^", BLUE, "higher in the class"),
    -1: ("v", COLOURS[6], "lower"),
    0: ("o", GREY, "unsure, or levels"),
}


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Any:
    count = row_count(top or USUAL_FEATURES, len(contents.table))
    classes = contents.facts.classes or []
    found = long_by_class(contents, count)
    shown = classes[:MOST_PANELS]
    labels = []
    for label in shown:
        labels += [label, *wording.short_names(found.loc[label].index)]
    extent = f": {len(shown)} of {len(classes)} classes" if len(shown) < len(classes) else ""
    title = "\n".join([f"What marks each class{extent}", *wording.cautions(contents.facts)])
    ax, size = canvas.rows(list(map(wording.short, labels)), title)
    for heading in ax.get_yticklabels()[:: count + 1]:
        heading.set_fontweight("bold")
    found = found.head(count * len(shown))
    rows = np.flatnonzero(np.arange(len(labels)) % (count + 1))
    rank_axis(ax, int(found["rank_high"].max()))
    bars = ax.hlines(rows, found["rank_low"], found["rank_high"], GREY, linewidth=1)
    entries: list[tuple[Any, str]] = []
    for sign, (mark, colour, meaning) in MARKS.items():
        own = (found["direction"] == sign).to_numpy()
        ranks = found["rank"].to_numpy()[own]
        (marks,) = ax.plot(ranks, rows[own], mark, color=colour, ms=0.7 * size)
        entries.append((marks, meaning))
    canvas.legend(ax, [*entries, (bars, f"{wording.percent(contents.facts.level)} interval")])
    return ax
