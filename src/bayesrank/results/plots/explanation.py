"""Each feature's part of one row's linear predictor, with its interval."""

import numpy as np
from matplotlib.axes import Axes

from bayesrank._support.text import number
from bayesrank.results.contents import Contents
from bayesrank.results.explain import Explanation
from bayesrank.results.plots.canvas import COLOURS, FAINT, FONT_SIZE, GREY, Canvas, row_count
from bayesrank.results.plots.literal import LITERAL
from bayesrank.results.plots.wording import cautions, percent, predictor_scale, short, short_names


def _title(contents: Contents, subject: Explanation) -> str:
    total = subject.baseline + subject.parts["part"].sum()
    title = (
        f"Why this row has {number(total)}, where the average row has {number(subject.baseline)}"
    )
    if contents.facts.parts:  # whose two predictors add up only to first order
        title = "How this row differs from the average row, with both parts of the model joined"
    return "\n".join([title, *cautions(contents.facts)])


def draw(contents: Contents, top: int | None, canvas: Canvas, subject: Explanation) -> Axes:
    count = row_count(top, len(subject.parts))
    shown, rest = subject.parts.iloc[:count], subject.parts["part"].iloc[count:]
    labels, parts = short_names(shown.index), shown["part"].to_numpy()
    if len(rest):
        labels, parts = [*labels, f"({len(rest):,} more)"], np.append(parts, rest.sum())
    ax, _ = canvas.rows(labels, _title(contents, subject))
    ax.barh(np.arange(len(parts)), parts, 0.65, color=np.where(parts > 0, COLOURS[1], COLOURS[5]))
    bars = ax.hlines(np.arange(count), shown["low"], shown["high"], GREY, linewidth=1.3)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.grid(axis="x", color=FAINT)
    ax.use_sticky_edges = False
    scale = predictor_scale(contents.facts)
    if subject.predictor is not None:
        scale = f"the log odds of {short(subject.predictor, 28)}, against the average class"
    ax.set_xlabel(f"Change in {scale}", fontsize=FONT_SIZE, **LITERAL)
    canvas.legend(ax, [(bars, f"{percent(contents.facts.level)} interval")])
    return ax
