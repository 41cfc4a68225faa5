"""`rank_model`: rank the features that any model relies on."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn import config_context

from bayesrank._support import defaults
from bayesrank._support.errors import InputError, check_choice, check_count, check_probability
from bayesrank._support.notes import Notes
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import working
from bayesrank.api._arguments import check_jobs, seed_of
from bayesrank.draws.ordering import ORDERS
from bayesrank.permutation import named
from bayesrank.permutation.importance import rank_by_shuffling
from bayesrank.permutation.prepare import prepare_named, prepare_own
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.results.contents import Facts
from bayesrank.results.ranking import Ranking


def _may_predict(model: Any) -> bool:
    """A stacking model has the method only once it is fitted, but its class always has."""
    if isinstance(model, type):
        return False
    return hasattr(model, "predict") or hasattr(type(model), "predict")


def rank_model(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int | None = 5,
    groups: Mapping[Any, Any] | None = None,
    exclude: Any = (),
    categorical: Any = (),
    keep: Any = (),
    weights: Any = None,
    cluster: Any = None,
    order: str = defaults.ORDER,
    level: float = defaults.LEVEL,
    names: Sequence[str] | None = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Ranking:
    """Rank features by how much worse a model predicts new rows when each is shuffled.

    Parameters
    ----------
    model : estimator or str
        A scikit-learn regressor, classifier or pipeline, which is not changed. Or "boosting",
        "forest" or "linear", for which the table is first cleaned as in `rank`.
    X, y : table, and str or array-like
        A frame, an array or a sparse matrix, and the target's values or the name of its column.
    folds : int or None
        How many copies to fit, each without some rows. None if the model is fitted, and these rows
        are new to it.
    groups : dict, optional
        {"name": [columns]}; each group is shuffled together. Near-copies are so anyway.
    exclude : list of str, optional
        Columns that the model is not given.
    categorical, keep : list of str, optional
        As in `rank`, for a named model.
    weights : str or array-like
        The rows' weights, in the fit and in the losses.
    cluster : str or array-like
        Labels of rows that belong together. Folds keep them whole, and intervals allow for them.
    order, level, names, rng, n_jobs, progress : optional
        As in `rank`.

    Returns
    -------
    Ranking
        Its importances are the fall in held-out R², which for classes is that of the probabilities.
    """
    check_choice("order", order, ORDERS)
    check_jobs(n_jobs)
    facts = Facts(order, check_probability("level", level), True, [], seed=seed_of(rng), exact=True)
    folds = None if folds is None else check_count("folds", folds, 2)
    if isinstance(model, str):
        check_choice("model", model, named.NAMED)
        if folds is None:
            raise InputError("folds=None is for a fitted model. A named one needs folds.")
    elif not _may_predict(model):
        raise InputError(
            f"The model cannot predict: {model!r} is not an object with a predict method. Give a "
            "regressor, a classifier, or a pipeline that ends in one."
        )
    if not isinstance(groups, Mapping | None):
        raise InputError(
            "groups maps names to columns. To keep rows together in folds, use cluster."
        )
    given = {"target": y, "weights": weights, "cluster": cluster}
    request = Request(
        nonlinear=False,  # the model gets the columns as they are
        counts=False,
        groups=groups,
        exclude=exclude,
        categorical=categorical,
        keep=keep,
        outcome={k: v for k, v in given.items() if v is not None},
    )
    notes = Notes()
    source = Source(X, notes, names)
    settings = named.SETTINGS if isinstance(model, str) else {}
    with (
        progress_display(progress) as display,
        working(n_jobs, display) as workers,
        config_context(**settings),
    ):
        if isinstance(model, str):
            model, data = prepare_named(model, source, request, workers, notes)
        else:
            model, data = prepare_own(model, X, source, request, folds, notes)
        return Ranking(rank_by_shuffling(model, data, folds, facts, notes, workers))
