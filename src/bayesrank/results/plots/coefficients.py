"""A forest plot: effects on one common scale, and beside them coefficients in the data's units."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesrank._support.arrays import Array
from bayesrank.results.contents import Contents
from bayesrank.results.levels import Level, contrasts, strongest
from bayesrank.results.plots import estimates, wording
from bayesrank.results.plots.canvas import (
    BLUE,
    COLOURS,
    FAINT,
    FONT_SIZE,
    GREY,
    ROUND_STEPS,
    Canvas,
    row_count,
)
from bayesrank.results.plots.estimates import Estimate
from bayesrank.results.plots.literal import LITERAL, label_ticks
from bayesrank.results.ratios import has_steps, ratio_column, readable

MOST_TERMS = 6  # listed for one feature
USUAL_LINES = 40


class Line(NamedTuple):
    label: str
    text: str = ""
    effect: Estimate | None = None
    size: float | None = None  # of several terms together
    is_part: bool = False  # of the feature above
    contrast: Estimate | None = None  # of a level with its reference


def _text(contents: Contents, values: Estimate) -> str:
    return "{} ({} to {})".format(*estimates.printed(contents, values))


def _class_effects(contents: Contents, terms: Array) -> list[Estimate]:
    """Per standard deviation, for one column."""
    values = contents.term_draws(terms)
    assert values is not None
    values = values * (contents.effect_unit / contents.terms.unit[terms])
    return [estimates.estimate(each, contents.facts.level) for each in values.T]


def _against(level: Level) -> str:
    return f" vs {wording.short(level.reference, 40)}"


def _part_label(contents: Contents, term: int, level: Level | None) -> str:
    """A long name gives way to the level and the class, which tell the lines apart."""
    label, ending = str(contents.terms.names[term]), ""
    if contents.facts.per_class and (classes := contents.facts.classes):
        own = classes[term % len(classes)]
        label, ending = label.removesuffix(f":{own}"), f":{wording.short(own, 40)}"
    if level:
        label = level.column
        ending = f"[{wording.short(level.level, 40)}]{ending}{_against(level)}"
    return wording.short(label, 40) + ending if ending else label


def _lines(contents: Contents, place: int, levels: dict[int, Level]) -> list[Line]:
    feature = contents.order[place]
    row = contents.table.iloc[place]
    name = str(row.name)
    names = contents.terms.names
    effects = estimates.standard_effects(contents, feature)
    if effects is None:
        return [Line(name, "draws not kept")]
    terms = estimates.terms_of(contents, feature)
    added = contents.added_to(place)
    size = estimates.size_of(contents, place)
    remark = wording.short(added, 40)
    coded = estimates.added_levels(contents, feature)
    if len(coded):
        terms = coded
    elif len(terms) == 1:
        values = estimates.coefficient(contents, terms[0])
        assert values is not None
        term = str(names[terms[0]])  # it names the level that a sign is about
        label = term if term.startswith(name) else f"{name}: {term}"
        if terms[0] in levels:
            label = _part_label(contents, terms[0], levels[terms[0]])
        effect = estimates.estimate(effects, contents.facts.level)
        if ratio_column(contents) is None:
            text = _text(contents, values._replace(centre=row["coef"]))
        else:
            ratio = readable(contents, place + 1)[place]
            step = f" per {ratio.step}" if has_steps([ratio]) else ""
            text = f"{ratio.median} ({ratio.low} to {ratio.high}){step}"
        line = (
            Line(label, text, contrast=values) if terms[0] in levels else Line(label, text, effect)
        )
        if not added:
            return [line]
        return [
            Line(name, remark, size=size),
            line._replace(label="on average" if label == name else label, is_part=True),
        ]

    straight = estimates.without_splines(contents, terms)
    remarks = []
    if len(straight) < len(terms):
        remarks.append("see its curve")
    elif added:
        remarks.append(remark)
    if len(straight) > MOST_TERMS:
        remarks.append(f"strongest {MOST_TERMS} of {len(straight):,} terms:")
    lines = [Line(name, "; ".join(remarks), size=size)]
    is_one_column = len(terms) == estimates.class_count(contents)
    by_class = _class_effects(contents, terms) if is_one_column else None
    for term in strongest(contents, straight, MOST_TERMS):
        values = estimates.coefficient(contents, term)
        assert values is not None
        level = levels.get(term)
        part = by_class[term - terms[0]] if by_class and not level else None
        label = _part_label(contents, term, level)
        text = _text(contents, values)
        lines.append(Line(label, text, part, is_part=True, contrast=values if level else None))
    return lines


def _marks(ax: Axes, lines: list[Line], level: str, font_size: float) -> list[tuple[Any, str]]:
    entries: list[tuple[Any, str]] = []
    if effects := [(at, *line.effect) for at, line in enumerate(lines) if line.effect]:
        rows, means, lows, highs = np.transpose(effects)
        bars = ax.hlines(rows, lows, highs, BLUE, linewidth=1.3)
        (dots,) = ax.plot(means, rows, "o", color=BLUE, ms=0.6 * font_size)
        entries.append(((bars, dots), f"effect of one standard deviation (mean, {level} interval)"))
    if compared := [(at, *line.contrast) for at, line in enumerate(lines) if line.contrast]:
        rows, centres, lows, highs = np.transpose(compared)
        bars = ax.hlines(rows, lows, highs, COLOURS[2], linewidth=1.3)
        (dots,) = ax.plot(centres, rows, "s", color=COLOURS[2], ms=0.55 * font_size)
        entries.append(((bars, dots), f"a level against its reference ({level} interval)"))
    if sized := [(at, line.size) for at, line in enumerate(lines) if line.size is not None]:
        # On both sides of zero: a mark on one side would read as a significant, positive effect.
        rows, sizes = np.transpose(sized)
        boxes = ax.barh(rows, 2 * sizes, 0.5, left=-sizes, color="#F5D899", ec=COLOURS[1], lw=0.6)
        ax.use_sticky_edges = False
        entries.append((boxes[0], "size of several terms, with no direction (± their SD)"))
    return entries


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Axes:
    facts = contents.facts
    count = 0
    lines: list[Line] = []
    levels = contrasts(contents)
    while count < row_count(top, len(contents.table)) and (top or len(lines) < USUAL_LINES):
        lines += _lines(contents, count, levels)
        count += 1
    labels = wording.short_names(line.label for line in lines)
    for at, line in enumerate(lines):
        if line.contrast or (line.is_part and facts.per_class):  # already shortened, piece by piece
            labels[at] = wording.short(line.label, 2 * wording.NAME_LENGTH)
    ax, size = canvas.rows(labels, wording.heading(contents, "Effects", count))
    for label, line in zip(ax.get_yticklabels(), lines, strict=True):
        if line.is_part:
            label.set(color=GREY, style="italic", size=0.9 * size)

    level = wording.percent(facts.level)
    entries = _marks(ax, lines, level, size)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.grid(axis="x", color=FAINT)
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=ROUND_STEPS))
    scale = wording.predictor_scale(facts)
    against = ",\nagainst the mean of all classes" if estimates.class_count(contents) > 1 else ""
    ax.set_xlabel(f"Change in {scale}{against}", fontsize=FONT_SIZE, **LITERAL)

    if entries:
        canvas.legend(ax, entries, columns=2)
    if canvas.is_narrow:  # the report's tables have the numbers
        return ax
    beside = ax.secondary_yaxis("right")
    label_ticks(beside.yaxis, [line.text for line in lines], fontsize=0.9 * size)
    beside.tick_params(length=0, pad=8)
    beside.spines[:].set_visible(False)
    quantity = (ratio_column(contents) or "coefficient").replace("_", " ").capitalize()
    header = f"{quantity} per unit or level\n({level} interval)"
    if any(line.effect or line.contrast or line.is_part for line in lines):
        ax.annotate(
            header,
            (1, 1),
            (8, 2),
            "axes fraction",
            "offset points",
            size=0.9 * size,
            va="bottom",
            **LITERAL,
        )
    return ax
