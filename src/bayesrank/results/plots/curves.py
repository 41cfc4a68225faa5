"""The shape of each leading non-linear effect."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.results.contents import Contents
from bayesrank.results.plots import wording
from bayesrank.results.plots.canvas import COLOURS, FONT_SIZE, GREY, ROUND_STEPS, Canvas
from bayesrank.results.plots.estimates import class_count, coefficient_count
from bayesrank.results.plots.literal import LITERAL

USUAL_PANELS = 6
DASHES = ("-", "--", "-.", ":")


def drawable(contents: Contents) -> Array:
    """The curves whose draws were kept, best first."""
    features = contents.curves.feature
    kept = np.flatnonzero(np.isin(features, contents.draws.tracked))
    return kept[np.argsort(np.argsort(contents.order)[features[kept]], kind="stable")]


def heights_of(contents: Contents, curve: int) -> Array:
    """(class, draw, point)"""
    basis = contents.curves.basis[curve]
    pieces = contents.curves.terms[curve]
    heights = []
    for k in range(class_count(contents)):
        coefs = contents.term_draws(pieces * coefficient_count(contents) + k)
        assert coefs is not None
        heights.append(coefs.reshape(-1, len(pieces)) @ basis.T)
    return np.array(heights)


def _bands(contents: Contents, curve: int) -> Array:
    """(class, mean or low or high, point)"""
    heights = heights_of(contents, curve)
    tail = (1 - contents.facts.level) / 2
    return np.stack([heights.mean(axis=1), *np.quantile(heights, [tail, 1 - tail], axis=1)], axis=1)


def _title(contents: Contents, curve: int) -> str:
    place = int(np.flatnonzero(contents.order == contents.curves.feature[curve])[0])
    name = contents.table.index[place]
    rank = contents.table["rank"].iloc[place]
    group = (
        "" if name == contents.curves.names[curve] else f", as part of {wording.short(name, 14)}"
    )
    return f"Rank {rank:,}{group}"


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Any:
    facts = contents.facts
    curves = contents.curves
    available = drawable(contents)
    if not len(curves.names):
        raise InputError(
            "This ranking has no curves. To give every continuous feature one, rank again with "
            "nonlinear=True (--nonlinear). Or plot 'coefficients'."
        )
    if not len(available):
        raise InputError(
            "To bound memory, the draws of every curve were discarded. Rank with fewer draws."
        )
    shown = available[: canvas.panel_count(top, USUAL_PANELS, len(available))]
    bands = np.array([_bands(contents, curve) for curve in shown])
    strongest = np.argsort(-bands[:, :, 0].var(axis=-1).sum(axis=0), kind="stable")
    classes = np.sort(strongest[: len(COLOURS)])

    extent = f": {len(shown)} of {len(curves.names):,}" if len(shown) < len(curves.names) else ""
    title = [f"Effect curves with pointwise {wording.percent(facts.level)} bands{extent}"]
    title += wording.cautions(facts)
    if len(classes) < len(strongest):
        title.append(f"Only the {len(classes)} of {len(strongest)} classes that vary most.")
    columns = 1 if canvas.is_narrow else 2 if len(shown) == 4 else 3
    titles = [_title(contents, curve) if canvas.shows_ranks else "" for curve in shown]
    panels = canvas.panels(titles, "\n".join(title), columns)
    low, high = bands[:, classes].min(), bands[:, classes].max()
    names = wording.short_names(curves.names[shown], 36)
    for at, (ax, curve) in enumerate(zip(panels, shown, strict=True)):
        ax.axhline(0, color=GREY, linewidth=0.6)
        grid = curves.grid[curve]
        lines = []
        for style, (mean, *ends) in enumerate(bands[at, classes]):
            colour, dash = COLOURS[style], DASHES[style % len(DASHES)]
            if len(np.unique(grid)) < len(grid):  # a point for each level
                ax.vlines(grid, *ends, color=colour)
                lines += ax.plot(
                    grid,
                    mean,
                    color=colour,
                    linestyle=dash,
                    linewidth=0.6,
                    marker="o",
                    markersize=4,
                )
            else:
                ax.fill_between(grid, *ends, color=colour, alpha=0.18, linewidth=0)
                lines += ax.plot(grid, mean, color=colour, linestyle=dash)
        # One scale for all panels, so that a negligible effect looks flat.
        ax.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS))
        ax.set_xlabel(names[at], fontsize=FONT_SIZE, **LITERAL)
        if at % columns == 0:
            label = f"Centred effect on\n{wording.predictor_scale(facts, 14)}"
            ax.set_ylabel(label, fontsize=FONT_SIZE - 1, **LITERAL)
    if class_count(contents) > 1:
        labels = wording.short_names([(facts.classes or [])[k] for k in classes], 24)
        canvas.legend(panels[-1], list(zip(lines, labels, strict=True)))
    return canvas.returned(panels)
