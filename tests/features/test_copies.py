"""Rows are copies only where chance, censoring and design cannot explain them."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, outcome, quick


@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
def test_rows_that_were_entered_twice_count_once(rng, family):
    X = features(rng, 150, 3)
    parts = outcome(family, X.a, rng)
    options = {"event": "event"} if family == "cox" else {"family": parts.pop("family")}
    table = X.assign(**parts)
    ranking = quick(pd.concat([table, table[:50]]), "y", draws=40, **options)
    assert ranking.fit.rows == 150
    assert "Counted each of 50 repeated rows once" in str(ranking)


def test_survivors_who_share_a_time_are_no_copies(rng):
    heat, ends = np.repeat([150, 170, 190, 220], 10), np.repeat([8000, 5400, 1700, 530], 10)
    lives = np.exp(17 - heat / 20 + rng.normal(size=40) / 2).round()
    ranking = quick(pd.DataFrame({"heat": heat}), np.minimum(lives, ends), event=lives < ends)
    assert ranking.fit.rows == 40
    assert ranking.table.hazard_ratio_low["heat"] > 1


def test_counts_that_match_by_chance_beside_their_total_are_no_copies(rng):
    X = pd.DataFrame(rng.poisson(6, (150, 3)), columns=list("abc"))
    assert X.duplicated().any()
    assert quick(X, X.sum(axis=1), draws=40).fit.rows == 150
