"""The report's tables, as text ready to show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.text import number, printable
from bayesrank.draws import joint
from bayesrank.results.classes import markers
from bayesrank.results.contents import Contents
from bayesrank.results.levels import contrasts, strongest
from bayesrank.results.plots import estimates, wording
from bayesrank.results.portions import as_percent, portions
from bayesrank.results.ratios import (
    coefficient_intervals,
    has_steps,
    ratio_column,
    readable,
)
from bayesrank.results.report.finding import top_size
from bayesrank.results.terminal import rank_bar

MOST_FEATURES = 25_000  # about 2.5 MB
MOST_TERMS = 200
MOST_MARKERS = 3
_DIRECTIONS = {
    "reliance": "How predictions move as the feature rises, if steadily.",
    "alone": "How the target moves as the feature rises, if that is sure.",
    "modification": "How the effect moves as the feature rises, if that is sure.",
}


class Column(NamedTuple):
    title: str
    meaning: str
    cells: list[str]
    is_text: bool = False
    is_minor: bool = False  # if so, it gives way on paper and on a narrow screen


@dataclass
class Table:
    columns: list[Column]
    total: int  # rows, with those left out

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def _cells(values: Iterable[Any], write: Callable[[Any], str] = number) -> list[str]:
    return [write(value) if value == value else "" for value in values]


def rank_ranges(ends: Iterable[Any]) -> list[str]:
    return [f"{low:,}–{high:,}" if high > low else f"{low:,}" for low, high in ends]


def _whole(value: float) -> str:
    return f"{value:,.0f}"


def _intervals(lows: list[str], highs: list[str]) -> list[str]:
    return [low and f"{low} to {high}" for low, high in zip(lows, highs, strict=True)]


def _lone_levels(contents: Contents, count: int) -> Column:
    """An odds ratio for "sex" means nothing until it says which sex, against which."""
    shown = contents.table.head(count)
    levels = contrasts(contents)
    cells = []
    terms = contents.terms.lone(len(contents.table))[contents.order[:count]]
    for name, term, coef in zip(shown.index, terms.tolist(), shown["coef"], strict=True):
        level = levels.get(term)
        label = contents.terms.names[term]
        label = f"{level.level} vs {level.reference}" if level else label
        cells.append(printable(label) if label != name and coef == coef else "")
    return Column(
        "Term", "The levels or the column that the next number is for.", cells, is_text=True
    )


def _main_columns(contents: Contents, count: int) -> list[Column]:
    shown = contents.table.head(count)
    level = wording.percent(contents.facts.level)
    scale = wording.predictor_scale(contents.facts, 80)
    ends = zip(shown["rank_low"], shown["rank_high"], strict=True)
    ranks = rank_ranges(ends)
    order = f"The place in the list, by {wording.ORDERS[contents.facts.order]}."
    measure = contents.facts.importance
    shares, lows, highs = (_cells(each, as_percent) for each in portions(contents, count))
    columns = [
        Column("Rank", order, _cells(shown["rank"], _whole)),
        Column("Feature", "", [printable(name) for name in shown.index], is_text=True),
        Column(f"{level} ranks", "The credible interval for the feature's rank.", ranks),
        Column(measure.title, measure.meaning, shares),
        Column(
            "Its interval",
            f"The {level} credible interval for that share. The share is a mean, so a few large "
            "draws can put it outside.",
            _intervals(lows, highs),
        ),
    ]
    if not (measure.is_fraction or measure.is_squared_effect):
        columns.append(Column("Importance", "The mean of the draws.", _cells(shown["importance"])))
    if "direction" in shown:
        ways = [("", "up", "down")[sign] for sign in shown["direction"]]
        columns.append(
            Column("Direction", _DIRECTIONS.get(measure.name, _DIRECTIONS["reliance"]), ways, True)
        )
    if "q_value" in shown:
        meaning = "The least false discovery rate at which the feature is shortlisted."
        columns.append(Column("q-value", meaning, _cells(shown["q_value"], "{:.2g}".format)))
    if "nonlinear" in shown:
        shares = _cells(shown["nonlinear"], "{:.0%}".format)
        meaning = "The non-linear share of the importance. It says little of a weak feature."
        columns.append(Column("Curved", meaning, shares))
    meaning = "What the feature has beyond a straight line. Its coefficient is then an average."
    added = [printable(contents.added_to(place)) for place in range(len(shown))]
    columns.append(Column("Added", meaning, added, is_text=True))
    columns.append(_lone_levels(contents, count))
    unit = (
        "for one unit of the feature, or for the named level against the other. It is blank for a "
        "feature with several terms."
    )
    if name := ratio_column(contents):
        ratios = readable(contents, count)
        medians, lows, highs, steps = ([ratio[at] for ratio in ratios] for at in range(4))
        if has_steps(ratios):
            unit = unit.replace("one unit of the feature", "the increase under “Per”")
        meaning = f"The exponential of the median change in {scale} {unit}"
        columns.append(Column(name.replace("_", " ").capitalize(), meaning, medians))
        columns.append(Column(f"{level} interval", "", _intervals(lows, highs)))
        if has_steps(ratios):
            meaning = (
                "The increase in the feature that its ratio is for. Exported ratios are per unit."
            )
            columns.append(Column("Per", meaning, steps))
        return columns
    return [
        *columns,
        Column("Coefficient", f"The mean change in {scale} {unit}", _cells(shown["coef"])),
        Column(f"{level} interval", "", coefficient_intervals(contents, count)),
    ]


def _filled(columns: list[Column], total: int) -> Table:
    return Table(
        [column for column in columns if any(column.cells) or column.title == "Feature"], total
    )


def compact(contents: Contents, count: int) -> Table:
    columns = _main_columns(contents, count)
    shown = contents.table.head(count)
    ranks = shown[["rank_low", "rank_median", "rank_high"]].to_numpy().tolist()
    bars = [
        rank_bar(low, median, high, int(shown["rank_high"].max())) for low, median, high in ranks
    ]
    columns.insert(3, Column("", "", bars, is_text=True))
    return _filled(columns, len(contents.table))


def classes(contents: Contents) -> Table | None:
    if contents.class_ranks is None or contents.facts.evidence is False:
        return None
    found = markers(contents, MOST_MARKERS)
    columns = [Column("Class", "", list(found), is_text=True)]
    for title, cells in zip(
        ("First", "Second", "Third"), zip(*found.values(), strict=True), strict=False
    ):
        columns.append(Column(title, "", [f"{name} ({how})" for name, how in cells], is_text=True))
    return Table(columns, len(found))


def features(contents: Contents) -> Table:
    facts = contents.facts
    shown = contents.table.head(MOST_FEATURES)
    meaning = "The middle of the feature's ranks over the draws. It can differ from its place."
    places = [Column("Median rank", meaning, _cells(shown["rank_median"], _whole))]
    if len(contents.table) > 1 and contents.has_enough_draws:
        k = top_size(contents)
        in_top = _cells(
            contents.draws.prob_top(k)[contents.order[: len(shown)]], wording.as_probability
        )
        places.append(Column(f"In top {k}", f"The probability of rank {k} or better.", in_top))
        if "prob_matters" in shown:
            meaning = "The probability of a clear effect. Features that are alike share one."
            places.append(
                Column("Matters", meaning, _cells(shown["prob_matters"], wording.as_probability))
            )
        tiers = joint.tiers(contents.draws, contents.order, facts.level)[: len(shown)]
        if tiers[-1] > 1 and facts.evidence is not False:
            meaning = (
                f"A tier ends where, with probability {wording.percent(facts.level)} or more, "
                "everything above outranks everything below."
            )
            places.append(Column("Tier", meaning, _cells(tiers, _whole)))
    columns = _main_columns(contents, len(shown))
    columns[3:3] = [each._replace(is_minor=each.title != "Matters") for each in places]
    if not facts.exact:
        rhats = _cells(shown["rhat"], "{:.3f}".format)
        columns += [
            Column("R-hat", "Near 1 when the chains agree.", rhats, is_minor=True),
            Column(
                "ESS", "The effective number of draws.", _cells(shown["ess"], _whole), is_minor=True
            ),
        ]
    return _filled(columns, len(contents.table))


def terms(contents: Contents) -> Table | None:
    """The coefficients that the main table leaves blank, for the first features that have them."""
    owners = contents.terms.feature
    place = np.argsort(contents.order)
    several = contents.order[contents.table["coef"].isna().to_numpy()]
    wanted = estimates.without_splines(
        contents,
        np.flatnonzero(np.isin(owners, several) | (contents.terms.is_added & (owners >= 0))),
    )
    kept = wanted[np.isin(owners[wanted], contents.draws.tracked)]
    rows = []
    levels = contrasts(contents)
    kept = kept[np.argsort(place[owners[kept]], kind="stable")]
    if len(kept) > MOST_TERMS:  # the feature at the cut keeps its strongest terms
        is_cut = owners[kept] == owners[kept[MOST_TERMS]]
        start = int(np.argmax(is_cut))
        kept = np.append(kept[:start], strongest(contents, kept[is_cut], MOST_TERMS - start))
    for term in kept:
        name = contents.table.index[place[owners[term]]]
        values = estimates.coefficient(contents, term)
        assert values is not None
        centre, low, high = estimates.printed(contents, values)
        against = levels[term].reference if term in levels else ""
        rows.append((name, contents.terms.names[term], centre, f"{low} to {high}", against))
    if not rows:
        return None
    quantity = (ratio_column(contents) or "coefficient").replace("_", " ").capitalize()
    if contents.facts.parts:  # each has a ratio of its own kind
        quantity = "Ratio"
    titles = "Feature", "Term", quantity, f"{wording.percent(contents.facts.level)} interval"
    columns = [Column(t, "", [row[at] for row in rows], at < 2) for at, t in enumerate(titles)]
    columns.append(Column("Against", "", [row[-1] for row in rows], is_text=True))
    return _filled(columns, len(wanted))
