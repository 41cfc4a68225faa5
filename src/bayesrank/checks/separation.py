"""Features that tell every class apart on their own."""

import math

import numpy as np
from scipy.special import gammaln

from bayesrank._support.arrays import Array
from bayesrank.design import Design

ALPHA = 1e-3  # the probability that any feature would separate shuffled classes
ROUNDING = 1e-9
SOME_ROWS = 5000  # of each class


def _log_p_value(width: int, counts: Array) -> float:
    """Roughly, the labellings that `width` columns can separate (Cover 1965), over all of them."""
    n_rows, n_classes = counts.sum(), len(counts)
    separable = gammaln(n_classes + 1) + (n_classes - 1) * width * (1 + math.log(n_rows / width))
    return float(separable - gammaln(n_rows + 1) + gammaln(counts + 1).sum())


def _separates(values: Array, rows: list[Array]) -> bool:
    """Whether every two classes have a margin between them, along the line between their means."""
    classes = [values[:, members] for members in rows]
    means = np.array([members.mean(axis=1) for members in classes])
    least = np.array([((means[k] - means) @ own).min(axis=1) for k, own in enumerate(classes)])
    margins = (least + least.T)[np.triu_indices(len(rows), 1)]
    return bool(margins.min() > ROUNDING * np.abs(least).max())


def _those_that_separate(design: Design, rows: list[Array], features: Array) -> Array:
    found = [_separates(design.read(design.columns_of(np.array([f]))), rows) for f in features]
    return features[np.array(found, bool)]


def separating(design: Design, codes: Array, features: Array) -> Array:
    """Those of `features` that separate the classes, with too many rows for that to be luck."""
    counts = np.bincount(codes)
    most = math.log(ALPHA / design.n_features)
    features = features[np.array([_log_p_value(design.widths[f], counts) for f in features]) < most]
    rows = [np.flatnonzero(codes == k) for k in range(len(counts))]
    if len(codes) > len(counts) * SOME_ROWS and len(features):  # most fail in a few rows
        some = np.concatenate([own[:: len(own) // SOME_ROWS + 1] for own in rows])
        places = [np.flatnonzero(codes[some] == k) for k in range(len(counts))]
        features = _those_that_separate(design.on_rows(some), places, features)
    return _those_that_separate(design, rows, features)
