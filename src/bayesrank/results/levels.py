"""Which level a term is about, and what it is compared with."""

from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.results.contents import Contents
from bayesrank.terms.term import Levels


class Level(NamedTuple):
    column: str
    level: str
    reference: str


def term_levels(contents: Contents) -> dict[int, Level]:
    """By term. Empty for a ranking that did not keep its model."""
    if contents.predictor is None:
        return {}
    encoder, found = contents.predictor.encoder, {}
    classes = len(contents.terms.names) // len(encoder.centres)
    columns = [
        (j, encoder.terms_of([j]), each.levels)
        for j, each in encoder.expansions.items()
        if each.levels and not each.scores
    ]
    columns += [
        (e.column, e.terms, [e.reference, *e.labels])
        for e in encoder.added
        if isinstance(e, Levels)
    ]
    for j, terms, (reference, *levels) in columns:
        for at, level in zip(terms, levels, strict=True):
            for term in range(at * classes, (at + 1) * classes):
                found[term] = Level(str(encoder.columns[j]), level, reference)
    return found


def contrasts(contents: Contents) -> dict[int, Level]:
    """`term_levels`, and also the yes-or-no columns of numbers, such as 1 against 0."""
    found, terms = term_levels(contents), contents.terms
    if contents.predictor is None:
        return found
    encoder = contents.predictor.encoder
    classes = len(terms.names) // len(encoder.centres)
    columns = dict(zip(encoder.first_terms.tolist(), encoder.columns, strict=True))
    for term, no in zip(np.flatnonzero(terms.is_yes_no).tolist(), terms.noes.tolist(), strict=True):
        if no == no and term // classes in columns:
            found.setdefault(term, Level(columns[term // classes], f"{no + 1:.15g}", f"{no:.15g}"))
    return found


def strongest(contents: Contents, terms: Array, count: int) -> Array:
    """The terms furthest from zero in standard deviations, which have no unit, in their order."""
    if len(terms) <= count:
        return terms
    values = contents.term_draws(terms)
    assert values is not None
    distance = np.abs(values.mean(axis=(0, 1))) / (values.std(axis=(0, 1)) + np.finfo(float).tiny)
    return terms[np.sort(np.argsort(-distance, kind="stable")[:count])]
