"""The result of a ranking, and the questions it answers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from warnings import warn

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.defaults import FDR
from bayesrank._support.errors import InputError, check_count, check_probability
from bayesrank._support.files import StrPath
from bayesrank._support.notes import Notes
from bayesrank.draws import joint
from bayesrank.results import planning, signals, storage
from bayesrank.results.classes import by_class
from bayesrank.results.contents import Contents
from bayesrank.results.effects import effects
from bayesrank.results.explain import explain, explain_row
from bayesrank.results.placing import Beside
from bayesrank.results.predict import predict
from bayesrank.results.row_effects import row_effects
from bayesrank.results.score import as_series, score

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@contextmanager
def _as_warnings() -> Iterator[Notes]:
    """For notes on new rows, which belong to no ranking."""
    notes = Notes()
    yield notes
    for note in notes:
        warn(note.text, UserWarning, stacklevel=4)


class Ranking:
    """Made by `rank`, `rank_summary`, `rank_model`, `rank_draws` and `load`. Rank 1 leads."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        #: One row a feature, best first. It is yours to change: no method reads it.
        self.table: pd.DataFrame = contents.table.copy()

    @property
    def converged(self) -> bool:
        """Whether the draws passed the convergence checks. If not, `notes` says what to do."""
        return self._contents.facts.converged

    @cached_property
    def notes(self) -> list[str]:
        """All that was dropped, guessed or imputed, and every warning."""
        return [note.text for note in self._contents.facts.notes]

    @property
    def warnings(self) -> list[str]:
        """Those of `notes` that question the result."""
        return [note.text for note in self._contents.facts.warnings]

    @property
    def fit(self) -> pd.Series:
        """Rows, events, the share of variance explained with its interval, and a held-out score."""
        facts, fit = self._contents.facts, self._contents.facts.fit
        figures = {"rows": facts.n_rows, "events": fit.events, "r2": fit.r2}
        figures |= {"r2_low": fit.r2_low, "r2_high": fit.r2_high}
        if fit.folds:
            figures["heldout"] = fit.heldout
        later = {
            "cluster_share": fit.cluster_share,
            "concordance": fit.concordance,
            "detectable": fit.detectable,
            "heldout_low": fit.heldout_low,
            "heldout_high": fit.heldout_high,
            "calibration": fit.calibration,
        }
        figures |= {name: value for name, value in later.items() if value is not None}
        return pd.Series(figures, dtype=float, name="fit")

    def effects(self, per: Mapping[str, float] | None = None) -> pd.DataFrame:
        """Every term's median and interval in the data's units, and its ratio if there is one.

        A hurdle's term has three rows, which `part` names: "expected", "any" and "amount".

        Parameters
        ----------
        per : dict, optional
            {"column": step}, for effects of that increase instead of one unit.
        """
        return effects(self._contents.model, per)

    def by_class(self) -> pd.DataFrame:
        """For three or more classes: which features mark each class, against its rivals.

        Columns are (class, rank | rank_low | rank_high | direction). The direction is 1 if higher
        values point to the class, -1 if lower ones do, and 0 if it is unsure or there are levels.
        """
        return by_class(self._contents)

    def predict(
        self,
        X: Any,
        *,
        offset: Any = None,
        adjust: Any = None,
        exposure: Any = None,
        time: float | None = None,
        interval: float | None = None,
    ) -> Any:
        """The posterior mean of the target, or the probability of the positive class.

        With more than two classes, it is a frame with a column of probabilities for each. For a Cox
        model or matched sets, it is the log relative hazard or odds. With `limits`, it is the mean
        as it would be without them. Unseen levels and missing values give a `UserWarning`.

        Parameters
        ----------
        X : table or matrix
            New rows, in any form that `rank` takes. Columns are matched by name.
        offset, adjust, exposure : optional
            The new rows' values, if `rank` was given values and not columns.
        time : float, optional
            For survival: give each row's risk of the event by then, allowing for other causes.
        interval : float, optional
            Give a frame of `prediction`, and `low` and `high` for that expected value or risk, with
            this probability. Numbers and counts get `new_low` and `new_high` for a new observation.
        """
        with _as_warnings() as notes:
            beside = Beside(offset, adjust, exposure)
            return predict(self._contents.model, X, beside, notes, time, interval)

    def score(self, X: Any, y: Any, **design: Any) -> pd.Series:
        """How well the model predicts rows that it was not fitted to.

        `score` is that of `fit["heldout"]`, and `low` and `high` allow for the choice of rows.
        `calibration` is the slope of the outcome on the prediction, on the scale of the linear
        predictor. It is below 1 if predictions are too extreme.

        Parameters
        ----------
        X : table or matrix
            New rows, as in `predict`.
        y : str or array-like
            Their target, or the name of its column in X.
        **design
            Such as `event`, `trials`, `weights` or `offset`, as in `rank`. By default, each is the
            column of X with the name that it had in the fit.
        """
        with _as_warnings() as notes:
            return as_series(score(self._contents.model, X, y, design, notes))

    def explain(
        self, X: Any, *, offset: Any = None, adjust: Any = None, exposure: Any = None
    ) -> pd.DataFrame:
        """Each feature's part of each row's linear predictor, against the average row.

        A row adds up to its linear predictor, of which "(baseline)" is the average row's. A pair is
        divided equally between its columns. Offsets, known clusters and a series have columns too.
        Several classes, or a hurdle's parts, each have all these columns.

        Parameters
        ----------
        X, offset, adjust, exposure
            As in `predict`.
        """
        with _as_warnings() as notes:
            return explain(self._contents.model, X, Beside(offset, adjust, exposure), notes)

    def row_effects(
        self, X: Any, *, offset: Any = None, adjust: Any = None, exposure: Any = None
    ) -> pd.DataFrame:
        """In a ranking of modifiers: the column's effect in each row, and its interval.

        The effect is on the linear predictor, of one unit or of a level against the reference.
        Several levels or classes each have the columns `effect`, `low` and `high`.

        Parameters
        ----------
        X, offset, adjust, exposure
            As in `predict`.
        """
        with _as_warnings() as notes:
            return row_effects(self._contents, X, Beside(offset, adjust, exposure), notes)

    def fewest(self, k: int | None = None) -> pd.DataFrame:
        """The features in the order in which they best rebuild the model's fit.

        `kept` is the share of the fit's variance that a feature keeps together with those above it,
        and `kept_low` and `kept_high` are its interval. It is worked out for up to 100 features.

        Parameters
        ----------
        k : int, optional
            How many to give.
        """
        return planning.fewest(self._contents, None if k is None else check_count("k", k, 0))

    def rows_needed(self, first: str, second: str) -> float:
        """The rows at which a study would be 95% sure of these two features' order, 4 times in 5.

        It is infinite if they may well be equal.

        Parameters
        ----------
        first : str
            A feature's name.
        second : str
            Another feature's name.
        """
        return planning.rows_needed(self._contents, first, second)

    @property
    def coef_names(self) -> list[str]:
        """The names of the columns of `coef_draws`."""
        return list(self._contents.model.terms.names[~self._contents.model.is_doubtful])

    @cached_property
    def coef_draws(self) -> Array:
        """(chain, draw, column), in the data's units and order. A column left out is all zero."""
        self._contents.model.require_coefficients("coef_draws")
        values = self._contents.model.term_draws(np.flatnonzero(~self._contents.model.is_doubtful))
        if values is None:
            raise self._contents.model.discarded("coef_draws")
        return values

    def _series(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, self._contents.table.index, name=name)

    def _level(self, level: float | None) -> float:
        return self._contents.facts.level if level is None else check_probability("level", level)

    def prob_top(self, k: int) -> pd.Series:
        """For each feature, the probability that it is among the `k` most important.

        Parameters
        ----------
        k : int
            How many of the first places count.
        """
        probabilities = self._contents.draws.prob_top(check_count("k", k, 1))
        return self._series(probabilities[self._contents.order], f"prob_top_{k}")

    def prob_outranks(self, first: str, second: str) -> float:
        """The probability that `first` is more important than `second`.

        Parameters
        ----------
        first : str
            A feature's name.
        second : str
            Another feature's name.
        """
        probability = self._contents.draws.prob_outranks(
            self._contents.feature_named(first), self._contents.feature_named(second)
        )
        if probability is None:
            raise self._contents.discarded(f"Comparing {first!r} with {second!r}")
        return probability

    def simultaneous_intervals(
        self, top: int | None = None, *, level: float | None = None
    ) -> pd.DataFrame:
        """Rank intervals that all hold at once with probability `level`.

        They cover the `top` leaders, or every feature. The fewer they cover, the narrower they are.

        Parameters
        ----------
        top : int, optional
            How many leading features to include.
        level : float, optional
            The probability required. By default, the ranking's own level.
        """
        contents = self._contents
        features = contents.order[: None if top is None else check_count("top", top, 1)]
        if not np.isin(features, contents.draws.tracked).all():
            raise self._contents.discarded(f"simultaneous_intervals for {len(features):,} features")
        level, table = self._level(level), contents.table.head(len(features))
        low, high = joint.simultaneous_intervals(contents.draws, features, level)
        if level >= contents.facts.level:  # a stronger claim must never look the surer one
            low, high = np.minimum(low, table["rank_low"]), np.maximum(high, table["rank_high"])
        return pd.DataFrame({"rank_low": low, "rank_high": high}, table.index)

    def top_set(self, k: int, *, level: float | None = None) -> list[str]:
        """The fewest leaders that include all of the true top `k` with probability `level`.

        Parameters
        ----------
        k : int
            How many of the first places count.
        level : float, optional
            The probability required. By default, the ranking's own level.
        """
        contents, k = self._contents, check_count("k", k, 1)
        size = joint.top_set_size(contents.draws, contents.order, k, self._level(level))
        if size is None:
            raise self._contents.discarded(f"top_set({k})")
        return list(contents.table.index[:size])

    def tiers(self, *, level: float | None = None) -> pd.Series:
        """Each feature's tier, from 1. Order within a tier is uncertain.

        A tier ends where, with probability `level`, everything above outranks everything below.

        Parameters
        ----------
        level : float, optional
            The probability required. By default, the ranking's own level.
        """
        contents = self._contents
        return self._series(joint.tiers(contents.draws, contents.order, self._level(level)), "tier")

    def signals(self, level: float | None = None) -> pd.DataFrame:
        """Disjoint sets of correlated features that each hold an effect with probability `level`.

        A row is one set, best first: its `members`, likeliest first; `prob`, that one of them
        matters; `purity`, their lowest correlation; their joint `importance`; and the set's rank
        among the signals and the remaining features, given that it holds an effect.

        Parameters
        ----------
        level : float, optional
            The probability required. By default, the ranking's own level.
        """
        return signals.signals(self._contents, self._level(level))

    def shortlist(self, fdr: float = FDR) -> list[str]:
        """The features that matter, in the table's order, with a false discovery rate within `fdr`.

        The rate is the list's mean of 1 - `prob_matters`, so it assumes the model and its prior.
        Features that stand in for one another share one probability: see `signals` for those.
        With `measure="alone"`, it has the features whose `q_value` is within `fdr`.

        Parameters
        ----------
        fdr : float
            The expected share of the list that may not matter.
        """
        return signals.shortlist(self._contents, check_probability("fdr", fdr, FDR))

    def plot(
        self,
        kind: str = "ranks",
        *,
        top: int | None = None,
        ax: "Axes | None" = None,
        row: Any = None,
        X: Any = None,
        y: Any = None,
    ) -> Any:
        """Draw the leading features on Matplotlib axes, and return the axes.

        `kind` is "ranks", "importance", "heatmap", "coefficients", "curves", "pairs", "traces",
        "signals", "classes", "incidence", "explanation", "calibration" or "fewest".

        Parameters
        ----------
        kind : str
            Which plot to draw.
        top : int, optional
            How many leading features to include.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new figure.
        row : dict, Series or table of one row, optional
            The row to explain.
        X, y : optional
            New rows for the plot of calibration, as in `score`. Without them, it shows the folds.
        """
        from bayesrank.results.plots import Subject, plot

        with _as_warnings() as notes:
            subject: Subject = None
            if row is not None:
                subject = explain_row(self._contents.model, row, notes)
            elif X is not None or y is not None:
                if X is None or y is None:
                    raise InputError("The calibration of new rows needs both X and y.")
                subject = score(self._contents.model, X, y, {}, notes)
            return plot(self._contents, kind, top, ax, subject)

    def report(self, path: StrPath) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : str or path-like
            The file.
        """
        from bayesrank.results.report import write_report

        write_report(self._contents, path)

    def save(self, path: StrPath) -> None:
        """Write a file that `load` and `bayesrank show` open.

        Parameters
        ----------
        path : str or path-like
            The file.
        """
        storage.write(self._contents, path)

    def to_arviz(self) -> Any:
        """The posterior of `coef`, `importance`, `rank` and `intercept`, for the kept features."""
        from bayesrank.results.to_arviz import to_arviz

        return to_arviz(self._contents)

    def __repr__(self) -> str:
        from bayesrank.results.terminal import as_text

        hint = f"\nNotes to read: {len(self.notes)}, in .notes" if self.notes else ""
        return as_text(self._contents).rstrip("\n") + hint

    def _repr_html_(self) -> str:
        from bayesrank.results.report import notebook_table

        return notebook_table(self._contents)


def contents_of(ranking: Ranking) -> Contents:
    """For the rest of the package, which takes a ranking from its user and works on this."""
    return ranking._contents


def load(path: StrPath) -> Ranking:
    """Open a ranking that `Ranking.save` wrote, in this release or any earlier one.

    Parameters
    ----------
    path : str or path-like
        The file.
    """
    return Ranking(storage.read(path))
