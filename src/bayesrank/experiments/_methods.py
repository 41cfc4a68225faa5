"""Every ranking method under one name and one call."""

import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bayesrank._support.errors import InputError, check_choice
from bayesrank._support.workers import single_threaded_blas
from bayesrank.experiments._forest import random_forest
from bayesrank.experiments._hall_miller import hall_miller
from bayesrank.experiments._lasso_path import lasso_path
from bayesrank.experiments._posterior import posterior_ranks
from bayesrank.experiments._scores import Floats, Scores, Seed
from bayesrank.experiments._screening import iterated_screening


@dataclass(frozen=True)
class Method:
    """One fit, and the name and label of each ranking that it gives."""

    labels: dict[str, str]
    fit: Callable[[Floats, Floats, np.random.Generator], Scores | tuple[Scores, ...]]


OURS = (
    Method({"default": "Default"}, posterior_ranks),
    Method({"horseshoe": "Horseshoe prior"}, partial(posterior_ranks, prior="horseshoe")),
    Method({"horseshoe+": "Horseshoe+ prior"}, partial(posterior_ranks, prior="horseshoe+")),
    Method({"adaptive": "Adaptive prior"}, partial(posterior_ranks, prior="adaptive")),
    Method({"lasso": "Lasso prior"}, partial(posterior_ranks, prior="lasso")),
    Method({"ridge": "Ridge prior"}, partial(posterior_ranks, prior="ridge")),
    Method(
        {"authors": "Authors' (straight ridge, q75)"},
        partial(
            posterior_ranks,
            prior="ridge",
            order="q75",
            draws=10_000,
            nonlinear=False,
            interactions=False,
        ),
    ),
)
BASELINES = (
    Method({"hall_miller": "Hall–Miller, linear"}, partial(hall_miller, spline=False)),
    Method({"hall_miller_spline": "Hall–Miller, spline"}, partial(hall_miller, spline=True)),
    Method(
        {"forest_impurity": "Forest, impurity", "forest_permutation": "Forest, permutation"},
        random_forest,
    ),
    Method({"lasso_path": "Lasso path"}, lasso_path),
    Method({"isis": "Iterated screening"}, iterated_screening),
)
LABELS = {name: label for method in OURS + BASELINES for name, label in method.labels.items()}
METHODS = tuple(LABELS)


def apply_methods(
    X: ArrayLike, y: ArrayLike, methods: Iterable[str] | None = None, *, rng: Seed = None
) -> dict[str, Scores]:
    """Run methods named in `METHODS` (all by default) on one data set with a numeric target.

    Each result has `score` (higher is better, in column order, ready for `top_x`), `rank_low` and
    `rank_high` (95% intervals, or None), `converged`, and `seconds` on one thread. For a given
    seed, a method's result does not depend on which others are run.
    """
    names = chosen_methods(methods)
    features, target = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    if features.ndim != 2 or target.shape != features.shape[:1]:
        raise InputError(
            f"X must be a matrix with one row for each value of y, but their shapes are "
            f"{features.shape} and {target.shape}."
        )
    if not (np.isfinite(features).all() and np.isfinite(target).all()):
        raise InputError("X or y has missing or infinite values. Drop or fill them first.")
    if len(target) < 5 or features.size == 0 or np.ptp(target) == 0:
        raise InputError("Ranking needs at least five rows, one feature, and a y that varies.")
    seed = int(np.random.default_rng(rng).integers(2**63))
    results: dict[str, Scores] = {}
    for method in OURS + BASELINES:
        if not method.labels.keys().isdisjoint(names):
            results |= timed_fit(method, features, target, seed)
    return {name: results[name] for name in names}


def timed_fit(method: Method, X: Floats, y: Floats, seed: int) -> dict[str, Scores]:
    """Fit one method on its own random stream. Rankings that share a fit each report its time."""
    rng = np.random.default_rng([seed, zlib.crc32(next(iter(method.labels)).encode())])
    # One thread makes times comparable, and rounding the same in a worker as outside one.
    with single_threaded_blas(), threadpool_limits(1, "openmp"):
        start = time.perf_counter()
        fitted = method.fit(X, y, rng)
        seconds = time.perf_counter() - start
    parts = fitted if isinstance(fitted, tuple) else (fitted,)
    return {
        name: replace(part, seconds=seconds)
        for name, part in zip(method.labels, parts, strict=True)
    }


def chosen_methods(methods: Iterable[str] | None) -> list[str]:
    """Check the names, and drop repeats."""
    if methods is None:
        return list(METHODS)
    names = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    if not names:
        raise InputError("methods is empty. Name at least one, or leave it out to run them all.")
    for name in names:
        check_choice("A method", name, METHODS)
    return names
