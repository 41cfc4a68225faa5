"""Replace the rows of a Gaussian model with random intercepts by a few with the same posterior.

Differences within clusters do not involve the intercepts, so they compress as any rows do. The
means of clusters of one size are independent and have one variance, so they can be rotated. All but
a few then become zero, and one row stands for those. docs/contributing/moves.md has the derivation.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.design.compress import inner_products, square_root
from bayesrank.design.weighting import Weighting
from bayesrank.families import Target
from bayesrank.samplers.model import Model
from bayesrank.study import Study


@dataclass
class ClusterSummary:
    model: Model  # its first rows are one cluster each, and the rest are in none
    #: For each size: the original clusters, the new ones, and the rotation from new to original.
    rotations: list[tuple[Array, slice, Array]]

    def original_intercepts(self, means: Array) -> Array:
        """Posterior means. Those of the clusters that became zero are zero, by symmetry."""
        result = np.empty(sum(len(members) for members, _, _ in self.rotations))
        for members, span, rotation in self.rotations:
            result[members] = rotation @ means[span]
        return result


def count_rows(model: Model) -> int:
    """At most, after `summarise`."""
    assert model.study.clusters is not None
    width = model.design.n_columns + len(model.fixed) + 1
    of_each_size = np.bincount(np.bincount(model.study.clusters))
    within = model.design.n_rows - of_each_size.sum()
    return int(np.minimum(of_each_size, width + 1).sum() + min(width, within))


def _means(block: Block, clusters: Weighting) -> Array:
    return clusters.stratum_means(block.dense())


def summarise(model: Model, workers: Workers) -> ClusterSummary:
    design, codes, p = model.design, model.study.clusters, model.design.n_columns
    assert codes is not None
    sizes, extra = np.bincount(codes), np.vstack([model.fixed, model.response.y])
    lengths = np.append(np.ones(p), np.linalg.norm(extra, axis=1))
    extra = extra / lengths[p:, None]
    clusters = Weighting(strata=codes)
    means = np.hstack(
        [
            *design.map_columns(_means, lambda _: (clusters,), workers),
            clusters.stratum_means(extra.T),
        ]
    )
    within = square_root(inner_products(design, extra, workers) - (means.T * sizes) @ means)

    rows, rotations = [], []
    weights: list[int] = []
    counts: list[int] = []
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size)
        rotation, kept = np.linalg.qr(means[members])
        rotations.append((members, slice(len(counts), len(counts) + len(kept)), rotation))
        rows.append(kept)
        counts += [1] * len(kept)
        if len(members) > len(kept):
            rows.append(np.zeros((1, len(lengths))))
            counts.append(len(members) - len(kept))
        weights += [size] * (len(counts) - len(weights))

    values = np.vstack([*rows, within]) * lengths
    first = model.study.random_effects[0]
    factor = replace(first.factor, labels=[""] * len(counts), codes=np.arange(len(counts)))
    study = replace(
        Study.independent(len(values), random_effects=(replace(first, factor=factor),)),
        weights=np.append(weights, np.ones(len(within))),
    )
    summary = replace(
        model,
        design=Design.of(values[:, :p], design.starts, study.weights),
        fixed=values[:, p:-1].T.copy(),
        response=replace(model.response, target=Target(values[:, -1].copy()), study=study),
        cluster_counts=np.array(counts, float),
    )
    return ClusterSummary(summary, rotations)
