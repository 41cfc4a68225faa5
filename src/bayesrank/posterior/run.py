"""Choose the sampler for some models, and put its draws in a sink."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.samplers import plan
from bayesrank.samplers.adaptive.chains import AdaptiveChains
from bayesrank.samplers.model import Model
from bayesrank.samplers.outcome import Sampled, Sink
from bayesrank.samplers.ridge import sample_ridge
from bayesrank.samplers.run import Chains, sample_chains


@dataclass(frozen=True)
class Run:
    models: list[Model]  # one for each imputation, on as few rows as give the same posterior
    n_chains: int
    count: int | None  # draws for each chain of each model, or None for as many as it needs

    @classmethod
    def plan(
        cls, models: list[Model], n_chains: int, draws: int | None, workers: Workers, notes: Notes
    ) -> "Run":
        n_streams = n_chains * len(models)
        total = draws or (plan.EXACT_DRAWS if plan.is_exact(models[0]) else None)
        count = None if total is None else math.ceil(total / n_streams)
        if count and draws not in (None, count * n_streams):
            text = f"Kept {count * n_streams:,} draws, so that every chain has the same number."
            notes.add("draws", text)
        notes.extend(plan.announce(models, n_chains, count, workers))
        return cls([plan.with_fewest_rows(model, workers) for model in models], n_chains, count)

    def draw(
        self, seed: np.random.SeedSequence, sink: Sink, seconds: float | None, workers: Workers
    ) -> Sampled:
        if self.count and plan.is_exact(self.models[0]):
            count = plan.affordable_draws(self.models, self.n_chains, self.count, seconds, workers)
            return sample_ridge(self.models, self.n_chains, count, seed, sink, workers)
        kind = AdaptiveChains if plan.walks_on_spectrum(self.models[0]) else Chains
        return sample_chains(
            kind(self.models, self.n_chains, seed, workers), self.count, sink, seconds
        )
