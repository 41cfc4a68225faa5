"""The scikit-learn front door."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesrank._arrays import Array
from bayesrank._errors import InputError, check_count
from bayesrank.api import rank
from bayesrank.features.rows import LEAST_ROWS
from bayesrank.features.source import array_names
from bayesrank.priors import Prior
from bayesrank.results.ranking import Ranking


def _standing_out(ranking: Ranking) -> list[str]:
    facts = ranking._contents.facts
    if not facts.evidence or not facts.standing_out:
        return []
    # Near-copies share one place, so the best of them stands for them all.
    chances = ranking.prob_top(facts.standing_out)
    for best, *others in facts.near_copies:
        chances[best] = min(chances[[best, *others]].sum(), 1)
        chances[others] = 0
    return list(chances[chances > 0].nlargest(facts.standing_out).index)


class BayesianRankSelector(SelectorMixin, BaseEstimator):
    """Select the features that `bayesrank.rank` puts first.

    Parameters
    ----------
    k : int or "auto"
        How many features to keep. "auto" keeps none if there is no evidence that any matters.
        Otherwise it counts, in each posterior draw, the features whose effect would pass a
        Bonferroni test at 5%, takes the median count k, and keeps the k features most likely to be
        in the top k, with one from each set of near-copies.
    prior, family, order, level, draws, chains, nonlinear, n_jobs
        As in `bayesrank.rank`. Three or more classes coded as numbers need family="multinomial".
    random_state : int, RandomState or None

    Attributes
    ----------
    ranking_ : Ranking
    feature_importances_ : array with the posterior mean importance of each column
    """

    def __init__(
        self,
        k: int | str = "auto",
        *,
        prior: str | Prior = "horseshoe",
        family: str = "auto",
        order: str = "importance",
        level: float = 0.95,
        draws: int | None = None,
        chains: int = 4,
        nonlinear: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.k = k
        self.prior = prior
        self.family = family
        self.order = order
        self.level = level
        self.draws = draws
        self.chains = chains
        self.nonlinear = nonlinear
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if isinstance(self.k, str) and self.k != "auto":
            raise InputError(f"k must be 'auto' or a number of features, not {self.k!r}.")
        count = None if self.k == "auto" else check_count("k", self.k, 0)
        is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse=["csc", "csr"],
            ensure_all_finite="allow-nan",
            ensure_min_samples=LEAST_ROWS,
        )
        names, keep = array_names(X.shape[1]), []
        if hasattr(self, "feature_names_in_"):
            # The caller chose these columns, so none is set aside as an ID.
            names = self.feature_names_in_
            keep = list(names[np.isfinite(np.ravel(X.sum(axis=0)))])
            frame: Any = pd.DataFrame
            build = frame.sparse.from_spmatrix if sparse.issparse(X) else frame
            X = build(X, columns=names)
        settings = self.get_params(deep=False)
        seed = settings.pop("random_state")
        del settings["k"]
        self.ranking_ = rank(
            X,
            pd.Categorical(y) if is_categorical else y,
            keep=keep,
            rng=seed if isinstance(seed, int | np.random.Generator) else check_random_state(seed),
            progress=False,
            **settings,
        )
        table = self.ranking_.table
        self.feature_importances_ = table["importance"].reindex(names, fill_value=0.0).to_numpy()
        chosen = _standing_out(self.ranking_) if count is None else table.index[:count]
        self._support = pd.Index(names).isin(chosen)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
