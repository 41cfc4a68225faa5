"""The scikit-learn front door."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from bayesrank._support import defaults
from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_count, check_probability
from bayesrank.api._rank import rank
from bayesrank.priors import Prior
from bayesrank.read.inputs.frames import library_of
from bayesrank.read.outcome.classes import MOST_CLASSES
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.ranking import Ranking, contents_of


def _standing_out(ranking: Ranking, facts: Facts) -> list[str]:
    if not facts.evidence or not facts.standing_out:
        return []
    # Near-copies share one place, so the best of them stands for them all.
    probabilities = ranking.prob_top(facts.standing_out)
    for best, *others in facts.near_copies:
        probabilities[best] = min(probabilities[[best, *others]].sum(), 1)
        probabilities[others] = 0
    return list(probabilities[probabilities > 0].nlargest(facts.standing_out).index)


def _mattering(ranking: Ranking, contents: Contents, fdr: float) -> list[str]:
    """Near-copies share one probability, so the shortlist can have none of them."""
    chosen = ranking.shortlist(fdr)
    sets = [] if contents.marks is None else list(ranking.signals(max(1 - fdr, 0.5))["members"])
    for members in (*sets, *contents.facts.near_copies):
        if set(chosen).isdisjoint(members):
            chosen.append(members[0])
    return chosen


def _has_class_codes(y: Any) -> bool:
    values = np.asarray(y)
    if values.dtype.kind not in "iuf" or (values % 1).any():
        return False
    counts = np.unique(values, return_counts=True)[1]
    # Counts and scores thin out into values that few rows have.
    return 2 < len(counts) <= MOST_CLASSES and counts.min() >= (2 if len(counts) <= 10 else 5)


def _has_other_than_numbers(X: Any) -> bool:
    """Whether X is a frame that scikit-learn's conversion to numbers would refuse or misread."""
    if isinstance(X, pd.DataFrame):
        return any(dtype.kind not in "biuf" for dtype in X.dtypes)
    if library_of(X) == "polars" and hasattr(X, "schema"):
        return not all(dtype.is_numeric() or str(dtype) == "Boolean" for dtype in X.dtypes)
    return False


def _as_categorical(y: Any, kind: pd.CategoricalDtype) -> pd.Categorical:
    """scikit-learn's checks lose the order of the categories."""
    return pd.Categorical(y, dtype=kind if kind.ordered else None)


def _features_of_columns(contents: Contents) -> Array:
    """For each column of X, its feature's row in the table, or -1."""
    assert contents.predictor is not None
    encoder = contents.predictor.encoder
    per_column = len(contents.terms.names) // len(encoder.centres)
    firsts = encoder.first_terms[: encoder.n_in_x]
    features = np.where(firsts < 0, -1, contents.terms.feature[firsts * per_column])
    return np.append(np.argsort(contents.order), -1)[features]


def _depth_names(contents: Contents) -> list[str]:
    assert contents.predictor is not None
    encoder = contents.predictor.encoder
    return [] if encoder.depth is None else [encoder.columns[encoder.depth.column]]


def _paired_columns(contents: Contents, chosen: Any, rows: Array) -> list[int]:
    """Those of the chosen pairs, unless they are adjusted."""
    assert contents.predictor is not None
    pairs = [
        pair for pair in contents.predictor.encoder.pairs if pair.is_ranked and pair.name in chosen
    ]
    return [j for pair in pairs for j in pair.columns if j < len(rows) and rows[j] >= 0]


class BayesianRankSelector(SelectorMixin, BaseEstimator):
    """Select the features that `bayesrank.rank` puts first.

    Parameters
    ----------
    k : int or "auto"
        How many features to keep, in the order of `Ranking.fewest`, or of any other `measure`.
        "auto" keeps none if there is no evidence that any matters.
        Otherwise it counts, in each posterior draw, the features whose effect would pass a
        Bonferroni test at 5%, takes the median count k, and keeps the k features most likely to be
        in the top k, with one from each set of near-copies.
    fdr : float or None
        In place of `k`, keep `Ranking.shortlist(fdr)`: the features that matter, with that false
        discovery rate. The likeliest member of each signal that has none on it is kept too.
    prior, family, order, level, draws, chains, nonlinear, n_jobs
        As in `bayesrank.rank`, but a few whole numbers are classes, as they are to scikit-learn.
        A structured target of events and times, as in scikit-survival, gives a Cox model.
    adjust, groups, interactions
        As in `bayesrank.rank`. Adjusted columns are never selected. A group counts as one feature,
        and is selected whole. So does a pair that is ranked, which selects both its sides.
    missing, categorical, keep, robust, measure
        As in `bayesrank.rank`.
    counts
        As in `bayesrank.rank`. The depth is no column of X, so it is never selected, and takes none
        of the `k` places. `transform` gives the selected counts as they are.
    ordered_by
        As in `bayesrank.rank`, but by default the order of the rows says nothing, as
        cross-validation changes it.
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
        prior: str | Prior = defaults.PRIOR,
        family: str = defaults.FAMILY,
        order: str = defaults.ORDER,
        level: float = defaults.LEVEL,
        draws: int | None = None,
        chains: int = defaults.CHAINS,
        nonlinear: Any = defaults.NONLINEAR,
        n_jobs: int | None = None,
        random_state: Any = None,
        adjust: Any = (),
        groups: Mapping[Any, Any] | None = None,
        fdr: float | None = None,
        interactions: Any = defaults.INTERACTIONS,
        missing: str = defaults.MISSING,
        categorical: Any = (),
        keep: Any = (),
        robust: bool = defaults.ROBUST,
        measure: str = defaults.MEASURE,
        ordered_by: Any = None,
        counts: bool | str = defaults.COUNTS,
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
        self.adjust = adjust
        self.groups = groups
        self.fdr = fdr
        self.interactions = interactions
        self.missing = missing
        self.categorical = categorical
        self.keep = keep
        self.robust = robust
        self.measure = measure
        self.ordered_by = ordered_by
        self.counts = counts

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Whole-number weights count rows, as in scikit-learn. Others are sampling weights."""
        if self.measure == "alone":
            raise InputError("The selector needs a joint model, so it cannot take measure='alone'.")
        if isinstance(self.k, str) and self.k != "auto":
            raise InputError(f"k must be 'auto' or a number of features, not {self.k!r}.")
        count = None if self.k == "auto" else check_count("k", self.k, 0)
        fdr = None if self.fdr is None else check_probability("fdr", self.fdr, 0.1)
        if fdr is not None and count is not None:
            raise InputError("k and fdr each decide how many features to keep. Give only one.")
        kind = getattr(y, "dtype", None)
        names = None
        if _has_other_than_numbers(X):
            validate_data(self, X, y, skip_check_array=True)
            y = np.asarray(y)  # scikit-learn pairs rows by position
        else:
            is_survival = isinstance(y, np.ndarray) and y.dtype.names is not None
            X, checked = validate_data(
                self,
                X,
                np.zeros(len(y)) if is_survival else y,
                accept_sparse=["csc", "csr"],
                ensure_all_finite="allow-nan",
                ensure_min_samples=LEAST_ROWS,
            )
            y = y if is_survival else checked
            # The caller chose these columns, and those of an array are never set aside as IDs.
            names = getattr(self, "feature_names_in_", None)
        settings = self.get_params(deep=False)
        seed = settings.pop("random_state")
        del settings["k"], settings["fdr"]
        if (
            self.family == "auto"
            and not isinstance(kind, pd.CategoricalDtype)
            and _has_class_codes(y)
        ):
            settings["family"] = "multinomial"
        if sample_weight is not None:
            weights = _check_sample_weight(
                sample_weight, np.empty((len(y), 1)), ensure_non_negative=True
            )
            settings["weights" if (weights % 1).any() else "frequency"] = weights
        self.ranking_ = rank(
            X,
            _as_categorical(y, kind) if isinstance(kind, pd.CategoricalDtype) else y,
            names=names,
            rng=seed if isinstance(seed, int | np.random.Generator) else check_random_state(seed),
            progress=False,
            **settings,
        )
        contents = contents_of(self.ranking_)
        table = contents.table
        rows = _features_of_columns(contents)
        self.feature_importances_ = np.append(table["importance"], 0.0)[rows]
        if fdr is not None:
            chosen = _mattering(self.ranking_, contents, fdr)
        elif count is None:
            chosen = _standing_out(self.ranking_, contents.facts)
        else:
            order = table.index
            has_fit = contents.facts.evidence is not False  # or there is only noise to rebuild
            if has_fit and contents.facts.importance.is_squared_effect:
                order = self.ranking_.fewest(len(table)).index
            chosen = list(order.drop(_depth_names(contents), errors="ignore")[:count])
        self._support = np.append(table.index.isin(chosen), False)[rows]
        self._support[_paired_columns(contents, chosen, rows)] = True
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A frame with text or dates stays a frame."""
        if not _has_other_than_numbers(X):
            return super().transform(X)
        kept = self.get_support(indices=True).tolist()
        validate_data(self, X, reset=False, skip_check_array=True)
        return X.iloc[:, kept] if isinstance(X, pd.DataFrame) else X[:, kept]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
