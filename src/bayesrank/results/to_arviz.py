"""Hand a ranking's draws to ArviZ."""

from typing import Any

import numpy as np

from bayesrank._support.errors import import_extra
from bayesrank.results.contents import Contents


def to_arviz(contents: Contents) -> Any:
    arviz = import_extra("arviz", "arviz", "to_arviz")
    draws, terms = contents.draws, contents.terms
    kept = np.flatnonzero((terms.feature < 0) | np.isin(terms.feature, draws.tracked))
    kept = kept[terms.source[kept] >= 0]
    posterior = {
        "coef": contents.term_draws(kept),
        "importance": draws.importances_at(np.arange(len(draws.tracked))).reshape(
            draws.effects.shape
        )
        * contents.root_unit**2,
        "rank": draws.ranks.astype(np.int64),
    }
    if not contents.facts.has_coefficients:
        del posterior["coef"]
    coords: dict[str, list[str]] = {"column": list(terms.names[kept])}
    dims = {"coef": ["column"], "importance": ["feature"], "rank": ["feature"]}
    if (predictor := contents.predictor) is not None and draws.shared["intercepts"].size:
        # Terms are centred, as in brms and Bambi, so this is the average row's linear predictor.
        intercepts = predictor.centre + predictor.scale * draws.shared["intercepts"].astype(float)
        if intercepts.shape[2] == 1:
            posterior["intercept"] = intercepts[..., 0]
        else:
            facts = contents.facts
            coords["predictor"] = ["expected", *facts.parts] if facts.parts else facts.classes or []
            posterior["intercept"], dims["intercept"] = intercepts, ["predictor"]
    names = contents.table.index[np.argsort(contents.order)[draws.tracked]]
    labels = {"coords": coords | {"feature": list(names)}, "dims": dims}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(posterior=posterior, **labels)
    return arviz.from_dict({"posterior": posterior}, **labels)
