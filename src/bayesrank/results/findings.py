"""The leaders as the table has them. The report's opening and the terminal both tell these."""

from typing import NamedTuple

import numpy as np

from bayesrank._support.text import number
from bayesrank.draws.kept import interval_ends
from bayesrank.results.contents import Contents
from bayesrank.results.levels import strongest, term_levels
from bayesrank.results.portions import portions
from bayesrank.results.ratios import ratio_column, ratio_number
from bayesrank.results.signals import leading_signals

MOST_LEADERS = 5


class Leader(NamedTuple):
    name: str
    place: int  # its row of the table
    ranks: tuple[int, int]
    share: tuple[float, float, float]  # the estimate, and the ends of its interval
    signal: list[str]  # the members of its signal, the likeliest first

    @property
    def stand_ins(self) -> list[str]:
        return [member for member in self.signal if member != self.name]

    @property
    def is_outside(self) -> bool:
        """Whether the estimate, which is a mean, lies outside its own interval."""
        estimate, low, high = self.share
        return estimate < low or estimate > high


def leaders(contents: Contents) -> list[Leader]:
    """The table's first rows, with one for each signal. None where the order may be chance."""
    if contents.facts.evidence is False or not contents.has_enough_draws:
        return []
    signals, table = leading_signals(contents), contents.table.head(MOST_LEADERS)
    sets = [] if signals is None else list(signals["members"])
    shares, found = portions(contents, MOST_LEADERS).T.tolist(), list[Leader]()
    for place, name in enumerate(table.index):
        if not any(name in each.stand_ins for each in found):
            signal: list[str] = next((members for members in sets if name in members), [])
            ranks = int(table["rank_low"].iloc[place]), int(table["rank_high"].iloc[place])
            found.append(Leader(name, place, ranks, tuple(shares[place]), signal))
    return found


def clearest_levels(contents: Contents) -> list[str]:
    """For each leading category of several levels, which has no one effect in the table."""
    if contents.facts.per_class or not contents.facts.has_coefficients:
        return []
    levels, ratio, sentences = term_levels(contents), ratio_column(contents), []
    for leader in leaders(contents):
        feature = contents.order[leader.place]
        terms = np.flatnonzero((contents.terms.feature == feature) & ~contents.terms.is_added)
        if len(terms) < 2 or terms[0] not in levels or feature not in contents.draws.tracked:
            continue
        (term,) = strongest(contents, terms[np.isin(terms, list(levels))], 1)
        draws = contents.term_draws(np.array([term]))
        assert draws is not None
        figures = np.quantile(draws, [0.5, *interval_ends(contents.facts.level)])
        middle, low, high = map(ratio_number, np.exp(figures)) if ratio else map(number, figures)
        sentences.append(
            f"In {leader.name}, the clearest is {levels[term].level} against "
            f"{levels[term].reference}: {(ratio or 'difference').replace('_', ' ')} {middle} "
            f"({low} to {high})."
        )
    return sentences
