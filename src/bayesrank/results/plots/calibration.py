"""What was observed against what was predicted, in groups of rows that the model had not seen."""

from typing import Any

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank.results.contents import Contents
from bayesrank.results.fit_line import score_name
from bayesrank.results.heldout import Heldout
from bayesrank.results.plots.canvas import COLOURS, FAINT, FONT_SIZE, GREY, Canvas
from bayesrank.results.plots.literal import LITERAL
from bayesrank.results.plots.wording import percent, short, short_names


def _quantity(contents: Contents) -> str:
    facts = contents.facts
    if facts.link and facts.link.prediction:
        return facts.link.prediction
    if facts.classes and len(facts.classes) == 2:
        return f"share with {short(facts.target, 28)} = {short(facts.classes[1], 28)}"
    return "share" if facts.classes else f"mean of {short(facts.target, 28)}"


def draw(contents: Contents, top: int | None, canvas: Canvas, subject: Heldout) -> Any:
    facts, count = contents.facts, len(subject.groups)
    count = canvas.panel_count(top, count, count)
    names = short_names(facts.classes or (), 28) if len(subject.groups) > 1 else [""]
    rows = f"{subject.n_folds} folds" if subject.n_folds else "new rows"
    title = (
        f"Calibration in {rows}: slope {subject.slope:.2f}, and {score_name(facts)} "
        f"{subject.score:.2f} ({subject.low:.2f} to {subject.high:.2f})"
    )
    panels = canvas.panels(names[:count], title, 3, height=3.0 if count > 1 else 4.5)
    for ax, groups in zip(panels, subject.groups, strict=False):
        predicted, observed, low, high = groups.T
        bars = ax.vlines(predicted, low, high, COLOURS[0], linewidth=1.3)
        (dots,) = ax.plot(predicted, observed, "o", color=COLOURS[0], ms=5)
        ends = [np.nanmin(groups), np.nanmax(groups)]
        (line,) = ax.plot(ends, ends, "--", color=GREY, linewidth=0.8)
        ax.grid(color=FAINT)
        ax.set_xlabel(f"Predicted {_quantity(contents)}", fontsize=FONT_SIZE, **LITERAL)
        ax.set_ylabel("Observed", fontsize=FONT_SIZE)
    entries = [(dots, "rows with like predictions"), (bars, f"{percent(facts.level)} interval")]
    canvas.legend(panels[0], [*entries, (line, "as predicted")])
    return panels[0] if count == 1 else panels


def draw_folds(contents: Contents, top: int | None, canvas: Canvas) -> Any:
    fit = contents.facts.fit
    if contents.calibration is None:
        raise InputError(
            "Calibration needs rows that the model has not seen. Rank with folds=5 (--folds 5), or "
            "give the plot new rows as X and y (bayesrank score --plot)."
        )
    figures = np.array([fit.heldout, fit.heldout_low, fit.heldout_high, fit.calibration], float)
    score, low, high, slope = figures
    return draw(
        contents, top, canvas, Heldout(score, low, high, slope, contents.calibration, fit.folds)
    )
