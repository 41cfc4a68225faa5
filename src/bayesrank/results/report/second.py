"""A second measure, for leaders that are too correlated for the first to order."""

from typing import NamedTuple

from bayesrank.measures import measure_named
from bayesrank.results.contents import Contents
from bayesrank.results.plots.wording import percent
from bayesrank.results.portions import as_percent
from bayesrank.results.report.tables import Column, Table, rank_ranges


class Second(NamedTuple):
    title: str
    meaning: str
    table: Table


def second_measure(contents: Contents) -> Second | None:
    if (found := contents.facts.fallback) is None:
        return None
    measure, level = measure_named(found.kind), percent(contents.facts.level)
    shares, lows, highs = (list(map(as_percent, each)) for each in zip(*found.figures, strict=True))
    columns = [
        Column("Feature", "", found.features, is_text=True),
        Column(measure.title, "", shares),
        Column(f"{level} interval", "", [f"{a} to {b}" for a, b in zip(lows, highs, strict=True)]),
    ]
    if found.ranks:
        ranks = rank_ranges(found.ranks)
        columns.append(Column(f"Its {level} ranks", "", ranks))
    meaning = (
        "The features are too correlated for their separate effects to be ordered, so here is "
        f"another measure. {measure.meaning} Everything else on this page is about the effects."
    )
    return Second(measure.title, meaning, Table(columns, len(shares)))
