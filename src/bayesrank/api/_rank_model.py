"""Cross-fit a model, shuffle its features, and rank them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr
from threadpoolctl import threadpool_limits

from bayesrank._support import defaults
from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_choice, check_count, check_probability
from bayesrank._support.notes import Notes, warning
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import Workers, working
from bayesrank.api._rank import check_jobs, seed_of
from bayesrank.measures.reliance import chances_of_reliance, measure_reliance
from bayesrank.permutation import estimators
from bayesrank.permutation.data import ModelData, as_given, cleaned
from bayesrank.permutation.directions import directions
from bayesrank.permutation.features import shuffled_together
from bayesrank.permutation.shuffling import shuffle
from bayesrank.pipeline.importances import ranked_importances
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.results.ranking import Ranking
from bayesrank.results.table import ORDERS

FALSE_ALARM = 0.05


def _fold_of_rows(folds: int, data: ModelData, rng: np.random.Generator) -> Array:
    """Units are shuffled, then dealt out a class at a time."""
    units = np.arange(len(data.y)) if data.units is None else data.units
    order = rng.permutation(units.max() + 1)
    if data.classes is not None:
        kinds = np.bincount(units, data.observed.argmax(axis=1)) / np.bincount(units)
        order = order[np.argsort(kinds[order], kind="stable")]
    fold_of = (np.argsort(order) % folds)[units]
    if np.bincount(fold_of, minlength=folds).min() < 2:
        things = "rows" if data.units is None else "clusters"
        raise InputError(
            f"folds is {folds:,}, but there are only {len(order):,} {things}. Each fold needs two "
            f"rows."
        )
    return fold_of


def _ready(model: Any, data: ModelData, folds: int | None, notes: Notes) -> tuple[Any, ModelData]:
    """The user's own model, and the data in a form that it takes."""
    if folds is None:
        if not estimators.is_fitted(model):
            raise InputError(
                "folds=None is for a fitted model, and this one is not. Fit it, or leave folds at "
                "5."
            )
        if estimators.has_seen(model, data.X, data.y, data.observed, data.classes, data.weights):
            raise InputError(
                "No rows are held out: the model predicts these as if it had been fitted to them, "
                "and would seem to rely on noise. Give new rows, or leave folds at 5 to cross-fit."
            )
        if data.classes is not None and not np.isin(data.classes, model.classes_).any():
            raise InputError(
                f"The model's classes are {list(model.classes_)}, but those of {data.target!r} are "
                f"{data.labels}."
            )
        return model, data
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise InputError(
            "Cross-fitting needs a scikit-learn estimator. For any other, fit it and give new "
            "rows with folds=None."
        )
    if estimators.is_fitted(model):
        text = (
            "The model was fitted already, but copies of it were fitted afresh in each fold. To "
            "rank for the fitted one, give rows that it has not seen, with folds=None."
        )
        notes.add("refitted", text)
    if data.weights is not None and not estimators.weights_argument(model):
        notes.add("weights", "The model's fit takes no weights, so only its losses were weighted.")
    has_own_classes = any(
        isinstance(v, dict) for k, v in model.get_params().items() if "class_weight" in k
    )
    if data.classes is not None and not has_own_classes:  # XGBoost wants codes
        data = replace(data, y=data.observed.argmax(axis=1), classes=np.arange(len(data.classes)))
    model, X = estimators.able_to_read(model, data.X, notes)
    return model, replace(data, X=X)


def _ranked(
    model: Any, data: ModelData, folds: int | None, facts: Facts, notes: Notes, workers: Workers
) -> Contents:
    rng, observed = np.random.default_rng(facts.seed), data.observed
    features = shuffled_together(data.X, data.names, data.groups, notes)
    fold_of = np.zeros(len(data.y), int) if folds is None else _fold_of_rows(folds, data, rng)
    weights = np.ones(len(data.y)) if data.weights is None else data.weights / data.weights.mean()
    seeds = rng.integers(2**31, size=folds or 1).tolist()
    workers.progress.expect(len(seeds))
    workers.progress.begin("Fitting and shuffling", len(seeds) * len(features), len(seeds))

    def of_fold(fold: int) -> Any:
        rows, others, own = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold), model
        # Folds share out the cores, so a model's own threads would only compete.
        with threadpool_limits(1 if folds else workers.count, "openmp"):
            if folds is not None:
                shares = None if data.weights is None else data.weights[others]
                own = estimators.fitted(
                    model, data.rows(others), data.y[others], shares, seeds[fold]
                )
            predict = partial(estimators.predictions, own, classes=data.classes)
            own_rng = np.random.default_rng(seeds[fold])
            return shuffle(
                predict,
                data.rows(rows),
                rows,
                observed[rows],
                [*features.values()],
                own_rng,
                workers,
            )

    shuffled, predicted, pulls = zip(*workers.map(of_fold, range(len(seeds))), strict=True)
    constant = ((observed - np.average(observed, 0, weights)) ** 2).sum(axis=1)
    rows = np.concatenate([each.rows for each in shuffled])
    losses = ((np.vstack(predicted) - observed[rows]) ** 2).sum(axis=1)
    score = float(1 - weights[rows] @ losses / (weights @ constant))
    measured = measure_reliance(
        list(shuffled), constant, weights, data.units, folds is not None, rng
    )
    z = measured.means[0] / np.maximum(measured.importances[0].std(axis=0), 1e-300)
    degrees = len(data.y) - 1 if data.units is None else data.units.max()
    if not (evidence := bool(stdtr(degrees, -z.max()) < FALSE_ALARM / len(z))):
        text = (
            "There is no evidence that any feature helps the model on new rows, so this order may "
            "be chance."
        )
        notes.extend([warning("no_evidence", text)])
    elif score <= 0:
        text = (
            "The model predicts new rows no better than a constant, so what it relies on says "
            "little of the target."
        )
        notes.extend([warning("poor_model", text)])
    facts = replace(
        facts, notes=list(notes), evidence=evidence, fit=ModelFit(heldout=score, folds=folds or 1)
    )
    signs = np.zeros(len(features), np.int64)
    if observed.shape[1] <= 2:
        signs, facts.extremes = directions(
            data.rows(rows), features, np.hstack(pulls), measured.means[0]
        )
    more = {
        "prob_matters": chances_of_reliance(measured),
        "direction": signs,
    }
    names = pd.Index(list(features)).to_numpy(object)
    return ranked_importances(measured.importances, measured.means[0], names, facts, more, workers)


def rank_model(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int | None = 5,
    groups: Mapping[Any, Any] | None = None,
    exclude: Any = (),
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
        check_choice("model", model, estimators.NAMED)
        if folds is None:
            raise InputError("folds=None is for a fitted model. A named one needs folds.")
    elif isinstance(model, type) or not hasattr(model, "predict"):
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
        groups=groups, exclude=exclude, outcome={k: v for k, v in given.items() if v is not None}
    )
    source = Source(X, notes := Notes(), names)
    with progress_display(progress) as display, working(n_jobs, display) as workers:
        if isinstance(model, str):
            data = cleaned(source, request, workers, found := Notes())
            notes.extend(note for note in found if note.kind != "family" or data.labels)
            model = estimators.named_model(model, data.X, data.classes is not None)
        else:
            data = as_given(X, source, request, estimators.has_classes(model), notes)
            model, data = _ready(model, data, folds, notes)
        name = type(estimators.last_step(model)).__name__
        facts = replace(facts, target=data.target, classes=data.labels, n_rows=len(data.y))
        facts = replace(facts, measure="reliance", model=name)
        return Ranking(_ranked(model, data, folds, facts, notes, workers))
