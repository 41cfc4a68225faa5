"""The effects by which features are judged, each with the noise that it must stand out from.

Most families have one view. In two parts, the contrast that ranks a feature can be lost in one
part's noise, or cancel, while the other part is sure of it. So each part has a view as well.
"""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.draws.kept import by_chain
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel
from bayesrank.selection.information import hidden_information, information


@dataclass(frozen=True)
class View:
    effects: Array  # (draw, tracked feature)
    noise: Array  # for each draw, the sampling variance of a lone coefficient
    # These three are by feature.
    importance: Array
    widening: Array  # of its sampling variance
    relief: Array  # its noise if it had no effect, over `noise`


def _part_effects(posterior: Posterior, k: int) -> Array:
    """(draw, tracked feature), in predictor k. They are zero for all but the leading features."""
    draws, leading, credit = posterior.draws, posterior.leading, posterior.credit
    features, design = posterior.leading_features, posterior.data.design.of_features(leading.parts)
    coefs = by_chain(leading.shrunk[:, :, k], len(draws.effects)).reshape(draws.count, -1)
    members = np.array([np.isin(features, credit.features_of(part)) for part in leading.parts])
    sizes = np.sqrt(design.importance(coefs**2) @ members)
    is_lone = posterior.degrees[features] == 1
    firsts = design.starts[np.searchsorted(leading.parts, features[is_lone])]
    sizes[:, is_lone] = coefs[:, firsts]
    effects = np.zeros((draws.count, len(draws.tracked)), draws.effects.dtype)
    effects[:, np.searchsorted(draws.tracked, features)] = sizes
    return effects


def _of_part(posterior: Posterior, k: int, noise: float, hidden: Array) -> View:
    effects, importance = _part_effects(posterior, k), np.zeros(len(hidden))
    importance[posterior.draws.tracked] = (effects**2).mean(axis=0)
    widening = posterior.widening.by_predictor[k] if posterior.widening else posterior.inflation
    noises = np.full(len(effects), noise)
    return View(effects, noises, importance, widening, 1 / (1 + hidden * noise))


def views_of(posterior: Posterior, small: QuickModel) -> list[View]:
    """The first is that of the effects by which features are ranked."""
    draws, response, parts = posterior.draws, posterior.data.response, list[View]()
    noise, hidden = draws.monitors[..., 1].ravel(), hidden_information(posterior, small)
    relief = 1 / (1 + hidden.mean(axis=0) * np.median(noise))
    if response.family.link.parts:
        noises = 1 / information(small)
        parts = [_of_part(posterior, k, noises[k], hidden[k]) for k in range(len(noises))]
        noise, relief = np.full(draws.count, response.part_slopes**2 @ noises), np.ones(len(relief))
    effects = draws.effects.reshape(draws.count, -1)
    return [View(effects, noise, posterior.importance, posterior.inflation, relief), *parts]
