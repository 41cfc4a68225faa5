"""A feature that has a random slope matters somewhere, so its average slope is not shrunk.

Few clusters say little of that average, and a prior that expects zero would hold it there. The
sampler gets its column a second time, among the unshrunk ones, and no room in the first.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.posterior.mapped import Mapped
from bayesrank.priors import Prior
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.outcome import Sampled
from bayesrank.terms.dataset import Dataset

NO_ROOM = 1e-12  # of an ordinary feature's prior variance


@dataclass(frozen=True)
class Sloped:
    data: Dataset
    features: Array  # of one column each

    @classmethod
    def of(cls, data: Dataset) -> "Sloped":
        names = data.response.study.sloped
        features = np.flatnonzero(np.isin(data.names, names)) if names else np.empty(0, int)
        return cls(data, features[data.design.widths[features] == 1])

    @property
    def columns(self) -> Array:
        return self.data.design.starts[self.features]

    @property
    def shares(self) -> Array:
        is_sloped = np.isin(np.arange(self.data.design.n_features), self.features)
        return np.where(is_sloped, NO_ROOM, 1.0)

    def models(self, prior: Prior) -> list[Model]:
        data, models = self.data, []
        for each in data.imputed:
            fixed = np.vstack([each.adjusters, each.design.read(self.columns)])
            shares = data.prior_shares * self.shares
            models.append(
                Model.of(
                    each.design,
                    fixed,
                    data.response,
                    prior,
                    data.prior_odds,
                    shares,
                    are_indicators=data.are_indicators,
                )
            )
        return models

    def batch(self, drawn: Batch) -> Batch:
        fixed, slopes = np.split(drawn.fixed, [-len(self.features)], axis=-1)
        coefs = drawn.coefs.copy()
        coefs[..., self.columns] += slopes
        included = None if drawn.included is None else drawn.included & (self.shares == 1)
        return drawn._replace(coefs=coefs, fixed=fixed, included=included)

    def sampled(self, drawn: Sampled, sink: Mapped) -> Sampled:
        means, squares = [each.copy() for each in drawn.means], [e.copy() for e in drawn.squares]
        for m in range(len(means)):
            means[m][0, self.columns], squares[m][self.columns] = sink.moments(m)[:, self.columns]
        return replace(drawn, means=means, squares=squares)
