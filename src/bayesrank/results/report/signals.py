"""The report's account of signals."""

import pandas as pd

from bayesrank.results.contents import Contents
from bayesrank.results.levels import contrasts
from bayesrank.results.plots.wording import as_probability, named, percent
from bayesrank.results.portions import as_percent, total_importance
from bayesrank.results.report.directions import together
from bayesrank.results.report.tables import Column, Table, rank_ranges

MOST_TOLD = 20


def table(contents: Contents, found: pd.DataFrame, count: int, most_named: int) -> Table:
    shown = found.head(count)
    ends = zip(shown["rank_low"], shown["rank_high"], strict=True)
    columns = [
        Column(
            f"{percent(contents.facts.level)} ranks",
            "Among the signals and the features that are in none, given that it holds an effect.",
            rank_ranges(ends),
        ),
        Column(
            "Members",
            "The likeliest first.",
            [named(members, most_named) for members in shown["members"]],
            is_text=True,
        ),
        Column("Size", "", [f"{len(members):,}" for members in shown["members"]]),
        Column(
            "Probability",
            "That at least one member has an effect.",
            list(map(as_probability, shown["prob"])),
        ),
        Column(
            "Purity",
            "The lowest correlation between two members, without its sign.",
            [f"{purity:.2f}" for purity in shown["purity"]],
        ),
        Column(
            "Share of fit",
            "Of the members together.",
            [
                as_percent(each / max(total_importance(contents), each))
                for each in shown["importance"]
            ],
        ),
    ]
    levels = contrasts(contents)
    effects = [together(contents, members, levels) for members in shown["members"][:MOST_TOLD]]
    if any(effects):
        cells = effects + [""] * (len(shown) - len(effects))
        columns.append(Column("Effect together", "Of the leading signals.", cells, is_text=True))
    return Table(columns, len(found))
