"""A pair that the user named may bend, where the data show that it does."""

import math
from collections.abc import Iterator
from dataclasses import replace

from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.terms.search import odds
from bayesrank.terms.search.forms import Forms
from bayesrank.terms.term import Pair, Term


def bent_pairs(
    test: ScoreTest, forms: Forms, asked: list[Term]
) -> Iterator[tuple[Pair, list[Term]]]:
    """Each such pair, and what replaces it: the curves that its sides lack, and its new form."""
    pairs, member_of = [each for each in asked if isinstance(each, Pair)], forms.pool.member_of
    least = -math.log(odds.prior_odds(max(len(pairs), 1), 0, 0))
    for pair in pairs:
        if not member_of.keys() >= set(pair.columns):
            continue
        found = forms.pairs([member_of[side[0]] for side in pair.sides], may_bend=True)
        if not (bent := [form for form in found[1:] if len(form.terms)]):
            continue
        beside = test.after(found[0].terms)
        factors = [odds.log_bayes_factor(beside.gain(form.terms)) for form in bent]
        if max(factors) - math.log(len(bent)) > least:
            form = bent[factors.index(max(factors))]
            assert isinstance(form.added, Pair)
            curves = [replace(curve, is_chosen=True) for curve in form.curves]
            forms.added += curves
            yield pair, [*curves, replace(pair, is_shaped=form.added.is_shaped, is_chosen=True)]
