"""Sorting independent rows changes neither the features nor the terms that they are given."""

import numpy as np
import pytest
from flawed_data import features, outcome

from bayesrank._support.notes import Notes
from bayesrank._support.workers import SERIAL
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.read.rows import read_rows
from bayesrank.read.settle import settle
from bayesrank.read.table import make_table
from bayesrank.terms.prepare import prepare

N = 200


def awkward_table(rng):
    """With a linear predictor in which some effects are only just strong enough to be found."""
    X = features(rng, N, 4).assign(
        year=1800 + rng.permutation(N),
        place=rng.permutation(N),
        patient_id=rng.permutation(N),
        grade=rng.integers(1, 6, N),
        site=rng.choice(["u", "v", "w"], N),
    )
    shapes = np.column_stack([X.a, X.b**2, X.a * X.c, X.grade == 3, X.year / 100 - 19])
    eta = shapes @ rng.uniform(0.1, 0.6, 5)
    is_hit = rng.random((4, N)) < 0.1
    X.loc[is_hit[0], "b"] = X.loc[is_hit[1], "site"] = X.loc[is_hit[2], "d"] = np.nan
    X.loc[is_hit[3], "grade"] = 9
    X.loc[rng.integers(N), "c"] = 500
    return X, eta + 0.7 * is_hit[2]


def features_and_terms(frame, request):
    notes = Notes()
    rows = read_rows(Source(frame.reset_index(drop=True), notes), request, notes)
    table = make_table(settle(rows, request, SERIAL, notes), request, SERIAL, notes)
    dataset = prepare(table, request, np.random.SeedSequence(0), SERIAL, notes).dataset
    return set(dataset.names), set(dataset.terms.names)


@pytest.mark.long
@pytest.mark.parametrize(
    ("seed", "family", "is_complete"),
    [
        (0, "gaussian", False),
        (1, "logistic", False),
        (2, "gaussian", True),
        (3, "poisson", True),
        (4, "cox", True),
    ],
)
def test_sorting_by_any_column_changes_no_feature_and_no_term(seed, family, is_complete):
    rng = np.random.default_rng(seed)
    X, eta = awkward_table(rng)
    if is_complete:
        X = X.fillna({"b": 0, "d": 0, "site": "u"}).replace({"grade": {9: 2}})
    parts = outcome(family, eta, rng)
    roles = {"target": "y"} | ({"event": "event"} if family == "cox" else {})
    request = Request(parts.pop("family", "auto"), outcome=roles)
    table = X.assign(**parts)
    expected = features_and_terms(table, request)
    assert expected[0] == set(X) - {"patient_id"}
    for column in table:
        ordered = table.sort_values(column, ascending=rng.random() < 0.5)
        assert features_and_terms(ordered, request) == expected, column
