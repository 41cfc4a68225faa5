"""With several predictors, each term has a coefficient in every one."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank.read.outcome.target import Outcome
from bayesrank.terms.dataset import Imputed, TermTable


def by_predictor(
    terms: TermTable, imputed: list[Imputed], owners: Array, n_features: int, outcome: Outcome
) -> tuple[TermTable, list[Imputed], Array]:
    """Every term becomes extra coefficients. Also gives the owners of those.

    A hurdle's term keeps its name for the contrast, and its parts count as added to that.
    """
    parts = outcome.family.link.parts
    endings = [f":{label}" for label in parts or outcome.classes or ()]
    if parts:
        endings.insert(0, "")
    source, count = terms.source.copy(), len(endings)
    in_place = np.flatnonzero((source >= 0) & (source < n_features))
    features = source[in_place]
    source[in_place] = n_features + len(owners) + np.arange(len(in_place))
    ones = np.ones(len(features)), (features, np.arange(len(features)))
    chosen = sparse.csr_array(ones, (imputed[0].to_extras.shape[0], len(features)))
    imputed = [
        replace(
            each,
            to_extras=sparse.hstack([each.to_extras, chosen], format="csr"),
            shift=np.append(each.shift, np.zeros(len(features))),
        )
        for each in imputed
    ]
    sources = n_features + (source[:, None] - n_features) * count + np.arange(count)
    repeated = replace(
        TermTable(*(np.repeat(values, count) for values in vars(terms).values())),
        names=np.array([f"{name}{end}" for name in terms.names for end in endings], object),
        is_added=(terms.is_added[:, None] | [bool(parts and end) for end in endings]).ravel(),
        source=np.where(source[:, None] < 0, -1, sources).ravel(),
    )
    return repeated, imputed, np.append(owners, features).repeat(count)
